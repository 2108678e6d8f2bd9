//! What a database and its streams cost while nothing happens.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Fixture, subscribe};
use crate::Bench;
use crate::data::{CONVERSATIONS, Data};
use crate::heap::Meter;
use crate::machine::cpu_time;
use crate::report::{Figure, Limit, Unit};
use crate::statements::{Read, Watch, Write};

/// The measuring thread's own sleep and wake-up stay under this share of a core.
const NO_CPU: f64 = 0.0001;
const SETTLE: Duration = Duration::from_millis(200);

pub fn database(bench: &Bench) -> Result<Vec<Figure>> {
    let fixture = Fixture::new(Data::ITEMS)?;
    let db = fixture.db.clone();
    bench.task(async move {
        for id in 1..=1000 {
            Write::Score { id, points: 1.0 }
                .for_resq()
                .execute(&db)
                .await?;
            Read::Point { id }.for_resq().fetch_one(&db).await?;
        }
        Ok(())
    })?;
    drop(subscribe(&fixture.db, Watch::ITEM, 1..=1)?);
    let what = "share of a core, after reads, writes and a dropped stream";
    Ok(vec![
        Figure::new(what, share_of_a_core(), Unit::Share).target(Limit::AtMost(NO_CPU)),
    ])
}

pub fn streams(_: &Bench) -> Result<Vec<Figure>> {
    const COUNT: usize = 10_000;
    let fixture = Fixture::new(Data::CHAT)?;
    // What the first streams set up, such as threads and statements, belongs to none of them.
    let _first = subscribe(&fixture.db, Watch::CONVERSATION, 1..=CONVERSATIONS)?;
    let meter = Meter::start();
    // These conversations have no messages, so all of the memory is beyond the rows.
    let _streams = subscribe(
        &fixture.db,
        Watch::CONVERSATION,
        (CONVERSATIONS + 1..).take(COUNT),
    )?;
    sleep(SETTLE);
    let bytes = meter.now() / COUNT as f64;
    drop(meter);
    ensure!(
        fixture.db.stats().streams > COUNT,
        "the streams are not distinct"
    );
    Ok(vec![
        Figure::new(
            "heap for a join stream, beyond its rows",
            bytes,
            Unit::Bytes,
        )
        .target(Limit::AtMost(1000.0)),
        Figure::new(
            "share of a core for 10,000 streams",
            share_of_a_core(),
            Unit::Share,
        )
        .target(Limit::AtMost(0.005)),
    ])
}

pub fn share_of_a_core() -> f64 {
    sleep(SETTLE);
    let (started, cpu) = (Instant::now(), cpu_time());
    sleep(Duration::from_secs(3));
    (cpu_time() - cpu).div_duration_f64(started.elapsed())
}
