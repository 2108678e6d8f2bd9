//! Every lane, with its contenders and targets.

use std::time::Duration;

use super::Bound::{self, CpuAtMost, ThroughputAtLeast, TimeAtMost};
use super::{Contender, Cores, Lane, Target};
use crate::clients::Library;
use crate::data::Data;
use crate::report::NOISE;
use crate::round::Load;
use crate::statements::Read;
use crate::work::{Op, Source};

const RUSQLITE: Contender = contender("rusqlite", Library::Rusqlite);
const RUSQLITE_AGAIN: Contender = contender("rusqlite-again", Library::Rusqlite);
const RESQ: Contender = contender("resq", Library::Resq);
const RESQ_AGAIN: Contender = contender("resq-again", Library::Resq);
const BLOCKING: Contender = contender("resq-blocking", Library::ResqBlocking);
const CLOSURE: Contender = contender("resq-closure", Library::ResqClosure);
const CACHED: Contender = contender("resq-cached", Library::ResqCached);
const CACHE_OFF: Contender = contender("resq-cache-off", Library::ResqWithoutCache);
const TOKIO_RUSQLITE: Contender = contender("tokio-rusqlite", Library::TokioRusqlite);
const SQLX: Contender = contender("sqlx", Library::Sqlx);
const DIESEL: Contender = contender("diesel", Library::Diesel);
const ONE_STATEMENT: Contender = Contender {
    rewrite: |op| match op {
        Op::Rotation { id, .. } => Op::Rotation { statement: 0, id },
        other => other,
    },
    ..contender("resq-one-statement", Library::Resq)
};

const PEERS: &[Contender] = &[TOKIO_RUSQLITE, DIESEL, SQLX];
const MANY: Load = Load::Tasks(32);

pub fn all() -> Vec<Lane> {
    let groups = [
        noise(),
        reads(),
        writes(),
        rotations(),
        workloads(),
        cache(),
        guards(),
    ];
    groups.into_iter().flatten().collect()
}

fn noise() -> Vec<Lane> {
    let twins = [RUSQLITE, RUSQLITE_AGAIN, RESQ, RESQ_AGAIN];
    let lanes = [
        lane(
            "noise-read",
            "A/A: the same point read twice",
            2000,
            Source::point,
        ),
        lane("noise-write", "A/A: the same update twice", 1000, update),
    ];
    let same = |lane: Lane| {
        lane.among(&twins)
            .hold(RUSQLITE_AGAIN, &[RUSQLITE], TimeAtMost(NOISE))
            .hold(RUSQLITE, &[RUSQLITE_AGAIN], TimeAtMost(NOISE))
            .hold(RESQ_AGAIN, &[RESQ], TimeAtMost(NOISE))
            .hold(RESQ, &[RESQ_AGAIN], TimeAtMost(NOISE))
    };
    lanes.map(same).into()
}

#[rustfmt::skip]
fn reads() -> Vec<Lane> {
    let read = |lane: Lane, most| {
        lane.among(&[RUSQLITE, BLOCKING, RESQ, TOKIO_RUSQLITE, DIESEL, SQLX])
            .within(most)
            .hold(BLOCKING, &[RUSQLITE], TimeAtMost(1.0))
    };
    vec![
        read(lane("point", "Point read", 1500, Source::point), 1.5).ahead(1.0),
        read(lane("rows-20", "20 rows", 600, |s| Op::All(s.range(20))), 1.4),
        read(lane("rows-1000", "1,000 rows", 30, |s| Op::All(s.range(1000))), 1.0).ahead(1.0),
        read(lane("rows-10000", "10,000 rows", 3, |s| Op::All(s.range(10_000))), 0.9),
        read(lane("json", "1,000 rows as JSON", 20, |s| Op::Json(s.range(1000))), 0.6),
    ]
}

#[rustfmt::skip]
fn writes() -> Vec<Lane> {
    vec![
        lane("write", "Single write", 1000, update).within(1.5).ahead(1.0),
        lane("transaction", "1,000 statements in a transaction", 2, |s| s.transaction(1000))
            .among(&[RUSQLITE, RESQ, CLOSURE, TOKIO_RUSQLITE, DIESEL, SQLX])
            .within(1.5)
            .hold(CLOSURE, &[RUSQLITE], TimeAtMost(1.05)),
        lane("batch-1000", "A batch of 1,000 rows", 3, |s| s.batch(1000)).within(0.9),
        Lane { rounds: 8, ..lane("batch-100000", "A batch of 100,000 rows", 1, |s| s.batch(100_000)) }
            .among(&[RUSQLITE, RESQ, TOKIO_RUSQLITE])
            .within(0.9),
    ]
}

#[rustfmt::skip]
fn rotations() -> Vec<Lane> {
    let lanes = [
        lane("rotation-2", "2 statements in rotation", 3000, |s| s.rotation(2)),
        lane("rotation-8", "8 statements in rotation", 3000, |s| s.rotation(8)),
        lane("rotation-64", "64 statements in rotation", 3000, |s| s.rotation(64)),
        lane("rotation-500", "500 statements in rotation", 3000, |s| s.rotation(500)),
    ];
    let rotation = |lane: Lane| {
        lane.among(&[RUSQLITE, ONE_STATEMENT, RESQ]).hold(RESQ, &[ONE_STATEMENT], TimeAtMost(1.05))
    };
    lanes.map(rotation).into()
}

