//! Several connections to one file.

use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{fs, thread};

use rusqlite::ffi::SQLITE_BUSY;
use rusqlite::functions::FunctionFlags;
use tempfile::TempDir;

use crate::{apply, column, open_wal};

const LOG: &str = "CREATE TABLE log (step)";

#[test]
fn connections_that_start_together_apply_each_step_once() {
    let steps = [
        LOG,
        "INSERT INTO log VALUES (2)",
        "-- no-transaction\nINSERT INTO log VALUES (3); VACUUM; INSERT INTO log VALUES (4)",
    ];
    for _ in 0..5 {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("app.db");
        let start = &Barrier::new(4);
        thread::scope(|scope| {
            for connection in [(); 4].map(|()| open_wal(&path)) {
                scope.spawn(move || {
                    start.wait();
                    apply(&connection, &steps).unwrap();
                });
            }
        });
        assert_eq!(
            column(&open_wal(&path), "SELECT step FROM log"),
            ["2", "3", "4"]
        );
        assert!(cfg!(not(unix)) || !fs::exists(path.with_extension("db-migrating")).unwrap());
    }
}

#[test]
fn a_slow_migration_is_awaited_beyond_the_busy_timeout() {
    let steps = [LOG, "INSERT INTO log VALUES (slowly())"];
    let folder = TempDir::new().unwrap();
    let [first, second] = [(); 2].map(|()| open_wal(&folder.path().join("app.db")));
    let (started, has_started) = mpsc::channel();
    let slowly = move |_: &mut rusqlite::functions::Context| {
        started.send(()).unwrap();
        thread::sleep(Duration::from_millis(100));
        Ok(1)
    };
    first
        .create_scalar_function("slowly", 0, FunctionFlags::default(), slowly)
        .unwrap();
    second.busy_timeout(Duration::ZERO).unwrap();
    thread::scope(|scope| {
        scope.spawn(move || apply(&first, &steps).unwrap());
        has_started.recv().unwrap();
        apply(&second, &steps).unwrap();
        assert_eq!(column(&second, "SELECT step FROM log"), ["1"]);
    });
}

#[test]
fn only_a_pending_migration_needs_the_write_lock() {
    let folder = TempDir::new().unwrap();
    let [holder, opener] = [(); 2].map(|()| open_wal(&folder.path().join("app.db")));
    apply(&holder, &[LOG]).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    opener.busy_timeout(Duration::ZERO).unwrap();
    apply(&opener, &[LOG]).unwrap();
    let error = apply(&opener, &[LOG, "DROP TABLE log"]).unwrap_err();
    assert_eq!(error.sqlite_code(), Some(SQLITE_BUSY));
}

/// Root may open any file, so for it this shows only that the file is removed.
#[cfg(unix)]
#[test]
fn a_lock_file_that_cannot_be_written_or_read_does_not_stop_a_migration() {
    use std::os::unix::fs::PermissionsExt;
    for mode in [0o444, 0o000] {
        let folder = TempDir::new().unwrap();
        let leftover = folder.path().join("app.db-migrating");
        fs::write(&leftover, "").unwrap();
        fs::set_permissions(&leftover, fs::Permissions::from_mode(mode)).unwrap();
        let connection = open_wal(&folder.path().join("app.db"));
        apply(&connection, &[LOG]).unwrap();
        assert_eq!(crate::tables(&connection), ["log"]);
        assert!(mode == 0 || !leftover.exists());
    }
}
