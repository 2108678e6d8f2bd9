//! The types of `chrono`.

use chrono::{DateTime, FixedOffset, Local, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use resq_base::encoding::time::Time;

use super::time_types;
use crate::value::storage::TextOrNumber;

time_types! {
    Chrono;
    DateTime<Utc>: Utc as TextOrNumber, |at| to_time(at.into()), utc;
    DateTime<Local>: Local as TextOrNumber, |at| to_time(at.into()), |time| utc(time).map(Self::from);
    DateTime<FixedOffset>: Offset as TextOrNumber, to_time,
        |time| Some(utc(time)?.with_timezone(&FixedOffset::east_opt(time.offset)?));
    NaiveDateTime: Civil as TextOrNumber, civil, |time| Some(utc(time)?.naive_utc());
    NaiveDate: Date as TextOrNumber, |date| civil(date.into()), |time| Some(utc(time)?.date_naive());
    NaiveTime: TimeOfDay as String,
        |time| civil(DateTime::UNIX_EPOCH.date_naive().and_time(time)),
        |time| Self::from_num_seconds_from_midnight_opt(time.second as u32, time.nanosecond);
}

fn to_time(at: DateTime<FixedOffset>) -> Time {
    Time {
        second: at.timestamp(),
        // SQLite has no leap second, which chrono holds as an overlong fraction.
        nanosecond: at.timestamp_subsec_nanos().min(999_999_999),
        offset: at.offset().local_minus_utc(),
    }
}

fn civil(at: NaiveDateTime) -> Time {
    to_time(at.and_utc().into())
}

fn utc(time: Time) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(time.second, time.nanosecond)
}
