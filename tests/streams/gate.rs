//! An SQL function that holds a query in mid-run for as long as a test wants.

use std::sync::{Arc, Condvar, Mutex};

use resq::Builder;
use resq::rusqlite::functions::FunctionFlags;

use crate::fixture::{HANG, wait_until};

#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    is_shut: bool,
    held: usize,
}

impl Gate {
    /// Adds `gate(n)`, which gives `n` once the gate is open, and the collation `gated`, which
    /// waits in the same way but leaves a query fit for the cache.
    pub fn install(&self, builder: Builder) -> Builder {
        let gate = self.clone();
        builder.on_connect(move |connection| {
            let (gate, collation) = (gate.clone(), gate.clone());
            connection.create_collation("gated", move |a, b| {
                collation.pass();
                a.cmp(b)
            })?;
            connection.create_scalar_function("gate", 1, FunctionFlags::SQLITE_UTF8, move |call| {
                gate.pass();
                call.get::<i64>(0)
            })
        })
    }

    fn pass(&self) {
        let (state, opened) = &*self.0;
        let mut state = state.lock().unwrap();
        state.held += 1;
        let waited = opened.wait_timeout_while(state, HANG * 2, |state| state.is_shut);
        waited.unwrap().0.held -= 1;
    }

    pub fn shut(&self) {
        self.0.0.lock().unwrap().is_shut = true;
    }

    pub fn open(&self) {
        self.0.0.lock().unwrap().is_shut = false;
        self.0.1.notify_all();
    }

    #[track_caller]
    pub fn wait_for(&self, queries: usize) {
        wait_until(|| self.0.0.lock().unwrap().held >= queries);
    }
}
