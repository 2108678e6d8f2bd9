//! One migration and its checksums.

use sha2::{Digest, Sha256, Sha384};

use super::script::with_unix_line_ends;
use crate::lexer::tokens;

/// One migration file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Migration {
    /// The number that its name starts with.
    pub version: i64,
    /// Its name in the migrations folder.
    pub file_name: String,
    /// Its text, exactly as saved.
    pub sql: String,
}

impl Migration {
    /// SHA-256, in hexadecimal, of every token followed by a zero byte, less the semicolons at
    /// the end. Databases store it, so neither this nor the lexer's boundaries may ever change.
    pub(super) fn checksum(&self) -> String {
        let sql = with_unix_line_ends(&self.sql);
        let last = tokens(&sql).filter(|token| !token.is_symbol(';')).last();
        let mut hash = Sha256::new();
        for token in tokens(&sql[..last.map_or(0, |token| token.range().end)]) {
            hash.update(token.text);
            hash.update([0]);
        }
        hexadecimal(&hash.finalize())
    }

    /// Whether sqlx stored `checksum` for this file. It hashes the bytes, and the checkout that
    /// it saw may have had other line ends.
    pub(super) fn has_sqlx_checksum(&self, checksum: &str) -> bool {
        let unix = with_unix_line_ends(self.sql.trim_start_matches('\u{feff}'));
        let windows = unix.replace('\n', "\r\n");
        [&*self.sql, &unix, &windows]
            .iter()
            .any(|text| hexadecimal(&Sha384::digest(text)) == checksum)
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
