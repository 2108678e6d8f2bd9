//! Which job runs next, and on which connection. It has no threads or locks of its own.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::queue::{Priority, Queue};
use super::task::{Job, JobKind};
use crate::connection::{Connection, Interrupt};

/// Names one transaction or snapshot. Never reused, so a late job cannot reach another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SessionId(pub(super) u64);

/// The queue that a job waits in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Read,
    Write,
    Session(SessionId),
}

pub(super) const WRITER: usize = 0;

/// A connection's place in the pool.
struct Seat {
    /// `None` while a thread uses it.
    connection: Option<Box<Connection>>,
    interrupt: Arc<Interrupt>,
    /// The address of the running job, if it may be interrupted.
    interruptible: Option<usize>,
    session: Option<SessionId>,
    session_jobs: Queue,
    /// Since when it has been waiting for the program, and not for SQLite.
    stalled_since: Option<Instant>,
}

/// A connection out of its seat.
pub(super) struct Lease {
    pub connection: Box<Connection>,
    pub seat: usize,
    /// Its jobs are background writes, which stop early for one of the foreground.
    pub may_stop_early: bool,
}

pub(super) struct Schedule {
    /// The writer, then the readers. The first free reader is taken, since its cache is warmest.
    seats: Vec<Seat>,
    reads: Queue,
    writes: Queue,
    leased: usize,
    /// The writer is out for a read, which must give way to any write.
    is_writer_borrowed: bool,
}

fn address(job: &dyn Job) -> usize {
    std::ptr::from_ref(job).addr()
}

impl Schedule {
    pub(super) fn new(writer: Connection, readers: Vec<Connection>) -> Self {
        let seat = |connection: Connection| Seat {
            interrupt: Arc::clone(connection.interrupt()),
            connection: Some(Box::new(connection)),
            interruptible: None,
            session: None,
            session_jobs: Queue::default(),
            stalled_since: None,
        };
        Self {
            seats: std::iter::once(writer).chain(readers).map(seat).collect(),
            reads: Queue::default(),
            writes: Queue::default(),
            leased: 0,
            is_writer_borrowed: false,
        }
    }

    /// `None` for a session that has ended.
    pub(super) fn queue(&mut self, lane: Lane) -> Option<&mut Queue> {
        match lane {
            Lane::Read => Some(&mut self.reads),
            Lane::Write => Some(&mut self.writes),
            Lane::Session(_) => (self.seats.iter_mut())
                .find(|seat| seat.session.map(Lane::Session) == Some(lane))
                .map(|seat| &mut seat.session_jobs),
        }
    }

    fn lane_of(&self, seat: usize) -> Lane {
        match self.seats[seat].session {
            Some(session) => Lane::Session(session),
            None if seat == WRITER => Lane::Write,
            None => Lane::Read,
        }
    }

    fn has_jobs_for(&self, seat: usize) -> bool {
        match self.lane_of(seat) {
            Lane::Read => !self.reads.is_empty(),
            Lane::Write => !self.writes.is_empty(),
            Lane::Session(_) => !self.seats[seat].session_jobs.is_empty(),
        }
    }

    fn free_seats(&self) -> impl Iterator<Item = usize> {
        (0..self.seats.len()).filter(|&seat| self.seats[seat].connection.is_some())
    }

    pub(super) fn has_runnable(&self) -> bool {
        self.free_seats().any(|seat| self.has_jobs_for(seat))
    }

    pub(super) fn leased(&self) -> usize {
        self.leased
    }

    /// The lengths of the read and write queues.
    pub(super) fn waiting(&self) -> (usize, usize) {
        (self.reads.len(), self.writes.len())
    }

    /// Moves the next job into `jobs`, with any writes that can share its commit.
    pub(super) fn take(&mut self, jobs: &mut Vec<Arc<dyn Job>>) -> Option<Lease> {
        let seat = self.free_seats().find(|&seat| self.has_jobs_for(seat))?;
        let lane = self.lane_of(seat);
        let may_stop_early = (self.queue(lane)?).take(jobs, lane == Lane::Write, Instant::now);
        let job_kind = jobs[0].job_kind();
        if matches!(job_kind, JobKind::Read | JobKind::PacedRead) {
            self.seats[seat].interruptible = Some(address(&*jobs[0]));
        }
        let lease = self.lease(seat, job_kind)?;
        Some(Lease {
            may_stop_early,
            ..lease
        })
    }

    pub(super) fn has_foreground_writes(&self) -> bool {
        self.writes.count(Priority::Foreground) > 0
    }

    /// Returns the background writes that gave way to their queue.
    pub(super) fn put_back(&mut self, jobs: impl DoubleEndedIterator<Item = Arc<dyn Job>>) {
        self.writes.put_back(jobs);
    }

    /// Takes the transactions that have not begun out of the queue.
    pub(super) fn take_queued_transactions(&mut self) -> Vec<Arc<dyn Job>> {
        (self.writes).extract(|job| matches!(job.job_kind(), JobKind::Opens(_)))
    }

    /// Whether no job of `lane` can run while the connections of `seats` are at work.
    pub(super) fn is_blocked_by(&self, lane: Lane, seats: &[usize]) -> bool {
        let serves = |&seat: &usize| match lane {
            Lane::Write => seat == WRITER,
            Lane::Read => seat != WRITER,
            Lane::Session(_) => self.lane_of(seat) == lane,
        };
        let mut servers = (0..self.seats.len()).filter(serves).peekable();
        servers.peek().is_some() && servers.all(|seat| seats.contains(&seat))
    }

