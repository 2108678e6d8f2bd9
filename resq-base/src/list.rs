//! How a placeholder that takes a list is recognised and spelled.

use crate::lexer::Token;

/// Whether the token at `index` is all that stands in an `IN (...)`.
pub fn is_alone_in_list(statement: &[Token<'_>], index: usize) -> bool {
    matches!(
        (&statement[..index], statement.get(index + 1)),
        ([.., keyword, open], Some(close))
            if keyword.is_word("IN") && open.is_symbol('(') && close.is_symbol(')')
    )
}

/// A SELECT of the elements of the list that is bound to the placeholder `number`.
pub fn select_list(number: usize) -> String {
    format!("SELECT +value FROM resq_list(?{number})")
}
