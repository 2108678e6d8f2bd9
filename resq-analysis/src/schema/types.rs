//! The types of columns, and what `resq.toml` declares about them.

use std::collections::BTreeMap;

/// The family of values that an expression gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SqlType {
    /// `i64`.
    Integer,
    /// `f64`.
    Real,
    /// `String`.
    Text,
    /// `Vec<u8>`.
    Blob,
    /// `bool`.
    Boolean,
    /// `resq::Value`: known only at run time.
    Dynamic,
}

/// The type of a result column or of a parameter.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Type {
    /// What SQLite holds.
    pub base: SqlType,
    /// The Rust type that `resq.toml` puts in place of `base`, as it is written there.
    pub mapped: Option<String>,
    /// Whether NULL is possible, or for a parameter allowed.
    pub nullable: bool,
}

impl Type {
    /// Any value, or NULL.
    pub const DYNAMIC: Self = Self {
        base: SqlType::Dynamic,
        mapped: None,
        nullable: true,
    };
}

/// What `resq.toml` adds to a schema.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Declarations {
    /// Rust types by lower-case table and column.
    pub column_types: BTreeMap<(String, String), String>,
    /// Rust types by upper-case declared type, without any size: `DATETIME`, `VARCHAR`.
    pub declared_types: BTreeMap<String, String>,
    /// The user's own SQL functions.
    pub functions: Vec<FunctionSignature>,
}

/// The signature of a function that the program registers at run time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FunctionSignature {
    /// Its name in lower case.
    pub name: String,
    /// How it is called.
    pub kind: FunctionKind,
    /// The type of each argument.
    pub arguments: Vec<Type>,
    /// The type of its result.
    pub returns: Type,
}

/// How a function is called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    /// Once for each row.
    Scalar,
    /// Over a group or a window.
    Aggregate,
}
