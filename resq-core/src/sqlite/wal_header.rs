//! Reads the WAL-index header, which every commit by any process changes.
//! Its layout is in <https://sqlite.org/walformat.html>.

use std::ffi::CString;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering, fence};

use rusqlite::ffi;

/// Both copies of the header, which differ in the middle of a commit.
const WORDS: usize = 24;
const FORMAT_VERSION: u32 = 3_007_000;
const REGION_BYTES: i32 = 32_768;

/// The headers of all of a database's files at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct HeaderSample(smallvec::SmallVec<[[u32; WORDS]; 1]>);

pub(crate) struct WalHeaders {
    headers: Vec<NonNull<[AtomicU32; WORDS]>>,
    /// Keeps the headers mapped. It is never used again, so nothing can detach a file.
    _connection: rusqlite::Connection,
}

// SAFETY: the connection is `Send`, and the mapping belongs to the process, not to a thread.
unsafe impl Send for WalHeaders {}

impl WalHeaders {
    /// `None` unless each of `schemas` is a file in WAL mode with a shared index.
    pub(crate) fn map(connection: rusqlite::Connection, schemas: &[String]) -> Option<Self> {
        let headers = schemas.iter().map(|schema| map_one(&connection, schema));
        let mapped = Self {
            headers: headers.collect::<Option<_>>()?,
            _connection: connection,
        };
        let is_known = mapped
            .sample()
            .0
            .iter()
            .all(|words| words[0] == FORMAT_VERSION);
        is_known.then_some(mapped)
    }

    pub(crate) fn sample(&self) -> HeaderSample {
        let read = |words: &[AtomicU32; WORDS]| words.each_ref().map(load);
        let sample = HeaderSample(self.words().map(read).collect());
        fence(Ordering::Acquire);
        sample
    }

    /// Whether a new sample would equal this one.
    pub(crate) fn still_match(&self, sample: &HeaderSample) -> bool {
        let matches = self.headers.len() == sample.0.len()
            && (self.words().zip(&sample.0))
                .all(|(live, known)| live.iter().zip(known).all(|(a, b)| load(a) == *b));
        fence(Ordering::Acquire);
        matches
    }

    fn words(&self) -> impl Iterator<Item = &[AtomicU32; WORDS]> {
        // SAFETY: the page stays mapped while the connection is open. Others write it at any
        // time, so it is only read through relaxed atomics, which also work on a read-only mapping.
        self.headers.iter().map(|header| unsafe { header.as_ref() })
    }
}

fn load(word: &AtomicU32) -> u32 {
    word.load(Ordering::Relaxed)
}

fn map_one(connection: &rusqlite::Connection, schema: &str) -> Option<NonNull<[AtomicU32; WORDS]>> {
    let pragma = |name| {
        connection.query_row(&resq_base::schema_pragma(schema, name), [], |row| {
            row.get::<_, rusqlite::types::Value>(0)
        })
    };
    // A read opens the index. Mapping it in any other mode would leave a stray file.
    pragma("schema_version").ok()?;
    if pragma("journal_mode").ok()? != "wal".to_owned().into() {
        return None;
    }
    let schema = CString::new(schema).ok()?;
    let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
    let mut region = ptr::null_mut();
    // SAFETY: the connection is open and owns the file. Each pointer is checked before it is
    // used, and `xShmMap` exists from version 2 of the methods.
    let code = unsafe {
        ffi::sqlite3_file_control(
            connection.handle(),
            schema.as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            (&raw mut file).cast(),
        );
        let methods = file
            .as_ref()?
            .pMethods
            .as_ref()
            .filter(|methods| methods.iVersion >= 2)?;
        methods.xShmMap?(file, 0, REGION_BYTES, 0, &raw mut region)
    };
    NonNull::new(region.cast()).filter(|_| matches!(code, ffi::SQLITE_OK | ffi::SQLITE_READONLY))
}
