//! Matches placeholders with the arguments of a macro call, and numbers them in the order in
//! which those are evaluated: as they are written, then the captured variables.

use std::collections::HashMap;
use std::ops::Range;

use resq_base::lexer::{Token, TokenKind};

use super::assignments::check_dropped_together;
use super::braces::{Braces, Optional, Role};
use super::segments::Switch;
use super::{Edit, Replacement, tokens_in};
use crate::diagnostic::{Diagnostic, Subject, did_you_mean, shorten};

/// One argument of a macro call. Those with no name come first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Argument {
    /// The `id` of `id = 1`.
    pub name: Option<String>,
    /// The string literals that it chooses among; empty for any other expression.
    pub choices: Vec<String>,
}

/// Something that the generated code evaluates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// The value of the next placeholder, from `?1` on.
    Parameter(Parameter),
    /// The `bool` of an `IF :flag`. Flags are numbered from 1, apart from other placeholders.
    Flag(Parameter),
    /// The argument at this index, which chooses a sort order.
    Sort(usize),
}

/// A placeholder, however often it appears.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    /// Its name, or `?1`, `?2` and so on.
    pub name: String,
    /// The index of its argument, or `None` to capture the variable `name`.
    pub argument: Option<usize>,
    /// Whether it stands alone in `IN (...)`, and so takes a list.
    pub list: bool,
    /// Whether it appears only in braces that have no flag, and so takes an `Option`.
    pub optional: bool,
    /// Where it first appears.
    pub range: Range<usize>,
}

/// One appearance of a placeholder.
struct Use {
    range: Range<usize>,
    /// An index into the arguments followed by the captured names.
    source: usize,
    list: bool,
    /// Whether it follows the IF in a pair of braces.
    is_flag: bool,
    /// The index of the braces that it can switch.
    switched: Option<usize>,
}

/// The inputs in order, and the edits that renumber the placeholders. Fills in the switches of
/// `braces`.
pub(super) fn bind(
    sql: &str,
    statement: &[Token<'_>],
    braces: &mut [Braces],
    arguments: &[Argument],
) -> Result<(Vec<Input>, Vec<Edit>), Diagnostic> {
    let mut sources = Sources::new(arguments)?;
    let uses = sources.uses(statement, braces)?;
    let mut uses_of = vec![Vec::new(); arguments.len() + sources.captured.len()];
    for each in &uses {
        uses_of[each.source].push(each);
    }

    let (mut inputs, mut edits) = (Vec::new(), Vec::new());
    let (mut parameters, mut flags) = (0, 0);
    let mut optionals = Vec::new();
    for (source, uses) in uses_of.iter().enumerate() {
        if is_sort(source, braces, uses)? {
            inputs.push(Input::Sort(source));
            continue;
        }
        let parameter = sources.parameter(source, uses)?;
        if is_flag(uses)? {
            flags += 1;
            add_switch(braces, uses, Switch::Flag(flags));
            inputs.push(Input::Flag(parameter));
            continue;
        }
        parameters += 1;
        edits.extend(uses.iter().map(|each| each.renumber(parameters)));
        if parameter.optional {
            add_switch(braces, uses, Switch::Given(parameters));
            optionals.extend(uses.iter().map(|each| (each.range.start, source)));
        }
        inputs.push(Input::Parameter(parameter));
    }
    for braces in &*braces {
        check_switched(braces)?;
        if let Braces::Optional(optional) = braces
            && let Role::Assignment { .. } = optional.role
        {
            let body = tokens_in(statement, &optional.body);
            check_dropped_together(sql, body, &optionals)
                .map_err(|message| Diagnostic::at(optional.range.clone(), message))?;
        }
    }
    Ok((inputs, edits))
}

fn add_switch(braces: &mut [Braces], uses: &[&Use], switch: Switch) {
    for index in uses.iter().filter_map(|each| each.switched) {
        if let Braces::Optional(Optional { switches, .. }) = &mut braces[index]
            && !switches.contains(&switch)
        {
            switches.push(switch);
        }
    }
}

fn is_flag(uses: &[&Use]) -> Result<bool, Diagnostic> {
    let is_flag = uses.iter().any(|each| each.is_flag);
    match uses.iter().find(|each| each.is_flag != is_flag) {
        Some(value) => Err(Diagnostic::at(
            value.range.clone(),
            "this placeholder is also a flag after IF, which SQLite never sees; pass the value \
             again under another name",
        )),
        None => Ok(is_flag),
    }
}

fn is_sort(source: usize, braces: &[Braces], uses: &[&Use]) -> Result<bool, Diagnostic> {
    let sorts = |b: &Braces| matches!(b, Braces::Sort { argument, .. } if *argument == source);
    match (braces.iter().any(sorts), uses.first()) {
        (true, Some(placeholder)) => Err(Diagnostic::at(
            placeholder.range.clone(),
            "this name is also that of a sort order; rename one of them",
        )),
        (is_sort, _) => Ok(is_sort),
    }
}

fn check_switched(braces: &Braces) -> Result<(), Diagnostic> {
    match braces {
        Braces::Optional(optional) if optional.switches.is_empty() => Err(Diagnostic::at(
            optional.range.clone(),
            "this could never be dropped, since its placeholders are also needed outside these \
             braces; give it a placeholder of its own, or end it with `IF :flag`",
        )),
        _ => Ok(()),
    }
}

impl Use {
    fn renumber(&self, number: usize) -> Edit {
        let with = if self.list {
            Replacement::List(number)
        } else {
            Replacement::Text(format!("?{number}"))
        };
        let range = self.range.clone();
        Edit { range, with }
    }
}

/// Where the values of placeholders come from.
struct Sources<'a> {
    arguments: &'a [Argument],
    positional: usize,
    /// The highest position so far; as in SQLite, `?` takes the next one.
    highest: usize,
    captured: Vec<&'a str>,
    /// The source of each name so far.
    by_name: HashMap<&'a str, usize>,
}

