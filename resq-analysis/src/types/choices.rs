//! Expressions that give one of their operands: CASE, `iif`, `coalesce`, `nullif`, `min`, `max`.

use super::Analysis;
use super::domain::{Class, Domain};
use super::facts::{Facts, Term, Terms};
use super::scope::Scope;
use super::value::Value;
use crate::bind::{Comparator, Expr};

/// How many arguments of `coalesce` are tried in pairs.
const PAIRED_ARGUMENTS: usize = 8;

impl<'q> Analysis<'q, '_> {
    /// `operands` are a condition and a result for each branch, and then any ELSE.
    /// Each result is analysed knowing that its condition held and the earlier ones did not.
    pub(super) fn case(
        &mut self,
        subject: Option<&'q Expr>,
        operands: &[&'q Expr],
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let subject = match subject {
            Some(subject) => Some(self.row(subject, scope)?),
            None => None,
        };
        let (branches, rest) = operands.as_chunks();
        let otherwise = rest.first();
        let mut scope = scope.clone();
        let mut term = Term::named("case");
        let mut results = Vec::new();
        for [condition, result] in branches {
            let condition = match &subject {
                Some(subject) => {
                    let candidate = self.row(condition, &scope)?;
                    self.compare(subject, Comparator::Eq, &candidate)?
                }
                None => self.operand(condition, Class::Boolean, &scope)?,
            };
            term = term.with(condition.term);
            let mut result = self.expr(result, &scope.assume(&condition.when_true()))?;
            result.present.add(&condition.when_true());
            results.push(result);
            scope = scope.assume(&condition.when_not_true());
        }
        if let Some(otherwise) = otherwise {
            results.push(self.expr(otherwise, &scope)?);
        }
        Some(self.one_of(term, &results).nullable_if(otherwise.is_none()))
    }

    /// A value that is any one of `options`, whose parameters are typed by the others.
    pub(super) fn one_of(&mut self, operation: Term, options: &[Value<'q>]) -> Value<'q> {
        let mut domain = Domain {
            nullable: false,
            ..Domain::null()
        };
        let mut term = operation.with(Term::numbered(options.len() as u64));
        let mut present: Option<Terms> = None;
        for option in options {
            domain.include(&option.domain);
            term = term.with(option.term);
            present = Some(present.map_or(option.present.clone(), |p| p.common(&option.present)));
        }
        self.parameters.relate(&domain, &domain);
        Value {
            present: present.unwrap_or_default(),
            ..Value::new(term, domain)
        }
    }

    pub(super) fn coalesce(&mut self, options: &[Value<'q>], facts: &Facts) -> Value<'q> {
        for option in options.iter().rev().skip(1) {
            self.parameters.allow_null(&option.domain);
        }
        let mut value = self.one_of(Term::named("coalesce"), options);
        value.domain.nullable =
            options.iter().all(|option| option.domain.nullable) && !one_is_present(options, facts);
        value
    }

    pub(super) fn null_if(&mut self, value: &Value<'q>, unwanted: &Value<'q>) -> Value<'q> {
        self.compared(&value.domain, &unwanted.domain);
        let mut result = Value::total(Term::named("nullif"), Class::Any, &[value, unwanted]);
        result.domain = value.domain.clone();
        result.domain.nonzero |= value.domain.class.is_number() && unwanted.number() == Some(0.0);
        result.present = value.present.clone();
        result.nullable_if(true)
    }

    /// `min` or `max` of several values, which is NULL if any is.
    pub(super) fn extreme(&mut self, name: &str, options: &[Value<'q>]) -> Value<'q> {
        let mut value = self.one_of(Term::named(name), options);
        options.iter().for_each(|option| value.needs(option));
        let keeps_from_zero = |bound: f64| {
            if name == "max" {
                bound > 0.0
            } else {
                bound < 0.0
            }
        };
        value.domain.nonzero |= value.domain.class.is_number()
            && options
                .iter()
                .filter_map(Value::number)
                .any(keeps_from_zero);
        value
    }
}

/// Whether an OR or a FULL JOIN has shown that not all of `options` are NULL.
fn one_is_present(options: &[Value<'_>], facts: &Facts) -> bool {
    let witnesses: Vec<_> = (options.iter().take(PAIRED_ARGUMENTS))
        .map(Value::witness)
        .collect();
    let in_order = witnesses.iter().copied().reduce(Term::or);
    let mut pairs = (witnesses.iter()).flat_map(|a| witnesses.iter().map(|b| a.or(*b)));
    in_order.is_some_and(|term| facts.knows(term)) || pairs.any(|term| facts.knows(term))
}
