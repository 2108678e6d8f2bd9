//! resq's benchmarks. `docs/performance.md` describes the method.

mod chart;
mod clients;
mod data;
mod figures;
mod heap;
mod lanes;
mod machine;
mod options;
mod report;
mod round;
mod statements;
mod statistics;
mod work;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::runtime::Runtime;

use crate::figures::Study;
use crate::lanes::Lane;
use crate::options::Options;
use crate::report::{Figure, Table};

pub struct Bench {
    pub runtime: Runtime,
    pub options: Options,
}

impl Bench {
    pub fn rounds(&self, usual: usize) -> usize {
        self.options.rounds.unwrap_or(usual)
    }

    /// Runs `work` as a task, as a server would, and not on the thread that blocks on the runtime.
    pub fn task<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.runtime.block_on(self.runtime.spawn(work))?
    }
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn main() -> Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains("--occupy") {
        return machine::occupy_cores();
    }
    if let Some(path) = arguments.opt_value_from_str::<_, PathBuf>("--commit-to")? {
        return figures::commit_on_request(&path);
    }
    let options = Options::parse(arguments)?;
    if options.is_pinned {
        machine::pin_to_one_core()?;
    }
    data::stabilize_plans()?;
    let (lanes, studies) = select(&options)?;
    let bench = Bench {
        runtime: Runtime::new()?,
        options,
    };
    if bench.options.is_listing {
        let lanes = lanes.iter().map(|lane| [lane.name, lane.title]);
        let all = lanes.chain(figures::ALL.iter().map(|study| [study.name, study.title]));
        let rows = all.map(|row| row.map(String::from)).collect();
        print!(
            "{}",
            Table {
                header: ["Lane", "Work"],
                rows
            }
        );
    } else if bench.options.is_pinned {
        println!("{}", serde_json::to_string(&lanes[0].run(&bench)?)?);
    } else {
        run(&bench, &lanes, &studies)?;
    }
    Ok(())
}

fn select(options: &Options) -> Result<(Vec<Lane>, Vec<Study>)> {
    let (mut lanes, mut studies) = (lanes::all(), figures::ALL.to_vec());
    let mut known: Vec<_> = lanes.iter().map(|lane| (lane.name, true)).collect();
    known.extend(studies.iter().map(|study| (study.name, study.is_default)));
    let defaults = known
        .iter()
        .filter(|(_, is_default)| *is_default)
        .map(|(name, _)| *name);
    let mut chosen = Vec::new();
    for word in &options.names {
        let before = chosen.len();
        match known.iter().find(|(name, _)| name == word) {
            Some((name, _)) => chosen.push(*name),
            None if word == "chart" => chosen.extend(chart::LANES),
            None => chosen.extend(defaults.clone().filter(|name| name.contains(word))),
        }
        ensure!(
            chosen.len() > before,
            "no lane matches `{word}`; `--list` names them"
        );
    }
    if options.names.is_empty() {
        chosen.extend(defaults);
    }
    lanes.retain(|lane| chosen.contains(&lane.name));
    studies.retain(|study| chosen.contains(&study.name));
    if let Some(only) = &options.only {
        lanes = lanes
            .into_iter()
            .filter_map(|lane| lane.only(only))
            .collect();
        ensure!(!lanes.is_empty(), "no chosen lane has a contender `{only}`");
        studies.clear();
    }
    Ok((lanes, studies))
}

fn run(bench: &Bench, lanes: &[Lane], studies: &[Study]) -> Result<()> {
    let (sqlite, cores) = (rusqlite::version(), machine::cores());
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    println!("SQLite {sqlite} on {os} {arch}, {cores} cores. Times are for one operation.\n");
    let steal = machine::StealClock::start();
    let (mut all, mut outcomes) = (Vec::new(), Vec::new());
    let mut record = |name: &'static str, figures: Vec<Figure>| {
        print_figures(figures.iter().map(|figure| (name, figure)));
        all.extend(figures.into_iter().map(|figure| (name, figure)));
    };
    for lane in lanes {
        println!("## {} (`{}`)\n", lane.title, lane.name);
        let outcome = lane.run(bench).context(lane.name)?;
        println!("{}", outcome.table());
        record(lane.name, outcome.figures(lane));
        outcomes.push((lane, outcome));
    }
    for study in studies {
        println!("## {} (`{}`)\n", study.title, study.name);
        record(study.name, (study.run)(bench).context(study.name)?);
    }
    all.retain(|(_, figure)| figure.is_met().is_some());
    if lanes.len() + studies.len() > 1 && !all.is_empty() {
        let met = all
            .iter()
            .filter(|(_, figure)| figure.is_met() == Some(true))
            .count();
        println!("## Targets: {met} of {} met\n", all.len());
        print_figures(all.iter().map(|(name, figure)| (*name, figure)));
    }
    if let Some(share) = steal.and_then(|clock| clock.share()) {
        let percent = share * 100.0;
        println!("The host took {percent:.1}% of the cores' time during this run.");
    }
    if bench.options.names.iter().any(|name| name == "chart") {
        chart::write(&outcomes)?;
    }
    Ok(())
}

fn print_figures<'a>(figures: impl Iterator<Item = (&'a str, &'a Figure)>) {
    let rows: Vec<_> = figures.map(|(lane, figure)| figure.cells(lane)).collect();
    if !rows.is_empty() {
        println!(
            "{}",
            Table {
                header: Figure::HEADER,
                rows
            }
        );
    }
}
