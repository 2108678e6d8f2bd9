//! The settings that trade speed, memory and patience.

use std::time::Duration;

use super::Builder;
use crate::connection::config::{LONGEST_TIME, Patching, Synchronous};

/// # Tuning
impl Builder {
    /// How many reads can run at once, from 1 to 256. Each reader has a thread and a page cache.
    /// Default: one for each core, from 4 to 8.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().readers(2).open_temporary().await?;
    /// let _report = db.snapshot().await?; // keeps one reader, so the next read takes the other
    /// assert_eq!(resq::query!(i64, "SELECT 1").fetch_one(&db).await?, 1);
    /// # Ok(()) }
    /// ```
    pub fn readers(mut self, count: usize) -> Self {
        self.config.readers = count;
        self
    }

    /// Whether a commit waits for the disk. Default: [`Synchronous::Normal`].
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let builder = resq::Database::builder().synchronous(resq::Synchronous::Full);
    /// let db = builder.open_temporary().await?;
    /// let level = db.with_connection(|c| c.query_row("PRAGMA synchronous", [], |row| row.get::<_, i64>(0)));
    /// assert_eq!(level.await?, 2); // SQLite's number for FULL
    /// # Ok(()) }
    /// ```
    pub fn synchronous(mut self, synchronous: Synchronous) -> Self {
        self.config.synchronous = synchronous;
        self
    }

    /// How large a file's [write-ahead log](manual/production/index.html#the-log) may grow.
    /// Default: no limit.
    ///
    /// The log outgrows a few megabytes only while long reads keep it in use. At the limit, writes
    /// wait for those reads to end, which can take twice as long as one read. After the
    /// [`wait_timeout`](Self::wait_timeout) they fail with [`Busy`](crate::ErrorKind::Busy). A
    /// transaction that has begun is not stopped, so the log can pass the limit by the size of one.
    /// Writes that follow such a failure fail at once, until the reads have ended. The limit needs
    /// resq's checkpoints, so opening fails if `wal_autocheckpoint` is 0.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// # let builder = builder.wait_timeout(std::time::Duration::from_millis(50));
    /// let db = builder.wal_limit(1 << 20).open_temporary().await?;
    /// let add_large_user = || resq::query!("INSERT INTO users (name) VALUES (hex(zeroblob(1000000)))");
    ///
    /// let report = db.snapshot().await?;
    /// add_large_user().execute(&db).await?;
    /// assert_eq!(add_large_user().execute(&db).await.unwrap_err().kind(), resq::ErrorKind::Busy);
    /// drop(report);
    /// # Ok(()) }
    /// ```
    pub fn wal_limit(mut self, bytes: u64) -> Self {
        self.config.wal_limit = Some(bytes);
        self
    }

    /// Keeps the query planner's statistics current, with `PRAGMA optimize` after the opening and
    /// then once in each `interval`. SQLite advises an hour or a day. Default: never.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// # let db = builder.clone().open("app.db").await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// # db.close().await?;
    /// let db = builder.optimize_every(std::time::Duration::from_secs(3600)).open("app.db").await?;
    ///
    /// let statistics = resq::sql("SELECT name FROM sqlite_schema WHERE name = 'sqlite_stat1'");
    /// let mut statistics = statistics.subscribe::<String>(&db);
    /// while statistics.next().await.unwrap()?.is_empty() {} // They are gathered in the background.
    /// assert!(resq::sql("SELECT count(*) FROM sqlite_stat1").fetch_one::<i64>(&db).await? > 0);
    /// # Ok(()) }
    /// ```
    ///
    /// A failure is logged as a warning. The statistics of an `ANALYZE` that you run through this
    /// database reach every connection at once, with or without this setting. Those of another
    /// program's reach them after the next `interval`.
    pub fn optimize_every(mut self, interval: Duration) -> Self {
        self.config.optimize_interval =
            Some(interval.clamp(Duration::from_millis(1), LONGEST_TIME));
        self
    }

    /// How long a call waits for a lock that another process holds, its time in the queue included.
    /// Then it fails with [`Busy`](crate::ErrorKind::Busy). Default: 5 seconds.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let other_program = resq::Database::open("app.db").await?;
    /// let builder = resq::Database::builder().busy_timeout(std::time::Duration::from_millis(10));
    /// let db = builder.open("app.db").await?;
    ///
    /// let _lock = other_program.begin().await?;
    /// assert_eq!(db.begin().await.unwrap_err().kind(), resq::ErrorKind::Busy);
    /// # Ok(()) }
    /// ```
    pub fn busy_timeout(mut self, timeout: Duration) -> Self {
        self.config.busy_timeout = timeout.min(LONGEST_TIME);
        self
    }

