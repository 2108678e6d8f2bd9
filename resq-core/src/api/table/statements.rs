//! The statements that the derive writes for a table's struct, as traits that it implements.

use serde::{Deserialize, Deserializer};

use crate::api::live_query::LiveQuery;
use crate::api::query::Query;
use crate::value::Encode;

/// What to bind for several columns.
pub type Values<'a> = &'a [&'a dyn Encode];

/// What to bind for a column that a statement can do without.
pub type Maybe<'a> = Option<&'a dyn Encode>;

/// Keeps programs from implementing `Table` by hand.
pub trait Sealed {}

/// The fields of one row, by the part that they play in an update.
pub struct Fields<'a> {
    /// The primary key, in its order.
    pub key: Values<'a>,
    /// The fields that an update sets: those that are written, but for the key and the version.
    pub settable: Values<'a>,
    /// `None` if the struct has no version.
    pub version: Maybe<'a>,
}

/// A struct that can be read.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is only for inserting",
    label = "call this on the struct that its `returns` names"
)]
pub trait Counted {
    /// Gives the number of rows.
    fn count_query() -> LiveQuery<u64>;
}

/// A struct that can be read and has fields for its table's primary key. Where a statement takes
/// a version, a row with another version does not match.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not hold the primary key of a table",
    label = "needs a field for each column of the primary key, and no `returns`"
)]
pub trait Keyed: Sized + Send + 'static {
    /// Whether a constraint of the table says ON CONFLICT IGNORE.
    const IGNORES_CONFLICTS: bool;

    /// Calls `then` with this row's fields.
    fn with_fields<R>(&self, then: impl FnOnce(Fields<'_>) -> R) -> R;

    /// Gives the row with this key.
    fn find_query(key: Values<'_>) -> LiveQuery<Self>;

    /// Gives whether a row matches.
    fn exists_query(key: Values<'_>, version: Maybe<'_>) -> LiveQuery<bool>;

    /// Gives the first rows behind a key.
    fn page_query(after: Option<Values<'_>>, limit: i64) -> LiveQuery<Self>;

    /// Sets those of the settable fields that are given, and returns the row if any is.
    fn update_query(key: Values<'_>, settable: &[Maybe<'_>], version: Maybe<'_>) -> Query<Self>;

    /// Deletes the row that matches.
    fn delete_query(key: Values<'_>, version: Maybe<'_>) -> Query<()>;
}

/// `K` can stand for this struct's primary key.
#[diagnostic::on_unimplemented(
    message = "`{K}` is not the primary key of `{Self}`",
    label = "expected the key's type, or a tuple for a key of several columns",
    note = "the struct needs a field for each column of the primary key, and no `returns`"
)]
pub trait KeyedBy<K>: Keyed {
    /// Calls `then` with the parts of `key`.
    fn with_key<R>(key: &K, then: impl FnOnce(Values<'_>) -> R) -> R;
}

/// `K` is the type of this struct's primary key. Since only one is, a bare `None` has a type.
#[diagnostic::on_unimplemented(
    message = "`{K}` is not the primary key of `{Self}`",
    label = "expected an `Option` of the key itself, not of a reference",
    note = "the struct needs a field for each column of the primary key, and no `returns`"
)]
pub trait PagedBy<K>: KeyedBy<K> {}

/// A struct that has fields for the primary key and for all that a new row needs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be upserted",
    label = "needs fields for the primary key, and for each NOT NULL column that has no default"
)]
pub trait Upserted {
    /// Inserts this row, or updates the one that has its key.
    fn upsert_query(&self) -> Query<()>;
}

/// A struct with a `version` hides this constant with one of its own.
pub trait Unversioned {
    /// Whether the struct has a version.
    const __RESQ_HAS_VERSION: bool = false;
}

impl<T> Unversioned for T {}

/// The statement of a live query, to run once.
pub fn once<T>(query: LiveQuery<T>) -> Query<T> {
    query.into_query()
}

/// Reads a field of a patch that is in the input, so that `null` is `Some(None)` and not `None`.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}
