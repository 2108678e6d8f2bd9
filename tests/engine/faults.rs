//! Dropped futures, deadlines, panics and passing faults of the disk.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use resq::rusqlite::functions::FunctionFlags;
use resq::rusqlite::{self, ffi};
use resq::{BoxError, Database, Decode, ErrorKind, Patching, SqlType, ValueRef, query, sql};

use crate::support::*;

const READERS: usize = 2;

/// Every reader can be taken at once, and the writer commits.
fn assert_pool_is_whole(db: &Database) {
    let snapshots = [(); READERS].map(|()| db.snapshot().wait().unwrap());
    let insert = query!("INSERT INTO users (name) VALUES ('probe')");
    let id = insert.execute(db).wait().unwrap().last_insert_rowid;
    drop(snapshots);
    assert_eq!(Some(number(db, "SELECT max(id) FROM users")), id);
}

/// Each step that commits adds a pair of teams.
async fn every_operation(db: &Database) -> resq::Result<()> {
    let half = || sql("INSERT INTO teams (name) VALUES (hex(randomblob(9)))");
    let pair = "INSERT INTO teams (name) VALUES (hex(randomblob(9))), (hex(randomblob(9)))";
    let read = || sql(format!("{NUMBERS} SELECT i FROM n LIMIT 30"));
    sql(pair).execute(db).await?;
    sql(format!("{pair} RETURNING id"))
        .fetch_one::<i64>(db)
        .await?;
    db.batch([half(), half()]).await?;
    db.execute_script(format!("BEGIN; {pair}; COMMIT")).await?;
    db.with_connection(|raw| raw.execute(pair, [])).await?;
    read().fetch_all::<i64>(db).await?;
    read().fetch_cached::<i64>(db).await?;
    let mut rows = read().fetch::<i64>(db);
    while rows.next().await.transpose()?.is_some() {}
    let mut snapshot = db.snapshot().await?;
    read().fetch_json(&mut snapshot).await?;
    drop(snapshot);

    let mut tx = db.begin().await?;
    half().execute(&mut tx).await?;
    let mut undone = tx.begin().await?;
    half().execute(&mut undone).await?;
    undone.rollback().await?;
    let mut nested = tx.begin().await?;
    nested.batch([half()]).await?;
    nested.commit().await?;
    tx.commit().await
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn a_future_dropped_at_any_point_is_harmless() {
    let db = open(builder().readers(READERS));
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5 {
        for polls in 1.. {
            let has_finished = {
                let mut work = pin!(every_operation(&db));
                (0..polls).any(|_| {
                    let woken = Arc::new(Woken::default());
                    let waker = Waker::from(Arc::clone(&woken));
                    let cx = &mut Context::from_waker(&waker);
                    let result = work.as_mut().poll(cx).map(Result::unwrap);
                    // So that the drop finds the call queued, running or finished.
                    match random.u8(..4) {
                        0 => {}
                        1 => std::thread::yield_now(),
                        _ => eventually(|| result.is_ready() || woken.0.load(SeqCst)),
                    }
                    result.is_ready()
                })
            };
            assert_pool_is_whole(&db);
            assert_eq!(teams(&db).len() % 2, 0, "dropped after {polls} polls");
            if has_finished {
                break;
            }
        }
    }
}

#[test]
fn a_dropped_write_never_starts_or_else_completes() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder());
    let insert = "INSERT INTO teams (name) SELECT i * gate() FROM n LIMIT 500";
    let running = start(sql(format!("{NUMBERS} {insert}")).execute(&db));
    gate.await_arrivals(1);
    drop((start(add_team(&db, "queued")), start(db.begin()), running));
    assert_eq!(db.stats().queued_writes, 0);
    gate.open();
    add_team(&db, "last").wait()?;
    assert_eq!(teams(&db).len(), 501);
    Ok(())
}

