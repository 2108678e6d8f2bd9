//! What the files of a schema hold at one moment.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use resq_base::lexer::tokens;
use resq_base::migrate::{self, Migration, MigrationError, Policy};
use rusqlite::Connection;

use super::config::Source;
use super::{ProjectError, database};
use crate::warning::SourceFile;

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
    pub(super) fn read(root: &Path, source: &Source) -> Result<Self, ProjectError> {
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
                migrations: migrate::read_folder(&path).map_err(unreadable)?,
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

    pub(super) fn apply(&self, to: &Connection, source: &Source) -> Result<(), ProjectError> {
        let result = match self {
            Self::Absent => Ok(()),
            Self::Migrations { migrations, .. } => {
                migrate::apply(to, migrations, &Policy::default()).map(drop)
            }
            Self::SqlFile { path, sql } => {
                migrate::run_schema(to, &path.to_string_lossy(), &without_internal_tables(sql))
            }
            Self::Database { path, .. } => database::definitions(path)
                .and_then(|definitions| database::recreate(to, &definitions))
                .map_err(MigrationError::from),
        };
        result.map_err(|error| ProjectError::in_schema(source, &error, self.text_of(&error)))
    }

    pub(super) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Migrations { folder, migrations } => (migrations.iter())
                .map(|migration| folder.join(&migration.file_name))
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
        };
        match self {
            Self::Migrations { migrations, .. } => (migrations.iter())
                .map(|Migration { file_name, sql, .. }| {
                    let path = format!("{}/{file_name}", base.trim_end_matches('/'));
                    file(path, file_name, sql)
                })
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
