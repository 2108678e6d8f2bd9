//! Commits by other connections and processes.

use std::time::Duration;

use resq::{Database, rusqlite, sql};

use crate::fixture::{Fixture, next, wait};
use crate::other_process::OtherProcess;

fn name_of_ada(db: &Database) -> resq::Subscription<String> {
    let name = live!(String, "SELECT name FROM users WHERE id = 1");
    name.one().subscribe(db)
}

#[test]
fn another_process_reaches_a_stream() {
    let db = Fixture::new();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    let mut other = OtherProcess::start(db.path());
    for new in ["Eve", "Fay", "Ada"] {
        other.run(&format!("UPDATE users SET name = '{new}' WHERE id = 1"));
        assert_eq!(next(&mut name), new);
    }
}

#[test]
fn another_process_reaches_a_stream_while_the_writer_sits_in_a_transaction() {
    // The slow poll lets BEGIN come between the commit and the next look.
    let db = Fixture::with(Database::builder().poll_interval(Duration::from_millis(200)));
    let mut other = OtherProcess::start(db.path());
    other.run("SELECT 1");
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    other.run("UPDATE users SET name = 'Eve' WHERE id = 1");
    let mut tx = wait(db.begin()).unwrap();
    wait(sql("UPDATE users SET name = 'uncommitted'").execute(&mut tx)).unwrap();
    assert_eq!(next(&mut name), "Eve");
}

#[test]
fn a_stream_begun_during_a_transaction_is_not_run_at_every_poll() {
    let db = Fixture::with(Database::builder().poll_interval(Duration::ZERO));
    let _tx = wait(db.begin()).unwrap();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    // Each of these takes the streams' thread through several passes.
    let visitors = 200;
    for id in 0..visitors {
        let visitor = live!(i64, "SELECT count(*) FROM teams WHERE id = ?", id);
        next(&mut visitor.subscribe(&db));
    }
    let extra_runs = db.stats().stream_runs - visitors as u64 - 1;
    assert!(extra_runs <= 2, "{extra_runs} extra runs");
}

#[test]
fn an_own_commit_does_not_pass_for_a_foreign_one() {
    let db = Fixture::without_polling();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    let rename = "UPDATE users SET name = 'Eve' WHERE id = 1";
    db.foreign().execute_batch(rename).unwrap();
    db.write("UPDATE teams SET name = name");
    assert_eq!(next(&mut name), "Eve");
}

#[test]
fn a_late_subscriber_starts_after_a_foreign_commit_that_no_poll_has_seen() {
    let db = Fixture::without_polling();
    let (mut first, foreign) = (name_of_ada(&db), db.foreign());
    assert_eq!(next(&mut first), "Ada");
    foreign
        .execute_batch("UPDATE users SET name = 'Eve'")
        .unwrap();
    assert_eq!(next(&mut name_of_ada(&db)), "Eve");

    foreign
        .execute_batch("UPDATE users SET name = 'Fay'")
        .unwrap();
    let _tx = wait(db.begin()).unwrap();
    assert_eq!(next(&mut name_of_ada(&db)), "Fay");
}

#[test]
fn a_read_only_database_follows_its_writer() {
    let owner = Fixture::new();
    let db = wait(Database::builder().read_only(true).open(owner.path())).unwrap();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    OtherProcess::start(db.path()).run("UPDATE users SET name = 'Eve'");
    assert_eq!(next(&mut name), "Eve");
    owner.write("UPDATE users SET name = 'Fay'");
    assert_eq!(next(&mut name), "Fay");
}

#[test]
fn a_read_only_file_that_is_not_in_wal_mode_is_followed_but_not_cached() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    let owner = rusqlite::Connection::open(&path).unwrap();
    let write = |sql| owner.execute_batch(sql).unwrap();
    write("CREATE TABLE users (id, name); INSERT INTO users VALUES (1, 'Ada')");
    let db = wait(Database::builder().read_only(true).open(&path)).unwrap();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    write("UPDATE users SET name = 'Eve'");
    assert_eq!(next(&mut name), "Eve");
    assert!(!crate::probe::Probe::run_time("SELECT name FROM users").warm(&db));

    write("UPDATE users SET name = 'Fay'");
    wait(db.close()).unwrap();
    assert_eq!(next(&mut name), "Fay");
}

/// Each visitor takes the streams' thread through a pass, and with no interval each pass polls.
fn extra_runs_during_polls(db: &Database) -> u64 {
    let (before, visitors) = (db.stats().stream_runs, 50);
    for id in 0..visitors {
        next(&mut sql("SELECT ?").bind(id).subscribe::<i64>(db));
    }
    db.stats().stream_runs - before - visitors as u64
}

#[test]
fn a_read_only_file_that_is_not_in_wal_mode_runs_nothing_while_idle() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    let owner = rusqlite::Connection::open(&path).unwrap();
    let write = |sql| owner.execute_batch(sql).unwrap();
    write("CREATE TABLE users (id, name); INSERT INTO users VALUES (1, 'Ada')");
    let builder = Database::builder()
        .read_only(true)
        .poll_interval(Duration::ZERO);
    let db = wait(builder.open(&path)).unwrap();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    assert_eq!(extra_runs_during_polls(&db), 0);
    write("UPDATE users SET name = 'Eve'");
    assert_eq!(next(&mut name), "Eve");
    wait(name.fresh()).unwrap();
    assert_eq!(extra_runs_during_polls(&db), 0);
}

#[test]
fn a_pause_holds_back_only_other_writers_commits() {
    let db = Fixture::with(Database::builder().poll_interval(Duration::ZERO));
    db.pause_polling();
    let (mut name, foreign) = (name_of_ada(&db), db.foreign());
    assert_eq!(next(&mut name), "Ada");
    db.write("UPDATE users SET name = 'Eve'");
    assert_eq!(next(&mut name), "Eve");
    foreign
        .execute_batch("UPDATE users SET name = 'Fay'")
        .unwrap();
    assert_eq!(wait(name.fresh()).unwrap(), "Fay");

    foreign
        .execute_batch("UPDATE users SET name = 'Gus'")
        .unwrap();
    for _ in 0..100 {
        wait(sql("SELECT 1").execute(&*db)).unwrap();
    }
    assert_eq!(name.latest().unwrap().unwrap(), "Fay");
    db.resume_polling();
    assert_eq!(next(&mut name), "Gus");
}

#[test]
fn close_delivers_a_foreign_commit_that_no_poll_has_seen() {
    let db = Fixture::without_polling();
    let mut name = name_of_ada(&db);
    assert_eq!(next(&mut name), "Ada");
    db.foreign()
        .execute_batch("UPDATE users SET name = 'Eve'")
        .unwrap();
    wait(db.close()).unwrap();
    assert_eq!(next(&mut name), "Eve");
}
