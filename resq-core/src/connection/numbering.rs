//! Notices run-time SQL that counts on `$2` being the second argument.

use resq_base::lexer::{TokenKind, tokens};

use crate::error::shortened;

/// To SQLite, `$2` is a name like `$id`, and takes the next free number where it first appears.
/// Programs may rely on that, so it is kept.
pub(super) fn warn_of_dollar_numbers(sql: &str) {
    if let Some((written, number)) = first_misnumbered(sql) {
        tracing::warn!(
            target: "resq",
            sql = %shortened(sql),
            "`${written}` takes argument {number}, since `sql`, unlike `query!`, numbers `$N` in the \
             order in which they appear; write `?{written}` and `?{number}` in place of `${written}` \
             and `${number}`"
        );
    }
}

/// The first `$N` that SQLite gives another number than N: N, and that number.
fn first_misnumbered(sql: &str) -> Option<(usize, usize)> {
    if !sql.contains('$') {
        return None;
    }
    let (mut highest, mut names) = (0, Vec::new());
    for token in tokens(sql).filter(|token| token.kind == TokenKind::Placeholder) {
        let written = token.text.get(1..)?.parse::<usize>().ok();
        if token.text.starts_with('?') {
            highest = highest.max(written.unwrap_or(highest + 1));
        } else if !names.contains(&token.text) {
            names.push(token.text);
            highest += 1;
            if let Some(written) = written.filter(|n| token.text.starts_with('$') && *n != highest)
            {
                return Some((written, highest));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::first_misnumbered;

    #[test]
    fn only_a_number_that_sqlite_would_not_give_is_reported() {
        assert_eq!(first_misnumbered("SET a = $2 WHERE b = $1"), Some((2, 1)));
        assert_eq!(first_misnumbered("SELECT ?, $1"), Some((1, 2)));
        assert_eq!(first_misnumbered("SELECT $1, $3"), Some((3, 2)));
        assert_eq!(first_misnumbered("SELECT $1, $2, $1, :a, $4"), None);
        assert_eq!(first_misnumbered("SELECT ?2, ?1, '$9', $name"), None);
    }
}
