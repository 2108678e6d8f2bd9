//! What the macros precompute for a statement.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use resq_base::StatementKind;

/// One checked statement, held in a `static`.
///
/// Generated code writes it as a struct, since rustc is slow to interpret a call.
#[derive(Debug)]
pub struct Descriptor {
    /// It has only numbered placeholders.
    pub sql: &'static str,
    /// What it does.
    pub kind: StatementKind,
    /// Those of its result, as `ColumnFacts::pack` writes them.
    pub columns: &'static str,
    /// What a stream depends on.
    pub watch: Option<&'static WatchPlan>,
    /// A stream's `resq_base::patch::Plans` in JSON, or nothing.
    pub patch: &'static str,
    /// Taken when the statement first runs.
    pub slot: AtomicUsize,
}

const NO_SLOT: usize = usize::MAX;

impl Descriptor {
    /// Gives the fields that a statement leaves out.
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "each use is a new statement"
    )]
    pub const READ: Self = Self {
        sql: "",
        kind: StatementKind::Read,
        columns: "",
        watch: None,
        patch: "",
        slot: AtomicUsize::new(NO_SLOT),
    };

    /// Its index in every connection's table of prepared statements.
    #[inline]
    pub(crate) fn slot(&self) -> usize {
        match self.slot.load(Relaxed) {
            NO_SLOT => self.take_slot(),
            slot => slot,
        }
    }

    /// A thread that loses a race here leaves one slot unused.
    #[cold]
    fn take_slot(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let next = NEXT.fetch_add(1, Relaxed);
        (self.slot.compare_exchange(NO_SLOT, next, Relaxed, Relaxed))
            .map_or_else(|won| won, |_| next)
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
