//! What is known of a result column.

use std::borrow::Cow;

use resq_base::{field_key, field_name};

/// One column of a result.
#[derive(Debug, Clone)]
pub struct Column {
    /// SQLite's name for it.
    pub(crate) name: Cow<'static, str>,
    /// Its key in JSON.
    pub(super) field: Cow<'static, str>,
    /// The `field_key` by which derived structs find it.
    pub(super) key: u64,
    pub(super) content: Content,
    pub(super) nulls: Nulls,
    pub(super) origin: Origin,
}

/// What a column holds, which decides how it is written as JSON.
#[derive(Debug, Clone, Copy)]
pub enum Content {
    /// Integers.
    Integer,
    /// Numbers.
    Real,
    /// Text.
    Text,
    /// Blobs.
    Blob,
    /// 0 and 1.
    Boolean,
    /// JSON documents.
    Json,
    /// Anything.
    Any,
    /// Anything, where 0 and 1 mean false and true.
    DeclaredBoolean,
}

/// When a column is NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// Never.
    Never,
    /// Exactly when an outer join found no row of its source.
    IfUnmatched,
    /// In any row.
    Possible,
}

/// Where a column is read from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Origin {
    Expression,
    /// An item of the FROM clause.
    Source(usize),
    /// All that SQLite tells of run-time SQL. One table can be several sources.
    Table(Cow<'static, str>),
}

impl Column {
    /// A column of a checked query. `source` is `None` for an expression.
    pub const fn new(
        name: &'static str,
        field: &'static str,
        key: u64,
        content: Content,
        nulls: Nulls,
        source: Option<usize>,
    ) -> Self {
        Self {
            name: Cow::Borrowed(name),
            field: Cow::Borrowed(field),
            key,
            content,
            nulls,
            origin: match source {
                Some(source) => Origin::Source(source),
                None => Origin::Expression,
            },
        }
    }

    pub(crate) fn is_expression(&self) -> bool {
        self.origin == Origin::Expression
    }

    /// A column of run-time SQL, from what SQLite reports of it.
    pub(crate) fn at_run_time(
        name: String,
        declared_type: Option<&str>,
        table: Option<&str>,
    ) -> Self {
        let declared_as = |word| declared_type.is_some_and(|ty| ty.eq_ignore_ascii_case(word));
        let field = Some(field_name(&name)).filter(|field| !field.is_empty());
        Self {
            field: field.unwrap_or_else(|| name.clone()).into(),
            key: field_key(&name),
            content: if declared_as("BOOLEAN") || declared_as("BOOL") {
                Content::DeclaredBoolean
            } else {
                Content::Any
            },
            nulls: Nulls::Possible,
            origin: table.map_or(Origin::Expression, |table| {
                Origin::Table(table.to_owned().into())
            }),
            name: name.into(),
        }
    }
}
