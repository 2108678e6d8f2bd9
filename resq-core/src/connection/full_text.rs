//! Tells a command to a full-text table from an insert.

use resq_base::lexer::tokens;

/// Whether `sql` is like `INSERT INTO notes (notes) VALUES ('rebuild')`, which names the hidden
/// column of a virtual table. SQLite counts that as one row, with the rowid 0.
#[cold]
pub(super) fn is_command(connection: &rusqlite::Connection, sql: &str) -> bool {
    let rest: Vec<_> = tokens(sql)
        .skip_while(|token| !token.is_word("INTO"))
        .skip(1)
        .collect();
    let (table, after) = match &rest[..] {
        [_, dot, table, after @ ..] if dot.is_symbol('.') => (table.unquoted(), after),
        [table, after @ ..] => (table.unquoted(), after),
        [] => return false,
    };
    let mut columns = after
        .iter()
        .take_while(|token| !token.is_symbol(')') && !token.is_word("SELECT"));
    let is_hidden =
        "SELECT 1 FROM pragma_table_xinfo(?1) WHERE hidden = 1 AND name = ?1 COLLATE NOCASE";
    columns.any(|column| column.unquoted().eq_ignore_ascii_case(&table))
        && connection
            .query_one(is_hidden, [&table], |_| Ok(()))
            .is_ok()
}
