//! Calls that give way to others.

use resq::{Database, sql};

use crate::support::*;

fn with_prefix(db: &Database, prefix: char) -> Vec<String> {
    let mut names = teams(db);
    names.retain(|name| name.starts_with(prefix));
    names
}

#[test]
fn an_edit_overtakes_every_kind_of_queued_background_write() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder());
    let (sync, blocker) = (db.background(), gate.block_writer(&db));
    add_team(&sync, "single").start();
    let batch = [sql("INSERT INTO teams (name) VALUES ('batch')")];
    sync.clone().batch(batch).start();
    let transaction = sync.begin().start();
    add_team(&db, "edit").start();
    gate.open();
    blocker.wait()?;
    assert_eq!(teams(&mut transaction.wait()?), ["edit", "single", "batch"]);
    Ok(())
}

#[test]
fn background_writes_that_share_a_commit_stop_for_an_edit() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder());
    let (sync, blocker) = (db.background(), db.begin().wait()?);
    sql("INSERT INTO teams (name) VALUES (gate())")
        .execute(&sync)
        .start();
    add_team(&sync, "2").start();
    let last = add_team(&sync, "3").start();
    drop(blocker);
    gate.await_arrivals(1);
    assert_eq!(db.stats().queued_writes, 0, "they were taken together");
    add_team(&db, "edit").start();
    gate.open();
    last.wait()?;
    assert_eq!(teams(&db), ["1", "edit", "2", "3"]);
    Ok(())
}

#[test]
fn a_background_read_waits_behind_a_later_one() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder().readers(1));
    let blocker = db.snapshot().wait()?;
    let background = sql("SELECT gate()").execute(&db.background()).start();
    let foreground = sql("SELECT 1").execute(&db).start();
    drop(blocker);
    foreground.wait()?;
    gate.open();
    background.wait().map(drop)
}

#[test]
fn each_handle_keeps_its_own_order_in_a_race() -> resq::Result<()> {
    let db = database();
    let names = |prefix| (0..1500).map(move |n| format!("{prefix}{n}"));
    std::thread::scope(|scope| {
        for (handle, prefix) in [(db.clone(), 'e'), (db.background(), 's')] {
            let mut random = fastrand::Rng::with_seed(prefix.into());
            scope.spawn(move || {
                for name in names(prefix) {
                    let write = add_team(&handle, &name).start();
                    if random.u8(..20) == 0 {
                        write.wait().unwrap();
                    }
                }
                handle.execute_script("").wait().unwrap();
            });
        }
    });
    for prefix in ['e', 's'] {
        assert_eq!(with_prefix(&db, prefix), names(prefix).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn a_full_background_queue_refuses_no_edit() -> resq::Result<()> {
    let db = open(builder().queue_limit(1));
    let (sync, blocker) = (db.background(), db.begin().wait()?);
    add_team(&sync, "first").start();
    assert_eq!(
        kind(add_team(&sync, "second").wait()),
        resq::ErrorKind::Overloaded
    );
    let edit = add_team(&db, "edit").start();
    drop(blocker);
    edit.wait().map(drop)
}
