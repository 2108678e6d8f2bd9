//! Prepares a statement, and turns SQLite's refusal into a diagnostic.

use std::ops::Range;

use resq_base::lexer::{Token, tokens};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, Statement};

use super::explain::Refusal;
use crate::diagnostic::{Diagnostic, Subject};
use crate::project::Project;
use crate::template::Rendered;

/// Pragmas that would change the whole process, which here is the compiler.
const PROCESS_WIDE: [&str; 4] = [
    "data_store_directory",
    "hard_heap_limit",
    "soft_heap_limit",
    "temp_store_directory",
];

#[derive(Clone, Copy)]
pub(super) struct Judge<'c> {
    pub(super) project: &'c Project,
    pub(super) connection: &'c Connection,
}

impl<'c> Judge<'c> {
    pub(super) fn prepare(self, rendered: &Rendered) -> Result<Statement<'c>, Diagnostic> {
        (self.connection.prepare(&rendered.sql))
            .map_err(|error| self.blame(rendered, &error, |offset| offset))
    }

    /// Also refuses a double-quoted word that names nothing, which SQLite takes for a string.
    ///
    /// SQLite's own switch for that would also break the views and triggers that rely on it. So
    /// the statement is prepared again with backticks, which never make a string.
    pub(super) fn prepare_strictly(self, rendered: &Rendered) -> Result<Statement<'c>, Diagnostic> {
        let statement = self.prepare(rendered)?;
        let sql = &rendered.sql;
        if !sql.contains('"') {
            return Ok(statement);
        }
        let strict: Vec<_> = with_backticks(sql);
        let text: String = strict.iter().map(|(piece, _)| piece.as_str()).collect();
        let original_offset = |offset| {
            let mut end = 0;
            let mut pieces = strict.iter().skip_while(|(piece, _)| {
                end += piece.len();
                end <= offset
            });
            pieces.next().map_or(sql.len(), |(_, start)| *start)
        };
        match self.connection.prepare(&text) {
            Ok(_) => Ok(statement),
            Err(error) => Err(self.blame(rendered, &error, original_offset)),
        }
    }

    fn blame(
        self,
        rendered: &Rendered,
        error: &rusqlite::Error,
        original_offset: impl Fn(usize) -> usize,
    ) -> Diagnostic {
        let (message, offset) = match error {
            rusqlite::Error::SqlInputError { msg, offset, .. } => {
                (msg.clone(), usize::try_from(*offset).ok())
            }
            _ => (error.to_string(), None),
        };
        let tokens: Vec<_> = tokens(&rendered.sql).collect();
        let refusal = Refusal {
            judge: self,
            message: &message,
            sql: &rendered.sql,
            tokens: &tokens,
            offset: offset.map(original_offset),
        };
        let (message, range): (_, Range<usize>) = refusal.explain();
        rendered.blame(&range, message)
    }
}

/// For each token, its new spelling with the space after it, and its offset in `sql`.
pub(super) fn with_backticks(sql: &str) -> Vec<(String, usize)> {
    let all: Vec<_> = tokens(sql).collect();
    let respell = |(index, token): (usize, &Token<'_>)| {
        let next = all.get(index + 1).map_or(sql.len(), |next| next.start);
        let piece = (token.in_backticks()).unwrap_or_else(|| sql[token.start..next].to_owned());
        (piece, token.start)
    };
    all.iter().enumerate().map(respell).collect()
}

/// A connection that a pragma may change.
pub(super) fn connection_for_pragma(project: &Project) -> Result<Connection, Diagnostic> {
    let failed = |error: String| Diagnostic::about(Subject::Sql, error);
    let mut connection = (project.scratch_connection()).map_err(|e| failed(e.to_string()))?;
    let guard = |context: AuthContext<'_>| match context.action {
        AuthAction::Pragma {
            pragma_name,
            pragma_value: Some(_),
        } if PROCESS_WIDE.contains(&pragma_name.to_ascii_lowercase().as_str()) => {
            Authorization::Ignore
        }
        _ => Authorization::Allow,
    };
    (connection.authorizer(Some(guard))).map_err(|error| failed(error.to_string()))?;
    Ok(connection)
}
