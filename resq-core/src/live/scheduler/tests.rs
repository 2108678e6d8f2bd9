//! The scheduler's decisions one by one, on a clock that only the test moves.

use super::*;

const A: StreamId = StreamId(1);
const B: StreamId = StreamId(2);
const C: StreamId = StreamId(3);
const POLL: Duration = Duration::from_secs(3600);
const WAIT_TIMEOUT: Duration = Duration::from_secs(8);
const MS: Duration = Duration::from_millis(1);

use Action::{Admit, Cancel, GiveUp, RunHere, RunOnPool, Withdraw};

struct Rig {
    scheduler: Scheduler,
    now: Instant,
    /// The answer to every check for other writers.
    check: Check,
    checks: usize,
}

impl Rig {
    /// Its pool runs two streams at a time.
    fn new() -> Self {
        let now = Instant::now();
        Self {
            scheduler: Scheduler::new(4, POLL, WAIT_TIMEOUT, now),
            now,
            check: Check::Complete,
            checks: 0,
        }
    }

    /// With stream `A` past a first run that took `elapsed`.
    fn with_stream(min_interval: Duration, elapsed: Duration) -> Self {
        let mut rig = Self::new();
        rig.subscribe(A, 1, min_interval);
        assert_eq!(rig.pass(&[]), [RunOnPool(A)]);
        assert_eq!(rig.ran(A, Outcome::Published, elapsed), [Admit(A, 1)]);
        rig
    }

    fn step(&mut self, event: Event) -> Vec<Action> {
        self.scheduler.step(event, self.now).collect()
    }

    fn subscribe(&mut self, stream: StreamId, subscriber: SubscriberId, min_interval: Duration) {
        let event = Event::Subscribed {
            stream,
            subscriber,
            min_interval,
            can_reuse_result: true,
        };
        assert_eq!(self.step(event), []);
    }

    /// A pass after commits that affect these streams, or after none.
    fn pass(&mut self, affected: &[StreamId]) -> Vec<Action> {
        let mut actions = self.step(Event::Tick);
        if actions == [Action::CheckOtherWriters] {
            self.checks += 1;
            actions = self.step(Event::Checked(self.check));
        }
        let affected = match actions[..] {
            [
                Action::TakeChanges {
                    assume_everything: true,
                },
            ] => vec![A, B, C],
            [Action::TakeChanges { .. }] => affected.to_vec(),
            _ => panic!("{actions:?}"),
        };
        self.step(Event::Changed((!affected.is_empty()).then_some(affected)))
    }

    fn ran(&mut self, stream: StreamId, outcome: Outcome, elapsed: Duration) -> Vec<Action> {
        let started = self.now;
        self.now += elapsed;
        self.step(Event::Ran(Run {
            stream,
            outcome,
            started,
            elapsed,
        }))
    }

    /// Moves the clock to the time that the scheduler asks for, and says how far that was.
    fn sleep(&mut self) -> Duration {
        let Next::Sleep {
            until: Some(until), ..
        } = self.scheduler.next()
        else {
            panic!("{:?}", self.scheduler.next());
        };
        until - std::mem::replace(&mut self.now, until)
    }
}

#[test]
fn a_quick_stream_runs_here_and_any_other_on_the_pool() {
    assert_eq!(
        Rig::with_stream(Duration::ZERO, MS).pass(&[A]),
        [RunHere(A, TIME_SLICE)]
    );
    assert_eq!(
        Rig::with_stream(Duration::ZERO, QUICK).pass(&[A]),
        [RunOnPool(A)]
    );
}

#[test]
fn a_run_that_outlasts_its_slice_moves_to_the_pool_despite_the_interval() {
    let mut rig = Rig::with_stream(100 * MS, MS);
    rig.now += 100 * MS;
    rig.pass(&[A]);
    assert_eq!(rig.ran(A, Outcome::Interrupted, TIME_SLICE), []);
    assert_eq!(rig.scheduler.next(), Next::Tick);
    assert_eq!(rig.pass(&[]), [RunOnPool(A)]);
}

#[test]
fn a_stream_has_one_run_at_a_time_and_commits_during_it_cost_one_more() {
    let mut rig = Rig::with_stream(Duration::ZERO, SLOW);
    assert_eq!(rig.pass(&[A]), [RunOnPool(A)]);
    (0..3).for_each(|_| assert_eq!(rig.pass(&[A]), []));
    rig.ran(A, Outcome::Published, SLOW);
    assert_eq!(rig.pass(&[]), [RunOnPool(A)]);
    rig.ran(A, Outcome::Published, SLOW);
    assert_eq!(rig.pass(&[]), []);
}

#[test]
fn the_last_change_arrives_after_the_interval() {
    let mut rig = Rig::with_stream(50 * MS, MS);
    assert_eq!(rig.pass(&[A]), []);
    rig.now += 48 * MS;
    assert_eq!(rig.pass(&[A]), []);
    assert_eq!(rig.sleep(), MS);
    assert_eq!(rig.pass(&[]), [RunHere(A, TIME_SLICE)]);
}

