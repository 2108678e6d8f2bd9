//! `resq_feed(…)`: an aggregate that hands its arguments to Rust, row by row. That costs a fraction
//! of returning each row from the statement.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};

use rusqlite::ffi;

use super::ValueRef;
use super::statement::read_value;

/// The arguments of one call.
pub(crate) struct FedRow<'a>(&'a [*mut ffi::sqlite3_value]);

/// A value as `sum` reads it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Number {
    Integer(i64),
    Real(f64),
}

/// Returns whether the statement should go on.
type Sink<'a> = &'a mut dyn FnMut(&FedRow<'_>) -> bool;

thread_local! {
    /// Points to the `Sink` of the innermost `with_sink`, except while that sink is running.
    static SINK: Cell<Option<NonNull<()>>> = const { Cell::new(None) };
}

/// Gives `sink` each row that `resq_feed` sees on this thread during `work`.
pub(crate) fn with_sink<T>(mut sink: Sink<'_>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonNull<()>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SINK.set(self.0);
        }
    }
    let _restore = Restore(SINK.replace(Some(NonNull::from(&mut sink).cast())));
    work()
}

pub(crate) fn register_feed_function(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    // SAFETY: the connection is open, the name is a C string, and the callbacks use no user data.
    let code = unsafe {
        ffi::sqlite3_create_function_v2(
            connection.handle(),
            c"resq_feed".as_ptr(),
            -1,
            ffi::SQLITE_UTF8 | ffi::SQLITE_DIRECTONLY,
            ptr::null_mut(),
            None,
            Some(step),
            Some(finish),
            None,
        )
    };
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
    }
}

unsafe extern "C" fn step(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    let goes_on = SINK.take().is_some_and(|pointer| {
        // SAFETY: `with_sink` is still running on this thread, so its sink is alive. The pointer
        // is out of `SINK` until the call ends, so this is the only reference.
        let sink = unsafe { pointer.cast::<Sink<'_>>().as_mut() };
        let row = FedRow(match count {
            ..=0 => &[],
            // SAFETY: SQLite passes `count` values.
            _ => unsafe { std::slice::from_raw_parts(values, count as usize) },
        });
        let goes_on = catch_unwind(AssertUnwindSafe(|| sink(&row)));
        SINK.set(Some(pointer));
        goes_on.unwrap_or(false)
    });
    if !goes_on {
        // SAFETY: the context is live, and SQLite copies the message.
        unsafe { ffi::sqlite3_result_error(context, c"nothing takes these rows".as_ptr(), -1) };
    }
}

/// The result is NULL.
extern "C" fn finish(_: *mut ffi::sqlite3_context) {}

impl FedRow<'_> {
    #[inline(always)]
    pub(crate) fn cell(&self, index: usize) -> ValueRef<'_> {
        // SAFETY: the value lives until the call returns, and is read only in its own type.
        unsafe { read_value(self.0[index]) }
    }

    /// `None` for NULL.
    #[inline]
    pub(crate) fn number(&self, index: usize) -> Option<Number> {
        match self.cell(index) {
            ValueRef::Null => None,
            ValueRef::Integer(integer) => Some(Number::Integer(integer)),
            ValueRef::Real(real) => Some(Number::Real(real)),
            ValueRef::Text(_) | ValueRef::Blob(_) => Some(self.converted(index)),
        }
    }

    #[cold]
    fn converted(&self, index: usize) -> Number {
        // SAFETY: the value is live. The conversion changes it in place, so it works on a copy,
        // which is checked for null and freed.
        unsafe {
            let copy = ffi::sqlite3_value_dup(self.0[index]);
            assert!(!copy.is_null(), "SQLite is out of memory");
            let number = match ffi::sqlite3_value_numeric_type(copy) {
                ffi::SQLITE_INTEGER => Number::Integer(ffi::sqlite3_value_int64(copy)),
                _ => Number::Real(ffi::sqlite3_value_double(copy)),
            };
            ffi::sqlite3_value_free(copy);
            number
        }
    }
}
