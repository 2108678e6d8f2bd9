//! Drives the scheduler and real broadcasts through random orders of events, and checks the five
//! guarantees of `docs/streams.md`. A failure names its seed, which replays it.
//!
//! The database is a list of committed states. Every step of the driver, the writer, the pool and
//! the subscribers is a separate move, so any of them can come between two of another's.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, Wake, Waker};

use super::*;
use crate::capture::Stamp;
use crate::error::{Error, ErrorKind};
use crate::live::broadcast::{Broadcast, Item, Receiver};

const TABLES: usize = 4;
/// A query fails on a table that holds this.
const UNREADABLE: u8 = 3;
const MS: Duration = Duration::from_millis(1);
const POLL: Duration = Duration::from_millis(25);

/// A table's value, and the commit at which it was read.
#[derive(Debug)]
struct Reading {
    value: u8,
    commit: usize,
}

impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// A stream on one table.
struct Shared {
    table: usize,
    broadcast: Broadcast,
}

struct Subscriber {
    stream: StreamId,
    receiver: Receiver,
    /// Its next item must be of this commit or a later one.
    floor: usize,
    /// What its last item said.
    last: Option<Result<u8, ErrorKind>>,
    is_woken: Arc<Flag>,
    has_ended: bool,
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// A run that has been asked for. Once it has begun, it has the commit that it reads.
struct Job {
    stream: StreamId,
    /// `None` on the pool.
    limit: Option<Duration>,
    begun: Option<(usize, Instant)>,
    is_cancelled: bool,
}

struct World {
    random: fastrand::Rng,
    now: Instant,
    /// Passing errors and slow runs happen.
    is_hostile: bool,

    commits: Vec<[u8; TABLES]>,
    /// The last commit whose call has returned.
    returned: usize,
    /// The table of a commit that is visible but not yet published.
    unpublished: Option<usize>,
    has_foreign_commit: bool,
    is_in_transaction: bool,
    own_checks: u64,
    commits_when_busy: usize,
    published: BTreeSet<usize>,

    shared: BTreeMap<StreamId, Shared>,
    /// For each table, its stream and that stream's last subscriber.
    registry: BTreeMap<usize, (StreamId, SubscriberId)>,
    subscribers: Vec<Subscriber>,

    scheduler: Scheduler,
    messages: VecDeque<Event>,
    actions: VecDeque<Action>,
    /// The streams that the driver has heard of, and so matches against changes.
    indexed: BTreeSet<StreamId>,
    is_in_pass: bool,
    jobs: Vec<Job>,
    phase: Phase,
    has_stopped: bool,
}

impl World {
    fn new(seed: u64) -> Self {
        let (mut random, now) = (fastrand::Rng::with_seed(seed), Instant::now());
        Self {
            scheduler: Scheduler::new(random.usize(1..6), POLL, 5000 * MS, now),
            random,
            now,
            is_hostile: true,
            commits: vec![[0; TABLES]],
            returned: 0,
            unpublished: None,
            has_foreign_commit: false,
            is_in_transaction: false,
            own_checks: 0,
            commits_when_busy: usize::MAX,
            published: BTreeSet::new(),
            shared: BTreeMap::new(),
            registry: BTreeMap::new(),
            subscribers: Vec::new(),
            messages: VecDeque::new(),
            actions: VecDeque::new(),
            indexed: BTreeSet::new(),
            is_in_pass: false,
            jobs: Vec::new(),
            phase: Phase::Open,
            has_stopped: false,
        }
    }

    fn random_move(&mut self) {
        match self.random.u8(..40) {
            0 | 1 => self.subscribe(),
            2 => self.unsubscribe(),
            3..=6 => self.move_writer(),
            7 if !self.is_in_transaction && self.unpublished.is_none() => {
                self.commit();
                (self.has_foreign_commit, self.returned) = (true, self.commits.len() - 1);
            }
            8 => self.now += MS * self.random.u32(..40),
            9..=12 if !self.subscribers.is_empty() => {
                let index = self.random.usize(..self.subscribers.len());
                self.receive(index);
            }
            13..=19 => _ = self.move_job(),
            _ => _ = self.move_driver(),
        }
    }

