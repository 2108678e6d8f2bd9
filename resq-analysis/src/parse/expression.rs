//! Expressions, with SQLite's operators and precedence.

use sqlparser::ast::{
    BinaryOperator, CastKind, DataType, Expr, Function, FunctionArguments, Ident, InTarget,
    ObjectName, UnaryOperator, Value,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::tokens::{is_reserved, is_word, keyword};
use super::with_stack;

type Parsed<T = Expr> = Result<T, ParserError>;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Equality,
    Ordering,
    Bits,
    Sum,
    Product,
    Concatenation,
    Collate,
    Sign,
}

pub(super) fn expression(parser: &mut Parser<'_>) -> Parsed {
    tighter_than(parser, Precedence::Lowest)
}

fn tighter_than(parser: &mut Parser<'_>, floor: Precedence) -> Parsed {
    with_stack(|| {
        let mut left = operand(parser)?;
        loop {
            left = match binary_operator(&parser.peek_token_ref().token) {
                Some((op, precedence)) if precedence > floor => {
                    parser.advance_token();
                    binary(left, op, tighter_than(parser, precedence)?)
                }
                _ if floor < Precedence::Collate && parser.parse_keyword(Keyword::COLLATE) => {
                    Expr::Collate {
                        expr: Box::new(left),
                        collation: parser.parse_identifier()?.into(),
                    }
                }
                _ if floor < Precedence::Equality && starts_test(parser) => test(parser, left)?,
                _ => return Ok(left),
            };
        }
    })
}

fn binary_operator(token: &Token) -> Option<(BinaryOperator, Precedence)> {
    use BinaryOperator as Op;
    Some(match token {
        Token::Word(word) if word.keyword == Keyword::OR => (Op::Or, Precedence::Or),
        Token::Word(word) if word.keyword == Keyword::AND => (Op::And, Precedence::And),
        Token::Eq => (Op::Eq, Precedence::Equality),
        Token::Neq => (Op::NotEq, Precedence::Equality),
        Token::Lt => (Op::Lt, Precedence::Ordering),
        Token::LtEq => (Op::LtEq, Precedence::Ordering),
        Token::Gt => (Op::Gt, Precedence::Ordering),
        Token::GtEq => (Op::GtEq, Precedence::Ordering),
        Token::Ampersand => (Op::BitwiseAnd, Precedence::Bits),
        Token::Pipe => (Op::BitwiseOr, Precedence::Bits),
        Token::ShiftLeft => (Op::PGBitwiseShiftLeft, Precedence::Bits),
        Token::ShiftRight => (Op::PGBitwiseShiftRight, Precedence::Bits),
        Token::Plus => (Op::Plus, Precedence::Sum),
        Token::Minus => (Op::Minus, Precedence::Sum),
        Token::Mul => (Op::Multiply, Precedence::Product),
        Token::Div => (Op::Divide, Precedence::Product),
        Token::Mod => (Op::Modulo, Precedence::Product),
        Token::StringConcat => (Op::StringConcat, Precedence::Concatenation),
        Token::Arrow => (Op::Arrow, Precedence::Concatenation),
        Token::LongArrow => (Op::LongArrow, Precedence::Concatenation),
        _ => return None,
    })
}

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    let (left, right) = (Box::new(left), Box::new(right));
    Expr::BinaryOp { left, op, right }
}

fn unary(op: UnaryOperator, operand: Expr) -> Expr {
    let expr = Box::new(operand);
    Expr::UnaryOp { op, expr }
}

/// Whether one of the operators that are words, and bind as `=` does, comes next.
fn starts_test(parser: &Parser<'_>) -> bool {
    use Keyword::*;
    let token = &parser.peek_token_ref().token;
    match keyword(token) {
        IS | NOT | NOTNULL | IN | BETWEEN | LIKE | GLOB | MATCH | REGEXP => true,
        _ => is_word(token, "ISNULL"),
    }
}

