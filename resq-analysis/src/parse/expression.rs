//! Expressions, with SQLite's operators and precedence.

use resq_base::lexer::TokenKind;

use super::parser::Parser;
use super::parts::{Comparator, Literal, Operator, Test, Window};
use super::syntax::{Call, Expr, ExprKind, WindowSpec};
use super::with_stack;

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

impl Parser<'_> {
    pub fn expr(&mut self) -> Option<Expr> {
        self.tighter_than(Precedence::Lowest)
    }

    /// The condition of a clause such as WHERE, in the form that [`Self::clause`] takes.
    pub fn condition(&mut self) -> Option<Option<Expr>> {
        self.expr().map(Some)
    }

    /// Expressions in parentheses, of which there may be none.
    pub fn expr_list(&mut self) -> Option<Vec<Expr>> {
        self.in_parentheses(|this| match this.peek(0) {
            ")" => Some(Vec::new()),
            _ => this.list(Self::expr),
        })
    }

    fn node(&self, start: usize, kind: ExprKind) -> Expr {
        let span = self.span_from(start);
        Expr { span, kind }
    }

    fn tighter_than(&mut self, floor: Precedence) -> Option<Expr> {
        with_stack(|| {
            let start = self.position;
            let mut left = self.operand()?;
            loop {
                let kind = match binary_operator(self.peek(0)) {
                    Some((operator, precedence)) if precedence > floor => {
                        self.next();
                        ExprKind::Operation(operator, vec![left, self.tighter_than(precedence)?])
                    }
                    _ if floor < Precedence::Collate && self.eat("COLLATE") => {
                        let name = self.name()?.to_ascii_uppercase();
                        ExprKind::Operation(Operator::Collate(name), vec![left])
                    }
                    _ if floor < Precedence::Equality && starts_test(self.peek(0)) => {
                        self.test(left)?
                    }
                    _ => return Some(left),
                };
                left = self.node(start, kind);
            }
        })
    }

    /// One of the operators that are words, and that bind as `=` does.
    fn test(&mut self, left: Expr) -> Option<ExprKind> {
        let mut negated = self.eat("NOT");
        let mut operands = vec![left];
        let mut test = match &*self.next()?.key {
            "ISNULL" => Test::IsNull,
            "NULL" | "NOTNULL" => {
                negated = true;
                Test::IsNull
            }
            "IS" => {
                negated = self.eat("NOT") != self.eat_all(&["DISTINCT", "FROM"]);
                Test::Is
            }
            "BETWEEN" => {
                operands.push(self.tighter_than(Precedence::And)?);
                self.expect("AND").map(|()| Test::Between)?
            }
            "IN" => self.candidates(&mut operands)?,
            "LIKE" => Test::Like,
            "GLOB" => Test::Glob,
            "REGEXP" => Test::Regexp,
            "MATCH" => Test::Match,
            _ => return None,
        };
        if !matches!(test, Test::IsNull | Test::InList | Test::InRows) {
            match self.tighter_than(Precedence::Equality)? {
                Expr {
                    kind: ExprKind::Literal(Literal::Null),
                    ..
                } if test == Test::Is => test = Test::IsNull,
                right => operands.push(right),
            }
        }
        if test == Test::Like && self.eat("ESCAPE") {
            operands.push(self.tighter_than(Precedence::Equality)?);
        }
        Some(ExprKind::Operation(Operator::Test(test, negated), operands))
    }

    /// Adds what follows IN to `operands`.
    fn candidates(&mut self, operands: &mut Vec<Expr>) -> Option<Test> {
        let start = self.position;
        if self.peek(0) != "(" {
            let table = ExprKind::Table(Box::new(self.named_item(true)?));
            operands.push(self.node(start, table));
        } else if self.at_query(1) {
            operands.push(self.operand()?);
        } else {
            operands.extend(self.expr_list()?);
        }
        // SQLite reads `IN ((SELECT ...))` as `IN (SELECT ...)`, not as a list of one value.
        let is_rows = |expr: &Expr| matches!(expr.kind, ExprKind::Subquery(_) | ExprKind::Table(_));
        Some(match &operands[..] {
            [_, only] if is_rows(only) => Test::InRows,
            _ => Test::InList,
        })
    }

    fn operand(&mut self) -> Option<Expr> {
        let start = self.position;
        let kind = match (self.peek(0), self.peek(1)) {
            ("-", _) => self.prefixed(Operator::Minus, Precedence::Sign)?,
            ("+", _) => self.prefixed(Operator::Plus, Precedence::Sign)?,
            ("~", _) => self.prefixed(Operator::BitNot, Precedence::Sign)?,
            ("NOT", _) => self.prefixed(Operator::Not, Precedence::Not)?,
            ("EXISTS", _) => self.prefixed(Operator::Exists, Precedence::Sign)?,
            ("CASE", _) => self.case()?,
            ("CAST", "(") => self.cast()?,
            ("(", _) if self.at_query(1) => {
                ExprKind::Subquery(Box::new(self.in_parentheses(Self::query)?))
            }
            ("(", _) => match <[Expr; 1]>::try_from(self.expr_list()?) {
                Ok([only]) => return Some(only),
                Err(parts) => ExprKind::Operation(Operator::Row, parts),
            },
            (_, ".") => ExprKind::Name(self.qualified_name()?),
            ("CURRENT_DATE" | "CURRENT_TIME" | "CURRENT_TIMESTAMP", _) | (_, "(") => self.call()?,
            _ => self.single_token()?,
        };
        Some(self.node(start, kind))
    }

    fn prefixed(&mut self, operator: Operator, precedence: Precedence) -> Option<ExprKind> {
        self.next();
        let operand = self.tighter_than(precedence)?;
        Some(ExprKind::Operation(operator, vec![operand]))
    }

    fn single_token(&mut self) -> Option<ExprKind> {
        let token = self.next()?;
        let text = token.lexed.text;
        Some(ExprKind::Literal(match (token.lexed.kind, &*token.key) {
            (TokenKind::Word, "NULL") => Literal::Null,
            (TokenKind::Word, "TRUE" | "FALSE") => Literal::Boolean(token.key == "TRUE"),
            (TokenKind::Number, _) => Literal::Number(text.replace('_', "")),
            (TokenKind::Text, _) => Literal::Text(token.lexed.unquoted()),
            (TokenKind::Blob, _) => Literal::Blob(text.to_owned()),
            (TokenKind::Word | TokenKind::QuotedName, _) => {
                return Some(ExprKind::Name(vec![token.lexed.unquoted()]));
            }
            (TokenKind::Placeholder | TokenKind::Symbol, _) => {
                let number: usize = text.strip_prefix('?')?.parse().ok()?;
                return number.checked_sub(1).map(ExprKind::Parameter);
            }
        }))
    }

    fn case(&mut self) -> Option<ExprKind> {
        self.next();
        let has_subject = self.peek(0) != "WHEN";
        let mut operands = Vec::new();
        if has_subject {
            operands.push(self.expr()?);
        }
        while self.eat("WHEN") || self.eat("THEN") || self.eat("ELSE") {
            operands.push(self.expr()?);
        }
        self.expect("END")?;
        let operator = Operator::Case { has_subject };
        Some(ExprKind::Operation(operator, operands))
    }

    /// A type is any number of words, then perhaps a size, which SQLite ignores.
    fn cast(&mut self) -> Option<ExprKind> {
        self.next();
        self.in_parentheses(|this| {
            let operand = this.expr()?;
            this.expect("AS")?;
            let name = Vec::from_iter(std::iter::from_fn(|| this.name())).join(" ");
            if this.peek(0) == "(" {
                this.expr_list()?;
            }
            Some(ExprKind::Operation(Operator::Cast(name), vec![operand]))
        })
    }

    fn call(&mut self) -> Option<ExprKind> {
        let mut call = Call {
            name: self.name()?.to_ascii_lowercase(),
            ..Call::default()
        };
        if self.eat("(") {
            call.distinct = !self.eat("ALL") && self.eat("DISTINCT");
            if !self.eat("*") && !matches!(self.peek(0), ")" | "ORDER") {
                call.arguments = self.list(Self::expr)?;
            }
            call.order_by = self.order_by()?.1;
            self.expect(")")?;
            if self.eat_all(&["FILTER", "(", "WHERE"]) {
                call.filter = self.condition()?;
                self.expect(")")?;
            }
            call.over = self.over()?;
        }
        Some(ExprKind::Call(Box::new(call)))
    }

    /// With neither a window nor a name after it, OVER is an alias.
    fn over(&mut self) -> Option<Option<WindowSpec>> {
        let start = self.position;
        if self.eat("OVER") && (self.peek(0) == "(" || self.at_name()) {
            return self.window().map(Some);
        }
        self.position = start;
        Some(None)
    }

    /// The name of a window, or its definition in parentheses.
    pub fn window(&mut self) -> Option<WindowSpec> {
        let is_defined = self.eat("(");
        let starts_frame = |word: &str| matches!(word, "ROWS" | "RANGE" | "GROUPS");
        let has_base = !is_defined || !(self.peek(1) == "BY" || starts_frame(self.peek(0)));
        let base = has_base.then(|| self.name()).flatten();
        let mut window = Window {
            keys: Vec::new(),
            offsets: Vec::new(),
            has_current_row: true,
        };
        if is_defined {
            window.keys = (self.clause(&["PARTITION", "BY"], |this| this.list(Self::expr)))?.1;
            (window.keys).extend(self.order_by()?.1.into_iter().map(|term| term.expr));
            if starts_frame(self.peek(0)) {
                self.frame(&mut window)?;
            }
            self.expect(")")?;
        }
        Some(WindowSpec { base, window })
    }

    fn frame(&mut self, window: &mut Window<Expr>) -> Option<()> {
        self.next();
        self.eat("BETWEEN");
        // A frame holds the current row if it starts before it and ends after it.
        for around in ["PRECEDING", "FOLLOWING"] {
            if self.eat("UNBOUNDED") || self.eat("CURRENT") {
                self.next();
            } else {
                window.offsets.push(self.expr()?);
                window.has_current_row &= self.next()?.key == around;
            }
            if !self.eat("AND") {
                break;
            }
        }
        if self.eat("EXCLUDE") {
            window.has_current_row &= matches!(self.peek(0), "TIES" | "NO");
            while self.peek(0) != ")" {
                self.next()?;
            }
        }
        Some(())
    }
}

