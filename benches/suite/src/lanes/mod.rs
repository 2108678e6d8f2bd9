//! A lane gives several contenders the same operations, in turns, and compares them.

mod outcome;
mod table;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
pub use outcome::Outcome;
use outcome::Series;
pub use table::all;

use crate::Bench;
use crate::clients::{Library, Open};
use crate::data::Data;
use crate::machine::Helper;
use crate::round::{Load, Round};
use crate::statistics::turns;
use crate::work::{Op, Source};

#[derive(Clone, Copy)]
pub struct Contender {
    name: &'static str,
    library: Library,
    /// Its form of the lane's operation, which must give the same answer.
    rewrite: fn(Op) -> Op,
}

/// What a contender is held to, against the fastest of some others.
#[derive(Clone, Copy)]
pub struct Target {
    of: Contender,
    against: &'static [Contender],
    bound: Bound,
}

#[derive(Clone, Copy)]
enum Bound {
    TimeAtMost(f64),
    CpuAtMost(f64),
    ThroughputAtLeast(f64),
}

#[derive(Clone, Copy, PartialEq)]
enum Cores {
    Free,
    One,
    Busy,
}

#[derive(Clone)]
pub struct Lane {
    pub name: &'static str,
    pub title: &'static str,
    data: Data,
    op: fn(&mut Source) -> Op,
    ops_per_round: usize,
    rounds: usize,
    load: Load,
    cores: Cores,
    /// Ratios are to the first.
    contenders: Vec<Contender>,
    targets: Vec<Target>,
}

impl Lane {
    pub fn run(&self, bench: &Bench) -> Result<Outcome> {
        if self.cores == Cores::One && !bench.options.is_pinned {
            return self.run_pinned(bench);
        }
        let contenders = &self.contenders;
        let open = |contender: &Contender| Open::new(&bench.runtime, contender.library, self.data);
        let mut heat = Heat {
            lane: self,
            source: Source::new(1),
            open: contenders.iter().map(open).collect::<Result<_>>()?,
        };
        // The first checked round also warms up, and the second sees what the timed ones wrote.
        heat.round(0, Load::Checked)?;
        let neighbour = (self.cores == Cores::Busy)
            .then(|| Helper::start(&["--occupy"]))
            .transpose()?;
        heat.round(1, self.load)?;
        let mut rounds: Vec<Vec<Round>> = contenders.iter().map(|_| Vec::new()).collect();
        for number in 0..bench.rounds(self.rounds) {
            let results = heat.round(number, self.load)?;
            rounds
                .iter_mut()
                .zip(results)
                .for_each(|(rounds, round)| rounds.push(round));
        }
        drop(neighbour);
        heat.round(0, Load::Checked)?;
        heat.finish(&rounds)
    }

    /// The lane with one contender, if that is among its own.
    pub fn only(mut self, name: &str) -> Option<Self> {
        self.contenders.retain(|contender| contender.name == name);
        (!self.contenders.is_empty()).then_some(self)
    }

    /// In a process of its own, so that every library and the runtime see one core from the start.
    fn run_pinned(&self, bench: &Bench) -> Result<Outcome> {
        let rounds = bench.rounds(self.rounds).to_string();
        let output = Command::new(std::env::current_exe()?)
            .args([self.name, "--pinned", "--rounds", &rounds])
            .args(bench.options.only.iter().flat_map(|only| ["--only", only]))
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "the pinned process failed");
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// A lane under way.
struct Heat<'a> {
    lane: &'a Lane,
    source: Source,
    open: Vec<Open<'a>>,
}

impl Heat<'_> {
    /// Each contender's round, in the lane's order.
    fn round(&mut self, number: usize, load: Load) -> Result<Vec<Round>> {
        let count = self.lane.ops_per_round;
        let ops: Vec<_> = (0..count)
            .map(|_| (self.lane.op)(&mut self.source))
            .collect();
        let mut rounds: Vec<_> = self.open.iter().map(|_| None).collect();
        for index in turns(number, self.open.len()) {
            let Contender { name, rewrite, .. } = self.lane.contenders[index];
            let ops = ops.iter().cloned().map(rewrite).collect();
            rounds[index] = Some(self.open[index].round(ops, load).context(name)?);
        }
        let rounds: Vec<Round> = rounds.into_iter().flatten().collect();
        ensure!(
            rounds[0].answers.0 >= count as u64,
            "some operations found no row"
        );
        ensure_equal(
            "answers",
            &self.lane.contenders,
            rounds.iter().map(|round| round.answers),
        )?;
        Ok(rounds)
    }

    fn finish(self, rounds: &[Vec<Round>]) -> Result<Outcome> {
        let (mut series, mut contents) = (Vec::new(), Vec::new());
        for ((contender, open), rounds) in self.lane.contenders.iter().zip(self.open).zip(rounds) {
            series.push(Series::of(contender.name, rounds, open.hit_rate()));
            contents.push(open.close()?.digest()?);
        }
        ensure_equal("final data", &self.lane.contenders, contents)?;
        Ok(Outcome { series })
    }
}

fn ensure_equal<T: PartialEq>(
    what: &str,
    contenders: &[Contender],
    values: impl IntoIterator<Item = T>,
) -> Result<()> {
    let values: Vec<_> = values.into_iter().collect();
    for (contender, value) in contenders.iter().zip(&values) {
        let (name, first) = (contender.name, contenders[0].name);
        ensure!(
            *value == values[0],
            "the {what} of {name} and {first} differ"
        );
    }
    Ok(())
}
