//! `resq new`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use resq_analysis::Project;
use resq_base::migrate::{self, Migration, Naming};
use serde_json::json;

use super::migrations_of;
use crate::arguments::New;
use crate::diff::{self, Draft};
use crate::outcome::{Context, Exit, Failure, Outcome, Result};

/// The number of the first migration of the year 2000, when numbers are times.
const FIRST_TIMESTAMP: i64 = 20_000_101_000_000;

pub fn run(root: &Path, schema_name: Option<&str>, request: &New) -> Result<Outcome> {
    let name = file_stem(&request.name)?;
    let project = Project::load(root, schema_name)?;
    let (folder, migrations) = match project.is_absent() {
        true => (root.join("migrations"), &[][..]),
        false => migrations_of(&project).map(|(folder, all)| (folder.to_owned(), all))?,
    };
    let Draft { sql, mut notes } = match &request.wanted {
        Some(path) => match generate(&project, path, request)
            .map_err(|failure| mention_earlier_try(failure, migrations, &name))?
        {
            Draft { sql, notes } if sql.is_empty() => {
                let line = format!(
                    "The migrations already give the schema in `{}`.",
                    path.display()
                );
                let json = json!({ "path": null, "sql": sql, "notes": notes });
                let notes = notes.iter().map(|note| format!("note: {note}"));
                return Ok(Outcome::new([line].into_iter().chain(notes), json));
            }
            draft => draft,
        },
        None => Draft::default(),
    };
    let path = folder.join(next_file_name(migrations.last(), &name, now()?)?);
    let first_line = if request.is_dry_run {
        sql.trim_end().to_owned()
    } else {
        write(&path, &sql).context(format_args!("cannot write `{}`", path.display()))?;
        for note in notes.iter_mut().filter(|note| note.contains("`--fill ")) {
            let path = shown(&path);
            *note += &format!(". Delete `{}` first, then run this again", path.display());
        }
        notes.extend(next_build(root, schema_name, &path));
        notes.extend(alert_cargo(root, &folder, migrations));
        format!("Created {}", shown(&path).display())
    };
    // As comments, so that the output of a dry run is SQL.
    let marker = if request.is_dry_run { "-- " } else { "" };
    let lines = notes.iter().map(|note| format!("{marker}note: {note}"));
    let json = json!({ "path": shown(&path).to_string_lossy(), "sql": sql, "notes": notes });
    Ok(Outcome::new([first_line].into_iter().chain(lines), json))
}

fn generate(project: &Project, wanted: &Path, request: &New) -> Result<Draft> {
    if !wanted.is_file() {
        return Err(Failure::new(format!(
            "there is no file `{}`",
            wanted.display()
        )));
    }
    let connection = project.connection_to_file(wanted)?;
    refuse_skipping(wanted)?;
    diff::generate(
        &project.scratch_connection()?,
        &connection,
        &request.instructions,
    )
}

/// Options that suited the schema before a migration of this `name` was saved no longer do.
fn mention_earlier_try(mut failure: Failure, migrations: &[Migration], name: &str) -> Failure {
    let has_name = |file: &&String| {
        let stem = file.trim_end_matches(".sql").trim_end_matches("/up");
        let start = stem.trim_end_matches(".up").strip_suffix(name);
        start.is_some_and(|start| start.ends_with(['_', '-']))
    };
    let last = migrations.last().map(|last| &last.file_name);
    if let Some(file) = last
        .filter(has_name)
        .filter(|_| failure.exit == Exit::Usage)
    {
        failure.message += &format!(
            "\n`{file}` is already part of today's schema. To write it again, delete it first, \
             unless a database has had it."
        );
    }
    failure
}

/// What a remark has skipped would seem to be unwanted.
fn refuse_skipping(wanted: &Path) -> Result<()> {
    let sql = migrate::read_file(wanted)?;
    let Some(marker) = migrate::doubtful_downs(&sql).into_iter().next() else {
        return Ok(());
    };
    let line = migrate::runnable_text(&sql)?[..marker.end].lines().count();
    Err(Failure::new(format!(
        "`{}`, line {line}: `-- Down` starts a down section, so the SQL after it would be \
         skipped; reword that comment",
        wanted.display()
    )))
}

/// What the next build will say because of the new migration at `path`.
fn next_build(root: &Path, schema_name: Option<&str>, path: &Path) -> Vec<String> {
    match Project::load(root, schema_name) {
        Ok(project) => (project.warnings().iter())
            .filter(|report| (report.location.iter()).any(|(file, _)| root.join(file) == path))
            .map(|report| format!("the compiler will warn that {report}"))
            .collect(),
        Err(error) => vec![format!("before the next build, mend this: {error}")],
    }
}

