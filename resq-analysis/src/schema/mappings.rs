//! Decides which Rust type and which encoding of `resq.toml` each column takes.

use std::collections::BTreeMap;

use resq_base::encoding::{Encoding, type_name};

use resq_base::lexer::Token;

use super::Schema;
use super::table::{Column, Table};
use super::types::SqlType;

impl Schema {
    /// Gives every declared column its Rust type and its encoding.
    pub(super) fn apply_mappings(&mut self) {
        for position in 0..self.declared_count + self.attached.len() {
            for index in 0..self.tables[position].columns.len() {
                let (table, all) = (&self.tables[position], &self.declarations);
                let column = &table.columns[index];
                let mapped = self.setting(table, column, &all.column_types, &all.declared_types);
                let stated = &all.encodings;
                let stated = self.setting(table, column, &stated.columns, &stated.declared_types);
                let encoding = stated.or_else(|| self.implied_encoding(table, index));
                let is_not_null =
                    !all.not_null.is_empty() && all.not_null.contains(&key(table, column));

                let ty = &mut self.tables[position].columns[index].ty;
                (ty.mapped, ty.encoding) = (mapped, encoding);
                ty.base = base_under(stated, ty.base);
                ty.nullable &= !is_not_null;
            }
        }
    }

    /// The setting of a column: one that names it or a column it refers to, else one that names
    /// the declared type of either. The nearest wins.
    fn setting<T: Clone>(
        &self,
        table: &Table,
        column: &Column,
        by_column: &BTreeMap<(String, String), T>,
        by_type: &BTreeMap<String, T>,
    ) -> Option<T> {
        if by_column.is_empty() && by_type.is_empty() {
            return None;
        }
        let chain = self.referred_columns(table, column);
        let named = (chain.iter()).find_map(|(table, column)| by_column.get(&key(table, column)));
        let typed = || {
            (chain.iter()).find_map(|(_, column)| by_type.get(&type_name(&column.declared_type)))
        };
        named.or_else(typed).cloned()
    }

    /// The encoding of a column that has no `stored`. The other libraries write times as text
    /// anywhere, but a column that refuses text, or fills itself with a number, holds numbers.
    fn implied_encoding(&self, table: &Table, index: usize) -> Option<Encoding> {
        let column = &table.columns[index];
        if column.generated
            && column.ty.base != SqlType::Blob
            && table
                .clauses()
                .get(index)
                .is_some_and(|clause| extracts_json(clause))
        {
            return Some(Encoding::Text);
        }
        let default = column
            .default
            .as_deref()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let counts_time = ["unixepoch", "julianday", "'%s'"]
            .iter()
            .any(|word| default.contains(word));
        let is_attached = self.database_of(table).is_some();
        match column.ty.base {
            SqlType::Blob if table.strict => Some(Encoding::Bytes),
            SqlType::Integer | SqlType::Real if table.strict || counts_time => None,
            _ => (self.declarations.encodings.schema)
                .or((is_attached && !table.strict).then_some(Encoding::Untyped)),
        }
    }

    /// The mapping that names exactly this column.
    pub(crate) fn named_mapping(&self, table: &Table, column: &Column) -> Option<&str> {
        let mapped = self.declarations.column_types.get(&key(table, column));
        mapped.map(String::as_str)
    }

    /// The encoding that names exactly this column.
    pub(crate) fn named_encoding(&self, table: &Table, column: &Column) -> Option<Encoding> {
        self.declarations
            .encodings
            .columns
            .get(&key(table, column))
            .copied()
    }

    /// A column, then all that it reaches through foreign keys, nearest first.
    fn referred_columns<'a>(
        &'a self,
        table: &'a Table,
        column: &'a Column,
    ) -> Vec<(&'a Table, &'a Column)> {
        let mut chain = vec![(table, column)];
        let mut next = 0;
        while let Some(&(table, column)) = chain.get(next) {
            for parent in self.parents(table, column) {
                if !chain.iter().any(|seen| std::ptr::eq(seen.1, parent.1)) {
                    chain.push(parent);
                }
            }
            next += 1;
        }
        chain
    }

    fn parents<'a>(
        &'a self,
        table: &'a Table,
        column: &'a Column,
    ) -> impl Iterator<Item = (&'a Table, &'a Column)> {
        table.foreign_keys.iter().filter_map(move |key| {
            let position = key.columns.iter().position(|name| *name == column.name)?;
            let parent = self.table_in(self.database_of(table), &key.parent)?;
            let index = match key.parent_columns.get(position) {
                Some(name) => parent.column_index(name)?,
                None => *parent.primary_key.get(position)?,
            };
            Some((parent, &parent.columns[index]))
        })
    }
}

fn key(table: &Table, column: &Column) -> (String, String) {
    (
        table.name.to_ascii_lowercase(),
        column.name.to_ascii_lowercase(),
    )
}

/// What a column of type `declared` holds under the encoding that `resq.toml` states for it.
pub(crate) fn base_under(stated: Option<Encoding>, declared: SqlType) -> SqlType {
    match stated.filter(|encoding| !encoding.is_library()) {
        Some(encoding) => SqlType::of_class(encoding.class_in(declared.class())),
        None => declared,
    }
}

/// Whether a column's definition has `->>` or `json_extract`, and keeps the text that they give.
fn extracts_json(clause: &[Token<'_>]) -> bool {
    let is_arrow =
        |three: &[Token<'_>]| three.iter().zip("->>".chars()).all(|(t, c)| t.is_symbol(c));
    let has = |word| clause.iter().any(|token| token.is_word(word));
    (clause.windows(3).any(is_arrow) || has("json_extract")) && !has("unhex")
}
