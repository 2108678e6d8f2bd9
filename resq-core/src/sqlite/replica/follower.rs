//! What can be known of the program that keeps a replica, `litestream restore -f`.
//!
//! It overwrites pages in place under SQLite's exclusive lock, with no journal. After each round
//! of changes it replaces the `-txid` file beside the database.

use std::collections::HashMap;
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// How long reads may overlap before new ones pause to let the follower in.
const FIRST_TURN: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// One for each replica in the process, since that is what a file lock belongs to.
pub(super) struct Follower {
    database: PathBuf,
    marker: PathBuf,
    reads: Mutex<Reads>,
    all_ended: Condvar,
}

struct Reads {
    count: usize,
    overlapping_since: Instant,
    pause_from: Instant,
}

/// Counts as a read of the file while it lives.
pub(super) struct Read(Arc<Follower>);

/// The file in which the follower records how far it has come.
pub(crate) fn marker_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-txid");
    name.into()
}

impl Follower {
    pub(super) fn of(database: &Path) -> Arc<Self> {
        static ALL: LazyLock<Mutex<HashMap<PathBuf, Weak<Follower>>>> =
            LazyLock::new(Mutex::default);
        let mut all = ALL.lock();
        all.retain(|_, follower| follower.strong_count() > 0);
        all.get(database)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let now = Instant::now();
                let follower = Arc::new(Self {
                    database: database.to_owned(),
                    marker: marker_of(database),
                    reads: Mutex::new(Reads {
                        count: 0,
                        overlapping_since: now,
                        pause_from: now,
                    }),
                    all_ended: Condvar::new(),
                });
                all.insert(database.to_owned(), Arc::downgrade(&follower));
                follower
            })
    }

    /// A number for the state that the file is in. `None` if it has been written since the last
    /// round ended: then the follower is at work or was killed, and the file may be torn.
    pub(super) fn whole_state(&self) -> Option<u32> {
        let modified = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let round_ended = modified(&self.marker)?;
        let transaction = fs::read(&self.marker).ok()?;
        let state = foldhash::quality::FixedState::default().hash_one((transaction, round_ended));
        (modified(&self.database)? <= round_ended).then_some(state as u32)
    }

    /// SQLite keeps the process's lock while any read goes on, so reads that always overlap would
    /// shut the follower out. Now and then new ones wait for the others, and longer each time that
    /// this is in vain.
    pub(super) fn begin_read(self: &Arc<Self>) -> Read {
        let mut reads = self.reads.lock();
        while reads.count > 0 && Instant::now() >= reads.pause_from {
            let pause = (reads.pause_from - reads.overlapping_since).min(LONGEST_PAUSE);
            let (from, until) = (reads.pause_from, reads.pause_from + pause);
            if self.all_ended.wait_until(&mut reads, until).timed_out() && reads.pause_from == from
            {
                reads.pause_from = Instant::now() + reads.overlapping_since.elapsed();
            }
        }
        if reads.count == 0 {
            reads.overlapping_since = Instant::now();
            reads.pause_from = reads.overlapping_since + FIRST_TURN;
        }
        reads.count += 1;
        Read(Arc::clone(self))
    }
}

impl Drop for Read {
    fn drop(&mut self) {
        let mut reads = self.0.reads.lock();
        reads.count -= 1;
        if reads.count == 0 {
            self.0.all_ended.notify_all();
        }
    }
}
