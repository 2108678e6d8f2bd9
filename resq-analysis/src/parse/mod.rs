//! Reads SQL into a syntax tree whose every part knows its place in the text.
//!
//! SQLite has already accepted the SQL, so the parser reports no errors. It gives `None` for what
//! it cannot follow, such as DDL, and the caller then takes the safe answer.

mod expression;
mod parser;
mod parts;
mod query;
pub(crate) mod syntax;
mod write;

use parser::Parser;
pub use parts::*;

/// A SELECT, VALUES, INSERT, UPDATE or DELETE. Its placeholders must be `?N`.
pub(crate) fn parse_statement(sql: &str) -> Option<syntax::Statement> {
    Parser::new(sql, 0).whole(Parser::statement)
}

/// The body of a `CREATE VIEW` statement. Its spans get `text` as their [`Span::text`].
pub(crate) fn parse_view(sql: &str, text: usize) -> Option<syntax::Query> {
    let mut parser = Parser::new(sql, text);
    while parser.next()?.key != "AS" {}
    parser.whole(Parser::query)
}

/// Runs one step of a recursion over SQL, on a new stack if this one is nearly used up.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
