//! The types and functions that `resq.toml` declares.

use resq_analysis::{Declarations, FunctionKind, FunctionSignature, SqlType, Type};
use rusqlite::functions::FunctionFlags;

use crate::shop::{Database, spell};

const SCHEMA: &str = "
    CREATE TABLE Users (id INTEGER PRIMARY KEY, boss INTEGER REFERENCES users, age INTEGER,
                        born datetime(6), token UUID NOT NULL);
    CREATE TABLE profiles (user_id INTEGER PRIMARY KEY REFERENCES users (ID));
    CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES profiles);
    CREATE TABLE a (x INTEGER PRIMARY KEY REFERENCES b);
    CREATE TABLE b (x INTEGER PRIMARY KEY REFERENCES a);
    CREATE VIEW buyers AS SELECT user_id AS who, count(*) AS n FROM orders GROUP BY 1;
";

fn database() -> Database {
    let columns = [
        ("users", "id", "UserId"),
        ("orders", "id", "OrderId"),
        ("buyers", "n", "u32"),
    ];
    let declared = [("DATETIME", "Timestamp"), ("UUID", "Uuid")];
    let ty = |base, nullable| Type {
        base,
        mapped: None,
        encoding: None,
        nullable,
    };
    let function = |name: &str, kind, arguments, returns| FunctionSignature {
        name: name.to_owned(),
        kind,
        arguments,
        returns,
    };
    let (text, real) = (ty(SqlType::Text, false), ty(SqlType::Real, true));
    let declarations = Declarations {
        column_types: columns
            .map(|(t, c, ty)| ((t.into(), c.into()), ty.into()))
            .into(),
        declared_types: declared.map(|(name, ty)| (name.into(), ty.into())).into(),
        encodings: Default::default(),
        not_null: Default::default(),
        functions: vec![
            function(
                "label",
                FunctionKind::Scalar,
                vec![real.clone()],
                text.clone(),
            ),
            function(
                "regexp",
                FunctionKind::Scalar,
                vec![text; 2],
                ty(SqlType::Boolean, false),
            ),
            function("total", FunctionKind::Aggregate, vec![real.clone()], real),
        ],
    };
    let database = Database::new(SCHEMA, declarations);
    for (name, count) in [("label", 1), ("regexp", 2), ("undeclared", 1)] {
        let flags = FunctionFlags::default();
        (database
            .connection
            .create_scalar_function(name, count, flags, |_| Ok(0)))
        .unwrap();
    }
    database
}

fn check(cases: &[(&str, &str)]) {
    let database = database();
    for (sql, expected) in cases {
        assert_eq!(database.describe(sql), *expected, "{sql}");
    }
}

#[test]
fn a_mapping_follows_its_column() {
    check(&[
        (
            "SELECT *, rowid FROM users",
            "UserId UserId? i64? Timestamp? Uuid UserId",
        ),
        ("SELECT * FROM orders", "OrderId UserId"),
        ("SELECT x FROM a", "i64"),
        (
            "WITH c AS (SELECT * FROM buyers) SELECT * FROM c",
            "UserId u32",
        ),
        ("SELECT o.id FROM users LEFT JOIN orders o ON 0", "OrderId?"),
        (
            "SELECT user_id FROM orders FULL JOIN profiles USING (user_id)",
            "UserId",
        ),
        (
            "SELECT id FROM users UNION SELECT who FROM buyers UNION SELECT NULL",
            "UserId?",
        ),
        (
            "SELECT max(born), min(id, boss), lag(id) OVER () FROM users GROUP BY id",
            "Timestamp? UserId? UserId?",
        ),
        (
            "SELECT coalesce(boss, id), iif(age, id, 0), nullif(id, 1) FROM users",
            "UserId UserId UserId?",
        ),
        (
            "SELECT coalesce(born, datetime('now')), (SELECT id FROM orders) FROM users",
            "Timestamp OrderId?",
        ),
        ("DELETE FROM orders RETURNING *", "OrderId UserId"),
        (
            "WITH up AS (SELECT ? AS id UNION SELECT boss FROM users JOIN up USING (id)) SELECT id FROM up",
            "UserId? <- UserId",
        ),
    ]);
}

#[test]
fn computing_or_mixing_drops_a_mapping() {
    check(&[
        (
            "SELECT id + 0, -id, CAST(id AS INT), date(born), sum(id) FROM users GROUP BY id",
            "i64 i64 i64 String? i64",
        ),
        ("SELECT id FROM users UNION SELECT id FROM orders", "i64"),
        (
            "SELECT coalesce(age, id), coalesce(boss, 'none'), coalesce(boss, 0.5) FROM users",
            "i64 Value f64",
        ),
    ]);
}

#[test]
fn parameters_take_the_mapping_of_their_column() {
    check(&[
        (
            "DELETE FROM orders WHERE id = ? AND user_id IN (?)",
            "<- OrderId UserId",
        ),
        (
            "INSERT INTO users VALUES (?, ?, ?, ?, ?)",
            "<- UserId? UserId? i64? Timestamp? Uuid",
        ),
        (
            "UPDATE users SET born = coalesce(?, born) WHERE token = ?",
            "<- Timestamp? Uuid",
        ),
        (
            "DELETE FROM users WHERE born LIKE ? AND id > ? + 1 AND id - ? > 0",
            "<- String i64 i64",
        ),
        ("DELETE FROM orders WHERE id = ?1 OR user_id = ?1", "<- i64"),
        ("DELETE FROM users WHERE ?1 = 0 OR id = ?1", "<- UserId"),
    ]);
}

#[test]
fn the_schema_gives_mapped_types_for_tables_and_views() {
    let schema = database().schema;
    let ty = |table, column| spell(&schema.table(table).unwrap().column(column).unwrap().ty);
    assert_eq!(ty("users", "BOSS"), "UserId?");
    assert_eq!(ty("buyers", "who"), "UserId");
}

#[test]
fn declared_functions_have_their_signatures() {
    check(&[
        (
            "SELECT LABEL(?), 'a' NOT REGEXP ?",
            "String bool <- f64? String",
        ),
        ("SELECT id, total(age) FROM users", "UserId? f64?"),
    ]);
}

#[test]
fn what_cannot_be_followed_is_an_option_of_the_declared_type() {
    check(&[
        (
            "SELECT id, undeclared(?) FROM users",
            "UserId? Value? <- Value?",
        ),
        ("SELECT id FROM users UNION SELECT undeclared(1)", "Value?"),
        ("PRAGMA user_version", "Value?"),
        ("CREATE TABLE c (x)", ""),
    ]);
}
