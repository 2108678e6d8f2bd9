//! Days of the Gregorian calendar, and their numbers counted from 1 January 1970.
//!
//! The arithmetic starts its years in March, so that a leap day is the last of its year, and works
//! in eras of 400 years, after which the calendar repeats.

pub(super) const SECONDS_PER_DAY: i64 = 86_400;
const DAYS_PER_ERA: u32 = 146_097;
/// From 1 March of the year -400, which is before any day that SQLite knows.
const DAYS_BEFORE_1970: i64 = 719_468 + DAYS_PER_ERA as i64;

/// A day in the years 0 to 9999.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Day {
    pub year: u32,
    pub month: u32,
    pub day: u32,
}

impl Day {
    /// `None` if there is no such day.
    #[inline]
    pub fn number(self) -> Option<i64> {
        let Self { year, month, day } = self;
        let length = match month {
            2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => return None,
        };
        if day == 0 || day > length {
            return None;
        }
        let (year, month) = (year + 400 - u32::from(month < 3), (month + 9) % 12);
        let days = days_before_year(year) + days_before_month(month) + day - 1;
        Some(i64::from(days) - DAYS_BEFORE_1970)
    }

    pub fn from_number(number: i64) -> Self {
        let days = (number + DAYS_BEFORE_1970) as u32;
        // The mean length of a year gives the year, or the one after it.
        let mut year = (days + 2) * 400 / DAYS_PER_ERA;
        year -= u32::from(days_before_year(year) > days);
        let day_of_year = days - days_before_year(year);
        let month = (5 * day_of_year + 2) / 153;
        Self {
            year: year + u32::from(month >= 10) - 400,
            month: (month + 2) % 12 + 1,
            day: day_of_year - days_before_month(month) + 1,
        }
    }
}

#[inline]
fn days_before_year(year: u32) -> u32 {
    year * 365 + year / 4 - year / 100 + year / 400
}

/// From March on, every five months have 153 days.
#[inline]
fn days_before_month(month: u32) -> u32 {
    (153 * month + 2) / 5
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_day_has_the_number_after_the_one_before_it() {
        let mut expected = -719_528;
        for year in 0..=9999 {
            for (month, day) in (1..=12).flat_map(|month| (1..=31).map(move |day| (month, day))) {
                let day = Day { year, month, day };
                if let Some(number) = day.number() {
                    assert_eq!((number, Day::from_number(number)), (expected, day));
                    expected += 1;
                }
            }
        }
        assert_eq!(expected * SECONDS_PER_DAY, super::super::KNOWN_SECONDS.end);
    }
}
