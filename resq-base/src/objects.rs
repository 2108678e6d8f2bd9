//! The `CREATE` statements of a schema, and whether two of them say the same.

use rusqlite::Connection;

pub use crate::definition::Object;
use crate::definition::clauses;
use crate::lexer::{Token, TokenKind, tokens};
use crate::migrate::is_bookkeeping;

/// SQL without what makes no difference: white space, comments, quotes and the case of names.
pub type Spelling = Vec<String>;

/// The parts of a `CREATE TABLE`.
#[derive(Debug, PartialEq, Eq)]
pub struct TableParts {
    /// Its columns, in order.
    pub columns: Vec<ColumnPart>,
    /// Its table constraints, sorted.
    pub constraints: Vec<Clause>,
    /// Such as `STRICT`, sorted.
    pub options: Spelling,
}

/// One column of a `CREATE TABLE`.
#[derive(Debug, PartialEq, Eq)]
pub struct ColumnPart {
    /// Its name, in the case it was declared in.
    pub name: String,
    /// Whether it says NOT NULL, wherever that stands.
    pub not_null: bool,
    /// Its definition. The spelling leaves out the name and NOT NULL.
    pub clause: Clause,
}

/// A piece of a `CREATE TABLE`, which compares by its spelling.
#[derive(Debug, Eq)]
pub struct Clause {
    /// As it was written.
    pub sql: String,
    /// What it says.
    pub spelling: Spelling,
}

impl PartialEq for Clause {
    fn eq(&self, other: &Self) -> bool {
        self.spelling == other.spelling
    }
}

/// The program's objects in the main database: tables first, then indexes, views and triggers,
/// each in the order of their creation. What SQLite and migration tools keep is left out.
pub fn objects(connection: &Connection) -> rusqlite::Result<Vec<Object>> {
    let mut statement = connection.prepare(
        "SELECT type, name, tbl_name, sql FROM main.sqlite_schema
         WHERE sql NOT NULL AND tbl_name NOT IN (
             SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'shadow')
         ORDER BY instr('table index view trigger', type), rowid",
    )?;
    let mut all =
        (statement.query_map([], Object::from_row)?).collect::<rusqlite::Result<Vec<_>>>()?;
    // dbmate's name for its history is plain enough for a program to have taken it too.
    let is_programs = |object: &Object| {
        object.name == "schema_migrations"
            && object
                .parts()
                .is_some_and(|p| p.column("version").is_none())
    };
    let has_namesake = all.iter().any(is_programs);
    all.retain(|o| !is_bookkeeping(&o.table) || (has_namesake && o.table == "schema_migrations"));
    Ok(all)
}

impl Object {
    /// The object among `all` that has its kind and name.
    pub fn namesake<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        (all.iter())
            .find(|other| other.kind == self.kind && other.name.eq_ignore_ascii_case(&self.name))
    }

    /// Whether `other`, its namesake, is defined in the same way.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self.parts(), other.parts()) {
            (Some(own), Some(others)) => own == others,
            _ => spelling(tokens(&self.sql)) == spelling(tokens(&other.sql)),
        }
    }

    /// Its statement from the end of its name.
    pub fn after_name(&self) -> &str {
        let mut rest = tokens(&self.sql).skip_while(|token| !token.is_word(&self.kind));
        &self.sql[rest.nth(1).map_or(0, |name| name.range().end)..]
    }

    /// Its parts, if it is an ordinary table.
    pub fn parts(&self) -> Option<TableParts> {
        tokens(&self.sql)
            .nth(1)
            .filter(|word| word.is_word("TABLE"))?;
        let after_list = tokens(&self.sql)
            .filter(|token| token.is_symbol(')'))
            .last()?;
        let options = tokens(&self.sql[after_list.range().end..]).filter(|t| !t.is_symbol(','));
        let mut parts = TableParts {
            columns: Vec::new(),
            constraints: Vec::new(),
            options: spelling(options),
        };
        for mut words in clauses(&self.sql) {
            let (first, last) = (*words.first()?, *words.last()?);
            let sql = self.sql[first.start..last.range().end].to_owned();
            let is_constraint = ["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"]
                .iter()
                .any(|keyword| first.is_word(keyword));
            if is_constraint {
                let spelling = spelling(words);
                parts.constraints.push(Clause { sql, spelling });
                continue;
            }
            let not_null = remove_not_null(&mut words);
            let spelling = spelling(words.into_iter().skip(1));
            parts.columns.push(ColumnPart {
                name: first.unquoted(),
                not_null,
                clause: Clause { sql, spelling },
            });
        }
        parts
            .constraints
            .sort_by(|a, b| a.spelling.cmp(&b.spelling));
        parts.options.sort();
        Some(parts)
    }
}

impl TableParts {
    /// The column called `name`, in any letter case.
    pub fn column(&self, name: &str) -> Option<&ColumnPart> {
        (self.columns.iter()).find(|column| column.name.eq_ignore_ascii_case(name))
    }
}

/// Takes the constraint NOT NULL out of a column's definition, and says whether it was there.
fn remove_not_null(words: &mut Vec<Token<'_>>) -> bool {
    let mut depth = 0;
    let found = words.windows(2).position(|pair| {
        depth += i32::from(pair[0].is_symbol('(')) - i32::from(pair[0].is_symbol(')'));
        depth == 0 && pair[0].is_word("NOT") && pair[1].is_word("NULL")
    });
    found.map(|at| words.drain(at..at + 2)).is_some()
}

fn spelling<'a>(words: impl IntoIterator<Item = Token<'a>>) -> Spelling {
    let mut is_default = false;
    let spell = |token: Token<'_>| {
        // After DEFAULT, a name in quotes is a string.
        let follows_default = std::mem::replace(&mut is_default, token.is_word("DEFAULT"));
        match token.kind {
            TokenKind::QuotedName if follows_default => crate::quote_text(&token.unquoted()),
            TokenKind::Text => token.text.to_owned(),
            _ => token.unquoted().to_ascii_lowercase(),
        }
    };
    words.into_iter().map(spell).collect()
}
