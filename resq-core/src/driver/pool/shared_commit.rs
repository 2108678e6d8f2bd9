//! Lets writes that were already waiting share one commit.

use std::sync::Arc;

use super::task::Job;
use crate::connection::Connection;
use crate::connection::counters::Counters;
use crate::error::{Error, ErrorKind, Result};

/// Each job ends with the result that it would have had alone. A statement is atomic by itself,
/// so one that breaks a plain constraint leaves the others as they are. After anything else, all are
/// undone and run again singly.
pub(super) fn run(jobs: &[Arc<dyn Job>], connection: &mut Connection, counters: &Counters) {
    if jobs.len() > 1 {
        match run_together(jobs, connection) {
            Ok(()) => {
                counters.shared_commits.add(1);
                return counters.shared_writes.add(jobs.len() as u64);
            }
            // All have waited out the busy timeout. Singly, the first would wait for every other.
            // But a group locks every attached file, and a write alone only its own.
            Err(error) if error.kind() == ErrorKind::Busy && !connection.has_attachments() => {
                return jobs.iter().for_each(|job| job.fail(error.without_sql()));
            }
            Err(_) => {}
        }
    }
    for job in jobs {
        job.run(connection);
    }
}

fn run_together(jobs: &[Arc<dyn Job>], connection: &mut Connection) -> Result<()> {
    let run_all = |connection: &mut Connection| {
        for job in jobs {
            let error = job.run(connection);
            // A later write must not mend a deferred foreign key that this one broke.
            if !error.is_none_or(|error| stays_in_statement(&error)) || !connection.could_commit() {
                return Err(Error::misuse("these writes cannot share a commit"));
            }
        }
        Ok(())
    };
    connection.atomically(run_all)
}

/// Not every constraint does: inside a transaction, a value of the wrong type for a STRICT column
/// leaves the statement's earlier rows in place.
fn stays_in_statement(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::UniqueViolation
            | ErrorKind::NotNullViolation
            | ErrorKind::CheckViolation
            | ErrorKind::NoRows
    )
}
