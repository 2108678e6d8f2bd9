//! What a program can do around its migrations: steps in Rust, stopping, progress and backups.

use std::sync::{Arc, Mutex};

use resq::rusqlite::Connection;
use resq::{BoxError, Database, ErrorKind, Migrations, migrations, query, sql, stream};
use tempfile::TempDir;

fn accounts() -> Migrations {
    migrations!(schema = "steps")
}

fn reverse_passwords(connection: &Connection) -> Result<(), BoxError> {
    let password: String =
        connection.query_row("SELECT password FROM accounts", [], |r| r.get(0))?;
    let hash: String = password.chars().rev().collect();
    connection.execute("UPDATE accounts SET hash = ?", [hash])?;
    Ok(())
}

fn with_one_account() -> Database {
    let builder = Database::builder().migrations(accounts().up_to(1));
    let db = builder.open_temporary().wait().unwrap();
    let insert = "INSERT INTO accounts VALUES (1, 'secret')";
    db.execute_script(insert).wait().unwrap();
    db
}

#[track_caller]
fn assert_refused_and_whole(migrations: Migrations, kind: ErrorKind, part: &str) {
    let db = with_one_account();
    let error = db.migrate(migrations).wait().unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(part), "{error}");
    let rows = sql("SELECT * FROM accounts")
        .fetch_json(&db)
        .wait()
        .unwrap();
    assert_eq!(rows, br#"[{"id":1,"password":"secret"}]"#);
}

#[test]
fn a_migration_that_was_saved_as_utf16_is_embedded_as_text() -> resq::Result<()> {
    let builder = Database::builder().migrations(migrations!(schema = "utf16"));
    let db = builder.open_temporary().wait()?;
    let size = query!(schema = "utf16", "SELECT name FROM sizes").fetch_one(&db);
    assert_eq!(size.wait()?.name, "groß");
    Ok(())
}

#[test]
fn a_step_runs_between_its_statements_and_only_once() -> resq::Result<()> {
    let db = with_one_account();
    for _ in 0..2 {
        db.migrate(accounts().step("hash_passwords", reverse_passwords))
            .wait()?;
        let hash = query!(schema = "steps", String, "SELECT hash FROM accounts");
        assert_eq!(hash.fetch_one(&db).wait()?, "terces");
    }
    Ok(())
}

#[test]
fn a_step_that_fails_in_any_way_undoes_its_migration() {
    let running = |sql: &'static str| {
        accounts().step("hash_passwords", move |connection| {
            Ok(connection.execute_batch(sql)?)
        })
    };
    let failing = accounts().step("hash_passwords", |_| Err("no salt".into()));
    for (migrations, part) in [
        (
            failing,
            "`2_hash.sql`, line 2: the step `hash_passwords` failed: no salt",
        ),
        (running("COMMIT"), "the transaction ended"),
        (
            running("ROLLBACK; DELETE FROM accounts"),
            "the transaction ended",
        ),
        (running("ROLLBACK; BEGIN; DELETE FROM accounts"), "line 2"),
        (running("CREATE TABLE extra (x)"), "changed the schema"),
        (accounts(), "`.step(\"hash_passwords\", ...)`"),
        (accounts().step("typo", |_| Ok(())), "`-- resq: step typo`"),
    ] {
        assert_refused_and_whole(migrations, ErrorKind::Migration, part);
    }
    let panicking = accounts().step("hash_passwords", |_| panic!("no salt"));
    assert_refused_and_whole(panicking, ErrorKind::Panic, "no salt");
}

#[test]
fn a_version_to_stop_at_must_exist_and_lie_ahead() {
    let refuses = |version, part| {
        assert_refused_and_whole(accounts().up_to(version), ErrorKind::Migration, part);
    };
    refuses(7, "no migration has that number");
    refuses(0, "cannot be undone");
}

#[tokio::test]
async fn a_stream_follows_a_migration_of_the_open_database() -> resq::Result<()> {
    let db = with_one_account();
    let mut count = stream!(schema = "steps", i64, "SELECT count(*) FROM accounts").subscribe(&db);
    assert_eq!(count.next().await.unwrap()?, [1]);
    let empty = |connection: &Connection| Ok(connection.execute_batch("DELETE FROM accounts")?);
    db.migrate(accounts().step("hash_passwords", empty)).await?;
    assert_eq!(count.next().await.unwrap()?, [0]);
    Ok(())
}

#[test]
fn pending_migrations_are_listed_and_then_reported_as_they_run() -> resq::Result<()> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("app.db");
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let migrations = (accounts().step("hash_passwords", |_| Ok(())))
        .on_progress(move |p| log.lock().unwrap().push((p.version, p.done, p.total)));
    let builder = Database::builder().migrations(migrations);

    let pending = builder.pending_migrations(&path).wait()?;
    let names: Vec<_> = pending.iter().map(|migration| &migration.name).collect();
    assert_eq!(names, ["1_accounts.sql", "2_hash.sql"]);
    assert!(!path.exists());

    builder.clone().open(&path).wait()?.close().wait()?;
    assert_eq!(*seen.lock().unwrap(), [(1, 0, 2), (2, 1, 2)]);
    assert_eq!(builder.pending_migrations(&path).wait()?, []);
    Ok(())
}

