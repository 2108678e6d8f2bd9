//! What a lane measured, as a table and against its targets.

use serde::{Deserialize, Serialize};

use super::{Bound, Lane, Target};
use crate::report::{Figure, Limit, Table, Unit};
use crate::round::Round;
use crate::statistics::{median, quantile, ratio};

/// One contender's seconds for an operation, round by round.
#[derive(Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub times: Vec<f64>,
    cpu: Vec<f64>,
    p99: f64,
    hit_rate: Option<f64>,
}

impl Series {
    pub fn of(name: &str, rounds: &[Round], hit_rate: Option<f64>) -> Self {
        Self {
            name: name.into(),
            times: rounds.iter().map(|round| round.time).collect(),
            cpu: rounds.iter().map(|round| round.cpu).collect(),
            p99: quantile(
                rounds.iter().flat_map(|round| &round.latencies).copied(),
                0.99,
            ),
            hit_rate,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub series: Vec<Series>,
}

impl Outcome {
    pub fn table(&self) -> Table<6> {
        let row = |series: &Series| {
            let quartile = |share| Unit::Seconds.show(quantile(series.times.clone(), share));
            [
                series.name.clone(),
                quartile(0.5),
                Unit::Ratio.show(ratio(&series.times, &self.series[0].times)),
                format!("{} to {}", quartile(0.25), quartile(0.75)),
                Unit::Seconds.show(series.p99),
                Unit::Seconds.show(median(&series.cpu)),
            ]
        };
        Table {
            header: ["Contender", "Median", "Ratio", "Middle half", "p99", "CPU"],
            rows: self.series.iter().map(row).collect(),
        }
    }

    /// Leaves out the targets whose contenders did not run.
    pub fn figures(&self, lane: &Lane) -> Vec<Figure> {
        let hit_rates = self.series.iter().filter_map(|series| {
            Some(Figure::new(
                format!("{}, hit rate", series.name),
                series.hit_rate?,
                Unit::Share,
            ))
        });
        lane.targets
            .iter()
            .filter_map(|target| self.judge(target))
            .chain(hit_rates)
            .collect()
    }

    fn judge(&self, target: &Target) -> Option<Figure> {
        let find = |name| self.series.iter().find(|series| series.name == name);
        let own = find(target.of.name)?;
        let other = (target.against.iter().filter_map(|other| find(other.name)))
            .min_by(|a, b| median(&a.times).total_cmp(&median(&b.times)))?;
        let (measure, value, limit) = match target.bound {
            Bound::TimeAtMost(most) => {
                ("time", ratio(&own.times, &other.times), Limit::AtMost(most))
            }
            Bound::CpuAtMost(most) => {
                ("CPU time", ratio(&own.cpu, &other.cpu), Limit::AtMost(most))
            }
            Bound::ThroughputAtLeast(least) => (
                "throughput",
                ratio(&other.times, &own.times),
                Limit::AtLeast(least),
            ),
        };
        let best = if target.against.len() > 1 {
            ", the best async peer"
        } else {
            ""
        };
        let what = format!("{}, {measure} over {}{best}", own.name, other.name);
        Some(Figure::new(what, value, Unit::Ratio).target(limit))
    }
}
