//! The text of run-time SQL that has names, lists or several fragments.
//!
//! Arguments stay in the order in which they were bound. Each placeholder is rewritten to the
//! number of its argument, so fragments can be joined however they number their own.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use resq_base::lexer::{Token, TokenKind, tokens};

/// SQLite's limit on the number of a placeholder.
const MOST_PARAMETERS: usize = 32_766;

#[derive(Clone, Default)]
pub(super) struct Draft {
    text: String,
    placeholders: Vec<Placeholder>,
    /// Fragment by fragment, in the order of SQLite's numbering.
    parameters: Vec<Parameter>,
    /// Every parameter before this one is bound.
    bound_until: usize,
    /// The first mistake, which is reported when the statement runs.
    mistake: Option<String>,
}

/// One appearance of a parameter.
#[derive(Clone)]
struct Placeholder {
    range: Range<usize>,
    parameter: usize,
    is_alone_in_list: bool,
}

#[derive(Clone, Default)]
struct Parameter {
    name: Option<String>,
    binding: Option<Binding>,
}

/// The argument of a parameter.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    /// Counted from zero.
    pub(super) argument: usize,
    pub(super) is_list: bool,
}

impl Draft {
    pub(super) fn new(text: &str) -> Self {
        // A line comment at the end must not swallow the next fragment.
        let end = if text.contains("--") { "\n" } else { " " };
        let mut draft = Self {
            text: format!("{text}{end}"),
            ..Self::default()
        };
        let probe = format!("{text}\n;");
        let all: Vec<_> = tokens(&probe).collect();
        if all.last().is_none_or(|last| last.start < text.len()) {
            draft.fail("a fragment of SQL must close its quotes and comments".into());
        }
        let mut named = HashMap::new();
        for (index, token) in all.iter().enumerate() {
            if token.kind == TokenKind::Placeholder
                && let Some(parameter) = draft.parameter_of(token, &mut named)
            {
                draft.placeholders.push(Placeholder {
                    range: token.range(),
                    parameter,
                    is_alone_in_list: resq_base::is_alone_in_list(&all, index),
                });
            }
        }
        draft
    }

    fn parameter_of<'t>(
        &mut self,
        token: &Token<'t>,
        named: &mut HashMap<&'t str, usize>,
    ) -> Option<usize> {
        let (label, next) = (&token.text[1..], self.parameters.len());
        if !label.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(*named.entry(label).or_insert_with(|| {
                let (name, binding) = (Some(label.to_owned()), None);
                self.parameters.push(Parameter { name, binding });
                next
            }));
        }
        let number = if label.is_empty() {
            Some(next + 1)
        } else {
            label.parse().ok()
        };
        let Some(number @ 1..=MOST_PARAMETERS) = number else {
            self.fail(format!(
                "placeholders are numbered from 1 to {MOST_PARAMETERS}"
            ));
            return None;
        };
        if !token.text.starts_with('?') && number > next + 1 {
            self.fail(format!(
                "SQLite would not number `{}` by its digits; write `?{number}`",
                token.text
            ));
        }
        self.parameters
            .resize(next.max(number), Parameter::default());
        Some(number - 1)
    }

    /// Binds the first parameter that has no argument.
    pub(super) fn bind_next(&mut self, binding: Binding) {
        while let Some(parameter) = self.parameters.get_mut(self.bound_until) {
            self.bound_until += 1;
            if parameter.binding.is_none() {
                return parameter.binding = Some(binding);
            }
        }
        self.fail(format!(
            "no placeholder is left for argument {}",
            binding.argument + 1
        ));
    }

    /// Binds each parameter of this name that has no argument.
    pub(super) fn bind_named(&mut self, name: &str, binding: Binding) {
        let name = name.strip_prefix([':', '@', '$']).unwrap_or(name);
        let mut is_used = false;
        for parameter in &mut self.parameters {
            if parameter.binding.is_none() && parameter.name.as_deref() == Some(name) {
                (parameter.binding, is_used) = (Some(binding), true);
            }
        }
        if !is_used {
            self.fail(format!(
                "the SQL has no placeholder `:{name}` that is still unbound"
            ));
        }
    }

    /// Adds `next`, whose arguments follow the `arguments` that this one has.
    pub(super) fn append(&mut self, next: Self, arguments: usize) {
        let (offset, parameters) = (self.text.len(), self.parameters.len());
        self.text.push_str(&next.text);
        self.placeholders
            .extend(next.placeholders.into_iter().map(|each| Placeholder {
                range: each.range.start + offset..each.range.end + offset,
                parameter: each.parameter + parameters,
                ..each
            }));
        self.parameters.extend(next.parameters);
        for binding in self.parameters[parameters..]
            .iter_mut()
            .flat_map(|each| &mut each.binding)
        {
            binding.argument += arguments;
        }
        self.mistake = self.mistake.take().or(next.mistake);
    }

    pub(super) fn fail(&mut self, mistake: String) {
        self.mistake.get_or_insert(mistake);
    }

    /// The text as it was written.
    pub(super) fn text(&self) -> &str {
        self.text.trim_end()
    }

    /// The text to prepare, or what is wrong.
    pub(super) fn render(&self) -> Result<String, String> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let (mut sql, mut position) = (String::new(), 0);
        for (index, placeholder) in self.placeholders.iter().enumerate() {
            let Range { start, end } = placeholder.range;
            let which = || format!("placeholder {}, `{}`,", index + 1, &self.text[start..end]);
            let binding = self.parameters[placeholder.parameter].binding;
            let Binding { argument, is_list } =
                binding.ok_or_else(|| format!("{} is not bound", which()))?;
            if is_list && !placeholder.is_alone_in_list {
                return Err(format!(
                    "{} is bound to a list, so it must stand alone in `IN (...)` within its fragment",
                    which()
                ));
            }
            sql.push_str(&self.text[position..start]);
            let _ = match is_list {
                true => write!(sql, "{}", resq_base::select_list(argument + 1)),
                false => write!(sql, "?{}", argument + 1),
            };
            position = end;
        }
        Ok(sql + self.text[position..].trim_end())
    }
}
