//! Aggregate and window functions. Most are NULL only if they see no value.

use super::Analysis;
use super::domain::{Class, Domain};
use super::facts::{Facts, Term, Terms};
use super::scope::{Block, Scope};
use super::value::Value;
use crate::bind::{Call, Expr, ScopeId, Window};

/// Holds for every row.
const ALWAYS: Term = Term::numbered(0);

/// The term that says the current group of `block` is not empty.
pub(super) fn any_row(block: &Block) -> Term {
    some_row(block, ALWAYS, ALWAYS)
}

/// The term that says `fact` holds for a row of the current group that passes `filter`.
fn some_row(block: &Block, filter: Term, fact: Term) -> Term {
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
        call: &'q Call,
        owner: ScopeId,
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let name = &*call.name;
        let mut rows = scope.given(&scope.row_facts);
        rows.may_lack_row = false;
        let input = self.input(call, &rows)?;

        let block = scope.block.as_ref()?;
        if block.scope != owner {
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
        if self
            .schema
            .declared_function(name, call.arguments.len())
            .is_none()
        {
            if name == "count" {
                value.truthy = when_value_is_seen(block, &input);
            } else if is_null_without_values(name) {
                value.present = when_value_is_seen(block, &input);
            }
        }
        Some(value)
    }

    fn input(&mut self, call: &'q Call, rows: &Scope) -> Option<Input<'q>> {
        let (filter, rows) = match &call.filter {
            Some(condition) => {
                let condition = self.operand(condition, Class::Boolean, rows)?;
                (condition.term, rows.assume(&condition.when_true()))
            }
            None => (ALWAYS, rows.clone()),
        };
        let arguments = self.each(&call.arguments, &rows)?;
        let mut term = (arguments.iter()).fold(filter, |term, argument| term.with(argument.term));
        if call.distinct {
            term = term.with(Term::named("distinct"));
        }
        for key in &call.order_by {
            term = term.with(Term::at(key));
            self.expr(&key.expr, &rows)?;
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
    ) -> Option<Domain> {
        if let Some(function) = self.schema.declared_function(name, arguments.len()) {
            return Some(self.declared_result(function, arguments));
        }
        let first = arguments.first().map(|argument| &argument.domain);
        if name.starts_with("json") {
            (arguments.iter()).for_each(|argument| self.parameters.put_in_json(&argument.domain));
        }
        let mut domain = match name {
            "count" => Domain {
                nonzero: sees_value,
                ..Domain::of(Class::Integer)
            },
            "min" | "max" => first?.clone(),
            "sum" => Domain {
                hides_integers: first?.hides_integers,
                ..Domain::of(first?.class.numeric())
            },
            "avg" => Domain {
                encoding: first?.time_unit(),
                ..Domain::of(Class::Real)
            },
            "total" => Domain::of(Class::Real),
            "group_concat" | "string_agg" => {
                for argument in arguments {
                    self.parameters.hint(&argument.domain, Class::Text);
                }
                Domain::of(Class::Text)
            }
            "json_group_array" | "json_group_object" => Domain::of(Class::Text),
            "jsonb_group_array" | "jsonb_group_object" | resq_base::children::FUNCTION => {
                Domain::of(Class::Blob)
            }
            _ => return None,
        };
        domain.nullable = is_null_without_values(name) && !sees_value;
        Some(domain)
    }

    pub(super) fn window_call(
        &mut self,
        call: &'q Call,
        window: &'q Window<Expr>,
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let name = &*call.name;
        // It reads other rows, of which an enclosing CASE says nothing.
        let rows = scope.given(&scope.window_facts);
        self.each(&window.keys, &rows)?;
        for offset in &window.offsets {
            self.operand(offset, Class::Integer, &rows)?;
        }
        let has_row = window.has_current_row && call.filter.is_none();
        let arguments = self.input(call, &rows)?.arguments;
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
}

fn is_null_without_values(name: &str) -> bool {
    matches!(
        name,
        "min" | "max" | "sum" | "avg" | "group_concat" | "string_agg"
    )
}

/// What holds for the group if some row gives the aggregate a value that is not NULL.
fn when_value_is_seen(block: &Block, input: &Input<'_>) -> Terms {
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
