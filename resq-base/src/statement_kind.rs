//! Tells from its text alone where a statement must run.

use crate::lexer::tokens;

/// What a statement does, as far as the choice of a connection goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatementKind {
    /// SELECT, VALUES or EXPLAIN: any reader can run it.
    Read,
    /// INSERT or REPLACE.
    Insert,
    /// UPDATE or DELETE.
    Modify,
    /// PRAGMA, which may act when it is prepared and so is never kept.
    Pragma,
    /// DDL, VACUUM and the rest: it runs on the writer, in a commit of its own.
    Other,
}

impl StatementKind {
    /// The kind of the first statement in `sql`.
    pub fn of(sql: &str) -> Self {
        let mut rest = tokens(sql).skip_while(|token| token.is_symbol(';'));
        let Some(first) = rest.next() else {
            return Self::Other;
        };
        let is = |keywords: &[&str]| keywords.iter().any(|keyword| first.is_word(keyword));
        if is(&["SELECT", "VALUES", "EXPLAIN"]) {
            Self::Read
        } else if is(&["INSERT", "REPLACE"]) {
            Self::Insert
        } else if is(&["UPDATE", "DELETE"]) {
            Self::Modify
        } else if is(&["PRAGMA"]) {
            Self::Pragma
        } else if is(&["WITH"]) {
            // These three words are reserved, so the first of them starts the write.
            let write = rest.find(|t| ["INTO", "UPDATE", "DELETE"].iter().any(|w| t.is_word(w)));
            match write {
                Some(token) if token.is_word("INTO") => Self::Insert,
                Some(_) => Self::Modify,
                None => Self::Read,
            }
        } else {
            Self::Other
        }
    }

    /// Whether it is an INSERT, UPDATE or DELETE.
    pub fn changes_rows(self) -> bool {
        matches!(self, Self::Insert | Self::Modify)
    }
}

#[cfg(test)]
mod tests {
    use super::StatementKind::{self, *};

    #[test]
    fn a_with_clause_does_not_hide_a_write() {
        for (sql, kind) in [
            ("/* delete */ select 1", Read),
            ("WITH a AS (SELECT replace('update', 1, 2)) SELECT 1", Read),
            ("WITH a AS (SELECT 1) REPLACE INTO t SELECT 1", Insert),
            ("WITH a AS (SELECT 1) DELETE FROM t", Modify),
            ("pragma user_version", Pragma),
            ("CREATE TABLE t AS SELECT 1", Other),
        ] {
            assert_eq!(StatementKind::of(sql), kind, "{sql}");
        }
    }
}
