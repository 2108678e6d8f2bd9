//! A table of the open file, as far as changes to it matter.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use resq_base::definition::ROWID_NAMES;
use resq_base::lexer::{Token, tokens};
use resq_base::{Affinity, definition, quote_identifier};

use super::row_triggers::{RowTrigger, RowTriggers};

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
    /// The columns of the primary key, each with its collation there, if it is WITHOUT ROWID.
    pub key: Vec<(usize, String)>,
    pub indexes: Vec<TableIndex>,
    /// The columns that decide whether a row conflicts with another.
    pub unique: ColumnSet,
    /// What reports its changed rows where the update hook does not. `None` if nothing can.
    pub change_triggers: Option<Vec<RowTrigger>>,
    /// The same for the rows that REPLACE deletes.
    pub victim_triggers: Option<Vec<RowTrigger>>,
}

#[derive(Debug)]
pub(crate) struct TableIndex {
    pub root_page: i64,
    /// Those that its key or its WHERE clause reads.
    pub columns: ColumnSet,
    /// The column by whose value it can find any row.
    pub finds_by: Option<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TableKind {
    Ordinary {
        has_rowid: bool,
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
    pub affinity: Affinity,
    /// In upper case.
    pub collation: String,
    /// What a generated column is computed from.
    pub inputs: ColumnSet,
}

impl Table {
    pub(super) fn new(schema: &str, definition: &definition::Table) -> Self {
        let mut table = Self {
            id: TableId::new(schema, &definition.name),
            kind: TableKind::of(definition),
            columns: Vec::new(),
            rowid_alias: None,
            key: Vec::new(),
            indexes: Vec::new(),
            unique: ColumnSet::NONE,
            change_triggers: None,
            victim_triggers: None,
        };
        if !matches!(table.kind, TableKind::Ordinary { .. }) {
            return table;
        }
        let clauses = definition.clauses();
        for (position, column) in definition.columns.iter().enumerate() {
            let inputs = match clauses.get(position) {
                _ if !column.generated => ColumnSet::NONE,
                Some(clause) => mentioned(definition, clause.iter().copied()),
                None => ColumnSet::ALL,
            };
            table.columns.push(TableColumn {
                name: column.name.to_ascii_lowercase(),
                affinity: column.affinity,
                collation: column.collation.clone(),
                inputs,
            });
        }
        table.rowid_alias = definition.rowid_alias;
        (definition.indexes.iter()).for_each(|index| table.add_index(definition, index));
        if let Some(triggers) = RowTriggers::new(definition, table.rowid_name()) {
            let unique =
                (0..table.columns.len()).filter(|c| table.unique.overlaps(ColumnSet::of(*c)));
            // Only the tables of `main` have row filters.
            let is_usable = |triggers: &Vec<_>| schema == "main" || triggers.is_empty();
            table.victim_triggers = triggers
                .for_victims(&Vec::from_iter(unique))
                .filter(is_usable);
            table.change_triggers = Some(triggers.for_changes()).filter(is_usable);
        }
        table
    }

    fn add_index(&mut self, definition: &definition::Table, index: &definition::Index) {
        // SQLite does not say what an index's expressions or its WHERE clause read.
        let body = tokens(&index.sql).skip_while(|token| !token.is_symbol('('));
        let mut columns = mentioned(definition, body);
        for term in &index.terms {
            let Some(position) = term.column else {
                continue;
            };
            columns |= ColumnSet::of(position);
            if index.is_primary_key && definition.without_rowid {
                self.key.push((position, term.collation.clone()));
            }
        }
        if index.is_unique {
            self.unique |= columns;
        }
        let first = &index.terms[0];
        let can_find =
            |c: &usize| !index.is_partial && self.columns[*c].collation == first.collation;
        self.indexes.push(TableIndex {
            root_page: index.root_page,
            columns,
            finds_by: first.column.filter(can_find),
        });
    }

    /// The columns that tell its rows apart: the rowid, or the key of a WITHOUT ROWID table.
    pub(crate) fn identity(&self) -> ColumnSet {
        let positions = self.key.iter().map(|(position, _)| *position);
        (positions.chain(self.rowid_alias).map(ColumnSet::of)).fold(ColumnSet::ROWS, BitOr::bitor)
    }

    /// The query for one column of the row whose rowid, or whose key, is bound to it.
    pub(crate) fn select_by_key(&self, position: usize) -> Option<String> {
        let name = |position: usize| quote_identifier(&self.columns[position].name);
        let equals = |(position, collation): &(usize, String)| {
            format!(
                "{} = ? COLLATE {}",
                name(*position),
                quote_identifier(collation)
            )
        };
        let condition = match &self.key[..] {
            [] => format!("{} = ?", self.rowid_name()?),
            key => Vec::from_iter(key.iter().map(equals)).join(" AND "),
        };
        Some(format!(
            "SELECT {} FROM {} WHERE {condition}",
            name(position),
            self.id.quoted()
        ))
    }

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
        let mut names = ROWID_NAMES.into_iter();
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

impl TableKind {
    fn of(definition: &definition::Table) -> Self {
        let name = definition.name.to_ascii_lowercase();
        match &definition.kind {
            _ if name.starts_with("sqlite_") => Self::Opaque,
            definition::TableKind::Virtual { module } => match &**module {
                "fts3" | "fts4" | "fts5" | "rtree" | "rtree_i32" => Self::Index {
                    content: (definition.content_option()).map(|name| name.to_ascii_lowercase()),
                },
                _ => Self::Opaque,
            },
            definition::TableKind::Shadow => Self::Shadow {
                owner: name.rsplit_once('_').unwrap_or_default().0.to_owned(),
            },
            _ => Self::Ordinary {
                has_rowid: !definition.without_rowid,
                replaces: says_replace(&definition.sql),
            },
        }
    }
}

/// The columns of `table` whose names are among `tokens`.
fn mentioned<'a>(table: &definition::Table, tokens: impl Iterator<Item = Token<'a>>) -> ColumnSet {
    let positions = tokens.filter_map(|token| table.column_index(&token.unquoted()));
    positions
        .map(ColumnSet::of)
        .fold(ColumnSet::NONE, BitOr::bitor)
}

/// Whether REPLACE stands in `sql` as a keyword, and not as the function.
pub(super) fn says_replace(sql: &str) -> bool {
    let mut pairs = tokens(sql).zip(tokens(sql).skip(1));
    pairs.any(|(word, next)| word.is_word("REPLACE") && !next.is_symbol('('))
}
