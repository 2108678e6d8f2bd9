//! Rows that resq and another library both write. The tests are in `tests/`.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use time::{OffsetDateTime, PrimitiveDateTime, UtcOffset};
use uuid::Uuid;

#[derive(Debug, Clone, Copy, PartialEq, resq::Value, sqlx::Type, diesel::types::Enum)]
#[resq(rename_all = "snake_case")]
#[sqlx(rename_all = "snake_case")]
#[diesel(sql_type = diesel::sql_types::Text, rename_all = "snake_case")]
pub enum Status {
    Open,
    OnHold,
}

#[derive(Debug, Clone, Copy, PartialEq, resq::Value, sqlx::Type, diesel::types::Enum)]
#[diesel(sql_type = diesel::sql_types::Integer)]
#[repr(i32)]
pub enum Level {
    Low = 1,
    High = 5,
}

/// It has discriminants and no `repr`, so sqlx stores its names.
#[derive(Debug, Clone, Copy, PartialEq, resq::Value, sqlx::Type)]
pub enum Priority {
    Later = 1,
    Now = 2,
}

#[derive(Debug, PartialEq, resq::Value)]
pub struct Homepage(pub url::Url);

#[derive(Debug, Clone, PartialEq, resq::Row, sqlx::FromRow)]
pub struct Thing {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    pub naive: NaiveDateTime,
    pub day: NaiveDate,
    pub clock: NaiveTime,
    pub time_at: OffsetDateTime,
    pub time_naive: PrimitiveDateTime,
    pub time_clock: time::Time,
    pub status: Status,
    pub level: Level,
    pub doc: serde_json::Value,
}

/// Rows in time order, with each length of fraction.
pub fn things() -> Vec<Thing> {
    let fractions = [
        0,
        100_000_000,
        120_000_000,
        123_000_000,
        123_450_000,
        123_456_789,
    ];
    let thing = |index: usize| {
        let (second, nanosecond) = (1_714_957_200 + 3_601 * index as i64, fractions[index / 2]);
        let at = DateTime::from_timestamp(second, nanosecond).unwrap();
        let utc = OffsetDateTime::from_unix_timestamp(second).unwrap();
        let utc = utc.replace_nanosecond(nanosecond).unwrap();
        let offset = UtcOffset::from_hms([0, 2, -7][index % 3], 0, 0).unwrap();
        Thing {
            id: Uuid::from_u128(0xabcdef << 64 | index as u128),
            at,
            naive: at.naive_utc(),
            day: at.date_naive(),
            clock: at.time(),
            time_at: utc.to_offset(offset),
            time_naive: utc.date().with_time(utc.time()),
            time_clock: utc.time(),
            status: [Status::Open, Status::OnHold][index / 2 % 2],
            level: [Level::Low, Level::High][index / 2 % 2],
            doc: serde_json::json!({"n": index, "tags": ["é", null, 0.5]}),
        }
    };
    (0..2 * fractions.len()).map(thing).collect()
}
