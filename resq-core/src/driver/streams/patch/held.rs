//! The result of one statement as a stream holds it, and how it is first read.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::program::{Fold, GroupRow, Method, Program, Reread, Whole};
use super::{Attempt, Refusal, refuse};
use crate::connection::Connection;
use crate::deps::Source;
use crate::error::Result;
use crate::live::patch::{Entry, GroupRef, Groups, List, key_of};
use crate::row::{Cursor, HeldRow, KeptPlan};
use crate::sqlite::{Argument, Bound, FedRow, Value, ValueRef, with_sink};

/// A stream whose rows and groups take more than this runs again instead.
pub(super) const MOST_BYTES: usize = 64 << 20;
const TOO_LARGE: &str = "its rows or groups take more than 64 MiB; add a LIMIT";
/// A list holds as many rows again as it shows, and at least this many more.
const LEAST_SPARE_ROWS: usize = 16;
/// Under a LIMIT, the rows of groups go into the list this many at a time, so most are soon freed.
const GROUPS_AT_ONCE: usize = 256;

pub(super) struct Held {
    pub program: Arc<Program>,
    pub arguments: Bindings,
    pub list: List,
    /// For each part that folds.
    pub groups: Vec<Option<Groups>>,
    /// The positions of the rows that the stream shows.
    pub window: Range<usize>,
    /// About how many of SQLite's instructions it took to read.
    pub cost: u64,
    kept_plan: Option<Box<KeptPlan>>,
}

/// The user's arguments, with room for a statement's own after them.
pub(super) struct Bindings {
    all: Vec<Argument>,
    own_from: usize,
}

impl Bindings {
    pub(super) fn with(&mut self, own: impl IntoIterator<Item = Argument>) -> &[Argument] {
        self.all.truncate(self.own_from);
        self.all.extend(own);
        &self.all
    }

    /// Frees the last statement's own arguments.
    pub(super) fn clear(&mut self) {
        self.with([]);
    }
}

impl Held {
    /// Reads the result. The stream wants no more than its first `most` rows.
    pub(super) fn seed(
        connection: &mut Connection,
        program: Arc<Program>,
        arguments: &[Argument],
        most: usize,
    ) -> Attempt<Self> {
        let window = window(connection, &program, arguments, most)?;
        let capacity = (window.end).saturating_add(window.len().max(LEAST_SPARE_ROWS));
        let mut held = Self {
            program: Arc::clone(&program),
            arguments: Bindings {
                all: arguments.to_vec(),
                own_from: arguments.len(),
            },
            list: List::new(capacity),
            groups: Vec::new(),
            window,
            cost: 0,
            kept_plan: None,
        };
        let mut rows = Vec::new();
        for (index, part) in program.parts.iter().enumerate() {
            let groups = match &part.method {
                Method::Reread(reread) => {
                    held.seed_rows(connection, index, reread, capacity, &mut rows)?;
                    None
                }
                Method::Fold(fold) => {
                    let groups = held.seed_groups(connection, fold)?;
                    for group in groups.iter() {
                        rows.extend(held.group_row(connection, index, fold, group)?);
                        if rows.len() > capacity.max(GROUPS_AT_ONCE) {
                            held.list.insert(std::mem::take(&mut rows), &program.order);
                        }
                    }
                    Some(groups)
                }
            };
            held.groups.push(groups);
        }
        if !program.seeds_in_order {
            held.list.insert(rows, &program.order);
        } else if let Some(list) = List::in_order(rows, capacity, &program.order) {
            held.list = list;
        } else {
            return refuse("its rows are not in the order that SQLite's plan implies");
        }
        if !held.list.covers(held.window.end) {
            return refuse(
                "the order of some of its rows is up to SQLite; end ORDER BY with a unique key",
            );
        }
        held.check_size().map(|()| held)
    }

    fn seed_rows(
        &mut self,
        connection: &mut Connection,
        part: usize,
        reread: &Reread,
        capacity: usize,
        rows: &mut Vec<Entry>,
    ) -> Attempt<()> {
        // One more, to be the edge.
        let count = capacity.saturating_add(1);
        let limit = Argument::One(Value::Integer(i64::try_from(count).unwrap_or(-1)));
        let (program, mut bytes) = (&self.program, 0);
        connection.step_through(&reread.seed, self.arguments.with([limit]), |statement| {
            for _ in 0..count {
                if !statement.step()? {
                    break;
                }
                let entry = owned_entry(statement, program, part, reread)?;
                bytes += entry.bytes();
                if bytes > MOST_BYTES {
                    return refuse(TOO_LARGE);
                }
                rows.push(entry);
            }
            Ok(())
        })
    }

    fn seed_groups(&mut self, connection: &mut Connection, fold: &Fold) -> Attempt<Groups> {
        let (mut groups, arguments) = (
            Groups::new(&fold.collations, &fold.slots),
            self.arguments.with([]),
        );
        for feeds in &fold.feeds {
            match &feeds.whole {
                Whole::Fed(source) => feed(connection, source, arguments, &mut groups, 1)?,
                Whole::Counted(source) => {
                    let [count] = integers(connection, source, arguments)?;
                    groups.add_rows(count);
                    // Counting visits pages and not rows, in one instruction.
                    self.cost += count.unsigned_abs() / 4;
                }
            }
        }
        groups.settle();
        Ok(groups)
    }

