//! A soak on a disk that fails, which must lose no write that returned `Ok`.
//!
//! A database is opened, meets each kind of outage under load, and is closed in one more. After
//! each outage its streams must recover and its file pass an audit, as must a copy of its files,
//! which is what a crash would leave, and the file when it has been closed.

mod disk;
mod ledger;
mod load;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use resq::{Database, Patching, Synchronous};
use tempfile::TempDir;

use crate::Bench;
use crate::report::{Figure, Table, Unit};
use disk::Disk;
use disk::Fault::{self, Full, Open, Read, Sync, Truncate, Write};
use ledger::Answers;
use load::{Streams, unless_disk_failed};

const OUTAGES: [(&str, &[Fault]); 7] = [
    ("Torn writes", &[Write]),
    ("Failed syncs", &[Sync]),
    ("Failed truncation", &[Truncate]),
    ("Failed reads", &[Read]),
    ("Failed opens", &[Open]),
    ("A full disk", &[Full]),
    ("All at once", &[Write, Sync, Truncate, Read, Open, Full]),
];
/// The shares of calls that fail in an outage. A small one lets work get far before it fails.
const SHARES: [f64; 5] = [0.001, 0.01, 0.1, 0.5, 1.0];
const OUTAGE: Duration = Duration::from_millis(150);
/// A file is then replaced, so that audits stay quick.
const OPENS_PER_FILE: usize = 4;

#[derive(Default, Clone, Copy)]
struct Tally {
    outages: usize,
    faults: u64,
    acknowledged: usize,
    refused: usize,
    /// Refused writes that were in the log, and so took effect after a crash.
    revived: usize,
}

struct Soak<'a> {
    bench: &'a Bench,
    disk: Disk,
    tallies: [Tally; OUTAGES.len()],
    opens: usize,
    failed_opens: usize,
    failed_closes: usize,
    patches: u64,
    longest_recovery: Duration,
}

