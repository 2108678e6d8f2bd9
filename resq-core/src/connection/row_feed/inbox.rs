//! The commits that one feed's consumer has yet to take.

use std::collections::{BTreeSet, VecDeque};
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use crate::deps::RowChange;
use crate::error::contain_panic;

/// A consumer that falls further behind is told to read the tables again.
const MOST_WAITING: usize = 100_000;

pub(crate) struct Inbox {
    /// As the program spelled them.
    pub(super) tables: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    commits: VecDeque<Vec<RowChange>>,
    /// In all of `commits`.
    changes: usize,
    waker: Option<Waker>,
    has_ended: bool,
}

impl Inbox {
    pub(super) fn new(tables: Vec<String>) -> Self {
        Self {
            tables,
            state: Mutex::default(),
        }
    }

    pub(super) fn push(&self, commit: Vec<RowChange>) {
        self.update(|state| {
            state.changes += commit.len();
            state.commits.push_back(commit);
            if state.changes > MOST_WAITING {
                let lost = std::mem::take(&mut state.commits);
                let tables: BTreeSet<_> = lost.iter().flatten().map(RowChange::table).collect();
                state.changes = tables.len();
                let read_again = |table: &str| RowChange::ReadAgain {
                    table: table.into(),
                };
                state
                    .commits
                    .push_back(tables.into_iter().map(read_again).collect());
            }
        });
    }

    pub(super) fn end(&self) {
        self.update(|state| state.has_ended = true);
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        let waker = state.waker.take();
        drop(state);
        contain_panic(|| waker.into_iter().for_each(Waker::wake));
    }

    pub(crate) fn poll(&self, waker: &Waker) -> Poll<Option<Vec<RowChange>>> {
        let mut state = self.state.lock();
        match state.commits.pop_front() {
            Some(commit) => {
                state.changes -= commit.len();
                Poll::Ready(Some(commit))
            }
            None if state.has_ended => Poll::Ready(None),
            None => {
                let replaced = state.waker.replace(waker.clone());
                drop((state, replaced));
                Poll::Pending
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_consumer_is_told_to_read_the_tables_that_it_missed() {
        let deleted = |table: &str| RowChange::Deleted {
            table: table.into(),
            key: Vec::new(),
        };
        let inbox = Inbox::new(Vec::new());
        inbox.push(vec![deleted("a"); MOST_WAITING]);
        inbox.push(vec![deleted("b")]);
        inbox.push(vec![deleted("c")]);
        let read_again = ["a", "b"].map(|table| RowChange::ReadAgain {
            table: table.into(),
        });
        assert_eq!(
            inbox.poll(Waker::noop()),
            Poll::Ready(Some(read_again.into()))
        );
        assert_eq!(
            inbox.poll(Waker::noop()),
            Poll::Ready(Some(vec![deleted("c")]))
        );
        assert_eq!(inbox.poll(Waker::noop()), Poll::Pending);
    }
}
