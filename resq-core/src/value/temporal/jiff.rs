//! The types of `jiff`.

use jiff::{SignedDuration, Timestamp, civil};
use resq_base::encoding::time::Time;

use super::time_types;
use crate::value::storage::TextOrNumber;

const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

time_types! {
    Jiff;
    Timestamp: Utc as TextOrNumber, |at| to_time(at.as_duration()),
        |time| Self::new(time.second, time.nanosecond.cast_signed()).ok();
    civil::DateTime: Civil as TextOrNumber, from_civil, to_civil;
    civil::Date: Date as TextOrNumber, |date| from_civil(date.into()), |time| Some(to_civil(time)?.date());
    civil::Time: TimeOfDay as String, |time| from_civil(time.on(1970, 1, 1)),
        |time| Some(to_civil(time)?.time());
}

fn to_time(since_epoch: SignedDuration) -> Time {
    // jiff gives the fraction the sign of the whole.
    let fraction = since_epoch.subsec_nanos();
    Time {
        second: since_epoch.as_secs() - i64::from(fraction < 0),
        nanosecond: fraction.rem_euclid(1_000_000_000).cast_unsigned(),
        offset: 0,
    }
}

fn from_civil(at: civil::DateTime) -> Time {
    to_time(at.duration_since(EPOCH))
}

fn to_civil(time: Time) -> Option<civil::DateTime> {
    let since_epoch = SignedDuration::new(time.second, time.nanosecond.cast_signed());
    EPOCH.checked_add(since_epoch).ok()
}
