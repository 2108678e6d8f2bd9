//! A long batch of inserts, which may put several rows in one statement, means what its
//! statements do one by one.

use resq::rusqlite::Connection;
use resq::{Database, ErrorKind, sql};

use crate::support::*;

const TABLES: [&str; 7] = [
    "(id INTEGER PRIMARY KEY, value)",
    "(id INTEGER PRIMARY KEY AUTOINCREMENT, value TEXT NOT NULL)",
    "(id INTEGER PRIMARY KEY ON CONFLICT REPLACE, value REAL CHECK (value <> 7))",
    "(id INTEGER PRIMARY KEY ON CONFLICT IGNORE, value INTEGER) STRICT",
    "(id INTEGER PRIMARY KEY ON CONFLICT ROLLBACK, value)",
    "(id INTEGER PRIMARY KEY, value REFERENCES t)",
    "(id, value)",
];
const VERBS: [&str; 4] = ["INSERT", "INSERT OR IGNORE", "INSERT OR FAIL", "REPLACE"];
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
        for _ in 0..4 {
            let create = format!("DROP TABLE IF EXISTS t; CREATE TABLE t {table}");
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
            match (db.batch(queries).wait(), one_by_one(&raw, &insert, &rows)) {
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
    let mut tx = db.begin().wait()?;
    let insert = |id: i64| sql("INSERT OR ROLLBACK INTO t VALUES (?)").bind(id.min(40));
    let error = tx.batch((0..200).map(insert)).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UniqueViolation);
    assert!(error.to_string().contains("from 33 to 64"), "{error}");
    assert_eq!(kind(tx.commit().wait()), ErrorKind::RolledBack);
    Ok(())
}
