//! How the name of a migration gives its number, in resq's own style and in other tools'.

use super::{Migration, MigrationError, Result};

/// The one file of a migration that is a folder.
pub(super) const UP_FILE: &str = "up.sql";
/// diesel can add a counter of four hexadecimal digits to its timestamp of fourteen decimal ones.
const TIMESTAMP_DIGITS: usize = 14;
const COUNTER_DIGITS: usize = 4;
const COUNTER_SCALE: i64 = 10_000;

/// The ways to name a migration.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// `0001_users.sql`.
    Plain,
    /// `2024-01-31-093000_users/up.sql` from diesel, or `01-users/up.sql` from rusqlite_migration.
    Folder,
    /// refinery's `V1__users.sql`, or `U1__users.sql` for one that may come out of order.
    Refinery,
}

impl Naming {
    /// How the migration at `path` in the migrations folder is named.
    pub fn of(path: &str) -> Self {
        if refinery_digits(base_name(path)).is_some() {
            Self::Refinery
        } else if path.contains('/') {
            Self::Folder
        } else {
            Self::Plain
        }
    }
}

impl Migration {
    /// Its place in the order. A diesel timestamp with a counter sorts among those without.
    pub fn rank(&self) -> (i64, i64) {
        let has_counter = self.version.to_string().len() == TIMESTAMP_DIGITS + COUNTER_DIGITS;
        if has_counter && Naming::of(&self.file_name) == Naming::Folder {
            return (self.version / COUNTER_SCALE, self.version % COUNTER_SCALE);
        }
        (self.version, 0)
    }

    /// Whether its name says that it may be applied after later ones.
    pub(super) fn is_unordered(&self) -> bool {
        Naming::of(&self.file_name) == Naming::Refinery
            && base_name(&self.file_name).starts_with('U')
    }
}

/// The number of the migration at `path` in the migrations folder.
pub(super) fn version_of(path: &str) -> Result<i64> {
    let digits = match Naming::of(path) {
        Naming::Refinery => refinery_digits(base_name(path)).unwrap_or_default(),
        Naming::Folder => match path.split(['_', '/']).next().and_then(diesel_version) {
            Some(version) => return Ok(version),
            None => leading_digits(path),
        },
        Naming::Plain => leading_digits(path),
    };
    if digits.is_empty() {
        return Err(MigrationError::new(
            "a migration's name starts with its number, as in `0001_users.sql`; \
             rename this file or move it out of the migrations folder",
        ));
    }
    (digits.parse())
        .map_err(|_| MigrationError::new(format!("a migration's number is at most {}", i64::MAX)))
}

/// The number for one of diesel's versions, from a folder's name or from its history.
pub(super) fn diesel_version(text: &str) -> Option<i64> {
    let compact = text.replace(['-', 'T'], "");
    match compact.split_at_checked(TIMESTAMP_DIGITS) {
        Some((timestamp, counter)) if counter.len() == COUNTER_DIGITS => {
            let counter = i64::from_str_radix(counter, 16).ok()?;
            Some(timestamp.parse::<i64>().ok()? * COUNTER_SCALE + counter)
        }
        _ => compact.parse().ok(),
    }
}

fn refinery_digits(name: &str) -> Option<&str> {
    let rest = name.strip_prefix(['V', 'U'])?;
    let digits = leading_digits(rest);
    (!digits.is_empty() && rest[digits.len()..].starts_with("__")).then_some(digits)
}

fn leading_digits(name: &str) -> &str {
    let rest = name.trim_start_matches(|c: char| c.is_ascii_digit());
    &name[..name.len() - rest.len()]
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