    fn commit(&mut self) -> usize {
        let (mut state, table) = (
            self.commits[self.commits.len() - 1],
            self.random.usize(..TABLES),
        );
        state[table] = self.random.u8(..=UNREADABLE);
        self.commits.push(state);
        table
    }

    /// Begins a transaction, commits it, or publishes it and returns.
    fn move_writer(&mut self) {
        if let Some(table) = self.unpublished.take() {
            self.published.insert(table);
            self.check_other_writers();
            self.returned = self.commits.len() - 1;
        } else if std::mem::take(&mut self.is_in_transaction) {
            self.unpublished = Some(self.commit());
        } else {
            self.is_in_transaction = self.phase != Phase::Closing;
        }
    }

    fn check_other_writers(&mut self) {
        self.own_checks += 1;
        if std::mem::take(&mut self.has_foreign_commit) {
            self.published.extend(0..TABLES);
        }
    }

    fn subscribe(&mut self) {
        if self.phase == Phase::Closing {
            return;
        }
        let table = self.random.usize(..TABLES);
        let (stream, subscriber) = self.registry.entry(table).or_insert_with(|| {
            let (id, broadcast) = (
                StreamId(self.shared.len() as u64),
                Broadcast::new::<Reading>(),
            );
            self.shared.insert(id, Shared { table, broadcast });
            (id, 0)
        });
        *subscriber += 1;
        self.messages.push_back(Event::Subscribed {
            stream: *stream,
            subscriber: *subscriber,
            min_interval: 60 * MS * (table as u32 % 2),
            can_reuse_result: table != 0,
        });
        self.subscribers.push(Subscriber {
            stream: *stream,
            receiver: Receiver::new(*subscriber),
            floor: self.returned,
            last: None,
            is_woken: Arc::new(Flag(true.into())),
            has_ended: false,
        });
    }

    fn unsubscribe(&mut self) {
        if self.subscribers.is_empty() {
            return;
        }
        let gone = self
            .subscribers
            .swap_remove(self.random.usize(..self.subscribers.len()));
        let shared = &self.shared[&gone.stream];
        shared.broadcast.forget(gone.receiver.id);
        if self
            .subscribers
            .iter()
            .all(|other| other.stream != gone.stream)
        {
            self.registry.remove(&shared.table);
            self.messages.push_back(Event::Dropped(gone.stream));
        }
    }

    /// Polls only if it was woken, as an executor would. Returns whether it did.
    fn receive(&mut self, index: usize) -> bool {
        let subscriber = &mut self.subscribers[index];
        if subscriber.has_ended || !subscriber.is_woken.0.swap(false, Relaxed) {
            return false;
        }
        let (shared, waker) = (
            &self.shared[&subscriber.stream],
            Waker::from(subscriber.is_woken.clone()),
        );
        match subscriber.receiver.poll(&shared.broadcast, &waker) {
            Poll::Pending => {}
            Poll::Ready(None) => {
                assert!(
                    self.has_stopped,
                    "a stream ended before the database closed"
                );
                subscriber.has_ended = true;
            }
            Poll::Ready(Some(item)) => {
                let said = self.check_age(index, &item);
                let last = self.subscribers[index].last.replace(said);
                assert_ne!(last, Some(said), "an item was repeated");
                waker.wake();
            }
        }
        true
    }

