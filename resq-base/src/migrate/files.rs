//! Which files are migrations, and in what order.

use std::path::Path;
use std::{fs, io};

use super::{Migration, MigrationError, Result};

/// The migrations in `folder`, in the order of their numbers.
pub fn read_folder(folder: &Path) -> Result<Vec<Migration>> {
    let read = |name: String| read_file(&folder.join(&name)).map(|sql| (name, sql));
    let files: Result<Vec<_>> = file_names(folder)?.into_iter().map(read).collect();
    from_files(files?)
}

/// Migrations from file names and their texts, in the order of their numbers.
pub fn from_files(
    files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Result<Vec<Migration>> {
    let mut migrations = Vec::new();
    for (name, sql) in files {
        let file_name = name.into();
        migrations.push(Migration {
            version: version_of(&file_name).map_err(|error| error.in_file(&file_name))?,
            file_name,
            sql: sql.into(),
        });
    }
    migrations.sort_by_key(|migration| migration.version);
    let mut by_number = migrations.chunk_by(|a, b| a.version == b.version);
    if let Some(clash) = by_number.find(|files| files.len() > 1) {
        let names: Vec<_> = clash.iter().map(|m| format!("`{}`", m.file_name)).collect();
        return Err(MigrationError::new(format!(
            "the migrations {} share the number {}; give each a number of its own",
            names.join(" and "),
            clash[0].version
        )));
    }
    Ok(migrations)
}

/// Fails if `folder` holds a migration that is not among those `embedded` in the program. Cargo
/// rebuilds when an embedded file changes, but not when a new one appears.
pub fn refuse_unseen(folder: &Path, embedded: &[Migration]) -> Result<()> {
    let is_unseen = |name: &String| embedded.iter().all(|known| known.file_name != *name);
    match file_names(folder)?.into_iter().find(is_unseen) {
        None => Ok(()),
        Some(name) => Err(MigrationError::new(format!(
            "this migration was added after the program was compiled; touch the source file that \
             calls `migrations!()` and build again. To have Cargo notice new migrations, add a \
             build.rs with `fn main() {{ println!(\"cargo::rerun-if-changed={}\"); }}`",
            folder.file_name().unwrap_or_default().display()
        ))
        .in_file(&folder.join(name).to_string_lossy())),
    }
}

/// The names of the files in `folder` that are meant as migrations, sorted as text.
fn file_names(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in entries(folder)? {
        let path = folder.join(&name);
        if !path.is_dir() {
            names.extend(is_migration(&name).then_some(name));
        } else if version_of(&name).is_ok() && entries(&path)?.iter().any(|n| is_migration(n)) {
            return Err(MigrationError::new(format!(
                "a migration is one file, not a folder; move its SQL to `{name}.sql`"
            ))
            .in_file(&name));
        }
    }
    names.sort();
    Ok(names)
}

/// The text of a migration or a schema file.
pub fn read_file(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| unreadable(path, &error))?;
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        MigrationError::new("the file is not UTF-8; save it as UTF-8")
            .in_file(&path.file_name().unwrap_or_default().to_string_lossy())
            .at_line(valid.split(|byte| *byte == b'\n').count())
    })
}

fn entries(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| entry.map(name)).collect())
        .map_err(|error| unreadable(folder, &error))
}

fn unreadable(path: &Path, error: &io::Error) -> MigrationError {
    MigrationError::new(format!("cannot read `{}`: {error}", path.display()))
}

fn is_migration(file_name: &str) -> bool {
    let name = file_name.to_ascii_lowercase();
    // Editors' locks and backups, and the `._` files of macOS.
    let is_dropping = name.starts_with(['.', '#', '~']);
    name.ends_with(".sql") && !name.ends_with(".down.sql") && !is_dropping
}

fn version_of(file_name: &str) -> Result<i64> {
    let rest = file_name.trim_start_matches(|c: char| c.is_ascii_digit());
    match &file_name[..file_name.len() - rest.len()] {
        "" => Err(MigrationError::new(
            "a migration's name starts with its number, as in `0001_users.sql`; \
             rename this file or move it out of the migrations folder",
        )),
        digits => digits.parse().map_err(|_| {
            MigrationError::new(format!("a migration's number is at most {}", i64::MAX))
        }),
    }
}
