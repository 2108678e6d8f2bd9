//! The types of `chrono`.

use std::any::TypeId;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Utc};
use resq_base::encoding::time::{Library, Time, TimeKind, TimeType};

use super::time_types;
use crate::error::BoxError;
use crate::value::storage::TextOrNumber;
use crate::value::{
    Decode, Encode, Logical, SqlType, StoredColumn, Value, ValueRef, encode_by_default,
};

// chrono converts an offset to `Utc`, `FixedOffset` and `Local` alone. Naming `Local` would turn on
// its feature `clock`, and the system's time zone library with it, for every program.
impl<Zone: TimeZone> SqlType for DateTime<Zone>
where
    Self: From<DateTime<FixedOffset>>,
{
    type Stored = TextOrNumber;
}

impl<Zone: TimeZone + 'static> Encode for DateTime<Zone>
where
    Self: From<DateTime<FixedOffset>>,
{
    fn encode(&self) -> Result<Value, BoxError> {
        encode_by_default(self)
    }

    fn logical(&self) -> Result<Logical, BoxError> {
        Ok(Logical::Time(
            type_in::<Zone>(),
            to_time(self.fixed_offset()),
        ))
    }
}

impl<Zone: TimeZone + 'static> Decode for DateTime<Zone>
where
    Self: From<DateTime<FixedOffset>>,
{
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Self::decode_in(value, None)
    }

    fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        let time = super::read(type_in::<Zone>(), value, column)?;
        let (at, offset) = (utc(time).zip(FixedOffset::east_opt(time.offset)))
            .ok_or("`DateTime` cannot hold that time")?;
        Ok(at.with_timezone(&offset).into())
    }
}

fn type_in<Zone: 'static>() -> TimeType {
    let kind = match TypeId::of::<Zone>() {
        zone if zone == TypeId::of::<Utc>() => TimeKind::Utc,
        zone if zone == TypeId::of::<FixedOffset>() => TimeKind::Offset,
        _ => TimeKind::Local,
    };
    let library = Library::Chrono;
    TimeType { library, kind }
}

time_types! {
    Chrono;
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
