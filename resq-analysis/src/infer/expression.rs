//! Expressions: literals, arithmetic, CAST and subqueries.

use sqlparser::ast::{
    BinaryOperator, DataType, Expr, Ident, Query, UnaryOperator, Value as Literal,
};

use super::domain::{Class, Domain};
use super::facts::Term;
use super::query::Rows;
use super::scope::{Scope, find, unqualified};
use super::value::{Constant, Value};
use super::{Analysis, Followed};
use crate::parse::with_stack;
use crate::schema::{Affinity, declared_base};
use crate::types::SqlType;

impl<'q> Analysis<'q, '_> {
    pub(super) fn expr(&mut self, expr: &'q Expr, scope: &Scope<'q>) -> Followed<Value<'q>> {
        self.spend(1)?;
        let value = with_stack(|| self.unnarrowed(expr, scope))?;
        Some(value.narrowed(&scope.facts))
    }

    /// An expression that is converted to `class`.
    pub(super) fn operand(
        &mut self,
        expr: &'q Expr,
        class: Class,
        scope: &Scope<'q>,
    ) -> Followed<Value<'q>> {
        let value = self.expr(expr, scope)?;
        self.parameters.hint(&value.domain, class);
        Some(value)
    }

    /// The parts of a row value, or the one value of anything else.
    pub(super) fn row(&mut self, expr: &'q Expr, scope: &Scope<'q>) -> Followed<Vec<Value<'q>>> {
        match expr {
            Expr::Tuple(parts) => parts.iter().map(|part| self.expr(part, scope)).collect(),
            Expr::Subquery(query) => self.first_row(query, scope),
            _ => Some(vec![self.expr(expr, scope)?]),
        }
    }

    fn unnarrowed(&mut self, expr: &'q Expr, scope: &Scope<'q>) -> Followed<Value<'q>> {
        match expr {
            Expr::Identifier(name) => self.name(std::slice::from_ref(name), scope),
            Expr::CompoundIdentifier(parts) => self.name(parts, scope),
            Expr::Value(literal) => self.literal(&literal.value, scope),
            Expr::Function(call) => self.call(call, scope),
            Expr::UnaryOp { op, expr } => self.unary(*op, expr, scope),
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right, scope),
            Expr::Cast {
                expr,
                data_type: DataType::Custom(name, _),
                ..
            } => self.cast(expr, unqualified(name)?, scope),
            Expr::Collate { expr, collation } => {
                let operation = Term::named(unqualified(collation)?);
                Some(self.expr(expr, scope)?.wrapped(operation))
            }
            Expr::Subquery(query) => self.first_row(query, scope)?.into_iter().next(),
            Expr::Case {
                operand,
                conditions,
                else_result,
                ..
            } => {
                let branches = conditions
                    .iter()
                    .map(|when| (&when.condition, &when.result));
                self.case(operand.as_deref(), branches, else_result.as_deref(), scope)
            }
            _ => self.test(expr, scope),
        }
    }

    fn literal(&mut self, literal: &'q Literal, scope: &Scope<'q>) -> Followed<Value<'q>> {
        let (kind, spelling, class, constant) = match literal {
            Literal::Null => return Some(Value::new(Term::named("null"), Domain::null())),
            Literal::Placeholder(name) => {
                let number: usize = name.strip_prefix('?')?.parse().ok()?;
                let domain = self.parameters.domain(number.checked_sub(1)?)?;
                return Some(Value::new(Term::named(name), domain));
            }
            Literal::Boolean(value) => {
                let name = if *value { "true" } else { "false" };
                if (scope.levels()).any(|(_, block)| find(&block.sources.columns, name).is_some()) {
                    return self.name(&[Ident::new(name)], scope);
                }
                let number = Constant::Number(f64::from(*value));
                ("", name, Class::Boolean, number)
            }
            Literal::Number(digits, _) => {
                let (class, number) = number(digits)?;
                ("0", digits.as_str(), class, Constant::Number(number))
            }
            Literal::SingleQuotedString(text) => ("'", &**text, Class::Text, Constant::Text(text)),
            Literal::HexStringLiteral(digits) => ("x", &**digits, Class::Blob, Constant::Unknown),
            _ => return None,
        };
        let term = Term::named(kind).with(Term::named(spelling));
        let mut value = Value::new(term, Domain::neutral(class));
        value.constant = constant;
        value.domain.nonzero = value.number().is_some_and(|number| number != 0.0);
        Some(value)
    }

    fn unary(
        &mut self,
        op: UnaryOperator,
        expr: &'q Expr,
        scope: &Scope<'q>,
    ) -> Followed<Value<'q>> {
        Some(match op {
            UnaryOperator::Not => self.operand(expr, Class::Boolean, scope)?.negated_if(true),
            UnaryOperator::Plus => self.expr(expr, scope)?.wrapped(Term::named("+")),
            UnaryOperator::BitwiseNot => {
                let operand = self.operand(expr, Class::Integer, scope)?;
                Value::strict(Term::named("~"), Class::Integer, &[&operand])
            }
            UnaryOperator::Minus => {
                let mut operand = self.expr(expr, scope)?;
                // Too large for an integer without its sign, but SQLite reads the two together.
                if matches!(expr, Expr::Value(v) if v.to_string().parse() == Ok(i64::MIN.unsigned_abs()))
                {
                    operand.domain.class = Class::Integer;
                }
                Value {
                    domain: operand.domain.numeric(),
                    constant: (operand.number())
                        .map_or(Constant::Unknown, |n| Constant::Number(-n)),
                    ..Value::strict(Term::named("-"), Class::Real, &[&operand])
                }
            }
            _ => return None,
        })
    }

    fn binary(
        &mut self,
        left: &'q Expr,
        op: &BinaryOperator,
        right: &'q Expr,
        scope: &Scope<'q>,
    ) -> Followed<Value<'q>> {
        use BinaryOperator::*;
        let (operands, result) = match op {
            And | Or => return self.logical(left, *op == And, right, scope),
            Eq | NotEq | Lt | LtEq | Gt | GtEq => {
                let (left, right) = (self.row(left, scope)?, self.row(right, scope)?);
                return self.compare(&left, op, &right);
            }
            Plus | Minus | Multiply | Divide | Modulo => {
                let (left, right) = (self.expr(left, scope)?, self.expr(right, scope)?);
                return Some(self.arithmetic(&left, op, &right));
            }
            Match => return self.search(left, right, scope),
            Regexp => return self.scalar("regexp", &[right, left], scope),
            Glob => return self.scalar("glob", &[right, left], scope),
            StringConcat | Arrow => (Class::Text, Class::Text),
            LongArrow => (Class::Text, Class::Any),
            BitwiseAnd | BitwiseOr | PGBitwiseShiftLeft | PGBitwiseShiftRight => {
                (Class::Integer, Class::Integer)
            }
            _ => return None,
        };
        let left = self.operand(left, operands, scope)?;
        let right = self.operand(right, operands, scope)?;
        let value = Value::strict(operator_term(op), result, &[&left, &right]);
        Some(value.nullable_if(matches!(op, Arrow | LongArrow)))
    }

    fn arithmetic(
        &mut self,
        left: &Value<'q>,
        op: &BinaryOperator,
        right: &Value<'q>,
    ) -> Value<'q> {
        let (ours, theirs) = (left.domain.numeric(), right.domain.numeric());
        self.parameters.relate(&ours, &theirs);
        self.parameters.relate(&theirs, &ours);
        let mut domain = ours;
        domain.include(&theirs);
        // Beside an integer literal, as in `price > ? * 2`, the wider context knows better.
        if !domain.is_neutral() || domain.class == Class::Real {
            domain.flows.clear();
        }
        // `%` truncates its operands first, and a product of reals can round to zero.
        let is_at_least_one = |value: &Value<'_>| {
            (value.domain.nonzero && value.domain.class.is_integer())
                || value.number().is_some_and(|number| number.abs() >= 1.0)
        };
        domain.nullable |= match op {
            BinaryOperator::Divide => !right.domain.nonzero,
            BinaryOperator::Modulo => !is_at_least_one(right),
            _ => false,
        };
        domain.nonzero &=
            *op == BinaryOperator::Multiply && (is_at_least_one(left) || is_at_least_one(right));
        let value = Value::strict(operator_term(op), domain.class, &[left, right]);
        Value { domain, ..value }
    }

    fn cast(&mut self, expr: &'q Expr, name: &str, scope: &Scope<'q>) -> Followed<Value<'q>> {
        let operand = self.expr(expr, scope)?;
        let from = operand.domain.class;
        let declared = declared_base(name);
        (self.parameters).relate(&operand.domain, &Domain::of(declared.into()));
        let class = match Affinity::of(name) {
            Affinity::Integer => Class::Integer,
            Affinity::Text => Class::Text,
            Affinity::Blob if !name.is_empty() => Class::Blob,
            Affinity::Real => Class::Real,
            // Any other name converts to a number, even DATE, and leaves a number as it is.
            _ => match (declared, from) {
                (SqlType::Real, _) => Class::Real,
                (SqlType::Boolean, Class::Empty | Class::Bit | Class::Boolean) => Class::Boolean,
                _ => from.numeric(),
            },
        };
        let operation = Term::named("cast").with(Term::named(name));
        let mut value = Value::strict(operation, class, &[&operand]);
        value.domain.nonzero = operand.domain.nonzero
            && (from.is_integer() || class == Class::Real)
            && class.is_number();
        Some(value)
    }

    fn first_row(&mut self, query: &'q Query, scope: &Scope<'q>) -> Followed<Vec<Value<'q>>> {
        let (rows, term) = self.subquery(query, scope)?;
        let fields = rows.relation.fields.into_iter().zip(0..);
        let values = fields.map(|(field, index)| {
            let mut value = Value::new(term.with(Term::numbered(index)), field.domain);
            value.present = rows.when_any.clone();
            (value.nullable_if(!rows.relation.never_empty)).narrowed(&scope.facts)
        });
        Some(values.collect())
    }

    /// A query inside an expression, and a term for its result.
    pub(super) fn subquery(
        &mut self,
        query: &'q Query,
        scope: &Scope<'q>,
    ) -> Followed<(Rows, Term)> {
        let rows = self.query(query, scope)?;
        let term = if rows.relation.volatile {
            self.fresh_term()
        } else {
            scope.term_at(query)
        };
        Some((rows, term))
    }
}

pub(super) fn operator_term(op: &BinaryOperator) -> Term {
    Term::named(&op.to_string())
}

/// The class and the value of a numeric literal. An integer too large for 64 bits is a real.
fn number(digits: &str) -> Option<(Class, f64)> {
    if let Some(hex) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        let bits = u64::from_str_radix(hex, 16).ok()?;
        return Some((Class::Integer, bits.cast_signed() as f64));
    }
    let class = match digits.parse::<i64>() {
        Ok(0 | 1) => Class::Bit,
        Ok(_) => Class::Integer,
        Err(_) => Class::Real,
    };
    Some((class, digits.parse().ok()?))
}
