use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use resq_analysis::{Project, SqlType};
use rusqlite::Connection;

use crate::{Crate, SCHEMA, checked};

#[test]
fn a_schema_is_built_once_until_its_content_changes() {
    let folder = Crate::with(&[("migrations/1_a.sql", "CREATE TABLE a (x)")]);
    assert!(Arc::ptr_eq(&folder.load(), &folder.load()));

    folder.write("migrations/1_a.sql", "CREATE TABLE a (y)");
    assert!(checked(&folder.load(), "SELECT y FROM a").is_ok());

    assert!(checked(&folder.load(), "SELECT z FROM b").is_err());
    folder.write("migrations/2_b.sql", "CREATE TABLE b (z)");
    assert!(checked(&folder.load(), "SELECT z FROM b").is_ok());

    folder.write("resq.toml", "types = { b.z = 'Z' }");
    let query = checked(&folder.load(), "SELECT z FROM b").unwrap();
    assert_eq!(query.columns[0].column.ty.mapped.as_deref(), Some("Z"));
}

#[test]
fn a_mended_migration_loads() {
    let folder = Crate::with(&[("migrations/1_a.sql", "\u{feff}\r\nCREATE TABEL a (x);\r\n")]);
    let expected = "in migrations/1_a.sql:2: near \"TABEL\": syntax error\n2 | CREATE TABEL a (x);";
    assert_eq!(folder.refusal(), expected);
    folder.write("migrations/1_a.sql", "CREATE TABLE a (x);");
    folder.load();
}

#[test]
fn the_files_to_track_are_given_once() {
    let folder = Crate::with(&[("db/1_a.sql", ""), ("resq.toml", "migrations = 'db'")]);
    let expected = ["db/1_a.sql", "resq.toml"].map(|name| folder.0.path().join(name));
    assert_eq!(folder.load().take_untracked_files(), expected);
    assert!(folder.load().take_untracked_files().is_empty());
}

#[test]
fn a_crate_with_no_schema_is_told_how_to_get_one() {
    let project = Crate::with(&[]).load();
    assert!(checked(&project, "SELECT 1 AS one").is_ok());
    let mistake = checked(&project, "SELECT * FROM users").unwrap_err();
    assert!(mistake.message.contains("migrations/0001_name.sql"));
}

#[test]
fn named_schemas_are_apart() {
    let folder = Crate::with(&[
        ("migrations/1_a.sql", SCHEMA),
        ("logs.sql", "CREATE TABLE events (at)"),
        ("resq.toml", "[schemas.logs]\nsql_file = 'logs.sql'"),
    ]);
    let logs = Project::load(folder.0.path(), Some("logs")).unwrap();
    assert!(checked(&logs, "SELECT at FROM events").is_ok());
    assert!(checked(&logs, "SELECT id FROM users").is_err());
    assert!(checked(&folder.load(), "SELECT at FROM events").is_err());
}

#[test]
fn the_output_of_the_shell_is_a_schema() {
    let dump = "CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT);\r\n\
                CREATE TABLE sqlite_sequence(name,seq);\r\n";
    let folder = Crate::with(&[
        ("s.sql", dump),
        ("resq.toml", "\u{feff}sql_file = 's.sql'\r\n"),
    ]);
    assert!(checked(&folder.load(), "SELECT seq FROM sqlite_sequence").is_ok());
}

fn files_in(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    (entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()))).collect()
}

#[test]
fn an_existing_database_is_read_and_left_as_it_was() {
    let folder = Crate::with(&[("resq.toml", "database = 'my #1 100%.db'")]);
    let path = folder.0.path().join("my #1 100%.db");
    let script = "PRAGMA journal_mode = WAL;
        CREATE VIRTUAL TABLE notes USING fts5(body);
        CREATE TRIGGER t INSTEAD OF DELETE ON legacy BEGIN SELECT 1; END;
        ANALYZE; VACUUM";
    let database = Connection::open(&path).unwrap();
    database.execute_batch(&[SCHEMA, script].concat()).unwrap();
    drop(database);

    let before = files_in(folder.0.path());
    for sql in ["SELECT body FROM notes('x')", "DELETE FROM legacy"] {
        checked(&folder.load(), sql).unwrap();
    }
    assert!(files_in(folder.0.path()) == before);

    // While it is open, the new table is only in the log.
    let database = Connection::open(&path).unwrap();
    database.execute_batch("CREATE TABLE late (x)").unwrap();
    checked(&folder.load(), "SELECT x FROM late").unwrap();
}