fn test(parser: &mut Parser<'_>, left: Expr) -> Parsed {
    let negated = parser.parse_keyword(Keyword::NOT);
    let expr = Box::new(left);
    let right = |parser: &mut Parser<'_>| tighter_than(parser, Precedence::Equality).map(Box::new);
    Ok(match keyword(&parser.next_token().token) {
        Keyword::IS => is(parser, expr)?,
        Keyword::NULL | Keyword::NOTNULL => Expr::IsNotNull(expr),
        Keyword::IN => Expr::In {
            expr,
            target: in_target(parser)?,
            negated,
            global: false,
        },
        Keyword::BETWEEN => {
            let low = Box::new(tighter_than(parser, Precedence::And)?);
            parser.expect_keyword_is(Keyword::AND)?;
            Expr::Between {
                expr,
                negated,
                low,
                high: right(parser)?,
            }
        }
        Keyword::LIKE => Expr::Like {
            negated,
            any: false,
            expr,
            pattern: right(parser)?,
            escape_char: (parser.parse_keyword(Keyword::ESCAPE))
                .then(|| right(parser))
                .transpose()?,
        },
        word @ (Keyword::GLOB | Keyword::MATCH | Keyword::REGEXP) => {
            let op = match word {
                Keyword::GLOB => BinaryOperator::Glob,
                Keyword::MATCH => BinaryOperator::Match,
                _ => BinaryOperator::Regexp,
            };
            let matches = binary(*expr, op, *right(parser)?);
            if negated {
                unary(UnaryOperator::Not, matches)
            } else {
                matches
            }
        }
        _ if !negated => Expr::IsNull(expr),
        _ => return parser.expected_ref("an operator", parser.get_current_token()),
    })
}

fn is(parser: &mut Parser<'_>, left: Box<Expr>) -> Parsed {
    let negated = parser.parse_keyword(Keyword::NOT)
        != parser.parse_keywords(&[Keyword::DISTINCT, Keyword::FROM]);
    let right = tighter_than(parser, Precedence::Equality)?;
    let literal = match &right {
        Expr::Value(literal) => Some(&literal.value),
        _ => None,
    };
    Ok(match (literal, negated) {
        (Some(Value::Null), false) => Expr::IsNull(left),
        (Some(Value::Null), true) => Expr::IsNotNull(left),
        (Some(Value::Boolean(true)), false) => Expr::IsTrue(left),
        (Some(Value::Boolean(true)), true) => Expr::IsNotTrue(left),
        (Some(Value::Boolean(false)), false) => Expr::IsFalse(left),
        (Some(Value::Boolean(false)), true) => Expr::IsNotFalse(left),
        (_, false) => Expr::IsNotDistinctFrom(left, Box::new(right)),
        (_, true) => Expr::IsDistinctFrom(left, Box::new(right)),
    })
}

fn in_target(parser: &mut Parser<'_>) -> Parsed<InTarget> {
    if !parser.consume_token(&Token::LParen) {
        let name = parser.parse_object_name(false)?;
        let has_arguments = parser.consume_token(&Token::LParen);
        let args = has_arguments.then(|| parser.parse_optional_args());
        let args = args.transpose()?;
        return Ok(InTarget::Table { name, args });
    }
    let target = if starts_query(parser) {
        InTarget::Subquery(parser.parse_query()?)
    } else {
        let mut list = parser.parse_comma_separated0(expression, Token::RParen)?;
        // SQLite reads `IN ((SELECT ...))` as `IN (SELECT ...)`, not as a list of one value.
        match list.pop() {
            Some(Expr::Subquery(query)) if list.is_empty() => InTarget::Subquery(query),
            last => InTarget::List(list.into_iter().chain(last).collect()),
        }
    };
    parser.expect_token(&Token::RParen)?;
    Ok(target)
}

fn starts_query(parser: &Parser<'_>) -> bool {
    let next = keyword(&parser.peek_token_ref().token);
    matches!(next, Keyword::SELECT | Keyword::VALUES | Keyword::WITH)
}

