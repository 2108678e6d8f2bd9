//! A long batch of inserts, which may run as one statement, means what its
//! statements do one by one.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use resq::rusqlite::Connection;
use resq::rusqlite::functions::{Context, FunctionFlags};
use resq::{Database, ErrorKind, Value, sql};

use crate::support::*;

const TABLES: [&str; 15] = [
    "(id INTEGER PRIMARY KEY, value)",
    "(id INTEGER PRIMARY KEY AUTOINCREMENT, value TEXT NOT NULL)",
    "(id INTEGER PRIMARY KEY ON CONFLICT REPLACE, value REAL CHECK (value <> 7))",
    "(id INTEGER PRIMARY KEY ON CONFLICT IGNORE, value INTEGER) STRICT",
    "(id INTEGER PRIMARY KEY ON CONFLICT ROLLBACK, value)",
    "(id INTEGER PRIMARY KEY, value REFERENCES t)",
    "(id, value)",
    "(id INTEGER PRIMARY KEY ON CONFLICT FAIL, value NOT NULL ON CONFLICT FAIL)",
    "(id UNIQUE, value NOT NULL ON CONFLICT REPLACE DEFAULT 9); CREATE INDEX i ON t (value)",
    "(id UNIQUE ON CONFLICT IGNORE, value REFERENCES parents)",
    "(id INT UNIQUE, value ANY REFERENCES parents) STRICT",
    "(id INTEGER PRIMARY KEY, value REFERENCES parents); CREATE TABLE children (id REFERENCES t)",
    "(id INTEGER PRIMARY KEY, value); CREATE TABLE children (id REFERENCES t ON DELETE CASCADE)",
    "(id, value, total AS (id + value) STORED CHECK (abs(total) <> 200))",
    "(id, value); CREATE TRIGGER no BEFORE INSERT ON t WHEN new.value = 7
     BEGIN SELECT raise(FAIL, 'seven'); END",
];
const VERBS: [&str; 4] = ["INSERT", "INSERT OR IGNORE", "INSERT OR FAIL", "REPLACE"];
const RESET: &str = "DROP TABLE IF EXISTS children; DROP TABLE IF EXISTS t;
    CREATE TABLE IF NOT EXISTS parents (id INTEGER PRIMARY KEY); REPLACE INTO parents VALUES (1);";
const CONTENT: &str =
    "SELECT ifnull(group_concat(rowid || quote(id) || quote(value), ' '), '') FROM t";

type Values = (Option<i64>, Option<i64>);

/// Rowids that mostly ascend, with a rare duplicate, NULL or 7.
fn random_rows(random: &mut fastrand::Rng) -> Vec<Values> {
    let row = |id: i64| match random.u32(..600) {
        0 => (Some(id - 1), Some(1)),
        1 => (Some(id), None),
        2 => (Some(id), Some(7)),
        3 => (Some(id), Some(id + 1)),
        4 => (None, Some(1)),
        _ => (Some(id), Some(1)),
    };
    (1..=300).map(row).collect()
}

/// The rows affected and the last rowid, or the index of the first failure.
fn one_by_one(raw: &Connection, insert: &str, rows: &[Values]) -> Result<(u64, i64), usize> {
    let (transaction, mut count) = (raw.unchecked_transaction().unwrap(), 0);
    let mut insert = raw.prepare(insert).unwrap();
    for (index, row) in rows.iter().enumerate() {
        count += insert.execute(*row).map_err(|_| index)? as u64;
    }
    transaction.commit().unwrap();
    Ok((count, raw.last_insert_rowid()))
}

#[test]
fn a_long_batch_gives_the_rows_counts_and_errors_of_single_statements() -> Result<(), resq::BoxError>
{
    let (db, mut random) = (
        Database::open_temporary().wait()?,
        fastrand::Rng::with_seed(1),
    );
    let (mut kept, mut failed) = (0, 0);
    for (table, verb) in TABLES
        .iter()
        .flat_map(|table| VERBS.map(|verb| (table, verb)))
    {
        for is_nested in [false, true, false, true] {
            let create = format!("{RESET} CREATE TABLE t {table}");
            let raw = Connection::open_in_memory()?;
            raw.execute_batch(&format!("PRAGMA foreign_keys = ON; {create}"))?;
            db.execute_script(&create).wait()?;

            let (insert, rows) = (
                format!("{verb} INTO t VALUES (?, ?)"),
                random_rows(&mut random),
            );
            let queries = rows
                .iter()
                .map(|(id, value)| sql(&insert).bind(id).bind(value));
            let result = if is_nested {
                let mut tx = db.begin().wait()?;
                let result = tx.batch(queries).wait();
                // This fails only where the table's own rule has rolled back.
                let committed = tx.commit().wait();
                result.and_then(|done| committed.map(|()| done))
            } else {
                db.batch(queries).wait()
            };
            match (result, one_by_one(&raw, &insert, &rows)) {
                (Ok(done), Ok((count, last))) => {
                    assert_eq!(
                        (done.rows_affected, done.last_insert_rowid),
                        (count, Some(last))
                    );
                    kept += 1;
                }
                (Err(error), Err(index)) => {
                    let named = error.to_string().contains(&format!("index {index} of"));
                    assert!(named && error.sql() == Some(&insert), "{index}: {error}");
                    failed += 1;
                }
                differing => panic!("{insert} {table}: {differing:?}"),
            }
            let expected: String = raw.query_one(CONTENT, [], |row| row.get(0))?;
            assert_eq!(sql(CONTENT).fetch_one::<String>(&db).wait()?, expected);
        }
    }
    assert!(kept > 20 && failed > 20, "{kept} kept and {failed} failed");
    Ok(())
}

