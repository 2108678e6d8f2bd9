//! One migration and its checksums.

use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256, Sha384};
use siphasher::sip::SipHasher13;

use super::script::{Script, with_unix_line_ends};
use super::sections::{comments, without_down_sections};
use crate::lexer::tokens;
use crate::quoting::hexadecimal;

/// One migration file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Migration {
    /// The number that its name starts with.
    pub version: i64,
    /// Its path in the migrations folder, with `/` between the parts.
    pub file_name: String,
    /// Its text, with its comments and line ends as they were saved.
    pub sql: String,
    /// Whether foreign keys are on while it runs, as `resq.toml` can ask.
    pub with_foreign_keys: bool,
    /// Whether diesel's `metadata.toml` takes it out of its transaction.
    pub without_transaction: bool,
}

impl Migration {
    /// Whether it runs in one transaction.
    pub fn is_atomic(&self) -> bool {
        Script::of(self).is_ok_and(|script| script.is_atomic)
    }

    /// The names of the steps in Rust that it calls, in order.
    pub fn steps(&self) -> Vec<String> {
        if !self.sql.contains("resq:") {
            return Vec::new();
        }
        let sql = without_down_sections(with_unix_line_ends(&self.sql));
        let comments = comments(&sql);
        let names = comments.iter().filter_map(|comment| comment.step());
        names.map(str::to_owned).collect()
    }

    /// SHA-256, in hexadecimal, of every token that runs, less the semicolons at the end, and then
    /// of each step's name. Databases store it, so neither this nor the lexer's boundaries may
    /// ever change.
    pub(super) fn checksum(&self) -> String {
        let sql = without_down_sections(with_unix_line_ends(&self.sql));
        let last = tokens(&sql).filter(|token| !token.is_symbol(';')).last();
        let mut hash = Sha256::new();
        for token in tokens(&sql[..last.map_or(0, |token| token.range().end)]) {
            hash.update(token.text);
            hash.update([0]);
        }
        for name in self.steps() {
            hash.update(format!("step {name}\0"));
        }
        hexadecimal(&hash.finalize())
    }

    /// Whether sqlx stored `checksum` for this file.
    pub(super) fn has_sqlx_checksum(&self, checksum: &str) -> bool {
        (self.checkouts().iter()).any(|text| hexadecimal(&Sha384::digest(text)) == checksum)
    }

    /// Whether refinery stored `checksum` for this file, when it was called `name`.
    pub(super) fn has_refinery_checksum(&self, name: &str, checksum: &str) -> bool {
        let matches = |version: &[u8], text: &str| {
            let mut hasher = SipHasher13::new();
            name.hash(&mut hasher);
            hasher.write(version);
            text.hash(&mut hasher);
            hasher.finish().to_string() == checksum
        };
        // Its versions are `i32`, unless a feature makes them `i64`.
        let (narrow, wide) = (
            (self.version as i32).to_ne_bytes(),
            self.version.to_ne_bytes(),
        );
        (self.checkouts().iter()).any(|text| matches(&narrow, text) || matches(&wide, text))
    }

    /// Other tools hash the bytes, and the checkout that they saw may have had other line ends, or
    /// a byte order mark.
    fn checkouts(&self) -> Vec<String> {
        let own = self.sql.trim_start_matches('\u{feff}');
        let unix = with_unix_line_ends(own);
        let windows = unix.replace('\n', "\r\n");
        ([own, &unix, &windows].into_iter())
            .flat_map(|text| [text.to_owned(), format!("\u{feff}{text}")])
            .collect()
    }
}
