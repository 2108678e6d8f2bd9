//! Follows a plan over the rows of a result.

use std::sync::Arc;

use super::gather::Gathered;
use super::plan::{KeptPlan, Plan};
use super::{Cursor, DynamicRow, Row};
use crate::error::{Error, Result};
use crate::value::{Decode, ValueRef};

/// Reads one row.
pub struct Reader<'a, 'c> {
    pub(super) cursor: &'a Cursor<'c>,
    pub(super) plan: &'a Plan,
    pub(super) gathered: &'a mut Gathered,
    steps: &'a [usize],
    next: usize,
}

pub(super) fn read_rows<T: Row>(cursor: &mut Cursor<'_>, limit: usize) -> Result<Vec<T>> {
    let kept = KeptPlan::renew::<T>(cursor.kept_plan().take(), cursor.columns())?;
    let plan = &kept.plan;
    let mut gathered = Gathered::default();
    let mut rows = Vec::new();
    let gathers = T::HAS_VEC && plan.lists.count > 1;
    if gathers {
        cursor.lift_byte_limit();
    }
    while (gathers || rows.len() < limit) && cursor.advance()? {
        let mut reader = Reader {
            cursor,
            plan,
            gathered: &mut gathered,
            steps: &plan.steps,
            next: 0,
        };
        if gathers {
            reader.gather(0, &mut rows)?;
        } else {
            rows.push(T::read(&mut reader)?);
        }
    }
    *cursor.kept_plan() = Some(kept);
    Ok(rows)
}

impl Reader<'_, '_> {
    /// Reads a field marked `default`, if it has a column.
    #[inline]
    pub fn or_default<T: Row>(&mut self) -> Result<Option<T>> {
        if self.step() == 1 {
            return T::read(self).map(Some);
        }
        self.skip(T::STEPS);
        Ok(None)
    }

    /// Passes over fields.
    #[inline]
    pub fn skip(&mut self, steps: usize) {
        self.next += steps;
    }

    #[inline(always)]
    pub(super) fn step(&mut self) -> usize {
        self.next += 1;
        self.steps[self.next - 1]
    }

    #[inline(always)]
    pub(super) fn value<T: Decode>(&mut self) -> Result<T> {
        let column = self.step();
        decode(self.cursor, column).map_err(|error| self.explain(column, error))
    }

    /// Names the missing struct, if that is why `column` could not be read.
    #[cold]
    #[inline(never)]
    fn explain(&self, column: usize, error: Error) -> Error {
        match self.plan.required.iter().find(|(own, ..)| *own == column) {
            Some((_, source, holder)) if !self.has_row_of(*source) => Error::decode(
                &self.cursor.columns()[column].qualified_name(),
                format!("{holder} is required, but its join found no row; make it an `Option`"),
            ),
            _ => error,
        }
    }

    pub(super) fn whole_row(&self) -> DynamicRow {
        let columns = self
            .plan
            .shared_columns
            .get_or_init(|| self.cursor.columns().into());
        DynamicRow::copy(self.cursor, Arc::clone(columns))
    }

    /// Whether the join behind an `Option` or a `Vec` found a row.
    #[inline]
    pub(super) fn is_matched(&mut self) -> bool {
        let source = self.step();
        self.has_row_of(source)
    }

    #[inline]
    pub(super) fn has_row_of(&self, source: usize) -> bool {
        let witnesses = &self.plan.witnesses[source];
        (witnesses.iter()).any(|&column| !matches!(self.cursor.cell(column), ValueRef::Null))
    }
}

#[inline(always)]
pub(super) fn decode<T: Decode>(cursor: &Cursor<'_>, column: usize) -> Result<T> {
    // With no bounds check to keep, the look-up vanishes for the types that ignore it.
    let stored = cursor.columns().get(column).map(|column| &column.stored);
    T::decode_in(cursor.cell(column), stored)
        .map_err(|reason| cursor.columns()[column].failure(reason))
}
