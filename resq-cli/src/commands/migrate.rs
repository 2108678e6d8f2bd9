//! `resq migrate`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use resq_analysis::Project;
use resq_base::definition::{self, TableKind};
use resq_base::migrate::{
    self, Host, Migration, MigrationError, Policy, Statement, is_bookkeeping,
};
use resq_base::objects::objects;
use resq_base::quote_identifier;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::ffi::SQLITE_CONSTRAINT_FOREIGNKEY;
use rusqlite::{Connection, OpenFlags};
use serde_json::json;

use super::{migrations_for, open_to_read, prepare};
use crate::outcome::{Context, Failure, Outcome, Result};
use crate::progress::Progress;

type RowCounts = BTreeMap<String, i64>;

pub fn run(project: &Project, file: &Path, policy: &Policy, is_trial: bool) -> Result<Outcome> {
    let migrations = migrations_for(project, policy)?;
    let mut runner = Runner::new();
    // It outlives the connection, since Windows cannot remove an open file.
    let folder =
        (is_trial.then(tempfile::tempdir).transpose()).context("cannot make a temporary folder")?;
    let connection = match &folder {
        Some(folder) => {
            runner.progress.show(format!("copying {}", file.display()));
            copy(&open_to_read(file)?, &folder.path().join("trial.db"))
                .context("cannot copy the database")?
        }
        None => open(file).context(format_args!("cannot open `{}`", file.display()))?,
    };
    let count_rows = || {
        if is_trial {
            row_counts(&connection)
        } else {
            Ok(RowCounts::new())
        }
    };
    let before = count_rows()?;
    let parts_before = parts(&connection)?;
    runner.progress.show("waiting for the database".to_owned());
    let mut applied = migrate::apply_with(&connection, migrations, policy, &mut runner);
    if applied
        .as_ref()
        .is_err_and(|error| error.sqlite_code() == Some(SQLITE_CONSTRAINT_FOREIGNKEY))
        && runner.is_current_repeatable
    {
        // The reference may have been broken already. Few files have any, so they pay for the search.
        (runner.has_met_broken_reference, runner.current) = (true, None);
        applied = migrate::apply_with(&connection, migrations, policy, &mut runner);
    }
    if let Err(error) = applied {
        return Err(runner.failure(&error, is_trial));
    }
    runner.finish_current();
    let mut outcome = report(&runner.applied, &before, &count_rows()?, is_trial);

    let parts_after = parts(&connection)?;
    let removed: Vec<_> = parts_before.difference(&parts_after).collect();
    let is_applied = |file: &str| {
        runner
            .applied
            .iter()
            .any(|applied| file.ends_with(&format!("/{}", applied.name)))
    };
    let warnings: Vec<_> = (project.warnings().iter())
        .filter(|report| {
            report
                .location
                .as_ref()
                .is_some_and(|(file, _)| is_applied(file))
        })
        .map(ToString::to_string)
        .collect();
    let remarks = (warnings
        .iter()
        .map(|warning| format!("warning: {warning}\n")))
    .chain(
        removed
            .iter()
            .map(|part| format!("removed or renamed: {part}\n")),
    );
    outcome.text.insert_str(0, &remarks.collect::<String>());
    outcome.json["removed"] = json!(removed);
    outcome.json["warnings"] = json!(warnings);
    Ok(outcome)
}

/// Each column, index, view and trigger. A real file can have some that no migration made.
fn parts(connection: &Connection) -> Result<BTreeSet<String>> {
    let mut parts = BTreeSet::new();
    for object in objects(connection)? {
        let name = &object.name;
        match object.parts() {
            Some(table) => parts.extend(
                table
                    .columns
                    .iter()
                    .map(|c| format!("column {name}.{}", c.name)),
            ),
            None => _ = parts.insert(format!("{} {name}", object.kind)),
        }
    }
    Ok(parts)
}

fn open(file: &Path) -> Result<Connection> {
    // An absolute path cannot be taken for `:memory:` or for a URI.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_CREATE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(std::path::absolute(file)?, flags)?;
    prepare(&connection)?;
    Ok(connection)
}

/// Copies one committed state of `source`. The copy is thrown away, so it never waits for the disk.
fn copy(source: &Connection, path: &Path) -> Result<Connection> {
    const EVERY_PAGE: i32 = -1;
    let mut copy = open(path)?;
    copy.execute_batch("PRAGMA synchronous = OFF")?;
    if Backup::new(source, &mut copy)?.step(EVERY_PAGE)? != StepResult::Done {
        return Err(Failure::new("the database is locked"));
    }
    copy.execute_batch("PRAGMA schema_version; PRAGMA journal_mode = DELETE")?;
    Ok(copy)
}

fn row_counts(connection: &Connection) -> Result<RowCounts> {
    let mut counts = RowCounts::new();
    for table in definition::tables(connection, "main")? {
        if table.kind == TableKind::Ordinary && !is_bookkeeping(&table.name) {
            let sql = format!(
                "SELECT count(*) FROM main.{}",
                quote_identifier(&table.name)
            );
            counts.insert(
                table.name,
                connection.query_row(&sql, [], |row| row.get(0))?,
            );
        }
    }
    Ok(counts)
}

