//! How `stored` and `encodings` are read, and how they follow a column through the SQL.

use std::sync::Arc;

use resq_analysis::{Mixed, Project, Request, SqlType, Type, check};

use crate::{Crate, request};

const SCHEMA: &str = "
    CREATE TABLE events (id TEXT PRIMARY KEY, at INTEGER, seen DATETIME, body TEXT, tag UUID,
                         device TEXT AS (body ->> 'device'), made INTEGER DEFAULT (unixepoch()));
    CREATE TABLE notes (event TEXT REFERENCES events, type TEXT, stored INTEGER, due DATE);
    CREATE VIEW latest AS SELECT max(at) AS at FROM events;
";
const STORED: &str = "
    [types]
    'events.at' = { type = 'jiff::Timestamp', stored = 'unix_ms' }
    events.id = { stored = 'bytes' }
    DATETIME = { stored = 'rfc3339' }
";

fn folder(config: &str) -> Crate {
    Crate::with(&[("migrations/1_a.sql", SCHEMA), ("resq.toml", config)])
}

/// The encodings of the columns and of the placeholders. `mixed` refuses times and UUIDs.
fn encodings(project: &Arc<Project>, sql: &str) -> String {
    let has_row_type = sql.contains("SELECT");
    let request = Request {
        has_row_type,
        ..request(sql, &[])
    };
    let checked = check(project, request).unwrap();
    let name = |ty: &Type| ty.encoding.map_or("-", |encoding| encoding.name());
    let columns = checked.columns.iter().map(|column| name(&column.column.ty));
    let parameters = checked.parameters.iter().enumerate().map(|(index, ty)| {
        if checked.usages[index].mixed.is_some() {
            "mixed"
        } else {
            name(ty)
        }
    });
    columns
        .chain(["<-"])
        .chain(parameters)
        .collect::<Vec<_>>()
        .join(" ")
}

fn assert_encodings(config: &str, cases: &[(&str, &str)]) {
    let project = folder(config).load();
    for (sql, expected) in cases {
        assert_eq!(encodings(&project, sql), *expected, "{sql}");
    }
}

