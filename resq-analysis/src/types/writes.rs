//! INSERT, UPDATE and DELETE: what they store, and what RETURNING then sees.

use resq_base::lexer::{TokenKind, tokens};

use super::domain::{Class, Domain};
use super::facts::Facts;
use super::relation::{Field, Relation};
use super::scope::Scope;
use super::{Analysis, SuspicionKind};
use crate::bind::{Action, Change, Source, SourceId, Write};
use crate::schema::{Table, TableKind};

/// The table that a statement writes.
struct Target<'q> {
    source: &'q Source<'q>,
    table: &'q Table,
    relation: Relation,
}

/// For each column of a table, whether it is sure not to be NULL in the rows written, beyond
/// what the table declares.
type Filled = Vec<bool>;

impl<'q> Analysis<'q, '_> {
    /// The columns of its RETURNING clause.
    pub(super) fn write(&mut self, write: &'q Write) -> Option<Vec<Field>> {
        let (root, source) = (Scope::default(), &self.tree.sources[write.target]);
        self.with_facts.insert(write.with_clause, Facts::default());
        let target = Target {
            source,
            table: source.table()?,
            relation: self.relation(write.target, &root)?,
        };
        let filled = match &write.action {
            Action::Update(change) | Action::Delete(change) => {
                let scope = self.chosen_rows(&target, change, &root)?;
                let mut filled = self.still_filled(target.table, change.row, &scope);
                self.assign(&target, change, &mut filled, &scope)?;
                filled
            }
            Action::Insert {
                columns,
                rows,
                upserts,
            } => {
                let mut filled: Filled = (target.table.columns.iter())
                    .map(|column| column.default.as_deref().is_some_and(is_never_null))
                    .collect();
                if let Some(rows) = rows {
                    let values = self.query(rows, &root)?.relation.fields;
                    // Backwards, since the first value counts for a column that is listed twice.
                    for (value, &column) in values.iter().zip(columns).rev() {
                        let mut allowed = target.allowed(column);
                        allowed.nullable |= target.is_generated_key(column);
                        self.store(&value.domain, &allowed, filled.get_mut(column));
                    }
                    self.place_suspicion(rows.span);
                }
                for (excluded, change) in upserts {
                    let proposed = self.row_scope(*excluded, target.relation.clone(), &root)?;
                    let scope = self.chosen_rows(&target, change, &proposed)?;
                    let mut updated = vec![false; filled.len()];
                    self.assign(&target, change, &mut updated, &scope)?;
                    filled.iter_mut().zip(updated).for_each(|(a, b)| *a &= b);
                }
                filled
            }
        };
        let is_delete = matches!(write.action, Action::Delete(_));
        let scope = self.row_scope(write.target, target.returned(&filled, is_delete), &root)?;
        self.outputs(&write.returning, &scope)
    }

    /// The scope of one row of `relation`.
    fn row_scope(&mut self, source: SourceId, relation: Relation, outer: &Scope) -> Option<Scope> {
        let row = self.open(source, relation, 0)?;
        let scope = self.enter(self.tree.sources[source].scope, outer);
        Some(scope.assume(&row.into()))
    }

    /// The scope of a row that passes the FROM and WHERE of `change`.
    fn chosen_rows(&mut self, target: &Target, change: &'q Change, outer: &Scope) -> Option<Scope> {
        let mut scope = self.row_scope(change.row, target.relation.clone(), outer)?;
        if let Some((id, from)) = &change.from {
            let (joined, rules) = self.from(Some(from), *id, &scope)?;
            scope = self.enter(*id, &scope);
            scope.facts = scope.facts.extend(&rules, &joined.row.into());
        }
        Some(scope.assume(&self.filter(change.filter.as_ref(), &scope)?))
    }

    fn assign(
        &mut self,
        target: &Target,
        change: &'q Change,
        filled: &mut Filled,
        scope: &Scope,
    ) -> Option<()> {
        for (columns, values) in &change.assignments {
            for (&column, value) in columns.iter().zip(self.row(values, scope)?) {
                self.store(
                    &value.domain,
                    &target.allowed(column),
                    filled.get_mut(column),
                );
            }
            self.place_suspicion(values.span);
        }
        Some(())
    }

    fn store(&mut self, value: &Domain, allowed: &Domain, is_filled: Option<&mut bool>) {
        self.parameters.store(value, allowed);
        if value.flows.is_empty() && allowed.clashes_with(value) {
            self.suspected = Some(SuspicionKind::MixedEncodings);
        }
        if let Some(is_filled) = is_filled {
            *is_filled = !value.nullable;
        }
    }

    /// The columns that WHERE shows not to be NULL, unless writing one row can change them in
    /// another that has already been chosen.
    fn still_filled(&self, table: &Table, row: SourceId, scope: &Scope) -> Filled {
        let may_run_trigger = self.schema.write_may_run_trigger(table);
        let columns = table.columns.iter().zip(&self.columns[row.0]);
        let filled = columns.map(|(declared, column)| {
            let has_action = (table.foreign_keys.iter())
                .any(|key| key.has_action && key.columns.contains(&declared.name));
            scope.facts.knows(column.term) && !(may_run_trigger || has_action || declared.generated)
        });
        filled.collect()
    }
}

impl Target<'_> {
    /// What may be stored in a column.
    fn allowed(&self, column: usize) -> Domain {
        match &self.relation.fields[column] {
            // A full-text command, and its argument.
            field if field.is_search => Domain::of(Class::Text),
            field if field.witness.is_some() && self.source.columns[column].hidden => {
                Domain::unknown()
            }
            field => field.domain.clone(),
        }
    }

    /// Whether SQLite picks a key for this column in place of NULL.
    fn is_generated_key(&self, column: usize) -> bool {
        self.source.rowid == Some(column)
            || match self.table.module() {
                Some("rtree" | "rtree_i32") => column == 0,
                Some("fts3" | "fts4") => self.source.columns[column].name == "docid",
                _ => false,
            }
    }

    /// The row that RETURNING sees. For an INSERT or UPDATE of a view or a virtual table, that is
    /// what the statement gave and not what was stored.
    fn returned(mut self, filled: &[bool], is_delete: bool) -> Relation {
        let is_stored =
            is_delete || matches!(self.table.kind, TableKind::Ordinary | TableKind::Shadow);
        for (field, is_filled) in self.relation.fields.iter_mut().zip(filled) {
            if !is_stored {
                (field.domain.nullable, field.domain.nonzero) = (true, false);
                field.witness = None;
            }
            field.domain.nullable &= !is_filled;
        }
        self.relation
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
