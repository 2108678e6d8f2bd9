//! Snapshots that are numbered by commit, for the streams that are patched.
//!
//! A [`Moment`] is the state of the database between two commits. Holding one costs nothing until
//! it is read or the next commit comes. Then a reader is pinned to it, by the commit hook if need
//! be. So an idle database has no open read, and nothing holds back another program's checkpoint.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};

use super::feed::{Feed, Stamp};
use crate::connection::Connection;
use crate::connection::config::Config;
use crate::connection::counters::Counters;
use crate::deps::ChangeSet;
use crate::error::Result;

/// The most readers that are pinned at once, and the most that are kept for later.
const MOST_PINNED: usize = 16;
const MOST_SPARE: usize = 4;
/// How long a reader waits for a commit to end, and a checkpoint for the pins to go.
const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) struct Timeline {
    feed: Arc<Feed>,
    /// Whether any stream is maintained. If not, nothing is pinned and no cut waits.
    is_wanted: AtomicBool,
    /// Whole runs that will need the moment that they started at.
    long_runs: AtomicUsize,
    /// Whether a write is under way that will be published. The engine's own changes to TEMP
    /// objects pass the commit hook too.
    has_write: AtomicBool,
    gate: Mutex<Gate>,
    gate_changed: Condvar,
    readers: Arc<Readers>,
}

/// From its hook until it is published, a commit may or may not be visible. So moments are handed
/// out only between commits, and the next commit lets those who waited go first.
#[derive(Default)]
struct Gate {
    is_committing: bool,
    waiting: usize,
    current: Weak<Moment>,
}

pub(crate) struct Moment {
    pub stamp: Stamp,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
}

/// A reader in a transaction. It goes back to the spare ones when it is dropped.
pub(crate) struct Snapshot {
    /// `None` only while it is dropped.
    connection: Mutex<Option<Connection>>,
    schema_epoch: u64,
    /// Whether it is known to hold no commit that has not been published.
    is_exact: bool,
    readers: Arc<Readers>,
}

struct Readers {
    state: Mutex<Spare>,
    none_pinned: Condvar,
    awaited: Condvar,
    config: Arc<Config>,
    counters: Arc<Counters>,
}

#[derive(Default)]
struct Spare {
    connections: Vec<Connection>,
    pinned: usize,
    /// Whether a checkpoint is waiting for the pins to go.
    is_awaited: bool,
    /// A damaged writer is replaced before it closes, so there can be two for a moment.
    writers: usize,
}

/// What has been published since the last cut, and the moment that it leads to.
pub(crate) struct Cut {
    pub changes: ChangeSet,
    pub after: Arc<Moment>,
    /// Whether that moment has every commit so far, by any process.
    pub is_complete: bool,
}

pub(super) struct CommitEnding(Arc<Timeline>);

/// While it lives, checkpoints do not wait for pins.
pub(crate) struct LongRun<'a>(&'a Timeline);

impl Timeline {
    pub(crate) fn new(feed: &Arc<Feed>, config: &Config, counters: &Arc<Counters>) -> Arc<Self> {
        let mut config = config.clone();
        // These few readers run the patches of all streams.
        config.statement_cache = config.statement_cache.saturating_mul(8);
        Arc::new(Self {
            feed: Arc::clone(feed),
            is_wanted: AtomicBool::new(false),
            long_runs: AtomicUsize::new(0),
            has_write: AtomicBool::new(false),
            gate: Mutex::default(),
            gate_changed: Condvar::new(),
            readers: Arc::new(Readers {
                state: Mutex::default(),
                none_pinned: Condvar::new(),
                awaited: Condvar::new(),
                config: Arc::new(config),
                counters: Arc::clone(counters),
            }),
        })
    }

    pub(crate) fn set_wanted(&self, is_wanted: bool) {
        self.is_wanted.store(is_wanted, SeqCst);
    }

