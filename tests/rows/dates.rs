//! The `jiff`, `chrono` and `time` features, each put through the same cases.

use std::fmt::Debug;

use resq::{Database, Encode, ErrorKind, Row};

use crate::{database, echo, misfit, select};

/// What resq writes for the `T` that it reads from `expression`.
fn respell<T: Row + Encode + Send + 'static>(db: &Database, expression: &str) -> String {
    let read: T = select(db, expression).unwrap_or_else(|error| panic!("{error}"));
    echo(db, read).unwrap()
}

fn reads_every_spelling<T: Row + Encode + Debug + Send + 'static>() {
    let db = database();
    let cases = [
        ("'2024-05-06'", "2024-05-06 00:00:00"),
        ("'2024-05-06 07:08'", "2024-05-06 07:08:00"),
        ("datetime('2024-05-06T07:08:09')", "2024-05-06 07:08:09"),
        (
            "datetime('2024-05-06 07:08:09.12', 'subsec')",
            "2024-05-06 07:08:09.120",
        ),
        ("'2024-05-06T07:08:09Z'", "2024-05-06 07:08:09"),
        ("'2024-05-06 07:08:09.0+00:00'", "2024-05-06 07:08:09"),
        (
            "'2024-05-06T07:08:09.123456+02:30'",
            "2024-05-06 04:38:09.123456",
        ),
        (
            "'2024-05-06 23:08:09.1234567891 -0100'",
            "2024-05-07 00:08:09.123456789",
        ),
        ("'2016-12-31 23:59:60'", "2016-12-31 23:59:59.999999999"),
        ("'0000-01-01 00:00:00'", "0000-01-01 00:00:00"),
        ("unixepoch('2024-05-06 07:08:09')", "2024-05-06 07:08:09"),
        ("0", "1970-01-01 00:00:00"),
        (
            "unixepoch('2024-05-06 07:08:09.123', 'subsec')",
            "2024-05-06 07:08:09.123",
        ),
        (
            "unixepoch('1969-12-31 23:59:58.250', 'subsec')",
            "1969-12-31 23:59:58.250",
        ),
        (
            "julianday('2024-05-06 07:08:09.123')",
            "2024-05-06 07:08:09.123",
        ),
    ];
    for (expression, expected) in cases {
        assert_eq!(respell::<T>(&db, expression), expected, "{expression}");
    }
    let bad = [
        "",
        "2023-02-29",
        "2024-13-01",
        "2024-05-06 25:00",
        "2024-05-06 07:08:09.",
        "2024-05-06 07:08 +24:00",
        "2024-05-06x",
        "07:08",
    ];
    for text in bad {
        misfit::<T>(&db, text);
    }
    for number in [i64::MIN, i64::MAX] {
        misfit::<T>(&db, number);
    }
    misfit::<T>(&db, f64::INFINITY);
}

fn reads_dates<T: Row + Encode + Debug + Send + 'static>() {
    let db = database();
    for expression in [
        "date('2024-05-06')",
        "'2024-05-06 00:00:00'",
        "julianday('2024-05-06')",
    ] {
        assert_eq!(respell::<T>(&db, expression), "2024-05-06");
    }
    assert!(misfit::<T>(&db, "2024-05-06 00:00:01").contains("has a time of day"));
}

fn reads_times<T: Row + Encode + Debug + Send + 'static>() {
    let db = database();
    assert_eq!(respell::<T>(&db, "'07:08'"), "07:08:00");
    assert_eq!(
        respell::<T>(&db, "time('07:08:09.5', 'subsec')"),
        "07:08:09.500"
    );
    misfit::<T>(&db, "07:60");
}

#[test]
fn jiff_reads_every_spelling() {
    reads_every_spelling::<jiff::Timestamp>();
    reads_every_spelling::<jiff::civil::DateTime>();
    reads_dates::<jiff::civil::Date>();
    reads_times::<jiff::civil::Time>();
}

#[test]
fn chrono_reads_every_spelling() {
    reads_every_spelling::<chrono::DateTime<chrono::Utc>>();
    reads_every_spelling::<chrono::DateTime<chrono::FixedOffset>>();
    reads_every_spelling::<chrono::NaiveDateTime>();
    reads_dates::<chrono::NaiveDate>();
    reads_times::<chrono::NaiveTime>();
}

#[test]
fn time_reads_every_spelling() {
    reads_every_spelling::<time::UtcDateTime>();
    reads_every_spelling::<time::OffsetDateTime>();
    reads_every_spelling::<time::PrimitiveDateTime>();
    reads_dates::<time::Date>();
    reads_times::<time::Time>();
}

#[test]
fn written_times_sort_in_order_and_agree_between_the_libraries_and_with_sqlite() {
    let db = database();
    let mut random = fastrand::Rng::with_seed(5);
    let mut written = Vec::new();
    for _ in 0..60 {
        let second = random.i64(-62_000_000_000..253_000_000_000);
        for unit in [1, 1000, 1_000_000, 1_000_000_000] {
            let nanos =
                i128::from(second) * 1_000_000_000 + random.i128(0..400_000_000) / unit * unit;
            let at = jiff::Timestamp::from_nanosecond(nanos).unwrap();
            let text: String = echo(&db, at).unwrap();
            let by_time: time::OffsetDateTime = echo(&db, &text).unwrap();
            let by_chrono: chrono::NaiveDateTime = echo(&db, by_time).unwrap();
            assert_eq!(by_time.unix_timestamp_nanos(), nanos);
            assert_eq!(echo::<String>(&db, by_chrono).unwrap(), text);
            assert_eq!(
                select::<i64>(&db, &format!("unixepoch('{text}')")).unwrap(),
                second
            );
            written.push((nanos, text));
        }
    }
    written.sort();
    assert!(written.is_sorted_by_key(|(_, text)| text));
}

#[test]
fn a_numeric_column_gets_what_sqlite_would_put_there() {
    let db = database();
    for text in ["2024-05-06 07:08:09.123", "1969-12-31 23:59:58.250"] {
        let at: jiff::Timestamp = echo(&db, text).unwrap();
        let insert = query!(
            i64,
            "INSERT INTO cells (whole, real, text) VALUES (?, ?, ?) RETURNING id",
            at,
            at,
            at
        );
        let id = insert.fetch_one(&db).wait().unwrap();
        let agree = query!(
            (Option<bool>, Option<bool>),
            "SELECT whole = unixepoch(text), real = julianday(text) FROM cells WHERE id = :id"
        );
        assert_eq!(
            agree.fetch_one(&db).wait().unwrap(),
            (Some(true), Some(true))
        );
    }
}

#[test]
fn an_offset_is_kept_when_it_is_read() {
    let (db, text) = (database(), "2024-05-06 07:08:09-02:00");
    let by_time: time::OffsetDateTime = echo(&db, text).unwrap();
    let by_chrono: chrono::DateTime<chrono::FixedOffset> = echo(&db, text).unwrap();
    assert_eq!(by_time.offset().whole_seconds(), -7200);
    assert_eq!(by_chrono.offset().local_minus_utc(), -7200);
}

#[test]
fn a_year_that_would_not_sort_is_refused() {
    let error = echo::<String>(&database(), jiff::civil::date(-1, 1, 1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Encode);
}
