//! One SELECT: its filters, its grouping and its result columns.

use std::rc::Rc;

use sqlparser::ast::{
    Expr, GroupByExpr, OrderByExpr, Select, SelectItem, SelectItemQualifiedWildcardKind,
};

use super::aggregates::any_row;
use super::facts::{Facts, Rule, Term, Terms};
use super::query::Rows;
use super::relation::{Field, Relation};
use super::scope::{Item, Scope, same_name, unqualified};
use super::value::Value;
use super::{Analysis, Followed};

/// A result column, before it is seen from outside.
struct Output<'q> {
    field: Field,
    value: Value<'q>,
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn select(
        &mut self,
        select: &'q Select,
        order_by: &'q [OrderByExpr],
        outer: &Scope<'q>,
    ) -> Followed<Rows> {
        let GroupByExpr::Expressions(group_by, _) = &select.group_by else {
            return None;
        };
        let joined = self.joined(&select.from, &select.projection, outer)?;
        let mut scope = self.enter(outer, joined.sources, &select.named_window);
        let block = Rc::clone(scope.block.as_ref()?);
        let any_row = any_row(&block);
        scope.aliases = &select.projection;
        scope.facts = (outer.facts).extend(&joined.rules, &Terms::from_iter([joined.row, any_row]));
        scope = scope.assume(&self.filter(select.selection.as_ref(), &scope)?);
        scope.row_facts = scope.facts.clone();
        for term in group_by {
            self.expr(term, &scope)?;
        }

        // An aggregate without GROUP BY gives a row even for no input, and then nothing learnt
        // above holds. Only analysing the result columns shows whether this is one.
        let has_input = joined.never_empty && select.selection.is_none();
        let key = Term::at(select);
        let mut is_total = self.total_aggregates.contains(key);
        let (fields, scope) = loop {
            let mut scope = scope.clone();
            if is_total && !has_input {
                let rule = Rule::new(any_row, scope.row_facts.known().clone());
                scope.facts = outer.facts.extend(&[rule], &Terms::default());
                scope.may_lack_row = true;
            }
            scope = scope.assume(&self.filter(select.having.as_ref(), &scope)?);
            scope.window_facts = scope.facts.clone();
            let fields = self.projection(&select.projection, &scope)?;
            if is_total || !group_by.is_empty() || !block.has_aggregate.get() {
                break (fields, scope);
            }
            self.total_aggregates.insert(key);
            is_total = true;
        };
        for term in order_by {
            self.expr(&term.expr, &scope)?;
        }
        Some(Rows {
            relation: Relation {
                fields,
                never_empty: (has_input || is_total) && select.having.is_none(),
                ..Relation::default()
            },
            when_any: scope.facts.known().clone(),
        })
    }

    /// The result columns of a SELECT or of RETURNING.
    pub(super) fn projection(
        &mut self,
        items: &'q [SelectItem],
        scope: &Scope<'q>,
    ) -> Followed<Vec<Field>> {
        let mut scope = scope.clone();
        scope.aliases = &[];
        let sources = &scope.block.as_ref()?.sources;
        let mut outputs = Vec::new();
        for item in items {
            let columns: Vec<_> = match item {
                SelectItem::UnnamedExpr(expr) => {
                    outputs.push(self.output(expr, implicit_name(expr), &scope)?);
                    continue;
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    let mut output = self.output(expr, &alias.value, &scope)?;
                    output.field.is_renamed = !same_name(&alias.value, implicit_name(expr));
                    outputs.push(output);
                    continue;
                }
                SelectItem::Wildcard(_) => sources.star.iter().collect(),
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    _,
                ) => {
                    let items = sources.items_named(unqualified(table)?);
                    items.flat_map(Item::shown).collect()
                }
                _ => return None,
            };
            self.spend(columns.len())?;
            for column in columns {
                let value = self.read(column, &scope).narrowed(&scope.facts);
                let mut field = Field::new(&column.name, value.domain.clone());
                field.volatile = column.volatile;
                outputs.push(Output { field, value });
            }
        }
        Some(export(outputs, &scope.facts))
    }

    fn output(&mut self, expr: &'q Expr, name: &str, scope: &Scope<'q>) -> Followed<Output<'q>> {
        let volatile_before = self.volatile_count;
        let value = self.expr(expr, scope)?;
        let mut field = Field::new(name, value.domain.clone());
        field.volatile = self.volatile_count != volatile_before;
        Some(Output { field, value })
    }
}

/// The name of a result column that has no alias, if it is that of a column.
fn implicit_name(mut expr: &Expr) -> &str {
    while let Expr::Collate { expr: inner, .. } = expr {
        expr = inner;
    }
    match expr {
        Expr::Identifier(name) => &name.value,
        Expr::CompoundIdentifier(parts) => parts.last().map_or("", |name| &name.value),
        _ => "",
    }
}

/// Records each column's source, and which columns are present together, so that a test on one
/// column of a view can narrow the others from the same outer join.
fn export(outputs: Vec<Output<'_>>, facts: &Facts) -> Vec<Field> {
    let witness = |value: &Value<'_>| {
        Some(value.witness()).filter(|&witness| value.domain.nullable && witness != value.term)
    };
    let witnesses: Vec<Term> = outputs.iter().filter_map(|o| witness(&o.value)).collect();
    let witnesses = Terms::from_iter(witnesses);
    let fields = outputs.into_iter().map(|Output { mut field, value }| {
        if value.domain.nullable && witnesses.iter().next().is_some() {
            field.witness = witness(&value);
            field.present = facts.assume(&value.present).known().common(&witnesses);
        }
        field.source = value.column.as_ref().and_then(|column| {
            let is_present = value.is_present_given(&facts.assume(&column.row.into()));
            Some((column.source?, is_present))
        });
        field
    });
    fields.collect()
}
