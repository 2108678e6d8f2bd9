//! Drives the scheduler and real broadcasts through random orders of events, and checks the five
//! guarantees of `docs/streams.md`. A failure names its seed, which replays it.
//!
//! The database is a list of committed states. Every step of the driver, the writer, the pool and
//! the subscribers is a separate move, so any of them can come between two of another's.

mod driver;
mod subscribers;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::capture::Stamp;
use crate::error::{Error, ErrorKind};
use crate::live::broadcast::{Broadcast, Item};
use driver::Job;
use subscribers::Subscriber;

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
        let subscriber = self.random.choice(0..self.subscribers.len());
        match self.random.u8(..44) {
            0 | 1 => self.subscribe(),
            2 if let Some(index) = subscriber => self.unsubscribe(index),
            3..=6 => self.move_writer(),
            7 if !self.is_in_transaction && self.unpublished.is_none() => {
                self.commit();
                (self.has_foreign_commit, self.returned) = (true, self.commits.len() - 1);
            }
            8 => self.now += MS * self.random.u32(..40),
            9..=12 if let Some(index) = subscriber => _ = self.receive(index),
            20 | 21 if let Some(index) = subscriber => self.toggle_fresh(index),
            22 if let Some(index) = subscriber => self.draw_frame(index),
            23 => self.pause_polling(true),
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
            self.is_in_transaction = !matches!(self.phase, Phase::Closing(_));
        }
    }

    fn pause_polling(&mut self, is_paused: bool) {
        if !matches!(self.phase, Phase::Closing(_)) {
            self.messages.push_back(Event::Paused(is_paused));
        }
    }

    fn check_other_writers(&mut self) {
        self.own_checks += 1;
        if std::mem::take(&mut self.has_foreign_commit) {
            self.published.extend(0..TABLES);
        }
    }

    /// Lets everything but the writers run for several polls and intervals, and then expects what
    /// a fresh query would give.
    fn expect_convergence(&mut self) {
        self.is_hostile = false;
        self.pause_polling(false);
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
        (0..self.subscribers.len()).for_each(|index| self.expect_current(index));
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
        self.phase = Phase::Closing(self.now);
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