    /// A connection for the caller's own thread, if one is free and no job is waiting for it.
    pub(super) fn lease_now(&mut self, lane: Lane, job_kind: JobKind) -> Option<Lease> {
        let seat = self.free_seats().find(|&seat| self.lane_of(seat) == lane)?;
        if self.has_jobs_for(seat) {
            return None;
        }
        self.lease(seat, job_kind)
    }

    /// The writer, for a read, if it is free and would read as a reader does.
    pub(super) fn borrow_writer(&mut self) -> Option<Lease> {
        let writer = self.seats.get(WRITER)?.connection.as_ref()?;
        let lease = writer
            .reads_like_a_reader()
            .then(|| self.lease_now(Lane::Write, JobKind::Exclusive))??;
        self.is_writer_borrowed = true;
        Some(lease)
    }

    pub(super) fn reclaim_writer(&self) {
        if self.is_writer_borrowed {
            self.seats[WRITER].interrupt.set_cancelled(true);
        }
    }

    fn lease(&mut self, index: usize, job_kind: JobKind) -> Option<Lease> {
        let seat = &mut self.seats[index];
        let connection = seat.connection.take()?;
        seat.stalled_since = None;
        if let JobKind::Opens(session) = job_kind {
            seat.session = Some(session);
        }
        self.leased += 1;
        Some(Lease {
            connection,
            seat: index,
            may_stop_early: false,
        })
    }

    /// Returns the jobs left over from a session that has just ended.
    pub(super) fn give_back(&mut self, lease: Lease) -> Vec<Arc<dyn Job>> {
        self.leased -= 1;
        self.is_writer_borrowed &= lease.seat != WRITER;
        let seat = &mut self.seats[lease.seat];
        let is_held = lease.connection.is_held();
        if !Arc::ptr_eq(&seat.interrupt, lease.connection.interrupt()) {
            // The connection was opened anew.
            seat.interrupt = Arc::clone(lease.connection.interrupt());
        }
        seat.connection = Some(lease.connection);
        seat.interruptible = None;
        seat.interrupt.set_cancelled(false);
        seat.stalled_since = is_held.then(Instant::now);
        if is_held || seat.session.take().is_none() {
            return Vec::new();
        }
        seat.session_jobs.extract(|_| true)
    }

    pub(super) fn interrupt(&self, job: &dyn Job) {
        if let Some(seat) = self
            .seats
            .iter()
            .find(|seat| seat.interruptible == Some(address(job)))
        {
            seat.interrupt.set_cancelled(true);
        }
    }

    /// Notes whether the leased connection that `interrupt` belongs to waits for the program.
    pub(super) fn set_stalled(&mut self, interrupt: &Arc<Interrupt>, is_stalled: bool) {
        let is_it = |seat: &&mut Seat| Arc::ptr_eq(&seat.interrupt, interrupt);
        if let Some(seat) = self.seats.iter_mut().find(is_it) {
            seat.stalled_since = is_stalled.then(Instant::now);
        }
    }

    /// Returns whether the job was in its queue.
    pub(super) fn withdraw(&mut self, lane: Lane, job: &dyn Job) -> bool {
        self.queue(lane).is_some_and(|queue| queue.withdraw(job))
    }

    /// Notes whether the leased connections of `seats` wait for a call that the program made on them.
    pub(super) fn set_seats_stalled(&mut self, seats: &[usize], is_stalled: bool) {
        for (index, seat) in self.seats.iter_mut().enumerate() {
            if seats.contains(&index) && seat.connection.is_none() {
                seat.stalled_since = is_stalled.then(Instant::now);
            }
        }
    }

    /// How long every connection of a lane has been waiting for the program.
    pub(super) fn stalled_for(&self, lane: Lane) -> Duration {
        let seats = match lane {
            Lane::Write => self.seats.get(..=WRITER),
            Lane::Read => self.seats.get(WRITER + 1..),
            Lane::Session(_) => None,
        };
        let stall = |seat: &Seat| {
            seat.stalled_since
                .map_or(Duration::ZERO, |since| since.elapsed())
        };
        seats
            .into_iter()
            .flatten()
            .map(stall)
            .min()
            .unwrap_or_default()
    }

    /// Takes the connection of a snapshot that has nothing queued, or of a transaction that has
    /// had nothing for `patience`.
    pub(super) fn lease_abandoned(&mut self, patience: Duration) -> Option<Lease> {
        let seat = self.free_seats().find(|&seat| {
            self.seats[seat].session.is_some()
                && !self.has_jobs_for(seat)
                && (seat != WRITER || self.stalled_for(Lane::Write) >= patience)
        })?;
        self.lease(seat, JobKind::Exclusive)
    }

    pub(super) fn is_drained(&self) -> bool {
        self.leased == 0
            && self.waiting() == (0, 0)
            && self.seats.iter().all(|seat| seat.session.is_none())
    }

    /// Empties the pool, readers first.
    pub(super) fn take_connections(&mut self) -> Vec<Connection> {
        let seats = self.seats.drain(..).rev();
        seats
            .filter_map(|seat| seat.connection.map(|connection| *connection))
            .collect()
    }
}
