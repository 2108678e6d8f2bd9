//! Writes a result as JSON, straight from its cells.

use std::any::type_name;

use resq_base::encoding::json::text_of_jsonb;
use resq_base::{Content, Nulls};
use serde::Serialize;
use serde::de::IgnoredAny;

use super::Cursor;
use super::column::Column;
use super::matching::Shape;
use super::{Row, column, plan};
use crate::error::{BoxError, Error, Result};
use crate::value::{Base64, Decode, Json, ValueRef};

/// The remaining rows as an array of objects. A cell that the generated struct would refuse is
/// refused here too.
pub(crate) fn write_json(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    write_as(cursor, "", &Shape::Unknown)
}

/// The same, with only the columns that `T` reads.
pub(crate) fn write_json_fields<T: Row>(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    if T::SHAPE.has_unknown_part() {
        let name = type_name::<T>();
        return Err(Error::misuse(format!(
            "resq cannot tell which columns `{name}` reads; derive `Row` for it, or use `fetch_json`"
        )));
    }
    write_as(cursor, type_name::<T>(), T::SHAPE)
}

fn write_as(cursor: &mut Cursor<'_>, name: &str, shape: &Shape) -> Result<Vec<u8>> {
    let members = members(cursor.columns(), name, shape)?;
    let mut json = Vec::with_capacity(256);
    write_rows(&mut json, cursor, &members)?;
    Ok(json)
}

/// One member of each object.
struct Member<'a> {
    index: usize,
    column: &'a Column,
    /// What stands before its value: `"id":`, `,"name":`.
    prefix: Vec<u8>,
    children: Option<Vec<Self>>,
}

/// The columns that `shape` reads; all of them if it is unknown.
fn members<'a>(columns: &'a [Column], name: &str, shape: &Shape) -> Result<Vec<Member<'a>>> {
    let (shapes, usage);
    let readers: Vec<_> = if matches!(shape, Shape::Unknown) {
        vec![Some(shape); columns.len()]
    } else {
        shapes = column::shapes(columns);
        (_, usage, _) = plan::run_matcher(name, shape, &shapes)?;
        (usage
            .iter()
            .map(|usage| usage.reader.map(|(_, shape)| shape)))
        .collect()
    };
    let mut members: Vec<Member<'_>> = Vec::with_capacity(columns.len());
    for (index, (column, reader)) in columns.iter().zip(readers).enumerate() {
        let child = match reader {
            None => continue,
            Some(Shape::Vec(child)) => child,
            Some(_) => &Shape::Unknown,
        };
        if members.iter().any(|other| other.column.key == column.key) {
            let reason = "an earlier column has the same JSON key; rename one with AS";
            return Err(Error::decode(&column.name, reason));
        }
        let mut prefix = Vec::with_capacity(column.field.len() + 4);
        prefix.extend((!members.is_empty()).then_some(b','));
        write(&mut prefix, &*column.field).map_err(|error| Error::decode(&column.name, error))?;
        prefix.push(b':');
        let children = (column.children.as_ref())
            .map(|children| self::members(&children.columns, name, child));
        members.push(Member {
            index,
            column,
            prefix,
            children: children.transpose()?,
        });
    }
    Ok(members)
}

fn write_rows(json: &mut Vec<u8>, cursor: &mut Cursor<'_>, members: &[Member<'_>]) -> Result<()> {
    json.push(b'[');
    while cursor.advance()? {
        json.push(b'{');
        for Member {
            index,
            column,
            prefix,
            children,
        } in members
        {
            json.extend_from_slice(prefix);
            let cell = cursor.cell(*index);
            match children {
                None => write_cell(json, column, cell).map_err(|reason| column.failure(reason))?,
                Some(members) => {
                    Cursor::over_children(column, cell, |rows| write_rows(json, rows, members))?
                }
            }
        }
        json.extend_from_slice(b"},");
    }
    json.pop_if(|last| *last == b',');
    json.push(b']');
    Ok(())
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
