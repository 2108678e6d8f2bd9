//! Decides which stream runs, when and where.
//!
//! A stream known to be quick runs on the driver's thread, which saves a hand-off. Any other goes
//! to the pool, on a limited number of its readers, so it holds up neither quick streams nor
//! one-off reads. When the pool makes no headway, the streams that wait for it get a try here.

mod closing;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::polling::Polling;
use super::protocol::{Action, Check, Event, Next, Outcome, Run, StreamId, SubscriberId};

/// A run shorter than this makes a stream quick.
const QUICK: Duration = Duration::from_millis(2);
/// A run longer than this makes it slow. That is more than a busy machine adds to a quick one.
const SLOW: Duration = Duration::from_millis(250);
/// The most that the driver's thread spends on one run, and on starting runs in one pass.
const TIME_SLICE: Duration = Duration::from_millis(10);
/// While commits keep coming that affect no stream, the driver rests for longer and longer between
/// passes, up to this, and so leaves the cores to the writer.
const LONGEST_REST: Duration = Duration::from_millis(2);
const REST_STEP: Duration = Duration::from_micros(250);

pub(crate) struct Scheduler {
    streams: HashMap<StreamId, Stream>,
    /// A stale stream that is not running waits in exactly one of these three.
    for_here: VecDeque<StreamId>,
    for_pool: VecDeque<StreamId>,
    held_back: BTreeSet<(Instant, StreamId)>,
    on_pool: Vec<StreamId>,
    most_on_pool: usize,
    /// When a run on the pool last ended, or was sent while there was none.
    pool_moved_at: Instant,
    /// This pass's new subscribers, and whether each may be given an existing result.
    newcomers: Vec<(StreamId, SubscriberId, bool)>,
    slice_ends: Instant,
    polling: Polling,
    has_row_feeds: bool,
    rest: Duration,
    phase: Phase,
    wait_timeout: Duration,
    /// While closing: the slow streams that did not finish in their share of the time.
    second_tries: VecDeque<StreamId>,
    /// While closing: the slow stream that is running here, and whether it is on its second try.
    closing_run: Option<(StreamId, bool)>,
    actions: Vec<Action>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// Queued writes are finishing. Slow streams wait, since those writes may change them again.
    PoolClosed,
    /// Slow streams share the time up to this deadline.
    Closing(Instant),
}

/// What a stream's last run says of its next.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Pace {
    Quick,
    #[default]
    Unsure,
    Slow,
}

#[derive(Default)]
struct Stream {
    min_interval: Duration,
    /// Nothing that it reads has changed since its last run began.
    is_current: bool,
    pace: Pace,
    /// While it runs: the last subscriber for whom that run is recent enough.
    running_for: Option<SubscriberId>,
    /// The last subscriber when that run began.
    began_for: SubscriberId,
    last_subscriber: SubscriberId,
    not_before: Option<Instant>,
}

impl Scheduler {
    pub(crate) fn new(
        readers: usize,
        poll_interval: Duration,
        wait_timeout: Duration,
        now: Instant,
    ) -> Self {
        Self {
            streams: HashMap::default(),
            for_here: VecDeque::new(),
            for_pool: VecDeque::new(),
            held_back: BTreeSet::new(),
            on_pool: Vec::new(),
            most_on_pool: (readers / 2).max(1),
            pool_moved_at: now,
            newcomers: Vec::new(),
            slice_ends: now,
            polling: Polling::new(poll_interval, now),
            has_row_feeds: false,
            rest: Duration::ZERO,
            phase: Phase::Open,
            wait_timeout,
            second_tries: VecDeque::new(),
            closing_run: None,
            actions: Vec::new(),
        }
    }

