//! A stream's newest item, and the rules by which each subscriber receives it.
//!
//! Wakers, and a row's `PartialEq` and `Drop`, are the program's code. So none of them runs under
//! the lock, and a panic in one does not reach the thread that publishes.

use std::any::Any;
use std::sync::Arc;
use std::task::{Poll, Waker};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::protocol::SubscriberId;
use crate::capture::Stamp;
use crate::error::{Result, catch_panic, contain_panic};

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
    /// Woken once, for the next item.
    waiting: HashMap<SubscriberId, Waker>,
    /// Woken for every item.
    listening: HashMap<SubscriberId, Waker>,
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

    /// The value, unless it is an error or `is_current` refuses its stamp. `V` must be cheap to clone.
    pub(crate) fn value_if<V: Clone + 'static>(
        &self,
        is_current: impl FnOnce(Stamp) -> bool,
    ) -> Option<V> {
        let state = self.state.lock();
        let (item, _) = state
            .item
            .as_ref()
            .filter(|(_, stamp)| is_current(*stamp))?;
        item.as_ref().ok()?.downcast_ref().cloned()
    }

    /// `count` is told whether `item` differs from the last. If not it wakes nobody, but is kept all
    /// the same: a row's own `PartialEq` may overlook a change that a later reader must see.
    pub(crate) fn publish(&self, item: Item, stamp: Stamp, count: impl FnOnce(bool)) {
        let last = self.state.lock().item.clone();
        let is_new = catch_panic(|| {
            Ok(last
                .as_ref()
                .is_none_or(|(last, _)| !self.is_same(last, &item)))
        });
        let kept = is_new.clone().and_then(|_| item.clone());
        let is_new = is_new.unwrap_or(true);
        count(is_new);
        let mut state = self.state.lock();
        state.item = Some((kept, stamp));
        let mut wakers = Vec::new();
        if is_new {
            state.version += 1;
            let admitted = state.admitted;
            let listening = state.listening.iter().filter(|(id, _)| **id <= admitted);
            wakers.extend(listening.map(|(_, waker)| waker.clone()));
            wakers.extend(
                state
                    .waiting
                    .extract_if(|id, _| *id <= admitted)
                    .map(|(_, waker)| waker),
            );
        }
        drop(state);
        wake(wakers);
        contain_panic(|| drop(last));
        contain_panic(|| drop(item));
    }

    /// The stamp of the item, if that is an error which SQLite reported.
    pub(crate) fn failed_at(&self) -> Option<Stamp> {
        let state = self.state.lock();
        let (item, stamp) = state.item.as_ref()?;
        item.as_ref().err()?.sqlite_code().map(|_| *stamp)
    }

    fn is_same(&self, a: &Item, b: &Item) -> bool {
        match (a, b) {
            (Ok(a), Ok(b)) => Arc::ptr_eq(a, b) || (self.are_equal)(a, b),
            (Err(a), Err(b)) => a.to_string() == b.to_string(),
            _ => false,
        }
    }

    /// Declares the item recent enough for the subscribers up to `last`.
    pub(crate) fn admit(&self, last: SubscriberId) {
        let (mut state, mut wakers) = (self.state.lock(), Vec::new());
        for id in std::mem::replace(&mut state.admitted, last) + 1..=last {
            wakers.extend(state.listening.get(&id).cloned());
            wakers.extend(state.waiting.remove(&id));
        }
        drop(state);
        wake(wakers);
    }

    pub(crate) fn end(&self) {
        let mut state = self.state.lock();
        state.has_ended = true;
        let waiting = std::mem::take(&mut state.waiting);
        drop(state);
        wake(waiting.into_values());
    }

    /// The newest item that is recent enough for `subscriber`.
    pub(crate) fn latest(&self, subscriber: SubscriberId) -> Option<Item> {
        let state = self.state.lock();
        let (item, _) = state.item.as_ref()?;
        (subscriber <= state.admitted).then(|| item.clone())
    }

    /// Has `waker` woken whenever `latest` changes, and now if it already gives an item.
    pub(crate) fn listen(&self, subscriber: SubscriberId, waker: &Waker) {
        let mut state = self.state.lock();
        let replaced = state.listening.insert(subscriber, waker.clone());
        let has_item = subscriber <= state.admitted;
        drop((state, replaced));
        if has_item {
            waker.wake_by_ref();
        }
    }

    /// Returns the waker of the task that was waiting for this subscriber's next item.
    pub(crate) fn forget(&self, subscriber: SubscriberId) -> Option<Waker> {
        let mut state = self.state.lock();
        let (listener, waker) = (
            state.listening.remove(&subscriber),
            state.waiting.remove(&subscriber),
        );
        drop((state, listener));
        waker
    }
}

impl Drop for Broadcast {
    fn drop(&mut self) {
        contain_panic(|| drop(std::mem::take(self.state.get_mut())));
    }
}

fn wake(wakers: impl IntoIterator<Item = Waker>) {
    wakers
        .into_iter()
        .for_each(|waker| contain_panic(|| waker.wake()));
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
                let replaced = state.waiting.insert(self.id, waker.clone());
                drop((state, replaced));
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

    /// Goes on from the item that a later subscriber to the same stream has just received.
    pub(crate) fn skip_to(&mut self, later: Self) {
        (self.last, self.version) = (later.last, later.version);
    }
}
