//! What a subscriber receives, and in what shapes.

use std::time::{Duration, Instant};

use resq::{Change, Database, ErrorKind, sql};

use crate::fixture::{Fixture, next, ready, wait};
use crate::gate::Gate;

pub fn name_of_ada() -> resq::LiveQuery<String, String> {
    live!(String, "SELECT name FROM users WHERE id = 1").one()
}

pub fn rename(db: &Fixture, name: &str) {
    db.write(&format!("UPDATE users SET name = '{name}' WHERE id = 1"));
}

#[test]
fn a_slow_consumer_skips_to_the_newest_and_never_sees_a_repeat() {
    let db = Fixture::new();
    let (mut slow, mut quick) = (name_of_ada().subscribe(&db), name_of_ada().subscribe(&db));
    assert_eq!([next(&mut slow), next(&mut quick)], ["Ada", "Ada"]);
    let mut pass_through = |names: [&str; 2]| {
        for name in names {
            rename(&db, name);
            assert_eq!(next(&mut quick), name);
        }
    };
    pass_through(["Eve", "Ada"]);
    assert!(ready(&mut slow).is_none());
    pass_through(["Eve", "Fay"]);
    assert_eq!(next(&mut slow), "Fay");
}

#[test]
fn a_burst_of_commits_during_a_run_costs_one_more_run() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder()));
    gate.shut();
    let mut seen = sql("SELECT gate(seen) FROM messages WHERE id = 1").subscribe::<i64>(&db);
    gate.wait_for(1);
    (0..50).for_each(|_| db.write("UPDATE messages SET seen = seen + 1"));
    gate.open();
    while next(&mut seen) != [50] {}
    assert_eq!(db.stats().stream_runs, 2);
}

#[test]
fn one_and_optional_follow_the_first_row() {
    let db = Fixture::new();
    let body = || live!(String, r#"SELECT body AS "body!" FROM outbox ORDER BY id"#);
    let (mut one, mut optional) = (
        body().one().subscribe(&db),
        body().optional().subscribe(&db),
    );
    let error = wait(one.next()).unwrap().unwrap_err();
    assert_eq!(
        (error.kind(), next(&mut optional)),
        (ErrorKind::NoRows, None)
    );
    db.write("INSERT INTO outbox (body) VALUES ('a'), ('b')");
    assert_eq!(
        (next(&mut one), next(&mut optional)),
        ("a".into(), Some("a".into()))
    );
}

#[test]
fn an_error_is_one_item_and_the_stream_goes_on() {
    let db = Fixture::new();
    let mut name = name_of_ada().subscribe(&db);
    assert_eq!(next(&mut name), "Ada");
    db.write("UPDATE users SET name = x'00' WHERE id = 1");
    assert_eq!(
        wait(name.next()).unwrap().unwrap_err().kind(),
        ErrorKind::Decode
    );
    db.write("UPDATE users SET name = x'01' WHERE id = 1");
    wait(name_of_ada().subscribe(&db).next())
        .unwrap()
        .unwrap_err();
    assert!(ready(&mut name).is_none());
    rename(&db, "Ada");
    assert_eq!(next(&mut name), "Ada");
}

#[test]
fn a_stream_on_a_missing_table_starts_when_the_table_does() {
    let db = Fixture::new();
    let mut values = sql("SELECT a FROM later").subscribe::<i64>(&db);
    let error = wait(values.next()).unwrap().unwrap_err();
    assert!(error.to_string().contains("no such table"), "{error}");
    db.write("CREATE TABLE later AS SELECT 1 AS a");
    assert_eq!(next(&mut values), [1]);
    assert!(!values.watching().unwrap().every_commit);
}

#[test]
fn a_statement_that_writes_is_an_error_and_does_not_run() {
    let db = Fixture::new();
    for text in [
        "DELETE FROM inbox RETURNING id",
        "PRAGMA user_version = 3",
        "BEGIN",
    ] {
        let item = wait(sql(text).subscribe::<i64>(&db).next()).unwrap();
        assert_eq!(item.unwrap_err().kind(), ErrorKind::Misuse, "{text}");
    }
    let left = sql("SELECT count(*) FROM inbox").fetch_one::<i64>(&*db);
    assert_eq!(wait(left).unwrap(), 2);
}

#[test]
fn a_new_subscriber_to_an_impure_query_gets_a_new_run() {
    let db = Fixture::new();
    let subscribe = || sql("SELECT random()").subscribe::<i64>(&db);
    let mut first = subscribe();
    assert_ne!(next(&mut first), next(&mut subscribe()));
}

#[test]
fn diffs_turn_each_list_into_the_next() {
    let db = Fixture::new();
    let users = live!((i64, String), "SELECT id, name FROM users ORDER BY name");
    let (mut diffs, mut list) = (users.subscribe(&db).diffs(|user| user.0), Vec::new());
    let mut changes = || {
        let diff = wait(diffs.next()).unwrap().unwrap();
        diff.apply(&mut list);
        assert_eq!(*diff.after(), list);
        diff.changes().to_vec()
    };
    assert_eq!(changes(), [0, 1, 2].map(|to| Change::Inserted { to }));
    rename(&db, "Zoe");
    let (from, to) = (0, 2);
    assert_eq!(
        changes(),
        [Change::Moved { from, to }, Change::Updated { from, to }]
    );
    db.write("DELETE FROM users WHERE name = 'Cy'");
    assert_eq!(changes(), [Change::Removed { from: 1 }]);
}

#[test]
fn a_diffs_json_carries_only_the_changed_rows() {
    let db = Fixture::new();
    let users = live!("SELECT id, name FROM users ORDER BY name");
    let mut diffs = users.subscribe(&db).diffs(|user| user.id);
    wait(diffs.next());
    db.script(
        "BEGIN; UPDATE users SET name = 'Zoe' WHERE id = 1;
         INSERT INTO users (id, name) VALUES (4, 'Al'), (5, 'Di'); COMMIT",
    );
    wait(diffs.next());
    db.script(
        "BEGIN; UPDATE users SET name = 'Yan' WHERE id = 4; DELETE FROM users WHERE id = 5;
         INSERT INTO users (id, name) VALUES (6, 'Al'); COMMIT",
    );
    let diff = wait(diffs.fresh()).unwrap().clone();
    let expected = serde_json::json!({"len": 5, "changes": [
        {"op": "removed", "from": 3},
        {"op": "inserted", "to": 0, "row": {"id": 6, "name": "Al"}},
        {"op": "moved", "from": 0, "to": 3},
        {"op": "updated", "from": 0, "to": 3, "row": {"id": 4, "name": "Yan"}},
    ]});
    assert_eq!(serde_json::to_value(diff).unwrap(), expected);
}

#[test]
fn a_live_query_can_be_fetched_once_on_any_executor() {
    let db = Fixture::new();
    let mut tx = wait(db.begin()).unwrap();
    wait(sql("DELETE FROM users").execute(&mut tx)).unwrap();
    assert_eq!(wait(name_of_ada().fetch_once(&*db)).unwrap(), "Ada");
    let error = wait(name_of_ada().fetch_once(&mut tx)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoRows);
    let write = sql("DELETE FROM inbox RETURNING id").live::<i64>();
    let error = wait(write.fetch_once(&mut tx)).unwrap_err();
    assert_eq!((error.kind(), db.stats().streams), (ErrorKind::Misuse, 0));
}

#[test]
fn the_parts_of_a_tuple_come_from_one_snapshot() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder()));
    gate.shut();
    let list = sql("SELECT gate(id) FROM inbox").live::<i64>();
    let total = live!(i64, "SELECT count(*) FROM inbox").one();
    // The interval keeps the first item in place until it has been read.
    let name = name_of_ada().min_interval(Duration::MAX);
    let mut all = db.subscribe((list, total, name));
    gate.wait_for(1);
    db.write("INSERT INTO inbox (owner) VALUES (1)");
    gate.open();
    let (list, total, _) = next(&mut all);
    assert_eq!((list.len(), total), (2, 2));
}

