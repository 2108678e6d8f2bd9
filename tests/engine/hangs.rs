//! Ways in which a call could wait for ever, or for much longer than it was allowed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, OnceLock};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use resq::rusqlite::functions::FunctionFlags;
use resq::{Builder, Database, ErrorKind, sql};

use crate::support::*;

/// A database with the SQL function `inner()`, which gives the kind of the error of `call`.
fn with_inner_call(
    builder: Builder,
    call: impl Fn(&Database) -> resq::Result<()> + Send + Sync + 'static,
) -> Database {
    let (own, call) = (Arc::new(OnceLock::new()), Arc::new(call));
    let shared = Arc::clone(&own);
    let db = open(builder.on_connect(move |connection| {
        let (own, call) = (Arc::clone(&shared), Arc::clone(&call));
        connection.create_scalar_function("inner", 0, FunctionFlags::SQLITE_UTF8, move |_| {
            Ok(format!(
                "{:?}",
                call(own.get().unwrap()).map_err(|error| error.kind())
            ))
        })
    }));
    own.get_or_init(|| db).clone()
}

fn inner(db: &Database) -> resq::Call<'static, String> {
    sql("SELECT `inner`()").fetch_one(db)
}

#[test]
fn a_call_that_needs_the_writer_fails_at_once_on_the_writers_own_thread() -> resq::Result<()> {
    let calls: [fn(&Database) -> resq::Result<()>; 6] = [
        |db| add_team(db, "inner").wait().map(drop),
        |db| futures_executor::block_on(add_team(&db.background(), "inner")).map(drop),
        |db| add_team(db, "inner").start().wait().map(drop),
        |db| db.begin().wait().map(drop),
        |db| db.checkpoint().wait(),
        |db| db.close().wait(),
    ];
    for call in calls {
        let db = with_inner_call(builder().wait_timeout(HANG), call);
        let lend = || {
            let own = db.clone();
            db.with_connection(move |_| Ok(call(&own)))
        };
        for result in [lend().wait()?, futures_executor::block_on(lend())?] {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Misuse);
            assert!(error.to_string().contains("inside `with_connection`"));
        }
        sql("INSERT INTO teams (name) VALUES (`inner`())")
            .execute(&db)
            .wait()?;
        assert_eq!(teams(&db), ["Err(Misuse)"]);
        db.close().wait()?;
    }
    Ok(())
}

#[test]
fn a_call_that_another_connection_can_serve_or_that_is_only_started_goes_ahead() -> resq::Result<()>
{
    let db = with_inner_call(builder(), |db| add_team(db, "red").wait().map(drop));
    assert_eq!(inner(&db).wait()?, "Ok(())");
    let own = db.clone();
    let lend = db.with_connection(move |_| Ok((add_team(&own, "blue").start(), teams(&own))));
    let (started, seen) = lend.wait()?;
    started.wait()?;
    assert_eq!(seen, ["red"]);
    assert_eq!(teams(&db), ["red", "blue"]);
    db.close().wait()
}

#[test]
fn reads_inside_functions_on_every_reader_fail_and_do_not_wait_for_each_other() -> resq::Result<()>
{
    let read = |db: &Database| sql("SELECT 1").execute(db).wait().map(drop);
    let db = with_inner_call(builder().readers(1), read);
    assert_eq!(inner(&db).wait()?, "Err(Misuse)");
    db.close().wait()?;

    let (both, settings) = (Barrier::new(2), builder().readers(2));
    let db = with_inner_call(
        settings.wait_timeout(Duration::from_millis(20)),
        move |db| {
            both.wait();
            read(db)
        },
    );
    let [a, b] = [(); 2].map(|()| inner(&db).start());
    assert!([a.wait()?, b.wait()?].contains(&"Err(Timeout)".to_owned()));
    db.close().wait()
}

