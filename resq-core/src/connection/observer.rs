//! How the writer reports its work to the layer above, which turns it into change sets.

use crate::deps::{TableId, WriteSet};

/// Hears of each write on the writer, on the thread that holds it. `capture::Recorder` implements
/// it, and `Engine::open` installs that. It is a trait so that this layer needs none above it.
pub(crate) trait WriteObserver: Send {
    /// Called before each write. Returns whether `expect` should be told what the write is.
    fn begin_write(&mut self, writer: &mut rusqlite::Connection) -> bool;

    /// The statement that is about to run may change `writes`.
    fn expect(&mut self, writes: &WriteSet);

    /// Whether a `stream!` reads `table`, so that it is worth knowing which of its rows change.
    fn is_watched(&self, table: &TableId) -> bool;

    /// Something is written whose changes are unknown.
    fn record_everything(&mut self);

    /// Called once the transaction has ended and its statements are reset: readers cannot see a
    /// commit before then.
    fn publish(&mut self);

    /// Publishes any commit by another connection. The writer is outside a transaction.
    fn check_other_writers(&mut self);

    /// Whether it keeps readers on the states before commits.
    fn pins_snapshots(&self) -> bool;

    /// Hurries those readers, calls `meanwhile`, and waits a short while for them to finish.
    fn wait_for_snapshots(&self, meanwhile: &dyn Fn());

    /// The writer is about to close.
    fn detach(&mut self, writer: &mut rusqlite::Connection);
}
