//! How long one poll keeps the executor while SQLite is slow or locked.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use resq::{Call, Database, query};
use tokio::time::sleep;

use super::Fixture;
use crate::Bench;
use crate::data::{Data, connect};
use crate::report::{Figure, Limit, Unit};
use crate::statements::Write;
use crate::statistics::{maximum, median};

const HOLD: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
enum Stall {
    SlowQuery,
    OtherConnection,
    OwnTransaction,
}

pub fn longest_polls(bench: &Bench) -> Result<Vec<Figure>> {
    let fixture = Fixture::new(Data::ITEMS)?;
    let mut figures = Vec::new();
    for (name, stall) in [
        ("a slow query", Stall::SlowQuery),
        (
            "a write behind another connection's lock",
            Stall::OtherConnection,
        ),
        ("a write behind an open transaction", Stall::OwnTransaction),
    ] {
        let trials = (0..bench.rounds(16)).map(|_| bench.task(trial(fixture.db.clone(), stall)));
        let polls = trials.collect::<Result<Vec<_>>>()?;
        figures.extend([
            Figure::new(
                format!("{name}: median trial"),
                median(&polls),
                Unit::Seconds,
            ),
            Figure::new(
                format!("{name}: worst trial"),
                maximum(polls),
                Unit::Seconds,
            )
            .target(Limit::AtMost(100e-6)),
        ]);
    }
    Ok(figures)
}

async fn trial(db: Database, stall: Stall) -> Result<f64> {
    let write = || Write::Score { id: 1, points: 1.0 }.for_resq().execute(&db);
    let count_to = |last: i64| {
        query!(
            i64,
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
                                     WHERE i < CAST(:last AS INTEGER))
             SELECT count(*) FROM n"
        )
        .fetch_one(&db)
    };
    // Quick runs of the same statement come first, so that the caller is ready to spin on it.
    for _ in 0..500 {
        match stall {
            Stall::SlowQuery => count_to(1).await.map(drop)?,
            _ => write().await.map(drop)?,
        }
    }
    match stall {
        Stall::SlowQuery => longest_poll(count_to(200_000)).await,
        Stall::OtherConnection => {
            let other = connect(db.path())?;
            other.execute_batch("BEGIN IMMEDIATE")?;
            drop_later(other);
            longest_poll(write()).await
        }
        Stall::OwnTransaction => {
            drop_later(db.begin().await?);
            longest_poll(write()).await
        }
    }
}

fn drop_later(lock: impl Send + 'static) {
    tokio::spawn(async move {
        sleep(HOLD).await;
        drop(lock);
    });
}

async fn longest_poll<T>(mut call: Call<'_, T>) -> Result<f64> {
    let (mut longest, started) = (Duration::ZERO, Instant::now());
    poll_fn(|cx| {
        let before = Instant::now();
        let poll = Pin::new(&mut call).poll(cx);
        longest = longest.max(before.elapsed());
        poll
    })
    .await?;
    ensure!(started.elapsed() > HOLD / 20, "the call was not held up");
    Ok(longest.as_secs_f64())
}
