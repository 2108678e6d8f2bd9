//! A table of the open file, as far as changes to it matter.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use resq_base::quote_identifier;

/// A table's schema and name, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TableId {
    hash: u64,
    names: Arc<(String, String)>,
}

impl TableId {
    pub(crate) fn new(schema: &str, name: &str) -> Self {
        let names = (schema.to_ascii_lowercase(), name.to_ascii_lowercase());
        let hash = foldhash::quality::FixedState::default().hash_one(&names);
        Self {
            hash,
            names: Arc::new(names),
        }
    }

    pub(crate) fn schema(&self) -> &str {
        &self.names.0
    }

    pub(crate) fn name(&self) -> &str {
        &self.names.1
    }

    pub(crate) fn quoted(&self) -> String {
        format!(
            "{}.{}",
            quote_identifier(self.schema()),
            quote_identifier(self.name())
        )
    }

    /// Which of `count` buckets it falls in.
    pub(crate) fn bucket(&self, count: usize) -> usize {
        self.hash as usize % count
    }
}

impl Hash for TableId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// Some columns of one table, by position. Those past the 126th share a bit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct ColumnSet(u128);

impl ColumnSet {
    pub(crate) const NONE: Self = Self(0);
    /// Which rows there are, and their rowids.
    pub(crate) const ROWS: Self = Self(1);
    pub(crate) const ALL: Self = Self(u128::MAX);
    const SHARED_FROM: usize = 126;

    pub(crate) fn of(column: usize) -> Self {
        Self(2 << column.min(Self::SHARED_FROM))
    }

    pub(crate) fn has_own_bit(column: usize) -> bool {
        column < Self::SHARED_FROM
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn remove(&mut self, other: Self) {
        self.0 &= !other.0;
    }
}

impl BitOr for ColumnSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for ColumnSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Debug)]
pub(crate) struct Table {
    pub id: TableId,
    pub kind: TableKind,
    /// Empty unless the table is ordinary.
    pub columns: Vec<TableColumn>,
    pub rowid_alias: Option<usize>,
    /// Any of them can decide the order of rows that a query leaves open.
    pub indexed: ColumnSet,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TableKind {
    Ordinary {
        has_rowid: bool,
        is_strict: bool,
        /// A constraint says ON CONFLICT REPLACE.
        replaces: bool,
    },
    /// Full-text or R-Tree: it reads only its shadow tables, and the `content` table if any.
    Index { content: Option<String> },
    /// Where a virtual table keeps its data.
    Shadow { owner: String },
    /// SQLite's own, or of an unknown module: any commit may change it.
    Opaque,
}

#[derive(Debug)]
pub(crate) struct TableColumn {
    /// In lower case.
    pub name: String,
    pub declared_type: String,
    /// In upper case.
    pub collation: String,
    /// What a generated column is computed from.
    pub inputs: ColumnSet,
}

impl Table {
    pub(crate) fn position(&self, column: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|c| c.name.eq_ignore_ascii_case(column))
    }

    /// A name for the rowid that no column hides.
    pub(crate) fn rowid_name(&self) -> Option<&'static str> {
        let has_rowid = matches!(
            self.kind,
            TableKind::Ordinary {
                has_rowid: true,
                ..
            }
        );
        let mut names = ["rowid", "_rowid_", "oid"].into_iter();
        names.find(|name| has_rowid && self.position(name).is_none())
    }

    /// The column that the authorizer calls `name`; for the rowid, also `ROWS`.
    pub(crate) fn column_set(&self, name: &str) -> ColumnSet {
        let position = self.position(name);
        let named = position.map_or(ColumnSet::NONE, ColumnSet::of);
        let is_rowid = position.is_none() || position == self.rowid_alias || name == "rowid";
        if is_rowid {
            named | ColumnSet::ROWS
        } else {
            named
        }
    }

    /// `changed`, and the generated columns that follow from them.
    pub(crate) fn with_generated(&self, mut changed: ColumnSet) -> ColumnSet {
        loop {
            let before = changed;
            for (position, column) in self.columns.iter().enumerate() {
                if column.inputs.overlaps(changed) {
                    changed |= ColumnSet::of(position);
                }
            }
            if changed == before {
                return changed;
            }
        }
    }
}
