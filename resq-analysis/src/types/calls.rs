//! Calls of scalar functions, built in or the user's own.

use resq_base::encoding::Encoding;

use super::Analysis;
use super::dates::{DateCall, NOW, year_of};
use super::domain::{Class, Domain};
use super::facts::Term;
use super::scope::Scope;
use super::signatures::{Nulls, format_classes, is_volatile, signature};
use super::value::{Constant, Value};
use crate::bind::{Call, CallKind, Expr};
use crate::schema::FunctionSignature;

impl<'q> Analysis<'q, '_> {
    pub(super) fn call(&mut self, call: &'q Call, scope: &Scope) -> Option<Value<'q>> {
        match &call.kind {
            CallKind::Scalar => self.scalar(&call.name, &Vec::from_iter(&call.arguments), scope),
            CallKind::Aggregate(owner) => self.aggregate(call, *owner, scope),
            CallKind::Window(window) => self.window_call(call, window, scope),
        }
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

    pub(super) fn scalar(
        &mut self,
        name: &str,
        arguments: &[&'q Expr],
        scope: &Scope,
    ) -> Option<Value<'q>> {
        if let Some(function) = self.schema.declared_function(name, arguments.len()) {
            let arguments = self.each(arguments.iter().copied(), scope)?;
            let domain = self.declared_result(function, &arguments);
            return Some(Value::new(self.volatile_term(), domain));
        }
        if matches!(name, "iif" | "if") {
            return self.case(None, arguments, scope);
        }
        let arguments = self.each(arguments.iter().copied(), scope)?;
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

    /// A statement that calls an unknown function is not followed.
    fn built_in(&mut self, name: &str, arguments: &[Value<'q>]) -> Option<Value<'q>> {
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
        let classes = signature
            .argument_classes()
            .chain(std::iter::repeat(Class::Any));
        for (argument, class) in arguments.iter().zip(classes) {
            match class {
                Class::Any if name.starts_with("json") => {
                    self.parameters.put_in_json(&argument.domain)
                }
                _ => self.parameters.hint(&argument.domain, class),
            }
        }
        if let Some(date) = DateCall::new(name, arguments) {
            if let Some((time, class)) = date.numeric_time() {
                self.parameters.relate(&time.domain, &Domain::of(class));
            }
            date.refine(&mut value);
        }
        match (name, value.domain.class) {
            ("datetime" | "current_timestamp", _) => {
                value.domain.date_form = Some(Encoding::Sqlite)
            }
            ("julianday", _) => value.domain.date_form = Some(Encoding::Julian),
            ("unixepoch", Class::Integer) => value.domain.date_form = Some(Encoding::Unix),
            // A real would otherwise be taken for a Julian day.
            ("unixepoch", _) => value.domain.encoding = Some(Encoding::Unix),
            _ => {}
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
            ("json_extract", [_, _]) => value.domain = value.domain.clone().in_json(),
            ("json_extract" | "jsonb_extract", [_, _, _, ..]) => {
                value.domain.nullable = any_nullable;
            }
            _ => super::math::refine(name, arguments, &mut value.domain),
        }
    }
}