#[test]
fn a_change_to_any_part_runs_a_tuple() {
    let db = Fixture::new();
    let total = live!(i64, "SELECT count(*) FROM inbox").one();
    let mut both = db.subscribe((total, name_of_ada()));
    assert_eq!(next(&mut both), (2, "Ada".into()));
    db.write("INSERT INTO inbox (owner) VALUES (1)");
    assert_eq!(next(&mut both), (3, "Ada".into()));
    rename(&db, "Eve");
    assert_eq!(next(&mut both), (3, "Eve".into()));
}

#[test]
fn a_minimum_interval_holds_runs_back_but_not_a_new_subscriber() {
    let db = Fixture::new();
    let paced = || name_of_ada().min_interval(Duration::MAX).subscribe(&db);
    let (mut held, mut free) = (paced(), name_of_ada().subscribe(&db));
    assert_eq!([next(&mut held), next(&mut free)], ["Ada", "Ada"]);
    for name in ["Eve", "Fay", "Gus"] {
        rename(&db, name);
        assert_eq!(next(&mut free), name);
    }
    assert!(ready(&mut held).is_none());
    assert_eq!([next(&mut paced()), next(&mut held)], ["Gus", "Gus"]);
}

/// The scheduler's own tests cover the interval; this one covers the driver's alarm.
#[test]
fn the_end_of_an_interval_wakes_the_streams_thread() {
    let db = Fixture::without_polling();
    let (interval, started) = (Duration::from_millis(50), Instant::now());
    let mut name = name_of_ada().min_interval(interval).subscribe(&db);
    assert_eq!(next(&mut name), "Ada");
    rename(&db, "Eve");
    assert_eq!(next(&mut name), "Eve");
    assert!(started.elapsed() >= interval);
}

#[test]
fn close_gives_the_last_state_and_ends_every_stream() {
    let db = Fixture::new();
    let mut paced = name_of_ada().min_interval(Duration::MAX).subscribe(&db);
    assert_eq!(next(&mut paced), "Ada");
    rename(&db, "Eve");
    let unread = name_of_ada().subscribe(&db);
    wait(db.close()).unwrap();
    for mut name in [paced, unread] {
        assert_eq!(name.blocking_next().unwrap().unwrap(), "Eve");
        assert!(wait(name.next()).is_none());
    }
    assert!(wait(name_of_ada().subscribe(&db).next()).is_none());
}

#[test]
fn a_subscription_keeps_its_database_open() {
    let owner = Fixture::new();
    let mut name = name_of_ada().subscribe(&wait(Database::open(owner.path())).unwrap());
    assert_eq!(next(&mut name), "Ada");
    rename(&owner, "Eve");
    assert_eq!(next(&mut name), "Eve");
}
