//! One entry in the feed of committed row changes.

use crate::value::Value;

/// What a commit did to a row; see [`Database::row_changes`](crate::Database::row_changes).
///
/// `table` is spelled as it was when the feed was opened. `key` holds the columns of the row's
/// PRIMARY KEY in their order, or else its rowid. Keys compare by their bytes, whatever their
/// collation. An update of the key is a deletion and then an insertion:
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// use resq::{RowChange, Value};
///
/// let mut feed = db.row_changes(["users"]).await?;
/// resq::query!("UPDATE users SET id = 2 WHERE id = 1").execute(&db).await?;
/// assert_eq!(feed.next().await.unwrap(), [
///     RowChange::Deleted { table: "users".into(), key: vec![Value::Integer(1)] },
///     RowChange::Inserted { table: "users".into(), key: vec![Value::Integer(2)] },
/// ]);
/// # Ok(()) }
/// ```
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
    ///
    /// | Cause | It is given for |
    /// |---|---|
    /// | A commit by another connection or process, or a change of schema | Every table of the feed |
    /// | A commit that changes more than about 50,000 rows of followed tables. A row that clashes with a unique key, as in an upsert, counts once more for each clash. | Every table of the feed |
    /// | A changed row whose key holds NULL, or text that is not UTF-8 | Every table of the feed |
    /// | More than 100,000 changes wait for the consumer | The tables of those changes |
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
