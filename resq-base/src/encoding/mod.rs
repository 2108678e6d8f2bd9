//! How the values that SQLite has no type for are stored: times, UUIDs and JSON.
//!
//! Such a value has several possible *forms*, and SQLite compares forms, not values. A column's
//! [`Format`] picks the one form that is written to it and compared with it. Reading accepts every
//! form, so a cell can be readable and yet never be matched; [`judge`] tells which.

pub mod json;
mod judge;
pub mod time;
pub mod uuid;

use std::fmt;
use std::str::FromStr;

pub use judge::{ValueKind, Verdict, advice, judge};

use crate::Affinity;

macro_rules! encodings {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What `stored` or `encodings` says in `resq.toml`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Encoding {
            $($(#[$doc])* $variant,)*
            /// What a placeholder of no known type takes, whatever the column is declared as. It
            /// is no setting, but the default in an attached file, which has always been written so.
            Untyped,
        }

        impl Encoding {
            /// Every encoding that can be set, in the order in which they are suggested.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in `resq.toml`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Untyped => "untyped",
                }
            }
        }
    };
}

encodings! {
    /// A time as `2024-05-06 07:08:09`.
    Sqlite = "sqlite",
    /// A time as `2024-05-06T07:08:09+00:00`.
    Rfc3339 = "rfc3339",
    /// A time as `2024-05-06T07:08:09.000Z`.
    Rfc3339Ms = "rfc3339_ms",
    /// A time as seconds since 1970.
    Unix = "unix",
    /// A time as milliseconds since 1970.
    UnixMs = "unix_ms",
    /// A time as a Julian day.
    Julian = "julian",
    /// A UUID as 16 bytes.
    Bytes = "bytes",
    /// A UUID or JSON as text.
    Text = "text",
    /// JSON in SQLite's binary form.
    Jsonb = "jsonb",
    /// Whatever sqlx writes for the Rust type.
    Sqlx = "sqlx",
    /// Whatever diesel writes for the Rust type.
    Diesel = "diesel",
    /// Whatever rusqlite writes for the Rust type.
    Rusqlite = "rusqlite",
}

impl Encoding {
    /// Whether it stands for another library, and so can be set for a whole schema.
    pub fn is_library(self) -> bool {
        matches!(self, Self::Sqlx | Self::Diesel | Self::Rusqlite)
    }

    /// What a column holds under this encoding, if its declared type says `declared`.
    pub fn class_in(self, declared: Class) -> Class {
        match self {
            Self::Sqlite | Self::Rfc3339 | Self::Rfc3339Ms | Self::Text => Class::Text,
            Self::Unix | Self::UnixMs if declared == Class::Real => Class::Real,
            Self::Unix | Self::UnixMs => Class::Integer,
            Self::Julian => Class::Real,
            Self::Bytes | Self::Jsonb => Class::Blob,
            Self::Sqlx | Self::Diesel | Self::Rusqlite | Self::Untyped => declared,
        }
    }
}

impl FromStr for Encoding {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        let mut all = Self::ALL.iter().copied();
        all.find(|encoding| encoding.name() == name).ok_or(())
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The storage class that a column or a placeholder is taken to hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    /// Integers.
    Integer,
    /// Reals, perhaps among integers.
    Real,
    /// Text.
    Text,
    /// Blobs.
    Blob,
    /// Booleans, or anything.
    Other,
}

impl Class {
    const ALL: [Self; 5] = [
        Self::Integer,
        Self::Real,
        Self::Text,
        Self::Blob,
        Self::Other,
    ];

    /// The class of a column that is declared with this type.
    pub fn of_declared(declared_type: &str) -> Self {
        match Affinity::of(declared_type) {
            Affinity::Integer => Self::Integer,
            Affinity::Text => Self::Text,
            Affinity::Real => Self::Real,
            Affinity::Blob if declared_type.is_empty() => Self::Other,
            Affinity::Blob => Self::Blob,
            Affinity::Numeric => match type_name(declared_type).as_str() {
                "NUMERIC" | "DECIMAL" => Self::Real,
                "DATE" | "DATETIME" | "TIMESTAMP" | "JSON" => Self::Text,
                _ => Self::Other,
            },
        }
    }
}

/// A declared type in upper case and without its size: `varchar(20)` is `VARCHAR`.
pub fn type_name(declared_type: &str) -> String {
    let name = declared_type.split('(').next().unwrap_or_default();
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_ascii_uppercase()
}

/// All that decides the form of a value in one column or placeholder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    /// It decides where `encoding` is absent, or says nothing about the kind of value.
    pub class: Class,
    /// What `resq.toml` states.
    pub encoding: Option<Encoding>,
}

impl Format {
    /// The format of a placeholder of which nothing is known.
    pub const UNKNOWN: Self = Self {
        class: Class::Other,
        encoding: None,
    };

    /// The format of a column whose declared type says `declared`.
    pub fn of_column(declared: Class, encoding: Option<Encoding>) -> Self {
        let class = encoding.map_or(declared, |encoding| encoding.class_in(declared));
        Self { class, encoding }
    }

    /// One number, which costs rustc less in generated code than two paths do.
    pub fn code(self) -> u8 {
        let encoding = self.encoding.map_or(0, |encoding| encoding as u8 + 1);
        encoding << 3 | self.class as u8
    }

    /// The format whose [`Self::code`] this is.
    #[inline]
    pub const fn from_code(code: u8) -> Self {
        Self {
            class: Class::ALL[code as usize & 7],
            encoding: match code as usize >> 3 {
                0 => None,
                number if number > Encoding::ALL.len() => Some(Encoding::Untyped),
                number => Some(Encoding::ALL[number - 1]),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_survives_its_code() {
        let settings = Encoding::ALL.iter().copied().map(Some);
        for encoding in settings.chain([Some(Encoding::Untyped), None]) {
            for class in Class::ALL {
                let format = Format { class, encoding };
                assert_eq!(Format::from_code(format.code()), format);
            }
        }
    }
}
