//! What streams cost a writer, and how soon they emit. Clocks stop when the streams have converged.

use std::time::Instant;

use anyhow::{Result, ensure};
use resq::{Database, Rows};
use tokio::sync::watch;

use super::{Fixture, Stream, next, subscribe};
use crate::Bench;
use crate::clients::rusqlite::{all, execute};
use crate::data::{Data, ITEMS, OWNERS, connect};
use crate::report::{Figure, Limit, Unit};
use crate::statements::{Item, Read, Watch, Write};
use crate::statistics::{alternate, median, ratio};
use crate::work::Source;

const MANY_CHATS: Data = Data::Chat {
    conversations: 10_000,
    messages: 200_000,
};

/// A write, and the key that it changes. If that key has a stream, its emission is awaited.
type Step = (Write, i64);

/// A database with streams on the keys from 1.
struct Watched {
    streams: Vec<Stream>,
    /// The last item of each stream that has been awaited.
    seen: Vec<Option<Rows<Item>>>,
    watch: Watch,
    fixture: Fixture,
}

impl Watched {
    fn new(data: Data, watch: Watch, count: i64) -> Result<Self> {
        let fixture = Fixture::new(data)?;
        let streams = subscribe(&fixture.db, watch, 1..=count)?;
        Ok(Self {
            seen: vec![None; streams.len()],
            streams,
            watch,
            fixture,
        })
    }

    /// Seconds for each step. Afterwards, what the streams gave must equal fresh reads.
    fn time(&mut self, bench: &Bench, steps: Vec<Step>) -> Result<f64> {
        let db = self.fixture.db.clone();
        let (streams, seen) = (
            std::mem::take(&mut self.streams),
            std::mem::take(&mut self.seen),
        );
        let time;
        (time, self.streams, self.seen) = bench.task(async move {
            let (mut streams, mut seen) = (streams, seen);
            Ok((
                take_steps(&db, &steps, &mut streams, &mut seen).await?,
                streams,
                seen,
            ))
        })?;
        for (key, seen) in (1..)
            .zip(&self.seen)
            .filter_map(|(key, seen)| Some((key, seen.as_ref()?)))
        {
            let fresh = (self.watch.fresh)(key)
                .for_resq()
                .fetch_all(&self.fixture.db)
                .wait()?;
            ensure!(*seen == fresh, "stream {key} differs from a fresh read");
        }
        Ok(time)
    }
}

async fn take_steps(
    db: &Database,
    steps: &[Step],
    streams: &mut [Stream],
    seen: &mut [Option<Rows<Item>>],
) -> Result<f64> {
    let started = Instant::now();
    for (write, key) in steps {
        write.for_resq().execute(db).await?;
        let index = *key as usize - 1;
        if index < streams.len() {
            seen[index] = Some(next(&mut streams[index]).await?);
        }
    }
    Ok(started.elapsed().as_secs_f64() / steps.len() as f64)
}

/// Gives both databases the same steps, in turns.
fn compare(
    bench: &Bench,
    mut pair: [Watched; 2],
    steps: impl Fn(&mut Source) -> Vec<Step>,
) -> Result<[Vec<f64>; 2]> {
    let mut sources = [Source::new(1), Source::new(1)];
    alternate(bench.rounds(16), |side| {
        pair[side].time(bench, steps(&mut sources[side]))
    })
}

pub fn latency(bench: &Bench) -> Result<Vec<Figure>> {
    let watched = |count| Watched::new(MANY_CHATS, Watch::CONVERSATION, count);
    let step = |source: &mut Source| {
        let conversation = source.uniform(10);
        (source.message(conversation), conversation)
    };
    let pair = [watched(10)?, watched(10_000)?];
    let [few, many] = compare(bench, pair, |source| {
        (0..200).map(|_| step(source)).collect()
    })?;
    Ok(vec![
        Figure::new("with 10 streams", median(&few), Unit::Seconds),
        Figure::new("with 10,000 streams", median(&many), Unit::Seconds),
        Figure::new("time, 10,000 over 10", ratio(&many, &few), Unit::Ratio)
            .target(Limit::AtMost(2.0)),
    ])
}

