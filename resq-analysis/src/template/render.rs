//! Spells out a template as plain SQL, remembering where each piece came from.

use std::ops::Range;

use resq_base::lexer::tokens;

use super::braces::{Braces, Optional, Role};
use super::{Edit, Replacement, Template};
use crate::diagnostic::{Diagnostic, Subject};

/// What stands in for a filter that is dropped. `TRUE` could be the name of a column.
pub(super) const NO_FILTER: &str = "(1)";

/// One spelling of a template.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub(crate) filters: Filters,
    /// An argument and its sort order. Every other argument takes its first.
    pub(crate) choice: Option<(usize, usize)>,
    /// An argument whose sort order is replaced by one that is always valid.
    pub(crate) unsorted: Option<usize>,
    /// Whether lists are spelled as the engine binds them, and not as `IN (?1)`.
    pub(crate) at_run_time: bool,
}

impl Variant {
    pub(crate) const FULL: Self = Self {
        filters: Filters::Kept,
        choice: None,
        unsorted: None,
        at_run_time: false,
    };
    pub(crate) const AT_RUN_TIME: Self = Self {
        at_run_time: true,
        ..Self::FULL
    };
}

/// How optional filters and assignments are spelled.
#[derive(Clone, Copy)]
pub(crate) enum Filters {
    Kept,
    /// Filters are dropped. Assignments are kept, since a SET list cannot be empty.
    Dropped,
    /// Filters are kept if they are sure to be whenever the optional part with this index is.
    KeptWith(usize),
    /// Each is replaced by SQL that tells inference nothing.
    Unknown,
}

/// Plain SQL, with the way back to the user's text.
#[derive(Default)]
pub(crate) struct Rendered {
    pub(crate) sql: String,
    origins: Vec<Origin>,
}

struct Origin {
    /// Where the piece starts in the plain SQL.
    start: usize,
    subject: Subject,
    range: Range<usize>,
    is_verbatim: bool,
}

impl Rendered {
    /// A mistake at `range` of the plain SQL, placed in the text that the user wrote.
    pub(crate) fn blame(&self, range: &Range<usize>, message: String) -> Diagnostic {
        let Some(origin) = self.origins.iter().rfind(|o| o.start <= range.start) else {
            return Diagnostic::about(Subject::Sql, message);
        };
        let shift = |offset| {
            origin
                .range
                .end
                .min(origin.range.start + offset - origin.start)
        };
        let range = if origin.is_verbatim {
            shift(range.start)..shift(range.end)
        } else {
            origin.range.clone()
        };
        Diagnostic {
            message,
            subject: origin.subject,
            range: Some(range),
        }
    }

    fn copy(&mut self, subject: Subject, source: &str, range: Range<usize>) {
        self.origins.push(Origin {
            start: self.sql.len(),
            subject,
            range: range.clone(),
            is_verbatim: true,
        });
        self.sql.push_str(&source[range]);
    }

    fn replace(&mut self, range: &Range<usize>, text: &str) {
        self.origins.push(Origin {
            start: self.sql.len(),
            subject: Subject::Sql,
            range: range.clone(),
            is_verbatim: false,
        });
        self.sql.push_str(text);
    }
}

impl Template<'_> {
    pub(crate) fn render(&self, variant: Variant) -> Rendered {
        self.render_range(0..self.sql.len(), variant)
    }

    /// `range` must not cut through braces.
    pub(super) fn render_range(&self, range: Range<usize>, variant: Variant) -> Rendered {
        let mut out = Rendered::default();
        let mut position = range.start;
        for braces in (self.braces.iter()).filter(|b| range.contains(&b.range().start)) {
            self.write_edited(&mut out, position..braces.range().start, variant);
            position = braces.range().end;
            match braces {
                Braces::Optional(optional) => self.write_optional(&mut out, optional, variant),
                Braces::Sort { argument, range } if variant.unsorted == Some(*argument) => {
                    out.replace(range, " 1 ");
                }
                Braces::Sort { argument, .. } => self.write_sort(&mut out, *argument, variant),
            }
        }
        self.write_edited(&mut out, position..range.end, variant);
        out
    }

    fn write_optional(&self, out: &mut Rendered, optional: &Optional, variant: Variant) {
        let Optional {
            range, body, role, ..
        } = optional;
        let (open, close) = match (variant.filters, role) {
            (Filters::Unknown, _) => return out.replace(range, &role.unknown()),
            (Filters::Dropped, Role::Filter) => return out.replace(range, NO_FILTER),
            (Filters::KeptWith(index), Role::Filter) if !self.is_kept_with(optional, index) => {
                return out.replace(range, NO_FILTER);
            }
            (Filters::Kept | Filters::KeptWith(_), Role::Filter) => ("(", ")"),
            (_, Role::Assignment { .. }) => (" ", " "),
        };
        out.replace(&(range.start..body.start), open);
        self.write_edited(out, body.clone(), variant);
        out.replace(&(body.end..range.end), close);
    }

    fn write_sort(&self, out: &mut Rendered, argument: usize, variant: Variant) {
        let chosen = variant.choice.filter(|(chooser, _)| *chooser == argument);
        let choice = chosen.map_or(0, |(_, choice)| choice);
        let terms = &self.arguments[argument].choices[choice];
        // A comment at the end would swallow what follows the braces.
        let end = tokens(terms).last().map_or(0, |token| token.range().end);
        out.sql.push(' ');
        out.copy(Subject::Choice { argument, choice }, terms, 0..end);
        out.sql.push(' ');
    }

    fn write_edited(&self, out: &mut Rendered, range: Range<usize>, variant: Variant) {
        let is_inside =
            |edit: &&Edit| range.start <= edit.range.start && edit.range.end <= range.end;
        let mut position = range.start;
        for edit in self.edits.iter().filter(is_inside) {
            out.copy(Subject::Sql, self.sql, position..edit.range.start);
            position = edit.range.end;
            match &edit.with {
                Replacement::Text(text) => out.replace(&edit.range, text),
                Replacement::List(number) if variant.at_run_time => {
                    out.replace(&edit.range, &resq_base::select_list(*number));
                }
                Replacement::List(number) => out.replace(&edit.range, &format!("?{number}")),
            }
        }
        out.copy(Subject::Sql, self.sql, position..range.end);
    }
}
