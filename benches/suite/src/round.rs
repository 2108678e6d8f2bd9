//! Times one contender on one list of operations.

use std::hash::{DefaultHasher, Hasher};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::runtime::Runtime;

use crate::clients::Client;
use crate::machine::cpu_time;
use crate::work::Op;

/// Long enough for the last contender's threads to stop spinning.
const SETTLE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Load {
    /// This many tasks share the operations, and each awaits one at a time.
    Tasks(usize),
    /// One task sleeps this long after each operation.
    Paced(Duration),
    /// One task hashes every answer. Its times mean nothing.
    Checked,
}

/// Times are in seconds.
pub struct Round {
    /// Elapsed time for each operation, pauses aside.
    pub time: f64,
    /// The process's CPU time for each operation.
    pub cpu: f64,
    pub latencies: Vec<f64>,
    /// The answers' total size, and their hash under [`Load::Checked`].
    pub answers: (u64, u64),
}

/// For the synchronous contenders, which have one caller whatever the load.
pub fn on_this_thread(client: &mut impl Client, ops: Vec<Op>, load: Load) -> Result<Round> {
    std::thread::sleep(SETTLE);
    let cpu = cpu_time();
    match pin!(drive(client, ops, load)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(task) => Ok(Round::of(vec![task?], cpu_time() - cpu, load)),
        Poll::Pending => bail!("a synchronous contender cannot wait"),
    }
}

pub fn in_tasks(
    runtime: &Runtime,
    client: &(impl Client + Clone),
    ops: Vec<Op>,
    load: Load,
) -> Result<Round> {
    let count = if let Load::Tasks(count) = load {
        count
    } else {
        1
    };
    let mut shares = vec![Vec::new(); count];
    for (index, op) in ops.into_iter().enumerate() {
        shares[index % count].push(op);
    }
    std::thread::sleep(SETTLE);
    let cpu = cpu_time();
    let spawn = |share| {
        let mut client = client.clone();
        runtime.spawn(async move { drive(&mut client, share, load).await })
    };
    let running: Vec<_> = shares.into_iter().map(spawn).collect();
    let tasks = running
        .into_iter()
        .map(|task| runtime.block_on(task)?)
        .collect::<Result<_>>()?;
    Ok(Round::of(tasks, cpu_time() - cpu, load))
}

struct Task {
    started: Instant,
    ended: Instant,
    latencies: Vec<Duration>,
    size: u64,
    hash: u64,
}

/// An operation's time includes dropping its answer, and one reading of the clock.
async fn drive(client: &mut impl Client, ops: Vec<Op>, load: Load) -> Result<Task> {
    let (mut latencies, mut size) = (Vec::with_capacity(ops.len()), 0);
    let (mut hasher, started) = (DefaultHasher::new(), Instant::now());
    let mut last = started;
    for op in ops {
        let answer = std::hint::black_box(client.run(op).await?);
        size += answer.size();
        if let Load::Checked = load {
            answer.digest(&mut hasher);
        }
        drop(answer);
        let now = Instant::now();
        latencies.push(now - std::mem::replace(&mut last, now));
        if let Load::Paced(pause) = load {
            tokio::time::sleep(pause).await;
            last = Instant::now();
        }
    }
    Ok(Task {
        started,
        ended: last,
        latencies,
        size,
        hash: hasher.finish(),
    })
}

impl Round {
    fn of(tasks: Vec<Task>, cpu: Duration, load: Load) -> Self {
        let latencies = tasks.iter().flat_map(|task| &task.latencies);
        let latencies: Vec<_> = latencies.map(Duration::as_secs_f64).collect();
        let (started, ended) = tasks
            .iter()
            .fold((tasks[0].started, tasks[0].ended), |span, task| {
                (span.0.min(task.started), span.1.max(task.ended))
            });
        let elapsed = match load {
            Load::Paced(_) => latencies.iter().sum(),
            _ => (ended - started).as_secs_f64(),
        };
        let count = latencies.len() as f64;
        Self {
            time: elapsed / count,
            cpu: cpu.as_secs_f64() / count,
            latencies,
            answers: (tasks.iter().map(|task| task.size).sum(), tasks[0].hash),
        }
    }
}
