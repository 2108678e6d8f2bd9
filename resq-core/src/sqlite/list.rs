//! `resq_list(?)`: a bound list as a table, so that one prepared statement serves every length.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};

use rusqlite::ffi;
use rusqlite::types::{self, ToSqlOutput};
use rusqlite::vtab::{
    Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor,
};

use super::Value;

/// Tags a pointer to a `Vec<Value>`; SQL cannot forge one.
pub(super) const LIST_POINTER_TYPE: &CStr = c"resq_list";
const LIST_COLUMN: c_int = 1;

pub(crate) fn register_list_function(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    const MODULE: Module<ListTable> = Module::eponymous_only_module();
    connection.create_module(LIST_POINTER_TYPE, &MODULE, None)
}

#[repr(C)]
struct ListTable(ffi::sqlite3_vtab);

// SAFETY: `ListTable` is `repr(C)` and starts with SQLite's base struct.
unsafe impl<'a> VTab<'a> for ListTable {
    type Aux = ();
    type Cursor = ListCursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        _: Option<&()>,
        _module: &[u8],
        _schema: &[u8],
        _table: &[u8],
        _arguments: &[&[u8]],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let shape = c"CREATE TABLE x(value, list HIDDEN)";
        Ok((shape.into(), Self(ffi::sqlite3_vtab::default())))
    }

    fn best_index(&self, plan: &mut IndexInfo) -> rusqlite::Result<bool> {
        let list = plan.constraints().position(|constraint| {
            constraint.is_usable()
                && constraint.column() == LIST_COLUMN
                && constraint.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
        });
        let Some(list) = list else { return Ok(false) };
        plan.constraint_usage(list).set_argv_index(1);
        plan.constraint_usage(list).set_omit(true);
        plan.set_estimated_cost(1.0);
        Ok(true)
    }

    fn open(&'a mut self) -> rusqlite::Result<ListCursor<'a>> {
        Ok(ListCursor::default())
    }
}

#[derive(Default)]
#[repr(C)]
struct ListCursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    remaining: &'a [Value],
}

// SAFETY: `ListCursor` is `repr(C)` and starts with SQLite's base struct.
unsafe impl VTabCursor for ListCursor<'_> {
    fn filter(&mut self, _: c_int, _: Option<&str>, bound: &Filters<'_>) -> rusqlite::Result<()> {
        // SAFETY: only `Statement::bind` uses this tag, for a `Vec<Value>` that it borrows until
        // the statement is reset, which closes this cursor.
        let list: Option<&Vec<Value>> = unsafe { bound.get_pointer(0, LIST_POINTER_TYPE) };
        self.remaining = list.map_or(&[], Vec::as_slice);
        Ok(())
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        self.remaining.split_off_first();
        Ok(())
    }

    fn eof(&self) -> bool {
        self.remaining.is_empty()
    }

    fn column(&self, result: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let value = match self.remaining.first().filter(|_| column != LIST_COLUMN) {
            None | Some(Value::Null) => types::ValueRef::Null,
            Some(Value::Integer(integer)) => types::ValueRef::Integer(*integer),
            Some(Value::Real(real)) => types::ValueRef::Real(*real),
            Some(Value::Text(text)) => types::ValueRef::Text(text.as_bytes()),
            Some(Value::Blob(bytes)) => types::ValueRef::Blob(bytes),
        };
        result.set_result(ToSqlOutput::Borrowed(value))
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok(self.remaining.len() as i64)
    }
}