#[test]
fn a_new_subscriber_shares_a_current_result_and_ends_the_interval_of_a_stale_one() {
    let mut rig = Rig::with_stream(POLL, MS);
    rig.subscribe(A, 2, POLL);
    assert_eq!(rig.pass(&[]), [Admit(A, 2)]);
    rig.subscribe(A, 3, POLL);
    assert_eq!(rig.pass(&[A]), [RunHere(A, TIME_SLICE)]);
    assert_eq!(rig.ran(A, Outcome::Published, MS), [Admit(A, 3)]);
}

#[test]
fn a_new_subscriber_shares_a_run_only_if_no_commit_came_between() {
    for (affected, admitted) in [(&[][..], 2), (&[A], 1)] {
        let mut rig = Rig::new();
        rig.subscribe(A, 1, POLL);
        rig.pass(&[]);
        rig.subscribe(A, 2, POLL);
        assert_eq!(rig.pass(affected), []);
        assert_eq!(rig.ran(A, Outcome::Published, MS), [Admit(A, admitted)]);
        assert_eq!(rig.pass(&[]).is_empty(), admitted == 2);
    }
}

#[test]
fn a_new_subscriber_gets_a_run_if_another_writer_cannot_be_ruled_out() {
    let mut rig = Rig::with_stream(Duration::ZERO, MS);
    rig.check = Check::WriterBusy {
        own_checks: 0,
        has_file_changed: true,
    };
    rig.subscribe(A, 2, Duration::ZERO);
    assert_eq!(rig.pass(&[]), [RunHere(A, TIME_SLICE)]);
}

#[test]
fn a_passing_error_is_tried_again_after_a_poll_interval() {
    let mut rig = Rig::with_stream(Duration::ZERO, MS);
    rig.pass(&[A]);
    rig.ran(A, Outcome::Retry, Duration::ZERO);
    rig.now += POLL - MS;
    assert_eq!(rig.pass(&[]), []);
    assert_eq!(rig.sleep(), MS);
    assert_eq!(rig.pass(&[]), [RunHere(A, TIME_SLICE)]);
}

#[test]
fn streams_take_half_the_readers_and_get_one_try_here_when_the_pool_is_stuck() {
    let mut rig = Rig::new();
    [A, B, C]
        .into_iter()
        .for_each(|id| rig.subscribe(id, 1, Duration::ZERO));
    assert_eq!(rig.pass(&[]), [RunOnPool(A), RunOnPool(B)]);
    assert_eq!(rig.sleep(), TIME_SLICE);
    // Both have begun, so neither is recalled.
    assert_eq!(rig.pass(&[]), [Withdraw(A)]);
    assert_eq!(rig.pass(&[]), [Withdraw(B)]);
    assert_eq!(rig.pass(&[]), [RunHere(C, TIME_SLICE)]);
    rig.ran(C, Outcome::Interrupted, TIME_SLICE);
    assert_eq!(rig.pass(&[]), []);
    assert!(rig.sleep() > SLOW);
}

#[test]
fn a_dropped_stream_is_cancelled_and_keeps_its_reader_until_its_run_ends() {
    let mut rig = Rig::new();
    [A, B, C]
        .into_iter()
        .for_each(|id| rig.subscribe(id, 1, Duration::ZERO));
    rig.pass(&[]);
    assert_eq!(rig.step(Event::Dropped(A)), [Cancel(A)]);
    assert_eq!(rig.pass(&[]), []);
    assert_eq!(rig.ran(A, Outcome::Interrupted, MS), []);
    assert_eq!(rig.pass(&[]), [RunOnPool(C)]);
}

#[test]
fn it_polls_at_the_interval_and_only_while_there_are_streams() {
    let mut rig = Rig::with_stream(Duration::ZERO, Duration::ZERO);
    rig.pass(&[]);
    assert_eq!((rig.checks, rig.sleep()), (1, POLL));
    rig.pass(&[]);
    rig.step(Event::Dropped(A));
    assert!(matches!(
        rig.scheduler.next(),
        Next::Sleep { until: None, .. }
    ));
    rig.now += POLL;
    rig.pass(&[]);
    assert_eq!(rig.checks, 2);
}

#[test]
fn a_writer_that_stays_busy_for_two_polls_runs_every_stream_once() {
    let mut rig = Rig::with_stream(Duration::ZERO, Duration::ZERO);
    let mut runs = |own_checks, has_file_changed| {
        rig.check = Check::WriterBusy {
            own_checks,
            has_file_changed,
        };
        rig.sleep();
        let runs = !rig.pass(&[]).is_empty();
        if runs {
            rig.ran(A, Outcome::Published, Duration::ZERO);
        }
        runs
    };
    let polls = [
        runs(1, true),
        runs(2, true),
        runs(2, false),
        runs(2, false),
        runs(2, true),
    ];
    assert_eq!(polls, [false, false, true, false, true]);
}

