//! The program's own code in rows and wakers, which must not stop other streams, writes or `close`.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use resq::{Database, ErrorKind, Row, sql};

use crate::delivery::{name_of_ada, rename};
use crate::fixture::{Fixture, next, wait, wait_until};

const NAMES: &str = "SELECT name FROM users";

/// Other streams follow several commits, and the database closes.
fn assert_unharmed(db: &Fixture) {
    let mut name = name_of_ada().subscribe(db);
    for new in ["Eve", "Fay", "Gus", "Hal"] {
        rename(db, new);
        while next(&mut name) != new {}
    }
    wait(db.close()).unwrap();
}

#[derive(Row, Clone, PartialEq)]
struct PanicsInDrop {
    name: String,
}

impl Drop for PanicsInDrop {
    fn drop(&mut self) {
        panic!("a faulty Drop");
    }
}

#[test]
fn rows_whose_drop_panics() {
    let db = Fixture::new();
    let all = || sql(NAMES).live::<PanicsInDrop>();
    let _streams = (all().subscribe(&db), all().one().subscribe(&db));
    // The second part fails, so the first is dropped inside the snapshot.
    let failing = sql("SELECT name FROM users").live::<i64>();
    let _tuple = db.subscribe((all().one(), failing));
    for _ in 0..20 {
        drop(all().optional().subscribe(&db));
        wait(sql(NAMES).fetch_cached::<PanicsInDrop>(&*db)).unwrap();
    }
    assert_unharmed(&db);
}

#[test]
fn a_row_whose_equality_panics() {
    #[derive(Row, Debug)]
    struct Touchy {
        name: String,
    }

    impl PartialEq for Touchy {
        fn eq(&self, _: &Self) -> bool {
            panic!("cannot compare {}", self.name)
        }
    }

    let db = Fixture::new();
    let mut names = sql(NAMES).subscribe::<Touchy>(&db);
    next(&mut names);
    rename(&db, "Zoe");
    let error = wait(names.next()).unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert_unharmed(&db);
}

#[test]
fn rows_that_use_the_database_when_compared_or_dropped() {
    static DB: OnceLock<Database> = OnceLock::new();

    fn use_database() {
        let db = DB.get().unwrap();
        drop((db.stats(), sql("SELECT 1").subscribe::<i64>(db)));
        let _ = sql("UPDATE rooms SET topic = 'busy'").execute(db).wait();
    }

    #[derive(Row)]
    struct Busy {
        name: String,
    }

    impl PartialEq for Busy {
        fn eq(&self, other: &Self) -> bool {
            use_database();
            self.name == other.name
        }
    }

    impl Drop for Busy {
        fn drop(&mut self) {
            use_database();
        }
    }

    let db = Fixture::new();
    DB.set(db.clone()).unwrap();
    let names = sql("SELECT name FROM users WHERE id = 1").subscribe::<Busy>(&db);
    wait_until(|| names.latest().is_some());
    assert_unharmed(&db);
}

struct PanicsInWake;

impl Wake for PanicsInWake {
    fn wake(self: Arc<Self>) {
        panic!("a faulty waker");
    }
}

#[test]
fn a_streams_waker_that_panics() {
    let db = Fixture::new();
    let waker = Waker::from(Arc::new(PanicsInWake));
    // The first is woken by a commit, and the second by closing.
    let mut streams =
        [NAMES, "SELECT name FROM teams"].map(|text| sql(text).subscribe::<String>(&db));
    for stream in &mut streams {
        next(stream);
        assert!(
            pin!(stream.next())
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
    }
    assert_unharmed(&db);
}

#[test]
fn a_waker_that_panics_in_a_shared_commit() {
    let db = Fixture::new();
    let waker = Waker::from(Arc::new(PanicsInWake));
    let write = || sql("UPDATE rooms SET topic = 'new'").execute(&*db);
    let tx = wait(db.begin()).unwrap();
    let mut writes = [write(), write()];
    for write in &mut writes {
        assert!(
            pin!(write)
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
    }
    std::thread::scope(|scope| {
        scope.spawn(|| wait(write()).unwrap());
        wait_until(|| db.stats().queued_writes == 3);
        drop(tx);
    });
    assert_unharmed(&db);
}

#[test]
fn endless_streams_time_out_at_closing_and_the_others_get_their_last_item() {
    let db = Fixture::with(Database::builder().wait_timeout(Duration::from_millis(100)));
    let text =
        "WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    let endless: Vec<_> = (0..8)
        .map(|n| sql(text).bind(n).subscribe::<i64>(&db))
        .collect();
    let mut name = name_of_ada().subscribe(&db);
    wait(db.close()).unwrap();
    assert_eq!(next(&mut name), "Ada");
    for mut stream in endless {
        let error = wait(stream.next()).unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
    }
}