pub fn run(bench: &Bench) -> Result<Vec<Figure>> {
    let mut soak = Soak {
        bench,
        disk: Disk::install(),
        tallies: Default::default(),
        opens: 0,
        failed_opens: 0,
        failed_closes: 0,
        patches: 0,
        longest_recovery: Duration::ZERO,
    };
    soak.prove_the_audit()?;
    let (started, mut failures) = (Instant::now(), 0);
    while started.elapsed().as_secs() < bench.options.soak_seconds {
        let ((_folder, path), mut answers) = (new_ledger()?, Answers::default());
        let outcome =
            (0..OPENS_PER_FILE).try_for_each(|_| soak.open_and_close(&path, &mut answers));
        // It goes on with a new file, so that a common failure does not hide a rare one.
        if let Err(error) = outcome {
            soak.disk.mend();
            eprintln!("FAILED {error:#}");
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} files failed their checks");
    soak.report()
}

fn new_ledger() -> Result<(TempDir, PathBuf)> {
    let folder = TempDir::with_prefix("resq-bench-")?;
    let path = folder.path().join("ledger.db");
    ledger::create(&path).map(|()| (folder, path))
}

/// Verifies a copy of the files that have these suffixes.
fn verify_copy(path: &Path, suffixes: &[&str], answers: &Answers) -> Result<Vec<i64>> {
    let folder = TempDir::with_prefix("resq-bench-")?;
    let copy = folder.path().join("copy.db");
    for suffix in suffixes {
        let [from, to] = [path, &copy].map(|file| format!("{}{suffix}", file.display()));
        fs::copy(from, to)?;
    }
    answers.verify(&copy)
}

impl Soak<'_> {
    /// Loses writes on purpose, by leaving the log behind, to show that the audit would notice.
    fn prove_the_audit(&self) -> Result<()> {
        let (_folder, path) = new_ledger()?;
        let db = Database::open(&path).wait()?;
        let answers = load::run(self.bench, &db, Duration::ZERO)?;
        let verdict = verify_copy(&path, &[""], &answers);
        ensure!(
            verdict.is_err_and(|error| error.to_string().contains("are lost")),
            "the audit overlooks lost writes"
        );
        Ok(db.close().wait()?)
    }

    fn begin_outage(&self, faults: &'static [Fault]) -> String {
        let share = SHARES[fastrand::usize(..SHARES.len())];
        self.disk.fail(faults, share);
        format!("when {share} of {faults:?} failed")
    }

    fn begin_any_outage(&self) -> String {
        self.begin_outage(OUTAGES[fastrand::usize(..OUTAGES.len())].1)
    }

    fn open_and_close(&mut self, path: &Path, answers: &mut Answers) -> Result<()> {
        // Over eight opens, each combination of the three.
        let is_set = |bit: usize| self.opens >> bit & 1;
        let synchronous = [Synchronous::Normal, Synchronous::Full][is_set(0)];
        let patching = [Patching::Always, Patching::Auto][is_set(1)];
        let has_feed = is_set(2) == 1;
        let builder = Database::builder()
            .synchronous(synchronous)
            .patching(patching)
            // Small, so that reads and checkpoints often reach the disk.
            .pragma("cache_size", 20)
            .pragma("wal_autocheckpoint", 200);
        self.opens += 1;

        let when = self.begin_any_outage();
        let opened = unless_disk_failed(builder.clone().open(path).wait());
        self.disk.mend();
        let db = match opened.with_context(|| format!("`open`, {when}"))? {
            Some(db) => db,
            None => {
                self.failed_opens += 1;
                builder.open(path).wait().context("a second `open`")?
            }
        };

        let mut feed = (has_feed.then(|| db.row_changes(["entries"]).wait())).transpose()?;
        let streams = Streams::subscribe(&db);
        let mut order: Vec<_> = (0..OUTAGES.len()).collect();
        fastrand::shuffle(&mut order);
        for kind in order {
            let when = self.begin_outage(OUTAGES[kind].1);
            (self.endure(kind, &db, &streams, feed.as_mut(), answers)).with_context(|| {
                format!("{when}, with {synchronous:?}, {patching:?} and {feed:?}")
            })?;
        }
        self.patches += db.stats().stream_patches;

        let when = self.begin_any_outage();
        let last = load::run(self.bench, &db, OUTAGE / 10).with_context(|| when.clone())?;
        answers.extend(last);
        let closed = unless_disk_failed(db.close().wait());
        self.disk.mend();
        match closed.with_context(|| format!("`close`, {when}"))? {
            Some(()) => drop(
                verify_copy(path, &[""], answers)
                    .with_context(|| format!("the main file alone, closed {when}"))?,
            ),
            None => self.failed_closes += 1,
        }
        let revived = (answers.verify(path)).with_context(|| format!("after `close`, {when}"))?;
        // The next database sees them, so they must stay.
        answers.acknowledged.extend(revived);
        Ok(())
    }

    /// Runs the load through an outage that has begun, ends that, and checks everything.
    fn endure(
        &mut self,
        kind: usize,
        db: &Database,
        streams: &Streams,
        mut feed: Option<&mut resq::RowChanges>,
        answers: &mut Answers,
    ) -> Result<()> {
        let new = load::run(self.bench, db, OUTAGE)?;
        // The streams meet the last commit while the disk still fails.
        std::thread::sleep(OUTAGE / 10);
        let tally = &mut self.tallies[kind];
        tally.faults += self.disk.mend();
        tally.outages += 1;
        tally.acknowledged += new.acknowledged.len();
        tally.refused += new.refused.len();

        self.longest_recovery = self.longest_recovery.max(streams.converge(db)?);
        (feed.iter_mut()).try_for_each(|feed| load::check_feed(feed, &new))?;
        answers.extend(new);
        let refused = answers.verify(db.path())?;
        ensure!(refused.is_empty(), "refused writes were made: {refused:?}");
        let crashed = verify_copy(db.path(), &["", "-wal"], answers);
        tally.revived += crashed.context("after a crash")?.len();
        let backup = load::backup_of(db.path());
        if backup.exists() {
            ledger::audit(&backup).context("the backup")?;
        }

        let after = load::run(self.bench, db, Duration::ZERO)?;
        ensure!(after.refused.is_empty(), "writes fail after the outage");
        (feed.iter_mut()).try_for_each(|feed| load::check_feed(feed, &after))?;
        answers.extend(after);
        Ok(())
    }

    fn report(&self) -> Result<Vec<Figure>> {
        let row = |((name, _), tally): (&(&str, _), &Tally)| {
            let cells: [&dyn ToString; 6] = [
                name,
                &tally.outages,
                &tally.faults,
                &tally.acknowledged,
                &tally.refused,
                &tally.revived,
            ];
            cells.map(|cell| cell.to_string())
        };
        let header = [
            "Outage",
            "Times",
            "Failed calls",
            "Writes acknowledged",
            "Refused",
            "Refused, yet there after a crash",
        ];
        let rows = OUTAGES.iter().zip(&self.tallies).map(row).collect();
        println!("{}", Table { header, rows });
        println!(
            "No acknowledged write was lost. Of {} opens, {} failed at first, and {} closes \
             failed. Streams were patched {} times.\n",
            self.opens, self.failed_opens, self.failed_closes, self.patches
        );
        ensure!(self.patches > 0, "no stream was patched");
        ensure!(
            self.tallies.iter().all(|tally| tally.faults > 0),
            "some kind of fault never struck; soak for longer"
        );
        let (what, seconds) = (
            "the longest time until all streams were right again",
            self.longest_recovery.as_secs_f64(),
        );
        Ok(vec![Figure::new(what, seconds, Unit::Seconds)])
    }
}
