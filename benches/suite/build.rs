//! Writes the rotation lanes' call sites: one `query!` each, with its own text and the same plan.

use std::fmt::Write;
use std::path::PathBuf;

const STATEMENTS: usize = 500;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=migrations");
    let mut code = String::from("&[\n");
    for n in 0..STATEMENTS {
        let sql = format!("SELECT id, owner, name, score, note FROM items AS t{n} WHERE id = ?1");
        writeln!(code, "({sql:?}, |id| resq::query!(Item, {sql:?}, id)),")?;
    }
    let path = PathBuf::from(std::env::var("OUT_DIR")?).join("rotation.rs");
    Ok(std::fs::write(path, code + "]")?)
}
