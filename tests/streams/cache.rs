//! What `fetch_cached` keeps, and when it stops trusting it.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use resq::{Database, Value, sql};

use crate::fixture::{Fixture, wait, wait_until};
use crate::gate::Gate;
use crate::other_process::OtherProcess;
use crate::probe::{Outcome, Probe};

const RENAME: &str = "UPDATE users SET name = 'Eve'";

fn name_of_ada() -> Probe {
    checked!("SELECT name FROM users WHERE id = 1")
}

fn text(text: &str) -> Outcome {
    Some(vec![Value::Text(text.into())].into())
}

fn is_hit(db: &Database, probe: &Probe) -> bool {
    let hits = db.stats().read_cache_hits;
    assert_eq!(probe.cached(db), probe.fresh(db));
    db.stats().read_cache_hits > hits
}

#[test]
fn a_result_is_kept_on_its_second_sighting() {
    let (db, name) = (Fixture::new(), name_of_ada());
    let calls = [(); 4].map(|()| (is_hit(&db, &name), db.stats().read_cache_entries));
    assert_eq!(calls, [(false, 0), (false, 1), (true, 1), (true, 1)]);
    assert_eq!(db.stats().read_cache_misses, 2);
}

#[test]
fn arguments_and_row_types_have_their_own_results() {
    let db = Fixture::new();
    let echo = |value: &Value| sql("SELECT ?").bind(value.clone());
    let values = [
        Value::Integer(1),
        Value::Real(1.0),
        Value::Text("1".into()),
        Value::Blob(b"1".into()),
    ];
    for _ in 0..4 {
        for value in &values {
            assert_eq!(
                wait(echo(value).fetch_cached::<Value>(&*db)).unwrap()[0],
                *value
            );
        }
        assert_eq!(
            wait(echo(&values[0]).fetch_cached::<bool>(&*db)).unwrap(),
            [true]
        );
    }
    assert_eq!(db.stats().read_cache_entries, 5);
}

#[test]
fn a_write_retires_only_the_results_that_read_its_table() {
    let (db, name) = (Fixture::new(), name_of_ada());
    assert!(name.warm(&db));
    db.write("DELETE FROM inbox");
    assert!(is_hit(&db, &name));
    db.write(RENAME);
    assert_eq!([(); 2].map(|()| is_hit(&db, &name)), [false, true]);
}

#[test]
fn at_most_256_rows_are_kept() {
    let db = Fixture::new();
    let numbers = |rows| {
        Probe::run_time(format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows}) SELECT i FROM n"
        ))
    };
    assert!(numbers(256).warm(&db));
    assert!(!numbers(257).warm(&db));
}

#[test]
fn the_budget_evicts_the_least_recently_used() {
    let budget = 64 << 10;
    let db = Fixture::with(Database::builder().read_cache_bytes(budget));
    let blob = |bytes| Probe::run_time(format!("SELECT zeroblob({bytes})"));
    let favourite = blob(4000);
    assert!(favourite.warm(&db));
    for bytes in 4001..4100 {
        assert!(blob(bytes).warm(&db) && is_hit(&db, &favourite));
        let stats = db.stats();
        assert!((stats.read_cache_entries * 4000..=budget).contains(&stats.read_cache_bytes));
    }
    assert!(!is_hit(&db, &blob(4001)));
    assert!(!blob(budget).warm(&db));
}

#[test]
fn a_budget_of_zero_turns_it_off() {
    let db = Fixture::with(Database::builder().read_cache_bytes(0));
    assert!(!name_of_ada().warm(&db));
}

#[test]
fn impure_statements_are_never_answered_from_memory() {
    let db = Fixture::with(Gate::default().install(Database::builder()));
    db.write("CREATE VIEW dice AS SELECT random() AS roll");
    let impure = [
        "SELECT random()",
        "SELECT roll FROM dice",
        "SELECT id FROM users ORDER BY RANDOM()",
        "SELECT randomblob(4)",
        "SELECT CURRENT_TIMESTAMP",
        "SELECT DateTime('now')",
        "SELECT unixepoch()",
        "SELECT gate(1)",
        "SELECT count(*) FROM dbstat",
        "INSERT INTO inbox (owner) VALUES (1) RETURNING owner",
    ];
    for probe in impure.map(Probe::run_time) {
        let _stream = probe.follow(&db);
        assert!(probe.cached(&db).is_some() && !probe.warm(&db), "{probe:?}");
    }
    let pure = [
        "SELECT upper(name) || coalesce(bio, '') FROM users WHERE name LIKE 'a%'",
        "SELECT json_group_array(id) ->> 0 FROM users",
        "SELECT row_number() OVER () FROM users",
        "SELECT value FROM json_each('[1]')",
    ];
    for probe in pure.map(Probe::run_time) {
        assert!(probe.warm(&db), "{probe:?}");
    }
}