    #[inline]
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_wanted.load(SeqCst)
    }

    pub(crate) fn cut(&self) -> Cut {
        let mut gate = if self.is_wanted() {
            self.between_commits()
        } else {
            self.gate.lock()
        };
        // Asked first: whatever was published by then is taken.
        let is_complete = self.feed.is_complete();
        let (changes, stamp) = self.feed.take();
        Cut {
            changes,
            after: gate.moment(stamp),
            is_complete,
        }
    }

    /// Begins a snapshot on `connection`, and returns its moment unless a commit is under way. The
    /// snapshot may hold another connection's commit, but then no later moment can be read until
    /// that has been published as a change to everything.
    pub(crate) fn begin(&self, connection: &mut Connection) -> Result<Option<Arc<Moment>>> {
        let mut gate = self.between_commits();
        let stamp = self.feed.stamp();
        connection.begin_snapshot()?;
        Ok((!gate.is_committing).then(|| gate.moment(stamp)))
    }

    pub(crate) fn long_run(&self) -> LongRun<'_> {
        self.long_runs.fetch_add(1, SeqCst);
        LongRun(self)
    }

    /// A reader that sees exactly the commits up to `moment`. `None` if the moment has passed with
    /// no reader pinned to it, or another connection may have committed.
    pub(crate) fn snapshot(&self, moment: &Moment) -> Option<Arc<Snapshot>> {
        self.pin(moment, false).filter(|snapshot| snapshot.is_exact)
    }

    /// The same, for the moment that a patch starts from. That may have been pinned in doubt: the
    /// writer looks for other connections' commits before a patch can start.
    pub(crate) fn earlier_snapshot(&self, moment: &Moment) -> Option<Arc<Snapshot>> {
        self.pin(moment, false)
    }

    fn pin(&self, moment: &Moment, holds_writer: bool) -> Option<Arc<Snapshot>> {
        let mut pinned = moment.snapshot.lock();
        if pinned.is_none() && self.feed.stamp() == moment.stamp {
            let mut snapshot = self.readers.pin(self.feed.schema_epoch())?;
            // Asked after the read has begun, and in this order.
            snapshot.is_exact = self.feed.is_complete() && self.feed.stamp() == moment.stamp;
            *pinned = (snapshot.is_exact || holds_writer).then(|| Arc::new(snapshot));
        }
        pinned.clone()
    }

    pub(crate) fn has_passed(&self, moment: &Moment) -> bool {
        self.feed.stamp() > moment.stamp
    }

    /// Ends the read of `moment`, if it can be pinned again when it is needed.
    pub(crate) fn release(&self, moment: &Moment) {
        let gate = self.gate.lock();
        let can_pin_again = !gate.is_committing && self.feed.stamp() == moment.stamp;
        let snapshot = moment.snapshot.lock().take_if(|_| can_pin_again);
        drop((gate, snapshot));
    }

    /// Opens readers ahead of time, which spares the commit hook that work.
    pub(crate) fn prepare_readers(&self) {
        let is_short = |spare: &Spare| spare.connections.len() + spare.pinned < 2;
        if is_short(&self.readers.state.lock()) {
            let both = [(); 2].map(|()| self.readers.pin(self.feed.schema_epoch()));
            both.iter()
                .flatten()
                .for_each(|snapshot| drop(snapshot.lock()));
        }
    }

    #[inline]
    pub(super) fn write_begins(&self) {
        self.has_write.store(true, Relaxed);
    }

    /// Called in the commit hook, while readers still see the state before the commit.
    #[inline]
    pub(super) fn commit_begins(&self) {
        if !self.has_write.load(Relaxed) {
            return;
        }
        let mut gate = self.gate.lock();
        (self.gate_changed).wait_while(&mut gate, |gate| gate.waiting > 0 && !gate.is_committing);
        gate.is_committing = true;
        let current = gate.current.upgrade().filter(|_| self.is_wanted());
        drop(gate);
        current.and_then(|moment| self.pin(&moment, true));
    }

    /// To be dropped once the commit, if there was one, is published or has failed.
    #[inline]
    pub(super) fn commit_ending(self: &Arc<Self>) -> Option<CommitEnding> {
        (self.has_write.load(Relaxed)).then(|| CommitEnding(Arc::clone(self)))
    }

    /// Gives the streams time to catch up, so that no pin keeps a checkpoint from finishing.
    pub(super) fn wait_for_release(&self, meanwhile: &dyn Fn()) {
        if self.long_runs.load(SeqCst) > 0 {
            return;
        }
        let readers = &*self.readers;
        let mut spare = readers.state.lock();
        spare.is_awaited = true;
        readers.awaited.notify_all();
        MutexGuard::unlocked(&mut spare, meanwhile);
        (readers.none_pinned).wait_while_for(&mut spare, |spare| spare.pinned > 0, PATIENCE);
        spare.is_awaited = false;
    }

    /// Sleeps for `time`, or until a checkpoint waits for the streams.
    pub(crate) fn rest(&self, time: Duration) {
        if !time.is_zero() {
            let mut spare = self.readers.state.lock();
            (self.readers.awaited).wait_while_for(&mut spare, |spare| !spare.is_awaited, time);
        }
    }

    pub(super) fn open(&self) {
        self.readers.state.lock().writers += 1;
    }

    /// The writer checkpoints as it closes only if it is the last connection.
    pub(super) fn close(&self) {
        let mut spare = self.readers.state.lock();
        spare.writers -= 1;
        spare.connections.clear();
    }

    /// Gives up on a very slow commit. A moment that is handed out then cannot be pinned.
    fn between_commits(&self) -> MutexGuard<'_, Gate> {
        let mut gate = self.gate.lock();
        if gate.is_committing {
            gate.waiting += 1;
            let deadline = Instant::now() + PATIENCE;
            (self.gate_changed).wait_while_until(&mut gate, |gate| gate.is_committing, deadline);
            gate.waiting -= 1;
            self.gate_changed.notify_all();
        }
        gate
    }
}

