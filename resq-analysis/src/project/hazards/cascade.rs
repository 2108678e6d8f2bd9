//! Statements that count on a foreign key's action while foreign keys are off, or set one off
//! while they are on.

use std::ops::Range;

use resq_base::lexer::Token;
use resq_base::migrate::{Action, Statement};
use resq_base::{definition, quote_if_needed};
use rusqlite::Connection;

use super::{Inspection, has_word, key, mentions};
use crate::warning::{Warning, WarningKind};

/// One column of a foreign key that acts on its table when the parent changes.
struct Reference {
    child: String,
    column: String,
    parent_column: String,
    /// `CASCADE`, `SET NULL` or `SET DEFAULT`.
    action: String,
    is_composite: bool,
}

pub(super) fn is_on(connection: &Connection) -> bool {
    connection.pragma_query_value(None, "foreign_keys", |row| row.get(0)) == Ok(true)
}

/// Judges a DELETE from `table`, or an UPDATE of its columns `assigned`.
pub(super) fn check(
    inspection: &Inspection,
    connection: &Connection,
    statement: Statement<'_>,
    table: Token<'_>,
    assigned: Option<&[String]>,
) -> Option<Warning> {
    let parent = key(&table);
    if is_on(connection) || !inspection.may_have_rows(&parent) {
        return None;
    }
    let event = if assigned.is_some() {
        "UPDATE"
    } else {
        "DELETE"
    };
    let reference = (references(connection, &parent, event).ok()?.into_iter())
        .filter(|r| {
            assigned.is_none_or(|columns| columns.contains(&r.parent_column.to_lowercase()))
        })
        .find(|r| !is_seen_to(inspection, connection, statement, &parent, &r.child))?;
    let Reference { child, action, .. } = &reference;
    let reason = format!(
        "foreign keys are off in a migration, so `ON {event} {action}` will not reach `{child}`, \
         and this migration will fail wherever a row there refers to one of these"
    );
    let mut fix = match &inspection.cascade_setting {
        Some(setting) => format!("{setting}; or change `{child}` in this migration too"),
        None => format!("change `{child}` in this migration too"),
    };
    if event == "DELETE"
        && let Some(sql) = by_hand(connection, &[&table.unquoted()])
    {
        fix += &format!(", after this statement:{sql}");
    }
    let at = statement.start..statement.start + table.range().end;
    Some(inspection.warning(WarningKind::MissingCascade, at, reason, fix))
}

/// Statements that do what the ON DELETE actions would, after a delete from the last table of
/// `chain`. There are none where that takes more than one statement for each key.
fn by_hand(connection: &Connection, chain: &[&str]) -> Option<String> {
    let (parent, mut sql) = (chain.last()?, String::new());
    for reference in references(connection, parent, "DELETE").ok()? {
        let Reference {
            child,
            column,
            parent_column,
            ..
        } = &reference;
        let [table, column, target, parent] =
            [&**child, column, parent_column, parent].map(quote_if_needed);
        let orphans = format!("WHERE {column} NOT IN (SELECT {target} FROM {parent});");
        let is_cycle = chain.iter().any(|table| table.eq_ignore_ascii_case(child));
        sql += &match reference.action.as_str() {
            _ if reference.is_composite => return None,
            "SET NULL" => format!("\nUPDATE {table} SET {column} = NULL {orphans}"),
            "CASCADE" if !is_cycle => {
                let further = by_hand(connection, &[chain, &[child]].concat())?;
                format!("\nDELETE FROM {table} {orphans}{further}")
            }
            _ => return None,
        };
    }
    Some(sql)
}

/// Judges a DROP TABLE. With foreign keys on, it first deletes every row.
pub(super) fn check_drop(
    inspection: &Inspection,
    connection: &Connection,
    table: &Token<'_>,
    at: Range<usize>,
) -> Option<Warning> {
    let parent = is_on(connection).then(|| key(table))?;
    let is_dropped = |child: &str| {
        (inspection.actions())
            .any(|a| matches!(a, Action::DropTable(name) if key(&name) == child.to_lowercase()))
    };
    let Reference { child, action, .. } = (references(connection, &parent, "DELETE").ok()?)
        .into_iter()
        .find(|r| inspection.may_have_rows(&r.child.to_lowercase()) && !is_dropped(&r.child))?;
    let reason = format!(
        "foreign keys are on here, so dropping `{parent}` sets off `ON DELETE {action}` for every \
         row of `{child}` that refers to it"
    );
    let fix = "drop it in a migration that runs with foreign keys off, as they are by default";
    Some(inspection.warning(WarningKind::LostData, at, reason, fix.to_owned()))
}

/// Whether the migration shows that its author has thought of `child`, or need not.
fn is_seen_to(
    inspection: &Inspection,
    connection: &Connection,
    statement: Statement<'_>,
    parent: &str,
    child: &str,
) -> bool {
    let child = child.to_ascii_lowercase();
    let writes = inspection.actions().filter(|action| {
        matches!(action, Action::Delete(t) | Action::Update(t) | Action::DropTable(t) if key(t) == child)
    });
    if child == parent {
        let empties = matches!(Action::of(statement.sql), Action::Delete(_))
            && !has_word(statement.sql, "WHERE");
        return empties || writes.count() > 1 || has_word(statement.sql, "RECURSIVE");
    }
    let triggers = definition::triggers(connection, "main").unwrap_or_default();
    !inspection.may_have_rows(&child)
        || writes.count() > 0
        || mentions(statement.sql, &child)
        || (triggers.iter())
            .any(|t| t.table.eq_ignore_ascii_case(parent) && mentions(&t.sql, &child))
}

/// The references to `parent` that act on `event`, which is DELETE or UPDATE.
fn references(on: &Connection, parent: &str, event: &str) -> rusqlite::Result<Vec<Reference>> {
    let mut statement = on.prepare(
        r#"SELECT * FROM (
               SELECT child.name, key."from",
                      ifnull(key."to", (SELECT name FROM pragma_table_info(?1) WHERE pk = key.seq + 1)),
                      iif(?2 = 'DELETE', key.on_delete, key.on_update) AS action,
                      count(*) OVER (PARTITION BY child.name, key.id) > 1
               FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) AS key
               WHERE child.type = 'table' AND key."table" = ?1 COLLATE NOCASE)
           WHERE action NOT IN ('NO ACTION', 'RESTRICT')"#,
    )?;
    let read = |row: &rusqlite::Row<'_>| {
        let (child, column, parent_column, action, is_composite) = row.try_into()?;
        Ok(Reference {
            child,
            column,
            parent_column,
            action,
            is_composite,
        })
    };
    statement.query_map([parent, event], read)?.collect()
}
