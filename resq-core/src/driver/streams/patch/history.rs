//! How far each held result is behind, and what has changed since.
//!
//! A result is *current* if it is right for the hub's latest cut, and then it needs nothing kept.
//! When a cut affects it, the moment before that cut becomes its *base*: commits up to there left
//! it alone, so that is as good as the state that it was read from. From then on it collects every
//! cut's changes, until a patch takes them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::capture::{Cut, Moment, Snapshot, Stamp, Timeline};
use crate::connection::Connection;
use crate::deps::ChangeSet;
use crate::error::Result;
use crate::live::patch::Pass;
use crate::live::protocol::StreamId;

/// A result that falls further behind than this is dropped. A cut counts as at least a few rows.
const MOST_ROWS_BEHIND: usize = 200_000;
const ROWS_PER_CUT: usize = 16;

pub(crate) struct History {
    pub timeline: Arc<Timeline>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Of the hub's latest cut.
    latest: Option<Arc<Moment>>,
    /// The streams that hold a result, or are reading one.
    held: HashSet<StreamId>,
    behind: HashMap<StreamId, Backlog>,
    /// How many commits the cuts since `end_pass` have taken.
    commits_taken: u64,
}

pub(super) struct Backlog {
    pub base: Arc<Moment>,
    /// They cover every commit after `base`, and perhaps some before.
    pub changes: Vec<Arc<ChangeSet>>,
    rows: usize,
    /// False for a result that was read after the latest cut, until a later cut has passed it.
    is_affected: bool,
}

pub(super) enum Position {
    /// Nothing is known of the commits since it was read.
    Lost,
    /// It is right for this moment.
    Current(Arc<Moment>),
    /// With the moment to patch it up to.
    Behind(Backlog, Arc<Moment>),
}

/// Keeps the history following a stream.
pub(super) struct Registration(Arc<History>, StreamId);

impl Drop for Registration {
    fn drop(&mut self) {
        self.0.forget(self.1);
    }
}

impl History {
    pub(super) fn new(timeline: &Arc<Timeline>) -> Self {
        Self {
            timeline: Arc::clone(timeline),
            state: Mutex::default(),
        }
    }

    /// Begins a snapshot on `connection`, and follows the commits after it. Returns its stamp,
    /// unless that cannot be told.
    pub(super) fn begin(
        self: &Arc<Self>,
        id: StreamId,
        connection: &mut Connection,
    ) -> Result<Option<(Stamp, Registration)>> {
        // Made first, so that on failure it is dropped after the lock.
        let registration = Registration(Arc::clone(self), id);
        // Held throughout, or a cut could pass between the snapshot and its backlog.
        let mut state = self.state.lock();
        state.held.insert(id);
        self.timeline.set_wanted(true);
        let Some(moment) = self.timeline.begin(connection)? else {
            return Ok(None);
        };
        let stamp = moment.stamp;
        if (state.latest.as_ref()).is_none_or(|latest| latest.stamp != stamp) {
            state.behind.insert(id, Backlog::new(moment, false));
        }
        Ok(Some((stamp, registration)))
    }

    /// Where a result stands. From here on it counts as current, so the caller must patch it or
    /// drop it.
    pub(super) fn take(&self, id: StreamId) -> Position {
        let mut state = self.state.lock();
        if !state.held.contains(&id) {
            return Position::Lost;
        }
        if let Some(backlog) = state.behind.get(&id).filter(|backlog| !backlog.is_affected) {
            return Position::Current(Arc::clone(&backlog.base));
        }
        match (state.behind.remove(&id), &state.latest) {
            (Some(backlog), Some(latest)) => Position::Behind(backlog, Arc::clone(latest)),
            (None, Some(latest)) => Position::Current(Arc::clone(latest)),
            (_, None) => Position::Lost,
        }
    }

    /// Moves on to `cut`, which can have changed the results of `affected`.
    pub(crate) fn advance(&self, cut: Cut, affected: &[StreamId]) {
        let State {
            latest,
            held,
            behind,
            commits_taken,
        } = &mut *self.state.lock();
        let (stamp, before) = (cut.after.stamp, latest.replace(cut.after));
        if cut.changes.everything {
            held.clear();
            behind.clear();
        }
        let before = before.filter(|before| before.stamp < stamp);
        *commits_taken += (before.as_ref()).map_or(0, |before| stamp.commits_since(before.stamp));
        for id in affected.iter().filter(|id| held.contains(id)) {
            match (behind.get_mut(id), &before) {
                (Some(backlog), _) => backlog.is_affected |= stamp > backlog.base.stamp,
                (None, Some(before)) => _ = behind.insert(*id, Backlog::new(before.clone(), true)),
                // No commit has come since the result was current.
                (None, None) => {}
            }
        }
        if !behind.is_empty() {
            let rows = cut.changes.row_count().max(ROWS_PER_CUT);
            let changes = Arc::new(cut.changes);
            behind.retain(|id, backlog| {
                if stamp > backlog.base.stamp && !changes.is_empty() {
                    backlog.changes.push(Arc::clone(&changes));
                    backlog.rows += rows;
                }
                if backlog.rows > MOST_ROWS_BEHIND {
                    held.remove(id);
                    return false;
                }
                backlog.is_affected || stamp < backlog.base.stamp
            });
        }
        self.timeline.set_wanted(!held.is_empty());
    }

    /// The snapshot of a new cut, if any stream holds a result. If it cannot be had, none does.
    pub(crate) fn exact_snapshot(&self, moment: &Moment) -> Option<Arc<Snapshot>> {
        let snapshot = self
            .timeline
            .is_wanted()
            .then(|| self.timeline.snapshot(moment))?;
        if snapshot.is_none() {
            let mut state = self.state.lock();
            state.held.clear();
            state.behind.clear();
        }
        snapshot
    }

    /// The stream's next run is a whole one.
    pub(crate) fn forget(&self, id: StreamId) {
        let mut state = self.state.lock();
        state.held.remove(&id);
        state.behind.remove(&id);
        self.timeline.set_wanted(!state.held.is_empty());
    }

    /// Ends the read of the latest cut. A pass counts as idle unless a stream is maintained.
    pub(crate) fn end_pass(&self) -> Pass {
        let mut state = self.state.lock();
        let (latest, commits) = (
            state.latest.clone(),
            std::mem::take(&mut state.commits_taken),
        );
        drop(state);
        (latest.inspect(|latest| self.timeline.release(latest)))
            .filter(|_| self.timeline.is_wanted())
            .map_or_else(Pass::default, |latest| Pass {
                commits,
                is_overtaken: self.timeline.has_passed(&latest),
            })
    }
}

impl Backlog {
    fn new(base: Arc<Moment>, is_affected: bool) -> Self {
        Self {
            base,
            changes: Vec::new(),
            rows: 0,
            is_affected,
        }
    }
}
