//! Replaces each `{name}` in a query with the fragment of SQL that `resq.toml` gives that name.

use std::collections::BTreeMap;
use std::ops::Range;

use resq_base::lexer::{Token, TokenKind, tokens};
use rusqlite::Connection;

use super::assignments::set_lists;
use super::braces::OPERATORS;
use super::{Argument, groups, is_any_word};
use crate::diagnostic::{Diagnostic, did_you_mean, excerpt};

/// Fragments that each use another several times would grow without bound.
const MOST_USES: usize = 500;

/// A query's text with its fragments in place, and the way back to what was written.
#[derive(Debug, Clone)]
pub struct Expansion {
    written: String,
    text: String,
    /// In the order of their ranges; one that holds another comes before it.
    uses: Vec<Use>,
}

/// One fragment in the text.
#[derive(Debug, Clone)]
struct Use {
    name: String,
    range: Range<usize>,
    /// The `{name}` in the query as it was written; `None` inside another fragment.
    reference: Option<Range<usize>>,
}

impl Expansion {
    /// A query before any fragment is put in.
    pub fn new(mut sql: String) -> Self {
        for offset in resq_base::lexer::lone_returns_in_comments(&sql) {
            sql.replace_range(offset..=offset, "\n");
        }
        Self {
            written: sql.clone(),
            text: sql,
            uses: Vec::new(),
        }
    }

    /// The SQL to check. The ranges of diagnostics refer to it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line where `range` of the text starts, as it was written, with a caret. `file` is where
    /// the query is from.
    pub fn excerpt(&self, range: &Range<usize>, file: Option<&str>) -> String {
        let innermost = (self.uses.iter()).rfind(|each| each.range.contains(&range.start));
        let Some(Use {
            name, range: of, ..
        }) = innermost
        else {
            let written = self.written_offset(range.start)..self.written_offset(range.end);
            return excerpt(&self.written, &written, file);
        };
        let inside = range.start - of.start..range.end - of.start;
        let place = format!("the fragment `{name}` of resq.toml");
        excerpt(&self.text[of.clone()], &inside, Some(&place))
    }

    /// The message of `mistake`, then the line at fault.
    pub fn render(&self, mistake: &Diagnostic, file: Option<&str>) -> String {
        match &mistake.range {
            Some(range) => format!("{}\n{}", mistake.message, self.excerpt(range, file)),
            None => mistake.message.clone(),
        }
    }

    /// Puts in every fragment. A sort order among `arguments` hides a fragment of its name.
    pub(crate) fn expand(
        &mut self,
        fragments: &BTreeMap<String, String>,
        arguments: &[Argument],
        connection: &Connection,
    ) -> Result<(), Diagnostic> {
        let is_sort = |name: &str| {
            (arguments.iter()).any(|a| a.name.as_deref() == Some(name) && !a.choices.is_empty())
        };
        let mut position = 0;
        while let Some((name, range)) = next_reference(&self.text, position) {
            position = range.end;
            match fragments.get(&name) {
                _ if is_sort(&name) => {}
                Some(sql) => {
                    position = range.start;
                    self.insert(name, sql, range, connection)?;
                }
                None => {
                    if let Some(suggestion) = did_you_mean(&name, fragments.keys()) {
                        let message = format!("no fragment `{name}` in resq.toml; {suggestion}");
                        return Err(Diagnostic::at(range, message));
                    }
                }
            }
        }
        Ok(())
    }

