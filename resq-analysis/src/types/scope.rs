//! What is known at one place in a statement, and the values of the columns that it can read.

use std::rc::Rc;

use super::Analysis;
use super::domain::Domain;
use super::facts::{Facts, Term, Terms};
use super::relation::Relation;
use super::value::Value;
use crate::bind::{ColumnRef, ScopeId, SourceId};

/// A column of one FROM item.
#[derive(Debug)]
pub(super) struct Column {
    /// Nullable unless `witness` is known.
    pub domain: Domain,
    /// Whether it is the hidden column that has the name of its full-text table.
    pub is_search: bool,
    pub volatile: bool,
    pub term: Term,
    /// The term that says its item has a row.
    pub row: Term,
    /// A term that shows it is not NULL: `row`, for a NOT NULL column.
    pub witness: Term,
    /// What holds if it is not NULL.
    pub present: Terms,
    /// The position of its item in the FROM clause. A column merged by FULL JOIN has none.
    pub position: Option<usize>,
}

/// One visit to a SELECT, or to the table of a write.
pub(super) struct Block {
    outer: Scope,
    pub scope: ScopeId,
    pub id: Term,
}

/// Everything that bears on an expression at one place in a statement.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub block: Option<Rc<Block>>,
    pub facts: Facts,
    /// What holds for every row that an aggregate sees.
    pub row_facts: Facts,
    /// What holds for every row that a window function sees.
    pub window_facts: Facts,
    /// Whether this is the one result of an aggregate that may have seen no rows.
    pub may_lack_row: bool,
}

impl Scope {
    pub fn assume(&self, terms: &Terms) -> Self {
        self.given(&self.facts.assume(terms))
    }

    pub fn given(&self, facts: &Facts) -> Self {
        Self {
            facts: facts.clone(),
            ..self.clone()
        }
    }

    /// This scope or the enclosing one that belongs to the SELECT `id`.
    pub fn level(&self, id: ScopeId) -> Option<&Self> {
        match self.block.as_deref()? {
            block if block.scope == id => Some(self),
            block => block.outer.level(id),
        }
    }

    /// A term for `node` in this one visit to its SELECT.
    pub fn term_at<T>(&self, node: &T) -> Term {
        let node = Term::at(node);
        (self.block.as_ref()).map_or(node.with(node), |block| block.id.with(node))
    }
}

impl<'q> Analysis<'q, '_> {
    /// The scope of the SELECT `id` inside `outer`.
    pub(super) fn enter(&mut self, id: ScopeId, outer: &Scope) -> Scope {
        let block = Block {
            outer: outer.clone(),
            scope: id,
            id: self.fresh_term(),
        };
        Scope {
            block: Some(Rc::new(block)),
            facts: outer.facts.clone(),
            row_facts: outer.facts.clone(),
            window_facts: outer.facts.clone(),
            may_lack_row: false,
        }
    }

    /// Gives `source` the columns of `relation`. Returns the term that says it has a row.
    pub(super) fn open(
        &mut self,
        source: SourceId,
        relation: Relation,
        position: usize,
    ) -> Option<Term> {
        self.spend(relation.fields.len())?;
        let row = self.fresh_term();
        let columns = relation.fields.into_iter().map(|field| {
            let term = self.fresh_term();
            let inner = field.present.iter().map(|inner| row.with(inner));
            Rc::new(Column {
                is_search: field.is_search,
                volatile: field.volatile,
                term,
                row,
                witness: match field.witness {
                    _ if !field.domain.nullable => row,
                    Some(inner) => row.with(inner),
                    None => term,
                },
                present: inner.chain([row]).collect(),
                position: Some(position),
                domain: Domain {
                    nullable: true,
                    ..field.domain
                },
            })
        });
        self.columns[source.0] = columns.collect();
        Some(row)
    }

    pub(super) fn column(&self, column: ColumnRef) -> Option<Rc<Column>> {
        self.columns[column.source.0].get(column.index).cloned()
    }

    /// The value of a column, before any narrowing.
    pub(super) fn read(&mut self, column: ColumnRef, scope: &Scope) -> Option<Value<'q>> {
        let level = scope.level(self.tree.sources[column.source].scope)?;
        let column = self.column(column)?;
        let term = if column.volatile {
            self.volatile_term()
        } else {
            column.term
        };
        let mut value = Value::new(term, column.domain.clone());
        // With no rows, SQLite may still give a subquery's constant, so a value proves nothing.
        if !level.may_lack_row {
            value.present = column.present.clone();
        }
        value.column = Some(column);
        Some(value)
    }
}
