//! Lets one process at a time migrate a file.
//!
//! SQLite's write lock is not enough: it is not held between the statements of a migration that
//! runs outside a transaction, and a process that waits for it cannot tell a slow migration, which
//! is worth any wait, from a stuck writer. The system frees this lock when its holder dies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ffi};

use super::{MigrationError, Result};

/// The lock on a file beside the database, held until dropped.
pub(super) struct MigrationLock {
    path: PathBuf,
    _file: File,
}

impl MigrationLock {
    /// Waits for the lock. A database in memory needs none.
    pub fn acquire(connection: &Connection) -> Result<Option<Self>> {
        let Some(database) = connection.path().filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = PathBuf::from(format!("{database}-migrating"));
        match lock(&path) {
            Ok(file) => Ok(Some(Self { path, _file: file })),
            Err(error) => Err(lock_error(&path, &error)),
        }
    }
}

impl Drop for MigrationLock {
    fn drop(&mut self) {
        // Only where waiters can tell. A file that stays is harmless.
        if cfg!(unix) {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn lock(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        match file.lock() {
            // The last holder removed this file, and newcomers lock another.
            Ok(()) if is_removed(&file)? => {}
            Ok(()) => return Ok(file),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(file),
            Err(error) => return Err(error),
        }
    }
}

#[cfg(unix)]
fn is_removed(file: &File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0)
}

#[cfg(not(unix))]
fn is_removed(_: &File) -> io::Result<bool> {
    Ok(false)
}

fn lock_error(path: &Path, error: &io::Error) -> MigrationError {
    let code = match error.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => ffi::SQLITE_READONLY,
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ffi::SQLITE_FULL,
        _ => ffi::SQLITE_IOERR_LOCK,
    };
    MigrationError::new(format!("cannot lock `{}`: {error}", path.display())).with_code(code)
}
