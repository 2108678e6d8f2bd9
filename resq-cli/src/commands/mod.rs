//! The commands, and the project that they work on.

mod check;
mod migrate;
mod new;
mod status;

use std::path::{Path, PathBuf};

use resq_analysis::Project;
use resq_base::migrate::{Migration, Policy};
use resq_base::objects::{Object, objects};
use rusqlite::Connection;
use serde_json::json;

use crate::arguments::{Command, Invocation};
use crate::outcome::{Context, Failure, Outcome, Result};

/// As long as the library waits for another process's lock.
const BUSY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

pub fn run(invocation: Invocation) -> Result<Outcome> {
    let schema_name = invocation.schema.as_deref();
    let root = || {
        invocation
            .project
            .clone()
            .map_or_else(nearest_project, existing_folder)
    };
    let project = || load(&root()?, schema_name);
    match &invocation.command {
        Command::Print(text) => Ok(Outcome::new(
            [text.trim_end().to_owned()],
            json!({ "text": text }),
        )),
        Command::New(request) => new::run(&root()?, schema_name, request),
        Command::Schema => schema(&*project()?),
        Command::Status { file, policy } => status::run(&*project()?, file, policy),
        Command::Migrate {
            file,
            policy,
            is_trial,
        } => migrate::run(&*project()?, file, policy, *is_trial),
        Command::Check { file } => check::run(&*project()?, file),
    }
}

fn nearest_project() -> Result<PathBuf> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    let is_project = |folder: &&Path| {
        (["resq.toml", "Cargo.toml", "migrations"].iter()).any(|name| folder.join(name).exists())
    };
    let found = here.ancestors().find(is_project).map(Path::to_owned);
    found.ok_or_else(|| {
        Failure::new(
            "found no resq.toml, Cargo.toml or migrations folder here or above; run this in your \
             crate, or pass `--project FOLDER`",
        )
    })
}

fn existing_folder(folder: PathBuf) -> Result<PathBuf> {
    match folder.is_dir() {
        true => Ok(folder),
        false => Err(Failure::new(format!(
            "`{}` is not a folder",
            folder.display()
        ))),
    }
}

fn load(root: &Path, schema_name: Option<&str>) -> Result<std::sync::Arc<Project>> {
    let project = Project::load(root, schema_name)?;
    if project.is_absent() {
        return Err(Failure::new(format!(
            "`{}` has no migrations folder, and its resq.toml names no schema; start one with \
             `resq new NAME`, or pass `--project FOLDER` or `--schema NAME`",
            root.display()
        )));
    }
    Ok(project)
}

fn migrations_of(project: &Project) -> Result<(&Path, &[Migration])> {
    project.migrations().ok_or_else(|| {
        Failure::new(
            "this schema comes from a file, not from migrations; set `migrations = \"path\"` in \
             resq.toml, or pick another with `--schema NAME`",
        )
    })
}

/// The project's migrations, if they have the versions that `policy` names.
fn migrations_for<'a>(project: &'a Project, policy: &Policy) -> Result<&'a [Migration]> {
    let (_, migrations) = migrations_of(project)?;
    for (option, version) in [("--up-to", policy.up_to), ("--baseline", policy.baseline)] {
        let is_unknown = |v: &i64| *v != 0 && migrations.iter().all(|known| known.version != *v);
        if let Some(version) = version.filter(is_unknown) {
            return Err(Failure::usage(format!(
                "`{option}` is {version}, but no migration has that number"
            )));
        }
    }
    Ok(migrations)
}

/// Opens a database that must stay as it is, with no files left beside it.
fn open_to_read(file: &Path) -> Result<Connection> {
    let open = || {
        if !file.is_file() {
            return Err(Failure::new("there is no such file"));
        }
        let connection = resq_analysis::open_untouched(file)?;
        prepare(&connection).map(|()| connection)
    };
    open().context(format_args!("cannot read `{}`", file.display()))
}

/// Gives a connection what the library gives each of its own, and sees that the file is a database.
fn prepare(connection: &Connection) -> Result<()> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    resq_base::math::register(connection)?;
    Ok(connection.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 0")?)
}

fn schema(project: &Project) -> Result<Outcome> {
    let mut all = objects(&project.connection())?;
    // Each table is followed by its indexes.
    let tables: Vec<_> = all
        .iter()
        .map(|object| object.name.to_lowercase())
        .collect();
    all.sort_by_key(|object| match object.kind.as_str() {
        "table" | "index" => tables
            .iter()
            .position(|name| *name == object.table.to_lowercase()),
        _ => Some(usize::MAX),
    });
    let statement = |(position, object): (usize, &Object)| {
        let gap = if position == 0 || object.kind == "index" {
            ""
        } else {
            "\n"
        };
        format!("{gap}{}", crate::diff::terminated(&object.sql))
    };
    let describe =
        |Object {
             kind,
             name,
             table,
             sql,
         }: &Object| { json!({ "kind": kind, "name": name, "table": table, "sql": sql }) };
    let json = json!({ "objects": all.iter().map(describe).collect::<Vec<_>>() });
    Ok(Outcome::new(all.iter().enumerate().map(statement), json))
}
