//! Finds the tables in which the order of a scan can show in the result.
//!
//! An update of an indexed column moves a row within that index. That can reorder a result, or
//! change which rows a LIMIT keeps, although the statement does not read the column.

use crate::bind::{
    Call, CallKind, ColumnRef, Expr, ExprKind, Operator, Query, Relation, Select, SetOperator,
    SourceId, Statement, Test, Tree, with_stack,
};
use crate::schema::{Affinity, Table};

/// What the reader of a query's rows makes of their order.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    /// Nothing, as with EXISTS and `count(*)`.
    Ignores,
    /// It shows the order, and SQLite obeys the query's ORDER BY.
    TakesSorted,
    /// It shows the order, but SQLite may drop an ORDER BY that has no LIMIT.
    TakesAsTheyCome,
}

/// Every table with a use whose order may matter.
pub(super) fn tables_read_in_order<'s>(tree: &Tree<'s>) -> Vec<&'s Table> {
    let mut search = Search {
        tree,
        unordered: Vec::new(),
    };
    if let Statement::Query(query) = &tree.statement {
        search.query(query, Reader::TakesSorted);
    }
    let roots = tree.queries().into_iter().flat_map(Query::expressions);
    for expr in roots.flat_map(Expr::descendants) {
        match &expr.kind {
            ExprKind::Subquery(query) => search.query(query, Reader::TakesSorted),
            ExprKind::Operation(Operator::Exists | Operator::Test(Test::InRows, _), operands) => {
                if let Some(ExprKind::Subquery(query)) = operands.last().map(|rows| &rows.kind) {
                    search.query(query, Reader::Ignores);
                }
            }
            _ => {}
        }
    }
    let ordered = tree
        .sources
        .iter()
        .filter(|(id, _)| !search.unordered.contains(id));
    ordered.filter_map(|(_, source)| source.table()).collect()
}

struct Search<'t, 's> {
    tree: &'t Tree<'s>,
    /// The uses whose order has been shown not to matter.
    unordered: Vec<SourceId>,
}

impl Search<'_, '_> {
    fn query(&mut self, query: &Query, reader: Reader) {
        // Of rows that are equal but not the same, such as 1 and 1.0, the first or last is kept.
        let drops_duplicates = (query.terms.iter()).any(|(op, _)| *op != SetOperator::UnionAll);
        let is_sorted =
            query.terms.len() == 1 && (reader == Reader::TakesSorted || query.limit.is_some());
        let sort_keys = Vec::from_iter(query.order_by.iter().filter_map(|key| key.expr.column()));
        for select in query.selects() {
            let is_plain = !(select.is_aggregate || select.distinct || select.has_window);
            let is_unordered = match select.is_aggregate {
                true => self.aggregates_in_any_order(select, query),
                false => {
                    is_plain
                        && reader == Reader::Ignores
                        && query.limit.is_none()
                        && !drops_duplicates
                }
            };
            let inner = if is_unordered {
                Reader::Ignores
            } else {
                Reader::TakesAsTheyCome
            };
            for id in select.from.iter().flat_map(|from| from.sources()) {
                if let Some(body) = self.tree.sources[id].body() {
                    with_stack(|| self.query(body, inner));
                } else if is_unordered
                    || (is_plain && is_sorted && self.has_key_among(id, &sort_keys))
                {
                    self.unordered.push(id);
                }
            }
        }
    }

    /// Whether no two rows of the table `id` agree in all of `columns`.
    fn has_key_among(&self, id: SourceId, columns: &[ColumnRef]) -> bool {
        let source = &self.tree.sources[id];
        let Relation::Table(table) = source.relation else {
            return false;
        };
        let has = |index: usize| columns.contains(&id.column(index));
        let mut keys = (table.indexes.iter()).filter(|index| index.is_unique && !index.is_partial);
        source.rowid.is_some_and(has)
            || keys.any(|key| {
                key.terms.iter().all(|term| {
                    let declared = term.column.filter(|c| has(*c)).map(|c| &table.columns[c]);
                    declared.is_some_and(|c| c.not_null && c.collation == term.collation)
                })
            })
    }

    /// Groups come in the order of their keys, so it is enough that no value depends on the order
    /// of a group's rows.
    fn aggregates_in_any_order(&self, select: &Select, query: &Query) -> bool {
        let keys = Vec::from_iter(select.group_by.iter().filter_map(Expr::column));
        let mut pending = Vec::from_iter(select.outputs.iter().map(|output| &*output.expr));
        pending.extend(
            select
                .having
                .iter()
                .chain(query.order_by.iter().map(|key| &key.expr)),
        );
        while let Some(expr) = pending.pop() {
            let is_fixed = match &expr.kind {
                ExprKind::Column(column)
                    if self.tree.sources[column.source].scope == select.scope =>
                {
                    keys.contains(column) && self.has_one_spelling(expr)
                }
                ExprKind::Call(call) if !matches!(call.kind, CallKind::Scalar) => {
                    self.is_commutative(call)
                }
                ExprKind::Unknown | ExprKind::Table(_) => false,
                ExprKind::Subquery(inner) => {
                    pending.extend(&inner.outer_references);
                    true
                }
                _ => {
                    pending.extend(expr.children());
                    true
                }
            };
            if !is_fixed {
                return false;
            }
        }
        true
    }

    /// A sum of reals depends on their order in its last digit.
    fn is_commutative(&self, call: &Call) -> bool {
        match (&call.kind, &*call.name, &call.arguments[..]) {
            (CallKind::Aggregate(_), "count", _) => true,
            (CallKind::Aggregate(_), "min" | "max", [value]) => self.has_one_spelling(value),
            (CallKind::Aggregate(_), "sum" | "total" | "avg", [value]) => {
                matches!(self.comparison(value), Some((Affinity::Integer, _)))
            }
            _ => false,
        }
    }

    /// Whether values of `expr` that compare equal are the same, unlike 1 and 1.0, or `a` and `A`
    /// under NOCASE.
    fn has_one_spelling(&self, expr: &Expr) -> bool {
        matches!(self.comparison(expr), Some((affinity, "BINARY")) if affinity != Affinity::Blob)
    }

    fn comparison(&self, expr: &Expr) -> Option<(Affinity, &str)> {
        let comparison = self.tree.column_comparison(expr.column()?)?;
        Some((
            comparison.affinity?,
            comparison.collation.unwrap_or("BINARY"),
        ))
    }
}
