//! SQLCipher's keys.
//!
//! A key changes only before the pool exists, with the file locked, so no connection can hold a
//! stale one. Keys go through SQLCipher's C functions and bound values, never through SQL text.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};

use super::config::Config;
use crate::error::{Error, ErrorKind, Result};

/// It must never be `Debug`.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    pub current: Option<Arc<[u8]>>,
    pub previous: Option<Arc<[u8]>>,
}

type Pragmas = [(String, String)];

/// Gives a new connection its key, and those of `pragmas` that must come before its first read.
pub(crate) fn unlock(
    connection: &Connection,
    key: &[u8],
    pragmas: &Pragmas,
) -> rusqlite::Result<()> {
    connection.key(Some(MAIN_DB), key, false)?;
    (pragmas.iter().filter(|(name, _)| is_cipher_setting(name)))
        .try_for_each(|(name, value)| connection.pragma_update(None, name, value))
}

pub(crate) fn is_cipher_setting(pragma: &str) -> bool {
    let pragma = pragma.to_ascii_lowercase();
    pragma.starts_with("cipher_") || pragma == "kdf_iter"
}

/// Refuses keys that cannot work, and moves each file from the previous key to the current one.
pub(crate) fn prepare_files(config: &Config) -> Result<()> {
    let Keys { current, previous } = &config.keys;
    if current.iter().chain(previous).any(|key| key.is_empty()) {
        return Err(Error::misuse("a key cannot be empty"));
    }
    let Some(previous) = previous else {
        return Ok(());
    };
    let Some(current) = current.as_ref().filter(|_| !config.read_only) else {
        return Err(Error::misuse(
            "`rekey_from` needs a `key`, and cannot go with `read_only`",
        ));
    };
    // SQLCipher's settings reach only the main file.
    let attachments = config.attachments.iter().map(|(_, path)| (path, &[][..]));
    let files = std::iter::once((&config.path, &config.pragmas[..])).chain(attachments);
    for (path, pragmas) in files.filter(|(path, _)| path.exists()) {
        let file = File {
            path,
            pragmas,
            config,
        };
        file.rekey(previous, current)
            .map_err(|error| error.while_doing("cannot change the key"))?;
    }
    Ok(())
}

struct File<'a> {
    path: &'a Path,
    pragmas: &'a Pragmas,
    config: &'a Config,
}

impl File<'_> {
    /// It does nothing if neither key fits, which opening the file then reports.
    fn rekey(&self, previous: &[u8], current: &[u8]) -> Result<()> {
        const READ: &str = "SELECT count(*) FROM sqlite_schema";
        const LOCK: &str = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT";
        if self.open(current, READ)?.is_some() {
            return Ok(());
        }
        let Some(locked) = self.open(previous, LOCK)? else {
            return Ok(());
        };
        (locked.key(Some(MAIN_DB), current, true)).map_err(Error::from_rusqlite)?;
        drop(locked);
        // SQLCipher does not report it if its commit fails.
        let unwritten = || Error::new(ErrorKind::Io, "the file could not be rewritten");
        self.open(current, READ)?.map(drop).ok_or_else(unwritten)
    }

    /// A connection that has run `script`, or `None` if the key does not fit.
    fn open(&self, key: &[u8], script: &str) -> Result<Option<Connection>> {
        let opened = Connection::open_with_flags(self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)
            .and_then(|connection| {
                connection.busy_timeout(self.config.busy_timeout)?;
                unlock(&connection, key, self.pragmas)?;
                connection.execute_batch(script).map(|()| connection)
            });
        match opened {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Ok(None),
            opened => opened.map(Some).map_err(Error::from_rusqlite),
        }
    }
}
