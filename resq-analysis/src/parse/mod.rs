//! Reads SQL that SQLite has accepted into a `sqlparser` tree that means what SQLite means.
//!
//! The tree is for analysis and does not print back as the same SQL:
//!
//! - There is no `Expr::Nested`. `a IS b` is `IsNotDistinctFrom` and `a IS NOT b` `IsDistinctFrom`.
//! - Every call is an `Expr::Function`, `substr` and `trim` too. `CURRENT_DATE` and its kin are
//!   calls with no argument list. `a NOT GLOB b` is `NOT (a GLOB b)`; so for MATCH and REGEXP.
//! - The type of a CAST is a `DataType::Custom` with the words as written.
//! - A comma in FROM is a join, as it is to SQLite, so `from` has at most one entry.
//! - A compound must be read through [`compound_terms`], and a frame through
//!   [`excludes_current_row`].

mod dialect;
mod expression;
mod rewrite;
mod tokens;

use resq_base::lexer;
use sqlparser::ast::{DoUpdate, Expr, Query, SetExpr, SetOperator, Value, WindowSpec};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use dialect::Sqlite;

/// A SELECT, VALUES, INSERT, UPDATE or DELETE.
#[derive(Debug)]
pub(crate) struct Tree {
    /// The statement. A write is a `SetExpr::Insert`, `Update` or `Delete` in its body.
    pub query: Box<Query>,
    /// The `ON CONFLICT ... DO UPDATE` clauses of an INSERT, of which its node can hold only one.
    pub upserts: Vec<DoUpdate>,
}

/// The tree of one statement; `None` for DDL, PRAGMA and whatever else cannot be followed.
pub(crate) fn parse_statement(sql: &str) -> Option<Tree> {
    let mut tokens = rewrite::rewrite(tokens::convert(sql)?);
    let upserts = rewrite::take_upserts(&mut tokens);
    Some(Tree {
        query: parse_all(tokens, Parser::parse_query)?,
        upserts: parse_all(upserts, parse_upserts)?,
    })
}

/// The body of a `CREATE VIEW` statement.
pub(crate) fn parse_view(create_view: &str) -> Option<Box<Query>> {
    let keyword = lexer::tokens(create_view).find(|token| token.is_word("AS"))?;
    Some(parse_statement(&create_view[keyword.range().end..])?.query)
}

/// The terms of a compound with the operator before each, to be applied from left to right.
/// The tree itself binds INTERSECT tighter, which SQLite does not. The first term, like the only
/// term of a simple query, comes with `Union`.
pub(crate) fn compound_terms(body: &SetExpr) -> Vec<(SetOperator, &SetExpr)> {
    let mut terms = Vec::new();
    let mut pending = vec![(SetOperator::Union, body)];
    while let Some((before, term)) = pending.pop() {
        match term {
            SetExpr::SetOperation {
                left, op, right, ..
            } => pending.extend([(*op, &**right), (before, &**left)]),
            _ => terms.push((before, term)),
        }
    }
    terms
}

/// Whether the frame has `EXCLUDE CURRENT ROW` or `EXCLUDE GROUP`. The tree has no place for
/// that, so a marker stands last among the window's PARTITION BY and ORDER BY terms.
pub(crate) fn excludes_current_row(window: &WindowSpec) -> bool {
    let last = (window.order_by.last().map(|term| &term.expr)).or(window.partition_by.last());
    matches!(last, Some(Expr::Value(value))
        if matches!(&value.value, Value::Placeholder(name) if name == rewrite::EXCLUDE_MARKER))
}

/// Runs one step of a recursion over SQL, on a new stack if this one is nearly used up.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}

fn parse_all<T>(
    tokens: Vec<Token>,
    parse: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>,
) -> Option<T> {
    // SQLite's own limits have already bounded the depth.
    let parser = Parser::new(&Sqlite).with_recursion_limit(usize::MAX);
    let mut parser = parser.with_tokens(tokens);
    let parsed = with_stack(|| parse(&mut parser)).ok()?;
    (parser.peek_token_ref().token == Token::EOF).then_some(parsed)
}

fn parse_upserts(parser: &mut Parser<'_>) -> Result<Vec<DoUpdate>, ParserError> {
    let mut upserts = Vec::new();
    while parser.peek_token_ref().token != Token::EOF {
        // Conflict targets and DO NOTHING bear on no type.
        if !parser.parse_keywords(&[Keyword::DO, Keyword::UPDATE, Keyword::SET]) {
            parser.advance_token();
            continue;
        }
        let assignments = parser.parse_comma_separated(Parser::parse_assignment)?;
        let has_condition = parser.parse_keyword(Keyword::WHERE);
        upserts.push(DoUpdate {
            assignments,
            selection: has_condition.then(|| parser.parse_expr()).transpose()?,
        });
    }
    Ok(upserts)
}
