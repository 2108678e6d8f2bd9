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
    is_alone_on_line: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Up,
    Down,
}

impl<'a> Comment<'a> {
    /// The name in `-- resq: step NAME`.
    pub fn step(&self) -> Option<&'a str> {
        let mut words = self.text.strip_prefix("resq:")?.split_whitespace();
        (words.next() == Some("step")).then(|| words.next().unwrap_or_default())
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
    fn opens(&self, sql: &str) -> Option<Direction> {
        let opens = |name: &str| {
            let is_tools = ["migrate:", "+goose ", "+migrate "]
                .iter()
                .any(|tool| self.starts_with(&format!("{tool}{name}")));
            // Inside a statement, the bare word is someone's remark about a column or a value.
            let is_bare = self.is_alone_on_line && self.text.eq_ignore_ascii_case(name);
            is_tools || (is_bare && !is_inside_statement(sql, self.start))
        };
        (opens("up").then_some(Direction::Up)).or_else(|| opens("down").then_some(Direction::Down))
    }
}

/// The `--` comments of `sql`, but for those inside a `/* */` comment.
pub(super) fn comments(sql: &str) -> Vec<Comment<'_>> {
    let mut found = Vec::new();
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

/// `sql` without the sections that undo it. Their line ends stay, so lines keep their numbers.
pub(super) fn without_down_sections(sql: Cow<'_, str>) -> Cow<'_, str> {
    let mut sections: Vec<Range<usize>> = Vec::new();
    for comment in comments(&sql) {
        let open = sections.last_mut().filter(|last| last.end == sql.len());
        match (comment.opens(&sql), open) {
            (Some(Direction::Down), None) => sections.push(comment.start..sql.len()),
            (Some(Direction::Up), Some(open)) => open.end = comment.start,
            _ => {}
        }
    }
    let mut sql = sql;
    for section in sections.into_iter().rev() {
        let line_ends = "\n".repeat(sql[section.clone()].matches('\n').count());
        sql.to_mut().replace_range(section, &line_ends);
    }
    sql
}
