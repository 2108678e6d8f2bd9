//! Random statements, most of them on one theme. Spread evenly over the schema, a query would
//! seldom meet the write that it could miss.

use fastrand::Rng;

use super::{queries, writes};
use crate::probe::Probe;

/// Names that a statement on the theme mentions.
pub const THEMES: [&[&str]; 11] = [
    &["users", "claims", "signups"],
    &["messages", "users", "teams"],
    &["rooms", "topics", "UPDATE messages"],
    &["items"],
    &["cells"],
    &["seats", "UPDATE rooms", "echo"],
    &["inbox", "outbox", "purges", "letters"],
    &["names", "users SET", "inbox SET"],
    &["settings", "tickets", "sqlite_sequence"],
    &["shares"],
    &["note", "page", "boxes"],
];

pub struct Generator {
    pub random: Rng,
    theme: &'static [&'static str],
}

impl Generator {
    pub fn new(seed: usize) -> Self {
        Self {
            random: Rng::with_seed(seed as u64),
            theme: THEMES[seed % THEMES.len()],
        }
    }

    pub fn query(&mut self) -> Probe {
        self.on_theme(queries::any, Probe::sql)
    }

    pub fn write(&mut self) -> String {
        self.on_theme(writes::any, String::as_str)
    }

    pub fn ddl(&mut self) -> String {
        self.on_theme(writes::ddl, String::as_str)
    }

    fn on_theme<T>(&mut self, make: fn(&mut Rng) -> T, text: fn(&T) -> &str) -> T {
        let tries = if self.random.u8(..5) == 0 { 0 } else { 100 };
        let fits = |made: &T| self.theme.iter().any(|name| text(made).contains(name));
        let fitting = (0..tries).map(|_| make(&mut self.random)).find(fits);
        fitting.unwrap_or_else(|| make(&mut self.random))
    }
}
