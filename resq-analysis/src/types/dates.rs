//! The date functions give NULL for input that they cannot read. Constant input can be checked.

use std::ops::Range;

use super::domain::Class;
use super::value::{Constant, Value};

/// Stands for the present: far enough from both ends of SQLite's range of years.
pub(super) const NOW: f64 = 2100.0;

/// Well inside that range, since shifts are only estimated.
const SAFE_YEARS: Range<f64> = 1000.0..9000.0;

/// The arguments of a call of a date function.
pub(super) struct DateCall<'a, 'q> {
    name: &'a str,
    format: Option<&'a Value<'q>>,
    time: Option<&'a Value<'q>>,
    modifiers: &'a [Value<'q>],
}

impl<'a, 'q> DateCall<'a, 'q> {
    pub fn new(name: &'a str, arguments: &'a [Value<'q>]) -> Option<Self> {
        let (format, rest) = match name {
            "strftime" => arguments.split_first().map(|(f, rest)| (Some(f), rest))?,
            "date" | "time" | "datetime" | "julianday" | "unixepoch" => (None, arguments),
            _ => return None,
        };
        Some(Self {
            name,
            format,
            time: rest.first(),
            modifiers: rest.get(1..).unwrap_or_default(),
        })
    }

    /// The time argument, if the first modifier says that it is a number of this class.
    pub fn numeric_time(&self) -> Option<(&'a Value<'q>, Class)> {
        let class = match self
            .modifiers
            .first()?
            .text()?
            .to_ascii_lowercase()
            .as_str()
        {
            "unixepoch" => Class::Integer,
            "julianday" => Class::Real,
            _ => return None,
        };
        Some((self.time?, class))
    }

    pub fn refine(&self, result: &mut Value<'q>) {
        let mut words = self.time.into_iter().chain(self.modifiers);
        let has_fraction = words.any(|word| word.text().is_some_and(is_subsecond));
        let format = self.format.map(Value::text);
        if self.name == "unixepoch" && has_fraction {
            result.domain.class = Class::Real;
        } else if format.flatten().is_some_and(gives_digits) && !has_fraction {
            result.domain.class = Class::Digits;
        }
        if let Some(year) = self.year()
            && format.is_none_or(|format| format.is_some_and(is_valid_format))
        {
            result.domain.nullable = false;
            if matches!(self.name, "date" | "datetime") {
                result.constant = Constant::Moment(year);
            }
        }
    }

    /// Roughly the year of the result, if the call is sure to have one.
    fn year(&self) -> Option<f64> {
        let (start, modifiers) = match self.numeric_time() {
            Some((time, Class::Integer)) => {
                let year = 1970.0 + time.number()? / (365.0 * 24.0 * 3600.0);
                (
                    SAFE_YEARS.contains(&year).then_some(year)?,
                    &self.modifiers[1..],
                )
            }
            _ => (self.time.map_or(Some(NOW), year_of)?, self.modifiers),
        };
        modifiers.iter().try_fold(start, |year, modifier| {
            let year = year + shift_in_years(&modifier.text()?.to_ascii_lowercase())?;
            SAFE_YEARS.contains(&year).then_some(year)
        })
    }
}

/// Roughly the year of a time that is sure to be readable.
pub(super) fn year_of(time: &Value<'_>) -> Option<f64> {
    match time.constant {
        Constant::Moment(year) => Some(year),
        Constant::Text(text) if text.eq_ignore_ascii_case("now") || is_subsecond(text) => Some(NOW),
        // A time of day alone is taken to be on the first day of 2000.
        Constant::Text(text) => {
            year_of_timestamp(text).or_else(|| year_of_timestamp(&format!("2000-01-01 {text}")))
        }
        _ => None,
    }
}

fn is_subsecond(word: &str) -> bool {
    word.eq_ignore_ascii_case("subsec") || word.eq_ignore_ascii_case("subsecond")
}

/// Reads `YYYY-MM-DD`, perhaps followed by `HH:MM` or `HH:MM:SS`.
fn year_of_timestamp(text: &str) -> Option<f64> {
    let shape: String = text
        .replace(|c: char| c.is_ascii_digit(), "0")
        .replace('T', " ");
    if !["0000-00-00", "0000-00-00 00:00", "0000-00-00 00:00:00"].contains(&shape.as_str()) {
        return None;
    }
    let fields = text.split(['-', ' ', 'T', ':']).map(str::parse::<u16>);
    let fields: Vec<_> = fields.collect::<Result<_, _>>().ok()?;
    let ranges = [1000..=8999, 1..=12, 1..=31, 0..=23, 0..=59, 0..=59];
    let mut checks = fields.iter().zip(ranges);
    (checks.all(|(field, range)| range.contains(field))).then_some(fields[0].into())
}

/// Roughly how far a modifier that is sure to be valid moves the time.
fn shift_in_years(modifier: &str) -> Option<f64> {
    let (amount, unit) = match modifier.split_once(' ') {
        None if is_subsecond(modifier) => return Some(0.0),
        None => {
            return matches!(modifier, "localtime" | "utc" | "ceiling" | "floor").then_some(0.0);
        }
        Some(("start", "of day" | "of month" | "of year")) => return Some(0.0),
        Some(("weekday", "0" | "1" | "2" | "3" | "4" | "5" | "6")) => return Some(0.0),
        Some(shift) => shift,
    };
    let per_year = match unit.strip_suffix('s').unwrap_or(unit) {
        "year" => 1.0,
        "month" => 12.0,
        "day" => 365.0,
        "hour" => 365.0 * 24.0,
        "minute" => 365.0 * 24.0 * 60.0,
        "second" => 365.0 * 24.0 * 3600.0,
        _ => return None,
    };
    let starts_well = amount.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
    Some(amount.parse::<f64>().ok().filter(|_| starts_well)? / per_year)
}

fn is_valid_format(format: &str) -> bool {
    let format = format.replace("%%", "");
    let mut specifiers = format.split('%').skip(1);
    specifiers.all(|rest| rest.starts_with(|c| "defFgGHIjJklmMpPRsSTuUVwWY".contains(c)))
}

fn gives_digits(format: &str) -> bool {
    let specifier = format.strip_prefix('%').filter(|rest| rest.len() == 1);
    specifier.is_some_and(|specifier| "degGHIjklmMsSuUVwWY".contains(specifier))
}
