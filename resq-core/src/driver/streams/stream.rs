//! One live query, shared by its subscribers, and how it is run.

use std::any::TypeId;
use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::closure::ClosureReads;
use super::patch::{Maintainer, RowSource, StreamContext, Update, Upkeep};
use crate::capture::{Feed, Stamp};
use crate::connection::Connection;
use crate::connection::counters::Counters;
use crate::deps::{ReadSet, Request};
use crate::error::{Error, ErrorKind, Result, contain_panic};
use crate::live::Maintenance;
use crate::live::broadcast::{Broadcast, Erased};
use crate::live::protocol::{Outcome, Run, StreamId};

type Read<V> = Box<dyn Fn(&mut RowSource<'_>, &[Request]) -> Result<V> + Send + Sync>;

/// Statements, and how their rows become an item.
pub struct Parts<V> {
    pub(crate) requests: Vec<Request>,
    pub(crate) read: Read<V>,
    pub(crate) min_interval: Duration,
    /// Whether `read` may run other statements than `requests`.
    pub(crate) has_closure: bool,
}

pub(crate) struct SharedStream {
    pub id: StreamId,
    /// Of the `Live` value, which decides how rows are read.
    pub type_id: TypeId,
    pub(super) closure: Option<Box<ClosureReads>>,
    pub requests: Box<[Request]>,
    pub min_interval: Duration,
    read: Read<Erased>,
    upkeep: Upkeep,
    /// Dropped after `upkeep`, which shares its item, since it contains a panic in the item's `Drop`.
    pub broadcast: Broadcast,
    /// What each request reads, and the stamp from before the schema was read to find that out.
    /// A run can see a later schema before the hub does.
    reads: Mutex<(Box<[Arc<ReadSet>]>, Stamp)>,
}

/// The result of a run, not yet published.
pub(super) struct Reading {
    pub outcome: Outcome,
    update: Update,
    started: Instant,
}

impl SharedStream {
    pub(super) fn new<V: PartialEq + Send + Sync + 'static>(
        id: StreamId,
        type_id: TypeId,
        parts: Parts<V>,
    ) -> Self {
        let read = parts.read;
        Self {
            id,
            type_id,
            closure: parts.has_closure.then(Box::default),
            requests: parts.requests.into(),
            min_interval: parts.min_interval,
            broadcast: Broadcast::new::<V>(),
            read: Box::new(move |rows, requests| Ok(Arc::new(read(rows, requests)?))),
            upkeep: Upkeep::default(),
            reads: Mutex::default(),
        }
    }

    pub(super) fn label(&self) -> &str {
        (self.requests.first()).map_or("observe", |request| request.source.sql())
    }

    /// The first half of every run, on whichever connection. A stream's runs never overlap.
    pub(super) fn read(&self, connection: &mut Connection, maintainer: &Maintainer) -> Reading {
        let started = Instant::now();
        let update = match &self.closure {
            Some(closure) => closure.run(&self.context(maintainer), connection),
            None => self.upkeep.run(&self.context(maintainer), connection),
        };
        let outcome = match update.item.as_ref().map_err(Error::kind) {
            // A closure's item cannot tell: it may swallow an interruption, or time out by itself.
            _ if self.closure.is_some() && connection.interrupt().is_due() => Outcome::Interrupted,
            Err(ErrorKind::Timeout) if self.closure.is_none() => Outcome::Interrupted,
            Err(ErrorKind::Busy | ErrorKind::Io | ErrorKind::Full) => Outcome::Retry,
            // A stream only reads, so a fault of the disk or a lack of memory ended its snapshot.
            Err(ErrorKind::RolledBack) => Outcome::Retry,
            _ => Outcome::Published,
        };
        Reading {
            outcome,
            update,
            started,
        }
    }

    /// Patches what it holds, and leaves the item to its next run.
    pub(super) fn keep_up(&self, maintainer: &Maintainer) {
        self.upkeep.keep_up(&self.context(maintainer));
    }

    pub(super) fn maintenance(&self, maintainer: &Maintainer) -> Maintenance {
        if self.closure.is_some() {
            let reason = "a closure always runs whole; only `stream!` queries are patched".into();
            return Maintenance::RunsAgain { reason };
        }
        self.upkeep.status(&self.context(maintainer))
    }

    fn context<'a>(&'a self, maintainer: &'a Maintainer) -> StreamContext<'a> {
        StreamContext {
            id: self.id,
            requests: &self.requests,
            read: &self.read,
            maintainer,
        }
    }

    /// The second half, which needs no connection.
    pub(super) fn publish(&self, reading: Reading, counters: &Counters) -> Run {
        let outcome = reading.outcome;
        if outcome == Outcome::Interrupted {
            contain_panic(|| drop(reading.update));
        } else {
            let Update {
                item,
                stamp,
                is_patch,
            } = reading.update;
            // Counted before a subscriber can wake up and look at the counts.
            self.broadcast.publish(item, stamp, |is_new| {
                counters.stream_runs.add(u64::from(!is_patch));
                counters.stream_patches.add(u64::from(is_patch));
                counters.stream_emissions.add(u64::from(is_new));
            });
        }
        Run {
            stream: self.id,
            outcome,
            started: reading.started,
            elapsed: reading.started.elapsed(),
        }
    }

    /// The statements that it follows, and what each of them reads once that is known.
    pub(crate) fn watched(&self) -> (Cow<'_, [Request]>, Box<[Arc<ReadSet>]>) {
        match self.closure.as_ref().map(|closure| closure.watched.lock()) {
            Some(watched) => (watched.clone().into(), self.reads()),
            None => (Cow::Borrowed(&self.requests), self.reads()),
        }
    }

    pub(super) fn reads(&self) -> Box<[Arc<ReadSet>]> {
        self.reads.lock().0.clone()
    }

    pub(super) fn set_reads(&self, reads: Box<[Arc<ReadSet>]>, stamp: Stamp) {
        *self.reads.lock() = (reads, stamp);
    }

    /// Only a single deterministic query may: a write cannot interrupt the program's own functions.
    pub(super) fn may_borrow_writer(&self) -> bool {
        self.closure.is_none()
            && self.requests.len() == 1
            && self.is_deterministic()
            && !self.upkeep.is_dear()
    }

    pub(super) fn is_deterministic(&self) -> bool {
        (self.reads.lock().0.iter()).all(|reads| reads.is_deterministic)
    }

    /// The item, if a fresh query would give the same.
    pub(super) fn current<V: Clone + 'static>(&self, feed: &Feed) -> Option<V> {
        let (reads, schema_stamp) = &*self.reads.lock();
        self.broadcast.value_if(|stamp| {
            let is_untouched =
                |reads: &Arc<ReadSet>| reads.can_be_kept() && feed.is_untouched(reads, stamp);
            feed.is_complete()
                && feed.has_same_schema(*schema_stamp)
                && reads.iter().all(is_untouched)
        })
    }
}
