//! A copy of one row's cells, from which a row of any type can be decoded later.

use crate::sqlite::ValueRef;

/// The cells in one allocation: a slot for each, then the bytes of the text and blobs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct HeldRow(Box<[u8]>);

/// A storage class, and then a number or the start and length of some bytes.
const SLOT: usize = 9;
const NULL: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;
const BLOB: u8 = 4;

impl HeldRow {
    /// `None` if the row is larger than 4 GiB.
    pub(crate) fn new<'a>(width: usize, cell: impl Fn(usize) -> ValueRef<'a>) -> Option<Self> {
        let cells: smallvec::SmallVec<[_; 16]> = (0..width).map(cell).collect();
        let length = |cell: &ValueRef<'_>| match cell {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.len(),
            _ => 0,
        };
        let size = width * SLOT + cells.iter().map(length).sum::<usize>();
        u32::try_from(size).ok()?;
        let mut row = Vec::with_capacity(size);
        row.resize(width * SLOT, 0);
        for (index, cell) in cells.into_iter().enumerate() {
            let mut append = |bytes: &[u8]| {
                let place = (row.len() as u64) << 32 | bytes.len() as u64;
                row.extend_from_slice(bytes);
                place
            };
            let (class, word) = match cell {
                ValueRef::Null => (NULL, 0),
                ValueRef::Integer(integer) => (INTEGER, integer.cast_unsigned()),
                ValueRef::Real(real) => (REAL, real.to_bits()),
                ValueRef::Text(bytes) => (TEXT, append(bytes)),
                ValueRef::Blob(bytes) => (BLOB, append(bytes)),
            };
            row[index * SLOT] = class;
            row[index * SLOT + 1..][..8].copy_from_slice(&word.to_ne_bytes());
        }
        Some(Self(row.into()))
    }

    pub(crate) fn cell(&self, index: usize) -> ValueRef<'_> {
        let [class, word @ ..] = self.0.as_chunks::<SLOT>().0[index];
        let word = u64::from_ne_bytes(word);
        let bytes = || &self.0[(word >> 32) as usize..][..word as u32 as usize];
        match class {
            INTEGER => ValueRef::Integer(word.cast_signed()),
            REAL => ValueRef::Real(f64::from_bits(word)),
            TEXT => ValueRef::Text(bytes()),
            BLOB => ValueRef::Blob(bytes()),
            _ => ValueRef::Null,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_cell_comes_back() {
        let cells = [
            ValueRef::Text(b"not \xff UTF-8"),
            ValueRef::Null,
            ValueRef::Integer(i64::MIN),
            ValueRef::Blob(b""),
            ValueRef::Real(-0.5),
            ValueRef::Blob(b"\0\x01"),
        ];
        let row = HeldRow::new(cells.len(), |index| cells[index]).unwrap();
        assert_eq!(std::array::from_fn(|index| row.cell(index)), cells);
    }
}
