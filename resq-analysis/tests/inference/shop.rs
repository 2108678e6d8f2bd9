//! The sample database, and ways to hold inferred types against what SQLite returns.

use resq_analysis::{Declarations, Schema, SqlType, StatementTypes, Type, infer};
use resq_base::lexer::{TokenKind, tokens};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

pub struct Database {
    pub connection: Connection,
    pub schema: Schema,
}

impl Database {
    pub fn new(script: &str, declarations: Declarations) -> Self {
        let connection = Connection::open_in_memory().unwrap();
        resq_base::math::register(&connection).unwrap();
        connection.execute_batch(script).unwrap();
        let schema = Schema::read(&connection, declarations).unwrap();
        Self { connection, schema }
    }

    pub fn shop() -> Self {
        let script = [
            include_str!("schema.sql"),
            include_str!("data.sql"),
            include_str!("extras.sql"),
        ];
        Self::new(&script.concat(), Declarations::default())
    }

    /// Numbers the placeholders of `sql` first, as the macros do.
    pub fn try_infer(&self, sql: &str) -> rusqlite::Result<StatementTypes> {
        let sql = numbered(sql);
        Ok(infer(&self.schema, &self.connection.prepare(&sql)?, &sql))
    }

    pub fn infer(&self, sql: &str) -> StatementTypes {
        (self.try_infer(sql)).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The types of `sql` as `columns <- parameters`, with `?` for nullable.
    pub fn describe(&self, sql: &str) -> String {
        let types = self.infer(sql);
        let columns: Vec<_> = types.columns.iter().map(|c| spell(&c.ty)).collect();
        let parameters: Vec<_> = types.parameters.iter().map(spell).collect();
        let text = format!("{} <- {}", columns.join(" "), parameters.join(" "));
        text.trim_end_matches(" <- ").trim().to_owned()
    }

    /// The rows that `sql` gives. Whatever it changes is undone.
    pub fn run(&self, sql: &str, arguments: &[Value]) -> rusqlite::Result<Vec<Vec<Value>>> {
        let _undone_on_drop = self.connection.unchecked_transaction()?;
        let mut statement = self.connection.prepare(sql)?;
        let count = statement.column_count();
        let rows = statement.query_map(params_from_iter(arguments), |row| {
            let cell = |index| match row.get_ref(index)? {
                rusqlite::types::ValueRef::Text(text) => {
                    Ok(Value::Text(String::from_utf8_lossy(text).into_owned()))
                }
                _ => row.get(index),
            };
            (0..count).map(cell).collect()
        })?;
        rows.collect()
    }
}

pub fn numbered(sql: &str) -> String {
    let mut text = String::new();
    let (mut copied, mut highest) = (0, 0);
    for token in tokens(sql).filter(|token| token.kind == TokenKind::Placeholder) {
        let number = token.text[1..].parse().unwrap_or(highest + 1);
        highest = highest.max(number);
        text += &format!("{}?{number}", &sql[copied..token.start]);
        copied = token.range().end;
    }
    text + &sql[copied..]
}

pub fn spell(ty: &Type) -> String {
    let base = match ty.base {
        SqlType::Integer => "i64",
        SqlType::Real => "f64",
        SqlType::Text => "String",
        SqlType::Blob => "Vec<u8>",
        SqlType::Boolean => "bool",
        SqlType::Dynamic => "Value",
    };
    let suffix = if ty.nullable { "?" } else { "" };
    format!("{}{suffix}", ty.mapped.as_deref().unwrap_or(base))
}

fn fits(value: &Value, ty: &Type) -> bool {
    match (value, ty.base) {
        (Value::Null, _) => ty.nullable,
        (Value::Integer(0 | 1), SqlType::Boolean)
        | (Value::Integer(_), SqlType::Integer | SqlType::Real)
        | (Value::Real(_), SqlType::Real)
        | (Value::Text(_), SqlType::Text)
        | (Value::Blob(_), SqlType::Blob)
        | (_, SqlType::Dynamic) => true,
        _ => false,
    }
}

/// Describes the first value in `rows` that its column's type does not allow.
pub fn contradiction(types: &StatementTypes, rows: &[Vec<Value>]) -> Option<String> {
    let mut cells = rows
        .iter()
        .flat_map(|row| row.iter().zip(&types.columns).enumerate());
    let (index, (value, column)) = cells.find(|(_, (value, column))| !fits(value, &column.ty))?;
    Some(format!(
        "column {index} is {} but holds {value:?}",
        spell(&column.ty)
    ))
}
