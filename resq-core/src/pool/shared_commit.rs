//! Lets writes that were already waiting share one commit.

use std::sync::Arc;

use super::task::Job;
use crate::connection::Connection;
use crate::counters::Counters;
use crate::error::{Error, ErrorKind};

/// Each job ends with the result that it would have had alone. A statement is atomic by itself,
/// so one that breaks a constraint leaves the others as they are. After anything else, all are
/// undone and run again singly.
pub(super) fn run(jobs: &[Arc<dyn Job>], connection: &mut Connection, counters: &Counters) {
    if jobs.len() > 1 && run_together(jobs, connection) {
        counters.shared_commits.add(1);
        counters.shared_writes.add(jobs.len() as u64);
        return;
    }
    for job in jobs {
        job.run(connection);
    }
}

fn run_together(jobs: &[Arc<dyn Job>], connection: &mut Connection) -> bool {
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
    connection.atomically(run_all).is_ok()
}

fn stays_in_statement(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::UniqueViolation
            | ErrorKind::NotNullViolation
            | ErrorKind::CheckViolation
            | ErrorKind::ConstraintViolation
            | ErrorKind::NoRows
    )
}
