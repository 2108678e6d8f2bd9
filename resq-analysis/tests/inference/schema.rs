//! What `Schema::read` reports.

use resq_analysis::{Affinity, Declarations, Schema, SqlType, TableKind};
use rusqlite::Connection;

fn read(ddl: &str) -> Schema {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(ddl).unwrap();
    Schema::read(&connection, Declarations::default()).unwrap()
}

#[test]
fn only_some_primary_keys_are_rowid_aliases_or_not_null() {
    for (definition, is_alias, nullable) in [
        ("(k INTEGER PRIMARY KEY)", true, false),
        ("(k integer, PRIMARY KEY (k DESC))", true, false),
        ("(k INTEGER PRIMARY KEY DESC)", false, true),
        ("(k INT PRIMARY KEY)", false, true),
        ("(k INTEGER, j, PRIMARY KEY (k, j))", false, true),
        ("(k INTEGER PRIMARY KEY) WITHOUT ROWID", false, false),
        ("(k TEXT PRIMARY KEY) STRICT", false, false),
    ] {
        let schema = read(&format!("CREATE TABLE t {definition}"));
        let table = schema.table("T").unwrap();
        assert_eq!(table.rowid_alias.is_some(), is_alias, "{definition}");
        assert_eq!(table.columns[0].ty.nullable, nullable, "{definition}");
    }
}

#[test]
fn declared_types_decide_the_base_type() {
    for (declared, base) in [
        ("UNSIGNED BIG INT", SqlType::Integer),
        ("nvarchar(40)", SqlType::Text),
        ("DOUBLE PRECISION", SqlType::Real),
        ("DECIMAL (10, 2)", SqlType::Real),
        ("boolean", SqlType::Boolean),
        ("DATETIME", SqlType::Text),
        ("BLOB", SqlType::Blob),
        ("UUID", SqlType::Dynamic),
        ("", SqlType::Dynamic),
    ] {
        let schema = read(&format!("CREATE TABLE t (c {declared})"));
        let column = &schema.table("t").unwrap().columns[0];
        assert_eq!(column.ty.base, base, "{declared}");
    }
}

#[test]
fn a_table_is_described_in_full() {
    let schema = read(
        "CREATE TABLE Child (
             a TEXT COLLATE nocase DEFAULT 'x', b INT, c ANY AS (b + 1),
             PRIMARY KEY (b, a), FOREIGN KEY (a, b) REFERENCES parent (x, y) ON DELETE CASCADE
         ) STRICT;
         CREATE TRIGGER noted AFTER INSERT ON child BEGIN SELECT 1; END;",
    );
    let table = schema.table("child").unwrap();
    assert!(table.sql.starts_with("CREATE TABLE Child") && table.strict);
    assert_eq!(table.primary_key, [1, 0]);
    assert_eq!(table.triggers.len(), 1);
    assert_eq!(table.columns[0].collation, "NOCASE");
    assert_eq!(table.columns[0].default.as_deref(), Some("'x'"));
    assert!(table.columns[2].generated);
    assert_eq!(table.columns[2].affinity, Affinity::Blob);
    let key = &table.foreign_keys[0];
    assert_eq!(key.columns, ["a", "b"]);
    assert_eq!(key.parent_columns, ["x", "y"]);
    assert!(key.has_action);
}

#[test]
fn virtual_tables_name_their_module() {
    let schema = read("CREATE VIRTUAL TABLE notes USING FTS5(body)");
    let notes = schema.table("notes").unwrap();
    assert_eq!(notes.module(), Some("fts5"));
    assert!(notes.column("rank").unwrap().hidden);
    assert_eq!(schema.table("notes_data").unwrap().kind, TableKind::Shadow);
}

#[test]
fn built_in_tables_are_found_but_not_listed() {
    let schema = read("");
    assert_eq!(schema.tables().count(), 0);
    for name in ["json_each", "sqlite_master", "pragma_table_info", "dbstat"] {
        assert!(schema.table(name).is_some(), "{name}");
    }
}

#[test]
fn broken_views_do_not_spoil_the_schema() {
    let schema = read(
        "CREATE VIEW orphan AS SELECT * FROM gone;
         CREATE VIEW a AS SELECT * FROM b; CREATE VIEW b AS SELECT * FROM a;",
    );
    assert_eq!(schema.views().count(), 3);
    assert!(schema.views().all(|view| view.columns.is_empty()));
}
