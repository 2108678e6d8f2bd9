//! What the methods of a struct with `#[resq(table = "...")]` use.

use crate::error::BoxError;
use crate::value::{Encode, Logical, Value, Verbatim, encode_by_default};

/// An argument that `query!` does not check. The derive checks each field in one statement of its
/// own, so that a wrong type is one error and not one for each method.
pub struct Unchecked<'a>(pub &'a dyn Encode);

impl Encode for Unchecked<'_> {
    fn encode(&self) -> Result<Value, BoxError> {
        self.0.encode()
    }

    #[inline]
    fn logical(&self) -> Result<Logical, BoxError> {
        self.0.logical()
    }

    #[inline]
    fn resq_verbatim(&self) -> Option<Verbatim<'_>> {
        self.0.resq_verbatim()
    }
}

/// An `Option` in a primary key that is no rowid. SQLite would store its `None` as NULL.
pub struct Key<'a>(pub &'a dyn Encode);

impl Encode for Key<'_> {
    fn encode(&self) -> Result<Value, BoxError> {
        encode_by_default(self)
    }

    fn logical(&self) -> Result<Logical, BoxError> {
        match self.0.logical()? {
            Logical::Plain(Value::Null) => Err(
                "a primary key cannot be `None`; for its default, insert a struct \
                                that has `returns` and leaves it out"
                    .into(),
            ),
            value => Ok(value),
        }
    }
}

/// Never implemented: the bound of a method that needs a column which the struct lacks.
#[diagnostic::on_unimplemented(
    message = "`{Row}` has no field for the column `{Self}`, which this method needs",
    label = "needs another field",
    note = "finding, updating and deleting need the primary key; inserting needs each NOT NULL column that has no default"
)]
pub trait HasField<'a, Row> {}

/// Never implemented: the bound of a method that needs a primary key which the table lacks.
#[diagnostic::on_unimplemented(
    message = "the table of `{Self}` has no primary key, which this method needs",
    label = "needs a primary key",
    note = "write the statement with `query!`"
)]
pub trait HasPrimaryKey<'a> {}
