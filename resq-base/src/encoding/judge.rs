//! Whether a stored cell can be read, whether it can be matched, and what would mend it.

use rusqlite::types::ValueRef;

use super::time::{Library, Time, TimeKind, TimeType};
use super::uuid::{UuidForm, is_uuid};
use super::{Class, Encoding, Format, json};

/// A Rust type that has several forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    /// A date or a time.
    Time(TimeType),
    /// `Uuid`.
    Uuid,
    /// `uuid::fmt::Hyphenated` or `Simple`, which keep their form in every column.
    UuidAs(UuidForm),
    /// `Json<T>` or `serde_json::Value`.
    Json,
}

/// What becomes of one cell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// It is read, and a placeholder with that value matches it.
    Matches,
    /// It is read, but a placeholder has another form. Each of these encodings would match it.
    Unmatched(Vec<Encoding>),
    /// Reading it fails, for this reason.
    Unreadable(String),
}

/// Judges a cell that is not NULL, in a column of `format` that is read as `kind`.
///
/// With no `kind`, a cell that looks like a UUID or a point in time is judged as one, and any other
/// matches.
pub fn judge(kind: Option<ValueKind>, format: Format, cell: ValueRef<'_>) -> Verdict {
    if let Some(kind) = kind {
        return match kind.matches(format, cell) {
            Ok(true) => Verdict::Matches,
            Ok(false) => Verdict::Unmatched(kind.encodings_for(format, cell)),
            Err(reason) => Verdict::Unreadable(reason),
        };
    }
    let guesses = ValueKind::guesses(format, cell);
    if guesses.is_empty() || (guesses.iter()).any(|kind| kind.matches(format, cell) == Ok(true)) {
        return Verdict::Matches;
    }
    let fits: Vec<_> = (guesses.iter())
        .flat_map(|kind| kind.encodings_for(format, cell))
        .collect();
    let all = Encoding::ALL.iter().copied();
    Verdict::Unmatched(all.filter(|encoding| fits.contains(encoding)).collect())
}

/// What to do about `table.column`, whose cells the encodings `fixes` would match.
pub fn advice(column: &str, fixes: &[Encoding]) -> String {
    let Some(first) = fixes.first() else {
        return "no `stored` setting writes that form, so rewrite those cells in a migration, as \
                \"Encodings\" in the manual's page on values shows"
            .into();
    };
    let mut advice =
        format!("in resq.toml, put `\"{column}\" = {{ stored = \"{first}\" }}` under `[types]`");
    for other in &fixes[1..] {
        if !other.is_library() {
            advice += &format!(", or `stored = \"{other}\"` if that is what it holds");
        }
    }
    for library in fixes.iter().filter(|encoding| encoding.is_library()) {
        advice += &format!(", or set `encodings = \"{library}\"` if {library} wrote the file");
    }
    advice
}

impl ValueKind {
    /// The kind of a type that `resq.toml` names by its full path.
    pub fn of_rust_type(path: &str) -> Option<Self> {
        let path = path.replace(' ', "");
        let (outer, argument) = path.split_once('<').unwrap_or((&path, ""));
        let outer = outer.trim_start_matches("::");
        let (krate, name) = (outer.split("::").next()?, outer.rsplit("::").next()?);
        let library = match (krate, name) {
            (_, "Option") => return Self::of_rust_type(argument.strip_suffix('>')?),
            ("resq", "Json") | ("serde_json", "Value") => return Some(Self::Json),
            ("uuid", "Uuid") => return Some(Self::Uuid),
            ("uuid", "Hyphenated") => return Some(Self::UuidAs(UuidForm::Hyphenated)),
            ("uuid", "Simple") => return Some(Self::UuidAs(UuidForm::Simple)),
            ("chrono", _) => Library::Chrono,
            ("jiff", _) => Library::Jiff,
            ("time", _) => Library::Time,
            _ => return None,
        };
        let kind = match name {
            "DateTime" if argument.ends_with("Utc>") => TimeKind::Utc,
            "DateTime" if argument.ends_with("Local>") => TimeKind::Local,
            "DateTime" if argument.ends_with("FixedOffset>") => TimeKind::Offset,
            "Timestamp" | "UtcDateTime" => TimeKind::Utc,
            "OffsetDateTime" => TimeKind::Offset,
            "DateTime" | "NaiveDateTime" | "PrimitiveDateTime" => TimeKind::Civil,
            "Date" | "NaiveDate" => TimeKind::Date,
            "Time" | "NaiveTime" => TimeKind::TimeOfDay,
            _ => return None,
        };
        Some(Self::Time(TimeType { library, kind }))
    }

    /// Whether `encoding` says how to store this kind of value.
    pub fn takes(self, encoding: Encoding) -> bool {
        use Encoding::*;
        match self {
            Self::Time(ty) if ty.kind == TimeKind::TimeOfDay => {
                encoding == Sqlite || encoding.is_library()
            }
            Self::Time(_) => !matches!(encoding, Bytes | Text | Jsonb),
            Self::Uuid => matches!(encoding, Bytes | Text | Sqlx | Rusqlite),
            Self::UuidAs(_) => encoding == Text,
            Self::Json => matches!(encoding, Text | Jsonb) || encoding.is_library(),
        }
    }

