//! How a command ends.

use std::fmt::Display;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The exit codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// The command ran, and the database is not as the project would have it.
    Differs = 1,
    Usage = 2,
    Failed = 3,
}

/// What a command has to say, for people and for programs.
pub struct Outcome {
    pub exit: Exit,
    pub text: String,
    pub json: serde_json::Value,
}

impl Outcome {
    pub fn new(lines: impl IntoIterator<Item = String>, json: serde_json::Value) -> Self {
        Self {
            exit: Exit::Done,
            text: lines.into_iter().map(|line| line + "\n").collect(),
            json,
        }
    }

    pub fn differing_if(self, differs: bool) -> Self {
        let exit = if differs { Exit::Differs } else { self.exit };
        Self { exit, ..self }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        let (exit, message) = (Exit::Failed, message.to_string());
        Self { exit, message }
    }

    pub fn usage(message: impl Display) -> Self {
        let (exit, message) = (Exit::Usage, message.to_string());
        Self { exit, message }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

/// Says what was being done when something failed.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Failure::new(format!("{doing}: {}", error.into().message)))
    }
}
