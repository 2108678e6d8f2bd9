//! The feature `sqlcipher`.

use std::fs;
use std::time::Duration;

use resq::{Builder, ErrorKind, RowChange, Value, query, sql};

use crate::support::*;

/// A raw key, since deriving one from a passphrase is slow on purpose.
fn raw_key(digit: &str) -> String {
    format!("x'{}'", digit.repeat(64))
}

fn keyed(digit: &str) -> Builder {
    builder().key(raw_key(digit))
}

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes
        .windows(text.len())
        .any(|part| part == text.as_bytes())
}

fn damage_last_page(path: &std::path::Path) {
    let mut bytes = fs::read(path).unwrap();
    let in_last_page = bytes.len() - 2000;
    bytes[in_last_page] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn the_file_its_attachment_and_its_backup_are_unreadable_without_the_key() -> resq::Result<()> {
    let (folder, path) = new_path();
    let (extra, copy) = (
        path.with_file_name("extra.db"),
        path.with_file_name("copy.db"),
    );
    let db = keyed("a").attach("extra", &extra).open(&path).wait()?;
    add_team(&db, "confidential").wait()?;
    db.execute_script("CREATE TABLE extra.names AS SELECT name FROM teams")
        .wait()?;
    assert_eq!(number(&db, "SELECT count(*) FROM extra.names"), 1);
    db.backup(&copy).wait()?;
    db.close().wait()?;

    assert_eq!(files_in(&folder), ["app.db", "copy.db", "extra.db"]);
    for file in [&path, &extra, &copy] {
        let bytes = fs::read(file).unwrap();
        assert!(!contains(&bytes, "confidential") && !contains(&bytes, "SQLite format"));
        assert_eq!(kind(builder().open(file).wait()), ErrorKind::NotADatabase);
        assert_eq!(kind(keyed("b").open(file).wait()), ErrorKind::WrongKey);
        assert_eq!(fs::read(file).unwrap(), bytes);
    }
    assert_eq!(teams(&keyed("a").open(&copy).wait()?), ["confidential"]);
    let db = keyed("a").attach("extra", &extra).open(&path).wait()?;
    assert_eq!(number(&db, "SELECT count(*) FROM extra.names"), 1);
    Ok(())
}

#[test]
fn a_passphrase_is_in_no_log_error_or_debug_output() -> resq::Result<()> {
    let (log, (_folder, path)) = (log(), new_path());
    let with = |passphrase| {
        let quick = builder().pragma("kdf_iter", 10).key(passphrase);
        quick.slow_query(Duration::ZERO)
    };
    let db = with("sesame'\0;").open(&path).wait()?;
    add_team(&db, "red").wait()?;
    db.close().wait()?;
    let wrong = with("sesame").rekey_from("sesame?");
    let error = wrong.clone().open(&path).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongKey);
    let db = with("sesame!")
        .rekey_from("sesame'\0;")
        .open(&path)
        .wait()?;
    assert_eq!(teams(&db), ["red"]);
    assert!(!format!("{wrong:?} {db:?} {error} {error:?}").contains("sesame"));
    assert!(log.lines_with("sesame").is_empty());

    let default_derivation = builder().key("sesame!").open(&path).wait();
    assert_eq!(kind(default_derivation), ErrorKind::WrongKey);
    Ok(())
}

#[test]
fn after_rekeying_every_connection_has_the_new_key() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let extra = path.with_file_name("extra.db");
    let both = |digit| keyed(digit).attach("extra", &extra);
    let db = both("a").open(&path).wait()?;
    add_large_users(&db, 700).wait()?;
    db.execute_script("CREATE TABLE extra.t AS SELECT 7 AS n")
        .wait()?;
    db.close().wait()?;

    for id in 1..=2 {
        let db = both("b").rekey_from(raw_key("a")).open(&path).wait()?;
        assert_intact(&db);
        assert_eq!(number(&db, "SELECT n FROM extra.t"), 7);
        // A stream and the read cache open connections of their own, later.
        let mut live = resq::stream!("SELECT id FROM users WHERE id = :id").subscribe(&db);
        assert_eq!(live.blocking_next().unwrap()?.len(), 1);
        query!("DELETE FROM users WHERE id = :id")
            .execute(&db)
            .wait()?;
        assert!(live.blocking_next().unwrap()?.is_empty());
        for _ in 0..3 {
            sql("SELECT id FROM teams")
                .fetch_cached::<i64>(&db)
                .wait()?;
        }
        assert_eq!(db.stats().read_cache_hits, 1);
        db.close().wait()?;
    }
    assert_eq!(kind(both("a").open(&path).wait()), ErrorKind::WrongKey);
    Ok(())
}

#[test]
fn a_file_that_is_open_elsewhere_keeps_its_key() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = keyed("a").open(&path).wait()?;
    let rekeying = keyed("b").rekey_from(raw_key("a"));
    let impatient = rekeying.busy_timeout(Duration::from_millis(20));
    assert_eq!(kind(impatient.open(&path).wait()), ErrorKind::Busy);

    let by_pragma = sql(format!("PRAGMA rekey = \"{}\"", raw_key("b")));
    assert!(by_pragma.execute(&db).wait().is_err());
    add_team(&db, "red").wait()?;
    assert_eq!(teams(&db), ["red"]);
    Ok(())
}