impl Gate {
    fn moment(&mut self, stamp: Stamp) -> Arc<Moment> {
        let known = self.current.upgrade();
        let moment = known
            .filter(|moment| moment.stamp == stamp)
            .unwrap_or_else(|| {
                let snapshot = Mutex::default();
                Arc::new(Moment { stamp, snapshot })
            });
        self.current = Arc::downgrade(&moment);
        moment
    }
}

impl Readers {
    fn pin(self: &Arc<Self>, schema_epoch: u64) -> Option<Snapshot> {
        let mut spare = self.state.lock();
        if spare.writers == 0 || spare.pinned >= MOST_PINNED {
            return None;
        }
        spare.pinned += 1;
        let kept = spare.connections.pop();
        drop(spare);
        let mut connection = kept.or_else(|| Connection::reader(&self.config, &self.counters).ok());
        let begin = |connection: &mut Connection| match self.config.attachments[..] {
            [] => connection.begin_main_snapshot(),
            _ => connection.begin_snapshot(),
        };
        let has_begun = connection
            .as_mut()
            .is_some_and(|reader| begin(reader).is_ok());
        let snapshot = Snapshot {
            connection: Mutex::new(connection),
            schema_epoch,
            is_exact: false,
            readers: Arc::clone(self),
        };
        has_begun.then_some(snapshot)
    }
}

impl Snapshot {
    /// Whoever locks two snapshots locks the earlier first.
    pub(crate) fn lock(&self) -> MappedMutexGuard<'_, Connection> {
        let mut reader = MutexGuard::map(self.connection.lock(), |connection| {
            connection.as_mut().expect("a snapshot has its reader")
        });
        reader.load_schema(self.schema_epoch);
        reader
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let mut connection = self.connection.get_mut().take();
        (connection.iter_mut()).for_each(|connection| connection.roll_back(0));
        let mut spare = self.readers.state.lock();
        if spare.writers > 0 && spare.connections.len() < MOST_SPARE {
            spare.connections.extend(connection.take());
        }
        spare.pinned -= 1;
        if spare.pinned == 0 {
            self.readers.none_pinned.notify_all();
        }
    }
}

impl Drop for LongRun<'_> {
    fn drop(&mut self) {
        self.0.long_runs.fetch_sub(1, SeqCst);
    }
}

impl Drop for CommitEnding {
    fn drop(&mut self) {
        self.0.has_write.store(false, Relaxed);
        let mut gate = self.0.gate.lock();
        gate.is_committing = false;
        // A commit that published nothing wakes nobody to end the read.
        let unchanged =
            (gate.current.upgrade()).filter(|moment| moment.stamp == self.0.feed.stamp());
        drop(gate);
        self.0.gate_changed.notify_all();
        unchanged.inspect(|moment| self.0.release(moment));
    }
}
