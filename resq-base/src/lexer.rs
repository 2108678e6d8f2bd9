//! Splits SQL where SQLite's tokenizer does. It never fails: SQLite judges what is valid.

use std::ops::Range;

/// The class of a [`Token`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or a bare name.
    Word,
    /// A name in double quotes, brackets or backticks.
    QuotedName,
    /// A string literal.
    Text,
    /// A literal such as `x'c0ffee'`.
    Blob,
    /// A numeric literal.
    Number,
    /// `?`, `?1`, `:name`, `@name` or `$name`.
    Placeholder,
    /// One character of punctuation; `<=` is two tokens.
    Symbol,
}

/// A piece of SQL that is neither white space nor a comment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: TokenKind,
    /// Its spelling, quotes included.
    pub text: &'a str,
    /// Its byte offset in the SQL.
    pub start: usize,
}

impl Token<'_> {
    /// Whether this is the bare word `keyword`, in any letter case.
    pub fn is_word(&self, keyword: &str) -> bool {
        self.kind == TokenKind::Word && self.text.eq_ignore_ascii_case(keyword)
    }

    /// Whether this is the punctuation `symbol`.
    pub fn is_symbol(&self, symbol: char) -> bool {
        self.kind == TokenKind::Symbol && self.text.starts_with(symbol)
    }

    /// The bytes of the SQL that it covers.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// A double-quoted name in backticks, where SQLite cannot take it for a string.
    pub fn in_backticks(&self) -> Option<String> {
        let is_closed = self.text.matches('"').count().is_multiple_of(2);
        (self.text.starts_with('"') && is_closed)
            .then(|| format!("`{}` ", self.unquoted().replace('`', "``")))
    }

    /// The name or string that it spells, without quotes or escapes.
    pub fn unquoted(&self) -> String {
        if !matches!(self.kind, TokenKind::QuotedName | TokenKind::Text) {
            return self.text.to_owned();
        }
        let (quote, rest) = self.text.split_at(1);
        if quote == "[" {
            return rest.strip_suffix(']').unwrap_or(rest).to_owned();
        }
        let inner = rest.strip_suffix(quote).unwrap_or(rest);
        inner.replace(&quote.repeat(2), quote)
    }
}

/// The tokens of `sql`, in order.
pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut position = 0;
    std::iter::from_fn(move || {
        while position < sql.len() {
            let start = position;
            let (kind, length) = scan(&sql.as_bytes()[start..]);
            position += length;
            if let Some(kind) = kind {
                let text = &sql[start..position];
                return Some(Token { kind, text, start });
            }
        }
        None
    })
}

/// The offset of each carriage return that an editor shows as the end of a `--` comment. SQLite
/// goes on to the next line feed, and so skips the SQL that seems to follow.
pub fn lone_returns_in_comments(sql: &str) -> Vec<usize> {
    let (bytes, mut position, mut found) = (sql.as_bytes(), 0, Vec::new());
    if !bytes.contains(&b'\r') {
        return found;
    }
    while position < bytes.len() {
        let mut piece = &bytes[position..position + scan(&bytes[position..]).1];
        if piece.starts_with(b"--")
            && let Some(end) = piece.iter().position(|byte| *byte == b'\r')
            && !piece[end..].trim_ascii().is_empty()
        {
            found.push(position + end);
            piece = &piece[..end];
        }
        position += piece.len();
    }
    found
}

/// The kind and length of what `bytes` starts with; no kind for white space and comments.
fn scan(bytes: &[u8]) -> (Option<TokenKind>, usize) {
    let (kind, length) = match bytes {
        [b' ' | b'\t'..=b'\r', ..] => return (None, 1),
        [0xEF, 0xBB, 0xBF, ..] => return (None, 3),
        [b'-', b'-', ..] => return (None, through(bytes, 2, b"\n")),
        [b'/', b'*', ..] => return (None, through(bytes, 2, b"*/")),
        [b'\'', ..] => (TokenKind::Text, quoted(bytes)),
        [b'"' | b'`', ..] => (TokenKind::QuotedName, quoted(bytes)),
        [b'[', ..] => (TokenKind::QuotedName, through(bytes, 1, b"]")),
        [b'x' | b'X', b'\'', ..] => (TokenKind::Blob, through(bytes, 2, b"'")),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number(bytes)),
        [b'?', ..] => (
            TokenKind::Placeholder,
            run(bytes, 1, |byte| byte.is_ascii_digit()),
        ),
        [b':' | b'@' | b'$', next, ..] if in_word(*next) => {
            (TokenKind::Placeholder, run(bytes, 1, in_word))
        }
        [first, ..] if in_word(*first) => (TokenKind::Word, run(bytes, 1, in_word)),
        _ => (TokenKind::Symbol, 1),
    };
    (Some(kind), length)
}

/// Whether `byte` can be part of a name without quotes.
pub fn in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// A plain loop, since the macros run it without optimization.
fn run(bytes: &[u8], from: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let mut end = from;
    while end < bytes.len() && belongs(bytes[end]) {
        end += 1;
    }
    end
}

fn through(bytes: &[u8], from: usize, end: &[u8]) -> usize {
    let found = bytes[from..].windows(end.len()).position(|w| w == end);
    found.map_or(bytes.len(), |at| from + at + end.len())
}

fn quoted(bytes: &[u8]) -> usize {
    let quote = &bytes[..1];
    let mut end = through(bytes, 1, quote);
    while bytes[end..].starts_with(quote) {
        end = through(bytes, end + 1, quote);
    }
    end
}

fn number(bytes: &[u8]) -> usize {
    let end = run(bytes, 1, |byte| in_word(byte) || byte == b'.');
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    match &bytes[end - 1..] {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !is_hex => run(bytes, end + 1, in_word),
        _ => end,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings(sql: &str) -> Vec<&str> {
        tokens(sql).map(|token| token.text).collect()
    }

    #[test]
    fn comments_and_white_space_are_skipped() {
        let sql = "\u{feff}a -- ? b\r\n/* ' */ c /* open";
        assert_eq!(spellings(sql), ["a", "c"]);
    }

    #[test]
    fn quotes_hide_what_they_hold() {
        let sql = r#"'it''s ?' "a""b" [c;d] `e` x'0f' 'open"#;
        let unquoted: Vec<_> = tokens(sql).map(|token| token.unquoted()).collect();
        assert_eq!(unquoted, ["it's ?", "a\"b", "c;d", "e", "x'0f'", "open"]);
    }

    #[test]
    fn numbers_and_placeholders_are_whole() {
        let expected = ["1.5e-3", "0xE", "-", "1", ".5", "?12", ":né", "?", ":"];
        assert_eq!(spellings("1.5e-3 0xE-1 .5 ?12 :né ? :"), expected);
    }
}
