//! Splits an aggregate query in two: what each row adds to its group's running states, and what
//! SQLite makes of those states when they are bound as values.

use resq_base::Affinity;
use resq_base::patch::{Fold, Slot, SortOrder, position_in};

use super::flat::Flat;
use super::render::{is_aggregate, is_collate, is_json, is_subquery};
use super::{Planned, decline, part};
use crate::bind::*;

/// SQLite's limit on the arguments of a function, in the builds where it is lowest.
const MOST_FED: usize = 100;

struct Folder<'f, 't> {
    flat: &'f Flat<'t>,
    keys: Vec<&'t Expr>,
    fed: Vec<String>,
    slots: Vec<Slot>,
}

/// Also returns what the fold is fed.
pub(super) fn of(flat: &Flat<'_>) -> Planned<(Fold, Vec<String>)> {
    let keys = flat.group_keys();
    let mut folder = Folder {
        flat,
        fed: keys
            .iter()
            .map(|key| flat.sql(key))
            .collect::<Planned<_>>()?,
        keys,
        slots: Vec::new(),
    };
    let mut columns = part::columns(flat, &mut |expr, parent| folder.rewrite(expr, parent))?;
    for index in 0..folder.keys.len() {
        let position = columns.position(folder.placeholder(index));
        columns.keys.push(position);
    }
    if folder.fed.len() > MOST_FED {
        return decline("it has more than 100 aggregates and keys");
    }
    let fold = Fold {
        slots: folder.slots,
        columns,
        is_distinct: flat.grouped.is_some_and(|grouped| grouped.distinct),
    };
    Ok((fold, folder.fed))
}

impl Folder<'_, '_> {
    /// Replaces each aggregate, and each largest part that has columns but no aggregate.
    fn rewrite(&mut self, expr: &Expr, parent: Option<&Expr>) -> Planned<Option<String>> {
        let flat = self.flat;
        if let ExprKind::Call(call) = &expr.kind
            && is_aggregate(expr)
        {
            let passes_on = |part: &Expr| {
                is_collate(part) || is_json(part) && matches!(&*call.name, "min" | "max")
            };
            if parent.is_some() && flat.contains(expr, &passes_on) {
                return decline(NOT_BINDABLE);
            }
            let slot = self.aggregate(call)?;
            return Ok(Some(self.slot(slot)));
        }
        let is_correlated = |part: &Expr| matches!(&part.kind, ExprKind::Subquery(query) if !query.outer_references.is_empty());
        // It would be run for each row, or for each group.
        if flat.contains(expr, &is_correlated) || !self.keys.is_empty() && is_subquery(expr) {
            return decline("it has a subquery beside its aggregates or DISTINCT");
        }
        let has_column = flat.contains(expr, &|part| matches!(part.kind, ExprKind::Column(_)));
        if flat.contains(expr, &is_aggregate) || !has_column {
            return Ok(None);
        }
        if flat.contains(expr, &is_subquery)
            || parent.is_some_and(|parent| !self.is_bindable(expr, parent))
        {
            return decline(NOT_BINDABLE);
        }
        // With no rows SQLite evaluates it over NULLs, and no row has fed that value.
        if self.keys.is_empty() && expr.column().is_none() {
            return decline("it has an expression over a column that is not aggregated");
        }
        let position = position_in(&mut self.fed, flat.sql(expr)?);
        Ok(Some(
            if position < self.keys.len() && flat.has_one_spelling(expr) {
                self.placeholder(position)
            } else {
                self.slot(Slot::Shared(position))
            },
        ))
    }

    fn aggregate(&mut self, call: &Call) -> Planned<Slot> {
        let flat = self.flat;
        let is_extreme = matches!(&*call.name, "min" | "max");
        let is_known = is_extreme || matches!(&*call.name, "count" | "sum" | "total" | "avg");
        let needs_all_values = call.distinct && !is_extreme && call.name != "count";
        if !is_known || needs_all_values || !call.order_by.is_empty() {
            let name = format!(
                "{}({}…)",
                call.name,
                if call.distinct { "DISTINCT " } else { "" }
            );
            return Err(format!(
                "`{name}` needs all rows of its group, which cannot be read apart from the rest of the query"
            ));
        }
        let argument = call.arguments.first();
        let value = match (
            argument.map(|argument| flat.sql(argument)).transpose()?,
            &call.filter,
        ) {
            (None, None) => return Ok(Slot::Rows),
            (Some(value), None) => value,
            (value, Some(filter)) => format!(
                "CASE WHEN {} THEN {} END",
                flat.sql(filter)?,
                value.as_deref().unwrap_or("1")
            ),
        };
        let at = position_in(&mut self.fed, value);
        Ok(match (&*call.name, argument) {
            ("sum", _) => Slot::Sum(at),
            ("total", _) => Slot::Total(at),
            ("avg", _) => Slot::Average(at),
            (name, Some(argument)) if is_extreme => {
                Slot::First(at, SortOrder::new(flat.collation(argument)?, name == "max"))
            }
            (_, Some(argument)) if call.distinct => {
                Slot::CountDistinct(at, flat.collation(argument)?)
            }
            _ => Slot::Count(at),
        })
    }

    /// A bound value has no affinity, no collation and no mark of being JSON. Returns whether
    /// `parent` makes the same of `operand` without them.
    fn is_bindable(&self, operand: &Expr, parent: &Expr) -> bool {
        let flat = self.flat;
        if flat.contains(operand, &|part| is_collate(part) || is_json(part)) {
            return false;
        }
        match &parent.kind {
            // These compare by the first argument that has a collation, as a column always does.
            ExprKind::Call(call) if matches!(&*call.name, "min" | "max" | "nullif") => {
                flat.is_binary_value(operand) && !flat.contains(parent, &is_collate)
            }
            ExprKind::Call(_) => flat.is_binary_value(operand),
            ExprKind::Operation(Operator::Row, _) => false,
            ExprKind::Operation(
                Operator::Compare(_)
                | Operator::Case { has_subject: true }
                | Operator::Test(Test::Is | Test::Between | Test::InList | Test::InRows, _),
                operands,
            ) => {
                let is_other = |other: &&Expr| !std::ptr::eq(flat.resolved(other), operand);
                let converts_nothing = match flat.tree.comparison(operand).map(|its| its.affinity) {
                    Some(None) => true,
                    None | Some(Some(Affinity::Text | Affinity::Blob)) => false,
                    Some(Some(_)) => operands
                        .iter()
                        .filter(is_other)
                        .all(|other| is_number(flat.resolved(other))),
                };
                converts_nothing && flat.is_binary_value(operand)
            }
            _ => true,
        }
    }

    fn slot(&mut self, slot: Slot) -> String {
        let position = position_in(&mut self.slots, slot);
        self.placeholder(self.keys.len() + position)
    }

    fn placeholder(&self, index: usize) -> String {
        format!("?{}", self.flat.arguments + 1 + index)
    }
}

const NOT_BINDABLE: &str = "it combines an aggregate with a value whose collation, affinity or JSON matters; compute that part in Rust";

/// Whether it is always a number or NULL.
fn is_number(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(call) => {
            is_aggregate(expr) && matches!(&*call.name, "count" | "sum" | "total" | "avg")
        }
        ExprKind::Operation(operator, _) => {
            matches!(operator, Operator::Arithmetic(_) | Operator::Minus)
        }
        kind => matches!(kind, ExprKind::Literal(Literal::Number(_))),
    }
}
