//! Lets commits gather while they come faster than they are patched in.
//!
//! Much of a patch's cost is the same for one row as for fifty. Without a rest, steady writes would
//! keep a whole core busy with the smallest patches, and slow the writer down.

use std::time::Duration;

const REST_STEP: Duration = Duration::from_micros(500);
const LONGEST_REST: Duration = Duration::from_millis(4);
/// A pass that takes this many commits at once is busy even if none comes during it. Where the cores
/// are few, the pass itself can be what keeps the program from writing.
const MANY_COMMITS: u64 = 8;

/// One round of patches.
#[derive(Default, Clone, Copy)]
pub(crate) struct Pass {
    pub commits: u64,
    /// Whether another commit came before it ended.
    pub is_overtaken: bool,
}

#[derive(Default)]
pub(crate) struct Batching {
    /// Rises with each busy pass, and falls with each other pass.
    pressure: Duration,
}

impl Batching {
    pub(crate) fn note_pass(&mut self, pass: Pass) {
        self.pressure = if pass.is_overtaken || pass.commits >= MANY_COMMITS {
            (self.pressure + REST_STEP).min(LONGEST_REST + 2 * REST_STEP)
        } else {
            self.pressure.saturating_sub(4 * REST_STEP)
        };
    }

    /// How long to wait before the next pass. A short burst causes no wait.
    pub(crate) fn rest(&self) -> Duration {
        self.pressure.saturating_sub(2 * REST_STEP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_steady_commits_cause_a_rest_and_it_soon_ends() {
        let mut batching = Batching::default();
        let mut rest_after = |passes, commits, is_overtaken| {
            let pass = Pass {
                commits,
                is_overtaken,
            };
            (0..passes).for_each(|_| batching.note_pass(pass));
            batching.rest()
        };
        assert_eq!(rest_after(2, 1, true), Duration::ZERO);
        assert_eq!(rest_after(100, 1, true), LONGEST_REST);
        assert_eq!(rest_after(2, 100, false), LONGEST_REST);
        assert_eq!(rest_after(2, 3, false), Duration::ZERO);
    }
}
