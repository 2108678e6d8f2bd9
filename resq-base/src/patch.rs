//! Patch plans: how to bring a stream's result up to date from the rows that a commit changed.
//!
//! The macros work a plan out and store it as JSON, and the engine reads it when a stream first
//! proves dear to run. Its SQL is spliced from the user's own. The user's placeholders keep their
//! numbers, and the plan's own come after them.

use serde::{Deserialize, Serialize};

/// The plans of one `stream!`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plans {
    /// What its SQL is put together from. Empty if the SQL never varies.
    pub pieces: Vec<Piece>,
    /// A plan, or the reason for having none, for each combination of sort orders. The choice of
    /// the last sort order varies fastest.
    pub plans: Vec<Result<Plan, String>>,
}

/// A piece of a statement that is put together at run time.
#[derive(Debug, Serialize, Deserialize)]
pub enum Piece {
    /// Always the same.
    Fixed(String),
    /// An optional filter: its SQL when it is kept, and when it is dropped.
    Filter([String; 2]),
    /// A sort order: the SQL of each choice.
    Sort(Vec<String>),
}

/// The text around the optional filter at this index of [`Plans::pieces`], wherever it stands in a
/// plan. It reads as a call, so that the analysis concludes nothing from a filter that may be dropped.
pub fn filter_marks(piece: usize) -> [String; 2] {
    let name = format!("{FILTER_MARK}{piece}");
    [format!("{name}("), format!("/*{name}*/)")]
}

/// What the name in [`filter_marks`] starts with.
pub const FILTER_MARK: &str = "resq_filter_";

/// The name under which a plan's statements read the list of keys that they are restricted to.
pub const KEY_LIST: &str = "resq_keys";

/// How to maintain one statement.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// The WITH clause that goes before each of its statements, or nothing.
    pub with: String,
    /// How many placeholders the user's SQL has.
    pub arguments: usize,
    /// The terms of its UNION ALL, or its only term.
    pub parts: Vec<Part>,
    /// How each term of its ORDER BY sorts.
    pub order: Vec<SortOrder>,
    /// The SQL of its LIMIT.
    pub limit: Option<String>,
    /// The SQL of its OFFSET.
    pub offset: Option<String>,
    /// Whether rows that tie come in the order of the loops that EXPLAIN QUERY PLAN shows.
    pub ties_follow_loops: bool,
    /// Every statement must read these as the user's own does.
    pub ordered_tables: Vec<OrderedTable>,
    /// The functions that it calls. The engine checks that they are deterministic.
    pub functions: Vec<String>,
    /// Whether an argument for which [`reads_clock`] holds could reach a date or time function.
    pub calls_time_function: bool,
}

/// A table of a subquery whose value can depend on the order of its rows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OrderedTable {
    /// What the subquery calls it.
    pub name: String,
    /// Whether the subquery follows IN.
    pub is_in_list: bool,
}

/// Whether this argument makes a date or time function depend on the clock or the time zone.
pub fn reads_clock(text: &str) -> bool {
    let words = ["now", "subsec", "subsecond", "localtime", "utc"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A collation that SQLite has built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub enum Collation {
    /// By bytes.
    #[default]
    Binary,
    /// By bytes, with ASCII letters in lower case.
    NoCase,
    /// By bytes, without the spaces at the end.
    RTrim,
}

impl Collation {
    /// The built-in collation called `name`, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Binary, Self::NoCase, Self::RTrim];
        all.into_iter()
            .find(|collation| collation.name().eq_ignore_ascii_case(name))
    }

    /// Its name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Binary => "BINARY",
            Self::NoCase => "NOCASE",
            Self::RTrim => "RTRIM",
        }
    }
}

/// How one key sorts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SortOrder {
    /// How text compares.
    pub collation: Collation,
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether NULL comes before every value.
    pub nulls_first: bool,
}

impl SortOrder {
    /// With NULL as the least value, as in an index.
    pub fn new(collation: Collation, descending: bool) -> Self {
        Self {
            collation,
            descending,
            nulls_first: !descending,
        }
    }
}

/// One SELECT of a plan. It has a `select`, a `fold`, or both.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    /// Where its rows come from. Only an aggregate over a UNION ALL has several.
    pub inputs: Vec<Input>,
    /// What it is grouped by, or for SELECT DISTINCT its result columns.
    pub keys: Vec<GroupKey>,
    /// How to read some of its rows again.
    pub select: Option<Select>,
    /// How to keep its aggregates as running states.
    pub fold: Option<Fold>,
}

