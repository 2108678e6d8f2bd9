//! Each type, in each declared type, under each encoding: it is read back, matches itself and sorts
//! in its own order, or else it is refused.
//!
//! That is thousands of queries, so this calls the analysis as the macros do, and then encodes for
//! the placeholders as their expansion does.

use std::fmt::Debug;
use std::fs;

use fastrand::Rng;
use resq::__private::stated_encodings;
use resq::{Database, Encode, ErrorKind, Json, Row, Value, sql};
use resq_analysis::{Project, Request, check};
use resq_base::encoding::{Class, Encoding, Format, ValueKind};

use crate::support::{builder, open};

const DECLARED: [&str; 9] = [
    "TEXT", "INTEGER", "REAL", "NUMERIC", "BLOB", "DATETIME", "JSON", "UUID", "",
];
const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// A table `t (x)` whose column has one declared type and one setting.
struct Column<'a> {
    db: &'a Database,
    table: String,
    declared: &'static str,
    encoding: Option<Encoding>,
    is_for_schema: bool,
    /// Those of the placeholders of an INSERT, of `=` and of IN.
    formats: [Format; 3],
}

impl Column<'_> {
    /// What the docs of `Encodings` say that a time keeps here, in nanoseconds.
    fn precision(&self) -> i128 {
        use Encoding::*;
        match (self.encoding, self.declared) {
            (None | Some(Unix), "REAL" | "NUMERIC") | (Some(UnixMs | Julian | Rfc3339Ms), _) => {
                1_000_000
            }
            (None, "INTEGER") | (Some(Unix), _) => SECOND,
            _ => 1,
        }
    }

    /// Whether `resq.toml` would take this setting for a `rust`.
    fn takes(&self, rust: &str) -> bool {
        let kind = ValueKind::of_rust_type(rust);
        self.is_for_schema
            || self
                .encoding
                .is_none_or(|encoding| kind.is_some_and(|kind| kind.takes(encoding)))
    }

    /// Writes each `(value, what it is to read back as)`, which come in order if `is_sorted`.
    fn round_trip<T>(&self, values: &[(T, T)], is_sorted: bool) -> resq::Result<()>
    where
        T: Row + Encode + PartialEq + Debug + Send + 'static,
    {
        let Self { db, table, .. } = self;
        let about = format!(
            "{} in {} as {:?}",
            std::any::type_name::<T>(),
            self.declared,
            self.encoding
        );
        let encode = |value: &T, at: usize| -> Value {
            value.logical().unwrap().encode(self.formats[at]).unwrap()
        };
        sql(format!("DELETE FROM {table}")).execute(*db).wait()?;
        let insert = |(value, _): &(T, T)| {
            sql(format!("INSERT INTO {table} VALUES (?)")).bind(encode(value, 0))
        };
        db.batch(values.iter().rev().map(insert)).wait()?;

        let order = if is_sorted { "x" } else { "rowid DESC" };
        let read: Vec<T> = sql(format!("SELECT x FROM {table} ORDER BY {order}"))
            .fetch_all(*db)
            .wait()?;
        assert!(
            read.iter().eq(values.iter().map(|(_, kept)| kept)),
            "{about}: {read:?}, {values:?}"
        );
        for ((written, _), read) in values.iter().zip(&read) {
            let both = sql(format!("SELECT x FROM {table} WHERE x = ? AND x IN (?)"));
            let found: Vec<T> = both
                .bind(encode(written, 1))
                .bind(encode(read, 2))
                .fetch_all(*db)
                .wait()?;
            assert!(
                found.contains(read) && found.iter().all(|each| each == read),
                "{about}: {read:?}"
            );
        }
        Ok(())
    }

    /// `unit` is the smallest step of the type, and `make` takes nanoseconds since 1970.
    fn times<T>(&self, random: &mut Rng, rust: &str, unit: i128, make: impl Fn(i128) -> T)
    where
        T: Row + Encode + PartialEq + Debug + Send + 'static,
    {
        if !self.takes(rust) {
            return;
        }
        let is_time_of_day = rust.ends_with("::Time") || rust.ends_with("NaiveTime");
        let precision = if is_time_of_day { 1 } else { self.precision() };
        let seconds = if is_time_of_day {
            0..86_000
        } else {
            -62_000_000_000..253_000_000_000
        };
        let noon = random.i128(0..30_000) * DAY + DAY / 2;
        let mut instants = vec![0, if is_time_of_day { DAY / 2 } else { noon }];
        // The forms that other libraries end in `Z` do not sort within one second.
        let may_end_in_z =
            self.encoding.is_some_and(Encoding::is_library) && !rust.starts_with("chrono");
        for _ in 0..2 {
            let second = random.i128(seconds.clone()) * SECOND;
            for _ in 0..if may_end_in_z { 1 } else { 3 } {
                let step = 10_i128.pow(random.u32(0..=9));
                instants.push(second + random.i128(0..SECOND) / step * step);
            }
        }
        let floor = |nanoseconds: i128, step: i128| nanoseconds - nanoseconds.rem_euclid(step);
        instants.sort_unstable();
        let pair = |at: &i128| {
            (
                make(floor(*at, unit)),
                make(floor(*at, unit.max(precision))),
            )
        };
        self.round_trip(&Vec::from_iter(instants.iter().map(pair)), true)
            .unwrap();
    }

    /// A type that only the columns declared as one of `fits` are sure to take.
    fn plain<T>(&self, fits: &[&str], mut values: Vec<T>)
    where
        T: Row + Encode + PartialOrd + Clone + Debug + Send + 'static,
    {
        values.sort_by(|a, b| a.partial_cmp(b).unwrap());
        if let Err(error) = self.round_trip(&exactly(values), true) {
            assert!(
                error.kind() == ErrorKind::Decode && !fits.contains(&self.declared),
                "{error}"
            );
        }
    }
}