#[test]
fn it_rests_while_commits_affect_no_stream() {
    let mut rig = Rig::with_stream(POLL, MS);
    let mut rest_after = |affected: Vec<StreamId>| {
        rig.step(Event::Changed(Some(affected)));
        match rig.scheduler.next() {
            Next::Sleep { at_least, .. } => at_least,
            next => panic!("{next:?}"),
        }
    };
    let rests: Vec<_> = (0..20).map(|_| rest_after(Vec::new())).collect();
    assert!(rests.is_sorted());
    assert_eq!(
        (rests[0], rests[19]),
        (Duration::ZERO, LONGEST_REST - REST_STEP)
    );
    assert_eq!(rest_after(vec![A]), Duration::ZERO);
}

#[test]
fn closing_ends_intervals() {
    let mut rig = Rig::with_stream(POLL, MS);
    rig.pass(&[A]);
    rig.step(Event::PoolClosed);
    rig.step(Event::Close);
    assert_eq!(rig.pass(&[]), [RunHere(A, TIME_SLICE)]);
    rig.ran(A, Outcome::Retry, MS);
    assert_eq!(rig.scheduler.next(), Next::Stop);
}

/// Closes with streams that need these times. Returns how long that took, and which gave up.
fn close_with(needs: &[Duration]) -> (Duration, Vec<usize>) {
    let mut rig = Rig::new();
    (0..needs.len()).for_each(|index| rig.subscribe(StreamId(index as u64), 1, Duration::ZERO));
    rig.pass(&[]);
    for action in rig.step(Event::PoolClosed) {
        let Cancel(id) = action else {
            panic!("{action:?}")
        };
        rig.ran(id, Outcome::Interrupted, MS);
    }
    rig.step(Event::Close);
    let (started, mut gave_up, mut admitted) = (rig.now, Vec::new(), 0);
    while rig.scheduler.next() != Next::Stop {
        let mut actions = VecDeque::from(rig.pass(&[]));
        while let Some(action) = actions.pop_front() {
            match action {
                RunHere(id, limit) => actions.extend(match needs[id.0 as usize] {
                    need if need <= limit => rig.ran(id, Outcome::Published, need),
                    _ => rig.ran(id, Outcome::Interrupted, limit),
                }),
                GiveUp(id) => gave_up.push(id.0 as usize),
                Admit(..) => admitted += 1,
                _ => panic!("{action:?}"),
            }
        }
    }
    assert_eq!(admitted, needs.len());
    gave_up.sort_unstable();
    (rig.now - started, gave_up)
}

#[test]
fn endless_streams_share_one_wait_timeout_at_closing() {
    for count in [1, 8] {
        let (elapsed, gave_up) = close_with(&vec![Duration::MAX; count]);
        assert_eq!(gave_up, Vec::from_iter(0..count));
        assert!(
            (WAIT_TIMEOUT..WAIT_TIMEOUT + SLOW).contains(&elapsed),
            "{elapsed:?}"
        );
    }
}

#[test]
fn endless_streams_leave_the_others_time_for_their_last_item() {
    let needs = [Duration::MAX, WAIT_TIMEOUT / 8, Duration::MAX, MS];
    assert_eq!(close_with(&needs).1, [0, 2]);
}

#[test]
fn a_slow_stream_gets_the_time_that_quick_ones_leave_at_closing() {
    let needs = [&[MS; 50][..], &[WAIT_TIMEOUT / 2], &[MS; 50]].concat();
    assert!(close_with(&needs).1.is_empty());
}

#[test]
fn a_pause_sets_no_alarm_and_resuming_polls_at_once() {
    let mut rig = Rig::with_stream(Duration::ZERO, MS);
    rig.step(Event::Paused(true));
    rig.subscribe(A, 2, Duration::ZERO);
    rig.pass(&[]);
    assert!(matches!(
        rig.scheduler.next(),
        Next::Sleep { until: None, .. }
    ));
    assert_eq!(rig.checks, 2);
    rig.step(Event::Paused(false));
    rig.pass(&[]);
    assert_eq!((rig.checks, rig.sleep()), (3, POLL));
}

#[test]
fn an_overtaken_run_serves_only_those_who_came_before_it_and_is_repeated() {
    let mut rig = Rig::new();
    rig.subscribe(A, 1, POLL);
    rig.pass(&[]);
    rig.subscribe(A, 2, POLL);
    rig.pass(&[]);
    rig.step(Event::Overtaken(A));
    assert_eq!(rig.ran(A, Outcome::Published, MS), [Admit(A, 1)]);
    assert_eq!(rig.pass(&[]), [RunHere(A, TIME_SLICE)]);
}
