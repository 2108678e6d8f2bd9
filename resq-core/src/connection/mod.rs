//! One SQLite connection, used by one thread at a time.

mod authorizer;
mod bulk_insert;
mod close;
pub(crate) mod config;
pub(crate) mod counters;
mod damage;
mod effects;
#[cfg(feature = "sqlcipher")]
pub(crate) mod encryption;
pub(crate) mod files;
mod full_text;
mod inspector;
mod internal;
mod interrupt;
mod layout;
mod numbering;
mod observer;
mod prepared;
mod row_feed;
mod run;
mod schema;
mod script;
mod statements;
mod statistics;
mod transactions;
mod triggers;
mod wal;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use resq_base::StatementKind;

use authorizer::Authorizer;
use config::{Config, busy_timeout, schemas};
use counters::Counters;
use inspector::Inspector;
pub(crate) use interrupt::Interrupt;
pub(crate) use observer::WriteObserver;
pub(crate) use row_feed::Inbox;
use row_feed::RowFeeds;
pub use run::Done;
use statements::Statements;
use transactions::Controls;
pub(crate) use transactions::Scope;
use triggers::Triggers;
use wal::WalGuard;

use crate::deps::{Catalog, ReadSet, Request, Source};
use crate::error::{Error, Result};
use crate::sqlite::LastRowid;

pub(crate) struct Connection {
    // Fields drop in order: statements must go before `raw`, and the recorder's helper
    // connections before the writer, which checkpoints only if it is the last to close.
    statements: Statements,
    controls: Controls,
    /// Only the writer has one.
    recorder: Option<Box<dyn WriteObserver>>,
    row_feeds: Option<Box<RowFeeds>>,
    /// The statements fetched so far, during `noting_requests`.
    noted: Option<Vec<Request>>,
    raw: rusqlite::Connection,
    authorizer: Authorizer,
    interrupt: Arc<Interrupt>,
    catalog: Option<Arc<Catalog>>,
    last_rowid: LastRowid,
    scope: Scope,
    /// What `load_schema` was last given.
    schema_epoch: Option<u64>,
    /// The schema whose statistics it is known to have read whole.
    statistics_of: Vec<crate::deps::SchemaVersion>,
    /// The writer's note of the statistics that the whole pool has, once it has looked at them.
    announced_statistics: Option<statistics::Fingerprints>,
    /// The program has done something to this connection that it has not to the others.
    is_customised: bool,
    wal_guard: WalGuard,
    triggers: Triggers,
    origin: Origin,
    is_damaged: Cell<bool>,
}

type NewObserver = dyn Fn(&rusqlite::Connection) -> Result<Box<dyn WriteObserver>> + Send + Sync;

/// What it takes to open such a connection.
#[derive(Clone, Default)]
struct Origin {
    config: Arc<Config>,
    counters: Arc<Counters>,
    /// Only the writer has one.
    observer: Option<Arc<NewObserver>>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.deliver_row_changes();
        // The hooks own one of the recorder's connections.
        if let Some(recorder) = &mut self.recorder {
            recorder.detach(&mut self.raw);
        }
    }
}

impl Connection {
    pub(crate) fn reader(config: &Arc<Config>, counters: &Arc<Counters>) -> Result<Self> {
        let origin = Origin {
            config: Arc::clone(config),
            counters: Arc::clone(counters),
            observer: None,
        };
        Self::new(config.open_reader()?, origin)
    }

    pub(crate) fn writer(
        raw: rusqlite::Connection,
        config: &Arc<Config>,
        counters: &Arc<Counters>,
        observer: Arc<NewObserver>,
    ) -> Result<Self> {
        let origin = Origin {
            config: Arc::clone(config),
            counters: Arc::clone(counters),
            observer: Some(observer),
        };
        Self::new(raw, origin)
    }

    #[cfg(test)]
    pub(crate) fn in_memory() -> Self {
        Self::new(
            rusqlite::Connection::open_in_memory().unwrap(),
            Origin::default(),
        )
        .unwrap()
    }

    fn new(mut raw: rusqlite::Connection, origin: Origin) -> Result<Self> {
        let mut new = Self {
            statements: Statements::new(
                origin.config.statement_cache,
                Arc::clone(&origin.counters),
            ),
            controls: Controls::default(),
            recorder: None,
            row_feeds: None,
            noted: None,
            authorizer: Authorizer::install(&raw)?,
            interrupt: Interrupt::install(&mut raw)?,
            raw,
            catalog: None,
            last_rowid: LastRowid::default(),
            scope: Scope::Pooled,
            schema_epoch: None,
            statistics_of: Vec::new(),
            announced_statistics: None,
            is_customised: false,
            wal_guard: WalGuard::default(),
            triggers: Triggers::default(),
            origin,
            is_damaged: Cell::new(false),
        };
        if let Some(observer) = &new.origin.observer {
            (new.last_rowid.install(&new.raw)).map_err(Error::from_rusqlite)?;
            new.wal_guard.install(&mut new.raw, &new.origin.config)?;
            new.recorder = Some(observer(&new.raw)?);
        }
        Ok(new)
    }

