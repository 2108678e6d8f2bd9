//! Migrations as a program meets them, at `open`. The rules for files and histories are tested in
//! `resq-base`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use resq::rusqlite::Connection;
use resq::rusqlite::functions::FunctionFlags;
use resq::{Builder, Database, ErrorKind, Migrations, query};
use tempfile::TempDir;

use crate::support::{eventually, log};

type Files = &'static [(&'static str, &'static str)];

const TEAMS: (&str, &str) = (
    "1_teams.sql",
    "CREATE TABLE teams (id INTEGER PRIMARY KEY);
     CREATE TABLE players (team REFERENCES teams ON DELETE CASCADE);
     INSERT INTO teams VALUES (1); INSERT INTO players VALUES (1);",
);
/// It stops half-way, with `teams` dropped and more pages written than SQLite keeps in memory.
const REBUILD: (&str, &str) = (
    "2_rebuild.sql",
    "CREATE TABLE new_teams (id INTEGER PRIMARY KEY, crest BLOB);
     INSERT INTO new_teams SELECT id, zeroblob(4000000) FROM teams;
     DROP TABLE teams;
     SELECT pause();
     ALTER TABLE new_teams RENAME TO teams;
     INSERT INTO players VALUES (1);",
);
const OUTSIDE: (&str, &str) = (
    "3_outside.sql",
    "-- no-transaction\nSELECT pause(); VACUUM; INSERT INTO players VALUES (1);",
);
const ALL: Files = &[TEAMS, REBUILD, OUTSIDE];

const CHILD_DATABASE: &str = "RESQ_TEST_MIGRATING_DATABASE";
const PAUSED: &str = "the migration is paused";

fn embedded(files: Files) -> Migrations {
    resq::__private::migrations(files, None)
}

/// With `pause()` as an SQL function that calls `on_pause`.
fn builder(migrations: Migrations, on_pause: fn()) -> Builder {
    Database::builder()
        .migrations(migrations)
        .on_connect(move |connection| {
            connection.create_scalar_function("pause", 0, FunctionFlags::default(), move |_| {
                on_pause();
                Ok(0)
            })
        })
}

fn open(files: Files, path: &Path) -> resq::Result<Database> {
    builder(embedded(files), || {}).open(path).wait()
}

/// A closed database that has had `files`.
fn database_with(files: Files) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("app.db");
    open(files, &path).unwrap().close().wait().unwrap();
    (folder, path)
}

fn count(db: &Database, table: &str) -> i64 {
    let query = resq::sql(format!("SELECT count(*) FROM {table}"));
    query.fetch_one(db).wait().unwrap()
}

#[track_caller]
fn assert_refused(outcome: resq::Result<Database>, kind: ErrorKind, part: &str) {
    let error = outcome.expect_err("the database opened");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(part), "{error}");
}

#[tokio::test]
async fn the_crates_migrations_are_embedded_and_applied_once() -> resq::Result<()> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("app.db");
    for users in 1..=2 {
        let db = Database::builder()
            .migrations(resq::migrations!())
            .open(&path)
            .await?;
        query!("INSERT INTO users (name) VALUES ('Ada')")
            .execute(&db)
            .await?;
        assert_eq!(
            query!(i64, "SELECT count(*) FROM users")
                .fetch_one(&db)
                .await?,
            users
        );
        let first = query!(
            String,
            "SELECT name FROM _resq_migrations WHERE version = 1"
        );
        assert_eq!(first.fetch_one(&db).await?, "0001_users.sql");
        db.close().await?;
    }
    Ok(())
}

#[test]
fn a_rebuild_keeps_the_children_and_foreign_keys_act_again_afterwards() {
    let (_folder, path) = database_with(&[TEAMS]);
    let db = open(&[TEAMS, REBUILD], &path).unwrap();
    assert_eq!(count(&db, "players"), 2);
    resq::sql("DELETE FROM teams").execute(&db).wait().unwrap();
    assert_eq!(count(&db, "players"), 0);
}

