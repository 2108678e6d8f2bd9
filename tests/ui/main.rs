//! Pins compile errors. After a deliberate change, run with `TRYBUILD=overwrite`.

use std::path::Path;
use std::{fs, io};

#[test]
fn each_mistake_gives_its_error() {
    share_schemas().unwrap();
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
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