    /// An item may be older than the floor only if its table has not changed in between.
    fn check_age(&mut self, index: usize, item: &Item) -> Result<u8, ErrorKind> {
        let subscriber = &mut self.subscribers[index];
        let table = self.shared[&subscriber.stream].table;
        let (value, commit) = match item {
            Ok(item) => item
                .downcast_ref()
                .map(|Reading { value, commit }| (*value, *commit))
                .unwrap(),
            Err(error) if error.kind() == ErrorKind::Decode => {
                let mut since = self.commits[subscriber.floor..].iter();
                assert!(
                    since.any(|state| state[table] == UNREADABLE),
                    "an old error"
                );
                return Err(ErrorKind::Decode);
            }
            Err(error) => return Err(error.kind()),
        };
        let mut between = (commit..=subscriber.floor).map(|commit| self.commits[commit][table]);
        assert!(between.all(|later| later == value), "an item is too old");
        subscriber.floor = subscriber.floor.max(commit);
        Ok(value)
    }

    /// Begins or ends a run. Returns whether there was one.
    fn move_job(&mut self) -> bool {
        if self.jobs.is_empty() {
            return false;
        }
        let index = self.random.usize(..self.jobs.len());
        let Some((commit, started)) = self.jobs[index].begun else {
            self.jobs[index].begun = Some((self.commits.len() - 1, self.now));
            return true;
        };
        let job = self.jobs.swap_remove(index);
        let cost = MS * [0, 0, 0, 5, 300][self.random.usize(..if self.is_hostile { 5 } else { 1 })];
        let elapsed = cost.min(job.limit.unwrap_or(cost));
        self.now = self.now.max(started + elapsed);
        let shared = &self.shared[&job.stream];
        let (outcome, item): (_, Item) = match self.commits[commit][shared.table] {
            _ if self.is_hostile && self.random.u8(..20) == 0 => {
                (Outcome::Retry, Err(Error::new(ErrorKind::Io, "io")))
            }
            UNREADABLE => (
                Outcome::Published,
                Err(Error::new(ErrorKind::Decode, "unreadable")),
            ),
            value => (Outcome::Published, Ok(Arc::new(Reading { value, commit }))),
        };
        let is_interrupted = elapsed < cost || (job.is_cancelled && self.random.bool());
        if !is_interrupted {
            shared.broadcast.publish(item, Stamp::default(), |_| {});
        }
        let outcome = if is_interrupted {
            Outcome::Interrupted
        } else {
            outcome
        };
        let ran = Event::Ran(Run {
            stream: job.stream,
            outcome,
            started,
            elapsed,
        });
        match job.limit {
            Some(_) => self.step(ran),
            None => self.messages.push_back(ran),
        }
        true
    }

    fn step(&mut self, event: Event) {
        self.actions.extend(self.scheduler.step(event, self.now));
    }

