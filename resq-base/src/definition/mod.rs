//! What a database says about its own tables. The macros read the schema that the migrations
//! give, and the engine reads the open file, both through [`tables`].

mod read;

use std::borrow::Borrow;

pub use read::{describe, tables, triggers};

use crate::Affinity;
use crate::lexer::{Token, tokens};

/// A table, a view or a virtual table. A reader that knows more about the columns puts its own
/// type in `C`, with [`map_columns`](Self::map_columns).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Table<C = Column> {
    /// Its name, in the case it was declared in.
    pub name: String,
    /// What it is.
    pub kind: TableKind,
    /// Its `CREATE` statement as `sqlite_schema` holds it. Empty for SQLite's built-in tables.
    pub sql: String,
    /// The first page of its b-tree, or 0 if it has none.
    pub root_page: i64,
    /// Its columns in order, hidden ones included. Empty if SQLite cannot describe it, as with a
    /// view of a dropped table.
    pub columns: Vec<C>,
    /// Indexes into `columns`, in the key's order.
    pub primary_key: Vec<usize>,
    /// The index of the column that is another name for the rowid.
    pub rowid_alias: Option<usize>,
    /// Whether it is declared WITHOUT ROWID.
    pub without_rowid: bool,
    /// Whether it is declared STRICT.
    pub strict: bool,
    /// The keys by which it refers to other tables.
    pub foreign_keys: Vec<ForeignKey>,
    /// Its indexes, those of its constraints included.
    pub indexes: Vec<Index>,
    /// The triggers on it that are in its own schema.
    pub triggers: Vec<Trigger>,
}

/// The names of the rowid, each of which a column can hide, in order of preference.
pub const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];

/// A table, an index, a view or a trigger.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Object {
    /// `table`, `index`, `view` or `trigger`.
    pub kind: String,
    /// Its name, in the case it was declared in.
    pub name: String,
    /// The table or view that it is, or is on.
    pub table: String,
    /// Its `CREATE` statement as `sqlite_schema` holds it.
    pub sql: String,
}

impl Object {
    /// Reads `type, name, tbl_name, sql` of `sqlite_schema`.
    pub(crate) fn from_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let (kind, name, table, sql) = row.try_into()?;
        Ok(Self {
            kind,
            name,
            table,
            sql,
        })
    }
}

/// What a [`Table`] is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TableKind {
    /// A table made by `CREATE TABLE`.
    Ordinary,
    /// A view.
    View,
    /// A virtual table.
    Virtual {
        /// The name of its module in lower case, such as `fts5`.
        module: String,
    },
    /// A table in which a virtual table keeps its data.
    Shadow,
}

/// A column of a [`Table`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Column {
    /// Its name, in the case it was declared in.
    pub name: String,
    /// Its type as written, or nothing.
    pub declared_type: String,
    /// How SQLite converts what is stored in it or compared with it.
    pub affinity: Affinity,
    /// The name of its collation in upper case. `BINARY` for the columns of a view.
    pub collation: String,
    /// The SQL of its default value.
    pub default: Option<String>,
    /// Whether it is NOT NULL, a rowid alias, or in the key of a WITHOUT ROWID or STRICT table.
    pub not_null: bool,
    /// Whether it is `GENERATED ALWAYS AS`, stored or virtual.
    pub generated: bool,
    /// Whether `*` leaves it out, as it does FTS5's `rank`.
    pub hidden: bool,
}

/// A `REFERENCES` clause.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForeignKey {
    /// The referring columns.
    pub columns: Vec<String>,
    /// The table referred to.
    pub parent: String,
    /// The columns referred to. Empty means the parent's primary key.
    pub parent_columns: Vec<String>,
    /// Whether a change to the parent changes this table: CASCADE, SET NULL or SET DEFAULT.
    pub has_action: bool,
}

/// An index of a [`Table`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Index {
    /// Its name, which SQLite makes up for the index of a constraint.
    pub name: String,
    /// Its `CREATE INDEX` statement. Empty for the index of a constraint.
    pub sql: String,
    /// The first page of its b-tree. 0 for the key of a WITHOUT ROWID table, which is the table.
    pub root_page: i64,
    /// Whether it is the table's PRIMARY KEY.
    pub is_primary_key: bool,
    /// Whether no two rows in it have the same key.
    pub is_unique: bool,
    /// Whether it has a WHERE clause.
    pub is_partial: bool,
    /// What it is sorted by.
    pub terms: Vec<IndexTerm>,
}

/// One part of the key of an [`Index`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexTerm {
    /// An index into the table's columns, or `None` for an expression.
    pub column: Option<usize>,
    /// Whether it is sorted DESC.
    pub is_descending: bool,
    /// The name of its collation in upper case.
    pub collation: String,
}

/// A trigger.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trigger {
    /// Its name.
    pub name: String,
    /// The table or view that it is on. That of a TEMP trigger can be in any schema.
    pub table: String,
    /// Its `CREATE TRIGGER` statement.
    pub sql: String,
}

impl<C: Borrow<Column>> Table<C> {
    /// The column called `name`, in any letter case.
    pub fn column(&self, name: &str) -> Option<&C> {
        self.column_index(name).map(|index| &self.columns[index])
    }

    /// The position of the column called `name`, in any letter case.
    pub fn column_index(&self, name: &str) -> Option<usize> {
        (self.columns.iter()).position(|column| column.borrow().name.eq_ignore_ascii_case(name))
    }

    /// Whether `rowid` names something in it.
    pub fn has_rowid(&self) -> bool {
        !self.without_rowid && self.kind != TableKind::View
    }

    /// Its module, if it is a virtual table.
    pub fn module(&self) -> Option<&str> {
        match &self.kind {
            TableKind::Virtual { module } => Some(module),
            _ => None,
        }
    }

    /// The table that a full-text table's `content` option names.
    pub fn content_option(&self) -> Option<String> {
        let all: Vec<_> = tokens(&self.sql).collect();
        // FTS5 accepts any prefix of an option's name.
        let is_content = |option: &&[Token<'_>]| {
            "content".starts_with(&option[0].unquoted().to_ascii_lowercase())
                && option[1].is_symbol('=')
        };
        let name = all.windows(3).find(is_content)?[2].unquoted();
        (!name.is_empty()).then_some(name)
    }

    /// The tokens of each column's definition, and then of each of the table's constraints.
    pub fn clauses(&self) -> Vec<Vec<Token<'_>>> {
        clauses(&self.sql)
    }

    /// The same table, with another description of each column.
    pub fn map_columns<D>(self, describe: impl FnMut(C) -> D) -> Table<D> {
        Table {
            name: self.name,
            kind: self.kind,
            sql: self.sql,
            root_page: self.root_page,
            columns: self.columns.into_iter().map(describe).collect(),
            primary_key: self.primary_key,
            rowid_alias: self.rowid_alias,
            without_rowid: self.without_rowid,
            strict: self.strict,
            foreign_keys: self.foreign_keys,
            indexes: self.indexes,
            triggers: self.triggers,
        }
    }
}

/// [`Table::clauses`], for the statement `sql`.
pub(crate) fn clauses(sql: &str) -> Vec<Vec<Token<'_>>> {
    let (mut clauses, mut depth) = (Vec::<Vec<_>>::new(), 0);
    for token in tokens(sql) {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        if depth == 1 && (token.is_symbol('(') || token.is_symbol(',')) {
            clauses.push(Vec::new());
        } else if let Some(clause) = clauses.last_mut().filter(|_| depth > 0) {
            clause.push(token);
        }
    }
    clauses
}
