//! Gives each statement of a stream its rows: from SQLite, or from what the stream holds.

use super::held::Held;
use super::{Attempt, Maintainer, Refusal, refuse};
use crate::connection::Connection;
use crate::connection::config::Patching;
use crate::deps::Request;
use crate::error::{ErrorKind, Result};
use crate::row::Cursor;
use crate::sqlite::Value;

/// A query that takes no more of SQLite's instructions than this is as quick as a patch.
pub(super) const CHEAP_STEPS: u64 = 5_000;

const SEEDS_WITHOUT_FOLDING: u8 = 8;

/// What a stream reads its item from. Its statements ask in the same order in each run.
pub(crate) struct RowSource<'a> {
    /// `None` if every result is held.
    connection: Option<&'a mut Connection>,
    slots: std::slice::IterMut<'a, Slot>,
    /// Present if the results are to be read anew, and held where that pays.
    maintainer: Option<&'a Maintainer>,
}

/// What a stream keeps for one of its statements.
#[derive(Default)]
pub(super) struct Slot {
    pub held: Option<Held>,
    /// Why a statement that is not cheap has no held result.
    pub refusal: Option<Refusal>,
    /// Of its last whole run, in SQLite's instructions. `None` if an earlier statement failed.
    pub cost: Option<u64>,
    /// Set when running states have failed to give its groups. The data may change, so that is
    /// tried again after this many seeds.
    seeds_without_folding: u8,
    /// Set when its row type turns out to gather children from rows past the first.
    reads_every_row: bool,
}

impl<'a> RowSource<'a> {
    /// For a closure, whose stream holds no results.
    pub(crate) fn connection(&mut self) -> &mut Connection {
        (self.connection.as_deref_mut()).expect("a result that is not held has a connection")
    }

    pub(crate) fn plain(connection: &'a mut Connection) -> Self {
        Self::held(Some(connection), &mut [])
    }

    pub(super) fn held(connection: Option<&'a mut Connection>, slots: &'a mut [Slot]) -> Self {
        Self {
            connection,
            slots: slots.iter_mut(),
            maintainer: None,
        }
    }

    pub(super) fn seeding(
        connection: &'a mut Connection,
        slots: &'a mut [Slot],
        maintainer: &'a Maintainer,
    ) -> Self {
        Self {
            maintainer: Some(maintainer),
            ..Self::held(Some(connection), slots)
        }
    }

    /// Gives `read` the rows of the stream's next statement. It means to take no more than `most`.
    pub(crate) fn fetch<T>(
        &mut self,
        request: &Request,
        most: usize,
        mut read: impl FnMut(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut output = None;
        self.fetch_erased(request, most, &mut |cursor| {
            read(cursor).map(|rows| output = Some(rows))
        })?;
        Ok(output.expect("a statement that succeeds is read"))
    }

    fn fetch_erased(&mut self, request: &Request, most: usize, read: Read<'_>) -> Result<()> {
        let connection = self.connection.as_deref_mut();
        match (self.slots.next(), self.maintainer, connection) {
            (Some(slot), Some(maintainer), Some(connection)) => {
                slot.seeds_without_folding = slot.seeds_without_folding.saturating_sub(1);
                slot.read_anew(connection, maintainer, request, most, read)
            }
            (
                Some(Slot {
                    held: Some(held), ..
                }),
                ..,
            ) => (held.decode(read).0).map_err(|error| error.in_sql(request.source.sql())),
            (.., connection) => connection
                .expect("a result that is not held has a connection")
                .fetch_read_only(request, read),
        }
    }
}

type Read<'a> = &'a mut dyn FnMut(&mut Cursor<'_>) -> Result<()>;

impl Slot {
    fn read_anew(
        &mut self,
        connection: &mut Connection,
        maintainer: &Maintainer,
        request: &Request,
        most: usize,
        read: Read<'_>,
    ) -> Result<()> {
        let most = if self.reads_every_row {
            usize::MAX
        } else {
            most
        };
        let (seeded, steps) = connection
            .counting_steps(|connection| self.seed(connection, maintainer, request, most));
        let refusal = match seeded {
            Ok(mut held) => {
                let (output, has_ended) = held.decode(&mut *read);
                if has_ended
                    && held.window.len() == most
                    && held.list.rows().len() >= held.window.end
                {
                    self.reads_every_row = true;
                    return self.read_anew(connection, maintainer, request, most, read);
                }
                held.cost += steps;
                self.cost = Some(held.cost);
                // Well below the limit, so that a stream near it does not change sides each time.
                let is_cheap = held.cost < CHEAP_STEPS / 2 && maintainer.patching == Patching::Auto;
                self.held = (!is_cheap).then_some(held);
                return output.map_err(|error| error.in_sql(request.source.sql()));
            }
            // The plain query cannot follow these: the time is up, or SQLite has ended the snapshot.
            Err(Refusal::Failed(error))
                if matches!(
                    error.kind(),
                    ErrorKind::Timeout | ErrorKind::Io | ErrorKind::Full
                ) =>
            {
                return Err(error);
            }
            Err(cause @ Refusal::CannotFold(_)) if self.seeds_without_folding == 0 => {
                self.seeds_without_folding = SEEDS_WITHOUT_FOLDING;
                let output = self.read_anew(connection, maintainer, request, most, read);
                // Its groups cannot be read again either, so the next seed has nothing to lose.
                if self.refusal.is_some() {
                    (self.refusal, self.seeds_without_folding) = (Some(cause), 0);
                }
                return output;
            }
            Err(refusal) => refusal,
        };
        let (output, steps) =
            connection.counting_steps(|connection| connection.fetch_read_only(request, read));
        (self.refusal, self.cost) = (Some(refusal), Some(steps));
        output
    }

    fn seed(
        &self,
        connection: &mut Connection,
        maintainer: &Maintainer,
        request: &Request,
        most: usize,
    ) -> Attempt<Held> {
        let arguments = &request.encoded()?.to_vec();
        let plan = &maintainer.statement(&request.source)?.plan;
        let reads_clock = |value: &Value| matches!(value, Value::Text(text) if resq_base::patch::reads_clock(text));
        if plan.calls_time_function && arguments.iter().flat_map(|a| a.values()).any(reads_clock) {
            return refuse(
                "an argument asks for the present time or the time zone; bind the time itself",
            );
        }
        // Making the program is no part of what a run costs.
        let program = connection.uncounted(|connection| {
            maintainer.program(connection, &request.source, self.seeds_without_folding == 0)
        })?;
        Held::seed(connection, program, arguments, most)
    }
}
