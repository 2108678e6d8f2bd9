//! What stands in braces: optional filters and assignments, `{owner = :owner}` or
//! `{owner IS NULL IF :unowned}`, and sort orders, `ORDER BY {order}`.
//!
//! Each may stand only where swapping it leaves the rest of the statement meaning the same. That
//! is why checking a few combinations vouches for all of them.

use std::ops::Range;

use resq_base::lexer::{Token, TokenKind, tokens};

use super::assignments::{SetList, assigned_columns};
use super::segments::Switch;
use super::{Argument, is_any_word};
use crate::diagnostic::{Diagnostic, Subject};

/// Words that continue an expression after an operand, other than AND and OR.
pub(super) const OPERATORS: &[&str] = &[
    "BETWEEN", "COLLATE", "ESCAPE", "GLOB", "IN", "IS", "ISNULL", "LIKE", "MATCH", "NOT",
    "NOTNULL", "REGEXP",
];
/// Words that can follow the terms of an ORDER BY.
const AFTER_ORDER_BY: &[&str] = &["GROUPS", "LIMIT", "ON", "RANGE", "RETURNING", "ROWS"];

/// A pair of braces; the range includes both.
pub(super) enum Braces {
    Optional(Optional),
    Sort {
        range: Range<usize>,
        argument: usize,
    },
}

/// SQL that is kept or dropped at run time.
pub(super) struct Optional {
    pub(super) range: Range<usize>,
    /// The SQL between the braces, without any `IF :flag`.
    pub(super) body: Range<usize>,
    /// Where the placeholder of its `IF :flag` starts.
    pub(super) flag: Option<usize>,
    pub(super) role: Role,
    /// What must all be on for it to be kept.
    pub(super) switches: Vec<Switch>,
}

pub(super) enum Role {
    Filter,
    Assignment { columns: Vec<String> },
}

impl Braces {
    pub(super) fn range(&self) -> &Range<usize> {
        let (Self::Optional(Optional { range, .. }) | Self::Sort { range, .. }) = self;
        range
    }
}

impl Role {
    /// SQL for the same place from which inference can conclude nothing.
    pub(super) fn unknown(&self) -> String {
        match self {
            Self::Filter => "(nullif(random(), 0))".to_owned(),
            Self::Assignment { columns } => format!(" {} = NULL ", columns.join(" = NULL, ")),
        }
    }
}

/// What is known of the tokens so far at one depth of parentheses.
#[derive(Default)]
struct Level {
    in_order_by: bool,
    open_betweens: usize,
    /// Whether the last AND belonged to a BETWEEN.
    closed_between: bool,
}

impl Level {
    fn advance(&mut self, token: &Token<'_>) {
        if token.is_word("ORDER") {
            self.in_order_by = true;
        } else if token.is_word("LIMIT") {
            self.in_order_by = false;
        } else if token.is_word("BETWEEN") {
            self.open_betweens += 1;
        } else if token.is_word("AND") {
            self.closed_between = self.open_betweens > 0;
            self.open_betweens = self.open_betweens.saturating_sub(1);
        }
    }
}

