//! The parts of a statement that hold no names, and so are the same before and after binding.

use std::ops::Range;

/// The bytes that a part of a statement covers, from its first token to its last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// Which text it is in. 0 is the statement, and the others are definitions of views.
    pub text: usize,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
}

impl Span {
    /// Its offsets.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Where the clauses of a SELECT are, each with its keywords. An absent clause has an empty span,
/// at the place where it could be inserted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clauses {
    /// The result columns, without SELECT or DISTINCT.
    pub outputs: Span,
    /// FROM.
    pub from: Span,
    /// WHERE.
    pub filter: Span,
    /// GROUP BY.
    pub group_by: Span,
    /// HAVING.
    pub having: Span,
    /// WINDOW.
    pub windows: Span,
}

/// A constant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Literal {
    /// NULL.
    Null,
    /// TRUE or FALSE.
    Boolean(bool),
    /// A number as written, without a sign or underscores.
    Number(String),
    /// A string, without its quotes and escapes.
    Text(String),
    /// A blob as written.
    Blob(String),
}

/// What an expression does with its operands, which are in the order of the text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Operator {
    /// `NOT a`.
    Not,
    /// `-a`.
    Minus,
    /// `+a`.
    Plus,
    /// `~a`.
    BitNot,
    /// `a AND b`.
    And,
    /// `a OR b`.
    Or,
    /// `a = b`, `a < b` and so on.
    Compare(Comparator),
    /// `+`, `-`, `*`, `/` or `%`.
    Arithmetic(char),
    /// `&`, `|`, or the first character of `<<` or `>>`.
    Bitwise(char),
    /// `a || b`.
    Concat,
    /// `a -> b`.
    ExtractJson,
    /// `a ->> b`.
    ExtractValue,
    /// A test that is spelled in words, and whether it is negated, as in NOT IN and IS NOT.
    Test(Test, bool),
    /// EXISTS, whose operand is a subquery.
    Exists,
    /// A row value: `(a, b)`.
    Row,
    /// CAST, with the words of the type.
    Cast(String),
    /// COLLATE, with the name in upper case.
    Collate(String),
    /// CASE. The operands are any subject, a condition and a result for each WHEN, and any ELSE.
    Case {
        /// Whether an expression follows the word CASE.
        has_subject: bool,
    },
}

/// An operator that compares two values or rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Comparator {
    /// `=` or `==`.
    Eq,
    /// `<>` or `!=`.
    NotEq,
    /// `<`.
    Lt,
    /// `<=`.
    LtEq,
    /// `>`.
    Gt,
    /// `>=`.
    GtEq,
}

/// A test of its first operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    /// `a IS NULL` in any spelling. It has one operand.
    IsNull,
    /// `a IS b` or `a IS NOT DISTINCT FROM b`. If `b` is TRUE or FALSE, it tests the truth of `a`.
    Is,
    /// `a BETWEEN b AND c`.
    Between,
    /// `a IN (b, c, ...)`.
    InList,
    /// `a IN b`, where `b` is a subquery or a table.
    InRows,
    /// `a LIKE b`, perhaps with `ESCAPE c`.
    Like,
    /// `a GLOB b`.
    Glob,
    /// `a REGEXP b`.
    Regexp,
    /// `a MATCH b`.
    Match,
}

/// Which sides of a join keep their rows that have no match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    /// Neither.
    Inner,
    /// The left.
    Left,
    /// The right.
    Right,
    /// Both.
    Full,
}

impl JoinKind {
    /// Whether the join can give NULLs in place of a row on its left.
    pub fn left_is_nullable(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }

    /// Whether the join can give NULLs in place of a row on its right.
    pub fn right_is_nullable(self) -> bool {
        matches!(self, Self::Left | Self::Full)
    }
}

/// How a term of a compound combines with the terms before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    /// UNION ALL.
    UnionAll,
    /// UNION.
    Union,
    /// INTERSECT.
    Intersect,
    /// EXCEPT.
    Except,
}

/// One term of an ORDER BY.
#[derive(Debug)]
pub struct OrderTerm<E> {
    /// The key with its direction.
    pub span: Span,
    /// The key, with any COLLATE.
    pub expr: E,
    /// Whether it is DESC.
    pub descending: bool,
    /// Whether NULLs come first, as they do by default in ascending order.
    pub nulls_first: bool,
}

/// A LIMIT clause.
#[derive(Debug)]
pub struct Limit<E> {
    /// The most rows to give.
    pub count: E,
    /// The rows to skip.
    pub offset: Option<E>,
}

/// The window of a window function.
#[derive(Debug)]
pub struct Window<E> {
    /// The terms of its PARTITION BY and ORDER BY.
    pub keys: Vec<E>,
    /// The `n` of each `n PRECEDING` and `n FOLLOWING` in its frame.
    pub offsets: Vec<E>,
    /// Whether the frame always holds the current row.
    pub has_current_row: bool,
}
