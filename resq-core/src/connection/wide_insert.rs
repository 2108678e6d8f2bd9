//! Turns an INSERT of one row into one of several, where that means the same and is faster.
//!
//! SQLite then opens the table once for all of them. But it also copies each page that such a
//! statement changes, to be able to undo it. That costs more than it saves unless the rows go
//! to the same pages, so the table must have no index, and any rowids must be in order.

use std::fmt::Write;
use std::sync::Arc;

use resq_base::definition::ROWID_NAMES;
use resq_base::lexer::{Token, TokenKind, tokens};
use resq_base::{StatementKind, quote_identifier};

use super::Connection;
use crate::deps::{Access, Source, TableName};
use crate::sqlite::{Argument, Keep, Statement, Value};

/// Keeps the statement far below SQLite's limit on placeholders.
const MOST_ARGUMENTS: usize = 100;

pub(crate) struct WideInsert {
    pub source: Source,
    arguments_each: usize,
    /// Which of a row's arguments is its rowid.
    rowid: Option<usize>,
}

impl WideInsert {
    pub(crate) const ROWS: usize = 32;
    /// Fewer rows would not repay the look at the table.
    pub(crate) const WORTHWHILE: usize = 4 * Self::ROWS;

    /// Whether the rows with these `arguments` are likely to lie together.
    pub(crate) fn suits(&self, arguments: &[Argument]) -> bool {
        let Some(rowid) = self.rowid else {
            return true;
        };
        let rowids = arguments.chunks(self.arguments_each);
        rowids.is_sorted_by_key(|row| match row[rowid] {
            Argument::One(Value::Integer(rowid)) => Some(rowid),
            _ => None,
        })
    }
}

impl Connection {
    /// The statement that does what [`WideInsert::ROWS`] runs of `source` would, if there is one.
    /// `source` must just have run: only then is what it has kept known to fit the schema.
    pub(crate) fn wide_form(
        &mut self,
        source: &Source,
        arguments_each: usize,
    ) -> Option<Arc<WideInsert>> {
        let prepared = (self.statements.get(&self.raw, &self.authorizer, source)).ok()?;
        prepared.cached.expire(&prepared.statement);
        if let Some(known) = &prepared.cached.wide {
            return known.clone();
        }
        let wide = self.widen(source, arguments_each).map(Arc::new);
        let prepared = (self.statements.get(&self.raw, &self.authorizer, source)).ok()?;
        prepared.cached.wide.insert(wide).clone()
    }

    fn widen(&self, source: &Source, arguments_each: usize) -> Option<WideInsert> {
        if source.kind() != StatementKind::Insert || arguments_each > MOST_ARGUMENTS {
            return None;
        }
        let insert = OneRow::parse(source.sql(), arguments_each)?;
        let prepare = || Statement::prepare(&self.raw, source.sql(), Keep::Briefly);
        let (prepared, accesses) = self.authorizer.observe(prepare);
        // A trigger or a foreign key would show here. Foreign keys are checked at a statement's
        // end, so a later row could mend an earlier one.
        let (Ok(_), [Access::Insert { table }]) = (prepared, &accesses[..]) else {
            return None;
        };
        let key = self.key_of_unindexed(table).ok()?;
        Some(WideInsert {
            source: Source::RunTime(
                StatementKind::Insert,
                insert.repeated(arguments_each).into(),
            ),
            arguments_each,
            rowid: insert.rowid_argument(key),
        })
    }

    /// The position and name of the table's INTEGER PRIMARY KEY. Fails unless it is an ordinary
    /// table with no index. The catalog is not asked, since it must not see uncommitted DDL.
    fn key_of_unindexed(&self, table: &TableName) -> rusqlite::Result<Option<(u16, String)>> {
        let schema = table.schema.as_deref().unwrap_or("main");
        let sql = format!(
            "SELECT key.cid, key.name
             FROM {}.sqlite_schema AS object LEFT JOIN pragma_table_info(?1, ?2) AS key ON key.pk
             WHERE object.name = ?1 COLLATE NOCASE AND object.rootpage > 0
               AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?2))",
            quote_identifier(schema)
        );
        let mut query = self.raw.prepare_cached(&sql)?;
        query.query_row((&table.name, schema), |row| {
            Ok(row.get::<_, Option<_>>(0)?.zip(row.get(1)?))
        })
    }
}

/// `INSERT … VALUES (…)` with only literals and numbered or bare placeholders, and nothing after.
struct OneRow<'a> {
    /// The text up to the values.
    head: &'a str,
    columns: Vec<String>,
    values: Vec<Term<'a>>,
}

#[derive(Clone, Copy)]
enum Term<'a> {
    Literal(&'a str),
    /// Counted from one.
    Placeholder(usize),
}

