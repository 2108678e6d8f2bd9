//! Dates and times: the spellings that the `jiff`, `chrono` and `time` features share.
//!
//! A point in time is written in UTC as `2024-05-06 07:08:09`, like `CURRENT_TIMESTAMP`, with a
//! fraction only if there is one. Such texts sort in time order, also among SQLite's own.

#[cfg(feature = "chrono")]
mod chrono;
#[cfg(feature = "jiff")]
mod jiff;
mod parse;
#[cfg(feature = "time")]
mod time;

use std::fmt;

use super::storage::Class;
use super::{Value, ValueRef};
use crate::error::BoxError;

const SECONDS_PER_DAY: f64 = 86_400.0;
const JULIAN_DAY_OF_1970: f64 = 2_440_587.5;
/// The Julian days that SQLite knows. Like its `auto` modifier, resq takes any other real for
/// Unix time.
const JULIAN_DAYS: std::ops::Range<f64> = 0.0..5_373_484.5;

/// A day of the calendar, not yet validated.
#[derive(Clone, Copy)]
struct Day {
    year: i32,
    month: u8,
    day: u8,
}

/// A time of day, not yet validated.
#[derive(Clone, Copy, Default, PartialEq)]
struct Clock {
    hour: u8,
    minute: u8,
    second: u8,
    nanosecond: u32,
}

/// Time since the start of 1970 in UTC. `nanosecond` counts forwards, also before then.
#[derive(Clone, Copy)]
struct Unix {
    second: i64,
    nanosecond: u32,
}

/// A point in time as a cell spells it.
enum Moment {
    /// `offset` is in seconds east of UTC.
    Civil {
        day: Day,
        clock: Clock,
        offset: i32,
    },
    Unix(Unix),
}

impl Moment {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Text(text) => parse::moment(text)
                .ok_or_else(|| "expected a date such as `2024-05-06 07:08:09`".into()),
            ValueRef::Integer(second) => Ok(Self::Unix(Unix {
                second,
                nanosecond: 0,
            })),
            ValueRef::Real(days) if JULIAN_DAYS.contains(&days) => Ok(Self::from_seconds(
                (days - JULIAN_DAY_OF_1970) * SECONDS_PER_DAY,
            )),
            ValueRef::Real(seconds) => Ok(Self::from_seconds(seconds)),
            other => Err(other.mismatch("a date")),
        }
    }

    /// Rounds to the millisecond, which is all that SQLite's reals mean.
    fn from_seconds(seconds: f64) -> Self {
        let millisecond = (seconds * 1000.0).round() as i64;
        Self::Unix(Unix {
            second: millisecond.div_euclid(1000),
            nanosecond: millisecond.rem_euclid(1000) as u32 * 1_000_000,
        })
    }
}

impl Clock {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        parse::clock(value.as_str()?.as_bytes())
            .ok_or_else(|| "expected a time such as `07:08:09`".into())
    }

    /// Refuses to drop a time of day from what is read as a date.
    fn require_midnight(self) -> Result<(), BoxError> {
        if self != Self::default() {
            return Err("the date has a time of day; select `date(...)` to drop it".into());
        }
        Ok(())
    }
}

/// Spells a point in time, given in UTC, for a placeholder of `class`. A date has no `clock`.
fn encode(class: Class, day: Day, clock: Option<Clock>, unix: Unix) -> Result<Value, BoxError> {
    if !(0..=9999).contains(&day.year) {
        return Err("SQLite knows only the years 0 to 9999".into());
    }
    Ok(match (class, clock) {
        (Class::Integer, _) => Value::Integer(unix.second),
        (Class::Real, _) => {
            let seconds = unix.second as f64 + f64::from(unix.nanosecond / 1_000_000) / 1000.0;
            // In SQLite's order of operations, so that it equals `julianday()` of the same time.
            let millisecond = ((seconds + JULIAN_DAY_OF_1970 * SECONDS_PER_DAY) * 1000.0).round();
            Value::Real(millisecond / (SECONDS_PER_DAY * 1000.0))
        }
        (_, Some(clock)) => Value::Text(format!("{day} {clock}")),
        (_, None) => Value::Text(day.to_string()),
    })
}

/// The libraries' own errors may quote the value.
fn no_such_time() -> BoxError {
    "there is no such date or time".into()
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}:{:02}", self.hour, self.minute, self.second)?;
        match self.nanosecond {
            0 => Ok(()),
            n if n % 1_000_000 == 0 => write!(f, ".{:03}", n / 1_000_000),
            n if n % 1000 == 0 => write!(f, ".{:06}", n / 1000),
            n => write!(f, ".{n:09}"),
        }
    }
}

/// Implements the traits for a date or a point in time, from a function each way.
macro_rules! moment {
    ($ty:ty, $encode:expr, $decode:expr) => {
        impl $crate::SqlType for $ty {
            type Stored = $crate::value::storage::TextOrNumber;
        }

        impl $crate::Encode for $ty {
            fn encode(&self) -> Result<Value, BoxError> {
                self.encode_as(Class::Text)
            }

            fn encode_as(&self, class: Class) -> Result<Value, BoxError> {
                let encode: fn(&Self, Class) -> Result<Value, BoxError> = $encode;
                encode(self, class)
            }
        }

        impl $crate::Decode for $ty {
            fn decode(value: $crate::ValueRef<'_>) -> Result<Self, BoxError> {
                let decode: fn(Moment) -> Result<Self, BoxError> = $decode;
                decode(Moment::decode(value)?)
            }
        }
    };
}

/// Implements the traits for a time of day, from a function to `Clock` and one back.
macro_rules! time_of_day {
    ($ty:ty, $to_clock:path, $from_clock:path) => {
        impl $crate::SqlType for $ty {
            type Stored = String;
        }

        impl $crate::Encode for $ty {
            fn encode(&self) -> Result<Value, BoxError> {
                Ok(Value::Text($to_clock(*self).to_string()))
            }
        }

        impl $crate::Decode for $ty {
            fn decode(value: $crate::ValueRef<'_>) -> Result<Self, BoxError> {
                $from_clock(Clock::decode(value)?).ok_or_else(no_such_time)
            }
        }
    };
}
use {moment, time_of_day};
