//! Migrations that pass on an empty database, and fail or lose something on a full one.

use resq_analysis::{Report, WarningKind};
use resq_base::migrate::{self, Policy};
use rusqlite::Connection;

use crate::Crate;

const SCHEMA: &str = "
CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, email TEXT);
CREATE UNIQUE INDEX users_name ON users (name);
CREATE TRIGGER users_trim AFTER INSERT ON users BEGIN UPDATE users SET name = trim(name); END;
CREATE TABLE lists (id INTEGER PRIMARY KEY, title TEXT, note TEXT);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, list REFERENCES lists ON DELETE CASCADE ON UPDATE CASCADE,
    above REFERENCES tasks ON DELETE SET NULL);";
const ROWS: &str = "
INSERT INTO users (name) VALUES ('Ada'), ('Bob'); DELETE FROM users WHERE id = 2;
INSERT INTO lists VALUES (1, 'title', 'note'); INSERT INTO tasks VALUES (1, 1, NULL), (2, 1, 1);";

fn reports_with(config: &str, later: &[&str]) -> Vec<Report> {
    let folder = Crate::with(&[("migrations/1_schema.sql", SCHEMA), ("resq.toml", config)]);
    for (number, sql) in (2..).zip(later) {
        folder.write(&format!("migrations/{number}_next.sql"), sql);
    }
    folder.load().warnings()
}

fn names(later: &[&str]) -> Vec<&'static str> {
    (reports_with("", later)
        .iter()
        .map(|r| r.warning.kind.name()))
    .collect()
}

/// The lines of SQL in a warning's fix.
fn sql_of(report: &Report) -> &str {
    report.warning.fix.split_once('\n').unwrap().1
}

/// Applies `migration` to a database with rows.
fn on_full_database(migration: &str) -> Result<Connection, migrate::MigrationError> {
    let connection = Connection::open_in_memory().unwrap();
    let full = format!("{SCHEMA}{ROWS}");
    let files = migrate::from_files([("1_a.sql", &*full), ("2_b.sql", migration)])?;
    migrate::apply(&connection, &files, &Policy::default()).map(|_| connection)
}

fn rebuild(table: &str, columns: &str, copy: &str) -> String {
    format!(
        "CREATE TABLE new ({columns});\nINSERT INTO new {copy} FROM {table};\n\
         DROP TABLE {table};\nALTER TABLE new RENAME TO {table};\n"
    )
}

#[test]
fn a_statement_that_fails_on_rows_is_given_sql_that_works() {
    for (sql, keeps_original) in [
        ("ALTER TABLE lists ADD COLUMN x TEXT NOT NULL", false),
        (
            "ALTER TABLE [lists] ADD \"x y\" BLOB DEFAULT NULL NOT NULL",
            false,
        ),
        (
            "ALTER TABLE lists ADD x INTEGER NOT NULL REFERENCES users ON DELETE SET DEFAULT",
            false,
        ),
        (
            "ALTER TABLE lists ADD x TEXT DEFAULT CURRENT_TIMESTAMP",
            false,
        ),
        (
            "ALTER TABLE lists ADD x INTEGER DEFAULT (unixepoch()) NOT NULL",
            false,
        ),
        ("ALTER TABLE lists ADD x INTEGER AS (id * 2) STORED", false),
        ("DELETE FROM lists WHERE id = 1", true),
        ("DELETE FROM tasks WHERE id = 1", true),
    ] {
        assert!(on_full_database(sql).is_err(), "{sql}");
        let reports = reports_with("", &[&format!("\n{sql};")]);
        let [report] = &reports[..] else {
            panic!("{sql}: {reports:?}")
        };
        assert_eq!(report.location, Some(("migrations/2_next.sql".into(), 2)));
        let fixed = format!(
            "{};{}",
            if keeps_original { sql } else { "" },
            sql_of(report)
        );
        on_full_database(&fixed).unwrap_or_else(|error| panic!("{fixed}: {error}"));
        assert_eq!(names(&[&fixed]), [""; 0], "{fixed}");
    }
}

