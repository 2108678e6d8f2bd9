//! Streams of closures, whose dependencies change from one run to the next.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use resq::{Database, ErrorKind, Observation, observe, sql};

use crate::delivery::{name_of_ada, rename};
use crate::fixture::{Fixture, next, wait};
use crate::gate::Gate;
use crate::races::under_steady_writes;

/// The name of the author of the first message.
fn author() -> Observation<String> {
    observe(async |tx| {
        let author = live!(
            i64,
            r#"SELECT author AS "author!" FROM messages WHERE id = 1"#
        );
        let id = author.one().fetch_once(&mut *tx).await?;
        live!(String, "SELECT name FROM users WHERE id = :id")
            .one()
            .fetch_once(tx)
            .await
    })
}

#[test]
fn it_runs_for_what_it_last_read_and_for_nothing_else() {
    let db = Fixture::without_polling();
    let mut name = author().subscribe(&db);
    assert_eq!(next(&mut name), "Ada");
    let mut after = |write: &str| {
        let runs = db.stats().stream_runs;
        db.write(write);
        (wait(name.fresh()).unwrap(), db.stats().stream_runs - runs)
    };
    assert_eq!(
        after("UPDATE users SET name = 'Eve' WHERE id = 1"),
        ("Eve".into(), 1)
    );
    assert_eq!(
        after("UPDATE users SET name = 'Fay' WHERE id = 2"),
        ("Eve".into(), 0)
    );
    assert_eq!(
        after("UPDATE messages SET author = 2 WHERE id = 1").0,
        "Fay"
    );
    assert_eq!(
        after("UPDATE users SET name = 'Gus' WHERE id = 1"),
        ("Fay".into(), 0)
    );
    db.write("UPDATE users SET name = 'Hal' WHERE id = 2");
    assert_eq!(next(&mut name), "Hal");
    let tables = name.watching().unwrap().tables;
    assert_eq!(
        Vec::from_iter(tables.iter().map(|table| &*table.name)),
        ["messages", "users"]
    );
}

#[test]
fn a_commit_to_what_it_has_yet_to_read_is_not_lost() {
    let gate = Gate::default();
    let db = Fixture::with(gate.install(Database::builder().poll_interval(Duration::MAX)));
    let subscribe = || {
        let gated = observe(async |tx| {
            let wait = sql("SELECT count(*) FROM teams WHERE name > '' COLLATE gated");
            wait.fetch_one::<i64>(&mut *tx).await?;
            name_of_ada().fetch_once(tx).await
        });
        gate.shut();
        let subscription = gated.subscribe(&db);
        gate.wait_for(1);
        subscription
    };
    let mut name = subscribe();
    rename(&db, "Eve");
    gate.open();
    while next(&mut name) != "Eve" {}
    drop(name);

    // Nor may `fresh` be answered by the run that the commit overtook.
    let mut name = subscribe();
    rename(&db, "Fay");
    let fresh = async {
        let open_later = async {
            name_of_ada().subscribe(&db).next().await;
            gate.open();
        };
        futures_util::future::join(name.fresh(), open_later).await.0
    };
    assert_eq!(wait(fresh).unwrap(), "Fay");
}

#[test]
fn its_queries_see_one_snapshot_and_items_come_in_order() {
    let db = Fixture::new();
    let twice = observe(async |tx| {
        let read = || sql("SELECT seen FROM messages WHERE id = 1");
        let first = read().fetch_one::<i64>(&mut *tx).await?;
        // A new argument in each run, so that it never stops reading something new.
        sql("SELECT ? FROM messages")
            .bind(first)
            .fetch_one::<i64>(&mut *tx)
            .await?;
        Ok((first, read().fetch_one::<i64>(tx).await?))
    });
    let (mut twice, mut random) = (twice.subscribe(&db), fastrand::Rng::with_seed(2));
    under_steady_writes(&db, |commits| {
        let mut last = 0;
        for _ in 0..150 {
            let (least, (first, second)) = match random.bool() {
                true => (last.max(commits.load(SeqCst)), wait(twice.fresh()).unwrap()),
                false => (last, next(&mut twice)),
            };
            assert!(
                first == second && first >= least,
                "{first}, {second} after {least}"
            );
            last = first;
        }
    });
}

#[test]
fn closures_of_one_type_do_not_share_and_can_join_a_tuple() {
    let db = Fixture::new();
    let name_of = |id: i64| {
        observe(async move |tx| {
            sql("SELECT name FROM users WHERE id = ?")
                .bind(id)
                .fetch_one::<String>(tx)
                .await
        })
    };
    let (mut ada, mut bea) = (name_of(1).subscribe(&db), name_of(2).subscribe(&db));
    assert_eq!([next(&mut ada), next(&mut bea)], ["Ada", "Bea"]);
    let mut both = db.subscribe((name_of(3), live!(i64, "SELECT count(*) FROM inbox").one()));
    assert_eq!(next(&mut both), ("Cy".into(), 2));
    db.write("DELETE FROM inbox");
    assert_eq!(next(&mut both), ("Cy".into(), 0));
    drop((ada, both));
    assert_eq!(db.stats().streams, 1);
}

#[test]
fn errors_and_panics_are_items_and_it_recovers() {
    let db = Fixture::new();
    let mut value = observe(async |tx| {
        match sql("SELECT a FROM later")
            .fetch_one::<i64>(&mut *tx)
            .await?
        {
            1 => panic!("a faulty closure"),
            2 => sql("DELETE FROM later").execute(tx).await.map(|_| 2),
            3 => Err(resq::Error::new(ErrorKind::Timeout, "its own timeout")),
            other => Ok(other),
        }
    })
    .subscribe(&db);
    wait(value.next()).unwrap().unwrap_err();
    db.write("CREATE TABLE later AS SELECT 1 AS a");
    for kind in [ErrorKind::Panic, ErrorKind::Misuse, ErrorKind::Timeout] {
        assert_eq!(wait(value.next()).unwrap().unwrap_err().kind(), kind);
        db.write("UPDATE later SET a = a + 1");
    }
    assert_eq!(next(&mut value), 4);
}

#[test]
fn closing_gives_its_last_state_and_never_one_made_of_an_interrupted_query() {
    let db = Fixture::with(Database::builder().wait_timeout(Duration::from_secs(1)));
    let mut name = author().min_interval(Duration::MAX).subscribe(&db);
    assert_eq!(next(&mut name), "Ada");
    let mut endless = observe(async |tx| {
        let quick = sql("SELECT 1").timeout(Duration::from_secs(3600));
        let _ = quick.fetch_one::<i64>(&mut *tx).await;
        let text =
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
        Ok(sql(text).fetch_one::<i64>(tx).await.unwrap_or(0))
    })
    .subscribe(&db);
    rename(&db, "Eve");
    wait(db.close()).unwrap();
    assert_eq!(next(&mut name), "Eve");
    assert_eq!(
        wait(endless.next()).unwrap().unwrap_err().kind(),
        ErrorKind::Timeout
    );
}
