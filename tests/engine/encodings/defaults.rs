//! With no setting: the released forms are kept, and any other is warned of.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Local, Utc};
use resq::{Database, ErrorKind, Json, sql};
use uuid::Uuid;

use super::{FOREIGN_ROWS, ID, at};
use crate::support::log;

macro_rules! query {
    ($($rest:tt)*) => { resq::query!(schema = "encodings_default", $($rest)*) };
}

fn database(rows: &str) -> Database {
    super::database(resq::migrations!(schema = "encodings_default"), rows)
}

#[test]
fn a_form_that_a_placeholder_would_miss_is_warned_of_once() -> resq::Result<()> {
    let (log, db) = (log(), database(FOREIGN_ROWS));
    // The log is shared, so only the lines in this span count.
    let _span = tracing::info_span!("unmatched").entered();
    for _ in 0..2 {
        assert_eq!(
            query!(Uuid, "SELECT id FROM devices")
                .fetch_all(&db)
                .wait()?,
            [ID]
        );
        sql("SELECT id FROM devices")
            .fetch_all::<Uuid>(&db)
            .wait()?;
        query!(DateTime<Utc>, "SELECT at AS renamed FROM logins")
            .fetch_all(&db)
            .wait()?;
        let ping = query!(DateTime<Utc>, "SELECT at FROM pings")
            .fetch_one(&db)
            .wait()?;
        assert_eq!(ping, at("2023-11-14T22:13:20.5Z"));
        assert_eq!(
            query!("SELECT doc FROM limits")
                .fetch_one(&db)
                .wait()?
                .doc
                .0,
            250
        );
    }
    let mut warnings = log.lines_with("unmatched:");
    warnings.retain(|line| line.contains("in another form"));
    let settings = [
        r#""devices.id" = { stored = "bytes" }"#,
        r#""logins.at" = { stored = "rfc3339" }"#,
        r#""pings.at" = { stored = "unix" }"#,
        r#""limits.doc" = { stored = "jsonb" }"#,
    ];
    assert_eq!(warnings.len(), settings.len(), "{warnings:#?}");
    for (line, setting) in warnings.iter().zip(settings) {
        assert!(line.contains("WARN") && line.contains(setting), "{line}");
    }
    assert!(
        warnings[..2]
            .iter()
            .all(|line| line.contains(r#"encodings = "sqlx""#))
    );
    Ok(())
}

#[test]
fn the_released_forms_are_written_and_read_without_a_warning() -> resq::Result<()> {
    let (log, db, now) = (log(), database(""), at("2024-05-06T07:08:09.120Z"));
    let _span = tracing::info_span!("released").entered();
    query!("INSERT INTO devices VALUES (?, 'lamp')", ID)
        .execute(&db)
        .wait()?;
    query!("INSERT INTO logins VALUES (:now)")
        .execute(&db)
        .wait()?;
    query!("INSERT INTO limits VALUES (?)", Json(7))
        .execute(&db)
        .wait()?;
    let stored = sql("SELECT id, at, doc FROM devices, logins, limits");
    let cells: (String, String, String) = stored.clone().fetch_one(&db).wait()?;
    assert_eq!(
        cells,
        (ID.to_string(), "2024-05-06 07:08:09.120".into(), "7".into())
    );
    let values: (Uuid, DateTime<Utc>, Json<u32>) = stored.fetch_one(&db).wait()?;
    assert_eq!(values, (ID, now, Json(7)));
    assert!(
        !log.lines_with("released:")
            .iter()
            .any(|line| line.contains("in another form"))
    );
    Ok(())
}

#[test]
fn a_uuid_is_text_through_using_and_in_json() -> resq::Result<()> {
    let db = database("");
    query!("INSERT INTO devices VALUES (?, 'lamp')", ID)
        .execute(&db)
        .wait()?;
    query!(
        "INSERT INTO events VALUES (7, json_object('device', ?))",
        ID
    )
    .execute(&db)
    .wait()?;
    let joined = query!(
        String,
        "WITH wanted(id) AS (SELECT ?) SELECT name FROM devices JOIN wanted USING (id)",
        ID
    );
    assert_eq!(joined.fetch_all(&db).wait()?, ["lamp"]);
    let extracted = query!(i64, "SELECT id FROM events WHERE body ->> 'device' = ?", ID);
    assert_eq!(extracted.fetch_all(&db).wait()?, [7]);
    Ok(())
}

#[test]
fn an_absurd_year_is_an_error_in_every_crate() {
    let db = database(FOREIGN_ROWS);
    let select = sql("SELECT at FROM clicks");
    let errors = [
        query!(DateTime<Utc>, "SELECT at FROM clicks")
            .fetch_one(&db)
            .wait()
            .unwrap_err(),
        select
            .clone()
            .fetch_one::<jiff::Timestamp>(&db)
            .wait()
            .unwrap_err(),
        select
            .fetch_one::<time::OffsetDateTime>(&db)
            .wait()
            .unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Decode);
        assert!(
            error.to_string().contains(r#"stored = "unix_ms""#),
            "{error}"
        );
    }
    for cell in [
        "-62167219201",
        "1000.5",
        "'0000-01-01 00:00+01:00'",
        "'9999-12-31 23:30-01:00'",
    ] {
        let select = sql(format!("SELECT {cell}"));
        assert!(
            select
                .clone()
                .fetch_one::<DateTime<Utc>>(&db)
                .wait()
                .is_err(),
            "{cell}"
        );
        assert!(
            select
                .clone()
                .fetch_one::<jiff::civil::DateTime>(&db)
                .wait()
                .is_err(),
            "{cell}"
        );
        assert!(
            select
                .fetch_one::<time::OffsetDateTime>(&db)
                .wait()
                .is_err(),
            "{cell}"
        );
    }
}

#[test]
fn noon_in_a_numeric_column_is_read_back() -> resq::Result<()> {
    let (db, noon) = (database(""), at("2024-05-06T12:00:00Z"));
    query!("INSERT INTO alarms VALUES (:noon)")
        .execute(&db)
        .wait()?;
    let select = sql("SELECT at FROM alarms");
    assert_eq!(select.clone().fetch_one::<i64>(&db).wait()?, 2_460_437);
    assert_eq!(select.fetch_one::<DateTime<Utc>>(&db).wait()?, noon);
    let latest = query!(
        Option<DateTime<Utc>>,
        "SELECT max(at) FROM alarms WHERE at = :noon"
    );
    assert_eq!(latest.fetch_one(&db).wait()?, Some(noon));
    Ok(())
}

#[test]
fn paths_json_values_and_local_times_are_values() -> resq::Result<()> {
    let (path, meta) = (
        Path::new("é/a b.txt"),
        serde_json::json!({"size": [1, null]}),
    );
    let seen: DateTime<Local> = at("2024-05-06T07:08:09Z").into();
    let insert = query!(
        (PathBuf, serde_json::Value, DateTime<Local>),
        "INSERT INTO files VALUES (:path, :meta, :seen) RETURNING *"
    );
    assert_eq!(
        insert.fetch_one(&database("")).wait()?,
        (path.into(), meta, seen)
    );
    Ok(())
}

#[test]
fn an_optional_filter_can_be_passed_twice() -> resq::Result<()> {
    let db = database(FOREIGN_ROWS);
    for (name, expected) in [(None, 1), (Some("lamp"), 1), (Some("fan"), 0)] {
        let count = query!(
            i64,
            "SELECT count(*) FROM devices WHERE ? IS NULL OR name = ?",
            name,
            name
        );
        assert_eq!(count.fetch_one(&db).wait()?, expected);
    }
    Ok(())
}
