//! The migrations that a program carries.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;

use resq_base::migrate::Policy;
use rusqlite::Connection;

use crate::error::BoxError;
use crate::value::Encodings;

type Step = Arc<dyn Fn(&Connection) -> Result<(), BoxError> + Send + Sync>;
type Reporter = Arc<dyn Fn(MigrationProgress<'_>) + Send + Sync>;

#[doc = include_str!("migrations.md")]
#[derive(Clone)]
#[must_use = "migrations do nothing until they are given to a database's builder"]
pub struct Migrations {
    pub(super) files: &'static [(&'static str, &'static str)],
    pub(super) source_folder: Option<&'static str>,
    pub(super) with_foreign_keys: &'static [i64],
    pub(super) without_transaction: &'static [i64],
    pub(super) policy: Policy,
    pub(super) encodings: Encodings,
    pub(super) steps: BTreeMap<String, Step>,
    pub(super) backup_folder: Option<PathBuf>,
    pub(super) on_progress: Option<Reporter>,
}

/// What `migrations!()` expands to: each file's name and text, and in debug builds only, the
/// absolute path of their folder.
pub fn migrations(
    files: &'static [(&'static str, &'static str)],
    source_folder: Option<&'static str>,
) -> Migrations {
    Migrations {
        files,
        source_folder,
        with_foreign_keys: &[],
        without_transaction: &[],
        policy: Policy::default(),
        encodings: Encodings::default(),
        steps: BTreeMap::new(),
        backup_folder: None,
        on_progress: None,
    }
}

/// Adds the encodings of the migrations' schema.
pub fn with_encodings(migrations: Migrations, encodings: Encodings) -> Migrations {
    Migrations {
        encodings,
        ..migrations
    }
}

/// Adds the versions that run with foreign keys on, and those that run outside a transaction.
pub fn with_modes(
    migrations: Migrations,
    with_foreign_keys: &'static [i64],
    without_transaction: &'static [i64],
) -> Migrations {
    Migrations {
        with_foreign_keys,
        without_transaction,
        ..migrations
    }
}

/// A migration that a file lacks, as [`Builder::pending_migrations`](crate::Builder::pending_migrations)
/// lists it.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("app.db");
/// let builder = resq::Database::builder().migrations(resq::migrations!());
/// let pending = builder.pending_migrations(path).wait()?;
/// assert_eq!((pending[0].version, &*pending[0].name), (1, "0001_users.sql"));
/// # Ok::<(), resq::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingMigration {
    /// The number that its name starts with.
    pub version: i64,
    /// Its path in the migrations folder.
    pub name: String,
}

/// The migration that is about to run, as [`Migrations::on_progress`] reports it.
///
/// ```
/// fn show(next: resq::MigrationProgress<'_>) {
///     println!("Updating, {}% done", 100 * next.done / next.total);
/// }
/// let migrations = resq::migrations!().on_progress(show);
/// resq::Database::builder().migrations(migrations).open_temporary().wait()?;
/// # Ok::<(), resq::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MigrationProgress<'a> {
    /// The number that its name starts with.
    pub version: i64,
    /// Its path in the migrations folder.
    pub name: &'a str,
    /// How many of the pending migrations have been applied.
    pub done: usize,
    /// How many were pending.
    pub total: usize,
}

