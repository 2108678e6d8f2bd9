//! What a database has done, and what it holds now.

use crate::connection::files::companion;
use crate::driver::engine::Engine;

/// What a database has done since it was opened, and what it holds now.
/// [`Database::stats`](crate::Database::stats) gives it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let names = || resq::stream!(String, "SELECT name FROM users").subscribe(&db);
/// let (mut first, second) = (names(), names());
/// first.next().await;
/// assert_eq!(db.stats().streams, 1); // The two share their work.
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stats {
    /// Reads waiting in the queue.
    pub queued_reads: usize,
    /// Writes and transactions waiting in the queue.
    pub queued_writes: usize,
    /// Commits that held several callers' writes.
    pub shared_commits: u64,
    /// The writes in those commits.
    pub shared_writes: u64,
    /// The macros' statements prepared, over all connections.
    pub prepared_statements: u64,
    /// Uses of run-time SQL, or of a combination of optional filters, that found it prepared.
    pub statement_cache_hits: u64,
    /// Uses that had to prepare it.
    pub statement_cache_misses: u64,
    /// Statements dropped to make room for another.
    pub statement_cache_evictions: u64,
    /// Calls of `fetch_cached` answered from memory.
    pub read_cache_hits: u64,
    /// Calls of `fetch_cached` that looked in the cache and then ran their query.
    pub read_cache_misses: u64,
    /// Results in the read cache.
    pub read_cache_entries: usize,
    /// Their estimated size.
    pub read_cache_bytes: usize,
    /// Live queries; subscribers to equal queries count once.
    pub streams: usize,
    /// Whole runs of live queries.
    pub stream_runs: u64,
    /// Times that a live query was brought up to date from the changed rows alone.
    pub stream_patches: u64,
    /// Times that a stream was not run although a table that it reads had changed.
    pub stream_skips: u64,
    /// Runs and patches whose result differed from the last.
    pub stream_emissions: u64,
    /// What SQLite has allocated in this process, for all its databases.
    pub sqlite_memory_bytes: u64,
    /// The size of the main file's write-ahead log.
    pub wal_bytes: u64,
}

impl Stats {
    pub(crate) fn of(engine: &Engine) -> Self {
        let (counters, cache) = (&engine.counters, engine.cache.usage());
        let (queued_reads, queued_writes) = engine.pool.waiting();
        let wal = companion(engine.config.main_file(), "-wal");
        Self {
            queued_reads,
            queued_writes,
            shared_commits: counters.shared_commits.get(),
            shared_writes: counters.shared_writes.get(),
            prepared_statements: counters.slots_prepared.get(),
            statement_cache_hits: counters.statement_hits.get(),
            statement_cache_misses: counters.statement_misses.get(),
            statement_cache_evictions: counters.statement_evictions.get(),
            read_cache_hits: cache.hits,
            read_cache_misses: cache.misses,
            read_cache_entries: cache.entries,
            read_cache_bytes: cache.bytes,
            streams: engine.streams.count(),
            stream_runs: counters.stream_runs.get(),
            stream_patches: counters.stream_patches.get(),
            stream_skips: counters.stream_skips.get(),
            stream_emissions: counters.stream_emissions.get(),
            sqlite_memory_bytes: crate::sqlite::memory_used(),
            wal_bytes: std::fs::metadata(wal).map_or(0, |file| file.len()),
        }
    }
}
