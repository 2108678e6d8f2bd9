//! Which form each encoding gives a time, and how the forms of text are written.

use std::fmt::Write;

use super::calendar::{Day, SECONDS_PER_DAY};
use super::parse::Parsed;
use super::{KNOWN_SECONDS, Library, Time, TimeKind, TimeType};
use crate::encoding::{Class, Encoding, Format};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Text(Spelling),
    WholeSeconds,
    /// With milliseconds as a fraction.
    Seconds,
    Milliseconds,
    Julian,
}

/// The ways in which texts of a time differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Spelling {
    /// Between the date and the time.
    separator: u8,
    fraction: Fraction,
    zone: Zone,
}

/// How many digits follow the seconds.
#[derive(Clone, Copy, PartialEq)]
enum Fraction {
    /// The fewest of 0, 3, 6 and 9 that lose nothing.
    Groups,
    /// The fewest that lose nothing.
    Shortest,
    /// As `Shortest`, but `.0` for a whole second.
    AtLeastOne,
    Three,
}

/// What follows the time.
#[derive(Clone, Copy, PartialEq)]
enum Zone {
    None,
    Z,
    /// `+00:00`.
    Utc,
    /// The value's own offset.
    Own,
    /// As `Own`, but `Z` in place of `+00:00`.
    OwnOrZ,
}

impl Form {
    /// sqlx and diesel do not know jiff, so its types are written as they write chrono's.
    #[inline]
    pub fn of(ty: TimeType, format: Format) -> Self {
        use {Encoding::*, Fraction::*, TimeKind::*};
        let is_zoned = matches!(ty.kind, Utc | Local | Offset);
        let zoned = |zone| if is_zoned { zone } else { Zone::None };
        let (separator, fraction, zone) = match (format.encoding, ty.library) {
            (Some(Sqlx), Library::Time) if is_zoned => (b'T', Shortest, Zone::OwnOrZ),
            (Some(Sqlx), Library::Time) => (b' ', AtLeastOne, Zone::None),
            (Some(Sqlx), _) if is_zoned => (b'T', Groups, Zone::Own),
            (Some(Diesel), Library::Time) => (b' ', Shortest, zoned(Zone::Utc)),
            (Some(Rusqlite), Library::Jiff) => (b'T', Shortest, zoned(Zone::Z)),
            (Some(Rusqlite), Library::Time) if ty.kind == Utc => (b' ', AtLeastOne, Zone::Z),
            (Some(Rusqlite), Library::Time) => (b' ', AtLeastOne, zoned(Zone::Own)),
            (Some(Rusqlite), _) if ty.kind == Offset => (b' ', Groups, Zone::Own),
            (Some(Diesel | Rusqlite), _) => (b' ', Groups, zoned(Zone::Utc)),
            (Some(Sqlite | Sqlx | Untyped), _) => (b' ', Groups, Zone::None),
            _ if ty.kind == TimeOfDay => (b' ', Groups, Zone::None),
            (Some(Rfc3339), _) => (b'T', Groups, Zone::Utc),
            (Some(Rfc3339Ms), _) => (b'T', Three, Zone::Z),
            (Some(Unix), _) if format.class == Class::Real => return Self::Seconds,
            (Some(Unix), _) => return Self::WholeSeconds,
            (Some(UnixMs), _) => return Self::Milliseconds,
            (Some(Julian), _) => return Self::Julian,
            (None | Some(Bytes | Text | Jsonb), _) => match format.class {
                Class::Integer => return Self::WholeSeconds,
                Class::Real => return Self::Julian,
                Class::Text | Class::Blob | Class::Other => (b' ', Groups, Zone::None),
            },
        };
        Self::Text(Spelling {
            separator,
            fraction,
            zone,
        })
    }

    /// Whether writing what was parsed would give the same text. Every read asks, so nothing is
    /// written to find out.
    #[inline]
    pub fn writes(self, kind: TimeKind, parsed: &Parsed<'_>) -> bool {
        let Self::Text(spelling) = self else {
            return false;
        };
        if kind == TimeKind::Date {
            return parsed.separator.is_none();
        }
        let Time {
            nanosecond, offset, ..
        } = parsed.time;
        let keeps_offset = offset != 0 && matches!(kind, TimeKind::Local | TimeKind::Offset);
        let has_zone = match spelling.zone {
            Zone::None => parsed.zone.is_empty(),
            Zone::Own | Zone::OwnOrZ if keeps_offset => {
                matches!(parsed.zone, [b'+' | b'-', _, _, b':', _, _])
            }
            Zone::Z | Zone::OwnOrZ => parsed.zone == b"Z",
            Zone::Utc | Zone::Own => parsed.zone == b"+00:00",
        };
        has_zone
            && parsed.fraction_digits == Some(spelling.fraction.digits(nanosecond))
            && (kind == TimeKind::TimeOfDay || parsed.separator == Some(spelling.separator))
    }
}

impl Fraction {
    #[inline]
    fn digits(self, nanosecond: u32) -> usize {
        let loses_nothing =
            |digits: &usize| nanosecond.is_multiple_of(10_u32.pow(9 - *digits as u32));
        let fewest = match self {
            Self::Groups | Self::Shortest if nanosecond == 0 => Some(0),
            Self::Groups => [3, 6].into_iter().find(loses_nothing),
            Self::Shortest | Self::AtLeastOne => (1..9).find(loses_nothing),
            Self::Three => Some(3),
        };
        fewest.unwrap_or(9)
    }
}

impl Spelling {
    pub fn write(self, kind: TimeKind, time: Time) -> String {
        // An offset that `+HH:MM` cannot hold, or that leads out of the known years, becomes UTC.
        let keeps_offset = matches!(self.zone, Zone::Own | Zone::OwnOrZ)
            && time.offset % 60 == 0
            && i64::from(time.offset).abs() < SECONDS_PER_DAY
            && KNOWN_SECONDS.contains(&(time.second + i64::from(time.offset)));
        let offset = if keeps_offset { time.offset } else { 0 };
        let local = time.second + i64::from(offset);
        let mut text = String::with_capacity(36);
        if kind != TimeKind::TimeOfDay {
            let Day { year, month, day } = Day::from_number(local.div_euclid(SECONDS_PER_DAY));
            let _ = write!(text, "{year:04}-{month:02}-{day:02}");
            if kind == TimeKind::Date {
                return text;
            }
            text.push(self.separator.into());
        }
        let second = local.rem_euclid(SECONDS_PER_DAY);
        let (hour, minute, second) = (second / 3600, second / 60 % 60, second % 60);
        let _ = write!(text, "{hour:02}:{minute:02}:{second:02}");
        let digits = self.fraction.digits(time.nanosecond);
        if digits > 0 {
            let fraction = time.nanosecond / 10_u32.pow(9 - digits as u32);
            let _ = write!(text, ".{fraction:0digits$}");
        }
        match (self.zone, offset) {
            (Zone::None, _) => {}
            (Zone::Z | Zone::OwnOrZ, 0) => text.push('Z'),
            _ => {
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
                let _ = write!(text, "{sign}{:02}:{:02}", minutes / 60, minutes % 60);
            }
        }
        text
    }
}