impl Migrations {
    /// Gives the code for the line `-- resq: step NAME` in a migration. It runs at that point of
    /// the file, in the migration's transaction, on a database that may have no rows.
    ///
    /// The types here are [`rusqlite`]'s, and follow its versions.
    ///
    /// ```
    /// # let file = "CREATE TABLE accounts (id INTEGER PRIMARY KEY, password, hash);\n-- resq: step hash_passwords";
    /// # let migrations = resq::__private::migrations(Vec::leak(vec![("1_hash.sql", file)]), None);
    /// let migrations = migrations.step("hash_passwords", |connection| {
    ///     let mut read = connection.prepare("SELECT id, password FROM accounts")?;
    ///     let accounts = read.query_map([], |row| <(i64, String)>::try_from(row))?;
    ///     for (id, password) in accounts.collect::<Result<Vec<_>, _>>()? {
    ///         connection.execute("UPDATE accounts SET hash = ? WHERE id = ?", (hash(&password), id))?;
    ///     }
    ///     Ok(())
    /// });
    /// # fn hash(password: &str) -> String { password.len().to_string() }
    /// # resq::Database::builder().migrations(migrations).open_temporary().wait()?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The migration is undone if the step returns an error, panics, commits or changes the
    /// schema. Opening also fails if no migration calls the step, or if a pending one calls a step
    /// that was not given.
    pub fn step(
        mut self,
        name: &str,
        step: impl Fn(&Connection) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.steps.insert(name.to_owned(), Arc::new(step));
        self
    }

    /// Applies no migration after `version`; with 0, none at all. Checked queries may then fail,
    /// since they expect the last schema.
    ///
    /// ```
    /// let first = resq::migrations!().up_to(1);
    /// let db = resq::Database::builder().migrations(first).open_temporary().wait()?;
    /// assert!(db.execute_script("DELETE FROM posts").wait().is_err());
    ///
    /// db.migrate(resq::migrations!()).wait()?;
    /// db.execute_script("DELETE FROM posts").wait()?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Opening fails if no migration has that number, or if the database has had a later one.
    pub fn up_to(mut self, version: i64) -> Self {
        self.policy.up_to = Some(version);
        self
    }

    /// Calls `report` before each migration that runs, on the thread that runs it.
    ///
    /// ```
    /// let migrations = resq::migrations!().on_progress(|progress| {
    ///     println!("{} of {}: {}", progress.done + 1, progress.total, progress.name);
    /// });
    /// resq::Database::builder().migrations(migrations).open_temporary().wait()?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn on_progress(
        mut self,
        report: impl Fn(MigrationProgress<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.on_progress = Some(Arc::new(report));
        self
    }