fn exactly<T: Clone>(values: impl IntoIterator<Item = T>) -> Vec<(T, T)> {
    values
        .into_iter()
        .map(|value| (value.clone(), value))
        .collect()
}

fn every_type(column: &Column<'_>, random: &mut Rng) {
    let chrono = |at: i128| {
        chrono::DateTime::from_timestamp(at.div_euclid(SECOND) as i64, at.rem_euclid(SECOND) as u32)
            .unwrap()
    };
    let jiff = |at| jiff::Timestamp::from_nanosecond(at).unwrap();
    let civil = |at| jiff::tz::Offset::UTC.to_datetime(jiff(at));
    let time = |at| time::OffsetDateTime::from_unix_timestamp_nanos(at).unwrap();
    let minutes = random.i32(-720..720);
    let east = chrono::FixedOffset::east_opt(minutes * 60).unwrap();
    let offset = time::UtcOffset::from_whole_seconds(minutes * 60).unwrap();

    column.times(random, "chrono::DateTime<Utc>", 1, chrono);
    column.times(random, "chrono::DateTime<FixedOffset>", 1, |at| {
        chrono(at).with_timezone(&east)
    });
    column.times(random, "chrono::DateTime<Local>", 1, |at| {
        chrono(at).with_timezone(&chrono::Local)
    });
    column.times(random, "chrono::NaiveDateTime", 1, |at| {
        chrono(at).naive_utc()
    });
    column.times(random, "chrono::NaiveDate", DAY, |at| {
        chrono(at).date_naive()
    });
    column.times(random, "chrono::NaiveTime", 1, |at| chrono(at).time());
    column.times(random, "jiff::Timestamp", 1, jiff);
    column.times(random, "jiff::civil::DateTime", 1, civil);
    column.times(random, "jiff::civil::Date", DAY, |at| civil(at).date());
    column.times(random, "jiff::civil::Time", 1, |at| civil(at).time());
    column.times(random, "time::UtcDateTime", 1, |at| time(at).to_utc());
    column.times(random, "time::OffsetDateTime", 1, |at| {
        time(at).to_offset(offset)
    });
    column.times(random, "time::PrimitiveDateTime", 1, |at| {
        time(at).date().with_time(time(at).time())
    });
    column.times(random, "time::Date", DAY, |at| time(at).date());
    column.times(random, "time::Time", 1, |at| time(at).time());

    if column.takes("uuid::Uuid") {
        let mut numbers = [0, 1, random.u128(..), random.u128(..), u128::MAX];
        numbers.sort_unstable();
        let uuids = numbers.map(uuid::Uuid::from_u128);
        column.round_trip(&exactly(uuids), true).unwrap();
        column
            .round_trip(&exactly(uuids.map(uuid::Uuid::hyphenated)), true)
            .unwrap();
    }
    if column.takes("serde_json::Value") {
        // The docs of `Json` say that a bare number takes the type of its column.
        let whole = (column.declared != "REAL").then_some(250);
        let documents = serde_json::json!([null, true, whole, -0.5, "8", [random.i64(..)], {"é\"": random.f64()}]);
        let documents = documents.as_array().unwrap().clone();
        column
            .round_trip(&exactly(documents.clone()), false)
            .unwrap();
        column
            .round_trip(&exactly(documents.into_iter().map(Json)), false)
            .unwrap();
    }
    if column.takes("i64") {
        column.plain(
            &["INTEGER", "NUMERIC"],
            vec![i64::MIN, 0, random.i64(..), i64::MAX],
        );
        column.plain(&["INTEGER"], vec![false, true]);
        column.plain(
            &["REAL", "NUMERIC"],
            vec![f64::NEG_INFINITY, 5.0, random.f64(), 1e300],
        );
        column.plain(
            &["TEXT"],
            ["", "008", "1e3", "é\0"].map(String::from).into(),
        );
        column.plain(&["TEXT"], ["a", "008"].map(std::path::PathBuf::from).into());
        column.plain(&DECLARED, vec![vec![], vec![0], vec![random.u8(..); 3]]);
    }
}

