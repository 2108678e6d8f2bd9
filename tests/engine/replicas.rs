//! Replicas, with a stand-in for the follower. `litestream.rs` tests them with the real one.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use resq::{ErrorKind, query, stream};

use crate::support::*;

fn marker(replica: &Path) -> PathBuf {
    replica.with_file_name("app.db-txid")
}

/// A closed database with one team. Its header says WAL, and its change counter is always the same.
fn state(team: &str) -> Vec<u8> {
    let (_folder, path) = new_path();
    let db = builder().open(&path).wait().unwrap();
    add_team(&db, team).wait().unwrap();
    db.close().wait().unwrap();
    fs::read(path).unwrap()
}

/// Overwrites the file in place, in the second `round`, with the marker left as it was.
fn apply(replica: &Path, bytes: &[u8], round: u64) {
    let mut file = File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(replica)
        .unwrap();
    file.write_all(bytes).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(round))
        .unwrap();
}

fn end_round(replica: &Path, round: u64) {
    let new = replica.with_file_name("new-txid");
    apply(&new, format!("{round:016x}").as_bytes(), round);
    fs::rename(new, marker(replica)).unwrap();
}

#[test]
fn reads_and_streams_follow_each_whole_state_and_never_a_torn_one() -> resq::Result<()> {
    let (folder, path) = new_path();
    apply(&path, &state("one"), 1);
    end_round(&path, 1);
    let settings = builder().replica().readers(1);
    let db = settings.busy_timeout(Duration::ZERO).open(&path).wait()?;
    let read = || {
        query!(String, "SELECT name FROM teams")
            .fetch_cached(&db)
            .wait()
    };
    assert_eq!([read()?, read()?, read()?], [["one"]; 3]);

    apply(&path, &state("two"), 2);
    let error = read().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Busy);
    assert!(error.to_string().contains("its follower"), "{error}");
    end_round(&path, 2);
    assert_eq!(read()?, ["two"]);

    let mut names = stream!(String, "SELECT name FROM teams").subscribe(&db);
    assert_eq!(names.blocking_next().unwrap()?, ["two"]);
    apply(&path, &state("six"), 3);
    end_round(&path, 3);
    let next = std::iter::from_fn(|| names.blocking_next())
        .flatten()
        .find(|rows| *rows != ["two"]);
    assert_eq!(next.unwrap(), ["six"]);

    assert_eq!(kind(add_team(&db, "red").wait()), ErrorKind::ReadOnly);
    assert_eq!(files_in(&folder), ["app.db", "app.db-txid"]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_replica_that_is_restored_anew_is_followed() -> resq::Result<()> {
    let (_folder, path) = new_path();
    apply(&path, &state("one"), 1);
    end_round(&path, 1);
    let settings = builder().replica().readers(1);
    let db = settings.busy_timeout(Duration::ZERO).open(&path).wait()?;
    assert_eq!(teams(&db), ["one"]);

    fs::remove_file(&path)
        .and_then(|()| fs::remove_file(marker(&path)))
        .unwrap();
    assert_eq!(kind(db.snapshot().wait()), ErrorKind::Busy);
    apply(&path, &state("two"), 2);
    end_round(&path, 2);
    assert_eq!(teams(&db), ["two"]);
    Ok(())
}

#[test]
fn each_way_to_open_a_replica_wrongly_is_named() -> resq::Result<()> {
    let (log, (_folder, path)) = (log(), new_path());
    let refusal = || {
        builder()
            .replica()
            .open(&path)
            .wait()
            .unwrap_err()
            .to_string()
    };
    apply(&path, &state("one"), 1);
    assert!(refusal().contains("start `litestream restore -f`"));

    end_round(&path, 1);
    let _ordinary = builder().read_only(true).open(&path).wait()?;
    let warnings = log.lines_with("`Builder::replica`");
    assert!(
        warnings
            .iter()
            .any(|line| line.contains(path.to_str().unwrap()))
    );
    assert!(refusal().contains("opened as an ordinary database"));
    Ok(())
}
