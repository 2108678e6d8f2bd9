//! Functions over `Executor`, and transactions as closures.

use std::sync::Arc;
use std::time::Duration;

use resq::{Database, ErrorKind, Executor, Transaction, query, sql, stream};
use tokio::sync::oneshot;

use crate::support::{NUMBERS, add_team, builder, database, kind, number, open, start, teams};

#[derive(Debug, PartialEq)]
enum AppError {
    Refused,
    Database(ErrorKind),
}

impl From<resq::Error> for AppError {
    fn from(error: resq::Error) -> Self {
        Self::Database(error.kind())
    }
}

type AppResult<T = ()> = Result<T, AppError>;

/// Two queries, the second in a nested transaction.
async fn count_twice(mut on: impl Executor<'_>) -> resq::Result<[i64; 2]> {
    let count = query!(i64, "SELECT count(*) FROM teams");
    let first = count.clone().fetch_one(&mut on).await?;
    let mut tx = on.begin().await?;
    let second = count.fetch_one(&mut tx).await?;
    tx.commit().await?;
    Ok([first, second])
}

/// Keeps `kept`, and tries `dropped` in each of the ways that a nested write can be undone.
async fn add_one_of_two(mut on: impl Executor<'_>, kept: &str, dropped: &str) -> resq::Result<()> {
    let mut tx = on.begin().await?;
    add_team(&mut tx, dropped).await?;
    drop(tx);

    let name = dropped.to_owned();
    let refused = on.transaction(async move |tx| {
        add_team(tx, &name).await?;
        AppResult::<()>::Err(AppError::Refused)
    });
    assert_eq!(refused.await, Err(AppError::Refused));

    let twice = [dropped; 2].map(|name| query!("INSERT INTO teams (name) VALUES (:name)"));
    assert_eq!(kind(on.batch(twice).await), ErrorKind::UniqueViolation);
    add_team(on, kept).await.map(drop)
}

#[tokio::test]
async fn one_function_reads_on_every_executor() {
    let db = database();
    let mut snapshot = db.snapshot().await.unwrap();
    add_team(&db, "red").await.unwrap();
    let mut tx = db.begin().await.unwrap();
    add_team(&mut tx, "blue").await.unwrap();

    assert_eq!(count_twice(&mut snapshot).await.unwrap(), [0, 0]);
    assert_eq!(count_twice(&mut snapshot).await.unwrap(), [0, 0]);
    assert_eq!(count_twice(&mut tx).await.unwrap(), [2, 2]);
    drop(tx);
    assert_eq!(count_twice(&db).await.unwrap(), [1, 1]);
    let in_closure = db.transaction(async |tx| count_twice(tx).await);
    assert_eq!(in_closure.await.unwrap(), [1, 1]);
}

