//! The limits that SQLite's errors leave out.

/// How each message starts, and the limit that it is about in the bundled SQLite.
const LIMITS: &[(&str, &str)] = &[
    (
        "too many SQL variables",
        "a statement takes at most 32,766 placeholders, but a list is one",
    ),
    (
        "string or blob too big",
        "a value or a row holds at most 1,000,000,000 bytes",
    ),
    (
        "statement too long",
        "a statement holds at most 1,000,000,000 bytes",
    ),
    ("too many columns", "the limit is 2,000"),
    ("too many terms in ORDER BY", "the limit is 2,000"),
    ("too many terms in GROUP BY", "the limit is 2,000"),
    ("too many terms in compound SELECT", "the limit is 500"),
    ("too many arguments on function", "the limit is 1,000"),
    ("too many levels of trigger recursion", "the limit is 1,000"),
    (
        "LIKE or GLOB pattern too complex",
        "a pattern holds at most 50,000 bytes",
    ),
    ("JSON nested too deep", "the limit is 1,000 levels"),
    (
        "Recursion limit",
        "the parser holds at most 2,500 open parentheses and clauses",
    ),
];

/// SQLite's `message`, followed by the limit if it is about one.
pub fn with_limit(message: &str) -> String {
    match LIMITS.iter().find(|(start, _)| message.starts_with(start)) {
        Some((_, limit)) => format!("{message}; {limit}"),
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;
    use rusqlite::limits::Limit::*;

    use super::with_limit;

    #[test]
    fn each_stated_limit_is_that_of_sqlite() {
        let connection = Connection::open_in_memory().unwrap();
        let many = |item: &str, separator| vec![item; 40_000].join(separator);
        let cases = [
            (
                SQLITE_LIMIT_VARIABLE_NUMBER,
                format!("SELECT 1 IN ({})", many("?", ",")),
            ),
            (SQLITE_LIMIT_LENGTH, "SELECT zeroblob(2e9)".to_owned()),
            (SQLITE_LIMIT_COLUMN, format!("SELECT {}", many("1", ","))),
            (
                SQLITE_LIMIT_COLUMN,
                format!("SELECT 1 ORDER BY {}", many("1", ",")),
            ),
            (
                SQLITE_LIMIT_COMPOUND_SELECT,
                vec!["SELECT 1"; 501].join(" UNION "),
            ),
            (
                SQLITE_LIMIT_FUNCTION_ARG,
                format!("SELECT max({})", many("1", ",")),
            ),
            (
                SQLITE_LIMIT_LIKE_PATTERN_LENGTH,
                format!("SELECT 'a' LIKE '{}'", many("a", "b")),
            ),
        ];
        for (limit, sql) in cases {
            let error = connection.query_row(&sql, [], |_| Ok(())).unwrap_err();
            let message = match error {
                rusqlite::Error::SqlInputError { msg, .. } => msg,
                error => error.to_string(),
            };
            let stated = with_limit(&message).replace(',', "");
            let limit = connection.limit(limit).unwrap();
            assert!(stated.contains(&format!(" {limit}")), "{limit}: {stated}");
        }
    }
}
