//! Queues, threads, spinning and polling: all that knows about time and the operating system.

pub(crate) mod callbacks;
pub(crate) mod detached;
pub(crate) mod engine;
mod opaque;
mod optimizer;
pub(crate) mod pool;
pub(crate) mod streams;
pub(crate) mod thread;
pub(crate) mod ticket;
