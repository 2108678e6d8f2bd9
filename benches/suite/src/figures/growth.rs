//! Time and memory at ten times the data, which may grow only as the result does.

use anyhow::{Result, ensure};

use crate::Bench;
use crate::clients::{Library, Open};
use crate::data::{Data, ITEMS};
use crate::heap::Meter;
use crate::report::{Figure, Limit, NOISE, Unit};
use crate::round::{Load, Round};
use crate::statements::Read;
use crate::statistics::{alternate, ratio};
use crate::work::{Op, Source};

/// A name, the operations in a round, how much the result grows, and the operation.
type Case = (&'static str, usize, f64, fn(&mut Source) -> Op);

const CASES: [Case; 3] = [
    ("point read", 2000, 1.0, Source::point),
    ("20 rows", 600, 1.0, |source| Op::All(source.range(20))),
    ("the whole table", 1, 10.0, |_| {
        Op::All(Read::Range {
            after: 0,
            last: i64::MAX,
        })
    }),
];

pub fn tenfold(bench: &Bench) -> Result<Vec<Figure>> {
    let open = |library, rows| Open::new(&bench.runtime, library, Data::Items { rows });
    let mut sides = [
        open(Library::Resq, ITEMS)?,
        open(Library::Resq, 10 * ITEMS)?,
        open(Library::Rusqlite, ITEMS)?,
        open(Library::Rusqlite, 10 * ITEMS)?,
    ];
    let mut figures = Vec::new();
    for (name, count, growth, op) in CASES {
        let mut source = Source::new(1);
        let ops: Vec<_> = (0..count).map(|_| op(&mut source)).collect();
        let mut round = |side: usize, load| sides[side].round(ops.clone(), load);
        for side in [0, 1] {
            let (own, base) = (round(side, Load::Checked)?, round(side + 2, Load::Checked)?);
            ensure!(
                own.answers == base.answers,
                "the answers of resq and rusqlite differ"
            );
        }
        let [small, large, base_small, base_large] = alternate(bench.rounds(16), |side| {
            Ok(round(side, Load::Tasks(1))?.time)
        })?;
        // Several, since the first use of a statement on a connection allocates more.
        let [small_peak, large_peak] = alternate(bench.rounds(8), |side| {
            peak_heap(|| sides[side].round(ops[..1].into(), Load::Tasks(1)))
        })?;
        let limit = Limit::AtMost(growth * NOISE);
        figures.extend([
            Figure::new(
                format!("{name}: rusqlite's time grows"),
                ratio(&base_large, &base_small),
                Unit::Ratio,
            ),
            Figure::new(
                format!("{name}: resq's time grows"),
                ratio(&large, &small),
                Unit::Ratio,
            )
            .target(limit),
            Figure::new(
                format!("{name}: resq's peak heap grows"),
                ratio(&large_peak, &small_peak),
                Unit::Ratio,
            )
            .target(limit),
        ]);
    }
    for side in sides {
        side.close()?;
    }
    Ok(figures)
}

fn peak_heap(run: impl FnOnce() -> Result<Round>) -> Result<f64> {
    let meter = Meter::start();
    run()?;
    Ok(meter.peak())
}
