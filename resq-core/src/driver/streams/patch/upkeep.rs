//! Decides, for each run of one stream, between a patch, a new seed and the plain query.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::catch_up::Commits;
use super::history::{Backlog, Position, Registration};
use super::rows::{CHEAP_STEPS, RowSource, Slot};
use super::{Attempt, Maintainer, Refusal, refuse};
use crate::capture::{Moment, Stamp};
use crate::connection::Connection;
use crate::connection::config::Patching;
use crate::deps::Request;
use crate::error::{Error, ErrorKind, catch_panic};
use crate::live::Maintenance;
use crate::live::broadcast::Item;
use crate::live::protocol::StreamId;

/// A patch is given up at this share of what a whole run costs.
const PATCH_SHARE: u64 = 4;
/// About what one of SQLite's instructions takes.
const STEP_TIME: Duration = Duration::from_nanos(10);
/// A count of a whole table that takes longer is worth a seed.
const DEAR_COUNT: Duration = Duration::from_micros(300);
/// After `n` seeds in a row have come to nothing, 2ⁿ runs are plain, up to this power.
const LONGEST_PAUSE: u32 = 6;

/// Both fields stay `None` for a cheap stream, of which a program may have many thousands.
#[derive(Default)]
pub(crate) struct Upkeep {
    /// Locked for the whole of a run.
    state: Mutex<Option<Box<State>>>,
    status: Mutex<Option<Box<Maintenance>>>,
}

#[derive(Default)]
struct State {
    /// One for each statement.
    slots: Vec<Slot>,
    /// Present while the slots hold results that can be patched.
    registration: Option<Registration>,
    /// What those results decode to, unless they have changed since.
    item: Option<Item>,
    /// Whether a patch has succeeded since the last seed.
    was_patched: bool,
    /// Why the last patch was given up.
    setback: Option<Refusal>,
    fruitless_seeds: u32,
    plain_runs_due: u32,
}

/// One stream, as its upkeep sees it.
pub(crate) struct StreamContext<'a> {
    pub id: StreamId,
    pub requests: &'a [Request],
    pub read: &'a (dyn Fn(&mut RowSource<'_>, &[Request]) -> Item + Send + Sync),
    pub maintainer: &'a Maintainer,
}

enum Trial {
    Cheap(Update),
    DearButDone(Update),
    Dear,
}

/// What a run gave.
pub(crate) struct Update {
    pub item: Item,
    /// The item has every commit up to here.
    pub stamp: Stamp,
    pub is_patch: bool,
}

impl Upkeep {
    pub(crate) fn run(&self, stream: &StreamContext<'_>, connection: &mut Connection) -> Update {
        let mut guard = self.state.lock();
        let maintainer = stream.maintainer;
        connection.load_schema(maintainer.feed.schema_epoch());
        let state = match &mut *guard {
            Some(state) => state,
            None => match stream.try_cheaply(connection) {
                Trial::Cheap(update) => return update,
                Trial::DearButDone(update) => {
                    *guard = Some(Box::default());
                    return update;
                }
                Trial::Dear => guard.insert(Box::default()),
            },
        };
        // A write would wait for the snapshots, so the hub is sent to its own reader.
        if connection.is_writer() {
            return stream.retry_on_another_connection();
        }
        if state.registration.is_some() {
            match catch_panic(|| Ok(state.patch(stream))).unwrap_or_else(|panic| Err(panic.into()))
            {
                Ok(update) => return update,
                Err(refusal) => state.give_up(stream, &refusal),
            }
        }
        let cost: u64 = state.slots.iter().filter_map(|slot| slot.cost).sum();
        let time = STEP_TIME * u32::try_from(cost).unwrap_or(u32::MAX);
        if connection.time_left().is_some_and(|left| left < time) {
            return stream.retry_on_another_connection();
        }
        if state.plain_runs_due > 0 {
            state.plain_runs_due -= 1;
            return stream.plain(connection);
        }
        let update = state.seed(stream, connection);
        let is_cheap = |slot: &Slot| {
            slot.held.is_none() && slot.cost.is_some_and(|cost| cost < CHEAP_STEPS / 2)
        };
        if maintainer.patching == Patching::Auto && state.slots.iter().all(is_cheap) {
            (*guard, *self.status.lock()) = (None, None);
        } else {
            *self.status.lock() = Some(Box::new(state.status()));
        }
        update
    }

    /// Patches the held results but decodes nothing, for a stream that is not due to run. Otherwise
    /// its base would stay pinned all the while.
    pub(crate) fn keep_up(&self, stream: &StreamContext<'_>) {
        let Some(mut state) = self.state.try_lock() else {
            return;
        };
        if let Some(state) = state.as_mut().filter(|state| state.registration.is_some())
            && let Err(refusal) =
                catch_panic(|| Ok(state.catch_up(stream))).unwrap_or_else(|panic| Err(panic.into()))
        {
            state.give_up(stream, &refusal);
        }
    }

