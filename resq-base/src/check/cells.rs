//! Reads every cell of a table, to find those that its column's type cannot read or match.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::{ColumnType, Finding, FindingKind, source};
use crate::definition::Table;
use crate::encoding::{Encoding, Format, ValueKind, Verdict, advice, judge};
use crate::{quote_identifier, quote_if_needed, quote_text};

const UUID_BYTES: usize = 16;
const UUID_CHARACTERS: usize = 36;

/// What has been seen of one column.
struct Survey<'a> {
    ty: &'a ColumnType,
    /// The type that it is read as, without any `Option`.
    rust: &'a str,
    kind: Option<ValueKind>,
    unreadable: Tally,
    /// Why the first unreadable cell is so.
    reason: String,
    unmatched: Tally,
    /// The encodings that would match every unmatched cell.
    fixes: Vec<Encoding>,
    has_matching_cell: bool,
    /// Whether it holds text that is neither a time nor a UUID, so that those are there by chance.
    has_prose: bool,
}

#[derive(Default)]
struct Tally {
    rows: u64,
    sample_key: Option<String>,
}

pub(super) fn scan(
    connection: &Connection,
    table: &Table,
    mut columns: Vec<&ColumnType>,
) -> rusqlite::Result<Vec<Finding>> {
    let select =
        |names: &str| connection.prepare(&format!("SELECT {names} FROM {}", source(table)));
    // A generated column may call a function that only the program has.
    columns.retain(|ty| select(&quote_identifier(&ty.column)).is_ok());
    let mut key: Vec<_> = (table.primary_key.iter().map(|at| &*table.columns[*at].name)).collect();
    if key.is_empty() {
        key.push("_rowid_");
    }
    let names = (key.iter().copied()).chain(columns.iter().map(|ty| &*ty.column));
    let mut statement = select(&names.map(quote_identifier).collect::<Vec<_>>().join(", "))?;
    let mut surveys: Vec<_> = columns.into_iter().map(Survey::new).collect();
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        for (index, survey) in (key.len()..).zip(&mut surveys) {
            survey.add(row.get_ref(index)?, || key_of(row, &key));
        }
    }
    let mut findings = Vec::new();
    for mut survey in surveys {
        let was_fixable = !survey.fixes.is_empty();
        if survey.unmatched.rows > 0 && survey.has_matching_cell {
            // A setting is a fix only if it also suits the cells that match today.
            let mut statement = select(&quote_identifier(&survey.ty.column))?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()?.filter(|_| !survey.fixes.is_empty()) {
                survey.keep_fixes_for(row.get_ref(0)?);
            }
        }
        findings.extend(survey.findings(was_fixable));
    }
    Ok(findings)
}

fn key_of(row: &Row<'_>, key: &[&str]) -> String {
    let term = |(index, name): (usize, &&str)| {
        let name = if *name == "_rowid_" {
            "rowid".into()
        } else {
            quote_if_needed(name)
        };
        match row.get_ref(index).unwrap_or(ValueRef::Null) {
            ValueRef::Null => format!("{name} IS NULL"),
            ValueRef::Integer(integer) => format!("{name} = {integer}"),
            ValueRef::Real(real) => format!("{name} = {real:?}"),
            ValueRef::Text(text) => {
                format!("{name} = {}", quote_text(&String::from_utf8_lossy(text)))
            }
            ValueRef::Blob(bytes) => format!("{name} = x'{}'", crate::quoting::hexadecimal(bytes)),
        }
    };
    let terms: Vec<_> = key.iter().enumerate().map(term).collect();
    terms.join(" AND ")
}

impl Tally {
    fn add(&mut self, key: impl FnOnce() -> String) {
        self.rows += 1;
        self.sample_key.get_or_insert_with(key);
    }
}

impl<'a> Survey<'a> {
    fn new(ty: &'a ColumnType) -> Self {
        let written = ty.mapped.as_deref().unwrap_or(ty.inferred).trim();
        let inner = (written.strip_prefix("Option<")).and_then(|rest| rest.strip_suffix('>'));
        Self {
            ty,
            rust: inner.unwrap_or(written),
            kind: ValueKind::of_rust_type(written),
            unreadable: Tally::default(),
            reason: String::new(),
            unmatched: Tally::default(),
            fixes: Encoding::ALL.to_vec(),
            has_matching_cell: false,
            has_prose: false,
        }
    }

    fn add(&mut self, cell: ValueRef<'_>, key: impl FnOnce() -> String) {
        if let ValueRef::Text(text) = cell {
            self.has_prose |= text.len() != UUID_CHARACTERS && text.get(4) != Some(&b'-');
        }
        match self.judge(cell) {
            Verdict::Matches => self.has_matching_cell |= cell != ValueRef::Null,
            Verdict::Unmatched(encodings) => {
                self.fixes.retain(|fix| encodings.contains(fix));
                self.unmatched.add(key);
            }
            Verdict::Unreadable(reason) => {
                if self.unreadable.rows == 0 {
                    self.reason = reason;
                }
                self.unreadable.add(key);
            }
        }
    }

