//! One subscriber's view of a live query.

use std::any::TypeId;
use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::live_query::Live;
use crate::driver::engine::Engine;
use crate::error::Result;
use crate::live::Watching;
use crate::live::channel::{Channel, Item, SubscriberId};

/// The results of a live query, as they change.
///
/// The first item includes every write that had returned before the subscription. Later items are
/// committed states, in order, each different from the last; a slow consumer skips to the newest.
/// An error is an item, and the stream goes on. It ends when the database is closed.
#[must_use = "a subscription ends when it is dropped"]
pub struct Subscription<V> {
    engine: Arc<Engine>,
    /// `None` if it never started, and then `last` is the one item, if any.
    channel: Option<(Arc<Channel>, SubscriberId)>,
    last: Option<Item>,
    last_version: u64,
    _item: PhantomData<fn() -> V>,
}

impl<V: Clone + 'static> Subscription<V> {
    pub(crate) fn new<L: Live<Item = V>>(engine: Arc<Engine>, live: L) -> Self
    where
        V: PartialEq + Send + Sync,
    {
        let (channel, last) = match engine
            .streams
            .subscribe(TypeId::of::<L>(), live.into_parts())
        {
            Ok(channel) => (channel, None),
            Err(error) => (None, Some(Err(error))),
        };
        Self {
            engine,
            channel,
            last,
            last_version: 0,
            _item: PhantomData,
        }
    }

    /// The next item. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Result<V>> {
        poll_fn(|cx| self.poll_item(cx)).await
    }

    /// [`next`](Self::next) for a program with no async runtime.
    pub fn blocking_next(&mut self) -> Option<Result<V>> {
        crate::driver::thread::block_on(self.next())
    }

    /// Which changes run the query again. It is known once the first item has arrived.
    pub fn watching(&self) -> Option<Watching> {
        let (channel, _) = self.channel.as_ref()?;
        let reads = channel.reads();
        (!reads.is_empty()).then(|| Watching::of(&channel.requests, &reads))
    }

    pub(crate) fn poll_item(&mut self, cx: &Context<'_>) -> Poll<Option<Result<V>>> {
        let Some((channel, subscriber)) = &self.channel else {
            return Poll::Ready(self.last.take().map(typed));
        };
        while let Some((item, version)) =
            ready!(channel.poll(*subscriber, self.last_version, cx.waker()))
        {
            // Over the items that were skipped, the result may have come back to the last one.
            let has_skipped = version > std::mem::replace(&mut self.last_version, version) + 1;
            let last = self.last.replace(item.clone());
            if !(has_skipped && last.is_some_and(|last| channel.is_same(&last, &item))) {
                return Poll::Ready(Some(typed(item)));
            }
        }
        Poll::Ready(None)
    }
}

fn typed<V: Clone + 'static>(item: Item) -> Result<V> {
    item.map(|value| {
        value
            .downcast_ref::<V>()
            .expect("streams are keyed by their type")
            .clone()
    })
}

impl<V: Clone + 'static> futures_core::Stream for Subscription<V> {
    type Item = Result<V>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<V>>> {
        self.get_mut().poll_item(cx)
    }
}

impl<V> Drop for Subscription<V> {
    fn drop(&mut self) {
        if let Some((channel, subscriber)) = &self.channel {
            self.engine.streams.unsubscribe(channel, *subscriber);
        }
    }
}

impl<V> fmt::Debug for Subscription<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