    /// The encodings under which a placeholder matches `cell`, which `format` reads.
    pub fn encodings_for(self, format: Format, cell: ValueRef<'_>) -> Vec<Encoding> {
        let fits = |&encoding: &Encoding| {
            let other = Format::of_column(format.class, Some(encoding));
            let read = |ty, format| Time::read(ty, format, cell).ok().map(|read| read.0);
            // Every number is some time in milliseconds, but few are a Julian day.
            let is_plausible = match self {
                Self::Time(ty) => {
                    encoding == Encoding::Julian || read(ty, other) == read(ty, format)
                }
                _ => true,
            };
            self.takes(encoding) && is_plausible && self.matches(other, cell) == Ok(true)
        };
        Encoding::ALL.iter().copied().filter(fits).collect()
    }

    fn matches(self, format: Format, cell: ValueRef<'_>) -> Result<bool, String> {
        match self {
            Self::Time(ty) => Ok(Time::read(ty, format, cell).map_err(str::to_owned)?.1),
            Self::Uuid | Self::UuidAs(_) if !is_uuid(cell) => Err("expected a UUID".into()),
            Self::Uuid => Ok(UuidForm::under(format).is_form_of(cell)),
            Self::UuidAs(form) => Ok(form.is_form_of(cell)),
            Self::Json => {
                let is_binary = json::form_of(cell).ok_or("expected JSON")?;
                let is_text_in_blob = !is_binary && matches!(cell, ValueRef::Blob(_));
                Ok(is_binary == json::is_binary(format) && !is_text_in_blob)
            }
        }
    }

    /// What `cell` may have been written from. Only forms that nothing else is likely to have count.
    fn guesses(format: Format, cell: ValueRef<'_>) -> Vec<Self> {
        match cell {
            ValueRef::Blob(_) if is_uuid(cell) => vec![Self::Uuid],
            ValueRef::Text(text) if text.len() == 36 && is_uuid(cell) => match format.class {
                Class::Text => vec![Self::UuidAs(UuidForm::Hyphenated)],
                _ => vec![Self::Uuid],
            },
            ValueRef::Text(text) if text.len() > "YYYY-MM-DD".len() => {
                let kinds = [TimeKind::Utc, TimeKind::Offset, TimeKind::Civil];
                let types = [Library::Chrono, Library::Time, Library::Jiff]
                    .into_iter()
                    .flat_map(|library| kinds.map(|kind| TimeType { library, kind }));
                let is_readable = |ty: &TimeType| Time::read(*ty, format, cell).is_ok();
                types.filter(is_readable).map(Self::Time).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Encoding::*;
    use super::*;

    fn verdict(rust: &str, declared: &str, cell: ValueRef<'_>) -> Verdict {
        let format = Format::of_column(Class::of_declared(declared), None);
        judge(ValueKind::of_rust_type(rust), format, cell)
    }

    #[test]
    fn an_unmatched_cell_names_the_encodings_that_match_it() {
        let utc = "chrono::DateTime<chrono::Utc>";
        let text = |text: &'static str| ValueRef::Text(text.as_bytes());
        #[rustfmt::skip]
        let cases: [(_, _, _, &[_]); 9] = [
            ("uuid::Uuid", "TEXT", ValueRef::Blob(&[1; 16]), &[Bytes, Sqlx, Rusqlite]),
            ("", "TEXT", ValueRef::Blob(&[1; 16]), &[Bytes, Sqlx, Rusqlite]),
            ("uuid::Uuid", "TEXT", text("ABCDEF00-0000-0000-0000-000000000001"), &[]),
            (utc, "DATETIME", text("2024-05-06T01:00:00+00:00"), &[Rfc3339, Sqlx]),
            (utc, "DATETIME", text("2024-05-06 01:00:00+00:00"), &[Diesel, Rusqlite]),
            ("", "TEXT", text("2024-05-06T01:00:00.120Z"), &[Rfc3339Ms]),
            (utc, "REAL", ValueRef::Real(1_700_000_000.5), &[Unix]),
            (utc, "DATETIME", ValueRef::Integer(2_460_437), &[Unix, Julian]),
            ("resq::Json<u8>", "TEXT", ValueRef::Blob(b"\x33250"), &[Jsonb]),
        ];
        for (rust, declared, cell, fixes) in cases {
            let expected = Verdict::Unmatched(fixes.to_vec());
            assert_eq!(verdict(rust, declared, cell), expected, "{cell:?}");
        }
    }

    #[test]
    fn other_cells_match_or_cannot_be_read() {
        let now = ValueRef::Text(b"2024-05-06 01:00:00");
        assert_eq!(verdict("jiff::Timestamp", "TEXT", now), Verdict::Matches);
        assert_eq!(verdict("", "TEXT", now), Verdict::Matches);
        let noon = verdict("jiff::Timestamp", "", ValueRef::Integer(2_460_437));
        assert_eq!(noon, Verdict::Unmatched(vec![Unix, Julian]));
        let prose = ValueRef::Text(b"not a time at all");
        assert_eq!(verdict("", "TEXT", prose), Verdict::Matches);
        for rust in ["jiff::Timestamp", "uuid::Uuid", "serde_json::Value"] {
            assert!(matches!(
                verdict(rust, "TEXT", prose),
                Verdict::Unreadable(_)
            ));
        }
    }
}
