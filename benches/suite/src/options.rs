//! The command line.

use anyhow::{Result, bail, ensure};

const HELP: &str = "\
cargo bench -- [NAME]... [OPTION]...

A NAME selects the lane of that name, or else every default lane whose name contains it.
`chart` runs the lanes of the README's chart and draws it.

--list            Names every lane.
--only CONTENDER  Runs one contender, in the lanes that have it, as for a profiler.
--rounds N        Times N rounds of each lane.
--seconds N       Soaks for N seconds, not 300.";

pub struct Options {
    pub names: Vec<String>,
    pub only: Option<String>,
    pub rounds: Option<usize>,
    pub soak_seconds: u64,
    pub is_listing: bool,
    /// This process runs one lane on one core for its parent, and prints the outcome as JSON.
    pub is_pinned: bool,
}

impl Options {
    pub fn parse(mut arguments: pico_args::Arguments) -> Result<Self> {
        if arguments.contains(["-h", "--help"]) {
            println!("{HELP}");
            std::process::exit(0);
        }
        let mut options = Self {
            names: Vec::new(),
            only: arguments.opt_value_from_str("--only")?,
            rounds: arguments.opt_value_from_str("--rounds")?,
            soak_seconds: arguments.opt_value_from_str("--seconds")?.unwrap_or(300),
            is_listing: arguments.contains("--list"),
            is_pinned: arguments.contains("--pinned"),
        };
        ensure!(options.rounds != Some(0), "`--rounds` must be at least 1");
        ensure!(options.soak_seconds > 0, "`--seconds` must be at least 1");
        while let Some(name) = arguments.opt_free_from_str::<String>()? {
            if name.starts_with('-') {
                bail!("unknown option `{name}`\n\n{HELP}");
            }
            options.names.push(name);
        }
        Ok(options)
    }
}
