//! The hub and the pool, as the simulation plays them.

use super::*;

/// A run that has been asked for. Once it has begun, it has the commit that it reads.
pub(super) struct Job {
    stream: StreamId,
    /// `None` on the pool.
    limit: Option<Duration>,
    begun: Option<(usize, Instant)>,
    is_cancelled: bool,
}

impl World {
    /// Begins or ends a run. Returns whether there was one.
    pub(super) fn move_job(&mut self) -> bool {
        if self.jobs.is_empty() {
            return false;
        }
        let index = self.random.usize(..self.jobs.len());
        let Some((commit, started)) = self.jobs[index].begun else {
            self.jobs[index].begun = Some((self.commits.len() - 1, self.now));
            return true;
        };
        let job = self.jobs.swap_remove(index);
        let cost = MS * [0, 0, 0, 5, 300][self.random.usize(..if self.is_hostile { 5 } else { 1 })];
        let elapsed = cost.min(job.limit.unwrap_or(cost));
        self.now = self.now.max(started + elapsed);
        let shared = &self.shared[&job.stream];
        let (outcome, item): (_, Item) = match self.commits[commit][shared.table] {
            _ if self.is_hostile && self.random.u8(..20) == 0 => {
                (Outcome::Retry, Err(Error::new(ErrorKind::Io, "io")))
            }
            UNREADABLE => (
                Outcome::Published,
                Err(Error::new(ErrorKind::Decode, "unreadable")),
            ),
            value => (Outcome::Published, Ok(Arc::new(Reading { value, commit }))),
        };
        let is_interrupted = elapsed < cost || (job.is_cancelled && self.random.bool());
        if !is_interrupted {
            shared.broadcast.publish(item, Stamp::default(), |_| {});
        }
        let outcome = if is_interrupted {
            Outcome::Interrupted
        } else {
            outcome
        };
        let ran = Event::Ran(Run {
            stream: job.stream,
            outcome,
            started,
            elapsed,
        });
        match job.limit {
            Some(_) => self.step(ran),
            None => self.messages.push_back(ran),
        }
        true
    }

    fn step(&mut self, event: Event) {
        self.actions.extend(self.scheduler.step(event, self.now));
    }

    /// Returns whether the driver had anything to do.
    pub(super) fn move_driver(&mut self) -> bool {
        if self.has_stopped || self.jobs.iter().any(|job| job.limit.is_some()) {
            return false;
        }
        if let Some(action) = self.actions.pop_front() {
            self.perform(action);
        } else if !self.is_in_pass {
            let is_woken = !self.messages.is_empty() || !self.published.is_empty();
            match self.scheduler.next() {
                Next::Stop => {
                    self.has_stopped = true;
                    self.shared
                        .values()
                        .for_each(|shared| shared.broadcast.end());
                }
                Next::Sleep { until, .. }
                    if !is_woken && until.is_none_or(|until| self.now < until) =>
                {
                    return false;
                }
                Next::Sleep { .. } | Next::Tick => self.is_in_pass = true,
            }
        } else if let Some(message) = self.messages.pop_front() {
            match message {
                Event::Subscribed { stream, .. } => _ = self.indexed.insert(stream),
                Event::Dropped(stream) => _ = self.indexed.remove(&stream),
                _ => {}
            }
            self.step(message);
        } else {
            self.is_in_pass = false;
            self.step(Event::Tick);
        }
        true
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::CheckOtherWriters => {
                let is_hidden = self.unpublished.is_some()
                    || (self.is_in_transaction && self.has_foreign_commit);
                let check = if is_hidden {
                    let before = std::mem::replace(&mut self.commits_when_busy, self.commits.len());
                    Check::WriterBusy {
                        own_checks: self.own_checks,
                        has_file_changed: before != self.commits.len(),
                    }
                } else {
                    self.check_other_writers();
                    Check::Complete
                };
                self.step(Event::Checked(check));
            }
            Action::TakeChanges { assume_everything } => {
                let tables = std::mem::take(&mut self.published);
                let is_affected =
                    |id: &&StreamId| assume_everything || tables.contains(&self.shared[id].table);
                let affected = self.indexed.iter().filter(is_affected).copied().collect();
                self.step(Event::Changed(
                    (assume_everything || !tables.is_empty()).then_some(affected),
                ));
            }
            Action::RunOnPool(stream) if self.phase != Phase::Open => {
                self.step(Event::Recalled(stream))
            }
            Action::RunOnPool(stream) => self.start(stream, None),
            Action::RunHere(stream, limit) => self.start(stream, Some(limit)),
            Action::Withdraw(stream) | Action::Cancel(stream) => {
                match self.jobs.iter().position(|job| job.stream == stream) {
                    Some(index) if self.jobs[index].begun.is_none() => {
                        self.jobs.swap_remove(index);
                        self.step(Event::Recalled(stream));
                    }
                    Some(index) => {
                        self.jobs[index].is_cancelled |= action == Action::Cancel(stream)
                    }
                    None => {}
                }
            }
            Action::Admit(stream, last) => self.shared[&stream].broadcast.admit(last),
            Action::GiveUp(_) => panic!("no run takes as long as the wait timeout"),
        }
    }

    fn start(&mut self, stream: StreamId, limit: Option<Duration>) {
        assert!(
            self.jobs.iter().all(|job| job.stream != stream),
            "two runs overlap"
        );
        self.jobs.push(Job {
            stream,
            limit,
            begun: None,
            is_cancelled: false,
        });
    }
}
