//! A page of parents with two lists of children each, beside the same statements on rusqlite.

use std::time::Instant;

use anyhow::{Result, ensure};
use resq::{Database, Query, query};
use rusqlite::Connection;

use super::Fixture;
use crate::Bench;
use crate::data::{Data, connect};
use crate::report::{Figure, Limit, Unit};
use crate::statistics::{alternate, median, ratio};

const DATA: Data = Data::Chat {
    conversations: 2000,
    messages: 20_000,
};
const PAGES_IN_ROUND: usize = 20;

/// A conversation, its latest messages, and the names of those who wrote in it.
type Thread = (i64, String, Vec<(i64, Option<String>)>, Vec<String>);

pub fn pages(bench: &Bench) -> Result<Vec<Figure>> {
    let fixture = Fixture::new(DATA)?;
    let connection = connect(&fixture._file.path())?;
    let mut figures = Vec::new();
    for (name, is_indexed) in [("in index order", true), ("sorted", false)] {
        let own = || on_resq(&fixture.db, is_indexed);
        let by_hand = || by_hand(&connection, is_indexed);
        ensure!(
            own()? == by_hand()?,
            "the answers of resq and rusqlite differ"
        );
        let [own, base] = alternate(bench.rounds(24), |side| {
            let started = Instant::now();
            for _ in 0..PAGES_IN_ROUND {
                std::hint::black_box(if side == 0 { own()? } else { by_hand()? });
            }
            Ok(started.elapsed().as_secs_f64() / PAGES_IN_ROUND as f64)
        })?;
        figures.extend([
            Figure::new(format!("{name}: resq"), median(&own), Unit::Seconds),
            Figure::new(
                format!("{name}: over rusqlite"),
                ratio(&own, &base),
                Unit::Ratio,
            )
            .target(Limit::AtMost(1.2)),
        ]);
    }
    Ok(figures)
}

fn on_resq(db: &Database, is_indexed: bool) -> Result<Vec<Thread>> {
    let page: Query<Thread> = query!(
        Thread,
        "SELECT c.id, c.title,
                {SELECT m.id, m.body FROM messages m WHERE m.conversation = c.id ORDER BY m.id DESC LIMIT 3} AS latest,
                {SELECT u.name FROM messages m JOIN users u ON u.id = m.sender WHERE m.conversation = c.id ORDER BY u.name} AS senders
         FROM conversations c ORDER BY {order} LIMIT 50",
        order = if is_indexed { "c.id" } else { "c.unread, c.id DESC" },
    );
    Ok(page.fetch_all(db).wait()?)
}

fn by_hand(connection: &Connection, is_indexed: bool) -> Result<Vec<Thread>> {
    let mut parents = connection.prepare_cached(match is_indexed {
        true => "SELECT c.id, c.title FROM conversations c ORDER BY c.id LIMIT 50",
        false => "SELECT c.id, c.title FROM conversations c ORDER BY c.unread, c.id DESC LIMIT 50",
    })?;
    let mut latest = connection.prepare_cached(
        "SELECT m.id, m.body FROM messages m WHERE m.conversation = ? ORDER BY m.id DESC LIMIT 3",
    )?;
    let mut senders = connection.prepare_cached(
        "SELECT u.name FROM messages m JOIN users u ON u.id = m.sender WHERE m.conversation = ? ORDER BY u.name",
    )?;
    let threads = parents.query_map([], |row| {
        let id = row.get(0)?;
        let latest = latest.query_map([id], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let latest = latest.collect::<Result<_, _>>()?;
        let senders = senders.query_map([id], |row| row.get(0))?;
        Ok((id, row.get(1)?, latest, senders.collect::<Result<_, _>>()?))
    })?;
    Ok(threads.collect::<Result<_, _>>()?)
}