pub fn bystanders(bench: &Bench) -> Result<Vec<Figure>> {
    const WATCHED: i64 = 1000;
    type Change = fn(&mut Source, i64) -> Write;
    let kinds: [(_, _, _, Change); 2] = [
        (
            "updates, streams by id",
            Data::ITEMS,
            Watch::ITEM,
            Source::score,
        ),
        (
            "inserts, join streams",
            MANY_CHATS,
            Watch::CONVERSATION,
            Source::message,
        ),
    ];
    let mut figures = Vec::new();
    for (kind, data, watch, change) in kinds {
        let pair = [
            Watched::new(data, watch, 0)?,
            Watched::new(data, watch, WATCHED)?,
        ];
        // The last write is to a watched key: its emission shows that no earlier commit is pending.
        let [none, many] = compare(bench, pair, |source| {
            let others: Vec<_> = (0..999)
                .map(|_| WATCHED + source.uniform(ITEMS - WATCHED))
                .collect();
            others
                .into_iter()
                .chain([1])
                .map(|key| (change(source, key), key))
                .collect()
        })?;
        figures.extend([
            Figure::new(
                format!("{kind}: a write with none"),
                median(&none),
                Unit::Seconds,
            ),
            Figure::new(
                format!("{kind}: a write with 1,000"),
                median(&many),
                Unit::Seconds,
            ),
            Figure::new(
                format!("{kind}: throughput, 1,000 over none"),
                ratio(&none, &many),
                Unit::Ratio,
            )
            .target(Limit::AtLeast(0.8)),
        ]);
    }
    Ok(figures)
}

pub fn owners(bench: &Bench) -> Result<Vec<Figure>> {
    let mut resq = Watched::new(Data::ITEMS, Watch::OWNER, OWNERS)?;
    let file = Data::ITEMS.create()?;
    let baseline = TableLevel {
        connection: connect(&file.path())?.into(),
        streams: (0..OWNERS)
            .map(|_| watch::Sender::new(Vec::new()))
            .collect(),
    };
    let mut sources = [Source::new(1), Source::new(1)];
    let [precise, coarse] = alternate(bench.rounds(2), |side| {
        let step = |_| {
            let id = sources[side].uniform(ITEMS);
            (sources[side].score(id), id % OWNERS + 1)
        };
        let steps = (0..200).map(step).collect();
        match side {
            0 => resq.time(bench, steps),
            _ => bench.task(baseline.clone().time(steps)),
        }
    })?;
    for (seen, expected) in resq.seen.iter().zip(&baseline.streams) {
        let is_equal = seen.as_ref().is_none_or(|seen| *seen == *expected.borrow());
        ensure!(is_equal, "resq's streams and the table-level ones differ");
    }
    Ok(vec![
        Figure::new(
            "resq, an update to its emission",
            median(&precise),
            Unit::Seconds,
        ),
        Figure::new(
            "table-level re-run on tokio-rusqlite",
            median(&coarse),
            Unit::Seconds,
        ),
        Figure::new("speed-up", ratio(&coarse, &precise), Unit::Ratio).target(Limit::AtLeast(20.0)),
    ])
}

/// Streams by owner that know only their table: a write runs them all again, within its own
/// `call`, and those whose result changed emit.
#[derive(Clone)]
struct TableLevel {
    connection: tokio_rusqlite::Connection,
    streams: Vec<watch::Sender<Vec<Item>>>,
}

impl TableLevel {
    async fn time(self, steps: Vec<Step>) -> Result<f64> {
        let (count, started) = (steps.len(), Instant::now());
        for (write, _) in steps {
            let results = self.connection.call(move |connection| {
                execute(connection, &write)?;
                let results = (1..=OWNERS).map(|owner| all(connection, &Read::Owned { owner }));
                results.collect::<rusqlite::Result<Vec<_>>>()
            });
            for (stream, rows) in self.streams.iter().zip(results.await?) {
                if *stream.borrow() != rows {
                    stream.send_replace(rows);
                }
            }
        }
        Ok(started.elapsed().as_secs_f64() / count as f64)
    }
}
