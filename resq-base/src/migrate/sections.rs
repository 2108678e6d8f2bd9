//! The comments that direct how a migration runs: resq's own, and those of dbmate, goose and
//! sql-migrate, which keep the way back in the same file.

use std::borrow::Cow;
use std::ops::Range;

use super::script::statements;
use crate::lexer::tokens;

/// A `--` comment.
pub(super) struct Comment<'a> {
    /// What follows the dashes, trimmed.
    pub text: &'a str,
    /// The byte offset of the dashes.
    pub start: usize,
    /// The byte offset of the end of its line.
    pub end: usize,
    is_alone_on_line: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Up,
    Down,
}

impl<'a> Comment<'a> {
    /// What follows `name` in `-- resq: name ...`.
    pub fn directive(&self, name: &str) -> Option<&'a str> {
        let rest = self.text.strip_prefix("resq:")?.trim_start();
        let (word, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        (word == name).then_some(arguments)
    }

    /// The name in `-- resq: step NAME`.
    pub fn step(&self) -> Option<&'a str> {
        let mut words = self.directive("step")?.split_whitespace();
        Some(words.next().unwrap_or_default())
    }

    /// Whether its first words are `words`, in any letter case.
    pub fn starts_with(&self, words: &str) -> bool {
        let mut own = self.text.split_whitespace();
        let is_next = |word: &str| own.next().is_some_and(|own| own.eq_ignore_ascii_case(word));
        self.is_alone_on_line && words.split(' ').all(is_next)
    }

    /// Whether it is how another tool asks to run a file outside a transaction.
    pub fn leaves_transaction(&self) -> bool {
        let has = |option| self.text.split_whitespace().any(|word| word == option);
        self.starts_with("+goose no transaction")
            || (self.starts_with("migrate:up") && has("transaction:false"))
            || (self.starts_with("+migrate up") && has("notransaction"))
    }

    /// The section that it opens in `sql`, if any.
    pub fn opens(&self, sql: &str) -> Option<Direction> {
        let words = Vec::from_iter(self.text.split_whitespace())
            .join(" ")
            .to_ascii_lowercase();
        let opens = |name: &str| {
            let is_tools = self.is_alone_on_line
                && (["migrate:", "+goose ", "+migrate "].iter())
                    .filter_map(|tool| words.strip_prefix(tool)?.strip_prefix(name))
                    .any(|rest| !rest.starts_with(char::is_alphanumeric));
            let is_bare = self.is_alone_on_line
                && self.text.eq_ignore_ascii_case(name)
                && !(tokens(&sql[self.end..]).next()).is_some_and(|next| next.is_symbol(';'));
            // Inside a statement it is someone's remark, unless only a semicolon is missing.
            (is_tools || is_bare)
                && (!is_inside_statement(sql, self.start)
                    || (is_tools && starts_statement(&sql[self.end..])))
        };
        (opens("up").then_some(Direction::Up)).or_else(|| opens("down").then_some(Direction::Down))
    }
}

/// The `--` comments of `sql`, but for those inside a `/* */` comment.
pub(super) fn comments(sql: &str) -> Vec<Comment<'_>> {
    let mut found = Vec::new();
    if !sql.contains("--") {
        return found;
    }
    let mut position = 0;
    let end_of_text = sql.len()..sql.len();
    for token in tokens(sql).map(|token| token.range()).chain([end_of_text]) {
        while let Some(offset) = sql[position..token.start].find(['-', '/']) {
            let start = position + offset;
            let rest = &sql[start + 2..token.start];
            let is_block = sql[start..].starts_with('/');
            let close = if is_block { "*/" } else { "\n" };
            let length = rest.find(close).map_or(rest.len(), |at| at + close.len());
            if !is_block {
                let before = sql[..start].rsplit('\n').next().unwrap_or_default();
                found.push(Comment {
                    text: rest[..length].trim(),
                    start,
                    end: start + 2 + rest[..length].trim_end_matches('\n').len(),
                    is_alone_on_line: before.trim_start_matches('\u{feff}').trim().is_empty(),
                });
            }
            position = start + 2 + length;
        }
        position = token.end;
    }
    found
}

pub(super) fn is_inside_statement(sql: &str, offset: usize) -> bool {
    let last = statements(sql).take_while(|s| s.start < offset).last();
    last.is_some_and(|statement| offset < statement.start + statement.sql.len())
}

fn starts_statement(sql: &str) -> bool {
    const KEYWORDS: [&str; 8] = [
        "ALTER", "BEGIN", "CREATE", "DELETE", "DROP", "INSERT", "PRAGMA", "UPDATE",
    ];
    (statements(sql).next()).is_some_and(|next| next.starts_with_any(&KEYWORDS))
}

/// The part of a file that undoes the rest.
pub(super) struct DownSection<'a> {
    pub marker: Comment<'a>,
    /// From the end of the marker.
    pub body: Range<usize>,
}

pub(super) fn down_sections(sql: &str) -> Vec<DownSection<'_>> {
    let mut sections: Vec<DownSection<'_>> = Vec::new();
    let mut is_open = false;
    for marker in comments(sql) {
        match (marker.opens(sql), sections.last_mut().filter(|_| is_open)) {
            (Some(Direction::Down), None) => {
                let body = marker.end..sql.len();
                sections.push(DownSection { marker, body });
                is_open = true;
            }
            (Some(Direction::Up), Some(open)) => (open.body.end, is_open) = (marker.start, false),
            _ => {}
        }
    }
    sections
}

/// `sql` without the sections that undo it. Their markers and line ends stay, so lines keep their
/// numbers.
pub(super) fn without_down_sections(mut sql: Cow<'_, str>) -> Cow<'_, str> {
    let bodies = Vec::from_iter(down_sections(&sql).into_iter().map(|section| section.body));
    for body in bodies.into_iter().rev() {
        let line_ends = "\n".repeat(sql[body.clone()].matches('\n').count());
        sql.to_mut().replace_range(body, &line_ends);
    }
    sql
}
