//! How soon a commit reaches a stream on a replica that Litestream keeps, and what that costs idle.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use resq::{Database, Subscription, query, stream};

use super::idle::share_of_a_core;
use crate::Bench;
use crate::data::Data;
use crate::report::{Figure, Limit, Unit};
use crate::statistics::{maximum, median};

/// Only a failure reaches it.
const PATIENCE: Duration = Duration::from_secs(30);

/// It is killed when dropped.
struct Litestream(Child);

impl Litestream {
    fn start(action: &str, config: &Path, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new("litestream");
        command.args([action, "-config"]).arg(config);
        let command = command.args(arguments).stdout(Stdio::null());
        let child = command.stderr(Stdio::null()).spawn();
        Ok(Self(child.context("this needs `litestream` on the PATH")?))
    }
}

impl Drop for Litestream {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// With the settings of `docs/replication.md`, which leave the sync interval at its default.
fn configuration(primary: &Path) -> String {
    let replica = primary.with_file_name("replica");
    format!(
        "
dbs:
  - path: {primary:?}
    min-checkpoint-page-count: 1000000000
    checkpoint-interval: 0s
    truncate-page-n: 25000
    replica:
      path: {replica:?}
"
    )
}

struct Replica {
    db: Database,
    /// The number of the primary's commits that it has.
    commits: Subscription<i64>,
    _follower: Litestream,
}

impl Replica {
    fn follow(config: &Path, primary: &Path, name: &str, options: &[&str]) -> Result<Self> {
        let path = primary.with_file_name(name);
        let [from, to] = [primary, &path].map(Path::to_string_lossy);
        let arguments = [options, &["-f", "-o", &to, &from]].concat();
        let start = || Litestream::start("restore", config, &arguments);
        let (mut follower, started) = (start()?, Instant::now());
        while !path.with_extension("db-txid").exists() {
            ensure!(started.elapsed() < PATIENCE, "nothing was restored");
            // It ends at once if there is nothing to restore yet.
            if follower.0.try_wait()?.is_some() {
                follower = start()?;
            }
            sleep(Duration::from_millis(50));
        }
        let db = Database::builder().replica().open(&path).wait()?;
        let commits = stream!(i64, "SELECT count(*) FROM imports");
        Ok(Self {
            commits: commits.one().subscribe(&db),
            db,
            _follower: follower,
        })
    }

    /// When its stream first showed each of `count` commits.
    async fn arrivals(mut self, count: usize) -> Result<(Self, Vec<Instant>)> {
        let mut arrivals = Vec::new();
        while arrivals.len() < count {
            let item = tokio::time::timeout(PATIENCE, self.commits.next()).await;
            let commits =
                (item.context("a commit never arrived")?).context("the stream ended")??;
            ensure!(commits as usize >= arrivals.len(), "the stream went back");
            arrivals.resize(commits as usize, Instant::now());
        }
        Ok((self, arrivals))
    }
}

pub fn delay(bench: &Bench) -> Result<Vec<Figure>> {
    let (file, count) = (Data::ITEMS.create()?, bench.rounds(600));
    let (path, builder) = (file.path(), Database::builder());
    let primary = builder.pragma("wal_autocheckpoint", 0).open(&path).wait()?;
    let config = path.with_file_name("litestream.yml");
    std::fs::write(&config, configuration(&path))?;
    let _replicator = Litestream::start("replicate", &config, &[])?;
    let replica = Replica::follow(&config, &path, "copy.db", &["-follow-interval", "250ms"])?;

    let arrivals = bench.runtime.spawn(replica.arrivals(count));
    let mut commits = Vec::new();
    for _ in 0..count {
        // So that commits fall anywhere in Litestream's intervals.
        sleep(Duration::from_millis(fastrand::u64(..100)));
        commits.push(Instant::now());
        let insert = query!("INSERT INTO imports (owner, name, score) VALUES (1, 'new', 0)");
        insert.execute(&primary).wait()?;
    }
    let (replica, arrivals) = bench.runtime.block_on(arrivals)??;
    let delay = |(arrival, commit): (&Instant, Instant)| (*arrival - commit).as_secs_f64();
    let delays: Vec<_> = arrivals.iter().zip(commits).map(delay).collect();

    let runs = replica.db.stats().stream_runs;
    let share = share_of_a_core();
    let idle_runs = replica.db.stats().stream_runs - runs;
    ensure!(idle_runs == 0, "the idle stream ran {idle_runs} times");
    replica.db.close().wait()?;
    primary.close().wait()?;
    Ok(vec![
        Figure::new("median", median(&delays), Unit::Seconds),
        Figure::new("worst", maximum(delays), Unit::Seconds).target(Limit::AtMost(2.0)),
        Figure::new("share of a core while idle", share, Unit::Share).target(Limit::AtMost(0.005)),
    ])
}