    fn judge(&self, cell: ValueRef<'_>) -> Verdict {
        let ColumnType {
            format, decoder, ..
        } = *self.ty;
        if cell == ValueRef::Null {
            let is_optional = (self.ty.mapped.as_ref()).is_some_and(|m| m.trim() != self.rust);
            return match self.ty.nullable || is_optional {
                true => Verdict::Matches,
                false => Verdict::Unreadable("found NULL".into()),
            };
        }
        let is_guess_idle =
            self.kind.is_none() && self.has_prose && matches!(cell, ValueRef::Text(_));
        let verdict = if is_guess_idle {
            Verdict::Matches
        } else {
            judge(self.kind, format, cell)
        };
        // sqlx stores a UUID as bytes in a column of any type, and a program reads it as a `Uuid`.
        let is_uuid = matches!(cell, ValueRef::Blob(bytes) if bytes.len() == UUID_BYTES)
            && (format.encoding.is_some() || verdict != Verdict::Matches);
        let read = match decoder {
            _ if matches!(verdict, Verdict::Unreadable(_)) => Ok(()),
            Some(decode) => decode(cell, format),
            None if self.kind.is_some() || is_uuid => Ok(()),
            None => (read_as(self.rust, cell).or_else(|| read_as(self.ty.inferred, cell)))
                .unwrap_or(Ok(())),
        };
        read.map_or_else(Verdict::Unreadable, |()| verdict)
    }

    fn keep_fixes_for(&mut self, cell: ValueRef<'_>) {
        let (kind, class) = (self.kind, self.ty.format.class);
        if cell != ValueRef::Null && self.judge(cell) == Verdict::Matches {
            let suits = |fix| judge(kind, Format::of_column(class, Some(fix)), cell);
            self.fixes.retain(|fix| suits(*fix) == Verdict::Matches);
        }
    }

    fn findings(self, was_fixable: bool) -> Vec<Finding> {
        let ColumnType { table, column, .. } = self.ty;
        let name = format!("{table}.{column}");
        let finding = |kind, tally: Tally, problem: String, fix: String| Finding {
            column: Some(column.clone()),
            rows: tally.rows,
            sample_key: tally.sample_key,
            ..Finding::new(kind, table, problem, fix)
        };
        let unreadable = finding(
            FindingKind::Unreadable,
            self.unreadable,
            format!("cannot be read as `{}`: {}", self.rust, self.reason),
            format!(
                "change those cells in a migration, or give `\"{name}\"` a type or an encoding \
                 that reads them, under `[types]` in resq.toml"
            ),
        );
        let what = match self.kind {
            Some(ValueKind::Time(_)) => "times",
            Some(ValueKind::Json) => "JSON",
            Some(_) => "UUIDs",
            None => "times or UUIDs",
        };
        let is_chance = self.kind.is_none() && self.has_prose;
        let unmatched = finding(
            FindingKind::Unmatched,
            if is_chance {
                Tally::default()
            } else {
                self.unmatched
            },
            format!(
                "holds {what} in another form than resq writes there, so comparing or sorting by it gives wrong results"
            ),
            match was_fixable && self.fixes.is_empty() {
                true => {
                    "other cells have resq's form, so no setting suits them all; rewrite these \
                         in a migration"
                        .to_owned()
                }
                false => advice(&name, &self.fixes),
            },
        );
        [unreadable, unmatched]
            .into_iter()
            .filter(|f| f.rows > 0)
            .collect()
    }
}

/// Whether the type called `rust` can read `cell`, if that type is one of Rust's own.
fn read_as(rust: &str, cell: ValueRef<'_>) -> Option<Result<(), String>> {
    let mismatch = |expected: &str| {
        let found = match cell {
            ValueRef::Null => "NULL",
            ValueRef::Integer(_) => "an integer",
            ValueRef::Real(_) => "a real",
            ValueRef::Text(_) => "text",
            ValueRef::Blob(_) => "a blob",
        };
        Err(format!("expected {expected}, found {found}"))
    };
    let require =
        |is_met: bool, reason: &str| is_met.then_some(()).ok_or_else(|| reason.to_owned());
    Some(match (rust, cell) {
        ("String", ValueRef::Text(text)) => {
            require(str::from_utf8(text).is_ok(), "the text is not UTF-8")
        }
        ("String", _) => mismatch("text"),
        ("Vec<u8>", ValueRef::Blob(_))
        | ("f64" | "f32", ValueRef::Real(_))
        | ("resq::Value", _) => Ok(()),
        ("Vec<u8>", _) => mismatch("a blob"),
        ("f64" | "f32", ValueRef::Integer(integer)) => require(
            integer as f64 as i128 == integer.into(),
            "an `f64` cannot hold the integer exactly",
        ),
        ("f64" | "f32", _) => mismatch("a number"),
        ("bool", ValueRef::Integer(integer)) => {
            require(matches!(integer, 0 | 1), "the integer is neither 0 nor 1")
        }
        ("bool", _) => mismatch("0 or 1"),
        (_, ValueRef::Integer(integer)) => require(
            range_of(rust)?.contains(&integer),
            "the number does not fit",
        ),
        _ => range_of(rust).map(|_| mismatch("an integer"))?,
    })
}

/// The stored integers that the integer type called `rust` can hold.
fn range_of(rust: &str) -> Option<std::ops::RangeInclusive<i64>> {
    let (sign, bits) = rust.split_at_checked(1)?;
    let bits: u32 = if bits == "size" {
        64
    } else {
        bits.parse().ok()?
    };
    let largest = |bits: u32| i64::MAX >> 63_u32.saturating_sub(bits);
    match sign {
        "u" => Some(0..=largest(bits)),
        "i" => Some(!largest(bits.checked_sub(1)?)..=largest(bits - 1)),
        _ => None,
    }
}
