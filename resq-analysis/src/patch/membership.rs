//! `x IN (SELECT v …)`: how the subquery's rows are tied to the query around it, and how to keep
//! SQLite from reading all of them for one root.

use resq_base::patch::FILTER_MARK;

use super::flat::{Condition, Flat, group_keys};
use super::subquery::merges_groups;
use super::{Planned, not_followed};
use crate::bind::*;

/// A test of whether a column is among the values of a subquery's column. If it compares rows, it
/// stands for one pair of their columns.
pub(super) struct Membership<'e> {
    /// Of that pair in the rows.
    position: usize,
    pub probe: ColumnRef,
    /// With its parentheses.
    pub subquery: &'e Expr,
    pub query: &'e Query,
    pub select: &'e Select,
    pub value: ColumnRef,
    /// If the subquery gives only the `min` or `max` of `value` in each group, the groups' keys.
    pub group_keys: Vec<ColumnRef>,
    /// Whether the probe can be NULL, and then has an answer that depends on every value.
    pub heeds_null_probe: bool,
    /// Whether a value can be NULL, and then changes the answer for every probe.
    pub heeds_null_value: bool,
}

/// The parts of a condition in which false and NULL come to the same.
pub(super) fn positive_tests(condition: &Expr) -> Vec<&Expr> {
    let (mut tests, mut pending) = (Vec::new(), vec![condition]);
    while let Some(next) = pending.pop() {
        match &next.kind {
            ExprKind::Operation(Operator::And | Operator::Or, operands) => pending.extend(operands),
            ExprKind::Call(call) if call.name.starts_with(FILTER_MARK) => {
                pending.extend(&call.arguments)
            }
            _ => tests.push(next),
        }
    }
    tests
}

