//! Shows on standard error what a long command is doing.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Work that is over sooner than this shows nothing.
const TICK: Duration = Duration::from_secs(1);
/// A log gets a line for each tick in this many, where a terminal has one line rewritten.
const TICKS_PER_LOG_LINE: u32 = 5;
const ERASE_LINE: &str = "\r\x1b[K";

/// Reports from a thread of its own, since one SQL statement can take minutes.
pub struct Progress {
    activities: Option<Sender<String>>,
    reporter: Option<JoinHandle<()>>,
}

impl Progress {
    pub fn start() -> Self {
        let (activities, received) = mpsc::channel();
        let reporter = thread::spawn(move || {
            let (started, is_terminal) = (Instant::now(), io::stderr().is_terminal());
            let (mut activity, mut ticks) = (String::new(), 0);
            loop {
                let next_tick = TICK * (ticks + 1);
                match received.recv_timeout(next_tick.saturating_sub(started.elapsed())) {
                    Ok(next) => activity = next,
                    Err(RecvTimeoutError::Disconnected) => break,
                    Err(RecvTimeoutError::Timeout) => {
                        let line = format!("[{} s] {activity}", next_tick.as_secs());
                        if is_terminal {
                            _ = write!(io::stderr(), "{ERASE_LINE}{line}");
                        } else if ticks % TICKS_PER_LOG_LINE == 0 {
                            _ = writeln!(io::stderr(), "{line}");
                        }
                        ticks += 1;
                    }
                }
            }
            if is_terminal && ticks > 0 {
                _ = write!(io::stderr(), "{ERASE_LINE}");
            }
        });
        Self {
            activities: Some(activities),
            reporter: Some(reporter),
        }
    }

    pub fn show(&self, activity: String) {
        if let Some(activities) = &self.activities {
            _ = activities.send(activity);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.activities = None;
        _ = self.reporter.take().map(JoinHandle::join);
    }
}