    /// The actions must be carried out in order, after those of earlier steps.
    pub(crate) fn step(&mut self, event: Event, now: Instant) -> impl Iterator<Item = Action> {
        match event {
            Event::Subscribed {
                stream,
                subscriber,
                min_interval,
                can_reuse_result,
            } => {
                self.newcomers.push((stream, subscriber, can_reuse_result));
                self.streams.entry(stream).or_insert_with(|| {
                    self.for_pool.push_back(stream);
                    Stream {
                        min_interval,
                        ..Stream::default()
                    }
                });
            }
            Event::Dropped(id) => self.remove(id),
            Event::Tick
                if self.has_watchers()
                    && (self.polling.is_due(now) || !self.newcomers.is_empty()) =>
            {
                self.actions.push(Action::CheckOtherWriters);
            }
            Event::Tick => self.actions.push(Action::TakeChanges {
                assume_everything: false,
            }),
            Event::Checked(check) => {
                for (_, _, can_reuse_result) in &mut self.newcomers {
                    *can_reuse_result &= check == Check::Complete;
                }
                let assume_everything = self.polling.checked(check, now, self.is_closing());
                self.actions.push(Action::TakeChanges { assume_everything });
            }
            Event::Changed(affected) => {
                let is_idle =
                    affected.as_ref().is_some_and(Vec::is_empty) && self.newcomers.is_empty();
                self.rest = LONGEST_REST.min(self.rest + REST_STEP) * u32::from(is_idle);
                affected
                    .into_iter()
                    .flatten()
                    .for_each(|id| self.mark_stale(id));
                for (id, subscriber, can_reuse_result) in std::mem::take(&mut self.newcomers) {
                    self.welcome(id, subscriber, can_reuse_result);
                }
                self.start_runs(now);
            }
            Event::Overtaken(id) => {
                if let Some(stream) = self.streams.get_mut(&id) {
                    (stream.is_current, stream.running_for) = (false, Some(stream.began_for));
                }
            }
            Event::Ran(run) => {
                self.finish(run);
                if self.leave_pool(run.stream) {
                    self.pool_moved_at = now;
                } else {
                    self.run_next_here(now);
                }
            }
            Event::Recalled(id) => {
                self.leave_pool(id);
                if let Some(stream) = self.streams.get_mut(&id) {
                    (stream.is_current, stream.running_for) = (false, None);
                    self.for_here.push_back(id);
                }
            }
            Event::PoolClosed if self.phase != Phase::Open => {}
            Event::PoolClosed => {
                self.phase = Phase::PoolClosed;
                self.actions
                    .extend(self.on_pool.iter().copied().map(Action::Cancel));
            }
            Event::Close => {
                self.phase = Phase::Closing(now + self.wait_timeout);
                self.polling.due = Some(now);
            }
            Event::HasRowFeeds(has_any) => self.has_row_feeds = has_any,
            Event::Paused(is_paused) => self.polling.due = (!is_paused).then_some(now),
        }
        self.actions.drain(..)
    }

    pub(crate) fn next(&self) -> Next {
        let can_leave_queue = self.is_closing() || self.has_room_on_pool();
        let waiting = self.for_pool.len() + self.second_tries.len();
        if !self.for_here.is_empty() || (waiting > 0 && can_leave_queue) {
            return Next::Tick;
        }
        if self.is_closing() && self.on_pool.is_empty() {
            return Next::Stop;
        }
        let poll = self.polling.due.filter(|_| self.has_watchers());
        let rescue = self.to_rescue().map(|_| self.pool_moved_at + TIME_SLICE);
        let release = self.held_back.first().map(|(due, _)| *due);
        Next::Sleep {
            at_least: self.rest.saturating_sub(REST_STEP),
            until: [poll, rescue, release].into_iter().flatten().min(),
        }
    }

    fn has_watchers(&self) -> bool {
        !self.streams.is_empty() || self.has_row_feeds
    }

    fn is_closing(&self) -> bool {
        matches!(self.phase, Phase::Closing(_))
    }

    fn has_room_on_pool(&self) -> bool {
        self.phase == Phase::Open && self.on_pool.len() < self.most_on_pool
    }

    /// Its place in `for_here` or `for_pool` is skipped when its turn comes.
    fn remove(&mut self, id: StreamId) {
        if let Some(due) = self
            .streams
            .remove(&id)
            .and_then(|stream| stream.not_before)
        {
            self.held_back.remove(&(due, id));
        }
        if self.on_pool.contains(&id) {
            self.actions.push(Action::Cancel(id));
        }
        if self.streams.is_empty() {
            (self.streams, self.for_here, self.for_pool) = Default::default();
        }
    }

    fn mark_stale(&mut self, id: StreamId) {
        if let Some(stream) = self.streams.get_mut(&id)
            && std::mem::take(&mut stream.is_current)
            && stream.running_for.is_none()
        {
            self.enqueue(id);
        }
    }

    fn enqueue(&mut self, id: StreamId) {
        let stream = &self.streams[&id];
        match stream.not_before {
            Some(due) => _ = self.held_back.insert((due, id)),
            None if stream.pace == Pace::Quick => self.for_here.push_back(id),
            None => self.for_pool.push_back(id),
        }
    }

    /// Lets a new subscriber have the present result if that is recent enough, or else the next.
    fn welcome(&mut self, id: StreamId, subscriber: SubscriberId, can_reuse_result: bool) {
        let Some(stream) = self.streams.get_mut(&id) else {
            return;
        };
        stream.last_subscriber = subscriber;
        if !(can_reuse_result && stream.is_current) {
            self.end_interval(id);
            self.mark_stale(id);
        } else if let Some(running_for) = &mut stream.running_for {
            *running_for = subscriber;
        } else {
            self.actions.push(Action::Admit(id, subscriber));
        }
    }

