//! One entry in the feed of committed row changes.

use crate::value::Value;

/// What a commit did to a row; see [`Database::row_changes`](crate::Database::row_changes).
///
/// `table` is spelled as it was when the feed was opened. `key` holds the columns of the row's
/// PRIMARY KEY in their order, or else its rowid. An update of the key is a deletion and then an
/// insertion.
///
/// These four are all there will be: a program could not follow a table while it ignored one.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "the fields are described once, above")]
pub enum RowChange {
    /// There was no row with this key, and now there is.
    Inserted { table: String, key: Vec<Value> },
    /// The row was updated or replaced, perhaps with the values that it had.
    Updated { table: String, key: Vec<Value> },
    /// The row is gone.
    Deleted { table: String, key: Vec<Value> },
    /// Any of the table's rows may have changed. The changes that follow are exact again.
    ReadAgain { table: String },
}

impl RowChange {
    /// The table that changed.
    pub fn table(&self) -> &str {
        let (Self::Inserted { table, .. }
        | Self::Updated { table, .. }
        | Self::Deleted { table, .. }
        | Self::ReadAgain { table }) = self;
        table
    }
}
