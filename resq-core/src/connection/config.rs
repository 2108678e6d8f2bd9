//! The settings of one database, and how they are applied to a new connection.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use resq_base::{math, quote_identifier, schema_pragma};
use rusqlite::OpenFlags;
use rusqlite::config::DbConfig;
use rusqlite::ffi;
use rusqlite::types::{ToSqlOutput, ValueRef};

use super::files::OpenedFile;
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::sqlite::{
    gathering_vfs, register_feed_function, register_list_function, register_rows_function,
    replica_vfs,
};
use crate::value::DatabaseEncodings;

/// How far a commit is pushed towards the disk before it returns.
/// [`Builder::synchronous`](crate::Builder::synchronous) sets it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
/// let builder = resq::Database::builder().synchronous(resq::Synchronous::Full);
/// let db = builder.migrations(resq::migrations!()).open("app.db").await?;
/// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?; // now on the disk
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Synchronous {
    /// A commit survives a crash of the program. A power cut can undo the latest commits, but
    /// leaves the file whole.
    #[default]
    Normal,
    /// A commit survives a power cut too, at the cost of one `fsync`. On Apple's systems it also
    /// flushes the drive's cache.
    Full,
}

/// When a stream is brought up to date from the rows that a commit changed, instead of running its
/// query again. The items are the same either way. [`Builder::patching`](crate::Builder::patching)
/// sets it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// let builder = resq::Database::builder().patching(resq::Patching::Never);
/// let db = builder.migrations(resq::migrations!()).open_temporary().await?;
/// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
/// users.next().await;
///
/// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// assert_eq!(users.next().await.unwrap()?, 1);
/// assert_eq!(db.stats().stream_patches, 0);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Patching {
    /// Wherever that is possible and cheaper.
    #[default]
    Auto,
    /// Wherever it is possible, even on tiny tables or without an index. This is for tests.
    Always,
    /// Never.
    Never,
}

/// Longer times would overflow a clock somewhere, and mean "never" anyway.
pub(crate) const LONGEST_TIME: Duration = Duration::from_secs(20 * 24 * 3600);

pub(crate) type Setup = Arc<dyn Fn(&rusqlite::Connection) -> rusqlite::Result<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Config {
    /// Absolute, since some connections are opened later.
    pub path: PathBuf,
    /// The main file and then each attachment, once the writer has opened them.
    pub opened: Vec<OpenedFile>,
    pub read_only: bool,
    pub is_replica: bool,
    pub is_temporary: bool,
    pub readers: usize,
    pub synchronous: Synchronous,
    pub busy_timeout: Duration,
    pub wait_timeout: Duration,
    pub queue_limit: usize,
    pub statement_cache: usize,
    pub read_cache_bytes: usize,
    pub poll_interval: Duration,
    pub patching: Patching,
    pub slow_query: Duration,
    pub wal_limit: Option<u64>,
    pub optimize_interval: Option<Duration>,
    pub pragmas: Vec<(String, String)>,
    pub attachments: Vec<(String, PathBuf)>,
    pub setups: Vec<Setup>,
    pub encodings: Arc<DatabaseEncodings>,
    #[cfg(feature = "sqlcipher")]
    pub keys: crate::connection::encryption::Keys,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            path: PathBuf::new(),
            opened: Vec::new(),
            read_only: false,
            is_replica: false,
            is_temporary: false,
            readers: cores().clamp(4, 8),
            synchronous: Synchronous::default(),
            busy_timeout: Duration::from_secs(5),
            wait_timeout: Duration::from_secs(10),
            queue_limit: 250_000,
            statement_cache: 128,
            read_cache_bytes: 8 << 20,
            poll_interval: Duration::from_millis(25),
            patching: Patching::default(),
            slow_query: Duration::from_secs(1),
            wal_limit: None,
            optimize_interval: None,
            pragmas: Vec::new(),
            attachments: Vec::new(),
            setups: Vec::new(),
            encodings: Arc::default(),
            #[cfg(feature = "sqlcipher")]
            keys: crate::connection::encryption::Keys::default(),
        }
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// What the WAL file is cut back to after a burst has grown it.
const WAL_SIZE_LIMIT: i64 = 64 << 20;

/// Pragmas that say which file it is, and so are not passed on to attachments.
const MAIN_FILE_PRAGMAS: [&str; 3] = ["application_id", "schema_version", "user_version"];

