//! `resq_rows(?)`: the arguments of many statements as a table, with a row for each statement.
//!
//! Its columns are `c1`, `c2` and so on. It is written on the C interface, because rusqlite's
//! would copy each text.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::{ArgumentRef, Unpacker, ValueRef};

/// Names the function, and tags a pointer to a [`BoundRows`]; SQL cannot forge one.
const NAME: &CStr = c"resq_rows";

/// What is bound to the function's placeholder.
///
/// Only a statement that is as it was first compiled can read it. One that SQLite has compiled
/// again, for a schema that its owner has not seen, fails before its first row.
pub(crate) struct BoundRows<'a> {
    arguments: Unpacker<'a>,
    width: usize,
    statement: Cell<*mut ffi::sqlite3_stmt>,
}

impl<'a> BoundRows<'a> {
    pub(crate) const MOST_COLUMNS: usize = 100;

    /// Each row has `width` of the `arguments`.
    pub(crate) fn new(arguments: Unpacker<'a>, width: usize) -> Self {
        let statement = Cell::new(ptr::null_mut());
        Self {
            arguments,
            width,
            statement,
        }
    }

    /// # Safety
    /// `statement` is live, and `self` outlives the binding.
    pub(super) unsafe fn bind(&self, statement: *mut ffi::sqlite3_stmt, index: c_int) -> c_int {
        self.statement.set(statement);
        let rows = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: by this function's contract.
        unsafe { ffi::sqlite3_bind_pointer(statement, index, rows, NAME.as_ptr(), None) }
    }
}

pub(crate) fn register_rows_function(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    // Without `xCreate` it is only a function, and without `xUpdate` it is only read.
    static MODULE: ffi::sqlite3_module = ffi::sqlite3_module {
        xConnect: Some(connect),
        xBestIndex: Some(best_index),
        xDisconnect: Some(disconnect),
        xOpen: Some(open),
        xClose: Some(close),
        xFilter: Some(filter),
        xNext: Some(next),
        xEof: Some(eof),
        xColumn: Some(column),
        xRowid: Some(rowid),
        // SAFETY: each field is an integer or an optional function.
        ..unsafe { std::mem::zeroed() }
    };
    // SAFETY: the connection is open, and the name and the module are static.
    let code = unsafe {
        let (name, no_data) = (NAME.as_ptr(), ptr::null_mut());
        ffi::sqlite3_create_module_v2(connection.handle(), name, &raw const MODULE, no_data, None)
    };
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
    }
}

/// It starts with SQLite's base struct, so that SQLite can pass it around as that.
#[repr(C)]
#[derive(Default)]
struct Cursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    row: Vec<ArgumentRef<'a>>,
    later_rows: Unpacker<'a>,
    is_past_end: bool,
}

impl Cursor<'_> {
    #[inline]
    fn advance(&mut self) {
        for cell in &mut self.row {
            match self.later_rows.next() {
                Some(argument) => *cell = argument,
                None => self.is_past_end = true,
            }
        }
    }
}

unsafe extern "C" fn connect(
    connection: *mut ffi::sqlite3,
    _: *mut c_void,
    _: c_int,
    _: *const *const c_char,
    table: *mut *mut ffi::sqlite3_vtab,
    _: *mut *mut c_char,
) -> c_int {
    let columns: String = (1..=BoundRows::MOST_COLUMNS)
        .map(|n| format!("c{n}, "))
        .collect();
    let shape = CString::new(format!("CREATE TABLE x({columns}source HIDDEN)")).unwrap_or_default();
    // SAFETY: SQLite passes an open connection and a place for the table, which `disconnect` frees.
    unsafe {
        let code = ffi::sqlite3_declare_vtab(connection, shape.as_ptr());
        if code == ffi::SQLITE_OK {
            *table = Box::into_raw(Box::default());
        }
        code
    }
}

unsafe extern "C" fn disconnect(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: `connect` made it, and SQLite is done with it.
    drop(unsafe { Box::from_raw(table) });
    ffi::SQLITE_OK
}

