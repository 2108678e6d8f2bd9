//! Databases, gates and child processes for the other modules.

use std::io::{self, BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, Once};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use resq::rusqlite::functions::FunctionFlags;
use resq::{Builder, Call, Database, Done, ErrorKind, Executor, query, sql};
use tempfile::TempDir;
use tracing_subscriber::fmt::format::FmtSpan;

/// Only a hang reaches it.
pub const HANG: Duration = Duration::from_secs(120);

/// A table `n` of the integers from 1 on, with no end.
pub const NUMBERS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

/// With the default schema: `teams`, `users` and `posts`.
pub fn builder() -> Builder {
    Database::builder().migrations(resq::migrations!())
}

pub fn database() -> Database {
    open(builder())
}

pub fn open(builder: Builder) -> Database {
    builder.open_temporary().wait().unwrap()
}

/// A new folder, and the path of a file in it that does not exist yet.
pub fn new_path() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("app.db");
    (folder, path)
}

pub fn files_in(folder: &TempDir) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

pub fn add_team<'a>(on: impl Executor<'a>, name: &str) -> Call<'a, Done> {
    query!("INSERT INTO teams (name) VALUES (:name)").execute(on)
}

/// The names, oldest first.
pub fn teams<'a>(on: impl Executor<'a>) -> Vec<String> {
    let names = query!(String, "SELECT name FROM teams ORDER BY id");
    names.fetch_all(on).wait().unwrap()
}

pub fn number<'a>(on: impl Executor<'a>, select: &str) -> i64 {
    sql(select).fetch_one(on).wait().unwrap()
}

/// Adds `count` users with names of about a page each.
pub fn add_large_users<'a>(on: impl Executor<'a>, count: u32) -> Call<'a, Done> {
    let insert = "INSERT INTO users (name) SELECT hex(zeroblob(1900)) FROM n LIMIT ?";
    sql(format!("{NUMBERS} {insert}")).bind(count).execute(on)
}

pub fn assert_intact(db: &Database) {
    let report = sql("PRAGMA integrity_check").fetch_all::<String>(db);
    assert_eq!(report.wait().unwrap(), ["ok"]);
}

#[track_caller]
pub fn kind<T>(result: resq::Result<T>) -> ErrorKind {
    result.err().expect("the call should fail").kind()
}

/// Hands a call to the database without waiting for its answer.
#[track_caller]
pub fn start<T>(mut call: Call<'_, T>) -> Call<'_, T> {
    // The first poll may only yield.
    for _ in 0..2 {
        assert!(!poll(&mut call), "the call should have to wait");
    }
    call
}

/// Whether the call has finished. Its result is dropped.
pub fn poll<T>(call: &mut Call<'_, T>) -> bool {
    let cx = &mut Context::from_waker(Waker::noop());
    Pin::new(call).poll(cx).is_ready()
}

#[track_caller]
pub fn eventually(mut is_true: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_true() {
        assert!(started.elapsed() < HANG, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The SQL function `gate()`, which gives 1 once the test has opened it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    is_open: bool,
    arrivals: usize,
}

impl Gate {
    pub fn on(builder: Builder) -> (Database, Self) {
        let gate = Self::default();
        (open(gate.add_to(builder)), gate)
    }

    pub fn add_to(&self, builder: Builder) -> Builder {
        let gate = self.clone();
        builder.on_connect(move |connection| {
            let gate = gate.clone();
            connection.create_scalar_function("gate", 0, FunctionFlags::SQLITE_UTF8, move |_| {
                gate.pass();
                Ok(1)
            })
        })
    }

    pub fn pass(&self) {
        let (state, changed) = &*self.0;
        let mut state = state.lock().unwrap();
        state.arrivals += 1;
        drop(changed.wait_timeout_while(state, HANG, |state| !state.is_open));
    }

    pub fn await_arrivals(&self, count: usize) {
        eventually(|| self.0.0.lock().unwrap().arrivals >= count);
    }

    pub fn open(&self) {
        self.0.0.lock().unwrap().is_open = true;
        self.0.1.notify_all();
    }

    /// Keeps the writer busy until the gate opens.
    pub fn block_writer(&self, db: &Database) -> Call<'static, ()> {
        let blocker = start(db.execute_script("SELECT gate()"));
        self.await_arrivals(1);
        blocker
    }
}

const CHILD_PATH: &str = "RESQ_TEST_CHILD_PATH";

/// The database's path, if this process is the child of the running test.
pub fn child_path() -> Option<PathBuf> {
    std::env::var_os(CHILD_PATH).map(PathBuf::from)
}

/// Has `program`, which is this test binary, run the current test again as its child.
pub fn child_command(program: impl AsRef<Path>, path: &Path) -> Command {
    let test = std::thread::current();
    let mut command = Command::new(program.as_ref());
    command
        .args([test.name().unwrap(), "--exact", "--nocapture", "--quiet"])
        .env(CHILD_PATH, path);
    command
}

/// It is killed when dropped, with SIGKILL on Unix.
pub struct Process(pub Child);

impl Process {
    pub fn child(path: &Path) -> (Self, Lines<BufReader<ChildStdout>>) {
        let mut command = child_command(std::env::current_exe().unwrap(), path);
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (Self(child), lines)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Everything that `tracing` is told in this process, by all tests, from the first call on.
pub fn log() -> &'static Log {
    static LOG: Log = Log(Mutex::new(Vec::new()));
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_span_events(FmtSpan::NEW)
            .with_writer(|| &LOG)
            .init();
        // An event that another test first met during `init` was marked as unwanted.
        tracing::callsite::rebuild_interest_cache();
    });
    &LOG
}

pub struct Log(Mutex<Vec<u8>>);

impl Log {
    pub fn lines_with(&self, part: &str) -> Vec<String> {
        let bytes = self.0.lock().unwrap();
        let lines = str::from_utf8(&bytes).unwrap().lines();
        (lines.filter(|line| line.contains(part)).map(str::to_owned)).collect()
    }

    /// Tells whether an event with `message` has been logged for the file at `path`, since this
    /// call or since it was last asked.
    pub fn watch(&self, message: &str, path: &Path) -> impl FnMut() -> bool {
        // SQLite's spelling of the path may differ, but each test has a folder of its own.
        let folder = path.parent().and_then(Path::file_name).unwrap();
        let folder = folder.to_str().unwrap().to_owned();
        let mut read = self.0.lock().unwrap().len();
        move || {
            let bytes = self.0.lock().unwrap();
            let new = &bytes[std::mem::replace(&mut read, bytes.len())..];
            let mut lines = str::from_utf8(new).unwrap().lines();
            lines.any(|line| line.contains(message) && line.contains(&folder))
        }
    }
}

impl io::Write for &Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