#[test]
fn a_failed_migration_names_its_line_and_the_old_program_still_works() {
    const BROKEN: (&str, &str) = (
        "2_bad.sql",
        "DELETE FROM players;\nINSERT INTO teams VALUES (1)",
    );
    let (_folder, path) = database_with(&[TEAMS]);
    assert_refused(
        open(&[TEAMS, BROKEN], &path),
        ErrorKind::Migration,
        "`2_bad.sql`, line 2",
    );
    assert_eq!(count(&open(&[TEAMS], &path).unwrap(), "players"), 1);
}

#[test]
fn each_refused_history_has_a_way_forward() {
    const EDITED: (&str, &str) = ("2_rebuild.sql", "SELECT 'edited'");
    let try_both = |had: Files, has: Files, part: &str, accept: fn(Migrations) -> Migrations| {
        let (_folder, path) = database_with(had);
        assert_refused(open(has, &path), ErrorKind::Migration, part);
        builder(accept(embedded(has)), || {})
            .open(&path)
            .wait()
            .unwrap();
    };
    try_both(ALL, &[TEAMS], "`2_rebuild.sql`", Migrations::allow_unknown);
    try_both(
        &[TEAMS, OUTSIDE],
        ALL,
        "`2_rebuild.sql`",
        Migrations::allow_out_of_order,
    );
    try_both(
        &[TEAMS, EDITED],
        ALL,
        ".accept_edit(2, \"a5748e4cc0e8\")",
        |migrations| migrations.accept_edit(2, "a5748e4cc0e8"),
    );
}

#[test]
fn an_existing_database_is_adopted_at_a_baseline() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("app.db");
    Connection::open(&path)
        .unwrap()
        .execute_batch(TEAMS.1)
        .unwrap();
    assert_refused(open(ALL, &path), ErrorKind::Migration, "baseline");
    let db = builder(embedded(ALL).baseline(1), || {})
        .open(&path)
        .wait()
        .unwrap();
    assert_eq!(count(&db, "players"), 3);
}

#[test]
fn a_read_only_open_refuses_a_pending_migration() {
    let (_folder, path) = database_with(&[TEAMS]);
    let open = |files| {
        builder(embedded(files), || {})
            .read_only(true)
            .open(&path)
            .wait()
    };
    assert_refused(open(ALL), ErrorKind::Migration, "`2_rebuild.sql`");
    assert_eq!(count(&open(&[TEAMS]).unwrap(), "players"), 1);
}

#[test]
fn a_held_write_lock_only_stops_a_pending_migration() {
    let (_folder, path) = database_with(&[TEAMS]);
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let open = |files| {
        let builder = builder(embedded(files), || {}).busy_timeout(Duration::from_millis(10));
        builder.open(&path).wait()
    };
    assert_refused(open(ALL), ErrorKind::Busy, "`2_rebuild.sql`");
    assert_eq!(count(&open(&[TEAMS]).unwrap(), "players"), 1);
}

#[test]
fn a_full_disk_keeps_its_kind_and_the_previous_version() {
    let (_folder, path) = database_with(&[TEAMS]);
    let limited = builder(embedded(ALL), || {}).pragma("max_page_count", 50);
    assert_refused(
        limited.open(&path).wait(),
        ErrorKind::Full,
        "`2_rebuild.sql`, line 2",
    );
    assert_eq!(count(&open(&[TEAMS], &path).unwrap(), "teams"), 1);
}

#[test]
fn a_debug_build_stops_at_a_migration_that_it_was_compiled_without() {
    let source = TempDir::new().unwrap();
    let folder = source.path().to_str().unwrap().to_owned().leak();
    let migrations = resq::__private::migrations(&[TEAMS], Some(folder));
    let open = || {
        Database::builder()
            .migrations(migrations.clone())
            .open_temporary()
            .wait()
    };
    fs::write(source.path().join(TEAMS.0), TEAMS.1).unwrap();
    open().unwrap();
    fs::write(source.path().join("2_new.sql"), "").unwrap();
    assert_refused(open(), ErrorKind::Migration, "2_new.sql");
    source.close().unwrap();
    open().unwrap();
}

/// Another process that opens a database, and waits for a line of input at each `pause()`.
struct Opener {
    process: Child,
    output: io::Lines<BufReader<ChildStdout>>,
}

