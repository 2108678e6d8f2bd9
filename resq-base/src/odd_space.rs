//! Characters that look like a space, or like nothing, but that SQLite reads as part of a name.
//! They come with SQL that is pasted from a web page or a word processor.

use std::fmt;
use std::ops::Range;

use crate::lexer::{TokenKind, tokens};

/// One such character, outside quotes and comments. `Display` names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OddSpace {
    /// Its bytes in the SQL.
    pub range: Range<usize>,
    character: char,
}

impl OddSpace {
    /// Those of `sql`, in order.
    pub fn all(sql: &str) -> impl Iterator<Item = Self> {
        let is_bare = |kind| {
            matches!(
                kind,
                TokenKind::Word | TokenKind::Number | TokenKind::Placeholder
            )
        };
        let is_odd =
            |c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}');
        tokens(sql)
            .filter(move |token| is_bare(token.kind))
            .flat_map(move |token| {
                let odd = token.text.char_indices().filter(move |(_, c)| is_odd(*c));
                odd.map(move |(at, character)| Self {
                    range: token.start + at..token.start + at + character.len_utf8(),
                    character,
                })
            })
    }

    /// What to add to an error about `sql`, if it has one.
    pub fn hint(sql: &str) -> Option<String> {
        let first = Self::all(sql).next()?;
        Some(format!("{first}; replace it with a plain space"))
    }
}

impl fmt::Display for OddSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.character {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
            character if character.is_whitespace() => "a special space",
            _ => "an invisible character",
        };
        let code = u32::from(self.character);
        write!(
            f,
            "the SQL has {name} (U+{code:04X}), which SQLite reads as part of a name"
        )
    }
}
