//! Common table expressions. As in SQLite, each is analysed where it is used.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::{self, ObjectName, Query};

use super::facts::Facts;
use super::relation::Relation;
use super::scope::{Scope, same_name};
use super::{Analysis, Followed};

/// The tables of one WITH clause, which can all name each other.
pub(super) struct Ctes<'q> {
    outer: Option<Rc<Ctes<'q>>>,
    /// What holds at the clause, and so wherever its tables are used.
    facts: Facts,
    tables: Vec<(&'q ast::Cte, RefCell<State>)>,
}

/// One table of a WITH clause.
pub(super) struct Cte<'q> {
    clause: Rc<Ctes<'q>>,
    index: usize,
}

enum State {
    Unused,
    /// Its first term is being analysed, which cannot name it.
    Started,
    /// What its recursive terms are taken to read, and whether one has.
    Assumed(Arc<Relation>, bool),
    Done(Arc<Relation>),
}

impl<'q> Scope<'q> {
    /// This scope with the WITH clause of `query`.
    pub fn with_ctes_of(&self, query: &'q Query) -> Self {
        let mut scope = self.clone();
        if let Some(with) = &query.with {
            let tables = with.cte_tables.iter();
            scope.ctes = Some(Rc::new(Ctes {
                outer: self.ctes.clone(),
                facts: self.facts.clone(),
                tables: tables.map(|t| (t, RefCell::new(State::Unused))).collect(),
            }));
        }
        scope
    }

    pub fn cte(&self, name: &ObjectName) -> Option<Cte<'q>> {
        let [name] = &name.0[..] else {
            return None;
        };
        let name = &name.as_ident()?.value;
        let mut clauses = std::iter::successors(self.ctes.as_ref(), |ctes| ctes.outer.as_ref());
        clauses.find_map(|clause| {
            let mut tables = clause.tables.iter();
            Some(Cte {
                index: tables.position(|(table, _)| same_name(&table.alias.name.value, name))?,
                clause: Rc::clone(clause),
            })
        })
    }
}

impl Cte<'_> {
    fn state(&self) -> &RefCell<State> {
        &self.clause.tables[self.index].1
    }

    /// Lets the recursive terms read `relation`.
    pub fn assume(&self, relation: &Relation) {
        let mut relation = self.renamed(relation.clone());
        relation.never_empty = false;
        *self.state().borrow_mut() = State::Assumed(Arc::new(relation), false);
    }

    /// Whether a term has read what was last assumed.
    pub fn was_read(&self) -> bool {
        matches!(*self.state().borrow(), State::Assumed(_, true))
    }

    fn renamed(&self, mut relation: Relation) -> Relation {
        let names = &self.clause.tables[self.index].0.alias.columns;
        for (field, column) in relation.fields.iter_mut().zip(names) {
            field.name = column.name.value.as_str().into();
        }
        relation
    }
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn cte_relation(
        &mut self,
        cte: &Cte<'q>,
        scope: &Scope<'q>,
    ) -> Followed<Arc<Relation>> {
        match &mut *cte.state().borrow_mut() {
            state @ State::Unused => *state = State::Started,
            State::Started => return None,
            State::Assumed(relation, was_read) => {
                *was_read = true;
                return Some(Arc::clone(relation));
            }
            State::Done(relation) => return Some(Arc::clone(relation)),
        }
        let mut body_scope = scope.given(&cte.clause.facts);
        body_scope.ctes = Some(Rc::clone(&cte.clause));
        let reads = scope.reads();
        let body = &cte.clause.tables[cte.index].0.query;
        let relation = self.recursive_query(body, Some(cte), &body_scope)?.relation;
        let relation = Arc::new(cte.renamed(relation));
        // One that reads an enclosing query may mean something else at its next use.
        *cte.state().borrow_mut() = if scope.reads() == reads {
            State::Done(Arc::clone(&relation))
        } else {
            State::Unused
        };
        Some(relation)
    }
}
