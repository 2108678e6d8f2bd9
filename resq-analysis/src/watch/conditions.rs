//! Gathers facts from the terms that a WHERE, or an inner join's ON, joins with AND.
//!
//! `=` and IN reject NULL, so they also reject the rows that an outer join makes up for want of a
//! match. That is why their facts hold on either side of one.

use std::ops::Range;

use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator, Value as Literal};

use super::FilterKey;
use super::facts::Origin;
use super::query::Walker;
use super::scope::{Scope, Value};
use crate::parse::with_stack;

impl Walker<'_, '_> {
    /// Walks a condition that the rows made from `uses` must meet.
    pub fn condition(
        &mut self,
        condition: &Expr,
        scope: &Scope,
        uses: &Range<usize>,
    ) -> Option<()> {
        match condition {
            Expr::BinaryOp {
                left,
                op: BinaryOperator::And,
                right,
            } => {
                return with_stack(|| {
                    self.condition(left, scope, uses)?;
                    self.condition(right, scope, uses)
                });
            }
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Eq,
                right,
            } => {
                for (left, right) in row(left).iter().zip(row(right)) {
                    self.equate(scope.value(left), scope.value(right), uses);
                    self.restrict(left, std::slice::from_ref(right), scope, uses);
                    self.restrict(right, std::slice::from_ref(left), scope, uses);
                }
            }
            Expr::In {
                expr,
                target: InTarget::List(list),
                negated: false,
                ..
            } => {
                self.restrict(expr, list, scope, uses);
            }
            Expr::In {
                expr,
                target: InTarget::Subquery(query),
                negated: false,
                ..
            } => {
                let first_use = self.facts.uses.len();
                let columns = self.query(query, scope.inside())?;
                let inner_uses = first_use..self.facts.uses.len();
                for (tested, column) in row(expr).iter().zip(columns) {
                    // A value from an outer query is no reason to look in the subquery's tables.
                    let listed = column
                        .value
                        .filter(|v| inner_uses.contains(&v.origin.usage));
                    self.require_match(scope.value(tested), listed, uses);
                    self.require_match(listed, scope.value(tested), &inner_uses);
                }
                return self.expression(expr, scope);
            }
            _ => {}
        }
        self.expression(condition, scope)
    }

    pub fn equate(&mut self, left: Option<Value>, right: Option<Value>, uses: &Range<usize>) {
        self.require_match(left, right, uses);
        self.require_match(right, left, uses);
    }

    fn require_match(&mut self, value: Option<Value>, other: Option<Value>, uses: &Range<usize>) {
        if let (Some(column), Some(other)) = (subject(value, uses), other) {
            self.facts.add_match(column, other.origin);
        }
    }

    fn restrict(&mut self, column: &Expr, keys: &[Expr], scope: &Scope, uses: &Range<usize>) {
        if let Some(column) = subject(scope.value(column), uses)
            && let Some(keys) = keys.iter().map(|expr| key(expr, scope)).collect()
        {
            self.facts.add_keys(column, keys);
        }
    }
}

/// The column whose rows a condition rejects by rejecting `value`. It has no say over the rows of
/// an outer query, or of a table that is joined later.
fn subject(value: Option<Value>, uses: &Range<usize>) -> Option<Origin> {
    let value = value.filter(|value| value.stands_for_row && uses.contains(&value.origin.usage));
    value.map(|value| value.origin)
}

fn row(expr: &Expr) -> &[Expr] {
    match expr {
        Expr::Tuple(values) => values,
        _ => std::slice::from_ref(expr),
    }
}

/// Only what brings no affinity or collation of its own.
fn key(expr: &Expr, scope: &Scope) -> Option<FilterKey> {
    match expr {
        Expr::Value(literal) => match &literal.value {
            Literal::Placeholder(name) => {
                let number: usize = name.strip_prefix('?')?.parse().ok()?;
                number.checked_sub(1).map(FilterKey::Argument)
            }
            Literal::Number(digits, _) => digits.parse().ok().map(FilterKey::Integer),
            Literal::SingleQuotedString(text) => Some(FilterKey::Text(text.clone())),
            Literal::Boolean(truth) if !scope.may_have_column(&truth.to_string()) => {
                Some(FilterKey::Integer(i64::from(*truth)))
            }
            _ => None,
        },
        Expr::UnaryOp {
            op: UnaryOperator::Minus,
            expr,
        } => match key(expr, scope)? {
            FilterKey::Integer(number) => Some(FilterKey::Integer(-number)),
            FilterKey::Argument(_) | FilterKey::Text(_) => None,
        },
        _ => None,
    }
}
