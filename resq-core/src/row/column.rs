//! What is known of a result column.

use std::borrow::Cow;

/// One column of a result.
#[derive(Debug, Clone)]
pub struct Column {
    /// SQLite's name for it.
    pub(crate) name: Cow<'static, str>,
}

impl Column {
    /// A column of run-time SQL, from what SQLite reports of it.
    pub(crate) fn at_run_time(
        name: String,
        _declared_type: Option<&str>,
        _table: Option<&str>,
    ) -> Self {
        Self { name: name.into() }
    }
}
