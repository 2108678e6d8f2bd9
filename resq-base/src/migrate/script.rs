//! A file's text as statements.

use std::borrow::Cow;

use super::{MigrationError, Result};
use crate::lexer::{Token, tokens};

/// The text of a migration, the same whichever system saved it.
pub(super) struct Script<'a>(Cow<'a, str>);

/// One statement of a script.
#[derive(Debug, Clone, Copy)]
pub struct Statement<'a> {
    /// Its text, without its semicolon.
    pub sql: &'a str,
    /// Its byte offset in the script.
    pub start: usize,
}

/// What a statement does to a transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Control {
    Begin,
    Commit,
    Rollback,
}

impl<'a> Script<'a> {
    pub fn new(sql: &'a str) -> Result<Self> {
        let script = Self(with_unix_line_ends(sql));
        let refusal =
            |offset, message| MigrationError::new(message).at_line(script.line_at(offset));
        // SQLite would stop there and call the rest done.
        if let Some(offset) = script.0.find('\0') {
            let message = "the file holds a zero byte, as UTF-16 does; save it as UTF-8";
            return Err(refusal(offset, message));
        }
        if let Some(offset) = script.first_down_statement() {
            let message = "this statement is in a section that undoes the migration, and would run \
                           with the rest; remove the section, or move it to a `.down.sql` file";
            return Err(refusal(offset, message));
        }
        if let Some(offset) = script.unclosed_comment() {
            let message = "this comment is never closed, so it hides the rest of the file";
            return Err(refusal(offset, message));
        }
        Ok(script)
    }

    /// Only such a comment would swallow a semicolon on a line after the last.
    fn unclosed_comment(&self) -> Option<usize> {
        let end = tokens(&self.0).last().map_or(0, |last| last.range().end);
        let tail = &self.0[end..];
        let is_open = tokens(&format!("{tail}\n;")).next().is_none();
        tail.rfind("/*")
            .filter(|_| is_open)
            .map(|start| end + start)
    }

    /// Where a statement follows the comment with which another tool starts a way back.
    fn first_down_statement(&self) -> Option<usize> {
        let (mut end, mut starts_statement) = (0, true);
        for token in tokens(&self.0) {
            if starts_statement && line_comments(&self.0[end..token.start]).any(is_down_marker) {
                return Some(token.start);
            }
            (end, starts_statement) = (token.range().end, token.is_symbol(';'));
        }
        None
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// False if a comment before the first statement reads `-- no-transaction`.
    pub fn is_atomic(&self) -> bool {
        let end = tokens(&self.0).next().map_or(self.0.len(), |t| t.start);
        let header = self.0[..end].trim_start_matches('\u{feff}');
        !line_comments(header)
            .any(|comment| comment.split_whitespace().next() == Some("no-transaction"))
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        statements(&self.0)
    }

    pub fn line_at(&self, offset: usize) -> usize {
        let before = self.0.bytes().take(offset);
        1 + before.filter(|byte| *byte == b'\n').count()
    }
}

/// The part of a file's text that runs, with lines that end in `\n` and keep their numbers.
pub fn runnable_text(sql: &str) -> Result<String> {
    Ok(Script::new(sql)?.0.into_owned())
}

/// The statements of `sql`, in order.
pub fn statements(sql: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut rest = tokens(sql);
    std::iter::from_fn(move || {
        let first = rest.find(|token| !token.is_symbol(';'))?;
        let mut in_trigger = starts_trigger(&sql[first.start..]);
        let mut last = first;
        for token in rest.by_ref() {
            if token.is_symbol(';') && !in_trigger {
                break;
            }
            // The END of a CASE never follows a semicolon.
            in_trigger &= !(last.is_symbol(';') && token.is_word("END"));
            last = token;
        }
        Some(Statement {
            sql: &sql[first.start..last.range().end],
            start: first.start,
        })
    })
}

impl<'a> Statement<'a> {
    pub(super) fn control(&self) -> Option<Control> {
        const MODES: [&str; 3] = ["DEFERRED", "IMMEDIATE", "EXCLUSIVE"];
        let mut words = tokens(self.sql).peekable();
        let first = words.next()?;
        let control = if first.is_word("BEGIN") {
            words.next_if(|word| MODES.iter().any(|mode| word.is_word(mode)));
            Control::Begin
        } else if first.is_word("COMMIT") || first.is_word("END") {
            Control::Commit
        } else if first.is_word("ROLLBACK") {
            Control::Rollback
        } else {
            return None;
        };
        if words.next_if(|word| word.is_word("TRANSACTION")).is_some() {
            let _name = words.next();
        }
        // Anything longer is ROLLBACK TO, or a missing semicolon that SQLite must get to report.
        words.next().is_none().then_some(control)
    }

    /// The table that it creates, unless it says IF NOT EXISTS.
    pub(super) fn created_table(&self) -> Option<String> {
        let name = self.name_after(&["CREATE", "TABLE"])?;
        (!name.is_word("IF")).then(|| name.unquoted())
    }

    pub(super) fn dropped_table(&self) -> Option<String> {
        self.name_after(&["DROP", "TABLE", "IF", "EXISTS"])
            .or_else(|| self.name_after(&["DROP", "TABLE"]))
            .map(|name| name.unquoted())
    }

    pub(super) fn filled_table(&self) -> Option<String> {
        let name = self.name_after(&["INSERT", "INTO"])?;
        Some(name.unquoted())
    }

    /// The name that follows the opening `keywords`, less its schema.
    fn name_after(&self, keywords: &[&str]) -> Option<Token<'a>> {
        let mut rest = tokens(self.sql);
        for keyword in keywords {
            rest.next().filter(|token| token.is_word(keyword))?;
        }
        let first = rest.next();
        match rest.next() {
            Some(dot) if dot.is_symbol('.') => rest.next(),
            _ => first,
        }
    }
}

/// The text of each `--` comment that has a line of `gap` to itself.
fn line_comments(gap: &str) -> impl Iterator<Item = &str> {
    gap.lines().filter_map(|l| l.trim().strip_prefix("--"))
}

fn is_down_marker(comment: &str) -> bool {
    const MARKERS: [&str; 3] = ["migrate:down", "+goose down", "+migrate down"];
    let comment = comment.trim().to_ascii_lowercase();
    let mut rests = MARKERS
        .iter()
        .filter_map(|marker| comment.strip_prefix(marker));
    comment == "down" || rests.any(|rest| !rest.starts_with(char::is_alphanumeric))
}

fn starts_trigger(sql: &str) -> bool {
    let mut words = tokens(sql).filter(|t| !t.is_word("TEMP") && !t.is_word("TEMPORARY"));
    ["CREATE", "TRIGGER"]
        .iter()
        .all(|keyword| words.next().is_some_and(|word| word.is_word(keyword)))
}

/// Applies to string literals too: what they store must not depend on who checked the file out.
pub(super) fn with_unix_line_ends(text: &str) -> Cow<'_, str> {
    match (text.contains('\r'), text.contains('\n')) {
        (false, _) => text.into(),
        (true, true) => text.replace("\r\n", "\n").into(),
        (true, false) => text.replace('\r', "\n").into(),
    }
}
