//! The types of `jiff`.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::{Clock, Day, Moment, Unix, encode, moment, no_such_time, time_of_day};
use crate::error::BoxError;
use crate::value::Value;
use crate::value::storage::Class;

const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);

moment!(
    Timestamp,
    |at, class| Offset::UTC.to_datetime(*at).encode_as(class),
    |moment| Offset::UTC
        .to_timestamp(utc(moment)?)
        .map_err(|_| no_such_time())
);
moment!(
    DateTime,
    |at, class| spell(class, *at, Some(to_clock(at.time()))),
    utc
);
moment!(
    Date,
    |date, class| spell(class, (*date).into(), None),
    |moment| {
        let at = utc(moment)?;
        to_clock(at.time()).require_midnight().map(|()| at.date())
    }
);
time_of_day!(Time, to_clock, from_clock);

fn spell(class: Class, at: DateTime, clock: Option<Clock>) -> Result<Value, BoxError> {
    let day = Day {
        year: at.year().into(),
        month: at.month().cast_unsigned(),
        day: at.day().cast_unsigned(),
    };
    let unix = Unix {
        second: at
            .duration_since(EPOCH)
            .as_nanos()
            .div_euclid(1_000_000_000) as i64,
        nanosecond: at.subsec_nanosecond().cast_unsigned(),
    };
    encode(class, day, clock, unix)
}

fn utc(moment: Moment) -> Result<DateTime, BoxError> {
    let at = match moment {
        Moment::Civil { day, clock, offset } => {
            let date = Date::new(
                day.year as i16,
                day.month.cast_signed(),
                day.day.cast_signed(),
            );
            let at = date.ok().zip(from_clock(clock)).ok_or_else(no_such_time)?;
            DateTime::from_parts(at.0, at.1).checked_sub(SignedDuration::from_secs(offset.into()))
        }
        Moment::Unix(Unix { second, nanosecond }) => {
            EPOCH.checked_add(SignedDuration::new(second, nanosecond.cast_signed()))
        }
    };
    at.map_err(|_| no_such_time())
}

fn to_clock(time: Time) -> Clock {
    Clock {
        hour: time.hour().cast_unsigned(),
        minute: time.minute().cast_unsigned(),
        second: time.second().cast_unsigned(),
        nanosecond: time.subsec_nanosecond().cast_unsigned(),
    }
}

fn from_clock(clock: Clock) -> Option<Time> {
    let [hour, minute, second] = [clock.hour, clock.minute, clock.second].map(u8::cast_signed);
    Time::new(hour, minute, second, clock.nanosecond.cast_signed()).ok()
}
