//! Reads `not_null` of `resq.toml`: the columns that never hold NULL, although the schema lets them.

use std::collections::BTreeSet;

use super::ProjectError;
use crate::diagnostic::did_you_mean;
use crate::schema::{Declarations, Schema, TableKind};

/// Each entry as a lower-case table and column.
pub(super) fn parse(entries: &[String]) -> Result<BTreeSet<(String, String)>, ProjectError> {
    let split = |entry: &String| match entry.to_ascii_lowercase().split_once('.') {
        Some((table, column)) => Ok((table.to_owned(), column.to_owned())),
        None => Err(ProjectError::config(format!(
            "`not_null` has `{entry}`; write each entry as \"table.column\""
        ))),
    };
    entries.iter().map(split).collect()
}

/// Refuses an entry that names no column of a table.
pub(super) fn check(schema: &Schema, all: &Declarations) -> Result<(), ProjectError> {
    for (table, column) in &all.not_null {
        let (fault, suggestion) = match schema.table(table) {
            Some(found) if found.kind == TableKind::View => {
                let way_out = "name the column of the table that it reads".to_owned();
                (format!("`{table}` is a view"), Some(way_out))
            }
            Some(found) if found.column(column).is_some() => continue,
            Some(found) => {
                let names = found.columns.iter().map(|column| &column.name);
                (
                    format!("`{table}` has no column `{column}`"),
                    did_you_mean(column, names),
                )
            }
            None => {
                let names = schema.tables().map(|table| &table.name);
                (
                    format!("there is no table `{table}`"),
                    did_you_mean(table, names),
                )
            }
        };
        let way_out = suggestion.unwrap_or_else(|| "remove the entry".to_owned());
        return Err(ProjectError::config(format!(
            "`not_null` has `{table}.{column}`, but {fault}; {way_out}"
        )));
    }
    Ok(())
}
