//! The jobs that wait in one lane, with those of the background behind the others.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::task::{Job, JobKind};

/// More would add little speed, and delay the first of them.
pub(super) const MOST_SHARED_WRITES: usize = 64;

/// How long background jobs give way before they get a turn.
pub(super) const BACKGROUND_PATIENCE: Duration = Duration::from_millis(100);

/// Whether a job gives way to others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Priority {
    #[default]
    Foreground,
    Background,
}

#[derive(Default)]
pub(super) struct Queue {
    foreground: Line,
    background: Line,
    /// When the first background job first gave way.
    giving_way_since: Option<Instant>,
    last_place: u64,
}

/// Jobs in the order of their places. One that is withdrawn leaves a gap, so that it need not be
/// searched for and the others need not move.
#[derive(Default)]
struct Line {
    /// The first is never a gap.
    places: VecDeque<(u64, Option<Arc<dyn Job>>)>,
    len: usize,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.foreground.len + self.background.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn count(&self, priority: Priority) -> usize {
        match priority {
            Priority::Foreground => self.foreground.len,
            Priority::Background => self.background.len,
        }
    }

    pub(super) fn push(&mut self, job: Arc<dyn Job>, priority: Priority) {
        self.last_place += 1;
        job.place().set(self.last_place);
        let line = match priority {
            Priority::Foreground => &mut self.foreground,
            Priority::Background => &mut self.background,
        };
        line.places.push_back((self.last_place, Some(job)));
        line.len += 1;
    }

    /// Moves the next job into `jobs`, and if `may_share`, the writes behind it that can share its
    /// commit. Returns whether they should stop early for a job of the foreground.
    pub(super) fn take(
        &mut self,
        jobs: &mut Vec<Arc<dyn Job>>,
        may_share: bool,
        now: impl FnOnce() -> Instant,
    ) -> bool {
        let may_stop_early = self.foreground.len == 0;
        let is_background = self.background.len > 0
            && (may_stop_early || {
                let now = now();
                now - *self.giving_way_since.get_or_insert(now) >= BACKGROUND_PATIENCE
            });
        if is_background || self.background.len == 0 {
            self.giving_way_since = None;
        }
        let line = if is_background {
            &mut self.background
        } else {
            &mut self.foreground
        };
        let shares = |job: &Arc<dyn Job>| may_share && job.job_kind() == JobKind::SharedWrite;
        jobs.extend(line.pop());
        if jobs.first().is_some_and(shares) {
            while jobs.len() < MOST_SHARED_WRITES && line.first().is_some_and(shares) {
                jobs.extend(line.pop());
            }
        }
        may_stop_early
    }

    /// Returns background jobs that were taken and not run to the head of their line.
    pub(super) fn put_back(&mut self, jobs: impl DoubleEndedIterator<Item = Arc<dyn Job>>) {
        for job in jobs.rev() {
            (self.background.places).push_front((job.place().number(), Some(job)));
            self.background.len += 1;
        }
    }

    /// Returns whether the job was waiting here.
    pub(super) fn withdraw(&mut self, job: &dyn Job) -> bool {
        self.foreground.withdraw(job) || self.background.withdraw(job)
    }

    pub(super) fn jobs(&self) -> Vec<Arc<dyn Job>> {
        let places = self.foreground.places.iter().chain(&self.background.places);
        places.filter_map(|(_, job)| job.clone()).collect()
    }

    /// Takes out the jobs that `is_chosen` picks.
    pub(super) fn extract(&mut self, is_chosen: impl Fn(&dyn Job) -> bool) -> Vec<Arc<dyn Job>> {
        let mut chosen = Vec::new();
        for line in [&mut self.foreground, &mut self.background] {
            for (_, job) in &mut line.places {
                chosen.extend(job.take_if(|job| is_chosen(&**job)));
            }
            line.close_gaps();
        }
        chosen
    }
}

impl Line {
    fn first(&self) -> Option<&Arc<dyn Job>> {
        self.places.front()?.1.as_ref()
    }

    fn pop(&mut self) -> Option<Arc<dyn Job>> {
        let job = self.places.pop_front()?.1;
        self.count_one_out();
        job
    }

    fn withdraw(&mut self, job: &dyn Job) -> bool {
        let number = job.place().number();
        let found = self.places.binary_search_by_key(&number, |place| place.0);
        // A job that was never queued has no number of its own.
        let is_it = |queued: &mut Arc<dyn Job>| std::ptr::addr_eq(&**queued, job);
        let was_waiting = found.is_ok_and(|index| self.places[index].1.take_if(is_it).is_some());
        if was_waiting {
            self.count_one_out();
        }
        was_waiting
    }

    fn count_one_out(&mut self) {
        self.len -= 1;
        while self
            .places
            .pop_front_if(|place| place.1.is_none())
            .is_some()
        {}
        if self.places.len() > 2 * self.len {
            self.close_gaps();
        }
    }

    fn close_gaps(&mut self) {
        self.places.retain(|place| place.1.is_some());
        self.len = self.places.len();
    }
}

#[cfg(test)]
mod tests {
    use super::Priority::{Background, Foreground};
    use super::*;
    use crate::driver::pool::{Task, operation};

    fn push(queue: &mut Queue, priority: Priority) -> Arc<dyn Job> {
        let job: Arc<dyn Job> = Task::new(operation("test", |_| Ok(())), JobKind::Exclusive, None);
        queue.push(Arc::clone(&job), priority);
        job
    }

    fn next(queue: &mut Queue, now: Instant) -> Option<u64> {
        let mut jobs = Vec::new();
        queue.take(&mut jobs, true, || now);
        jobs.first().map(|job| job.place().number())
    }

    #[test]
    fn the_background_gives_way_until_its_patience_ends() {
        let (queue, start) = (&mut Queue::default(), Instant::now());
        for priority in [
            Background, Background, Foreground, Foreground, Foreground, Foreground,
        ] {
            push(queue, priority);
        }
        let tenths = [0, 9, 10, 11, 20, 20].map(|tenths| start + BACKGROUND_PATIENCE * tenths / 10);
        assert_eq!(
            tenths.map(|now| next(queue, now).unwrap()),
            [3, 4, 1, 5, 6, 2]
        );
    }

    #[test]
    fn any_order_of_withdrawals_keeps_the_rest_in_order_and_leaves_few_gaps() {
        let (mut random, now) = (fastrand::Rng::with_seed(1), Instant::now());
        let (queue, mut waiting) = (&mut Queue::default(), Vec::new());
        for _ in 0..20_000 {
            match random.u8(..8) {
                0..4 => waiting.push(push(queue, Foreground)),
                _ if waiting.is_empty() => assert_eq!(next(queue, now), None),
                4 => assert_eq!(next(queue, now), Some(waiting.remove(0).place().number())),
                _ => {
                    let job = waiting.remove(random.usize(..waiting.len()));
                    assert!(queue.withdraw(&*job) && !queue.withdraw(&*job));
                }
            }
            assert_eq!(queue.len(), waiting.len());
            assert!(queue.foreground.places.len() <= 2 * waiting.len());
        }
    }
}
