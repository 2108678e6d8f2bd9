//! Folds the rows of a join into parents that hold lists of children.

use std::mem;

use foldhash::HashMap;
use resq_base::children::pack_cell;

use super::Row;
use super::reader::Reader;
use crate::error::Result;

/// The elements seen so far, in every list.
#[derive(Default)]
pub(super) struct Gathered {
    /// By parent, list and the cells of the list's identity. `None` until something is gathered.
    seen: Option<HashMap<Box<[u8]>, Element>>,
    /// The `Element::number` of the element being read; zero outside all of them.
    parent: usize,
    key: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Element {
    /// Unique in the result.
    number: usize,
    /// Its index in its list.
    index: usize,
}

impl Reader<'_, '_> {
    /// Adds the current row to `children`, if the join of their source found a row.
    pub(super) fn gather_if_matched<T: Row>(
        &mut self,
        source: usize,
        list: usize,
        children: &mut Vec<T>,
    ) -> Result<()> {
        if !self.has_row_of(source) {
            self.skip(T::STEPS);
            return Ok(());
        }
        let capacity = children.capacity();
        self.gather(list, children)?;
        self.cursor
            .count((children.capacity() - capacity) * size_of::<T>());
        Ok(())
    }

    /// Adds the current row to `elements`: as a new one, or as the children of one seen before.
    pub(super) fn gather<T: Row>(&mut self, list: usize, elements: &mut Vec<T>) -> Result<()> {
        // Unless rows repeat, each is a child of its own, even if it equals another.
        if !self.plan.lists.is_parent(list) && !self.plan.rows_repeat {
            elements.push(T::read(self)?);
            return Ok(());
        }
        let element = self.identify(list, elements.len());
        let outer = mem::replace(&mut self.gathered.parent, element.number);
        match elements.get_mut(element.index) {
            Some(seen) => seen.merge(self)?,
            None => elements.push(T::read(self)?),
        }
        self.gathered.parent = outer;
        Ok(())
    }

    /// The element that the current row belongs to, which gets `next_index` if it is new.
    fn identify(&mut self, list: usize, next_index: usize) -> Element {
        let Gathered {
            seen, parent, key, ..
        } = &mut *self.gathered;
        key.clear();
        key.extend(parent.to_ne_bytes());
        key.extend(list.to_ne_bytes());
        for &column in &self.plan.identities[list] {
            pack_cell(key, self.cursor.cell(column).to_base());
        }
        let seen = seen.get_or_insert_default();
        if let Some(&element) = seen.get(key.as_slice()) {
            return element;
        }
        let element = Element {
            number: seen.len() + 1,
            index: next_index,
        };
        seen.insert(key.as_slice().into(), element);
        element
    }
}