fn workloads() -> Vec<Lane> {
    let writing = lane("writing-32", "32 tasks writing", 960, update);
    vec![
        lane("reading-32", "32 tasks reading", 3200, Source::point)
            .under(MANY)
            .ahead(1.0),
        writing
            .under(MANY)
            .hold(RESQ, &[TOKIO_RUSQLITE], ThroughputAtLeast(2.0)),
        chat("chat", "Chat, one task").within(1.3).ahead(1.0),
        chat("chat-32", "Chat, 32 tasks").under(MANY).ahead(1.0),
        feed("feed", "Feed, one task").ahead(1.5),
        feed("feed-32", "Feed, 32 tasks").under(MANY).ahead(1.5),
    ]
}

#[rustfmt::skip]
fn cache() -> Vec<Lane> {
    let cached = |lane: Lane| lane.among(&[RUSQLITE, RESQ, CACHED]);
    let hit = |lane| cached(lane).hold(CACHED, &[RUSQLITE], TimeAtMost(0.1));
    let miss = |lane| cached(lane).hold(CACHED, &[RESQ], TimeAtMost(1.1));
    vec![
        hit(lane("cache-point", "Cache: one point read, repeated", 4000, |_| Op::One(Read::Point { id: 1 }))),
        hit(lane("cache-page", "Cache: one page of 20 rows, repeated", 2000, |_| Op::All(Read::Range { after: 0, last: 20 }))),
        miss(lane("cache-new-sql", "Cache: SQL that never repeats", 1000, Source::new_sql)).within(1.4),
        miss(lane("cache-new-arguments", "Cache: arguments that never repeat", 2000, Source::new_arguments)),
        miss(lane("cache-alternating", "Cache: a read and a write in turn", 2000, Source::alternate)),
        miss(lane("cache-impure", "Cache: an impure function", 2000, |_| Op::One(Read::Impure { id: 1 }))),
        lane("cache-write", "Cache: writes while nothing is cached", 1000, update)
            .among(&[RUSQLITE, CACHE_OFF, RESQ])
            .hold(RESQ, &[CACHE_OFF], TimeAtMost(NOISE)),
        cached(chat("cache-chat", "Cache: chat, one task")),
        cached(chat("cache-chat-32", "Cache: chat, 32 tasks")).under(MANY),
        cached(feed("cache-feed", "Cache: feed, one task")),
        cached(feed("cache-feed-32", "Cache: feed, 32 tasks")).under(MANY),
    ]
}

#[rustfmt::skip]
fn guards() -> Vec<Lane> {
    let paced = Load::Paced(Duration::from_millis(5));
    let lanes = [
        Lane { cores: Cores::One, ..lane("guard-one-core-read", "Point read on one core", 2000, Source::point) },
        Lane { cores: Cores::One, ..lane("guard-one-core-write", "Single write on one core", 1000, update) },
        Lane { cores: Cores::Busy, ..lane("guard-busy-read", "Point read with every core busy", 1000, Source::point) },
        Lane { cores: Cores::Busy, ..lane("guard-busy-write", "Single write with every core busy", 1000, update) },
        lane("guard-paced-read", "A point read every 5 ms", 20, Source::point).under(paced),
        lane("guard-paced-write", "A write every 5 ms", 20, update).under(paced),
    ];
    let guard = |lane: Lane| {
        lane.among(&[TOKIO_RUSQLITE, RESQ])
            .hold(RESQ, &[TOKIO_RUSQLITE], TimeAtMost(1.2))
            .hold(RESQ, &[TOKIO_RUSQLITE], CpuAtMost(1.2))
    };
    lanes.map(guard).into()
}

fn update(source: &mut Source) -> Op {
    Op::Write(source.update())
}

fn chat(name: &'static str, title: &'static str) -> Lane {
    Lane {
        data: Data::CHAT,
        ..lane(name, title, 960, Source::chat)
    }
}

fn feed(name: &'static str, title: &'static str) -> Lane {
    Lane {
        data: Data::Feed,
        ..lane(name, title, 480, Source::feed)
    }
}

const fn contender(name: &'static str, library: Library) -> Contender {
    Contender {
        name,
        library,
        rewrite: |op| op,
    }
}

fn lane(name: &'static str, title: &'static str, ops: usize, op: fn(&mut Source) -> Op) -> Lane {
    Lane {
        name,
        title,
        data: Data::ITEMS,
        op,
        ops_per_round: ops,
        rounds: 16,
        load: Load::Tasks(1),
        cores: Cores::Free,
        contenders: [&[RUSQLITE, RESQ], PEERS].concat(),
        targets: Vec::new(),
    }
}

impl Lane {
    fn among(self, contenders: &[Contender]) -> Self {
        Self {
            contenders: contenders.into(),
            ..self
        }
    }

    fn under(self, load: Load) -> Self {
        Self { load, ..self }
    }

    fn hold(mut self, of: Contender, against: &'static [Contender], bound: Bound) -> Self {
        self.targets.push(Target { of, against, bound });
        self
    }

    /// resq takes at most this multiple of synchronous rusqlite's time.
    fn within(self, most: f64) -> Self {
        self.hold(RESQ, &[RUSQLITE], TimeAtMost(most))
    }

    /// resq has at least this multiple of the best async peer's throughput.
    fn ahead(self, least: f64) -> Self {
        self.hold(RESQ, PEERS, ThroughputAtLeast(least))
    }
}
