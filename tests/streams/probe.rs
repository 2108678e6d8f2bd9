//! One statement, read afresh, through the cache and as a stream.

use std::fmt;

use resq::{Database, LiveQuery, Query, Rows, Sql, Subscription, Value};

use crate::fixture::{ready, try_wait, wait};

/// The rows, or `None` for an error.
pub type Outcome = Option<Rows<Value>>;

#[derive(Clone)]
pub enum Probe {
    Checked(Box<LiveQuery<Value>>, Box<Query<Value>>),
    RunTime(String),
}

impl Probe {
    pub fn run_time(sql: impl Into<String>) -> Self {
        Self::RunTime(sql.into())
    }

    pub fn sql(&self) -> &str {
        match self {
            Self::Checked(_, query) => query.sql(),
            Self::RunTime(sql) => sql,
        }
    }

    fn unchecked(&self) -> Sql {
        resq::sql(self.sql())
    }

    pub fn fresh(&self, db: &Database) -> Outcome {
        let rows = match self {
            Self::Checked(_, query) => query.clone().fetch_all(db),
            Self::RunTime(_) => self.unchecked().fetch_all(db),
        };
        rows.wait().ok().map(Rows::from)
    }

    pub fn cached(&self, db: &Database) -> Outcome {
        let rows = wait(match self {
            Self::Checked(_, query) => query.clone().fetch_cached(db),
            Self::RunTime(_) => self.unchecked().fetch_cached(db),
        });
        rows.ok()
    }

    /// Asks until the cache answers. Returns whether it ever did.
    pub fn warm(&self, db: &Database) -> bool {
        let hits = db.stats().read_cache_hits;
        (0..40).any(|_| self.cached(db).is_some() && db.stats().read_cache_hits > hits)
    }

    pub fn subscribe(&self, db: &Database) -> Subscription<Rows<Value>> {
        match self {
            Self::Checked(live, _) => live.clone().subscribe(db),
            Self::RunTime(_) => self.unchecked().subscribe(db),
        }
    }

    /// Subscribes, and takes the first item.
    pub fn follow(&self, db: &Database) -> Follower {
        let mut subscription = self.subscribe(db);
        Follower {
            probe: self.clone(),
            last: wait(subscription.next()).unwrap().ok(),
            subscription,
        }
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checked(..) => write!(f, "checked `{}`", self.sql()),
            Self::RunTime(sql) => write!(f, "run-time `{sql}`"),
        }
    }
}

pub struct Follower {
    pub probe: Probe,
    pub subscription: Subscription<Rows<Value>>,
    pub last: Outcome,
}

impl Follower {
    fn take(&mut self, item: resq::Result<Rows<Value>>) {
        let item = item.ok();
        let is_new = item.is_none() || item != self.last;
        assert!(is_new, "{:?} repeated {item:?}", self.probe);
        self.last = item;
    }

    /// Takes items until one is `expected`, and does nothing that could prompt one.
    #[track_caller]
    pub fn reach(&mut self, expected: &Outcome) {
        while self.last != *expected {
            let Some(Some(item)) = try_wait(self.subscription.next()) else {
                panic!(
                    "{:?} stays at {:?}, not {expected:?}",
                    self.probe, self.last
                );
            };
            self.take(item);
        }
    }
}

/// Waits for every run that the commits so far call for, and takes the items. A late subscriber
/// is let in only after those runs, and causes none of its own.
pub fn settle(db: &Database, followers: &mut [Follower]) {
    let latecomers: Vec<_> = followers.iter().map(|f| f.probe.subscribe(db)).collect();
    for (follower, mut latecomer) in followers.iter_mut().zip(latecomers) {
        let first = wait(latecomer.next()).unwrap().ok();
        if let Some(item) = ready(&mut follower.subscription) {
            follower.take(item);
        }
        assert_eq!(follower.last, first, "{:?}", follower.probe);
    }
}
