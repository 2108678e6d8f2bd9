//! A patch plan, made into statements for the open file.

use resq_base::patch::{Collation, Slot};

use crate::deps::{ColumnSet, Source, TableId};
use crate::live::patch::RowOrder;
use crate::row::Column;

/// Shared by all streams of one statement. Each of its statements takes the user's arguments, and
/// then its own.
pub(super) struct Program {
    pub parts: Vec<Part>,
    pub order: RowOrder,
    /// The columns that the stream's rows are decoded from, which come first in each held row.
    pub columns: Vec<Column>,
    /// Gives the LIMIT and the OFFSET.
    pub window: Option<Source>,
    /// Whether the seed has the plan of the user's statement, and so gives ties in their true order.
    pub seeds_in_order: bool,
    /// Whether two rows can be equal in every key that is known.
    pub has_open_ties: bool,
    /// The tables that it reads, with the columns whose updates matter.
    pub reads: Vec<(TableId, ColumnSet)>,
    /// The changes that run it again, in words.
    pub exceptions: Vec<String>,
}

/// One term of a UNION ALL, or the only term.
pub(super) struct Part {
    pub inputs: Vec<Input>,
    pub method: Method,
    /// How many cells each of its held rows has.
    pub width: usize,
}

pub(super) enum Method {
    /// The rows of each changed root, or of its groups, are read again.
    Reread(Reread),
    /// Changed rows are added to running aggregates and taken from them.
    Fold(Fold),
}

pub(super) struct Reread {
    /// Gives the first rows, as many as its own argument says if the query has a LIMIT.
    pub seed: Source,
    /// Gives the rows of some roots, or of one group.
    pub of_owners: Source,
    /// Whether those have one more column, which is 1 if the order of a group's rows may matter.
    pub has_doubt: bool,
    /// Where a row has the key of its root or its group.
    pub owner: Vec<(usize, Collation)>,
    /// Gives the keys of the groups of some roots. `None` if rows belong to roots.
    pub groups_of_roots: Option<Source>,
}

pub(super) struct Fold {
    pub collations: Vec<Collation>,
    pub slots: Vec<Slot>,
    /// For each input.
    pub feeds: Vec<Feeds>,
    pub row: GroupRow,
}

/// How a group's row is made from its keys and slots.
pub(super) enum GroupRow {
    /// Each column is one of those values as it is.
    Picked(Vec<usize>),
    /// Gives no row if HAVING leaves the group out.
    Evaluated(Source),
}

/// Statements that call `resq_feed` for the rows of one input.
pub(super) struct Feeds {
    pub whole: Whole,
    pub of_roots: Source,
    /// An error if it would read the whole table.
    pub of_group: Result<Source, String>,
}

pub(super) enum Whole {
    Fed(Source),
    /// Only the number of rows is wanted, which SQLite can tell without visiting them.
    Counted(Source),
}

pub(super) struct Input {
    /// Of each column of the root's key.
    pub collations: Vec<Collation>,
    pub reaches: Vec<(TableId, Reach)>,
}

/// The way from a table's changed rows to roots.
pub(super) enum Reach {
    Root,
    Query(Source),
    /// From the changed rows to the keys of a subquery's groups, and from each of those to roots.
    ThroughGroups {
        groups: Source,
        width: usize,
        roots: Source,
    },
    /// With the reason.
    Missing(String),
}

impl Method {
    /// Those that a patch runs for its roots.
    pub(super) fn statements_of_roots(&self) -> Vec<&Source> {
        match self {
            Self::Reread(reread) => {
                vec![reread.groups_of_roots.as_ref().unwrap_or(&reread.of_owners)]
            }
            Self::Fold(fold) => fold.feeds.iter().map(|feeds| &feeds.of_roots).collect(),
        }
    }

    /// Those that work out rows from the tables.
    pub(super) fn statements(&self) -> Vec<&Source> {
        match self {
            Self::Reread(reread) => {
                let always = [&reread.seed, &reread.of_owners].into_iter();
                always.chain(&reread.groups_of_roots).collect()
            }
            Self::Fold(fold) => (fold.feeds.iter())
                .flat_map(|feeds| {
                    let (Whole::Fed(whole) | Whole::Counted(whole)) = &feeds.whole;
                    [whole, &feeds.of_roots].into_iter().chain(&feeds.of_group)
                })
                .collect(),
        }
    }
}
