//! The live queries of one database, as subscribers reach them.

mod hub;
mod mailbox;
mod runner;

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::capture::Feed;
use crate::connection::config::Config;
use crate::connection::counters::Counters;
use crate::deps::Request;
use crate::driver::pool::Pool;
use crate::error::Result;
use crate::live::channel::{Channel, Parts, StreamId, SubscriberId};
use hub::Hub;
use mailbox::Message;
use runner::Surroundings;

pub(crate) struct Streams {
    /// Messages are posted under this lock, so the hub gets them in order.
    registry: Mutex<Registry>,
    hasher: foldhash::fast::RandomState,
    around: Arc<Surroundings>,
}

#[derive(Default)]
struct Registry {
    entries: HashTable<Entry>,
    last_id: u64,
    /// Started by the first subscription.
    hub: Option<JoinHandle<()>>,
    is_closed: bool,
}

struct Entry {
    hash: u64,
    channel: Arc<Channel>,
    subscribers: usize,
    last_subscriber: SubscriberId,
}

impl Streams {
    pub(crate) fn new(
        pool: &Arc<Pool>,
        feed: &Arc<Feed>,
        config: &Arc<Config>,
        counters: &Arc<Counters>,
    ) -> Arc<Self> {
        let (pool, feed, config, counters) =
            (pool.clone(), feed.clone(), config.clone(), counters.clone());
        Arc::new(Self {
            registry: Mutex::default(),
            hasher: foldhash::fast::RandomState::default(),
            around: Arc::new(Surroundings {
                pool,
                feed,
                config,
                counters,
                mailbox: Default::default(),
            }),
        })
    }

    /// `None` if the database is closed.
    pub(crate) fn subscribe<V: PartialEq + Send + Sync + 'static>(
        &self,
        type_id: TypeId,
        parts: Parts<V>,
    ) -> Result<Option<(Arc<Channel>, SubscriberId)>> {
        for request in &parts.requests {
            request
                .arguments
                .encoded()
                .map_err(|error| error.in_sql(request.source.sql()))?;
        }
        let hash = self.hash(type_id, &parts.requests);
        let registry = &mut *self.registry.lock();
        if registry.is_closed {
            return Ok(None);
        }
        if registry.hub.is_none() {
            registry.hub = Some(Hub::start(&self.around)?);
        }
        let is_it = |entry: &Entry| entry.is(type_id, &parts.requests, parts.min_interval);
        let entry = registry
            .entries
            .entry(hash, is_it, |entry| entry.hash)
            .or_insert_with(|| {
                registry.last_id += 1;
                let channel = Arc::new(Channel::new(StreamId(registry.last_id), type_id, parts));
                Entry {
                    hash,
                    channel,
                    subscribers: 0,
                    last_subscriber: 0,
                }
            });
        let entry = entry.into_mut();
        entry.subscribers += 1;
        entry.last_subscriber += 1;
        self.around.mailbox.post(Message::Subscribed(
            Arc::clone(&entry.channel),
            entry.last_subscriber,
        ));
        Ok(Some((Arc::clone(&entry.channel), entry.last_subscriber)))
    }

    pub(crate) fn unsubscribe(&self, channel: &Channel, subscriber: SubscriberId) {
        channel.forget(subscriber);
        let hash = self.hash(channel.type_id, &channel.requests);
        let registry = &mut *self.registry.lock();
        let Ok(mut entry) = registry
            .entries
            .find_entry(hash, |entry| entry.channel.id == channel.id)
        else {
            return;
        };
        entry.get_mut().subscribers -= 1;
        if entry.get().subscribers == 0 {
            entry.remove();
            self.around.mailbox.post(Message::Dropped(channel.id));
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
        let is_it = |entry: &Entry| entry.is(type_id, requests, entry.channel.min_interval);
        let entry = registry.entries.find(self.hash(type_id, requests), is_it)?;
        entry.channel.current(&self.around.feed)
    }

    pub(crate) fn count(&self) -> usize {
        self.registry.lock().entries.len()
    }

    pub(crate) fn leave_closed_pool(&self) {
        self.around.mailbox.post(Message::PoolClosed);
    }

    /// Brings every stream up to date and ends it.
    pub(crate) fn close(&self) {
        let (hub, entries) = {
            let mut registry = self.registry.lock();
            registry.is_closed = true;
            (registry.hub.take(), std::mem::take(&mut registry.entries))
        };
        if let Some(hub) = hub {
            self.around.mailbox.post(Message::Close);
            let _ = hub.join();
        }
        entries.iter().for_each(|entry| entry.channel.end());
    }

    fn hash(&self, type_id: TypeId, requests: &[Request]) -> u64 {
        self.hasher.hash_one((type_id, requests))
    }
}

impl Entry {
    fn is(&self, type_id: TypeId, requests: &[Request], min_interval: Duration) -> bool {
        let channel = &self.channel;
        channel.type_id == type_id
            && *channel.requests == *requests
            && channel.min_interval == min_interval
    }
}
