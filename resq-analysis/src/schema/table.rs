//! Tables, views and their columns.

use std::borrow::Borrow;
use std::ops::{Deref, DerefMut};

use resq_base::{Affinity, definition};

use super::types::{SqlType, Type};

/// A table's definition, with a type for each column.
#[derive(Debug, Clone)]
pub struct Table {
    definition: definition::Table<Column>,
}

/// A column's definition and its type.
#[derive(Debug, Clone)]
pub struct Column {
    definition: definition::Column,
    /// The type that reading it gives, with the mappings of `resq.toml` applied.
    pub ty: Type,
}

impl Table {
    /// Gives each column the type that its declaration implies.
    pub(super) fn new(definition: definition::Table) -> Self {
        let typed = |definition: definition::Column| Column {
            ty: Type {
                base: declared_base(&definition.declared_type),
                mapped: None,
                nullable: !definition.not_null,
            },
            definition,
        };
        Self {
            definition: definition.map_columns(typed),
        }
    }
}

impl Deref for Table {
    type Target = definition::Table<Column>;

    fn deref(&self) -> &Self::Target {
        &self.definition
    }
}

impl DerefMut for Table {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.definition
    }
}

impl Deref for Column {
    type Target = definition::Column;

    fn deref(&self) -> &Self::Target {
        &self.definition
    }
}

impl Borrow<definition::Column> for Column {
    fn borrow(&self) -> &definition::Column {
        self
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