#[test]
fn dropping_a_long_read_interrupts_it_and_spares_its_transaction() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().readers(1));
    gate.open();
    let endless = || {
        sql(format!(
            "{NUMBERS} SELECT sum(iif(i = 1, gate(), 0)) FROM n"
        ))
    };
    let read = start(endless().execute(&db));
    gate.await_arrivals(1);
    drop(read);
    let longer = format!("{NUMBERS} SELECT max(i) FROM (SELECT i FROM n LIMIT 5000)");
    assert_eq!(
        sql(&longer).timeout(HANG).fetch_one::<i64>(&db).wait()?,
        5000
    );

    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "kept").wait()?;
    let read = start(endless().execute(&mut tx));
    gate.await_arrivals(2);
    drop(read);
    assert_eq!(number(&mut tx, &longer), 5000);
    tx.commit().wait()?;
    assert_eq!(teams(&db), ["kept"]);
    Ok(())
}

#[tokio::test]
async fn a_query_past_its_deadline_fails_and_writes_nothing() -> resq::Result<()> {
    let db = open(builder().readers(READERS));
    let endless = |rest| sql(format!("{NUMBERS} {rest}")).timeout(Duration::from_millis(10));
    let read = || endless("SELECT count(*) FROM n");
    let write = || endless("INSERT INTO teams (name) SELECT i FROM n");
    for failure in [
        kind(read().execute(&db).await),
        kind(read().execute(&db).wait()),
        kind(read().fetch::<i64>(&db).next().await.unwrap()),
        kind(write().execute(&db).await),
    ] {
        assert_eq!(failure, ErrorKind::Timeout);
    }
    let mut tx = db.begin().await?;
    add_team(&mut tx, "lost").await?;
    assert_eq!(kind(write().execute(&mut tx).wait()), ErrorKind::Timeout);
    assert_eq!(kind(tx.commit().await), ErrorKind::RolledBack);
    assert!(teams(&db).is_empty());
    assert_pool_is_whole(&db);
    Ok(())
}

struct Bomb;

impl SqlType for Bomb {
    type Stored = i64;
}

impl Decode for Bomb {
    fn decode(_: ValueRef<'_>) -> Result<Self, BoxError> {
        panic!("in a decoder")
    }
}

#[tokio::test]
async fn a_panic_in_the_programs_code_fails_that_call_only() -> resq::Result<()> {
    let db = open(builder().readers(READERS).on_connect(|raw| {
        let bomb = |_: &mut resq::rusqlite::functions::Context<'_>| -> resq::rusqlite::Result<i64> {
            panic!("in a function")
        };
        raw.create_scalar_function("bomb", 0, FunctionFlags::SQLITE_UTF8, bomb)
    }));
    let read = || query!(Bomb, "SELECT 1");
    let write = || {
        query!(
            Bomb,
            "INSERT INTO teams (name) VALUES ('lost') RETURNING id"
        )
    };
    for _ in 0..=READERS {
        let raw = db.with_connection::<()>(|raw| {
            raw.execute_batch("BEGIN; INSERT INTO teams (name) VALUES ('lost')")?;
            panic!("in a closure")
        });
        let function = sql("INSERT INTO teams (name) VALUES ('lost'), (bomb())");
        for failure in [
            kind(read().fetch_all(&db).await),
            kind(read().fetch_all(&db).wait()),
            kind(read().fetch(&db).next().await.unwrap()),
            kind(read().fetch_one(&mut db.snapshot().await?).await),
            kind(write().fetch_one(&db).await),
            kind(raw.await),
            kind(sql("SELECT bomb()").execute(&db).await),
            kind(function.execute(&db).await),
        ] {
            assert_eq!(failure, ErrorKind::Panic);
        }
    }
    let mut tx = db.begin().await?;
    add_team(&mut tx, "kept").await?;
    assert_eq!(kind(write().fetch_one(&mut tx).await), ErrorKind::Panic);
    tx.commit().await?;
    assert_eq!(teams(&db), ["kept"]);
    assert_pool_is_whole(&db);
    Ok(())
}

