//! What the scheduler and its driver say to each other.
//!
//! They work in passes. The driver reports its messages and then `Tick`; the scheduler may ask it
//! to check for other writers, then asks for the changes, and only then starts runs. So a stream is
//! known before its first run, and each commit is either seen by a run or matched in a later pass.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StreamId(pub u64);

/// A stream's subscribers are numbered from 1, in order.
pub(crate) type SubscriberId = u64;

#[derive(Debug)]
pub(crate) enum Event {
    Subscribed {
        stream: StreamId,
        subscriber: SubscriberId,
        min_interval: Duration,
        /// Whether a result that no commit has touched is as good as a new run.
        can_reuse_result: bool,
    },
    /// Its last subscriber has gone.
    Dropped(StreamId),
    Tick,
    Checked(Check),
    /// The streams that new commits can affect; `None` if there was no commit.
    Changed(Option<Vec<StreamId>>),
    /// Comes just before `Ran`: a commit that no `Changed` has named may have affected that run.
    Overtaken(StreamId),
    Ran(Run),
    /// A run that was meant for the pool never began, and never will.
    Recalled(StreamId),
    /// Whether any feed of row changes is open. Those need polling too.
    HasRowFeeds(bool),
    /// Whether polling for other writers is paused.
    Paused(bool),
    /// The pool takes no more jobs, and is finishing those it has.
    PoolClosed,
    /// The last write has ended.
    Close,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Answered by `Checked`.
    CheckOtherWriters,
    /// Answered by `Changed`.
    TakeChanges { assume_everything: bool },
    /// Run on the driver's own thread, for at most this long. Answered by `Ran`.
    RunHere(StreamId, Duration),
    /// Answered in a later pass by `Ran`, or by `Recalled`.
    RunOnPool(StreamId),
    /// Take a run out of the pool's queue. Answered by `Recalled`, unless it has begun.
    Withdraw(StreamId),
    /// The same, but interrupt the run if it has begun.
    Cancel(StreamId),
    /// The stream's item is recent enough for its subscribers up to this one.
    Admit(StreamId, SubscriberId),
    /// Make a timeout the stream's last item.
    GiveUp(StreamId),
}

/// The result of a look for commits by other connections.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    /// Every commit so far has been published.
    Complete,
    /// Only the writer can tell, and it is in use.
    WriterBusy {
        /// How often it has checked by itself, as it does after each commit.
        own_checks: u64,
        /// Whether the file may have changed since the last such answer.
        has_file_changed: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Run {
    pub stream: StreamId,
    pub outcome: Outcome,
    pub started: Instant,
    pub elapsed: Duration,
}

impl Run {
    /// Sends the stream to the pool.
    pub(crate) fn not_begun(stream: StreamId, now: Instant) -> Self {
        Self {
            stream,
            outcome: Outcome::Interrupted,
            started: now,
            elapsed: Duration::ZERO,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Published,
    /// It published an error that may pass without any commit, such as a full disk.
    Retry,
    /// It published nothing.
    Interrupted,
}

/// What the driver does after a pass.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Tick,
    /// Sleep for `at_least`, and then until a message or a commit arrives, or `until` passes.
    Sleep {
        at_least: Duration,
        until: Option<Instant>,
    },
    Stop,
}
