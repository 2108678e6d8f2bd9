//! A statement and its arguments, apart from how its rows are read.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use resq_base::StatementKind;

use super::descriptor::Descriptor;
use crate::error::Result;
use crate::sqlite::Unpacker;
use crate::value::Arguments;

/// Where a statement's SQL comes from.
#[derive(Debug, Clone)]
pub(crate) enum Source {
    /// A macro's statement, kept in a slot.
    Checked(&'static Descriptor),
    /// One combination of a macro's optional filters and sort orders.
    Variant(&'static Descriptor, Arc<str>),
    RunTime(StatementKind, Arc<str>),
}

impl Source {
    pub(crate) fn run_time(sql: &str) -> Self {
        Self::RunTime(StatementKind::of(sql), sql.into())
    }

    #[inline]
    pub(crate) fn sql(&self) -> &str {
        match self {
            Self::Checked(descriptor) => descriptor.sql,
            Self::Variant(_, sql) | Self::RunTime(_, sql) => sql,
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> StatementKind {
        match self {
            Self::Checked(descriptor) | Self::Variant(descriptor, _) => descriptor.kind,
            Self::RunTime(kind, _) => *kind,
        }
    }

    #[inline]
    pub(crate) fn descriptor(&self) -> Option<&'static Descriptor> {
        match self {
            Self::Checked(descriptor) | Self::Variant(descriptor, _) => Some(descriptor),
            Self::RunTime(..) => None,
        }
    }

    /// Whether one prepared statement serves both.
    #[inline]
    pub(crate) fn is_same_statement(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Checked(a), Self::Checked(b)) => std::ptr::eq(*a, *b),
            (Self::Variant(a, x), Self::Variant(b, y)) => std::ptr::eq(*a, *b) && x == y,
            (Self::RunTime(_, x), Self::RunTime(_, y)) => x == y,
            _ => false,
        }
    }
}

/// Equal requests give equal results, wherever in the program they were written.
#[derive(Clone)]
pub(crate) struct Request {
    pub source: Source,
    pub arguments: Arguments,
}

impl Request {
    /// The arguments, or the failure to encode one.
    #[inline]
    pub(crate) fn encoded(&self) -> Result<Unpacker<'_>> {
        (self.arguments.encoded()).map_err(|error| error.in_sql(self.source.sql()))
    }
}

impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.source, &other.source);
        // Checked and run-time SQL assign columns to fields by different rules.
        let is_same_sql =
            || a.descriptor().is_some() == b.descriptor().is_some() && a.sql() == b.sql();
        (a.is_same_statement(b) || is_same_sql()) && self.arguments == other.arguments
    }
}

impl Eq for Request {}

impl Hash for Request {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.sql().hash(state);
        self.arguments.hash(state);
    }
}
