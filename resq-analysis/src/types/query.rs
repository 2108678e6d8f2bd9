//! Whole queries: compounds, VALUES, recursion and LIMIT.

use super::Analysis;
use super::domain::{Class, Domain};
use super::facts::Terms;
use super::relation::{Field, Relation};
use super::scope::Scope;
use crate::bind::{
    self, Expr, Limit, OrderTerm, Query, QueryTerm, SetOperator, SourceId, Statement, with_stack,
};

/// An analysed query.
pub(super) struct Rows {
    pub relation: Relation,
    /// What holds for the enclosing query's row if this one gives any.
    pub when_any: Terms,
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn query(&mut self, query: &'q Query, outer: &Scope) -> Option<Rows> {
        self.recursive_query(query, None, outer)
    }

    /// A query that may read its own result, which is the common table `defined`.
    pub(super) fn recursive_query(
        &mut self,
        query: &'q Query,
        defined: Option<SourceId>,
        scope: &Scope,
    ) -> Option<Rows> {
        if !query.with_clause.range().is_empty() {
            (self.with_facts).insert(query.with_clause, scope.facts.clone());
        }
        let mut rows = with_stack(|| match &query.terms[..] {
            [(_, term)] => self.term(term, &query.order_by, scope),
            _ => self.compound(query, defined, scope),
        })?;
        if let Some(limit) = &query.limit {
            rows.relation.never_empty &= self.keeps_first_row(limit, scope)?;
        }
        Some(rows)
    }

    fn term(
        &mut self,
        term: &'q QueryTerm,
        order_by: &'q [OrderTerm<Expr>],
        outer: &Scope,
    ) -> Option<Rows> {
        match term {
            QueryTerm::Select(select) => self.select(select, order_by, outer),
            QueryTerm::Values(id, rows) => {
                let scope = self.enter(*id, outer);
                self.values(rows, &scope)
            }
        }
    }

    /// Widens the result until the recursive terms add nothing to it.
    fn compound(
        &mut self,
        query: &'q Query,
        defined: Option<SourceId>,
        scope: &Scope,
    ) -> Option<Rows> {
        let ((_, first), rest) = query.terms.split_first()?;
        let mut result = self.term(first, &[], scope)?.relation;
        for field in &mut result.fields {
            (field.witness, field.present) = (None, Terms::default());
        }
        let is_outermost =
            matches!(&self.tree.statement, Statement::Query(top) if std::ptr::eq(&**top, query));
        let mut recursive_terms = Vec::new();
        for (operator, term) in rest {
            if let Some(id) = defined.filter(|id| self.is_recursive(term, *id)) {
                self.assumed.insert(id, result.clone());
                recursive_terms.push(term);
            }
            let relation = self.term(term, &[], scope)?.relation;
            self.combine(&mut result, *operator, &relation)?;
            if !is_union(*operator) && !is_outermost {
                allow_conversion(&mut result, &relation);
            }
        }
        while let Some(id) = defined.filter(|_| !recursive_terms.is_empty()) {
            self.assumed.insert(id, result.clone());
            for term in &recursive_terms {
                let relation = self.term(term, &[], scope)?.relation;
                self.combine(&mut result, SetOperator::Union, &relation)?;
            }
            if self.assumed.get(&id) == Some(&result) {
                break;
            }
        }
        Some(self.unified(result))
    }

    /// SQLite allows a recursive reference only in the FROM clause of a term.
    fn is_recursive(&self, term: &QueryTerm, defined: SourceId) -> bool {
        let QueryTerm::Select(select) = term else {
            return false;
        };
        let mut sources = select.from.iter().flat_map(bind::Joins::sources);
        sources.any(|id| matches!(self.tree.sources[id].relation, bind::Relation::Recursive(of) if of == defined))
    }

    fn combine(
        &mut self,
        left: &mut Relation,
        operator: SetOperator,
        right: &Relation,
    ) -> Option<()> {
        if left.fields.len() != right.fields.len() {
            return None;
        }
        left.never_empty = is_union(operator) && (left.never_empty || right.never_empty);
        for (ours, theirs) in left.fields.iter_mut().zip(&right.fields) {
            if is_union(operator) {
                ours.domain.include(&theirs.domain);
                ours.volatile |= theirs.volatile;
                ours.source = (ours.source.zip(theirs.source))
                    .filter(|(ours, theirs)| ours.0 == theirs.0)
                    .map(|(ours, theirs)| (ours.0, ours.1 && theirs.1));
                continue;
            }
            self.parameters.relate(&ours.domain, &theirs.domain);
            self.parameters.relate(&theirs.domain, &ours.domain);
            if operator == SetOperator::Intersect {
                ours.domain.nullable &= theirs.domain.nullable;
            }
        }
        Some(())
    }

    /// Types the parameters in each column by the other values in it.
    fn unified(&mut self, relation: Relation) -> Rows {
        for field in &relation.fields {
            self.parameters.relate(&field.domain, &field.domain);
        }
        Rows {
            relation,
            when_any: Terms::default(),
        }
    }

    fn values(&mut self, rows: &'q [Vec<Expr>], scope: &Scope) -> Option<Rows> {
        let volatile_before = self.volatile_count;
        let mut fields: Vec<Field> = Vec::new();
        for row in rows {
            for (index, expr) in row.iter().enumerate() {
                let domain = self.expr(expr, scope)?.domain;
                match fields.get_mut(index) {
                    Some(field) => field.domain.include(&domain),
                    None => fields.push(Field::new(domain)),
                }
            }
        }
        for field in &mut fields {
            field.volatile = self.volatile_count != volatile_before;
        }
        Some(self.unified(Relation {
            fields,
            never_empty: true,
        }))
    }

    fn keeps_first_row(&mut self, limit: &'q Limit<Expr>, scope: &Scope) -> Option<bool> {
        let count = self.operand(&limit.count, Class::Integer, scope)?.number();
        let offset = match &limit.offset {
            Some(offset) => self.operand(offset, Class::Integer, scope)?.number(),
            None => Some(0.0),
        };
        Some(count.is_some_and(|count| count != 0.0) && offset == Some(0.0))
    }
}

/// A subquery's column can take its affinity from any term, even from the right of EXCEPT or
/// INTERSECT, and SQLite then converts the values of the left to it.
fn allow_conversion(left: &mut Relation, right: &Relation) {
    for (ours, theirs) in left.fields.iter_mut().zip(&right.fields) {
        let class = theirs.domain.class;
        if class != Class::Any && !(class.is_integer() && ours.domain.class.is_integer()) {
            ours.domain.include(&Domain::neutral(class));
        }
    }
}

fn is_union(operator: SetOperator) -> bool {
    matches!(operator, SetOperator::Union | SetOperator::UnionAll)
}
