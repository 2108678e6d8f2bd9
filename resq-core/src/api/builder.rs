//! The settings for opening a database.

mod open;
mod tuning;

use std::any::{Any, TypeId};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::migrations::Migrations;
use crate::connection::config::Config;
use crate::value::Encodings;

/// The settings for opening a [`Database`](crate::Database). [`Database::builder`](crate::Database::builder) gives the defaults, which suit
/// most programs.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
/// use std::time::Duration;
///
/// let db = resq::Database::builder()
///     .migrations(resq::migrations!())
///     .slow_query(Duration::from_millis(200))
///     .open("app.db")
///     .await?;
/// assert!(db.path().exists());
/// # Ok(()) }
/// ```
///
/// Every setting applies to each of the database's connections. No setter fails:
/// [`open`](Self::open) reports a bad value.
#[derive(Clone, Default)]
#[must_use = "a builder does nothing until you call `open`"]
pub struct Builder {
    config: Config,
    migrations: Option<Migrations>,
    encodings: Option<Encodings>,
    /// The type of each of the config's `setups`.
    setup_types: Vec<TypeId>,
}

/// # What is opened
impl Builder {
    /// Applies those of `migrations!()` that the file lacks, before anything else can run.
    /// [Migrations](manual/migrations/index.html) has the details.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// assert_eq!(resq::query!(i64, "SELECT count(*) FROM users").fetch_one(&db).await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// Opening fails with [`Migration`](crate::ErrorKind::Migration) if one of them fails, or if
    /// the file's history does not match them.
    pub fn migrations(mut self, migrations: Migrations) -> Self {
        self.migrations = Some(migrations);
        self
    }

    /// Has run-time SQL follow the encodings that `resq.toml` states, as checked queries always do.
    /// [`migrations`](Self::migrations) already brings those of its schema.
    ///
    /// The macro [`encodings!`](macro.encodings.html) makes the argument, and has an example.
    pub fn encodings(mut self, encodings: Encodings) -> Self {
        self.encodings = Some(encodings);
        self
    }

