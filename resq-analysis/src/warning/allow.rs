//! The two ways to silence a warning: a comment in the SQL, and `[allow]` in `resq.toml`.

use std::collections::BTreeMap;
use std::ops::Range;

use resq_base::lexer::tokens;
use resq_base::migrate::statements;
use serde::Deserialize;

use super::{SourceFile, Warning, WarningKind};

/// The `[allow]` table of one schema.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<String, Scope>")]
pub(crate) struct AllowList {
    scopes: BTreeMap<WarningKind, Scope>,
    /// The schema's name, unless it is the default one.
    pub(crate) schema: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(
    untagged,
    expecting = "expected `true`, or a list of places such as [\"0002_users.sql\", \"users.name\"]"
)]
enum Scope {
    Everywhere(bool),
    Places(Vec<String>),
}

impl TryFrom<BTreeMap<String, Scope>> for AllowList {
    type Error = String;

    fn try_from(table: BTreeMap<String, Scope>) -> Result<Self, String> {
        let entry = |(name, scope): (String, _)| Ok((WarningKind::named(&name)?, scope));
        let scopes: Result<_, String> = table.into_iter().map(entry).collect();
        Ok(Self {
            scopes: scopes?,
            schema: None,
        })
    }
}

impl AllowList {
    /// Whether `kind` is allowed at a place that goes by any of `names`.
    pub(super) fn covers(&self, kind: WarningKind, names: &[impl AsRef<str>]) -> bool {
        match self.scopes.get(&kind) {
            None => false,
            Some(Scope::Everywhere(is_allowed)) => *is_allowed,
            Some(Scope::Places(places)) => (places.iter())
                .any(|place| names.iter().any(|n| n.as_ref().eq_ignore_ascii_case(place))),
        }
    }

    /// Tells the user what to write in `resq.toml` to allow `kind` at `place`.
    pub(super) fn entry_for(&self, kind: WarningKind, place: Option<&str>) -> String {
        let table = match &self.schema {
            Some(schema) => format!("schemas.{schema}.allow"),
            None => "allow".to_owned(),
        };
        let name = kind.name();
        match place {
            Some(place) if self.scopes.contains_key(&kind) => {
                format!("add {place:?} to `{name}` under `[{table}]` in resq.toml")
            }
            Some(place) => format!("add `{name} = [{place:?}]` under `[{table}]` in resq.toml"),
            None => format!("add `{name} = true` under `[{table}]` in resq.toml"),
        }
    }
}

/// The words `resq: allow(a, b)` in a comment.
pub(super) struct Comment<'a> {
    names: &'a str,
    range: Range<usize>,
}

impl<'a> Comment<'a> {
    pub(super) fn allows(&self, kind: WarningKind) -> bool {
        self.names().any(|name| name == kind.name())
    }

    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.names.split(',').map(str::trim)
    }
}

/// Every such comment in `sql`. What stands between tokens is white space or a comment.
pub(super) fn comments(sql: &str) -> impl Iterator<Item = Comment<'_>> {
    const PREFIX: &str = "resq:";
    let is_in_token = move |at: usize| {
        (tokens(sql).take_while(|token| token.start <= at)).any(|token| at < token.range().end)
    };
    sql.match_indices(PREFIX).filter_map(move |(start, _)| {
        let rest = sql[start + PREFIX.len()..].trim_start();
        let (names, after) = rest.strip_prefix("allow(")?.split_once(')')?;
        let range = start..sql.len() - after.len();
        (!is_in_token(start)).then_some(Comment { names, range })
    })
}

/// Whether a comment allows `kind` at the byte `offset`. A comment that follows SQL on its line
/// covers that line. One on a line of its own covers the next line of SQL, and the whole of a
/// statement that starts there.
pub(super) fn is_commented(file: &SourceFile, offset: usize, kind: WarningKind) -> bool {
    let (text, line) = (&file.text, file.line_at(offset));
    let statement = statements(text).find(|s| (s.start..s.start + s.sql.len()).contains(&offset));
    comments(text).filter(|c| c.allows(kind)).any(|comment| {
        let at = comment.range.start;
        let previous = tokens(text).take_while(|token| token.start < at).last();
        if previous.is_some_and(|token| file.line_at(token.range().end) == file.line_at(at)) {
            return file.line_at(at) == line;
        }
        // The line below may itself be a comment.
        file.line_at(at) + 1 == line
            || tokens(text).find(|t| t.start > at).is_some_and(|next| {
                file.line_at(next.start) == line
                    || statement.as_ref().is_some_and(|s| s.start == next.start)
            })
    })
}

/// A warning for each name in a comment of `file` that is no warning's.
pub(crate) fn misspelt_comments(file: &SourceFile) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for comment in comments(&file.text) {
        for fix in comment.names().filter_map(|n| WarningKind::named(n).err()) {
            let place = file.place(comment.range.clone());
            let reason = "this comment silences nothing";
            warnings.push(Warning::new(
                WarningKind::UnknownWarning,
                place,
                reason,
                fix,
            ));
        }
    }
    warnings
}
