//! Plans one SELECT: how to read its rows again, and whether its aggregates can be folded.

use resq_base::patch::{Collation, Columns, GroupKey, Part, Select, SortOrder, position_in};

use super::flat::Flat;
use super::render::{Rewrite, is_aggregate, is_subquery};
use super::survey::clauses;
use super::{Planned, bare, decline, fold};
use crate::bind::{Expr, ExprKind};

/// `flats` has several only for an aggregate over a UNION ALL.
pub(super) fn of(flats: &[Flat<'_>]) -> Planned<Part> {
    let first = &flats[0];
    let keys = keys(first)?;
    if keys.is_empty() && flats.iter().any(bare::shows_computed_column) {
        return decline("it shows a computed column of a subquery beside its aggregates");
    }
    let can_reread = flats.len() == 1 && first.table(first.root()?).is_some();
    let has_groups = (first.grouped).is_none_or(|grouped| !grouped.group_by.is_empty());
    let mut select = (can_reread && has_groups)
        .then(|| self::select(first))
        .transpose()?
        .flatten();
    let wants_fold =
        first.grouped.is_some() && !select.as_ref().is_some_and(|select| select.is_by_root);
    let folds = (flats.iter().filter(|_| wants_fold)).map(fold::of);
    let (folds, mut fed): (Vec<_>, Vec<_>) = match folds.collect::<Planned<_>>() {
        Ok(each) => each,
        Err(_) if select.is_some() => Default::default(),
        // Reading its one group is the whole query, but most changes may lie outside that group.
        Err(reason) if can_reread && keys.is_empty() && !first.shows_subquery() => {
            select = Some(self::select(first)?.ok_or(reason)?);
            Default::default()
        }
        Err(reason) => return Err(reason),
    };
    if folds.iter().any(|fold| *fold != folds[0]) {
        return decline("the terms of its UNION ALL would be aggregated in different ways");
    }
    fed.resize(flats.len(), Vec::new());
    let inputs = (flats.iter().zip(fed)).map(|(flat, fed)| flat.input(flat.root()?, fed));
    Ok(Part {
        inputs: inputs.collect::<Planned<_>>()?,
        keys,
        select,
        fold: folds.into_iter().next(),
    })
}

fn keys(flat: &Flat<'_>) -> Planned<Vec<GroupKey>> {
    let keys = flat.group_keys();
    // SQLite sorts groups in the directions of an ORDER BY that has as many terms, whatever they are.
    let follows_order = flat.is_sorted_with_groups && flat.order.len() == keys.len();
    let key = |(index, key): (usize, &&Expr)| {
        Ok(GroupKey {
            order: SortOrder::new(
                flat.collation(key)?,
                follows_order && flat.order[index].descending,
            ),
            column: flat
                .stored_column(key)
                .and_then(|column| flat.joined_column(column)),
        })
    };
    keys.iter().enumerate().map(key).collect()
}

/// `None` if a group that is read again could take its values from another row.
fn select(flat: &Flat<'_>) -> Planned<Option<Select>> {
    let (root, keys) = (flat.root()?, flat.group_keys());
    let mut columns = columns(flat, &mut |expr, _| {
        let membership = flat.membership(expr, false).filter(|_| keys.is_empty());
        membership
            .map(|membership| flat.narrowed(expr, &membership))
            .transpose()
    })?;
    for key in &keys {
        let position = columns.position(flat.sql(key)?);
        columns.keys.push(position);
    }
    let fixed = flat.fixed(keys.iter().filter_map(|key| flat.stored_column(key)), None);
    let is_fixed = |expr: &Expr| {
        let column = flat
            .stored_column(expr)
            .filter(|column| !flat.survey.outer_joined.contains(&column.source));
        column.is_some_and(|column| fixed.tables.contains(&column.source))
            || flat.has_one_spelling(expr)
                && keys
                    .iter()
                    .any(|key| flat.stored_column(key) == flat.stored_column(expr))
    };
    let needs_row_order = flat.grouped.is_some() && {
        let mut all = flat.shown();
        all.extend(&keys);
        all.into_iter()
            .any(|expr| heeds_row_order(flat, expr, &is_fixed))
    };
    if needs_row_order && (flat.may_lose_deciding_extreme() || flat.has_computed_key_and_extreme())
    {
        return Ok(None);
    }
    let order_matters = if needs_row_order {
        None
    } else {
        risky_sums(flat)?
    };
    let wants_constants = needs_row_order || order_matters.is_some();
    // Within one row of the left side, a LEFT JOIN finds either rows that all match, or none.
    let constants = fixed
        .columns
        .iter()
        .filter_map(|column| flat.joined_column(*column));
    Ok(Some(Select {
        columns,
        is_by_root: flat.grouped.is_none() || !keys.is_empty() && fixed.tables.contains(&root),
        needs_row_order,
        order_matters,
        constants: constants.filter(|_| wants_constants).collect(),
    }))
}

/// See [`Select::order_matters`]. A sum of an INTEGER column is the same in any order, unless it
/// can overflow on the way or the column holds something else.
fn risky_sums(flat: &Flat<'_>) -> Planned<Option<String>> {
    let (mut tests, mut pending) = (Vec::new(), flat.shown());
    while let Some(next) = pending.pop() {
        let next = flat.resolved(next);
        match &next.kind {
            ExprKind::Call(call)
                if matches!(&*call.name, "sum" | "total" | "avg") && is_aggregate(next) =>
            {
                let term = flat.sql(&call.arguments[0])?;
                let size =
                    format!("iif(typeof({term}) IN ('integer', 'null'), abs({term} + 0.0), 9e18)");
                position_in(&mut tests, format!("total({size}) >= 9e18"));
            }
            _ => pending.extend(next.children()),
        }
    }
    Ok((!tests.is_empty()).then(|| tests.join(" OR ")))
}

/// Whether the value of `expr` for a group can depend on the order of its rows.
pub(super) fn heeds_row_order(
    flat: &Flat<'_>,
    expr: &Expr,
    is_fixed: &impl Fn(&Expr) -> bool,
) -> bool {
    let expr = flat.resolved(expr);
    match &expr.kind {
        ExprKind::Call(call) if is_aggregate(expr) => match (&*call.name, &call.arguments[..]) {
            ("count", _) => false,
            ("min" | "max", [argument]) => !flat.has_one_spelling(argument),
            ("sum" | "total" | "avg", [argument]) => !flat.is_integer_column(argument),
            _ => true,
        },
        ExprKind::Column(_) => !is_fixed(expr),
        ExprKind::Subquery(query) => {
            (query.outer_references.iter()).any(|name| heeds_row_order(flat, name, is_fixed))
        }
        _ => (expr.children().into_iter()).any(|child| heeds_row_order(flat, child, is_fixed)),
    }
}

fn is_extreme(expr: &Expr) -> bool {
    is_aggregate(expr)
        && matches!(&expr.kind, ExprKind::Call(call) if matches!(&*call.name, "min" | "max"))
}

/// The result's columns, its sort keys and its HAVING clause.
pub(super) fn columns(flat: &Flat<'_>, rewrite: Rewrite<'_>) -> Planned<Columns> {
    let mut columns = Columns::default();
    for output in &flat.top.outputs {
        columns.sql.push(flat.rewritten(&output.expr, rewrite)?);
    }
    for term in flat.order {
        let position = columns.position(flat.rewritten(&term.expr, rewrite)?);
        columns.sort.push(position);
    }
    let having = flat.conditions_sql(&flat.having, rewrite)?;
    columns.having = (!having.is_empty()).then(|| having.join(" AND "));
    Ok(columns)
}

impl<'t> Flat<'t> {
    /// The expressions that are worked out for each result row.
    pub(super) fn shown(&self) -> Vec<&'t Expr> {
        let having = self.having.iter().filter_map(|condition| match condition {
            super::flat::Condition::Written(expr) => Some(*expr),
            super::flat::Condition::Equal(_) => None,
        });
        let outputs = self.top.outputs.iter().map(|output| &*output.expr);
        outputs
            .chain(self.order.iter().map(|term| &term.expr))
            .chain(having)
            .collect()
    }

    /// A group's bare columns come from the row of its last `min` or `max`. A query around the
    /// groups may leave that one out, or name several in another order.
    fn may_lose_deciding_extreme(&self) -> bool {
        let Some(grouped) = self
            .grouped
            .filter(|grouped| !std::ptr::eq(*grouped, self.top))
        else {
            return false;
        };
        let sorted = self.order.iter().map(|term| &term.expr);
        let own = clauses(grouped).chain(sorted).flat_map(Expr::descendants);
        self.has_inner_order
            || match Vec::from_iter(own.filter(|part| is_extreme(part)))[..] {
                [] => false,
                [only] => {
                    let is_it = |part: &Expr| part.span == only.span;
                    !self.shown().iter().any(|expr| self.contains(expr, &is_it))
                }
                _ => true,
            }
    }

    /// SQLite spells such a key as the group's first row does, or as the row of its `min` or `max`
    /// does, depending on whether the result is sorted by it.
    fn has_computed_key_and_extreme(&self) -> bool {
        (self.group_keys().iter()).any(|key| self.resolved(key).column().is_none())
            && (self.shown().iter()).any(|expr| self.contains(expr, &is_extreme))
    }

    fn shows_subquery(&self) -> bool {
        (self.shown().into_iter()).any(|expr| self.contains(expr, &is_subquery))
    }

    pub(super) fn is_binary_value(&self, expr: &Expr) -> bool {
        self.collation(expr) == Ok(Collation::Binary)
    }
}
