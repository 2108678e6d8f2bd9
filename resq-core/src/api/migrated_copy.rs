//! Keeps the file that a program's migrations make, so that each further temporary database is a
//! copy of it. A suite of tests then runs its migrations once.

use std::any::TypeId;
use std::sync::Arc;

use parking_lot::Mutex;
use resq_base::lexer::tokens;
use resq_base::quote_identifier;

use super::migrations::Migrations;
use crate::connection::config::{Config, schemas};
use crate::error::{Error, Result};

/// A larger file is not worth its memory.
const MOST_BYTES: u64 = 16 << 20;

static COPIES: Mutex<Vec<(Recipe, Arc<[u8]>)>> = Mutex::new(Vec::new());

/// All that decides what a newly migrated file holds.
#[derive(PartialEq)]
pub(super) struct Recipe {
    files: &'static [(&'static str, &'static str)],
    pragmas: Vec<(String, String)>,
    /// The type of each closure that was given to `on_connect`.
    setups: Vec<TypeId>,
}

impl Recipe {
    /// `None` if such a database cannot be a copy of another.
    pub(super) fn new(config: &Config, migrations: &Migrations, setups: &[TypeId]) -> Option<Self> {
        let is_plain = !config.read_only && config.key().is_none() && config.attachments.is_empty();
        Some(Self {
            files: migrations.repeatable_files().filter(|_| is_plain)?,
            pragmas: config.pragmas.clone(),
            setups: setups.to_vec(),
        })
    }

    /// Creates the migrated file at `config.path`, and gives its writer.
    pub(super) fn create(
        self,
        config: &Config,
        migrations: &Migrations,
    ) -> Result<rusqlite::Connection> {
        let failed = |error| Error::io("cannot copy the migrated file", error);
        if let Some(bytes) = self.copy() {
            std::fs::write(&config.path, bytes).map_err(failed)?;
            return config.open_writer();
        }
        let mut writer = config.open_writer()?;
        migrations.apply(&mut writer, config)?;
        let is_copyable = schemas(&writer)?.len() == 1
            && !(self.may_have_stored_chance_values(&writer)).map_err(Error::from_rusqlite)?;
        // The file is whole once its log is empty, and safe to read once SQLite has closed it.
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        let is_whole = writer.query_row(checkpoint, [], |row| row.get(0)) == Ok(0);
        drop(writer);
        if is_copyable && is_whole && config.path.metadata().map_err(failed)?.len() <= MOST_BYTES {
            let bytes = std::fs::read(&config.path).map_err(failed)?;
            let mut copies = COPIES.lock();
            copies.retain(|(recipe, _)| *recipe != self);
            copies.push((self, bytes.into()));
        }
        config.open_writer()
    }

    fn copy(&self) -> Option<Arc<[u8]>> {
        let copies = COPIES.lock();
        let (_, bytes) = copies.iter().find(|(recipe, _)| recipe == self)?;
        Some(Arc::clone(bytes))
    }

    /// Two databases must not share a random id, or a value from one of the program's functions.
    fn may_have_stored_chance_values(
        &self,
        migrated: &rusqlite::Connection,
    ) -> rusqlite::Result<bool> {
        let names = |sql| -> rusqlite::Result<Vec<String>> {
            migrated
                .prepare(sql)?
                .query_map([], |row| row.get(0))?
                .collect()
        };
        let functions = names(
            "SELECT DISTINCT name FROM pragma_function_list WHERE NOT builtin OR name LIKE 'random%'",
        )?;
        let calls_one = |(_, sql): &(&str, &str)| {
            let mut pairs = tokens(sql).zip(tokens(sql).skip(1));
            pairs.any(|(name, next)| {
                next.is_symbol('(') && functions.contains(&name.unquoted().to_ascii_lowercase())
            })
        };
        if !self.files.iter().any(calls_one) {
            return Ok(false);
        }
        let tables = names(
            r"SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')
              AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE '\_resq\_%' ESCAPE '\'",
        )?;
        // A table that cannot be scanned, such as a contentless one, may have rows.
        let has_rows = |table: &String| {
            let select = migrated.prepare(&format!("SELECT 1 FROM {}", quote_identifier(table)));
            select
                .and_then(|mut select| select.exists([]))
                .unwrap_or(true)
        };
        Ok(tables.iter().any(has_rows))
    }
}