    fn end_interval(&mut self, id: StreamId) {
        let due = (self.streams.get_mut(&id)).and_then(|stream| stream.not_before.take());
        if due.is_some_and(|due| self.held_back.remove(&(due, id))) {
            self.enqueue(id);
        }
    }

    fn start_runs(&mut self, now: Instant) {
        while let Some(&(due, id)) = self.held_back.first()
            && (due <= now || self.is_closing())
        {
            self.end_interval(id);
        }
        while self.has_room_on_pool()
            && let Some(id) = start_next(&mut self.for_pool, &mut self.streams)
        {
            if self.on_pool.is_empty() {
                self.pool_moved_at = now;
            }
            self.on_pool.push(id);
            self.actions.push(Action::RunOnPool(id));
        }
        if now >= self.pool_moved_at + TIME_SLICE {
            self.rescue();
        }
        self.slice_ends = now + TIME_SLICE;
        self.run_next_here(now);
    }

    fn run_next_here(&mut self, now: Instant) {
        if now >= self.slice_ends {
            return;
        }
        if let Some(id) = start_next(&mut self.for_here, &mut self.streams) {
            self.actions.push(Action::RunHere(id, TIME_SLICE));
        } else if let Phase::Closing(deadline) = self.phase {
            self.run_slow_here(deadline.saturating_duration_since(now));
        }
    }

    /// A stream that is left to the pool although it may be quick.
    fn to_rescue(&self) -> Option<StreamId> {
        let is_unsure =
            |id: &StreamId| self.streams.get(id).is_some_and(|s| s.pace == Pace::Unsure);
        self.on_pool
            .iter()
            .chain(&self.for_pool)
            .copied()
            .find(is_unsure)
    }

    /// Gives such a stream one try here, since slow streams or snapshots hold the readers.
    fn rescue(&mut self) {
        let Some(id) = self.to_rescue() else { return };
        self.streams
            .entry(id)
            .and_modify(|stream| stream.pace = Pace::Slow);
        match self.for_pool.iter().position(|waiting| *waiting == id) {
            Some(position) => self.for_here.extend(self.for_pool.remove(position)),
            None => self.actions.push(Action::Withdraw(id)),
        }
    }

    /// Returns whether the stream was on the pool.
    fn leave_pool(&mut self, id: StreamId) -> bool {
        self.on_pool.extract_if(.., |other| *other == id).count() > 0
    }

    fn finish(&mut self, run: Run) {
        let id = run.stream;
        let (is_closing, closing_run) = (self.is_closing(), self.closing_run.take());
        let Some(stream) = self.streams.get_mut(&id) else {
            return;
        };
        let ran_for = stream.running_for.take().unwrap_or_default();
        stream.pace = match run.elapsed {
            _ if run.outcome == Outcome::Interrupted => Pace::Slow,
            elapsed if elapsed < QUICK => Pace::Quick,
            elapsed if elapsed < SLOW => Pace::Unsure,
            _ => Pace::Slow,
        };
        let mut interval = stream.min_interval;
        match run.outcome {
            Outcome::Interrupted if closing_run == Some((id, true)) => return self.give_up(id),
            Outcome::Interrupted if closing_run == Some((id, false)) => {
                stream.is_current = false;
                return self.second_tries.push_back(id);
            }
            Outcome::Interrupted => (stream.is_current, interval) = (false, Duration::ZERO),
            Outcome::Retry if !is_closing => {
                (stream.is_current, interval) = (false, interval.max(self.polling.interval));
            }
            Outcome::Retry | Outcome::Published => {}
        }
        if run.outcome != Outcome::Interrupted {
            self.actions.push(Action::Admit(id, ran_for));
        }
        let is_awaited = ran_for < stream.last_subscriber;
        stream.not_before = (!interval.is_zero() && !is_awaited).then(|| run.started + interval);
        if !stream.is_current {
            self.enqueue(id);
        }
    }
}

/// Takes the first stream of `queue` that still exists, and notes that its run begins.
fn start_next(
    queue: &mut VecDeque<StreamId>,
    streams: &mut HashMap<StreamId, Stream>,
) -> Option<StreamId> {
    std::iter::from_fn(|| queue.pop_front()).find(|id| {
        let start = |stream: &mut Stream| {
            (stream.is_current, stream.running_for) = (true, Some(stream.last_subscriber));
            stream.began_for = stream.last_subscriber;
        };
        streams.get_mut(id).map(start).is_some()
    })
}
