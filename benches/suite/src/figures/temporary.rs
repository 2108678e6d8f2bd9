//! What each test of a program pays for a database of its own.

use std::time::Instant;

use anyhow::{Result, ensure};
use resq::{Database, Migrations};

use crate::Bench;
use crate::report::{Figure, Limit, Unit};
use crate::statistics::median;

const MIGRATIONS: usize = 100;

pub fn migrated(bench: &Bench) -> Result<Vec<Figure>> {
    let migrations = migrations();
    let mut times = Vec::new();
    for _ in 0..=bench.rounds(50) {
        let started = Instant::now();
        let builder = Database::builder().migrations(migrations.clone());
        let db = builder.open_temporary().wait()?;
        times.push(started.elapsed().as_secs_f64());
        let newest = resq::sql(format!("SELECT count(*) FROM t{MIGRATIONS}"));
        ensure!(newest.fetch_one::<i64>(&db).wait()? == 0);
        db.close().wait()?;
    }
    let first = times.remove(0);
    Ok(vec![
        Figure::new("the first of a process", first, Unit::Seconds),
        Figure::new("each further one", median(&times), Unit::Seconds).target(Limit::AtMost(0.005)),
    ])
}

/// Each makes a table of six columns, and an index.
fn migrations() -> Migrations {
    let file = |n| {
        let sql = format!(
            "CREATE TABLE t{n} (
                 id INTEGER PRIMARY KEY,
                 parent INTEGER REFERENCES t1,
                 name TEXT NOT NULL,
                 score REAL NOT NULL DEFAULT 0,
                 note TEXT,
                 created_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
             );
             CREATE INDEX t{n}_by_parent ON t{n} (parent);"
        );
        (&*format!("{n:04}_t{n}.sql").leak(), &*sql.leak())
    };
    let files: Vec<_> = (1..=MIGRATIONS).map(file).collect();
    // What `migrations!` expands to, without a hundred files in the repository.
    resq::__private::migrations(files.leak(), None)
}
