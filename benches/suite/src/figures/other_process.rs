//! How soon a stream sees a commit that another process made.

use std::io::Write as _;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Fixture, next, subscribe};
use crate::Bench;
use crate::clients::rusqlite::execute;
use crate::data::{Data, connect};
use crate::machine::Helper;
use crate::report::{Figure, Limit, Unit};
use crate::statements::{Read, Watch, Write};
use crate::statistics::{maximum, median};
use crate::work::Source;

/// The other process: one commit for each line of its input.
pub fn commit_on_request(path: &Path) -> Result<()> {
    let connection = connect(path)?;
    for line in std::io::stdin().lines() {
        execute(
            &connection,
            &Write::Score {
                id: line?.parse()?,
                points: 1.0,
            },
        )?;
    }
    Ok(())
}

/// The clock starts at the request, so a time includes the commit itself.
pub fn latency(bench: &Bench) -> Result<Vec<Figure>> {
    let fixture = Fixture::new(Data::ITEMS)?;
    let (db, rounds) = (fixture.db.clone(), bench.rounds(50));
    let mut stream = subscribe(&db, Watch::ITEM, 1..=1)?.remove(0);
    let mut helper = Helper::start(&["--commit-to", &db.path().to_string_lossy()])?;
    let mut requests = helper
        .0
        .stdin
        .take()
        .context("the other process has no input")?;
    let times = bench.task(async move {
        let (mut times, mut source) = (Vec::new(), Source::new(1));
        for _ in 0..=rounds {
            // So that commits fall anywhere between two of resq's looks at the file.
            tokio::time::sleep(Duration::from_millis(source.uniform(25) as u64)).await;
            let started = Instant::now();
            requests.write_all(b"1\n")?;
            let emission = tokio::time::timeout(Duration::from_secs(10), next(&mut stream));
            let rows = emission.await.context("the commit never arrived")??;
            times.push(started.elapsed().as_secs_f64());
            let fresh = Read::Point { id: 1 }.for_resq().fetch_all(&db).await?;
            ensure!(rows == fresh, "the stream differs from a fresh read");
        }
        // The first includes the start of the process.
        Ok(times.split_off(1))
    })?;
    Ok(vec![
        Figure::new("median", median(&times), Unit::Seconds),
        Figure::new("worst", maximum(times), Unit::Seconds).target(Limit::AtMost(0.1)),
    ])
}
