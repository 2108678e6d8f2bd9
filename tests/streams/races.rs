//! Commits that land at awkward moments, and streams that compete for connections.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

use resq::{Database, Subscription, sql};

use crate::fixture::{Fixture, next, wait, wait_until};
use crate::gate::Gate;

const ADD: &str = "UPDATE messages SET seen = seen + 1 WHERE id = 1";

pub fn seen(db: &Database) -> Subscription<i64> {
    let seen = live!(i64, r#"SELECT seen AS "seen!" FROM messages WHERE id = 1"#);
    seen.one().subscribe(db)
}

fn gated(db: &Database, id: i64) -> Subscription<i64> {
    let seen = sql("SELECT gate(seen) FROM messages WHERE id = ?").bind(id);
    seen.live().one().subscribe(db)
}

fn with_gate() -> (Fixture, Gate) {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder().readers(4)));
    (db, gate)
}

#[track_caller]
fn reach(subscription: &mut Subscription<i64>, value: i64) {
    while next(subscription) != value {}
}

/// Runs `test` while another thread commits as fast as it can. It is told the count so far.
pub fn under_steady_writes(db: &Fixture, test: impl FnOnce(&AtomicI64)) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let (is_over, commits) = (AtomicBool::new(false), AtomicI64::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                sql(ADD).execute(&**db).wait().unwrap();
                commits.fetch_add(1, SeqCst);
            }
        });
        let _stop = Stop(&is_over);
        test(&commits);
    });
}

#[test]
fn a_commit_during_the_first_run_is_not_lost() {
    let (db, gate) = with_gate();
    gate.shut();
    let mut seen = gated(&db, 1);
    gate.wait_for(1);
    db.write(ADD);
    gate.open();
    reach(&mut seen, 1);
}

#[test]
fn a_commit_during_a_later_run_is_not_lost() {
    let (db, gate) = with_gate();
    let mut seen = gated(&db, 1);
    assert_eq!(next(&mut seen), 0);
    gate.shut();
    db.write(ADD);
    gate.wait_for(1);
    db.write(ADD);
    gate.open();
    reach(&mut seen, 2);
}

#[test]
fn a_commit_just_after_subscribing_is_not_lost() {
    let db = Fixture::new();
    for count in 1..200 {
        let mut seen = seen(&db);
        sql(ADD).execute(&*db).wait().unwrap();
        reach(&mut seen, count);
    }
}

#[test]
fn a_transaction_that_wrote_before_anyone_subscribed_is_not_lost() {
    let db = Fixture::new();
    let mut tx = wait(db.begin()).unwrap();
    wait(sql(ADD).execute(&mut tx)).unwrap();
    let mut seen = seen(&db);
    assert_eq!(next(&mut seen), 0);
    wait(sql("DELETE FROM rooms").execute(&mut tx)).unwrap();
    wait(tx.commit()).unwrap();
    assert_eq!(next(&mut seen), 1);
}

#[test]
fn a_key_changed_before_its_stream_began_is_not_lost() {
    let db = Fixture::new();
    let mut other = seen(&db);
    next(&mut other);
    let mut tx = wait(db.begin()).unwrap();
    wait(sql("UPDATE inbox SET owner = 5").execute(&mut tx)).unwrap();
    let mut ids = live!(i64, "SELECT id FROM inbox WHERE owner = 1").subscribe(&db);
    assert_eq!(next(&mut ids), [1]);
    wait(tx.commit()).unwrap();
    assert!(next(&mut ids).is_empty());
}

#[test]
fn a_late_subscriber_does_not_get_a_run_that_began_before_its_write() {
    let (db, gate) = with_gate();
    gate.shut();
    let _first = gated(&db, 1);
    gate.wait_for(1);
    db.write(ADD);
    let mut late = gated(&db, 1);
    gate.open();
    assert_eq!(next(&mut late), 1);
}

#[test]
fn a_late_subscriber_never_starts_from_an_old_result() {
    let db = Fixture::new();
    let _first = seen(&db);
    under_steady_writes(&db, |commits| {
        for _ in 0..300 {
            let returned = commits.load(SeqCst);
            assert!(next(&mut seen(&db)) >= returned);
        }
    });
}

#[test]
fn steady_writes_starve_no_stream_and_items_come_in_order() {
    let db = Fixture::new();
    let mut seen = seen(&db);
    under_steady_writes(&db, |_| {
        let items: Vec<_> = (0..100).map(|_| next(&mut seen)).collect();
        assert!(items.is_sorted_by(|a, b| a < b), "{items:?}");
    });
}

#[test]
fn writes_that_share_a_commit_all_reach_their_streams() {
    let db = Fixture::new();
    let count = |owner| live!(i64, "SELECT count(*) FROM outbox WHERE owner = ?", owner);
    let mut streams: Vec<_> = (0..16).map(|n| count(n).one().subscribe(&db)).collect();
    streams.iter_mut().for_each(|s| assert_eq!(next(s), 0));
    let tx = wait(db.begin()).unwrap();
    std::thread::scope(|scope| {
        for owner in 0..16 {
            let insert = sql("INSERT INTO outbox (owner) VALUES (?)").bind(owner);
            scope.spawn(|| wait(insert.execute(&*db)).unwrap());
        }
        wait_until(|| db.stats().queued_writes == 16);
        drop(tx);
    });
    assert!(db.stats().shared_commits > 0);
    streams.iter_mut().for_each(|s| assert_eq!(next(s), 1));
}

#[test]
fn slow_streams_hold_up_neither_other_streams_nor_reads() {
    let (db, gate) = with_gate();
    let mut older = seen(&db);
    assert_eq!(next(&mut older), 0);
    gate.shut();
    // As many as there are readers; `sum` makes them slow for SQLite too.
    let slow = "WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
                SELECT gate(sum(i)) FROM n";
    let start = |first| sql(slow).bind(first).subscribe::<i64>(&db);
    let mut slow: Vec<_> = (0..4).map(start).collect();
    gate.wait_for(2);

    let mut newer = live!(i64, "SELECT count(*) FROM users").subscribe(&db);
    assert_eq!(next(&mut newer), [3]);
    for count in 1..20 {
        db.write(ADD);
        assert_eq!(next(&mut older), count);
        let read = sql("SELECT seen FROM messages WHERE id = 1").fetch_one::<i64>(&*db);
        assert_eq!(wait(read).unwrap(), count);
    }
    gate.open();
    slow.iter_mut().for_each(|s| assert_eq!(next(s).len(), 1));
}

#[test]
fn a_quick_stream_that_turns_endless_holds_up_no_other() {
    let db = Fixture::new();
    let counting = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n
                        WHERE (SELECT seen FROM messages WHERE id = 1) > 0)
                    SELECT count(*) FROM n";
    let (mut endless, mut seen) = (sql(counting).subscribe::<i64>(&db), seen(&db));
    assert_eq!(next(&mut endless), [1]);
    for count in 1..20 {
        db.write(ADD);
        reach(&mut seen, count);
    }
    // Dropping it stops its run, or this would never return.
    drop(endless);
    wait(db.close()).unwrap();
}

#[test]
fn streams_start_while_snapshots_hold_every_reader() {
    let db = Fixture::with(Database::builder().readers(1));
    let _snapshot = wait(db.snapshot()).unwrap();
    let mut seen = seen(&db);
    assert_eq!(next(&mut seen), 0);
    db.write(ADD);
    assert_eq!(next(&mut seen), 1);
}
