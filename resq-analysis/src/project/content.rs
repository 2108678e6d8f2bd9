//! What the files of a schema hold at one moment.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use resq_base::lexer::tokens;
use resq_base::migrate::{self, Migration, MigrationError, Naming, Policy};
use rusqlite::Connection;
use serde::Deserialize;

use super::config::{Settings, Source, parse_toml};
use super::hazards::Inspector;
use super::{ProjectError, database};
use crate::warning::{SourceFile, Warning};

/// rustc holds an included file in memory, so a larger database does not trigger rebuilds.
const MAX_TRACKED_BYTES: u64 = 64 << 20;

#[derive(PartialEq)]
pub(super) enum Content {
    Absent,
    Migrations {
        folder: PathBuf,
        migrations: Vec<Migration>,
    },
    SqlFile {
        path: PathBuf,
        sql: String,
    },
    /// Too large to read for every query, so it is known by its stamp and that of its log.
    Database {
        path: PathBuf,
        stamp: Stamp,
        log: Option<Stamp>,
    },
}

#[derive(PartialEq)]
pub(super) struct Stamp {
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> std::io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self {
            bytes: metadata.len(),
            modified: metadata.modified()?,
        })
    }
}

impl Content {
    pub(super) fn read(root: &Path, settings: &Settings) -> Result<Self, ProjectError> {
        let source = &settings.source;
        let path = root.join(source.path());
        let unreadable = |error| ProjectError::in_schema(source, &error, None);
        if !path.exists() {
            return match source {
                Source::Default => Ok(Self::Absent),
                _ => Err(ProjectError::config(format!(
                    "`{}` does not exist; paths start at the crate's Cargo.toml",
                    source.path().display()
                ))),
            };
        }
        Ok(match source {
            Source::Default | Source::Migrations(_) => Self::Migrations {
                migrations: with_modes(
                    migrate::read_folder(&path).map_err(unreadable)?,
                    &path,
                    settings,
                )?,
                folder: path,
            },
            Source::SqlFile(_) => Self::SqlFile {
                sql: migrate::read_file(&path).map_err(unreadable)?,
                path,
            },
            Source::Database(_) => Self::Database {
                stamp: Stamp::of(&path).map_err(ProjectError::config)?,
                log: Stamp::of(&database::log_of(&path)).ok(),
                path,
            },
        })
    }

    /// Builds the schema in `to`, and gives the warnings about its migrations.
    pub(super) fn apply(
        &self,
        to: &Connection,
        source: &Source,
    ) -> Result<Vec<Warning>, ProjectError> {
        let mut inspector = Inspector::new(source);
        let result = match self {
            Self::Absent => Ok(()),
            Self::Migrations { migrations, .. } => {
                migrate::apply_with(to, migrations, &Policy::default(), &mut inspector).map(drop)
            }
            Self::SqlFile { path, sql } => {
                migrate::run_schema(to, &path.to_string_lossy(), &without_internal_tables(sql))
            }
            Self::Database { path, .. } => database::definitions(path)
                .and_then(|definitions| database::recreate(to, &definitions))
                .map_err(MigrationError::from),
        };
        result.map_err(|error| ProjectError::in_schema(source, &error, self.text_of(&error)))?;
        Ok(inspector.finish(to))
    }

    pub(super) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Migrations { folder, migrations } => (migrations.iter())
                .flat_map(|m| [Some(folder.join(&m.file_name)), metadata_of(folder, m)])
                .flatten()
                .collect(),
            Self::SqlFile { path, .. } => vec![path.clone()],
            Self::Database { path, stamp, .. } if stamp.bytes <= MAX_TRACKED_BYTES => {
                vec![path.clone()]
            }
            Self::Database { .. } | Self::Absent => Vec::new(),
        }
    }

    pub(super) fn source_files(&self, source: &Source) -> Vec<SourceFile> {
        let base = source.path().to_string_lossy();
        let file = |path: String, name: &str, sql: &str| SourceFile {
            path,
            name: name.to_owned(),
            text: migrate::runnable_text(sql).unwrap_or_default(),
            doubtful_downs: migrate::doubtful_downs(sql),
        };
        match self {
            Self::Migrations { migrations, .. } => (migrations.iter())
                .map(|m| file(source.path_of(&m.file_name), &m.file_name, &m.sql))
                .collect(),
            Self::SqlFile { sql, .. } => vec![file(base.to_string(), &base, sql)],
            Self::Database { .. } | Self::Absent => Vec::new(),
        }
    }

    fn text_of(&self, error: &MigrationError) -> Option<&str> {
        match self {
            Self::Migrations { migrations, .. } => (migrations.iter())
                .find(|migration| Some(migration.file_name.as_str()) == error.file())
                .map(|migration| migration.sql.as_str()),
            Self::SqlFile { sql, .. } => Some(sql),
            Self::Database { .. } | Self::Absent => None,
        }
    }
}

/// Marks the migrations that run with foreign keys on, or outside a transaction.
fn with_modes(
    mut migrations: Vec<Migration>,
    folder: &Path,
    settings: &Settings,
) -> Result<Vec<Migration>, ProjectError> {
    /// As in diesel, a file that lacks the key means false.
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(default)]
        run_in_transaction: bool,
    }

    for version in &settings.with_foreign_keys {
        let migration = migrations.iter_mut().find(|m| m.version == *version);
        let unknown = || {
            ProjectError::config(format!(
                "`migrate_with_foreign_keys` lists {version}, but no migration has that number"
            ))
        };
        migration.ok_or_else(unknown)?.with_foreign_keys = true;
    }
    for migration in &mut migrations {
        if let Some(path) = metadata_of(folder, migration) {
            let broken = |error: &dyn Display| {
                ProjectError::Broken(format!("in {}: {error}", path.display()))
            };
            let text = migrate::read_file(&path).map_err(|error| broken(&error))?;
            let metadata: Metadata = parse_toml(&text).map_err(|error| broken(&error))?;
            migration.without_transaction = !metadata.run_in_transaction;
        }
    }
    Ok(migrations)
}

/// The file in which diesel keeps the settings of a migration, if it has one.
fn metadata_of(folder: &Path, migration: &Migration) -> Option<PathBuf> {
    let path = (folder.join(&migration.file_name)).with_file_name("metadata.toml");
    (Naming::of(&migration.file_name) == Naming::Folder && path.exists()).then_some(path)
}

/// The `sqlite3` shell's `.schema` prints a line for `sqlite_sequence` and its kin, which SQLite
/// then refuses to run. They are blanked, so that other lines keep their numbers.
fn without_internal_tables(sql: &str) -> String {
    let is_internal = |line: &str| {
        line.starts_with("CREATE TABLE sqlite_")
            && tokens(line).last().is_some_and(|last| last.is_symbol(';'))
    };
    let lines = sql.split_inclusive('\n');
    lines
        .map(|line| if is_internal(line) { "\n" } else { line })
        .collect()
}
