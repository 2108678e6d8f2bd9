//! Single statements, batches and scripts.

use std::pin::pin;
use std::task::{Context, Waker};

use resq::{Database, ErrorKind, query, sql};

use crate::support::*;

#[tokio::test]
async fn every_fetch_method_gives_the_same_rows() -> resq::Result<()> {
    let db = database();
    add_team(&db, "red").await?;
    add_team(&db, "blue").await?;
    let from = |id: i64| query!((i64, String), "SELECT id, name FROM teams WHERE id >= :id");
    let rows = [(1, "red".to_owned()), (2, "blue".to_owned())];

    assert_eq!(from(1).fetch_all(&db).await?, rows);
    assert_eq!(*from(1).fetch_cached(&db).await?, rows);
    assert_eq!(from(1).fetch_one(&db).await?, rows[0]);
    assert_eq!(from(2).fetch_optional(&db).await?.as_ref(), Some(&rows[1]));
    let json = from(2).fetch_json(&db).await?;
    assert_eq!(json, br#"[{"id":2,"name":"blue"}]"#);
    let mut stream = from(2).fetch(&db);
    assert_eq!(stream.next().await.transpose()?.as_ref(), Some(&rows[1]));
    assert!(stream.next().await.is_none());

    assert_eq!(from(3).fetch_all(&db).await?, []);
    assert_eq!(kind(from(3).fetch_one(&db).await), ErrorKind::NoRows);
    assert_eq!(from(3).fetch_optional(&db).await?, None);
    assert_eq!(from(3).fetch_json(&db).await?, b"[]");
    assert!(from(3).fetch(&db).next().await.is_none());
    Ok(())
}

#[test]
fn a_write_with_returning_runs_to_its_end_whatever_is_fetched() -> resq::Result<()> {
    let db = database();
    let insert = |a: &str, b: &str| {
        query!(
            i64,
            "INSERT INTO teams (name) VALUES (:a), (:b) RETURNING id"
        )
    };
    assert_eq!(insert("a", "b").fetch_one(&db).wait()?, 1);
    assert_eq!(insert("c", "d").fetch(&db).blocking_next().unwrap()?, 3);
    assert_eq!(insert("e", "f").execute(&db).wait()?.rows_affected, 2);
    assert_eq!(teams(&db), ["a", "b", "c", "d", "e", "f"]);
    Ok(())
}

#[test]
fn last_insert_rowid_is_given_only_by_a_statement_that_inserted_one() -> resq::Result<()> {
    let db = database();
    let schema = "
        CREATE TABLE tags (name TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE VIRTUAL TABLE search USING fts5(name);
        CREATE TRIGGER log AFTER UPDATE ON teams BEGIN INSERT INTO search VALUES (new.name); END";
    db.execute_script(schema).wait()?;
    for (statement, rows_affected, rowid) in [
        ("INSERT INTO teams VALUES (1, 'red')", 1, Some(1)),
        ("INSERT INTO users (id, name) VALUES (1, 'Ada')", 1, Some(1)),
        ("REPLACE INTO users (id, name) VALUES (1, 'Bo')", 1, Some(1)),
        ("INSERT INTO teams VALUES (7, 'a'), (0, 'b')", 2, Some(0)),
        ("INSERT INTO search VALUES ('first')", 1, Some(1)),
        ("UPDATE teams SET name = name || '!'", 3, None),
        ("INSERT OR IGNORE INTO teams VALUES (1, 'x')", 0, None),
        (
            "INSERT INTO teams VALUES (1, 'x') ON CONFLICT DO UPDATE SET name = 'y'",
            1,
            None,
        ),
        ("INSERT INTO tags VALUES ('x')", 1, None),
        ("DELETE FROM teams", 3, None),
        ("CREATE TABLE other (a)", 0, None),
        ("SELECT 1", 0, None),
    ] {
        let done = sql(statement).execute(&db).wait()?;
        let actual = (done.rows_affected, done.last_insert_rowid);
        assert_eq!(actual, (rows_affected, rowid), "{statement}");
    }
    Ok(())
}

#[test]
fn errors_have_a_kind_and_the_sql_but_no_bound_values() -> resq::Result<()> {
    use ErrorKind::*;
    let db = database();
    let schema = "CREATE TABLE t (a TEXT CHECK (length(a) < 3), b INTEGER) STRICT";
    db.execute_script(schema).wait()?;
    add_team(&db, "secret").wait()?;
    for (statement, expected) in [
        ("INSERT INTO teams (name) VALUES (?)", UniqueViolation),
        ("INSERT INTO teams VALUES (1, ? || '2')", UniqueViolation),
        ("INSERT INTO users VALUES (1, ?, 1, 9)", ForeignKeyViolation),
        ("INSERT INTO users (email) VALUES (?)", NotNullViolation),
        ("INSERT INTO t (a) VALUES (?)", CheckViolation),
        ("INSERT INTO t (b) VALUES (?)", ConstraintViolation),
        ("SELECT id FROM teams WHERE name <> ?", NoRows),
        ("SELECT ? AS word", Decode),
        ("SELECT ?, ?", Misuse),
        ("SELECT ?; SELECT 2", Misuse),
        ("SELECT \"nmae\" FROM teams WHERE name = ?", Sqlite),
    ] {
        let result = sql(statement).bind("secret").fetch_one::<i64>(&db).wait();
        let error = result.unwrap_err();
        assert_eq!((error.kind(), error.sql()), (expected, Some(statement)));
        assert!(!format!("{error} {error:?}").contains("secret"), "{error}");
    }
    let error = sql("SELECT ?").bind(u64::MAX).execute(&db).wait();
    let error = error.unwrap_err();
    assert_eq!((error.kind(), error.sql()), (Encode, Some("SELECT ?")));
    Ok(())
}

#[test]
fn what_has_meaning_on_one_connection_only_is_refused() -> resq::Result<()> {
    let db = database();
    for statement in [
        "BEGIN",
        "COMMIT",
        "SAVEPOINT a",
        "ATTACH ':memory:' AS other",
        "SELECT last_insert_rowid()",
        "SELECT changes()",
        "INSERT INTO teams (name) VALUES (last_insert_rowid())",
        "-- nothing",
        "SELECT 1\0; SELECT 2",
    ] {
        let result = sql(statement).execute(&db).wait();
        assert_eq!(kind(result), ErrorKind::Misuse, "{statement}");
    }
    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "red").wait()?;
    assert_eq!(number(&mut tx, "SELECT last_insert_rowid()"), 1);
    let commit = sql("COMMIT").execute(&mut tx).wait();
    assert_eq!(kind(commit), ErrorKind::Misuse);
    Ok(())
}

#[test]
fn a_batch_keeps_every_write_or_none() -> resq::Result<()> {
    let db = database();
    let insert = |name: &str| query!("INSERT INTO teams (name) VALUES (:name)");
    let done = db.batch(["a", "b"].map(insert)).wait()?;
    assert_eq!((done.rows_affected, done.last_insert_rowid), (2, Some(2)));
    assert_eq!(db.batch([].map(insert)).wait()?.rows_affected, 0);

    let error = db.batch(["c", "d", "a"].map(insert)).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UniqueViolation);
    assert!(error.to_string().contains("index 2"), "{error}");
    let unencodable = [sql("DELETE FROM teams"), sql("SELECT ?").bind(u64::MAX)];
    assert_eq!(kind(db.batch(unencodable).wait()), ErrorKind::Encode);

    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "e").wait()?;
    assert!(tx.batch(["f", "e"].map(insert)).wait().is_err());
    tx.commit().wait()?;
    assert_eq!(teams(&db), ["a", "b", "e"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_spawned_task_can_batch_a_closures_iterator() -> resq::Result<()> {
    let db = database();
    let task = tokio::spawn(async move {
        let names = ["a".to_owned(), "b".to_owned()];
        let insert = |name: &String| query!("INSERT INTO teams (name) VALUES (:name)");
        db.batch(names.iter().map(insert)).await?;
        let mut tx = db.begin().await?;
        let rename = |name| query!("UPDATE teams SET name = upper(name) WHERE name = :name");
        tx.batch(names.iter().map(rename)).await?;
        tx.commit().await.map(|()| db)
    });
    assert_eq!(teams(&task.await.unwrap()?), ["A", "B"]);
    Ok(())
}

#[test]
fn a_script_runs_up_to_its_first_error_and_names_the_line() {
    let db = database();
    let script = "\u{feff}-- two teams\r\nBEGIN;\r\nINSERT INTO teams VALUES (1, 'a;');;\r\nCOMMIT;\r\n\
                  INSERT INTO teams VALUES (1, 'b');\r\nINSERT INTO teams VALUES (2, 'c')";
    let error = db.execute_script(script).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UniqueViolation);
    assert!(error.to_string().contains("line 5"), "{error}");
    assert_eq!(teams(&db), ["a;"]);
}

#[test]
fn select_star_follows_the_columns_of_the_file() -> resq::Result<()> {
    let db = open(Database::builder().readers(1));
    let all = || query!((i64, String), "SELECT * FROM teams").fetch_all(&db);
    for columns in ["name, id", "id, name", "colour, name, id"] {
        db.execute_script(format!(
            "DROP TABLE IF EXISTS teams; CREATE TABLE teams ({columns});
             INSERT INTO teams (id, name) VALUES (1, 'red')"
        ))
        .wait()?;
        assert_eq!(all().wait()?, [(1, "red".to_owned())], "{columns}");
    }
    db.execute_script("ALTER TABLE teams RENAME name TO title")
        .wait()?;
    assert_eq!(all().wait().unwrap_err().column(), Some("name"));
    Ok(())
}

#[test]
fn select_star_follows_columns_whose_names_look_like_expressions() -> resq::Result<()> {
    let db = database();
    db.execute_script(
        r#"CREATE TABLE sizes ("Weight (kg)", "Height (cm)"); INSERT INTO sizes VALUES (70, 180)"#,
    )
    .wait()?;
    let size = query!(schema = "macros_file", "SELECT * FROM sizes")
        .fetch_one(&db)
        .wait()?;
    assert_eq!((size.height_cm, size.weight_kg), (180.0, 70.0));
    Ok(())
}

#[test]
fn double_quoted_strings_work_in_views_and_triggers_but_not_in_a_query() -> resq::Result<()> {
    let db = database();
    db.execute_script(
        r#"CREATE VIEW old AS SELECT count(*) AS n FROM users WHERE name = "coach";
           CREATE TRIGGER old AFTER INSERT ON teams BEGIN INSERT INTO users (name) VALUES ("coach"); END"#,
    )
    .wait()?;
    add_team(&db, "red").wait()?;
    assert_eq!(number(&db, r#"SELECT "old"."n" FROM "old""#), 1);
    assert_eq!(
        query!(i64, r#"SELECT "id" + 1 FROM teams"#)
            .fetch_one(&db)
            .wait()?,
        2
    );
    let misspelt = sql(r#"DELETE FROM users WHERE "nmae" <> 'x'"#)
        .execute(&db)
        .wait();
    assert!(
        misspelt
            .unwrap_err()
            .to_string()
            .contains("no such column: nmae")
    );
    Ok(())
}

#[test]
fn a_panic_in_the_set_up_of_a_late_connection_stops_no_stream() -> resq::Result<()> {
    let is_open = std::sync::Arc::new(std::sync::OnceLock::new());
    let seen = is_open.clone();
    let db = open(builder().on_connect(move |_| {
        assert!(seen.get().is_none(), "too late");
        Ok(())
    }));
    is_open.set(()).unwrap();
    let mut names = resq::stream!(String, "SELECT name FROM teams").subscribe(&db);
    assert!(names.blocking_next().unwrap()?.is_empty());
    add_team(&db, "red").wait()?;
    assert_eq!(names.blocking_next().unwrap()?, ["red"]);
    Ok(())
}

#[test]
fn a_borrowed_database_can_be_borrowed_again() {
    let db = &database();
    #[expect(clippy::needless_borrows_for_generic_args)]
    let seven = number(&db, "SELECT 7");
    assert_eq!(seven, 7);
}

#[test]
fn a_stream_never_sees_what_only_the_writer_has() -> resq::Result<()> {
    for local in [
        "CREATE TEMP VIEW teams AS SELECT 'A' AS name",
        "PRAGMA case_sensitive_like = ON",
    ] {
        let db = database();
        db.execute_script(local).wait()?;
        let mut count = resq::stream!(
            Option<i64>,
            "SELECT sum(name LIKE 'a%') + 100 * (SELECT count(*) FROM main.teams) FROM teams"
        )
        .one()
        .subscribe(&db);
        for expected in 0..20 {
            assert_eq!(
                count.blocking_next().unwrap()?.unwrap_or(0),
                101 * expected,
                "{local}"
            );
            sql("INSERT INTO main.teams (name) VALUES ('A' || ?)")
                .bind(expected)
                .execute(&db)
                .wait()?;
        }
    }
    Ok(())
}

#[test]
fn run_time_sql_evicts_the_least_recently_used_and_never_a_macros_statement() {
    let db = open(builder().readers(1).statement_cache(2));
    teams(&db);
    for (value, hits) in [(1, 0), (2, 0), (1, 1), (3, 1), (1, 2), (2, 2), (1, 3)] {
        assert_eq!(number(&db, &format!("SELECT {value}")), value);
        assert_eq!(db.stats().statement_cache_hits, hits);
        teams(&db);
    }
    let stats = db.stats();
    assert_eq!(stats.statement_cache_misses, 4);
    assert_eq!(stats.statement_cache_evictions, 2);
    assert_eq!(stats.prepared_statements, 1);
}

#[test]
fn sql_that_never_repeats_leaves_the_statement_cache_to_the_rest() {
    let db = open(builder().readers(1).statement_cache(4));
    let new_hits = |values: std::ops::Range<i64>| {
        let before = db.stats().statement_cache_hits;
        values.for_each(|value| assert_eq!(number(&db, &format!("SELECT {value}")), value));
        db.stats().statement_cache_hits - before
    };
    assert_eq!([0..4, 100..200, 1..4].map(new_hits), [0, 0, 3]);
    // Statements that do come again are kept from their second use on.
    assert_eq!([10..14, 10..14, 10..14].map(new_hits), [0, 0, 4]);
}

#[test]
fn a_statement_reads_its_own_columns_whichever_it_replaces_in_the_cache() -> resq::Result<()> {
    #[derive(resq::Row)]
    struct Pair {
        a: i64,
        b: i64,
    }
    let db = open(builder().readers(1).statement_cache(1));
    for (columns, expected) in [
        ("1 AS a, 2 AS b", (1, 2)),
        ("3 AS a, 4 AS b", (3, 4)),
        ("5 AS b, 6 AS a", (6, 5)),
        ("7 AS c, 8 AS b, 9 AS a", (9, 8)),
    ] {
        let Pair { a, b } = sql(format!("SELECT {columns}")).fetch_one(&db).wait()?;
        assert_eq!((a, b), expected);
    }
    Ok(())
}

#[test]
fn fetch_hands_over_every_row_in_order_whatever_the_count() {
    let db = database();
    for count in [0, 1, 2, 5, 21, 512, 853, 5000] {
        let select = sql(format!("{NUMBERS} SELECT i FROM n LIMIT ?")).bind(count);
        let mut rows = select.fetch::<i64>(&db);
        let rows = std::iter::from_fn(|| rows.blocking_next());
        assert!(rows.map(Result::unwrap).eq(1..=count), "{count}");
    }
}

#[test]
fn dropping_an_endless_fetch_frees_its_connection() -> resq::Result<()> {
    let db = open(builder().readers(1));
    let endless = || sql(format!("{NUMBERS} SELECT i FROM n"));
    assert_eq!(endless().fetch::<i64>(&db).blocking_next().unwrap()?, 1);
    assert_eq!(number(&db, "SELECT 2"), 2);

    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "kept").wait()?;
    assert_eq!(endless().fetch::<i64>(&mut tx).blocking_next().unwrap()?, 1);
    tx.commit().wait()?;
    assert_eq!(teams(&db), ["kept"]);
    Ok(())
}

#[test]
fn an_error_is_the_last_item_of_a_fetch() {
    let db = database();
    let select = sql(format!("{NUMBERS} SELECT iif(i < 900, i, 'x') FROM n"));
    let mut rows = select.fetch::<i64>(&db);
    let mut items: Vec<_> = std::iter::from_fn(|| rows.blocking_next()).collect();
    assert_eq!(kind(items.pop().unwrap()), ErrorKind::Decode);
    assert!(!items.is_empty() && items.iter().all(Result::is_ok));
}

#[test]
fn a_trigger_that_reads_the_last_rowid_sees_it_and_changes_no_answer() -> resq::Result<()> {
    let db = database();
    db.execute_script(
        "CREATE TABLE seen (rowid_before PRIMARY KEY) WITHOUT ROWID;
         CREATE TRIGGER note BEFORE INSERT ON teams BEGIN REPLACE INTO seen VALUES (last_insert_rowid()); END;
         INSERT INTO users (id, name) VALUES (999, 'Ada')",
    ).wait()?;
    let upsert = || sql("INSERT INTO teams VALUES (999, 'a') ON CONFLICT DO UPDATE SET name = 'b'");
    assert_eq!(upsert().execute(&db).wait()?.last_insert_rowid, Some(999));
    assert_eq!(upsert().execute(&db).wait()?.last_insert_rowid, None);
    assert_eq!(
        sql("SELECT * FROM seen").fetch_all::<i64>(&db).wait()?,
        [999]
    );
    let hidden = sql("WITH x AS (SELECT last_insert_rowid() AS id) SELECT id FROM x");
    assert_eq!(kind(hidden.execute(&db).wait()), ErrorKind::Misuse);
    Ok(())
}

#[test]
fn a_write_that_fails_for_want_of_a_row_keeps_nothing() -> resq::Result<()> {
    let db = database();
    add_team(&db, "red").wait()?;
    let trigger = "CREATE TRIGGER note BEFORE INSERT ON teams BEGIN INSERT INTO users (name) VALUES ('x'); END";
    db.execute_script(trigger).wait()?;
    let insert = sql("INSERT INTO teams VALUES (1, 'blue') ON CONFLICT DO NOTHING RETURNING id");
    assert_eq!(kind(insert.fetch_one::<i64>(&db).wait()), ErrorKind::NoRows);
    assert_eq!(number(&db, "SELECT count(*) FROM users"), 0);
    Ok(())
}

#[test]
fn a_script_that_fails_does_not_leave_foreign_keys_off() {
    let db = database();
    for end in ["SELECT nothing; COMMIT; PRAGMA foreign_keys = ON", ""] {
        let script = format!("PRAGMA foreign_keys = OFF; BEGIN; {end}");
        assert!(db.execute_script(&script).wait().is_err());
        let orphan = sql("INSERT INTO users (name, team) VALUES ('Ada', 404)");
        assert_eq!(
            kind(orphan.execute(&db).wait()),
            ErrorKind::ForeignKeyViolation
        );
    }
}

#[test]
fn a_fetch_of_a_write_waits_for_the_writer() -> resq::Result<()> {
    let (db, gate) = Gate::on(builder());
    let _busy = gate.block_writer(&db);
    let insert = || query!(i64, "INSERT INTO teams VALUES (1, 'red') RETURNING id").fetch(&db);
    let mut streams = [insert(), insert()];
    for stream in &mut streams {
        let mut cx = Context::from_waker(Waker::noop());
        assert!(pin!(stream.next()).poll(&mut cx).is_pending());
    }
    gate.open();
    let [first, second] = &mut streams;
    assert_eq!(first.blocking_next().transpose()?, Some(1));
    assert!(first.blocking_next().is_none());
    assert_eq!(
        kind(second.blocking_next().unwrap()),
        ErrorKind::UniqueViolation
    );
    assert_eq!(teams(&std::sync::Arc::new(db.clone())), ["red"]);
    Ok(())
}
