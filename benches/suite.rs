//! Hands `cargo bench` over to `benches/suite`, whose own workspace keeps the libraries that resq
//! is compared with out of every other build.

use std::path::Path;
use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/suite/Cargo.toml");
    if !manifest.exists() {
        eprintln!("the benchmarks are in resq's repository, not in its package");
        return Ok(ExitCode::FAILURE);
    }
    let status = Command::new(env!("CARGO"))
        .args(["run", "--release", "--manifest-path"])
        .arg(manifest)
        .arg("--")
        .args(std::env::args().skip(1).filter(|word| word != "--bench"))
        .status()?;
    Ok(ExitCode::from(u8::from(!status.success())))
}
