//! Pins compile errors, and compiles the fixes that they suggest.
//!
//! A case is a file `FOLDER/CASE.rs`. After a deliberate change, run with `TRYBUILD=overwrite`. To
//! run some cases only, add `-- each_mistake trybuild=PART_OF_THE_PATH`.

mod fixes;

use std::path::{Path, PathBuf};
use std::{fs, io};

#[test]
#[rustversion::attr(
    not(stable(1.95)),
    ignore = "rustc words its part of each error differently from release to release"
)]
fn each_mistake_gives_its_error() {
    share_schemas().unwrap();
    let tests = trybuild::TestCases::new();
    for case in cases() {
        tests.compile_fail(case);
    }
}

#[test]
fn each_case_that_suggests_a_fix_has_one_that_compiles() {
    let lacks_fix = |case: &PathBuf| {
        let error = fs::read_to_string(case.with_extension("stderr")).unwrap_or_default();
        let folder = case.parent().unwrap().file_name().unwrap();
        let fixes = Path::new("tests/ui/fixes").join(folder);
        let fixes = fs::read_to_string(fixes.with_extension("rs")).unwrap_or_default();
        let function = format!("fn {}(", case.file_stem().unwrap().display());
        error.lines().any(is_suggestion) && !fixes.contains(&function)
    };
    let missing: Vec<_> = cases().into_iter().filter(lacks_fix).collect();
    assert!(
        missing.is_empty(),
        "write a function named after each of these in tests/ui/fixes/FOLDER.rs: {missing:#?}"
    );
}

/// resq gives a fix after a semicolon, on a line of help, or in a note of its own.
fn is_suggestion(line: &str) -> bool {
    let rustc_notes = ["this error", "required", "expected", "the matched"];
    match line.trim_start().strip_prefix("= note: ") {
        Some(note) => !rustc_notes.iter().any(|start| note.starts_with(start)),
        None if line.starts_with("error") => line.contains("; "),
        None => line.starts_with(' ') && line.trim_start().starts_with("help: "),
    }
}

fn cases() -> Vec<PathBuf> {
    let entries = |folder: PathBuf| {
        let entries = fs::read_dir(folder).unwrap();
        entries.map(|entry| entry.unwrap().path())
    };
    let mut cases: Vec<_> = entries("tests/ui".into())
        .filter(|path| path.is_dir() && !path.ends_with("fixes"))
        .flat_map(entries)
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect();
    cases.sort();
    cases
}

/// trybuild compiles the cases in a crate of its own, which is where the macros look for schemas.
fn share_schemas() -> io::Result<()> {
    let from = Path::new(env!("CARGO_MANIFEST_DIR"));
    let to = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tests/trybuild/resq");
    for folder in ["migrations", "tests"] {
        if to.join(folder).exists() {
            fs::remove_dir_all(to.join(folder))?;
        }
        copy_sql(&from.join(folder), &to.join(folder))?;
    }
    fs::copy(from.join("resq.toml"), to.join("resq.toml")).map(drop)
}

fn copy_sql(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy_sql(&from, &to)?;
        } else if from.extension().is_some_and(|extension| extension == "sql") {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
