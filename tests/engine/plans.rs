//! Statistics and settings that must reach every connection and every file.

use std::time::Duration;

use resq::{Database, Synchronous, sql};

use crate::support::*;

/// Without statistics SQLite takes the index on both `kind`s, which hold one value.
const SKEWED: &str = "
    CREATE TABLE IF NOT EXISTS events (kind, subkind, owner);
    CREATE INDEX IF NOT EXISTS by_owner ON events (owner);
    CREATE INDEX IF NOT EXISTS by_kind ON events (kind, subkind);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 500)
    INSERT INTO events SELECT 0, 0, i FROM n";

fn reader_knows_the_skew(db: &Database) -> bool {
    let plan =
        "EXPLAIN QUERY PLAN SELECT * FROM events WHERE kind = 0 AND subkind = 0 AND owner = 1";
    let (.., detail): (i64, i64, i64, String) = sql(plan).fetch_one(db).wait().unwrap();
    detail.contains("by_owner")
}

#[test]
fn new_statistics_reach_the_readers_however_they_are_gathered() -> resq::Result<()> {
    let ways: [fn(&Database) -> resq::Result<()>; 5] = [
        |db| sql("ANALYZE").execute(db).wait().map(drop),
        |db| {
            sql("PRAGMA optimize = 0x10002")
                .execute(db)
                .wait()
                .map(drop)
        },
        |db| db.execute_script("BEGIN; ANALYZE events; COMMIT").wait(),
        |db| {
            db.with_connection(|raw| raw.execute_batch("ANALYZE"))
                .wait()
        },
        |db| {
            let mut tx = db.begin().wait()?;
            sql("ANALYZE").execute(&mut tx).wait()?;
            tx.commit().wait()
        },
    ];
    for gather in ways {
        let db = open(builder().readers(1));
        // The first ANALYZE creates its tables, which every connection notices anyway.
        db.execute_script(format!("ANALYZE; {SKEWED}")).wait()?;
        assert!(!reader_knows_the_skew(&db));
        gather(&db)?;
        assert!(reader_knows_the_skew(&db));
        assert_eq!(
            number(
                &db,
                "SELECT count(*) FROM sqlite_schema WHERE type = 'view'"
            ),
            0
        );
    }
    Ok(())
}

#[test]
fn one_setting_keeps_statistics_current_and_wakes_no_stream_in_vain() -> resq::Result<()> {
    let (log, db) = (
        log(),
        open(builder().optimize_every(Duration::from_millis(2))),
    );
    db.execute_script(SKEWED).wait()?;
    eventually(|| reader_knows_the_skew(&db));

    let mut count = sql("SELECT count(*) FROM events").subscribe::<i64>(&db);
    assert_eq!(*count.blocking_next().unwrap()?, [500]);
    let looks = || log.lines_with("sql=\"optimize\"").len();
    let after_looks = || {
        let before = looks();
        eventually(|| looks() > before + 5);
        db.background().execute_script("").wait().unwrap();
        db.stats().stream_runs
    };
    assert_eq!(after_looks(), after_looks());
    db.close().wait()
}

#[test]
fn that_setting_also_finds_the_statistics_of_another_program() -> Result<(), resq::BoxError> {
    let (_folder, path) = new_path();
    let other = resq::rusqlite::Connection::open(&path)?;
    // The table's size is right, so `PRAGMA optimize` sees no need to correct the rest.
    let misleading = "DELETE FROM sqlite_stat4;
        UPDATE sqlite_stat1 SET stat = iif(idx = 'by_kind', '500 1 1', '500 500')";
    other.execute_batch(&format!("{SKEWED}; ANALYZE; {misleading}"))?;
    let settings = Database::builder().optimize_every(Duration::from_millis(2));
    let db = settings.readers(1).open(&path).wait()?;
    // This is queued behind the first look at the statistics.
    db.background().execute_script("").wait()?;
    assert!(!reader_knows_the_skew(&db));
    other.execute_batch("ANALYZE")?;
    eventually(|| reader_knows_the_skew(&db));
    Ok(db.close().wait()?)
}

#[test]
fn pragmas_reach_attached_files_but_do_not_mark_them_as_the_main_one() -> resq::Result<()> {
    let (_folder, extra) = new_path();
    let settings = builder().attach("extra", extra).pragma("page_size", 8192);
    let db = open(
        settings
            .pragma("cache_size", -123)
            .pragma("user_version", 7),
    );
    let pragma = |name: &str| number(&db, &format!("PRAGMA {name}"));
    let attached = ["extra.page_size", "extra.cache_size", "extra.user_version"];
    assert_eq!(
        (attached.map(pragma), pragma("user_version")),
        ([8192, -123, 0], 7)
    );
    Ok(())
}

#[test]
fn syncs_go_through_the_drives_cache_where_the_system_needs_to_be_asked() {
    for (synchronous, commits) in [(Synchronous::Normal, 0), (Synchronous::Full, 1)] {
        let db = open(builder().synchronous(synchronous));
        assert_eq!(number(&db, "PRAGMA fullfsync"), commits);
        assert_eq!(number(&db, "PRAGMA checkpoint_fullfsync"), 1);
    }
}

#[test]
fn the_writer_does_not_stay_in_exclusive_locking_mode() -> resq::Result<()> {
    const LOCK: &str = "PRAGMA locking_mode = EXCLUSIVE";
    let db = open(builder().busy_timeout(Duration::ZERO));
    let lend = db.with_connection(|raw| raw.query_row(LOCK, [], |_| Ok(())));
    for (index, call) in [db.execute_script(LOCK), lend].into_iter().enumerate() {
        call.wait()?;
        add_team(&db, &index.to_string()).wait()?;
    }
    sql(LOCK).execute(&db).wait()?;
    add_team(&db, "2").wait()?;
    assert_eq!(teams(&db), ["0", "1", "2"]);
    Ok(())
}

#[test]
fn statistics_are_not_read_again_under_a_transactions_full_text_writes() -> resq::Result<()> {
    let db = database();
    db.execute_script("CREATE VIRTUAL TABLE words USING fts5(word); ANALYZE")
        .wait()?;
    let add = |word| sql("INSERT INTO words VALUES (?)").bind(word);
    let mut tx = db.begin().wait()?;
    add("apple").execute(&mut tx).wait()?;
    let endless = sql(format!("{NUMBERS} SELECT count(*) FROM n"));
    let endless = endless.timeout(std::time::Duration::from_millis(50));
    assert_eq!(
        kind(endless.fetch_one::<i64>(&mut tx).wait()),
        resq::ErrorKind::Timeout
    );
    add("pear").execute(&mut tx).wait()?;
    let matches = "SELECT count(*) FROM words WHERE words MATCH 'apple OR pear'";
    assert_eq!(number(&mut tx, matches), 2);
    tx.commit().wait()?;
    assert_eq!(number(&db, matches), 2);
    Ok(())
}
