//! A database's tables and views, as SQLite describes them.

mod mappings;
mod modules;
mod read;
mod table;

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;

pub use resq_base::Affinity;
pub use resq_base::definition::{ForeignKey, TableKind};
pub(crate) use table::declared_base;
pub use table::{Column, Table};

use crate::infer::view_types;
use crate::types::Declarations;

/// The tables and views of a database, with what `resq.toml` declares about them.
#[derive(Debug)]
pub struct Schema {
    /// The declared tables, then the built-in ones.
    tables: Vec<Table>,
    declared_count: usize,
    /// Indexes into `tables` by lower-case name.
    positions: HashMap<String, usize>,
    declarations: Declarations,
    /// The lower-case names of the tables whose changes a foreign key passes on. Empty if the
    /// schema has no trigger for that to reach.
    cascading: HashSet<String>,
}

impl Schema {
    /// Describes the main database of `connection`. Register the user's functions first, or
    /// the views that call them have no columns.
    pub fn read(connection: &Connection, declarations: Declarations) -> rusqlite::Result<Self> {
        let mut tables = read::declared_tables(connection)?;
        let declared_count = tables.len();
        let built_in = read::built_in_tables(connection)?.into_iter();
        tables.extend(built_in.filter(|table| !table.columns.is_empty()));
        // Reversed, so that a declared table hides a built-in one of the same name.
        let positions = (tables.iter().enumerate().rev())
            .map(|(position, table)| (table.name.to_ascii_lowercase(), position))
            .collect();
        let has_triggers = tables.iter().any(|table| !table.triggers.is_empty());
        let cascading = (tables.iter().flat_map(|table| &table.foreign_keys))
            .filter(|key| has_triggers && key.has_action)
            .map(|key| key.parent.to_ascii_lowercase())
            .collect();
        let mut schema = Self {
            cascading,
            tables,
            declared_count,
            positions,
            declarations,
        };
        schema.apply_mappings();
        schema.infer_views();
        Ok(schema)
    }

    /// The table or view called `name`, in any letter case. Built-in tables such as
    /// `sqlite_schema` and `json_each` are found too.
    pub fn table(&self, name: &str) -> Option<&Table> {
        let position = self.positions.get(&name.to_ascii_lowercase())?;
        Some(&self.tables[*position])
    }

    /// Everything in `sqlite_schema` that can be selected from, views and shadow tables included.
    pub fn tables(&self) -> impl Iterator<Item = &Table> + Clone {
        self.tables[..self.declared_count].iter()
    }

    /// The views among [`tables`](Self::tables).
    pub fn views(&self) -> impl Iterator<Item = &Table> + Clone {
        self.tables().filter(|table| table.kind == TableKind::View)
    }

    /// What `resq.toml` declares.
    pub fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    /// Whether changing a row of `table` may run a trigger, on it or through a foreign key.
    pub(crate) fn write_may_run_trigger(&self, table: &Table) -> bool {
        !table.triggers.is_empty() || self.cascading.contains(&table.name.to_ascii_lowercase())
    }

    fn infer_views(&mut self) {
        for position in 0..self.declared_count {
            if self.tables[position].kind == TableKind::View {
                let types = view_types(self, &self.tables[position]);
                for (column, ty) in self.tables[position].columns.iter_mut().zip(types) {
                    column.ty = ty;
                }
            }
        }
    }

    fn apply_mappings(&mut self) {
        for position in 0..self.declared_count {
            for index in 0..self.tables[position].columns.len() {
                let table = &self.tables[position];
                let mapped = self.mapping(table, &table.columns[index]);
                self.tables[position].columns[index].ty.mapped = mapped.map(str::to_owned);
            }
        }
    }
}