fn operand(parser: &mut Parser<'_>) -> Parsed {
    let token = parser.next_token();
    let signed =
        |parser: &mut Parser<'_>, op| Ok(unary(op, tighter_than(parser, Precedence::Sign)?));
    let qualifies = parser.peek_token_ref().token == Token::Period;
    match token.token {
        Token::Minus => signed(parser, UnaryOperator::Minus),
        Token::Plus => signed(parser, UnaryOperator::Plus),
        Token::Tilde => signed(parser, UnaryOperator::BitwiseNot),
        Token::LParen => parenthesised(parser),
        Token::Number(digits, _) => Ok(Expr::value(Value::Number(digits, false))),
        Token::SingleQuotedString(table) if qualifies => column(parser, Ident::new(table)),
        Token::SingleQuotedString(text) => Ok(Expr::value(Value::SingleQuotedString(text))),
        Token::HexStringLiteral(digits) => Ok(Expr::value(Value::HexStringLiteral(digits))),
        Token::Placeholder(name) => Ok(Expr::value(Value::Placeholder(name))),
        Token::Word(word) if qualifies => column(parser, word.into_ident(token.span)),
        Token::Word(word) => after_word(parser, word.keyword, word.into_ident(token.span)),
        _ => parser.expected("an expression", token),
    }
}

fn after_word(parser: &mut Parser<'_>, word: Keyword, name: Ident) -> Parsed {
    let is_call = parser.peek_token_ref().token == Token::LParen;
    match word {
        Keyword::NULL => Ok(Expr::value(Value::Null)),
        Keyword::TRUE | Keyword::FALSE => Ok(Expr::value(Value::Boolean(word == Keyword::TRUE))),
        Keyword::NOT => tighter_than(parser, Precedence::Not).map(|e| unary(UnaryOperator::Not, e)),
        Keyword::CASE => parser.parse_case_expr(),
        Keyword::EXISTS => parser.parse_exists_expr(false),
        Keyword::CAST if is_call => cast(parser),
        Keyword::CURRENT_DATE | Keyword::CURRENT_TIME | Keyword::CURRENT_TIMESTAMP => {
            Ok(Expr::Function(Function {
                name: name.into(),
                uses_odbc_syntax: false,
                parameters: FunctionArguments::None,
                args: FunctionArguments::None,
                within_group: Vec::new(),
                filter: None,
                null_treatment: None,
                over: None,
            }))
        }
        _ if is_reserved(word) => parser.expected_ref("an expression", parser.get_current_token()),
        _ if is_call => parser.parse_function(name.into()),
        _ => Ok(Expr::Identifier(name)),
    }
}

fn column(parser: &mut Parser<'_>, first: Ident) -> Parsed {
    let mut parts = vec![first];
    while parser.consume_token(&Token::Period) {
        parts.push(parser.parse_identifier()?);
    }
    Ok(Expr::CompoundIdentifier(parts))
}

fn parenthesised(parser: &mut Parser<'_>) -> Parsed {
    let inner = if starts_query(parser) {
        Expr::Subquery(parser.parse_query()?)
    } else {
        match <[Expr; 1]>::try_from(parser.parse_comma_separated(expression)?) {
            Ok([only]) => only,
            Err(row) => Expr::Tuple(row),
        }
    };
    parser.expect_token(&Token::RParen)?;
    Ok(inner)
}

/// A type is any number of words, then perhaps a size, which SQLite ignores.
fn cast(parser: &mut Parser<'_>) -> Parsed {
    parser.expect_token(&Token::LParen)?;
    let expr = Box::new(expression(parser)?);
    parser.expect_keyword_is(Keyword::AS)?;
    let mut words = Vec::new();
    while !matches!(parser.peek_token_ref().token, Token::LParen | Token::RParen) {
        words.push(parser.parse_identifier()?.value);
    }
    if parser.consume_token(&Token::LParen) {
        parser.parse_comma_separated(expression)?;
        parser.expect_token(&Token::RParen)?;
    }
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Cast {
        kind: CastKind::Cast,
        expr,
        data_type: DataType::Custom(ObjectName::from(Ident::new(words.join(" "))), Vec::new()),
        format: None,
    })
}
