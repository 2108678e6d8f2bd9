//! What `ALTER TABLE` can do to a table that has rows.

use rusqlite::Connection;

/// Whether `ADD COLUMN` accepts `default`, as `PRAGMA table_info` spells it, on a table with rows.
/// SQLite's idea of a constant is its own, and so it is asked.
pub fn can_be_added_default(default: &str) -> bool {
    let probe = format!(
        "CREATE TABLE probe AS SELECT 1 AS one; ALTER TABLE probe ADD x DEFAULT ({default}\n)"
    );
    let outcome = Connection::open_in_memory().and_then(|probing| probing.execute_batch(&probe));
    !outcome.is_err_and(|error| error.to_string().contains("non-constant default"))
}
