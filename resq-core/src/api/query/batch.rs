//! Many statements in one hand-off and one transaction.

use resq_base::StatementKind;

use super::Query;
use crate::api::call::Call;
use crate::api::executor::Executor;
use crate::connection::{Connection, Done, WideInsert};
use crate::deps::Source;
use crate::driver::pool::Work;
use crate::error::{Error, ErrorKind, Result};
use crate::row::ReadRows;
use crate::value::{Argument, Undecided};

/// Runs every query, or none.
pub fn batch<'a, T: 'static>(
    on: impl Executor<'a>,
    queries: impl IntoIterator<Item = impl Into<Query<T>>>,
) -> Call<'a, Done> {
    submit(
        on,
        queries,
        |done: &mut Done, connection, source, _, arguments| {
            *done = done.followed_by(connection.execute(source, arguments)?);
            Ok(())
        },
    )
}

/// Runs every query, or none, and returns all their rows.
pub fn batch_returning<'a, T: Send + 'static>(
    on: impl Executor<'a>,
    queries: impl IntoIterator<Item = Query<T>>,
) -> Call<'a, Vec<T>> {
    submit(
        on,
        queries,
        |rows: &mut Vec<T>, connection, source, read, arguments| {
            let mut read = |cursor: &mut crate::row::Cursor<'_>| {
                read(cursor, usize::MAX).map(|read| rows.extend(read))
            };
            connection.run(source, arguments, Some(&mut read)).map(drop)
        },
    )
}

type Step<T, R> = fn(&mut R, &mut Connection, &Source, ReadRows<T>, &[Argument]) -> Result<()>;

/// The queries are taken apart, since nearly all of each is the same as the last.
struct Batch<T, R> {
    runs: Vec<Repeated<T>>,
    arguments: Vec<Argument>,
    failure: Option<Error>,
    step: Step<T, R>,
}

/// One statement, several times in a row.
struct Repeated<T> {
    source: Source,
    read: ReadRows<T>,
    arguments_each: usize,
    times: usize,
    /// A run that has any has one item.
    undecided: Vec<Undecided>,
}

/// The iterator is used up here, so that the future is `Send` whatever it borrows.
fn submit<'a, T: 'static, R: Default + Send + 'static>(
    on: impl Executor<'a>,
    queries: impl IntoIterator<Item = impl Into<Query<T>>>,
    step: Step<T, R>,
) -> Call<'a, R> {
    let mut batch = Batch {
        runs: Vec::new(),
        arguments: Vec::new(),
        failure: None,
        step,
    };
    let queries = queries.into_iter();
    let (expected, _) = queries.size_hint();
    for (index, query) in queries.enumerate() {
        if index == 1 {
            // Only a hint, so a refusal does not matter.
            let _ = batch
                .arguments
                .try_reserve(batch.arguments.len().saturating_mul(expected));
        }
        if let Err(error) = batch.push(&mut query.into()) {
            batch.failure = Some(at_item(error, index));
            break;
        }
    }
    on.into_target()
        .statement(StatementKind::Other, None, batch)
}

impl<T, R> Batch<T, R> {
    /// Empties `query` where it lies, since moving one takes longer than its arguments do.
    #[inline]
    fn push(&mut self, Query { request, read, .. }: &mut Query<T>) -> Result<()> {
        let (source, arguments_each) = (&request.source, request.arguments.len());
        request
            .arguments
            .move_to(&mut self.arguments)
            .map_err(|error| error.in_sql(source.sql()))?;
        let undecided = request.arguments.undecided();
        match self.runs.last_mut() {
            Some(run)
                if run.source.is_same_statement(source)
                    && run.arguments_each == arguments_each
                    && run.undecided.is_empty()
                    && undecided.is_empty() =>
            {
                run.times += 1
            }
            _ => self.runs.push(Repeated {
                source: source.clone(),
                read: *read,
                arguments_each,
                times: 1,
                undecided: undecided.to_vec(),
            }),
        }
        Ok(())
    }
}

impl<T: 'static, R: Default + Send + 'static> Work for Batch<T, R> {
    type Output = R;

    fn label(&self) -> &str {
        self.runs.first().map_or("batch", |run| run.source.sql())
    }

    fn run(&mut self, connection: &mut Connection) -> Result<R> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        let mut wide_failed = false;
        let result = self.run_all(connection, &mut wide_failed);
        if !wide_failed {
            return result;
        }
        // One row at a time finds the item at fault, unless the failure ended the transaction.
        match self.run_all(connection, &mut wide_failed) {
            Err(error) if error.kind() == ErrorKind::RolledBack => result,
            again => again,
        }
    }

    fn release(&mut self) {
        self.arguments = Vec::new();
    }
}

impl<T, R: Default> Batch<T, R> {
    /// Puts several rows in one statement where it can, unless such a statement has failed.
    fn run_all(&self, connection: &mut Connection, wide_failed: &mut bool) -> Result<R> {
        connection.atomically(|connection| {
            let (mut output, mut rest, mut index) = (R::default(), &self.arguments[..], 0);
            for run in &self.runs {
                let (each, start, end) = (run.arguments_each, index, index + run.times);
                let may_widen = !*wide_failed && run.times >= WideInsert::WORTHWHILE;
                let mut wide = None;
                let mut step = |connection: &mut _, source: &_, arguments: &_| {
                    (self.step)(&mut output, connection, source, run.read, arguments)
                };
                while index < end {
                    if may_widen && index == start + 1 {
                        wide = connection.wide_form(&run.source, each);
                    }
                    let group = &rest[..each * WideInsert::ROWS.min(end - index)];
                    let is_whole = end - index >= WideInsert::ROWS;
                    let items = if let Some(wide) =
                        wide.as_ref().filter(|wide| is_whole && wide.suits(group))
                    {
                        step(connection, &wide.source, group)
                            .inspect_err(|_| *wide_failed = true)
                            .map_err(|error| in_group(error, &run.source, index))?;
                        WideInsert::ROWS
                    } else {
                        let own =
                            connection.encode_undecided(&run.source, &rest[..each], &run.undecided);
                        step(connection, &run.source, &own)
                            .map_err(|error| at_item(error, index))?;
                        1
                    };
                    (rest, index) = (&rest[items * each..], index + items);
                }
            }
            Ok(output)
        })
    }
}

fn at_item(error: Error, index: usize) -> Error {
    error.while_doing(format_args!("index {index} of the batch"))
}

fn in_group(error: Error, source: &Source, first: usize) -> Error {
    let last = first + WideInsert::ROWS - 1;
    (error.without_sql().in_sql(source.sql()))
        .while_doing(format_args!("an index from {first} to {last} of the batch"))
}