#[test]
fn a_schema_writes_no_files() {
    let folder = Crate::with(&[("resq.toml", "sql_file = 's.sql'")]);
    let other = folder.0.path().join("other.db");
    let attach = format!("ATTACH '{}' AS other", other.display());
    let schema = format!("-- no-transaction\n{attach}; CREATE TABLE other.t (x)");
    folder.write("s.sql", &schema);
    checked(&folder.load(), "SELECT x FROM other.t").unwrap();
    assert!(!other.exists());
}

#[test]
fn declared_functions_and_collations_serve_schemas_and_queries() {
    let schema = "CREATE TABLE a (name TEXT NOT NULL COLLATE human);
        CREATE INDEX by_slug ON a (slug(name));
        INSERT INTO a VALUES ('x');";
    let folder = Crate::with(&[("migrations/1_a.sql", schema)]);
    assert!(folder.refusal().contains("list it under `collations`"));
    let config = r#"
        collations = ["human"]
        functions = [
            { name = "Slug", arguments = ["TEXT"], returns = "TEXT" },
            { name = "spread", arguments = ["REAL?"], returns = "REAL?", aggregate = true },
        ]"#;
    folder.write("resq.toml", config);

    let sql = "SELECT slug(:title) AS s, spread(rowid) OVER () AS w FROM a";
    let query = checked(&folder.load(), sql).unwrap();
    let types = query.columns.iter().map(|c| &c.column.ty);
    let types: Vec<_> = (types.chain(&query.parameters))
        .map(|ty| (ty.base, ty.nullable))
        .collect();
    let text = (SqlType::Text, false);
    assert_eq!(types, [text, (SqlType::Real, true), text]);
    assert!(checked(&folder.load(), "SELECT slug(1, 2) AS s").is_err());
}

#[test]
fn a_mistake_in_the_configuration_is_named() {
    for (config, expected) in [
        ("migrations =\u{a0}'db'", "special space (U+00A0)"),
        ("migration = 'db'", "unknown field `migration`"),
        ("migrations = 'db'", "`db` does not exist"),
        ("database = 'resq.toml'", "file is not a database"),
        ("sql_file = 'a'\ndatabase = 'b'", "has one source"),
        ("types.users.nmae = 'N'", "did you mean `name`?"),
        ("types.'user.id' = 'N'", "did you mean `users`?"),
        ("types.'CHAR(3)' = 'N'", "without its size"),
        ("not_null = ['email']", "as \"table.column\""),
        ("not_null = ['users.emial']", "did you mean `email`?"),
        ("not_null = ['legacy.id']", "`legacy` is a view"),
        ("types.DATE = 1", "expected a Rust type"),
        ("types = { date = 'A', DATE = 'B' }", "mapped twice"),
        (
            "functions = [{ name = 'f', arguments = [], returns = 'String' }]",
            "unknown type `String`",
        ),
    ] {
        let folder = Crate::with(&[("migrations/1_a.sql", SCHEMA), ("resq.toml", config)]);
        let refusal = folder.refusal();
        assert!(refusal.contains(expected), "{config}: {refusal}");
    }
}

#[test]
fn a_migration_that_never_ends_is_stopped() {
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n";
    let refusal = Crate::with(&[("migrations/1_a.sql", endless)]).refusal();
    assert!(refusal.contains("1_a.sql:1: this statement was stopped"));
}

#[test]
fn a_full_text_table_has_the_types_of_its_external_content() {
    use resq_analysis::SqlType::{Integer, Text};
    let schema =
        "CREATE VIRTUAL TABLE search USING fts5(title, year, shelf UNINDEXED, content='Docs');
        CREATE TABLE docs (title TEXT, year INTEGER NOT NULL, shelf INTEGER)";
    let project = Crate::with(&[("migrations/1_schema.sql", schema)]).load();
    let columns = checked(&project, "SELECT * FROM search").unwrap().columns;
    let types = columns
        .iter()
        .map(|c| (c.column.ty.base, c.column.ty.nullable));
    assert!(types.eq([(Text, true), (Integer, true), (Integer, true)]));
}
