//! The migrations that a program carries.

use std::fmt;
use std::path::Path;

use resq_base::migrate::{self, Migration, MigrationError, Policy};
use rusqlite::Connection;

use crate::error::{Error, ErrorKind, Result};
use crate::value::Encodings;

/// The migrations that `migrations!()` embeds in a program, to be applied when a database opens.
///
/// A database whose history differs from them is refused, with an error that names the migration.
/// Each method here accepts one kind of difference.
#[derive(Clone)]
#[must_use = "migrations do nothing until they are given to a database's builder"]
pub struct Migrations {
    files: &'static [(&'static str, &'static str)],
    source_folder: Option<&'static str>,
    policy: Policy,
    pub(super) encodings: Encodings,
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
        policy: Policy::default(),
        encodings: Encodings::default(),
    }
}

/// Adds the encodings of the migrations' schema.
pub fn with_encodings(migrations: Migrations, encodings: Encodings) -> Migrations {
    Migrations {
        encodings,
        ..migrations
    }
}

impl Migrations {
    /// Adopts a database that has tables but no migration history: the migrations numbered up to
    /// `version` are recorded without being run, and the later ones are applied.
    ///
    /// The database must have the tables and columns that the recorded ones create. An empty
    /// database still gets every migration, and one with a history is not affected, so the call
    /// can stay in the program.
    pub fn baseline(mut self, version: i64) -> Self {
        self.policy.baseline = Some(version);
        self
    }

    /// Accepts databases that had an earlier text of migration `version`, which is not run again.
    ///
    /// `old_checksum` identifies that text; the error that refuses the edit spells out this call.
    /// Use it only when both texts give the same schema.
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
    pub fn allow_unknown(mut self) -> Self {
        self.policy.allow_unknown = true;
        self
    }

    /// Applies a migration even if the database has had one with a higher number, as happens when
    /// branches with timestamps for numbers are merged.
    ///
    /// Queries were checked against the migrations in the order of their numbers, so use it only
    /// when their order does not matter.
    pub fn allow_out_of_order(mut self) -> Self {
        self.policy.allow_out_of_order = true;
        self
    }

    /// The files, if running them on an empty database is all that these migrations do.
    pub(super) fn repeatable_files(&self) -> Option<&'static [(&'static str, &'static str)]> {
        // A file that was added to the folder must be reported, also when a copy is at hand.
        (self.source_folder.is_none() || self.load().is_ok()).then_some(self.files)
    }

    /// Brings the database up to date; one that already is takes no write lock. Returns how many ran.
    pub(crate) fn apply(&self, connection: &Connection) -> Result<usize> {
        self.load()
            .and_then(|migrations| migrate::apply(connection, &migrations, &self.policy))
            .map_err(engine_error)
    }

    /// Refuses a database that is not up to date, without writing to it.
    pub(crate) fn verify(&self, connection: &Connection) -> Result<()> {
        self.load()
            .and_then(|migrations| migrate::verify(connection, &migrations, &self.policy))
            .map_err(engine_error)
    }

    fn load(&self) -> Result<Vec<Migration>, MigrationError> {
        let migrations = migrate::from_files(self.files.iter().copied())?;
        // The folder is absent when a debug build runs on another machine.
        if let Some(folder) = self.source_folder.map(Path::new).filter(|f| f.is_dir()) {
            migrate::refuse_unseen(folder, &migrations)?;
        }
        Ok(migrations)
    }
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

impl fmt::Debug for Migrations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.files.iter().map(|(name, _)| name).collect();
        f.debug_struct("Migrations")
            .field("files", &names)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
