//! Updates and deletes one row of a table, and says why if there was none to change.

use resq_base::StatementKind;

use super::statements::{Keyed, KeyedBy, Maybe, Values};
use crate::api::call::Call;
use crate::api::executor::Executor;
use crate::api::query::Query;
use crate::connection::Connection;
use crate::driver::pool::Work;
use crate::error::{Error, ErrorKind, Result};
use crate::value::Encode;

/// Runs `update`, which writes every field of `row`.
pub fn update<'a, T: Keyed>(on: impl Executor<'a>, row: &T, update: Query<()>) -> Call<'a, ()> {
    row.with_fields(|fields| {
        let change = Execute {
            query: update,
            is_update: true,
        };
        run::<T, _>(on, change, fields.key, None)
    })
}

/// Writes every field of `row`, if the stored row has its version.
pub fn update_versioned<'a, T: Keyed>(on: impl Executor<'a>, row: &T) -> Call<'a, T> {
    row.with_fields(|fields| {
        let all: Vec<_> = fields.settable.iter().copied().map(Some).collect();
        update_fields(on, fields.key, &all, fields.version)
    })
}

pub(super) fn update_changed<'a, T: Keyed>(
    on: impl Executor<'a>,
    edited: &T,
    original: &T,
) -> Call<'a, T> {
    edited.with_fields(|new| {
        original.with_fields(|old| {
            let mut keys = new.key.iter().zip(old.key);
            if keys.any(|(new, old)| new.encode().ok() != old.encode().ok()) {
                let message = "`update_changed` takes two values of one row, but their keys differ";
                return Call::steps(async move { Err(Error::misuse(message)) });
            }
            if (new.version.zip(old.version)).is_some_and(|(new, old)| differs(new, old)) {
                return Call::steps(async { Err(stale()) });
            }
            let changed: Vec<_> = (new.settable.iter().zip(old.settable))
                .map(|(&new, &old)| differs(new, old).then_some(new))
                .collect();
            update_fields(on, old.key, &changed, old.version)
        })
    })
}

/// Values are compared as they are stored, so a field needs no `PartialEq`. One that cannot be
/// stored counts as changed, and the write then reports it.
fn differs(new: &dyn Encode, old: &dyn Encode) -> bool {
    !matches!((new.encode(), old.encode()), (Ok(new), Ok(old)) if new == old)
}

/// Writes the fields that a patch gives.
pub fn patch<'a, T: KeyedBy<K>, K>(
    on: impl Executor<'a>,
    key: &K,
    settable: &[Maybe<'_>],
    version: Maybe<'_>,
) -> Call<'a, T> {
    T::with_key(key, |key| update_fields(on, key, settable, version))
}

fn update_fields<'a, T: Keyed>(
    on: impl Executor<'a>,
    key: Values<'_>,
    settable: &[Maybe<'_>],
    version: Maybe<'_>,
) -> Call<'a, T> {
    let change = Returning {
        update: T::update_query(key, settable, version),
        find: T::find_query(key).into_query(),
        sets_columns: settable.iter().any(Option::is_some),
    };
    run::<T, _>(on, change, key, version)
}

/// Deletes `row`, if the stored row has its version.
pub fn delete<'a, T: Keyed>(on: impl Executor<'a>, row: &T) -> Call<'a, ()> {
    row.with_fields(|fields| delete_key::<T>(on, fields.key, fields.version))
}

pub(super) fn delete_key<'a, T: Keyed>(
    on: impl Executor<'a>,
    key: Values<'_>,
    version: Maybe<'_>,
) -> Call<'a, ()> {
    let change = Execute {
        query: T::delete_query(key, version),
        is_update: false,
    };
    run::<T, _>(on, change, key, version)
}

