//! Checkpoints, and the size of the write-ahead log.

use std::time::Duration;

use resq::{Builder, ErrorKind};

use crate::support::*;

const PAGE: u64 = 4096;

#[test]
fn a_checkpoint_empties_the_log_unless_a_snapshot_needs_it() -> resq::Result<()> {
    let db = open(builder().busy_timeout(Duration::from_millis(20)));
    let snapshot = db.snapshot().wait()?;
    add_team(&db, "red").wait()?;
    let error = db.checkpoint().wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Busy);
    assert!(error.to_string().contains("snapshot"), "{error}");
    assert!(db.stats().wal_bytes > 0);

    drop(snapshot);
    eventually(|| db.checkpoint().wait().is_ok());
    assert_eq!(db.stats().wal_bytes, 0);
    assert_eq!(number(&db, "PRAGMA busy_timeout"), 20);
    assert_eq!(teams(&db), ["red"]);
    Ok(())
}

/// The log's size in pages, after 3,000 have been written with a snapshot open at all times.
fn log_after_overlapping_reads(builder: Builder) -> u64 {
    let (_folder, path) = new_path();
    let db = builder.open(&path).wait().unwrap();
    let mut has_paused = log().watch("writes pause", &path);
    let mut snapshot = db.snapshot().wait().unwrap();
    // The newer one begins before the older one ends.
    let mut replace_snapshot = || snapshot = db.snapshot().wait().unwrap();
    for _ in 0..600 {
        // One new snapshot for each commit never frees the log. It takes more, during a pause.
        let (mut write, mut is_paused) = (add_large_users(&db, 5).start(), false);
        eventually(|| {
            is_paused |= has_paused();
            if is_paused {
                replace_snapshot();
            }
            write.finished().map(Result::unwrap).is_some()
        });
        replace_snapshot();
    }
    db.stats().wal_bytes / PAGE
}

#[test]
fn the_log_stays_small_although_reads_always_overlap() {
    let pages = log_after_overlapping_reads(builder().pragma("wal_autocheckpoint", 25));
    assert!(pages < 1000, "{pages}");
}

#[test]
fn turning_automatic_checkpoints_off_leaves_the_log_alone() {
    let pages = log_after_overlapping_reads(builder().pragma("wal_autocheckpoint", 0));
    assert!(pages > 3000, "{pages}");
}

#[test]
fn the_log_is_reused_when_nothing_reads() -> resq::Result<()> {
    let db = open(builder().pragma("wal_autocheckpoint", 50));
    for _ in 0..100 {
        add_large_users(&db, 5).wait()?;
    }
    assert!(db.stats().wal_bytes < 100 * PAGE);
    Ok(())
}

#[test]
fn at_its_limit_the_log_fails_writes_until_the_read_that_holds_it_ends() -> resq::Result<()> {
    const LIMIT: u64 = 200_000;
    let patience = std::time::Duration::from_millis(10);
    let db = open(builder().wal_limit(LIMIT).wait_timeout(patience));
    let snapshot = db.snapshot().wait()?;
    let written = (0..100)
        .take_while(|_| add_large_users(&db, 1).wait().is_ok())
        .count();
    assert!((5..100).contains(&written), "{written}");

    let refusals = [
        add_team(&db, "red").wait().map(drop),
        db.begin().wait().map(drop),
        db.execute_script("CREATE TABLE more (x)").wait(),
        resq::sql("VACUUM").execute(&db).wait().map(drop),
    ];
    for error in refusals.map(Result::unwrap_err) {
        assert_eq!(error.kind(), resq::ErrorKind::Busy);
        assert!(error.to_string().contains("`Builder::wal_limit`"));
    }
    assert_eq!(number(&db, "SELECT count(*) FROM users"), written as i64);

    drop(snapshot);
    eventually(|| add_team(&db, "red").wait().is_ok());
    (0..100).try_for_each(|_| add_large_users(&db, 1).wait().map(drop))?;
    assert!(db.stats().wal_bytes < LIMIT + 30_000);

    let contradiction = builder().wal_limit(LIMIT).pragma("wal_autocheckpoint", 0);
    assert_eq!(
        kind(contradiction.open_temporary().wait()),
        resq::ErrorKind::Misuse
    );
    Ok(())
}
