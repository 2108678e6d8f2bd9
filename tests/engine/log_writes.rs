//! resq gathers its writes to the log. The file must be what SQLite alone would leave.

use std::path::Path;

use resq::rusqlite::Connection;
use resq::{BoxError, Database, sql};

use crate::support::*;

const CONTENT: &str =
    "SELECT count(*) || ':' || total(id * length(value)) || ':' || total(unicode(value)) FROM t";

/// A cache this small spills a transaction's pages to the log, and writes some of them again.
fn spilling(path: &Path, page_size: u32) -> resq::Result<Database> {
    let builder = Database::builder()
        .pragma("page_size", page_size)
        .pragma("cache_size", 10);
    let db = builder.open(path).wait()?;
    db.execute_script("CREATE TABLE t (id INTEGER PRIMARY KEY, value)")
        .wait()?;
    Ok(db)
}

fn random_write(random: &mut fastrand::Rng) -> String {
    let (first, count, length) = (random.u32(..600), random.u32(1..300), random.u32(1..3000));
    let value = format!("printf('%.{length}c', '{}')", random.alphabetic());
    match random.u8(..4) {
        0 => format!("DELETE FROM t WHERE id BETWEEN {first} AND {first} + {count}"),
        1 => format!("UPDATE t SET value = {value} WHERE id % 7 = {count} % 7"),
        _ => format!("{NUMBERS} REPLACE INTO t SELECT {first} + i, {value} FROM n LIMIT {count}"),
    }
}

/// Without the log's index, SQLite trusts only the frames' checksums, as after a crash.
fn content_after_a_crash(path: &Path) -> Result<String, BoxError> {
    let (_folder, copy) = new_path();
    let log_of = |path: &Path| format!("{}-wal", path.display());
    std::fs::copy(path, &copy)?;
    std::fs::copy(log_of(path), log_of(&copy))?;
    let raw = Connection::open(copy)?;
    let verdict: String = raw.query_one("PRAGMA integrity_check", [], |row| row.get(0))?;
    assert_eq!(verdict, "ok");
    Ok(raw.query_one(CONTENT, [], |row| row.get(0))?)
}

#[test]
fn spills_rollbacks_and_foreign_commits_leave_a_whole_log() -> Result<(), BoxError> {
    let mut random = fastrand::Rng::with_seed(1);
    for page_size in [512, 4096, 65536] {
        let (_folder, path) = new_path();
        let db = spilling(&path, page_size)?;
        let (other, model) = (Connection::open(&path)?, Connection::open_in_memory()?);
        model.execute_batch("CREATE TABLE t (id INTEGER PRIMARY KEY, value)")?;
        for _ in 0..20 {
            let [a, b, c, foreign] = [(); 4].map(|()| random_write(&mut random));
            let undo = ["", "ROLLBACK TO s;"][random.usize(..2)];
            let end = ["COMMIT", "ROLLBACK"][random.usize(..2)];
            let script = format!("BEGIN; {a}; SAVEPOINT s; {b}; {undo} {c}; {end}");
            db.execute_script(&script).wait()?;
            model.execute_batch(&script)?;
            if random.bool() {
                // Its frames take the places of any that were rolled back.
                other.execute_batch(&foreign)?;
                model.execute_batch(&foreign)?;
            }
            let expected: String = model.query_one(CONTENT, [], |row| row.get(0))?;
            assert_eq!(sql(CONTENT).fetch_one::<String>(&db).wait()?, expected);
            assert_eq!(content_after_a_crash(&path)?, expected);
        }
    }
    Ok(())
}
