//! The `resq` command. `docs/command.md` is its manual.

mod arguments;
mod commands;
mod diff;
mod help;
mod outcome;
mod progress;

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use arguments::Invocation;
use outcome::{Exit, Failure};

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    // Looked for apart from the rest, so that a mistake in the arguments is JSON too.
    let wants_json = words.iter().any(|word| word == "--json");
    let (exit, printed) = match Invocation::parse(words).and_then(commands::run) {
        Ok(outcome) if wants_json => (outcome.exit, writeln!(io::stdout(), "{:#}", outcome.json)),
        Ok(outcome) => (outcome.exit, write!(io::stdout(), "{}", outcome.text)),
        Err(Failure { exit, message }) if wants_json => (
            exit,
            writeln!(io::stdout(), "{:#}", json!({ "error": message })),
        ),
        Err(Failure { exit, message }) => (exit, writeln!(io::stderr(), "error: {message}")),
    };
    match printed {
        // A closed pipe means that `head` or the like has read all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            _ = writeln!(io::stderr(), "error: cannot write the output: {error}");
            ExitCode::from(Exit::Failed as u8)
        }
        _ => ExitCode::from(exit as u8),
    }
}
