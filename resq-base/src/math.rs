//! SQLite's [math functions](https://sqlite.org/lang_mathfunc.html).
//!
//! SQLite has them only under a compile flag, which a library cannot set for its users. These give
//! the same answers: NULL for an argument that is not a number, and NULL in place of NaN.

use std::f64::consts::PI;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

#[derive(Clone, Copy)]
enum Body {
    Constant(f64),
    /// It gives an integer back as it is.
    Rounding(fn(f64) -> f64),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

const FUNCTIONS: &[(&str, Body)] = &[
    ("acos", Body::Unary(f64::acos)),
    ("acosh", Body::Unary(f64::acosh)),
    ("asin", Body::Unary(f64::asin)),
    ("asinh", Body::Unary(f64::asinh)),
    ("atan", Body::Unary(f64::atan)),
    ("atan2", Body::Binary(f64::atan2)),
    ("atanh", Body::Unary(f64::atanh)),
    ("ceil", Body::Rounding(f64::ceil)),
    ("ceiling", Body::Rounding(f64::ceil)),
    ("cos", Body::Unary(f64::cos)),
    ("cosh", Body::Unary(f64::cosh)),
    ("degrees", Body::Unary(|x| x * (180.0 / PI))),
    ("exp", Body::Unary(f64::exp)),
    ("floor", Body::Rounding(f64::floor)),
    ("ln", Body::Unary(|x| above(0.0, x).ln())),
    ("log", Body::Unary(|x| above(0.0, x).log10())),
    // SQLite takes no base below 1.
    (
        "log",
        Body::Binary(|base, x| above(0.0, x).ln() / above(1.0, base).ln()),
    ),
    ("log10", Body::Unary(|x| above(0.0, x).log10())),
    ("log2", Body::Unary(|x| above(0.0, x).log2())),
    ("mod", Body::Binary(|x, y| x % y)),
    ("pi", Body::Constant(PI)),
    ("pow", Body::Binary(f64::powf)),
    ("power", Body::Binary(f64::powf)),
    ("radians", Body::Unary(|x| x * (PI / 180.0))),
    ("sin", Body::Unary(f64::sin)),
    ("sinh", Body::Unary(f64::sinh)),
    ("sqrt", Body::Unary(f64::sqrt)),
    ("tan", Body::Unary(f64::tan)),
    ("tanh", Body::Unary(f64::tanh)),
    ("trunc", Body::Rounding(f64::trunc)),
];

/// Adds each function that `connection` lacks. SQLite prefers an exact number of arguments, so one
/// of these would hide a function with any number that is registered after it.
pub fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    let existing = existing(connection)?;
    for &(name, body) in FUNCTIONS {
        let takes_call = |count| count < 0 || count == body.argument_count();
        if !(existing.iter()).any(|(other, count)| *other == name && takes_call(*count)) {
            connection.create_scalar_function(name, body.argument_count(), flags, move |call| {
                Ok(body.call(|index| call.get_raw(index)))
            })?;
        }
    }
    Ok(())
}

/// The name and number of arguments of each function that has the name of one of these.
fn existing(connection: &Connection) -> Result<Vec<(&'static str, i32)>> {
    let mut found = Vec::new();
    connection.pragma_query(None, "function_list", |row| {
        let name = row.get_ref(0)?.as_str()?;
        if let Some((name, _)) = FUNCTIONS.iter().find(|(own, _)| *own == name) {
            found.push((*name, row.get(4)?));
        }
        Ok(())
    })?;
    Ok(found)
}

impl Body {
    fn argument_count(self) -> i32 {
        match self {
            Self::Constant(_) => 0,
            Self::Rounding(_) | Self::Unary(_) => 1,
            Self::Binary(_) => 2,
        }
    }

    /// SQLite itself turns a NaN into NULL.
    fn call<'a>(self, argument: impl Fn(usize) -> ValueRef<'a>) -> Option<Value> {
        let real = |index| match number(argument(index))? {
            Number::Integer(integer) => Some(integer as f64),
            Number::Real(real) => Some(real),
        };
        Some(match self {
            Self::Constant(constant) => Value::Real(constant),
            Self::Rounding(round) => match number(argument(0))? {
                Number::Integer(integer) => Value::Integer(integer),
                Number::Real(real) => Value::Real(round(real)),
            },
            Self::Unary(function) => Value::Real(function(real(0)?)),
            Self::Binary(function) => Value::Real(function(real(0)?, real(1)?)),
        })
    }
}

enum Number {
    Integer(i64),
    Real(f64),
}

/// Text counts if all of it is a number, apart from spaces around it.
fn number(value: ValueRef<'_>) -> Option<Number> {
    match value {
        ValueRef::Integer(integer) => Some(Number::Integer(integer)),
        ValueRef::Real(real) => Some(Number::Real(real)),
        ValueRef::Text(text) => {
            let text = str::from_utf8(text.trim_ascii()).ok()?;
            // Rust would also read `inf` and `NaN`.
            let has_digit = text.contains(|c: char| c.is_ascii_digit());
            let real = || text.parse().ok().filter(|_| has_digit).map(Number::Real);
            text.parse().ok().map(Number::Integer).or_else(real)
        }
        ValueRef::Null | ValueRef::Blob(_) => None,
    }
}

/// `x`, or NaN if it is not above `bound`.
fn above(bound: f64, x: f64) -> f64 {
    if x > bound { x } else { f64::NAN }
}
