//! Spellings derived from SQL.

use heck::ToSnakeCase;

use crate::lexer::tokens;

/// The Rust field that holds a column: `ArtistId` is `artist_id`.
pub fn field_name(column: &str) -> String {
    column.to_snake_case()
}

/// `name` as an SQL identifier, whatever it contains.
pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A hash of a definition that ignores white space and comments. It is compared within one
/// build of resq and never stored.
pub fn fingerprint(sql: &str) -> u64 {
    // FNV-1a: std's hashers may differ between the macro's host and the target.
    let bytes = tokens(sql).flat_map(|token| token.text.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
