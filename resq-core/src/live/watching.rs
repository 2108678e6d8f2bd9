//! Tells a program what its stream watches.

use std::sync::Arc;

use crate::deps::{ColumnSet, ReadSet, Request, Route, TableRead};

/// Which commits wake a stream, and what it does then.
/// [`Subscription::watching`](crate::Subscription::watching) gives it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut names = resq::stream!(String, "SELECT name FROM users").subscribe(&db);
/// names.next().await;
/// let watching = names.watching().unwrap();
/// assert_eq!((watching.tables.len(), watching.every_commit), (1, false));
/// # Ok(()) }
/// ```
///
/// # Commits that wake more
///
/// Where resq cannot tell exactly what a commit changed, it wakes more streams than [`Precision`]
/// would suggest. That costs time, and never gives a wrong or repeated item.
///
/// | Cause | What wakes |
/// |---|---|
/// | More than 4,096 changed rows in a table | Every stream on the changed columns |
/// | `DELETE` with no `WHERE`; an update of a rowid; REPLACE in a table with a unique index on an expression or a generated column | Every stream on the table |
/// | The first transaction that needs the temporary triggers, which are created only between transactions | Every stream on the table |
/// | A write to an FTS or R-Tree table, or to an FTS table's external content | Every stream on that FTS or R-Tree table |
/// | DDL, VACUUM, a pragma or script that writes, `with_connection`, or a commit by another connection | Every stream |
/// | The next use of each prepared write after DDL, after `PRAGMA journal_mode`, or after a pragma that makes SQLite prepare statements again, such as `defer_foreign_keys` | Every stream |
/// | The writer stays busy for two polls after the log has changed, as in the checkpoint after a large write | Every stream, once |
///
/// SQLite does not report the rows of a `WITHOUT ROWID` table, or those that REPLACE deletes. While
/// a `stream!` reads such a table, resq keeps temporary triggers on its own connection to find
/// them. The file is not changed, but each write to that table costs a little more.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watching {
    /// The tables that it reads; for several queries, those of each in turn. A table is listed
    /// once for each way in which its rows can match, as with `a = ? OR b = ?`.
    pub tables: Vec<WatchedTable>,
    /// It also reads something that cannot be followed, so every commit runs it. That is so for
    /// `sqlite_schema`, `sqlite_sequence`, `fts5vocab`, a `pragma_*` table, and any virtual table
    /// but FTS and R-Tree. It is also so for run-time SQL that has `USING` or `NATURAL` together
    /// with any virtual table.
    pub every_commit: bool,
    /// How it is brought up to date when one of those changes comes.
    pub maintenance: Maintenance,
}