    /// Copies the database into `folder` before it applies anything, unless it has no tables yet.
    /// The copy of `app.db` from before migration 7 is `app-before-7.db`, and has the same key.
    ///
    /// resq never deletes old copies.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let (path, backups) = (folder.path().join("app.db"), folder.path().join("backups"));
    /// # resq::Database::builder().migrations(resq::migrations!().up_to(1)).open(&path).wait()?;
    /// let migrations = resq::migrations!().back_up_in(&backups);
    /// resq::Database::builder().migrations(migrations).open(path).wait()?;
    /// assert!(backups.join("app-before-2.db").exists());
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the copy fails, as on a full disk or at a damaged page of an encrypted file, opening
    /// fails and nothing is applied.
    pub fn back_up_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.backup_folder = Some(folder.into());
        self
    }

    /// Adopts a database that has no migration history, and counts its migrations in
    /// `PRAGMA user_version`, as rusqlite_migration does: that many are recorded without being run.
    ///
    /// resq does not change `user_version`.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("app.db");
    /// # let open = |migrations| resq::Database::builder().migrations(migrations).open(&path).wait();
    /// # resq::rusqlite::Connection::open(&path).unwrap().execute_batch(
    /// #     "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, team INTEGER);
    /// #      CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT); PRAGMA user_version = 1").unwrap();
    /// // The file has the first migration's tables, and `user_version` 1.
    /// assert!(open(resq::migrations!()).is_err());
    /// open(resq::migrations!().baseline_from_user_version())?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Opening fails if there are fewer migrations than that, or if the database lacks a table or
    /// column that they create.
    pub fn baseline_from_user_version(mut self) -> Self {
        self.policy.baseline_from_user_version = true;
        self
    }

    /// Adopts a database that has tables but no migration history: the migrations numbered up to
    /// `version` are recorded without being run, and the later ones are applied.
    ///
    /// An empty database still gets every migration, and one with a history from resq or sqlx is
    /// not affected, so the call can stay in the program. `baseline(0)` runs every migration,
    /// whatever tables exist.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("app.db");
    /// # let open = |migrations| resq::Database::builder().migrations(migrations).open(&path).wait();
    /// # resq::rusqlite::Connection::open(&path).unwrap().execute_batch(
    /// #     "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, team INTEGER);
    /// #      CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT)").unwrap();
    /// // The file has the first migration's tables, which were made by hand.
    /// assert!(open(resq::migrations!()).is_err());
    /// open(resq::migrations!().baseline(1))?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Opening fails if no migration has that number, or if the database lacks a table or column
    /// that the recorded ones create. Types, indexes and triggers are not compared, and nothing is
    /// when those migrations need the program's own functions, collations or extensions.
    ///
    /// With no baseline, such a database is refused if a migration would create or drop one of its
    /// tables. `CREATE TABLE IF NOT EXISTS` passes, and every migration then runs, whatever the
    /// database's `user_version` is.
    pub fn baseline(mut self, version: i64) -> Self {
        self.policy.baseline = Some(version);
        self
    }

    /// Accepts databases that had an earlier text of migration `version`, which is not run again.
    ///
    /// `old_checksum` identifies that text; the error that refuses the edit spells out this call.
    /// Use it only when both texts give the same schema.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("app.db");
    /// # let open = |migrations| resq::Database::builder().migrations(migrations).open(&path).wait();
    /// # open(resq::migrations!())?.execute_script(
    /// #     "UPDATE _resq_migrations SET checksum = '2995a71914c9' WHERE version = 1").wait()?;
    /// let refusal = open(resq::migrations!()).unwrap_err();
    /// assert!(refusal.to_string().contains(r#".accept_edit(1, "2995a71914c9")"#));
    /// open(resq::migrations!().accept_edit(1, "2995a71914c9"))?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A database that had any third text is still refused.
    pub fn accept_edit(mut self, version: i64, old_checksum: &str) -> Self {
        let edit = (version, old_checksum.to_owned());
        self.policy.accepted_edits.push(edit);
        self
    }

    /// Accepts a database that has had migrations which this program lacks, as when a newer
    /// version of the program has opened it.
    ///
    /// Queries were checked against this program's schema, so use it only when those migrations
    /// keep them working, as new tables and optional columns do.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("app.db");
    /// # let open = |migrations| resq::Database::builder().migrations(migrations).open(&path).wait();
    /// # open(resq::migrations!())?.execute_script(
    /// #     "INSERT INTO _resq_migrations VALUES (99, '0099_tags.sql', '', 'applied', '', 1)").wait()?;
    /// // A newer program has applied `0099_tags.sql`.
    /// assert!(open(resq::migrations!()).is_err());
    /// open(resq::migrations!().allow_unknown())?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn allow_unknown(mut self) -> Self {
        self.policy.allow_unknown = true;
        self
    }

    /// Applies a migration even if the database has had one with a higher number, as happens when
    /// branches with timestamps for numbers are merged.
    ///
    /// Queries were checked against the migrations in the order of their numbers, so use it only
    /// when their order does not matter.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("app.db");
    /// # let open = |migrations| resq::Database::builder().migrations(migrations).open(&path).wait();
    /// # let files = &[("1_a.sql", ""), ("2_b.sql", ""), ("3_c.sql", "")];
    /// # let migrations = resq::__private::migrations(files, None);
    /// # open(resq::__private::migrations(&[("1_a.sql", ""), ("3_c.sql", "")], None))?;
    /// // The file has had migrations 1 and 3, and 2 was merged afterwards.
    /// assert!(open(migrations.clone()).is_err());
    /// open(migrations.allow_out_of_order())?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn allow_out_of_order(mut self) -> Self {
        self.policy.allow_out_of_order = true;
        self
    }
}

// Programs use it inside `catch_unwind`, which the closures that it may hold would forbid.
impl UnwindSafe for Migrations {}
impl RefUnwindSafe for Migrations {}

impl fmt::Debug for Migrations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.files.iter().map(|(name, _)| name).collect();
        f.debug_struct("Migrations")
            .field("files", &names)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
