//! Rewords SQLite's errors to say where the mistake is and what to do.

use std::ops::Range;

use resq_base::OddSpace;
use resq_base::lexer::{Token, TokenKind};

use super::foreign_functions::equivalent;
use super::prepare::Judge;
use crate::diagnostic::{did_you_mean, one_of, shorten};
use crate::schema::catalog::{columns_of, function_names, table_names};
use crate::template::wide_subquery;

/// Keywords that are often misspelt, or taken for free names.
const KEYWORDS: &[&str] = &[
    "BETWEEN",
    "CASE",
    "CHECK",
    "DEFAULT",
    "DELETE",
    "DISTINCT",
    "ELSE",
    "EXISTS",
    "FROM",
    "GROUP",
    "HAVING",
    "INDEX",
    "INSERT",
    "INTO",
    "JOIN",
    "LIMIT",
    "ORDER",
    "PRIMARY",
    "REFERENCES",
    "RETURNING",
    "SELECT",
    "TABLE",
    "THEN",
    "TRANSACTION",
    "UNION",
    "UNIQUE",
    "UPDATE",
    "VALUES",
    "WHEN",
    "WHERE",
];
/// Words that come just before the name of a table.
const BEFORE_TABLE: [&str; 4] = ["FROM", "INTO", "JOIN", "UPDATE"];

/// A message, and the bytes of the SQL that it is about.
pub(super) type Explanation = (String, Range<usize>);

/// Why SQLite did not prepare a statement.
pub(super) struct Refusal<'a> {
    pub(super) judge: Judge<'a>,
    pub(super) message: &'a str,
    pub(super) sql: &'a str,
    /// Those of `sql`. Never empty.
    pub(super) tokens: &'a [Token<'a>],
    /// It can also be an offset into the text of a view or a trigger.
    pub(super) offset: Option<usize>,
}

/// A table of the schema, as the statement mentions it.
struct Mention {
    table: String,
    /// Its alias, or else its name.
    qualifier: String,
    columns: Vec<String>,
}

impl Mention {
    fn has(&self, column: &str) -> bool {
        (self.columns.iter()).any(|name| name.eq_ignore_ascii_case(column))
    }
}