    fn insert(
        &mut self,
        name: String,
        sql: &str,
        at: Range<usize>,
        connection: &Connection,
    ) -> Result<(), Diagnostic> {
        let holds_it = |each: &Use| each.range.contains(&at.start);
        let fault = if (self.uses.iter()).any(|each| holds_it(each) && each.name == name) {
            Some(format!("the fragment `{name}` contains itself"))
        } else if self.uses.len() == MOST_USES {
            Some(format!("a query can use at most {MOST_USES} fragments"))
        } else {
            tokens(sql).find(is_positional).map(|placeholder| {
                let placeholder = placeholder.text;
                format!("the fragment `{name}` holds `{placeholder}`; give it a name, as in `:id`")
            })
        };
        if let Some(message) = fault {
            return Err(Diagnostic::at(at, message));
        }

        let is_wrapped =
            !is_assignment(&self.text, at.start) && has_loose_operator(sql, connection);
        let (open, close) = if is_wrapped { ("(", ")") } else { (" ", " ") };
        // A comment at the end would swallow what follows.
        let sql = sql.trim();
        let ends_in_comment = tokens(sql).last().map_or(0, |t| t.range().end) < sql.len();
        let line_end = if ends_in_comment { "\n" } else { "" };
        let spelled = format!("{open}{sql}{line_end}{close}");

        let is_nested = self.uses.iter().any(holds_it);
        let reference = self.written_offset(at.start)..self.written_offset(at.start) + at.len();
        for outer in self.uses.iter_mut().filter(|each| holds_it(each)) {
            outer.range.end = outer.range.end - at.len() + spelled.len();
        }
        self.uses.push(Use {
            name,
            range: at.start..at.start + spelled.len(),
            reference: (!is_nested).then_some(reference),
        });
        self.text.replace_range(at, &spelled);
        Ok(())
    }

    /// Where an offset of the text that is outside any fragment stands in the query as written.
    fn written_offset(&self, offset: usize) -> usize {
        let before = (self.uses.iter().rev()).filter(|each| each.range.end <= offset);
        let mut ends = before.filter_map(|each| Some((each.range.end, each.reference.clone()?)));
        (ends.next()).map_or(offset, |(end, reference)| reference.end + offset - end)
    }
}

/// The first `{name}` of `sql` from `position` on.
fn next_reference(sql: &str, position: usize) -> Option<(String, Range<usize>)> {
    let rest: Vec<_> = tokens(&sql[position..]).collect();
    let found = (rest.windows(3))
        .find(|t| t[0].is_symbol('{') && t[1].kind == TokenKind::Word && t[2].is_symbol('}'))?;
    let range = position + found[0].start..position + found[2].range().end;
    Some((found[1].text.to_owned(), range))
}

/// A fragment cannot know how many arguments come before its own.
fn is_positional(token: &Token<'_>) -> bool {
    token.kind == TokenKind::Placeholder && token.text[1..].bytes().all(|b| b.is_ascii_digit())
}

/// Whether the braces at `offset` start an assignment of a SET list, where `a = 1` is no comparison.
fn is_assignment(sql: &str, offset: usize) -> bool {
    let is_brace = |token: &Token<'_>| token.is_symbol('{') || token.is_symbol('}');
    let statement: Vec<_> = tokens(sql).filter(|token| !is_brace(token)).collect();
    let name = statement.iter().find(|token| token.start > offset);
    let mut items = set_lists(&statement).into_iter().flat_map(|l| l.items);
    items.any(|item| Some(item.range.start) == name.map(|name| name.start))
}

/// Whether `sql` is one expression that an operator beside it could split, as AND would `a OR b`.
fn has_loose_operator(sql: &str, connection: &Connection) -> bool {
    let all: Vec<_> = tokens(sql).collect();
    let is_operator = |group: &&[Token<'_>]| match group {
        [token] if token.kind == TokenKind::Symbol => !token.is_symbol('.'),
        [token] => is_any_word(token, &["AND", "OR"]) || is_any_word(token, OPERATORS),
        _ => false,
    };
    if !groups(&all).iter().any(is_operator) {
        return false;
    }
    // SQLite parses the whole statement before it looks for the names in it.
    let probe = format!("SELECT CASE WHEN {}\nTHEN 1 END", without_braces(sql, &all));
    let refusal = connection.prepare(&probe).err().map(|e| e.to_string());
    !refusal.is_some_and(|text| text.contains("syntax error") || text.contains("incomplete input"))
}

/// `sql` with a name in place of each pair of braces.
fn without_braces(sql: &str, all: &[Token<'_>]) -> String {
    let (mut plain, mut position, mut depth) = (String::new(), 0, 0_usize);
    for token in all {
        if token.is_symbol('{') {
            if depth == 0 {
                plain = plain + &sql[position..token.start] + " x ";
            }
            depth += 1;
        } else if token.is_symbol('}') && depth > 0 {
            depth -= 1;
            position = token.range().end;
        }
    }
    plain + &sql[position..]
}
