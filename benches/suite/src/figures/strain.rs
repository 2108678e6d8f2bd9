//! Jobs whose time or memory must follow their size, and an edit beside a saturating sync.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use resq::{Database, query, sql};

use super::Fixture;
use crate::Bench;
use crate::data::{Data, ITEMS};
use crate::heap::Meter;
use crate::report::{Figure, Limit, Unit};
use crate::statistics::{alternate, median, quantile, ratio};

const SIZES: [usize; 2] = [5000, 50_000];

fn tenfold(
    bench: &Bench,
    what: &str,
    mut time: impl FnMut(usize) -> Result<Duration>,
) -> Result<Vec<Figure>> {
    let [small, large] = alternate(bench.rounds(8), |side| Ok(time(SIZES[side])?.as_secs_f64()))?;
    Ok(vec![
        Figure::new(format!("50,000 {what}"), median(&large), Unit::Seconds),
        Figure::new("over 5,000", ratio(&large, &small), Unit::Ratio).target(Limit::AtMost(12.0)),
    ])
}

pub fn dropped_calls(bench: &Bench) -> Result<Vec<Figure>> {
    let Fixture { db, .. } = &Fixture::new(Data::ITEMS)?;
    let _keeps_them_queued = db.begin().wait()?;
    tenfold(bench, "dropped calls", |count| {
        let mut calls: Vec<_> = (0..count)
            .map(|_| query!("DELETE FROM imports").execute(db))
            .collect();
        for call in &mut calls {
            let poll = std::pin::Pin::new(call).poll(&mut Context::from_waker(Waker::noop()));
            ensure!(poll.is_pending(), "a call ran beside the transaction");
        }
        ensure!(
            db.stats().queued_writes == count,
            "not every call was queued"
        );
        let started = Instant::now();
        calls.into_iter().rev().for_each(drop);
        Ok(started.elapsed())
    })
}

pub fn long_script(bench: &Bench) -> Result<Vec<Figure>> {
    let Fixture { db, .. } = &Fixture::new(Data::ITEMS)?;
    tenfold(bench, "statements", |count| {
        let insert = |id| format!("INSERT INTO imports VALUES ({id}, 1, 'imported', 0.5, NULL);\n");
        let inserts: String = (0..count).map(insert).collect();
        let script = db.execute_script(format!("BEGIN; {inserts} ROLLBACK"));
        let started = Instant::now();
        script.wait()?;
        Ok(started.elapsed())
    })
}

pub fn large_rows(_: &Bench) -> Result<Vec<Figure>> {
    let Fixture { db, .. } = &Fixture::new(Data::ITEMS)?;
    let rows = sql("SELECT zeroblob(iif(id <= 2000, 10, 2000000)) FROM items WHERE id <= 3000");
    let (meter, mut rows, mut count) = (Meter::start(), rows.fetch::<Vec<u8>>(db), 0);
    while let Some(row) = rows.blocking_next() {
        // A slow consumer, so that the reader gets as far ahead as it may.
        std::thread::sleep(Duration::from_micros(row?.len() as u64 / 2000));
        count += 1;
    }
    ensure!(count == 3000, "`fetch` gave {count} rows");
    Ok(vec![
        Figure::new("peak heap", meter.peak(), Unit::Bytes).target(Limit::AtMost(32e6)),
    ])
}

pub fn limited_log(_: &Bench) -> Result<Vec<Figure>> {
    const LIMIT: u64 = 32_000_000;
    const READ: Duration = Duration::from_secs(3);
    let file = Data::ITEMS.create()?;
    let db = &Database::builder()
        .wal_limit(LIMIT)
        .open(file.path())
        .wait()?;
    let (started, mut longest_write) = (Instant::now(), Duration::ZERO);
    let is_running = || started.elapsed() < 5 * READ;
    std::thread::scope(|scope| {
        for offset in 0..3 {
            scope.spawn(move || {
                std::thread::sleep(READ * offset / 3);
                while is_running() {
                    let _snapshot = db.snapshot().wait();
                    std::thread::sleep(READ);
                }
            });
        }
        while is_running() {
            let began = Instant::now();
            edit(db, fastrand::i64(1..=ITEMS))?;
            longest_write = longest_write.max(began.elapsed());
        }
        anyhow::Ok(())
    })?;
    // The file is cut back only above 64 MiB, so it still has its greatest size.
    let peak = db.stats().wal_bytes as f64 / LIMIT as f64;
    db.close().wait()?;
    Ok(vec![
        Figure::new("the log over its limit", peak, Unit::Ratio).target(Limit::AtMost(1.01)),
        Figure::new(
            "the longest write",
            longest_write.as_secs_f64(),
            Unit::Seconds,
        ),
    ])
}

fn edit(db: &Database, id: i64) -> Result<()> {
    query!("UPDATE items SET score = score + 1 WHERE id = :id")
        .execute(db)
        .wait()?;
    Ok(())
}

/// Each job is a batch that writes every row by its key, as a sync does.
pub fn edit_beside_batches(bench: &Bench) -> Result<Vec<Figure>> {
    let update = |id| query!("UPDATE items SET score = score + 1 WHERE id = :id");
    edit_beside_sync(bench, |sync| sync.batch((1..=ITEMS).map(update)))
}

/// These jobs are shorter than a checkpoint, and share their commits until an edit arrives.
pub fn edit_beside_statements(bench: &Bench) -> Result<Vec<Figure>> {
    edit_beside_sync(bench, |sync| {
        query!("UPDATE items SET score = score + 1").execute(sync)
    })
}

fn edit_beside_sync(
    bench: &Bench,
    job: impl Fn(&Database) -> resq::Call<'static, resq::Done>,
) -> Result<Vec<Figure>> {
    const JOBS: usize = 100;
    let Fixture { db, .. } = &Fixture::new(Data::ITEMS)?;
    let (sync, mut waits) = (db.background(), Vec::new());
    // The time of one job, with all of them queued from the start.
    let [alone, beside_edits] = alternate(bench.rounds(8), |side| {
        let is_syncing = AtomicBool::new(true);
        let keep_editing = || {
            let mut waits = Vec::new();
            while side == 1 && is_syncing.load(Relaxed) {
                std::thread::sleep(Duration::from_micros(fastrand::u64(..10_000)));
                let began = Instant::now();
                edit(db, fastrand::i64(1..=ITEMS))?;
                waits.push(began.elapsed().as_secs_f64());
            }
            anyhow::Ok(waits)
        };
        let jobs: Vec<_> = (0..JOBS).map(|_| job(&sync)).collect();
        std::thread::scope(|scope| {
            let (editor, started) = (scope.spawn(keep_editing), Instant::now());
            let jobs: Vec<_> = jobs.into_iter().map(resq::Call::start).collect();
            let synced = jobs.into_iter().try_for_each(|job| job.wait().map(drop));
            let each = started.elapsed().as_secs_f64() / JOBS as f64;
            is_syncing.store(false, Relaxed);
            waits.extend(editor.join().expect("the editor does not panic")?);
            Ok(synced.map(|()| each)?)
        })
    })?;
    let (job, p99) = (median(&alone), quantile(waits, 0.99));
    Ok(vec![
        Figure::new("one background job", job, Unit::Seconds),
        Figure::new("an edit's p99, in jobs", p99 / job, Unit::Ratio).target(Limit::AtMost(2.0)),
        Figure::new(
            "the sync's speed, over no edits",
            ratio(&alone, &beside_edits),
            Unit::Ratio,
        )
        .target(Limit::AtLeast(0.9)),
    ])
}
