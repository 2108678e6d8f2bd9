//! Binds expressions, and finds the query that each aggregate belongs to.

use std::rc::Rc;

use super::Binder;
use super::scope::{Scope, same_name};
use super::tree::{Call, CallKind, Expr, ExprKind};
use crate::parse::{Literal, OrderTerm, Window, syntax, with_stack};

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &syntax::Expr, scope: &Scope) -> Option<Expr> {
        use syntax::ExprKind as Syntax;
        let span = expr.span;
        let kind = match &expr.kind {
            // TRUE and FALSE are constants only where no column has the name.
            Syntax::Literal(literal @ Literal::Boolean(truth)) => {
                (self.resolve(&[truth.to_string()], span, scope))
                    .map_or_else(|| ExprKind::Literal(literal.clone()), |found| found.kind)
            }
            Syntax::Literal(literal) => ExprKind::Literal(literal.clone()),
            Syntax::Parameter(index) => ExprKind::Parameter(*index),
            Syntax::Name(parts) => {
                (self.resolve(parts, span, scope)).map_or(ExprKind::Unknown, |found| found.kind)
            }
            Syntax::Operation(operator, operands) => {
                let operands = with_stack(|| self.exprs(operands, scope))?;
                ExprKind::Operation(operator.clone(), operands)
            }
            Syntax::Call(call) => ExprKind::Call(Rc::new(with_stack(|| self.call(call, scope))?)),
            Syntax::Subquery(query) => {
                ExprKind::Subquery(Rc::new(self.query(query, scope.inside(), None)?))
            }
            Syntax::Table(item) => {
                let id = self.source(item, scope.id, scope.inside())?;
                self.table_arguments(id, item, scope)?;
                ExprKind::Table(id)
            }
        };
        Some(Expr { span, kind })
    }

    pub(super) fn exprs(&mut self, exprs: &[syntax::Expr], scope: &Scope) -> Option<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr, scope)).collect()
    }

    /// Binds a clause that may be absent.
    pub(super) fn optional(
        &mut self,
        expr: &Option<syntax::Expr>,
        scope: &Scope,
    ) -> Option<Option<Expr>> {
        Some(self.exprs(expr.as_slice(), scope)?.pop())
    }

    fn call(&mut self, call: &syntax::Call, scope: &Scope) -> Option<Call> {
        let first_reference = self.references.len();
        let arguments = self.exprs(&call.arguments, scope)?;
        let order_by = order_terms(&call.order_by, |key| self.expr(key, scope))?;
        let filter = self.optional(&call.filter, scope)?;
        let kind = if let Some(window) = &call.over {
            scope.has_window.set(true);
            CallKind::Window(self.window(window, scope)?)
        } else if self.schema.is_aggregate(&call.name, arguments.len()) {
            let references = &self.references[first_reference..];
            let is_read = |level: &&Scope| references.iter().any(|(id, _)| *id == level.id);
            let owner = scope.levels().find(is_read).unwrap_or(scope);
            owner.has_aggregate.set(true);
            CallKind::Aggregate(owner.id)
        } else {
            CallKind::Scalar
        };
        Some(Call {
            name: call.name.clone(),
            kind,
            distinct: call.distinct,
            arguments,
            order_by,
            filter,
        })
    }

    fn window(&mut self, spec: &syntax::WindowSpec, scope: &Scope) -> Option<Window<Expr>> {
        let base = |spec: &&syntax::WindowSpec| {
            let name = spec.base.as_ref()?;
            let (_, base) = (scope.windows.iter()).rfind(|(own, _)| same_name(own, name))?;
            Some(base)
        };
        let mut bound = Window {
            keys: Vec::new(),
            offsets: Vec::new(),
            has_current_row: true,
        };
        for spec in std::iter::successors(Some(spec), base).take(scope.windows.len() + 1) {
            bound.keys.extend(self.exprs(&spec.window.keys, scope)?);
            (bound.offsets).extend(self.exprs(&spec.window.offsets, scope)?);
            bound.has_current_row &= spec.window.has_current_row;
        }
        Some(bound)
    }
}

pub(super) fn order_terms(
    terms: &[OrderTerm<syntax::Expr>],
    mut bind_key: impl FnMut(&syntax::Expr) -> Option<Expr>,
) -> Option<Vec<OrderTerm<Expr>>> {
    let bind = |term: &OrderTerm<syntax::Expr>| {
        Some(OrderTerm {
            span: term.span,
            expr: bind_key(&term.expr)?,
            descending: term.descending,
            nulls_first: term.nulls_first,
        })
    };
    terms.iter().map(bind).collect()
}