impl<'t> Flat<'t> {
    /// The [`positive_tests`] of the WHERE clause and the inner joins.
    pub(super) fn positive_filters(&self) -> Vec<&'t Expr> {
        let written = self.filters.iter().filter_map(|condition| match condition {
            Condition::Written(expr) => Some(*expr),
            Condition::Equal(_) => None,
        });
        written.flat_map(positive_tests).collect()
    }

    /// The subqueries of IN whose groups depend on the order of their rows, where SQLite's plan
    /// shows that order: they read one table, under a name that nothing else has. The terms of a
    /// UNION ALL have none, since they can share a filter and yet differ in whether it fits.
    pub(super) fn grouped_sets(&self) -> impl Iterator<Item = &'t Query> {
        let is_fit = |membership: &Membership<'_>| {
            let select = membership.select;
            let name = &self.tree.sources[membership.value.source].name;
            let is_namesake = |other: &Option<String>| {
                let both = other.as_ref().zip(name.as_ref());
                both.is_some_and(|(other, name)| other.eq_ignore_ascii_case(name))
            };
            let namesakes =
                (self.tree.sources.iter()).filter(|(_, other)| is_namesake(&other.name));
            select.is_aggregate
                && !merges_groups(select)
                && self.union.is_none()
                && self.groups_heed_row_order(select)
                && self.only_table(select).is_some()
                && self.compare_alike(membership.probe, membership.value)
                && !membership.heeds_null_probe
                && !membership.heeds_null_value
                && namesakes.count() == 1
        };
        (self.positive_filters().into_iter())
            .filter_map(|test| self.membership(test, true))
            .filter(is_fit)
            .map(|membership| membership.query)
    }

    /// `is_positive` says that `expr` is one of the [`positive_tests`] of a WHERE clause.
    pub(super) fn membership<'e>(
        &self,
        expr: &'e Expr,
        is_positive: bool,
    ) -> Option<Membership<'e>> {
        let ExprKind::Operation(Operator::Test(Test::InRows, is_negated), operands) = &expr.kind
        else {
            return None;
        };
        let ExprKind::Subquery(query) = &operands[1].kind else {
            return None;
        };
        let probes = operands[0].row();
        let is_row = probes.len() > 1;
        let pair = |position: usize| {
            let value = self.passed_on(query, position);
            Some((
                position,
                value.filter(|_| probes[position].column().is_some())?,
            ))
        };
        let ((position, value), group_keys) = match (0..probes.len()).find_map(pair) {
            Some(pair) => (pair, Vec::new()),
            None if is_row => return None,
            None => (self.extreme_of_groups(query)).map(|(value, keys)| ((0, value), keys))?,
        };
        let (probe, value) = (
            self.through(probes[position].column()?)?,
            self.through(value)?,
        );
        let heeds_null = !is_positive || *is_negated;
        if heeds_null && (is_row || probe.is_outer_joined || value.is_outer_joined) {
            return None;
        }
        let [heeds_null_probe, heeds_null_value] =
            [probe, value].map(|origin| heeds_null && self.may_be_null(origin.column));
        let compares_plainly = || {
            !heeds_null_probe && !heeds_null_value && self.compare_alike(probe.column, value.column)
        };
        if (is_row || !group_keys.is_empty()) && !compares_plainly() {
            return None;
        }
        Some(Membership {
            position,
            probe: probe.column,
            subquery: &operands[1],
            query,
            select: query.as_select()?,
            value: value.column,
            group_keys,
            heeds_null_probe,
            heeds_null_value,
        })
    }

    pub(super) fn may_be_null(&self, column: ColumnRef) -> bool {
        let declared =
            (self.table(column.source)).and_then(|table| table.columns.get(column.index));
        declared.is_some_and(|declared| !declared.not_null)
    }

    /// The same test, with a subquery that finds only the values which can decide it.
    pub(super) fn narrowed(&self, expr: &Expr, membership: &Membership<'_>) -> Planned<String> {
        // With another condition SQLite may meet a group's rows in another order.
        let is_checked = || (self.grouped_sets()).any(|set| std::ptr::eq(set, membership.query));
        if self.groups_heed_row_order(membership.select) && !is_checked() {
            return self.sql(expr);
        }
        let probes = expr.children()[0];
        let (probe, value) = (
            self.sql(&probes.row()[membership.position])?,
            self.output_sql(membership.select, membership.position)?,
        );
        let condition = if !membership.group_keys.is_empty() {
            self.groups_holding(membership, &probe)?
        } else if membership.heeds_null_value {
            format!("({probe} = {value} OR {value} IS NULL)")
        } else {
            format!("{probe} = {value}")
        };
        let span = membership.subquery.span;
        let subquery = self.subquery_sql(
            span,
            membership.query,
            add_condition(self.tree, membership.select, &condition),
        )?;
        let test = self.splice(
            expr.span,
            vec![(probes.span, self.sql(probes)?), (span, subquery)],
        )?;
        if !membership.heeds_null_probe {
            return Ok(test);
        }
        Ok(format!(
            "CASE WHEN {probe} IS NULL THEN {} ELSE {test} END",
            self.sql(expr)?
        ))
    }

    /// The name of a result column's value, as the WHERE clause of its own SELECT can use it.
    pub(super) fn output_sql(&self, select: &Select, index: usize) -> Planned<String> {
        let output = &select.outputs[index];
        if !output.is_from_star {
            return Ok(self.tree.sql(output.expr.span).to_owned());
        }
        let quote = resq_base::quote_identifier;
        let named = output
            .expr
            .column()
            .and_then(|column| Some((self.tree.sources[column.source].name.as_ref()?, column)));
        named.map_or_else(not_followed, |(source, column)| {
            Ok(format!(
                "{}.{}",
                quote(source),
                quote(&self.tree.sources[column].name)
            ))
        })
    }

    /// The column of its own FROM clause that a result column of `query` repeats, if the result's
    /// rows with one value in it come from just the rows with that value.
    pub(super) fn passed_on(&self, query: &Query, index: usize) -> Option<ColumnRef> {
        let select = query.as_select().filter(|_| query.limit.is_none())?;
        let is_own = |column: &ColumnRef| self.tree.sources[column.source].scope == select.scope;
        let column = select.outputs.get(index)?.expr.column().filter(is_own)?;
        let is_key = || {
            self.is_binary(column)
                && group_keys(select)
                    .iter()
                    .any(|key| key.column() == Some(column))
        };
        (!(select.is_aggregate || select.distinct) || is_key()).then_some(column)
    }

    /// Follows a column down to an ordinary table, through subqueries of any kind.
    pub(super) fn through(&self, column: ColumnRef) -> Option<Origin> {
        let is_outer_joined = self.survey.outer_joined.contains(&column.source);
        let inner = match self.column_meaning(column) {
            Some(meaning) => meaning.column()?,
            None if self.table(column.source).is_some() => {
                return Some(Origin {
                    column,
                    is_outer_joined,
                });
            }
            None => self.passed_on(self.tree.sources[column.source].body()?, column.index)?,
        };
        let origin = self.through(inner)?;
        Some(Origin {
            is_outer_joined: is_outer_joined || origin.is_outer_joined,
            ..origin
        })
    }
}

/// A column of an ordinary table.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub column: ColumnRef,
    /// Whether an outer join on the way can give NULL in its place.
    pub is_outer_joined: bool,
}

/// The edits that add `condition` to the WHERE clause of `select`.
pub(super) fn add_condition(
    tree: &Tree<'_>,
    select: &Select,
    condition: &str,
) -> Vec<(Span, String)> {
    let clause = select.clauses.filter;
    let at = |position| Span {
        start: position,
        end: position,
        ..clause
    };
    if tree.sql(clause).is_empty() {
        return vec![(clause, format!(" WHERE {condition} "))];
    }
    vec![
        (
            at(clause.start + "WHERE".len()),
            format!(" {condition} AND ("),
        ),
        (at(clause.end), ")".to_owned()),
    ]
}
