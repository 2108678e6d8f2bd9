//! The parts of one open database, and its life from open to close.

use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::watch;

use super::pool::Pool;
use super::streams::Streams;
use crate::capture::{Feed, Recorder, Timeline};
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
    /// Set once closing has begun; it is sent the result when that is done.
    closing: Mutex<Option<watch::Receiver<Result<()>>>>,
}

impl Engine {
    pub(crate) fn open(
        mut config: Config,
        writer: rusqlite::Connection,
        folder: Option<TempDir>,
    ) -> Result<Self> {
        config.keep_to_current_files()?;
        let config = Arc::new(config);
        let (counters, feed) = (Arc::default(), Feed::new());
        let timeline = Timeline::new(&feed, &config, &counters);
        let recorder = {
            let (config, feed, timeline) = (config.clone(), feed.clone(), timeline.clone());
            move |raw: &_| Ok(Box::new(Recorder::new(raw, &config, &feed, &timeline)?) as _)
        };
        let writer = Connection::writer(writer, &config, &counters, Arc::new(recorder))?;
        let readers = (0..config.readers).map(|_| Connection::reader(&config, &counters));
        let pool = Pool::start(writer, readers.collect::<Result<_>>()?, &config, &counters)?;
        if let Some(interval) = config.optimize_interval.filter(|_| !config.read_only) {
            super::optimizer::start(&pool, interval);
        }
        Ok(Self {
            streams: Streams::new(&pool, &feed, &timeline, &config, &counters),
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
    pub(crate) fn close(&self) -> Result<impl Future<Output = Result<()>> + use<>> {
        let mut closing = self.closing.lock();
        let mut closed = match &*closing {
            Some(closed) => closed.clone(),
            None => closing.insert(self.start_closing()?).clone(),
        };
        Ok(async move {
            let _ = closed.changed().await;
            closed.borrow().clone()
        })
    }

    fn start_closing(&self) -> Result<watch::Receiver<Result<()>>> {
        let (done, closed) = watch::channel(Ok(()));
        let (pool, streams, folder) =
            (self.pool.clone(), self.streams.clone(), self.folder.clone());
        pool.close();
        streams.leave_closed_pool();
        self.cache.close();
        crate::driver::thread::spawn("resq-close", move || {
            pool.drain();
            streams.close();
            let mut connections = pool.stop();
            let writer = connections.pop();
            drop(connections);
            // A temporary database has nothing to keep.
            let is_kept = folder.lock().is_none();
            let result = writer.filter(|_| is_kept).map_or(Ok(()), Connection::close);
            drop(folder.lock().take());
            if let Err(error) = &result {
                tracing::error!(target: "resq", %error, "could not close the database");
            }
            done.send_modify(|closed| *closed = result);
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
