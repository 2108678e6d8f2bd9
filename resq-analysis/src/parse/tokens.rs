//! Turns SQLite's tokens into `sqlparser`'s, so that both split the text in the same places.

use resq_base::lexer::{self, TokenKind};
use sqlparser::keywords::Keyword::{self, *};
use sqlparser::tokenizer::{Token, Word};

/// Longest first, since the lexer gives punctuation one character at a time.
const SYMBOLS: [(&str, Token); 25] = [
    (",", Token::Comma),
    (".", Token::Period),
    ("(", Token::LParen),
    (")", Token::RParen),
    ("->>", Token::LongArrow),
    ("->", Token::Arrow),
    ("||", Token::StringConcat),
    ("<<", Token::ShiftLeft),
    (">>", Token::ShiftRight),
    ("<=", Token::LtEq),
    (">=", Token::GtEq),
    ("<>", Token::Neq),
    ("!=", Token::Neq),
    ("==", Token::Eq),
    ("=", Token::Eq),
    ("<", Token::Lt),
    (">", Token::Gt),
    ("+", Token::Plus),
    ("-", Token::Minus),
    ("*", Token::Mul),
    ("/", Token::Div),
    ("%", Token::Mod),
    ("&", Token::Ampersand),
    ("|", Token::Pipe),
    ("~", Token::Tilde),
];

/// The tokens of `sql`, without semicolons; `None` if it has a character that SQLite refuses.
pub(super) fn convert(sql: &str) -> Option<Vec<Token>> {
    let mut converted = Vec::new();
    let mut end = 0;
    for token in lexer::tokens(sql) {
        if token.start < end || token.is_symbol(';') {
            continue;
        }
        converted.push(match token.kind {
            TokenKind::Word => word(token.text),
            TokenKind::QuotedName => Token::make_word(&token.unquoted(), Some('"')),
            TokenKind::Text => Token::SingleQuotedString(token.unquoted()),
            TokenKind::Blob => Token::HexStringLiteral(token.text[1..].replace('\'', "")),
            TokenKind::Number => Token::Number(token.text.replace('_', ""), false),
            TokenKind::Placeholder => Token::Placeholder(token.text.to_owned()),
            TokenKind::Symbol => {
                let rest = &sql[token.start..];
                let (text, symbol) = SYMBOLS.iter().find(|(text, _)| rest.starts_with(text))?;
                end = token.start + text.len();
                symbol.clone()
            }
        });
    }
    Some(converted)
}

/// The keyword that `token` is, or `NoKeyword`.
pub(super) fn keyword(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => NoKeyword,
    }
}

/// Whether `token` is the bare word `text`, which need not be a keyword to `sqlparser`.
pub(super) fn is_word(token: &Token, text: &str) -> bool {
    matches!(token, Token::Word(Word { value, quote_style: None, .. })
        if value.eq_ignore_ascii_case(text))
}

/// Whether SQLite never takes `keyword` for a name.
#[rustfmt::skip]
pub(super) fn is_reserved(keyword: Keyword) -> bool {
    matches!(
        keyword,
        ALL | AND | AS | BETWEEN | CASE | COLLATE | DEFAULT | DELETE | DISTINCT | ELSE | ESCAPE
            | EXCEPT | EXISTS | FROM | GROUP | HAVING | IN | INSERT | INTERSECT | INTO | IS | JOIN
            | LIMIT | NOT | NOTHING | NOTNULL | NULL | ON | OR | ORDER | RETURNING | SELECT | SET
            | THEN | UNION | UPDATE | USING | VALUES | WHEN | WHERE
    )
}

/// Whether `keyword` can stand before JOIN.
pub(super) fn is_join_word(keyword: Keyword) -> bool {
    matches!(
        keyword,
        CROSS | FULL | INNER | LEFT | NATURAL | OUTER | RIGHT
    )
}

/// Whether `keyword` means something in some places of a query and is a name in the others.
#[rustfmt::skip]
fn is_contextual(keyword: Keyword) -> bool {
    matches!(
        keyword,
        ABORT | ASC | BY | CAST | CONFLICT | CURRENT | CURRENT_DATE | CURRENT_TIME
            | CURRENT_TIMESTAMP | DESC | DO | END | FAIL | FALSE | FILTER | FIRST | FOLLOWING | GLOB
            | GROUPS | IGNORE | INDEXED | LAST | LIKE | MATCH | MATERIALIZED | NULLS | OFFSET | OVER
            | PARTITION | PRECEDING | RANGE | RECURSIVE | REGEXP | REPLACE | ROLLBACK | ROW | ROWS
            | TRUE | UNBOUNDED | WINDOW | WITH
    )
}

/// Other databases' keywords, such as `top` and `interval`, are plain names.
fn word(text: &str) -> Token {
    let mut token = Token::make_word(text, None);
    if let Token::Word(Word { keyword, .. }) = &mut token
        && !(is_reserved(*keyword) || is_join_word(*keyword) || is_contextual(*keyword))
    {
        *keyword = NoKeyword;
    }
    token
}
