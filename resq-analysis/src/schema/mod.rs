//! A database's tables and views, as SQLite describes them.

pub(crate) mod catalog;
mod mappings;
mod modules;
mod read;
mod table;
mod types;

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;

pub(crate) use mappings::base_under;
pub use resq_base::Affinity;
pub use resq_base::definition::{ForeignKey, TableKind};
pub(crate) use table::declared_base;
pub use table::{Column, Table};
pub use types::{Declarations, FunctionKind, FunctionSignature, SqlType, StatedEncodings, Type};

/// The tables and views of a database, with what `resq.toml` declares about them.
#[derive(Debug)]
pub struct Schema {
    /// The declared tables of the main database, those of attached ones, and the built-in ones.
    tables: Vec<Table>,
    declared_count: usize,
    /// For each table of an attached database, the name of that database.
    attached: Vec<String>,
    /// Indexes into `tables` by lower-case name, apart from the attached ones.
    positions: HashMap<String, usize>,
    declarations: Declarations,
    /// The lower-case names of the tables whose changes a foreign key passes on. Empty if the
    /// schema has no trigger for that to reach.
    cascading: HashSet<String>,
    /// Each aggregate function with its number of arguments, which is negative if that may vary.
    aggregates: Vec<(String, i64)>,
}

impl Schema {
    /// Describes the databases of `connection`. The columns of views have only their declared
    /// types, until [`Self::set_view_types`] is given better ones.
    pub(crate) fn describe(
        connection: &Connection,
        declarations: Declarations,
    ) -> rusqlite::Result<Self> {
        let mut tables = read::declared_tables(connection, "main")?;
        let declared_count = tables.len();
        let mut attached = Vec::new();
        for database in read::attached_databases(connection)? {
            tables.extend(read::declared_tables(connection, &database)?);
            attached.resize(tables.len() - declared_count, database);
        }
        let elsewhere = declared_count..tables.len();
        let built_in = read::built_in_tables(connection)?.into_iter();
        tables.extend(built_in.filter(|table| !table.columns.is_empty()));
        // Reversed, so that a declared table hides a built-in one of the same name.
        let positions = (tables.iter().enumerate().rev())
            .filter(|(position, _)| !elsewhere.contains(position))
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
            attached,
            positions,
            declarations,
            aggregates: read::aggregates(connection)?,
        };
        schema.apply_mappings();
        Ok(schema)
    }

    /// The table or view called `name`, in any letter case. Built-in tables such as
    /// `sqlite_schema` and `json_each` are found too.
    pub fn table(&self, name: &str) -> Option<&Table> {
        let position = self.positions.get(&name.to_ascii_lowercase())?;
        Some(&self.tables[*position])
    }

    /// The table or view called `name` in `database`. With no database, the first that SQLite
    /// finds: that of the main database, or else of those attached, in their order.
    pub(crate) fn table_in(&self, database: Option<&str>, name: &str) -> Option<&Table> {
        let is_in = |own: &str| database.is_none_or(|database| database.eq_ignore_ascii_case(own));
        let mut attached = self
            .attached
            .iter()
            .zip(&self.tables[self.declared_count..]);
        self.table(name).filter(|_| is_in("main")).or_else(|| {
            let found =
                attached.find(|(own, table)| is_in(own) && table.name.eq_ignore_ascii_case(name));
            Some(found?.1)
        })
    }

    /// The attached database that holds `table`, if one does.
    pub(crate) fn database_of(&self, table: &Table) -> Option<&str> {
        let mut attached = self
            .attached
            .iter()
            .zip(&self.tables[self.declared_count..]);
        Some(attached.find(|(_, own)| std::ptr::eq(*own, table))?.0)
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

    /// The user's function of this lower-case name, which hides a built-in one.
    pub(crate) fn declared_function(&self, name: &str, count: usize) -> Option<&FunctionSignature> {
        let mut functions = self.declarations.functions.iter();
        functions.find(|function| function.name == name && function.arguments.len() == count)
    }

    /// Whether a call of this lower-case name with `count` arguments and no OVER is an aggregate.
    pub(crate) fn is_aggregate(&self, name: &str, count: usize) -> bool {
        let fits = |takes: i64| takes < 0 || takes.try_into() == Ok(count);
        match self.declared_function(name, count) {
            Some(function) => function.kind == FunctionKind::Aggregate,
            None => (self.aggregates.iter()).any(|(own, takes)| own == name && fits(*takes)),
        }
    }

    /// Gives the columns of each view the types that `infer` finds.
    pub(crate) fn set_view_types(&mut self, infer: impl Fn(&Self, &Table) -> Vec<Type>) {
        for position in 0..self.declared_count {
            if self.tables[position].kind == TableKind::View {
                let types = infer(self, &self.tables[position]);
                for (column, ty) in self.tables[position].columns.iter_mut().zip(types) {
                    column.ty = ty;
                }
            }
        }
    }
}
