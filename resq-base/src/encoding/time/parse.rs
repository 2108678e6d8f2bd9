//! Reads the dates and times that SQLite's functions, sqlx, diesel and rusqlite write. No one
//! parser of the three date crates takes them all.

use super::Time;
use super::calendar::{Day, SECONDS_PER_DAY};

/// A time, and how its text was written.
pub(super) struct Parsed<'a> {
    pub time: Time,
    /// What stands between the date and the time, if there are both.
    pub separator: Option<u8>,
    /// `None` if there are no seconds.
    pub fraction_digits: Option<usize>,
    /// What follows the time.
    pub zone: &'a [u8],
}

/// `YYYY-MM-DD`, then perhaps a space or `T`, a time, and an offset.
pub(super) fn date_and_time(text: &[u8]) -> Option<Parsed<'_>> {
    let mut text = Text(text);
    let midnight = text.day()?.number()? * SECONDS_PER_DAY;
    let separator = text.0.first().copied();
    let mut parsed = match separator {
        None => Text(b"00:00").clock()?,
        Some(_) => text.skip(b" Tt").then(|| text.clock())??,
    };
    parsed.time.second += midnight;
    parsed.separator = separator;
    Some(parsed)
}

/// `HH:MM`, then perhaps `:SS` and a fraction, in UTC.
pub(super) fn time_of_day(text: &[u8]) -> Option<Parsed<'_>> {
    Text(text).clock().filter(|parsed| parsed.time.offset == 0)
}

/// What is left to read.
struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    fn day(&mut self) -> Option<Day> {
        Some(Day {
            year: u32::from(self.pair()?) * 100 + u32::from(self.pair()?),
            month: self.pair_after(b"-")?.into(),
            day: self.pair_after(b"-")?.into(),
        })
    }

    /// All the rest, as a time on 1 January 1970.
    #[inline(always)]
    fn clock(mut self) -> Option<Parsed<'a>> {
        let hour = self.pair().filter(|&hour| hour < 24)?;
        let minute = self.pair_after(b":").filter(|&minute| minute < 60)?;
        let (mut second, mut nanosecond, mut fraction_digits) = (0, 0, None);
        if self.skip(b":") {
            second = self.pair().filter(|&second| second <= 60)?;
            let digits = if self.skip(b".") { self.digits()? } else { &[] };
            if !digits.is_empty() {
                let nine = digits.iter().chain(&[b'0'; 9]).take(9);
                nanosecond = nine.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            }
            fraction_digits = Some(digits.len());
        }
        // chrono writes a leap second as 60.
        if second == 60 {
            (second, nanosecond) = (59, 999_999_999);
        }
        let zone = self.0;
        let offset = self.offset().filter(|_| self.0.is_empty())?;
        let second = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
        Some(Parsed {
            time: Time {
                second: second - i64::from(offset),
                nanosecond,
                offset,
            },
            separator: None,
            fraction_digits,
            zone,
        })
    }

    /// One or more digits.
    fn digits(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().take_while(|b| b.is_ascii_digit()).count();
        self.0.split_off(..length).filter(|_| length > 0)
    }

    /// Nothing, `Z`, `UTC`, or a sign and `HH`, `HHMM`, `HH:MM` or `HH:MM:SS`.
    fn offset(&mut self) -> Option<i32> {
        self.skip(b" ");
        if matches!(self.0, b"" | b"Z" | b"z" | b"UTC") {
            self.0 = b"";
            return Some(0);
        }
        let sign = if self.0.starts_with(b"-") { -1 } else { 1 };
        let mut seconds = i32::from(self.pair_after(b"+-").filter(|&hours| hours < 24)?) * 3600;
        for unit in [60, 1] {
            if !self.0.is_empty() {
                self.skip(b":");
                seconds += i32::from(self.pair().filter(|&count| count < 60)?) * unit;
            }
        }
        Some(sign * seconds)
    }

    fn pair_after(&mut self, separators: &[u8]) -> Option<u8> {
        self.skip(separators).then(|| self.pair())?
    }

    /// Two digits.
    fn pair(&mut self) -> Option<u8> {
        match *self.0.split_off(..2)? {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => Some((tens - b'0') * 10 + (ones - b'0')),
            _ => None,
        }
    }

    /// Takes the next byte if it is one of `bytes`.
    fn skip(&mut self, bytes: &[u8]) -> bool {
        let is_next = self.0.first().is_some_and(|next| bytes.contains(next));
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }
}