#[test]
fn a_rebuild_is_told_of_each_loss_and_the_fixes_mend_them() {
    let lossy = rebuild(
        "users",
        "id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, email TEXT",
        "SELECT *",
    );
    assert_eq!(
        names(&[&lossy]),
        ["lost_index", "lost_trigger", "lost_autoincrement"]
    );
    let reports = reports_with("", &[&lossy]);
    let [index, trigger, mark] = [0, 1, 2].map(|at| sql_of(&reports[at]));
    assert_eq!(
        names(&[&lossy, &format!("{index}{trigger}")]),
        ["lost_autoincrement"]
    );

    let mended = lossy.replace("DROP", &format!("{mark}DROP")) + index + trigger;
    assert_eq!(names(&[&mended]), [""; 0]);
    let connection = on_full_database(&mended).unwrap();
    let add = |name| {
        connection.query_row(
            "INSERT INTO users (name) VALUES (?) RETURNING id",
            [name],
            |r| r.get(0),
        )
    };
    assert_eq!(add("Cy"), Ok(3));
    assert!(add(" Ada ").is_err());
}

#[test]
fn a_copy_by_position_into_another_order_is_given_its_column_list() {
    let swapped = rebuild(
        "lists",
        "id INTEGER PRIMARY KEY, note TEXT, title TEXT",
        "SELECT *",
    );
    let reports = reports_with("", &[&swapped]);
    assert_eq!(reports[0].warning.kind, WarningKind::ColumnOrder);
    let mended = swapped.replace("INSERT INTO new SELECT * FROM lists;", sql_of(&reports[0]));
    let title = on_full_database(&mended)
        .unwrap()
        .query_row("SELECT title FROM lists", [], |r| r.get(0));
    assert_eq!(title, Ok("title".to_owned()));
    assert_eq!(names(&[&mended]), [""; 0]);
}

#[test]
fn other_hazards_are_named() {
    let lists =
        |columns: &str, copy| rebuild("lists", &format!("id INTEGER PRIMARY KEY, {columns}"), copy);
    for (sql, name) in [
        (lists("title TEXT, note TEXT", "(id, title) SELECT id, title"), "lost_data"),
        (lists("title TEXT, remark TEXT", "(id, title) SELECT id, title"), "lost_data"),
        (lists("title TEXT, note TEXT", "(title, note) SELECT title, note"), "lost_data"),
        (lists("title, note, x NOT NULL", "(id, title, note) SELECT *"), "add_column"),
        ("DROP TABLE lists; CREATE TABLE lists (id INTEGER PRIMARY KEY)".into(), "lost_data"),
        ("UPDATE lists SET title = '', id = id + 1".into(), "missing_cascade"),
        ("DROP TABLE lists".into(), "dangling_reference"),
        (
            "ALTER TABLE lists RENAME TO old; CREATE TABLE lists (id INTEGER PRIMARY KEY, title, note);
             INSERT INTO lists SELECT * FROM old; DROP TABLE old".into(),
            "dangling_reference",
        ),
    ] {
        assert_eq!(names(&[&sql]), [name], "{sql}");
    }
}

#[test]
fn with_foreign_keys_on_a_delete_is_safe_and_a_rebuild_is_not() {
    let on = |sql: &str| reports_with("migrate_with_foreign_keys = [2]", &[sql]);
    assert_eq!(on("DELETE FROM lists WHERE id = 1"), []);
    let reports = on(&rebuild(
        "lists",
        "id INTEGER PRIMARY KEY, title, note",
        "SELECT *",
    ));
    assert!(reports[0].warning.reason.contains("every row of `tasks`"));
    let refusal = Crate::with(&[
        ("migrations/1_a.sql", ""),
        ("resq.toml", "migrate_with_foreign_keys = [9]"),
    ])
    .refusal();
    assert!(refusal.contains("lists 9"), "{refusal}");
}

