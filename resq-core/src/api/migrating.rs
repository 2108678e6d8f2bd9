//! A program's part in applying its migrations: steps in Rust, the backup and progress.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use resq_base::migrate::{self, Host, Migration, MigrationError, Plan};
use rusqlite::Connection;

use super::backup;
use super::call::Call;
use super::database::Database;
use super::executor::IntoTarget;
use super::migrations::{MigrationProgress, Migrations, PendingMigration};
use crate::connection::config::Config;
use crate::error::{Error, ErrorKind, Result};

impl Migrations {
    /// Brings the database up to date; one that already is takes no write lock. Returns how many
    /// ran.
    pub(crate) fn apply(&self, connection: &mut Connection, config: &Config) -> Result<usize> {
        let migrations = self.load().map_err(engine_error)?;
        let mut program = Program {
            migrations: self,
            config,
            is_in_step: Arc::default(),
        };
        let has_steps = !self.steps.is_empty();
        if has_steps {
            // This turns a step's COMMIT into a rollback, so that it cannot leave half a migration.
            let is_in_step = Arc::clone(&program.is_in_step);
            let veto = move || is_in_step.load(Ordering::Relaxed);
            (connection.commit_hook(Some(veto))).map_err(Error::from_rusqlite)?;
        }
        let applied = migrate::apply_with(connection, &migrations, &self.policy, &mut program);
        if has_steps {
            (connection.commit_hook(None::<fn() -> bool>)).map_err(Error::from_rusqlite)?;
        }
        applied.map_err(engine_error)
    }

    /// Refuses a database that is not up to date, without writing to it.
    pub(crate) fn verify(&self, connection: &Connection) -> Result<()> {
        self.load()
            .and_then(|migrations| migrate::verify(connection, &migrations, &self.policy))
            .map_err(engine_error)
    }

    /// What opening the file of `config` would apply.
    pub(crate) fn pending(&self, config: &Config) -> Result<Vec<PendingMigration>> {
        let migrations = self.load().map_err(engine_error)?;
        let exists = (config.path.try_exists()).map_err(|e| Error::io("cannot look for it", e))?;
        let connection = if exists {
            // Attachments may not exist yet, and have no history.
            let attachments = Vec::new();
            Config {
                attachments,
                ..config.clone()
            }
            .open_reader()?
        } else {
            Connection::open_in_memory().map_err(Error::from_rusqlite)?
        };
        let plan = Plan::read(&connection, &migrations, &self.policy).map_err(engine_error)?;
        let describe = |migration: &Migration| PendingMigration {
            version: migration.version,
            name: migration.file_name.clone(),
        };
        Ok(plan.pending.into_iter().map(describe).collect())
    }

    /// The files, if running them on an empty database is all that these migrations do.
    pub(super) fn repeatable_files(&self) -> Option<&'static [(&'static str, &'static str)]> {
        let is_plain = self.steps.is_empty()
            && self.on_progress.is_none()
            && self.policy.up_to.is_none()
            && self.with_foreign_keys.is_empty();
        // A file that was added to the folder must be reported, also when a copy is at hand.
        (is_plain && (self.source_folder.is_none() || self.load().is_ok())).then_some(self.files)
    }

    fn load(&self) -> Result<Vec<Migration>, MigrationError> {
        let mut migrations = migrate::from_files(self.files.iter().copied())?;
        // The folder is absent when a debug build runs on another machine.
        if let Some(folder) = self.source_folder.map(Path::new).filter(|f| f.is_dir()) {
            migrate::refuse_unseen(folder, &migrations)?;
        }
        for migration in &mut migrations {
            migration.with_foreign_keys = self.with_foreign_keys.contains(&migration.version);
            migration.without_transaction = self.without_transaction.contains(&migration.version);
        }
        if !self.steps.is_empty() {
            let called: Vec<_> = migrations.iter().flat_map(Migration::steps).collect();
            if let Some(name) = self.steps.keys().find(|name| !called.contains(name)) {
                return Err(MigrationError::new(format!(
                    "no migration calls the step `{name}`; put the line `-- resq: step {name}` \
                     where it is to run"
                )));
            }
        }
        Ok(migrations)
    }
}

struct Program<'a> {
    migrations: &'a Migrations,
    config: &'a Config,
    is_in_step: Arc<AtomicBool>,
}

