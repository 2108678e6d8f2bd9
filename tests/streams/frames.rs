//! What a user interface needs of a subscription: `fresh`, `latest`, `on_change` and `switch`.

use std::pin::pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::task::{Context, Waker};
use std::time::Duration;

use resq::{Change, Database, ErrorKind, LiveQuery, Subscription, sql};

use crate::delivery::{name_of_ada, rename};
use crate::fixture::{Fixture, HANG, next, ready, wait};
use crate::gate::Gate;
use crate::races::{seen, under_steady_writes};

fn name_of(id: i64) -> LiveQuery<String, String> {
    live!(String, "SELECT name FROM users WHERE id = :id").one()
}

/// Has a message for each call of the callback.
fn frames<V: Clone + 'static>(subscription: &mut Subscription<V>) -> Receiver<()> {
    let (repaint, frames) = mpsc::channel();
    subscription.on_change(move || _ = repaint.send(()));
    frames
}

/// Looks only when the callback says so, as an interface that repaints on demand does.
#[track_caller]
fn draw_until(subscription: &Subscription<String>, frames: &Receiver<()>, expected: &str) {
    loop {
        frames.recv_timeout(HANG).expect("no frame was asked for");
        if subscription
            .latest()
            .is_some_and(|name| name.unwrap() == expected)
        {
            return;
        }
    }
}

#[test]
fn fresh_runs_only_after_a_change_and_ignores_the_interval() {
    let db = Fixture::without_polling();
    let mut name = name_of_ada().min_interval(Duration::MAX).subscribe(&db);
    (0..3).for_each(|_| assert_eq!(wait(name.fresh()).unwrap(), "Ada"));
    db.write("UPDATE users SET name = 'Eve' WHERE id = 2");
    assert_eq!(name.fresh().wait().unwrap(), "Ada");
    assert_eq!(db.stats().stream_runs, 1);

    rename(&db, "Eve");
    assert_eq!(wait(name.fresh()).unwrap(), "Eve");
    assert_eq!(db.stats().stream_runs, 2);
    assert_eq!(name.latest().unwrap().unwrap(), "Eve");
    assert!(ready(&mut name).is_none());
}

#[test]
fn fresh_has_every_returned_write_and_nothing_older_follows() {
    let db = Fixture::new();
    let (mut seen, mut random) = (seen(&db), fastrand::Rng::with_seed(13));
    under_steady_writes(&db, |commits| {
        let mut last = 0;
        for _ in 0..600 {
            let (least, count) = match random.u8(..3) {
                0 => (last.max(commits.load(SeqCst)), wait(seen.fresh()).unwrap()),
                1 => (last, seen.latest().map_or(last, Result::unwrap)),
                _ => (last, next(&mut seen)),
            };
            assert!(count >= least, "{count} after {least}");
            last = count;
        }
    });
}

#[test]
fn an_outbox_read_with_fresh_uploads_each_row_once() {
    let db = Fixture::new();
    let mut outbox = live!(i64, "SELECT id FROM outbox ORDER BY id LIMIT 1")
        .optional()
        .subscribe(&db);
    (0..50).for_each(|_| db.write("INSERT INTO outbox (owner) VALUES (1)"));
    let mut uploaded = Vec::new();
    while let Some(id) = wait(outbox.fresh()).unwrap() {
        uploaded.push(id);
        db.write(&format!("DELETE FROM outbox WHERE id = {id}"));
    }
    assert_eq!(uploaded, Vec::from_iter(1..=50));
}

#[test]
fn a_dropped_fresh_loses_nothing() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder()));
    let mut seen = sql("SELECT gate(seen) FROM messages WHERE id = 1").subscribe::<i64>(&db);
    assert_eq!(next(&mut seen), [0]);
    gate.shut();
    db.write("UPDATE messages SET seen = 1");
    let cx = &mut Context::from_waker(Waker::noop());
    assert!(pin!(seen.fresh()).poll(cx).is_pending());
    assert_eq!(seen.latest().unwrap().unwrap(), [0]);
    gate.open();
    assert_eq!(next(&mut seen), [1]);
}

#[test]
fn errors_and_closing_reach_fresh_and_latest() {
    let db = Fixture::new();
    let mut nobody = name_of(9).subscribe(&db);
    assert_eq!(wait(nobody.fresh()).unwrap_err().kind(), ErrorKind::NoRows);
    let mut nan = sql("SELECT ?").bind(f64::NAN).subscribe::<f64>(&db);
    frames(&mut nan).recv_timeout(HANG).unwrap();
    assert_eq!(nan.latest().unwrap().unwrap_err().kind(), ErrorKind::Encode);
    assert_eq!(wait(nan.fresh()).unwrap_err().kind(), ErrorKind::Encode);

    let mut name = name_of_ada().subscribe(&db);
    wait(db.close()).unwrap();
    assert_eq!(wait(name.fresh()).unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(name.latest().unwrap().unwrap(), "Ada");
    name.switch(name_of(2));
    assert!(name.latest().is_none() && wait(name.next()).is_none());
}

#[test]
fn latest_never_predates_the_subscription_and_takes_nothing_from_next() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder()));
    let subscribe = || sql("SELECT gate(seen) FROM messages WHERE id = 1").subscribe::<i64>(&db);
    let mut first = subscribe();
    next(&mut first);
    gate.shut();
    db.write("UPDATE messages SET seen = 1");
    let mut late = subscribe();
    assert!(late.latest().is_none());
    gate.open();
    frames(&mut late).recv_timeout(HANG).unwrap();
    (0..2).for_each(|_| assert_eq!(late.latest().unwrap().unwrap(), [1]));
    assert_eq!(next(&mut late), [1]);
}

