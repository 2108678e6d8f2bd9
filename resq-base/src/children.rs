//! How the rows of a SELECT in braces travel: packed into one blob by an aggregate function.
//!
//! The blob is read by the same build of resq that wrote it, and never stored.

use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

/// The aggregate that packs each of its arguments, row after row.
pub const FUNCTION: &str = "resq_children";

/// Gives `connection` that function.
pub fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_aggregate_function(FUNCTION, -1, flags, Pack)
}

struct Pack;

impl Aggregate<Vec<u8>, Vec<u8>> for Pack {
    fn init(&self, _: &mut Context<'_>) -> Result<Vec<u8>> {
        Ok(Vec::with_capacity(512))
    }

    fn step(&self, row: &mut Context<'_>, packed: &mut Vec<u8>) -> Result<()> {
        (0..row.len()).for_each(|index| pack_cell(packed, row.get_raw(index)));
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, packed: Option<Vec<u8>>) -> Result<Vec<u8>> {
        Ok(packed.unwrap_or_default())
    }
}

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;
const BLOB: u8 = 4;

/// Appends a cell's storage class, a number or a length, and any bytes. Different runs of cells
/// never give the same bytes.
#[inline]
pub fn pack_cell(packed: &mut Vec<u8>, cell: ValueRef<'_>) {
    let (class, word, bytes): (u8, u64, &[u8]) = match cell {
        ValueRef::Null => (NULL, 0, &[]),
        ValueRef::Integer(integer) => (INTEGER, integer.cast_unsigned(), &[]),
        ValueRef::Real(real) => (REAL, real.to_bits(), &[]),
        ValueRef::Text(bytes) => (TEXT, bytes.len() as u64, bytes),
        ValueRef::Blob(bytes) => (BLOB, bytes.len() as u64, bytes),
    };
    packed.push(class);
    packed.extend_from_slice(&word.to_ne_bytes());
    packed.extend_from_slice(bytes);
}

/// Takes the first cell off `packed`; `None` at its end.
#[inline]
pub fn unpack_cell<'a>(packed: &mut &'a [u8]) -> Option<ValueRef<'a>> {
    let (&[class, word @ ..], rest) = packed.split_first_chunk::<9>()?;
    let word = u64::from_ne_bytes(word);
    *packed = rest;
    Some(match class {
        INTEGER => ValueRef::Integer(word.cast_signed()),
        REAL => ValueRef::Real(f64::from_bits(word)),
        TEXT => ValueRef::Text(packed.split_off(..word as usize)?),
        BLOB => ValueRef::Blob(packed.split_off(..word as usize)?),
        _ => ValueRef::Null,
    })
}
