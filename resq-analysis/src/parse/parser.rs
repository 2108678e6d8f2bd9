//! A cursor over the tokens of one text, and the small rules that the whole grammar shares.

use resq_base::lexer::{self, TokenKind};

use super::parts::Span;

/// The lexer gives punctuation one character at a time. Longest first.
const LONG_SYMBOLS: [&str; 10] = ["->>", "->", "||", "<<", ">>", "<=", ">=", "<>", "!=", "=="];

/// The keywords of queries that SQLite never takes for a name.
#[rustfmt::skip]
const RESERVED: [&str; 43] = [
    "ALL", "AND", "AS", "BETWEEN", "CASE", "COLLATE", "DEFAULT", "DELETE", "DISTINCT", "ELSE",
    "ESCAPE", "EXCEPT", "EXISTS", "FROM", "GROUP", "HAVING", "IN", "INSERT", "INTERSECT", "INTO",
    "IS", "ISNULL", "JOIN", "LIMIT", "NOT", "NOTHING", "NOTNULL", "NULL", "ON", "OR", "ORDER",
    "RETURNING", "SELECT", "SET", "TABLE", "THEN", "TO", "UNION", "UPDATE", "USING", "VALUES",
    "WHEN", "WHERE",
];

/// The words that can stand before JOIN.
pub(super) const JOIN_WORDS: [&str; 7] = [
    "CROSS", "FULL", "INNER", "LEFT", "NATURAL", "OUTER", "RIGHT",
];

pub(super) struct Token<'a> {
    pub lexed: lexer::Token<'a>,
    /// What the grammar matches: a bare word in upper case, or a symbol. Empty for the rest.
    pub key: String,
}

pub(super) struct Parser<'a> {
    text: usize,
    tokens: Vec<Token<'a>>,
    /// The index of the next token.
    pub position: usize,
}

impl<'a> Parser<'a> {
    pub fn new(sql: &'a str, text: usize) -> Self {
        let mut tokens = Vec::new();
        let mut end = 0;
        for mut lexed in lexer::tokens(sql) {
            if lexed.start < end || lexed.is_symbol(';') {
                continue;
            }
            if lexed.kind == TokenKind::Symbol && !matches!(lexed.text, "," | "." | "(" | ")") {
                let mut symbols = LONG_SYMBOLS.into_iter();
                let long = symbols.find(|symbol| sql[lexed.start..].starts_with(symbol));
                lexed.text = long.unwrap_or(lexed.text);
            }
            end = lexed.range().end;
            let key = match lexed.kind {
                TokenKind::Word | TokenKind::Symbol => lexed.text.to_ascii_uppercase(),
                _ => String::new(),
            };
            tokens.push(Token { lexed, key });
        }
        Self {
            text,
            tokens,
            position: 0,
        }
    }

    /// What `rule` reads, if that is all that is left.
    pub fn whole<T>(mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        rule(&mut self).filter(|_| self.position == self.tokens.len())
    }

    /// The key of the token that is `distance` after the next one.
    pub fn peek(&self, distance: usize) -> &str {
        match self.tokens.get(self.position + distance) {
            Some(token) => &token.key,
            None => "",
        }
    }

    pub fn next(&mut self) -> Option<&Token<'a>> {
        let token = self.tokens.get(self.position)?;
        self.position += 1;
        Some(token)
    }

    /// Steps over the next token if it is `key`.
    pub fn eat(&mut self, key: &str) -> bool {
        let is_next = self.peek(0) == key;
        self.position += usize::from(is_next);
        is_next
    }

    /// Steps over the next tokens if they are all of `keys`.
    pub fn eat_all(&mut self, keys: &[&str]) -> bool {
        let are_next = (keys.iter().enumerate()).all(|(index, key)| self.peek(index) == *key);
        self.position += if are_next { keys.len() } else { 0 };
        are_next
    }

    pub fn expect(&mut self, key: &str) -> Option<()> {
        self.eat(key).then_some(())
    }

    /// Covers the tokens read since `start`. With none, it is empty and follows the last one read.
    pub fn span_from(&self, start: usize) -> Span {
        let last = self.position.checked_sub(1);
        let end = last.map_or(0, |last| self.tokens[last].lexed.range().end);
        let read = &self.tokens[start..self.position];
        Span {
            text: self.text,
            start: read.first().map_or(end, |first| first.lexed.start),
            end,
        }
    }

    /// What `rule` reads, and where that is.
    pub fn spanned<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<(Span, T)> {
        let start = self.position;
        let parsed = rule(self)?;
        Some((self.span_from(start), parsed))
    }

    /// A clause that starts with `keys`, or the default if they are not next.
    pub fn clause<T: Default>(
        &mut self,
        keys: &[&str],
        rule: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(Span, T)> {
        self.spanned(|this| match this.eat_all(keys) {
            true => rule(this),
            false => Some(T::default()),
        })
    }

    /// One or more of `rule`, between commas.
    pub fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Some(items)
    }

    pub fn in_parentheses<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.expect("(")?;
        let parsed = rule(self)?;
        self.expect(")").map(|()| parsed)
    }

    /// Whether the next token can be a name. SQLite also takes a string for one.
    pub fn at_name(&self) -> bool {
        self.tokens
            .get(self.position)
            .is_some_and(|token| match token.lexed.kind {
                TokenKind::Word => RESERVED.binary_search(&&*token.key).is_err(),
                kind => matches!(kind, TokenKind::QuotedName | TokenKind::Text),
            })
    }

    pub fn name(&mut self) -> Option<String> {
        self.at_name().then_some(())?;
        Some(self.next()?.lexed.unquoted())
    }

    /// Names with dots between them.
    pub fn qualified_name(&mut self) -> Option<Vec<String>> {
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        Some(parts)
    }

    /// A list of names in parentheses, if one is next.
    pub fn column_names(&mut self) -> Option<Vec<String>> {
        match self.peek(0) {
            "(" => self.in_parentheses(|this| this.list(Self::name)),
            _ => Some(Vec::new()),
        }
    }

    /// The alias of a result column or a FROM item, with or without AS.
    pub fn alias(&mut self) -> Option<String> {
        let is_keyword = match self.peek(0) {
            "WINDOW" => self.peek(2) == "AS",
            word => word == "INDEXED" || JOIN_WORDS.contains(&word),
        };
        (self.eat("AS") || !is_keyword).then(|| self.name())?
    }

    /// Whether a query starts `distance` after the next token.
    pub fn at_query(&self, distance: usize) -> bool {
        matches!(self.peek(distance), "SELECT" | "VALUES" | "WITH")
    }
}