impl<'a> Sources<'a> {
    fn new(arguments: &'a [Argument]) -> Result<Self, Diagnostic> {
        let positional = arguments.iter().take_while(|a| a.name.is_none()).count();
        let mut by_name = HashMap::new();
        for (index, argument) in arguments.iter().enumerate().skip(positional) {
            let message = match &argument.name {
                None => "an argument with no name must come before the named ones".to_owned(),
                Some(name) if by_name.insert(name.as_str(), index).is_some() => {
                    format!("the argument `{name}` is given twice; remove one")
                }
                Some(_) => continue,
            };
            return Err(Diagnostic::about(Subject::Argument(index), message));
        }
        Ok(Self {
            arguments,
            positional,
            highest: 0,
            captured: Vec::new(),
            by_name,
        })
    }

    fn uses(&mut self, statement: &[Token<'a>], braces: &[Braces]) -> Result<Vec<Use>, Diagnostic> {
        let placeholders =
            (statement.iter().enumerate()).filter(|(_, t)| t.kind == TokenKind::Placeholder);
        let describe = |(index, token): (usize, &Token<'a>)| {
            let list = resq_base::is_alone_in_list(statement, index);
            let around = braces.iter().position(|b| b.range().contains(&token.start));
            let flag = around.and_then(|index| match &braces[index] {
                Braces::Optional(optional) => optional.flag,
                Braces::Sort { .. } => None,
            });
            let is_flag = flag == Some(token.start);
            Ok(Use {
                range: token.range(),
                source: self.source_of(token)?,
                list,
                is_flag,
                switched: around.filter(|_| is_flag || flag.is_none()),
            })
        };
        placeholders.map(describe).collect()
    }

    fn source_of(&mut self, placeholder: &Token<'a>) -> Result<usize, Diagnostic> {
        let name = &placeholder.text[1..];
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            return self.position_of(placeholder);
        }
        Ok(*self.by_name.entry(name).or_insert_with(|| {
            self.captured.push(name);
            self.arguments.len() + self.captured.len() - 1
        }))
    }

    fn position_of(&mut self, placeholder: &Token<'_>) -> Result<usize, Diagnostic> {
        let position = match &placeholder.text[1..] {
            "" => self.highest + 1,
            digits => digits.parse().unwrap_or(usize::MAX),
        };
        self.highest = self.highest.max(position);
        let message = match (position, self.positional) {
            (0, _) => "placeholders are numbered from `?1`".to_owned(),
            (position, given) if position <= given => return Ok(position - 1),
            (_, 0) => "no argument for this placeholder; pass one after the SQL, or write \
                       `:name` to capture a variable"
                .to_owned(),
            (_, given) => format!(
                "no argument for this placeholder, as only {given} {} given by position; pass \
                 another, or write `:name` to capture a variable",
                if given == 1 { "is" } else { "are" }
            ),
        };
        Err(Diagnostic::at(placeholder.range(), message))
    }

    fn parameter(&self, source: usize, uses: &[&Use]) -> Result<Parameter, Diagnostic> {
        let Some(first) = uses.first() else {
            return Err(self.unused(source));
        };
        if let Some(other) = uses.iter().find(|other| other.list != first.list) {
            return Err(Diagnostic::at(
                other.range.clone(),
                "a placeholder alone in `IN (...)` is a list, and this one is also used as a \
                 single value; use two placeholders, or `=` in place of IN",
            ));
        }
        let name = match self.arguments.get(source) {
            Some(argument) => (argument.name.clone()).unwrap_or_else(|| format!("?{}", source + 1)),
            None => self.captured[source - self.arguments.len()].to_owned(),
        };
        Ok(Parameter {
            name,
            argument: (source < self.arguments.len()).then_some(source),
            list: first.list,
            optional: uses.iter().all(|each| each.switched.is_some()),
            range: first.range.clone(),
        })
    }

    fn unused(&self, index: usize) -> Diagnostic {
        let message = match (&self.arguments[index].name, self.captured.first()) {
            (Some(name), _) => {
                let way_out = did_you_mean(name, &self.captured)
                    .unwrap_or_else(|| format!("remove it, or write `:{name}` in the SQL"));
                format!("the argument `{name}` is never used; {way_out}")
            }
            (None, Some(name)) => format!(
                "this argument is never used; to give it to `:{0}`, write `{0} = ...`",
                shorten(name)
            ),
            (None, None) => format!(
                "this argument is never used; remove it, or write `?{}` in the SQL",
                index + 1
            ),
        };
        Diagnostic::about(Subject::Argument(index), message)
    }
}
