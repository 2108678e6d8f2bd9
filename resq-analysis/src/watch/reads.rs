//! Finds the tables and columns that a statement reads, and the definitions that it relies on.

use std::sync::mpsc;

use resq_base::fingerprint;
use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use super::{MAX_SOURCES, WatchPlan};
use crate::bind::{Joins, Query, Relation, Statement, Tree, bind_view};
use crate::schema::{Schema, Table, TableKind};

/// Built-in tables that read nothing but their arguments.
const PURE_FUNCTIONS: [&str; 4] = ["json_each", "json_tree", "jsonb_each", "jsonb_tree"];
/// Modules that read only their own storage and the table that their `content` option names.
const KNOWN_MODULES: [&str; 5] = ["fts3", "fts4", "fts5", "rtree", "rtree_i32"];

impl WatchPlan {
    /// Adds what `tree` reads, or gives `None` if that cannot be told. Returns the tables of which
    /// it may read any row and column, whatever its conditions say.
    pub(super) fn add_reads<'a>(
        &mut self,
        schema: &'a Schema,
        tree: &Tree<'a>,
        connection: &mut Connection,
    ) -> Option<Vec<&'a Table>> {
        let Statement::Query(_) = tree.statement else {
            return None;
        };
        let selects = tree.queries().into_iter().flat_map(Query::selects);
        let from_clauses = selects.flat_map(|select| &select.from);
        let joins: Vec<_> = from_clauses.flat_map(Joins::with_nested).collect();

        let mut tables = tables_of(tree)?;
        let is_uncertain = joins.iter().any(|joins| joins.is_uncertain);
        let first_read_whole = if is_uncertain { 0 } else { tables.len() };
        // A full-text index may read any row of the table or view that holds its text.
        let mut added = 0;
        while let Some(&table) = tables.get(added).filter(|_| added <= MAX_SOURCES) {
            self.add_table(table)?;
            let content = table.module().and_then(|_| table.content_option());
            if let Some(content) = content.and_then(|name| schema.table(&name)) {
                tables.push(content);
                if content.kind == TableKind::View {
                    tables.extend(tables_of(&bind_view(schema, content)?)?);
                }
            }
            added += 1;
        }
        let read_whole = (added == tables.len()).then(|| tables.split_off(first_read_whole))?;
        for table in &read_whole {
            (table.columns.iter()).for_each(|column| self.add_column(table, &column.name));
        }

        let items = joins.iter().flat_map(|joins| &joins.items);
        for column in items.flat_map(|join| join.using.as_flattened()) {
            if let Some(table) = tree.sources[column.source].table() {
                self.add_column(table, &tree.sources[*column].name);
            }
        }
        for (name, column) in authorized_reads(connection, tree.texts[0])? {
            let is_ordinary =
                |table: &Table| table.kind == TableKind::Ordinary && !table.sql.is_empty();
            match self.reads.get_mut(&name) {
                Some(columns) => _ = columns.insert(column),
                // SQLite saw a table that the binder did not.
                None if schema.table(&name).is_some_and(is_ordinary) => return None,
                None => {}
            }
        }
        Some(read_whole)
    }

    fn add_table(&mut self, table: &Table) -> Option<()> {
        let name = table.name.to_ascii_lowercase();
        if table.sql.is_empty() {
            return PURE_FUNCTIONS.contains(&&*name).then_some(());
        }
        (self.definitions).insert(name.clone(), fingerprint(&table.sql));
        if table.kind != TableKind::View {
            self.reads.entry(name).or_default();
        }
        let is_known = |module| KNOWN_MODULES.contains(&module);
        table.module().is_none_or(is_known).then_some(())
    }

    fn add_column(&mut self, table: &Table, column: &str) {
        if let Some(columns) = self.reads.get_mut(&table.name.to_ascii_lowercase()) {
            columns.insert(column.to_ascii_lowercase());
        }
    }
}

/// The table or view of each source. `None` if the body of a view is unreadable.
fn tables_of<'a>(tree: &Tree<'a>) -> Option<Vec<&'a Table>> {
    let sources = tree.sources.iter().map(|(_, source)| source);
    let is_readable = !(sources.clone()).any(|s| matches!(s.relation, Relation::View(_, None)));
    is_readable.then(|| sources.filter_map(|source| source.table()).collect())
}

/// The tables and columns, in lower case, that the authorizer reports for `sql`. It leaves out
/// those of USING and NATURAL joins, and includes views.
fn authorized_reads(connection: &mut Connection, sql: &str) -> Option<Vec<(String, String)>> {
    let (sender, receiver) = mpsc::channel();
    let record = move |context: AuthContext<'_>| {
        // With no column, the name may be a CTE's.
        if let AuthAction::Read {
            table_name,
            column_name,
        } = context.action
            && !column_name.is_empty()
        {
            _ = sender.send((
                table_name.to_ascii_lowercase(),
                column_name.to_ascii_lowercase(),
            ));
        }
        Authorization::Allow
    };
    connection.authorizer(Some(record)).ok()?;
    let is_valid = connection.prepare(sql).is_ok();
    (connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)).ok()?;
    is_valid.then(|| receiver.try_iter().collect())
}
