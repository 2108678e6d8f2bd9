//! Finds the subqueries in expressions whose values can depend on the order of their rows.
//!
//! They keep their text in a patch. But SQLite plans a subquery by how often it expects to run it,
//! and may so read its rows in another order there.

use std::collections::BTreeSet;

use resq_base::patch::OrderedTable;

use super::flat::Flat;
use super::survey::expressions;
use crate::bind::*;

impl Flat<'_> {
    /// The tables of all such subqueries in the statement, but for its `grouped_sets`.
    pub(super) fn ordered_tables(&self) -> Vec<OrderedTable> {
        let bodies = (self.tree.sources.iter()).filter_map(|(_, source)| source.body());
        let mut pending = Vec::from_iter(bodies.chain([self.query]));
        let (mut tables, checked) = (BTreeSet::new(), Vec::from_iter(self.grouped_sets()));
        while let Some(query) = pending.pop() {
            for (_, expr) in expressions(query) {
                let mut tests = Vec::new();
                for part in expr.descendants() {
                    match &part.kind {
                        ExprKind::Operation(
                            test @ (Operator::Exists | Operator::Test(Test::InRows, _)),
                            operands,
                        ) => tests.extend(operands.last().map(|operand| (operand, test))),
                        ExprKind::Subquery(inner) => {
                            let test = tests.iter().find(|test| std::ptr::eq(test.0, part));
                            let is_checked = checked.iter().any(|set| std::ptr::eq(*set, &**inner));
                            if self.heeds_order(inner) && !is_checked
                                || test.is_none() && !has_one_row(inner)
                            {
                                let is_in_list = matches!(test, Some((_, Operator::Test(..))));
                                let names = self.table_names(inner).into_iter();
                                tables.extend(names.map(|name| OrderedTable { name, is_in_list }));
                            }
                            pending.push(inner);
                        }
                        _ => {}
                    }
                }
            }
        }
        Vec::from_iter(tables)
    }

    /// Whether the order in which it reads its tables can decide which rows it gives.
    fn heeds_order(&self, query: &Query) -> bool {
        let mut bodies = self.sources_of(query).filter_map(Source::body);
        query.limit.is_some()
            || query.terms.len() > 1
            || query
                .selects()
                .any(|select| self.groups_heed_row_order(select))
            || bodies.any(|body| self.heeds_order(body))
    }

    /// What its FROM clause calls its tables, at any depth.
    fn table_names(&self, query: &Query) -> Vec<String> {
        let names = |source: &Source<'_>| match source.body() {
            Some(body) => self.table_names(body),
            None => Vec::from_iter(source.name.clone()),
        };
        self.sources_of(query).flat_map(names).collect()
    }

    pub(super) fn sources_of(&self, query: &Query) -> impl Iterator<Item = &Source<'_>> {
        let joins = query.selects().filter_map(|select| select.from.as_ref());
        (joins.flat_map(Joins::sources)).map(|id| &self.tree.sources[id])
    }
}

/// Otherwise a scalar subquery gives whichever row comes first.
fn has_one_row(query: &Query) -> bool {
    (query.as_select()).is_some_and(|select| select.is_aggregate && select.group_by.is_empty())
}
