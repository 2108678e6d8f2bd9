use super::*;
use crate::driver::pool::queue::MOST_SHARED_WRITES;
use crate::driver::pool::{Task, operation};

fn with_readers(count: usize) -> Schedule {
    let readers = (0..count).map(|_| Connection::in_memory());
    Schedule::new(Connection::in_memory(), readers.collect())
}

fn push(schedule: &mut Schedule, lane: Lane, kind: JobKind) -> Arc<dyn Job> {
    let job: Arc<dyn Job> = Task::new(operation("test", |_| Ok(())), kind, None);
    schedule
        .queue(lane)
        .unwrap()
        .push(Arc::clone(&job), Priority::Foreground);
    job
}

/// Takes the next lease, which must be for exactly `expected`.
#[track_caller]
fn take(schedule: &mut Schedule, expected: &[&Arc<dyn Job>]) -> Lease {
    let mut jobs = Vec::new();
    let lease = schedule.take(&mut jobs).expect("a job can run");
    let taken: Vec<_> = jobs.iter().map(|job| address(&**job)).collect();
    let expected: Vec<_> = expected.iter().map(|job| address(&***job)).collect();
    assert_eq!(taken, expected);
    lease
}

#[test]
fn writes_run_in_order_and_only_neighbours_share_a_commit() {
    use JobKind::{Exclusive, SharedWrite};
    let schedule = &mut with_readers(1);
    let [a, b, c, d] =
        [SharedWrite, SharedWrite, Exclusive, SharedWrite].map(|k| push(schedule, Lane::Write, k));
    for group in [&[&a, &b][..], &[&c], &[&d]] {
        let lease = take(schedule, group);
        assert!(!schedule.has_runnable());
        schedule.give_back(lease);
    }
    assert!(schedule.is_drained());
}

#[test]
fn a_shared_commit_has_a_limit() {
    let schedule = &mut with_readers(1);
    let jobs =
        [(); MOST_SHARED_WRITES + 1].map(|()| push(schedule, Lane::Write, JobKind::SharedWrite));
    take(schedule, &jobs.each_ref()[..MOST_SHARED_WRITES]);
    assert_eq!(schedule.waiting(), (0, 1));
}

#[test]
fn reads_take_every_reader_but_never_the_writer() {
    let schedule = &mut with_readers(2);
    let [a, b, c] = [(); 3].map(|()| push(schedule, Lane::Read, JobKind::Read));
    let (first, _second) = (take(schedule, &[&a]), take(schedule, &[&b]));
    assert!(!schedule.has_runnable());
    schedule.give_back(first);
    assert_ne!(take(schedule, &[&c]).seat, WRITER);
}

#[test]
fn a_caller_runs_its_own_job_only_if_none_is_queued() {
    let schedule = &mut with_readers(1);
    let queued = push(schedule, Lane::Write, JobKind::SharedWrite);
    assert!(
        schedule
            .lease_now(Lane::Write, JobKind::SharedWrite)
            .is_none()
    );
    assert!(schedule.withdraw(Lane::Write, &*queued));
    assert!(!schedule.withdraw(Lane::Write, &*queued));
    assert!(
        schedule
            .lease_now(Lane::Write, JobKind::SharedWrite)
            .is_some()
    );
}

#[test]
fn a_session_keeps_its_connection_and_leaves_its_late_jobs_over() {
    let (schedule, id) = (&mut with_readers(1), SessionId(7));
    let begin = push(schedule, Lane::Write, JobKind::Opens(id));
    let outsider = push(schedule, Lane::Write, JobKind::SharedWrite);
    let mut lease = take(schedule, &[&begin]);
    lease.connection.begin(0).unwrap();
    schedule.give_back(lease);
    assert!(!schedule.has_runnable());
    assert!(schedule.lease_abandoned(Duration::MAX).is_none());

    let [commit, _late] = [(); 2].map(|()| push(schedule, Lane::Session(id), JobKind::Exclusive));
    let mut lease = take(schedule, &[&commit]);
    lease.connection.commit(0).unwrap();
    assert_eq!(schedule.give_back(lease).len(), 1);
    assert!(schedule.queue(Lane::Session(id)).is_none());
    take(schedule, &[&outsider]);
}

#[test]
fn only_a_read_is_interrupted_and_never_the_job_after_it() {
    let schedule = &mut with_readers(1);
    for (lane, kind) in [
        (Lane::Read, JobKind::Read),
        (Lane::Write, JobKind::SharedWrite),
    ] {
        let job = push(schedule, lane, kind);
        let lease = take(schedule, &[&job]);
        let interrupt = Arc::clone(lease.connection.interrupt());
        schedule.interrupt(&*job);
        assert_eq!(interrupt.is_due(), kind == JobKind::Read);
        schedule.give_back(lease);
        schedule.interrupt(&*job);
        assert!(!interrupt.is_due());
    }
}

#[test]
fn a_write_reclaims_a_borrowed_writer_but_not_a_working_one() {
    let schedule = &mut with_readers(1);
    let borrowed = schedule.borrow_writer().unwrap();
    schedule.reclaim_writer();
    assert!(borrowed.connection.interrupt().is_due());
    schedule.give_back(borrowed);

    let working = schedule.lease_now(Lane::Write, JobKind::Exclusive).unwrap();
    schedule.reclaim_writer();
    assert!(!working.connection.interrupt().is_due());
}
