//! What maintenance costs: in the first item, in large commits, in writes and in memory.

use std::time::{Duration, Instant};

use anyhow::Result;
use resq::{Patching, query};

use super::shapes::{self, COUNT, JOINED_GROUPS, TOP};
use super::{LARGE, SMALL, Sales, check, set_amount};
use crate::Bench;
use crate::heap::Meter;
use crate::report::{Figure, Limit, Table, Unit};
use crate::statistics::{alternate, maximum, median, ratio};

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    work().map(|_output| started.elapsed().as_secs_f64())
}

pub fn first_item(bench: &Bench) -> Result<Vec<Figure>> {
    let (large, mut figures) = (Sales::new(LARGE, Patching::Auto)?, Vec::new());
    for shape in shapes::ALL {
        let [fetch, first] = alternate(bench.rounds(3), |side| match side {
            0 => seconds(|| Ok((shape.live)().fetch_once(&large.db).wait()?)),
            _ => seconds(|| large.follow(shape)),
        })?;
        let what = format!("{}: the first item over one query", shape.name);
        figures
            .push(Figure::new(what, ratio(&first, &fetch), Unit::Ratio).target(Limit::AtMost(1.5)));
    }
    Ok(figures)
}

/// From the start of a write to a stream that has it.
pub fn commits(bench: &Bench) -> Result<Vec<Figure>> {
    let sides = [
        Sales::new(LARGE, Patching::Auto)?,
        Sales::new(LARGE, Patching::Never)?,
    ];
    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for shape in [COUNT, TOP, JOINED_GROUPS] {
        let mut streams = [sides[0].follow(shape)?, sides[1].follow(shape)?];
        for count in [1, 100, 1000, 4000, 10_000, 100_000] {
            let [patched, again] = alternate(bench.rounds(3), |side| {
                seconds(|| {
                    let write = query!(
                        schema = "sales",
                        "UPDATE sales SET amount = amount + 1 WHERE id <= ?",
                        count
                    );
                    write.execute(&sides[side].db).wait()?;
                    Ok(streams[side].fresh().wait()?)
                })
            })?;
            ratios.push(ratio(&patched, &again));
            let [patched, again] = [patched, again].map(|times| Unit::Seconds.show(median(&times)));
            rows.push([shape.name.to_owned(), count.to_string(), patched, again]);
        }
        (bench.runtime).block_on(check(&sides[0].db, shape, &streams[0].fresh().wait()?))?;
    }
    println!(
        "{}",
        Table {
            header: ["Shape", "Rows changed", "Maintained", "Run again"],
            rows
        }
    );
    let worst = Figure::new(
        "worst commit, against running again",
        maximum(ratios),
        Unit::Ratio,
    );
    Ok(vec![worst.target(Limit::AtMost(1.3))])
}

/// One task writes random rows without a pause. The clock stops when every stream has the last.
pub fn writes(bench: &Bench) -> Result<Vec<Figure>> {
    const WRITES: i64 = 10_000;
    let sides = [
        Sales::new(LARGE, Patching::Auto)?,
        Sales::new(LARGE, Patching::Auto)?,
    ];
    let mut streams = Vec::from_iter(
        shapes::twenty()
            .into_iter()
            .map(|live| live.subscribe(&sides[1].db)),
    );
    streams
        .iter_mut()
        .try_for_each(|stream| stream.fresh().wait().map(drop))?;
    let (before, mut random) = (sides[1].db.stats(), fastrand::Rng::with_seed(1));
    let [alone, watched] = alternate(bench.rounds(8), |side| {
        let (db, mut random) = (sides[side].db.clone(), random.fork());
        seconds(|| {
            bench.task(async move {
                for _ in 0..WRITES {
                    set_amount(random.i64(1..=LARGE), random.i64(0..1000))
                        .execute(&db)
                        .await?;
                }
                Ok(())
            })?;
            let mut waited_for = streams.iter_mut().filter(|_| side == 1);
            Ok(waited_for.try_for_each(|stream| stream.fresh().wait().map(drop))?)
        })
    })?;
    for (stream, live) in streams.iter_mut().zip(shapes::twenty()) {
        anyhow::ensure!(
            stream.fresh().wait()? == live.fetch_once(&sides[1].db).wait()?,
            "a stream differs from a fresh query"
        );
    }
    let after = sides[1].db.stats();
    let (runs, patches) = (
        after.stream_runs - before.stream_runs,
        after.stream_patches - before.stream_patches,
    );
    Ok(vec![
        Figure::new(
            "a write with no stream",
            median(&alone) / WRITES as f64,
            Unit::Seconds,
        ),
        Figure::new(
            "writes a second under 20 streams, over none",
            ratio(&alone, &watched),
            Unit::Ratio,
        )
        .target(Limit::AtLeast(0.6)),
        Figure::new(
            "updates that were whole runs",
            runs as f64 / (runs + patches) as f64,
            Unit::Share,
        ),
        Figure::new(
            "the WAL at its largest, with no stream",
            sides[0].db.stats().wal_bytes as f64,
            Unit::Bytes,
        ),
        Figure::new(
            "the WAL at its largest, under 20 streams",
            after.wal_bytes as f64,
            Unit::Bytes,
        ),
    ])
}

/// The Rust heap that one more stream keeps. SQLite's page caches have a limit of their own.
pub fn memory(bench: &Bench) -> Result<Vec<Figure>> {
    /// The engine's threads let go of a stream in their own time.
    const SETTLING: Duration = Duration::from_millis(100);
    let mut sides = [
        Sales::new(SMALL, Patching::Auto)?,
        Sales::new(LARGE, Patching::Auto)?,
    ];
    let (mut rows, mut growth) = (Vec::new(), Vec::new());
    for shape in shapes::ALL {
        let mut kept = [0.0; 2];
        for (sales, kept) in sides.iter_mut().zip(&mut kept) {
            // Makes what all streams of the statement share.
            sales.latencies(bench, shape, 2)?;
            let (stream, _other) = (sales.follow(shape)?, sales.follow(shapes::POINT)?);
            std::thread::sleep(SETTLING);
            let meter = Meter::start();
            drop(stream);
            std::thread::sleep(SETTLING);
            *kept = -meter.now();
        }
        growth.extend((!shape.has_growing_groups).then_some(kept[1] / kept[0]));
        let [small, large] = kept.map(|bytes| Unit::Bytes.show(bytes));
        rows.push([shape.name.to_owned(), small, large]);
    }
    println!(
        "{}",
        Table {
            header: ["Shape", "10,000 rows", "1,000,000 rows"],
            rows
        }
    );
    let worst = Figure::new(
        "worst shape with a fixed number of groups: 1,000,000 rows over 10,000",
        maximum(growth),
        Unit::Ratio,
    );
    Ok(vec![worst.target(Limit::AtMost(1.1))])
}