/// Every pair of braces in order. The switches are left for the caller to fill.
pub(super) fn find(
    statement: &[Token<'_>],
    set_lists: &[SetList],
    arguments: &[Argument],
) -> Result<Vec<Braces>, Diagnostic> {
    let (mut level, mut outer) = (Level::default(), Vec::new());
    let mut found = Vec::new();
    let mut index = 0;
    while let Some(token) = statement.get(index) {
        if token.is_symbol('{') {
            let close = index + closing_brace(&statement[index..])?;
            let site = Site {
                before: statement[..index].last(),
                inside: &statement[index + 1..close],
                after: statement.get(close + 1),
                range: token.start..statement[close].range().end,
            };
            let mut items = set_lists.iter().flat_map(|list| &list.items);
            let is_assignment = items.any(|item| item.range == site.range);
            found.push(site.classify(&level, is_assignment, arguments)?);
            index = close;
        } else if token.is_symbol('}') {
            return Err(Diagnostic::at(token.range(), "this `}` has no `{`"));
        } else if token.is_symbol('(') {
            outer.push(std::mem::take(&mut level));
        } else if token.is_symbol(')') {
            level = outer.pop().unwrap_or_default();
        } else {
            level.advance(token);
        }
        index += 1;
    }
    Ok(found)
}

/// The index of the brace that closes the one that `tokens` starts with.
fn closing_brace(tokens: &[Token<'_>]) -> Result<usize, Diagnostic> {
    let is_brace = |token: &Token<'_>| token.is_symbol('{') || token.is_symbol('}');
    match tokens.iter().enumerate().skip(1).find(|(_, t)| is_brace(t)) {
        Some((index, brace)) if brace.is_symbol('}') => Ok(index),
        Some((_, brace)) => Err(Diagnostic::at(
            brace.range(),
            "braces cannot be nested; close the earlier `{` first",
        )),
        None => Err(Diagnostic::at(tokens[0].range(), "this `{` has no `}`")),
    }
}

/// A pair of braces with its neighbours.
struct Site<'t, 'a> {
    before: Option<&'t Token<'a>>,
    inside: &'t [Token<'a>],
    after: Option<&'t Token<'a>>,
    range: Range<usize>,
}

impl Site<'_, '_> {
    fn classify(
        &self,
        level: &Level,
        is_assignment: bool,
        arguments: &[Argument],
    ) -> Result<Braces, Diagnostic> {
        let range = self.range.clone();
        match self.inside {
            [name] if name.kind == TokenKind::Word && level.in_order_by => {
                self.check_sort_position()?;
                let argument = self.sort_argument(name.text, arguments)?;
                Ok(Braces::Sort { range, argument })
            }
            [name] if name.kind == TokenKind::Word => Err(self.mistake(format!(
                "no fragment `{}` under `[fragments]` in resq.toml; a value is written `:name`",
                name.text
            ))),
            [.., _, keyword, name] if keyword.is_word("IF") && name.kind == TokenKind::Word => {
                let message = format!("a flag is a placeholder; write `IF :{}`", name.text);
                Err(Diagnostic::at(name.range(), message))
            }
            inside if inside.iter().any(|t| t.kind == TokenKind::Placeholder) => {
                self.optional(level, is_assignment).map(Braces::Optional)
            }
            _ => Err(self.mistake(
                "braces hold SQL that can be dropped: give it a placeholder that takes an \
                 `Option`, `{owner = :owner}`, or end it with a `bool`, `{owner IS NULL IF :flag}`",
            )),
        }
    }

    fn optional(&self, level: &Level, is_assignment: bool) -> Result<Optional, Diagnostic> {
        let (body, end, flag) = match self.inside {
            [body @ .., keyword, flag]
                if keyword.is_word("IF") && flag.kind == TokenKind::Placeholder =>
            {
                (body, keyword.start, Some(flag.start))
            }
            inside => (inside, self.range.end - 1, None),
        };
        if !is_balanced(body) {
            return Err(self.mistake("the parentheses in these braces do not match"));
        }
        let role = if is_assignment {
            let message = "in SET, braces hold whole assignments, such as `{title = :title}`";
            let columns = assigned_columns(body).ok_or_else(|| self.mistake(message))?;
            Role::Assignment { columns }
        } else {
            self.check_filter(level)?;
            Role::Filter
        };
        Ok(Optional {
            range: self.range.clone(),
            body: self.range.start + 1..end,
            flag,
            role,
            switches: Vec::new(),
        })
    }

    fn check_filter(&self, level: &Level) -> Result<(), Diagnostic> {
        if let Some(equals) = self.before.filter(|token| token.is_symbol('=')) {
            return Err(Diagnostic::at(
                equals.start..self.range.end,
                "put the braces around the whole condition or assignment, as in `{title = :title}`",
            ));
        }
        let follows = |words| self.before.is_some_and(|token| is_any_word(token, words));
        let precedes = |words| self.after.is_some_and(|token| is_any_word(token, words));
        let is_whole_operand = !precedes(OPERATORS)
            && self.after.is_none_or(|token| {
                token.kind == TokenKind::Word || token.is_symbol(')') || token.is_symbol(',')
            });
        // Only in a conjunction is a true condition the same as none.
        let is_conjunct = if follows(&["AND"]) {
            !level.closed_between
        } else if follows(&["WHERE", "ON", "HAVING"]) {
            !precedes(&["OR"])
        } else {
            let opens = follows(&["OR"]) || self.before.is_some_and(|token| token.is_symbol('('));
            opens && precedes(&["AND"])
        };
        if is_whole_operand && is_conjunct {
            return Ok(());
        }
        Err(self.mistake(
            "an optional filter is a whole condition of WHERE, ON or HAVING, joined to others by \
             AND; move any NOT, OR or other operator inside the braces",
        ))
    }

    fn check_sort_position(&self) -> Result<(), Diagnostic> {
        let starts_term = (self.before).is_some_and(|t| t.is_word("BY") || t.is_symbol(','));
        let ends_term = (self.after)
            .is_none_or(|t| t.is_symbol(',') || t.is_symbol(')') || is_any_word(t, AFTER_ORDER_BY));
        if starts_term && ends_term {
            return Ok(());
        }
        Err(self.mistake(
            "a sort order stands for whole terms of ORDER BY; put the column and its direction \
             together in each choice, such as \"name DESC\"",
        ))
    }

    fn sort_argument(&self, name: &str, arguments: &[Argument]) -> Result<usize, Diagnostic> {
        let example = format!("`{name} = match sort {{ Sort::Name => \"name\", ... }}`");
        let Some(argument) = arguments
            .iter()
            .position(|a| a.name.as_deref() == Some(name))
        else {
            return Err(self.mistake(format!(
                "no argument gives the sort order `{name}`; add {example}"
            )));
        };
        if arguments[argument].choices.is_empty() {
            return Err(Diagnostic::about(
                Subject::Argument(argument),
                format!(
                    "a sort order is a `match` or an `if` with a string literal in every branch, \
                     so that each can be checked: {example}"
                ),
            ));
        }
        for (choice, sql) in arguments[argument].choices.iter().enumerate() {
            let subject = Subject::Choice { argument, choice };
            check_choice(sql).map_err(|message| Diagnostic::about(subject, message))?;
        }
        Ok(argument)
    }

    fn mistake(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.range.clone(), message)
    }
}

