//! One SELECT: its filters, its grouping and its result columns.

use super::Analysis;
use super::aggregates::any_row;
use super::facts::{Facts, Rule, Term, Terms};
use super::query::Rows;
use super::relation::{Field, Relation};
use super::scope::Scope;
use super::value::Value;
use crate::bind::{Expr, OrderTerm, Output, Select};

impl<'q> Analysis<'q, '_> {
    pub(super) fn select(
        &mut self,
        select: &'q Select,
        order_by: &'q [OrderTerm<Expr>],
        outer: &Scope,
    ) -> Option<Rows> {
        let (joined, rules) = self.from(select.from.as_ref(), select.scope, outer)?;
        let mut scope = self.enter(select.scope, outer);
        let any_row = any_row(scope.block.as_ref()?);
        scope.facts = (outer.facts).extend(&rules, &Terms::from_iter([joined.row, any_row]));
        scope = scope.assume(&self.filter(select.filter.as_ref(), &scope)?);
        scope.row_facts = scope.facts.clone();
        for key in &select.group_by {
            self.expr(key, &scope)?;
        }

        // An aggregate without GROUP BY gives a row even for no input, and then none of the facts
        // above hold.
        let has_input = joined.never_empty && select.filter.is_none();
        let is_total = select.is_aggregate && select.group_by.is_empty();
        if is_total && !has_input {
            let rule = Rule::new(any_row, scope.row_facts.known().clone());
            scope.facts = outer.facts.extend(&[rule], &Terms::default());
            scope.may_lack_row = true;
        }
        scope = scope.assume(&self.filter(select.having.as_ref(), &scope)?);
        scope.window_facts = scope.facts.clone();
        let fields = self.outputs(&select.outputs, &scope)?;
        for term in order_by {
            self.expr(&term.expr, &scope)?;
        }
        Some(Rows {
            relation: Relation {
                fields,
                never_empty: (has_input || is_total) && select.having.is_none(),
            },
            when_any: scope.facts.known().clone(),
        })
    }

    /// The result columns of a SELECT or of RETURNING.
    pub(super) fn outputs(&mut self, outputs: &'q [Output], scope: &Scope) -> Option<Vec<Field>> {
        let analysed = outputs.iter().map(|output| {
            let volatile_before = self.volatile_count;
            let value = self.expr(&output.expr, scope)?;
            let mut field = Field::new(value.domain.clone());
            field.volatile = self.volatile_count != volatile_before;
            Some((field, value))
        });
        Some(export(analysed.collect::<Option<_>>()?, &scope.facts))
    }
}

/// Records each column's source, and which columns are present together, so that a test on one
/// column of a view can narrow the others from the same outer join.
fn export(outputs: Vec<(Field, Value<'_>)>, facts: &Facts) -> Vec<Field> {
    let witness = |value: &Value<'_>| {
        Some(value.witness()).filter(|&witness| value.domain.nullable && witness != value.term)
    };
    let witnesses: Vec<Term> = outputs
        .iter()
        .filter_map(|(_, value)| witness(value))
        .collect();
    let witnesses = Terms::from_iter(witnesses);
    let fields = outputs.into_iter().map(|(mut field, value)| {
        if value.domain.nullable && witnesses.iter().next().is_some() {
            field.witness = witness(&value);
            field.present = facts.assume(&value.present).known().common(&witnesses);
        }
        field.source = value.column.as_ref().and_then(|column| {
            let is_present = value.is_present_given(&facts.assume(&column.row.into()));
            Some((column.position?, is_present))
        });
        field
    });
    fields.collect()
}
