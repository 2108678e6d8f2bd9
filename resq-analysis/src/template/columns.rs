//! Locates result columns in the user's text, and reads the overrides in their aliases.

use std::ops::Range;

use resq_base::lexer::{Token, TokenKind};
use resq_base::{StatementKind, quote_identifier};

use super::{Edit, Replacement, groups, is_any_word};
use crate::diagnostic::Diagnostic;
use crate::schema::Schema;

/// Reserved words that end a list of result columns.
const CLAUSES: &[&str] = &[
    "EXCEPT",
    "FROM",
    "GROUP",
    "HAVING",
    "INTERSECT",
    "LIMIT",
    "ORDER",
    "UNION",
    "WHERE",
];
/// Words after which a quoted name is an operand and not an alias.
const BEFORE_OPERAND: &[&str] = &[
    "AND", "COLLATE", "ESCAPE", "FROM", "GLOB", "IN", "IS", "LIKE", "MATCH", "NOT", "OR", "OVER",
    "REGEXP",
];

/// What the suffix of an alias such as `"n!: u32"` asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Override {
    /// The alias without its suffix.
    name: String,
    /// `Some(false)` for `!`, `Some(true)` for `?`.
    pub(crate) nullable: Option<bool>,
    /// The Rust type after `:`, as it is written.
    pub rust_type: Option<String>,
    /// Where the alias stands.
    pub range: Range<usize>,
}

impl Override {
    fn parse(alias: &Token<'_>) -> Option<Self> {
        let text = alias.unquoted();
        let (head, rust_type) = match text.split_once(':') {
            Some((head, ty)) => (head.trim_end(), Some(ty.trim().to_owned())),
            None => (text.as_str(), None),
        };
        let (name, nullable) = match head.strip_suffix(['!', '?']) {
            Some(name) => (name.trim_end(), Some(head.ends_with('?'))),
            None => (head, None),
        };
        (nullable.is_some() || rust_type.is_some()).then(|| Self {
            name: name.to_owned(),
            nullable,
            rust_type,
            range: alias.range(),
        })
    }
}

/// The text between two commas of a SELECT or RETURNING list.
struct Entry<'a> {
    range: Range<usize>,
    last: Token<'a>,
    /// What stands before a quoted alias, if that is one column.
    aliased_column: Option<Token<'a>>,
    overriding: Option<Override>,
}

impl<'a> Entry<'a> {
    fn new(tokens: &[Token<'a>]) -> Option<Self> {
        let (first, last) = (tokens.first()?, *tokens.last()?);
        let has_quoted_alias = match tokens {
            [.., before, _] if before.is_word("AS") => last.kind != TokenKind::Word,
            [.., before, _] => last.kind == TokenKind::QuotedName && ends_operand(before),
            _ => false,
        };
        let aliased_column = match tokens {
            [operand @ .., keyword, _] if keyword.is_word("AS") => lone_column(operand),
            [operand @ .., _] => lone_column(operand),
            [] => None,
        };
        Some(Self {
            aliased_column,
            range: first.start..last.range().end,
            last,
            overriding: has_quoted_alias.then(|| Override::parse(&last)).flatten(),
        })
    }

    fn is_star(&self) -> bool {
        self.last.is_symbol('*')
    }

    /// Its name, if it has an alias or is a plain column.
    fn name(&self) -> String {
        (self.overriding.as_ref()).map_or_else(|| self.last.unquoted(), |o| o.name.clone())
    }
}

fn lone_column<'a>(tokens: &[Token<'a>]) -> Option<Token<'a>> {
    match tokens {
        [column] => Some(*column),
        [_, dot, column] if dot.is_symbol('.') => Some(*column),
        _ => None,
    }
}

