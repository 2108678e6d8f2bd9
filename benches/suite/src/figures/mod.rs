//! The measurements that are not a comparison of libraries on one list of operations.

mod builds;
mod children;
mod diffs;
mod executor;
mod faults;
mod growth;
mod idle;
mod maintained;
mod neighbours;
mod other_process;
mod replica;
mod soak;
mod strain;
mod streams;
mod temporary;

use anyhow::{Context, Result};
pub use other_process::commit_on_request;
use resq::{Database, Rows, Subscription};

use crate::Bench;
use crate::data::{Data, File};
use crate::report::Figure;
use crate::statements::{Item, Watch};

#[derive(Clone, Copy)]
pub struct Study {
    pub name: &'static str,
    pub title: &'static str,
    /// The others run only when they are named in full.
    pub is_default: bool,
    pub run: fn(&Bench) -> Result<Vec<Figure>>,
}

#[rustfmt::skip]
pub const ALL: &[Study] = &[
    Study { name: "guard-idle", title: "CPU of an idle database", is_default: true, run: idle::database },
    Study { name: "guard-poll", title: "The longest single poll", is_default: true, run: executor::longest_polls },
    Study { name: "guard-growth", title: "Ten times the data", is_default: true, run: growth::tenfold },
    Study { name: "guard-dropped-calls", title: "Dropping queued calls, newest first", is_default: true, run: strain::dropped_calls },
    Study { name: "guard-script", title: "A long script", is_default: true, run: strain::long_script },
    Study { name: "guard-large-rows", title: "`fetch` of small rows and then 2 MB rows", is_default: true, run: strain::large_rows },
    Study { name: "guard-log", title: "Steady writes under overlapping 3-second reads", is_default: true, run: strain::limited_log },
    Study { name: "background", title: "Edits beside a sync of batches", is_default: true, run: strain::edit_beside_batches },
    Study { name: "background-statements", title: "Edits beside a sync of short statements", is_default: true, run: strain::edit_beside_statements },
    Study { name: "stream-latency", title: "Write to emission among 10,000 join streams", is_default: true, run: streams::latency },
    Study { name: "stream-writes", title: "Writes beside 1,000 streams on other keys", is_default: true, run: streams::bystanders },
    Study { name: "stream-owners", title: "200 awaited updates under 100 streams by owner", is_default: true, run: streams::owners },
    Study { name: "stream-unindexed", title: "Write to emission beside a join with no index, on 500,000 rows", is_default: true, run: neighbours::unindexed_join },
    Study { name: "stream-without-rowid", title: "Writes to a WITHOUT ROWID table that a stream reads", is_default: true, run: neighbours::without_rowid },
    Study { name: "stream-diff", title: "A one-row edit in a 2,000-row joined list, to its diff", is_default: true, run: diffs::edit_in_long_list },
    Study { name: "stream-idle", title: "Memory and CPU of idle streams", is_default: true, run: idle::streams },
    Study { name: "stream-other-process", title: "Another process's commit to its emission", is_default: true, run: other_process::latency },
    Study { name: "children", title: "A page of 50 parents with two lists of children", is_default: true, run: children::pages },
    Study { name: "temporary", title: "A temporary database with 100 migrations", is_default: true, run: temporary::migrated },
    Study { name: "maintained-latency", title: "A one-row write to its emission, for each maintained shape", is_default: true, run: maintained::every_shape },
    Study { name: "maintained-setbacks", title: "Lost extremes and refills", is_default: true, run: maintained::setbacks },
    Study { name: "maintained-first", title: "A maintained stream's first item", is_default: true, run: maintained::first_item },
    Study { name: "maintained-commits", title: "Commits of 1 to 100,000 rows", is_default: true, run: maintained::commits },
    Study { name: "maintained-writes", title: "Writes under 20 maintained streams", is_default: true, run: maintained::writes },
    Study { name: "maintained-memory", title: "A maintained stream's memory", is_default: true, run: maintained::memory },
    Study { name: "maintained-chart", title: "Latency against table size, beside triggers", is_default: false, run: maintained::by_size },
    Study { name: "soak", title: "Steady reads, writes and streams", is_default: false, run: soak::run },
    Study { name: "soak-faults", title: "Writes and streams through I/O errors and a full disk", is_default: false, run: faults::run },
    Study { name: "replica", title: "A commit to its emission on a Litestream replica", is_default: false, run: replica::delay },
    Study { name: "macro-cost", title: "`cargo check` of 500 queries over 100 tables", is_default: false, run: builds::macro_cost },
    Study { name: "clean-build", title: "A clean debug build", is_default: false, run: builds::clean_build },
];

/// resq on a file of its own, which it closes when it is dropped.
struct Fixture {
    db: Database,
    _file: File,
}

impl Fixture {
    fn new(data: Data) -> Result<Self> {
        let file = data.create()?;
        Ok(Self {
            db: Database::open(file.path()).wait()?,
            _file: file,
        })
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        let _ = self.db.close().wait();
    }
}

type Stream = Subscription<Rows<Item>>;

async fn next(stream: &mut Stream) -> Result<Rows<Item>> {
    Ok(stream.next().await.context("the stream ended")??)
}

/// A stream for each key, past its first item.
fn subscribe(db: &Database, watch: Watch, keys: impl Iterator<Item = i64>) -> Result<Vec<Stream>> {
    let mut streams: Vec<_> = keys.map(|key| (watch.live)(key).subscribe(db)).collect();
    for stream in &mut streams {
        stream.blocking_next().context("the stream ended")??;
    }
    Ok(streams)
}
