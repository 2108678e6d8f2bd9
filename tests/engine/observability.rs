//! Logs and statistics.

use std::time::Duration;

use resq::sql;

use crate::support::*;

#[tokio::test]
async fn spans_and_the_slow_query_event_hold_the_sql_but_no_values() -> resq::Result<()> {
    let log = log();
    let db = open(builder().slow_query(Duration::ZERO));
    let request = tracing::info_span!("request");
    let slow = request.in_scope(|| sql("SELECT ? AS slow").bind("classified").execute(&db));
    slow.await?;
    let usual = sql("SELECT ? AS usual").bind("classified");
    usual.execute(&open(builder().slow_query(HANG))).await?;

    let lines = log.lines_with("AS slow");
    let span = r#"request:query{sql="SELECT ? AS slow"}"#;
    assert!(lines.iter().all(|line| line.contains(span)), "{lines:?}");
    let is_warning = |line: &&String| line.contains("WARN") && line.contains("slow query");
    assert_eq!(lines.iter().filter(is_warning).count(), 1);
    let lines = log.lines_with("AS usual");
    assert!(!lines.is_empty() && lines.iter().filter(is_warning).count() == 0);
    assert!(log.lines_with("classified").is_empty());
    Ok(())
}

#[test]
fn a_long_snapshot_pauses_the_writer_only_as_the_log_doubles() -> resq::Result<()> {
    let (log, (_folder, path)) = (log(), new_path());
    let attached = builder().attach("pinned", &path);
    let db = open(attached.pragma("wal_autocheckpoint", 10));
    db.execute_script("CREATE TABLE pinned.t (a)").wait()?;
    let _snapshot = db.snapshot().wait()?;
    for _ in 0..120 {
        sql("INSERT INTO pinned.t VALUES (1)").execute(&db).wait()?;
    }
    let warnings = log.lines_with("keeps growing schema=pinned");
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert!(warnings[0].contains("pages=40") && warnings[1].contains("pages=80"));
    Ok(())
}

#[test]
fn stats_report_the_read_cache_streams_and_sizes() -> resq::Result<()> {
    let db = database();
    let before = db.stats();
    add_large_users(&db, 10).wait()?;
    for _ in 0..3 {
        let count = resq::query!(i64, "SELECT count(*) FROM users");
        count.fetch_cached(&db).wait()?;
    }
    let mut live = resq::stream!("SELECT name FROM teams").subscribe(&db);
    live.blocking_next().unwrap()?;
    let stats = db.stats();
    assert_eq!((stats.read_cache_hits, stats.read_cache_misses), (1, 2));
    assert_eq!((stats.read_cache_entries, stats.streams), (1, 1));
    assert!(stats.wal_bytes >= before.wal_bytes + 10 * 4096);
    assert!(stats.read_cache_bytes > 0 && stats.sqlite_memory_bytes > 10 * 4096);
    Ok(())
}
