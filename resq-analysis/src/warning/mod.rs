//! Warnings about SQL that is legal and almost surely a mistake: how they are placed, silenced
//! and worded. The checks that raise them live beside what they check.

mod allow;
mod kind;
mod line_ends;
mod source;

use std::fmt;
use std::ops::Range;

pub(crate) use allow::{AllowList, misspelt_comments};
pub use kind::WarningKind;
pub(crate) use line_ends::hidden_by_comments;
pub use source::SourceFile;

use crate::diagnostic::excerpt;

/// One likely mistake, with the way out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// Where it is.
    pub place: Place,
    /// What will go wrong, in a sentence with no capital and no full stop.
    pub reason: String,
    /// What to do. Lines after the first are SQL, and are shown indented.
    pub fix: String,
}

/// What a [`Warning`] points at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    /// These bytes of a query as the user wrote it, or else the whole query.
    Query(Option<Range<usize>>),
    /// Bytes of one of the schema's files.
    File {
        /// The [`SourceFile::path`].
        path: String,
        /// Bytes of its [`SourceFile::text`].
        range: Range<usize>,
    },
    /// A column, which is shown where the schema's files last define it.
    Column {
        /// Its table.
        table: String,
        /// Its name.
        column: String,
    },
}

/// A [`Warning`] that nothing silences, ready to be shown. `Display` gives its whole text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    /// The warning.
    pub warning: Warning,
    /// The file and line, unless it is about a query or about a schema that has no text.
    pub location: Option<(String, usize)>,
    /// The line at fault, with a caret.
    excerpt: Option<String>,
    /// How to silence it.
    silencer: String,
}

impl Warning {
    /// A warning of `kind` at `place`.
    pub fn new(
        kind: WarningKind,
        place: Place,
        reason: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            place,
            reason: reason.into(),
            fix: fix.into(),
        }
    }

    /// This warning about the query `sql`, unless it is silenced. `file` is where `sql` is from.
    pub(crate) fn report_in_query(
        self,
        sql: &str,
        file: Option<&str>,
        allowed: &AllowList,
    ) -> Option<Report> {
        let is_allowed = allowed.covers(self.kind, file.as_slice())
            || allow::comments(sql).any(|comment| comment.allows(self.kind));
        let excerpt = match &self.place {
            Place::Query(Some(range)) => Some(excerpt(sql, range, file)),
            _ => None,
        };
        (!is_allowed).then(|| Report {
            location: None,
            excerpt,
            silencer: format!("put `/* resq: allow({}) */` in the query", self.kind.name()),
            warning: self,
        })
    }

    /// This warning about the schema that `files` make, unless it is silenced.
    pub(crate) fn report_in_schema(
        self,
        files: &[SourceFile],
        allowed: &AllowList,
    ) -> Option<Report> {
        // What `resq.toml` may call this place, the most exact first.
        let mut names = Vec::new();
        let found = match &self.place {
            Place::File { path, range } => {
                let file = files.iter().find(|file| file.path == *path);
                file.map(|file| (file, range.clone()))
            }
            Place::Column { table, column } => {
                names.extend([format!("{table}.{column}"), table.clone()]);
                source::definition_of(files, table, column)
            }
            Place::Query(_) => None,
        };
        let (mut location, mut shown) = (None, None);
        if let Some((file, range)) = found {
            if allow::is_commented(file, range.start, self.kind) {
                return None;
            }
            let line = file.line_at(range.start);
            names.extend([format!("{}:{line}", file.name), file.name.clone()]);
            names.extend([format!("{}:{line}", file.path), file.path.clone()]);
            let place = format!("{}:{line}", file.path);
            shown = Some(excerpt(&file.text, &range, Some(&place)));
            location = Some((file.path.clone(), line));
        }
        if allowed.covers(self.kind, &names) {
            return None;
        }
        let name = self.kind.name();
        let mut silencer = allowed.entry_for(self.kind, names.first().map(String::as_str));
        if location.is_some() {
            silencer = format!("put `-- resq: allow({name})` above that line, or {silencer}");
        }
        if files.iter().any(|file| file.name != file.path) {
            silencer += "; use resq.toml if sqlx or refinery has run the file, since their checksums cover comments";
        }
        Some(Report {
            warning: self,
            location,
            excerpt: shown,
            silencer,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.warning.reason)?;
        if let Some(excerpt) = &self.excerpt {
            writeln!(f, "{excerpt}")?;
        }
        writeln!(f, "help: {}", self.warning.fix.replace('\n', "\n    "))?;
        write!(f, "note: if this is meant, {}", self.silencer)
    }
}
