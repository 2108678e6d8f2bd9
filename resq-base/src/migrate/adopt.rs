//! Databases that have tables but no history.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use super::history::Origin;
use super::plan::count_up_to;
use super::script::Script;
use super::{Migration, MigrationError, Policy, Result, is_bookkeeping, run_unrecorded};
use crate::StatementKind;

/// The names of the columns of each table, all in lower case.
type Outline = BTreeMap<String, BTreeSet<String>>;

/// How many of `migrations` a database with no history has in effect had, and what says so.
pub(super) fn already_applied(
    connection: &Connection,
    migrations: &[Migration],
    policy: &Policy,
) -> Result<(usize, Origin)> {
    let tables = table_names(connection)?;
    if tables.is_empty() {
        return Ok((0, Origin::Baseline));
    }
    let user_version = user_version(connection)?;
    if policy.baseline_from_user_version && user_version > 0 {
        check_user_version(connection, migrations, user_version)?;
        return Ok((user_version, Origin::UserVersion));
    }
    let Some(count) = count_up_to(migrations, policy.baseline, "the baseline")? else {
        for migration in migrations {
            if let Some(error) = replaced_table(&tables, migration)? {
                let advice = way_to_adopt(connection, migrations, policy)?;
                return Err(error.with_advice(&advice));
            }
        }
        // A program may keep a number of its own there, and must still open its users' files.
        if policy.is_command {
            refuse_repeating(connection, migrations, user_version, policy)?;
        }
        return Ok((0, Origin::Baseline));
    };
    // A wrong baseline would be recorded for good, so the database must have what it implies.
    match first_missing(connection, &migrations[..count])? {
        None => Ok((count, Origin::Baseline)),
        Some(missing) => Err(MigrationError::new(format!(
            "the database cannot be adopted at baseline {}: it has no {missing}, which the \
             migrations up to there create; {}",
            policy.baseline.unwrap_or_default(),
            way_to_adopt(connection, migrations, policy)?
        ))),
    }
}

/// The program's tables, in lower case: not those that SQLite or a tool keeps for itself.
pub fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT lower(name) FROM main.sqlite_schema WHERE type = 'table'";
    let mut statement = connection.prepare(sql)?;
    let mut names: Vec<String> =
        (statement.query_map([], |row| row.get(0))?).collect::<Result<_, _>>()?;
    names.retain(|name| !is_bookkeeping(name));
    Ok(names)
}

fn user_version(connection: &Connection) -> rusqlite::Result<usize> {
    let version: i64 = connection.query_row("PRAGMA main.user_version", [], |row| row.get(0))?;
    Ok(usize::try_from(version).unwrap_or(0))
}

fn check_user_version(on: &Connection, migrations: &[Migration], count: usize) -> Result<()> {
    let fault = match migrations.get(..count) {
        None => format!(
            "the program has only {} migration(s); a newer version of it has opened the database",
            migrations.len()
        ),
        Some(adopted) => match first_missing(on, adopted)? {
            None => return Ok(()),
            Some(missing) => format!(
                "it has no {missing}, which the first {count} migration(s) create; each version \
                 needs exactly one file"
            ),
        },
    };
    Err(MigrationError::new(format!(
        "the database's `user_version` is {count}, but {fault}"
    )))
}

/// A script that starts afresh with `DROP TABLE IF EXISTS` would succeed, and lose every row.
fn replaced_table(tables: &[String], migration: &Migration) -> Result<Option<MigrationError>> {
    let script = Script::of(migration).map_err(|error| error.in_file(&migration.file_name))?;
    Ok(script.statements().find_map(|statement| {
        let table = (statement.created_table())
            .or_else(|| statement.dropped_table())
            .filter(|table| tables.contains(&table.to_ascii_lowercase()))?;
        let message =
            format!("the database already has the table `{table}`, but no migration history");
        let error = MigrationError::new(message).in_file(&migration.file_name);
        Some(error.at_line(script.line_at(statement.start)))
    }))
}

