//! The settings for opening a database.

use std::any::{Any, TypeId};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::call::Call;
use super::database::Database;
use super::migrated_copy::Recipe;
use super::migrations::{Migrations, PendingMigration};
use crate::connection::config::{Config, LONGEST_TIME, Patching, Synchronous, sets_key};
use crate::connection::files::companion;
use crate::driver::engine::Engine;
use crate::driver::pool::Priority;
use crate::error::{Error, ErrorKind, Result};
use crate::sqlite::marker_of;
use crate::value::{DatabaseEncodings, Encodings};

/// Each reader has a thread and a page cache.
const MOST_READERS: usize = 256;
const MEMORY: &str = ":memory:";

/// Opens a [`Database`]. Every setting applies to each of its connections.
#[derive(Clone, Default)]
#[must_use = "a builder does nothing until you call `open`"]
pub struct Builder {
    config: Config,
    migrations: Option<Migrations>,
    encodings: Option<Encodings>,
    /// The type of each of the config's `setups`.
    setup_types: Vec<TypeId>,
}

impl Builder {
    /// Applies those of `migrations!()` that the file lacks, before anything else can run.
    pub fn migrations(mut self, migrations: Migrations) -> Self {
        self.migrations = Some(migrations);
        self
    }

    /// Has run-time SQL follow the encodings that `resq.toml` states, as checked queries always do.
    /// [`migrations`](Self::migrations) already brings those of its schema.
    ///
    /// The macro `encodings!` makes the argument, and has an example.
    pub fn encodings(mut self, encodings: Encodings) -> Self {
        self.encodings = Some(encodings);
        self
    }

    /// How many reads can run at once, from 1 to 256. Default: one for each core, from 4 to 8.
    pub fn readers(mut self, count: usize) -> Self {
        self.config.readers = count;
        self
    }

    /// Whether a commit waits for the disk. Default: [`Synchronous::Normal`].
    pub fn synchronous(mut self, synchronous: Synchronous) -> Self {
        self.config.synchronous = synchronous;
        self
    }

