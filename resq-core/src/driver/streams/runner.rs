//! Runs stale streams in turn, for the hub.
//!
//! A stream known to be quick runs on the hub's thread, which saves a hand-off. Any other
//! goes to the pool, on at most half the readers: it holds up neither quick streams nor one-off
//! reads. When the pool makes no headway, the hub tries the streams that wait for it.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::mailbox::{Mailbox, Message, Run};
use crate::capture::Feed;
use crate::connection::Connection;
use crate::connection::config::Config;
use crate::connection::counters::Counters;
use crate::driver::pool::{Job, JobKind, Lane, Pool, Task, Work};
use crate::error::{Error, ErrorKind, Result};
use crate::live::channel::{Channel, RunEnd, StreamId, SubscriberId};

/// A run shorter than this makes a stream quick.
const QUICK: Duration = Duration::from_millis(2);
/// A run longer than this makes it slow. That is more than a busy machine adds to a quick one.
const SLOW: Duration = Duration::from_millis(250);
/// The most that the hub spends on one run before it moves that to the pool, and on runs in one
/// pass.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// What the streams share with the rest of the engine.
pub(super) struct Surroundings {
    pub pool: Arc<Pool>,
    pub feed: Arc<Feed>,
    pub config: Arc<Config>,
    pub counters: Arc<Counters>,
    pub mailbox: Mailbox,
}

pub(super) struct Runner {
    streams: HashMap<StreamId, Stream>,
    /// A stale stream that is not running waits in one of these three.
    quick: VecDeque<StreamId>,
    for_pool: VecDeque<StreamId>,
    held_back: BTreeSet<(Instant, StreamId)>,
    pooled: HashMap<StreamId, Arc<dyn Job>>,
    /// When a pooled run last ended, or was sent while there was none.
    pool_moved_at: Instant,
    around: Arc<Surroundings>,
}

/// What a stream's last run says of its next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    Quick,
    Unsure,
    Slow,
}

struct Stream {
    channel: Arc<Channel>,
    /// It may have changed since its last run began.
    is_stale: bool,
    pace: Pace,
    /// While it runs: the last subscriber for whom that run is recent enough.
    running_for: Option<SubscriberId>,
    last_subscriber: SubscriberId,
    admitted: SubscriberId,
    not_before: Option<Instant>,
}

impl Surroundings {
    /// Outside the pool, which gives its own jobs their span.
    fn run_within(&self, limit: Duration, channel: &Channel, connection: &mut Connection) -> Run {
        let _span = tracing::debug_span!(target: "resq", "query", sql = channel.label()).entered();
        connection.until(Some(Instant::now() + limit), |connection| {
            self.run(channel, connection)
        })
    }

    fn run(&self, channel: &Channel, connection: &mut Connection) -> Run {
        let started = Instant::now();
        let end = channel.run(connection, &self.feed, &self.counters);
        Run {
            id: channel.id,
            end,
            started,
            elapsed: started.elapsed(),
        }
    }
}

