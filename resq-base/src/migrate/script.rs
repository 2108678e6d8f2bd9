//! A file's text as statements.

use std::borrow::Cow;

use super::sections::{Comment, comments, is_inside_statement, without_down_sections};
use super::{Migration, MigrationError, Rebuild, Result};
use crate::lexer::{Token, tokens};

/// The text of a migration, the same whichever system saved it.
pub(super) struct Script<'a> {
    text: Cow<'a, str>,
    /// Whether it runs in one transaction.
    pub is_atomic: bool,
    /// The byte offset and name of each step in Rust.
    pub steps: Vec<(usize, String)>,
    /// The byte offset of each comment that declares a rebuild, and what it says.
    pub rebuilds: Vec<(usize, Rebuild)>,
}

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
    pub fn of(migration: &'a Migration) -> Result<Self> {
        let mut script = Self::new(&migration.sql)?;
        script.is_atomic &= !migration.without_transaction;
        Ok(script)
    }

    pub fn new(sql: &'a str) -> Result<Self> {
        let whole = with_unix_line_ends(sql);
        let is_let_out = comments(&whole).iter().any(Comment::leaves_transaction);
        let text = without_down_sections(whole);
        let is_atomic =
            !(says_no_transaction(&text) || (is_let_out && needs_no_transaction(&text)));
        let comments = comments(&text);
        let step = |comment: &Comment<'_>| Some((comment.start, comment.step()?.to_owned()));
        let steps = comments.iter().filter_map(step).collect();
        let rebuild = |c: &Comment<'_>| Some((c.start, Rebuild::parse(c.directive("rebuild")?)));
        let rebuilds: Vec<_> = comments.iter().filter_map(rebuild).collect();
        let substitution = (comments.iter().find(|c| c.starts_with("+goose envsub on")))
            .map(|comment| comment.start)
            .filter(|start| tokens(&text[*start..]).any(|token| names_variable(token.text)));
        let mut script = Self {
            text,
            is_atomic,
            steps,
            rebuilds: Vec::new(),
        };
        let refusal =
            |offset, message| MigrationError::new(message).at_line(script.line_at(offset));
        // SQLite would stop there and call the rest done.
        if let Some(offset) = script.text.find('\0') {
            let message = "the file holds a zero byte, as UTF-16 does; save it as UTF-8";
            return Err(refusal(offset, message));
        }
        if let Some(offset) = substitution {
            let message = "goose would put environment variables in this file, and resq does not; \
                           write their values in their place, and remove this comment";
            return Err(refusal(offset, message));
        }
        for (offset, name) in &script.steps {
            if name.is_empty() || is_inside_statement(&script.text, *offset) {
                let message = "a step is called between two statements, as `-- resq: step NAME`";
                return Err(refusal(*offset, message));
            }
        }
        if let Some(offset) = script.unclosed_comment() {
            let message = "this comment is never closed, so it hides the rest of the file";
            return Err(refusal(offset, message));
        }
        let checked = rebuilds.into_iter().map(|(offset, rebuild)| {
            let message = "a rebuild is declared between two statements, as \
                           `-- resq: rebuild TABLE (COLUMN, ...)`";
            let rebuild = rebuild.filter(|_| !is_inside_statement(&script.text, offset));
            Ok((offset, rebuild.ok_or_else(|| refusal(offset, message))?))
        });
        script.rebuilds = checked.collect::<Result<_>>()?;
        Ok(script)
    }

    /// Only such a comment would swallow a semicolon on a line after the last.
    fn unclosed_comment(&self) -> Option<usize> {
        let end = tokens(&self.text).last().map_or(0, |last| last.range().end);
        let tail = &self.text[end..];
        let is_open = tokens(&format!("{tail}\n;")).next().is_none();
        tail.rfind("/*")
            .filter(|_| is_open)
            .map(|start| end + start)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        statements(&self.text)
    }

    pub fn line_at(&self, offset: usize) -> usize {
        let before = self.text.bytes().take(offset);
        1 + before.filter(|byte| *byte == b'\n').count()
    }
}

/// The part of a file's text that runs, with lines that end in `\n` and keep their numbers.
pub fn runnable_text(sql: &str) -> Result<String> {
    Ok(Script::new(sql)?.text.into_owned())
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

    pub(super) fn starts_with_any(&self, keywords: &[&str]) -> bool {
        let first = tokens(self.sql).next();
        first.is_some_and(|first| keywords.iter().any(|keyword| first.is_word(keyword)))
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

/// Whether a line before the first statement reads `-- no-transaction`.
fn says_no_transaction(sql: &str) -> bool {
    let end_of_header = tokens(sql).next().map_or(sql.len(), |first| first.start);
    let header = sql[..end_of_header].trim_start_matches('\u{feff}');
    (header
        .lines()
        .filter_map(|line| line.trim().strip_prefix("--")))
    .any(|comment| comment.split_whitespace().next() == Some("no-transaction"))
}

/// Whether a transaction would stop a statement of `sql` from doing its work. Other tools' files
/// often leave theirs only to turn foreign keys off for a rebuild, which is safer inside one.
fn needs_no_transaction(sql: &str) -> bool {
    const PRAGMAS: [&str; 4] = [
        "journal_mode",
        "synchronous",
        "temp_store",
        "wal_checkpoint",
    ];
    let has_pragma_with = |each_of: &[&[&str]]| {
        statements(sql).any(|statement| {
            let has = |words: &&[&str]| {
                tokens(statement.sql)
                    .any(|t| words.iter().any(|w| t.unquoted().eq_ignore_ascii_case(w)))
            };
            statement.starts_with_any(&["PRAGMA"]) && each_of.iter().all(has)
        })
    };
    // Outside a transaction that would take effect, and a rebuild or a REPLACE would cascade.
    let enforces_keys = has_pragma_with(&[&["foreign_keys"], &["on", "1", "true", "yes"]]);
    (has_pragma_with(&[&PRAGMAS]) && !enforces_keys)
        || statements(sql).any(|statement| {
            statement.starts_with_any(&["VACUUM", "DETACH"])
                || statement.control() == Some(Control::Rollback)
        })
}

/// Whether `text` holds `$NAME` or `${`, and not just a JSON path such as `$.name`.
fn names_variable(text: &str) -> bool {
    (text.split('$').skip(1))
        .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '{'))
        || text == "$"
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