impl Config {
    /// From now on, connections open the files that the paths lead to at this moment, or fail. A
    /// replica is the exception, since its follower may restore it anew.
    pub(crate) fn keep_to_current_files(&mut self) -> Result<()> {
        if !self.is_replica {
            self.opened = self.files().map(OpenedFile::at).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// The paths of the main file and then of each attachment.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let attached = self.attachments.iter().map(|(_, path)| path);
        let given = std::iter::once(&self.path).chain(attached).enumerate();
        given.map(|(index, path)| {
            self.opened
                .get(index)
                .map_or(&**path, |file| file.path(path))
        })
    }

    pub(crate) fn main_file(&self) -> &Path {
        self.files().next().unwrap_or(&self.path)
    }

    fn check_files(&self) -> Result<()> {
        (self.opened.iter().zip(self.files())).try_for_each(|(file, path)| file.check(path))
    }

    /// Creates the file if need be, and puts it and its attachments in WAL mode.
    pub(crate) fn open_writer(&self) -> Result<rusqlite::Connection> {
        #[cfg(feature = "sqlcipher")]
        crate::connection::encryption::prepare_files(self)?;
        if self.read_only {
            return self.open_reader();
        }
        let writer =
            self.open(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        for schema in schemas(&writer)? {
            self.enable_wal(&writer, &schema)?;
        }
        Ok(writer)
    }

    pub(crate) fn open_reader(&self) -> Result<rusqlite::Connection> {
        self.open(OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    fn open(&self, access: OpenFlags) -> Result<rusqlite::Connection> {
        let open = || {
            let connection = self.connect(self.main_file(), access)?;
            self.configure(&connection, access).map(|()| connection)
        };
        self.check_files()?;
        // A connection opened late runs the program's set-up on a thread that must live on.
        let connection =
            catch_panic(|| open().map_err(|error| self.clarify(Error::from_rusqlite(error))))?;
        self.check_files().map(|()| connection)
    }

    /// A bare connection to the main file, or to one that is encrypted as it is.
    pub(crate) fn connect(
        &self,
        path: &Path,
        access: OpenFlags,
    ) -> rusqlite::Result<rusqlite::Connection> {
        let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = if self.is_replica && access == OpenFlags::SQLITE_OPEN_READ_ONLY {
            rusqlite::Connection::open_with_flags_and_vfs(path, flags, replica_vfs())?
        } else if let Some(vfs) = access
            .contains(OpenFlags::SQLITE_OPEN_READ_WRITE)
            .then(gathering_vfs)
            .flatten()
        {
            rusqlite::Connection::open_with_flags_and_vfs(path, flags, &*vfs)?
        } else {
            rusqlite::Connection::open_with_flags(path, flags)?
        };
        #[cfg(feature = "sqlcipher")]
        if let Some(key) = self.key() {
            crate::connection::encryption::unlock(&connection, key, &self.pragmas)?;
        }
        Ok(connection)
    }

    #[cfg(feature = "sqlcipher")]
    pub(crate) fn key(&self) -> Option<&[u8]> {
        self.keys.current.as_deref()
    }

    #[cfg(not(feature = "sqlcipher"))]
    pub(crate) fn key(&self) -> Option<&[u8]> {
        None
    }

    /// SQLite's own words for these point away from the cause.
    pub(super) fn clarify(&self, error: Error) -> Error {
        match error.sqlite_code() {
            Some(ffi::SQLITE_NOTADB) if self.key().is_some() => Error::new(
                ErrorKind::WrongKey,
                "the key is wrong, or the file is not an encrypted database",
            ),
            Some(code @ ffi::SQLITE_READONLY_DIRECTORY) => Error::from_code(
                code,
                "its folder is read-only, and even to read it SQLite must create its `-wal` file",
            ),
            Some(ffi::SQLITE_BUSY) if self.is_replica => error.while_doing(
                "the replica is in the middle of a change; if that lasts, its follower has \
                 stopped there and must be started again",
            ),
            _ => error,
        }
    }

    fn configure(
        &self,
        connection: &rusqlite::Connection,
        access: OpenFlags,
    ) -> rusqlite::Result<()> {
        connection.busy_timeout(self.busy_timeout)?;
        // Otherwise SQLite compiles some statements again for each set of arguments.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        register_list_function(connection)?;
        register_rows_function(connection)?;
        register_feed_function(connection)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        // On Apple's systems, a plain `fsync` leaves the data in the drive's cache.
        connection.pragma_update(None, "checkpoint_fullfsync", true)?;
        connection.pragma_update(None, "fullfsync", self.synchronous == Synchronous::Full)?;
        // These matter only for writing, and setting them loads the schema. Each reader of a
        // temporary file would pay for that in every test, though most are never used.
        if !(self.is_temporary && access == OpenFlags::SQLITE_OPEN_READ_ONLY) {
            self.configure_schema(connection, "main")?;
        }
        for ((schema, _), path) in self.attachments.iter().zip(self.files().skip(1)) {
            // An empty key means none, and SQLite without SQLCipher ignores it.
            let attach = format!("ATTACH ?1 AS {} KEY ?2", quote_identifier(schema));
            let path = ValueRef::Text(path.as_os_str().as_encoded_bytes());
            let key = ValueRef::Blob(self.key().unwrap_or_default());
            connection.execute(&attach, [path, key].map(ToSqlOutput::Borrowed))?;
            self.configure_schema(connection, schema)?;
        }
        for (name, value) in &self.pragmas {
            #[cfg(feature = "sqlcipher")]
            if self.key().is_some() && crate::connection::encryption::is_cipher_setting(name) {
                continue;
            }
            let is_for_main = MAIN_FILE_PRAGMAS
                .iter()
                .any(|own| name.eq_ignore_ascii_case(own));
            let set_for_attached = |(schema, _): &(String, _)| {
                let [schema, name, value] =
                    [schema, name, value].map(|word| quote_identifier(word));
                let mut pragma =
                    connection.prepare(&format!("PRAGMA {schema}.{name} = {value}"))?;
                pragma.exists([]).map(drop)
            };
            let mut attached = self.attachments.iter().filter(|_| !is_for_main);
            let set = connection.pragma_update(None, name, value);
            match set.and(attached.try_for_each(set_for_attached)) {
                // It is a property of the file, which the writer has set.
                Err(error)
                    if error.sqlite_error_code() == Some(rusqlite::ErrorCode::ReadOnly)
                        && access == OpenFlags::SQLITE_OPEN_READ_ONLY => {}
                result => result?,
            }
        }
        resq_base::children::register(connection)?;
        self.setups.iter().try_for_each(|setup| setup(connection))?;
        // Last, so that the program's own functions of the same names stay.
        math::register(connection)
    }

    fn configure_schema(
        &self,
        connection: &rusqlite::Connection,
        schema: &str,
    ) -> rusqlite::Result<()> {
        let synchronous = match self.synchronous {
            Synchronous::Normal => "NORMAL",
            Synchronous::Full => "FULL",
        };
        connection.execute_batch(&schema_pragma(
            schema,
            &format!("synchronous = {synchronous}"),
        ))?;
        let limit = schema_pragma(schema, &format!("journal_size_limit = {WAL_SIZE_LIMIT}"));
        connection.query_row(&limit, [], |_| Ok(()))
    }

    fn enable_wal(&self, writer: &rusqlite::Connection, schema: &str) -> Result<()> {
        let started = Instant::now();
        let switch = schema_pragma(schema, "journal_mode = WAL");
        loop {
            // The pragma answers before it commits, so `query_row` would miss a failure.
            let mode = writer
                .query_one(&switch, [], |row| row.get::<_, String>(0))
                .map_err(Error::from_rusqlite);
            match mode {
                // When two processes switch at once, SQLite fails one without waiting.
                Err(error)
                    if error.kind() == ErrorKind::Busy && started.elapsed() < self.busy_timeout =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                Err(error) => return Err(error),
                Ok(mode) if mode == "wal" => return Ok(()),
                Ok(mode) => {
                    let message = format!("`{schema}` must be a file in WAL mode, not `{mode}`");
                    return Err(Error::misuse(message));
                }
            }
        }
    }
}

/// Such a pragma would reach one connection only, or without SQLCipher silently do nothing.
pub(crate) fn sets_key(pragma: &str) -> bool {
    let pragmas = ["key", "hexkey", "textkey", "rekey", "hexrekey", "textrekey"];
    pragmas.iter().any(|name| pragma.eq_ignore_ascii_case(name))
}

/// `main` and each attached schema.
pub(crate) fn schemas(connection: &rusqlite::Connection) -> Result<Vec<String>> {
    let mut names = Vec::new();
    connection
        .pragma_query(None, "database_list", |row| {
            row.get(1).map(|name| names.push(name))
        })
        .map_err(Error::from_rusqlite)?;
    names.retain(|name| name != "temp");
    Ok(names)
}

/// How long `connection` waits for a lock. The program may have changed it with a pragma.
pub(super) fn busy_timeout(connection: &rusqlite::Connection) -> rusqlite::Result<Duration> {
    let millis: u32 = connection.pragma_query_value(None, "busy_timeout", |row| row.get(0))?;
    Ok(Duration::from_millis(millis.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_to_the_log_that_does_not_commit_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = rusqlite::Connection::open(folder.path().join("app.db")).unwrap();
        writer.commit_hook(Some(|| true)).unwrap();
        let error = Config::default().enable_wal(&writer, "main").unwrap_err();
        assert_eq!(error.sqlite_code(), Some(ffi::SQLITE_CONSTRAINT_COMMITHOOK));
    }
}