/// Whether a stream is patched from the rows that a commit changed, as of its last whole run.
/// [Maintained streams](manual/maintained_streams/index.html) is the guide.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
/// users.next().await;
/// assert_eq!(users.watching().unwrap().maintenance, resq::Maintenance::Cheap); // an empty table
/// # Ok(()) }
/// ```
///
/// # Queries that always run again
///
/// - SQL that is made at run time, and a query whose tables the file defines otherwise than the
///   compiled schema does.
/// - Window functions, recursion, UNION, INTERSECT, EXCEPT, and RIGHT and FULL joins.
/// - Virtual tables and attached files. `json_each` is fine inside a subquery.
/// - The present time, the time zone, and functions that are not marked as deterministic. A date
///   function is fine unless its SQL or an argument says `now`, `localtime` or `utc`. A column that
///   holds the text `now` is not noticed.
/// - Sorting or grouping by a collation of your own.
/// - Aggregates over a subquery that has a LIMIT, DISTINCT beside an aggregate, and `group_concat`
///   or a like aggregate over a UNION ALL.
/// - A computed column of a view or a subquery where a collation or JSON is involved, or a generated
///   column of JSON beside a function that nests JSON. Repeat the column's expression instead.
/// - A subquery whose value depends on the order of its rows, if SQLite would plan it otherwise in
///   a patch. An index on the columns that it searches usually settles that.
///
/// These do too, but can be rewritten:
///
/// | Instead of | Write |
/// |---|---|
/// | A comparison with an aggregate over the same table, as in `id = (SELECT max(id) FROM posts)` | `ORDER BY id DESC LIMIT 1` |
/// | The best of each group through IN, with a FILTER, a sum of reals, or groups by an expression | A correlated subquery: `score = (SELECT max(score) … WHERE author = p.author)` |
/// | A SELECT of subqueries with no FROM | A [tuple of queries](crate::Database::subscribe) |
///
/// # Changes that run a patched stream again
///
/// It runs once, and is then patched as before. The reason is logged as a `tracing` debug event.
///
/// - A script, another connection's commit, or a change of schema that leaves its tables as they
///   were compiled.
/// - A commit so large that running again is cheaper, or that changes more than 4,096 rows of a
///   table.
/// - A changed rowid, or a DELETE with no WHERE.
/// - A change to a table that only an uncorrelated scalar subquery reads, or a NULL in the set of a
///   `NOT IN`. If that set is each group's `min` or `max` of a nullable column, any change to it.
/// - A change to a table inside a joined subquery that has a LIMIT; put the LIMIT outside the join.
/// - A change to a table inside a UNION ALL that is LEFT JOINed, or is read by a correlated subquery.
/// - A change to a row that goes into `group_concat` or a like aggregate, if there is no GROUP BY.
///   Select a list instead, and join it in Rust.
///
/// # How patches stay exact
///
/// **Ties.** Where ORDER BY leaves the order of rows open, resq takes it from SQLite's plan for
/// your query, so `ORDER BY score DESC LIMIT 50` is patched as it stands. A few plans have no order
/// that can be told, such as one with an automatic index. Then a changed row that ties with another
/// runs the query again, and the exceptions say so. Ending ORDER BY with a unique key prevents that.
///
/// **Sums of reals** are kept exactly, and rounded as SQLite rounds them. Where SQLite's answer
/// would depend on the order of the rows, the group is read again. The same holds for a bare column
/// that differs within its group, and for a key with several spellings, such as `1` and `1.0`.
/// Without GROUP BY, or without an index on its columns, the query runs again for as long as such
/// data is there. Inside a subquery, a sum of an INTEGER column is taken to be the same in any order.
/// That is untrue only if it overflows on the way, or if the column holds reals that round differently.
///
/// **Errors.** A patch's own error is never an item: the query runs again instead. A patch does not
/// meet an error in a row that cannot be in the result, though a fresh query might.
///
/// # What patches cost
///
/// **Memory.** A stream with a LIMIT holds twice the rows that it shows, and at least 16 more. A
/// stream with running aggregates holds every group, and for `count(DISTINCT …)` every distinct
/// value. No stream holds more than 64 MiB.
///
/// **Steady writes.** While commits come faster than they are patched in, they are gathered for up
/// to 4 ms and patched together.
///
/// **Connections and the log.** A patch reads the states before and after a commit, on a few extra
/// read-only connections. They are in a transaction only while commits are being worked through, so
/// an idle database holds back no checkpoint. Before a checkpoint the writer lets the streams catch
/// up, for at most 100 ms.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Maintenance {
    /// A commit costs it what that commit changed.
    #[non_exhaustive]
    Patched {
        /// The kinds of change that run it again all the same, each with the reason. One reads like
        /// "a change to `users` runs it again: no index on `posts.author`". The last says why it
        /// last ran again, if it has.
        exceptions: Vec<String>,
    },
    /// Its query takes under about 5,000 of SQLite's instructions, so running it again is as quick
    /// as a patch. It is patched once it grows past that.
    Cheap,
    /// It cannot be patched, or not with the present data. In the second case resq tries again
    /// after 2 runs, then after 4, and so on up to 64.
    #[non_exhaustive]
    RunsAgain {
        /// Why, and what would help if anything would. The wording may change.
        reason: String,
    },
}

/// One table that a stream reads. Names are in lower case.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut names = resq::stream!(String, "SELECT name FROM users").subscribe(&db);
/// names.next().await;
/// let users = &names.watching().unwrap().tables[0];
/// assert_eq!(users.name, "users");
/// assert!(!users.columns.contains(&"email".to_owned())); // A new email does not wake it.
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct WatchedTable {
    /// `main`, or the name of an attached file.
    pub schema: String,
    /// The table.
    pub name: String,
    /// The columns whose updates matter. Empty for a virtual table.
    ///
    /// They are those that the query reads, and those of an index that it scans, which decide the
    /// order of its rows. An index does not count where `stream!` can tell that the order cannot
    /// show: under `count`, under a sum of integers, or under an `ORDER BY` that includes the
    /// table's key.
    pub columns: Vec<String>,
    /// Which rows matter.
    pub precision: Precision,
}