impl<'a> OneRow<'a> {
    fn parse(sql: &'a str, arguments: usize) -> Option<Self> {
        let all: Vec<_> = tokens(sql).filter(|token| !token.is_symbol(';')).collect();
        let (head, rest) = all.split_at(all.iter().position(|token| token.is_word("VALUES"))?);
        let [_, open, list @ .., close] = rest else {
            return None;
        };
        let has_query = (head.iter()).any(|token| token.is_word("WITH") || token.is_word("SELECT"));
        if has_query || !open.is_symbol('(') || !close.is_symbol(')') {
            return None;
        }
        let mut highest = 0;
        let term = |term: &[Token<'a>]| {
            let [token] = term else { return None };
            match token.kind {
                TokenKind::Placeholder => {
                    let number = match token.text.strip_prefix('?')? {
                        "" => highest + 1,
                        digits => digits.parse().ok().filter(|number| *number > 0)?,
                    };
                    highest = highest.max(number);
                    Some(Term::Placeholder(number))
                }
                TokenKind::Number | TokenKind::Text | TokenKind::Blob => {
                    Some(Term::Literal(token.text))
                }
                _ => token.is_word("NULL").then_some(Term::Literal(token.text)),
            }
        };
        let terms = list.split(|token| token.is_symbol(','));
        let values = terms.map(term).collect::<Option<_>>()?;
        let columns = head.iter().skip_while(|token| !token.is_symbol('('));
        (highest == arguments).then(|| Self {
            head: &sql[..open.start],
            columns: (columns.filter(|token| token.kind != TokenKind::Symbol))
                .map(Token::unquoted)
                .collect(),
            values,
        })
    }

    fn repeated(&self, arguments_each: usize) -> String {
        let mut sql = self.head.to_owned();
        for row in 0..WideInsert::ROWS {
            sql += if row == 0 { "(" } else { ", (" };
            for (index, term) in self.values.iter().enumerate() {
                sql += if index == 0 { "" } else { ", " };
                match term {
                    Term::Literal(text) => sql += text,
                    Term::Placeholder(number) => {
                        _ = write!(sql, "?{}", row * arguments_each + number);
                    }
                }
            }
            sql += ")";
        }
        sql
    }

    fn rowid_argument(&self, key: Option<(u16, String)>) -> Option<usize> {
        let (position, name) = key.unzip();
        let is_rowid = |column: &String| {
            let mut names = ROWID_NAMES.into_iter().chain(name.as_deref());
            names.any(|name| name.eq_ignore_ascii_case(column))
        };
        let position = match &self.columns[..] {
            [] => position?.into(),
            columns => columns.iter().position(is_rowid)?,
        };
        match self.values.get(position)? {
            Term::Placeholder(number) => Some(number - 1),
            Term::Literal(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widen(sql: &str, arguments: usize) -> Option<WideInsert> {
        let connection = Connection::in_memory();
        let schema = "PRAGMA foreign_keys = ON;
            CREATE TABLE plain (a, id INTEGER PRIMARY KEY);
            CREATE TABLE indexed (a UNIQUE);
            CREATE TABLE keyed (a PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE tree (id INTEGER PRIMARY KEY, parent REFERENCES tree);
            CREATE TABLE audited (a);
            CREATE TRIGGER audit AFTER INSERT ON audited BEGIN DELETE FROM plain; END;
            CREATE VIRTUAL TABLE search USING fts5(a);";
        connection.raw.execute_batch(schema).unwrap();
        connection.widen(&Source::run_time(sql), arguments)
    }

    #[test]
    fn each_row_gets_its_own_placeholders() {
        let wide = widen("INSERT OR IGNORE INTO plain (id, a) VALUES (?2, ?1);", 2).unwrap();
        let sql = wide.source.sql();
        assert!(sql.starts_with("INSERT OR IGNORE INTO plain (id, a) VALUES (?2, ?1), (?4, ?3), "));
        assert!(sql.ends_with(", (?64, ?63)"));
        let wide = widen("INSERT INTO plain VALUES ('?, (', ?) -- last", 1).unwrap();
        assert!(wide.source.sql().ends_with("('?, (', ?32)"));
    }

    #[test]
    fn scattered_rowids_do_not_suit() {
        let wide = widen("INSERT INTO plain VALUES (?, ?)", 2).unwrap();
        let suits = |values: [i64; 4]| wide.suits(&values.map(Value::Integer).map(Argument::One));
        assert!(suits([9, 1, 8, 2]));
        assert!(!suits([1, 9, 2, 8]));
    }

    #[test]
    fn anything_but_a_plain_row_for_a_plain_table_is_left_alone() {
        for sql in [
            "INSERT INTO indexed VALUES (?)",
            "INSERT INTO keyed VALUES (?)",
            "INSERT INTO tree (parent) VALUES (?)",
            "INSERT INTO audited VALUES (?)",
            "INSERT INTO search VALUES (?)",
            "INSERT INTO plain (a) VALUES (? + 1)",
            "INSERT INTO plain (a) VALUES (?), (1)",
            "INSERT INTO plain (a) VALUES (?) RETURNING (1)",
            "INSERT INTO plain (a) VALUES (?) ON CONFLICT DO NOTHING",
            "INSERT INTO plain (a) SELECT 1 UNION VALUES (?)",
            "INSERT INTO plain (a) VALUES (1)",
            "INSERT INTO plain DEFAULT VALUES",
        ] {
            assert!(widen(sql, 1).is_none(), "{sql}");
        }
    }
}
