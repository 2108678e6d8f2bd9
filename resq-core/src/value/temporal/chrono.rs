//! The types of `chrono`.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};

use super::{Clock, Day, Moment, Unix, encode, moment, no_such_time, time_of_day};
use crate::error::BoxError;
use crate::value::Value;
use crate::value::storage::Class;

moment!(
    DateTime<Utc>,
    |at, class| at.naive_utc().encode_as(class),
    |moment| Ok(with_offset(moment)?.to_utc())
);
moment!(
    DateTime<FixedOffset>,
    |at, class| at.naive_utc().encode_as(class),
    with_offset
);
moment!(
    NaiveDateTime,
    |at, class| spell(class, *at, Some(to_clock(at.time()))),
    |moment| Ok(with_offset(moment)?.naive_utc())
);
moment!(
    NaiveDate,
    |date, class| spell(class, (*date).into(), None),
    |moment| {
        let at = with_offset(moment)?.naive_utc();
        to_clock(at.time()).require_midnight().map(|()| at.date())
    }
);
time_of_day!(NaiveTime, to_clock, from_clock);

fn spell(class: Class, at: NaiveDateTime, clock: Option<Clock>) -> Result<Value, BoxError> {
    let day = Day {
        year: at.year(),
        month: at.month() as u8,
        day: at.day() as u8,
    };
    let unix = Unix {
        second: at.and_utc().timestamp(),
        nanosecond: to_clock(at.time()).nanosecond,
    };
    encode(class, day, clock, unix)
}

fn with_offset(moment: Moment) -> Result<DateTime<FixedOffset>, BoxError> {
    let build = || match moment {
        Moment::Civil { day, clock, offset } => {
            let date = NaiveDate::from_ymd_opt(day.year, day.month.into(), day.day.into())?;
            let offset = FixedOffset::east_opt(offset)?;
            date.and_time(from_clock(clock)?)
                .and_local_timezone(offset)
                .single()
        }
        Moment::Unix(unix) => Some(DateTime::from_timestamp(unix.second, unix.nanosecond)?.into()),
    };
    build().ok_or_else(no_such_time)
}

fn to_clock(time: NaiveTime) -> Clock {
    Clock {
        hour: time.hour() as u8,
        minute: time.minute() as u8,
        second: time.second() as u8,
        // SQLite has no leap second, which chrono holds as an overlong fraction.
        nanosecond: time.nanosecond().min(999_999_999),
    }
}

fn from_clock(clock: Clock) -> Option<NaiveTime> {
    let [hour, minute, second] = [clock.hour, clock.minute, clock.second].map(u32::from);
    NaiveTime::from_hms_nano_opt(hour, minute, second, clock.nanosecond)
}
