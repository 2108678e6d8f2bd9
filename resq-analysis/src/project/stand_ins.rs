//! Lets SQLite prepare SQL that names functions and collations which exist only at run time.

use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::Value;
use rusqlite::{Connection, Result};

use super::config::Settings;
use crate::schema::{FunctionKind, SqlType, Type};

pub(super) fn register(connection: &Connection, settings: &Settings) -> Result<()> {
    resq_base::math::register(connection)?;
    resq_base::children::register(connection)?;
    // The most permissive flags, so that indexes, views and generated columns can call them.
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    for function in &settings.declarations.functions {
        let name = function.name.as_str();
        let count = i32::try_from(function.arguments.len()).unwrap_or(i32::MAX);
        let result = Constant::of(&function.returns);
        match function.kind {
            FunctionKind::Scalar => {
                connection.create_scalar_function(name, count, flags, move |_| result.get())?;
            }
            FunctionKind::Aggregate => {
                connection.create_window_function(name, count, flags, result)?;
            }
        }
    }
    for name in &settings.collations {
        connection.create_collation(name.as_str(), str::cmp)?;
    }
    Ok(())
}

/// What a stand-in returns when a migration calls it on rows that an earlier one inserted.
struct Constant(Value);

impl Constant {
    fn of(ty: &Type) -> Self {
        Self(match ty.base {
            _ if ty.nullable => Value::Null,
            SqlType::Integer | SqlType::Boolean | SqlType::Dynamic => Value::Integer(0),
            SqlType::Real => Value::Real(0.0),
            SqlType::Text => Value::Text(String::new()),
            SqlType::Blob => Value::Blob(Vec::new()),
        })
    }

    fn get(&self) -> Result<Value> {
        Ok(self.0.clone())
    }
}

impl Aggregate<(), Value> for Constant {
    fn init(&self, _: &mut Context<'_>) -> Result<()> {
        Ok(())
    }

    fn step(&self, _: &mut Context<'_>, (): &mut ()) -> Result<()> {
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, _: Option<()>) -> Result<Value> {
        self.get()
    }
}

impl WindowAggregate<(), Value> for Constant {
    fn value(&self, _: Option<&mut ()>) -> Result<Value> {
        self.get()
    }

    fn inverse(&self, _: &mut Context<'_>, (): &mut ()) -> Result<()> {
        Ok(())
    }
}