    /// Whether its runs have proved too long for the writer's connection.
    pub(crate) fn is_dear(&self) -> bool {
        self.state.lock().is_some()
    }

    pub(crate) fn status(&self, stream: &StreamContext<'_>) -> Maintenance {
        if let Some(status) = &*self.status.lock() {
            return (**status).clone();
        }
        let refusal = |request: &Request| stream.maintainer.statement(&request.source).err();
        (stream.requests.iter().find_map(refusal))
            .map_or(Maintenance::Cheap, |refusal| runs_again(&refusal))
    }
}

fn runs_again(refusal: &Refusal) -> Maintenance {
    Maintenance::RunsAgain {
        reason: refusal.to_string(),
    }
}

impl StreamContext<'_> {
    fn plain(&self, connection: &mut Connection) -> Update {
        let stamp = self.maintainer.feed.stamp();
        let needs_snapshot = self.requests.len() > 1;
        let item = catch_panic(|| {
            if needs_snapshot {
                connection.begin_snapshot()?;
            }
            (self.read)(&mut RowSource::plain(connection), self.requests)
        });
        if needs_snapshot {
            connection.roll_back(0);
        }
        Update::whole(item, stamp)
    }

    /// Runs the plain query, unless it turns out to be dear and can be maintained.
    fn try_cheaply(&self, connection: &mut Connection) -> Trial {
        let statements = (self.requests.iter())
            .filter_map(|request| self.maintainer.statement(&request.source).ok());
        let Some(counts_table) = statements.map(|statement| statement.counts_table()).max() else {
            return Trial::Cheap(self.plain(connection));
        };
        // A count of a whole table cannot be cut short, but a seed costs no more. On the hub it is
        // timed instead, since small tables are counted there at every commit.
        let is_on_hub = connection.time_left().is_some();
        if self.maintainer.patching == Patching::Always || counts_table && !is_on_hub {
            return Trial::Dear;
        }
        let started = counts_table.then(Instant::now);
        match connection.within_steps(CHEAP_STEPS, |connection| self.plain(connection)) {
            Some(update) if started.is_some_and(|started| started.elapsed() > DEAR_COUNT) => {
                Trial::DearButDone(update)
            }
            Some(update) => Trial::Cheap(update),
            None => Trial::Dear,
        }
    }

    /// Has the run tried again on another connection. This error is never published:
    /// `Reading::outcome` takes it for an interruption.
    fn retry_on_another_connection(&self) -> Update {
        let error = Error::new(ErrorKind::Timeout, "the query needs more time");
        Update::whole(Err(error), Stamp::default())
    }
}

impl Update {
    fn whole(item: Item, stamp: Stamp) -> Self {
        Self {
            item,
            stamp,
            is_patch: false,
        }
    }
}

impl State {
    fn seed(&mut self, stream: &StreamContext<'_>, connection: &mut Connection) -> Update {
        let history = &stream.maintainer.history;
        self.slots.resize_with(stream.requests.len(), Slot::default);
        let _long_run = history.timeline.long_run();
        let (stamp, registration) = match history.begin(stream.id, connection) {
            // The snapshot can have a later schema than the one that was loaded for this run.
            Ok(Some(begun)) if connection.load_statistics().is_ok() => begun,
            // A commit is taking very long. The stream's next run tries again.
            _ => {
                connection.roll_back(0);
                return stream.plain(connection);
            }
        };
        for slot in &mut self.slots {
            (slot.refusal, slot.cost) = (None, None);
        }
        let mut source = RowSource::seeding(connection, &mut self.slots, stream.maintainer);
        let item = catch_panic(|| (stream.read)(&mut source, stream.requests));
        connection.roll_back(0);

        let is_ready =
            |slot: &Slot| slot.held.is_some() || slot.cost.is_some_and(|cost| cost <= CHEAP_STEPS);
        if self.slots.iter().all(is_ready) && self.slots.iter().any(|slot| slot.held.is_some()) {
            history.timeline.prepare_readers();
            self.registration = Some(registration);
            (self.item, self.was_patched) = (Some(item.clone()), false);
        } else {
            self.slots.iter_mut().for_each(|slot| slot.held = None);
            if self.slots.iter().any(|slot| slot.refusal.is_some()) {
                self.pause(stream);
            }
        }
        Update::whole(item, stamp)
    }