/// The only plan is for a query whose one constraint is the function's argument.
unsafe extern "C" fn best_index(
    _: *mut ffi::sqlite3_vtab,
    plan: *mut ffi::sqlite3_index_info,
) -> c_int {
    // SAFETY: SQLite passes a plan with `nConstraint` constraints, and a usage for each.
    unsafe {
        let plan = &mut *plan;
        if plan.nConstraint != 1 || (*plan.aConstraint).usable == 0 {
            return ffi::SQLITE_CONSTRAINT;
        }
        let usage = &mut *plan.aConstraintUsage;
        (usage.argvIndex, usage.omit) = (1, 1);
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn open(
    _: *mut ffi::sqlite3_vtab,
    cursor: *mut *mut ffi::sqlite3_vtab_cursor,
) -> c_int {
    // SAFETY: SQLite passes a place for the cursor, which `close` frees.
    unsafe { *cursor = Box::into_raw(Box::<Cursor<'_>>::default()).cast() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made it, and SQLite is done with it.
    drop(unsafe { Box::from_raw(cursor.cast::<Cursor<'_>>()) });
    ffi::SQLITE_OK
}

unsafe extern "C" fn filter(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    _: c_int,
    _: *const c_char,
    _: c_int,
    arguments: *mut *mut ffi::sqlite3_value,
) -> c_int {
    // SAFETY: `open` made the cursor, and `best_index` asked for one argument. Only
    // `BoundRows::bind` uses the tag. Its rows and its statement live until that statement is
    // reset, which closes the cursor.
    unsafe {
        let cursor = &mut *cursor.cast::<Cursor<'_>>();
        let rows = ffi::sqlite3_value_pointer(*arguments, NAME.as_ptr()).cast::<BoundRows<'_>>();
        let is_as_compiled = |rows: &&BoundRows<'_>| {
            ffi::sqlite3_stmt_status(rows.statement.get(), ffi::SQLITE_STMTSTATUS_REPREPARE, 0) == 0
        };
        let Some(rows) = rows.as_ref().filter(is_as_compiled) else {
            return ffi::SQLITE_ERROR;
        };
        cursor.row = vec![ArgumentRef::One(ValueRef::Null); rows.width];
        (cursor.later_rows, cursor.is_past_end) = (rows.arguments.clone(), rows.width == 0);
        cursor.advance();
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn next(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made the cursor.
    unsafe { &mut *cursor.cast::<Cursor<'_>>() }.advance();
    ffi::SQLITE_OK
}

unsafe extern "C" fn eof(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made the cursor.
    unsafe { &*cursor.cast::<Cursor<'_>>() }.is_past_end.into()
}

unsafe extern "C" fn column(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    result: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    // SAFETY: `open` made the cursor.
    let Cursor { row, .. } = unsafe { &*cursor.cast::<Cursor<'_>>() };
    // A list is NULL here, as it is in a placeholder that expects a value.
    let Some(&ArgumentRef::One(value)) = row.get(column as usize) else {
        return ffi::SQLITE_OK;
    };
    let (borrowed, utf8) = (ffi::SQLITE_STATIC(), ffi::SQLITE_UTF8 as u8);
    // SAFETY: the context is live, and the bytes outlive the statement's run. An empty slice's
    // dangling pointer is not passed on.
    unsafe {
        match value {
            ValueRef::Null => {}
            ValueRef::Integer(integer) => ffi::sqlite3_result_int64(result, integer),
            ValueRef::Real(real) => ffi::sqlite3_result_double(result, real),
            ValueRef::Text([]) => {
                ffi::sqlite3_result_text64(result, c"".as_ptr(), 0, borrowed, utf8)
            }
            ValueRef::Text(text) => {
                let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                ffi::sqlite3_result_text64(result, start, length, borrowed, utf8);
            }
            ValueRef::Blob([]) => ffi::sqlite3_result_zeroblob(result, 0),
            ValueRef::Blob(blob) => {
                let (start, length) = (blob.as_ptr().cast(), blob.len() as u64);
                ffi::sqlite3_result_blob64(result, start, length, borrowed);
            }
        }
    }
    ffi::SQLITE_OK
}

/// Rows have no identity.
extern "C" fn rowid(_: *mut ffi::sqlite3_vtab_cursor, _: *mut i64) -> c_int {
    ffi::SQLITE_ERROR
}
