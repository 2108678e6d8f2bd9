//! Turns result rows into Rust values.

mod column;

pub use column::Column;

use crate::error::Result;
use crate::sqlite::Cursor;

/// Reads up to `limit` rows from where the cursor stands; fewer only at the end of the result.
pub type ReadRows<T> = fn(cursor: &mut Cursor<'_>, limit: usize) -> Result<Vec<T>>;

/// A type that a result row can be read into.
pub trait Row: Sized {
    #[doc(hidden)]
    fn read_rows(cursor: &mut Cursor<'_>, limit: usize) -> Result<Vec<Self>>;
}
