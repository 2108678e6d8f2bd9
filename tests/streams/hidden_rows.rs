//! The rows on which SQLite's update hook is silent: those of a WITHOUT ROWID table, and the
//! victims of REPLACE. Temporary triggers report them, and must never be in a program's way.

use resq::sql;

use crate::fixture::{Fixture, wait, wait_until};
use crate::precision::Streams;
use crate::probe::Probe;

fn shares() -> Streams {
    let mut streams = Streams::of(
        (1..=5).map(|owner| checked!("SELECT name FROM shares WHERE owner = ?", owner)),
    );
    assert_eq!(
        streams.runs("INSERT INTO shares VALUES (1, 'a', 1, 1), (2, 'a', 2, 2)"),
        2
    );
    streams
}

fn teams() -> Streams {
    Streams::of((1..=5).map(|team| checked!("SELECT name FROM users WHERE team = ?", team)))
}

fn triggers(db: &Fixture) -> i64 {
    let mut writer = wait(db.begin()).unwrap();
    wait(sql("SELECT count(*) FROM temp.sqlite_schema").fetch_one(&mut writer)).unwrap()
}

#[test]
fn a_row_without_a_rowid_wakes_the_streams_of_its_old_and_new_values() {
    let mut streams = shares();
    assert_eq!(streams.precision(), ["shares:owner"]);
    assert_eq!(
        streams.runs("UPDATE shares SET owner = 3 WHERE folder = 1"),
        2
    );
    assert_eq!(
        streams.runs("UPDATE shares SET name = 'A' WHERE folder = 1"),
        1
    );
    assert_eq!(
        streams.runs("UPDATE shares SET folder = 3, owner = 4 WHERE folder = 1"),
        2
    );
    assert_eq!(streams.runs("DELETE FROM shares WHERE folder = 2"), 1);
}

#[test]
fn a_key_is_reported_as_it_is_stored() {
    let in_folder = |folder| checked!("SELECT name FROM shares WHERE folder = ?", folder);
    let mut streams = Streams::of([7, 8, 9].map(in_folder));
    assert_eq!(
        streams.runs("INSERT INTO shares VALUES ('7', 'a', 1, 1)"),
        1
    );
    assert_eq!(streams.runs("UPDATE shares SET folder = '8.0'"), 2);
}

#[test]
fn run_time_sql_needs_no_triggers() {
    let mut streams = Streams::of([Probe::run_time("SELECT name FROM shares")]);
    assert_eq!(streams.runs("INSERT INTO shares VALUES (1, 'a', 1, 1)"), 1);
    assert_eq!(triggers(&streams.db), 0);
}

#[test]
fn replace_wakes_the_streams_of_its_victims() {
    let mut streams = teams();
    assert_eq!(
        streams.runs("REPLACE INTO users (name, handle) VALUES ('Eve', 'CY')"),
        1
    );
    assert_eq!(
        streams.runs("REPLACE INTO users VALUES (1, 'Ada', 'ada', 2, NULL)"),
        2
    );
    assert_eq!(
        streams.runs("UPDATE OR REPLACE users SET handle = 'bea' WHERE id = 1"),
        2
    );
    assert_eq!(streams.runs("UPDATE OR REPLACE users SET bio = 'new'"), 0);
    assert_eq!(streams.runs("INSERT INTO claims VALUES ('bea')"), 1);

    let mut streams = shares();
    assert_eq!(streams.runs("REPLACE INTO shares VALUES (1, 'A', 3, 2)"), 3);
}

#[test]
fn a_victim_is_found_by_a_key_that_its_rival_held_only_for_a_moment() {
    let mut streams = teams();
    streams.runs("REPLACE INTO users (id, name) VALUES (4, 'Eve')");
    let take = |handle| sql("UPDATE OR REPLACE users SET handle = ? WHERE id = 4").bind(handle);
    assert_eq!(
        streams.runs_of(|db| _ = wait(db.batch([take("cy"), take("eve")])).unwrap()),
        1
    );
}

#[test]
fn a_victim_that_cannot_be_found_wakes_every_stream_of_its_table() {
    let mut streams = shares();
    assert_eq!(
        streams.runs("REPLACE INTO shares VALUES (7, 'b', 3, NULL)"),
        5
    );

    let mut streams = teams();
    streams.runs("CREATE UNIQUE INDEX partial ON users (bio) WHERE users.team = 2 -- a note");
    streams.runs("UPDATE users SET bio = 'x'");
    assert_eq!(
        streams.runs("REPLACE INTO users (name, team, bio) VALUES ('Eve', 2, 'x')"),
        1
    );
    streams.runs("CREATE UNIQUE INDEX folded ON users (lower(name))");
    assert_eq!(streams.runs("REPLACE INTO users (name) VALUES ('EVE')"), 5);
}

#[test]
fn a_transaction_is_precise_from_the_second_one_on() {
    let mut streams = teams();
    let replace = |handle| {
        let write = sql("REPLACE INTO users (name, handle) VALUES ('Eve', ?)").bind(handle);
        |db: &Fixture| _ = wait(db.batch([write])).unwrap()
    };
    assert_eq!(streams.runs_of(replace("ada")), 5);
    assert_eq!(streams.runs_of(replace("bea")), 1);
}

#[test]
fn the_triggers_go_with_the_last_stream_of_their_table() {
    let Streams { db, followers } = shares();
    assert_eq!(triggers(&db), 3);
    drop(followers);
    wait_until(|| triggers(&db) == 0);
}

#[test]
fn the_triggers_do_not_hinder_a_change_of_schema() {
    let mut streams = teams();
    streams.runs("CREATE UNIQUE INDEX one_bio ON users (bio)");
    streams.runs("REPLACE INTO users (name) VALUES ('Eve')");
    assert_eq!(triggers(&streams.db), 2);
    streams.runs_of(|db| db.script("DROP INDEX one_bio; ALTER TABLE users DROP COLUMN bio"));
}

#[test]
fn another_connection_can_redefine_or_drop_a_table_that_has_them() {
    let mut streams = shares();
    let redefine =
        "DROP TABLE shares; CREATE TABLE shares (id PRIMARY KEY, name, owner) WITHOUT ROWID";
    streams.db.foreign().execute_batch(redefine).unwrap();
    streams.runs("INSERT INTO shares VALUES (1, 'a', 1)");
    streams.runs("INSERT INTO shares VALUES (2, 'b', 1)");
    assert_eq!(triggers(&streams.db), 0);

    let mut streams = shares();
    assert_eq!(triggers(&streams.db), 3);
    streams
        .db
        .foreign()
        .execute_batch("DROP TABLE shares")
        .unwrap();
    streams.runs("DELETE FROM inbox WHERE id = 1");
    streams.runs("ALTER TABLE outbox RENAME TO shares");
    assert_eq!(triggers(&streams.db), 0);
}

#[test]
fn a_unique_index_that_another_connection_adds_hides_no_victim() {
    let mut streams = teams();
    streams.runs("REPLACE INTO users (name) VALUES ('Eve')");
    let index = "CREATE UNIQUE INDEX one_name ON users (name)";
    streams.db.foreign().execute_batch(index).unwrap();
    for name in ["Ada", "Bea", "Cy"] {
        streams.runs(&format!("REPLACE INTO users (name) VALUES ('{name}')"));
    }
}
