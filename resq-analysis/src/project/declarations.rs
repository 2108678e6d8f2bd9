//! Warns about columns whose declaration is legal and does not do what it says.

use resq_base::encoding::time::{Library, TimeKind};
use resq_base::encoding::{Encoding, ValueKind, Verdict, judge, type_name};
use resq_base::lexer::{TokenKind, tokens};
use resq_base::{Affinity, OddSpace};
use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

use crate::schema::{Column, Schema, SqlType, TableKind};
use crate::warning::{Place, SourceFile, Warning, WarningKind};

/// Parts of the names that other databases give to types of text.
const TEXT_TYPES: &[&str] = &[
    "STR",
    "UUID",
    "GUID",
    "ULID",
    "UNIQUEIDENTIFIER",
    "ENUM",
    "XML",
    "MEMO",
    "EMAIL",
    "URL",
    "INET",
];

/// The warnings about the columns of `schema`, which `connection` holds.
pub(super) fn of_columns(schema: &Schema, connection: &Connection) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for table in schema
        .tables()
        .filter(|table| table.kind == TableKind::Ordinary)
    {
        for column in &table.columns {
            let name = format!("{}.{}", table.name, column.name);
            let found = [
                (
                    WarningKind::NumericAffinity,
                    numeric_affinity(&name, column),
                ),
                (
                    WarningKind::DefaultType,
                    default_type(&name, column, connection),
                ),
            ];
            for (kind, (reason, fix)) in found
                .into_iter()
                .filter_map(|(kind, text)| Some((kind, text?)))
            {
                let place = Place::Column {
                    table: table.name.clone(),
                    column: column.name.clone(),
                };
                warnings.push(Warning::new(kind, place, reason, fix));
            }
        }
    }
    warnings
}

/// A warning for the first odd space in `file`, since a pasted text has many.
pub(super) fn odd_space(file: &SourceFile) -> Option<Warning> {
    let mut all = OddSpace::all(&file.text);
    let first = all.next()?;
    let reason = format!("{first}, so a type or a constraint such as NOT NULL can be lost");
    let fix = match all.count() {
        0 => "replace it with a plain space".to_owned(),
        more => format!("replace it, and the {more} others in this file, with plain spaces"),
    };
    let fix =
        fix + "; if a database has already run this file, rebuild the table in a new migration";
    Some(Warning::new(
        WarningKind::OddSpace,
        file.place(first.range),
        reason,
        fix,
    ))
}

fn kind_of(column: &Column) -> Option<ValueKind> {
    column
        .ty
        .mapped
        .as_deref()
        .and_then(ValueKind::of_rust_type)
}

/// The reason and the fix, if a column that is meant for text turns it into numbers.
fn numeric_affinity(name: &str, column: &Column) -> Option<(String, String)> {
    let declared = type_name(&column.declared_type);
    let means_text = TEXT_TYPES.iter().any(|part| declared.contains(part));
    // Neither 16 bytes nor a text with four hyphens can look like a number.
    let holds_uuids = kind_of(column) == Some(ValueKind::Uuid)
        || (declared.ends_with("UID") && column.format().encoding.is_some());
    (column.affinity == Affinity::Numeric && means_text && !holds_uuids).then(|| {
        let reason = format!(
            "`{name}` is declared {declared}, which has NUMERIC affinity in SQLite, so it stores \
             a text such as '008' as the number 8"
        );
        (reason, "declare it TEXT".to_owned())
    })
}

/// The reason and the fix, if a column's type cannot read or match its own default.
fn default_type(name: &str, column: &Column, on: &Connection) -> Option<(String, String)> {
    let default = column.default.as_deref()?;
    let value = stored_default(default, column.affinity, on)?;
    let encoding = column.format().encoding;
    let found = match (column.ty.base, &value) {
        (SqlType::Integer | SqlType::Real | SqlType::Boolean | SqlType::Blob, Value::Text(_)) => {
            "text"
        }
        (SqlType::Integer | SqlType::Boolean, Value::Real(_)) => "a real",
        (SqlType::Text | SqlType::Blob, Value::Integer(_) | Value::Real(_)) => "a number",
        (SqlType::Text, Value::Blob(_)) => "a blob",
        (SqlType::Text, Value::Text(text)) if is_quoted_now(column, text) => "a word in quotes",
        _ if is_in_other_form(column, &value) => "a time in another form",
        _ => return None,
    };
    let is_json =
        kind_of(column) == Some(ValueKind::Json) || type_name(&column.declared_type) == "JSON";
    // These read more than one class of cell.
    if is_json || (found == "a blob" && encoding.is_some_and(Encoding::is_library)) {
        return None;
    }
    let holds = match encoding.filter(|encoding| !encoding.is_library()) {
        Some(encoding) => format!("stored as `{encoding}`"),
        None => format!("declared {}", column.declared_type),
    };
    let reason = format!(
        "`{name}` is {holds}, but its default is {found}, so a row that takes the default cannot \
         be read or matched like the others"
    );
    let fix = match better_default(column, default) {
        Some(better) => format!("write `DEFAULT {better}`"),
        None => "give it a default of its own type, or declare the type of the default".to_owned(),
    };
    Some((reason, fix))
}