#[test]
fn a_long_batch_that_ends_its_transaction_still_names_the_cause() -> resq::Result<()> {
    let db = Database::open_temporary().wait()?;
    db.execute_script("CREATE TABLE t (id INTEGER PRIMARY KEY)")
        .wait()?;
    for duplicate in [41, 199] {
        let mut tx = db.begin().wait()?;
        let insert = |id: i64| sql("INSERT OR ROLLBACK INTO t VALUES (?)").bind(id % duplicate);
        let error = tx.batch((0..200).map(insert)).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UniqueViolation);
        assert!(
            error.to_string().contains(&format!("index {duplicate} of")),
            "{error}"
        );
        assert_eq!(kind(tx.commit().wait()), ErrorKind::RolledBack);
    }
    Ok(())
}

#[test]
fn every_kind_of_value_arrives_whole() -> resq::Result<()> {
    let db = Database::open_temporary().wait()?;
    db.execute_script("CREATE TABLE t (a, b)").wait()?;
    let mut values = vec![Value::Null, Value::Integer(i64::MIN), Value::Real(0.1)];
    for length in [0, 1, 1024, 1025, 70_000] {
        values.push(Value::Text(
            "\0".repeat(length.min(1)) + &"x".repeat(length.max(1) - 1),
        ));
        values.push(Value::Blob(vec![5; length]));
    }
    let pairs = values
        .iter()
        .flat_map(|a| values.iter().map(|b| (a.clone(), b.clone())));
    let pairs: Vec<_> = pairs.collect();
    // The first runs as one statement, and the second row by row.
    for insert in [
        "INSERT INTO t (b, a) VALUES (?2, ?1)",
        "INSERT INTO t VALUES ((?), (?))",
    ] {
        db.execute_script("DELETE FROM t").wait()?;
        db.batch(pairs.iter().map(|(a, b)| sql(insert).bind(a).bind(b)))
            .wait()?;
        let stored = sql("SELECT a, b FROM t ORDER BY rowid").fetch_all::<(Value, Value)>(&db);
        assert!(stored.wait()? == pairs, "{insert}");
    }
    Ok(())
}

#[test]
fn a_trigger_from_another_connection_cannot_split_a_long_batch() -> Result<(), resq::BoxError> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("app.db");
    let db = Database::open(&path).wait()?;
    db.execute_script("CREATE TABLE t (id)").wait()?;
    let batch = || db.batch((0..200).map(|id| sql("INSERT INTO t VALUES (?)").bind(id)));
    batch().wait()?;

    Connection::open(&path)?.execute_batch(
        "CREATE TRIGGER no BEFORE INSERT ON t WHEN new.id = 150 BEGIN SELECT raise(FAIL, 'no'); END",
    )?;
    for _ in 0..2 {
        let error = batch().wait().unwrap_err();
        assert!(error.to_string().contains("index 150 of"), "{error}");
        assert_eq!(
            sql("SELECT count(*) FROM t").fetch_one::<i64>(&db).wait()?,
            200
        );
    }
    Ok(())
}

#[test]
fn a_long_batch_of_invalid_sql_is_refused() -> resq::Result<()> {
    let db = Database::open_temporary().wait()?;
    db.execute_script("CREATE TABLE t (id)").wait()?;
    for insert in [
        "INSERT IGNORE INTO t VALUES (?)",
        "INSERT INTO t VALUES; (?)",
    ] {
        let error = db
            .batch((0..200).map(|id| sql(insert).bind(id)))
            .wait()
            .unwrap_err();
        assert!(error.to_string().contains("syntax error"), "{error}");
    }
    Ok(())
}

#[test]
fn a_long_batch_calls_a_default_once_for_each_row_and_ends_as_one_insert() -> resq::Result<()> {
    let calls = Arc::new(AtomicI64::new(0));
    let counted = Database::builder().on_connect(move |raw| {
        let calls = Arc::clone(&calls);
        let next = move |_: &mut Context<'_>| Ok(calls.fetch_add(1, Relaxed));
        raw.create_scalar_function("next", 0, FunctionFlags::SQLITE_UTF8, next)
    });
    let db = counted.open_temporary().wait()?;
    let schema =
        "CREATE TABLE t (a UNIQUE ON CONFLICT IGNORE, b DEFAULT (next())); CREATE TABLE u (a)";
    db.execute_script(schema).wait()?;
    let rows = |insert| (0..200).map(move |a: i64| sql(insert).bind(a.min(100)));
    db.batch(rows("INSERT INTO t (a) VALUES (?)")).wait()?;
    assert_eq!(number(&db, "SELECT count(*) FROM t WHERE a = b"), 101);

    let mut tx = db.begin().wait()?;
    assert_eq!(
        tx.batch(rows("INSERT INTO u VALUES (?)"))
            .wait()?
            .rows_affected,
        200
    );
    assert_eq!(number(&mut tx, "SELECT changes()"), 1);
    Ok(())
}