#[tokio::test]
async fn one_function_nests_writes_on_every_executor() {
    let db = database();
    add_one_of_two(&db, "a", "x").await.unwrap();
    let mut tx = db.begin().await.unwrap();
    add_one_of_two(&mut tx, "b", "x").await.unwrap();
    tx.commit().await.unwrap();
    let in_closure = db.transaction(async |tx| add_one_of_two(tx, "c", "x").await);
    in_closure.await.unwrap();
    assert_eq!(teams(&db), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_function_over_an_executor_can_be_spawned() {
    let db = Arc::new(database());
    let task = tokio::spawn(async move {
        // With `Executor` in scope this is still `Database::begin`, which borrows nothing.
        let shared = &db;
        let mut tx: Transaction<'static> = shared.begin().await?;
        add_one_of_two(&mut tx, "a", "x").await?;
        count_twice(&mut tx).await
    });
    assert_eq!(task.await.unwrap().unwrap(), [1, 1]);
}

#[tokio::test]
async fn a_transaction_on_a_snapshot_cannot_write() {
    async fn try_to_write(mut on: impl Executor<'_>) -> [ErrorKind; 3] {
        let mut tx = on.begin().await.unwrap();
        let in_nested = kind(add_team(&mut tx, "a").await);
        let in_script = kind(tx.execute_script("DELETE FROM teams").await);
        tx.rollback().await.unwrap();
        let in_closure = on.transaction(async |tx| add_team(tx, "a").await);
        [in_nested, in_script, kind(in_closure.await)]
    }
    let db = database();
    let mut snapshot = db.snapshot().await.unwrap();
    assert_eq!(try_to_write(&mut snapshot).await, [ErrorKind::Misuse; 3]);
    add_team(&db, "later").await.unwrap();
    assert!(teams(&mut snapshot).is_empty());
}

#[tokio::test]
async fn a_closure_commits_on_ok_and_streams_see_only_its_end() {
    let db = database();
    let mut names = stream!(String, "SELECT name FROM teams ORDER BY id").subscribe(&db);
    assert!(names.next().await.unwrap().unwrap().is_empty());
    let outside = db.clone();
    let seen = db.transaction(async move |mut tx| {
        add_team(&mut tx, "a").await?;
        add_team(&mut tx, "b").wait()?;
        AppResult::Ok((teams(tx), teams(&outside)))
    });
    assert_eq!(seen.await, Ok((vec!["a".into(), "b".into()], vec![])));
    assert_eq!(names.next().await.unwrap().unwrap(), ["a", "b"]);
}

#[test]
fn a_closure_that_fails_in_any_way_writes_nothing() {
    fn after_a_write(
        db: &Database,
        end: impl AsyncFnOnce(&mut Transaction<'_>) -> AppResult + Send + 'static,
    ) -> AppError {
        let call = db.transaction(async move |mut tx| {
            add_team(&mut tx, "a").await?;
            end(tx).await
        });
        let error = call.wait().unwrap_err();
        assert!(teams(db).is_empty());
        error
    }
    let db = open(builder().wait_timeout(Duration::from_millis(20)));
    let refusal = after_a_write(&db, async |_| Err(AppError::Refused));
    assert_eq!(refusal, AppError::Refused);
    let failures = [
        after_a_write(&db, async |tx| Ok(add_team(tx, "a").await.map(drop)?)),
        after_a_write(&db, async |_| panic!("on purpose")),
        after_a_write(&db, async |_| std::future::pending().await),
        after_a_write(&db, async |tx| {
            let orphan = "PRAGMA defer_foreign_keys = ON; INSERT INTO users VALUES (1, '', '', 9)";
            Ok(tx.execute_script(orphan).await?)
        }),
        after_a_write(&db, async |mut tx| {
            let ends_all = sql("INSERT OR ROLLBACK INTO teams (name) VALUES ('a')");
            ends_all.execute(&mut tx).await.unwrap_err();
            add_team(tx, "b").await.unwrap_err();
            Ok(())
        }),
    ];
    let expected = [
        ErrorKind::UniqueViolation,
        ErrorKind::Panic,
        ErrorKind::Timeout,
        ErrorKind::ForeignKeyViolation,
        ErrorKind::RolledBack,
    ];
    assert_eq!(failures, expected.map(AppError::Database));
    add_team(&db, "afterwards").wait().unwrap();
}

#[tokio::test]
async fn a_closure_that_writes_through_the_database_is_refused_at_once() {
    let (db, other) = (database(), database());
    let (same, elsewhere) = (db.clone(), other.clone());
    let errors = db.transaction(async move |_| {
        add_team(&elsewhere, "fine").await?;
        let awaited = add_team(&same, "a").await.unwrap_err();
        AppResult::Ok([awaited, same.begin().wait().unwrap_err()])
    });
    for error in errors.await.unwrap() {
        assert_eq!(error.kind(), ErrorKind::Misuse);
        assert!(error.to_string().contains("`&mut tx`"), "{error}");
    }
    assert_eq!(teams(&other), ["fine"]);
}

#[tokio::test]
async fn a_closure_can_await_the_callers_runtime() {
    let db = database();
    let call = db.transaction(async |tx| {
        let name = tokio::spawn(async { "spawned" }).await.unwrap();
        add_team(tx, name).await
    });
    call.await.unwrap();
    assert_eq!(teams(&db), ["spawned"]);
}

#[test]
fn a_dropped_closure_runs_whole_or_not_at_all() {
    let db = database();
    let ((started, has_started), (resume, resumed)) = (oneshot::channel(), oneshot::channel());
    let running = start(db.transaction(async |mut tx| {
        add_team(&mut tx, "a").await?;
        started.send(()).unwrap();
        resumed.await.unwrap();
        add_team(tx, "b").await
    }));
    has_started.blocking_recv().unwrap();
    let queued = start(db.transaction(async |tx| add_team(tx, "never").await));
    drop((queued, running));
    resume.send(()).unwrap();
    add_team(&db, "c").wait().unwrap();
    assert_eq!(teams(&db), ["a", "b", "c"]);
}

#[tokio::test]
async fn every_way_to_run_a_query_works_in_a_closure() {
    let db = database();
    let call = db.transaction(async |mut tx| {
        add_team(&mut tx, "a").await?;
        let names = query!(String, "SELECT name FROM teams");
        assert_eq!(names.clone().fetch_cached(&mut tx).await?, ["a"]);
        assert_eq!(
            names.clone().fetch_json(&mut tx).await?,
            br#"[{"name":"a"}]"#
        );
        assert_eq!(names.fetch(&mut tx).next().await.unwrap()?, "a");
        let endless = sql(format!("{NUMBERS} SELECT count(*) FROM n"));
        let late = endless.timeout(Duration::ZERO).fetch_one::<i64>(&mut tx);
        assert_eq!(kind(late.await), ErrorKind::Timeout);
        AppResult::Ok(number(tx, "SELECT last_insert_rowid()"))
    });
    assert_eq!(call.await, Ok(1));
}

#[test]
fn a_started_closure_keeps_its_place_in_the_queue() {
    let db = database();
    drop(db.transaction(async |tx| add_team(tx, "a").await).start());
    add_team(&db, "b").wait().unwrap();
    assert_eq!(teams(&db), ["a", "b"]);
}
