//! The forms of dates and times. The date crates only convert to and from [`Time`], so they agree
//! in what they read, write and refuse.

mod calendar;
mod form;
mod parse;

use std::ops::Range;

use rusqlite::types::{Value, ValueRef};

use self::calendar::SECONDS_PER_DAY;
use self::form::Form;
use super::{Class, Encoding, Format};

/// The years 0 to 9999, which are all that SQLite knows, in Unix seconds.
const KNOWN_SECONDS: Range<i64> = -62_167_219_200..253_402_300_800;
/// The Julian days that SQLite knows. Like its `auto` modifier, resq takes any other real for
/// Unix seconds.
const JULIAN_DAYS: Range<f64> = 0.0..5_373_484.5;
/// The noons of the years 0 to 9999.
const JULIAN_NOONS: Range<i64> = 1_721_060..5_373_485;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
/// The start of 1970, in milliseconds since Julian day 0.
const UNIX_EPOCH: i64 = 210_866_760_000_000;

const UNKNOWN_YEAR: &str = "SQLite knows only the years 0 to 9999";

/// The crate that a type is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Library {
    /// `chrono`.
    Chrono,
    /// `jiff`.
    Jiff,
    /// `time`.
    Time,
}

/// What a type holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeKind {
    /// An instant.
    Utc,
    /// An instant in the system's time zone.
    Local,
    /// An instant with an offset.
    Offset,
    /// A date and a time with no zone, taken to be in UTC.
    Civil,
    /// A date.
    Date,
    /// A time of day.
    TimeOfDay,
}

/// A Rust type of dates or times. Other libraries write each in its own way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeType {
    /// The crate that it is from.
    pub library: Library,
    /// What it holds.
    pub kind: TimeKind,
}

/// A value of any [`TimeType`]. A date is its midnight, and a time of day is on 1 January 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time {
    /// Since the start of 1970 in UTC.
    pub second: i64,
    /// It counts forwards, also before 1970.
    pub nanosecond: u32,
    /// In seconds east of UTC.
    pub offset: i32,
}

/// Whether every type of time is written alike under both formats.
pub fn have_same_forms(a: Format, b: Format) -> bool {
    use TimeKind::*;
    let agree = |library| {
        let types =
            [Utc, Local, Offset, Civil, Date, TimeOfDay].map(|kind| TimeType { library, kind });
        (types.iter()).all(|&ty| Form::of(ty, a) == Form::of(ty, b))
    };
    a == b
        || [Library::Chrono, Library::Jiff, Library::Time]
            .into_iter()
            .all(agree)
}

/// Whether `cell` is read as Unix seconds early in 1970, but may be the Julian day of a noon.
pub fn may_be_noon(format: Format, cell: ValueRef<'_>) -> bool {
    format.class == Class::Other
        && matches!(cell, ValueRef::Integer(n) if JULIAN_NOONS.contains(&n))
}

