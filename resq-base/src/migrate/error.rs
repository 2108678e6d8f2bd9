//! Why migrations could not be read or applied.

use std::fmt;

/// A failure, with the file and line at fault where there is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MigrationError {
    message: String,
    file: Option<String>,
    line: Option<usize>,
    sqlite_code: Option<i32>,
}

impl MigrationError {
    /// What went wrong, without the file and line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the file at fault.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The line at fault, counted from one.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// SQLite's extended result code, when the failure is SQLite's or is like one of them.
    pub fn sqlite_code(&self) -> Option<i32> {
        self.sqlite_code
    }

    /// A failure that is not SQLite's.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            file: None,
            line: None,
            sqlite_code: None,
        }
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, name: &str) -> Self {
        self.file.get_or_insert_with(|| name.to_owned());
        self
    }

    /// Gives the file at fault, if there is one, a fuller name.
    pub(super) fn renamed(mut self, name: &str) -> Self {
        self.file = self.file.map(|_| name.to_owned());
        self
    }

    pub(super) fn at_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    /// The same failure, as one of SQLite's extended result codes.
    pub fn with_code(mut self, sqlite_code: i32) -> Self {
        self.sqlite_code = Some(sqlite_code);
        self
    }

    /// This failure, and `other` on a line below it.
    pub(super) fn and(mut self, other: &Self) -> Self {
        self.message = format!("{}\n{other}", self.message);
        self
    }

    pub(super) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.message = reword(&self.message);
        self
    }

    pub(super) fn with_advice(mut self, advice: &str) -> Self {
        self.message = format!("{}; {advice}", self.message);
        self
    }
}

impl From<rusqlite::Error> for MigrationError {
    fn from(error: rusqlite::Error) -> Self {
        match &error {
            rusqlite::Error::SqlInputError { error, msg, .. } => {
                Self::new(msg).with_code(error.extended_code)
            }
            rusqlite::Error::SqliteFailure(failure, _) => {
                Self::new(error.to_string()).with_code(failure.extended_code)
            }
            _ => Self::new(error.to_string()),
        }
    }
}

impl fmt::Display for MigrationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "`{file}`, line {line}: ")?,
            (Some(file), None) => write!(f, "`{file}`: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for MigrationError {}