fn check_choice(sql: &str) -> Result<(), &'static str> {
    let terms: Vec<_> = tokens(sql).collect();
    if terms.iter().any(|t| t.kind == TokenKind::Placeholder) {
        return Err(
            "a sort order cannot hold a placeholder; select the expression under a name, and \
             sort by that name",
        );
    }
    let mut outermost = depths(&terms).filter(|(depth, _)| *depth == 0);
    let leaves_clause = outermost.any(|(_, t)| t.is_symbol(';') || t.is_word("LIMIT"));
    if terms.is_empty() || leaves_clause || !is_balanced(&terms) {
        return Err(
            "a sort order is one or more whole terms of ORDER BY, such as \"name, id DESC\"",
        );
    }
    Ok(())
}

fn is_balanced(tokens: &[Token<'_>]) -> bool {
    let mut last = 0;
    let never_negative = depths(tokens).all(|(depth, _)| {
        last = depth;
        depth >= 0
    });
    never_negative && last == 0
}

/// Each token, with the depth of parentheses just after it.
fn depths<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (isize, &'t Token<'a>)> {
    tokens.iter().scan(0, |depth, token| {
        *depth += isize::from(token.is_symbol('(')) - isize::from(token.is_symbol(')'));
        Some((*depth, token))
    })
}
