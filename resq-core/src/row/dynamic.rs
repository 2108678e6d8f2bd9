//! A row whose columns are known only at run time.

use std::fmt;
use std::sync::Arc;

use resq_base::children::{pack_cell, unpack_cell};
use resq_base::field_key;
use serde::ser::{Error as _, Serialize, SerializeMap, Serializer};

use super::{Child, Column, Cursor, ReadRows, Reader, Row};
use crate::error::{Error, Result};
use crate::value::{Decode, Value, ValueRef};

/// A row of any query, whose cells are read by name or by position.
///
/// It suits SQL that is known only at run time, as in a console or an export. It serializes as a
/// map from each column's name to its [`Value`].
///
/// ```
/// use resq::{DynamicRow, Value};
///
/// # let db = resq::Database::open_temporary().wait()?;
/// let row: DynamicRow = resq::sql("SELECT 7 AS id, 'Ada' AS name").fetch_one(&db).wait()?;
/// assert_eq!(row.columns().collect::<Vec<_>>(), ["id", "name"]);
/// assert_eq!(row.get::<String>("name")?, "Ada");
/// assert_eq!(row.get::<Value>(0)?, Value::Integer(7));
/// # Ok::<(), resq::Error>(())
/// ```
#[derive(Clone)]
pub struct DynamicRow {
    columns: Arc<[Column]>,
    /// The cells as `pack_cell` writes them, and where each starts.
    cells: Vec<u8>,
    starts: Vec<usize>,
}

/// What picks a column of a [`DynamicRow`]: a `&str` for its name, or a `usize` for its position,
/// counted from zero. No other type can implement it.
///
/// ```
/// fn text(row: &resq::DynamicRow, column: impl resq::ColumnIndex) -> resq::Result<String> {
///     row.get(column)
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().await?;
/// let row = resq::sql("SELECT 'Ada' AS name").fetch_one(&db).await?;
/// assert_eq!(text(&row, "name")?, text(&row, 0)?);
/// # Ok(()) }
/// ```
pub trait ColumnIndex: sealed::Position {}

mod sealed {
    pub trait Position {
        fn position(&self, row: &super::DynamicRow) -> crate::error::Result<usize>;
    }
}

impl ColumnIndex for usize {}

impl sealed::Position for usize {
    fn position(&self, row: &DynamicRow) -> Result<usize> {
        let count = row.columns.len();
        if *self < count {
            return Ok(*self);
        }
        let reason = format!("positions count from 0, and the row has {count} columns");
        Err(Error::decode(&self.to_string(), reason))
    }
}

impl ColumnIndex for &str {}

impl sealed::Position for &str {
    fn position(&self, row: &DynamicRow) -> Result<usize> {
        let only = |is_it: &dyn Fn(&Column) -> bool| {
            let mut found = (0..row.columns.len()).filter(|&index| is_it(&row.columns[index]));
            let first = found.next()?;
            let reason = "several columns have this name; read them by position";
            Some(
                found
                    .next()
                    .map_or(Ok(first), |_| Err(Error::decode(self, reason))),
            )
        };
        let in_snake_case = || {
            let key = field_key(self);
            only(&|column| column.key == key).filter(|_| !resq_base::has_symbols(self))
        };
        (only(&|column| column.name.eq_ignore_ascii_case(self)).or_else(in_snake_case))
            .unwrap_or_else(|| Err(Error::decode(self, "the result has no such column")))
    }
}

impl DynamicRow {
    pub(super) fn copy(cursor: &Cursor<'_>, columns: Arc<[Column]>) -> Self {
        let mut cells = Vec::new();
        let pack = |index| {
            let start = cells.len();
            pack_cell(&mut cells, cursor.cell(index).to_base());
            start
        };
        let starts = (0..columns.len()).map(pack).collect();
        Self {
            columns,
            cells,
            starts,
        }
    }

    /// The names of its columns, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The cell of `column` as a `T`. A name also finds a column that has it in snake_case.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let row: resq::DynamicRow = resq::sql("SELECT 7 AS ArtistId, NULL AS note").fetch_one(&db).await?;
    /// assert_eq!(row.get::<i64>("artist_id")?, 7);
    /// assert_eq!(row.get::<Option<String>>(1)?, None);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Decode`](crate::ErrorKind::Decode) if there is no such column, if several have the name, or if
    /// the cell is not a `T`. NULL needs an `Option` or a [`Value`].
    pub fn get<T: Decode>(&self, column: impl ColumnIndex) -> Result<T> {
        let index = column.position(self)?;
        let column = &self.columns[index];
        if column.children.is_some() {
            return Err(Error::decode(
                &column.name,
                "it holds children; read it with `children`",
            ));
        }
        T::decode_in(self.cell(index), Some(&column.stored))
            .map_err(|reason| column.failure(reason))
    }

    /// The rows of a column that `query!` selects as `{SELECT ...} AS name`.
    ///
    /// ```
    /// # let db = resq::Database::open_temporary().wait()?;
    /// let query = resq::query!(resq::DynamicRow, "SELECT {SELECT 1 UNION SELECT 2} AS numbers");
    /// let row = query.fetch_one(&db).wait()?;
    /// assert_eq!(row.children::<i64>("numbers")?, [1, 2]);
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`get`](Self::get), and if the column holds no children.
    pub fn children<T: Row>(&self, column: impl ColumnIndex) -> Result<Vec<T>> {
        let index = column.position(self)?;
        Cursor::over_children(&self.columns[index], self.cell(index), |children| {
            T::read_rows(children, usize::MAX)
        })
    }

    pub(super) fn read_with<T>(&self, read: ReadRows<T>) -> Result<Vec<T>> {
        read(
            &mut Cursor::packed(&self.cells, &self.columns, &mut None),
            1,
        )
    }

    fn cell(&self, index: usize) -> ValueRef<'_> {
        let cell = unpack_cell(&mut &self.cells[self.starts[index]..]);
        ValueRef::from_base(cell.expect("`copy` packed it"))
    }
}

#[diagnostic::do_not_recommend]
impl Row for DynamicRow {
    fn decode_row(row: &Self) -> Result<Self> {
        Ok(row.clone())
    }

    fn read(reader: &mut Reader<'_, '_>) -> Result<Self> {
        Ok(reader.whole_row())
    }
}

#[diagnostic::do_not_recommend]
impl Child for DynamicRow {}

impl PartialEq for DynamicRow {
    fn eq(&self, other: &Self) -> bool {
        self.cells == other.cells && self.columns().eq(other.columns())
    }
}

impl fmt::Debug for DynamicRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (index, name) in self.columns().enumerate() {
            match (self.get::<Value>(index), self.children::<Self>(index)) {
                (Ok(value), _) => map.entry(&name, &value),
                (_, Ok(children)) => map.entry(&name, &children),
                _ => map.entry(&name, &self.cell(index)),
            };
        }
        map.finish()
    }
}

impl Serialize for DynamicRow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.columns.len()))?;
        for (index, Column { name, children, .. }) in self.columns.iter().enumerate() {
            match children {
                Some(_) => map.serialize_entry(
                    name,
                    &self.children::<Self>(index).map_err(S::Error::custom)?,
                ),
                None => {
                    map.serialize_entry(name, &self.get::<Value>(index).map_err(S::Error::custom)?)
                }
            }?;
        }
        map.end()
    }
}
