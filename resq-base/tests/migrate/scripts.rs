//! What a file may hold, and what happens when it fails.

use resq_base::migrate::run_schema;
use rusqlite::config::DbConfig;

use crate::{apply, assert_refused, column, history, memory, migrated, tables};

const NOTES: &str = "-- Notes; with a trigger
CREATE TABLE notes (body TEXT, \"end\" TEXT);
CREATE TRIGGER mark AFTER INSERT ON notes BEGIN
    UPDATE notes SET body = body || ';';
    UPDATE notes SET \"end\" = CASE WHEN 1 THEN 'END;' END;
END;
INSERT INTO notes (body) VALUES ('two
lines');
";

#[test]
fn files_as_people_save_them_act_alike_and_keep_their_checksum() {
    for text in [
        NOTES.to_owned(),
        NOTES.replace('\n', "\r\n"),
        NOTES.replace('\n', "\r"),
        format!("\u{feff}{NOTES}"),
        NOTES.trim_end().trim_end_matches(';').to_owned(),
        format!("{NOTES};\n-- the end"),
        NOTES
            .replace("    ", "\t/* indented */ ")
            .replace(" = ", "="),
    ] {
        let connection = migrated(&[&text]);
        let notes = column(&connection, "SELECT body || [end] FROM notes");
        assert_eq!(notes, ["two\nlines;END;"], "{text:?}");
        apply(&connection, &[NOTES]).unwrap();
    }
}

#[test]
fn empty_files_are_recorded() {
    let connection = migrated(&["", "-- later", "/* later */ ;\n"]);
    assert_eq!(
        history(&connection),
        ["1 applied", "2 applied", "3 applied"]
    );
}

#[test]
fn a_failure_names_its_line_and_leaves_the_previous_version_whole() {
    for (text, line, cause) in [
        (
            "DROP TABLE a;\nCREATE TABLE b (\n  x,\n  y y y (,\n);",
            4,
            "syntax error",
        ),
        (
            "-- é\r\n\r\nSELECT 'é',\r\nnmae FROM a",
            4,
            "no such column: nmae",
        ),
        (
            "DELETE FROM a;\n\nINSERT INTO a VALUES (2), (2)",
            3,
            "UNIQUE",
        ),
        (
            "BEGIN;\nDROP TABLE a;\nCOMMIT;\nDROP TABLE a;",
            4,
            "no such table",
        ),
        ("BEGIN\nDROP TABLE a;\nCOMMIT;", 2, "syntax error"),
        ("DROP TABLE a\nCREATE TABLE b (x)", 2, "syntax error"),
        ("\nBEGIN TRANSACTION;\nDROP TABLE a;", 2, "no COMMIT"),
        (
            "BEGIN;\nDROP TABLE a;\nROLLBACK; -- due to errors",
            3,
            "ROLLBACK",
        ),
        (
            "DELETE FROM a;\nINSERT OR ROLLBACK INTO a VALUES (2), (2)",
            2,
            "UNIQUE",
        ),
        ("DROP TABLE a;\nVACUUM", 2, "-- no-transaction"),
        ("DROP TABLE a;\n\0DROP TABLE b", 2, "UTF-8"),
        (
            "DROP TABLE a;\nINSERT INTO \"_sqlx_migrations\" VALUES (1)",
            2,
            "history",
        ),
        ("DELETE FROM a WHERE x = :x", 1, "parameters"),
    ] {
        let connection = memory();
        let first = "CREATE TABLE a (x UNIQUE); INSERT INTO a VALUES (1)";
        let place = format!("`2_step.sql`, line {line}:");
        assert_refused(apply(&connection, &[first, text]), &[&place, cause]);
        assert!(connection.is_autocommit());
        assert_eq!(history(&connection), ["1 applied"]);
        assert_eq!(column(&connection, "SELECT x FROM a"), ["1"]);
    }
}

#[test]
fn savepoints_and_statements_with_rows_run() {
    let connection = migrated(&["CREATE TABLE a (x);
        SAVEPOINT s; INSERT INTO a VALUES (0); ROLLBACK TRANSACTION TO s; RELEASE s;
        INSERT INTO a VALUES (1), (2) RETURNING x;
        SELECT * FROM a; PRAGMA foreign_key_check; PRAGMA journal_mode = WAL;"]);
    assert_eq!(column(&connection, "SELECT x FROM a"), ["1", "2"]);
}

#[test]
fn a_step_can_run_outside_a_transaction() {
    let text = "\u{feff}-- Shrinks the file.\r\n--no-transaction\r\nCREATE TABLE a (x);\r\nVACUUM;";
    assert_eq!(history(&migrated(&[text])), ["1 applied"]);
    let too_late = "CREATE TABLE a (x);\n-- no-transaction\nVACUUM;";
    assert_refused(apply(&memory(), &[too_late]), &["line 3"]);
}

#[test]
fn a_failed_step_outside_a_transaction_keeps_its_commits_and_runs_again() {
    let text = "-- no-transaction
        CREATE TABLE IF NOT EXISTS a (x);
        BEGIN; CREATE TABLE b (x); INSERT INTO b SELECT x FROM absent; COMMIT;";
    let connection = memory();
    assert_refused(
        apply(&connection, &[text]),
        &["line 3", "run again from its start"],
    );
    assert_eq!(tables(&connection), ["a"]);
    connection.execute_batch("CREATE TABLE absent (x)").unwrap();
    apply(&connection, &[text]).unwrap();
    assert_eq!(tables(&connection), ["a", "absent", "b"]);
}

#[test]
fn a_migration_leaves_no_settings_or_temporary_objects_behind() {
    let connection = memory();
    connection
        .execute_batch("CREATE TEMP TABLE mine (x)")
        .unwrap();
    connection
        .set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)
        .unwrap();
    let text = "-- no-transaction
        PRAGMA legacy_alter_table = ON; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
        CREATE TEMP TABLE scratch (x UNIQUE); CREATE INDEX by_x ON scratch (x);
        CREATE TEMP TRIGGER t AFTER INSERT ON scratch BEGIN SELECT 1; END;
        INSERT INTO scratch VALUES (\"a string, as old scripts write them\")";
    apply(&connection, &[text, text]).unwrap();
    let settings = "SELECT legacy_alter_table || synchronous || foreign_keys
        FROM pragma_legacy_alter_table, pragma_synchronous, pragma_foreign_keys";
    assert_eq!(column(&connection, settings), ["021"]);
    assert_eq!(
        column(&connection, "SELECT name FROM temp.sqlite_schema"),
        ["mine"]
    );
    assert!(connection.prepare("SELECT \"nothing\"").is_err());
}

#[test]
fn the_shells_dump_is_a_migration() {
    let connection = migrated(&["PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE child (parent REFERENCES parent);
INSERT INTO child VALUES(7);
CREATE TABLE parent (id INTEGER PRIMARY KEY AUTOINCREMENT);
INSERT INTO parent VALUES(7);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','search','search',0,'CREATE VIRTUAL TABLE search USING fts4(body)');
CREATE TABLE IF NOT EXISTS 'search_content'(docid INTEGER PRIMARY KEY, 'c0body');
CREATE TABLE IF NOT EXISTS 'search_segments'(blockid INTEGER PRIMARY KEY, block BLOB);
CREATE TABLE IF NOT EXISTS 'search_segdir'(level INTEGER,idx INTEGER,start_block INTEGER,leaves_end_block INTEGER,end_block INTEGER,root BLOB,PRIMARY KEY(level, idx));
CREATE TABLE IF NOT EXISTS 'search_docsize'(docid INTEGER PRIMARY KEY, size BLOB);
CREATE TABLE IF NOT EXISTS 'search_stat'(id INTEGER PRIMARY KEY, value BLOB);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('parent',9);
PRAGMA writable_schema=OFF;
COMMIT;",
        "INSERT INTO search VALUES ('found'); INSERT INTO parent DEFAULT VALUES",
    ]);
    let found = column(
        &connection,
        "SELECT body FROM search WHERE body MATCH 'found'",
    );
    assert_eq!(found, ["found"]);
    assert_eq!(column(&connection, "SELECT id FROM parent"), ["7", "10"]);
}

#[test]
fn the_shells_schema_listing_is_a_schema_file() {
    let connection = memory();
    let text = "CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT);
        CREATE TABLE sqlite_sequence(name,seq);
        CREATE TABLE sqlite_stat1(tbl,idx,stat);";
    run_schema(&connection, "schema.sql", text).unwrap();
    let all = column(&connection, "SELECT name FROM sqlite_schema");
    assert_eq!(all, ["a", "sqlite_sequence"]);
    assert_refused(
        run_schema(&connection, "schema.sql", "\nCREATE TABEL b"),
        &["`schema.sql`, line 2"],
    );
}

#[test]
fn another_tools_down_section_is_not_run() {
    for marker in [
        "-- migrate:down",
        "-- Down",
        "-- +goose Down",
        "-- +goose Down;",
        "  --+migrate Down notransaction",
    ] {
        let text = format!("CREATE TABLE a (x);\n{marker}\nDROP TABLE a;");
        assert_eq!(tables(&migrated(&[&text])), ["a"]);
        let harmless = format!("CREATE TABLE a (x DEFAULT '\n{marker}\n');\n{marker}\n");
        assert_eq!(tables(&migrated(&[&harmless])), ["a"]);
    }
}

#[test]
fn a_detach_is_told_to_leave_the_transaction() {
    let text = "ATTACH ':memory:' AS old; CREATE TABLE old.a (x); DETACH old";
    assert_refused(apply(&memory(), &[text]), &["`-- no-transaction`"]);
}

#[test]
fn a_comment_that_hides_the_rest_of_the_file_is_refused() {
    let text = "CREATE TABLE a (x);\n/* unclosed\nINSERT INTO a VALUES (1);\n";
    assert_refused(apply(&memory(), &[text]), &["line 2", "never closed"]);
    let closed = "CREATE TABLE a (\n-- down\nx); /* closed */ -- /*";
    assert_eq!(tables(&migrated(&[closed])), ["a"]);
}
