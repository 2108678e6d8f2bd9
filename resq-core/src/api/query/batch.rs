//! Many statements in one hand-off and one transaction.

use std::marker::PhantomData;
use std::mem::take;

use resq_base::StatementKind;

use super::Query;
use crate::api::call::Call;
use crate::api::executor::Executor;
use crate::connection::{Connection, Done};
use crate::deps::{Request, Source};
use crate::driver::pool::Work;
use crate::error::{Error, Result};
use crate::row::ReadRows;
use crate::sqlite::{Bindings, PackedArguments};

/// Runs every query, or none.
pub fn batch<'a, T: 'static>(
    on: impl Executor<'a>,
    queries: impl IntoIterator<Item = impl Into<Query<T>>>,
) -> Call<'a, Done> {
    submit(on, queries)
}

/// Runs every query, or none, and returns all their rows.
pub fn batch_returning<'a, T: Send + 'static>(
    on: impl Executor<'a>,
    queries: impl IntoIterator<Item = Query<T>>,
) -> Call<'a, Vec<T>> {
    submit(on, queries)
}

/// What a batch makes of its statements' results.
trait Outcome<T>: Default + Send + 'static {
    /// Of statements that give no rows.
    fn of(done: Done) -> Self;

    /// Runs one more statement.
    fn add(&mut self, on: &mut Connection, run: &Repeated<T>, with: Bindings<'_>) -> Result<()>;
}

impl<T> Outcome<T> for Done {
    fn of(done: Done) -> Self {
        done
    }

    fn add(&mut self, on: &mut Connection, run: &Repeated<T>, with: Bindings<'_>) -> Result<()> {
        *self = self.followed_by(on.run(&run.source, with, None)?);
        Ok(())
    }
}

impl<T: Send + 'static> Outcome<T> for Vec<T> {
    fn of(_: Done) -> Self {
        Self::new()
    }

    fn add(&mut self, on: &mut Connection, run: &Repeated<T>, with: Bindings<'_>) -> Result<()> {
        let mut read = |cursor: &mut crate::row::Cursor<'_>| {
            (run.read)(cursor, usize::MAX).map(|rows| self.extend(rows))
        };
        on.run(&run.source, with, Some(&mut read)).map(drop)
    }
}

/// The queries are taken apart, since nearly all of each is the same as the last.
struct Batch<T, R> {
    runs: Vec<Repeated<T>>,
    arguments: PackedArguments,
    failure: Option<Error>,
    outcome: PhantomData<R>,
}

/// One statement, several times in a row.
struct Repeated<T> {
    source: Source,
    read: ReadRows<T>,
    arguments_each: usize,
    times: usize,
    /// A query with an argument whose form the database decides stays whole, in a run of its own.
    whole: Option<Box<Request>>,
}

/// The iterator is used up here, so that the future is `Send` whatever it borrows.
fn submit<'a, T: 'static, R: Outcome<T>>(
    on: impl Executor<'a>,
    queries: impl IntoIterator<Item = impl Into<Query<T>>>,
) -> Call<'a, R> {
    let mut batch = Batch {
        runs: Vec::new(),
        arguments: PackedArguments::default(),
        failure: None,
        outcome: PhantomData,
    };
    let queries = queries.into_iter();
    let (mut index, (expected, _)) = (0, queries.size_hint());
    // Unlike a loop or `enumerate`, this does not copy each query into an `Option` or a pair.
    let pushed = queries.map(Into::into).try_for_each(|mut query| {
        batch
            .push(&mut query)
            .map_err(|error| at_item(error, index))?;
        if index == 0 {
            batch.arguments.expect(expected);
        }
        index += 1;
        Ok(())
    });
    batch.failure = pushed.err();
    on.into_target()
        .statement(StatementKind::Other, None, batch)
}

impl<T, R> Batch<T, R> {
    /// Empties `query` where it lies, since moving one takes longer than its arguments do.
    #[inline]
    fn push(&mut self, Query { request, read, .. }: &mut Query<T>) -> Result<()> {
        request.encoded()?;
        let whole = (!request.arguments.undecided().is_empty()).then(|| {
            let (source, arguments) = (request.source.clone(), take(&mut request.arguments));
            Box::new(Request { source, arguments })
        });
        let (source, arguments_each) = (&request.source, request.arguments.len());
        request.arguments.move_to(&mut self.arguments);
        match self.runs.last_mut() {
            Some(run)
                if run.source.is_same_statement(source)
                    && run.arguments_each == arguments_each
                    && run.whole.is_none()
                    && whole.is_none() =>
            {
                run.times += 1
            }
            _ => self.runs.push(Repeated {
                source: source.clone(),
                read: *read,
                arguments_each,
                times: 1,
                whole,
            }),
        }
        Ok(())
    }
}

impl<T: 'static, R: Outcome<T>> Work for Batch<T, R> {
    type Output = R;

    fn label(&self) -> &str {
        self.runs.first().map_or("batch", |run| run.source.sql())
    }

    fn run(&mut self, connection: &mut Connection) -> Result<R> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        if let [run] = &self.runs[..] {
            let all = self.arguments.unpack();
            if let Some(result) = connection.insert_at_once(&run.source, all, run.times) {
                return result.map(R::of);
            }
        }
        connection.atomically(|connection| self.run_singly(connection))
    }

    fn release(&mut self) {
        self.arguments = PackedArguments::default();
    }
}

impl<T, R: Outcome<T>> Batch<T, R> {
    fn run_singly(&self, connection: &mut Connection) -> Result<R> {
        let (mut outcome, mut rest) = (R::default(), self.arguments.unpack());
        let items = (self.runs.iter()).flat_map(|run| std::iter::repeat_n(run, run.times));
        for (index, run) in items.enumerate() {
            let own = rest.split_off_first(run.arguments_each);
            let added = match &run.whole {
                Some(request) => connection.with_arguments(request, |connection, arguments| {
                    outcome.add(connection, run, arguments)
                }),
                None => outcome.add(connection, run, Bindings::Packed(&own)),
            };
            added.map_err(|error| at_item(error, index))?;
        }
        Ok(outcome)
    }
}

fn at_item(error: Error, index: usize) -> Error {
    error.while_doing(format_args!("index {index} of the batch"))
}
