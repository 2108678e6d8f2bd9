//! Statements that copy rows from one table to another, and the columns that they fill.

use resq_base::definition::{self, TableKind};
use resq_base::lexer::{Token, tokens};
use resq_base::migrate::Statement;
use resq_base::quote_if_needed;
use rusqlite::Connection;

use super::{Inspection, Lineage, columns, key, outer_tokens};
use crate::warning::{Warning, WarningKind};

/// The lineage of the table that `statement` creates.
pub(super) fn created(statement: Statement<'_>) -> Lineage {
    let is_copy = outer_tokens(statement.sql).any(|token| token.is_word("FROM"));
    Lineage {
        origin: None,
        may_have_rows: is_copy,
        // The names of its columns stand in the statement, unless `*` brings them all.
        filled: is_copy.then(|| tokens(statement.sql).map(|token| key(&token)).collect()),
    }
}

/// Notes the columns that an `INSERT ... SELECT` fills, and judges it.
pub(super) fn follow_insert(
    inspection: &mut Inspection,
    connection: &Connection,
    statement: Statement<'_>,
    table: Token<'_>,
) -> Option<Warning> {
    let rest = &statement.sql[table.range().end..];
    outer_tokens(rest).find(|token| token.is_word("FROM"))?;
    let select = outer_tokens(rest).find(|t| t.is_word("SELECT") || t.is_word("WITH"))?;
    let (head, select) = rest.split_at(select.start);
    let listed: Vec<_> = (tokens(head).skip_while(|token| !token.is_symbol('(')))
        .filter(|token| {
            !['(', ',', ')']
                .iter()
                .any(|symbol| token.is_symbol(*symbol))
        })
        .map(|token| key(&token))
        .collect();
    let targets = if listed.is_empty() {
        columns(connection, &key(&table))
    } else {
        listed
    };

    let lineage = inspection.lineage(&table);
    lineage.may_have_rows = true;
    lineage
        .filled
        .get_or_insert_default()
        .extend(targets.clone());

    let (kind, reason, fix) = misplaced(connection, table, &targets, select)
        .or_else(|| unfilled(connection, table, &targets))?;
    let at = statement.start..statement.start + statement.sql.len();
    Some(inspection.warning(kind, at, reason, fix))
}

/// `SELECT *` copies by position, whatever the names.
fn misplaced(
    connection: &Connection,
    table: Token<'_>,
    targets: &[String],
    select: &str,
) -> Option<(WarningKind, String, String)> {
    let list: Vec<_> = (outer_tokens(select).skip_while(|t| !t.is_word("SELECT")))
        .take_while(|token| !token.is_word("FROM"))
        .collect();
    let is_star = |pair: &&[Token<'_>]| {
        let follows = |symbol| pair[0].is_symbol(symbol);
        pair[1].is_symbol('*') && (pair[0].is_word("SELECT") || follows(',') || follows('.'))
    };
    list.windows(2).find(is_star)?;
    let prepared = connection.prepare(select).ok()?;
    let sources: Vec<_> = prepared
        .column_names()
        .map(str::to_ascii_lowercase)
        .collect();
    let is_misplaced =
        |(source, target): &(&String, &String)| source != target && targets.contains(source);
    let (source, target) = sources.iter().zip(targets).find(is_misplaced)?;
    let reason = format!(
        "`*` copies columns by position, so this puts the values of `{source}` into `{target}`"
    );
    // A column with a new name takes the place of one that has no namesake.
    let mut renamed = targets.iter().filter(|name| !sources.contains(name));
    let ordered: Vec<_> = (sources.iter())
        .filter_map(|name| {
            targets
                .iter()
                .find(|t| *t == name)
                .or_else(|| renamed.next())
        })
        .map(|name| quote_if_needed(name))
        .collect();
    let (table, ordered) = (table.text, ordered.join(", "));
    let fix = format!(
        "name the columns in the order of the SELECT:\nINSERT INTO {table} ({ordered}) {select};"
    );
    Some((WarningKind::ColumnOrder, reason, fix))
}

fn unfilled(
    connection: &Connection,
    table: Token<'_>,
    targets: &[String],
) -> Option<(WarningKind, String, String)> {
    let table = definition::describe(connection, table.unquoted(), TableKind::Ordinary).ok()?;
    let (_, column) = table
        .columns
        .iter()
        .enumerate()
        .find(|(position, column)| {
            let is_numbered = table.primary_key == [*position]
                && column.declared_type.eq_ignore_ascii_case("INTEGER");
            let has_value = column.default.is_some() || column.generated || is_numbered;
            column.not_null && !has_value && !targets.contains(&column.name.to_ascii_lowercase())
        })?;
    let (table, column) = (&table.name, &column.name);
    let reason = format!(
        "this migration will fail wherever there is a row to copy, since `{table}.{column}` is NOT \
         NULL and gets no value"
    );
    let fix = format!(
        "add `{column}` to the INSERT's columns and its value to the SELECT, or give it a default"
    );
    Some((WarningKind::AddColumn, reason, fix))
}

/// The columns that the UPDATE `sql` sets, in lower case.
pub(super) fn assigned_columns(sql: &str) -> Vec<String> {
    let (mut depth, mut is_target, mut names) = (0, true, Vec::new());
    for token in tokens(sql)
        .skip_while(|token| !token.is_word("SET"))
        .skip(1)
    {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        if depth == 0 && (token.is_word("WHERE") || token.is_word("RETURNING")) {
            break;
        } else if depth == 0 && (token.is_symbol('=') || token.is_symbol(',')) {
            is_target = token.is_symbol(',');
        } else if is_target {
            names.push(key(&token));
        }
    }
    names
}
