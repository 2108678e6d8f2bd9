//! What is in the main file after `close`.

use std::fs;
use std::path::Path;

use resq::rusqlite;

use crate::support::*;

/// The teams in a copy of the main file alone.
fn teams_without_the_log(path: &Path) -> Vec<String> {
    let (_folder, copy) = new_path();
    fs::copy(path, &copy).unwrap();
    teams(&builder().open(&copy).wait().unwrap())
}

#[test]
fn the_main_file_has_every_commit_although_another_connection_has_it_open() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let (db, _idle) = (builder().open(&path).wait()?, builder().open(&path).wait()?);
    add_team(&db, "red").wait()?;
    db.close().wait()?;
    assert_eq!(teams_without_the_log(&path), ["red"]);
    Ok(())
}

#[test]
fn a_foreign_read_that_keeps_commits_in_the_log_is_logged() -> resq::Result<()> {
    let (log, (_folder, path)) = (log(), new_path());
    let (db, other) = (builder().open(&path).wait()?, builder().open(&path).wait()?);
    let snapshot = other.snapshot().wait()?;
    add_team(&db, "red").wait()?;
    db.close().wait()?;
    let warnings = || {
        let lines = log.lines_with("stay in the `-wal` file");
        lines
            .iter()
            .filter(|line| line.contains(path.to_str().unwrap()))
            .count()
    };
    assert_eq!(warnings(), 1);
    drop(snapshot);
    other.close().wait()?;
    assert_eq!(
        (warnings(), teams_without_the_log(&path)),
        (1, vec!["red".into()])
    );
    Ok(())
}

#[test]
fn checkpoints_that_were_left_to_another_program_stay_with_it() -> resq::Result<()> {
    let (log, (_folder, path)) = (log(), new_path());
    builder().open(&path).wait()?.close().wait()?;
    let db = builder()
        .pragma("wal_autocheckpoint", 0)
        .open(&path)
        .wait()?;
    let other = rusqlite::Connection::open(&path).unwrap();
    other.execute_batch("DELETE FROM teams").unwrap();
    add_team(&db, "red").wait()?;
    db.close().wait()?;
    assert!(teams_without_the_log(&path).is_empty());
    let warnings = log.lines_with("stay in the `-wal` file");
    assert!(
        warnings
            .iter()
            .any(|line| line.contains(path.to_str().unwrap()))
    );
    Ok(())
}

#[cfg(unix)]
#[test]
fn process_whose_main_file_cannot_grow_is_told_to_keep_the_log() -> resq::Result<()> {
    if let Some(path) = child_path() {
        for pages in [1000, 0] {
            let db = builder()
                .pragma("wal_autocheckpoint", pages)
                .open(&path)
                .wait()?;
            add_large_users(&db, 20).wait()?;
            let error = db.close().wait().unwrap_err();
            assert!(
                error
                    .to_string()
                    .contains("`-wal` file, which must be kept"),
                "{error}"
            );
            assert_eq!(kind(db.close().wait()), error.kind());
        }
        return Ok(());
    }
    let (_folder, path) = new_path();
    let db = builder().open(&path).wait()?;
    add_large_users(&db, 200).wait()?;
    db.close().wait()?;

    let blocks = fs::metadata(&path).unwrap().len() / 512;
    let test = child_command(std::env::current_exe().unwrap(), &path);
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\""),
    ]);
    limited.arg(test.get_program()).args(test.get_args());
    limited.envs(
        test.get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let output = limited.output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let db = builder().open(&path).wait()?;
    assert_intact(&db);
    assert_eq!(number(&db, "SELECT count(*) FROM users"), 240);
    Ok(())
}
