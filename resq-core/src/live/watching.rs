//! Tells a program what its stream watches.

use std::sync::Arc;

use crate::deps::{ColumnSet, ReadSet, Request, Route, TableRead};

/// The answer of [`Subscription::watching`](crate::Subscription::watching). A change of schema, or
/// a commit by another connection, runs every stream again whatever it watches.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watching {
    /// The tables that it reads; for several queries, those of each in turn. A table is listed
    /// once for each way in which its rows can match, as with `a = ? OR b = ?`.
    pub tables: Vec<WatchedTable>,
    /// It also reads something that cannot be followed, so every commit runs it.
    pub every_commit: bool,
    /// How it is brought up to date when one of those changes comes.
    pub maintenance: Maintenance,
}

/// Whether a stream is patched from the rows that a commit changed, as of its last whole run.
/// `docs/maintained-streams.md` has an example of each case.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Maintenance {
    /// A commit costs it what that commit changed.
    #[non_exhaustive]
    Patched {
        /// The kinds of change that run it again all the same, each with the reason.
        exceptions: Vec<String>,
    },
    /// Its query runs again, because that is as quick as a patch. It is patched once it grows dear.
    Cheap,
    /// Its query runs again.
    #[non_exhaustive]
    RunsAgain {
        /// Why, and what would help if anything would. The wording may change.
        reason: String,
    },
}

/// One table that a stream reads. Names are in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct WatchedTable {
    /// `main`, or the name of an attached file.
    pub schema: String,
    /// The table.
    pub name: String,
    /// The columns whose updates matter: those that it reads, and those of an index that can
    /// decide the order of its rows. Empty for a virtual table.
    pub columns: Vec<String>,
    /// Which rows matter.
    pub precision: Precision,
}

/// How exactly a stream follows a table.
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