#[test]
fn close_gives_up_on_queued_transactions_once_one_has_sat_idle() -> resq::Result<()> {
    // Long enough that no call times out while the others are being queued.
    let db = open(builder().wait_timeout(Duration::from_secs(3)));
    let _idle = db.begin().wait()?;
    let queued = [(); 8].map(|()| start(db.begin()));
    let write = start(add_team(&db, "red"));
    db.close().wait()?;
    assert_eq!(
        queued.map(|begin| kind(begin.wait())),
        [ErrorKind::Closed; 8]
    );
    write.wait().map(drop)
}

#[test]
fn time_spent_queued_behind_a_foreign_lock_counts_towards_the_busy_timeout() -> resq::Result<()> {
    let (gate, (_folder, path)) = (Gate::default(), new_path());
    let settings = gate
        .add_to(builder())
        .busy_timeout(Duration::from_millis(30));
    let (db, other) = (settings.open(&path).wait()?, builder().open(&path).wait()?);
    let lock = other.begin().wait()?;
    let patience = || sql("PRAGMA busy_timeout").fetch_one::<i64>(&db);

    let blocker = gate.block_writer(&db);
    let begins = [(); 8].map(|()| db.begin().start());
    let of_the_next = patience().start();
    gate.open();
    blocker.wait()?;
    assert_eq!(begins.map(|begin| kind(begin.wait())), [ErrorKind::Busy; 8]);
    assert_eq!(of_the_next.wait()?, 0);
    drop(lock);
    assert_eq!(patience().start().wait()?, 30);

    let _lock = other.begin().wait()?;
    let (begin, longer) = (
        db.begin().start(),
        db.execute_script("PRAGMA busy_timeout = 777").start(),
    );
    assert_eq!(kind(begin.wait()), ErrorKind::Busy);
    longer.wait()?;
    assert_eq!(patience().wait()?, 777);
    Ok(())
}

#[test]
fn a_waker_that_panics_leaves_the_other_writes_of_its_commit_answered() -> resq::Result<()> {
    struct Panics(AtomicUsize);
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::SeqCst);
            panic!("in a waker");
        }
    }
    let (db, gate) = Gate::on(builder());
    let (blocker, panics) = (gate.block_writer(&db), Arc::new(Panics(0.into())));
    let mut first = start(add_team(&db, "red"));
    let waker = Waker::from(Arc::clone(&panics));
    assert!(
        std::pin::Pin::new(&mut first)
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    let mut second = add_team(&db, "blue").start();
    gate.open();
    eventually(|| second.finished().is_some());
    assert_eq!(panics.0.load(Ordering::SeqCst), 1);
    blocker.wait()?;
    db.close().wait()
}

#[test]
fn a_timeout_stops_a_count_that_is_one_instruction() -> resq::Result<()> {
    let db = open(builder().pragma("cache_size", 10));
    add_large_users(&db, 10_000).wait()?;
    // A try may end before the timer's thread gets a core. All together take too few of SQLite's
    // instructions for its own look at the clock.
    let counts = (0..60).map(|_| {
        let count = sql("SELECT count(*) FROM users NOT INDEXED").timeout(Duration::from_millis(1));
        count
            .fetch_one::<i64>(&db)
            .wait()
            .map_err(|error| error.kind())
    });
    assert!(
        counts
            .take_while(|count| *count != Err(ErrorKind::Timeout))
            .count()
            < 60
    );
    assert_eq!(number(&db, "SELECT count(*) FROM users"), 10_000);
    Ok(())
}

#[test]
fn waiting_for_a_started_close_on_one_of_its_connections_fails() -> resq::Result<()> {
    let db = database();
    let own = db.clone();
    let inner = db.with_connection(move |_| Ok(own.close().start().wait()));
    assert_eq!(kind(inner.wait()?), ErrorKind::Misuse);
    db.close().wait()
}

#[test]
fn a_background_write_times_out_behind_a_transaction_that_overtook_it() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().wait_timeout(Duration::from_millis(20)));
    let blocker = gate.block_writer(&db);
    let mut write = add_team(&db.background(), "red").start();
    let _idle = db.begin().start();
    gate.open();
    eventually(|| write.finished().map(kind) == Some(ErrorKind::Timeout));
    blocker.wait()
}
