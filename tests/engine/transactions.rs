//! Transactions, savepoints and snapshots.

use std::time::Duration;

use resq::{ErrorKind, sql};

use crate::support::*;

const DEFERRED: &str =
    "CREATE TABLE members (team INTEGER REFERENCES teams DEFERRABLE INITIALLY DEFERRED)";

#[tokio::test]
async fn a_transaction_reads_its_own_writes_and_hides_them_until_it_commits() -> resq::Result<()> {
    let db = database();
    let mut tx = db.begin().await?;
    add_team(&mut tx, "red").await?;
    assert_eq!(teams(&mut tx), ["red"]);
    assert!(teams(&db).is_empty());
    tx.commit().await?;
    assert_eq!(teams(&db), ["red"]);
    Ok(())
}

#[tokio::test]
async fn only_committed_levels_of_a_nested_transaction_are_kept() -> resq::Result<()> {
    let db = database();
    let mut tx = db.begin().await?;
    add_team(&mut tx, "outer").await?;

    let mut dropped = tx.begin().await?;
    let mut inner = dropped.begin().await?;
    add_team(&mut inner, "committed into a dropped one").await?;
    inner.commit().await?;
    drop(dropped);

    let mut kept = tx.begin().await?;
    add_team(&mut kept, "kept").await?;
    let mut undone = kept.begin().await?;
    add_team(&mut undone, "rolled back").await?;
    undone.rollback().await?;
    kept.commit().await?;
    tx.commit().await?;
    assert_eq!(teams(&db), ["outer", "kept"]);
    Ok(())
}

#[tokio::test]
async fn a_leaked_nested_transaction_is_not_committed() -> resq::Result<()> {
    let db = database();
    let mut tx = db.begin().await?;
    add_team(&mut tx, "outer").await?;
    let mut leaked = tx.begin().await?;
    add_team(&mut leaked, "leaked").await?;
    std::mem::forget(leaked);
    tx.commit().await?;
    assert_eq!(teams(&db), ["outer"]);
    db.close().await
}

#[test]
fn a_failed_statement_leaves_its_transaction_usable() -> resq::Result<()> {
    let db = database();
    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "a").wait()?;
    assert!(add_team(&mut tx, "a").wait().is_err());
    assert_eq!(kind(tx.execute_script("COMMIT").wait()), ErrorKind::Misuse);
    add_team(&mut tx, "b").wait()?;
    tx.commit().wait()?;
    assert_eq!(teams(&db), ["a", "b"]);
    Ok(())
}

#[test]
fn after_sqlite_rolls_back_nothing_more_runs_on_the_transaction() -> resq::Result<()> {
    let db = database();
    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "a").wait()?;
    let mut nested = tx.begin().wait()?;
    let fatal = sql("INSERT OR ROLLBACK INTO teams (name) VALUES ('a')");
    assert!(fatal.execute(&mut nested).wait().is_err());
    let insert = "INSERT INTO teams (name) VALUES ('b')";
    for later in [
        kind(nested.commit().wait()),
        kind(sql(insert).execute(&mut tx).wait()),
        kind(sql(insert).fetch_all::<i64>(&mut tx).wait()),
        kind(sql("SELECT 1").execute(&mut tx).wait()),
        kind(tx.batch([sql(insert)]).wait()),
        kind(tx.execute_script(insert).wait()),
        kind(tx.with_connection(|raw| raw.execute(insert, [])).wait()),
        kind(tx.begin().wait()),
    ] {
        assert_eq!(later, ErrorKind::RolledBack);
    }
    assert_eq!(kind(tx.commit().wait()), ErrorKind::RolledBack);
    add_team(&db, "c").wait()?;
    assert_eq!(teams(&db), ["c"]);
    Ok(())
}

#[test]
fn a_commit_that_fails_rolls_back() -> resq::Result<()> {
    let db = database();
    db.execute_script(DEFERRED).wait()?;
    let mut tx = db.begin().wait()?;
    tx.execute_script("INSERT INTO members VALUES (9)").wait()?;
    assert_eq!(kind(tx.commit().wait()), ErrorKind::ForeignKeyViolation);
    add_team(&db, "red").wait()?;
    assert_eq!(number(&db, "SELECT count(*) FROM members"), 0);
    Ok(())
}

#[test]
fn returning_reports_success_only_once_committed() -> resq::Result<()> {
    let db = database();
    db.execute_script(DEFERRED).wait()?;
    let orphan = || sql("INSERT INTO members VALUES (9) RETURNING team");
    for failure in [
        kind(orphan().fetch_one::<i64>(&db).wait()),
        kind(orphan().fetch::<i64>(&db).blocking_next().unwrap()),
        kind(orphan().fetch_json(&db).wait()),
        kind(orphan().execute(&db).wait()),
    ] {
        assert_eq!(failure, ErrorKind::ForeignKeyViolation);
    }
    let undecodable = sql("INSERT INTO members VALUES (NULL) RETURNING team");
    assert_eq!(
        kind(undecodable.fetch_one::<i64>(&db).wait()),
        ErrorKind::Decode
    );
    assert_eq!(number(&db, "SELECT count(*) FROM members"), 0);
    Ok(())
}

