//! Reads the dates and times that SQLite's functions, rusqlite and sqlx write. No one parser of
//! the three date libraries takes them all, and this one makes the features agree.

use super::{Clock, Day, Moment};

/// `YYYY-MM-DD`, then perhaps a space or `T`, a time, and an offset.
pub(super) fn moment(text: &[u8]) -> Option<Moment> {
    let mut text = Text(text);
    let day = text.day()?;
    let (mut clock, mut offset) = (Clock::default(), 0);
    if text.skip(b" Tt") {
        clock = text.clock()?;
        offset = text.offset()?;
    }
    (text.0.is_empty()).then_some(Moment::Civil { day, clock, offset })
}

/// `HH:MM`, then perhaps `:SS` and a fraction, in UTC.
pub(super) fn clock(text: &[u8]) -> Option<Clock> {
    let mut text = Text(text);
    let clock = text.clock()?;
    (text.offset()? == 0 && text.0.is_empty()).then_some(clock)
}

/// What is left to read.
struct Text<'a>(&'a [u8]);

impl Text<'_> {
    fn day(&mut self) -> Option<Day> {
        Some(Day {
            year: i32::from(self.pair()?) * 100 + i32::from(self.pair()?),
            month: self.pair_after(b"-")?,
            day: self.pair_after(b"-")?,
        })
    }

    fn clock(&mut self) -> Option<Clock> {
        let mut clock = Clock {
            hour: self.pair()?,
            minute: self.pair_after(b":")?,
            ..Clock::default()
        };
        if self.skip(b":") {
            clock.second = self.pair()?;
            if self.skip(b".") {
                clock.nanosecond = self.fraction()?;
            }
        }
        // chrono writes a leap second as 60.
        if clock.second == 60 {
            (clock.second, clock.nanosecond) = (59, 999_999_999);
        }
        Some(clock)
    }

    fn fraction(&mut self) -> Option<u32> {
        let length = self
            .0
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let digits = self.0.split_off(..length).filter(|_| length > 0)?;
        let nine = digits.iter().chain(&[b'0'; 9]).take(9);
        Some(nine.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')))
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
