//! Tables, views and their columns.

use resq_base::Affinity;
use resq_base::lexer::tokens;

use std::sync::{Arc, OnceLock};

use crate::infer::Relation;
use crate::types::{SqlType, Type};

/// A table, a view or a virtual table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Table {
    /// Its name, in the case it was declared in.
    pub name: String,
    /// What it is.
    pub kind: TableKind,
    /// Its `CREATE` statement as `sqlite_schema` holds it. Empty for SQLite's built-in tables.
    pub sql: String,
    /// Its columns in order, hidden ones included. Empty if SQLite cannot describe it, as with a
    /// view of a dropped table.
    pub columns: Vec<Column>,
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
    /// The `CREATE TRIGGER` statement of each trigger on it.
    pub triggers: Vec<String>,
    /// How inference sees it, kept from its first use.
    pub(crate) relation: OnceLock<Arc<Relation>>,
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
    /// Whether it is `GENERATED ALWAYS AS`, stored or virtual.
    pub generated: bool,
    /// Whether `*` leaves it out, as it does FTS5's `rank`.
    pub hidden: bool,
    /// The type that reading it gives, with the mappings of `resq.toml` applied. It is not
    /// nullable if the column is NOT NULL, a rowid alias, or in a WITHOUT ROWID or STRICT key.
    pub ty: Type,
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

impl Table {
    /// The column called `name`, in any letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.column_index(name).map(|index| &self.columns[index])
    }

    /// The position of the column called `name`, in any letter case.
    pub fn column_index(&self, name: &str) -> Option<usize> {
        (self.columns.iter()).position(|column| column.name.eq_ignore_ascii_case(name))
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

    /// The table that a virtual table's `content` option names.
    pub(crate) fn content_option(&self) -> Option<String> {
        let all: Vec<_> = tokens(&self.sql).collect();
        let option = (all.windows(3)).find(|t| t[0].is_word("content") && t[1].is_symbol('='))?;
        Some(option[2].unquoted())
    }
}

/// A declared type in upper case and without its size: `varchar(20)` is `VARCHAR`.
pub(super) fn type_name(declared_type: &str) -> String {
    let name = declared_type.split('(').next().unwrap_or_default();
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_ascii_uppercase()
}

/// What a column declared with this type is taken to hold.
pub(crate) fn declared_base(declared_type: &str) -> SqlType {
    match Affinity::of(declared_type) {
        Affinity::Integer => SqlType::Integer,
        Affinity::Text => SqlType::Text,
        Affinity::Real => SqlType::Real,
        Affinity::Blob if declared_type.is_empty() => SqlType::Dynamic,
        Affinity::Blob => SqlType::Blob,
        Affinity::Numeric => match type_name(declared_type).as_str() {
            "BOOLEAN" | "BOOL" => SqlType::Boolean,
            "NUMERIC" | "DECIMAL" => SqlType::Real,
            "DATE" | "DATETIME" | "TIMESTAMP" | "JSON" => SqlType::Text,
            _ => SqlType::Dynamic,
        },
    }
}
