//! The types of `time`.

use resq_base::encoding::time::Time;
use time::{Date, OffsetDateTime, PrimitiveDateTime, UtcDateTime, UtcOffset};

use super::time_types;
use crate::value::storage::TextOrNumber;

time_types! {
    Time;
    UtcDateTime: Utc as TextOrNumber, |at| to_time(at.into()), utc;
    OffsetDateTime: Offset as TextOrNumber, to_time,
        |time| utc(time)?.checked_to_offset(UtcOffset::from_whole_seconds(time.offset).ok()?);
    PrimitiveDateTime: Civil as TextOrNumber, |at| to_time(at.assume_utc()),
        |time| utc(time).map(|at| Self::new(at.date(), at.time()));
    Date: Date as TextOrNumber, |date| to_time(date.midnight().assume_utc()),
        |time| Some(utc(time)?.date());
    time::Time: TimeOfDay as String, |time| to_time(OffsetDateTime::UNIX_EPOCH.replace_time(time)),
        |time| Some(utc(time)?.time());
}

fn to_time(at: OffsetDateTime) -> Time {
    Time {
        second: at.unix_timestamp(),
        nanosecond: at.nanosecond(),
        offset: at.offset().whole_seconds(),
    }
}

fn utc(time: Time) -> Option<UtcDateTime> {
    let at = UtcDateTime::from_unix_timestamp(time.second).ok()?;
    at.replace_nanosecond(time.nanosecond).ok()
}
