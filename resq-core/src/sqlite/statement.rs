//! A prepared statement that can be stored beside its connection, which rusqlite's cannot.

use std::ffi::{CStr, c_int};
use std::ptr::{self, NonNull};

use rusqlite::ffi;

use super::list::LIST_POINTER_TYPE;
use super::{Argument, ArgumentRef, BoundRows, Unpacker, ValueRef};
use crate::error::{Error, Result};

/// What SQLite reports of one column of a result. An expression has only a name.
pub(crate) struct ResultColumn {
    pub name: String,
    pub declared_type: Option<String>,
    pub table: Option<String>,
    pub name_in_table: Option<String>,
    pub is_primary_key: bool,
}

/// How long a statement is expected to be kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    Long,
    /// It may use the connection's small store of quick memory.
    Briefly,
}

/// What a statement's placeholders are bound to.
#[derive(Clone, Copy)]
pub(crate) enum Bindings<'a> {
    Owned(&'a [Argument]),
    Packed(&'a Unpacker<'a>),
    /// For the one placeholder of `resq_rows(?)`.
    Rows(&'a BoundRows<'a>),
}

impl Bindings<'_> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Owned(arguments) => arguments.len(),
            Self::Packed(arguments) => arguments.len(),
            Self::Rows(_) => 1,
        }
    }
}

/// Its owner keeps it with the connection that prepared it, and drops it first.
pub(crate) struct Statement(NonNull<ffi::sqlite3_stmt>);

// SAFETY: SQLite is built thread-safe, and a statement moves between threads only together with
// its connection, so the two are never used at once.
unsafe impl Send for Statement {}