    fn give_up(&mut self, stream: &StreamContext<'_>, refusal: &Refusal) {
        let sql = stream.requests[0].source.sql();
        tracing::debug!(target: "resq", sql, reason = %refusal, "a maintained stream runs again");
        (self.registration, self.item) = (None, None);
        self.setback = Some(refusal.clone());
        self.slots.iter_mut().for_each(|slot| slot.held = None);
        if self.was_patched {
            self.fruitless_seeds = 0;
        }
    }

    fn pause(&mut self, stream: &StreamContext<'_>) {
        if stream.maintainer.patching == Patching::Auto {
            self.fruitless_seeds = (self.fruitless_seeds + 1).min(LONGEST_PAUSE);
            self.plain_runs_due = 1 << self.fruitless_seeds;
        }
    }

    fn patch(&mut self, stream: &StreamContext<'_>) -> Attempt<Update> {
        let after = self.catch_up(stream)?;
        let is_all_held = self.slots.iter().all(|slot| slot.held.is_some());
        let item = match &self.item {
            Some(item) if is_all_held => item.clone(),
            _ if is_all_held => self.decode(stream, None),
            // Its cheap statements run again, on the same snapshot.
            _ => {
                let timeline = &stream.maintainer.history.timeline;
                let Some(snapshot) = timeline.snapshot(&after) else {
                    return refuse(NO_SNAPSHOT);
                };
                let most = 2 * CHEAP_STEPS * self.slots.len() as u64;
                let item = (snapshot.lock())
                    .within_steps(most, |connection| self.decode(stream, Some(connection)));
                item.map_or_else(|| refuse("one of its statements is no longer cheap"), Ok)?
            }
        };
        (self.item, self.was_patched) = (Some(item.clone()), true);
        Ok(Update {
            item,
            stamp: after.stamp,
            is_patch: true,
        })
    }

    fn decode(&mut self, stream: &StreamContext<'_>, connection: Option<&mut Connection>) -> Item {
        catch_panic(|| {
            (stream.read)(
                &mut RowSource::held(connection, &mut self.slots),
                stream.requests,
            )
        })
    }

    /// Returns the moment that the held results are then right for.
    fn catch_up(&mut self, stream: &StreamContext<'_>) -> Attempt<Arc<Moment>> {
        match stream.maintainer.history.take(stream.id) {
            Position::Lost => refuse(
                "the schema has changed, another connection has committed, or it fell too far behind",
            ),
            Position::Current(moment) => Ok(moment),
            Position::Behind(backlog, after) => {
                self.apply(stream, &backlog, &after).map(|()| after)
            }
        }
    }

    fn apply(
        &mut self,
        stream: &StreamContext<'_>,
        backlog: &Backlog,
        after: &Moment,
    ) -> Attempt<()> {
        let timeline = &stream.maintainer.history.timeline;
        let before = timeline.earlier_snapshot(&backlog.base);
        let Some(after) = timeline.snapshot(after) else {
            return refuse(NO_SNAPSHOT);
        };
        let (mut before, mut after) = (before.as_ref().map(|before| before.lock()), after.lock());
        let is_forced = stream.maintainer.patching == Patching::Always;
        for held in self.slots.iter_mut().filter_map(|slot| slot.held.as_mut()) {
            let most = if is_forced {
                u64::MAX
            } else {
                CHEAP_STEPS.max(held.cost / PATCH_SHARE)
            };
            let mut patch = |before: Option<&mut Connection>| {
                after.within_steps(most, |after| {
                    held.catch_up(&mut Commits {
                        changes: &backlog.changes,
                        before,
                        after,
                        is_forced,
                    })
                })
            };
            let patched = match &mut before {
                Some(before) => before
                    .within_steps(most, |before| patch(Some(before)))
                    .flatten(),
                None => patch(None),
            };
            if patched.unwrap_or_else(|| refuse("the patch read too much; look for a join or a subquery with no index, or one that compares columns of different types"))? {
                self.item = None;
            }
        }
        Ok(())
    }

    fn status(&self) -> Maintenance {
        if self.registration.is_some() {
            let held = self.slots.iter().filter_map(|slot| slot.held.as_ref());
            let exceptions = held.flat_map(|held| &held.program.exceptions);
            let setback =
                (self.setback.iter()).map(|cause| format!("it last ran again because {cause}"));
            return Maintenance::Patched {
                exceptions: exceptions.cloned().chain(setback).collect(),
            };
        }
        let refusal = self.slots.iter().find_map(|slot| slot.refusal.as_ref());
        runs_again(refusal.unwrap_or(&Refusal::Because(
            "its last run failed, or met a very slow commit".into(),
        )))
    }
}

const NO_SNAPSHOT: &str = "the state after a commit could not be kept";
