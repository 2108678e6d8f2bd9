//! Decides which Rust type of `resq.toml` each column takes.

use super::Schema;
use super::table::{Column, Table, type_name};

impl Schema {
    /// The mapping of a column: one that names it or a column it refers to, else one that names
    /// the declared type of either. The nearest wins.
    pub(crate) fn mapping(&self, table: &Table, column: &Column) -> Option<&str> {
        let chain = self.referred_columns(table, column);
        let by_name = |(table, column): &(&Table, &Column)| self.named_mapping(table, column);
        let by_type = |(_, column): &(&Table, &Column)| {
            let declared_types = &self.declarations.declared_types;
            Some(
                declared_types
                    .get(&type_name(&column.declared_type))?
                    .as_str(),
            )
        };
        (chain.iter().find_map(by_name)).or_else(|| chain.iter().find_map(by_type))
    }

    /// The mapping that names exactly this column.
    pub(crate) fn named_mapping(&self, table: &Table, column: &Column) -> Option<&str> {
        let key = (
            table.name.to_ascii_lowercase(),
            column.name.to_ascii_lowercase(),
        );
        self.declarations.column_types.get(&key).map(String::as_str)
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
            let parent = self.table(&key.parent)?;
            let index = match key.parent_columns.get(position) {
                Some(name) => parent.column_index(name)?,
                None => *parent.primary_key.get(position)?,
            };
            Some((parent, &parent.columns[index]))
        })
    }
}