impl Opener {
    fn start(path: &Path) -> Self {
        let mut process = Command::new(env::current_exe().unwrap())
            .args(["--exact", "migrations::opener", "--ignored", "--nocapture"])
            .env(CHILD_DATABASE, path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, output }
    }

    /// False if it ended instead.
    fn pauses(&mut self) -> bool {
        self.output.any(|line| line.unwrap().ends_with(PAUSED))
    }

    fn resume(&mut self) {
        writeln!(self.process.stdin.as_ref().unwrap()).unwrap();
    }

    /// Lets it run to its end, and returns how often it paused on the way.
    fn finish(mut self) -> usize {
        drop(self.process.stdin.take());
        let pauses = std::iter::from_fn(|| self.pauses().then_some(())).count();
        assert!(self.process.wait().unwrap().success());
        pauses
    }

    fn kill(mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
#[ignore = "the body of the processes that other tests start"]
fn opener() {
    let Some(path) = env::var_os(CHILD_DATABASE) else {
        return;
    };
    let pause = || {
        println!("{PAUSED}");
        io::stdin().read_line(&mut String::new()).unwrap();
    };
    let db = builder(embedded(ALL), pause).open(path).wait().unwrap();
    assert_eq!(count(&db, "players"), 3);
}

#[test]
fn a_process_killed_in_a_migration_leaves_the_previous_version_whole() {
    let (_folder, path) = database_with(&[TEAMS]);
    let mut opener = Opener::start(&path);
    assert!(opener.pauses());
    opener.kill();

    let db = open(&[TEAMS], &path).unwrap();
    let integrity = resq::sql("SELECT * FROM pragma_integrity_check");
    assert_eq!(integrity.fetch_one::<String>(&db).wait().unwrap(), "ok");
    assert_eq!(count(&db, "players JOIN teams ON id = team"), 1);
    assert_eq!(count(&open(ALL, &path).unwrap(), "players"), 3);
}

#[test]
fn a_process_killed_outside_a_transaction_leaves_that_step_pending() {
    let (_folder, path) = database_with(&[TEAMS, REBUILD]);
    let mut opener = Opener::start(&path);
    assert!(opener.pauses());
    let waiting = Opener::start(&path);
    opener.kill();
    assert_eq!(waiting.finish(), 1);
}

#[test]
fn processes_that_open_a_new_file_at_once_apply_each_migration_once() {
    let folder = TempDir::new().unwrap();
    let openers = [(); 4].map(|()| Opener::start(&folder.path().join("app.db")));
    let finishing = openers.map(|opener| thread::spawn(|| opener.finish()));
    let pauses: usize = finishing.map(|thread| thread.join().unwrap()).iter().sum();
    assert_eq!(pauses, 2);
}

#[test]
fn an_open_waits_beyond_its_busy_timeout_for_another_process_to_migrate() {
    let (_folder, path) = database_with(&[TEAMS]);
    let mut opener = Opener::start(&path);
    assert!(opener.pauses());
    let impatient = builder(embedded(ALL), || {}).busy_timeout(Duration::from_millis(20));
    let mut is_waiting = log().watch("waiting for another process to migrate", &path);
    let file = path.clone();
    let waiting = thread::spawn(move || impatient.open(file).wait());
    eventually(|| is_waiting() || waiting.is_finished());
    assert!(!waiting.is_finished());
    opener.resume();
    assert!(opener.pauses());
    opener.resume();
    assert_eq!(count(&waiting.join().unwrap().unwrap(), "players"), 3);
    opener.finish();
}

#[test]
fn a_migrations_settings_do_not_stay_on_the_writer() -> resq::Result<()> {
    let files = &[(
        "1_a.sql",
        "PRAGMA case_sensitive_like = ON; CREATE TABLE a AS SELECT 'Ada' AS name",
    )];
    let db = builder(embedded(files), || {}).open_temporary().wait()?;
    let delete = resq::sql("DELETE FROM a WHERE name LIKE 'a%'");
    assert_eq!(delete.execute(&db).wait()?.rows_affected, 1);
    Ok(())
}