#[test]
fn a_backup_is_taken_only_when_there_is_something_to_lose() -> resq::Result<()> {
    let folder = TempDir::new().unwrap();
    let (path, backups) = (
        folder.path().join("app.db"),
        folder.path().join("old/copies"),
    );
    let open = |migrations: Migrations| {
        let builder = Database::builder().migrations(migrations.back_up_in(&backups));
        builder.open(&path).wait()
    };
    let db = open(accounts().up_to(1))?;
    db.execute_script("INSERT INTO accounts VALUES (1, 'secret')")
        .wait()?;
    db.close().wait()?;
    assert!(!backups.exists());

    for _ in 0..2 {
        open(accounts().step("hash_passwords", reverse_passwords))?
            .close()
            .wait()?;
    }
    assert_eq!(std::fs::read_dir(&backups).unwrap().count(), 1);
    let copy = Database::open(backups.join("app-before-2.db")).wait()?;
    let password: String = sql("SELECT password FROM accounts")
        .fetch_one(&copy)
        .wait()?;
    assert_eq!(password, "secret");

    let unusable = accounts()
        .step("hash_passwords", reverse_passwords)
        .back_up_in(path.join("x"));
    assert_refused_and_whole(unusable, ErrorKind::Io, "cannot back up");
    Ok(())
}

#[test]
fn diesels_folder_is_embedded_with_its_settings_and_those_of_resq_toml() -> resq::Result<()> {
    let db = Database::open_temporary().wait()?;
    db.execute_script(concat!(
        include_str!("diesel/2024-01-01-000000_lists/up.sql"),
        "INSERT INTO lists VALUES (1), (2); INSERT INTO tasks VALUES (1, 1), (2, 2);
         CREATE TABLE __diesel_schema_migrations (version VARCHAR(50) PRIMARY KEY NOT NULL, run_on);
         INSERT INTO __diesel_schema_migrations (version) VALUES ('20240101000000');"
    ))
    .wait()?;
    db.migrate(migrations!(schema = "diesel")).wait()?;
    let tasks = query!(schema = "diesel", i64, "SELECT id FROM tasks");
    assert_eq!(tasks.fetch_all(&db).wait()?, [2]);
    Ok(())
}

#[test]
fn a_dump_leaves_foreign_keys_on_and_the_pragma_alone_turns_them_off() -> resq::Result<()> {
    let db = Database::open_temporary().wait()?;
    let dump = "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;
        CREATE TABLE lists (id INTEGER PRIMARY KEY);
        CREATE TABLE tasks (id INTEGER PRIMARY KEY, list REFERENCES lists);\nCOMMIT;";
    let add_orphan = || {
        sql("INSERT INTO tasks VALUES (NULL, 99)")
            .execute(&db)
            .wait()
    };
    db.execute_script(dump).wait()?;
    assert_eq!(
        add_orphan().unwrap_err().kind(),
        ErrorKind::ForeignKeyViolation
    );
    db.execute_script("PRAGMA foreign_keys = OFF; SELECT 1")
        .wait()?;
    db.execute_script("DELETE FROM lists").wait()?;
    add_orphan().map(drop)
}

#[derive(Debug, resq::Value)]
pub enum Role {
    Admin,
}

#[test]
fn a_check_reads_a_mapped_column_with_its_own_type() -> resq::Result<()> {
    let db = Database::open_temporary().wait()?;
    db.execute_script(include_str!("members.sql")).wait()?;
    let add = |role| {
        query!(
            schema = "members",
            "INSERT INTO members (role) VALUES (:role)"
        )
    };
    add(Role::Admin).execute(&db).wait()?;
    assert_eq!(db.check(resq::schema!(schema = "members")).wait()?, []);

    db.execute_script("INSERT INTO members VALUES (5, 'owner')")
        .wait()?;
    let findings = db.check(resq::schema!(schema = "members")).wait()?;
    let [finding] = &findings[..] else {
        panic!("{findings:?}")
    };
    assert_eq!(finding.kind, resq::FindingKind::Unreadable);
    assert_eq!(
        (finding.rows, finding.sample_key.as_deref()),
        (1, Some("id = 5"))
    );
    Ok(())
}

/// It compiles only if rustc warns at the crate's first use of the schema, and at no later one.
#[deny(deprecated, unfulfilled_lint_expectations)]
mod a_warning_is_shown_once {
    use super::*;

    #[expect(deprecated)]
    fn first_use() -> Migrations {
        migrations!(schema = "warned")
    }

    #[test]
    fn and_what_it_warns_of_happens() -> resq::Result<()> {
        let db = Database::builder()
            .migrations(first_use().up_to(1))
            .open_temporary()
            .wait()?;
        query!(schema = "warned", "INSERT INTO notes (id) VALUES (1)")
            .execute(&db)
            .wait()?;
        let error = db
            .migrate(migrations!(schema = "warned"))
            .wait()
            .unwrap_err();
        assert!(error.to_string().contains("Cannot add a NOT NULL column"));
        Ok(())
    }
}
