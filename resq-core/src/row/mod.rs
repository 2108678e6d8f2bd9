//! Turns result rows into Rust values.
//!
//! `matching` pairs each field with a column. `check` has rustc run it for a checked query, so that
//! a mismatch does not compile. `plan` runs it once for each prepared statement, and `reader`
//! follows the plan for each row.

pub mod check;
mod column;
mod cursor;
mod forms;
mod gather;
mod generated;
mod held;
mod json;
mod matching;
mod plan;
mod reader;
mod rows;
pub mod table;

pub(crate) use column::Column;
pub use cursor::Cursor;
pub use generated::{Generated, read_generated, serialize_generated};
pub(crate) use held::HeldRow;
pub(crate) use json::write_json;
pub use matching::{Field, Role, Shape, Struct};
pub(crate) use plan::KeptPlan;
pub use reader::Reader;
pub use rows::Rows;

use crate::error::Result;

/// Reads up to `limit` rows from where the cursor stands; fewer only at the end of the result.
///
/// A type with a `Vec` of children is the exception. Its last child may be in the last row, so the
/// first call reads the whole result and returns every parent, however many.
pub type ReadRows<T> = fn(cursor: &mut Cursor<'_>, limit: usize) -> Result<Vec<T>>;

/// A type that a result row can be read into: a struct with `#[derive(Row)]`, a single value, a
/// tuple of up to 16 of these, or an `Option` of one.
///
/// Use it as a bound in generic code. Its items are private, so derive it and do not implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a query's result",
    note = "derive `resq::Row` for a struct of columns, or `resq::Value` for a newtype or an enum",
    note = "a field can also be marked `#[resq(json)]`, `#[resq(try_from = \"...\")]` or `#[resq(skip)]`"
)]
pub trait Row: Sized {
    /// Its structure, for the matcher.
    #[doc(hidden)]
    const SHAPE: &'static Shape;

    /// Whether it is read from one cell.
    #[doc(hidden)]
    const IS_VALUE: bool = Self::SHAPE.is_value();

    /// Whether it holds a `Vec` of children, and so is read from several rows.
    #[doc(hidden)]
    const GATHERS: bool = Self::SHAPE.lists().all > 0;

    /// How many steps of the plan `read` and `merge` each take.
    #[doc(hidden)]
    const STEPS: usize = Self::SHAPE.steps();

    #[doc(hidden)]
    fn read(reader: &mut Reader<'_, '_>) -> Result<Self>;

    /// Adds the children in the current row, which belongs to this parent.
    #[doc(hidden)]
    fn merge(&mut self, reader: &mut Reader<'_, '_>) -> Result<()> {
        reader.skip(Self::STEPS);
        Ok(())
    }

    /// Reads an `Option<Self>`.
    #[doc(hidden)]
    #[inline]
    fn read_optional(reader: &mut Reader<'_, '_>) -> Result<Option<Self>> {
        if reader.is_matched() {
            return Self::read(reader).map(Some);
        }
        reader.skip(Self::STEPS);
        Ok(None)
    }

    #[doc(hidden)]
    fn read_rows(cursor: &mut Cursor<'_>, limit: usize) -> Result<Vec<Self>> {
        reader::read_rows(cursor, limit)
    }
}

/// A struct with `#[derive(Row)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a struct with `#[derive(Row)]`",
    note = "only such a struct can be flattened, or be the child in a `Vec`",
    note = "to keep a list in one column, mark the field `#[resq(json)]`"
)]
pub trait Record {}
