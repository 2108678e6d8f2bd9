//! The few calls on a connection that rusqlite does not wrap.

use rusqlite::ffi;

/// Whether COMMIT would fail on a deferred foreign key.
pub(crate) fn has_deferred_violations(connection: &rusqlite::Connection) -> bool {
    let (mut current, mut highest) = (0, 0);
    let status = ffi::SQLITE_DBSTATUS_DEFERRED_FKS;
    // SAFETY: the connection is open, and both pointers are to locals.
    unsafe {
        ffi::sqlite3_db_status(
            connection.handle(),
            status,
            &raw mut current,
            &raw mut highest,
            0,
        )
    };
    current != 0
}

/// The bytes that SQLite has allocated in this process.
pub(crate) fn memory_used() -> u64 {
    // SAFETY: it takes no arguments and is thread-safe.
    unsafe { ffi::sqlite3_memory_used() }.unsigned_abs()
}
