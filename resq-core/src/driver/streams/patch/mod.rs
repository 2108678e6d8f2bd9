//! Maintained streams: brings a held result up to date from the rows that commits changed.
//!
//! A stream's first run is its plain query, cut short once that proves dear. Then it is *seeded*:
//! a [`Program`](program::Program) reads the result with the keys that order and identify its rows.
//! From there each change is a *patch*, which runs the user's SQL for the affected rows alone, on
//! the snapshots before and after. Whenever a patch cannot be sure, the stream is seeded again.

mod catch_up;
mod explain;
mod held;
mod history;
mod keys;
mod link;
mod methods;
mod program;
mod programs;
mod rows;
mod ties;
mod upkeep;

use std::borrow::Cow;
use std::sync::Arc;

use crate::capture::{Feed, Timeline};
use crate::connection::config::{Config, Patching};
use crate::error::Error;
use history::History;
use programs::Programs;
pub(crate) use rows::RowSource;
pub(super) use upkeep::{StreamContext, Update, Upkeep};

/// What the maintained streams of one database share.
pub(crate) struct Maintainer {
    pub history: Arc<History>,
    programs: Programs,
    patching: Patching,
    pub feed: Arc<Feed>,
}

impl Maintainer {
    pub(super) fn new(timeline: &Arc<Timeline>, feed: &Arc<Feed>, config: &Config) -> Self {
        Self {
            history: Arc::new(History::new(timeline)),
            programs: Programs::default(),
            patching: config.patching,
            feed: Arc::clone(feed),
        }
    }
}

/// Why a query runs whole. No subscriber ever sees one as an error.
#[derive(Debug, Clone)]
enum Refusal {
    Because(Cow<'static, str>),
    /// A statement of the plan failed, where the user's own may not.
    Failed(Error),
    /// Running states cannot give some group's row, though reading the group might.
    CannotFold(&'static str),
}

type Attempt<T> = Result<T, Refusal>;

fn refuse<T>(reason: impl Into<Cow<'static, str>>) -> Attempt<T> {
    Err(Refusal::Because(reason.into()))
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Because(reason) => f.write_str(reason),
            Self::Failed(error) => write!(
                f,
                "a statement that maintains it failed: {}",
                error.without_sql()
            ),
            Self::CannotFold(reason) => f.write_str(reason),
        }
    }
}