#[test]
#[rustfmt::skip]
fn an_encoding_follows_its_column() {
    assert_encodings(STORED, &[
        ("SELECT at, id, seen, body FROM events WHERE id IN (:a) AND at > :b", "unix_ms bytes rfc3339 - <- bytes unix_ms"),
        ("SELECT event FROM notes WHERE event = :a", "bytes <- bytes"),
        ("SELECT at FROM latest WHERE at BETWEEN :a AND :b", "unix_ms <- unix_ms unix_ms"),
        ("SELECT coalesce(at, :a), lag(at) OVER (), iif(1, seen, NULL) FROM events", "unix_ms unix_ms rfc3339 <- unix_ms"),
        ("WITH w(id) AS (SELECT :a) SELECT 1 FROM events JOIN w USING (id)", "- <- bytes"),
        ("WITH w(at) AS (VALUES (:a), (:b)) SELECT 1 FROM w NATURAL JOIN events", "- <- unix_ms unix_ms"),
        ("SELECT :a UNION SELECT at FROM events EXCEPT SELECT :b", "unix_ms <- unix_ms unix_ms"),
        ("SELECT 1 FROM events WHERE (id, at) IN (VALUES (:a, :b))", "- <- bytes unix_ms"),
        ("INSERT INTO events (id, at) VALUES (:a, :b) ON CONFLICT DO UPDATE SET seen = :c", "<- bytes unix_ms rfc3339"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_unit_survives_adding_but_not_scaling() {
    assert_encodings(STORED, &[
        ("SELECT at + 1000, avg(at), at / 1000, date(seen) FROM events", "unix_ms unix_ms - - <-"),
        ("SELECT 1 FROM events WHERE at > :a - 1000 AND :b - at < 5", "- <- unix_ms unix_ms"),
        ("SELECT 1 FROM events WHERE at > :a * 1000 AND at / 1000 > :b", "- <- - mixed"),
        ("SELECT 1 FROM events WHERE CAST(at AS INTEGER) > :a AND unixepoch(seen, 'subsec') > :b", "- <- unix_ms unix"),
        ("SELECT 1 FROM events WHERE coalesce(at, made) > :a AND strftime('%s', seen) > :b", "- <- mixed mixed"),
    ]);
}

#[test]
#[rustfmt::skip]
fn json_takes_text_and_one_placeholder_has_one_encoding() {
    assert_encodings(STORED, &[
        ("SELECT 1 FROM events WHERE body ->> 'd' = :a AND json_extract(body, '$.d') IN (:b)", "- <- text text"),
        ("SELECT json_object('d', :a), json_array(:b) FROM json_each('[]') WHERE value = :c", "- - <- text text text"),
        ("SELECT 1 FROM events WHERE id = :a OR body ->> 'd' = :a", "- <- mixed"),
        ("SELECT 1 FROM events WHERE body = :a OR body ->> 'd' = :a", "- <- -"),
        ("UPDATE events SET seen = :a, body = :a", "<- mixed"),
        ("SELECT 1 FROM events WHERE seen > :a AND date(:a) > '2020'", "- <- rfc3339"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_library_covers_columns_and_unknown_placeholders_but_not_what_sqlite_computes() {
    assert_encodings("encodings = 'sqlx'\ntypes.DATE = { stored = 'julian' }", &[
        ("SELECT id, at, tag, made, device FROM events WHERE tag = :a AND typeof(:b)", "sqlx sqlx sqlx - text <- sqlx sqlx"),
        ("SELECT due FROM notes WHERE due > :a", "julian <- julian"),
        ("SELECT 1 FROM events WHERE datetime(seen) > :a AND unixepoch(seen) > :b AND body ->> 'd' = :c", "- <- - - text"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_placeholder_refuses_only_the_values_on_which_its_uses_disagree() {
    let project = folder(STORED).load();
    for (sql, expected) in [
        ("DELETE FROM events WHERE id = :a OR body ->> 'd' = :a", Some(Mixed::Uuids)),
        ("DELETE FROM events WHERE at = :a OR made = :a", Some(Mixed::TimesAndUuids)),
        ("DELETE FROM events WHERE body = :a OR device = :a", None),
        ("DELETE FROM events WHERE made = :a OR body ->> 'd' = :a", None),
    ] {
        let usages = check(&project, request(sql, &[])).unwrap().usages;
        assert_eq!(usages[0].mixed, expected, "{sql}");
    }
}

#[test]
fn an_encoding_decides_what_its_column_holds() {
    let project = folder(STORED).load();
    let id = project
        .schema()
        .table("events")
        .unwrap()
        .column("id")
        .unwrap();
    assert_eq!(id.ty.base, SqlType::Blob);
}

#[test]
fn columns_called_type_and_stored_can_still_be_mapped() {
    let project = folder("types.notes = { type = 'Kind', stored = 'bool' }").load();
    let notes = project.schema().table("notes").unwrap();
    let mapped = |name| notes.column(name).unwrap().ty.mapped.as_deref();
    assert_eq!(
        (mapped("type"), mapped("stored")),
        (Some("Kind"), Some("bool"))
    );
}

#[test]
#[rustfmt::skip]
fn a_wrong_setting_is_refused_with_the_right_ones() {
    for (config, expected) in [
        ("encodings = 'unix'", "`encodings` cannot be `unix`; use `sqlx`, `diesel` or `rusqlite`"),
        ("types.'events.at' = { stored = 'millis' }", "`stored` cannot be `millis`; use `sqlite`"),
        ("types.DATETIME = { type = 'T', stored = 'iso' }", "`stored` cannot be `iso`"),
        ("types.DATETIME = { type = 'T' }", "write `DATETIME = \"T\"`"),
        ("types.'events.at' = { store = 'unix' }", "`{ type = \"...\", stored = \"...\" }`"),
        ("types.'events.sene' = { stored = 'unix' }", "did you mean `seen`?"),
        ("types.'events.id' = { type = 'uuid::Uuid', stored = 'unix' }", "use `bytes`, `text`"),
        ("types.'events.body' = { stored = 'unix' }", "turns numbers into text"),
    ] {
        let refusal = folder(config).refusal();
        assert!(refusal.contains(expected), "{config}: {refusal}");
    }
}

#[test]
#[rustfmt::skip]
fn a_value_in_another_form_than_its_column_is_warned_of() {
    let project = folder(STORED).load();
    for (sql, count) in [
        ("DELETE FROM events WHERE at > unixepoch() - 60 OR seen > datetime('now')", 2),
        ("DELETE FROM events WHERE at = seen OR id = body", 2),
        ("UPDATE events SET at = CURRENT_TIMESTAMP, seen = CURRENT_TIMESTAMP", 2),
        ("INSERT INTO events (at) VALUES (unixepoch())", 1),
        ("DELETE FROM events WHERE at > unixepoch() * 1000 OR at > 5 OR at > :a OR seen > '2024'", 0),
        ("UPDATE events SET at = at + 1, seen = strftime('%FT%T+00:00'), made = unixepoch()", 0),
        ("DELETE FROM events WHERE id IN (SELECT event FROM notes) AND date(seen) = date()", 0),
    ] {
        let warnings = check(&project, request(sql, &[])).unwrap().warnings;
        assert_eq!(warnings.len(), count, "{sql}: {warnings:?}");
    }
}
