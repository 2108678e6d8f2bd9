//! Turns result rows into Rust values.
//!
//! `matching` pairs each field with a column. `check` has rustc run it for a checked query, so that
//! a mismatch does not compile. `plan` runs it once for each prepared statement, and `reader`
//! follows the plan for each row.

pub mod check;
mod child;
mod column;
mod cursor;
mod dynamic;
mod forms;
mod gather;
mod generated;
pub mod generated_traits;
mod held;
mod json;
mod matching;
mod plan;
mod reader;
mod rows;
pub mod table;

pub use child::Child;
pub(crate) use column::Column;
pub use cursor::Cursor;
pub use dynamic::{ColumnIndex, DynamicRow};
pub use generated::{Generated, GeneratedChildren, GeneratedValue, read_generated};
pub(crate) use held::HeldRow;
pub(crate) use json::{write_json, write_json_fields};
pub use matching::{Field, Role, Shape, Struct};
pub(crate) use plan::KeptPlan;
pub use reader::Reader;
pub use rows::Rows;

use crate::error::{Error, Result};

/// Reads up to `limit` rows from where the cursor stands; fewer only where the cursor stops.
///
/// A type with a `Vec` that a join fills is the exception. Its last child may be in the last row, so the
/// first call reads the whole result and returns every parent, however many.
pub type ReadRows<T> = fn(cursor: &mut Cursor<'_>, limit: usize) -> Result<Vec<T>>;

/// A type that a result row can be read into: a struct with `#[derive(Row)]`, a single value, a
/// tuple of up to 16 of these, an `Option` of one, or a [`DynamicRow`].
///
/// To implement it by hand, write [`decode_row`](Self::decode_row). Such a type is not checked at
/// compile time, so a missing column is an error of kind `Decode` when the first row is read.
///
/// ```
/// use resq::{DynamicRow, Row};
///
/// #[derive(Debug, PartialEq)]
/// enum Contact { Email(String), Unknown { id: i64 } }
///
/// impl Row for Contact {
///     fn decode_row(row: &DynamicRow) -> resq::Result<Self> {
///         Ok(match row.get("email")? {
///             Some(email) => Self::Email(email),
///             None => Self::Unknown { id: row.get("id")? },
///         })
///     }
/// }
///
/// # let db = resq::Database::open_temporary().wait()?;
/// let contact: Contact = resq::sql("SELECT 7 AS id, NULL AS email").fetch_one(&db).wait()?;
/// assert_eq!(contact, Contact::Unknown { id: 7 });
/// # Ok::<(), resq::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a query's result",
    note = "derive `resq::Row` for a struct of columns, or `resq::Value` for a newtype or an enum",
    note = "a field can also be marked `#[resq(json)]`, `#[resq(try_from = \"...\")]` or `#[resq(skip)]`"
)]
pub trait Row: Sized {
    /// Makes one from a row. Implement this one method; for any other row type it reads `row` as a
    /// query would.
    ///
    /// # Errors
    /// Those of [`DynamicRow::get`], or your own from [`Error::new`].
    fn decode_row(row: &DynamicRow) -> Result<Self> {
        const {
            assert!(
                !matches!(Self::SHAPE, Shape::Unknown),
                "an `impl Row` needs the method `decode_row`"
            );
        }
        row.read_with(Self::read_rows)?
            .pop()
            .ok_or_else(Error::no_rows)
    }

    /// Its structure, for the matcher.
    #[doc(hidden)]
    const SHAPE: &'static Shape = &Shape::Unknown;

    /// Whether it is read from one cell.
    #[doc(hidden)]
    const IS_VALUE: bool = Self::SHAPE.is_value();

    /// Whether it holds a `Vec` of children, and so may be read from several rows.
    #[doc(hidden)]
    const HAS_VEC: bool = Self::SHAPE.has_vec();

    /// How many steps of the plan `read` and `merge` each take.
    #[doc(hidden)]
    const STEPS: usize = Self::SHAPE.steps();

    #[doc(hidden)]
    fn read(reader: &mut Reader<'_, '_>) -> Result<Self> {
        Self::decode_row(&reader.whole_row())
    }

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
    note = "only such a struct can be flattened; without `flatten`, the field reads its own column"
)]
pub trait Record {}
