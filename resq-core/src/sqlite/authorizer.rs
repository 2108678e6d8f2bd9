//! SQLite's authorizer, with names that are decoded only when they are wanted.
//!
//! It is called for every column that a statement names, and rusqlite's decodes four each time.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::ffi;

use crate::error::{Error, Result};

/// One thing that a statement would do. The meaning of its two operands depends on `code`.
pub(crate) struct Action<'a> {
    /// Such as `SQLITE_READ`.
    pub code: c_int,
    pub first: Name<'a>,
    pub second: Name<'a>,
    pub schema: Name<'a>,
    /// The innermost trigger or view that does it.
    pub accessor: Name<'a>,
}

/// Null, or a C string that lives for `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Name<'a> {
    #[inline]
    fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: by the type's invariant.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    pub(crate) fn lowercase(self) -> Option<String> {
        Some(self.text()?.to_ascii_lowercase())
    }

    /// In any letter case.
    #[inline]
    pub(crate) fn is(self, name: &str) -> bool {
        (self.bytes()).is_some_and(|own| own.eq_ignore_ascii_case(name.as_bytes()))
    }
}

/// Has `allows` judge each action, until the connection closes.
pub(crate) fn set_authorizer<F>(connection: &rusqlite::Connection, allows: F) -> Result<()>
where
    F: Fn(&Action<'_>) -> bool + Send + 'static,
{
    unsafe extern "C" fn ask<F: Fn(&Action<'_>) -> bool>(
        allows: *mut c_void,
        code: c_int,
        first: *const c_char,
        second: *const c_char,
        schema: *const c_char,
        accessor: *const c_char,
    ) -> c_int {
        let [first, second, schema, accessor] =
            [first, second, schema, accessor].map(|name| Name(name, PhantomData));
        let action = Action {
            code,
            first,
            second,
            schema,
            accessor,
        };
        // SAFETY: it is the `F` that the connection owns.
        let allows = unsafe { &*allows.cast::<F>() };
        match catch_unwind(AssertUnwindSafe(|| allows(&action))) {
            Ok(true) => ffi::SQLITE_OK,
            _ => ffi::SQLITE_DENY,
        }
    }

    unsafe extern "C" fn free<F>(allows: *mut c_void) {
        // SAFETY: it came from `Box::into_raw`, and SQLite frees it once.
        drop(unsafe { Box::from_raw(allows.cast::<F>()) });
    }

    let allows = Box::into_raw(Box::new(allows)).cast();
    // SAFETY: the connection is open. It owns the closure as its data, and frees it when it closes,
    // when the data is replaced, or at once if this fails. No statement is compiled in between.
    let code = unsafe {
        let handle = connection.handle();
        match ffi::sqlite3_set_clientdata(
            handle,
            c"resq_authorizer".as_ptr(),
            allows,
            Some(free::<F>),
        ) {
            ffi::SQLITE_OK => ffi::sqlite3_set_authorizer(handle, Some(ask::<F>), allows),
            failure => failure,
        }
    };
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(Error::from_code(code, "could not set the authorizer")),
    }
}
