//! Spellings derived from SQL.

use heck::ToSnakeCase;

use crate::lexer::tokens;

/// The Rust field that holds a column: `ArtistId` is `artist_id`. It is empty if the column's
/// name has no letter or digit.
pub fn field_name(column: &str) -> String {
    // Most are one lower-case word, and the macros run without optimization.
    if column.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return column.to_owned();
    }
    // heck would drop leading underscores, and take a combining mark for the end of a word.
    let is_mark =
        |c: char| !c.is_ascii() && !c.is_alphanumeric() && unicode_ident::is_xid_continue(c);
    let mut field = String::new();
    for piece in column.split_inclusive(is_mark) {
        let letters = piece.trim_end_matches(is_mark);
        let words = letters.to_snake_case();
        if !field.is_empty() && !words.is_empty() && !letters.starts_with(char::is_alphanumeric) {
            field.push('_');
        }
        field.extend([&*words, &piece[letters.len()..]]);
    }
    if !field.is_empty() {
        field.insert_str(
            0,
            &column[..column.len() - column.trim_start_matches('_').len()],
        );
    }
    field
}

/// A number that is equal for a column and the field that holds it.
pub fn field_key(name: &str) -> u64 {
    field_and_key(name).1
}

/// A column's [`field_name`], or its own name if that is empty, and its [`field_key`].
pub fn field_and_key(name: &str) -> (String, u64) {
    let field = Some(field_name(name)).filter(|field| !field.is_empty());
    let field = field.unwrap_or_else(|| name.to_owned());
    let key = hash(field.bytes());
    (field, key)
}

/// Whether `name` has characters that [`field_name`] drops and that can be all that tells two
/// names apart, as in `Price ($)` and `Price (€)`.
pub fn has_symbols(name: &str) -> bool {
    name.contains(|c: char| !unicode_ident::is_xid_continue(c) && !"- ".contains(c))
}

/// A Rust type without the spaces that printing its tokens adds.
pub fn tidy_type(tokens: &str) -> String {
    tokens
        .replace(' ', "")
        .replace(',', ", ")
        .replace(';', "; ")
}

/// Whether `name` is what SQLite makes of `plain` to tell it from a namesake: `id:1`.
pub fn is_numbered(name: &str, plain: &str) -> bool {
    name.rsplit_once(':').is_some_and(|(start, number)| {
        start.eq_ignore_ascii_case(plain) && number.parse::<u32>().is_ok()
    })
}

/// `name` as an SQL identifier, whatever it contains.
pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A hash of a definition that ignores white space and comments. It is compared within one
/// build of resq and never stored.
pub fn fingerprint(sql: &str) -> u64 {
    hash(tokens(sql).flat_map(|token| token.text.bytes().chain([0])))
}

/// FNV-1a: std's hashers may differ between the macro's host and the target.
fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// The statement `PRAGMA schema.pragma`. rusqlite's helpers do not quote a schema's name that is a
/// keyword, such as `index`.
pub fn schema_pragma(schema: &str, pragma: &str) -> String {
    format!("PRAGMA {}.{pragma}", quote_identifier(schema))
}

#[cfg(test)]
mod tests {
    use super::field_name;

    #[test]
    fn a_name_in_snake_case_is_kept_and_others_are_put_in_it() {
        for kept in ["_id", "prénom", "संख्या", "ไม่", "ไม่_มี", "名前"]
        {
            assert_eq!(field_name(kept), kept);
        }
        for (column, field) in [
            ("ArtistId", "artist_id"),
            ("_SyncState", "_sync_state"),
            ("ไม่ มี", "ไม่_มี"),
            ("_", ""),
        ] {
            assert_eq!(field_name(column), field);
        }
    }
}
