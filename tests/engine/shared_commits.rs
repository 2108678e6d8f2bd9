//! Writes that wait together may share a commit, and must end as they would alone.

use std::time::Duration;

use resq::rusqlite::Connection;
use resq::{Call, Database, ErrorKind, sql};

use crate::support::*;

const SCHEMA: &str = "
    CREATE TABLE members (team INTEGER REFERENCES teams DEFERRABLE INITIALLY DEFERRED);
    CREATE TABLE typed (a INTEGER) STRICT;
    CREATE TABLE guarded (a CHECK (a <> 4));
    CREATE TRIGGER guard AFTER INSERT ON guarded BEGIN
        SELECT CASE new.a
            WHEN 1 THEN RAISE(ABORT, 'no') WHEN 2 THEN RAISE(FAIL, 'no')
            WHEN 3 THEN RAISE(ROLLBACK, 'no') END;
    END;";

/// `#` stands for a small number.
const WRITES: &[&str] = &[
    "INSERT INTO teams VALUES (#, 'a#')",
    "INSERT INTO teams (name) VALUES ('b#'), ('a#')",
    "INSERT OR FAIL INTO teams (name) VALUES ('c#'), ('a#')",
    "INSERT OR ROLLBACK INTO teams (name) VALUES ('d#'), ('a#')",
    "INSERT OR IGNORE INTO teams VALUES (#, 'e#')",
    "INSERT INTO teams (name) VALUES ('f#') RETURNING id",
    "INSERT INTO teams (name) VALUES ('g#') RETURNING name",
    "UPDATE teams SET name = name || '+' WHERE id = # RETURNING id",
    "DELETE FROM teams WHERE id = #",
    "INSERT INTO members VALUES (#)",
    "INSERT INTO members VALUES (#) RETURNING team",
    "DELETE FROM members",
    "INSERT INTO users (name, team) VALUES ('u', NULL), ('v', #)",
    "INSERT INTO users (id, name) VALUES (NULL, 'w'), ('not a rowid', 'x')",
    "INSERT INTO typed VALUES (#), ('not a number')",
    "INSERT INTO guarded VALUES (0), (#)",
    "VACUUM",
];

fn write(db: &Database, statement: &str) -> Box<dyn FnOnce() -> String> {
    fn outcome<T: std::fmt::Debug + 'static>(
        call: Call<'static, T>,
    ) -> Box<dyn FnOnce() -> String> {
        let call = start(call);
        Box::new(move || format!("{:?}", call.wait()))
    }
    if statement.contains("RETURNING") {
        outcome(sql(statement).fetch_one::<i64>(db))
    } else {
        outcome(sql(statement).execute(db))
    }
}

fn alone(db: &Database, statement: &str) -> String {
    if statement.contains("RETURNING") {
        format!("{:?}", sql(statement).fetch_one::<i64>(db).wait())
    } else {
        format!("{:?}", sql(statement).execute(db).wait())
    }
}

fn content(db: &Database) -> [String; 5] {
    ["teams", "users", "members", "typed", "guarded"].map(|table| {
        let json = sql(format!("SELECT * FROM {table}")).fetch_json(db);
        String::from_utf8(json.wait().unwrap()).unwrap()
    })
}

#[test]
fn each_write_ends_exactly_as_it_would_alone() -> resq::Result<()> {
    let (together, singly) = (database(), database());
    together.execute_script(SCHEMA).wait()?;
    singly.execute_script(SCHEMA).wait()?;
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let writes: Vec<_> = (0..random.usize(2..5))
            .map(|_| {
                let statement = random.choice(WRITES).unwrap();
                statement.replace('#', &random.u8(0..6).to_string())
            })
            .collect();
        let blocker = together.begin().wait()?;
        let queued: Vec<_> = writes.iter().map(|text| write(&together, text)).collect();
        drop(blocker);
        for (statement, outcome) in writes.iter().zip(queued) {
            assert_eq!(outcome(), alone(&singly, statement), "{writes:#?}");
        }
        assert_eq!(content(&together), content(&singly), "{writes:#?}");
    }
    assert!(together.stats().shared_commits > 30);
    assert_eq!(singly.stats().shared_commits, 0);
    Ok(())
}

#[test]
fn a_later_write_does_not_mend_a_deferred_foreign_key() -> resq::Result<()> {
    let db = database();
    db.execute_script(SCHEMA).wait()?;
    let blocker = db.begin().wait()?;
    let orphan = start(sql("INSERT INTO members VALUES (1)").execute(&db));
    let parent = start(add_team(&db, "red"));
    drop(blocker);
    assert_eq!(kind(orphan.wait()), ErrorKind::ForeignKeyViolation);
    assert_eq!(parent.wait()?.last_insert_rowid, Some(1));
    Ok(())
}

#[test]
fn no_write_returns_before_the_commit_that_it_shares() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder());
    let blocker = db.begin().wait()?;
    let mut first = start(add_team(&db, "red"));
    let duplicate = start(add_team(&db, "red"));
    let last = start(sql("INSERT INTO teams (name) VALUES (gate())").execute(&db));
    drop(blocker);
    gate.await_arrivals(1);
    assert!(!poll(&mut first) && teams(&db).is_empty());
    gate.open();
    first.wait()?;
    assert_eq!(teams(&db), ["red", "1"]);
    assert_eq!(kind(duplicate.wait()), ErrorKind::UniqueViolation);
    last.wait()?;
    let stats = db.stats();
    assert_eq!((stats.shared_commits, stats.shared_writes), (1, 3));
    Ok(())
}

#[test]
fn writes_that_wait_together_for_a_lock_fail_together() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().busy_timeout(Duration::from_millis(10)));
    let other = Connection::open(db.path()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let _blocker = gate.block_writer(&db);
    let writes = ["a", "b", "c"].map(|name| start(add_team(&db, name)));
    gate.open();
    for write in writes {
        let error = write.wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Busy);
        assert!(error.sql().unwrap().starts_with("INSERT"), "{error}");
    }
    assert_eq!(
        db.stats().prepared_statements,
        0,
        "none waited again by itself"
    );
    Ok(())
}

#[test]
fn a_lock_on_an_attached_file_fails_no_write_to_the_main_one() -> resq::Result<()> {
    let (_folder, side) = new_path();
    let settings = builder().busy_timeout(Duration::ZERO).attach("side", &side);
    let (db, gate) = Gate::on(settings);
    let other = Connection::open(&side).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let _busy = gate.block_writer(&db);
    let writes = ["red", "blue"].map(|name| start(add_team(&db, name)));
    gate.open();
    for write in writes {
        write.wait()?;
    }
    assert_eq!(teams(&db).len(), 2);
    Ok(())
}