    /// `None` if HAVING leaves the group out.
    pub(super) fn group_row(
        &mut self,
        connection: &mut Connection,
        part: usize,
        fold: &Fold,
        group: GroupRef<'_>,
    ) -> Attempt<Option<Entry>> {
        let owner = group.key();
        let open = "with the present data, a group's value depends on the order of its rows: a sum could \
            overflow or round either way, equal values are spelled differently, or a bare column varies";
        let mut values = SmallVec::<[_; 8]>::new();
        for value in group.values() {
            values.push(value.map_err(|_| Refusal::CannotFold(open))?);
        }
        let source = match &fold.row {
            GroupRow::Evaluated(source) => source,
            GroupRow::Picked(picks) => {
                let cells = HeldRow::new(picks.len(), |index| values[picks[index]]);
                let entry = |cells| Ok(Some(Entry { cells, part, owner }));
                return cells.map_or_else(|| refuse(TOO_LARGE), entry);
            }
        };
        let own = values
            .iter()
            .map(|value| to_value(*value).map(Argument::One));
        let own: Vec<_> = own.collect::<Attempt<_>>()?;
        let width = self.program.parts[part].width;
        connection.step_through(source, self.arguments.with(own), |statement| {
            let cells = statement
                .step()?
                .then(|| cells(statement, width))
                .transpose()?;
            Ok(cells.map(|cells| Entry { cells, part, owner }))
        })
    }

    pub(super) fn check_size(&self) -> Attempt<()> {
        let groups: usize = self.groups.iter().flatten().map(Groups::bytes).sum();
        if self.list.bytes() + groups > MOST_BYTES {
            return refuse(TOO_LARGE);
        }
        Ok(())
    }

    /// Gives `read` the rows that the stream shows. Also returns whether it went on to their end.
    pub(super) fn decode<T>(
        &mut self,
        read: impl FnOnce(&mut Cursor<'_>) -> Result<T>,
    ) -> (Result<T>, bool) {
        let rows = self
            .list
            .rows()
            .get(self.window.start..)
            .unwrap_or_default();
        let mut has_ended = false;
        let shown = rows
            .iter()
            .take(self.window.len())
            .map(|entry| &entry.cells);
        let mut shown = shown.chain(std::iter::from_fn(|| {
            has_ended = true;
            None
        }));
        let output = read(&mut Cursor::held(
            &mut shown,
            &self.program.columns,
            &mut self.kept_plan,
        ));
        (output, has_ended)
    }
}

fn window(
    connection: &mut Connection,
    program: &Program,
    arguments: &[Argument],
    most: usize,
) -> Attempt<Range<usize>> {
    let Some(source) = &program.window else {
        return Ok(0..most);
    };
    // A negative LIMIT is none, and a negative OFFSET is zero.
    let [limit, offset] = integers(connection, source, arguments)?.map(usize::try_from);
    let start = offset.unwrap_or(0);
    Ok(start..start.saturating_add(limit.unwrap_or(usize::MAX).min(most)))
}

/// The only row of a statement.
fn integers<const N: usize>(
    connection: &mut Connection,
    source: &Source,
    arguments: &[Argument],
) -> Attempt<[i64; N]> {
    connection.step_through(source, arguments, |statement| {
        statement.step()?;
        let mut integers = [0; N];
        for (index, integer) in integers.iter_mut().enumerate() {
            let ValueRef::Integer(cell) = statement.cell(index) else {
                return refuse("its LIMIT or OFFSET is not an integer");
            };
            *integer = cell;
        }
        Ok(integers)
    })
}

/// Runs a statement that calls `resq_feed`. Its rows are added if `sign` is 1, and else taken away.
pub(super) fn feed(
    connection: &mut Connection,
    source: &Source,
    arguments: &[Argument],
    groups: &mut Groups,
    sign: i64,
) -> Attempt<()> {
    let mut sink = |row: &FedRow<'_>| groups.change(row, sign) && groups.bytes() <= MOST_BYTES;
    let fed = with_sink(&mut sink, || {
        connection.step_through(source, arguments, |statement| statement.step())
    });
    if groups.bytes() > MOST_BYTES {
        return Err(Refusal::CannotFold("its groups take more than 64 MiB"));
    }
    Ok(fed.map(drop)?)
}

/// The current row of one of the statements of `reread`.
pub(super) fn owned_entry(
    statement: &Bound<'_>,
    program: &Program,
    part: usize,
    reread: &Reread,
) -> Attempt<Entry> {
    let cells = cells(statement, program.parts[part].width)?;
    let owner = key_of((reread.owner.iter()).map(|(at, collation)| (cells.cell(*at), *collation)));
    Ok(Entry { cells, part, owner })
}

fn cells(statement: &Bound<'_>, width: usize) -> Attempt<HeldRow> {
    HeldRow::new(width, |index| statement.cell(index)).map_or_else(|| refuse(TOO_LARGE), Ok)
}

pub(super) fn to_value(cell: ValueRef<'_>) -> Attempt<Value> {
    <Value as crate::value::Decode>::decode(cell)
        .or_else(|_| refuse("it has text that is not UTF-8"))
}
