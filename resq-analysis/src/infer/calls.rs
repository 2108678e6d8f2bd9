//! Calls of scalar functions, built in or the user's own.

use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments,
};

use super::aggregates::is_aggregate;
use super::dates::{DateCall, NOW, year_of};
use super::domain::{Class, Domain};
use super::facts::Term;
use super::scope::{Scope, unqualified};
use super::signatures::{Nulls, format_classes, is_volatile, signature};
use super::value::{Constant, Value};
use super::{Analysis, Followed};
use crate::types::{FunctionKind, FunctionSignature};

/// The expression that an argument is; `None` for the `*` of `count(*)`.
pub(super) fn argument(argument: &FunctionArg) -> Option<&Expr> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    }
}

pub(super) fn argument_list(call: &Function) -> Option<&FunctionArgumentList> {
    match &call.args {
        FunctionArguments::List(list) => Some(list),
        _ => None,
    }
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn call(&mut self, call: &'q Function, scope: &Scope<'q>) -> Followed<Value<'q>> {
        let name = unqualified(&call.name)?.to_ascii_lowercase();
        let given = argument_list(call).map_or(&[][..], |list| &list.args);
        let arguments: Vec<_> = given.iter().filter_map(argument).collect();
        let aggregates = match self.declared(&name, arguments.len()) {
            Some(function) => function.kind == FunctionKind::Aggregate,
            None => is_aggregate(&name, arguments.len()),
        };
        match &call.over {
            Some(window) => self.window_call(&name, call, &arguments, window, scope),
            None if aggregates => self.aggregate(&name, call, &arguments, scope),
            None => self.scalar(&name, &arguments, scope),
        }
    }

    /// The user's function of this name, which hides a built-in one.
    pub(super) fn declared(&self, name: &str, count: usize) -> Option<&'q FunctionSignature> {
        let mut functions = self.schema.declarations().functions.iter();
        functions.find(|function| function.name == name && function.arguments.len() == count)
    }

    pub(super) fn declared_result(
        &mut self,
        function: &FunctionSignature,
        arguments: &[Value<'q>],
    ) -> Domain {
        for (argument, ty) in arguments.iter().zip(&function.arguments) {
            self.parameters.store(&argument.domain, &Domain::from(ty));
        }
        Domain::from(&function.returns)
    }

    pub(super) fn each(
        &mut self,
        exprs: &[&'q Expr],
        scope: &Scope<'q>,
    ) -> Followed<Vec<Value<'q>>> {
        exprs.iter().map(|expr| self.expr(expr, scope)).collect()
    }

    pub(super) fn scalar(
        &mut self,
        name: &str,
        arguments: &[&'q Expr],
        scope: &Scope<'q>,
    ) -> Followed<Value<'q>> {
        if let Some(function) = self.declared(name, arguments.len()) {
            let arguments = self.each(arguments, scope)?;
            let domain = self.declared_result(function, &arguments);
            return Some(Value::new(self.volatile_term(), domain));
        }
        if matches!(name, "iif" | "if") {
            let (pairs, rest) = arguments.as_chunks();
            let branches = pairs.iter().map(|&[condition, result]| (condition, result));
            return self.case(None, branches, rest.first().copied(), scope);
        }
        let arguments = self.each(arguments, scope)?;
        Some(match (name, &arguments[..]) {
            ("coalesce" | "ifnull", _) => self.coalesce(&arguments, &scope.facts),
            ("min" | "max", _) => self.extreme(name, &arguments),
            ("nullif", [value, unwanted]) => self.null_if(value, unwanted),
            ("likely" | "unlikely" | "likelihood", [value, ..]) => Value {
                column: None,
                ..value.clone().wrapped(Term::named("likely"))
            },
            _ => self.built_in(name, &arguments)?,
        })
    }

    /// An unknown function is not followed: were it an aggregate, it would change other columns.
    fn built_in(&mut self, name: &str, arguments: &[Value<'q>]) -> Followed<Value<'q>> {
        let signature = signature(name, arguments.len())?;
        let operands: Vec<_> = arguments.iter().collect();
        let mut value = Value::total(Term::named(name), signature.result, &operands);
        let needed = match signature.nulls {
            Nulls::Never | Nulls::Unknown => 0,
            Nulls::IfFirst => 1,
            Nulls::IfAny | Nulls::Sometimes => arguments.len(),
        };
        arguments.iter().take(needed).for_each(|a| value.needs(a));
        value.domain.nullable |= matches!(signature.nulls, Nulls::Sometimes | Nulls::Unknown);
        if is_volatile(name) {
            value.term = self.volatile_term();
        }
        for (argument, class) in arguments.iter().zip(signature.argument_classes()) {
            self.parameters.hint(&argument.domain, class);
        }
        if let Some(date) = DateCall::new(name, arguments) {
            if let Some((time, class)) = date.numeric_time() {
                self.parameters.relate(&time.domain, &Domain::of(class));
            }
            date.refine(&mut value);
        }
        self.refine(name, arguments, &mut value);
        Some(value)
    }

    /// The rules that depend on the arguments, which a signature cannot state.
    fn refine(&mut self, name: &str, arguments: &[Value<'q>], value: &mut Value<'q>) {
        let any_nullable = arguments.iter().any(|argument| argument.domain.nullable);
        match (name, arguments) {
            ("abs", [number]) => value.domain = number.domain.numeric(),
            ("sign", [number]) if number.domain.class.is_number() => {
                value.domain.nullable = any_nullable;
            }
            // Any part of an empty blob is NULL.
            ("substr" | "substring", [whole, ..])
                if matches!(whole.domain.class, Class::Blob | Class::Any) =>
            {
                value.domain.class = whole.domain.class;
                value.domain.nullable = true;
            }
            ("instr", [whole, part]) if whole.domain.class == Class::Blob => {
                (self.parameters).relate(&part.domain, &Domain::of(Class::Blob));
            }
            // With an empty pattern the replacement is not looked at.
            ("replace", [whole, pattern, _]) => {
                value.present = whole.present.clone().and(&pattern.present);
            }
            ("printf" | "format", [format, values @ ..]) => {
                let classes = format_classes(format.text().unwrap_or_default());
                for (value, class) in values.iter().zip(classes) {
                    self.parameters.hint(&value.domain, class);
                }
            }
            ("unicode", [text]) => {
                value.domain.nullable = text.text().is_none_or(str::is_empty);
            }
            ("current_date" | "current_timestamp", _) => value.constant = Constant::Moment(NOW),
            ("timediff", _) => {
                value.domain.nullable = arguments.iter().any(|a| year_of(a).is_none())
            }
            // Only removing the root leaves nothing.
            ("json_remove" | "jsonb_remove", [_, paths @ ..]) => {
                let spares_root = |path: &Value<'_>| path.text().is_some_and(|path| path != "$");
                value.domain.nullable = any_nullable || !paths.iter().all(spares_root);
            }
            ("json_extract" | "jsonb_extract", [_, _, _, ..]) => {
                value.domain.nullable = any_nullable;
            }
            _ => {}
        }
    }
}
