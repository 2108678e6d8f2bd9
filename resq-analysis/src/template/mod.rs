//! Finds what resq adds to SQL (named placeholders, lists, optional filters and assignments, sort
//! orders, fragments and overrides) and edits the user's text in place to give SQL that SQLite reads.

mod assignments;
mod braces;
mod children;
mod columns;
mod fragments;
mod inputs;
mod kept_filters;
mod paging;
mod render;
mod segments;

use std::ops::Range;

use resq_base::lexer::{Token, in_word, tokens};

use crate::diagnostic::{Diagnostic, Subject};
use crate::schema::Schema;
use assignments::SetList;
use braces::{Braces, Optional};
pub(crate) use children::{Child, is_unnamed, wide_subquery};
pub use columns::Override;
pub(crate) use columns::ResultLists;
pub use fragments::Expansion;
pub use inputs::{Argument, Input, Parameter};
pub(crate) use render::{Filters, Rendered, Variant};
pub use segments::{Segment, Switch};

/// One statement as the user wrote it, matched with the arguments of the macro call.
pub(crate) struct Template<'a> {
    sql: &'a str,
    arguments: &'a [Argument],
    braces: Vec<Braces>,
    set_lists: Vec<SetList>,
    /// In the order of their ranges, which do not overlap.
    edits: Vec<Edit>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) result_lists: ResultLists<'a>,
    /// In the order of their `{`.
    pub(crate) children: Vec<Child<'a>>,
}

/// A replacement for some bytes of the user's text.
struct Edit {
    range: Range<usize>,
    with: Replacement,
}

enum Replacement {
    Text(String),
    /// The placeholder with this number, alone in `IN (...)`.
    List(usize),
}

impl<'a> Template<'a> {
    pub(crate) fn parse(
        sql: &'a str,
        arguments: &'a [Argument],
        schema: &Schema,
    ) -> Result<Self, Diagnostic> {
        if let Some(at) = sql.find('\0') {
            let message = "SQL cannot hold a NUL character; bind the text, or write `char(0)`";
            return Err(Diagnostic::at(at..at + 1, message));
        }
        let all: Vec<_> = tokens(sql).collect();
        let statement = &mut only_statement(&all)?.to_vec();
        let children = children::find(statement)?;
        let set_lists = assignments::set_lists(statement);
        let mut braces = braces::find(statement, &set_lists, arguments)?;
        let (inputs, mut edits) = inputs::bind(sql, statement, &mut braces, arguments)?;
        let result_lists = ResultLists::find(sql, statement);
        edits.extend(result_lists.strip_overrides(statement, schema)?);
        for child in &children {
            edits.extend(child.edits());
            edits.extend(
                child
                    .list
                    .strip_overrides(&statement[child.tokens.clone()], schema)?,
            );
        }
        edits.sort_by_key(|edit| edit.range.start);
        Ok(Self {
            sql,
            arguments,
            braces,
            set_lists,
            edits,
            inputs,
            result_lists,
            children,
        })
    }

    /// Whether it has an optional filter or assignment.
    pub(crate) fn has_optional_parts(&self) -> bool {
        self.optionals().next().is_some()
    }

    fn optionals(&self) -> impl Iterator<Item = &Optional> {
        self.braces.iter().filter_map(|braces| match braces {
            Braces::Optional(optional) => Some(optional),
            Braces::Sort { .. } => None,
        })
    }

    /// The arguments that choose a sort order.
    pub(crate) fn sorts(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Sort(argument) => Some(*argument),
            Input::Parameter(_) | Input::Flag(_) => None,
        })
    }

    /// Each sort order but the first of each argument, as that argument and the choice.
    pub(crate) fn other_choices(&self) -> impl Iterator<Item = (usize, usize)> {
        self.sorts().flat_map(|argument| {
            (1..self.arguments[argument].choices.len()).map(move |choice| (argument, choice))
        })
    }

    /// Where the expression stands that SQLite calls `name` for want of an alias.
    pub(crate) fn unnamed_columns(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        let is_word = name.bytes().all(in_word);
        let is_number = name.starts_with(|c: char| c.is_ascii_digit());
        let expressions = (!is_word || is_number).then(|| self.result_lists.all_columns());
        expressions.into_iter().flatten().filter(move |range| {
            let spelled = self.render_range(range.clone(), Variant::FULL).sql;
            let spelled = tokens(&spelled).map(|token| token.text);
            spelled.eq(tokens(name).map(|token| token.text))
        })
    }

    /// SQLite names an expression by its text, and the engine checks names. So one whose text
    /// differs at run time is given an alias. Returns whether there was such a column.
    pub(crate) fn name_varying_columns(&mut self, names: &[String]) -> bool {
        let unnamed = names.iter().flat_map(|name| self.unnamed_columns(name));
        let mut ends: Vec<_> = (unnamed.filter(|range| self.varies(range)))
            .map(|range| range.end)
            .collect();
        ends.sort_unstable();
        ends.dedup();
        let aliases = ends.iter().enumerate().map(|(index, end)| Edit {
            range: *end..*end,
            with: Replacement::Text(format!(" AS \"expression {}\" ", index + 1)),
        });
        self.edits.extend(aliases);
        self.edits.sort_by_key(|edit| edit.range.start);
        !ends.is_empty()
    }

    fn varies(&self, range: &Range<usize>) -> bool {
        let lists = (self.edits.iter()).filter(|edit| matches!(edit.with, Replacement::List(_)));
        (lists.map(|edit| &edit.range))
            .chain(self.braces.iter().map(Braces::range))
            .any(|hole| range.contains(&hole.start))
    }
}

/// The tokens of the one statement in `all`, without the semicolons around it.
fn only_statement<'t, 'a>(all: &'t [Token<'a>]) -> Result<&'t [Token<'a>], Diagnostic> {
    let Some(start) = all.iter().position(|token| !token.is_symbol(';')) else {
        return Err(Diagnostic::about(
            Subject::Sql,
            "the query holds no SQL statement",
        ));
    };
    let all = &all[start..];
    let is_trigger = all[0].is_word("CREATE") && all.iter().take(3).any(|t| t.is_word("TRIGGER"));
    let ends_statement = |index: &usize| match &all[..=*index] {
        [.., before, end, last] if is_trigger => {
            before.is_symbol(';') && end.is_word("END") && last.is_symbol(';')
        }
        _ => all[*index].is_symbol(';'),
    };
    let (statement, rest) = all.split_at((0..all.len()).find(ends_statement).unwrap_or(all.len()));
    match rest.iter().find(|token| !token.is_symbol(';')) {
        None => Ok(statement),
        Some(second) => Err(Diagnostic::at(
            second.range(),
            "a query is one statement, and a second starts here; give each its own `query!` in a \
             transaction, or use `execute_script`",
        )),
    }
}

fn is_any_word(token: &Token<'_>, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| token.is_word(keyword))
}

/// The tokens that start within `range` of the text.
fn tokens_in<'t, 'a>(tokens: &'t [Token<'a>], range: &Range<usize>) -> &'t [Token<'a>] {
    let index = |offset| tokens.partition_point(|token| token.start < offset);
    &tokens[index(range.start)..index(range.end)]
}

/// Splits `tokens` into single ones and whole pairs of parentheses or braces. No group is empty.
fn groups<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut depth = 0_usize;
    let ends_group = |token: &Token<'_>| {
        if token.is_symbol('(') || token.is_symbol('{') {
            depth += 1;
        } else if token.is_symbol(')') || token.is_symbol('}') {
            depth = depth.saturating_sub(1);
        }
        depth == 0
    };
    tokens.split_inclusive(ends_group).collect()
}
