//! The live queries of one database, as subscribers reach them.

mod closure;
mod hub;
mod index;
mod patch;
mod stream;

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;
use std::time::Duration;

use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::capture::{Feed, Timeline};
use crate::connection::config::Config;
use crate::connection::counters::Counters;
use crate::deps::Request;
use crate::driver::pool::Pool;
use crate::error::Result;
use crate::live::Maintenance;
use crate::live::protocol::{Event, StreamId, SubscriberId};
use hub::{Hub, Message};
use patch::Maintainer;
pub(crate) use patch::RowSource;
pub use stream::Parts;
pub(crate) use stream::SharedStream;

/// The parts of the engine that streams use.
struct Services {
    pool: Arc<Pool>,
    feed: Arc<Feed>,
    config: Arc<Config>,
    counters: Arc<Counters>,
    maintainer: Maintainer,
}

pub(crate) struct Streams {
    /// Messages are sent under this lock, so the hub gets them in order.
    registry: Mutex<Registry>,
    hasher: foldhash::fast::RandomState,
    services: Arc<Services>,
}

#[derive(Default)]
struct Registry {
    entries: HashTable<Entry>,
    last_id: u64,
    /// Started by the first subscription.
    hub: Option<(Sender<Message>, JoinHandle<()>)>,
    row_feeds: usize,
    is_paused: bool,
    is_closed: bool,
}

struct Entry {
    hash: u64,
    stream: Arc<SharedStream>,
    subscribers: usize,
    last_subscriber: SubscriberId,
}

impl Streams {
    pub(crate) fn new(
        pool: &Arc<Pool>,
        feed: &Arc<Feed>,
        timeline: &Arc<Timeline>,
        config: &Arc<Config>,
        counters: &Arc<Counters>,
    ) -> Arc<Self> {
        let (pool, feed, config, counters) =
            (pool.clone(), feed.clone(), config.clone(), counters.clone());
        Arc::new(Self {
            registry: Mutex::default(),
            hasher: foldhash::fast::RandomState::default(),
            services: Arc::new(Services {
                maintainer: Maintainer::new(timeline, &feed, &config),
                pool,
                feed,
                config,
                counters,
            }),
        })
    }

