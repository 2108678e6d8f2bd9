//! The thread that drives the [`Scheduler`]: it reports events, and carries out the actions with
//! the clock, the pool and a connection of its own. No other thread touches this state.

mod registration;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Services;
use super::index::Index;
use super::stream::{Reading, SharedStream};
use crate::capture::{Cut, Stamp, Watch};
use crate::connection::Connection;
use crate::driver::pool::{Job, JobKind, Lane, Task, Work};
use crate::error::{Error, ErrorKind, Result};
use crate::live::patch::Batching;
use crate::live::protocol::{Action, Check, Event, Next, Outcome, Run, StreamId, SubscriberId};
use crate::live::scheduler::Scheduler;
use crate::sqlite::HeaderSample;

pub(super) enum Message {
    Subscribed(Arc<SharedStream>, SubscriberId),
    Event(Event),
    /// The feed has changes to take.
    Committed,
}

pub(super) struct Hub {
    scheduler: Scheduler,
    actions: VecDeque<Action>,
    services: Arc<Services>,
    sender: Sender<Message>,
    streams: HashMap<StreamId, Arc<SharedStream>>,
    index: Index,
    is_pool_closed: bool,
    pool_jobs: HashMap<StreamId, Arc<dyn Job>>,
    /// Keeps the writer publishing while there are streams.
    watch: Option<Watch>,
    /// Without it, every commit runs every stream on the pool: slower, but as fresh.
    connection: Option<Connection>,
    /// From before the connection last looked at the schema.
    schema_stamp: Stamp,
    headers_when_busy: Option<HeaderSample>,
    /// The streams that have gained a subscriber since changes were last taken.
    joined: Vec<StreamId>,
    batching: Batching,
}

impl Hub {
    pub(super) fn start(services: &Arc<Services>) -> Result<(Sender<Message>, JoinHandle<()>)> {
        let (config, (sender, messages)) = (&services.config, channel());
        let hub = Self {
            scheduler: Scheduler::new(
                config.readers,
                config.poll_interval,
                config.wait_timeout,
                Instant::now(),
            ),
            actions: VecDeque::new(),
            services: Arc::clone(services),
            sender: sender.clone(),
            streams: HashMap::default(),
            index: Index::default(),
            is_pool_closed: false,
            pool_jobs: HashMap::default(),
            watch: None,
            connection: None,
            schema_stamp: Stamp::default(),
            headers_when_busy: None,
            joined: Vec::new(),
            batching: Batching::default(),
        };
        let thread = crate::driver::thread::spawn("resq-streams", move || hub.run(&messages))?;
        Ok((sender, thread))
    }