/// `name` as every file system and every migration tool accepts it.
fn file_stem(name: &str) -> Result<String> {
    let name = name.strip_suffix(".sql").unwrap_or(name);
    let words: Vec<_> = (name.split(|c: char| !c.is_alphanumeric()))
        .filter(|w| !w.is_empty())
        .collect();
    if words.is_empty() {
        return Err(Failure::usage(
            "a migration's name needs a letter or a digit",
        ));
    }
    Ok(words.join("_"))
}

/// The time in UTC, as `20260131093000`.
fn now() -> Result<i64> {
    let sql = "SELECT CAST(strftime('%Y%m%d%H%M%S') AS INTEGER)";
    Ok(rusqlite::Connection::open_in_memory()?.query_row(sql, [], |row| row.get(0))?)
}

/// The path in the migrations folder for the migration after `last`, in the style of that one.
fn next_file_name(last: Option<&Migration>, name: &str, now: i64) -> Result<String> {
    let Some(last) = last else {
        return Ok(format!("0001_{name}.sql"));
    };
    let (number, _) = last.rank();
    let next = (number.checked_add(1))
        .ok_or_else(|| Failure::new("the last migration has the highest number there is"))?;
    let is_timestamp = (FIRST_TIMESTAMP..FIRST_TIMESTAMP * 5).contains(&number);
    let next = if is_timestamp { next.max(now) } else { next };
    let old_name = &last.file_name;
    let after_digits = old_name.trim_start_matches(|c: char| c.is_ascii_digit());
    let width = old_name.len() - after_digits.len();
    let separator = if after_digits.starts_with('-') {
        '-'
    } else {
        '_'
    };
    Ok(match Naming::of(old_name) {
        Naming::Refinery => format!("V{next}__{name}.sql"),
        Naming::Folder if is_timestamp => {
            let digits = next.to_string();
            let [year, month, day, time] = [0..4, 4..6, 6..8, 8..14].map(|part| &digits[part]);
            format!("{year}-{month}-{day}-{time}_{name}/up.sql")
        }
        // After a dash, a name that is a number would be read as more of the version.
        Naming::Folder if name.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("{next:0width$}_{name}/up.sql")
        }
        Naming::Folder => format!("{next:0width$}{separator}{name}/up.sql"),
        Naming::Plain if old_name.ends_with(".up.sql") => {
            format!("{next:0width$}{separator}{name}.up.sql")
        }
        Naming::Plain => format!("{next:0width$}{separator}{name}.sql"),
    })
}

fn write(path: &Path, sql: &str) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let written = File::create_new(path)?.write_all(sql.as_bytes());
    // Half a migration might still run.
    written.inspect_err(|_| _ = fs::remove_file(path))
}

/// Cargo watches the files that the macros read last time, not their folder, so one of those is
/// marked as changed. Gives a note if other checkouts need more.
fn alert_cargo(root: &Path, folder: &Path, earlier: &[Migration]) -> Option<String> {
    let watched = match earlier.last() {
        Some(last) => vec![folder.join(&last.file_name)],
        None => ["src/lib.rs", "src/main.rs"]
            .map(|name| root.join(name))
            .into(),
    };
    for path in watched {
        // If this fails, a debug build still refuses to run without the new migration.
        _ = (File::options().write(true).open(path))
            .and_then(|file| file.set_modified(SystemTime::now()));
    }
    let needs_script = root.join("Cargo.toml").exists() && !root.join("build.rs").exists();
    needs_script.then(|| {
        format!(
            "the next build here will see it. So that other checkouts do too, add a build.rs with \
             `fn main() {{ println!(\"cargo::rerun-if-changed={}\"); }}`",
            folder.strip_prefix(root).unwrap_or(folder).display()
        )
    })
}

/// `path` from the current folder, if it is below that.
fn shown(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}

#[cfg(test)]
mod tests {
    use resq_base::migrate::from_files;

    use super::*;

    #[test]
    fn the_next_name_follows_the_last_and_sorts_after_it() {
        for (last, next) in [
            ("0009_a.sql", "0010_b.sql"),
            ("9-a.up.sql", "10-b.up.sql"),
            ("20240101000000_a.sql", "20260131093000_b.sql"),
            ("20260131093000_a.sql", "20260131093001_b.sql"),
            (
                "2024-01-01-000000-0001_a/up.sql",
                "2026-01-31-093000_b/up.sql",
            ),
            ("01-a/up.sql", "02-b/up.sql"),
            ("old/V7__a.sql", "V8__b.sql"),
        ] {
            let before = from_files([(last, "")]).unwrap();
            assert_eq!(
                next_file_name(before.last(), "b", 20260131093000).unwrap(),
                next
            );
            let after = from_files([(next, ""), (last, "")]).unwrap();
            assert_eq!(after[1].file_name, next);
        }
    }
}