#[test]
fn transactions_and_snapshots_read_afresh_and_leave_nothing() {
    let (db, name) = (
        Fixture::new(),
        Probe::run_time("SELECT name FROM users WHERE id = 1"),
    );
    let read = || sql(name.sql());
    assert!(name.warm(&db));
    let (mut snapshot, mut tx) = (wait(db.snapshot()).unwrap(), wait(db.begin()).unwrap());
    wait(sql(RENAME).execute(&mut tx)).unwrap();
    for _ in 0..3 {
        assert_eq!(wait(read().fetch_cached(&mut tx)).ok(), text("Eve"));
        assert_eq!(name.cached(&db), text("Ada"));
    }
    wait(tx.commit()).unwrap();
    for _ in 0..3 {
        assert_eq!(name.cached(&db), text("Eve"));
        assert_eq!(wait(read().fetch_cached(&mut snapshot)).ok(), text("Ada"));
    }
}

#[test]
fn a_transaction_that_wrote_before_anything_was_cached_retires_it() {
    let (db, name) = (Fixture::new(), name_of_ada());
    let mut tx = wait(db.begin()).unwrap();
    wait(sql(RENAME).execute(&mut tx)).unwrap();
    name.warm(&db);
    assert_eq!(db.stats().read_cache_entries, 1);
    wait(tx.commit()).unwrap();
    assert_eq!(name.cached(&db), text("Eve"));
}

#[test]
fn an_own_commit_does_not_mask_a_foreign_one() {
    let own_writes = [
        "UPDATE teams SET name = name",
        "UPDATE teams SET name = 'none' WHERE id = 99",
        "UPDATE teams SET name = 'changed'",
    ];
    for own in own_writes {
        let (db, name) = (Fixture::new(), name_of_ada());
        assert!(name.warm(&db));
        db.foreign().execute_batch(RENAME).unwrap();
        db.write(own);
        assert_eq!(name.cached(&db), text("Eve"), "{own}");
    }
}

#[test]
fn a_foreign_commit_counts_while_the_writer_sits_in_a_transaction() {
    let (db, name) = (Fixture::new(), name_of_ada());
    assert!(name.warm(&db));
    db.foreign().execute_batch(RENAME).unwrap();
    let _tx = wait(db.begin()).unwrap();
    (0..4).for_each(|_| assert_eq!(name.cached(&db), text("Eve")));
}

#[test]
fn an_active_stream_answers_but_only_while_it_is_current() {
    let db = Fixture::without_polling();
    let held_back = live!(Value, "SELECT name FROM users WHERE id = 1").min_interval(Duration::MAX);
    let mut stream = held_back.subscribe(&db);
    wait(stream.next()).unwrap().unwrap();
    assert!(is_hit(&db, &name_of_ada()));
    assert_eq!(db.stats().read_cache_entries, 0);
    db.write(RENAME);
    assert_eq!(name_of_ada().cached(&db), text("Eve"));

    let team = checked!("SELECT name FROM teams WHERE id = 1");
    let _follower = team.follow(&db);
    assert!(is_hit(&db, &team));
    db.foreign()
        .execute_batch("UPDATE teams SET name = 'pink'")
        .unwrap();
    assert_eq!(team.cached(&db), text("pink"));
}

#[test]
fn a_closed_database_answers_nothing() {
    let (db, name) = (Fixture::new(), name_of_ada());
    assert!(name.warm(&db));
    let _follower = name.follow(&db);
    wait(db.close()).unwrap();
    assert_eq!(name.cached(&db), None);
}