    pub(crate) fn interrupt(&self) -> &Arc<Interrupt> {
        &self.interrupt
    }

    pub(crate) fn reads_like_a_reader(&self) -> bool {
        !self.is_customised
    }

    pub(crate) fn has_attachments(&self) -> bool {
        schemas(&self.raw).is_ok_and(|schemas| schemas.len() > 1)
    }

    /// For work that only reads, and leaves no transaction open.
    pub(crate) fn raw(&self) -> &rusqlite::Connection {
        &self.raw
    }

    /// Interrupts whatever `work` is running when the deadline passes. Each job runs in here, so
    /// this is also where a connection that has met a damaged page is replaced.
    #[inline]
    pub(crate) fn with_deadline<T>(
        &mut self,
        deadline: Option<Instant>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        // Afterwards is the rule, but a shared commit that meets damage ends only after its jobs.
        self.renew_if_damaged();
        // A query inside a closure must not lift the closure's own deadline.
        let outer = deadline.map(|_| self.interrupt.deadline());
        if let Some(outer) = outer {
            self.interrupt
                .set_deadline(deadline.into_iter().chain(outer).min());
        }
        let output = work(self);
        if let Some(outer) = outer {
            self.interrupt.set_deadline(outer);
        }
        self.restore_statistics();
        self.renew_if_damaged();
        output
    }

    /// Returns the statements whose rows `work` asks for, with their arguments.
    pub(crate) fn noting_requests<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<Request>) {
        self.noted = Some(Vec::new());
        let output = work(self);
        (output, self.noted.take().unwrap_or_default())
    }

    pub(crate) fn wait_timeout(&self) -> Duration {
        self.origin.config.wait_timeout
    }

    /// Runs `work` with what is left of the busy timeout after `waited`.
    pub(crate) fn having_waited<T>(
        &mut self,
        waited: Duration,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Ok(usual) = busy_timeout(&self.raw) else {
            return work(self);
        };
        // Setting it fails only for a time that SQLite cannot count, and it has just counted this.
        let left = Duration::from_millis(usual.saturating_sub(waited).as_millis() as u64);
        let _ = self.raw.busy_timeout(left);
        let output = work(self);
        // The work may have set a timeout of its own.
        if busy_timeout(&self.raw).is_ok_and(|now| now == left) {
            let _ = self.raw.busy_timeout(usual);
        }
        output
    }

    /// Tells the feed whether another connection has committed. Only the writer can know.
    pub(crate) fn check_other_writers(&mut self) {
        if let Some(recorder) = &mut self.recorder {
            recorder.check_other_writers();
        }
        self.deliver_row_changes();
    }

    /// Forgets what reading statements depend on, if the schema has changed. A reader's catalog
    /// is replaced only here, or a change could pass without their being forgotten.
    pub(crate) fn refresh_dependencies(&mut self) -> Result<Arc<Catalog>> {
        let known = self.catalog.clone();
        let current = schema::refresh(&mut self.catalog, &self.raw).cloned();
        if !matches!((&known, &current), (Some(known), Ok(current)) if Arc::ptr_eq(known, current))
        {
            self.statements
                .iter_mut()
                .for_each(|prepared| prepared.cached.reads = None);
        }
        current
    }

    /// What a reading statement depends on, as of its last run or of `refresh_dependencies`.
    pub(crate) fn read_set(&mut self, source: &Source) -> Arc<ReadSet> {
        // Merely preparing a pragma can change the connection.
        let reads = (source.kind() == StatementKind::Read).then(|| self.try_read_set(source));
        reads.and_then(Result::ok).unwrap_or_else(ReadSet::unknown)
    }

    fn try_read_set(&mut self, source: &Source) -> Result<Arc<ReadSet>> {
        if let Some(reads) = &self
            .statements
            .get(&self.raw, &self.authorizer, source)?
            .cached
            .reads
        {
            return Ok(Arc::clone(reads));
        }
        let catalog = self.refresh_dependencies()?;
        let inspector = Inspector::new(&self.raw, &self.authorizer, &catalog);
        let reads = Arc::new(inspector.read_set(source)?);
        self.statements
            .get(&self.raw, &self.authorizer, source)?
            .cached
            .reads = Some(Arc::clone(&reads));
        Ok(reads)
    }
}