fn run<'a, T: Keyed, C: Change>(
    on: impl Executor<'a>,
    change: C,
    key: Values<'_>,
    version: Maybe<'_>,
) -> Call<'a, C::Output> {
    let exists = |version| T::exists_query(key, version).into_query();
    let work = RowWrite {
        may_be_ignored: T::IGNORES_CONFLICTS && change.sets_columns(),
        change,
        exists: exists(None),
        has_version: version.map(|version| exists(Some(version))),
    };
    on.into_target()
        .statement(StatementKind::Modify, None, work)
}

/// A statement that changes at most one row.
trait Change: Send + 'static {
    type Output: Send + 'static;

    fn sql(&self) -> &str;

    fn sets_columns(&self) -> bool;

    /// `None` if it changed no row.
    fn write(&self, connection: &mut Connection) -> Result<Option<Self::Output>>;

    /// The answer if the row is there and was left as it is.
    fn unchanged(&self, connection: &mut Connection) -> Result<Self::Output>;
}

struct Execute {
    query: Query<()>,
    is_update: bool,
}

impl Change for Execute {
    type Output = ();

    fn sql(&self) -> &str {
        self.query.sql()
    }

    fn sets_columns(&self) -> bool {
        self.is_update
    }

    fn write(&self, connection: &mut Connection) -> Result<Option<()>> {
        Ok((self.query.execute_on(connection)?.rows_affected > 0).then_some(()))
    }

    fn unchanged(&self, _: &mut Connection) -> Result<()> {
        Ok(())
    }
}

struct Returning<T> {
    update: Query<T>,
    find: Query<T>,
    sets_columns: bool,
}

impl<T: Send + 'static> Change for Returning<T> {
    type Output = T;

    fn sql(&self) -> &str {
        // An update of nothing has an assignment that only stands in, and would mislead in a log.
        let query = if self.sets_columns {
            &self.update
        } else {
            &self.find
        };
        query.sql()
    }

    fn sets_columns(&self) -> bool {
        self.sets_columns
    }

    fn write(&self, connection: &mut Connection) -> Result<Option<T>> {
        Ok(self.update.fetch_on(connection, 1)?.pop())
    }

    fn unchanged(&self, connection: &mut Connection) -> Result<T> {
        let row = self.find.fetch_on(connection, 1)?.pop();
        row.ok_or_else(Error::missing_row)
    }
}

struct RowWrite<C> {
    change: C,
    /// Whether ON CONFLICT IGNORE can make SQLite skip it.
    may_be_ignored: bool,
    exists: Query<bool>,
    has_version: Option<Query<bool>>,
}

impl<C: Change> RowWrite<C> {
    fn write(&self, connection: &mut Connection) -> Result<C::Output> {
        if let Some(output) = self.change.write(connection)? {
            return Ok(output);
        }
        // A statement also changes no row when it has nothing to set, or when a trigger runs
        // RAISE(IGNORE), as one that turns a delete into a soft delete does.
        if self.exists.fetch_on(connection, 1)? == [false] {
            return Err(Error::missing_row());
        }
        if let Some(has_version) = &self.has_version
            && has_version.fetch_on(connection, 1)? == [false]
        {
            return Err(stale());
        }
        if self.may_be_ignored {
            let message =
                "the row was not updated, since a constraint with ON CONFLICT IGNORE failed";
            return Err(Error::new(ErrorKind::ConstraintViolation, message));
        }
        self.change.unchanged(connection)
    }
}

impl<C: Change> Work for RowWrite<C> {
    type Output = C::Output;

    fn label(&self) -> &str {
        self.change.sql()
    }

    fn run(&mut self, connection: &mut Connection) -> Result<C::Output> {
        // In one transaction, so that no other process changes the row between the statements.
        let result = connection.atomically(|connection| self.write(connection));
        result.map_err(|error| error.without_sql().in_sql(self.change.sql()))
    }
}

fn stale() -> Error {
    let message = "the row has another version; it has changed since it was read";
    Error::new(ErrorKind::StaleVersion, message)
}
