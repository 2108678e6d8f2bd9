//! The files that a schema is written in, and where they define a column.

use std::ops::Range;

use resq_base::lexer::{Token, tokens};
use resq_base::migrate::{Action, Statement, statements};

use super::Place;

/// A migration, or the one file of a schema.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    /// Its path from the crate's folder.
    pub path: String,
    /// Its name in the migrations folder, or else its path.
    pub name: String,
    /// The text that runs. Its lines end in `\n`, and have the numbers that they have in the file.
    pub text: String,
    /// The `-- Down` lines in that text which may be remarks.
    pub doubtful_downs: Vec<Range<usize>>,
}

impl SourceFile {
    /// The bytes `range` of its text, as the place of a warning.
    pub fn place(&self, range: Range<usize>) -> Place {
        let path = self.path.clone();
        Place::File { path, range }
    }

    /// The number of the line that holds the byte `offset`, counted from one.
    pub fn line_at(&self, offset: usize) -> usize {
        let before = self.text.bytes().take(offset);
        1 + before.filter(|byte| *byte == b'\n').count()
    }
}

/// Where `column` of `table` is defined. It is followed back through every rename.
pub(super) fn definition_of<'a>(
    files: &'a [SourceFile],
    table: &str,
    column: &str,
) -> Option<(&'a SourceFile, Range<usize>)> {
    let (mut wanted_table, mut wanted_column) = (table.to_owned(), column.to_owned());
    for file in files.iter().rev() {
        let all: Vec<Statement<'_>> = statements(&file.text).collect();
        for statement in all.iter().rev() {
            let name = match Action::of(statement.sql) {
                Action::RenameTable { table, to } if spells(&to, &wanted_table) => {
                    wanted_table = table.unquoted();
                    continue;
                }
                Action::RenameColumn { table, column, to }
                    if spells(&table, &wanted_table) && spells(&to, &wanted_column) =>
                {
                    wanted_column = column.unquoted();
                    continue;
                }
                Action::AddColumn { table, column }
                    if spells(&table, &wanted_table) && spells(&column, &wanted_column) =>
                {
                    column
                }
                Action::Create(table) if spells(&table, &wanted_table) => {
                    listed_column(statement.sql, &wanted_column).unwrap_or(table)
                }
                _ => continue,
            };
            let start = statement.start + name.start;
            return Some((file, start..start + name.text.len()));
        }
    }
    None
}

/// The name `column` where it starts an item in the outer parentheses of `sql`.
fn listed_column<'a>(sql: &'a str, column: &str) -> Option<Token<'a>> {
    let (mut depth, mut starts_item) = (0, false);
    for token in tokens(sql) {
        if starts_item && spells(&token, column) {
            return Some(token);
        }
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        starts_item = depth == 1 && (token.is_symbol('(') || token.is_symbol(','));
    }
    None
}

fn spells(token: &Token<'_>, name: &str) -> bool {
    token.unquoted().eq_ignore_ascii_case(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_followed_back_through_rebuilds_and_renames() {
        let files = [
            "CREATE TABLE t (a, b);",
            "CREATE TABLE new (\n a CHECK (b),\n b);\nDROP TABLE t; ALTER TABLE new RENAME TO t;",
            "ALTER TABLE main.t RENAME b TO [c];\nALTER TABLE t ADD d;",
        ];
        let files = files.map(|text| SourceFile {
            doubtful_downs: Vec::new(),
            path: String::new(),
            name: String::new(),
            text: text.to_owned(),
        });
        let line_of = |column| {
            let (file, range) = definition_of(&files, "T", column).unwrap();
            (&file.text[range.clone()], file.line_at(range.start))
        };
        assert_eq!(line_of("c"), ("b", 3));
        assert_eq!(line_of("d"), ("d", 2));
    }
}
