//! The kinds and the texts of errors.

use resq::{ErrorKind, sql};

use crate::support::*;

/// These are the codes that SQLite's source raises for a statement. The others of the family come
/// from commit hooks, extensions and a trigger that deletes the row being replaced.
#[test]
fn every_constraint_has_its_kind() -> resq::Result<()> {
    use ErrorKind::*;
    let db = database();
    let schema = "
        CREATE TABLE parents (id INTEGER PRIMARY KEY, code TEXT UNIQUE, n INT NOT NULL DEFAULT 1 CHECK (n > 0)) STRICT;
        CREATE TABLE plain (parent REFERENCES parents);
        CREATE TABLE deferred (parent REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
        CREATE TABLE strict (parent REFERENCES parents ON DELETE RESTRICT ON UPDATE RESTRICT);
        CREATE TABLE pairs (a, b, PRIMARY KEY (a, b)) WITHOUT ROWID;
        CREATE VIRTUAL TABLE words USING fts5(word);
        CREATE TRIGGER closed BEFORE DELETE ON pairs BEGIN SELECT RAISE(ABORT, 'closed'); END;
        INSERT INTO parents VALUES (1, 'a', 1);
        INSERT INTO strict (rowid, parent) VALUES (1, 1);
        INSERT INTO pairs VALUES (1, 1)";
    db.execute_script(schema).wait()?;
    #[rustfmt::skip]
    let cases = [
        ("INSERT INTO parents (id) VALUES (1)", UniqueViolation, 1555),
        ("INSERT INTO pairs VALUES (1, 1)", UniqueViolation, 1555),
        ("INSERT INTO parents (code) VALUES ('a')", UniqueViolation, 2067),
        ("INSERT INTO strict (rowid) VALUES (1)", UniqueViolation, 2579),
        ("UPDATE parents SET n = NULL", NotNullViolation, 1299),
        ("UPDATE parents SET n = 0", CheckViolation, 275),
        ("INSERT INTO plain VALUES (9)", ForeignKeyViolation, 787),
        ("INSERT INTO deferred VALUES (9)", ForeignKeyViolation, 787),
        ("DELETE FROM parents", ForeignKeyViolation, 1811),
        ("UPDATE parents SET id = 2", ForeignKeyViolation, 1811),
        ("DELETE FROM pairs", ConstraintViolation, 1811),
        ("UPDATE parents SET n = 'x'", ConstraintViolation, 3091),
        ("INSERT INTO words (rowid) VALUES (1), (1)", UniqueViolation, 1555),
    ];
    for (statement, kind, code) in cases {
        let error = sql(statement).execute(&db).wait().unwrap_err();
        assert_eq!(
            (error.kind(), error.sqlite_code()),
            (kind, Some(code)),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn an_error_states_its_limit_and_shortens_its_sql() {
    let db = database();
    let statement = format!("SELECT 'é' IN ({}) AS found", vec!["?"; 40_000].join(", "));
    let error = sql(&statement).execute(&db).wait().unwrap_err();
    let text = error.to_string();
    assert!(
        text.contains("at most 32,766") && text.ends_with("AS found`)"),
        "{text}"
    );
    assert!(text.len() < 1000 && format!("{error:?}").len() < 1000);
    assert_eq!(error.sql(), Some(&*statement));

    let unclosed = sql(format!("SELECT '{}", "é".repeat(100_000))).execute(&db);
    assert!(unclosed.wait().unwrap_err().to_string().len() < 2000);
}

#[test]
fn dollar_numbers_out_of_order_keep_their_meaning_and_are_warned_of() -> resq::Result<()> {
    let (log, db) = (log(), database());
    let swapped = sql("SELECT $2 AS swapped, $1").bind(1).bind(2);
    assert_eq!(swapped.fetch_one::<(u8, u8)>(&db).wait()?, (1, 2));
    let lines = log.lines_with("AS swapped");
    let has_fix = |line: &String| line.contains("WARN") && line.contains("write `?2` and `?1`");
    assert!(lines.iter().any(has_fix), "{lines:?}");

    sql("SELECT $1 AS ordered, $2")
        .bind(1)
        .bind(2)
        .execute(&db)
        .wait()?;
    assert!(
        !log.lines_with("AS ordered")
            .iter()
            .any(|line| line.contains("WARN"))
    );
    Ok(())
}
