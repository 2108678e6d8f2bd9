//! What the suite asks of the operating system.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::time::{ClockId, clock_gettime};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// User and system time, over all threads of this process.
pub fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Counts the time for which a hypervisor ran something else on this machine's cores.
pub struct StealClock {
    started: Instant,
    stolen_at_start: Duration,
}

impl StealClock {
    /// `None` where the system does not report it.
    pub fn start() -> Option<Self> {
        Some(Self {
            started: Instant::now(),
            stolen_at_start: stolen_since_boot()?,
        })
    }

    /// The stolen share of all cores' time since the start.
    pub fn share(&self) -> Option<f64> {
        let stolen = stolen_since_boot()?.saturating_sub(self.stolen_at_start);
        Some(stolen.div_duration_f64(self.started.elapsed()) / cores() as f64)
    }
}

fn stolen_since_boot() -> Option<Duration> {
    // The first line is `cpu` and the totals in hundredths of a second; the eighth is steal.
    let totals = std::fs::read_to_string("/proc/stat").ok()?;
    let hundredths: u64 = totals.split_whitespace().nth(8)?.parse().ok()?;
    Some(Duration::from_millis(hundredths * 10))
}

pub fn resident_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("this needs Linux")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(line
        .context("no VmRSS in /proc/self/status")?
        .trim()
        .parse::<f64>()?
        * 1024.0)
}

/// Confines this thread, and those that it starts from now on, to the core that it is on.
#[cfg(target_os = "linux")]
pub fn pin_to_one_core() -> Result<()> {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    let mut core = CpuSet::new();
    core.set(sched_getcpu());
    Ok(sched_setaffinity(None, &core)?)
}

#[cfg(not(target_os = "linux"))]
pub fn pin_to_one_core() -> Result<()> {
    anyhow::bail!("pinning to one core needs Linux")
}

/// This program in another process. It ends when its input closes, so it cannot outlive this one.
pub struct Helper(pub Child);

impl Helper {
    pub fn start(arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        Ok(Self(command.args(arguments).stdin(Stdio::piped()).spawn()?))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

/// Keeps every core busy until standard input closes.
pub fn occupy_cores() -> Result<()> {
    for _ in 0..cores() {
        std::thread::spawn(|| {
            loop {
                std::hint::black_box(());
            }
        });
    }
    std::io::read_to_string(std::io::stdin())?;
    Ok(())
}
