//! The rows of a running statement, as decoders see them.

use super::{Column, HeldRow, KeptPlan};
use crate::error::Result;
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
    /// The bytes of text and blobs passed so far, if they are being counted.
    bytes: Option<usize>,
}

enum Input<'a> {
    Statement(Bound<'a>),
    /// The current row, and those after it.
    Held(
        Option<&'a HeldRow>,
        &'a mut dyn Iterator<Item = &'a HeldRow>,
    ),
}

#[derive(Clone, Copy)]
enum Place {
    BeforeFirst,
    OnRow,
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
            bytes: None,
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
            columns,
            positions: None,
            kept_plan,
            place: Place::OnRow,
            bytes: None,
        }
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

    /// Moves to the next row; false at the end, and from then on.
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
            },
            Place::Done => false,
        };
        if has_row {
            self.place = Place::OnRow;
            if self.bytes.is_some() {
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
        }
    }

    /// Runs `read`, and returns also how many bytes of text and blobs it passed.
    pub(crate) fn measure<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, usize)> {
        self.bytes = Some(0);
        Ok((read(self)?, self.bytes.take().unwrap_or_default()))
    }

    #[inline(never)]
    fn count_row(&mut self) {
        let length = |index| match self.cell(index) {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.len(),
            _ => 0,
        };
        let row: usize = (0..self.columns.len()).map(length).sum();
        self.bytes = self.bytes.map(|bytes| bytes + row);
    }

    /// Skips the remaining rows, so that a write completes and reports its errors.
    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        while self.advance()? {}
        Ok(())
    }
}
