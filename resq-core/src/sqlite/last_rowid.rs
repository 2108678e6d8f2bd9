//! Finds out whether a statement inserted a row with a rowid.
//!
//! Two inserts in a row can give the same rowid, so a mark stands in for the last one while an
//! INSERT runs. The SQL function `last_insert_rowid()` is replaced by one that sees past the mark.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use rusqlite::ffi;
use rusqlite::functions::FunctionFlags;

const MARK: i64 = i64::MIN + 0x7265_7371;

/// The rowid that the mark stands in for.
#[derive(Default)]
pub(crate) struct LastRowid(Arc<AtomicI64>);

impl LastRowid {
    pub(crate) fn install(&self, connection: &rusqlite::Connection) -> rusqlite::Result<()> {
        let hidden = Arc::clone(&self.0);
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_INNOCUOUS;
        connection.create_scalar_function("last_insert_rowid", 0, flags, move |context| {
            // SAFETY: the connection is only asked for a number, on the thread that is using it.
            let rowid = unsafe { context.get_connection() }?.last_insert_rowid();
            Ok(if rowid == MARK {
                hidden.load(Ordering::Relaxed)
            } else {
                rowid
            })
        })
    }

    /// Call it before an INSERT, and `unmark` after.
    #[inline]
    pub(crate) fn mark(&self, connection: &rusqlite::Connection) {
        self.0
            .store(connection.last_insert_rowid(), Ordering::Relaxed);
        set(connection, MARK);
    }

    /// Returns the rowid of the last row inserted since `mark`.
    #[inline]
    pub(crate) fn unmark(&self, connection: &rusqlite::Connection) -> Option<i64> {
        let rowid = Some(connection.last_insert_rowid()).filter(|rowid| *rowid != MARK);
        if rowid.is_none() {
            set(connection, self.0.load(Ordering::Relaxed));
        }
        rowid
    }
}

fn set(connection: &rusqlite::Connection, rowid: i64) {
    // SAFETY: the connection is open.
    unsafe { ffi::sqlite3_set_last_insert_rowid(connection.handle(), rowid) }
}
