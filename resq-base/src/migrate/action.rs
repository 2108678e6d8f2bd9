//! What a statement of a script does to which table, as its first words say.

use crate::lexer::{Token, tokens};

/// The effect of one statement. Each token is a name without its schema, at an offset in that
/// statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment shows its fields")]
pub enum Action<'a> {
    /// `CREATE TABLE`, `CREATE VIRTUAL TABLE` or `CREATE VIEW`.
    Create(Token<'a>),
    /// `DROP TABLE`.
    DropTable(Token<'a>),
    /// `DROP INDEX` or `DROP TRIGGER`.
    DropDependent(Token<'a>),
    /// `ALTER TABLE table RENAME TO to`.
    RenameTable { table: Token<'a>, to: Token<'a> },
    /// `ALTER TABLE table RENAME COLUMN column TO to`.
    RenameColumn {
        table: Token<'a>,
        column: Token<'a>,
        to: Token<'a>,
    },
    /// `ALTER TABLE table ADD COLUMN column ...`.
    AddColumn { table: Token<'a>, column: Token<'a> },
    /// `INSERT INTO` or `REPLACE INTO`.
    Insert(Token<'a>),
    /// `UPDATE`.
    Update(Token<'a>),
    /// `DELETE FROM`.
    Delete(Token<'a>),
    /// Anything else.
    Other,
}

impl<'a> Action<'a> {
    /// What the statement `sql` does.
    pub fn of(sql: &'a str) -> Self {
        Self::read(&mut Words(tokens(sql))).unwrap_or(Self::Other)
    }

    fn read(words: &mut Words<impl Iterator<Item = Token<'a>> + Clone>) -> Option<Self> {
        if words.take("CREATE") {
            _ = words.take("VIRTUAL") || words.take("TEMP") || words.take("TEMPORARY");
            (words.take("TABLE") || words.take("VIEW")).then_some(())?;
            words.take("IF NOT EXISTS");
            Some(Self::Create(words.name()?))
        } else if words.take("DROP TABLE") {
            words.take("IF EXISTS");
            Some(Self::DropTable(words.name()?))
        } else if words.take("DROP INDEX") || words.take("DROP TRIGGER") {
            words.take("IF EXISTS");
            Some(Self::DropDependent(words.name()?))
        } else if words.take("ALTER TABLE") {
            Self::read_alteration(words)
        } else if ["WITH", "INSERT", "REPLACE", "UPDATE", "DELETE"]
            .iter()
            .any(|w| words.is_next(w))
        {
            Self::read_write(words)
        } else {
            None
        }
    }

    fn read_alteration(words: &mut Words<impl Iterator<Item = Token<'a>> + Clone>) -> Option<Self> {
        let table = words.name()?;
        if words.take("RENAME TO") {
            let to = words.name()?;
            Some(Self::RenameTable { table, to })
        } else if words.take("RENAME") {
            words.take("COLUMN");
            let column = words.name()?;
            words.take("TO");
            let to = words.name()?;
            Some(Self::RenameColumn { table, column, to })
        } else if words.take("ADD") && !words.take("CONSTRAINT") && !words.take("CHECK") {
            words.take("COLUMN");
            let column = words.name()?;
            Some(Self::AddColumn { table, column })
        } else {
            None
        }
    }

    /// These three words are reserved, so the first of them starts the write, after any WITH.
    fn read_write(words: &mut Words<impl Iterator<Item = Token<'a>> + Clone>) -> Option<Self> {
        loop {
            if words.take("INTO") {
                return Some(Self::Insert(words.name()?));
            } else if words.take("DELETE FROM") {
                return Some(Self::Delete(words.name()?));
            } else if words.take("UPDATE") {
                if words.take("OR") {
                    words.0.next();
                }
                return Some(Self::Update(words.name()?));
            }
            words.0.next()?;
        }
    }
}

/// The tokens that are still to be read.
struct Words<I>(I);

impl<'a, I: Iterator<Item = Token<'a>> + Clone> Words<I> {
    fn is_next(&self, keyword: &str) -> bool {
        self.0.clone().next().is_some_and(|t| t.is_word(keyword))
    }

    /// Steps over `keywords` if all of them come next.
    fn take(&mut self, keywords: &str) -> bool {
        let mut rest = self.0.clone();
        let found = (keywords.split(' ')).all(|word| rest.next().is_some_and(|t| t.is_word(word)));
        if found {
            self.0 = rest;
        }
        found
    }

    /// The next name, without the schema before it.
    fn name(&mut self) -> Option<Token<'a>> {
        let first = self.0.next()?;
        if self.0.clone().next().is_some_and(|t| t.is_symbol('.')) {
            return self.0.nth(1);
        }
        Some(first)
    }
}
