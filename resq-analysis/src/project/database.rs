//! Copies the schema of an existing database, and leaves the database as it was.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags, Result};

/// Virtual tables make their own shadow tables, and SQLite makes those named `sqlite_`.
const DEFINITIONS: &str = "
    SELECT sql FROM sqlite_schema
    WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'
      AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
    ORDER BY type <> 'table', type = 'trigger', rowid";

/// The write-ahead log of the database at `path`.
pub(super) fn log_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// The statements that create the database's schema.
pub(super) fn definitions(path: &Path) -> Result<Vec<String>> {
    let connection = open_untouched(path)?;
    let mut statement = connection.prepare(DEFINITIONS)?;
    statement.query_map([], |row| row.get(0))?.collect()
}

/// Runs `definitions`. A virtual table whose module only the program loads is left out, so
/// that the rest of the database can still be used.
pub(super) fn recreate(connection: &Connection, definitions: &[String]) -> Result<()> {
    for definition in definitions {
        match connection.execute_batch(definition) {
            Err(error) if error.to_string().starts_with("no such module") => {}
            result => result?,
        }
    }
    Ok(())
}

/// Opens a database to read it, and leaves no file beside it.
pub fn open_untouched(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    if log_of(path).exists() || !is_in_wal_mode(path) {
        return Connection::open_with_flags(path, flags);
    }
    // Even a read-only connection would leave `-wal` and `-shm` files beside a WAL database.
    let escaped = (path.to_string_lossy().replace('%', "%25"))
        .replace('?', "%3f")
        .replace('#', "%23");
    let uri = format!("file:{escaped}?immutable=1");
    Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_URI)
}

fn is_in_wal_mode(path: &Path) -> bool {
    // The header's last byte here is the file format's write version, which is 2 for WAL.
    let mut header = [0; 19];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut header));
    read.is_ok() && header.last() == Some(&2)
}
