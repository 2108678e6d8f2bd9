//! Gathers facts from the terms that a WHERE, or a join's ON, joins with AND.
//!
//! `=` and IN reject NULL, so they also reject the rows that an outer join makes up for want of a
//! match. That is why their facts hold on either side of one.

use super::FilterKey;
use super::facts::{Facts, Origin, Uses};
use crate::bind::{
    ColumnRef, Comparator, Expr, ExprKind, JoinKind, Joins, Literal, Operator, Query, Relation,
    SourceId, Test, Tree, with_stack,
};

/// A value that is NULL or comes unchanged from a table's column.
struct Traced<'s> {
    origin: Origin<'s>,
    /// Whether rejecting the value rejects all that its row contributes. It does not once the row
    /// has counted towards a LIMIT, a window or another row's aggregate.
    stands_for_row: bool,
}

struct Gatherer<'t, 's> {
    tree: &'t Tree<'s>,
    facts: Facts<'s>,
    is_side_of_or: bool,
}

impl<'s> Uses<'s> {
    pub fn of(tree: &Tree<'s>) -> Self {
        let mut gatherer = Gatherer::new(tree, false);
        for select in tree.queries().into_iter().flat_map(Query::selects) {
            if let Some(from) = &select.from {
                for joins in from.with_nested() {
                    gatherer.joins(joins);
                }
                gatherer.condition(select.filter.as_ref(), &from.sources());
            }
        }
        let tables = (tree.sources.iter()).filter_map(|(id, source)| match source.relation {
            Relation::Table(table) => Some((id, table)),
            _ => None,
        });
        Self {
            tables: tables.collect(),
            facts: gatherer.facts,
        }
    }
}

impl<'t, 's> Gatherer<'t, 's> {
    fn new(tree: &'t Tree<'s>, is_side_of_or: bool) -> Self {
        Self {
            tree,
            facts: Facts::default(),
            is_side_of_or,
        }
    }

    fn joins(&mut self, joins: &Joins) {
        let mut joined = Vec::new();
        let mut follows_right_join = false;
        for join in &joins.items {
            let left_count = joined.len();
            joined.extend(join.item.sources());
            // An outer join keeps the rows of one side whether or not they meet its condition.
            let rejected = match join.kind {
                JoinKind::Inner => &joined[..],
                JoinKind::Left => &joined[left_count..],
                JoinKind::Right => &joined[..left_count],
                JoinKind::Full => &[],
            };
            self.condition(join.on.as_ref(), rejected);
            // After a RIGHT JOIN, USING compares the first of several columns that is not NULL.
            for [left, right] in join.using.iter().filter(|_| !follows_right_join) {
                self.equate(Some(*left), Some(*right), rejected);
            }
            follows_right_join |= join.kind.left_is_nullable();
        }
    }

    /// Adds the facts of a condition that the rows of `sources` must meet.
    fn condition(&mut self, condition: Option<&Expr>, sources: &[SourceId]) {
        for term in condition.into_iter().flat_map(Expr::conjuncts) {
            let ExprKind::Operation(operator, operands) = &term.kind else {
                continue;
            };
            match (operator, &operands[..]) {
                (Operator::Compare(Comparator::Eq), [left, right]) => {
                    for (left, right) in left.row().iter().zip(right.row()) {
                        self.equate(left.column(), right.column(), sources);
                        self.restrict(left, std::slice::from_ref(right), sources);
                        self.restrict(right, std::slice::from_ref(left), sources);
                    }
                }
                (Operator::Test(Test::InList, false), [tested, list @ ..]) => {
                    self.restrict(tested, list, sources);
                }
                (Operator::Test(Test::InRows, false), [tested, rows]) => {
                    if let ExprKind::Subquery(query) = &rows.kind {
                        self.membership(tested, query, sources);
                    }
                }
                (Operator::Or, _) => {
                    let sides = term.disjuncts().into_iter().map(|side| {
                        let mut gatherer = Self::new(self.tree, true);
                        with_stack(|| gatherer.condition(Some(side), sources));
                        gatherer.facts
                    });
                    self.facts.disjunctions.push(sides.collect());
                }
                _ => {}
            }
        }
    }

