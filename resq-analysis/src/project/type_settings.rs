//! Reads `[types]` and `encodings` of `resq.toml`, and checks them against the schema.

use resq_base::Affinity;
use resq_base::encoding::{Encoding, ValueKind};
use rusqlite::Connection;
use toml::{Table, Value};

use super::ProjectError;
use crate::diagnostic::{did_you_mean, one_of};
use crate::schema::catalog::{columns_of, table_names};
use crate::schema::{Declarations, Schema};

/// Adds the entries of `[types]`, and what `encodings` says, to `all`.
pub(super) fn declare(
    all: &mut Declarations,
    types: Table,
    encodings: Option<&str>,
) -> Result<(), ProjectError> {
    let libraries = Encoding::ALL.iter().copied().filter(|e| e.is_library());
    all.encodings.schema =
        (encodings.map(|name| encoding("encodings", name, libraries))).transpose()?;
    for (key, value) in types {
        match value {
            // TOML reads the bare key `users.id` as a table, and a column can be called `type`.
            Value::Table(columns) if !key.contains('.') && !states_encoding(&columns) => {
                for (column, value) in columns {
                    declare_entry(all, &format!("{key}.{column}"), value)?;
                }
            }
            value => declare_entry(all, &key, value)?,
        }
    }
    Ok(())
}

fn states_encoding(entry: &Table) -> bool {
    let stored = entry.get("stored").and_then(Value::as_str);
    stored.is_some_and(|name| name.parse::<Encoding>().is_ok())
}

fn declare_entry(all: &mut Declarations, key: &str, value: Value) -> Result<(), ProjectError> {
    let (rust, stored) = parse_entry(key, value)?;
    if let (Some(rust), Some(stored)) = (&rust, stored)
        && let Some(kind) = ValueKind::of_rust_type(rust).filter(|kind| !kind.takes(stored))
    {
        let fitting = names(Encoding::ALL.iter().copied().filter(|e| kind.takes(*e)));
        return Err(ProjectError::config(format!(
            "`{key}` is a `{rust}`, which cannot be stored as `{stored}`; use {}",
            one_of(&fitting)
        )));
    }
    let encodings = &mut all.encodings;
    let is_repeated = match key.to_ascii_lowercase().split_once('.') {
        Some((table, column)) => {
            let key = (table.to_owned(), column.to_owned());
            rust.and_then(|rust| all.column_types.insert(key.clone(), rust))
                .is_some()
                | stored
                    .and_then(|stored| encodings.columns.insert(key, stored))
                    .is_some()
        }
        None if key.contains('(') => {
            return Err(ProjectError::config(format!(
                "write the declared type `{key}` without its size"
            )));
        }
        None => {
            let key = key.to_ascii_uppercase();
            rust.and_then(|rust| all.declared_types.insert(key.clone(), rust))
                .is_some()
                | stored
                    .and_then(|stored| encodings.declared_types.insert(key, stored))
                    .is_some()
        }
    };
    if is_repeated {
        return Err(ProjectError::config(format!("`{key}` is mapped twice")));
    }
    Ok(())
}

/// The Rust type and the encoding of one entry.
fn parse_entry(
    key: &str,
    value: Value,
) -> Result<(Option<String>, Option<Encoding>), ProjectError> {
    let malformed = || {
        ProjectError::config(format!(
            "for `{key}`, expected a Rust type in a string, or `{{ type = \"...\", stored = \"...\" }}`"
        ))
    };
    let settings = match value {
        Value::String(rust) => return Ok((Some(rust), None)),
        Value::Table(settings) if !settings.is_empty() => settings,
        _ => return Err(malformed()),
    };
    let (mut rust, mut stored) = (None, None);
    for (name, value) in settings {
        match (name.as_str(), value) {
            ("type", Value::String(text)) => rust = Some(text),
            ("stored", Value::String(text)) => {
                stored = Some(encoding("stored", &text, Encoding::ALL.iter().copied())?);
            }
            _ => return Err(malformed()),
        }
    }
    Ok((rust, stored))
}

/// The one of `allowed` that `setting = "name"` asks for.
fn encoding(
    setting: &str,
    name: &str,
    mut allowed: impl Iterator<Item = Encoding> + Clone,
) -> Result<Encoding, ProjectError> {
    let names = names(allowed.clone());
    allowed.find(|known| known.name() == name).ok_or_else(|| {
        let way_out = one_of(&names);
        ProjectError::config(format!("`{setting}` cannot be `{name}`; use {way_out}"))
    })
}

fn names(encodings: impl Iterator<Item = Encoding>) -> Vec<&'static str> {
    encodings.map(Encoding::name).collect()
}

/// Refuses an entry for a column that does not exist.
pub(super) fn check_columns(on: &Connection, all: &Declarations) -> Result<(), ProjectError> {
    for key @ (table, column) in all.column_types.keys().chain(all.encodings.columns.keys()) {
        let columns = columns_of(on, table);
        if columns.iter().any(|name| name.eq_ignore_ascii_case(column)) {
            continue;
        }
        let (fault, suggestion) = match (columns.is_empty(), column.as_str()) {
            // A declared type's entry with a wrong `stored`, or with none, looks like a table's.
            (true, "stored") if let Some(name) = all.column_types.get(key) => {
                return encoding("stored", name, Encoding::ALL.iter().copied()).map(drop);
            }
            (true, "type") if let Some(rust) = all.column_types.get(key) => {
                let declared = table.to_ascii_uppercase();
                let way_out = format!("for a declared type, write `{declared} = \"{rust}\"`");
                (format!("there is no table `{table}`"), Some(way_out))
            }
            (true, _) => {
                let suggestion = did_you_mean(table, table_names(on));
                (format!("there is no table `{table}`"), suggestion)
            }
            (false, _) => {
                let suggestion = did_you_mean(column, columns);
                (format!("`{table}` has no column `{column}`"), suggestion)
            }
        };
        let way_out = suggestion.unwrap_or_else(|| "remove the mapping".to_owned());
        return Err(ProjectError::config(format!(
            "`{table}.{column}` is mapped to a type, but {fault}; {way_out}"
        )));
    }
    Ok(())
}

/// Refuses numbers in a column that would turn them into text, which sorts in another order.
pub(super) fn check_affinities(schema: &Schema) -> Result<(), ProjectError> {
    for table in schema.tables() {
        for column in table
            .columns
            .iter()
            .filter(|c| c.affinity == Affinity::Text)
        {
            if let Some(stored @ (Encoding::Unix | Encoding::UnixMs | Encoding::Julian)) =
                column.format().encoding
            {
                return Err(ProjectError::config(format!(
                    "`{}.{}` cannot be stored as `{stored}`, since a column declared {} turns \
                     numbers into text; declare it INTEGER or REAL",
                    table.name, column.name, column.declared_type
                )));
            }
        }
    }
    Ok(())
}