/// Reads throughout `commit`'s run. Every other commit waits for a hit, so that there is a result
/// to go stale; the rest race with the reads.
fn assert_no_stale_read(db: &Fixture, mut commit: impl FnMut(&str) + Send) {
    let returned = AtomicI64::new(0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for count in 1..=200 {
                let hits = db.stats().read_cache_hits;
                wait_until(|| count % 2 == 0 || db.stats().read_cache_hits > hits);
                commit(&format!("UPDATE messages SET seen = {count}"));
                returned.store(count, SeqCst);
            }
        });
        while !writer.is_finished() {
            let least = returned.load(SeqCst);
            let seen = sql("SELECT seen FROM messages WHERE id = 1").fetch_cached::<i64>(&**db);
            let seen = seen.wait().unwrap()[0];
            assert!(seen >= least, "read {seen} after commit {least}");
        }
    });
}

#[test]
fn no_read_is_stale_while_another_process_commits() {
    let db = Fixture::new();
    let mut other = OtherProcess::start(db.path());
    assert_no_stale_read(&db, |sql| other.run(sql));
}

#[test]
fn no_read_is_stale_while_another_thread_commits() {
    let db = Fixture::new();
    assert_no_stale_read(&db, |sql| db.write(sql));
}

#[test]
fn a_change_that_a_rows_own_equality_overlooks_is_still_read() {
    #[derive(resq::Row)]
    struct User {
        id: i64,
        name: String,
    }

    impl PartialEq for User {
        fn eq(&self, other: &Self) -> bool {
            self.id == other.id
        }
    }

    let db = Fixture::without_polling();
    let ada = || sql("SELECT id, name FROM users WHERE id = 1");
    let mut first = ada().subscribe::<User>(&db);
    wait(first.next()).unwrap().unwrap();
    db.write(RENAME);
    wait_until(|| db.stats().stream_runs == 2);
    assert_eq!(
        wait(ada().fetch_cached::<User>(&*db)).unwrap()[0].name,
        "Eve"
    );
    let mut second = ada().subscribe::<User>(&db);
    assert_eq!(wait(second.next()).unwrap().unwrap()[0].name, "Eve");
    assert_eq!(
        wait(ada().fetch_cached::<User>(&*db)).unwrap()[0].name,
        "Eve"
    );
}

#[test]
fn a_common_table_beside_a_virtual_one_is_kept_but_an_undeclared_table_is_not() {
    let db = Fixture::without_polling();
    for (from, is_kept) in [
        ("mine, json_each('[1]')", true),
        ("mine, pragma_table_list", false),
        ("mine, dbstat", false),
    ] {
        let text =
            format!("WITH mine AS (SELECT DISTINCT name FROM users) SELECT count(*) FROM {from}");
        let hits = db.stats().read_cache_hits;
        for _ in 0..8 {
            wait(sql(&text).fetch_cached::<i64>(&*db)).unwrap();
        }
        assert_eq!(db.stats().read_cache_hits > hits, is_kept, "{from}");
    }
}

const GATED_NAME: &str = "SELECT name FROM users WHERE id = 1 AND name > '' COLLATE gated";

#[test]
fn a_commit_during_a_read_retires_its_result() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder()));
    let name = Probe::run_time(GATED_NAME);
    // The second call is the one whose result is kept.
    assert_eq!(name.cached(&db), text("Ada"));
    gate.shut();
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(name.cached(&db), text("Ada")));
        gate.wait_for(1);
        db.write(RENAME);
        gate.open();
    });
    assert_eq!(db.stats().read_cache_entries, 1);
    assert_eq!(name.cached(&db), text("Eve"));
}

#[test]
fn a_stream_does_not_answer_with_a_run_that_a_commit_overtook() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder().poll_interval(Duration::MAX)));
    // With a stream open, the commit is published as a change to just its table.
    let mut other = sql("SELECT 1").live::<Value>().subscribe(&db);
    wait(other.next()).unwrap().unwrap();
    // Begun first, or on a busy machine the run could borrow the writer and hold it at the gate.
    let mut transaction = wait(db.begin()).unwrap();
    gate.shut();
    let held_back = sql(GATED_NAME).live::<Value>().min_interval(Duration::MAX);
    let mut stream = held_back.subscribe(&db);
    gate.wait_for(1);
    wait(sql(RENAME).execute(&mut transaction)).unwrap();
    wait(transaction.commit()).unwrap();
    gate.open();
    assert_eq!(wait(stream.next()).unwrap().ok(), text("Ada"));
    assert_eq!(Probe::run_time(GATED_NAME).cached(&db), text("Eve"));
}
