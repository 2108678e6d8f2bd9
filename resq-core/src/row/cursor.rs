//! The rows of a running statement, as decoders see them.

use std::cell::Cell;

use resq_base::children::unpack_cell;
use smallvec::SmallVec;

use super::{Column, HeldRow, KeptPlan, ReadRows};
use crate::error::{Error, Result};
use crate::sqlite::Bound;
use crate::value::ValueRef;

/// A result being read. It starts before the first row.
pub struct Cursor<'a> {
    input: Input<'a>,
    columns: &'a [Column],
    /// Where each of `columns` really is, if the file orders them differently.
    positions: Option<&'a [usize]>,
    kept_plan: &'a mut Option<Box<KeptPlan>>,
    place: Place,
    /// The bytes of text, blobs and children read so far, if they are being counted.
    bytes: Cell<Option<usize>>,
    /// The count at which it pauses.
    byte_limit: usize,
}

enum Input<'a> {
    Statement(Bound<'a>),
    /// The current row, and those after it.
    Held(
        Option<&'a HeldRow>,
        &'a mut dyn Iterator<Item = &'a HeldRow>,
    ),
    /// The cells of the current row, and the packed cells of the rows after it.
    Packed(SmallVec<[ValueRef<'a>; 6]>, &'a [u8]),
}

#[derive(Clone, Copy)]
enum Place {
    BeforeFirst,
    OnRow,
    /// On a row, and past the byte limit.
    Paused,
    Done,
}

impl<'a> Cursor<'a> {
    /// `statement` has taken its first step, since only then are its columns certain.
    #[inline]
    pub(crate) fn new(
        statement: Bound<'a>,
        has_row: bool,
        columns: &'a [Column],
        positions: Option<&'a [usize]>,
        kept_plan: &'a mut Option<Box<KeptPlan>>,
    ) -> Self {
        let place = if has_row {
            Place::BeforeFirst
        } else {
            Place::Done
        };
        Self {
            input: Input::Statement(statement),
            columns,
            positions,
            kept_plan,
            place,
            bytes: Cell::new(None),
            byte_limit: usize::MAX,
        }
    }

    /// Reads rows that a maintained stream holds. Their first cells are those of `columns`.
    pub(crate) fn held(
        rows: &'a mut dyn Iterator<Item = &'a HeldRow>,
        columns: &'a [Column],
        kept_plan: &'a mut Option<Box<KeptPlan>>,
    ) -> Self {
        Self {
            input: Input::Held(None, rows),
            ..Self::packed(&[], columns, kept_plan)
        }
    }

    /// Reads cells that `pack_cell` wrote.
    pub(super) fn packed(
        cells: &'a [u8],
        columns: &'a [Column],
        kept_plan: &'a mut Option<Box<KeptPlan>>,
    ) -> Self {
        Self {
            input: Input::Packed(SmallVec::new(), cells),
            columns,
            positions: None,
            kept_plan,
            place: Place::OnRow,
            bytes: Cell::new(None),
            byte_limit: usize::MAX,
        }
    }

    /// Gives `read` the rows in `cell`, which is of a SELECT in braces.
    pub(super) fn over_children<T>(
        column: &Column,
        cell: ValueRef<'_>,
        read: impl FnOnce(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<T> {
        let (Some(children), ValueRef::Blob(cells)) = (&column.children, cell) else {
            return Err(Error::decode(&column.name, "it is not a SELECT in braces"));
        };
        // Taken out, so that no lock is held while the user's code decodes a child.
        let mut kept_plan = children.kept_plan.lock().take();
        let output = read(&mut Cursor::packed(
            cells,
            &children.columns,
            &mut kept_plan,
        ));
        *children.kept_plan.lock() = kept_plan;
        output
    }

    /// The children in the current row's cell of a SELECT in braces.
    pub(super) fn read_children<T>(&self, index: usize, read: ReadRows<T>) -> Result<Vec<T>> {
        Cursor::over_children(&self.columns[index], self.cell(index), |cursor| {
            cursor.bytes.set(self.bytes.get().map(|_| 0));
            let children = read(cursor, usize::MAX)?;
            self.count(cursor.bytes.get().unwrap_or(0) + children.capacity() * size_of::<T>());
            Ok(children)
        })
    }

    /// The columns of the result: the descriptor's for a checked query.
    #[inline]
    pub(crate) fn columns(&self) -> &'a [Column] {
        self.columns
    }

    #[inline]
    pub(crate) fn kept_plan(&mut self) -> &mut Option<Box<KeptPlan>> {
        self.kept_plan
    }

    /// Moves to the next row; false at the end, and from then on, or at a pause.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        // Stepping after the end or after an error would run the statement again.
        let has_row = match std::mem::replace(&mut self.place, Place::Done) {
            Place::BeforeFirst => true,
            Place::OnRow => match &mut self.input {
                Input::Statement(statement) => statement.step()?,
                Input::Held(current, later) => {
                    *current = later.next();
                    current.is_some()
                }
                Input::Packed(current, later) => unpack_row(current, later, self.columns.len()),
            },
            Place::Paused => {
                self.place = Place::Paused;
                false
            }
            Place::Done => false,
        };
        if has_row {
            self.place = Place::OnRow;
            if self.bytes.get().is_some() {
                self.count_row();
            }
        }
        Ok(has_row)
    }

    /// The cell of the current row under `columns()[index]`.
    #[inline(always)]
    pub fn cell(&self, index: usize) -> ValueRef<'_> {
        let position = self.positions.map_or(index, |positions| positions[index]);
        match &self.input {
            Input::Statement(statement) => statement.cell(position),
            Input::Held(row, _) => row.map_or(ValueRef::Null, |row| row.cell(position)),
            Input::Packed(current, _) => current[position],
        }
    }

    /// Runs `read`, and returns also how many bytes of text, blobs and children it read. The cursor
    /// gives it no more rows once they pass `byte_limit`.
    pub(crate) fn measure<T>(
        &mut self,
        byte_limit: usize,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, usize)> {
        (self.bytes, self.byte_limit) = (Cell::new(Some(0)), byte_limit);
        let output = read(self)?;
        if matches!(self.place, Place::Paused) {
            self.place = Place::OnRow;
        }
        Ok((output, self.bytes.take().unwrap_or_default()))
    }

    /// For a reader that can give no row before it has seen them all.
    pub(super) fn lift_byte_limit(&mut self) {
        self.byte_limit = usize::MAX;
    }

    /// Adds to the bytes read, if they are being counted.
    #[inline]
    pub(super) fn count(&self, more: usize) {
        self.bytes.set(self.bytes.get().map(|bytes| bytes + more));
    }

    #[inline(never)]
    fn count_row(&mut self) {
        let (mut own, mut packed) = (0, 0);
        for (index, column) in self.columns.iter().enumerate() {
            if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = self.cell(index) {
                // Children are counted as they are read.
                *(if column.children.is_some() {
                    &mut packed
                } else {
                    &mut own
                }) += bytes.len();
            }
        }
        self.count(own);
        if self
            .bytes
            .get()
            .is_some_and(|bytes| bytes + packed > self.byte_limit)
        {
            self.place = Place::Paused;
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.place, Place::Done)
    }

    /// Skips the remaining rows, so that a write completes and reports its errors.
    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        while self.advance()? {}
        Ok(())
    }
}

/// Moves the next `width` cells of `later` into `current`; false if there are none.
fn unpack_row<'a>(
    current: &mut SmallVec<[ValueRef<'a>; 6]>,
    later: &mut &'a [u8],
    width: usize,
) -> bool {
    current.clear();
    for _ in 0..width {
        match unpack_cell(later) {
            Some(cell) => current.push(ValueRef::from_base(cell)),
            None => return false,
        }
    }
    true
}
