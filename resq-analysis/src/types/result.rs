//! The types of a statement, as inference reports them.

use std::ops::Range;

use super::origin::Origin;
use crate::schema::Type;

/// One column of a statement's result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultColumn {
    /// The name that SQLite gives it.
    pub name: String,
    /// Whether AS gives it another name than it had.
    pub is_renamed: bool,
    /// Its type.
    pub ty: Type,
    /// The item of the outermost FROM clause that it is read from, counted from zero. `None`
    /// for an expression.
    pub source: Option<usize>,
    /// Whether it is never NULL in a row where its source matched, so that NULL means "no row".
    pub present_with_source: bool,
    /// Where it is stored, if it only repeats a column of a table or a view.
    pub origin: Option<Origin>,
    /// For a SELECT in braces, the columns of its children.
    pub children: Option<Vec<Self>>,
}

/// The types of one statement.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatementTypes {
    /// One entry for each column that SQLite reports.
    pub columns: Vec<ResultColumn>,
    /// The type of `?1`, `?2` and so on. `Dynamic` accepts any value.
    pub parameters: Vec<Type>,
    /// How each of those is used.
    pub usages: Vec<Usage>,
    /// The expressions that are almost surely a mistake.
    pub(crate) suspicions: Vec<Suspicion>,
}

/// What the uses of a parameter mean for its argument, beyond its type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// The values that its uses need in different forms, and that it so refuses.
    pub mixed: Option<Mixed>,
    /// Whether an argument of another type is only warned of. Programs rely on a placeholder
    /// taking any value where only USING types it, and in a statement with an attached table.
    pub is_lenient: bool,
    /// Whether it is compared with a column, and stored in none.
    pub is_compared: bool,
}

/// The values on whose form the uses of a parameter disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mixed {
    /// As between a blob and JSON.
    Uuids,
    /// As between text and integers.
    TimesAndUuids,
}

/// An expression that is legal and almost surely a mistake.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Suspicion {
    pub kind: SuspicionKind,
    /// Its bytes in the statement.
    pub range: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SuspicionKind {
    /// A division that is typed as real, but whose operands can both be integers.
    IntegerDivision,
    /// A value from JSON is compared with a blob.
    JsonWithBlob,
    /// A value meets a column that has another encoding.
    MixedEncodings,
}
