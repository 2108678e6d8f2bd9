//! Threads, queues, opening and closing.

use std::thread::ThreadId;
use std::time::Duration;

use resq::{BoxError, Database, Decode, ErrorKind, SqlType, Synchronous, ValueRef, query, sql};

use crate::support::*;

struct DecodedOn(ThreadId);

impl SqlType for DecodedOn {
    type Stored = i64;
}

impl Decode for DecodedOn {
    fn decode(_: ValueRef<'_>) -> Result<Self, BoxError> {
        Ok(Self(std::thread::current().id()))
    }
}

#[test]
fn only_the_blocking_api_runs_sqlite_on_the_callers_thread() -> resq::Result<()> {
    let (db, me) = (database(), std::thread::current().id());
    let read = || query!(DecodedOn, "SELECT 1").fetch_one(&db);
    assert_eq!(read().wait()?.0, me);
    for _ in 0..200 {
        assert_ne!(futures_executor::block_on(read())?.0, me);
    }
    Ok(())
}

#[test]
fn a_plain_executor_serves_transactions_and_timeouts() -> resq::Result<()> {
    futures_executor::block_on(async {
        let db = builder().open_temporary().await?;
        let mut tx = db.begin().await?;
        add_team(&mut tx, "red").await?;
        let behind = sql("DELETE FROM teams").timeout(Duration::from_millis(5));
        assert_eq!(kind(behind.execute(&db).await), ErrorKind::Timeout);
        tx.commit().await?;
        assert_eq!(teams(&db), ["red"]);
        db.close().await
    })
}

#[test]
fn reads_run_side_by_side_and_beside_a_write() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().readers(3));
    let writer = gate.block_writer(&db);
    let reads = [(); 4].map(|()| start(sql("SELECT gate()").execute(&db)));
    gate.await_arrivals(4);
    assert_eq!(db.stats().queued_reads, 1);
    gate.open();
    for read in reads {
        read.wait()?;
    }
    writer.wait()
}

#[test]
fn a_full_queue_refuses_and_writes_keep_their_order() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().queue_limit(30));
    let blocker = gate.block_writer(&db);
    let names: Vec<_> = (0..30).map(|n| n.to_string()).collect();
    let writes: Vec<_> = names.iter().map(|n| start(add_team(&db, n))).collect();
    assert_eq!(
        kind(add_team(&db, "one too many").wait()),
        ErrorKind::Overloaded
    );
    assert_eq!(db.stats().queued_writes, 30);
    assert!(teams(&db).is_empty(), "reads have a queue of their own");
    gate.open();
    blocker.wait()?;
    for write in writes {
        write.wait()?;
    }
    assert_eq!(teams(&db), names);
    Ok(())
}

#[test]
fn results_that_nobody_has_collected_take_no_room_in_the_queue() -> resq::Result<()> {
    let db = open(builder().queue_limit(1));
    let mut uncollected = Vec::new();
    for n in 1..=5 {
        let blocker = db.begin().wait()?;
        uncollected.push(start(add_team(&db, &n.to_string())));
        drop(blocker);
        eventually(|| teams(&db).len() == n);
    }
    uncollected
        .into_iter()
        .try_for_each(|write| write.wait().map(drop))
}

#[tokio::test]
async fn writes_awaited_together_keep_their_order() -> resq::Result<()> {
    let db = database();
    let names: Vec<_> = (0..1000).map(|n| n.to_string()).collect();
    futures_util::future::try_join_all(names.iter().map(|name| add_team(&db, name))).await?;
    assert_eq!(teams(&db), names);
    Ok(())
}

#[tokio::test]
async fn a_loop_of_instant_calls_lets_other_tasks_run() -> resq::Result<()> {
    let db = database();
    let count = || query!(i64, "SELECT count(*) FROM teams").fetch_cached(&db);
    while db.stats().read_cache_hits == 0 {
        count().await?;
    }
    let other = tokio::spawn(async {});
    for _ in 0..1000 {
        assert_eq!(count().await?, [0]);
    }
    assert!(other.is_finished());
    Ok(())
}

