//! The types of `time`.

use time::{Date, Month, OffsetDateTime, PrimitiveDateTime, Time, UtcDateTime, UtcOffset};

use super::{Clock, Day, Moment, Unix, encode, moment, no_such_time, time_of_day};
use crate::error::BoxError;
use crate::value::Value;
use crate::value::storage::Class;

moment!(
    UtcDateTime,
    |at, class| spell(class, *at, Some(to_clock(at.time()))),
    utc
);
moment!(
    OffsetDateTime,
    |at, class| (at.checked_to_utc().ok_or_else(no_such_time)?).encode_as(class),
    with_offset
);
moment!(
    PrimitiveDateTime,
    |at, class| at.as_utc().encode_as(class),
    |moment| utc(moment).map(|at| Self::new(at.date(), at.time()))
);
moment!(
    Date,
    |date, class| spell(class, date.midnight().as_utc(), None),
    |moment| {
        let at = utc(moment)?;
        to_clock(at.time()).require_midnight().map(|()| at.date())
    }
);
time_of_day!(Time, to_clock, from_clock);

fn spell(class: Class, at: UtcDateTime, clock: Option<Clock>) -> Result<Value, BoxError> {
    let day = Day {
        year: at.year(),
        month: at.month().into(),
        day: at.day(),
    };
    let unix = Unix {
        second: at.unix_timestamp(),
        nanosecond: at.nanosecond(),
    };
    encode(class, day, clock, unix)
}

fn utc(moment: Moment) -> Result<UtcDateTime, BoxError> {
    with_offset(moment)?
        .checked_to_utc()
        .ok_or_else(no_such_time)
}

fn with_offset(moment: Moment) -> Result<OffsetDateTime, BoxError> {
    let build = || match moment {
        Moment::Civil { day, clock, offset } => {
            let month = Month::try_from(day.month).ok()?;
            let date = Date::from_calendar_date(day.year, month, day.day).ok()?;
            let offset = UtcOffset::from_whole_seconds(offset).ok()?;
            Some(date.with_time(from_clock(clock)?).assume_offset(offset))
        }
        Moment::Unix(unix) => {
            let at = OffsetDateTime::from_unix_timestamp(unix.second).ok()?;
            at.replace_nanosecond(unix.nanosecond).ok()
        }
    };
    build().ok_or_else(no_such_time)
}

fn to_clock(time: Time) -> Clock {
    let (hour, minute, second, nanosecond) = time.as_hms_nano();
    Clock {
        hour,
        minute,
        second,
        nanosecond,
    }
}

fn from_clock(clock: Clock) -> Option<Time> {
    Time::from_hms_nano(clock.hour, clock.minute, clock.second, clock.nanosecond).ok()
}
