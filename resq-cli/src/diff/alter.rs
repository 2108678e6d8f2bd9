//! Changes a table with ALTER TABLE, which copies no rows or fewer.

use resq_base::definition::Column;
use resq_base::lexer::tokens;
use resq_base::migrate::can_be_added_default;
use resq_base::objects::{ColumnPart, objects};
use resq_base::quote_if_needed;

use super::{Change, Writer};
use crate::outcome::Result;

/// What follows `ALTER TABLE name`.
pub(super) struct Alteration(String);

impl Alteration {
    pub(super) fn adds_column(&self) -> bool {
        self.0.starts_with("ADD COLUMN")
    }
}

/// Writes the alterations, unless SQLite refuses one or they do not give the wanted table.
pub(super) fn try_in_place(writer: &mut Writer<'_>, change: &Change<'_>) -> Result<bool> {
    let Some(alterations) = statements(change) else {
        return Ok(false);
    };
    let (table, length) = (quote_if_needed(&change.old.name), writer.draft.sql.len());
    writer.connection.execute_batch("SAVEPOINT attempt")?;
    let has_run = (alterations.iter()).all(|sql| {
        writer
            .run(&format!("ALTER TABLE {table} {}", sql.0))
            .is_ok()
    });
    let reached = objects(writer.connection)?;
    let is_reached = has_run
        && change
            .new
            .namesake(&reached)
            .is_some_and(|table| table.is_same_as(change.new));
    if !is_reached {
        writer.connection.execute_batch("ROLLBACK TO attempt")?;
        writer.draft.sql.truncate(length);
    }
    writer.connection.execute_batch("RELEASE attempt")?;
    Ok(is_reached)
}

/// The alterations for `change`, if there are any that would work on a table with rows.
pub(super) fn statements(change: &Change<'_>) -> Option<Vec<Alteration>> {
    let (old, new) = (change.old.parts()?, change.new.parts()?);
    let (kept, gone): (Vec<_>, Vec<_>) = old
        .columns
        .iter()
        .partition(|c| new.column(&c.name).is_some());
    let (matching, added) = new.columns.split_at_checked(kept.len())?;
    let is_alike =
        |(old, new): (&&ColumnPart, &ColumnPart)| old.name == new.name && old.clause == new.clause;
    if change.rewrites_values()
        || old.options != new.options
        || !kept.iter().zip(matching).all(is_alike)
    {
        return None;
    }
    let mut all = Vec::new();
    for constraint in old
        .constraints
        .iter()
        .filter(|c| !new.constraints.contains(c))
    {
        let mut words = tokens(&constraint.sql);
        words.next().filter(|first| first.is_word("CONSTRAINT"))?;
        all.push(format!("DROP CONSTRAINT {}", words.next()?.text));
    }
    for column in added {
        can_be_added(change.new_table.column(&column.name)?, column).then_some(())?;
        all.push(format!("ADD COLUMN {}", column.clause.sql));
    }
    // From the last, since a generated column may rest on an earlier one.
    all.extend(
        gone.iter()
            .rev()
            .map(|column| format!("DROP COLUMN {}", quote_if_needed(&column.name))),
    );
    for (_, column) in kept
        .iter()
        .zip(matching)
        .filter(|(old, new)| old.not_null != new.not_null)
    {
        let verb = if column.not_null { "SET" } else { "DROP" };
        all.push(format!(
            "ALTER COLUMN {} {verb} NOT NULL",
            quote_if_needed(&column.name)
        ));
    }
    let constraints = new
        .constraints
        .iter()
        .filter(|c| !old.constraints.contains(c));
    for constraint in constraints {
        let kind = tokens(&constraint.sql).nth(if constraint.spelling[0] == "constraint" {
            2
        } else {
            0
        })?;
        kind.is_word("CHECK").then_some(())?;
        all.push(format!("ADD {}", constraint.sql));
    }
    Some(all.into_iter().map(Alteration).collect())
}

/// SQLite accepts more than this while a table is empty, as it is here.
fn can_be_added(column: &Column, part: &ColumnPart) -> bool {
    let says = |word: &str| part.clause.spelling.iter().any(|own| own == word);
    let has_value = match &column.default {
        _ if column.generated => !says("stored"),
        Some(default) => can_be_added_default(default),
        None => !column.not_null,
    };
    has_value && !says("unique") && !says("primary")
}
