//! INSERT, UPDATE and DELETE: what they store, and what RETURNING then sees.

use std::rc::Rc;

use resq_base::lexer::{TokenKind, tokens};
use sqlparser::ast::{
    Assignment, AssignmentTarget, Delete, DoUpdate, Expr, FromTable, Insert, ObjectName,
    SelectItem, SetExpr, Statement, TableFactor, TableObject, Update, UpdateTableFromKind,
};

use super::domain::{Class, Domain};
use super::facts::Terms;
use super::joins::alias_name;
use super::relation::{Field, Relation, Visibility};
use super::scope::{Scope, Sources, is_rowid, unqualified};
use super::{Analysis, Followed};
use crate::parse::Tree;
use crate::schema::{Schema, Table, TableKind};

/// For each column of a table, whether it is sure not to be NULL in the rows written, beyond
/// what the table declares.
type Filled = Vec<bool>;

impl<'q> Analysis<'q, '_> {
    /// The result columns of a whole statement.
    pub(super) fn statement(&mut self, tree: &'q Tree) -> Followed<Vec<Field>> {
        self.outermost = Some(&tree.query.body);
        let root = Scope::default();
        let scope = root.with_ctes_of(&tree.query);
        match &*tree.query.body {
            SetExpr::Insert(Statement::Insert(insert)) => {
                self.insert(insert, &tree.upserts, &scope)
            }
            SetExpr::Update(Statement::Update(update)) => self.update(update, &scope),
            SetExpr::Delete(Statement::Delete(delete)) => self.delete(delete, &scope),
            _ => Some(self.query(&tree.query, &root)?.relation.fields),
        }
    }

    fn insert(
        &mut self,
        insert: &'q Insert,
        upserts: &'q [DoUpdate],
        outer: &Scope<'q>,
    ) -> Followed<Vec<Field>> {
        let TableObject::TableName(name) = &insert.table else {
            return None;
        };
        let table = self.table(name)?;
        let mut filled: Filled = (table.columns.iter())
            .map(|column| column.default.as_deref().is_some_and(is_never_null))
            .collect();
        if let Some(source) = &insert.source {
            let values = self.query(source, outer)?.relation.fields;
            // Backwards, since the first value counts for a column that is listed twice.
            for (value, target) in values.iter().zip(insert_targets(insert, table)?).rev() {
                let mut allowed = self.allowed(table, target);
                // SQLite picks a rowid in place of NULL.
                allowed.nullable |= is_generated_key(table, target);
                self.parameters.store(&value.domain, &allowed);
                if let Some(index) = target {
                    filled[index] = !value.domain.nullable;
                }
            }
        }
        for upsert in upserts {
            let relation = Relation::of(self.schema, table);
            let proposed = self.table_scope("excluded", &relation, outer)?;
            let alias = insert.table_alias.as_ref().map(|alias| &alias.alias.value);
            let scope = self.table_scope(alias.unwrap_or(&table.name), &relation, &proposed)?;
            let scope = self.filtered(upsert.selection.as_ref(), &scope)?;
            let mut updated = vec![false; filled.len()];
            self.assign(table, &upsert.assignments, &mut updated, &scope)?;
            filled.iter_mut().zip(updated).for_each(|(a, b)| *a &= b);
        }
        self.returning(
            insert.returning.as_deref(),
            written(self.schema, table, &filled),
            table,
            outer,
        )
    }

    fn update(&mut self, update: &'q Update, outer: &Scope<'q>) -> Followed<Vec<Field>> {
        let (table, target) = self.target(&update.table.relation, outer)?;
        let mut scope = target.clone();
        if let Some(UpdateTableFromKind::AfterSet(from)) = &update.from {
            let joined = self.joined(from, &[], &target)?;
            scope = self.enter(&target, joined.sources, &[]);
            scope.facts = scope.facts.extend(&joined.rules, &joined.row.into());
        }
        let scope = self.filtered(update.selection.as_ref(), &scope)?;
        let mut filled = self.still_filled(table, &target.given(&scope.facts))?;
        self.assign(table, &update.assignments, &mut filled, &scope)?;
        self.returning(
            update.returning.as_deref(),
            written(self.schema, table, &filled),
            table,
            outer,
        )
    }

    fn delete(&mut self, delete: &'q Delete, outer: &Scope<'q>) -> Followed<Vec<Field>> {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        let (table, scope) = self.target(&from.first()?.relation, outer)?;
        let scope = self.filtered(delete.selection.as_ref(), &scope)?;
        let filled = self.still_filled(table, &scope)?;
        let relation = narrowed(self.schema, table, &filled);
        self.returning(delete.returning.as_deref(), relation, table, outer)
    }

    fn target(
        &mut self,
        factor: &TableFactor,
        outer: &Scope<'q>,
    ) -> Followed<(&'q Table, Scope<'q>)> {
        let TableFactor::Table { name, alias, .. } = factor else {
            return None;
        };
        let table = self.table(name)?;
        let name = alias_name(alias).unwrap_or(&table.name);
        let scope = self.table_scope(name, &Relation::of(self.schema, table), outer)?;
        Some((table, scope))
    }

    /// The scope of one row of `relation`.
    fn table_scope(
        &mut self,
        name: &str,
        relation: &Relation,
        outer: &Scope<'q>,
    ) -> Followed<Scope<'q>> {
        let row = self.fresh_term();
        let item = self.item(Some(name), relation, row, 0)?;
        let scope = self.enter(outer, Rc::new(Sources::single(item)), &[]);
        Some(scope.assume(&Terms::from(row)))
    }

    fn filtered(&mut self, condition: Option<&'q Expr>, scope: &Scope<'q>) -> Followed<Scope<'q>> {
        Some(scope.assume(&self.filter(condition, scope)?))
    }

    fn assign(
        &mut self,
        table: &Table,
        assignments: &'q [Assignment],
        filled: &mut Filled,
        scope: &Scope<'q>,
    ) -> Followed<()> {
        for assignment in assignments {
            let names = match &assignment.target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            for (name, value) in names.iter().zip(self.row(&assignment.value, scope)?) {
                let target = column_or_rowid(table, name)?;
                let allowed = self.allowed(table, target);
                self.parameters.store(&value.domain, &allowed);
                if let Some(index) = target {
                    filled[index] = !value.domain.nullable;
                }
            }
        }
        Some(())
    }

    /// What may be stored in a column of `table`, or with `None` in its rowid.
    fn allowed(&self, table: &Table, column: Option<usize>) -> Domain {
        let Some(index) = column else {
            return Field::rowid().domain;
        };
        let field = &Relation::of(self.schema, table).fields[index];
        match field.visibility {
            // A full-text command, and its argument.
            Visibility::Search => Domain::of(Class::Text),
            Visibility::Hidden if field.witness.is_some() => Domain::unknown(),
            Visibility::Hidden | Visibility::Shown => field.domain.clone(),
        }
    }

    /// The columns that WHERE shows not to be NULL, unless writing one row can change them in
    /// another that has already been chosen.
    fn still_filled(&mut self, table: &Table, scope: &Scope<'q>) -> Followed<Filled> {
        let item = scope.block.as_ref()?.sources.items.first()?;
        let may_run_trigger = self.schema.write_may_run_trigger(table);
        let columns = table.columns.iter().zip(&item.columns);
        let filled = columns.map(|(declared, column)| {
            let has_action = (table.foreign_keys.iter())
                .any(|key| key.has_action && key.columns.contains(&declared.name));
            scope.facts.knows(column.term) && !(may_run_trigger || has_action || declared.generated)
        });
        Some(filled.collect())
    }

    fn returning(
        &mut self,
        items: Option<&'q [SelectItem]>,
        row: Relation,
        table: &Table,
        outer: &Scope<'q>,
    ) -> Followed<Vec<Field>> {
        let Some(items) = items else {
            return Some(Vec::new());
        };
        let scope = self.table_scope(&table.name, &row, outer)?;
        self.projection(items, &scope)
    }
}

