//! Runs many repeats of an INSERT of one row as one `INSERT … SELECT`, where that means the same.
//!
//! SQLite then opens the table and its indexes once. The attempt is a bet that no row breaks a
//! constraint. If one does, all are undone, and the caller runs them singly.

use std::fmt::Write;

use resq_base::StatementKind;
use resq_base::lexer::{Token, TokenKind, tokens};
use rusqlite::ffi;

use super::prepared::Prepared;
use super::{Connection, Done};
use crate::deps::Source;
use crate::error::{Error, Result};
use crate::sqlite::{Bindings, BoundRows, Keep, Unpacker};

/// Fewer rows would not repay the compiling of a second statement.
const FEWEST_ROWS: usize = 64;

impl Connection {
    /// Does what `times` runs of `source` would, each with its share of `arguments`, or none of it.
    /// `None` says that nothing was written, and that they must run one by one.
    pub(crate) fn insert_at_once(
        &mut self,
        source: &Source,
        mut arguments: Unpacker<'_>,
        times: usize,
    ) -> Option<Result<Done>> {
        if source.kind() != StatementKind::Insert || times < FEWEST_ROWS {
            return None;
        }
        let width = arguments.len() / times;
        let bulk = Source::RunTime(
            StatementKind::Insert,
            bulk_form(source.sql(), width)?.into(),
        );
        self.update_triggers();
        // The rewriting is right only for a statement that SQLite accepts.
        (self.statements.get(&self.raw, &self.authorizer, source)).ok()?;
        self.vet(&bulk).ok()?.then_some(())?;
        let insert = |connection: &mut Self, arguments| {
            let rows = BoundRows::new(arguments, width);
            connection.run(&bulk, Bindings::Rows(&rows), None)
        };
        // Alone, it is its own transaction. Inside one, SQLite copies each page that it changes.
        let result = match self.raw.is_autocommit() {
            true => insert(self, arguments),
            false => self.atomically(|connection| {
                // `changes()` may be asked next, and counts the last statement.
                let done = insert(connection, arguments.split_off_first(width * (times - 1)))?;
                Ok(done.followed_by(insert(connection, arguments)?))
            }),
        };
        match result {
            Err(error) if may_differ_singly(&error) => None,
            result => Some(result.map_err(|error| error.without_sql().in_sql(source.sql()))),
        }
    }

    /// Prepares `bulk`, and decides whether it may run. The verdict ends with that compilation.
    fn vet(&mut self, bulk: &Source) -> Result<bool> {
        let (raw, authorizer) = (&self.raw, &self.authorizer);
        let prepared = self.statements.get(raw, authorizer, bulk)?;
        if let Some(verdict) = prepared.traits.may_take_rows
            && prepared.statement.recompilations() == 0
        {
            return Ok(verdict);
        }
        // Compiled together, the statement and its listing are of the same schema.
        *prepared = Prepared::only(raw, authorizer, bulk, Keep::Long)?;
        let verdict = self.treats_rows_singly(bulk.sql())?;
        let prepared = self.statements.get(&self.raw, &self.authorizer, bulk)?;
        Ok(*prepared.traits.may_take_rows.insert(verdict))
    }

    /// Whether each row of the INSERT fares as it would in a statement of its own.
    fn treats_rows_singly(&self, insert: &str) -> Result<bool> {
        let (mut runs_other_code, mut breaks_key, mut mends_key) = (false, false, false);
        let note = |instruction: &rusqlite::Row<'_>| {
            match (
                &*instruction.get::<_, String>("opcode")?,
                instruction.get("p2")?,
            ) {
                // A trigger, the action of a foreign key, or a virtual table.
                ("Program" | "VUpdate", _) => runs_other_code = true,
                // Unlike a `PureFunc`, it may read the statement's time, or count its calls.
                ("Function", _) => runs_other_code = true,
                ("FkCounter", 1_i64) => breaks_key = true,
                ("FkCounter", _) => mends_key = true,
                _ => {}
            }
            Ok(())
        };
        // Unobserved, it would count as a write that an SQL function had made.
        let (explained, _) = self
            .authorizer
            .observe(|| self.explain("EXPLAIN", insert, note));
        // Foreign keys are judged by a count at the statement's end, in which rows could cancel out.
        explained.map(|()| !(runs_other_code || (breaks_key && mends_key)))
    }
}

/// Whether the failure is of a row or of the bulk form, and not of the file or its lock.
fn may_differ_singly(error: &Error) -> bool {
    const OF_A_STATEMENT: [i32; 4] = [
        ffi::SQLITE_CONSTRAINT,
        ffi::SQLITE_ERROR,
        ffi::SQLITE_MISMATCH,
        ffi::SQLITE_TOOBIG,
    ];
    (error.sqlite_code()).is_some_and(|code| OF_A_STATEMENT.contains(&(code & 0xff)))
}

