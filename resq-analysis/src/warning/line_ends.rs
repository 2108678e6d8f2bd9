//! A comment that seems to end, and does not.

use resq_base::lexer::{lone_returns_in_comments, tokens};

use super::{SourceFile, Warning, WarningKind};

/// The file still runs as SQLite reads it, since databases may already have been migrated so.
pub(crate) fn hidden_by_comments(file: &SourceFile) -> Vec<Warning> {
    let hides_sql = |offset: &usize| {
        let rest_of_line = file.text[*offset..].lines().next().unwrap_or_default();
        rest_of_line
            .split('\r')
            .any(|line| tokens(line).next().is_some())
    };
    let warning = |offset| {
        Warning::new(
            WarningKind::LoneCarriageReturn,
            file.place(offset..offset + 1),
            "this comment ends in a carriage return alone, which SQLite does not take for the end \
             of a line, so the SQL after it never runs",
            "put a line feed there; if the migration has already run, put that SQL in a new one",
        )
    };
    lone_returns_in_comments(&file.text)
        .into_iter()
        .filter(hides_sql)
        .map(warning)
        .collect()
}