impl Runner {
    pub(super) fn new(around: &Arc<Surroundings>) -> Self {
        Self {
            streams: HashMap::default(),
            quick: VecDeque::new(),
            for_pool: VecDeque::new(),
            held_back: BTreeSet::new(),
            pooled: HashMap::default(),
            pool_moved_at: Instant::now(),
            around: Arc::clone(around),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    pub(super) fn contains(&self, id: StreamId) -> bool {
        self.streams.contains_key(&id)
    }

    pub(super) fn channels(&self) -> impl Iterator<Item = &Arc<Channel>> {
        self.streams.values().map(|stream| &stream.channel)
    }

    pub(super) fn insert(&mut self, channel: Arc<Channel>) {
        let id = channel.id;
        let stream = Stream {
            channel,
            is_stale: true,
            pace: Pace::Unsure,
            running_for: None,
            last_subscriber: 0,
            admitted: 0,
            not_before: None,
        };
        self.streams.insert(id, stream);
        self.for_pool.push_back(id);
    }

    pub(super) fn remove(&mut self, id: StreamId) -> Option<Arc<Channel>> {
        let stream = self.streams.remove(&id)?;
        if let Some(due) = stream.not_before {
            self.held_back.remove(&(due, id));
        }
        if self
            .pooled
            .get(&id)
            .is_some_and(|job| self.around.pool.cancel(Lane::Read, &**job))
        {
            self.pooled.remove(&id);
        }
        if self.streams.is_empty() {
            (self.streams, self.quick, self.for_pool) = Default::default();
        }
        Some(stream.channel)
    }

    pub(super) fn mark_stale(&mut self, id: StreamId) {
        if let Some(stream) = self.streams.get_mut(&id)
            && !std::mem::replace(&mut stream.is_stale, true)
            && stream.running_for.is_none()
        {
            self.enqueue(id);
        }
    }

    fn enqueue(&mut self, id: StreamId) {
        let Some(stream) = self.streams.get(&id) else {
            return;
        };
        match stream.not_before {
            Some(due) => _ = self.held_back.insert((due, id)),
            None if stream.pace == Pace::Quick => self.quick.push_back(id),
            None => self.for_pool.push_back(id),
        }
    }

    /// Lets a new subscriber have the current item if that is recent enough, or else the next.
    /// `is_up_to_date` says that every commit before the subscription has been marked.
    pub(super) fn welcome(&mut self, id: StreamId, subscriber: SubscriberId, is_up_to_date: bool) {
        let Some(stream) = self.streams.get_mut(&id) else {
            return;
        };
        stream.last_subscriber = subscriber;
        let is_fresh = is_up_to_date && !stream.is_stale && stream.channel.is_deterministic();
        match &mut stream.running_for {
            Some(running_for) if is_fresh => *running_for = subscriber,
            None if is_fresh => stream.admit(subscriber),
            _ => {
                self.release(id);
                self.mark_stale(id);
            }
        }
    }

    /// Ends a stream's minimum interval.
    fn release(&mut self, id: StreamId) {
        let due = self
            .streams
            .get_mut(&id)
            .and_then(|stream| stream.not_before.take());
        if due.is_some_and(|due| self.held_back.remove(&(due, id))) {
            self.enqueue(id);
        }
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        let rescue = self.to_rescue().map(|_| self.pool_moved_at + TIME_SLICE);
        let release = self.held_back.first().map(|(due, _)| *due);
        rescue.into_iter().chain(release).min()
    }

    pub(super) fn has_work_now(&self) -> bool {
        !self.quick.is_empty() || (!self.for_pool.is_empty() && self.has_room_in_pool())
    }

    pub(super) fn is_waiting_for_pool(&self) -> bool {
        !self.pooled.is_empty()
    }

    fn has_room_in_pool(&self) -> bool {
        self.pooled.len() < (self.around.config.readers / 2).max(1)
    }

    /// When closing, intervals no longer count.
    pub(super) fn run_due(&mut self, mut connection: Option<&mut Connection>, is_closing: bool) {
        let started = Instant::now();
        while let Some(&(_, id)) = self
            .held_back
            .first()
            .filter(|(due, _)| *due <= started || is_closing)
        {
            self.release(id);
        }
        while self.has_room_in_pool()
            && let Some(id) = self.for_pool.pop_front()
        {
            let Some(channel) = self.start(id) else {
                continue;
            };
            // The pool refuses only once the database is closing.
            if !self.send_to_pool(&channel)
                && let Some(connection) = &mut connection
            {
                self.run_while_closing(&channel, connection);
            }
        }
        while started.elapsed() < TIME_SLICE
            && let Some(id) = self.quick.pop_front()
        {
            match &mut connection {
                Some(connection) => {
                    let Some(channel) = self.start(id) else {
                        continue;
                    };
                    if !self.run_on_writer(&channel) {
                        self.run_here(&channel, connection, TIME_SLICE);
                    }
                }
                None => self.for_pool.push_back(id),
            }
        }
        if started >= self.pool_moved_at + TIME_SLICE {
            self.rescue(connection);
        }
    }

    /// A stream that is left to the pool although it may be quick.
    fn to_rescue(&self) -> Option<StreamId> {
        let is_unsure = |id: &StreamId| {
            self.streams
                .get(id)
                .is_some_and(|stream| stream.pace == Pace::Unsure)
        };
        self.pooled
            .keys()
            .chain(&self.for_pool)
            .copied()
            .find(is_unsure)
    }

    /// Gives each such stream one try here, since slow streams or snapshots hold the readers.
    fn rescue(&mut self, mut connection: Option<&mut Connection>) {
        let started = Instant::now();
        while started.elapsed() < TIME_SLICE
            && let Some(id) = self.to_rescue()
        {
            self.streams
                .entry(id)
                .and_modify(|stream| stream.pace = Pace::Slow);
            if let Some(connection) = &mut connection
                && self.take_from_pool(id)
                && let Some(channel) = self.start(id)
            {
                self.run_here(&channel, connection, TIME_SLICE);
            }
        }
    }

    /// Fails if its run has begun.
    fn take_from_pool(&mut self, id: StreamId) -> bool {
        match self.pooled.get(&id) {
            Some(job) => {
                self.around.pool.withdraw(Lane::Read, &**job) && self.pooled.remove(&id).is_some()
            }
            None => (self.for_pool.iter().position(|waiting| *waiting == id))
                .is_some_and(|position| self.for_pool.remove(position).is_some()),
        }
    }

    fn start(&mut self, id: StreamId) -> Option<Arc<Channel>> {
        let stream = self.streams.get_mut(&id)?;
        stream.is_stale = false;
        stream.running_for = Some(stream.last_subscriber);
        Some(Arc::clone(&stream.channel))
    }

    fn run_here(
        &mut self,
        channel: &Channel,
        connection: &mut Connection,
        limit: Duration,
    ) -> RunEnd {
        let run = self.around.run_within(limit, channel, connection);
        self.finish(&run);
        run.end
    }

    /// Returns whether it got a result. Only a single deterministic query is tried: the program's
    /// own functions cannot be interrupted, and could keep a write waiting.
    fn run_on_writer(&mut self, channel: &Channel) -> bool {
        if channel.requests.len() > 1 || !channel.is_deterministic() {
            return false;
        }
        let around = &self.around;
        let run = around
            .pool
            .read_on_idle_writer(|writer| around.run_within(TIME_SLICE, channel, writer));
        let run = run.filter(|run| run.end != RunEnd::Interrupted);
        run.inspect(|run| self.finish(run)).is_some()
    }

    /// A query that does not end must not keep the database open.
    fn run_while_closing(&mut self, channel: &Channel, connection: &mut Connection) {
        if self.run_here(channel, connection, self.around.config.wait_timeout)
            == RunEnd::Interrupted
            && let Some(mut stream) = self.streams.remove(&channel.id)
        {
            let error = Error::new(
                ErrorKind::Timeout,
                "the database closed before the query finished",
            );
            channel.store(Err(error.in_sql(channel.label())), self.around.feed.stamp());
            stream.admit(stream.last_subscriber);
        }
    }

    /// Stops the runs that closing would otherwise wait for without limit.
    pub(super) fn recall_pooled(&mut self) {
        let pool = &self.around.pool;
        let never_began: Vec<_> = self
            .pooled
            .extract_if(|_, job| pool.cancel(Lane::Read, &**job))
            .collect();
        for (id, _) in never_began {
            self.finish(&Run {
                id,
                end: RunEnd::Interrupted,
                started: Instant::now(),
                elapsed: Duration::ZERO,
            });
        }
    }

    fn send_to_pool(&mut self, channel: &Arc<Channel>) -> bool {
        let work = PooledRun {
            channel: Arc::clone(channel),
            around: Arc::clone(&self.around),
        };
        let job: Arc<dyn Job> = Task::new(work, JobKind::Read, None);
        let is_sent = self
            .around
            .pool
            .submit(Lane::Read, Arc::clone(&job))
            .is_ok();
        if is_sent {
            if self.pooled.is_empty() {
                self.pool_moved_at = Instant::now();
            }
            self.pooled.insert(channel.id, job);
        }
        is_sent
    }

    pub(super) fn finish_pooled(&mut self, run: &Run) {
        self.pooled.remove(&run.id);
        self.pool_moved_at = Instant::now();
        self.finish(run);
    }

    fn finish(&mut self, run: &Run) {
        let Some(stream) = self.streams.get_mut(&run.id) else {
            return;
        };
        let ran_for = stream.running_for.take().unwrap_or_default();
        stream.pace = match run.elapsed {
            _ if run.end == RunEnd::Interrupted => Pace::Slow,
            elapsed if elapsed < QUICK => Pace::Quick,
            elapsed if elapsed < SLOW => Pace::Unsure,
            _ => Pace::Slow,
        };
        stream.is_stale |= run.end != RunEnd::Stored;
        let interval = match run.end {
            RunEnd::Interrupted => Duration::ZERO,
            RunEnd::Retry => stream
                .channel
                .min_interval
                .max(self.around.config.poll_interval),
            RunEnd::Stored => stream.channel.min_interval,
        };
        if run.end != RunEnd::Interrupted {
            stream.admit(ran_for);
        }
        let is_awaited = stream.admitted < stream.last_subscriber;
        stream.not_before = (!interval.is_zero() && !is_awaited).then(|| run.started + interval);
        if stream.is_stale {
            self.enqueue(run.id);
        }
    }
}

impl Stream {
    fn admit(&mut self, last: SubscriberId) {
        if last > self.admitted {
            self.admitted = last;
            self.channel.admit(last);
        }
    }
}

struct PooledRun {
    channel: Arc<Channel>,
    around: Arc<Surroundings>,
}

impl Work for PooledRun {
    type Output = ();

    fn label(&self) -> &str {
        self.channel.label()
    }

    fn run(&mut self, connection: &mut Connection) -> Result<()> {
        self.around
            .mailbox
            .post(Message::Ran(self.around.run(&self.channel, connection)));
        Ok(())
    }
}
