//! Binds INSERT, UPDATE and DELETE.

use super::Binder;
use super::scope::{Context, Names, Scope, WithScope, is_rowid};
use super::tree::{Action, Change, SourceId, Write};
use crate::parse::syntax;

impl Binder<'_> {
    pub(super) fn write(&mut self, write: &syntax::Write) -> Option<Write> {
        let with = WithScope {
            clause: &write.with,
            outer: None,
        };
        let outer = Context {
            scope: None,
            with: Some(&with),
        };
        let item = &write.target;
        let (target, names) = self.target_row(item, None)?;
        let table = self.sources[target].table()?;
        // RETURNING knows the table by its own name, not by its alias.
        self.sources.0[target.0].name = Some(table.name.clone());
        let action = match &write.action {
            syntax::Action::Update(change) => Action::Update(self.change(item, change, outer)?),
            syntax::Action::Delete(change) => Action::Delete(self.change(item, change, outer)?),
            syntax::Action::Insert {
                columns,
                rows,
                upserts,
            } => Action::Insert {
                columns: match &columns[..] {
                    [] => (table.columns.iter().enumerate())
                        .filter(|(_, column)| !column.generated && !column.hidden)
                        .map(|(index, _)| index)
                        .collect(),
                    names => self.target_columns(target, names)?,
                },
                rows: match rows {
                    Some(rows) => Some(Box::new(self.query(rows, outer, None)?)),
                    None => None,
                },
                upserts: (upserts
                    .iter()
                    .map(|change| self.upsert(item, change, outer)))
                .collect::<Option<_>>()?,
            },
        };
        let scope = Scope::new(self.sources[target].scope, outer, &names);
        Some(Write {
            with_clause: write.with.span,
            target,
            action,
            returning: self.outputs(&write.returning, &scope)?,
        })
    }

    /// One row of the written table, in a scope of its own. No common table can hide its name.
    fn target_row(&mut self, item: &syntax::Item, name: Option<&str>) -> Option<(SourceId, Names)> {
        let scope = self.new_scope_id();
        let id = self.source(item, scope, Context::default())?;
        if let Some(name) = name {
            self.sources.0[id.0].name = Some(name.to_owned());
        }
        Some((id, Names::single(&self.sources, id)))
    }

    fn upsert(
        &mut self,
        item: &syntax::Item,
        change: &syntax::Change,
        outer: Context,
    ) -> Option<(SourceId, Change)> {
        let (excluded, names) = self.target_row(item, Some("excluded"))?;
        let scope = Scope::new(self.sources[excluded].scope, outer, &names);
        Some((excluded, self.change(item, change, scope.inside())?))
    }

    fn change(
        &mut self,
        item: &syntax::Item,
        change: &syntax::Change,
        outer: Context,
    ) -> Option<Change> {
        let (row, names) = self.target_row(item, None)?;
        let row_scope = Scope::new(self.sources[row].scope, outer, &names);
        let id = self.new_scope_id();
        let (mut from, names) = match &change.from {
            Some(from) => {
                let (joins, names) = self.joins(from, false, id, row_scope.inside())?;
                (Some((id, joins)), names)
            }
            None => (None, Names::default()),
        };
        let from_scope = Scope::new(id, row_scope.inside(), &names);
        let mut scope = &row_scope;
        if let (Some((_, bound)), Some(from)) = (&mut from, &change.from) {
            scope = &from_scope;
            self.join_conditions(bound, from, scope)?;
        }
        let assignments = change.assignments.iter().map(|(names, value)| {
            Some((self.target_columns(row, names)?, self.expr(value, scope)?))
        });
        Some(Change {
            row,
            from,
            assignments: assignments.collect::<Option<_>>()?,
            filter: self.optional(&change.filter, scope)?,
        })
    }

    fn target_columns(&self, row: SourceId, names: &[String]) -> Option<Vec<usize>> {
        let source = &self.sources[row];
        let index = |name: &String| {
            (source.table()?.column_index(name)).or(source.rowid.filter(|_| is_rowid(name)))
        };
        names.iter().map(index).collect()
    }
}
