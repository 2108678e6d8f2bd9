//! Aggregate and window functions. Most are NULL only if they see no value.

use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArgumentClause, NamedWindowExpr, WindowFrameBound,
    WindowSpec, WindowType,
};

use super::calls::argument_list;
use super::domain::{Class, Domain};
use super::facts::{Facts, Term, Terms};
use super::scope::{Block, Scope, same_name};
use super::value::Value;
use super::{Analysis, Followed};
use crate::parse::excludes_current_row;

/// Holds for every row.
const ALWAYS: Term = Term::numbered(0);

pub(super) fn is_aggregate(name: &str, count: usize) -> bool {
    match name {
        "min" | "max" => count == 1,
        "count" | "sum" | "total" | "avg" | "group_concat" | "string_agg" => true,
        "json_group_array" | "json_group_object" | "jsonb_group_array" | "jsonb_group_object" => {
            true
        }
        _ => false,
    }
}

/// The term that says the current group of `block` is not empty.
pub(super) fn any_row(block: &Block<'_>) -> Term {
    some_row(block, ALWAYS, ALWAYS)
}

/// The term that says `fact` holds for a row of the current group that passes `filter`.
fn some_row(block: &Block<'_>, filter: Term, fact: Term) -> Term {
    block.id.with(ALWAYS).with(filter).with(fact)
}

