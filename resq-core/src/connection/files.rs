//! Ties a database to the files that it opened, since some of its connections open much later.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

/// A file, as it was found when the database opened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct OpenedFile {
    /// With no symbolic links.
    real_path: PathBuf,
    /// Its device and inode. Elsewhere an open file cannot be moved or replaced.
    #[cfg(unix)]
    identity: (u64, u64),
}

impl OpenedFile {
    /// It does not open the file, since closing it would drop SQLite's locks.
    pub(super) fn at(path: &Path) -> Result<Self> {
        let failed = |error| Error::io(format_args!("cannot find {}", path.display()), error);
        Ok(Self {
            real_path: path.canonicalize().map_err(failed)?,
            #[cfg(unix)]
            identity: {
                use std::os::unix::fs::MetadataExt;
                let file = path.metadata().map_err(failed)?;
                (file.dev(), file.ino())
            },
        })
    }

    /// The path by which to open it again. On Windows that is the `given` one, since SQLite takes
    /// a canonical path there for one on the network.
    pub(super) fn path<'a>(&'a self, given: &'a Path) -> &'a Path {
        if cfg!(windows) {
            given
        } else {
            &self.real_path
        }
    }

    /// Fails if `path` no longer leads to this file.
    pub(super) fn check(&self, path: &Path) -> Result<()> {
        if Self::at(path)? == *self {
            return Ok(());
        }
        let message = format!("{} is no longer the file that was opened", path.display());
        Err(Error::new(ErrorKind::Io, message))
    }
}

/// The file that SQLite keeps beside a database, such as its `-wal`. It follows symbolic links.
pub(crate) fn companion(database: &Path, suffix: &str) -> PathBuf {
    let real = database.canonicalize();
    let mut name = real.as_deref().unwrap_or(database).as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