impl Statement {
    /// Prepares the first statement of `sql`, if it has one, and returns the text after it.
    pub(crate) fn prepare<'s>(
        connection: &rusqlite::Connection,
        sql: &'s str,
        keep: Keep,
    ) -> Result<(Option<Self>, &'s str)> {
        let flags = match keep {
            Keep::Long => ffi::SQLITE_PREPARE_PERSISTENT,
            Keep::Briefly => 0,
        };
        let Ok(length) = c_int::try_from(sql.len()) else {
            return Err(Error::from_code(ffi::SQLITE_TOOBIG, "statement too long"));
        };
        let (mut statement, mut tail) = (ptr::null_mut(), ptr::null());
        // SAFETY: the connection is open, and `length` is that of `sql`.
        let code = unsafe {
            ffi::sqlite3_prepare_v3(
                connection.handle(),
                sql.as_ptr().cast(),
                length,
                flags,
                &raw mut statement,
                &raw mut tail,
            )
        };
        if code != ffi::SQLITE_OK {
            // SAFETY: the connection is open.
            return Err(unsafe { last_error(connection.handle()) });
        }
        let rest = &sql[tail.addr() - sql.as_ptr().addr()..];
        Ok((NonNull::new(statement).map(Self), rest))
    }

    pub(crate) fn parameter_count(&self) -> usize {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_bind_parameter_count(self.0.as_ptr()) as usize }
    }

    /// True for BEGIN, COMMIT and ATTACH too, which write nothing themselves.
    pub(crate) fn is_read_only(&self) -> bool {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_stmt_readonly(self.0.as_ptr()) != 0 }
    }

    /// Binds without copying; arguments beyond the last placeholder are left out.
    #[inline]
    pub(crate) fn bind<'a>(&'a mut self, arguments: &'a [Argument]) -> Result<Bound<'a>> {
        self.bind_each(arguments.iter().map(Argument::borrowed))
    }

    /// As [`Self::bind`], for arguments in any form.
    #[inline]
    pub(crate) fn bind_any<'a>(&'a mut self, bindings: Bindings<'a>) -> Result<Bound<'a>> {
        match bindings {
            Bindings::Owned(arguments) => self.bind(arguments),
            Bindings::Packed(arguments) => self.bind_each(arguments.clone()),
            Bindings::Rows(rows) => {
                let bound = Bound {
                    statement: self,
                    has_pointers: true,
                };
                // SAFETY: as in `bind_each`.
                match unsafe { rows.bind(bound.raw(), 1) } {
                    ffi::SQLITE_OK => Ok(bound),
                    _ => Err(bound.error()),
                }
            }
        }
    }

    #[inline]
    fn bind_each<'a>(
        &'a mut self,
        mut arguments: impl Iterator<Item = ArgumentRef<'a>>,
    ) -> Result<Bound<'a>> {
        let count = self.parameter_count();
        let mut bound = Bound {
            statement: self,
            has_pointers: false,
        };
        for index in 1..=count as c_int {
            let argument = arguments.next().unwrap_or(ArgumentRef::One(ValueRef::Null));
            bound.has_pointers |= !matches!(
                argument,
                ArgumentRef::One(ValueRef::Null | ValueRef::Integer(_) | ValueRef::Real(_))
            );
            let raw = bound.raw();
            // SAFETY: the statement is live and reset. `Bound` borrows the arguments and clears
            // any pointers when it is dropped; this crate never leaks one.
            let code = unsafe {
                match argument {
                    ArgumentRef::One(value) => bind_value(raw, index, value),
                    ArgumentRef::List(values) => ffi::sqlite3_bind_pointer(
                        raw,
                        index,
                        ptr::from_ref(values).cast_mut().cast(),
                        LIST_POINTER_TYPE.as_ptr(),
                        None,
                    ),
                }
            };
            if code != ffi::SQLITE_OK {
                return Err(bound.error());
            }
        }
        Ok(bound)
    }

    /// How often SQLite has compiled it again, as it does after a change of schema.
    #[inline]
    pub(crate) fn recompilations(&self) -> i32 {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_stmt_status(self.0.as_ptr(), ffi::SQLITE_STMTSTATUS_REPREPARE, 0) }
    }

    pub(crate) fn column_count(&self) -> usize {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_column_count(self.0.as_ptr()) as usize }
    }

    /// `table` and `name` are the column's, from [`Self::names_of`].
    fn is_primary_key(&self, column: c_int, table: Option<&CStr>, name: Option<&CStr>) -> bool {
        let (raw, mut is_key) = (self.0.as_ptr(), 0);
        if let Some((table, name)) = table.zip(name) {
            // SAFETY: the statement is live, and SQLite skips each null output.
            unsafe {
                ffi::sqlite3_table_column_metadata(
                    ffi::sqlite3_db_handle(raw),
                    ffi::sqlite3_column_database_name(raw, column),
                    table.as_ptr(),
                    name.as_ptr(),
                    std::ptr::null_mut(),
                    std::ptr::null_mut(),
                    std::ptr::null_mut(),
                    &raw mut is_key,
                    std::ptr::null_mut(),
                );
            }
        }
        is_key != 0
    }

    /// A column's name, declared type, table, and name in that table.
    fn names_of(&self, column: c_int) -> [Option<&CStr>; 4] {
        let raw = self.0.as_ptr();
        // SAFETY: SQLite checks the index. Each string is null or lives until the statement is
        // compiled again, which takes a step, or is asked for in UTF-16, which it never is.
        unsafe {
            [
                ffi::sqlite3_column_name(raw, column),
                ffi::sqlite3_column_decltype(raw, column),
                ffi::sqlite3_column_table_name(raw, column),
                ffi::sqlite3_column_origin_name(raw, column),
            ]
            .map(|text| (!text.is_null()).then(|| CStr::from_ptr(text)))
        }
    }

    pub(crate) fn columns(&self) -> Vec<ResultColumn> {
        let describe = |index| {
            let copy = |text: Option<&CStr>| Some(text?.to_string_lossy().into_owned());
            let names = self.names_of(index);
            let [name, declared_type, table, name_in_table] = names.map(copy);
            ResultColumn {
                name: name.unwrap_or_default(),
                declared_type,
                table,
                name_in_table,
                is_primary_key: self.is_primary_key(index, names[2], names[3]),
            }
        };
        (0..self.column_count() as c_int).map(describe).collect()
    }

    /// Compares without making the copies that [`Self::columns`] makes.
    pub(crate) fn has_columns(&self, columns: &[ResultColumn]) -> bool {
        let is_same = |(index, column): (c_int, &ResultColumn)| {
            let names = [
                Some(&column.name),
                column.declared_type.as_ref(),
                column.table.as_ref(),
                column.name_in_table.as_ref(),
            ];
            let own = self.names_of(index);
            own.map(|text| text.map(CStr::to_bytes)) == names.map(|text| text.map(String::as_bytes))
                && self.is_primary_key(index, own[2], own[3]) == column.is_primary_key
        };
        self.column_count() == columns.len() && (0..).zip(columns).all(is_same)
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the statement is live and is not used again.
        unsafe { ffi::sqlite3_finalize(self.0.as_ptr()) };
    }
}

