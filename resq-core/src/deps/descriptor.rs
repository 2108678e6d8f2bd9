//! What the macros precompute for a statement.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use resq_base::StatementKind;

/// One checked statement, held in a `static`.
#[derive(Debug)]
pub struct Descriptor {
    pub(crate) sql: &'static str,
    pub(crate) kind: StatementKind,
    /// As `ColumnFacts::pack` writes them.
    pub(crate) columns: &'static str,
    pub(crate) watch: Option<&'static WatchPlan>,
    /// A stream's `resq_base::patch::Plans` in JSON, or nothing.
    pub(crate) patch: &'static str,
    slot: OnceLock<usize>,
}

impl Descriptor {
    /// `sql` has only numbered placeholders, and `columns` are those of its result.
    pub const fn new(
        sql: &'static str,
        kind: StatementKind,
        columns: &'static str,
        watch: Option<&'static WatchPlan>,
    ) -> Self {
        Self {
            sql,
            kind,
            columns,
            watch,
            patch: "",
            slot: OnceLock::new(),
        }
    }

    /// Adds the patch plans of a stream.
    pub const fn patched_by(mut self, plans: &'static str) -> Self {
        self.patch = plans;
        self
    }

    /// Its index in every connection's table of prepared statements.
    pub(crate) fn slot(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let take_next = || NEXT.fetch_add(1, Ordering::Relaxed);
        *self.slot.get_or_init(take_next)
    }
}

/// What a reading statement depends on. Names are in lower case and in the schema `main`.
#[derive(Debug)]
pub struct WatchPlan {
    /// The `resq_base::fingerprint` of the `sqlite_schema.sql` of each table and view that the
    /// statement names, through views too. The plan is trusted only while all of them match.
    pub definitions: &'static [(&'static str, u64)],
    /// Each table, ordinary or virtual, with every column that the statement uses, those of
    /// USING and NATURAL joins included.
    pub reads: &'static [(&'static str, &'static [&'static str])],
    /// The tables of `reads` in which the order of a scan cannot change the result or its order.
    pub unordered: &'static [&'static str],
    /// If a table has any, a row of it can affect the result only if it passes one of them.
    pub filters: &'static [RowFilter],
    /// The first that applies takes the place of `filters`.
    pub cases: &'static [FilterCase],
}

/// The row filters that hold while an optional filter is kept.
#[derive(Debug)]
pub struct FilterCase {
    /// What the statement's SQL holds exactly when it is kept.
    pub marker: &'static str,
    /// As [`WatchPlan::filters`].
    pub filters: &'static [RowFilter],
}

/// A row of `table` passes if the value of its `column`, followed through `joins`, leads to one of
/// `keys`.
#[derive(Debug)]
pub struct RowFilter {
    /// An ordinary table.
    pub table: &'static str,
    /// Where the path starts; `rowid` for a rowid with no alias.
    pub column: &'static str,
    /// The path to the column that is compared with `keys`. Each table on it has no filters, or
    /// the rest of the path among them. Joined columns agree in affinity and collation.
    pub joins: &'static [Join],
    /// Compared under the affinity and collation of the last column on the path.
    pub keys: &'static [FilterKey],
}

/// One step of a path: `SELECT next FROM table WHERE on = value`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Join {
    /// The table joined.
    pub table: &'static str,
    /// Its column that equals the value so far.
    pub on: &'static str,
    /// Its column that carries the path on.
    pub next: &'static str,
}

/// A value that a filtered column is compared with.
#[derive(Debug)]
pub enum FilterKey {
    /// The argument at this index, counted from zero; every element, if it is a list.
    Argument(usize),
    /// An integer literal.
    Integer(i64),
    /// A string literal.
    Text(&'static str),
}
