//! Gives slow streams their last run, within one wait timeout for them all.

use std::time::Duration;

use super::{Scheduler, TIME_SLICE, start_next};
use crate::live::protocol::{Action, StreamId};

impl Scheduler {
    /// Each slow stream gets an equal share of the time that is left, so that an endless one cannot
    /// use it all. Those that fail then share what the others did not need.
    pub(super) fn run_slow_here(&mut self, time_left: Duration) {
        let is_second_try = self.for_pool.is_empty();
        let queue = if is_second_try {
            &mut self.second_tries
        } else {
            &mut self.for_pool
        };
        let share = time_left / u32::try_from(queue.len().max(1)).unwrap_or(u32::MAX);
        let Some(id) = start_next(queue, &mut self.streams) else {
            return;
        };
        if is_second_try && share < TIME_SLICE {
            return self.give_up(id);
        }
        self.closing_run = Some((id, is_second_try));
        self.actions
            .push(Action::RunHere(id, share.max(TIME_SLICE)));
    }

    /// A query that does not end must not keep the database open.
    pub(super) fn give_up(&mut self, id: StreamId) {
        let last = self.streams[&id].last_subscriber;
        self.actions
            .extend([Action::GiveUp(id), Action::Admit(id, last)]);
        self.remove(id);
    }
}