#[test]
fn keys_that_cannot_work_are_refused() -> resq::Result<()> {
    let (folder, path) = new_path();
    for settings in [
        builder().key(""),
        builder().rekey_from("old"),
        keyed("a").rekey_from(""),
        keyed("a").rekey_from("old").read_only(true),
    ] {
        assert_eq!(kind(settings.open(&path).wait()), ErrorKind::Misuse);
    }
    assert!(files_in(&folder).is_empty());
    builder().open(&path).wait()?.close().wait()?;
    assert_eq!(kind(keyed("a").open(&path).wait()), ErrorKind::WrongKey);
    Ok(())
}

#[test]
fn a_plain_database_can_be_exported_to_an_encrypted_file() -> resq::Result<()> {
    let (db, (_folder, path)) = (database(), new_path());
    add_team(&db, "red").wait()?;
    let arguments = (path.to_str().unwrap().to_owned(), raw_key("a"));
    let export = db.with_connection(|raw| {
        raw.execute("ATTACH ? AS encrypted KEY ?", arguments)?;
        raw.execute_batch("SELECT sqlcipher_export('encrypted'); DETACH encrypted")
    });
    export.wait()?;
    assert_eq!(teams(&keyed("a").open(&path).wait()?), ["red"]);
    Ok(())
}

#[test]
fn a_damaged_page_fails_only_what_reaches_it_and_replaces_no_backup() -> resq::Result<()> {
    // In the second, it is the end of a long value, where zeros would pass for data.
    for name_bytes in [1900, 3000] {
        let (_folder, path) = new_path();
        let older = path.with_file_name("older.db");
        let db = keyed("a").open(&path).wait()?;
        add_large_users(&db, 20).wait()?;
        let last = sql("INSERT INTO users (name) VALUES (hex(zeroblob(?)))");
        last.bind(name_bytes).execute(&db).wait()?;
        db.backup(&older).wait()?;
        db.close().wait()?;
        let good = fs::read(&older).unwrap();
        damage_last_page(&path);

        let db = keyed("a").readers(1).open(&path).wait()?;
        let mut names = resq::stream!(String, "SELECT name FROM teams").subscribe(&db);
        assert!(names.blocking_next().unwrap()?.is_empty());
        assert_eq!(kind(db.backup(&older).wait()), ErrorKind::Corrupt);
        assert!(fs::read(&older).unwrap() == good);
        assert!(teams(&db).is_empty());
        let read = query!(String, "SELECT name FROM users").fetch_all(&db);
        assert_eq!(kind(read.wait()), ErrorKind::Corrupt);
        let write = query!("UPDATE users SET name = lower(name) || '!'").execute(&db);
        assert_eq!(kind(write.wait()), ErrorKind::Corrupt);
        assert_eq!(
            number(
                &db,
                "SELECT count(*) FROM users WHERE id = 1 AND name NOT LIKE '%!'"
            ),
            1
        );

        add_team(&db, "red").wait()?;
        assert_eq!(teams(&db), ["red"]);
        assert_eq!(*names.blocking_next().unwrap()?, ["red"]);
        let cached = || query!(i64, "SELECT id FROM teams").fetch_cached(&db).wait();
        eventually(|| cached().is_ok() && db.stats().read_cache_hits > 0);
        db.close().wait()?;
    }
    Ok(())
}

#[test]
fn a_damaged_page_stops_the_backup_before_a_migration_and_so_the_migration() -> resq::Result<()> {
    let (folder, path) = new_path();
    let backups = folder.path().join("backups");
    let first = || keyed("a").migrations(resq::migrations!().up_to(1));
    let db = first().open(&path).wait()?;
    // The last page is the end of this value, where zeros would pass for data.
    let long = sql("INSERT INTO users (name) VALUES (hex(zeroblob(9000)))");
    long.execute(&db).wait()?;
    db.close().wait()?;
    damage_last_page(&path);

    let upgrade = keyed("a").migrations(resq::migrations!().back_up_in(&backups));
    assert_eq!(kind(upgrade.open(&path).wait()), ErrorKind::Corrupt);
    assert_eq!(fs::read_dir(&backups).unwrap().count(), 0);
    let pending = keyed("a").pending_migrations(&path).wait()?;
    assert_eq!(pending[0].version, 2);
    Ok(())
}

#[test]
fn a_row_feed_goes_on_after_a_damaged_page_has_made_the_writer_reopen() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = keyed("a").open(&path).wait()?;
    add_large_users(&db, 20).wait()?;
    db.close().wait()?;
    damage_last_page(&path);

    let db = keyed("a").open(&path).wait()?;
    let mut feed = db.row_changes(["teams"]).wait()?;
    let inserted = |id| RowChange::Inserted {
        table: "teams".into(),
        key: vec![Value::Integer(id)],
    };
    let read_again = RowChange::ReadAgain {
        table: "teams".into(),
    };
    add_team(&db, "first").wait()?;
    for name in ["second", "third"] {
        let write = query!("UPDATE users SET name = name || '!'").execute(&db);
        assert_eq!(kind(write.wait()), ErrorKind::Corrupt);
        add_team(&db, name).wait()?;
    }
    db.close().wait()?;

    // Each reopening leaves a gap in which another connection could commit.
    let mut told: Vec<_> = std::iter::from_fn(|| feed.blocking_next())
        .flatten()
        .collect();
    told.dedup_by(|a, b| a == b && *a == read_again);
    let expected = [
        inserted(1),
        read_again.clone(),
        inserted(2),
        read_again,
        inserted(3),
    ];
    assert_eq!(told, expected);
    Ok(())
}
