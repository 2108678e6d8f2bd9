//! Writes a result as JSON, straight from its cells.

use resq_base::encoding::json::text_of_jsonb;
use resq_base::{Content, Nulls};
use serde::Serialize;
use serde::de::IgnoredAny;

use super::Cursor;
use super::column::Column;
use super::reader::failure;
use crate::error::{BoxError, Error, Result};
use crate::value::{Base64, Decode, Json, ValueRef};

/// The remaining rows as an array of objects. A cell that the generated struct would refuse is
/// refused here too.
pub(crate) fn write_json(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    let columns = cursor.columns();
    let prefixes = prefixes(columns)?;
    let mut json = Vec::with_capacity(256);
    json.push(b'[');
    while cursor.advance()? {
        for (index, (column, prefix)) in columns.iter().zip(&prefixes).enumerate() {
            json.extend_from_slice(prefix);
            write_cell(&mut json, column, cursor.cell(index))
                .map_err(|reason| failure(cursor, index, reason))?;
        }
        json.extend_from_slice(b"},");
    }
    json.pop_if(|last| *last == b',');
    json.push(b']');
    Ok(json)
}

/// What stands before each column's value: `{"id":`, `,"name":`.
fn prefixes(columns: &[Column]) -> Result<Vec<Vec<u8>>> {
    let prefix = |(index, column): (usize, &Column)| {
        if columns[..index].iter().any(|other| other.key == column.key) {
            let reason = "an earlier column has the same JSON key; rename one with AS";
            return Err(Error::decode(&column.name, reason));
        }
        let mut prefix = Vec::with_capacity(column.field.len() + 4);
        prefix.push(if index == 0 { b'{' } else { b',' });
        write(&mut prefix, &*column.field).map_err(|error| Error::decode(&column.name, error))?;
        prefix.push(b':');
        Ok(prefix)
    };
    columns.iter().enumerate().map(prefix).collect()
}

#[inline(always)]
fn write_cell(json: &mut Vec<u8>, column: &Column, cell: ValueRef<'_>) -> Result<(), BoxError> {
    match (column.content, cell) {
        (_, ValueRef::Null) if column.nulls != Nulls::Never => write(json, &()),
        (Content::Integer, _) => write(json, &i64::decode(cell)?),
        (Content::Real, _) => write(json, &f64::decode(cell)?),
        (Content::Boolean, _) | (Content::DeclaredBoolean, ValueRef::Integer(0 | 1)) => {
            write(json, &bool::decode(cell)?)
        }
        (Content::Json, ValueRef::Text(document) | ValueRef::Blob(document)) => {
            let converted = match cell {
                ValueRef::Blob(blob) => text_of_jsonb(blob)?,
                _ => None,
            };
            let document = converted.as_deref().unwrap_or(document);
            ValueRef::Text(document).as_str()?;
            Json::<IgnoredAny>::decode(ValueRef::Text(document))?;
            json.extend_from_slice(document);
            Ok(())
        }
        (Content::Text | Content::Any | Content::DeclaredBoolean, ValueRef::Text(text)) => {
            write_text(json, text)
        }
        (Content::Text, _) => Err(cell.mismatch("text")),
        (_, ValueRef::Blob(bytes)) => write(json, &Base64(bytes)),
        (Content::Blob, _) => Err(cell.mismatch("a blob")),
        (_, ValueRef::Integer(integer)) => write(json, &integer),
        (_, ValueRef::Real(real)) => write(json, &real),
        (_, ValueRef::Null) => write(json, &()),
    }
}

#[inline(always)]
fn write_text(json: &mut Vec<u8>, text: &[u8]) -> Result<(), BoxError> {
    // One pass with no early exit, which the compiler vectorizes, clears most text of both
    // escaping and UTF-8 validation.
    let is_special = |byte: u8| (byte.cast_signed() < 0x20) | (byte == b'"') | (byte == b'\\');
    if (text.iter()).fold(false, |found, &byte| found | is_special(byte)) {
        return write(json, ValueRef::Text(text).as_str()?);
    }
    json.reserve(text.len() + 2);
    json.push(b'"');
    json.extend_from_slice(text);
    json.push(b'"');
    Ok(())
}

#[inline(always)]
fn write(json: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) -> Result<(), BoxError> {
    Ok(serde_json::to_writer(json, value)?)
}
