//! The callers that meet the faults, and the streams that must recover from them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use resq::{
    Database, ErrorKind, LiveQuery, RowChange, RowChanges, Rows, Subscription, Value, query,
};

use super::ledger::{self, ACCOUNTS, Answers, BRANCHES};
use crate::Bench;

const WRITERS: usize = 4;
/// Only a hang reaches it.
const HANG: Duration = Duration::from_secs(30);

/// `None` for an error that a failing disk explains.
pub fn unless_disk_failed<T>(result: resq::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Full) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// Writes, reads, checkpoints and makes backups, all at once, for `duration`.
pub fn run(bench: &Bench, db: &Database, duration: Duration) -> Result<Answers> {
    let (db, end) = (db.clone(), Instant::now() + duration);
    let load = async move {
        let writers = [(); WRITERS].map(|()| tokio::spawn(keep_writing(db.clone(), end)));
        let others = [
            tokio::spawn(keep_reading(db.clone(), end)),
            tokio::spawn(keep_house(db.clone(), end)),
        ];
        let mut answers = Answers::default();
        for writer in writers {
            answers.extend(writer.await?.context("a write")?);
        }
        for other in others {
            other.await??;
        }
        Ok(answers)
    };
    bench.task(async { (tokio::time::timeout(HANG, load).await).context("a call hangs")? })
}

async fn keep_writing(db: Database, end: Instant) -> Result<Answers> {
    static NEXT: AtomicI64 = AtomicI64::new(1);
    let mut answers = Answers::default();
    loop {
        let transfer = NEXT.fetch_add(1, Relaxed);
        match unless_disk_failed(ledger::write(&db, transfer).await)? {
            Some(()) => answers.acknowledged.insert(transfer),
            None => answers.refused.insert(transfer),
        };
        if Instant::now() >= end {
            return Ok(answers);
        }
        tokio::task::yield_now().await;
    }
}

/// A read may fail, but it must never give part of a transfer.
async fn keep_reading(db: Database, end: Instant) -> Result<()> {
    let total = || {
        query!(
            schema = "ledger",
            f64,
            "SELECT total(balance) FROM accounts"
        )
    };
    while Instant::now() < end {
        let branch = fastrand::i64(..BRANCHES);
        let mut new_stream = resq::stream!(
            schema = "ledger",
            f64,
            "SELECT total(balance) FROM accounts WHERE branch = :branch OR branch != :branch"
        )
        .subscribe(&db);
        let in_snapshot = async { total().fetch_one(&mut db.snapshot().await?).await };
        let totals = [
            total().fetch_one(&db).await,
            total().fetch_cached(&db).await.map(|rows| rows[0]),
            in_snapshot.await,
            (new_stream.next().await.context("a stream ended")?).map(|rows| rows[0]),
        ];
        for total in totals {
            let total = unless_disk_failed(total).context("a read")?.unwrap_or(0.0);
            ensure!(total == 0.0, "a read gave balances that add up to {total}");
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    Ok(())
}

pub fn backup_of(path: &Path) -> PathBuf {
    path.with_file_name("backup.db")
}

async fn keep_house(db: Database, end: Instant) -> Result<()> {
    while Instant::now() < end {
        match db.checkpoint().await {
            Err(error) if error.kind() == ErrorKind::Busy => {}
            result => drop(unless_disk_failed(result).context("a checkpoint")?),
        }
        unless_disk_failed(db.backup(backup_of(db.path())).await).context("a backup")?;
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..100))).await;
    }
    Ok(())
}

type Pair = (Value, Value);

/// Keyed, joined, grouped and limited queries, most of which can be maintained.
fn live_queries() -> Vec<LiveQuery<Pair>> {
    macro_rules! ledger {
        ($sql:tt) => {
            resq::stream!(schema = "ledger", Pair, $sql)
        };
    }
    let mut all = vec![
        ledger!("SELECT count(*), sum(amount) FROM entries"),
        ledger!("SELECT id, amount FROM entries ORDER BY id DESC LIMIT 20"),
        ledger!("SELECT id, balance FROM accounts ORDER BY balance DESC, id LIMIT 10"),
        ledger!("SELECT branch, min(balance) FROM accounts GROUP BY branch ORDER BY branch"),
        ledger!("SELECT count(*), sum(debt) FROM overdrafts"),
        ledger!(
            "SELECT a.branch, sum(e.amount) FROM entries e JOIN accounts a ON a.id = e.account
             GROUP BY a.branch ORDER BY a.branch"
        ),
    ];
    for key in 1..=5 {
        let (branch, account) = (key, key * ACCOUNTS / 5);
        all.extend([
            resq::stream!(
                schema = "ledger",
                Pair,
                "SELECT id, amount FROM entries WHERE account = :account ORDER BY id"
            ),
            resq::stream!(
                schema = "ledger",
                Pair,
                "SELECT e.id, e.amount FROM entries e JOIN accounts a ON a.id = e.account
                 WHERE a.branch = :branch ORDER BY e.id DESC LIMIT 5"
            ),
        ]);
    }
    all
}

pub struct Streams(Vec<Subscription<Rows<Pair>>>);

impl Streams {
    pub fn subscribe(db: &Database) -> Self {
        let all = live_queries().into_iter();
        Self(all.map(|live| live.subscribe(db)).collect())
    }

    /// How long it takes until each shows what a fresh query gives. Nothing prompts them: it makes
    /// no write, and does not call `fresh`.
    pub fn converge(&self, db: &Database) -> Result<Duration> {
        let started = Instant::now();
        for (index, (stream, live)) in self.0.iter().zip(live_queries()).enumerate() {
            let fresh = live.fetch_once(db).wait().context("a fresh query")?;
            while !matches!(stream.latest(), Some(Ok(rows)) if rows == fresh) {
                if started.elapsed() > HANG {
                    bail!(
                        "stream {index} stays at {:?}, not {fresh:?}",
                        stream.latest()
                    );
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Ok(started.elapsed())
    }
}

/// The feed must tell of each acknowledged transfer or else say to read again, and of no other.
pub fn check_feed(feed: &mut RowChanges, answers: &Answers) -> Result<()> {
    let (mut told, mut is_exact) = (BTreeSet::new(), true);
    let cx = &mut Context::from_waker(Waker::noop());
    while let Poll::Ready(Some(commit)) = pin!(feed.next()).poll(cx) {
        for change in commit {
            match &change {
                RowChange::Inserted { key, .. } if let [Value::Integer(id)] = key[..] => {
                    told.insert(id / 2);
                }
                RowChange::ReadAgain { .. } => is_exact = false,
                _ => bail!("the row feed told of {change:?}"),
            }
        }
    }
    ensure!(
        told.is_subset(&answers.acknowledged),
        "the row feed told of a write that was refused"
    );
    ensure!(
        !is_exact || told == answers.acknowledged,
        "the row feed missed a write"
    );
    Ok(())
}