/// A FROM and a WHERE clause, with views and subqueries merged in where that is possible.
///
/// Each of its rows belongs to one row of its *root* table. A key of one column is bound as a list,
/// and a longer key as one value for each column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Input {
    /// The tables that it joins.
    pub tables: Vec<JoinedTable>,
    /// The index of the root in `tables`. There are no tables if the roots are a subquery's groups.
    pub root: usize,
    /// The SQL and the collation of each column of the root's key.
    pub root_key: Vec<(String, Collation)>,
    /// The columns that WHERE makes equal in all of its rows.
    pub constants: Vec<JoinedColumn>,
    /// `FROM … WHERE …` for all of its rows.
    pub whole: String,
    /// The same, for the rows of the roots that are bound.
    pub of_roots: String,
    /// The same, for the rows of the group whose keys are bound.
    pub of_group: String,
    /// What a [`Fold`] is fed for each row: the group's keys, then the arguments of its slots.
    pub fed: Vec<String>,
    /// The tables of subqueries whose groups depend on the order of their rows, each with the
    /// columns that it is grouped by. Every statement must meet those rows in the same order.
    pub grouped_tables: Vec<(JoinedTable, Vec<String>)>,
    /// One or more for each use of a table, at any depth.
    pub reaches: Vec<Reach>,
    /// One for each use of a table but the root: what a patch needs to find a root's rows in it.
    pub lookups: Vec<Lookup>,
    /// The only OR of its conditions, if that is about one table: the table's index in `tables`,
    /// and each alternative. SQLite may read the rows of one alternative after those of another.
    pub alternatives: Option<(usize, Vec<String>)>,
}

/// A use of a table that a patch reads for each root.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lookup {
    /// The table, in lower case.
    pub table: String,
    /// What the plan's SQL calls it.
    pub alias: String,
    /// The columns that need an index, in words. `None` if nothing ties it to the root.
    pub columns: Option<String>,
}

/// A table in the FROM clause of an [`Input`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JoinedTable {
    /// Its name, in lower case.
    pub table: String,
    /// What the user's SQL calls it.
    pub name: String,
    /// What the plan's SQL calls it.
    pub alias: String,
    /// The name by which its rowid is read, if it has one.
    pub rowid: Option<String>,
    /// Whether a row of the root joins at most one of its rows.
    pub is_single: bool,
}

/// A column of a joined table: an index into [`Input::tables`], and a name in lower case.
pub type JoinedColumn = (usize, String);

/// The way from the changed rows of one table to the roots that they can affect.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reach {
    /// The changed table, in lower case.
    pub table: String,
    /// The way.
    pub path: Path,
}

/// See [`Reach`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Path {
    /// The table is the root.
    Root,
    /// A query from keys of the table to keys of the root. A NULL key stands for every root.
    Query {
        /// Its text.
        sql: String,
        /// If the way leads through a subquery's groups: a query from keys of the table to keys of
        /// those groups, and how many columns that has. Then `sql` takes the key of one group.
        groups: Option<(String, usize)>,
        /// The alias of each table that it searches, and the columns that need an index for that.
        searches: Vec<(String, String)>,
    },
    /// There is none, for this reason.
    Missing(String),
}

/// A term of GROUP BY.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupKey {
    /// How SQLite sorts the groups by it, when no index does.
    pub order: SortOrder,
    /// The column that it is, if it is one.
    pub column: Option<JoinedColumn>,
}

/// A result's columns, followed by those that only the engine reads.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    /// The SQL of each.
    pub sql: Vec<String>,
    /// The position of each term of ORDER BY.
    pub sort: Vec<usize>,
    /// The position of each of [`Part::keys`].
    pub keys: Vec<usize>,
    /// The condition that a group must meet.
    pub having: Option<String>,
}

impl Columns {
    /// The position of the column `sql`, which is added if it is new.
    pub fn position(&mut self, sql: String) -> usize {
        position_in(&mut self.sql, sql)
    }
}

/// The position of `item` in `items`, where it is added if it is new.
pub fn position_in<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    let known = items.iter().position(|other| *other == item);
    known.unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

/// The user's SELECT, over an [`Input`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Select {
    /// What it gives.
    pub columns: Columns,
    /// Whether each result row belongs to one root. Otherwise it is read again by its group's keys,
    /// of which an aggregate without GROUP BY has none.
    pub is_by_root: bool,
    /// Whether a group's result can depend on the order of its rows.
    pub needs_row_order: bool,
    /// If that is so only with unusual data, an aggregate that is true of such a group.
    pub order_matters: Option<String>,
    /// The columns that are equal in all rows of a group, and so have no say in their order.
    pub constants: Vec<JoinedColumn>,
}

/// Aggregates that rows can be added to and taken from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fold {
    /// What each group keeps.
    pub slots: Vec<Slot>,
    /// A group's result row, from its keys and then its slots as bound values.
    pub columns: Columns,
    /// Whether it stands for SELECT DISTINCT.
    pub is_distinct: bool,
}

/// One running state of a group. A `usize` is an index into [`Input::fed`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// `count(*)`.
    Rows,
    /// `count`.
    Count(usize),
    /// `count(DISTINCT …)`.
    CountDistinct(usize, Collation),
    /// `sum`.
    Sum(usize),
    /// `total`.
    Total(usize),
    /// `avg`.
    Average(usize),
    /// `min` or `max`: the value that sorts first.
    First(usize, SortOrder),
    /// A value outside any aggregate. It is known only while all rows of the group agree on it.
    Shared(usize),
}
