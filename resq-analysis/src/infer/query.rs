//! Whole queries: compounds, VALUES, recursion and LIMIT.

use std::rc::Rc;

use sqlparser::ast::{
    Expr, LimitClause, OrderByExpr, OrderByKind, Query, SetExpr, SetOperator, Values,
};

use super::cte::Cte;
use super::domain::{Class, Domain};
use super::facts::Terms;
use super::relation::{Field, Relation};
use super::scope::Scope;
use super::{Analysis, Followed};
use crate::parse::{compound_terms, with_stack};

/// An analysed query.
pub(super) struct Rows {
    pub relation: Relation,
    /// What holds for the enclosing query's row if this one gives any.
    pub when_any: Terms,
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn query(&mut self, query: &'q Query, outer: &Scope<'q>) -> Followed<Rows> {
        self.recursive_query(query, None, outer)
    }

    /// A query that may read its own result as `cte`.
    pub(super) fn recursive_query(
        &mut self,
        query: &'q Query,
        cte: Option<&Cte<'q>>,
        outer: &Scope<'q>,
    ) -> Followed<Rows> {
        with_stack(|| {
            let scope = outer.with_ctes_of(query);
            let volatile_before = self.volatile_count;
            let mut rows = match &*query.body {
                SetExpr::SetOperation { .. } => self.compound(&query.body, cte, &scope)?,
                term => self.term(term, order_by(query), &scope)?,
            };
            rows.relation.never_empty &= self.limit(query.limit_clause.as_ref(), &scope)?;
            rows.relation.volatile = self.volatile_count != volatile_before;
            Some(rows)
        })
    }

    fn term(
        &mut self,
        term: &'q SetExpr,
        order_by: &'q [OrderByExpr],
        scope: &Scope<'q>,
    ) -> Followed<Rows> {
        match term {
            SetExpr::Select(select) => self.select(select, order_by, scope),
            SetExpr::Values(values) => self.values(values, scope),
            _ => None,
        }
    }

    /// Widens the result until the recursive terms add nothing to it.
    fn compound(
        &mut self,
        body: &'q SetExpr,
        cte: Option<&Cte<'q>>,
        scope: &Scope<'q>,
    ) -> Followed<Rows> {
        let terms = compound_terms(body);
        let ((_, first), rest) = terms.split_first()?;
        let mut result = self.term(first, &[], scope)?.relation;
        for field in &mut result.fields {
            (field.witness, field.present) = (None, Terms::default());
        }
        let is_subquery = self
            .outermost
            .is_none_or(|outermost| !std::ptr::eq(outermost, body));
        let mut recursive_terms = Vec::new();
        for &(operator, term) in rest {
            cte.inspect(|cte| cte.assume(&result));
            let relation = self.term(term, &[], scope)?.relation;
            if cte.is_some_and(Cte::was_read) {
                recursive_terms.push(term);
            }
            self.combine(&mut result, operator, &relation)?;
            if operator != SetOperator::Union && is_subquery {
                allow_conversion(&mut result, &relation);
            }
        }
        while let Some(cte) = cte.filter(|_| !recursive_terms.is_empty()) {
            let assumed = result.clone();
            cte.assume(&assumed);
            for term in &recursive_terms {
                let relation = self.term(term, &[], scope)?.relation;
                self.combine(&mut result, SetOperator::Union, &relation)?;
            }
            if result == assumed {
                break;
            }
        }
        Some(self.unified(result))
    }

    fn combine(
        &mut self,
        left: &mut Relation,
        operator: SetOperator,
        right: &Relation,
    ) -> Followed<()> {
        if left.fields.len() != right.fields.len() {
            return None;
        }
        left.never_empty =
            operator == SetOperator::Union && (left.never_empty || right.never_empty);
        for (ours, theirs) in left.fields.iter_mut().zip(&right.fields) {
            if operator == SetOperator::Union {
                ours.domain.include(&theirs.domain);
                ours.volatile |= theirs.volatile;
                ours.source = (ours.source.zip(theirs.source))
                    .filter(|(ours, theirs)| ours.0 == theirs.0)
                    .map(|(ours, theirs)| (ours.0, ours.1 && theirs.1));
                continue;
            }
            self.compared(&ours.domain, &theirs.domain);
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

    fn values(&mut self, values: &'q Values, outer: &Scope<'q>) -> Followed<Rows> {
        let scope = self.enter(outer, Rc::default(), &[]);
        let volatile_before = self.volatile_count;
        let mut fields: Vec<Field> = Vec::new();
        for row in &values.rows {
            for (index, expr) in row.content.iter().enumerate() {
                let domain = self.expr(expr, &scope)?.domain;
                match fields.get_mut(index) {
                    Some(field) => field.domain.include(&domain),
                    None => fields.push(Field::new(&format!("column{}", index + 1), domain)),
                }
            }
        }
        for field in &mut fields {
            field.volatile = self.volatile_count != volatile_before;
        }
        Some(self.unified(Relation {
            fields,
            never_empty: true,
            ..Relation::default()
        }))
    }

    /// Whether the clause is sure to keep the first row.
    fn limit(&mut self, clause: Option<&'q LimitClause>, scope: &Scope<'q>) -> Followed<bool> {
        let (limit, offset) = match clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
        };
        let mut count = |expr: Option<&'q Expr>, default: f64| match expr {
            Some(expr) => Some(self.operand(expr, Class::Integer, scope)?.number()),
            None => Some(Some(default)),
        };
        let (limit, offset) = (count(limit, 1.0)?, count(offset, 0.0)?);
        Some(limit.is_some_and(|limit| limit != 0.0) && offset == Some(0.0))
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

fn order_by(query: &Query) -> &[OrderByExpr] {
    match query.order_by.as_ref().map(|clause| &clause.kind) {
        Some(OrderByKind::Expressions(terms)) => terms,
        _ => &[],
    }
}