/// Whether the token at `index` is a whole term of the statement's own ORDER BY, where an alias
/// hides a column of the same name.
fn is_sort_term(statement: &[Token<'_>], index: usize) -> bool {
    let before = groups(&statement[..index]);
    let starts_term = (before.last())
        .is_some_and(|last| matches!(last, [token] if token.is_word("BY") || token.is_symbol(',')));
    let ends_term = (statement.get(index + 1)).is_none_or(|next| {
        next.is_symbol(',') || is_any_word(next, &["ASC", "COLLATE", "DESC", "LIMIT", "NULLS"])
    });
    starts_term && ends_term && before.iter().any(|group| group[0].is_word("ORDER"))
}

fn ends_operand(token: &Token<'_>) -> bool {
    match token.kind {
        TokenKind::Symbol => token.is_symbol(')'),
        _ => !is_any_word(token, BEFORE_OPERAND),
    }
}

/// Every SELECT and RETURNING list of a statement.
pub(crate) struct ResultLists<'a> {
    /// The list that names the statement's own columns.
    outermost: Vec<Entry<'a>>,
    others: Vec<Entry<'a>>,
}

impl<'a> ResultLists<'a> {
    pub(super) fn find(sql: &str, statement: &[Token<'a>]) -> Self {
        let keyword = match StatementKind::of(sql) {
            StatementKind::Read => "SELECT",
            _ => "RETURNING",
        };
        let (mut outermost, mut others) = (Vec::new(), Vec::new());
        let closers = closing_parentheses(statement);
        let mut nested_until = 0;
        for (index, token) in statement.iter().enumerate() {
            nested_until = closers[index].max(nested_until);
            if is_any_word(token, &["SELECT", "RETURNING"]) {
                let entries = entries(statement, &closers, index + 1);
                if index == nested_until && token.is_word(keyword) && outermost.is_empty() {
                    outermost = entries;
                } else {
                    others.extend(entries);
                }
            }
        }
        Self { outermost, others }
    }

    pub(super) fn all_columns(&self) -> impl Iterator<Item = Range<usize>> {
        (self.outermost.iter().chain(&self.others)).map(|entry| entry.range.clone())
    }

    /// Where each entry of the statement's own list stands.
    pub(super) fn outermost(&self) -> impl Iterator<Item = Range<usize>> {
        self.outermost.iter().map(|entry| entry.range.clone())
    }

    /// Edits that take the suffix off each override, and off each mention of the whole alias.
    pub(super) fn strip_overrides(
        &self,
        statement: &[Token<'_>],
        schema: &Schema,
    ) -> Result<Vec<Edit>, Diagnostic> {
        let mut edits: Vec<Edit> = Vec::new();
        for entry in &self.outermost {
            let Some(overriding) = &entry.overriding else {
                continue;
            };
            for (index, token) in statement.iter().enumerate() {
                let is_stripped =
                    *token == entry.last || self.mentions(entry, statement, index, schema)?;
                if is_stripped && edits.iter().all(|edit| edit.range != token.range()) {
                    let with = Replacement::Text(quote_identifier(&overriding.name));
                    edits.push(Edit {
                        range: token.range(),
                        with,
                    });
                }
            }
        }
        Ok(edits)
    }

    /// Whether the token at `index` means the alias of `entry`, and not a real column of that name.
    fn mentions(
        &self,
        entry: &Entry<'_>,
        statement: &[Token<'_>],
        index: usize,
        schema: &Schema,
    ) -> Result<bool, Diagnostic> {
        let (token, alias) = (&statement[index], &entry.last);
        let is_spelled_so = token.kind == TokenKind::QuotedName && token.text == alias.text;
        if !is_spelled_so || token.start < alias.start || statement[index - 1].is_symbol('.') {
            return Ok(false);
        }
        if is_sort_term(statement, index) {
            return Ok(true);
        }
        let is_column = |name: &str| {
            let mut tables = statement
                .iter()
                .filter_map(|token| schema.table(&token.unquoted()));
            let is_alias =
                |inner: &Entry<'_>| inner.overriding.is_some() && inner.last.unquoted() == name;
            tables.any(|table| table.column(name).is_some()) || self.others.iter().any(is_alias)
        };
        if is_column(&token.unquoted()) {
            return Ok(false);
        }
        let name = entry.name();
        let repeats_it =
            (entry.aliased_column).is_some_and(|own| own.unquoted().eq_ignore_ascii_case(&name));
        if is_column(&name) && !repeats_it {
            let message = format!(
                "without its suffix this could be the alias or the column `{name}`; repeat the \
                 expression here, or choose another alias"
            );
            return Err(Diagnostic::at(token.range(), message));
        }
        Ok(true)
    }

    /// The override of each of the columns that SQLite calls `names`.
    pub(crate) fn overrides(&self, names: &[String]) -> Result<Vec<Option<Override>>, Diagnostic> {
        let mut overrides = vec![None; names.len()];
        for (index, entry) in self.outermost.iter().enumerate() {
            let Some(overriding) = &entry.overriding else {
                continue;
            };
            let [column] = self.columns_of(index, names)[..] else {
                return Err(Diagnostic::at(
                    overriding.range.clone(),
                    "cannot tell which column this override is for; give it a name that no \
                     column of a `*` has",
                ));
            };
            overrides[column] = Some(overriding.clone());
        }
        Ok(overrides)
    }

    /// Where the column at `column` of `names` is asked for.
    pub(crate) fn range_of(&self, column: usize, names: &[String]) -> Option<Range<usize>> {
        let entries = || self.outermost.iter().enumerate();
        let (_, entry) = entries()
            .find(|(index, e)| !e.is_star() && self.columns_of(*index, names).contains(&column))
            .or_else(|| entries().rfind(|(_, entry)| entry.is_star()))?;
        Some(entry.range.clone())
    }

    /// The columns that the entry at `index` can be: exactly one, unless stars surround it.
    fn columns_of(&self, index: usize, names: &[String]) -> Vec<usize> {
        let (before, after) = (&self.outermost[..index], &self.outermost[index + 1..]);
        let Some(latest) = names.len().checked_sub(after.len() + 1) else {
            return Vec::new();
        };
        if !before.iter().any(Entry::is_star) {
            return vec![index];
        }
        if !after.iter().any(Entry::is_star) {
            return vec![latest];
        }
        let name = self.outermost[index].name();
        let is_named_so = |column: &usize| names[*column].eq_ignore_ascii_case(&name);
        (index..=latest).filter(is_named_so).collect()
    }
}

/// For each token, the index of the `)` that closes it, or its own if it opens nothing.
fn closing_parentheses(statement: &[Token<'_>]) -> Vec<usize> {
    let mut closers: Vec<_> = (0..statement.len()).collect();
    let mut open = Vec::new();
    for (index, token) in statement.iter().enumerate() {
        if token.is_symbol('(') {
            open.push(index);
        } else if token.is_symbol(')')
            && let Some(opener) = open.pop()
        {
            closers[opener] = index;
        }
    }
    closers
}

/// The entries of the list that starts at `start`.
fn entries<'a>(statement: &[Token<'a>], closers: &[usize], mut start: usize) -> Vec<Entry<'a>> {
    if (statement.get(start)).is_some_and(|token| is_any_word(token, &["DISTINCT", "ALL"])) {
        start += 1;
    }
    let mut entries = Vec::new();
    let mut index = start;
    while let Some(token) = statement.get(index) {
        let is_clause = is_any_word(token, CLAUSES) && !statement[index - 1].is_word("DISTINCT");
        if is_clause || token.is_symbol(')') || is_any_word(token, &["SELECT", "RETURNING"]) {
            break;
        }
        if token.is_symbol(',') {
            entries.extend(Entry::new(&statement[start..index]));
            start = index + 1;
        }
        index = closers[index] + 1;
    }
    entries.extend(Entry::new(&statement[start..index]));
    entries
}