fn binary_operator(key: &str) -> Option<(Operator, Precedence)> {
    use Operator::*;
    let first = key.chars().next()?;
    Some(match key {
        "OR" => (Or, Precedence::Or),
        "AND" => (And, Precedence::And),
        "=" | "==" => (Compare(Comparator::Eq), Precedence::Equality),
        "<>" | "!=" => (Compare(Comparator::NotEq), Precedence::Equality),
        "<" => (Compare(Comparator::Lt), Precedence::Ordering),
        "<=" => (Compare(Comparator::LtEq), Precedence::Ordering),
        ">" => (Compare(Comparator::Gt), Precedence::Ordering),
        ">=" => (Compare(Comparator::GtEq), Precedence::Ordering),
        "&" | "|" | "<<" | ">>" => (Bitwise(first), Precedence::Bits),
        "+" | "-" => (Arithmetic(first), Precedence::Sum),
        "*" | "/" | "%" => (Arithmetic(first), Precedence::Product),
        "||" => (Concat, Precedence::Concatenation),
        "->" => (ExtractJson, Precedence::Concatenation),
        "->>" => (ExtractValue, Precedence::Concatenation),
        _ => return None,
    })
}

#[rustfmt::skip]
fn starts_test(key: &str) -> bool {
    matches!(
        key,
        "IS" | "NOT" | "ISNULL" | "NOTNULL" | "IN" | "BETWEEN" | "LIKE" | "GLOB" | "MATCH" | "REGEXP"
    )
}
