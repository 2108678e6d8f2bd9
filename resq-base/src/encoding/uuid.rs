//! The forms of a UUID.

use rusqlite::types::ValueRef;

use super::{Class, Encoding, Format};

/// How a UUID is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UuidForm {
    /// A blob of 16 bytes.
    Bytes,
    /// 36 characters in lower case.
    Hyphenated,
    /// 32 characters in lower case.
    Simple,
}

impl UuidForm {
    /// The form that a `Uuid` takes under `format`. diesel has none of its own for SQLite.
    #[inline]
    pub fn under(format: Format) -> Self {
        match (format.encoding, format.class) {
            (Some(Encoding::Bytes | Encoding::Sqlx | Encoding::Rusqlite), _) => Self::Bytes,
            (Some(Encoding::Untyped), _) => Self::Bytes,
            (Some(Encoding::Text), _) | (_, Class::Text) => Self::Hyphenated,
            _ => Self::Bytes,
        }
    }

    /// Whether `cell`, which holds a valid UUID, has this form.
    #[inline]
    pub fn is_form_of(self, cell: ValueRef<'_>) -> bool {
        // With no early exit, the compiler vectorizes it.
        let is_lower_case =
            |text: &[u8]| !(text.iter()).fold(false, |found, b| found | b.is_ascii_uppercase());
        match (self, cell) {
            (Self::Bytes, ValueRef::Blob(_)) => true,
            (Self::Hyphenated, ValueRef::Text(text)) => text.len() == 36 && is_lower_case(text),
            (Self::Simple, ValueRef::Text(text)) => text.len() == 32 && is_lower_case(text),
            _ => false,
        }
    }
}

/// Whether the `uuid` crate can read `cell`.
pub(super) fn is_uuid(cell: ValueRef<'_>) -> bool {
    let is_hyphenated = |text: &[u8]| {
        let groups = text.split(|&byte| byte == b'-');
        groups.clone().map(<[u8]>::len).eq([8, 4, 4, 4, 12])
            && groups.flatten().all(u8::is_ascii_hexdigit)
    };
    match cell {
        ValueRef::Blob(bytes) => bytes.len() == 16,
        ValueRef::Text([b'{', text @ .., b'}']) => is_hyphenated(text),
        ValueRef::Text(text) if text.len() == 32 => text.iter().all(u8::is_ascii_hexdigit),
        ValueRef::Text(text) => is_hyphenated(text.strip_prefix(b"urn:uuid:").unwrap_or(text)),
        _ => false,
    }
}
