//! The types of columns, and what `resq.toml` declares about them.

use std::collections::{BTreeMap, BTreeSet};

use resq_base::encoding::{Class, Encoding, Format};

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

impl SqlType {
    /// What it means for the form of a time, a UUID or JSON.
    pub(crate) fn class(self) -> Class {
        match self {
            Self::Integer => Class::Integer,
            Self::Real => Class::Real,
            Self::Text => Class::Text,
            Self::Blob => Class::Blob,
            Self::Boolean | Self::Dynamic => Class::Other,
        }
    }

    pub(crate) fn of_class(class: Class) -> Self {
        match class {
            Class::Integer => Self::Integer,
            Class::Real => Self::Real,
            Class::Text => Self::Text,
            Class::Blob => Self::Blob,
            Class::Other => Self::Dynamic,
        }
    }
}

/// The type of a result column or of a parameter.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Type {
    /// What SQLite holds.
    pub base: SqlType,
    /// The Rust type that `resq.toml` puts in place of `base`, as it is written there.
    pub mapped: Option<String>,
    /// How it stores times, UUIDs and JSON, where `base` does not decide.
    pub encoding: Option<Encoding>,
    /// Whether NULL is possible, or for a parameter allowed.
    pub nullable: bool,
}

impl Type {
    /// Any value, or NULL.
    pub const DYNAMIC: Self = Self {
        base: SqlType::Dynamic,
        mapped: None,
        encoding: None,
        nullable: true,
    };

    /// How it stores times, UUIDs and JSON.
    pub fn format(&self) -> Format {
        let class = match self.base {
            // A BLOB column that is mapped to `Json` has always been given text.
            SqlType::Blob if self.mapped.is_some() => Class::Other,
            base => base.class(),
        };
        Format {
            class,
            encoding: self.encoding,
        }
    }
}

/// What `resq.toml` adds to a schema.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Declarations {
    /// Rust types by lower-case table and column.
    pub column_types: BTreeMap<(String, String), String>,
    /// Rust types by upper-case declared type, without any size: `DATETIME`, `VARCHAR`.
    pub declared_types: BTreeMap<String, String>,
    /// The lower-case table and column of each that is declared never to be NULL.
    pub not_null: BTreeSet<(String, String)>,
    /// The user's own SQL functions.
    pub functions: Vec<FunctionSignature>,
    /// How times, UUIDs and JSON are stored.
    pub encodings: StatedEncodings,
}

/// The encodings that `resq.toml` states. The keys are as in [`Declarations`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct StatedEncodings {
    /// By table and column.
    pub columns: BTreeMap<(String, String), Encoding>,
    /// By declared type.
    pub declared_types: BTreeMap<String, Encoding>,
    /// For every other column.
    pub schema: Option<Encoding>,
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
