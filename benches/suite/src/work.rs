//! The operations that contenders are given, what they answer, and the seeded workloads.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::data::{CONVERSATIONS, ITEMS, POSTS, USERS};
use crate::statements::{Item, Read, Write};

#[derive(Debug, Clone)]
pub enum Op {
    One(Read),
    All(Read),
    Json(Read),
    /// A point read through one of the statements of `ROTATION`.
    Rotation {
        statement: usize,
        id: i64,
    },
    /// SQL that is known only at run time.
    Text(String),
    Write(Write),
    /// One transaction, with a call for each statement.
    Transaction(Arc<[Write]>),
    /// One transaction that repeats one statement, in the library's bulk form.
    Batch(Arc<[Write]>),
}

pub enum Answer {
    One(Item),
    All(Vec<Item>),
    Shared(resq::Rows<Item>),
    Json(Vec<u8>),
    Changed(u64),
}

impl Answer {
    pub fn rows(&self) -> &[Item] {
        match self {
            Self::One(row) => std::slice::from_ref(row),
            Self::All(rows) => rows,
            Self::Shared(rows) => rows,
            Self::Json(_) | Self::Changed(_) => &[],
        }
    }

    /// Rows or bytes: a check that is cheap enough for timed rounds.
    pub fn size(&self) -> u64 {
        match self {
            Self::Json(bytes) => bytes.len() as u64,
            Self::Changed(rows) => *rows,
            _ => self.rows().len() as u64,
        }
    }

    pub fn digest(&self, hasher: &mut impl Hasher) {
        if let Self::Json(bytes) = self {
            bytes.hash(hasher);
        }
        for row in self.rows() {
            (row.id, row.owner, &row.name, row.score.to_bits(), &row.note).hash(hasher);
        }
    }
}

const FEED_PAGE: i64 = 50;

/// Makes the same operations in every run.
pub struct Source {
    random: fastrand::Rng,
    serial: i64,
    /// The sums of 1/k, for Zipf's law.
    harmonic: Vec<f64>,
}

impl Source {
    pub fn new(seed: u64) -> Self {
        let sums = (1..=POSTS / FEED_PAGE).scan(0.0, |sum, rank| {
            *sum += 1.0 / rank as f64;
            Some(*sum)
        });
        Self {
            random: fastrand::Rng::with_seed(seed),
            serial: 1_000_000,
            harmonic: sums.collect(),
        }
    }

    /// A number that is above every seeded id, and new at each call.
    pub fn serial(&mut self) -> i64 {
        self.serial += 1;
        self.serial
    }

    /// From 1 to `count`.
    pub fn uniform(&mut self, count: i64) -> i64 {
        self.random.i64(1..=count)
    }

    /// From 1 to `count`, with `k` drawn in proportion to 1/k.
    fn zipf(&mut self, count: i64) -> i64 {
        let sums = &self.harmonic[..count as usize];
        let drawn = self.random.f64() * sums[sums.len() - 1];
        sums.partition_point(|sum| *sum < drawn) as i64 + 1
    }

    pub fn point(&mut self) -> Op {
        Op::One(Read::Point {
            id: self.uniform(ITEMS),
        })
    }

    pub fn range(&mut self, rows: i64) -> Read {
        let after = self.uniform(ITEMS - rows + 1) - 1;
        Read::Range {
            after,
            last: after + rows,
        }
    }

    pub fn rotation(&mut self, statements: usize) -> Op {
        Op::Rotation {
            statement: self.serial() as usize % statements,
            id: self.uniform(ITEMS),
        }
    }

    pub fn new_sql(&mut self) -> Op {
        let (id, serial) = (self.uniform(ITEMS), self.serial());
        Op::Text(format!(
            "SELECT * FROM items WHERE id = {id} AND id < {serial}"
        ))
    }

    pub fn new_arguments(&mut self) -> Op {
        Op::One(Read::Numbered {
            id: self.uniform(ITEMS),
            serial: self.serial(),
        })
    }

    pub fn update(&mut self) -> Write {
        let id = self.uniform(ITEMS);
        self.score(id)
    }

    pub fn score(&mut self, id: i64) -> Write {
        Write::Score {
            id,
            points: self.uniform(9) as f64,
        }
    }

    /// Reads one row and writes it, in turn.
    pub fn alternate(&mut self) -> Op {
        match self.serial() % 2 {
            0 => Op::One(Read::Point { id: 1 }),
            _ => Op::Write(self.score(1)),
        }
    }

    pub fn transaction(&mut self, statements: usize) -> Op {
        Op::Transaction((0..statements).map(|_| self.update()).collect())
    }

    pub fn batch(&mut self, rows: usize) -> Op {
        let import = |id: i64| Write::Import {
            id,
            owner: id % 100,
            name: format!("Import {id}"),
            score: id as f64 * 0.25,
            note: (id % 4 != 0).then(|| format!("A line of ordinary text, number {id}")),
        };
        Op::Batch((0..rows).map(|_| import(self.serial())).collect())
    }

    pub fn message(&mut self, conversation: i64) -> Write {
        let (id, sender) = (self.serial(), self.zipf(USERS));
        let body = format!("A new message, number {id}");
        Write::Send {
            id,
            conversation,
            sender,
            sent: id as f64,
            body,
        }
    }

    pub fn chat(&mut self) -> Op {
        let conversation = self.zipf(CONVERSATIONS);
        match self.uniform(100) {
            ..=5 => Op::Write(self.message(conversation)),
            6..=10 => Op::Write(Write::Unread { id: conversation }),
            11..=55 => Op::All(Read::Latest { conversation }),
            56.. => Op::One(Read::User {
                id: self.zipf(USERS),
            }),
        }
    }

    pub fn feed(&mut self) -> Op {
        let pages_above = self.zipf(POSTS / FEED_PAGE) - 1;
        Op::All(Read::Feed {
            before: POSTS + 1 - pages_above * FEED_PAGE,
        })
    }
}