/// Rewrites `INSERT … VALUES (…)`, if it has only literals and `width` numbered or bare
/// placeholders, and nothing after them.
fn bulk_form(sql: &str, width: usize) -> Option<String> {
    let all: Vec<_> = tokens(sql).filter(|token| !token.is_symbol(';')).collect();
    let (verb, rest) = all.split_at(all.iter().position(|token| token.is_word("INTO"))?);
    let (target, rest) = rest.split_at(rest.iter().position(|token| token.is_word("VALUES"))?);
    let [values, open, terms @ .., close] = rest else {
        return None;
    };
    let has_query = (verb.iter().chain(target)).any(|t| t.is_word("WITH") || t.is_word("SELECT"));
    if has_query || !open.is_symbol('(') || !close.is_symbol(')') {
        return None;
    }
    // ABORT overrides the table's own rules, of which FAIL would keep the earlier rows.
    let is_stated = |rule: &&str| verb.iter().any(|token| token.is_word(rule));
    let rule = ["IGNORE", "REPLACE"]
        .into_iter()
        .find(is_stated)
        .unwrap_or("ABORT");
    let mut bulk = format!(
        "INSERT OR {rule} {}SELECT ",
        &sql[target[0].start..values.start]
    );
    let mut highest = 0;
    for term in terms.split(|token| token.is_symbol(',')) {
        match term {
            [token] if token.kind == TokenKind::Placeholder => {
                let number = match token.text.strip_prefix('?')? {
                    "" => highest + 1,
                    digits => digits.parse().ok().filter(|number| *number > 0)?,
                };
                highest = highest.max(number);
                _ = write!(bulk, "c{number},");
            }
            [token] if is_literal(token) => _ = write!(bulk, "{},", token.text),
            _ => return None,
        }
    }
    bulk.pop();
    let fits = highest == width && (1..=BoundRows::MOST_COLUMNS).contains(&width);
    fits.then(|| bulk + " FROM resq_rows(?1)")
}

fn is_literal(token: &Token<'_>) -> bool {
    matches!(
        token.kind,
        TokenKind::Number | TokenKind::Text | TokenKind::Blob
    ) || token.is_word("NULL")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sqlite::register_rows_function;

    #[test]
    fn each_placeholder_becomes_a_column() {
        assert_eq!(
            bulk_form("insert or ignore into t (b, a) VALUES (?2, ?1);", 2).unwrap(),
            "INSERT OR IGNORE into t (b, a) SELECT c2,c1 FROM resq_rows(?1)"
        );
        assert_eq!(
            bulk_form("INSERT OR FAIL INTO t VALUES ('?, (', ?, NULL) -- last", 1).unwrap(),
            "INSERT OR ABORT INTO t SELECT '?, (',c1,NULL FROM resq_rows(?1)"
        );
    }

    #[test]
    fn anything_but_one_plain_row_is_left_alone() {
        for sql in [
            "INSERT INTO t VALUES (? + 1)",
            "INSERT INTO t VALUES (?), (1)",
            "INSERT INTO t VALUES (?) RETURNING (1)",
            "INSERT INTO t VALUES (?) ON CONFLICT DO NOTHING",
            "INSERT INTO t SELECT 1 UNION VALUES (?)",
            "WITH c AS (SELECT 1) INSERT INTO t VALUES (?)",
            "INSERT INTO t VALUES (1)",
            "INSERT INTO t DEFAULT VALUES",
        ] {
            assert_eq!(bulk_form(sql, 1), None, "{sql}");
        }
    }

    #[test]
    fn rows_that_could_affect_each_other_run_singly() {
        let mut connection = Connection::in_memory();
        register_rows_function(&connection.raw).unwrap();
        let schema = "PRAGMA foreign_keys = ON;
            CREATE TABLE indexed (a UNIQUE CHECK (length(a) > 0));
            CREATE TABLE keyed (a PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE root (a PRIMARY KEY);
            CREATE TABLE branch (a PRIMARY KEY REFERENCES root);
            CREATE TABLE leaf (a REFERENCES branch);
            CREATE TABLE tree (id INTEGER PRIMARY KEY, a REFERENCES tree);
            CREATE TABLE counting (a, b DEFAULT (changes()));
            CREATE TABLE stamped (a, b DEFAULT CURRENT_TIMESTAMP);
            CREATE TABLE audited (a);
            CREATE TRIGGER audit AFTER INSERT ON audited BEGIN DELETE FROM keyed; END;
            CREATE VIRTUAL TABLE search USING fts5(a);";
        connection.raw.execute_batch(schema).unwrap();
        let mut is_at_once = |verb: &str, table: &str| {
            let bulk = bulk_form(&format!("{verb} INTO {table} (a) VALUES (?)"), 1).unwrap();
            connection.vet(&Source::run_time(&bulk)).unwrap()
        };
        for table in ["indexed", "keyed", "root", "leaf"] {
            assert!(is_at_once("INSERT", table), "{table}");
        }
        for table in ["branch", "tree", "counting", "stamped", "audited", "search"] {
            assert!(!is_at_once("INSERT", table), "{table}");
        }
        assert!(is_at_once("REPLACE", "indexed"));
        assert!(!is_at_once("REPLACE", "root"));
    }
}