#[test]
fn a_blocking_write_does_not_overtake_queued_ones() -> resq::Result<()> {
    let db = database();
    let blocker = db.begin().wait()?;
    let _first = start(add_team(&db, "first"));
    let _second = start(db.execute_script("INSERT INTO teams (name) VALUES ('second')"));
    blocker.rollback().wait()?;
    add_team(&db, "third").wait()?;
    assert_eq!(teams(&db), ["first", "second", "third"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn many_tasks_and_threads_lose_no_update_and_meet_no_lock() -> resq::Result<()> {
    async fn increment(db: Database) -> resq::Result<()> {
        let read = || query!(i64, "SELECT id FROM teams");
        for _ in 0..25 {
            let mut tx = db.begin().await?;
            let next = read().fetch_one(&mut tx).await? + 1;
            query!("UPDATE teams SET id = :next")
                .execute(&mut tx)
                .await?;
            tx.commit().await?;
            query!("UPDATE teams SET id = id + 1").execute(&db).await?;
            assert!(read().fetch_one(&db).await? > next);
        }
        Ok(())
    }
    let db = open(builder().readers(2).wait_timeout(HANG));
    add_team(&db, "counter").await?;
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..8 {
        tasks.spawn(increment(db.clone()));
        let db = db.clone();
        tasks.spawn_blocking(move || {
            let add = || query!("UPDATE teams SET id = id + 1").execute(&db).wait();
            (0..50).try_for_each(|_| add().map(drop))
        });
    }
    (tasks.join_all().await.into_iter()).collect::<resq::Result<()>>()?;
    assert_eq!(number(&db, "SELECT id FROM teams"), 1 + 16 * 50);
    Ok(())
}

#[test]
fn close_does_not_wait_for_a_stream_that_never_finishes() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().wait_timeout(std::time::Duration::from_millis(50)));
    let endless = format!("{NUMBERS} SELECT gate() + (SELECT count(*) FROM n)");
    let mut count = sql(endless).subscribe::<i64>(&db);
    gate.await_arrivals(1);
    gate.open();
    db.close().wait()?;
    assert_eq!(kind(count.blocking_next().unwrap()), ErrorKind::Timeout);
    assert!(count.blocking_next().is_none());
    Ok(())
}

#[test]
fn close_finishes_queued_writes_refuses_new_calls_and_leaves_one_file() -> resq::Result<()> {
    let ((folder, path), gate) = (new_path(), Gate::default());
    let db = gate.add_to(builder()).open(&path).wait()?;
    let mut live = resq::stream!(String, "SELECT name FROM teams").subscribe(&db);
    live.blocking_next().unwrap()?;
    let mut snapshot = db.snapshot().wait()?;
    let mut rows = sql(format!("{NUMBERS} SELECT i FROM n")).fetch::<i64>(&db);
    rows.blocking_next().unwrap()?;
    let _blocker = gate.block_writer(&db);
    let queued = start(add_team(&db, "queued"));

    let closing = start(db.close());
    assert_eq!(kind(add_team(&db, "late").wait()), ErrorKind::Closed);
    assert_eq!(kind(sql("SELECT 1").execute(&db).wait()), ErrorKind::Closed);
    gate.open();
    closing.wait()?;
    db.close().wait()?;

    queued.wait()?;
    assert_eq!(*live.blocking_next().unwrap()?, ["queued"]);
    assert!(live.blocking_next().is_none());
    let cut_off = std::iter::from_fn(|| rows.blocking_next()).last().unwrap();
    assert_eq!(kind(cut_off), ErrorKind::Closed);
    let cut_off = sql("SELECT 1").execute(&mut snapshot).wait();
    assert_eq!(kind(cut_off), ErrorKind::Closed);
    assert_eq!(files_in(&folder), ["app.db"]);
    assert_eq!(teams(&builder().open(&path).wait()?), ["queued"]);
    Ok(())
}

#[test]
fn close_lets_a_transaction_finish_but_not_stay_idle() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = builder().wait_timeout(HANG).open(&path).wait()?;
    let mut tx = db.begin().wait()?;
    let closing = start(db.close());
    add_team(&mut tx, "kept").wait()?;
    tx.commit().wait()?;
    closing.wait()?;

    let impatient = builder().wait_timeout(Duration::from_millis(10));
    let db = impatient.open(&path).wait()?;
    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "abandoned").wait()?;
    db.close().wait()?;
    assert_eq!(kind(tx.commit().wait()), ErrorKind::Closed);
    assert_eq!(teams(&builder().open(&path).wait()?), ["kept"]);
    Ok(())
}

