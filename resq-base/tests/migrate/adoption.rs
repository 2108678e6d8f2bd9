//! Databases that were made by hand, or by sqlx.

use resq_base::migrate::{self, MigrationError, Policy};
use rusqlite::Connection;

use crate::{apply, assert_refused, column, existing, history, memory, numbered, tables};

const STEPS: [&str; 3] = [
    "DROP TABLE IF EXISTS users;\nCREATE TABLE users (name TEXT);\n",
    "ALTER TABLE users ADD email TEXT",
    "CREATE TABLE teams (name TEXT)",
];
const BY_HAND: &str = "CREATE TABLE Users (Name, email); INSERT INTO Users (Name) VALUES ('Ada')";

fn at_baseline(connection: &Connection, version: i64) -> Result<(), MigrationError> {
    let policy = Policy {
        baseline: Some(version),
        ..Policy::default()
    };
    migrate::apply(connection, &numbered(&STEPS), &policy).map(drop)
}

/// As sqlx leaves a database after the first step; the checksum is from `sha384sum`.
fn from_sqlx() -> Connection {
    existing(
        "CREATE TABLE users (name TEXT); INSERT INTO users VALUES ('Ada');
         CREATE TABLE _sqlx_migrations (
             version BIGINT PRIMARY KEY, description TEXT NOT NULL,
             installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, success BOOLEAN NOT NULL,
             checksum BLOB NOT NULL, execution_time BIGINT NOT NULL);
         INSERT INTO _sqlx_migrations VALUES (1, 'create users', '2024-01-31 09:30:00', TRUE,
             x'ccf43fc3059a995e091357f4eee5268d5f213f10e9d5bae407d485ebf9a0ff1c28ef9cc506e111bccf7a31226cb7c7cf', 100);",
    )
}

#[test]
fn migrations_up_to_the_baseline_are_recorded_and_not_run() {
    let connection = existing(BY_HAND);
    at_baseline(&connection, 2).unwrap();
    at_baseline(&connection, 2).unwrap();
    assert_eq!(
        history(&connection),
        ["1 baseline", "2 baseline", "3 applied"]
    );
    assert_eq!(column(&connection, "SELECT name FROM users"), ["Ada"]);
}

#[test]
fn an_empty_database_ignores_the_baseline() {
    for connection in [memory(), existing("CREATE TABLE _litestream_seq (id, seq)")] {
        at_baseline(&connection, 2).unwrap();
        assert_eq!(
            history(&connection),
            ["1 applied", "2 applied", "3 applied"]
        );
    }
}

#[test]
fn a_wrong_baseline_is_refused_and_not_recorded() {
    let connection = existing("CREATE TABLE users (name)");
    assert_refused(
        at_baseline(&connection, 2),
        &["baseline 2", "column `email` in `users`"],
    );
    assert_refused(at_baseline(&existing(BY_HAND), 3), &["no table `teams`"]);
    assert_refused(
        at_baseline(&connection, 4),
        &["no migration has that number"],
    );
    at_baseline(&connection, 1).unwrap();
    assert_eq!(
        history(&connection),
        ["1 baseline", "2 applied", "3 applied"]
    );
}

#[test]
fn without_a_baseline_existing_tables_are_never_replaced() {
    let connection = existing(BY_HAND);
    assert_refused(
        apply(&connection, &STEPS),
        &["`1_step.sql`, line 1", "`users`", "baseline"],
    );
    assert_refused(
        apply(&connection, &["CREATE TABLE main.[USERS] (x)"]),
        &["baseline"],
    );
    assert_eq!(column(&connection, "SELECT name FROM users"), ["Ada"]);
    apply(
        &connection,
        &["CREATE TABLE IF NOT EXISTS users (name)", STEPS[2]],
    )
    .unwrap();
    assert_eq!(tables(&connection), ["Users", "teams"]);
}

#[test]
fn baseline_zero_runs_everything() {
    let connection = existing(BY_HAND);
    at_baseline(&connection, 0).unwrap();
    assert_eq!(
        history(&connection),
        ["1 applied", "2 applied", "3 applied"]
    );
}

#[test]
fn sqlx_history_continues_whatever_the_line_ends() {
    for first in [STEPS[0].to_owned(), STEPS[0].replace('\n', "\r\n")] {
        let connection = from_sqlx();
        migrate::verify(&connection, &numbered(&[&first]), &Policy::default()).unwrap();
        apply(&connection, &[&first, STEPS[1]]).unwrap();
        // From here on the checksum is resq's, which ignores comments.
        apply(&connection, &[&format!("-- Users\n{first}"), STEPS[1]]).unwrap();
        assert_eq!(history(&connection), ["1 sqlx", "2 applied"]);
        assert_eq!(column(&connection, "SELECT name FROM users"), ["Ada"]);
    }
}

#[test]
fn sqlx_history_that_differs_or_failed_is_refused_by_name() {
    let connection = from_sqlx();
    assert_refused(apply(&connection, &[STEPS[2]]), &["`1_step.sql`", "edited"]);
    assert_refused(apply(&connection, &[]), &["`1_create_users`", "lacks"]);
    connection
        .execute_batch("UPDATE _sqlx_migrations SET success = FALSE")
        .unwrap();
    assert_refused(
        apply(&connection, &STEPS),
        &["`1_create_users`", "partly applied"],
    );
    assert_eq!(tables(&connection), ["users"]);
}

#[test]
fn sqlx_checksums_may_be_hexadecimal_text() {
    for spelling in [
        "hex(checksum)",
        "lower(hex(checksum))",
        "CAST(hex(checksum) AS BLOB)",
    ] {
        let connection = from_sqlx();
        let respell = format!("UPDATE _sqlx_migrations SET checksum = {spelling}");
        connection.execute_batch(&respell).unwrap();
        assert_refused(apply(&connection, &[STEPS[2]]), &["edited"]);
        apply(&connection, &STEPS[..2]).unwrap();
        assert_eq!(history(&connection), ["1 sqlx", "2 applied"]);
    }
}
