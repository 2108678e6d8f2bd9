//! Replaces a connection that has met a damaged page of an encrypted file.
//!
//! SQLCipher gives zeros for that page, with no error of its own, and for every page that the
//! connection reads afterwards.

use resq_base::schema_pragma;

use super::Connection;
use super::config::Config;
use crate::error::{Error, Result};

impl Config {
    /// Fails if `raw` has met such a page.
    pub(crate) fn refuse_damaged(&self, raw: &rusqlite::Connection) -> Result<()> {
        let has_failed = |schema: &String| {
            let status = schema_pragma(schema, "cipher_status");
            raw.query_one(&status, [], |row| row.get::<_, String>(0))
                .as_deref()
                == Ok("0")
        };
        // A file that the program attaches itself need not be encrypted.
        let own = self.attachments.iter();
        let mut files = own
            .map(|(schema, _)| schema.clone())
            .chain(["main".to_owned()]);
        if self.key().is_none() || !files.any(|schema| has_failed(&schema)) {
            return Ok(());
        }
        let message = "a page of the encrypted file is damaged";
        Err(Error::from_code(rusqlite::ffi::SQLITE_CORRUPT, message))
    }
}

impl Connection {
    /// Turns the `result` of work that met such a page into an error.
    #[inline]
    pub(crate) fn refuse_damaged<T>(&self, result: Result<T>) -> Result<T> {
        if self.origin.config.key().is_none() {
            return result;
        }
        let check = self.origin.config.refuse_damaged(&self.raw);
        check.inspect_err(|_| self.is_damaged.set(true)).and(result)
    }

    #[inline]
    pub(super) fn renew_if_damaged(&mut self) {
        if self.is_damaged.get() && !self.is_held() && self.raw.is_autocommit() {
            self.renew();
        }
    }

    #[cold]
    fn renew(&mut self) {
        let raw = match self.recorder {
            Some(_) => self.origin.config.open_writer(),
            None => self.origin.config.open_reader(),
        };
        match raw.and_then(|raw| Self::new(raw, self.origin.clone())) {
            Ok(connection) => {
                // The feeds find their log gone, say to read again, and make a new one.
                let row_feeds = self.row_feeds.take();
                *self = connection;
                self.row_feeds = row_feeds;
                // Another connection may have committed in between.
                self.run_with_unknown_changes(true, |_| {});
            }
            Err(error) => tracing::error!(target: "resq", %error, "could not open the file again"),
        }
    }
}