    fn equate(&mut self, left: Option<ColumnRef>, right: Option<ColumnRef>, sources: &[SourceId]) {
        for (column, other) in [(left, right), (right, left)] {
            if let Some(column) = self.subject(column, sources)
                && let Some(other) = other.and_then(|other| self.trace(other))
            {
                self.facts.add_match(column, other.origin);
            }
        }
    }

    /// `tested IN (query)`, which ties the rows of each side to those of the other.
    fn membership(&mut self, tested: &Expr, query: &Query, sources: &[SourceId]) {
        for (index, part) in tested.row().iter().enumerate() {
            let Some(listed) = self.trace_output(query, index) else {
                continue;
            };
            if let Some(column) = self.subject(part.column(), sources) {
                self.facts.add_match(column, listed.origin);
            }
            // Under OR, the subquery's rows need not meet the facts of every side.
            if let Some(tested) = part.column().and_then(|column| self.trace(column))
                && listed.stands_for_row
                && !self.is_side_of_or
            {
                self.facts.add_match(listed.origin, tested.origin);
            }
        }
    }

    fn restrict(&mut self, column: &Expr, keys: &[Expr], sources: &[SourceId]) {
        if let Some(column) = self.subject(column.column(), sources)
            && let Some(keys) = keys.iter().map(key).collect()
        {
            self.facts.add_keys(column, keys);
        }
    }

    /// The table's column whose rows a condition rejects by rejecting values of `column`. It has no
    /// say over the rows of an outer query, or of a table that is joined later.
    fn subject(&self, column: Option<ColumnRef>, sources: &[SourceId]) -> Option<Origin<'s>> {
        let traced = self.trace(column.filter(|column| sources.contains(&column.source))?)?;
        traced.stands_for_row.then_some(traced.origin)
    }

    fn trace(&self, ColumnRef { source, index }: ColumnRef) -> Option<Traced<'s>> {
        let Relation::Table(table) = self.tree.sources[source].relation else {
            return self.trace_output(self.tree.sources[source].body()?, index);
        };
        let column = (index < table.columns.len()).then_some(index);
        Some(Traced {
            origin: Origin {
                source,
                table,
                column,
            },
            stands_for_row: true,
        })
    }

    /// A compound is not followed, since each of its terms may compare in its own way.
    fn trace_output(&self, query: &Query, index: usize) -> Option<Traced<'s>> {
        let select = query.as_select()?;
        let is_own = |column: &ColumnRef| self.tree.sources[column.source].scope == select.scope;
        let column = select.outputs.get(index)?.expr.column().filter(is_own)?;
        let mut traced = with_stack(|| self.trace(column))?;
        // Rejecting a group by its key rejects each of its rows.
        let is_key = || (select.group_by.iter()).any(|key| key.column() == Some(column));
        traced.stands_for_row &=
            query.limit.is_none() && !select.has_window && (!select.is_aggregate || is_key());
        Some(traced)
    }
}

/// Only what brings no affinity or collation of its own.
fn key(expr: &Expr) -> Option<FilterKey> {
    match &expr.kind {
        ExprKind::Parameter(index) => Some(FilterKey::Argument(*index)),
        ExprKind::Literal(Literal::Number(digits)) => digits.parse().ok().map(FilterKey::Integer),
        ExprKind::Literal(Literal::Text(text)) => Some(FilterKey::Text(text.clone())),
        ExprKind::Literal(Literal::Boolean(truth)) => Some(FilterKey::Integer(i64::from(*truth))),
        ExprKind::Operation(Operator::Minus, operands) => match key(&operands[0])? {
            FilterKey::Integer(number) => Some(FilterKey::Integer(-number)),
            FilterKey::Argument(_) | FilterKey::Text(_) => None,
        },
        _ => None,
    }
}