    /// Returns whether the driver had anything to do.
    fn move_driver(&mut self) -> bool {
        if self.has_stopped || self.jobs.iter().any(|job| job.limit.is_some()) {
            return false;
        }
        if let Some(action) = self.actions.pop_front() {
            self.perform(action);
        } else if !self.is_in_pass {
            let is_woken = !self.messages.is_empty() || !self.published.is_empty();
            match self.scheduler.next() {
                Next::Stop => {
                    self.has_stopped = true;
                    self.shared
                        .values()
                        .for_each(|shared| shared.broadcast.end());
                }
                Next::Sleep { until, .. }
                    if !is_woken && until.is_none_or(|until| self.now < until) =>
                {
                    return false;
                }
                Next::Sleep { .. } | Next::Tick => self.is_in_pass = true,
            }
        } else if let Some(message) = self.messages.pop_front() {
            match message {
                Event::Subscribed { stream, .. } => _ = self.indexed.insert(stream),
                Event::Dropped(stream) => _ = self.indexed.remove(&stream),
                _ => {}
            }
            self.step(message);
        } else {
            self.is_in_pass = false;
            self.step(Event::Tick);
        }
        true
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::CheckOtherWriters => {
                let is_hidden = self.unpublished.is_some()
                    || (self.is_in_transaction && self.has_foreign_commit);
                let check = if is_hidden {
                    let before = std::mem::replace(&mut self.commits_when_busy, self.commits.len());
                    Check::WriterBusy {
                        own_checks: self.own_checks,
                        has_file_changed: before != self.commits.len(),
                    }
                } else {
                    self.check_other_writers();
                    Check::Complete
                };
                self.step(Event::Checked(check));
            }
            Action::TakeChanges { assume_everything } => {
                let tables = std::mem::take(&mut self.published);
                let is_affected =
                    |id: &&StreamId| assume_everything || tables.contains(&self.shared[id].table);
                let affected = self.indexed.iter().filter(is_affected).copied().collect();
                self.step(Event::Changed(
                    (assume_everything || !tables.is_empty()).then_some(affected),
                ));
            }
            Action::RunOnPool(stream) if self.phase != Phase::Open => {
                self.step(Event::Recalled(stream))
            }
            Action::RunOnPool(stream) => self.start(stream, None),
            Action::RunHere(stream, limit) => self.start(stream, Some(limit)),
            Action::Withdraw(stream) | Action::Cancel(stream) => {
                match self.jobs.iter().position(|job| job.stream == stream) {
                    Some(index) if self.jobs[index].begun.is_none() => {
                        self.jobs.swap_remove(index);
                        self.step(Event::Recalled(stream));
                    }
                    Some(index) => {
                        self.jobs[index].is_cancelled |= action == Action::Cancel(stream)
                    }
                    None => {}
                }
            }
            Action::Admit(stream, last) => self.shared[&stream].broadcast.admit(last),
            Action::GiveUp(_) => panic!("no run takes as long as the wait timeout"),
        }
    }

    fn start(&mut self, stream: StreamId, limit: Option<Duration>) {
        assert!(
            self.jobs.iter().all(|job| job.stream != stream),
            "two runs overlap"
        );
        self.jobs.push(Job {
            stream,
            limit,
            begun: None,
            is_cancelled: false,
        });
    }

    /// Lets everything but the writers run for several polls and intervals, and then expects what
    /// a fresh query would give.
    fn expect_convergence(&mut self) {
        self.is_hostile = false;
        if self.unpublished.is_some() {
            self.move_writer();
        }
        for _ in 0..6 {
            let is_busy = |_: &u32| {
                let has_received = (0..self.subscribers.len()).any(|index| self.receive(index));
                has_received | self.move_driver() | self.move_job()
            };
            assert!(
                (0..10_000).take_while(is_busy).count() < 10_000,
                "it never rests"
            );
            self.now += POLL;
        }
        for subscriber in &self.subscribers {
            let expected =
                match self.commits[self.commits.len() - 1][self.shared[&subscriber.stream].table] {
                    UNREADABLE => Err(ErrorKind::Decode),
                    value => Ok(value),
                };
            assert_eq!(subscriber.last, Some(expected), "a stream is stale");
        }
        self.is_hostile = true;
    }

    fn random_moves(&mut self, most: usize) {
        (0..self.random.usize(..most)).for_each(|_| self.random_move());
    }

    fn close(&mut self) {
        self.phase = Phase::PoolClosed;
        self.random_moves(4);
        self.messages.push_back(Event::PoolClosed);
        self.random_moves(60);
        while self.is_in_transaction || self.unpublished.is_some() {
            self.move_writer();
        }
        self.phase = Phase::Closing;
        self.messages.push_back(Event::Close);
        self.expect_convergence();
        assert!(
            self.subscribers
                .iter()
                .all(|subscriber| subscriber.has_ended)
        );
    }
}

#[test]
fn the_stream_guarantees_hold_in_any_order_of_events() {
    for seed in 0..600 {
        let simulate = || {
            let mut world = World::new(seed);
            for _ in 0..3 {
                world.random_moves(400);
                world.expect_convergence();
            }
            world.random_moves(200);
            world.close();
        };
        assert!(std::panic::catch_unwind(simulate).is_ok(), "seed {seed}");
    }
}