impl Refusal<'_> {
    pub(super) fn explain(&self) -> Explanation {
        let after = |prefix| self.message.strip_prefix(prefix);
        if let Some(odd) = OddSpace::all(self.sql).next() {
            (format!("{odd}; replace it with a plain space"), odd.range)
        } else if let Some(explanation) = self.bad_alias() {
            explanation
        } else if let Some(name) = after("no such table: ") {
            self.unknown_table(name)
        } else if let Some(name) = after("no such column: ") {
            self.unknown_column(name)
        } else if let Some((table, column)) =
            after("table ").and_then(|rest| rest.split_once(" has no column named "))
        {
            (self.not_in(column, &[table]), self.find(column))
        } else if let Some(name) = after("ambiguous column name: ") {
            self.ambiguous_column(name)
        } else if let Some(name) = after("no such function: ") {
            self.unknown_function(name)
        } else if let Some(name) = after("no such collation sequence: ") {
            let way_out = "if the program registers it, list it under `collations` in resq.toml";
            (format!("no collation `{name}`; {way_out}"), self.find(name))
        } else if let Some(index) = self.pointed_at().filter(|_| after("near ").is_some()) {
            self.syntax_error(index)
        } else if let Some(explanation) = self.subquery_for_children() {
            explanation
        } else if self.message == "incomplete input" {
            let end = self.tokens[self.tokens.len() - 1].range();
            ("the statement ends too early".to_owned(), end)
        } else {
            let token = self.tokens[self.pointed_at().unwrap_or(0)];
            let message = match after("unrecognized token: ") {
                Some(_) if token.kind != TokenKind::Number && token.text.len() > 1 => {
                    "this quote is never closed, or holds what it cannot".to_owned()
                }
                Some(_) => format!("`{}` means nothing in SQL", shorten(token.text)),
                None => resq_base::with_limit(self.message),
            };
            (message, token.range())
        }
    }

    fn subquery_for_children(&self) -> Option<Explanation> {
        let rest = self.message.strip_prefix("sub-select returns ")?;
        let width = rest.strip_suffix(" columns - expected 1")?.parse().ok()?;
        let start = wide_subquery(self.sql, self.tokens, width)?;
        let message = format!(
            "a subquery in parentheses gives one value, but this selects {width} columns; for a \
             list of its rows, put it in braces: `{{SELECT ...}} AS name`"
        );
        Some((message, start..start + 1))
    }

    fn unknown_table(&self, name: &str) -> Explanation {
        let name = name.strip_prefix("main.").unwrap_or(name);
        if let Some((database, _)) = name.split_once('.')
            && !self.tokens.iter().any(|token| token.unquoted() == name)
        {
            let message = format!(
                "no table `{name}`; for a table of an attached database, put `ATTACH ':memory:' AS \
                 {database}` and `CREATE TABLE {name} (...)` in the schema's `sql_file`"
            );
            return (message, self.find(name));
        }
        let mut known = table_names(self.judge.connection);
        known.retain(|table| !table.starts_with("sqlite_") && !table.starts_with("_resq"));
        let way_out = if self.judge.project.is_absent() {
            "this crate has no schema yet: create `migrations/0001_name.sql` beside its \
             Cargo.toml, or name a schema in resq.toml"
                .to_owned()
        } else if !self
            .tokens
            .iter()
            .any(|token| token.unquoted().eq_ignore_ascii_case(name))
        {
            "a foreign key, a view or a trigger that this statement uses still refers to it; mend \
             that in a migration"
                .to_owned()
        } else {
            let local = (self.tokens.windows(3))
                .filter(|three| three[1].is_word("AS") && three[2].is_symbol('('))
                .map(|three| three[0].unquoted());
            did_you_mean(name, known.iter().cloned().chain(local)).unwrap_or_else(|| {
                match known.as_slice() {
                    [] => "create it in a migration".to_owned(),
                    known => format!("create it in a migration, or use {}", one_of(known)),
                }
            })
        };
        (format!("no table `{name}`; {way_out}"), self.find(name))
    }

    fn unknown_column(&self, name: &str) -> Explanation {
        // SQLite may add advice of its own after a name in double quotes.
        let name = (name
            .strip_prefix('"')
            .and_then(|rest| rest.split_once("\" - ")))
        .map_or(name, |(name, _)| name);
        let range = self.find(name);
        let mentions = self.mentions();
        let is_double_quoted = |t: &Token<'_>| t.range() == range && t.text.starts_with('"');
        let is_string_like = self.tokens.iter().any(is_double_quoted);
        let is_returned =
            (self.tokens.iter()).any(|t| t.is_word("RETURNING") && t.start < range.start);
        let message = match name.rsplit_once('.').filter(|_| !is_string_like) {
            Some((_, column)) if is_returned && mentions.first().is_some_and(|m| m.has(column)) => {
                format!(
                    "no column `{name}`; RETURNING sees only the written table, and not by its alias: write `{column}`"
                )
            }
            Some((qualifier, column)) => self.not_in_qualifier(qualifier, column, &mentions),
            None if is_string_like && self.near_column(name, &mentions).is_none() => format!(
                "no column `{0}`; double quotes make a name, so for a string write '{0}'",
                shorten(name)
            ),
            None => {
                let tables: Vec<_> = mentions.iter().map(|m| m.table.as_str()).collect();
                self.not_in(name, &tables)
            }
        };
        (message, range)
    }

    fn not_in_qualifier(&self, qualifier: &str, column: &str, mentions: &[Mention]) -> String {
        let qualifier = qualifier.strip_prefix("main.").unwrap_or(qualifier);
        let is = |name: &str| name.eq_ignore_ascii_case(qualifier);
        if let Some(mention) = mentions.iter().find(|mention| is(&mention.qualifier)) {
            return self.not_in(column, &[&mention.table]);
        }
        let holders = mentions.iter().filter(|mention| mention.has(column));
        let spellings: Vec<_> = holders
            .map(|m| format!("{}.{column}", m.qualifier))
            .collect();
        let way_out = match spellings.as_slice() {
            [] => format!("check that FROM has a `{qualifier}` with this column"),
            spellings => format!("did you mean {}?", one_of(spellings)),
        };
        format!("no column `{qualifier}.{column}`; {way_out}")
    }

    fn near_column(&self, name: &str, mentions: &[Mention]) -> Option<String> {
        did_you_mean(name, mentions.iter().flat_map(|mention| &mention.columns))
    }

    /// Says that `column` is in none of `tables`.
    fn not_in(&self, column: &str, tables: &[&str]) -> String {
        let mut tables = tables.to_vec();
        tables.sort_unstable();
        tables.dedup();
        let columns_of = |table: &&str| columns_of(self.judge.connection, table);
        let columns: Vec<_> = tables.iter().flat_map(columns_of).collect();
        if columns.iter().any(|name| name.eq_ignore_ascii_case(column)) {
            return format!(
                "no column `{column}` can be seen from here; check the FROM of this part of the \
                 statement, and what its subqueries select"
            );
        }
        let aliases = (self.tokens.windows(2))
            .filter(|two| two[0].is_word("AS") && is_name(&two[1]))
            .map(|two| two[1].unquoted())
            .filter(|alias| !alias.eq_ignore_ascii_case(column));
        let suggestion = did_you_mean(column, columns.iter().cloned().chain(aliases));
        let way_out = suggestion.unwrap_or_else(|| match tables.len() {
            1 => format!("use {}", one_of(&columns)),
            _ => format!("for a Rust variable write `:{column}`"),
        });
        match tables.as_slice() {
            [] => format!("no column `{column}`; {way_out}"),
            tables => format!("no column `{column}` in {}; {way_out}", one_of(tables)),
        }
    }

    fn ambiguous_column(&self, name: &str) -> Explanation {
        let holders = self.mentions().into_iter().filter(|m| m.has(name));
        let mut spellings: Vec<_> = holders.map(|m| format!("{}.{name}", m.qualifier)).collect();
        spellings.dedup();
        let way_out = match spellings.len() {
            0 | 1 => "give each table its own alias, and put that before the column".to_owned(),
            _ => format!("write {}", one_of(&spellings)),
        };
        let message = format!("more than one table has a column `{name}`; {way_out}");
        (message, self.find(name))
    }

    fn unknown_function(&self, name: &str) -> Explanation {
        let declare = "if the program registers it, declare it under `[[functions]]` in resq.toml";
        let suggestion = match equivalent(name) {
            Some(equivalent) => Some(format!("in SQLite, write `{equivalent}`.")),
            None => did_you_mean(name, function_names(self.judge.connection)),
        };
        let way_out = match suggestion {
            Some(suggestion) => format!("{suggestion} Or, {declare}"),
            None => declare.to_owned(),
        };
        (format!("no function `{name}`; {way_out}"), self.find(name))
    }

    fn syntax_error(&self, index: usize) -> Explanation {
        let token = &self.tokens[index];
        let before = self.tokens[..index].last();
        let follows = |word: &str| before.is_some_and(|before| before.is_word(word));
        let is_keyword = |token: &Token<'_>| KEYWORDS.iter().any(|word| token.is_word(word));
        // A misspelt keyword is often read as an alias, and the next token takes the blame.
        let misspelt = [Some(token), before].into_iter().flatten().find_map(|t| {
            let is_candidate = t.kind == TokenKind::Word && t.text.len() > 3 && !is_keyword(t);
            let suggestion = did_you_mean(t.text, KEYWORDS).filter(|_| is_candidate)?;
            (!self.is_in_schema(t.text)).then_some((suggestion, t))
        });
        let (way_out, at) = if token.kind == TokenKind::Placeholder && follows("IN") {
            ("a list is written `IN (:name)`".to_owned(), token)
        } else if token.kind == TokenKind::Placeholder && BEFORE_TABLE.into_iter().any(follows) {
            (
                "a placeholder is a value, and cannot name a table".into(),
                token,
            )
        } else if token.is_word("DEFAULT")
            && before.is_some_and(|t| "(,=".chars().any(|c| t.is_symbol(c)))
        {
            let way_out =
                "SQLite has no DEFAULT value; an INSERT that leaves the column out gives it one";
            (way_out.into(), token)
        } else if token.is_word("DO") && self.tokens.iter().any(|t| t.is_word("SELECT")) {
            let way_out =
                "ON CONFLICT after a FROM is read as a join's ON; put `WHERE true` before it";
            (way_out.into(), token)
        } else if let Some(misspelt) = misspelt {
            misspelt
        } else if is_keyword(token) && self.is_in_schema(token.text) {
            let name = token.text;
            (format!("`{name}` is a keyword, so write \"{name}\""), token)
        } else if let Some(comma) = before.filter(|before| before.is_symbol(',')) {
            (
                "remove this comma, or add what should follow it".into(),
                comma,
            )
        } else {
            ("SQLite did not expect this here".to_owned(), token)
        };
        (format!("syntax error; {way_out}"), at.range())
    }

    /// Whether `name` is a table that the statement mentions, or a column of one.
    fn is_in_schema(&self, name: &str) -> bool {
        let mentions = self.mentions();
        (mentions.iter()).any(|m| m.table.eq_ignore_ascii_case(name) || m.has(name))
    }

    fn mentions(&self) -> Vec<Mention> {
        let tables = table_names(self.judge.connection);
        let mention = |(index, token): (usize, &Token<'_>)| {
            let name = is_name(token).then(|| token.unquoted())?;
            let table = tables.iter().find(|t| t.eq_ignore_ascii_case(&name))?;
            let alias = match &self.tokens[index + 1..] {
                [dot, ..] if dot.is_symbol('.') => return None,
                [keyword, alias, ..] if keyword.is_word("AS") => Some(alias),
                // A bare word may be the next keyword; an alias shows by qualifying a column.
                [alias, ..] => Some(alias).filter(|alias| self.qualifies(alias)),
                [] => None,
            };
            Some(Mention {
                table: table.clone(),
                qualifier: alias.map_or(name, Token::unquoted),
                columns: columns_of(self.judge.connection, table),
            })
        };
        self.tokens.iter().enumerate().filter_map(mention).collect()
    }

    fn qualifies(&self, name: &Token<'_>) -> bool {
        let mut pairs = self.tokens.windows(2);
        is_name(name)
            && pairs.any(|two| two[0].text.eq_ignore_ascii_case(name.text) && two[1].is_symbol('.'))
    }

    pub(super) fn pointed_at(&self) -> Option<usize> {
        (self.tokens.iter()).position(|token| Some(token.start) == self.offset)
    }

    /// Where `name`, which may be qualified, stands; or else the first token.
    fn find(&self, name: &str) -> Range<usize> {
        let spells = |index: usize| {
            let mut spelled = String::new();
            for token in self.tokens[index..].iter().take(5) {
                spelled.push_str(&token.unquoted());
                if spelled.eq_ignore_ascii_case(name) {
                    return Some(self.tokens[index].start..token.range().end);
                }
            }
            None
        };
        let anywhere = (0..self.tokens.len()).filter(|i| self.tokens[*i].kind != TokenKind::Text);
        let found = self
            .pointed_at()
            .into_iter()
            .chain(anywhere)
            .find_map(spells);
        found.unwrap_or_else(|| self.tokens[0].range())
    }
}

fn is_name(token: &Token<'_>) -> bool {
    matches!(token.kind, TokenKind::Word | TokenKind::QuotedName)
}
