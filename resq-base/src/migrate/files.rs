//! Which files are migrations, and in what order.

use std::path::Path;
use std::{fs, io};

use super::naming::{Naming, UP_FILE, version_of};
use super::{Migration, MigrationError, Result};

/// The migrations in `folder`, in the order of their numbers.
pub fn read_folder(folder: &Path) -> Result<Vec<Migration>> {
    let read = |name: String| match read_file(&folder.join(&name)) {
        Ok(sql) => Ok((name, sql)),
        Err(error) => Err(error.renamed(&name)),
    };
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
            with_foreign_keys: false,
            without_transaction: false,
        });
    }
    migrations.sort_by_cached_key(Migration::rank);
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

/// The paths in `folder` of the files that are meant as migrations, sorted as text.
fn file_names(folder: &Path) -> Result<Vec<String>> {
    let (mut names, mut other_folders) = (Vec::new(), Vec::new());
    for name in entries(folder)? {
        let path = folder.join(&name);
        if !path.is_dir() {
            names.extend(is_migration(&name).then_some(name));
        } else if name.starts_with(|c: char| c.is_ascii_digit()) {
            names.extend(file_of_folder(&name, &entries(&path)?)?);
        } else {
            other_folders.push(name);
        }
    }
    // refinery also looks in the folders below. For other projects those are archives.
    if names.is_empty() || names.iter().any(|name| is_refinerys(name)) {
        refuse_rust(&entries(folder)?)?;
        for name in other_folders {
            add_refinery_files(folder, &name, &mut names)?;
        }
    }
    names.sort();
    Ok(names)
}

/// The migration in the numbered folder `name`, which holds `files`.
fn file_of_folder(name: &str, files: &[String]) -> Result<Option<String>> {
    if let Some(up) = files.iter().find(|file| file.eq_ignore_ascii_case(UP_FILE)) {
        return Ok(Some(format!("{name}/{up}")));
    }
    if !files.iter().any(|file| is_migration(file)) {
        return Ok(None);
    }
    Err(MigrationError::new(format!(
        "a migration is one file, not a folder of them; move its SQL to `{name}.sql`, or to \
         `{name}/{UP_FILE}`"
    ))
    .in_file(name))
}

fn add_refinery_files(root: &Path, folder: &str, names: &mut Vec<String>) -> Result<()> {
    if folder.starts_with('.') {
        return Ok(());
    }
    let files = entries(&root.join(folder))?;
    refuse_rust(&files)?;
    for name in files {
        let path = format!("{folder}/{name}");
        // As in refinery, a link to a folder is not followed.
        if fs::symlink_metadata(root.join(&path)).is_ok_and(|entry| entry.is_dir()) {
            add_refinery_files(root, &path, names)?;
        } else if is_refinerys(&name) && is_migration(&name) {
            names.push(path);
        }
    }
    Ok(())
}

/// refinery runs the SQL that such a file returns, so to skip it would leave the schema short.
fn refuse_rust(files: &[String]) -> Result<()> {
    for file in files.iter().filter(|file| is_refinerys(file)) {
        let as_sql = file.strip_suffix(".rs").map(|stem| format!("{stem}.sql"));
        if let Some(as_sql) = as_sql.filter(|name| !files.contains(name)) {
            return Err(MigrationError::new(format!(
                "queries cannot be checked against a migration in Rust; save the SQL that it \
                 returns, byte for byte, as `{as_sql}`"
            ))
            .in_file(file));
        }
    }
    Ok(())
}

fn is_refinerys(path: &str) -> bool {
    Naming::of(path) == Naming::Refinery
}

/// The text of a file that a user wrote, without its byte order mark. That mark may say UTF-16, as
/// it does in what Windows PowerShell writes for `resq schema > schema.sql`.
pub fn read_file(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| unreadable(path, &error))?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let valid = text
        .chars()
        .take_while(|c| *c != char::REPLACEMENT_CHARACTER);
    let message = format!("the file is not {}; save it as UTF-8", encoding.name());
    Err(MigrationError::new(message)
        .in_file(&path.file_name().unwrap_or_default().to_string_lossy())
        .at_line(1 + valid.filter(|c| *c == '\n').count()))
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
