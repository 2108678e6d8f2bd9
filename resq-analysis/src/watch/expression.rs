//! Walks expressions for their subqueries, aggregates and windows.

use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    InTarget, WindowSpec, WindowType,
};

use super::query::Walker;
use super::scope::{Scope, name_parts};
use crate::parse::with_stack;

impl Walker<'_, '_> {
    pub fn expressions<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        scope: &Scope,
    ) -> Option<()> {
        (exprs.into_iter()).try_for_each(|expr| self.expression(expr, scope))
    }

    pub fn expression(&mut self, expr: &Expr, scope: &Scope) -> Option<()> {
        if let Some(parts) = name_parts(expr) {
            scope.note_reference(parts);
            return Some(());
        }
        with_stack(|| match expr {
            Expr::Subquery(query)
            | Expr::Exists {
                subquery: query, ..
            } => self.query(query, scope.inside()).map(drop),
            Expr::In { expr, target, .. } => {
                self.expression(expr, scope)?;
                self.in_target(target, scope)
            }
            Expr::Function(function) => self.function(function, scope),
            _ => self.expressions(operands(expr)?, scope),
        })
    }

    pub fn arguments(&mut self, arguments: &[FunctionArg], scope: &Scope) -> Option<()> {
        arguments.iter().try_for_each(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expression(expr, scope),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Some(()),
            _ => None,
        })
    }

    /// The bounds of its frame are constants.
    pub fn window(&mut self, window: &WindowSpec, scope: &Scope) -> Option<()> {
        let order = window.order_by.iter().map(|term| &term.expr);
        self.expressions(window.partition_by.iter().chain(order), scope)
    }

    fn in_target(&mut self, target: &InTarget, scope: &Scope) -> Option<()> {
        match target {
            InTarget::List(list) => self.expressions(list, scope),
            InTarget::Subquery(query) => self.query(query, scope.inside()).map(drop),
            InTarget::Table { name, args } => {
                self.named(name, scope.inside())?;
                self.arguments(args.as_deref().unwrap_or_default(), scope)
            }
            InTarget::Unnest(_) => None,
        }
    }

    fn function(&mut self, function: &Function, scope: &Scope) -> Option<()> {
        let list = match &function.args {
            FunctionArguments::None => return Some(()),
            FunctionArguments::List(list) => list,
            FunctionArguments::Subquery(_) => return None,
        };
        let outer_references = scope.outer_references.get();
        self.arguments(&list.args, scope)?;
        for clause in &list.clauses {
            let FunctionArgumentClause::OrderBy(terms) = clause else {
                return None;
            };
            self.expressions(terms.iter().map(|term| &term.expr), scope)?;
        }
        self.expressions(function.filter.as_deref(), scope)?;

        let name = &function.name.0.last()?.as_ident()?.value;
        if let Some(over) = &function.over {
            scope.has_window.set(true);
            if let WindowType::WindowSpec(window) = over {
                self.window(window, scope)?;
            }
        } else if self.probe.is_aggregate(name, list.args.len())? {
            // An aggregate over the columns of an outer query belongs to that query.
            let reaches_out = scope.outer_references.get() > outer_references;
            for owner in scope
                .outwards()
                .take(if reaches_out { usize::MAX } else { 1 })
            {
                owner.has_aggregate.set(true);
            }
        }
        Some(())
    }
}

/// `None` for a kind of expression that SQLite's grammar does not have.
fn operands(expr: &Expr) -> Option<Vec<&Expr>> {
    Some(match expr {
        Expr::Value(_) => Vec::new(),
        Expr::UnaryOp { expr, .. }
        | Expr::Cast { expr, .. }
        | Expr::Collate { expr, .. }
        | Expr::IsNull(expr)
        | Expr::IsNotNull(expr)
        | Expr::IsTrue(expr)
        | Expr::IsNotTrue(expr)
        | Expr::IsFalse(expr)
        | Expr::IsNotFalse(expr) => vec![expr],
        Expr::BinaryOp { left, right, .. }
        | Expr::IsDistinctFrom(left, right)
        | Expr::IsNotDistinctFrom(left, right) => vec![left, right],
        Expr::Between {
            expr, low, high, ..
        } => vec![expr, low, high],
        Expr::Like {
            expr,
            pattern,
            escape_char,
            ..
        } => ([expr, pattern]
            .into_iter()
            .chain(escape_char)
            .map(Box::as_ref))
        .collect(),
        Expr::Tuple(values) => values.iter().collect(),
        Expr::Case {
            operand,
            conditions,
            else_result,
            ..
        } => {
            let arms = conditions
                .iter()
                .flat_map(|arm| [&arm.condition, &arm.result]);
            (operand
                .iter()
                .chain(else_result)
                .map(Box::as_ref)
                .chain(arms))
            .collect()
        }
        _ => return None,
    })
}