#[test]
fn a_temporary_database_is_private_and_goes_when_closed_or_dropped() -> resq::Result<()> {
    let (closed, dropped) = (database(), builder().open(":memory:").wait()?);
    add_team(&dropped, "red").wait()?;
    assert_eq!((teams(&closed).len(), teams(&dropped).len()), (0, 1));
    let folders = [&closed, &dropped].map(|db| db.path().parent().unwrap().to_owned());
    assert!(folders.iter().all(|folder| folder.exists()));
    closed.close().wait()?;
    assert!(!folders[0].exists());
    drop(dropped);
    eventually(|| !folders[1].exists());
    Ok(())
}

#[test]
fn settings_reach_the_writer_and_the_readers() {
    let settings = builder().synchronous(Synchronous::Full);
    let settings = settings.pragma("cache_size", -77).pragma("page_size", 8192);
    let (folder, path) = new_path();
    let tuned = settings
        .open(folder.path().join("tuned.db"))
        .wait()
        .unwrap();
    let plain = builder().open(path).wait().unwrap();
    for (db, pragma, value) in [
        (&plain, "synchronous", 1),
        (&plain, "foreign_keys", 1),
        (&plain, "busy_timeout", 5000),
        (&tuned, "synchronous", 2),
        (&tuned, "cache_size", -77),
        (&tuned, "page_size", 8192),
    ] {
        assert_eq!(number(db, &format!("PRAGMA {pragma}")), value, "{pragma}");
        let on_reader = format!("SELECT * FROM pragma_{pragma}");
        assert_eq!(number(db, &on_reader), value, "{pragma}");
    }
}

#[test]
fn settings_that_cannot_work_are_refused_before_a_file_is_made() {
    let (folder, path) = new_path();
    for settings in [
        builder().readers(0),
        builder().readers(257),
        builder().queue_limit(0),
        builder().pragma("journal_mode", "delete"),
        builder().pragma("LOCKING_MODE", "exclusive"),
        builder().pragma("key", "secret"),
        builder().attach("scratch", ":memory:"),
    ] {
        let error = settings.open(&path).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misuse);
        assert!(!error.to_string().contains("secret"));
    }
    assert!(files_in(&folder).is_empty());
}

#[tokio::test]
async fn blocking_calls_inside_a_task_outlast_its_budget() -> resq::Result<()> {
    let db = database();
    let mut numbers = sql(format!("{NUMBERS} SELECT i FROM n LIMIT 200000")).fetch::<i64>(&db);
    assert_eq!(
        std::iter::from_fn(|| numbers.blocking_next()).count(),
        200_000
    );
    Ok(())
}

#[test]
fn a_url_is_refused_and_not_taken_for_a_new_file() {
    for url in ["sqlite:app.db", "sqlite::memory:", "file:app.db?mode=ro"] {
        let error = Database::open(url).wait().unwrap_err();
        assert!(error.to_string().contains("by its path"), "{error}");
    }
}

/// Such a read is tried on the writer, whose cache a commit leaves warm.
#[test]
fn a_read_that_was_quick_and_turns_slow_keeps_no_write_waiting() -> resq::Result<()> {
    let db = open(builder().readers(1));
    let count_to = |limit: i64| {
        let query = query!(
            i64,
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :limit)
             SELECT count(*) FROM n"
        );
        query.fetch_one(&db)
    };
    for round in 0..5 {
        // Unlike `wait` alone, `start` goes through the pool's threads.
        add_team(&db, &format!("before {round}")).start().wait()?;
        for limit in [1, 2, 3, 20_000, 1, 2] {
            assert_eq!(count_to(limit).start().wait()?, limit);
        }
        let endless = start(count_to(i64::MAX));
        add_team(&db, &format!("beside {round}")).wait()?;
        drop(endless);
    }
    assert_eq!(teams(&db).len(), 10);
    Ok(())
}