/// Runs [`every_type`] on each declared type that the setting allows.
fn every_column(encoding: Option<Encoding>, is_for_schema: bool) {
    let is_number = matches!(
        encoding,
        Some(Encoding::Unix | Encoding::UnixMs | Encoding::Julian)
    );
    let declared = DECLARED
        .into_iter()
        .filter(|name| !(is_number && *name == "TEXT"));
    let tables: Vec<_> = declared
        .map(|declared| (format!("t_{declared}"), declared))
        .collect();
    let create =
        |(table, declared): &(String, &str)| format!("CREATE TABLE {table} (x {declared});");
    let schema: String = tables.iter().map(create).collect();
    let setting =
        |(table, _): &(String, &str)| Some(format!("types.{table}.x.stored = '{}'\n", encoding?));
    let config = match encoding {
        Some(encoding) if is_for_schema => format!("encodings = '{encoding}'"),
        _ => tables.iter().filter_map(setting).collect(),
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.sql"), &schema).unwrap();
    fs::write(
        folder.path().join("resq.toml"),
        format!("sql_file = 's.sql'\n{config}"),
    )
    .unwrap();
    let project = Project::load(folder.path(), None).unwrap();
    let checked = |sql: String| {
        let request = Request {
            sql: &sql,
            arguments: &[],
            has_row_type: false,
            is_live: false,
        };
        check(&project, request).unwrap()
    };

    let read_as = |(table, _): &(String, &str)| {
        let format = checked(format!("SELECT x FROM {table}")).columns[0]
            .column
            .ty
            .format();
        (&*format!("{table}.x").leak(), format.code())
    };
    let columns = Vec::from_iter(tables.iter().map(read_as)).leak();
    let db = open(builder().encodings(stated_encodings(
        Format::of_column(Class::Other, None).code(),
        columns,
    )));
    db.execute_script(&schema).wait().unwrap();
    let mut random = Rng::with_seed(encoding.map_or(99, |encoding| encoding as u64));
    for (table, declared) in tables {
        let statements = [
            format!("INSERT INTO {table} VALUES (:x)"),
            format!("DELETE FROM {table} WHERE x = :x"),
            format!("DELETE FROM {table} WHERE x IN (:x)"),
        ];
        let formats = statements.map(|sql| checked(sql).parameters[0].format());
        every_type(
            &Column {
                db: &db,
                table,
                declared,
                encoding,
                is_for_schema,
                formats,
            },
            &mut random,
        );
    }
}

#[test]
fn with_no_setting() {
    every_column(None, false);
}

#[test]
fn with_a_setting_for_the_column() {
    Encoding::ALL
        .iter()
        .for_each(|&encoding| every_column(Some(encoding), false));
}

#[test]
fn with_a_setting_for_the_schema() {
    let libraries = Encoding::ALL
        .iter()
        .filter(|encoding| encoding.is_library());
    libraries.for_each(|&encoding| every_column(Some(encoding), true));
}
