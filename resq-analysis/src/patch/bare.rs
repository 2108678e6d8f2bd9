//! An aggregate without GROUP BY has a row even if its tables have none. Its *bare* columns, those
//! outside every aggregate, are then NULL, though no stored row holds that NULL.

use super::flat::Flat;
use super::render::{is_aggregate, is_subquery};
use crate::bind::*;

/// Then a change to what the subquery reads cannot be tied to any stored row.
pub(super) fn gives_column_to_subquery(select: &Select) -> bool {
    if !select.is_aggregate || !select.group_by.is_empty() {
        return false;
    }
    let own = Vec::from_iter(select.from.iter().flat_map(Joins::sources));
    let is_own = |name: &Expr| {
        name.column()
            .is_none_or(|column| own.contains(&column.source))
    };
    let names_own = |part: &Expr| match &part.kind {
        ExprKind::Column(_) | ExprKind::Output { .. } => is_own(part),
        ExprKind::Subquery(query) => query.outer_references.iter().any(is_own),
        _ => false,
    };
    parts(select).into_iter().any(|part| match &part.kind {
        ExprKind::Operation(Operator::Test(Test::InRows, _), operands) => {
            outside_aggregates(vec![&operands[0]])
                .into_iter()
                .any(names_own)
        }
        _ => is_subquery(part) && names_own(part),
    })
}

/// With no rows, the value of such a column depends on whether SQLite has merged its subquery.
pub(super) fn shows_computed_column(flat: &Flat<'_>) -> bool {
    let is_computed = |part: &Expr| {
        matches!(part.kind, ExprKind::Column(_)) && flat.resolved(part).column().is_none()
    };
    (flat.grouped).is_some_and(|grouped| parts(grouped).into_iter().any(is_computed))
}

/// Of its result columns and its HAVING clause, outside every aggregate.
fn parts(select: &Select) -> Vec<&Expr> {
    let outputs = select.outputs.iter().map(|output| &*output.expr);
    outside_aggregates(outputs.chain(&select.having).collect())
}

fn outside_aggregates(mut pending: Vec<&Expr>) -> Vec<&Expr> {
    let mut parts = Vec::new();
    while let Some(next) = pending.pop() {
        if !is_aggregate(next) {
            pending.extend(next.children());
            parts.push(next);
        }
    }
    parts
}
