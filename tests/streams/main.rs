//! Streams and the read cache: never stale, and no more work than needed.

/// `stream!` on this binary's schema.
macro_rules! live {
    ($($input:tt)*) => { resq::stream!(schema = "streams", $($input)*) };
}

/// A one-column statement through both macros.
macro_rules! checked {
    ($($input:tt)*) => {
        crate::probe::Probe::Checked(
            Box::new(live!(resq::Value, $($input)*)),
            Box::new(resq::query!(schema = "streams", resq::Value, $($input)*)),
        )
    };
}

mod cache;
mod closures;
mod delivery;
mod fixture;
mod frames;
mod gate;
mod hidden_rows;
mod hiding_places;
mod misbehaving;
mod model;
mod narrowing;
mod other_process;
mod other_writers;
mod precision;
mod probe;
mod races;
mod row_feed;
mod search;
