//! `ADD COLUMN` in the forms that SQLite accepts only while the table is empty.

use std::ops::Range;

use resq_base::Affinity;
use resq_base::definition::{self, Column, TableKind};
use resq_base::encoding::Class;
use resq_base::lexer::{Token, tokens};
use resq_base::migrate::{Statement, can_be_added_default};
use rusqlite::Connection;

use super::{Inspection, has_word, outer_tokens};
use crate::warning::{Warning, WarningKind};

/// A statement that adds a column to a table that may have rows.
pub(super) struct Added {
    statement: Range<usize>,
    /// The two names, as the statement spells them.
    table: String,
    column: String,
}

impl Added {
    pub(super) fn new(statement: Statement<'_>, table: Token<'_>, column: Token<'_>) -> Self {
        Self {
            statement: statement.start..statement.start + statement.sql.len(),
            table: table.text.to_owned(),
            column: column.text.to_owned(),
        }
    }
}

/// Judges the column that the last statement added, if it added one.
pub(super) fn check(inspection: &mut Inspection, connection: &Connection) -> Option<Warning> {
    let added = inspection.added.take()?;
    let (table, name) = (&added.table, &added.column);
    let sql = &inspection.text[added.statement.clone()];
    let unquoted = tokens(table).next()?.unquoted();
    let described = definition::describe(connection, unquoted, TableKind::Ordinary).ok()?;
    let column = described.columns.last()?;
    let default = (column.default.as_deref()).filter(|sql| !sql.eq_ignore_ascii_case("NULL"));
    let refers = has_word(sql, "REFERENCES");

    let (form, fix) = if column.generated {
        let stored = outer_tokens(sql).filter(|token| token.is_word("STORED"));
        let stored = stored
            .last()
            .filter(|_| is_stored(connection, &described.name))?;
        let fixed = [&sql[..stored.start], &sql[stored.range().end..]].join("VIRTUAL");
        let fix = format!("{REBUILD} to store it, or compute it on each read:\n{fixed};");
        ("a STORED column", fix)
    } else if default.is_none() && column.not_null {
        let fix = if refers {
            let nullable = without_not_null(sql);
            format!("{REBUILD}, or let it be NULL:\n{nullable};")
        } else {
            let fixed = with_default(sql, Some(placeholder_value(column)));
            format!("give it the value that existing rows should have:\n{fixed};")
        };
        ("a NOT NULL column with no default", fix)
    } else if let Some(default) = default.filter(|default| !can_be_added_default(default)) {
        let constant = column.not_null.then(|| placeholder_value(column));
        let fix = format!(
            "{REBUILD} to keep that default, or fill the column now and give it a value in each \
             INSERT:\n{};\nUPDATE {table} SET {name} = {default};",
            with_default(sql, constant)
        );
        ("a column whose default is not a constant", fix)
    } else if let Some(default) = default.filter(|_| refers && super::cascade::is_on(connection)) {
        let fix = format!(
            "add it as NULL, and then fill it:\n{};\nUPDATE {table} SET {name} = {default};",
            without_not_null(&with_default(sql, None))
        );
        (
            "a foreign key with a default, while foreign keys are on,",
            fix,
        )
    } else {
        return None;
    };
    let reason = format!(
        "this migration will fail wherever `{}` has rows, since SQLite adds {form} only to an \
         empty table",
        described.name
    );
    Some(inspection.warning(WarningKind::AddColumn, added.statement, reason, fix))
}

const REBUILD: &str = "rebuild the table, as `resq new NAME --to schema.sql` does,";

/// Whether the last column of `table` is generated and stored.
fn is_stored(connection: &Connection, table: &str) -> bool {
    let sql = "SELECT hidden = 3 FROM pragma_table_xinfo(?1) ORDER BY cid DESC";
    connection.query_row(sql, [table], |row| row.get(0)) == Ok(true)
}

fn placeholder_value(column: &Column) -> &'static str {
    match column.affinity {
        Affinity::Text => "''",
        Affinity::Blob if !column.declared_type.is_empty() => "x''",
        _ if Class::of_declared(&column.declared_type) == Class::Text => "''",
        _ => "0",
    }
}

/// `sql` with `value` for its default, or with none.
fn with_default(sql: &str, value: Option<&str>) -> String {
    let outer: Vec<_> = outer_tokens(sql).collect();
    // `ON DELETE SET DEFAULT` is not the column's default.
    let is_clause = |at: &usize| outer[*at].is_word("DEFAULT") && !outer[at - 1].is_word("SET");
    let mut rest = sql.to_owned();
    if let Some(at) = (1..outer.len()).find(is_clause) {
        let start = outer[at].start;
        let mut depth = 0;
        let last = tokens(&sql[start..]).skip(1).find(|token| {
            depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
            depth == 0 && !token.is_symbol('-') && !token.is_symbol('+')
        });
        let end = start + last.map_or(0, |token| token.range().end);
        rest = [sql[..start].trim_end(), &sql[end..]].concat();
    }
    value.map_or(rest.clone(), |value| format!("{rest} DEFAULT {value}"))
}

fn without_not_null(sql: &str) -> String {
    let outer: Vec<_> = outer_tokens(sql).collect();
    match (outer.windows(2)).find(|pair| pair[0].is_word("NOT") && pair[1].is_word("NULL")) {
        Some(pair) => [sql[..pair[0].start].trim_end(), &sql[pair[1].range().end..]].concat(),
        None => sql.to_owned(),
    }
}
