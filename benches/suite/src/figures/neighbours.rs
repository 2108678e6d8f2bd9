//! What one stream costs the other streams, and the writer.

use std::time::Instant;

use anyhow::{Context, Result};
use resq::{query, stream};

use super::{Fixture, subscribe};
use crate::Bench;
use crate::data::Data;
use crate::report::{Figure, Limit, Unit};
use crate::statements::Watch;
use crate::statistics::{alternate, median, ratio};

/// A conversation's stream joins users through `messages.sender`, which has no index.
pub fn unindexed_join(bench: &Bench) -> Result<Vec<Figure>> {
    const WRITES: u32 = 50;
    let data = Data::Chat {
        conversations: 10_000,
        messages: 500_000,
    };
    let fixtures = [Fixture::new(data)?, Fixture::new(data)?];
    let _join = subscribe(&fixtures[1].db, Watch::CONVERSATION, 1..=1)?;
    let mut names = (fixtures.each_ref()).map(|fixture| {
        stream!(String, "SELECT name FROM users WHERE id = 1").subscribe(&fixture.db)
    });
    let mut serial = 0;
    let [alone, beside] = alternate(bench.rounds(16), |side| {
        let started = Instant::now();
        for _ in 0..WRITES {
            serial += 1;
            let name = format!("User {serial}");
            let rename = query!("UPDATE users SET name = :name WHERE id = 1");
            rename.execute(&fixtures[side].db).wait()?;
            while names[side].blocking_next().context("the stream ended")??[0] != name {}
        }
        Ok(started.elapsed().as_secs_f64() / f64::from(WRITES))
    })?;
    Ok(vec![
        Figure::new("a keyed stream alone", median(&alone), Unit::Seconds),
        Figure::new("beside the join", median(&beside), Unit::Seconds),
        Figure::new(
            "time, beside over alone",
            ratio(&beside, &alone),
            Unit::Ratio,
        )
        .target(Limit::AtMost(3.0)),
    ])
}

/// With a stream on it, triggers report each row that is written to a WITHOUT ROWID table.
pub fn without_rowid(bench: &Bench) -> Result<Vec<Figure>> {
    let fixtures = [Fixture::new(Data::CHAT)?, Fixture::new(Data::CHAT)?];
    let mut members = stream!(i64, "SELECT member FROM members WHERE conversation = 0")
        .subscribe(&fixtures[1].db);
    members.blocking_next().context("the stream ended")??;
    let mut figures = Vec::new();
    let mut conversation = 0_i64;
    for (rows, writes) in [(1_i64, 500_u32), (1000, 10)] {
        let [none, one] = alternate(bench.rounds(16), |side| {
            let started = Instant::now();
            for _ in 0..writes {
                conversation += 1;
                let insert = query!(
                    "INSERT INTO members SELECT :conversation, id FROM messages WHERE id <= :rows"
                );
                insert.execute(&fixtures[side].db).wait()?;
            }
            Ok(started.elapsed().as_secs_f64() / f64::from(writes))
        })?;
        let label = format!("time to insert {rows}, with a stream over none");
        figures.push(Figure::new(label, ratio(&one, &none), Unit::Ratio));
    }
    Ok(figures)
}