    /// How long an idle transaction may keep writes waiting, and idle snapshots or `fetch` streams
    /// may keep reads waiting. Then the waiting calls fail with
    /// [`Timeout`](crate::ErrorKind::Timeout). Default: 10 seconds. The least is a millisecond.
    ///
    /// This turns a deadlock into an error. Waiting behind statements that are running has no
    /// limit.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// let db = builder.wait_timeout(std::time::Duration::from_millis(10)).open_temporary().await?;
    /// let tx = db.begin().await?;
    /// // A mistake: this should go through `&mut tx`, which has the writer.
    /// let stuck = resq::query!("DELETE FROM users").execute(&db).await;
    /// assert_eq!(stuck.unwrap_err().kind(), resq::ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn wait_timeout(mut self, timeout: Duration) -> Self {
        self.config.wait_timeout = timeout.clamp(Duration::from_millis(1), LONGEST_TIME);
        self
    }

    /// How many reads, and how many writes, can be waiting. A further call fails at once with
    /// [`Overloaded`](crate::ErrorKind::Overloaded). Lower it to shed load. A call that is dropped
    /// leaves the queue. Default: 250,000.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// let db = builder.queue_limit(1).open_temporary().await?;
    /// let delete = || resq::query!("DELETE FROM users").execute(&db);
    ///
    /// let tx = db.begin().await?; // keeps the writer busy
    /// let waiting = delete().start();
    /// assert_eq!(delete().await.unwrap_err().kind(), resq::ErrorKind::Overloaded);
    /// # Ok(()) }
    /// ```
    pub fn queue_limit(mut self, calls: usize) -> Self {
        self.config.queue_limit = calls;
        self
    }

    /// How many statements of run-time SQL each connection keeps prepared, and at least one. The
    /// macros' statements are always kept. Once the cache is full, a statement stays only from its
    /// second use on. Default: 128.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().statement_cache(1).open_temporary().await?;
    /// let mut snapshot = db.snapshot().await?;
    /// for text in ["SELECT 1", "SELECT 2"] {
    ///     resq::sql(text).fetch_one::<i64>(&mut snapshot).await?;
    /// }
    /// assert!(db.stats().statement_cache_evictions > 0); // a sign that it is too small
    /// # Ok(()) }
    /// ```
    pub fn statement_cache(mut self, statements: usize) -> Self {
        self.config.statement_cache = statements;
        self
    }

    /// Roughly how much memory [`fetch_cached`](crate::Query::fetch_cached) may use. When that is
    /// full, the least recently used results go. 0 turns the cache off. Default: 8 MiB.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// let db = builder.read_cache_bytes(64 << 20).open_temporary().await?;
    /// for _ in 0..2 {
    ///     resq::query!(String, "SELECT name FROM teams").fetch_cached(&db).await?;
    /// }
    /// assert_eq!(db.stats().read_cache_entries, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # What is kept
    ///
    /// A result is kept on the second call with the same SQL, arguments and row type, if all of
    /// these hold. Anything else is read afresh.
    ///
    /// - It has at most 256 rows, and fits in half of the memory.
    /// - The statement only reads, and calls only built-in deterministic functions. That excludes
    ///   `random()`, every date and time function, and your own functions.
    /// - It reads none of the tables for which a stream would [run on every
    ///   commit](crate::Watching).
    /// - It is not run in a transaction or a snapshot.
    /// - The file and its attachments are in WAL mode. They always are, unless the database is
    ///   opened read-only.
    ///
    /// A stream on the same query can answer too, at any size, while its result is current.
    ///
    /// # What is retired
    ///
    /// A hit runs no SQL. It checks the header of SQLite's WAL index, which every commit of any
    /// process changes.
    ///
    /// A write retires the results that read its table, whichever rows and columns it changes.
    /// Whatever runs every stream retires all results. After a result is refused, or is retired
    /// without ever being used, the cache lets 32 calls pass before it tries that query again.
    pub fn read_cache_bytes(mut self, bytes: usize) -> Self {
        self.config.read_cache_bytes = bytes;
        self
    }

    /// When streams are [patched](manual/maintained_streams/index.html) from the rows that a commit
    /// changed, instead of running their queries again. Default: [`Patching::Auto`].
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// let db = builder.patching(resq::Patching::Always).open_temporary().await?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// users.next().await;
    /// assert!(matches!(users.watching().unwrap().maintenance, resq::Maintenance::Patched { .. }));
    /// # Ok(()) }
    /// ```
    pub fn patching(mut self, patching: Patching) -> Self {
        self.config.patching = patching;
        self
    }

    /// How often streams look for commits by other connections and processes. Default: 25 ms. The
    /// least is a millisecond.
    ///
    /// While a transaction holds the writer, finding such a commit can take two polls. A database
    /// with no stream does not poll, and [`Database::pause_polling`](crate::Database::pause_polling) stops it for a while.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// # let other_program = builder.clone().open("app.db").await?;
    /// let db = builder.poll_interval(std::time::Duration::from_millis(5)).open("app.db").await?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// assert_eq!(users.next().await.unwrap()?, 0);
    ///
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&other_program).await?;
    /// assert_eq!(users.next().await.unwrap()?, 1);
    /// # Ok(()) }
    /// ```
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.config.poll_interval = interval.clamp(Duration::from_millis(1), LONGEST_TIME);
        self
    }

    /// How long a call may run, not counting the queue, before it is
    /// [logged](manual/production/index.html#monitoring) as a `tracing` warning. The call goes on.
    /// Default: 1 second.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let builder = resq::Database::builder().slow_query(std::time::Duration::from_millis(200));
    /// let db = builder.open_temporary().await?;
    /// # Ok(()) }
    /// ```
    pub fn slow_query(mut self, threshold: Duration) -> Self {
        self.config.slow_query = threshold;
        self
    }
}
