//! One live query and its latest item, shared by its subscribers.

use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::capture::{Feed, Stamp};
use crate::connection::Connection;
use crate::connection::counters::Counters;
use crate::deps::{ReadSet, Request};
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StreamId(pub u64);

/// Subscribers are numbered from 1, in order.
pub(crate) type SubscriberId = u64;

type Erased = Arc<dyn Any + Send + Sync>;
pub(crate) type Item = Result<Erased>;
type Read<V> = Box<dyn Fn(&mut Connection, &[Request]) -> Result<V> + Send + Sync>;

/// Statements, and how their rows become an item.
pub struct Parts<V> {
    pub(crate) requests: Vec<Request>,
    pub(crate) read: Read<V>,
    pub(crate) min_interval: Duration,
}

pub(crate) struct Channel {
    pub id: StreamId,
    /// Of the `Live` value, which decides how rows are read.
    pub type_id: TypeId,
    pub requests: Box<[Request]>,
    pub min_interval: Duration,
    read: Read<Erased>,
    are_equal: fn(&Erased, &Erased) -> bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    item: Option<Item>,
    version: u64,
    /// From before the last run.
    stamp: Stamp,
    /// One for each request.
    reads: Box<[Arc<ReadSet>]>,
    /// From before the schema was read for `reads`. A run can see a later one before the hub does.
    reads_stamp: Stamp,
    /// Later subscribers get nothing yet: the item may be older than their subscription.
    admitted: SubscriberId,
    waiting: HashMap<SubscriberId, Waker>,
    has_ended: bool,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunEnd {
    Stored,
    /// An error is stored that may pass without any commit.
    Retry,
    /// Nothing is stored.
    Interrupted,
}

impl Channel {
    pub(crate) fn new<V: PartialEq + Send + Sync + 'static>(
        id: StreamId,
        type_id: TypeId,
        parts: Parts<V>,
    ) -> Self {
        let Parts {
            requests,
            read,
            min_interval,
        } = parts;
        Self {
            id,
            type_id,
            requests: requests.into(),
            min_interval,
            read: Box::new(move |connection, requests| Ok(Arc::new(read(connection, requests)?))),
            are_equal: |a, b| a.downcast_ref::<V>() == b.downcast_ref::<V>(),
            state: Mutex::default(),
        }
    }

    pub(crate) fn label(&self) -> &str {
        self.requests[0].source.sql()
    }

    /// Runs the query and stores its result, which is emitted if it is new. Runs never overlap.
    pub(crate) fn run(
        &self,
        connection: &mut Connection,
        feed: &Feed,
        counters: &Counters,
    ) -> RunEnd {
        let stamp = feed.stamp();
        let last = self.state.lock().item.clone();
        let read_and_compare = || {
            let item = self.read_snapshot(connection);
            (
                last.as_ref().is_some_and(|last| self.is_same(last, &item)),
                item,
            )
        };
        let (is_same, item) = catch_unwind(AssertUnwindSafe(read_and_compare))
            .unwrap_or_else(|payload| (false, Err(Error::from_panic(&*payload))));
        let end = match item.as_ref().map_err(Error::kind) {
            Err(ErrorKind::Timeout) => return RunEnd::Interrupted,
            Err(ErrorKind::Busy | ErrorKind::Io | ErrorKind::Full) => RunEnd::Retry,
            _ => RunEnd::Stored,
        };
        counters.stream_runs.add(1);
        counters.stream_emissions.add(u64::from(!is_same));
        if is_same {
            // A row's own `PartialEq` may overlook a change, which a later reader must still see.
            let mut state = self.state.lock();
            (state.item, state.stamp) = (Some(item), stamp);
        } else {
            self.store(item, stamp);
        }
        end
    }

    pub(crate) fn store(&self, item: Item, stamp: Stamp) {
        let mut state = self.state.lock();
        (state.item, state.stamp) = (Some(item), stamp);
        state.version += 1;
        let admitted = state.admitted;
        let wakers: Vec<_> = state.waiting.extract_if(|id, _| *id <= admitted).collect();
        drop(state);
        wakers.into_iter().for_each(|(_, waker)| waker.wake());
    }

    fn read_snapshot(&self, connection: &mut Connection) -> Item {
        if self.requests.len() == 1 {
            return (self.read)(connection, &self.requests);
        }
        connection.begin_snapshot()?;
        let item = (self.read)(connection, &self.requests);
        connection.roll_back(0);
        item
    }

    pub(crate) fn is_same(&self, a: &Item, b: &Item) -> bool {
        match (a, b) {
            (Ok(a), Ok(b)) => (self.are_equal)(a, b),
            (Err(a), Err(b)) => a.to_string() == b.to_string(),
            _ => false,
        }
    }

    /// Declares the item fresh enough for subscribers up to `last`.
    pub(crate) fn admit(&self, last: SubscriberId) {
        let mut state = self.state.lock();
        let first = std::mem::replace(&mut state.admitted, last) + 1;
        let wakers: Vec<_> = (first..=last)
            .filter_map(|id| state.waiting.remove(&id))
            .collect();
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn end(&self) {
        let mut state = self.state.lock();
        state.has_ended = true;
        let waiting = std::mem::take(&mut state.waiting);
        drop(state);
        waiting.into_values().for_each(Waker::wake);
    }

    /// Gives a subscriber the item and its version, once that is later than `seen`.
    pub(crate) fn poll(
        &self,
        subscriber: SubscriberId,
        seen: u64,
        waker: &Waker,
    ) -> Poll<Option<(Item, u64)>> {
        let mut state = self.state.lock();
        if subscriber <= state.admitted && state.version > seen {
            return Poll::Ready(state.item.clone().map(|item| (item, state.version)));
        }
        if state.has_ended {
            return Poll::Ready(None);
        }
        state.waiting.insert(subscriber, waker.clone());
        Poll::Pending
    }

    pub(crate) fn forget(&self, subscriber: SubscriberId) {
        let waker = self.state.lock().waiting.remove(&subscriber);
        drop(waker);
    }

    pub(crate) fn reads(&self) -> Box<[Arc<ReadSet>]> {
        self.state.lock().reads.clone()
    }

    pub(crate) fn set_reads(&self, reads: Box<[Arc<ReadSet>]>, stamp: Stamp) {
        let mut state = self.state.lock();
        (state.reads, state.reads_stamp) = (reads, stamp);
    }

    pub(crate) fn is_deterministic(&self) -> bool {
        self.state
            .lock()
            .reads
            .iter()
            .all(|reads| reads.is_deterministic)
    }

    /// The item, if a fresh query would give the same.
    pub(crate) fn current<V: Clone + 'static>(&self, feed: &Feed) -> Option<V> {
        let state = self.state.lock();
        let is_current =
            |reads: &Arc<ReadSet>| reads.can_be_kept() && feed.is_untouched(reads, state.stamp);
        let value = state.item.as_ref()?.as_ref().ok()?.downcast_ref::<V>()?;
        (feed.is_complete()
            && feed.has_same_schema(state.reads_stamp)
            && state.reads.iter().all(is_current))
        .then(|| value.clone())
    }
}
