//! Matches the columns that a query was checked with to those that the file gives.

use std::sync::Arc;

use resq_base::{ColumnFacts, is_numbered};

use crate::error::{Error, Result};
use crate::row::Column;
use crate::sqlite::ResultColumn;
use crate::value::DatabaseEncodings;

/// A result's columns, as its reader sees them.
pub(super) struct Layout {
    /// What SQLite said of them.
    pub reported: Vec<ResultColumn>,
    pub columns: Vec<Column>,
    /// Where each really is, if not in its place.
    pub positions: Option<Vec<usize>>,
}

impl Layout {
    /// `expected` are a descriptor's columns. The file can differ from the schema that they come
    /// from, and then `SELECT *` gives other columns, or the same in another order.
    #[cold]
    pub(super) fn of(
        reported: Vec<ResultColumn>,
        expected: Option<&str>,
        encodings: &Arc<DatabaseEncodings>,
    ) -> Result<Self> {
        let actual: Vec<_> = reported
            .iter()
            .map(|column| Column::at_run_time(column, encodings))
            .collect();
        let Some(expected) = expected else {
            return Ok(Self {
                reported,
                columns: actual,
                positions: None,
            });
        };
        let mut columns: Vec<_> = ColumnFacts::unpack(expected).map(Column::checked).collect();
        let positions = positions(&actual, &columns)?;
        for (index, column) in columns.iter_mut().enumerate() {
            let position = positions.as_ref().map_or(index, |all| all[index]);
            column.stored.read_from(&actual[position].stored);
        }
        Ok(Self {
            reported,
            columns,
            positions,
        })
    }
}

fn positions(actual: &[Column], expected: &[Column]) -> Result<Option<Vec<usize>>> {
    let same = |a: &Column, b: &Column| a.name.eq_ignore_ascii_case(&b.name);
    // An unnamed expression is called by its text, which quotes, lists and filters rewrite.
    let is_rewritten = |a: &Column, b: &Column| a.is_expression() && b.name.contains(['"', '(']);
    let in_place = |(a, b): (&Column, &Column)| {
        same(a, b) || is_rewritten(a, b) || is_numbered(&a.name, &b.name)
    };
    if actual.len() == expected.len() && actual.iter().zip(expected).all(in_place) {
        return Ok(None);
    }
    let position = |wanted: &Column| {
        let namesakes = |columns: &[Column]| -> Vec<usize> {
            (0..columns.len())
                .filter(|&i| same(&columns[i], wanted))
                .collect()
        };
        match (&namesakes(actual)[..], namesakes(expected).len()) {
            (&[position], 1) => Ok(position),
            _ => Err(Error::decode(
                &wanted.name,
                "the file does not give it as the schema did when the query was compiled",
            )),
        }
    };
    expected
        .iter()
        .map(position)
        .collect::<Result<_>>()
        .map(Some)
}