    /// `None` if the database is closed.
    pub(crate) fn subscribe<V: PartialEq + Send + Sync + 'static>(
        &self,
        type_id: TypeId,
        parts: Parts<V>,
    ) -> Result<Option<(Arc<SharedStream>, SubscriberId)>> {
        for request in &parts.requests {
            request.encoded()?;
        }
        let shared_hash = self.hash(type_id, &parts.requests);
        let registry = &mut *self.registry.lock();
        if registry.is_closed {
            return Ok(None);
        }
        registry.start_hub(&self.services)?;
        let hash = if parts.has_closure {
            self.hasher.hash_one(StreamId(registry.last_id + 1))
        } else {
            shared_hash
        };
        let is_it = |entry: &Entry| {
            !parts.has_closure && entry.is(type_id, &parts.requests, parts.min_interval)
        };
        let entry = registry
            .entries
            .entry(hash, is_it, |entry| entry.hash)
            .or_insert_with(|| {
                registry.last_id += 1;
                let stream = Arc::new(SharedStream::new(
                    StreamId(registry.last_id),
                    type_id,
                    parts,
                ));
                Entry {
                    hash,
                    stream,
                    subscribers: 0,
                    last_subscriber: 0,
                }
            });
        let entry = entry.into_mut();
        entry.subscribers += 1;
        entry.last_subscriber += 1;
        let (stream, subscriber) = (Arc::clone(&entry.stream), entry.last_subscriber);
        registry.send(Message::Subscribed(Arc::clone(&stream), subscriber));
        Ok(Some((stream, subscriber)))
    }

    /// Adds a subscriber that does not keep the stream alive. `None` if the database is closed.
    pub(crate) fn visit(&self, stream: &Arc<SharedStream>) -> Option<SubscriberId> {
        let hash = self.hash_of(stream);
        let mut registry = self.registry.lock();
        let entry = (registry.entries).find_mut(hash, |entry| entry.stream.id == stream.id)?;
        entry.last_subscriber += 1;
        let subscriber = entry.last_subscriber;
        registry.send(Message::Subscribed(Arc::clone(stream), subscriber));
        Some(subscriber)
    }

    pub(crate) fn unsubscribe(&self, stream: &SharedStream) {
        let hash = self.hash_of(stream);
        let registry = &mut *self.registry.lock();
        let Ok(mut entry) = registry
            .entries
            .find_entry(hash, |entry| entry.stream.id == stream.id)
        else {
            return;
        };
        entry.get_mut().subscribers -= 1;
        if entry.get().subscribers == 0 {
            entry.remove();
            registry.send(Message::Event(Event::Dropped(stream.id)));
            if registry.entries.is_empty() {
                registry.entries = HashTable::new();
            }
        }
    }

    /// The item of a stream on this one request, if a fresh query would give the same.
    pub(crate) fn current<V: Clone + 'static>(
        &self,
        type_id: TypeId,
        request: &Request,
    ) -> Option<V> {
        let requests = std::slice::from_ref(request);
        let registry = self.registry.lock();
        if registry.entries.is_empty() {
            return None;
        }
        let is_it = |entry: &Entry| entry.is(type_id, requests, entry.stream.min_interval);
        let entry = registry.entries.find(self.hash(type_id, requests), is_it)?;
        entry.stream.current(&self.services.feed)
    }

    pub(crate) fn maintenance(&self, stream: &SharedStream) -> Maintenance {
        stream.maintenance(&self.services.maintainer)
    }

    pub(crate) fn count(&self) -> usize {
        self.registry.lock().entries.len()
    }

    /// Keeps the hub looking for other writers, until `remove_row_feed`.
    pub(crate) fn add_row_feed(&self) -> Result<()> {
        let mut registry = self.registry.lock();
        registry.start_hub(&self.services)?;
        registry.row_feeds += 1;
        registry.send(Message::Event(Event::HasRowFeeds(true)));
        Ok(())
    }

    pub(crate) fn remove_row_feed(&self) {
        let mut registry = self.registry.lock();
        registry.row_feeds -= 1;
        registry.send(Message::Event(Event::HasRowFeeds(registry.row_feeds > 0)));
    }

    pub(crate) fn pause_polling(&self, is_paused: bool) {
        let mut registry = self.registry.lock();
        registry.is_paused = is_paused;
        registry.send(Message::Event(Event::Paused(is_paused)));
        self.services.pool.pause_spinning(is_paused);
    }

    pub(crate) fn leave_closed_pool(&self) {
        self.registry.lock().send(Message::Event(Event::PoolClosed));
    }

    /// Brings every stream up to date and ends it.
    pub(crate) fn close(&self) {
        let (hub, entries) = {
            let mut registry = self.registry.lock();
            registry.is_closed = true;
            registry.send(Message::Event(Event::Close));
            (registry.hub.take(), std::mem::take(&mut registry.entries))
        };
        if let Some((_, thread)) = hub {
            let _ = thread.join();
        }
        entries
            .iter()
            .for_each(|entry| entry.stream.broadcast.end());
    }

    /// Closures cannot be compared, so each has a stream of its own.
    fn hash_of(&self, stream: &SharedStream) -> u64 {
        match stream.closure {
            Some(_) => self.hasher.hash_one(stream.id),
            None => self.hash(stream.type_id, &stream.requests),
        }
    }

    fn hash(&self, type_id: TypeId, requests: &[Request]) -> u64 {
        self.hasher.hash_one((type_id, requests))
    }
}

impl Registry {
    fn start_hub(&mut self, services: &Arc<Services>) -> Result<()> {
        if self.hub.is_none() && !self.is_closed {
            self.hub = Some(Hub::start(services)?);
            self.send(Message::Event(Event::Paused(self.is_paused)));
        }
        Ok(())
    }

    fn send(&self, message: Message) {
        if let Some((sender, _)) = &self.hub {
            let _ = sender.send(message);
        }
    }
}

impl Entry {
    fn is(&self, type_id: TypeId, requests: &[Request], min_interval: Duration) -> bool {
        let stream = &self.stream;
        stream.type_id == type_id
            && stream.closure.is_none()
            && *stream.requests == *requests
            && stream.min_interval == min_interval
    }
}
