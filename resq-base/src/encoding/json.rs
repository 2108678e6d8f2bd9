//! The forms of a JSON document: text, and SQLite's binary [JSONB](https://sqlite.org/jsonb.html).

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};

use super::{Class, Encoding, Format};

/// Whether JSON is written as JSONB under `format`. The other libraries write text.
#[inline]
pub fn is_binary(format: Format) -> bool {
    match format.encoding {
        Some(encoding) => matches!(encoding, Encoding::Jsonb | Encoding::Bytes),
        None => format.class == Class::Blob,
    }
}

/// The text of `blob` if it is JSONB. Some short blobs are valid both as JSONB and as JSON text,
/// and like SQLite's functions this takes them for JSONB.
pub fn text_of_jsonb(blob: &[u8]) -> rusqlite::Result<Option<Vec<u8>>> {
    if !is_one_element(blob) {
        return Ok(None);
    }
    let convert = "SELECT json(?1) WHERE json_valid(?1, 8)";
    ask_sqlite(|connection| {
        let mut statement = connection.prepare_cached(convert)?;
        let text = statement.query_row([blob], |row| Ok(row.get_ref(0)?.as_bytes()?.to_vec()));
        text.optional()
    })
}

/// Whether `cell` is a JSON document, and if so whether it is JSONB.
pub(super) fn form_of(cell: ValueRef<'_>) -> Option<bool> {
    let text = match cell {
        ValueRef::Blob(blob) if matches!(text_of_jsonb(blob), Ok(Some(_))) => return Some(true),
        ValueRef::Blob(text) | ValueRef::Text(text) => str::from_utf8(text).ok()?,
        ValueRef::Real(real) => return real.is_finite().then_some(false),
        ValueRef::Integer(_) => return Some(false),
        ValueRef::Null => return None,
    };
    let is_valid = ask_sqlite(|connection| {
        let mut statement = connection.prepare_cached("SELECT json_valid(?1)")?;
        statement.query_row([text], |row| row.get(0))
    });
    is_valid.unwrap_or(false).then_some(false)
}

/// The connection that gave a cell is in the middle of a statement, so each thread has a spare one.
fn ask_sqlite<T>(ask: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> rusqlite::Result<T> {
    thread_local! {
        static SPARE: std::cell::Cell<Option<Connection>> = const { std::cell::Cell::new(None) };
    }
    let connection = SPARE.take().map_or_else(Connection::open_in_memory, Ok)?;
    let answer = ask(&connection);
    SPARE.set(Some(connection));
    answer
}

/// Whether the first header of `blob` gives exactly its length, which JSON text almost never does.
fn is_one_element(blob: &[u8]) -> bool {
    let Some((first, rest)) = blob.split_first() else {
        return false;
    };
    let size = usize::from(first >> 4);
    if size <= LARGEST_INLINE_SIZE {
        return size == rest.len();
    }
    let split = rest.split_at_checked(1 << (size - LARGEST_INLINE_SIZE - 1));
    split.is_some_and(|(size, payload)| {
        (size.iter()).fold(0, |sum, &byte| sum << 8 | u64::from(byte)) == payload.len() as u64
    })
}

/// A larger size follows the header's first byte, in 1, 2, 4 or 8 bytes.
const LARGEST_INLINE_SIZE: usize = 11;

/// The types of JSONB's elements that standard JSON needs.
#[derive(Clone, Copy)]
enum Element {
    Null = 0,
    True = 1,
    False = 2,
    Integer = 3,
    Float = 5,
    Text = 7,
    EscapedText = 8,
    Array = 11,
    Object = 12,
}

/// What `jsonb()` gives for `json`, which is valid. Arguments are encoded on the caller's thread,
/// where SQLite must not run.
pub fn to_jsonb(json: &str) -> Vec<u8> {
    let (mut rest, mut jsonb) = (json.as_bytes(), Vec::with_capacity(json.len()));
    // Each open array or object, and where its payload starts.
    let mut open = Vec::new();
    while let Some(&first) = rest.first() {
        let length = token_length(rest);
        let token = &rest[..length];
        rest = &rest[length..];
        let (element, payload) = match first {
            b'[' | b'{' => {
                open.push(jsonb.len());
                continue;
            }
            b']' | b'}' => {
                let start = open.pop().unwrap_or_default();
                let is_array = first == b']';
                let element = [Element::Object, Element::Array][usize::from(is_array)];
                jsonb.splice(start..start, header(element, jsonb.len() - start));
                continue;
            }
            b'"' if token.contains(&b'\\') => (Element::EscapedText, &token[1..length - 1]),
            b'"' => (Element::Text, &token[1..length - 1]),
            b'n' => (Element::Null, &[][..]),
            b't' => (Element::True, &[][..]),
            b'f' => (Element::False, &[][..]),
            b'-' | b'0'..=b'9' if token.iter().any(|b| b".eE".contains(b)) => {
                (Element::Float, token)
            }
            b'-' | b'0'..=b'9' => (Element::Integer, token),
            _ => continue,
        };
        jsonb.extend(header(element, payload.len()));
        jsonb.extend_from_slice(payload);
    }
    jsonb
}

fn token_length(json: &[u8]) -> usize {
    if json[0] != b'"' {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        return json.iter().take_while(is_in_word).count().max(1);
    }
    let mut end = 1;
    while json[end] != b'"' {
        end += if json[end] == b'\\' { 2 } else { 1 };
    }
    end + 1
}

/// The shortest header for a payload of `size` bytes.
fn header(element: Element, size: usize) -> impl Iterator<Item = u8> {
    let (code, width) = match size as u64 {
        size if size <= LARGEST_INLINE_SIZE as u64 => (size as u8, 0),
        ..=0xff => (12, 1),
        0x100..=0xffff => (13, 2),
        0x1_0000..=0xffff_ffff => (14, 4),
        _ => (15, 8),
    };
    let size = (size as u64).to_be_bytes().into_iter().skip(8 - width);
    [code << 4 | element as u8].into_iter().chain(size)
}
