//! The parts of one open database, and its life from open to close.

use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::watch;

use super::pool::Pool;
use super::streams::Streams;
use crate::capture::{Feed, Recorder};
use crate::connection::Connection;
use crate::connection::config::Config;
use crate::connection::counters::Counters;
use crate::error::Result;
use crate::live::cache::Cache;

/// Every handle, call and subscription shares it; when the last goes, the database closes.
pub(crate) struct Engine {
    pub pool: Arc<Pool>,
    pub streams: Arc<Streams>,
    pub cache: Cache,
    pub feed: Arc<Feed>,
    pub config: Arc<Config>,
    pub counters: Arc<Counters>,
    /// Of a temporary database.
    folder: Arc<Mutex<Option<TempDir>>>,
    /// Set once closing has begun; its sender is dropped when that is done.
    closing: Mutex<Option<watch::Receiver<()>>>,
}

impl Engine {
    pub(crate) fn open(
        config: Config,
        writer: rusqlite::Connection,
        folder: Option<TempDir>,
    ) -> Result<Self> {
        let config = Arc::new(config);
        let (counters, feed) = (Arc::default(), Feed::new());
        let writer = Connection::writer(writer, &config, &counters, |raw| {
            Ok(Box::new(Recorder::new(raw, &config, &feed)?))
        })?;
        let readers = (0..config.readers).map(|_| Connection::reader(&config, &counters));
        let pool = Pool::start(writer, readers.collect::<Result<_>>()?, &config, &counters)?;
        Ok(Self {
            streams: Streams::new(&pool, &feed, &config, &counters),
            cache: Cache::new(config.read_cache_bytes, &feed),
            pool,
            feed,
            config,
            counters,
            folder: Arc::new(Mutex::new(folder)),
            closing: Mutex::new(None),
        })
    }

    /// Starts to close on another thread, unless that has begun. The future ends when it is done.
    pub(crate) fn close(&self) -> Result<impl Future<Output = ()> + use<>> {
        let mut closing = self.closing.lock();
        let mut closed = match &*closing {
            Some(closed) => closed.clone(),
            None => closing.insert(self.start_closing()?).clone(),
        };
        Ok(async move { _ = closed.changed().await })
    }

    fn start_closing(&self) -> Result<watch::Receiver<()>> {
        let (done, closed) = watch::channel(());
        let (pool, streams, folder) =
            (self.pool.clone(), self.streams.clone(), self.folder.clone());
        pool.close();
        streams.leave_closed_pool();
        self.cache.close();
        crate::driver::thread::spawn("resq-close", move || {
            pool.drain();
            streams.close();
            pool.stop().into_iter().for_each(drop);
            drop(folder.lock().take());
            drop(done);
        })?;
        Ok(closed)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::error!(target: "resq", %error, "could not close the database");
        }
        // The program may end before the other thread does. Where open files cannot be
        // deleted, that thread tries again.
        if let Some(folder) = &*self.folder.lock() {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}
