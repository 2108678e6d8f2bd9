//! The SQL that `--fill` gives a column, and the mistakes that it can hold.

use resq_base::lexer::{Token, TokenKind, tokens};
use resq_base::quote_if_needed;
use rusqlite::Connection;

use super::Change;
use crate::outcome::{Failure, Result};

const NAMES: &str =
    "in `--fill`, a renamed column goes by its new name and a dropped one by its old";

/// Fails if a fill is meant for values that it would never replace. A column that keeps its data
/// is filled only where it is NULL.
pub(super) fn refuse_idle(connection: &Connection, change: &Change<'_>) -> Result<()> {
    let (table, choices) = (&change.new.name, change.choices);
    for column in &change.new_table.columns {
        let name = &column.name;
        let kept = (change.old_table.column(name)).filter(|_| !choices.drops(table, Some(name)));
        let Some((old, sql)) = kept.zip(choices.fill(table, name)) else {
            continue;
        };
        let reason = if old.not_null {
            "it is never NULL"
        } else if reads_column(connection, sql, table, name) {
            "this SQL would read only that NULL"
        } else {
            continue;
        };
        return Err(Failure::usage(format!(
            "`{table}.{name}` keeps its values, so `--fill` applies only where it is NULL, and \
             {reason}; to convert every value, pass {}",
            conversion(change, name, sql)
        )));
    }
    Ok(())
}

/// Whether `sql` reads `column` of the row that it fills. Only SQLite knows what a name in a
/// subquery means, so it is asked whether a second column of that name is ambiguous.
fn reads_column(connection: &Connection, sql: &str, table: &str, column: &str) -> bool {
    let (table, column) = (quote_if_needed(table), quote_if_needed(column));
    let alone = format!("SELECT {sql} FROM {table}");
    let beside_twin = format!("{alone}, (SELECT NULL AS {column}) AS {table}");
    let is_ambiguous = |error: rusqlite::Error| error.to_string().contains("ambiguous column");
    connection.prepare(&alone).is_ok() && connection.prepare(&beside_twin).is_err_and(is_ambiguous)
}

/// The options that give `column` the value of `sql` in every row.
fn conversion(change: &Change<'_>, column: &str, sql: &str) -> String {
    let table = &change.new.name;
    let mut renames = change.choices.renamed_columns(table);
    let old = renames.find_map(|[old, new]| new.eq_ignore_ascii_case(column).then_some(old));
    let sql = match old {
        // Another column takes the old name.
        Some(old) if change.old_table.column(old).is_some() => None,
        Some(old) => respell(sql, column, old),
        None => Some(sql.to_owned()),
    };
    let fits_in_shell_quotes = |sql: &String| !sql.contains(['"', '`', '$', '\\', '!']);
    format!(
        "`--drop {table}.{} --fill \"{table}.{column}={}\"`{}",
        old.unwrap_or(column),
        sql.filter(fits_in_shell_quotes).as_deref().unwrap_or("SQL"),
        old.map_or("", |_| " in place of its `--rename` and `--fill`"),
    )
}

/// `sql` with `old` for the column `new`, unless a subquery may give that name another meaning.
fn respell(sql: &str, new: &str, old: &str) -> Option<String> {
    let all: Vec<_> = tokens(sql).collect();
    let mut respelled = sql.to_owned();
    for (index, token) in all.iter().enumerate().rev() {
        let is_name = matches!(token.kind, TokenKind::Word | TokenKind::QuotedName);
        let continues = |next: &Token<'_>| next.is_symbol('(') || next.is_symbol('.');
        let is_column = is_name && !all.get(index + 1).is_some_and(continues);
        if is_column && token.unquoted().eq_ignore_ascii_case(new) {
            respelled.replace_range(token.range(), &quote_if_needed(old));
        }
    }
    (!all.iter().any(|token| token.is_word("SELECT"))).then_some(respelled)
}

/// Adds the way out to a `failure` to copy the rows, if a fill names no column.
pub(super) fn explain(failure: Failure, change: &Change<'_>) -> Failure {
    let Some((_, name)) = failure.message.rsplit_once("no such column: ") else {
        return failure;
    };
    let name = name.rsplit('.').next().unwrap_or(name);
    let mut renames = change.choices.renamed_columns(&change.new.name);
    let way_out = match renames.find(|[old, _]| old.eq_ignore_ascii_case(name)) {
        Some([_, new]) => format!("write `{new}`, since {NAMES}"),
        None if change.old_table.column(name).is_some() => {
            "in `--fill`, a table goes by its new name".to_owned()
        }
        None if change.new_table.column(name).is_some() => {
            format!("that column is new, and has no value yet; {NAMES}")
        }
        None => "`--fill` takes SQL, so text needs its own quotes: `--fill \"t.c='text'\"`".into(),
    };
    Failure::usage(format!("{}; {way_out}", failure.message))
}