    /// Opens an existing file for reading only. Migrations are checked and not applied, and streams
    /// still follow other processes.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # resq::Database::open("app.db").await?.close().await?;
    /// let db = resq::Database::builder().read_only(true).open("app.db").await?;
    /// let refused = db.execute_script("CREATE TABLE notes (body TEXT)").await.unwrap_err();
    /// assert_eq!(refused.kind(), resq::ErrorKind::ReadOnly);
    /// # Ok(()) }
    /// ```
    ///
    /// The folder must be writable all the same, since SQLite keeps two more files beside one in
    /// WAL mode. A [backup](crate::Database::backup) is not in WAL mode until it is opened for writing, so
    /// it can be read anywhere.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.config.read_only = read_only;
        self
    }

    /// Opens a file that `litestream restore -f`, the *follower*, keeps up to date. It is for
    /// reading only. Reads and streams follow the primary database, one whole committed state after
    /// another. [Replication](manual/replication/index.html#read-replicas) shows the set-up.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// # db.backup("replica.db").await?;
    /// # std::fs::write("replica.db-txid", "0000000000000001\n").unwrap();
    /// let replica = resq::Database::builder().replica().open("replica.db").await?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&replica);
    /// assert_eq!(users.next().await.unwrap()?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// A change runs every stream again, and nothing runs while there is none. `fetch_cached`
    /// always reads afresh.
    ///
    /// # Errors
    ///
    /// Opening fails with [`Io`](crate::ErrorKind::Io) until the follower has written its `-txid`
    /// file. resq knows that a state is whole when that file is at least as new as the database, so
    /// do not touch either.
    ///
    /// | Case | What happens |
    /// |---|---|
    /// | The follower is applying a change | Reads wait for it. |
    /// | It is killed between changes | Reads give the last state. |
    /// | It is killed in the middle of a change | The file may be torn, so reads fail with [`Busy`](crate::ErrorKind::Busy) after the [`busy_timeout`](Self::busy_timeout), until the follower has caught up. |
    /// | It refuses to resume, as 0.5.10 does once the copy is ahead of the last snapshot | Delete the copy and its `-txid` file, and start the follower again. On Unix, the open database moves to the new file. |
    /// | A snapshot or a long read is open | The follower waits for it. While reads overlap, new ones now and then pause for up to a second to let it in. |
    /// | Another program opens the file as an ordinary database | It can shut the follower out and see old pages, and opening here fails with [`Misuse`](crate::ErrorKind::Misuse). Close it there, and remove the `-wal` and `-shm` files that it made. |
    pub fn replica(mut self) -> Self {
        self.config.is_replica = true;
        self
    }

    /// Sets a pragma on every connection, after resq's own and before a new file is created. resq's
    /// own include `foreign_keys = ON` and a `journal_size_limit` of 64 MiB.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().pragma("page_size", 8192).open_temporary().await?;
    /// assert_eq!(resq::sql("SELECT * FROM pragma_page_size").fetch_one::<i64>(&db).await?, 8192);
    /// # Ok(()) }
    /// ```
    ///
    /// - It applies to attached files too, except for `user_version` and `application_id`.
    /// - A file in WAL mode keeps its `page_size`, even through VACUUM, so set that before the file
    ///   is created.
    /// - `wal_autocheckpoint` is the number of pages at which resq makes a
    ///   [checkpoint](crate::Database::checkpoint), and 0 leaves them all to another program. Since resq
    ///   makes them in SQLite's place, the pragma reads 0 afterwards. Setting it later, as a query,
    ///   turns off the pauses that keep the log small, and the [`wal_limit`](Self::wal_limit).
    ///
    /// Opening fails with [`Misuse`](crate::ErrorKind::Misuse) for `key`, and for a change of
    /// `journal_mode` or `locking_mode`, which the pool depends on.
    pub fn pragma(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.config.pragmas.push((name.into(), value.to_string()));
        self
    }

    /// Attaches another file as `schema` on every connection, and puts it in WAL mode.
    /// The docs of [`query!`](macro.query.html#columns) say how it learns of that file's tables.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// let db = resq::Database::builder().attach("archive", "archive.db").open("app.db").await?;
    /// db.execute_script("CREATE TABLE archive.notes (body TEXT)").await?;
    /// assert_eq!(resq::sql("SELECT count(*) FROM archive.notes").fetch_one::<i64>(&db).await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// - A transaction is atomic in each file, but after a crash not across them. A stream's item
    ///   can also show one file's part of a transaction before another's.
    /// - A transaction, a `batch`, and a write that returns rows or has a `timeout` take the write
    ///   lock of every attached file.
    /// - Name a table with its schema if `main` may gain a namesake, since a prepared statement
    ///   would not notice.
    ///
    /// Opening fails with [`Misuse`](crate::ErrorKind::Misuse) for `":memory:"`, which a pool of
    /// connections cannot share.
    pub fn attach(mut self, schema: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.config.attachments.push((schema.into(), path.into()));
        self
    }

    /// Encrypts the file, its attachments and its backups with SQLCipher. Needs the Cargo feature
    /// `sqlcipher`; see [Encryption](manual/encryption/index.html).
    ///
    /// `key` is a passphrase, or `x'…'` around 64 hex digits for a raw key. Each connection derives
    /// its key from a passphrase anew, which is slow by design. A raw key opens at once.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// use resq::{Database, ErrorKind};
    ///
    /// let db = Database::builder().migrations(resq::migrations!()).key("sesame").open("app.db").await?;
    /// db.close().await?;
    /// let refused = Database::builder().key("barley").open("app.db").await.unwrap_err();
    /// assert_eq!(refused.kind(), ErrorKind::WrongKey);
    /// # Ok(()) }
    /// ```
    ///
    /// Give SQLCipher's `cipher_*` and `kdf_iter` settings to [`pragma`](Self::pragma). They apply
    /// to the main file and its backups. `PRAGMA key` and `PRAGMA rekey` are refused.
    ///
    /// # Errors
    ///
    /// Opening fails with [`WrongKey`](crate::ErrorKind::WrongKey) if the file has another key, or
    /// is not encrypted. SQLCipher then also prints to standard error. An encrypted file that is
    /// opened with no key gives [`NotADatabase`](crate::ErrorKind::NotADatabase).
    ///
    /// Whatever reaches a damaged page fails with [`Corrupt`](crate::ErrorKind::Corrupt), a backup
    /// too, and so does the rest of its transaction or snapshot. resq then opens that connection
    /// again, without any TEMP tables that it had.
    #[cfg(feature = "sqlcipher")]
    pub fn key(mut self, key: impl AsRef<[u8]>) -> Self {
        self.config.keys.current = Some(key.as_ref().into());
        self
    }

    /// If a file still has the key `previous`, encrypts it anew with [`key`](Self::key) before
    /// opening it. So the call can stay in the program. Needs the Cargo feature `sqlcipher`.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let builder = resq::Database::builder().migrations(resq::migrations!());
    /// # builder.clone().key("old").open("app.db").await?.close().await?;
    /// builder.clone().key("new").rekey_from("old").open("app.db").await?.close().await?;
    /// assert!(builder.key("new").open("app.db").await.is_ok());
    /// # Ok(()) }
    /// ```
    ///
    /// Each file, attachments included, is rekeyed in one transaction. Earlier backups keep the old
    /// key. SQLCipher prints to standard error once, when the new key does not fit yet.
    ///
    /// Opening fails with [`Busy`](crate::ErrorKind::Busy) if the file needs rekeying while
    /// anything else has it open.
    #[cfg(feature = "sqlcipher")]
    pub fn rekey_from(mut self, previous: impl AsRef<[u8]>) -> Self {
        self.config.keys.previous = Some(previous.as_ref().into());
        self
    }

    /// Runs `setup` on each new connection, before migrations: the place to add SQL functions,
    /// collations and extensions. All connections but one are read-only, and streams and the read
    /// cache open a few of them later.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// use resq::rusqlite::functions::FunctionFlags;
    ///
    /// let builder = resq::Database::builder().on_connect(|connection| {
    ///     let pure = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    ///     connection.create_scalar_function("twice", 1, pure, |call| Ok(2 * call.get::<i64>(0)?))
    /// });
    /// let db = builder.open_temporary().await?;
    /// assert_eq!(resq::sql("SELECT twice(21)").fetch_one::<i64>(&db).await?, 42);
    /// # Ok(()) }
    /// ```
    ///
    /// The types here are [`rusqlite`]'s, and follow its versions. Load an extension with
    /// [`rusqlite::Connection::load_extension`]; SQL's own `load_extension()` stays off.
    ///
    /// # Errors
    ///
    /// An error or a panic in `setup` fails the opening. A panic in a function fails its query with
    /// [`Panic`](crate::ErrorKind::Panic). rusqlite catches a panic in a collation without
    /// reporting it, and the order is then wrong.
    pub fn on_connect(
        mut self,
        setup: impl Fn(&rusqlite::Connection) -> rusqlite::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.setup_types.push(setup.type_id());
        self.config.setups.push(Arc::new(setup));
        self
    }
}

/// Shows no settings, since a pragma can hold a secret.
impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
