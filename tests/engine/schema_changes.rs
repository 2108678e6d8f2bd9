//! Connections that last saw an earlier schema.

use resq::{Database, sql};

use crate::support::*;

/// Its one reader has seen `schema`.
fn with_reader_of(schema: &str) -> Database {
    let db = open(builder().readers(1));
    db.execute_script(schema).wait().unwrap();
    teams(&db);
    db
}

#[test]
fn a_statement_that_only_the_new_schema_allows_is_prepared() -> resq::Result<()> {
    for statement in [
        "SELECT count(*) FROM a JOIN b USING (y)",
        "SELECT count(*) FROM (SELECT * FROM a UNION ALL SELECT * FROM b)",
    ] {
        let db = with_reader_of("CREATE TABLE a (x); CREATE TABLE b (x, y)");
        db.execute_script("ALTER TABLE a ADD y").wait()?;
        assert_eq!(number(&db, statement), 0);
    }
    Ok(())
}

#[test]
fn the_writer_sees_an_index_that_another_connection_made() -> resq::Result<()> {
    let db = with_reader_of("CREATE TABLE a (x)");
    let other = resq::rusqlite::Connection::open(db.path()).unwrap();
    other
        .execute_batch("CREATE UNIQUE INDEX by_x ON a (x)")
        .unwrap();
    let upsert = sql("INSERT INTO a VALUES (1) ON CONFLICT (x) DO NOTHING");
    assert_eq!(upsert.execute(&db).wait()?.rows_affected, 1);
    Ok(())
}

#[test]
fn a_view_of_no_table_is_read_as_it_now_is() -> resq::Result<()> {
    let db = with_reader_of("");
    for (rows, total) in [("(1), (5)", 6), ("(2), (5), (9)", 16), ("(3), (4)", 7)] {
        let view = format!(
            "DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT column1 AS n FROM (VALUES {rows})"
        );
        db.execute_script(&view).wait()?;
        let all = || sql("SELECT n FROM v");
        for _ in 0..3 {
            assert_eq!(
                all().fetch_cached::<i64>(&db).wait()?.iter().sum::<i64>(),
                total
            );
        }
        let live = all().subscribe::<i64>(&db).blocking_next().unwrap()?;
        assert_eq!(live.iter().sum::<i64>(), total);
    }
    Ok(())
}

#[test]
fn a_plan_shows_a_new_index() -> resq::Result<()> {
    let db = with_reader_of("CREATE TABLE a (x)");
    let uses_index = || {
        let plan = sql("EXPLAIN QUERY PLAN SELECT * FROM a WHERE x = 1").fetch_json(&db);
        String::from_utf8(plan.wait().unwrap())
            .unwrap()
            .contains("by_x")
    };
    assert!(!uses_index());
    db.execute_script("CREATE INDEX by_x ON a (x)").wait()?;
    assert!(uses_index());
    Ok(())
}
