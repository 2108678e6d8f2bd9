//! Makes a full-text query of what a user typed.

/// An FTS5 query for the rows in which every word of `text` begins some word.
///
/// FTS5 has a query language of its own, even in a bound value, so text such as `don't`, `a-b` or
/// `NOT` is an error or means something else. The result of this function is never a syntax error.
/// Text with no word in it matches no row.
///
/// A word that the table's tokenizer splits, such as `e-mail`, is looked for as a phrase. That
/// needs FTS5's default of `detail=full`.
///
/// ```
/// # fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().wait()?;
/// db.execute_script("CREATE VIRTUAL TABLE notes USING fts5 (body); INSERT INTO notes VALUES ('Don''t panic')").wait()?;
/// let found = resq::sql("SELECT body FROM notes WHERE notes MATCH ?").bind(resq::fts5_query("don't pa"));
/// assert_eq!(found.fetch_all::<String>(&db).wait()?, ["Don't panic"]);
/// # Ok(()) }
/// ```
///
/// [Search](manual/recipes/search/index.html) builds a search box with it.
pub fn fts5_query(text: &str) -> String {
    // A NUL would end the query inside its quotes.
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let quoted: Vec<_> = (words.filter(|word| !word.is_empty()))
        .map(|word| format!("\"{}\"*", word.replace('"', "\"\"")))
        .collect();
    if quoted.is_empty() {
        "\"\"".to_owned()
    } else {
        quoted.join(" ")
    }
}