impl Host for Program<'_> {
    fn before_waiting(&mut self, on: &Connection) {
        tracing::info!(target: "resq", path = on.path(), "waiting for another process to migrate");
    }

    fn before_all(
        &mut self,
        on: &Connection,
        pending: &[&Migration],
    ) -> Result<(), MigrationError> {
        for migration in pending {
            let is_missing = |name: &String| !self.migrations.steps.contains_key(name);
            if let Some(name) = migration.steps().into_iter().find(is_missing) {
                return Err(MigrationError::new(format!(
                    "this migration calls the step `{name}`, which the program lacks; call \
                     `.step(\"{name}\", ...)` on the migrations"
                ))
                .in_file(&migration.file_name));
            }
        }
        match (&self.migrations.backup_folder, pending.first()) {
            (Some(folder), Some(first)) if !migrate::table_names(on)?.is_empty() => {
                self.back_up(on, folder, first.version)
            }
            _ => Ok(()),
        }
    }

    fn before_migration(&mut self, migration: &Migration, done: usize, total: usize) {
        if let Some(report) = &self.migrations.on_progress {
            report(MigrationProgress {
                version: migration.version,
                name: &migration.file_name,
                done,
                total,
            });
        }
    }

    fn run_step(&mut self, connection: &Connection, name: &str) -> Result<(), MigrationError> {
        self.is_in_step.store(true, Ordering::Relaxed);
        let outcome = self.migrations.steps[name](connection);
        self.is_in_step.store(false, Ordering::Relaxed);
        outcome.map_err(|error| {
            let code = (error.downcast_ref()).and_then(rusqlite::Error::sqlite_extended_error_code);
            failure(format!("the step `{name}` failed: {error}"), code)
        })
    }
}

impl Program<'_> {
    /// The name tells which migration comes next, so a later attempt that starts further on does
    /// not replace the copy.
    fn back_up(&self, on: &Connection, folder: &Path, next: i64) -> Result<(), MigrationError> {
        let stem = self.config.path.file_stem().unwrap_or_default().display();
        let path = folder.join(format!("{stem}-before-{next}.db"));
        let confirm = |copied| self.config.refuse_damaged(on).and(copied);
        std::fs::create_dir_all(folder)
            .map_err(|error| Error::io("cannot create its folder", error))
            .and_then(|()| backup::write_file(on, self.config, &path, |_| true, confirm))
            .map_err(|error| {
                let io = (error.kind() == ErrorKind::Io).then_some(rusqlite::ffi::SQLITE_IOERR);
                let message = format!("cannot back up to {}: {error}", path.display());
                failure(message, error.sqlite_code().or(io))
            })
    }
}

fn failure(message: String, sqlite_code: Option<i32>) -> MigrationError {
    let error = MigrationError::new(message);
    (sqlite_code.into_iter()).fold(error, MigrationError::with_code)
}

/// Failures of the file or the disk keep their own kinds, since the program must handle them as it
/// does anywhere else.
fn engine_error(error: MigrationError) -> Error {
    use ErrorKind::{Busy, Corrupt, Full, Io, NotADatabase, ReadOnly};
    let message = format!("cannot migrate: {error}");
    error
        .sqlite_code()
        .map(|code| Error::from_code(code, &message))
        .filter(|e| {
            matches!(
                e.kind(),
                Busy | Corrupt | Full | Io | NotADatabase | ReadOnly
            )
        })
        .unwrap_or_else(|| Error::new(ErrorKind::Migration, message))
}

impl Database {
    /// Applies `migrations` to the open database, as opening it with them would. Writes wait
    /// meanwhile; reads and streams go on.
    ///
    /// This is how to test a migration on data:
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// use resq::{Database, migrations, query};
    ///
    /// let db = Database::builder().migrations(migrations!().up_to(1)).open_temporary().await?;
    /// db.execute_script("INSERT INTO users (name) VALUES ('Ada')").await?;
    ///
    /// db.migrate(migrations!()).await?;
    /// assert_eq!(query!(String, "SELECT name FROM users").fetch_one(&db).await?, "Ada");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// It fails as opening with [`Migrations`] does. The migrations before the one that failed stay
    /// applied.
    pub fn migrate(&self, migrations: Migrations) -> Call<'static, ()> {
        let config = Arc::clone(&self.engine.config);
        // On a connection of its own, which takes a migration's settings with it when it closes.
        // The engine sees its commits as it does another process's.
        self.into_target().exclusive("migrate", move |_| {
            let mut connection = config.open_writer()?;
            if config.read_only {
                return migrations.verify(&connection);
            }
            migrations.apply(&mut connection, &config).map(drop)
        })
    }
}