#[test]
fn a_transaction_left_open_is_rolled_back_and_reported() -> resq::Result<()> {
    let db = database();
    let script = "BEGIN; INSERT INTO teams VALUES (1, 'lost')";
    for call in [
        db.execute_script(script),
        db.with_connection(|raw| raw.execute_batch(script)),
    ] {
        let error = call.wait().unwrap_err();
        assert!(error.to_string().contains("left open"), "{error}");
    }
    let failing = db.execute_script(format!("{script}; nonsense; COMMIT"));
    assert_eq!(kind(failing.wait()), ErrorKind::Sqlite);
    add_team(&db, "kept").wait()?;
    assert_eq!(teams(&db), ["kept"]);
    Ok(())
}

#[test]
fn ending_a_transaction_through_its_raw_connection_is_reported() -> resq::Result<()> {
    let db = database();
    let mut tx = db.begin().wait()?;
    let ended = tx.with_connection(|raw| raw.execute_batch("COMMIT")).wait();
    assert_eq!(kind(ended), ErrorKind::Misuse);
    Ok(())
}

#[tokio::test]
async fn writing_past_ones_own_transaction_times_out_and_names_the_cause() -> resq::Result<()> {
    let db = open(builder().wait_timeout(Duration::from_millis(20)));
    let mut tx = db.begin().await?;
    for error in [
        add_team(&db, "async").await.unwrap_err(),
        add_team(&db, "blocking").wait().unwrap_err(),
        db.begin().await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert!(error.to_string().contains("`&mut tx`"), "{error}");
    }
    add_team(&mut tx, "kept").await?;
    tx.commit().await?;
    add_team(&db, "later").await?;
    assert_eq!(teams(&db), ["kept", "later"]);
    Ok(())
}

#[test]
fn a_snapshot_keeps_the_state_of_its_start_and_blocks_no_write() -> resq::Result<()> {
    let db = database();
    add_team(&db, "before").wait()?;
    let mut snapshot = db.snapshot().wait()?;
    add_team(&db, "after").wait()?;
    assert_eq!(kind(add_team(&mut snapshot, "x").wait()), ErrorKind::Misuse);
    assert_eq!(teams(&mut snapshot), ["before"]);
    assert_eq!(teams(&db), ["before", "after"]);
    Ok(())
}

#[test]
fn reads_time_out_when_idle_holders_have_every_reader() -> resq::Result<()> {
    let db = open(builder().readers(2).wait_timeout(Duration::from_millis(20)));
    let _snapshot = db.snapshot().wait()?;
    let mut rows = sql(format!("{NUMBERS} SELECT i FROM n")).fetch::<i64>(&db);
    rows.blocking_next().unwrap()?;
    let error = sql("SELECT 1").execute(&db).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert!(error.to_string().contains("every reader"), "{error}");
    Ok(())
}

#[test]
fn waiting_behind_a_holder_that_is_at_work_has_no_limit() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().readers(1).wait_timeout(Duration::from_millis(1)));
    std::thread::scope(|scope| {
        let fetch = || sql("SELECT gate() WHERE gate() = 0").fetch::<i64>(&db);
        scope.spawn(move || assert!(fetch().blocking_next().is_none()));
        gate.await_arrivals(1);
        let behind = sql("SELECT 1").timeout(Duration::from_millis(50));
        let error = behind.execute(&db).wait().unwrap_err();
        gate.open();
        assert!(error.to_string().contains("its deadline"), "{error}");
    });
    Ok(())
}

#[tokio::test]
async fn with_no_patience_an_idle_database_still_answers() -> resq::Result<()> {
    let db = open(builder().wait_timeout(Duration::ZERO));
    let _snapshot = db.snapshot().await?;
    for number in 0..20 {
        add_team(&db, &number.to_string()).await?;
    }
    assert_eq!(teams(&db).len(), 20);
    Ok(())
}

#[test]
fn a_full_text_flush_is_not_taken_for_an_insert() -> resq::Result<()> {
    let db = database();
    let schema =
        "CREATE VIRTUAL TABLE search USING fts4(body); INSERT INTO teams VALUES (1, 'red');
        CREATE TRIGGER note AFTER INSERT ON teams BEGIN INSERT INTO users (name) VALUES ('x'); END";
    db.execute_script(schema).wait()?;
    let mut tx = db.begin().wait()?;
    sql("INSERT INTO search VALUES ('words')")
        .execute(&mut tx)
        .wait()?;
    let ignored = sql("INSERT INTO teams VALUES (1, 'red') ON CONFLICT DO NOTHING");
    assert_eq!(ignored.execute(&mut tx).wait()?.last_insert_rowid, None);
    Ok(())
}

#[test]
fn a_write_that_fails_at_its_own_commit_is_named() -> resq::Result<()> {
    let db = database();
    db.execute_script(DEFERRED).wait()?;
    let text = "INSERT INTO members VALUES (404) RETURNING team";
    let error = sql(text).fetch_one::<i64>(&db).wait().unwrap_err();
    assert_eq!(
        (error.kind(), error.sql()),
        (ErrorKind::ForeignKeyViolation, Some(text))
    );
    Ok(())
}