/// What a column of this affinity makes of `default`.
fn stored_default(default: &str, affinity: Affinity, on: &Connection) -> Option<Value> {
    // A fixed time, since some defaults give a whole number at some instants.
    let expression = default.replace("('now'", "('2024-05-06 07:08:09.123'");
    let value = on
        .query_row(&format!("SELECT {expression}"), [], |row| row.get(0))
        .ok()?;
    let is_numeric = matches!(
        affinity,
        Affinity::Integer | Affinity::Real | Affinity::Numeric
    );
    let number = |real: f64| match real as i64 {
        whole if whole as f64 == real => Value::Integer(whole),
        _ => Value::Real(real),
    };
    Some(match value {
        Value::Integer(_) | Value::Real(_) if affinity == Affinity::Text => return None,
        Value::Real(real) if is_numeric => number(real),
        Value::Text(text) if is_numeric => match text.trim().parse::<f64>() {
            Ok(real) if real.is_finite() => number(real),
            _ => Value::Text(text),
        },
        other => other,
    })
}

/// Whether `stored` says how the column holds times, and `value` is not written that way.
fn is_in_other_form(column: &Column, value: &Value) -> bool {
    let (format, cell) = (column.format(), ValueRef::from(value));
    match (format.encoding, cell) {
        (Some(Encoding::Sqlite | Encoding::Rfc3339 | Encoding::Rfc3339Ms), _) => {
            judge(None, format, cell) != Verdict::Matches
        }
        // What sqlx writes depends on the Rust type, so only a mapping can show a difference.
        (Some(Encoding::Sqlx), ValueRef::Text(_)) if is_zoned_as_rfc3339(column) => {
            judge(kind_of(column), format, cell) != Verdict::Matches
        }
        // Seconds since 1970 stay below this for three thousand years, and milliseconds passed it in 1973.
        (Some(Encoding::UnixMs), ValueRef::Integer(number)) => {
            (1_000_000_000..100_000_000_000).contains(&number)
        }
        _ => false,
    }
}

/// Whether sqlx writes the column's mapped type as `rfc3339` does.
fn is_zoned_as_rfc3339(column: &Column) -> bool {
    matches!(kind_of(column), Some(ValueKind::Time(ty))
        if ty.library != Library::Time && matches!(ty.kind, TimeKind::Utc | TimeKind::Local | TimeKind::Offset))
}

/// Whether `text` was meant to be the time of the insert.
fn is_quoted_now(column: &Column, text: &str) -> bool {
    text.eq_ignore_ascii_case("CURRENT_TIMESTAMP")
        || (text.eq_ignore_ascii_case("now") && column.affinity == Affinity::Numeric)
}

/// The default that says the same in the column's own type.
fn better_default(column: &Column, default: &str) -> Option<&'static str> {
    let first = tokens(default).next()?;
    let is_now = ["CURRENT_TIMESTAMP", "now"]
        .iter()
        .any(|word| first.unquoted().eq_ignore_ascii_case(word))
        || [
            "datetime('now')",
            "unixepoch()",
            "unixepoch('now')",
            "strftime('%s','now')",
        ]
        .contains(&&*default.to_ascii_lowercase().replace(' ', ""));
    let text = (first.kind != TokenKind::Word).then(|| first.unquoted().to_ascii_lowercase());
    Some(
        match (column.format().encoding, column.ty.base, text.as_deref()) {
            (Some(Encoding::UnixMs), ..) if is_now => {
                "(CAST(unixepoch('subsec') * 1000 AS INTEGER))"
            }
            (Some(Encoding::Sqlx), ..) if is_now && is_zoned_as_rfc3339(column) => {
                "(strftime('%FT%T+00:00'))"
            }
            (Some(Encoding::Rfc3339), ..) if is_now => "(strftime('%FT%T+00:00'))",
            (Some(Encoding::Rfc3339Ms), ..) if is_now => "(strftime('%FT%H:%M:%fZ'))",
            (Some(Encoding::Unix), ..) | (_, SqlType::Integer, _) if is_now => "(unixepoch())",
            (_, SqlType::Real, _) if is_now => "(julianday())",
            (_, SqlType::Text, _) if is_now => "CURRENT_TIMESTAMP",
            (_, SqlType::Boolean | SqlType::Integer, Some("true" | "t")) => "TRUE",
            (_, SqlType::Boolean | SqlType::Integer, Some("false" | "f")) => "FALSE",
            (_, SqlType::Blob, Some("")) => "x''",
            _ => return None,
        },
    )
}
