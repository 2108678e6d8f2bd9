//! How soon an edit reaches a long list on a screen.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use resq::{Change, LiveQuery, Row, query, stream};

use super::Fixture;
use crate::Bench;
use crate::data::Data;
use crate::report::{Figure, Limit, Unit};
use crate::statistics::{median, quantile};
use crate::work::Source;

const SHOWN: i64 = 2000;

#[derive(Row, PartialEq)]
struct Message {
    id: i64,
    body: Option<String>,
    sender: String,
    conversation: String,
}

fn newest() -> LiveQuery<Message> {
    stream!(
        Message,
        "SELECT m.id, m.body, u.name AS sender, c.title AS conversation
         FROM messages m JOIN users u ON u.id = m.sender JOIN conversations c ON c.id = m.conversation
         ORDER BY m.id DESC LIMIT ?",
        SHOWN,
    )
}

pub fn edit_in_long_list(bench: &Bench) -> Result<Vec<Figure>> {
    let fixture = Fixture::new(Data::Chat {
        conversations: 1000,
        messages: 200_000,
    })?;
    let (db, edits) = (fixture.db.clone(), bench.rounds(10) * 100);
    let times = bench.task(async move {
        let mut diffs = newest().subscribe(&db).diffs(|message| message.id);
        let mut shown = diffs.fresh().await?.after().clone();
        ensure!(shown.len() == SHOWN as usize, "the list is short");
        let (mut source, mut times) = (Source::new(1), Vec::new());
        for edit in 0..edits {
            let place = source.uniform(SHOWN) as usize - 1;
            let (id, body) = (shown[place].id, format!("edit {edit}"));
            let started = Instant::now();
            query!("UPDATE messages SET body = :body WHERE id = :id")
                .execute(&db)
                .await?;
            let diff = diffs.next().await.context("the stream ended")??;
            times.push(started.elapsed().as_secs_f64());
            let expected = [Change::Updated {
                from: place,
                to: place,
            }];
            ensure!(diff.changes() == expected, "the diff is not the edit");
            shown = diff.after().clone();
        }
        ensure!(
            shown == newest().fetch_once(&db).await?,
            "the list differs from a fresh read"
        );
        Ok(times)
    })?;
    Ok(vec![
        Figure::new("median", median(&times), Unit::Seconds).target(Limit::AtMost(0.002)),
        Figure::new("99th percentile", quantile(times, 0.99), Unit::Seconds),
    ])
}