/// How exactly a stream follows a table.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut titles = resq::stream!(String, "SELECT title FROM posts WHERE author = 1").subscribe(&db);
/// titles.next().await;
/// let posts = &titles.watching().unwrap().tables[0];
/// assert!(matches!(&posts.precision, resq::Precision::Rows { column, .. } if column == "author"));
/// # Ok(()) }
/// ```
///
/// # When a stream watches rows
///
/// `stream!` does where it can prove at compile time that the other rows do not matter. Run-time
/// SQL never does.
///
/// | The query has | It wakes for |
/// |---|---|
/// | `WHERE id = ?`, `WHERE team = ?` or `WHERE team = 7` | Rows whose old or new value matches, under the column's affinity and collation |
/// | `WHERE team IN (:teams)` | Rows that match any of up to 10,000 values |
/// | `WHERE sender = ? OR recipient = ?` | Rows that match either side |
/// | `WHERE {team = :team}` | The same as without the braces, while the filter is kept |
/// | `users JOIN posts ON posts.author = users.id WHERE users.team = ?` | That team's users, and their posts. So does a `LEFT JOIN`, or a subquery with the same equality. |
/// | `users LEFT JOIN posts ON posts.author = users.id AND posts.topic = ?` | Any user, and the posts of that topic |
/// | A table that it uses twice | Rows that match the conditions of either use |
///
/// `ORDER BY`, `LIMIT`, aggregates and further `AND` conditions keep the filter.
///
/// # When it watches only columns
///
/// - A side of an `OR`, or a use of the table, has no such condition.
/// - There are more than eight ways to match.
/// - The condition is in a `FULL JOIN`'s `ON`, or uses a collation of your own.
/// - The table is in a subquery that has a window or a `LIMIT`.
/// - The file defines a table or view otherwise than the schema that the query was compiled
///   against. This affects all the query's tables.
///
/// A join through a column with no index wakes every stream of the query, once that table has more
/// than 1,000 rows plus 300 for each of those streams. Add the index.
///
/// A stream that holds an error from SQLite wakes for any change to its tables, since a row that it
/// does not select can be the cause. [`Watching`] lists the commits that wake more.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Any change runs it.
    Table,
    /// An insert, a delete, or an update of one of its columns runs it, in any row.
    Columns,
    /// As `Columns`, but only in the rows that match its arguments.
    #[non_exhaustive]
    Rows {
        /// The column that tells which rows those are.
        column: String,
        /// The tables through which that column is joined to the arguments.
        through: Vec<String>,
    },
}

impl Watching {
    pub(crate) fn of(
        requests: &[Request],
        reads: &[Arc<ReadSet>],
        maintenance: Maintenance,
    ) -> Self {
        let tables = (requests.iter().zip(reads)).flat_map(|(request, reads)| {
            reads
                .tables
                .iter()
                .flat_map(|read| WatchedTable::of(request, read))
        });
        Self {
            tables: tables.collect(),
            every_commit: reads.iter().any(|reads| reads.follows_every_commit),
            maintenance,
        }
    }
}

impl WatchedTable {
    fn of(request: &Request, read: &TableRead) -> Vec<Self> {
        let table = &read.table;
        let is_watched = |position: &usize| read.columns.overlaps(ColumnSet::of(*position));
        let watched = (0..table.columns.len()).filter(is_watched);
        let columns: Vec<_> = watched
            .map(|position| table.columns[position].name.clone())
            .collect();
        let by_rows = |(route, _): (&Arc<Route>, _)| Precision::Rows {
            column: route.column_name.to_owned(),
            through: route.joins.iter().map(|j| j.table.to_owned()).collect(),
        };
        let precisions = match read.keys(request) {
            Some(routes) => routes.into_iter().map(by_rows).collect(),
            None if columns.len() == table.columns.len() => vec![Precision::Table],
            None => vec![Precision::Columns],
        };
        let watched = |precision| Self {
            schema: table.id.schema().to_owned(),
            name: table.id.name().to_owned(),
            columns: columns.clone(),
            precision,
        };
        precisions.into_iter().map(watched).collect()
    }
}