#[test]
fn a_panic_in_a_batchs_iterator_reaches_its_caller_and_rolls_back() {
    let db = open(builder().readers(READERS));
    let caller = db.clone();
    let thread = std::thread::spawn(move || {
        let mut tx = caller.begin().wait()?;
        add_team(&mut tx, "lost").wait()?;
        let names = ["a", "b"]
            .into_iter()
            .inspect(|name| assert_eq!(*name, "a"));
        let inserts = names.map(|name| query!("INSERT INTO teams (name) VALUES (:name)"));
        tx.batch(inserts).wait()
    });
    assert!(thread.join().is_err());
    assert_pool_is_whole(&db);
    assert!(teams(&db).is_empty());
}

#[test]
fn a_setup_that_fails_or_panics_fails_the_open() {
    let failing = builder().on_connect(|raw| raw.execute_batch("nonsense"));
    assert_eq!(kind(failing.open_temporary().wait()), ErrorKind::Sqlite);
    let panicking = builder().on_connect(|_| panic!("in a setup"));
    assert_eq!(kind(panicking.open_temporary().wait()), ErrorKind::Panic);
}

#[test]
fn a_panic_does_not_leave_foreign_keys_off() {
    let db = database();
    let rebuild = db.with_connection(|connection| -> resq::rusqlite::Result<()> {
        connection.execute_batch("PRAGMA foreign_keys = OFF; BEGIN")?;
        panic!("half-way")
    });
    assert_eq!(kind(rebuild.wait()), ErrorKind::Panic);
    let orphan = sql("INSERT INTO users (name, team) VALUES ('Ada', 404)");
    assert_eq!(
        kind(orphan.execute(&db).wait()),
        ErrorKind::ForeignKeyViolation
    );
}

#[test]
fn a_write_that_times_out_at_its_last_instruction_has_written_nothing() {
    let db = database();
    let insert = || query!("INSERT INTO users (name) VALUES ('Ada')").timeout(Duration::ZERO);
    // SQLite counts a statement's instructions over all its runs, so only some are interrupted.
    let results: Vec<_> = (0..3000).map(|_| insert().execute(&db).wait()).collect();
    let written = results.iter().flatten().count();
    assert!(written > 0 && written < results.len(), "{written}");
    assert_eq!(number(&db, "SELECT count(*) FROM users"), written as i64);
}

/// While the flag is set, `abs` fails as a read from the disk would, which also ends a snapshot.
fn with_failing_reads() -> (Database, Arc<AtomicBool>) {
    let is_failing = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&is_failing);
    let builder = builder().patching(Patching::Always).on_connect(move |raw| {
        let flag = Arc::clone(&flag);
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        raw.create_scalar_function("abs", 1, flags, move |call| {
            if flag.load(SeqCst) {
                let error = ffi::Error::new(ffi::SQLITE_IOERR_READ);
                return Err(rusqlite::Error::SqliteFailure(error, None));
            }
            call.get(0).map(i64::abs)
        })
    });
    let db = open(builder);
    add_team(&db, "red").wait().unwrap();
    (db, is_failing)
}

#[test]
fn a_maintained_stream_names_a_failed_read_and_recovers_with_no_write() {
    let (db, is_failing) = with_failing_reads();
    let mut ids = resq::stream!(i64, "SELECT abs(id) FROM teams ORDER BY id").subscribe(&db);
    assert_eq!(kind(ids.blocking_next().unwrap()), ErrorKind::Io);
    is_failing.store(false, SeqCst);
    eventually(|| matches!(ids.latest(), Some(Ok(ids)) if ids == [1]));

    // It was a maintained one.
    eventually(|| {
        let insert = sql("INSERT INTO teams (name) SELECT max(id) FROM teams");
        insert.execute(&db).wait().unwrap();
        db.stats().stream_patches > 0
    });
}

#[test]
fn a_closure_that_ignores_a_failed_read_recovers_with_no_write() {
    let (db, is_failing) = with_failing_reads();
    let count = resq::observe(async |tx| {
        let _ = sql("SELECT abs(id) FROM teams").execute(&mut *tx).await;
        sql("SELECT count(*) FROM teams").fetch_one::<i64>(tx).await
    });
    let mut count = count.subscribe(&db);
    assert_eq!(kind(count.blocking_next().unwrap()), ErrorKind::RolledBack);
    is_failing.store(false, SeqCst);
    eventually(|| matches!(count.latest(), Some(Ok(1))));
}