fn narrowed(schema: &Schema, table: &Table, filled: &[bool]) -> Relation {
    let mut relation = Relation::clone(&Relation::of(schema, table));
    for (field, is_filled) in relation.fields.iter_mut().zip(filled) {
        field.domain.nullable &= !is_filled;
    }
    relation
}

/// A row that was inserted or updated. For a view or a virtual table, RETURNING shows what the
/// statement gave and not what was stored.
fn written(schema: &Schema, table: &Table, filled: &[bool]) -> Relation {
    if matches!(table.kind, TableKind::Ordinary | TableKind::Shadow) {
        return narrowed(schema, table, filled);
    }
    let mut relation = Relation::clone(&Relation::of(schema, table));
    for (field, is_filled) in relation.fields.iter_mut().zip(filled) {
        field.domain.nullable = !is_filled;
        field.domain.nonzero = false;
        field.witness = None;
    }
    relation
}

/// The column that each value of an INSERT goes to; `None` for the rowid.
fn insert_targets(insert: &Insert, table: &Table) -> Followed<Vec<Option<usize>>> {
    if !insert.columns.is_empty() {
        return (insert
            .columns
            .iter()
            .map(|name| column_or_rowid(table, name)))
        .collect();
    }
    let columns = table.columns.iter().enumerate();
    let stored = columns.filter(|(_, column)| !column.generated && !column.hidden);
    Some(stored.map(|(index, _)| Some(index)).collect())
}

fn column_or_rowid(table: &Table, name: &ObjectName) -> Followed<Option<usize>> {
    let name = unqualified(name)?;
    match table.column_index(name) {
        Some(index) => Some(Some(index)),
        None => is_rowid(name).then_some(table.rowid_alias),
    }
}

fn is_generated_key(table: &Table, column: Option<usize>) -> bool {
    match (table.module(), column) {
        (_, None) => true,
        (Some("rtree" | "rtree_i32"), Some(index)) => index == 0,
        (Some("fts3" | "fts4"), Some(index)) => table.columns[index].name == "docid",
        _ => column == table.rowid_alias,
    }
}

/// Whether a column's default is a literal other than NULL.
fn is_never_null(default: &str) -> bool {
    const WORDS: [&str; 5] = [
        "TRUE",
        "FALSE",
        "CURRENT_DATE",
        "CURRENT_TIME",
        "CURRENT_TIMESTAMP",
    ];
    let mut tokens = tokens(default).skip_while(|token| token.is_symbol('-'));
    let is_literal = tokens.next().is_some_and(|token| {
        matches!(
            token.kind,
            TokenKind::Number | TokenKind::Text | TokenKind::Blob
        ) || WORDS.iter().any(|word| token.is_word(word))
    });
    is_literal && tokens.next().is_none()
}
