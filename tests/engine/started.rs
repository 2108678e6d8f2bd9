//! Calls that are queued at once, and run whether or not anyone waits.

use std::time::Duration;

use resq::{ErrorKind, sql};

use crate::support::*;

#[test]
fn started_writes_run_in_call_order_whatever_becomes_of_their_handles() -> resq::Result<()> {
    for seed in 0..8 {
        let (mut random, (_folder, path)) = (fastrand::Rng::with_seed(seed), new_path());
        let db = builder().open(&path).wait()?;
        let names: Vec<_> = (0..300).map(|n| n.to_string()).collect();
        let mut kept = Vec::new();
        for name in &names {
            let insert = || sql("INSERT INTO teams (name) VALUES (?)").bind(name);
            match random.u8(..12) {
                0 => _ = insert().execute(&db).wait()?,
                1 => _ = insert().execute(&db).start().wait()?,
                2 => _ = db.batch([insert()]).start(),
                3 => _ = insert().timeout(HANG).execute(&db).start(),
                4 => kept.push(insert().execute(&db).start()),
                _ => _ = insert().execute(&db).start(),
            }
        }
        db.close().wait()?;
        assert!(
            kept.iter_mut()
                .all(|call| call.finished().is_some_and(|done| done.is_ok()))
        );
        assert_eq!(teams(&builder().open(&path).wait()?), names, "seed {seed}");
    }
    Ok(())
}

#[tokio::test]
async fn a_started_call_needs_no_turn_of_its_tasks_runtime() -> resq::Result<()> {
    let db = database();
    let last = (0..1000).map(|n| add_team(&db, &n.to_string()).start());
    let last = last.reduce(|_, next| next).unwrap();
    eventually(|| teams(&db).len() == 1000);
    assert_eq!(last.await?.last_insert_rowid, Some(1000));
    Ok(())
}

#[test]
fn a_started_call_keeps_its_database_open() -> resq::Result<()> {
    let (gate, (_folder, path)) = (Gate::default(), new_path());
    let db = gate.add_to(builder()).open(&path).wait()?;
    db.execute_script("SELECT gate()").start();
    let mut write = add_team(&db, "red").start();
    drop(db);
    assert!(write.finished().is_none());
    gate.open();
    write.wait()?;
    assert_eq!(teams(&builder().open(&path).wait()?), ["red"]);
    Ok(())
}

#[test]
fn only_a_failure_that_nobody_collects_is_logged() -> resq::Result<()> {
    let (log, db) = (log(), database());
    let fail = |table: &str| sql(format!("DELETE FROM {table}")).execute(&db).start();
    let collected_late = fail("collected_failure");
    let dropped_late = fail("kept_failure");
    add_team(&db, "red").wait()?;
    assert_eq!(kind(collected_late.wait()), ErrorKind::Sqlite);
    drop(dropped_late);
    fail("dropped_failure");
    db.close().wait()?;

    let logged = |table| {
        let lines = log.lines_with("a started call failed");
        lines.iter().filter(|line| line.contains(table)).count()
    };
    assert_eq!(
        ["collected_failure", "kept_failure", "dropped_failure"].map(logged),
        [0, 1, 1]
    );
    Ok(())
}

#[test]
fn a_started_call_times_out_and_a_started_transaction_rolls_back_unattended() -> resq::Result<()> {
    let db = database();
    let tx = db.begin().wait()?;
    let late = sql("DELETE FROM teams").timeout(Duration::from_millis(1));
    let mut late = late.execute(&db).start();
    db.begin().start();
    eventually(|| late.finished().map(kind) == Some(ErrorKind::Timeout));
    drop(tx);
    add_team(&db, "red").wait().map(drop)
}