/// What an aggregate or window function is given.
struct Input<'q> {
    arguments: Vec<Value<'q>>,
    /// The term of its FILTER, or [`ALWAYS`].
    filter: Term,
    /// What holds for the rows that pass the filter.
    facts: Facts,
    /// Tells apart calls of one function that may differ.
    term: Term,
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn aggregate(
        &mut self,
        name: &str,
        call: &'q Function,
        arguments: &[&'q Expr],
        scope: &Scope<'q>,
    ) -> Followed<Value<'q>> {
        let reads = scope.reads();
        let mut rows = scope.given(&scope.row_facts);
        rows.may_lack_row = false;
        let input = self.input(call, arguments, &rows)?;

        // It belongs to the innermost query whose columns it reads.
        let depth = (scope.reads().iter().zip(&reads)).position(|(after, before)| after != before);
        let (_, block) = scope.levels().nth(depth.unwrap_or(0))?;
        block.has_aggregate.set(true);
        if depth.is_some_and(|depth| depth > 0) {
            let mut domain = self.aggregated(name, &input.arguments, false)?;
            domain.nonzero = false;
            return Some(Value::new(self.fresh_term(), domain));
        }

        let argument = input.arguments.first();
        let needed = match argument.filter(|argument| argument.domain.nullable) {
            Some(argument) => [argument.term, argument.witness()],
            None => [ALWAYS; 2],
        };
        let sees_value =
            (needed.iter()).any(|&t| scope.facts.knows(some_row(block, input.filter, t)));
        let domain = self.aggregated(name, &input.arguments, sees_value)?;
        let mut value = Value::new(block.id.with(Term::named(name)).with(input.term), domain);
        if self.declared(name, arguments.len()).is_none() {
            if name == "count" {
                value.truthy = when_value_is_seen(block, &input);
            } else if is_null_without_values(name) {
                value.present = when_value_is_seen(block, &input);
            }
        }
        Some(value)
    }

    fn input(
        &mut self,
        call: &'q Function,
        arguments: &[&'q Expr],
        rows: &Scope<'q>,
    ) -> Followed<Input<'q>> {
        let (filter, rows) = match &call.filter {
            Some(condition) => {
                let condition = self.operand(condition, Class::Boolean, rows)?;
                (condition.term, rows.assume(&condition.when_true()))
            }
            None => (ALWAYS, rows.clone()),
        };
        let arguments = self.each(arguments, &rows)?;
        let mut term = (arguments.iter()).fold(filter, |term, argument| term.with(argument.term));
        let list = argument_list(call)?;
        if list.duplicate_treatment == Some(DuplicateTreatment::Distinct) {
            term = term.with(Term::named("distinct"));
        }
        for clause in &list.clauses {
            let FunctionArgumentClause::OrderBy(keys) = clause else {
                return None;
            };
            term = term.with(Term::at(clause));
            for key in keys {
                self.expr(&key.expr, &rows)?;
            }
        }
        Some(Input {
            arguments,
            filter,
            facts: rows.facts,
            term,
        })
    }

    /// The result of an aggregate. `sees_value` says that some row gives it one that is not NULL.
    fn aggregated(
        &mut self,
        name: &str,
        arguments: &[Value<'q>],
        sees_value: bool,
    ) -> Followed<Domain> {
        if let Some(function) = self.declared(name, arguments.len()) {
            return Some(self.declared_result(function, arguments));
        }
        let first = arguments.first().map(|argument| &argument.domain);
        let mut domain = match name {
            "count" => Domain {
                nonzero: sees_value,
                ..Domain::of(Class::Integer)
            },
            "min" | "max" => first?.clone(),
            "sum" => Domain::of(first?.class.numeric()),
            "avg" | "total" => Domain::of(Class::Real),
            "group_concat" | "string_agg" => {
                for argument in arguments {
                    self.parameters.hint(&argument.domain, Class::Text);
                }
                Domain::of(Class::Text)
            }
            "json_group_array" | "json_group_object" => Domain::of(Class::Text),
            "jsonb_group_array" | "jsonb_group_object" => Domain::of(Class::Blob),
            _ => return None,
        };
        domain.nullable = is_null_without_values(name) && !sees_value;
        Some(domain)
    }

    pub(super) fn window_call(
        &mut self,
        name: &str,
        call: &'q Function,
        arguments: &[&'q Expr],
        window: &'q WindowType,
        scope: &Scope<'q>,
    ) -> Followed<Value<'q>> {
        // It reads other rows, of which an enclosing CASE says nothing.
        let rows = scope.given(&scope.window_facts);
        let has_row = self.window(window, &rows)? && call.filter.is_none();
        let arguments = self.input(call, arguments, &rows)?.arguments;
        let position = |class, nonzero| Domain {
            nonzero,
            ..Domain::of(class)
        };
        let domain = match (name, &arguments[..]) {
            ("row_number" | "rank" | "dense_rank", []) => position(Class::Integer, true),
            ("percent_rank" | "cume_dist", []) => position(Class::Real, name == "cume_dist"),
            ("ntile", [count]) => {
                self.parameters.hint(&count.domain, Class::Integer);
                position(Class::Integer, true)
            }
            ("first_value" | "last_value", [value]) => value.clone().nullable_if(!has_row).domain,
            ("nth_value", [value, number]) => {
                self.parameters.hint(&number.domain, Class::Integer);
                let is_sure = has_row && number.number() == Some(1.0);
                value.clone().nullable_if(!is_sure).domain
            }
            ("lag" | "lead", [value, rest @ ..]) => {
                if let Some(offset) = rest.first() {
                    self.parameters.hint(&offset.domain, Class::Integer);
                }
                let options: Vec<_> = [value].into_iter().chain(rest.get(1)).cloned().collect();
                let value = self.one_of(ALWAYS, &options);
                value.nullable_if(options.len() == 1).domain
            }
            _ => {
                let sees_value = has_row && arguments.first().is_none_or(|a| !a.domain.nullable);
                self.aggregated(name, &arguments, sees_value)?
            }
        };
        Some(Value::new(self.fresh_term(), domain))
    }

    /// Whether the frame always holds the current row.
    fn window(&mut self, window: &'q WindowType, rows: &Scope<'q>) -> Followed<bool> {
        let definitions = rows.block.as_ref()?.windows;
        let named = |name: &str| {
            let definition = definitions.iter().rfind(|d| same_name(&d.0.value, name))?;
            match &definition.1 {
                NamedWindowExpr::WindowSpec(spec) => Some(spec),
                NamedWindowExpr::NamedWindow(_) => None,
            }
        };
        let spec = match window {
            WindowType::WindowSpec(spec) => spec,
            WindowType::NamedWindow(name) => named(&name.value)?,
        };
        // A window that another extends has no frame, but its terms may hold an aggregate.
        let chain = std::iter::successors(Some(spec), |s| named(&s.window_name.as_ref()?.value));
        for spec in chain.take(definitions.len() + 1) {
            let keys = spec.order_by.iter().map(|key| &key.expr);
            let mut terms: Vec<_> = spec.partition_by.iter().chain(keys).collect();
            if excludes_current_row(spec) {
                terms.pop();
            }
            self.each(&terms, rows)?;
        }
        self.frame(spec, rows)
    }

    fn frame(&mut self, spec: &'q WindowSpec, rows: &Scope<'q>) -> Followed<bool> {
        let Some(frame) = &spec.window_frame else {
            return Some(true);
        };
        let end = frame.end_bound.as_ref();
        let mut has_row = !excludes_current_row(spec);
        for (bound, is_start) in [(Some(&frame.start_bound), true), (end, false)] {
            let (offset, precedes) = match bound {
                Some(WindowFrameBound::Preceding(Some(offset))) => (offset, true),
                Some(WindowFrameBound::Following(Some(offset))) => (offset, false),
                _ => continue,
            };
            self.operand(offset, Class::Integer, rows)?;
            has_row &= precedes == is_start;
        }
        Some(has_row)
    }
}

fn is_null_without_values(name: &str) -> bool {
    matches!(
        name,
        "min" | "max" | "sum" | "avg" | "group_concat" | "string_agg"
    )
}

/// What holds for the group if some row gives the aggregate a value that is not NULL.
fn when_value_is_seen(block: &Block<'_>, input: &Input<'_>) -> Terms {
    let present = input.arguments.first().map(|argument| &argument.present);
    let facts = input.facts.assume(present.unwrap_or(&Terms::default()));
    let new = facts
        .known()
        .iter()
        .filter(|&fact| !input.facts.knows(fact));
    let for_row = new.chain([ALWAYS]);
    let for_group =
        for_row.flat_map(|fact| [input.filter, ALWAYS].map(|f| some_row(block, f, fact)));
    for_group.collect()
}
