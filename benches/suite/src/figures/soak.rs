//! Memory and the WAL under reads, writes and streams that never pause.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use resq::{Database, Rows};
use tokio::sync::watch;

use super::{Fixture, next};
use crate::Bench;
use crate::data::{Data, ITEMS, OWNERS};
use crate::heap::Meter;
use crate::machine::resident_bytes;
use crate::report::{Figure, Limit, Table, Unit};
use crate::statements::{Item, Read, Watch};
use crate::statistics::maximum;
use crate::work::Source;

const PERIODS: usize = 10;
const SIZES: [&str; 4] = ["Resident", "Heap", "SQLite", "WAL"];
/// A size is bounded if the second half of the run adds at most a tenth to its peak.
const BOUNDED: Limit = Limit::AtMost(1.1);

#[derive(Clone, Copy)]
enum Role {
    Reader,
    CachedReader,
    Subscriber,
    Writer,
}

#[derive(Default)]
struct Shared {
    is_over: AtomicBool,
    reads: AtomicU64,
    writes: AtomicU64,
}

pub fn run(bench: &Bench) -> Result<Vec<Figure>> {
    use Role::*;
    let fixture = Fixture::new(Data::ITEMS)?;
    let (db, shared, meter) = (&fixture.db, Arc::new(Shared::default()), Meter::start());
    let followers: Vec<_> = (1..=OWNERS).map(|owner| follow(bench, db, owner)).collect();
    // These two are maintained, so they pin the state before each commit.
    let mut totals = db.subscribe((
        resq::stream!((i64, Option<f64>), "SELECT count(*), avg(score) FROM items"),
        resq::stream!(i64, "SELECT id FROM items ORDER BY score DESC LIMIT 10"),
    ));
    let roles = [
        Reader,
        Reader,
        Reader,
        Reader,
        CachedReader,
        Subscriber,
        Writer,
        Writer,
    ];
    let spawn = |(seed, role)| {
        bench
            .runtime
            .spawn(work(db.clone(), role, seed, shared.clone()))
    };
    let workers: Vec<_> = (1..).zip(roles).map(spawn).collect();

    let period = Duration::from_secs(bench.options.soak_seconds) / PERIODS as u32;
    let (mut rows, mut peaks) = (Vec::new(), Vec::new());
    for number in 1..=PERIODS as u32 {
        let peak = peak_sizes(db, &meter, period)?;
        let [resident, heap, sqlite, wal] = peak.map(|bytes| Unit::Bytes.show(bytes));
        let [reads, writes] = [&shared.reads, &shared.writes].map(|n| n.load(Relaxed).to_string());
        let (until, emissions) = (
            format!("{:?}", period * number),
            db.stats().stream_emissions,
        );
        rows.push([
            until,
            reads,
            writes,
            emissions.to_string(),
            resident,
            heap,
            sqlite,
            wal,
        ]);
        peaks.push(peak);
    }
    shared.is_over.store(true, Relaxed);
    workers
        .into_iter()
        .try_for_each(|worker| bench.runtime.block_on(worker)?)?;
    bench.task(converge(db.clone(), followers))?;
    totals.fresh().wait()?;
    ensure!(db.stats().stream_patches > 0, "no stream was patched");

    let [resident, heap, sqlite, wal] = SIZES;
    let header = [
        "Until",
        "Reads",
        "Writes",
        "Emissions",
        resident,
        heap,
        sqlite,
        wal,
    ];
    println!("{}", Table { header, rows });
    let (early, late) = peaks.split_at(PERIODS / 2);
    let figures = SIZES.iter().enumerate().map(|(index, name)| {
        let peak = |half: &[[f64; 4]]| maximum(half.iter().map(|sizes| sizes[index]));
        let what = format!("{name}: peak of the second half over the first");
        Figure::new(what, peak(late) / peak(early), Unit::Ratio).target(BOUNDED)
    });
    Ok(figures.collect())
}

async fn work(db: Database, role: Role, seed: u64, shared: Arc<Shared>) -> Result<()> {
    let mut source = Source::new(seed);
    while !shared.is_over.load(Relaxed) {
        let id = source.uniform(ITEMS);
        match role {
            Role::Reader => source
                .range(id % 200 + 1)
                .for_resq()
                .fetch_all(&db)
                .await
                .map(drop)?,
            Role::CachedReader => Read::Point { id }
                .for_resq()
                .fetch_cached(&db)
                .await
                .map(drop)?,
            Role::Subscriber => next(&mut (Watch::ITEM.live)(id).subscribe(&db))
                .await
                .map(drop)?,
            Role::Writer => source.score(id).for_resq().execute(&db).await.map(drop)?,
        }
        let count = if let Role::Writer = role {
            &shared.writes
        } else {
            &shared.reads
        };
        count.fetch_add(1, Relaxed);
        // Calls that are ready at once would never give the other tasks a turn.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// A task that consumes one owner's stream, and shows its latest item.
fn follow(bench: &Bench, db: &Database, owner: i64) -> watch::Receiver<Rows<Item>> {
    let (sender, receiver) = watch::channel(Rows::default());
    let mut stream = (Watch::OWNER.live)(owner).subscribe(db);
    bench.runtime.spawn(async move {
        while let Ok(rows) = next(&mut stream).await {
            sender.send_replace(rows);
        }
    });
    receiver
}

async fn converge(db: Database, followers: Vec<watch::Receiver<Rows<Item>>>) -> Result<()> {
    for (owner, mut latest) in (1..).zip(followers) {
        let fresh = Read::Owned { owner }.for_resq().fetch_all(&db).await?;
        let reached = latest.wait_for(|rows| *rows == fresh);
        let reached = tokio::time::timeout(Duration::from_secs(10), reached).await;
        ensure!(
            matches!(reached, Ok(Ok(_))),
            "stream {owner} never reached a fresh read"
        );
    }
    Ok(())
}

fn peak_sizes(db: &Database, meter: &Meter, period: Duration) -> Result<[f64; 4]> {
    let (mut peaks, started) = ([0.0_f64; 4], Instant::now());
    while started.elapsed() < period {
        std::thread::sleep(Duration::from_millis(100));
        let stats = db.stats();
        let (sqlite, wal) = (stats.sqlite_memory_bytes as f64, stats.wal_bytes as f64);
        for (peak, size) in peaks
            .iter_mut()
            .zip([resident_bytes()?, meter.now(), sqlite, wal])
        {
            *peak = peak.max(size);
        }
    }
    Ok(peaks)
}