    fn run(mut self, messages: &Receiver<Message>) {
        let sender = self.sender.clone();
        (self.services.feed).listen(move || _ = sender.send(Message::Committed));
        loop {
            let mut inbox = Vec::new();
            match self.scheduler.next() {
                Next::Tick => {}
                Next::Sleep { at_least, until } => {
                    let timeline = &self.services.maintainer.history.timeline;
                    timeline.rest(at_least.max(self.batching.rest()));
                    let timeout =
                        until.map(|until| until.saturating_duration_since(Instant::now()));
                    inbox.extend(messages.recv_timeout(timeout.unwrap_or(Duration::MAX)));
                }
                Next::Stop => return,
            }
            inbox.extend(messages.try_iter());
            let is_new = |message: &Message| matches!(message, Message::Subscribed(stream, _) if !self.streams.contains_key(&stream.id));
            if inbox.iter().any(is_new) {
                self.prepare_to_register();
            }
            inbox.into_iter().for_each(|message| self.receive(message));
            if self.streams.is_empty() {
                (self.streams, self.watch) = Default::default();
            }
            self.report(Event::Tick);
            let pass = self.services.maintainer.history.end_pass();
            self.batching.note_pass(pass);
        }
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Subscribed(stream, subscriber) => {
                if self
                    .streams
                    .insert(stream.id, Arc::clone(&stream))
                    .is_none()
                {
                    self.register(&stream);
                }
                self.joined.push(stream.id);
                self.report(Event::Subscribed {
                    stream: stream.id,
                    subscriber,
                    min_interval: stream.min_interval,
                    can_reuse_result: stream.is_deterministic(),
                });
            }
            Message::Event(event) => self.report(event),
            // It only wakes the loop. The `Tick` that follows makes the scheduler ask for changes.
            Message::Committed => {}
        }
    }

    /// Tells the scheduler of `event`, and then of the results of all the actions that follow.
    fn report(&mut self, event: Event) {
        self.step(event);
        while let Some(action) = self.actions.pop_front() {
            if let Some(event) = self.perform(action) {
                self.step(event);
            }
        }
    }

    fn step(&mut self, event: Event) {
        match event {
            Event::Dropped(id) => self.remove(id),
            Event::Ran(Run { stream: id, .. }) => {
                self.pool_jobs.remove(&id);
                // Both must be done, whichever finds a commit.
                if self.follow_closure(id) | self.note_failure(id) {
                    self.step(Event::Overtaken(id));
                }
                self.keep_up(&[id]);
            }
            Event::PoolClosed | Event::Close => self.is_pool_closed = true,
            Event::Recalled(id) => _ = self.pool_jobs.remove(&id),
            _ => {}
        }
        self.actions
            .extend(self.scheduler.step(event, Instant::now()));
    }

    fn perform(&mut self, action: Action) -> Option<Event> {
        let Services { pool, feed, .. } = &*self.services;
        match action {
            Action::CheckOtherWriters => Some(Event::Checked(self.check_other_writers())),
            Action::TakeChanges { assume_everything } => {
                let affected = self.take_changes(assume_everything);
                if let Some(columns) = self.index.new_key_columns() {
                    self.services.feed.set_key_columns(columns);
                }
                Some(Event::Changed(affected))
            }
            Action::RunHere(id, limit) => Some(Event::Ran(self.run_here(id, limit))),
            Action::RunOnPool(id) => self.run_on_pool(id),
            Action::Withdraw(id) => (pool.withdraw(Lane::Read, &**self.pool_jobs.get(&id)?))
                .then_some(Event::Recalled(id)),
            Action::Cancel(id) => (pool.cancel(Lane::Read, &**self.pool_jobs.get(&id)?))
                .then_some(Event::Recalled(id)),
            Action::Admit(id, last) => {
                self.streams[&id].broadcast.admit(last);
                None
            }
            Action::GiveUp(id) => {
                let (stream, message) = (
                    &self.streams[&id],
                    "the database closed before the query finished",
                );
                let error = Error::new(ErrorKind::Timeout, message).in_sql(stream.label());
                stream.broadcast.publish(Err(error), feed.stamp(), |_| {});
                None
            }
        }
    }

    fn check_other_writers(&mut self) -> Check {
        let Services { feed, pool, .. } = &*self.services;
        if feed.is_complete() || pool.with_free_writer(Connection::check_other_writers) {
            return Check::Complete;
        }
        let (headers, own_checks) = feed.progress();
        let has_file_changed = headers.is_none() || headers != self.headers_when_busy;
        self.headers_when_busy = headers;
        Check::WriterBusy {
            own_checks,
            has_file_changed,
        }
    }

    /// The streams that the commits since the last call can affect; `None` if there were none.
    fn take_changes(&mut self, assume_everything: bool) -> Option<Vec<StreamId>> {
        let services = Arc::clone(&self.services);
        let history = &services.maintainer.history;
        let mut cut = history.timeline.cut();
        cut.changes.everything |= assume_everything;
        // A patch leads only to the cut, and a new subscriber is owed every commit.
        (self.joined.drain(..).filter(|_| !cut.is_complete)).for_each(|id| history.forget(id));
        let affected = self.affected_by(&cut);
        history.advance(cut, affected.as_deref().unwrap_or_default());
        self.keep_up(affected.as_deref().unwrap_or_default());
        affected
    }

    /// A stream that waits out its interval must not keep a snapshot pinned all that time.
    fn keep_up(&self, ids: &[StreamId]) {
        let maintainer = &self.services.maintainer;
        if maintainer.history.timeline.is_wanted() {
            let streams = ids.iter().filter_map(|id| self.streams.get(id));
            (streams.filter(|stream| !stream.min_interval.is_zero()))
                .for_each(|stream| stream.keep_up(maintainer));
        }
    }

    fn affected_by(&mut self, Cut { changes, after, .. }: &Cut) -> Option<Vec<StreamId>> {
        if changes.is_empty() || self.streams.is_empty() {
            return None;
        }
        if changes.everything {
            // The schema may have changed, and with it what streams read.
            self.prepare_to_register();
            let streams: Vec<_> = self.streams.values().cloned().collect();
            streams.iter().for_each(|stream| self.register(stream));
            return Some(self.streams.keys().copied().collect());
        }
        // Keys that are looked up in a later state may blame a change on a later commit. That
        // does for a whole run, but a patch would start from the wrong state.
        let history = &self.services.maintainer.history;
        let snapshot = history.exact_snapshot(after);
        let mut exact = snapshot.as_ref().map(|snapshot| snapshot.lock());
        let connection = exact.as_deref_mut().or(self.connection.as_mut());
        let (affected, spared) = self.index.affected(changes, connection);
        self.services.counters.stream_skips.add(spared as u64);
        Some(affected)
    }

    /// Prefers the writer if that is idle, for its warm page cache.
    fn run_here(&mut self, id: StreamId, limit: Duration) -> Run {
        let (stream, services) = (&self.streams[&id], &*self.services);
        let _span = tracing::debug_span!(target: "resq", "query", sql = stream.label()).entered();
        // A closure may block, so it runs here only when there is no pool to run on.
        if stream.closure.is_some() && !self.is_pool_closed {
            return Run::not_begun(id, Instant::now());
        }
        let read = |connection: &mut Connection| {
            let deadline = Some(Instant::now() + limit);
            connection.with_deadline(deadline, |connection| {
                stream.read(connection, &services.maintainer)
            })
        };
        let reading = (stream
            .may_borrow_writer()
            .then(|| services.pool.read_on_idle_writer(read))
            .flatten())
        .filter(|reading: &Reading| reading.outcome != Outcome::Interrupted)
        .or_else(|| self.connection.as_mut().map(read));
        match reading {
            Some(reading) => stream.publish(reading, &services.counters),
            None => Run::not_begun(id, Instant::now()),
        }
    }

    fn run_on_pool(&mut self, id: StreamId) -> Option<Event> {
        let work = PoolRun {
            stream: Arc::clone(&self.streams[&id]),
            services: Arc::clone(&self.services),
            hub: self.sender.clone(),
        };
        let job: Arc<dyn Job> = Task::new(work, JobKind::Read, None);
        self.pool_jobs.insert(id, Arc::clone(&job));
        // The pool refuses only once it is closed.
        self.services.pool.submit(Lane::Read, job).err()?;
        self.step(Event::Recalled(id));
        Some(Event::PoolClosed)
    }
}

struct PoolRun {
    stream: Arc<SharedStream>,
    services: Arc<Services>,
    hub: Sender<Message>,
}

impl Work for PoolRun {
    type Output = ();

    fn label(&self) -> &str {
        self.stream.label()
    }

    fn run(&mut self, connection: &mut Connection) -> Result<()> {
        let reading = self.stream.read(connection, &self.services.maintainer);
        let run = self.stream.publish(reading, &self.services.counters);
        let _ = self.hub.send(Message::Event(Event::Ran(run)));
        Ok(())
    }
}