#[test]
fn sound_migrations_give_no_warning() {
    let lists =
        |columns: &str, copy| rebuild("lists", &format!("id INTEGER PRIMARY KEY, {columns}"), copy);
    for sql in [
        "ALTER TABLE lists ADD a TEXT NOT NULL DEFAULT ''; ALTER TABLE lists ADD b DEFAULT -1;
         ALTER TABLE lists ADD c NOT NULL DEFAULT FALSE; ALTER TABLE lists ADD d AS (id) NOT NULL;
         ALTER TABLE lists ADD stored DEFAULT \"word\"; ALTER TABLE lists ADD e REFERENCES users"
            .to_owned(),
        "CREATE TABLE fresh (id); ALTER TABLE fresh ADD x TEXT NOT NULL".into(),
        "DELETE FROM tasks; ALTER TABLE tasks ADD x TEXT NOT NULL".into(),
        "DELETE FROM tasks WHERE list = 1; UPDATE tasks SET above = NULL; DELETE FROM lists WHERE id = 1".into(),
        "DELETE FROM lists WHERE id NOT IN (SELECT list FROM tasks); UPDATE lists SET title = id".into(),
        "DROP TABLE tasks; DROP TABLE lists; DROP TABLE IF EXISTS absent; CREATE TABLE absent (x)".into(),
        "DELETE FROM tasks; DROP TABLE tasks; CREATE TABLE tasks (x)".into(),
        lists("title TEXT NOT NULL", "SELECT id, coalesce(title, '')"),
        lists("heading TEXT, note TEXT, extra TEXT", "SELECT *, NULL"),
        lists("title, note", "(id, title) SELECT id, title") + "UPDATE lists SET note = title",
        "CREATE TEMP TABLE kept AS SELECT * FROM lists; DROP TABLE lists;
         CREATE TABLE lists (id INTEGER PRIMARY KEY, title, note); INSERT INTO lists SELECT * FROM kept"
            .into(),
        "DROP TRIGGER users_trim;".to_owned()
            + &rebuild("users", "id TEXT PRIMARY KEY, name TEXT UNIQUE, email", "SELECT *"),
    ] {
        assert_eq!(names(&[&sql]), [""; 0], "{sql}");
        on_full_database(&sql).unwrap();
    }
}

#[test]
fn a_hazard_is_silenced_by_a_comment_or_by_the_config() {
    let sql = "ALTER TABLE lists ADD x TEXT NOT NULL";
    assert_eq!(
        names(&[&format!("-- resq: allow(add_column)\n{sql}")]),
        [""; 0]
    );
    assert_eq!(
        reports_with("allow.add_column = ['2_next.sql']", &[sql]),
        []
    );
}

#[test]
fn a_down_line_that_skips_no_way_back_is_warned_of() {
    let (up, down) = ("CREATE TABLE ups (x);", "CREATE TABLE downs (x);");
    for remark in [
        format!("{up}\n-- Down\n-- votes are kept here\n{down}"),
        format!("-- Up\r\n{up}\r\n-- down\r\n{down}"),
        format!("{up}\n-- Down\nDROP TABLE ups; {down}"),
        "UPDATE users SET name = 'a';\n-- Down\nUPDATE users SET email = 'b';".into(),
        "ALTER TABLE users ADD up;\n-- Down\nALTER TABLE users ADD down;".into(),
    ] {
        assert_eq!(names(&[&remark]), ["skipped_sql"], "{remark}");
    }
    let reports = reports_with("", &[&format!("{up}\n\n-- Down\n{down}")]);
    assert_eq!(reports[0].location.as_ref().unwrap().1, 3);
    for section in [
        format!(
            "{up} CREATE INDEX i ON ups (x);\n-- Down\nDROP INDEX i; DROP TABLE IF EXISTS ups;"
        ),
        format!("{up}\n-- migrate:down\n{down}"),
        format!("{up}\n-- resq: allow(skipped_sql)\n-- Down\n{down}"),
        format!("{up}\n-- Down\n-- There is no way back.\nSELECT 1;"),
        "ALTER TABLE users ADD up;\n-- Down\nALTER TABLE users DROP COLUMN up;".into(),
        "-- Up\nUPDATE users SET name = 'a';\n-- Down\nUPDATE users SET name = 'b';".into(),
        format!(
            "-- Up\nALTER TABLE lists ADD up;\n-- Down\n{}",
            rebuild("lists", "id", "SELECT id")
        ),
    ] {
        assert!(names(&[&section]).is_empty(), "{section}");
    }
}
