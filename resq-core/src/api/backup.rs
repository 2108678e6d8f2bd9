//! Copies an open database to a file that appears only when it is complete.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use resq_base::StatementKind;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{OpenFlags, ffi};
use tempfile::NamedTempFile;

use super::call::Call;
use super::database::Database;
use super::executor::IntoTarget;
use crate::connection::Connection;
use crate::connection::config::Config;
use crate::connection::files::companion;
use crate::driver::pool::operation;
use crate::error::{Error, Result};

const PAGES_IN_STEP: i32 = 256;

/// How far a backup has come. [`Database::backup_with_progress`] reports it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// db.backup_with_progress("monday.db", |progress| {
///     println!("{} of {} pages", progress.copied_pages, progress.total_pages);
/// })
/// .await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackupProgress {
    /// The pages copied so far. It only grows.
    pub copied_pages: u64,
    /// The pages in the state that is being copied.
    pub total_pages: u64,
}

pub(crate) fn backup(
    database: &Database,
    path: PathBuf,
    mut on_progress: impl FnMut(BackupProgress) + Send + 'static,
) -> Call<'static, ()> {
    let config = Arc::clone(&database.engine.config);
    let work = operation("backup", move |reader: &mut Connection| {
        let go_on = |progress| {
            on_progress(progress);
            !reader.interrupt().is_due()
        };
        let confirm = |copied| reader.refuse_damaged(copied);
        write_file(reader.raw(), &config, &path, go_on, confirm).map_err(|error| {
            error.while_doing(format_args!("cannot back up to {}", path.display()))
        })
    });
    database
        .into_target()
        .statement(StatementKind::Read, None, work)
}

/// `go_on` is told of each step, and abandons the copy by returning false. `confirm` has the last
/// word on whether the copy is sound.
pub(super) fn write_file(
    reader: &rusqlite::Connection,
    config: &Config,
    path: &Path,
    go_on: impl FnMut(BackupProgress) -> bool,
    confirm: impl FnOnce(Result<()>) -> Result<()>,
) -> Result<()> {
    let failed = |doing| move |error| Error::io(doing, error);
    let path = std::path::absolute(path).map_err(failed("bad path"))?;
    check_destination(config, &path)?;
    let folder = path.parent().unwrap_or(&path);
    let partial = NamedTempFile::with_prefix_in(".resq-backup-", folder)
        .map_err(failed("cannot create a file"))?;
    // Without a snapshot, SQLite starts again after each commit and may never finish.
    let snapshot = (reader.unchecked_transaction()).map_err(Error::from_rusqlite)?;
    let copied = copy(reader, config, partial.path(), go_on).map_err(Error::from_rusqlite);
    // A damaged copy is better than none, but not better than an older one.
    let checked = copied.and_then(|()| {
        if path.exists() {
            check_pages(&snapshot)
        } else {
            Ok(())
        }
    });
    drop(snapshot);
    confirm(checked)?;
    (partial.as_file().sync_all()).map_err(failed("cannot flush the copy"))?;
    (partial.persist(&path)).map_err(|failure| failed("cannot rename the copy")(failure.error))?;
    // Only Unix can open a folder, to make the new name outlast a power cut.
    #[cfg(unix)]
    std::fs::File::open(folder)
        .and_then(|folder| folder.sync_all())
        .map_err(failed("cannot flush the folder"))?;
    Ok(())
}

/// It opens none of the files, since closing one would drop SQLite's locks on it.
fn check_destination(config: &Config, path: &Path) -> Result<()> {
    let destination = companion(path, "");
    let mut own_files = (config.files())
        .flat_map(|file| ["", "-wal", "-shm"].map(|suffix| companion(file, suffix)));
    if own_files.any(|file| file == destination) {
        return Err(Error::misuse("it is one of this database's own files"));
    }
    // SQLite would apply the old file's log to the copy.
    let logs = ["-wal", "-journal"].map(|suffix| companion(path, suffix));
    match logs.iter().find(|log| log.exists()) {
        Some(log) => Err(Error::misuse(format!(
            "{} shows that a database there is open, or was not closed",
            log.display()
        ))),
        None => Ok(()),
    }
}

/// Only the file's structure counts: a row that breaks a constraint is the program's affair.
fn check_pages(snapshot: &rusqlite::Connection) -> Result<()> {
    let report: String = (snapshot.query_row("PRAGMA main.quick_check(1)", [], |row| row.get(0)))
        .map_err(Error::from_rusqlite)?;
    (report.strip_prefix("*** in database main ***"))
        .map_or(Ok(()), |finding| Err(error_of(finding.trim())))
}

/// SQLite reports a page that the disk failed to read among the damaged ones.
fn error_of(finding: &str) -> Error {
    let code = finding.split_once("unable to get the page. error code=");
    let code = code.and_then(|(_, code)| code.parse::<i32>().ok());
    let gives_no_code = ["failed to get page", "Failed to read ptrmap"];
    let (code, state) = match code {
        Some(code) if code & 0xff == ffi::SQLITE_IOERR => (code, "cannot be read"),
        _ if gives_no_code.iter().any(|words| finding.contains(words)) => {
            (ffi::SQLITE_IOERR_READ, "cannot be read")
        }
        _ => (ffi::SQLITE_CORRUPT, "is damaged"),
    };
    let message = format!("the database {state}, so the older copy stays: {finding}");
    Error::from_code(code, message)
}

fn copy(
    reader: &rusqlite::Connection,
    config: &Config,
    path: &Path,
    mut go_on: impl FnMut(BackupProgress) -> bool,
) -> rusqlite::Result<()> {
    let failure = |code| rusqlite::Error::SqliteFailure(ffi::Error::new(code), None);
    reader.execute_batch("PRAGMA main.schema_version")?;

    let mut copy = config.connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // A partial copy is deleted, so it needs no journal.
    copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    let backup = Backup::new(reader, &mut copy)?;
    loop {
        let step = backup.step(PAGES_IN_STEP)?;
        let progress = backup.progress();
        let is_wanted = go_on(BackupProgress {
            copied_pages: progress.pagecount.abs_diff(progress.remaining).into(),
            total_pages: progress.pagecount.unsigned_abs().into(),
        });
        match step {
            _ if !is_wanted => return Err(failure(ffi::SQLITE_INTERRUPT)),
            StepResult::More => {}
            StepResult::Done => break,
            _ => return Err(failure(ffi::SQLITE_BUSY)),
        }
    }
    drop(backup);
    // Out of WAL mode it is one file, which can be read in a read-only folder.
    copy.execute_batch("PRAGMA schema_version")?;
    // The pragma answers before it commits, so it must be run to its end.
    copy.query_one("PRAGMA journal_mode = DELETE", [], |_| Ok(()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind::{Corrupt, Io};

    #[test]
    fn a_failed_read_is_not_taken_for_damage() {
        for (finding, kind) in [
            ("Tree 4 page 9: unable to get the page. error code=266", Io),
            ("Freelist: failed to get page 12", Io),
            ("Page 9: unable to get the page. error code=11", Corrupt),
            (
                "Tree 4 page 9: btreeInitPage() returns error code 11",
                Corrupt,
            ),
            ("Freelist: invalid page number 99", Corrupt),
        ] {
            assert_eq!(error_of(finding).kind(), kind, "{finding}");
        }
    }
}
