//! Rebuilds of a table that a real file has added to.

use resq_base::migrate::{MigrationError, Rebuild};
use rusqlite::Connection;

use crate::{apply, assert_refused, column, history, migrated};

const FIRST: &str = r#"CREATE TABLE t (a TEXT, "b c"); CREATE TABLE log (a);
    INSERT INTO t VALUES ('x', 1), ('X', 2);"#;
/// It drops the second column.
const REBUILD: &str = r#"
    -- resq: rebuild t (a, "b c")
    CREATE TABLE new_t (a TEXT COLLATE NOCASE);
    INSERT INTO new_t (a) SELECT a FROM t;
    DROP TABLE t;
    ALTER TABLE new_t RENAME TO t;"#;

fn rebuilt_after(by_hand: &str, rebuild: &str) -> (Connection, Result<(), MigrationError>) {
    let connection = migrated(&[FIRST]);
    connection.execute_batch(by_hand).unwrap();
    let outcome = apply(&connection, &[FIRST, rebuild]);
    (connection, outcome)
}

fn dependents(connection: &Connection) -> Vec<String> {
    let sql = "SELECT name FROM sqlite_schema WHERE type IN ('index', 'trigger') ORDER BY 1";
    column(connection, sql)
}

#[test]
fn indexes_and_triggers_that_only_the_file_has_are_kept() {
    let (connection, outcome) = rebuilt_after(
        "CREATE INDEX mine ON t (a); CREATE INDEX unwanted ON t (a); CREATE INDEX redone ON t (a);
         CREATE TRIGGER added AFTER INSERT ON T BEGIN INSERT INTO log VALUES (new.a); END;
         CREATE TRIGGER changed AFTER UPDATE OF a ON t BEGIN INSERT INTO log VALUES (old.a); END",
        &format!("{REBUILD} DROP INDEX IF EXISTS unwanted; CREATE INDEX redone ON t (a DESC)"),
    );
    outcome.unwrap();
    assert_eq!(
        dependents(&connection),
        ["added", "changed", "mine", "redone"]
    );
    connection
        .execute_batch("INSERT INTO t VALUES ('y')")
        .unwrap();
    assert_eq!(column(&connection, "SELECT a FROM log"), ["y"]);
}

#[test]
fn what_cannot_be_kept_is_refused_by_name() {
    for (by_hand, part) in [
        (
            "ALTER TABLE t ADD y; ALTER TABLE t ADD z AS (1)",
            "line 2: in this database `t` has the column(s) `y`, `z`",
        ),
        (r#"ALTER TABLE t DROP "b c""#, "lacks the column(s) `b c`"),
        (r#"CREATE INDEX mine ON t ("b c")"#, "the index `mine`"),
        ("CREATE UNIQUE INDEX mine ON t (a)", "the index `mine`"),
        (
            r#"CREATE TRIGGER mine AFTER UPDATE ON t BEGIN SELECT old."b c"; END"#,
            "the trigger `mine`",
        ),
        (
            r#"CREATE TRIGGER mine AFTER DELETE ON t BEGIN SELECT old."b c"; END"#,
            "the trigger `mine`",
        ),
        (
            "CREATE VIEW mine AS SELECT a FROM t",
            "view mine: no such table: main.t; drop that before",
        ),
    ] {
        let (connection, outcome) = rebuilt_after(by_hand, REBUILD);
        assert_refused(outcome, &[part]);
        assert_eq!(history(&connection), ["1 applied"]);
    }
}

#[test]
fn a_rebuild_with_no_comment_runs_as_it_is_written() {
    let unguarded = REBUILD.replace("resq: rebuild", "");
    let (connection, outcome) = rebuilt_after(
        "ALTER TABLE t ADD z; CREATE INDEX mine ON t (a)",
        &unguarded,
    );
    outcome.unwrap();
    assert!(dependents(&connection).is_empty());
}

#[test]
fn the_comment_holds_any_name_and_is_refused_if_it_is_misspelt() {
    let first = "CREATE TABLE \"a\nb\" (\"x\n\"\"),\", \"order\")";
    let rebuild = Rebuild {
        name: "a\nb".into(),
        columns: Some(vec!["x\n\"),".into(), "order".into()]),
    };
    migrated(&[first, &format!("{}\nSELECT 1", rebuild.comment())]);
    for (text, part) in [
        (
            "-- resq: rebuild t (a b)\nSELECT 1",
            "between two statements",
        ),
        ("SELECT\n-- resq: rebuild t\n1", "between two statements"),
        ("-- resq: rebuild u (a)\nSELECT 1", "no table `u`"),
    ] {
        assert_refused(rebuilt_after("", text).1, &[part]);
    }
}

#[test]
fn a_row_that_fails_the_copy_is_blamed_on_the_table_by_its_own_name() {
    let unique = REBUILD.replace("NOCASE", "NOCASE UNIQUE");
    assert_refused(
        rebuilt_after("", &unique).1,
        &["UNIQUE constraint failed: t.a"],
    );
}