#[test]
fn on_change_follows_every_item_and_a_switch_until_it_is_replaced_or_dropped() {
    let db = Fixture::new();
    let mut name = name_of_ada().subscribe(&db);
    let first = frames(&mut name);
    draw_until(&name, &first, "Ada");
    rename(&db, "Eve");
    draw_until(&name, &first, "Eve");
    name.switch(name_of(2));
    draw_until(&name, &first, "Bea");

    let second = frames(&mut name);
    draw_until(&name, &second, "Bea");
    drop(name);
    for frames in [first, second] {
        let end = std::iter::repeat_with(|| frames.recv_timeout(HANG)).find_map(Result::err);
        assert_eq!(end, Some(RecvTimeoutError::Disconnected));
    }
}

#[test]
fn callbacks_that_block_or_panic_harm_nothing() {
    let db = Fixture::new();
    let (entered, entries) = mpsc::channel();
    let blocked: Vec<_> = (0..8)
        .map(|_| {
            let (entered, (release, released)) = (entered.clone(), mpsc::channel::<()>());
            let mut name = name_of_ada().subscribe(&db);
            name.on_change(move || _ = entered.send(()).map(|()| released.recv()));
            (name, release)
        })
        .collect();
    blocked
        .iter()
        .for_each(|_| entries.recv_timeout(HANG).unwrap());

    let (mut name, (repaint, frames)) = (name_of_ada().subscribe(&db), mpsc::channel());
    name.on_change(move || {
        let _ = repaint.send(());
        panic!("a faulty callback");
    });
    for new in ["Eve", "Fay", "Gus"] {
        rename(&db, new);
        draw_until(&name, &frames, new);
    }
    wait(db.close()).unwrap();
    assert!(entries.try_recv().is_err(), "calls overlapped");
}

#[test]
fn a_callback_may_use_the_database() {
    let db = Fixture::new();
    let (mut name, handle) = (name_of_ada().subscribe(&db), Database::clone(&db));
    let mut copies = live!(i64, "SELECT count(*) FROM outbox")
        .one()
        .subscribe(&db);
    name.on_change(move || {
        let mut other = name_of(2).subscribe(&handle);
        let insert =
            sql("INSERT INTO outbox (body) VALUES (?)").bind(other.fresh().wait().unwrap());
        insert.execute(&handle).wait().unwrap();
    });
    while next(&mut copies) == 0 {}
}

#[test]
fn no_item_of_the_old_query_follows_a_switch() {
    let db = Fixture::new();
    let tagged = |tag: i64| {
        let text = r#"SELECT ?, seen FROM messages WHERE id = 1"#;
        sql(text).bind(tag).live::<(i64, i64)>().one()
    };
    // Another subscriber keeps one of the queries running.
    let (_other, mut live) = (tagged(0).subscribe(&db), tagged(0).subscribe(&db));
    let mut random = fastrand::Rng::with_seed(5);
    under_steady_writes(&db, |commits| {
        for _ in 0..200 {
            let (tag, least) = (random.i64(0..3), commits.load(SeqCst));
            live.switch(tagged(tag));
            let is_right = |(given, count)| given == tag && count >= least;
            assert!(live.latest().is_none_or(|item| is_right(item.unwrap())));
            (0..random.u8(..3)).for_each(|_| assert!(is_right(next(&mut live))));
        }
    });
    assert!(db.stats().streams <= 2);
}

#[test]
fn a_switch_always_gives_an_item_and_recovers_from_a_bad_argument() {
    let db = Fixture::without_polling();
    let number = |value: f64| sql("SELECT ?").bind(value).live::<f64>().one();
    let mut live = number(1.0).subscribe(&db);
    assert_eq!(next(&mut live), 1.0);
    live.switch(number(1.0));
    assert_eq!((next(&mut live), db.stats().stream_runs), (1.0, 1));
    live.switch(number(f64::NAN));
    assert!(wait(live.next()).unwrap().is_err());
    live.switch(number(2.0));
    assert_eq!(next(&mut live), 2.0);
}

#[test]
fn diffs_go_on_from_the_last_rows_through_a_switch() {
    let db = Fixture::new();
    let first = |n: i64| live!("SELECT id, name FROM users ORDER BY id LIMIT :n");
    let mut diffs = first(1).subscribe(&db).diffs(|user| user.id);
    wait(diffs.next());
    // Neither the old query's change nor the first switch is ever taken.
    rename(&db, "Eve");
    diffs.switch(first(3));
    diffs.switch(first(2));
    let expected = [
        Change::Updated { from: 0, to: 0 },
        Change::Inserted { to: 1 },
    ];
    assert_eq!(wait(diffs.next()).unwrap().unwrap().changes(), expected);
    assert!(diffs.latest().is_none());
}
