//! Checks the settings, and opens the file with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Builder;
use crate::api::call::Call;
use crate::api::database::Database;
use crate::api::migrated_copy::Recipe;
use crate::api::migrations::PendingMigration;
use crate::connection::config::sets_key;
use crate::connection::files::companion;
use crate::driver::engine::Engine;
use crate::driver::pool::Priority;
use crate::error::{Error, ErrorKind, Result};
use crate::sqlite::marker_of;
use crate::value::DatabaseEncodings;

/// Each reader has a thread and a page cache.
const MOST_READERS: usize = 256;
const MEMORY: &str = ":memory:";

/// # Opening
impl Builder {
    /// Opens a file, and creates it if need be. `":memory:"` means
    /// [`open_temporary`](Self::open_temporary), since SQLite cannot pool a database in memory.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// let builder = resq::Database::builder().migrations(resq::migrations!());
    /// let db = builder.clone().open("app.db").await?;
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// db.close().await?;
    ///
    /// let db = builder.open("app.db").await?;
    /// assert_eq!(resq::query!(String, "SELECT name FROM users").fetch_all(&db).await?, ["Ada"]);
    /// # Ok(()) }
    /// ```
    ///
    /// If the path comes to lead to another file while the database is open, resq keeps to the one
    /// that it opened.
    ///
    /// # Errors
    ///
    /// | Kind | Cause |
    /// |---|---|
    /// | [`Io`](crate::ErrorKind::Io) | The file cannot be opened or created, as in a folder that is missing or read-only. |
    /// | [`ReadOnly`](crate::ErrorKind::ReadOnly) | The file or its folder is read-only. |
    /// | [`NotADatabase`](crate::ErrorKind::NotADatabase) | The file is something else. It is left as it was. |
    /// | [`Migration`](crate::ErrorKind::Migration) | A migration failed, or the file's history does not match. |
    /// | [`Busy`](crate::ErrorKind::Busy) | Another process held a lock past the [`busy_timeout`](Self::busy_timeout). |
    /// | [`Misuse`](crate::ErrorKind::Misuse) | A setting is not allowed, or the path is a `sqlite:` or `file:` URL. |
    pub fn open(self, path: impl AsRef<Path>) -> Call<'static, Database> {
        let path = Some(path.as_ref().to_owned()).filter(|path| path != Path::new(MEMORY));
        Call::on_thread("resq-open", move || self.open_now(path))
    }

    /// Opens a new file in the system's temporary folder, which is deleted when the database is
    /// closed or dropped. It fails as [`open`](Self::open) does.
    ///
    /// A process runs its migrations for the first such file, and makes later ones as copies of the
    /// result. So each test can afford a database of its own.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// assert!(db.path().exists());
    /// db.close().await?;
    /// assert!(!db.path().exists());
    /// # Ok(()) }
    /// ```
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