impl Time {
    /// The cell that holds this value of type `ty` under `format`.
    pub fn write(self, ty: TimeType, format: Format) -> Result<Value, &'static str> {
        if !KNOWN_SECONDS.contains(&self.second) {
            return Err(UNKNOWN_YEAR);
        }
        let millisecond = self.second * 1000 + i64::from(self.nanosecond / 1_000_000);
        Ok(match Form::of(ty, format) {
            Form::Text(spelling) => Value::Text(spelling.write(ty.kind, self)),
            Form::WholeSeconds => Value::Integer(self.second),
            // These divide as `unixepoch` and `julianday` do, so that the reals are equal.
            Form::Seconds => Value::Real(millisecond as f64 / 1000.0),
            Form::Julian => Value::Real((millisecond + UNIX_EPOCH) as f64 / MILLISECONDS_PER_DAY),
            Form::Milliseconds => Value::Integer(millisecond),
        })
    }

    /// The value of type `ty` in `cell`, and whether `format` gives it the form that it has there.
    /// An error leaves the cell's content out.
    #[inline]
    pub fn read(
        ty: TimeType,
        format: Format,
        cell: ValueRef<'_>,
    ) -> Result<(Self, bool), &'static str> {
        let form = Form::of(ty, format);
        let (time, is_matched) = match cell {
            ValueRef::Text(text) if ty.kind == TimeKind::TimeOfDay => {
                let parsed =
                    parse::time_of_day(text).ok_or("expected a time such as `07:08:09`")?;
                (parsed.time, form.writes(ty.kind, &parsed))
            }
            _ if ty.kind == TimeKind::TimeOfDay => return Err("expected a time as text"),
            ValueRef::Text(text) => {
                let parsed = parse::date_and_time(text);
                let parsed = parsed.ok_or("expected a date such as `2024-05-06 07:08:09`")?;
                if !KNOWN_SECONDS.contains(&parsed.time.second) {
                    return Err(UNKNOWN_YEAR);
                }
                (parsed.time, form.writes(ty.kind, &parsed))
            }
            ValueRef::Integer(number) => Self::from_integer(number, form, format)?,
            ValueRef::Real(number) => Self::from_real(number, form, format)?,
            ValueRef::Null => return Err("expected a date, found NULL"),
            ValueRef::Blob(_) => return Err("expected a date, found a blob"),
        };
        if ty.kind == TimeKind::Date && (time.second % SECONDS_PER_DAY, time.nanosecond) != (0, 0) {
            return Err("the date has a time of day; select `date(...)` to drop it");
        }
        Ok((time, is_matched))
    }

    #[inline]
    fn from_integer(number: i64, form: Form, format: Format) -> Result<(Self, bool), &'static str> {
        // A column of NUMERIC affinity keeps the Julian day of a noon as an integer.
        let is_julian = format.encoding == Some(Encoding::Julian) || JULIAN_NOONS.contains(&number);
        match form {
            Form::Julian if is_julian => Self::from_real(number as f64, form, format),
            Form::Milliseconds => Ok((Self::from_milliseconds(number).ok_or(UNKNOWN_YEAR)?, true)),
            _ => {
                let time = Self::from_milliseconds(number.saturating_mul(1000));
                let is_matched = matches!(form, Form::WholeSeconds | Form::Seconds);
                Ok((time.ok_or(NOT_SECONDS)?, is_matched))
            }
        }
    }

    /// Rounds to the millisecond, which is all that SQLite's reals mean.
    fn from_real(number: f64, form: Form, format: Format) -> Result<(Self, bool), &'static str> {
        let is_julian = match format.encoding {
            Some(Encoding::Julian) => true,
            Some(Encoding::Unix | Encoding::UnixMs) => false,
            _ => JULIAN_DAYS.contains(&number),
        };
        let is_whole = number.fract() == 0.0;
        let (millisecond, is_matched, reason) = if is_julian {
            let millisecond = number * MILLISECONDS_PER_DAY - UNIX_EPOCH as f64;
            (millisecond, form == Form::Julian, NOT_JULIAN)
        } else if form == Form::Milliseconds {
            (number, is_whole, UNKNOWN_YEAR)
        } else {
            let is_matched = form == Form::Seconds || (form == Form::WholeSeconds && is_whole);
            (number * 1000.0, is_matched, NOT_SECONDS)
        };
        let time = Self::from_milliseconds(millisecond.round() as i64).ok_or(reason)?;
        Ok((time, is_matched))
    }

    #[inline]
    fn from_milliseconds(millisecond: i64) -> Option<Self> {
        let second = millisecond.div_euclid(1000);
        KNOWN_SECONDS.contains(&second).then(|| Self {
            second,
            nanosecond: millisecond.rem_euclid(1000) as u32 * 1_000_000,
            offset: 0,
        })
    }
}

const NOT_SECONDS: &str = "as Unix seconds, the number is outside the years 0 to 9999; if it counts \
                           milliseconds, set `stored = \"unix_ms\"` for the column in resq.toml; an \
                           expression that loses that setting must divide by 1000.0";
const NOT_JULIAN: &str = "as a Julian day, the number is outside the years 0 to 9999; if it counts \
                          seconds, set `stored = \"unix\"` for the column in resq.toml";
