//! Lets one process at a time migrate a file.
//!
//! SQLite's write lock is not enough: it is not held between the statements of a migration that
//! runs outside a transaction, and a process that waits for it cannot tell a slow migration, which
//! is worth any wait, from a stuck writer. The system frees this lock when its holder dies.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ffi};

use super::{MigrationError, Result};

/// The lock on a file beside the database, held until dropped.
pub(super) struct MigrationLock {
    path: PathBuf,
    file: Option<File>,
}

impl MigrationLock {
    /// Waits for the lock. A database in memory needs none.
    pub fn acquire(connection: &Connection, before_waiting: impl FnMut()) -> Result<Option<Self>> {
        let Some(database) = connection.path().filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = PathBuf::from(format!("{database}-migrating"));
        match lock(&path, before_waiting) {
            Ok(file) => Ok(Some(Self {
                path,
                file: Some(file),
            })),
            // The file may be another user's. SQLite's own lock still applies each migration once,
            // and SQLite will say so if the database cannot be written either.
            Err(error) if is_withheld(&error) => Ok(None),
            Err(error) => Err(lock_error(&path, &error)),
        }
    }
}

impl Drop for MigrationLock {
    fn drop(&mut self) {
        // On Unix a waiter sees that its file was removed. Windows refuses to remove a file that
        // anyone has open, so there the last to close it does.
        if cfg!(windows) {
            drop(self.file.take());
        }
        _ = fs::remove_file(&self.path);
    }
}

fn lock(path: &Path, mut before_waiting: impl FnMut()) -> io::Result<File> {
    loop {
        let file = match options().write(true).create(true).open(path) {
            // To lock a file that another user left, it is enough to read it.
            Err(error) if is_withheld(&error) => options().read(true).open(path).or(Err(error))?,
            file => file?,
        };
        let locked = match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => {
                before_waiting();
                file.lock()
            }
            locked => locked.map_err(io::Error::from),
        };
        match locked {
            // The last holder removed this file, and newcomers lock another.
            Ok(()) if is_removed(&file)? => {}
            Ok(()) => return Ok(file),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(file),
            Err(error) => return Err(error),
        }
    }
}

fn is_withheld(error: &io::Error) -> bool {
    // Windows gives this while another process is removing the file.
    const SHARING_VIOLATION: i32 = 32;
    error.kind() == io::ErrorKind::PermissionDenied
        || (cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION))
}

#[cfg(not(windows))]
fn options() -> OpenOptions {
    File::options()
}

#[cfg(windows)]
fn options() -> OpenOptions {
    use std::os::windows::fs::OpenOptionsExt;
    // FILE_SHARE_READ and FILE_SHARE_WRITE, without the FILE_SHARE_DELETE that Rust would add.
    const SHARE_ALL_BUT_DELETE: u32 = 0x1 | 0x2;
    let mut options = File::options();
    options.share_mode(SHARE_ALL_BUT_DELETE);
    options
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
        io::ErrorKind::ReadOnlyFilesystem => ffi::SQLITE_READONLY,
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ffi::SQLITE_FULL,
        _ => ffi::SQLITE_IOERR_LOCK,
    };
    MigrationError::new(format!("cannot lock `{}`: {error}", path.display())).with_code(code)
}
