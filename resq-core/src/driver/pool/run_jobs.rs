//! Runs the jobs of one lease. Usually there is one; several are writes that were already waiting,
//! and try to share a commit.

use std::sync::Arc;

use super::task::Job;
use crate::connection::Connection;
use crate::connection::counters::Counters;
use crate::error::{Error, ErrorKind, Result};

/// What became of the jobs that were taken together.
pub(super) struct Ran {
    /// How many of them have their result. The others gave way.
    pub count: usize,
    /// The last one failed because another connection holds the write lock.
    pub is_locked_out: bool,
}

/// Each job ends with the result that it would have had alone. A statement is atomic by itself,
/// so one that breaks a plain constraint leaves the others as they are. After anything else, all are
/// undone and run again singly.
pub(super) fn run(
    jobs: &[Arc<dyn Job>],
    connection: &mut Connection,
    counters: &Counters,
    must_give_way: &dyn Fn() -> bool,
) -> Ran {
    let in_turn = || {
        let numbered = jobs.iter().enumerate();
        let until_displaced = numbered.take_while(|(index, _)| *index == 0 || !must_give_way());
        until_displaced.map(|(_, job)| job)
    };
    if jobs.len() > 1 {
        match run_together(in_turn(), connection) {
            Ok(count) => {
                counters.shared_commits.add(1);
                counters.shared_writes.add(count as u64);
                return Ran {
                    count,
                    is_locked_out: false,
                };
            }
            // All have waited out the busy timeout. Singly, the first would wait for every other.
            // But a group locks every attached file, and a write alone only its own.
            Err(error) if error.kind() == ErrorKind::Busy && !connection.has_attachments() => {
                jobs.iter().for_each(|job| job.fail(error.without_sql()));
                return Ran {
                    count: jobs.len(),
                    is_locked_out: is_lock(&error),
                };
            }
            Err(_) => {}
        }
    }
    let mut ran = Ran {
        count: 0,
        is_locked_out: false,
    };
    for job in in_turn() {
        ran.is_locked_out = job.run(connection).as_ref().is_some_and(is_lock);
        ran.count += 1;
    }
    ran
}

fn run_together<'a>(
    jobs: impl Iterator<Item = &'a Arc<dyn Job>>,
    connection: &mut Connection,
) -> Result<usize> {
    connection.atomically(|connection| {
        let mut count = 0;
        for job in jobs {
            let error = job.run(connection);
            // A later write must not mend a deferred foreign key that this one broke.
            if !error.is_none_or(|error| stays_in_statement(&error)) || !connection.could_commit() {
                return Err(Error::misuse("these writes cannot share a commit"));
            }
            count += 1;
        }
        Ok(count)
    })
}

fn is_lock(error: &Error) -> bool {
    error.sqlite_code() == Some(rusqlite::ffi::SQLITE_BUSY)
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
