//! Runs a quick read on the idle writer, shortly after a write.
//!
//! A commit empties the page cache of every connection but the one that made it. So a program that
//! mixes small reads with writes, one at a time, reads faster on the writer. The read has a reader
//! all along, and starts again there if it turns out slow or a write arrives.

use std::time::{Duration, Instant};

use super::lessee::Lessee;
use super::schedule::{Lease, Schedule, WRITER};
use super::{Job, Pool};

/// The longest that a read may keep the writer.
const QUICK: Duration = Duration::from_micros(500);

/// After this many reads without a write, it pays to fill a reader's cache.
const READS_AFTER_A_WRITE: u8 = 64;

#[derive(Default)]
pub(super) struct WarmReads {
    reads_left: u8,
    /// Whether each statement was quick the last time, by its slot. Some of SQLite's instructions,
    /// such as a `count(*)`, cannot be stopped, so an unknown statement never gets the writer.
    was_quick: Vec<bool>,
}

/// A read that is timed, and tried on the writer if it has that.
pub(super) struct WarmRead {
    slot: usize,
    writer: Option<Lease>,
    is_quick: bool,
}

impl WarmReads {
    /// Called for each `job` that has just been given `lease`.
    #[inline]
    pub(super) fn begin(
        &mut self,
        schedule: &mut Schedule,
        lease: &Lease,
        job: &dyn Job,
    ) -> Option<WarmRead> {
        if lease.seat == WRITER {
            self.reads_left = READS_AFTER_A_WRITE;
            return None;
        }
        self.reads_left = self.reads_left.checked_sub(1)?;
        let is_alone = schedule.leased() == 1 && schedule.waiting() == (0, 0);
        let slot = (is_alone && !lease.connection.is_held()).then(|| job.repeatable_slot())??;
        let was_quick = self.was_quick.get(slot) == Some(&true);
        Some(WarmRead {
            slot,
            writer: was_quick.then(|| schedule.borrow_writer()).flatten(),
            is_quick: false,
        })
    }

    pub(super) fn end(&mut self, schedule: &mut Schedule, read: WarmRead) {
        if self.was_quick.len() <= read.slot {
            self.was_quick.resize(read.slot + 1, false);
        }
        self.was_quick[read.slot] = read.is_quick;
        if let Some(writer) = read.writer {
            schedule.give_back(writer);
        }
    }
}

impl WarmRead {
    pub(super) fn run(&mut self, pool: &Pool, job: &dyn Job, reader: &mut Lease) {
        let deadline = Instant::now() + QUICK;
        let _reader = Lessee::of(pool, reader.seat);
        let is_answered = self.writer.as_mut().is_some_and(|writer| {
            let _writer = Lessee::of(pool, WRITER);
            writer.connection.with_deadline(Some(deadline), |writer| {
                job.run(writer).is_none() || !writer.interrupt().is_due()
            })
        });
        if !is_answered {
            if let Some(writer) = self.writer.take() {
                pool.end_lease(writer);
            }
            job.run(&mut reader.connection);
        }
        self.is_quick = Instant::now() < deadline;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connection::Connection;
    use crate::driver::pool::{JobKind, Lane, Task, Work};
    use crate::error::Result;

    struct InSlot(usize);

    impl Work for InSlot {
        type Output = ();

        fn label(&self) -> &str {
            "test"
        }

        fn run(&mut self, _: &mut Connection) -> Result<()> {
            Ok(())
        }

        fn repeatable_slot(&self) -> Option<usize> {
            Some(self.0)
        }
    }

    struct Fixture(Schedule, WarmReads);

    impl Fixture {
        fn new() -> Self {
            let readers = vec![Connection::in_memory(), Connection::in_memory()];
            let schedule = Schedule::new(Connection::in_memory(), readers);
            Self(schedule, WarmReads::default())
        }

        /// Takes a job through both calls, and returns whether it borrowed the writer.
        fn borrows(&mut self, lane: Lane, slot: usize, is_quick: bool) -> bool {
            let Self(schedule, reads) = self;
            let job = Task::new(InSlot(slot), JobKind::Read, None);
            let lease = schedule.lease_now(lane, JobKind::Read).unwrap();
            let read = reads.begin(schedule, &lease, &*job);
            let borrows = read.as_ref().is_some_and(|read| read.writer.is_some());
            if let Some(read) = read {
                reads.end(schedule, WarmRead { is_quick, ..read });
            }
            schedule.give_back(lease);
            borrows
        }
    }

    #[test]
    fn only_a_statement_that_was_quick_the_last_time_gets_the_writer() {
        let mut pool = Fixture::new();
        pool.borrows(Lane::Write, 0, true);
        let reads = [(1, true), (2, false), (1, false), (2, true), (1, true)];
        assert_eq!(
            reads.map(|(slot, is_quick)| pool.borrows(Lane::Read, slot, is_quick)),
            [false, false, true, false, false]
        );
        assert!(pool.0.is_drained());
    }

    #[test]
    fn a_read_gets_the_writer_only_alone_and_soon_after_a_write() {
        let mut pool = Fixture::new();
        pool.borrows(Lane::Write, 0, true);
        let borrowed = (0..200).filter(|_| pool.borrows(Lane::Read, 1, true));
        assert_eq!(borrowed.count(), usize::from(READS_AFTER_A_WRITE) - 1);

        pool.borrows(Lane::Write, 0, true);
        let other = pool.0.lease_now(Lane::Read, JobKind::Read).unwrap();
        assert!(!pool.borrows(Lane::Read, 1, true));
        pool.0.give_back(other);
        assert!(pool.borrows(Lane::Read, 1, true));
    }
}
