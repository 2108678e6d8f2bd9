//! A database with the test schema, and ways to wait for it.

use std::ops::Deref;
use std::path::PathBuf;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use resq::{Builder, Database, Subscription, rusqlite};
use tempfile::TempDir;

/// Only a failing test waits this long.
pub const HANG: Duration = Duration::from_secs(30);

pub struct Fixture {
    db: Database,
    folder: TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with(Database::builder())
    }

    /// It never looks for other writers unprompted. So no poll can find a commit for a test, or
    /// add a run because the machine held the writer up.
    pub fn without_polling() -> Self {
        Self::with(Database::builder().poll_interval(Duration::MAX))
    }

    pub fn with(builder: Builder) -> Self {
        Self::open(builder, TempDir::new().unwrap())
    }

    /// With a second file as `side`, whose `inbox` has a namesake in `main`.
    pub fn attached(builder: Builder) -> Self {
        let folder = TempDir::new().unwrap();
        let builder = builder.attach("side", folder.path().join("side.db"));
        let fixture = Self::open(builder, folder);
        fixture.script(
            "CREATE TABLE side.inbox (id INTEGER PRIMARY KEY, owner INTEGER, body TEXT);
             CREATE TABLE side.tags (id INTEGER PRIMARY KEY, name TEXT);",
        );
        fixture
    }

    fn open(builder: Builder, folder: TempDir) -> Self {
        let builder = builder.pragma("synchronous", "off");
        let db = wait(builder.open(folder.path().join("main.db"))).unwrap();
        let fixture = Self { db, folder };
        let (schema, rows) = (include_str!("schema.sql"), include_str!("rows.sql"));
        fixture.script(&format!("BEGIN; {schema} {rows} COMMIT"));
        fixture
    }

    #[track_caller]
    pub fn write(&self, sql: &str) {
        wait(resq::sql(sql).execute(&self.db)).unwrap();
    }

    #[track_caller]
    pub fn script(&self, sql: &str) {
        wait(self.db.execute_script(sql)).unwrap();
    }

    pub fn side_path(&self) -> PathBuf {
        self.folder.path().join("side.db")
    }

    /// A connection that resq knows nothing of.
    pub fn foreign(&self) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.path()).unwrap();
        connection
            .pragma_update(None, "synchronous", "off")
            .unwrap();
        if self.side_path().exists() {
            let attach = "ATTACH ?1 AS side";
            connection
                .execute(attach, [self.side_path().to_str()])
                .unwrap();
        }
        connection
    }
}

impl Deref for Fixture {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.db
    }
}

/// `None` if the future hangs.
pub fn try_wait<F: Future>(future: F) -> Option<F::Output> {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    }
    // The timer goes first, so that a lost wake-up is not made good by a last poll.
    let guarded = async {
        tokio::select! {
            biased;
            () = tokio::time::sleep(HANG) => None,
            output = future => Some(output),
        }
    };
    RUNTIME.with(|runtime| runtime.block_on(guarded))
}

#[track_caller]
pub fn wait<F: Future>(future: F) -> F::Output {
    try_wait(future).expect("it hangs")
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < HANG, "it never came true");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
pub fn next<V: Clone + 'static>(subscription: &mut Subscription<V>) -> V {
    wait(subscription.next()).expect("it ended").unwrap()
}

/// The item that is waiting, if any.
pub fn ready<V: Clone + 'static>(subscription: &mut Subscription<V>) -> Option<resq::Result<V>> {
    match pin!(subscription.next()).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(item) => item,
        Poll::Pending => None,
    }
}