/// Migrations that say IF NOT EXISTS would run again without complaint, and so would a change of
/// rows among them, although `user_version` counts it as done.
fn refuse_repeating(
    on: &Connection,
    migrations: &[Migration],
    count: usize,
    policy: &Policy,
) -> Result<()> {
    let counted = migrations.get(..count).unwrap_or_default();
    let changes_rows = |migration: &&Migration| {
        Script::of(migration).is_ok_and(|script| {
            (script.statements()).any(|statement| StatementKind::of(statement.sql).changes_rows())
        })
    };
    match counted.iter().find(changes_rows) {
        Some(migration) if first_missing(on, counted)?.is_none() => {
            Err(MigrationError::new(format!(
                "this migration changes rows, and may have done so already: the database has no \
             migration history, but its `user_version` is {count}; if that counts its migrations, \
             {}, or to run them all, {}",
                policy.how_to("baseline_from_user_version", &[]),
                policy.how_to("baseline", &[&0])
            ))
            .in_file(&migration.file_name))
        }
        _ => Ok(()),
    }
}

/// The setting that would adopt this database, as far as its tables and columns tell.
fn way_to_adopt(on: &Connection, migrations: &[Migration], policy: &Policy) -> Result<String> {
    let (model, found) = (empty_model()?, outline(on)?);
    let mut fitting = Vec::new();
    for (position, migration) in migrations.iter().enumerate() {
        if run_unrecorded(&model, migration).is_err() {
            break;
        }
        fitting.extend((outline(&model)? == found).then_some(position));
    }
    let version = user_version(on)?;
    if version > 0 && fitting.contains(&(version - 1)) {
        return Ok(format!(
            "its `user_version` is {version}: if that counts its migrations, {}",
            policy.how_to("baseline_from_user_version", &[])
        ));
    }
    let baseline = |number: &dyn std::fmt::Display| policy.how_to("baseline", &[number]);
    let versions: Vec<_> = (fitting.iter().map(|at| migrations[*at].version.to_string())).collect();
    Ok(match &versions[..] {
        [only] => format!(
            "its tables and columns are those after migration {only}, so to adopt it, {}",
            baseline(only)
        ),
        [] => format!(
            "to adopt it, {}, where n is the last migration that its schema includes",
            baseline(&"n")
        ),
        several => format!(
            "to adopt it, {}, where n is the last migration that it has had; its tables and \
             columns fit {}, and the wrong one would repeat or skip a change of rows",
            baseline(&"n"),
            several.join(" or ")
        ),
    })
}

/// A table or column that `adopted` create and the database lacks.
pub(super) fn first_missing<'a>(
    connection: &Connection,
    adopted: impl IntoIterator<Item = &'a Migration>,
) -> Result<Option<String>> {
    let model = empty_model()?;
    if (adopted.into_iter()).any(|migration| run_unrecorded(&model, migration).is_err()) {
        // They need the program's own functions or extensions, so there is nothing to compare.
        return Ok(None);
    }
    for (table, expected) in outline(&model)? {
        let found = columns(connection, &table)?;
        match expected.difference(&found).next() {
            None => {}
            Some(_) if found.is_empty() => return Ok(Some(format!("table `{table}`"))),
            Some(column) => return Ok(Some(format!("column `{column}` in `{table}`"))),
        }
    }
    Ok(None)
}

fn empty_model() -> rusqlite::Result<Connection> {
    let model = Connection::open_in_memory()?;
    crate::math::register(&model).map(|()| model)
}

fn outline(connection: &Connection) -> rusqlite::Result<Outline> {
    // A virtual table whose module is missing has no columns to tell.
    let describe = |table: String| {
        let columns = columns(connection, &table).unwrap_or_default();
        (table, columns)
    };
    Ok(table_names(connection)?.into_iter().map(describe).collect())
}

pub(super) fn columns(connection: &Connection, table: &str) -> rusqlite::Result<BTreeSet<String>> {
    let sql = "SELECT lower(name) FROM pragma_table_xinfo(?1, 'main')";
    let mut statement = connection.prepare(sql)?;
    statement.query_map([table], |row| row.get(0))?.collect()
}