/// A statement with its arguments bound. Dropping it resets the statement.
pub(crate) struct Bound<'a> {
    statement: &'a mut Statement,
    /// Numbers can stay, since the next run binds every placeholder.
    has_pointers: bool,
}

impl Bound<'_> {
    /// Runs to the next row; false at the end.
    #[inline]
    pub(crate) fn step(&mut self) -> Result<bool> {
        // SAFETY: the statement is live and its bindings are borrowed.
        match unsafe { ffi::sqlite3_step(self.raw()) } {
            ffi::SQLITE_ROW => Ok(true),
            ffi::SQLITE_DONE => Ok(false),
            _ => Err(self.error()),
        }
    }

    /// A cell of the current row; NULL if there is no such row or column.
    #[inline(always)]
    pub(crate) fn cell(&self, index: usize) -> ValueRef<'_> {
        // SAFETY: SQLite checks the index. The value is "unprotected", which matters only to a
        // connection that threads share. It is read in its own type, so nothing is converted
        // twice, and it stays valid until the next step, which needs `&mut self`.
        unsafe { read_value(ffi::sqlite3_column_value(self.raw(), index as c_int)) }
    }

    #[inline]
    pub(crate) fn statement(&self) -> &Statement {
        self.statement
    }

    #[inline]
    fn raw(&self) -> *mut ffi::sqlite3_stmt {
        self.statement.0.as_ptr()
    }

    #[cold]
    fn error(&self) -> Error {
        // SAFETY: the statement is live, so its connection is open.
        unsafe { last_error(ffi::sqlite3_db_handle(self.raw())) }
    }
}

impl Drop for Bound<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the statement is live.
        unsafe {
            ffi::sqlite3_reset(self.raw());
            if self.has_pointers {
                ffi::sqlite3_clear_bindings(self.raw());
            }
        }
    }
}

/// # Safety
/// `statement` is live, and `value` outlives the binding.
#[inline]
unsafe fn bind_value(statement: *mut ffi::sqlite3_stmt, index: c_int, value: ValueRef) -> c_int {
    let borrowed = ffi::SQLITE_STATIC();
    // SAFETY: by this function's contract. An empty slice's dangling pointer is not passed on.
    unsafe {
        match value {
            ValueRef::Null => ffi::sqlite3_bind_null(statement, index),
            ValueRef::Integer(integer) => ffi::sqlite3_bind_int64(statement, index, integer),
            ValueRef::Real(real) => ffi::sqlite3_bind_double(statement, index, real),
            ValueRef::Text(text) => {
                let start = if text.is_empty() {
                    c"".as_ptr()
                } else {
                    text.as_ptr().cast()
                };
                let utf8 = ffi::SQLITE_UTF8 as u8;
                ffi::sqlite3_bind_text64(statement, index, start, text.len() as u64, borrowed, utf8)
            }
            ValueRef::Blob([]) => ffi::sqlite3_bind_zeroblob(statement, index, 0),
            ValueRef::Blob(blob) => {
                let (start, length) = (blob.as_ptr().cast(), blob.len() as u64);
                ffi::sqlite3_bind_blob64(statement, index, start, length, borrowed)
            }
        }
    }
}

/// # Safety
/// `value` outlives `'a`, and is not converted to another type meanwhile.
#[inline(always)]
pub(super) unsafe fn read_value<'a>(value: *mut ffi::sqlite3_value) -> ValueRef<'a> {
    // SAFETY: by this function's contract.
    unsafe {
        match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_value_int64(value)),
            ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(value), value)),
            ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(value).cast(), value)),
            _ => ValueRef::Null,
        }
    }
}

/// # Safety
/// `start` is null or the content of `value`, which outlives `'a`.
#[inline(always)]
unsafe fn bytes<'a>(start: *const u8, value: *mut ffi::sqlite3_value) -> &'a [u8] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: by this function's contract.
    unsafe { std::slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize) }
}

/// # Safety
/// `connection` is open.
unsafe fn last_error(connection: *mut ffi::sqlite3) -> Error {
    // SAFETY: by this function's contract. An open connection always has a message.
    unsafe {
        let message = CStr::from_ptr(ffi::sqlite3_errmsg(connection)).to_string_lossy();
        Error::from_code(
            ffi::sqlite3_extended_errcode(connection),
            message.into_owned(),
        )
    }
}
