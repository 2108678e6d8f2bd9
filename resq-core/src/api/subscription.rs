//! One subscriber's view of a live query.

use std::any::TypeId;
use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::live_query::Live;
use crate::driver::engine::Engine;
use crate::driver::streams::SharedStream;
use crate::error::{Error, Result};
use crate::live::Watching;
use crate::live::broadcast::{Item, Receiver};

/// The results of a live query, as they change.
///
/// The first item includes every write that had returned before the subscription. Later items are
/// committed states, in order, each different from the last; a slow consumer skips to the newest.
/// An error is an item, and the stream goes on. It ends when the database is closed.
#[must_use = "a subscription ends when it is dropped"]
pub struct Subscription<V> {
    engine: Arc<Engine>,
    /// `None` if it never started.
    source: Option<(Arc<SharedStream>, Receiver)>,
    /// Why it never started, until that has been given as its one item.
    error: Option<Error>,
    _item: PhantomData<fn() -> V>,
}

impl<V: Clone + 'static> Subscription<V> {
    pub(crate) fn new<L: Live<Item = V>>(engine: Arc<Engine>, live: L) -> Self
    where
        V: PartialEq + Send + Sync,
    {
        let (source, error) = match engine
            .streams
            .subscribe(TypeId::of::<L>(), live.into_parts())
        {
            Ok(joined) => (joined.map(|(stream, id)| (stream, Receiver::new(id))), None),
            Err(error) => (None, Some(error)),
        };
        Self {
            engine,
            source,
            error,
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
        let (stream, _) = self.source.as_ref()?;
        let reads = stream.reads();
        (!reads.is_empty()).then(|| Watching::of(&stream.requests, &reads))
    }

    pub(crate) fn poll_item(&mut self, cx: &Context<'_>) -> Poll<Option<Result<V>>> {
        let Some((stream, receiver)) = &mut self.source else {
            return Poll::Ready(self.error.take().map(Err));
        };
        (receiver.poll(&stream.broadcast, cx.waker())).map(|item| item.map(typed))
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
        if let Some((stream, receiver)) = &self.source {
            self.engine.streams.unsubscribe(stream, receiver.id);
        }
    }
}

impl<V> fmt::Debug for Subscription<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