    /// Opens an existing file for reading only. Streams still follow other processes.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.config.read_only = read_only;
        self
    }

    /// Opens a file that `litestream restore -f` keeps up to date, for reading only. Reads and
    /// streams follow the primary database, one whole committed state after another.
    ///
    /// A read waits while the follower changes the file. If the follower has stopped in the middle
    /// of a change, the read fails with [`ErrorKind::Busy`](crate::ErrorKind::Busy) after the
    /// [`busy_timeout`](Self::busy_timeout).
    ///
    /// ```no_run
    /// let replica = resq::Database::builder().replica().open("replica.db").wait()?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").subscribe(&replica);
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn replica(mut self) -> Self {
        self.config.is_replica = true;
        self
    }

    /// How large a file's write-ahead log may grow. Default: no limit.
    ///
    /// The log outgrows a few megabytes only while long reads keep it in use. At the limit, writes
    /// wait for those reads to end, and after the [`wait_timeout`](Self::wait_timeout) they fail
    /// with [`ErrorKind::Busy`](crate::ErrorKind::Busy). A transaction that has begun is not
    /// stopped, so the log can pass the limit by the size of one.
    pub fn wal_limit(mut self, bytes: u64) -> Self {
        self.config.wal_limit = Some(bytes);
        self
    }

    /// Keeps the query planner's statistics current, with `PRAGMA optimize` after the opening and
    /// then once in each `interval`. SQLite advises an hour or a day. Default: never.
    pub fn optimize_every(mut self, interval: Duration) -> Self {
        self.config.optimize_interval =
            Some(interval.clamp(Duration::from_millis(1), LONGEST_TIME));
        self
    }

    /// How long to wait for a lock that another process holds. Default: 5 seconds.
    pub fn busy_timeout(mut self, timeout: Duration) -> Self {
        self.config.busy_timeout = timeout.min(LONGEST_TIME);
        self
    }

    /// How long an idle transaction may keep writes waiting, and idle snapshots or `fetch` streams
    /// reads, before the waiting calls fail. Waiting behind real work has no limit. Default: 10
    /// seconds. The least is a millisecond.
    pub fn wait_timeout(mut self, timeout: Duration) -> Self {
        self.config.wait_timeout = timeout.clamp(Duration::from_millis(1), LONGEST_TIME);
        self
    }

    /// How many reads, and how many writes, can be waiting. A further call fails at once with
    /// [`ErrorKind::Overloaded`](crate::ErrorKind::Overloaded). Lower it to shed load. Default:
    /// 250,000.
    pub fn queue_limit(mut self, calls: usize) -> Self {
        self.config.queue_limit = calls;
        self
    }

    /// How many statements of run-time SQL each connection keeps prepared, and at least one. The
    /// macros' statements are always kept. Default: 128.
    pub fn statement_cache(mut self, statements: usize) -> Self {
        self.config.statement_cache = statements;
        self
    }

    /// Roughly how much memory `fetch_cached` may use; 0 turns it off. Default: 8 MiB.
    pub fn read_cache_bytes(mut self, bytes: usize) -> Self {
        self.config.read_cache_bytes = bytes;
        self
    }

    /// When streams are patched from the rows that a commit changed, instead of running their
    /// queries again. Default: [`Patching::Auto`].
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().patching(resq::Patching::Never).open_temporary().await?;
    /// # Ok(()) }
    /// ```
    pub fn patching(mut self, patching: Patching) -> Self {
        self.config.patching = patching;
        self
    }

    /// How often streams look for other processes' commits, and at most every millisecond.
    /// Default: 25 ms.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.config.poll_interval = interval.clamp(Duration::from_millis(1), LONGEST_TIME);
        self
    }

    /// How long a call may run before it is logged as a `tracing` warning. Default: 1 second.
    pub fn slow_query(mut self, threshold: Duration) -> Self {
        self.config.slow_query = threshold;
        self
    }

    /// Sets a pragma, after resq's own and before a new file is created. It applies to attached
    /// files too, except for `user_version` and `application_id`. `journal_mode` and
    /// `locking_mode` belong to the pool and cannot be changed.
    pub fn pragma(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.config.pragmas.push((name.into(), value.to_string()));
        self
    }

    /// Attaches another file as `schema`, and puts it in WAL mode.
    pub fn attach(mut self, schema: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.config.attachments.push((schema.into(), path.into()));
        self
    }

    /// Encrypts the file and its attachments with SQLCipher. `key` is a passphrase, or `x'…'`
    /// around 64 hex digits for a raw key, which spares each connection the key derivation.
    ///
    /// A file that has another key, or none, gives [`ErrorKind::WrongKey`](crate::ErrorKind).
    /// It needs the feature `sqlcipher`.
    #[cfg(feature = "sqlcipher")]
    pub fn key(mut self, key: impl AsRef<[u8]>) -> Self {
        self.config.keys.current = Some(key.as_ref().into());
        self
    }

    /// If a file still has the key `previous`, encrypts it anew with [`key`](Self::key) before
    /// opening it. That needs the file to itself, and is atomic; the call can stay in the program.
    /// It needs the feature `sqlcipher`.
    #[cfg(feature = "sqlcipher")]
    pub fn rekey_from(mut self, previous: impl AsRef<[u8]>) -> Self {
        self.config.keys.previous = Some(previous.as_ref().into());
        self
    }

    /// Runs `setup` on each new connection, before migrations: the place to add SQL functions,
    /// collations and extensions. All connections but one are read-only.
    ///
    /// The types here are [`rusqlite`]'s, and follow its versions.
    pub fn on_connect(
        mut self,
        setup: impl Fn(&rusqlite::Connection) -> rusqlite::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.setup_types.push(setup.type_id());
        self.config.setups.push(Arc::new(setup));
        self
    }

    /// Opens a file, and creates it if need be. `":memory:"` means
    /// [`open_temporary`](Self::open_temporary), since SQLite cannot pool a database in memory.
    pub fn open(self, path: impl AsRef<Path>) -> Call<'static, Database> {
        let path = Some(path.as_ref().to_owned()).filter(|path| path != Path::new(MEMORY));
        Call::on_thread("resq-open", move || self.open_now(path))
    }

    /// Opens a new file that is deleted when the database closes.
    ///
    /// A process runs its migrations for the first such file, and makes later ones as copies of the
    /// result. So each test can afford a database of its own.
    pub fn open_temporary(self) -> Call<'static, Database> {
        Call::on_thread("resq-open", move || self.open_now(None))
    }

    /// The migrations that [`open`](Self::open) would apply to the file, in order. It changes
    /// nothing and creates no database, and fails where `open` would refuse the file's history.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("app.db");
    /// let builder = resq::Database::builder().migrations(resq::migrations!());
    /// assert_eq!(builder.pending_migrations(&path).wait()?[0].name, "0001_users.sql");
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn pending_migrations(
        &self,
        path: impl AsRef<Path>,
    ) -> Call<'static, Vec<PendingMigration>> {
        let (mut builder, path) = (self.clone(), path.as_ref().to_owned());
        Call::on_thread("resq-open", move || {
            let no_migrations = || Error::misuse("the builder has been given no migrations");
            builder.config.path = absolute(&path)?;
            (builder
                .migrations
                .ok_or_else(no_migrations)?
                .pending(&builder.config))
            .map_err(|error| error.while_doing(format_args!("cannot read {}", path.display())))
        })
    }

    fn open_now(mut self, path: Option<PathBuf>) -> Result<Database> {
        self.validate()?;
        let stated = (self.encodings).or(self.migrations.as_ref().map(|m| m.encodings));
        self.config.encodings = Arc::new(DatabaseEncodings::new(stated.unwrap_or_default()));
        let (path, folder) = match path {
            Some(path) => (path, None),
            None => {
                let folder = tempfile::TempDir::with_prefix("resq-")
                    .map_err(|error| Error::io("cannot create a temporary folder", error))?;
                (folder.path().join("temporary.db"), Some(folder))
            }
        };
        self.config.is_temporary = folder.is_some();
        self.config.path = absolute(&path)?;
        for (_, path) in &mut self.config.attachments {
            *path = absolute(path)?;
        }
        self.config.read_only |= self.config.is_replica;
        let engine = self
            .open_writer()
            .and_then(|writer| Engine::open(self.config, writer, folder))
            .map_err(|error| error.while_doing(format_args!("cannot open {}", path.display())))?;
        Ok(Database {
            engine: Arc::new(engine),
            priority: Priority::Foreground,
        })
    }

    /// The writer, on a file that has had its migrations.
    fn open_writer(&self) -> Result<rusqlite::Connection> {
        self.check_replica()?;
        if let Some(migrations) = self
            .migrations
            .as_ref()
            .filter(|_| self.config.is_temporary)
            && let Some(recipe) = Recipe::new(&self.config, migrations, &self.setup_types)
        {
            return recipe.create(&self.config, migrations);
        }
        let mut writer = self.config.open_writer()?;
        match &self.migrations {
            Some(migrations) if self.config.read_only => migrations.verify(&writer)?,
            // A migration can leave settings on its connection that the readers would lack.
            Some(migrations) if migrations.apply(&mut writer, &self.config)? > 0 => {
                return self.config.open_writer();
            }
            _ => {}
        }
        Ok(writer)
    }

    fn check_replica(&self) -> Result<()> {
        for file in self.config.files() {
            let marker = marker_of(&companion(file, ""));
            match (self.config.is_replica, marker.exists()) {
                (true, false) => {
                    return Err(Error::new(
                        ErrorKind::Io,
                        format!(
                            "there is no {}; start `litestream restore -f`, and wait until it has written that file",
                            marker.display()
                        ),
                    ));
                }
                (true, true) if companion(file, "-wal").exists() => {
                    return Err(Error::misuse(
                        "a `-wal` file shows that it was opened as an ordinary database, which shuts the follower out; \
                         close it there, and remove its `-wal` and `-shm` files",
                    ));
                }
                (false, true) if self.config.read_only => tracing::warn!(
                    target: "resq", path = %file.display(),
                    "this looks like a replica of Litestream's, which only `Builder::replica` can follow"
                ),
                _ => {}
            }
        }
        Ok(())
    }

    fn validate(&self) -> Result<()> {
        if !(1..=MOST_READERS).contains(&self.config.readers) {
            return Err(Error::misuse(format!(
                "`readers` must be from 1 to {MOST_READERS}"
            )));
        }
        if self.config.queue_limit == 0 {
            return Err(Error::misuse("`queue_limit` must be at least 1"));
        }
        let attachments = &self.config.attachments;
        if attachments
            .iter()
            .any(|(_, path)| path == Path::new(MEMORY))
        {
            return Err(Error::misuse(
                "a pool of connections cannot share an attachment in memory; attach a file",
            ));
        }
        for (name, value) in &self.config.pragmas {
            if sets_key(name) {
                return Err(Error::misuse(
                    "to encrypt, use `Builder::key` of the feature `sqlcipher`, not a pragma",
                ));
            }
            let required = [("journal_mode", "wal"), ("locking_mode", "normal")];
            if required.iter().any(|(pragma, only)| {
                name.eq_ignore_ascii_case(pragma) && !value.eq_ignore_ascii_case(only)
            }) {
                return Err(Error::misuse(format!(
                    "a pool of connections cannot use `{name} = {value}`"
                )));
            }
        }
        Ok(())
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    // Taken for a name, it would give a new, empty database. The rest may hold a secret.
    let is_scheme = |scheme: &&str| path.to_string_lossy().starts_with(scheme);
    if let Some(scheme) = ["sqlite:", "file:"].into_iter().find(is_scheme) {
        return Err(Error::misuse(format!(
            "a database is opened by its path, not by a `{scheme}` URL; options go on the builder"
        )));
    }
    std::path::absolute(path)
        .map_err(|error| Error::io(format_args!("cannot open {path:?}"), error))
}

/// Shows no settings, since a pragma can hold a secret.
impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
