//! The `sqlparser` dialect. It is given tokens, never text, and parses expressions itself.

use std::any::TypeId;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};

use super::expression::expression;
use super::tokens::{is_join_word, is_reserved, keyword};

#[derive(Debug)]
pub(super) struct Sqlite;

macro_rules! supports {
    ($($feature:ident),* $(,)?) => {
        $(fn $feature(&self) -> bool { true })*
    };
}

impl Dialect for Sqlite {
    fn dialect(&self) -> TypeId {
        TypeId::of::<SQLiteDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        SQLiteDialect {}.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        SQLiteDialect {}.is_identifier_part(character)
    }

    /// Reads a whole expression. The hook for operators would copy its left operand each time.
    fn parse_prefix(&self, parser: &mut Parser<'_>) -> Option<Result<Expr, ParserError>> {
        Some(expression(parser))
    }

    fn get_next_precedence(&self, _: &Parser<'_>) -> Option<Result<u8, ParserError>> {
        Some(Ok(self.prec_unknown()))
    }

    fn is_column_alias(&self, word: &Keyword, parser: &mut Parser<'_>) -> bool {
        let starts_window =
            *word == Keyword::WINDOW && keyword(&parser.peek_nth_token_ref(1).token) == Keyword::AS;
        !is_reserved(*word) && !starts_window
    }

    fn is_table_alias(&self, word: &Keyword, parser: &mut Parser<'_>) -> bool {
        self.is_column_alias(word, parser) && !is_join_word(*word) && *word != Keyword::INDEXED
    }

    fn is_table_factor(&self, word: &Keyword, _: &mut Parser<'_>) -> bool {
        !is_reserved(*word)
    }

    supports! {
        supports_aggregate_order_by_with_empty_args,
        supports_cte_materialization,
        supports_filter_during_aggregation,
        supports_indexed_by,
        supports_insert_table_alias,
        supports_limit_comma,
        supports_over_keyword_as_column_alias,
        supports_parens_around_table_factor,
        supports_string_literal_column_names,
    }
}
