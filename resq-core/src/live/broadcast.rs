//! A stream's newest item, and the rules by which each subscriber receives it.

use std::any::Any;
use std::sync::Arc;
use std::task::{Poll, Waker};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::protocol::SubscriberId;
use crate::capture::Stamp;
use crate::error::{Result, catch_panic};

pub(crate) type Erased = Arc<dyn Any + Send + Sync>;
pub(crate) type Item = Result<Erased>;

/// Written by one run at a time, and read by every subscriber.
pub(crate) struct Broadcast {
    are_equal: fn(&Erased, &Erased) -> bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With the feed's stamp from before it was read.
    item: Option<(Item, Stamp)>,
    /// Counts the items that differed from the one before.
    version: u64,
    /// Later subscribers get nothing yet: the item may be older than their subscription.
    admitted: SubscriberId,
    waiting: HashMap<SubscriberId, Waker>,
    has_ended: bool,
}

/// How far one subscriber has got.
pub(crate) struct Receiver {
    pub id: SubscriberId,
    last: Option<Item>,
    version: u64,
}

impl Broadcast {
    pub(crate) fn new<V: PartialEq + 'static>() -> Self {
        Self {
            are_equal: |a, b| a.downcast_ref::<V>() == b.downcast_ref::<V>(),
            state: Mutex::default(),
        }
    }

    pub(crate) fn item(&self) -> Option<(Item, Stamp)> {
        self.state.lock().item.clone()
    }

    /// `count` is told whether `item` differs from the last. If not it wakes nobody, but is kept all
    /// the same: a row's own `PartialEq` may overlook a change that a later reader must see.
    pub(crate) fn publish(&self, item: Item, stamp: Stamp, count: impl FnOnce(bool)) {
        let last = self.item();
        let is_new = || {
            Ok(last
                .as_ref()
                .is_none_or(|(last, _)| !self.is_same(last, &item)))
        };
        let (is_new, item) = match catch_panic(is_new) {
            Ok(is_new) => (is_new, item),
            Err(panic) => (true, Err(panic)),
        };
        count(is_new);
        let mut state = self.state.lock();
        state.item = Some((item, stamp));
        state.version += u64::from(is_new);
        let admitted = state.admitted;
        let is_woken = |id: &SubscriberId, _: &mut Waker| is_new && *id <= admitted;
        let wakers: Vec<_> = state.waiting.extract_if(is_woken).collect();
        drop(state);
        wakers.into_iter().for_each(|(_, waker)| waker.wake());
    }

    fn is_same(&self, a: &Item, b: &Item) -> bool {
        match (a, b) {
            (Ok(a), Ok(b)) => (self.are_equal)(a, b),
            (Err(a), Err(b)) => a.to_string() == b.to_string(),
            _ => false,
        }
    }

    /// Declares the item recent enough for the subscribers up to `last`.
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

    pub(crate) fn forget(&self, subscriber: SubscriberId) {
        let waker = self.state.lock().waiting.remove(&subscriber);
        drop(waker);
    }
}

impl Receiver {
    pub(crate) fn new(id: SubscriberId) -> Self {
        Self {
            id,
            last: None,
            version: 0,
        }
    }

    /// The newest item, if it differs from the last one given; `None` once the stream has ended.
    pub(crate) fn poll(&mut self, from: &Broadcast, waker: &Waker) -> Poll<Option<Item>> {
        loop {
            let mut state = from.state.lock();
            let is_ready = self.id <= state.admitted && self.version < state.version;
            let Some((item, _)) = state.item.as_ref().filter(|_| is_ready).cloned() else {
                if state.has_ended {
                    return Poll::Ready(None);
                }
                state.waiting.insert(self.id, waker.clone());
                return Poll::Pending;
            };
            let has_skipped =
                state.version > std::mem::replace(&mut self.version, state.version) + 1;
            drop(state);
            // Over the items that were skipped, the result may have come back to the last one.
            let last = self.last.replace(item.clone());
            if !(has_skipped && last.is_some_and(|last| from.is_same(&last, &item))) {
                return Poll::Ready(Some(item));
            }
        }
    }
}