fn report(applied: &[Applied], before: &RowCounts, after: &RowCounts, is_trial: bool) -> Outcome {
    let verb = if is_trial { "tried" } else { "applied" };
    let mut lines: Vec<_> = (applied.iter())
        .map(|Applied { name, took, .. }| format!("{verb} {name} in {:.2} s", took.as_secs_f64()))
        .collect();
    let mut changed = Vec::new();
    for table in before
        .keys()
        .chain(after.keys().filter(|t| !before.contains_key(*t)))
    {
        let (old, new) = (before.get(table), after.get(table));
        if old.unwrap_or(&0) != new.unwrap_or(&0) {
            let shown =
                |count: Option<&i64>| count.map_or("no table".into(), |n| format!("{n} row(s)"));
            lines.push(format!(
                "{table}: {} before, {} after",
                shown(old),
                shown(new)
            ));
            changed.push(json!({ "table": table, "before": old, "after": new }));
        }
    }
    lines.push(match (applied.len(), is_trial) {
        (0, _) => "Nothing to apply.".to_owned(),
        (_, true) => "The trial passed. The database was not changed.".to_owned(),
        (count, false) => format!("{count} applied."),
    });
    let describe = |Applied {
                        version,
                        name,
                        took,
                    }: &Applied| {
        json!({ "version": version, "name": name, "seconds": took.as_secs_f64() })
    };
    let applied: Vec<_> = applied.iter().map(describe).collect();
    let row_counts = is_trial.then_some(changed);
    Outcome::new(
        lines,
        json!({ "trial": is_trial, "applied": applied, "row_counts": row_counts }),
    )
}

struct Applied {
    version: i64,
    name: String,
    took: Duration,
}

/// The command's part in applying migrations: it times them and shows where they are.
struct Runner {
    progress: Progress,
    applied: Vec<Applied>,
    /// The migration that is running, and when it began.
    current: Option<(Applied, Instant)>,
    /// Its name and its place among the pending ones.
    label: String,
    /// Whether a failure undoes the whole of it.
    is_current_repeatable: bool,
    has_met_broken_reference: bool,
}

impl Runner {
    fn new() -> Self {
        Self {
            progress: Progress::start(),
            applied: Vec::new(),
            current: None,
            label: String::new(),
            is_current_repeatable: false,
            has_met_broken_reference: false,
        }
    }

    fn finish_current(&mut self) {
        if let Some((migration, began)) = self.current.take() {
            let took = began.elapsed();
            self.applied.push(Applied { took, ..migration });
        }
    }

    fn failure(&self, error: &MigrationError, is_trial: bool) -> Failure {
        let mut message = error.to_string();
        let missing = ["no such function", "no such collation", "no such module"];
        if missing.iter().any(|words| message.contains(words)) {
            message += "; if the program adds it, let the program apply this migration";
        }
        match self.applied.last() {
            _ if is_trial => message += "\nThe trial failed. The database was not changed.",
            Some(last) => {
                message += &format!("\nThe migrations up to `{}` were applied.", last.name)
            }
            None => {}
        }
        Failure::new(message)
    }
}

impl Host for Runner {
    fn presumes_sound_references(&self) -> bool {
        !self.has_met_broken_reference
    }

    fn before_all(
        &mut self,
        connection: &Connection,
        pending: &[&Migration],
    ) -> Result<(), MigrationError> {
        let is_empty = |sql: &str| sql.trim_start_matches('\u{feff}').trim().is_empty();
        if let Some(last) = pending.last().filter(|last| is_empty(&last.sql)) {
            let message = "this migration is still empty, and once it is applied it cannot be \
                           edited; write its SQL, or put a comment in it";
            return Err(MigrationError::new(message).in_file(&last.file_name));
        }
        for (position, migration) in pending.iter().enumerate() {
            if let Some(Err(error)) =
                (migration.steps().first()).map(|name| self.run_step(connection, name))
            {
                let earlier = position.checked_sub(1).map(|at| pending[at].version);
                let way_out =
                    earlier.map(|version| format!(", or stop before it with `--up-to {version}`"));
                let message = format!("{error}{}", way_out.unwrap_or_default());
                return Err(MigrationError::new(message).in_file(&migration.file_name));
            }
        }
        Ok(())
    }

    fn run_step(&mut self, _: &Connection, name: &str) -> Result<(), MigrationError> {
        Err(MigrationError::new(format!(
            "this migration calls the step `{name}`, which is Rust code in the program; let the \
             program apply it"
        )))
    }

    fn before_migration(&mut self, migration: &Migration, done: usize, total: usize) {
        self.finish_current();
        self.is_current_repeatable = migration.is_atomic();
        let (version, name, took) = (
            migration.version,
            migration.file_name.clone(),
            Duration::ZERO,
        );
        self.label = format!("{} of {total}: {name}", done + 1);
        self.progress
            .show(format!("{}, checking foreign keys", self.label));
        self.current = Some((
            Applied {
                version,
                name,
                took,
            },
            Instant::now(),
        ));
    }

    fn before_statement(&mut self, _: &Connection, _: Statement<'_>, line: usize) {
        self.progress.show(format!("{}, line {line}", self.label));
    }

    fn after_statements(&mut self, _: &Connection) {
        self.progress
            .show(format!("{}, checking foreign keys", self.label));
    }
}
