//! Expressions: literals, arithmetic, CAST and subqueries.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::domain::{Class, Domain, Path};
use super::facts::Term;
use super::query::Rows;
use super::scope::Scope;
use super::value::{Constant, Value};
use super::{Analysis, SuspicionKind};
use crate::bind::{Expr, ExprKind, Literal, Operator, with_stack};
use crate::schema::{Affinity, SqlType, declared_base};

impl<'q> Analysis<'q, '_> {
    pub(super) fn expr(&mut self, expr: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        self.spend(1)?;
        let value = with_stack(|| self.unnarrowed(expr, scope))?;
        self.place_suspicion(expr.span);
        Some(value.narrowed(&scope.facts))
    }

    /// An expression that is converted to `class`.
    pub(super) fn operand(
        &mut self,
        expr: &'q Expr,
        class: Class,
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let value = self.expr(expr, scope)?;
        self.parameters.hint(&value.domain, class);
        Some(value)
    }

    /// The parts of a row value, or the one value of anything else.
    pub(super) fn row(&mut self, expr: &'q Expr, scope: &Scope) -> Option<Vec<Value<'q>>> {
        match &expr.kind {
            ExprKind::Subquery(_) => self.first_row(expr, scope),
            _ => self.each(expr.row(), scope),
        }
    }

    pub(super) fn each(
        &mut self,
        exprs: impl IntoIterator<Item = &'q Expr>,
        scope: &Scope,
    ) -> Option<Vec<Value<'q>>> {
        exprs.into_iter().map(|e| self.expr(e, scope)).collect()
    }

    fn unnarrowed(&mut self, expr: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        match &expr.kind {
            ExprKind::Column(column) => self.read(*column, scope),
            ExprKind::Output {
                scope: owner, expr, ..
            } => self.expr(expr, &scope.level(*owner)?.given(&scope.facts)),
            ExprKind::Unknown => Some(Value::new(self.fresh_term(), Domain::unknown())),
            ExprKind::Literal(constant) => literal(constant),
            ExprKind::Parameter(index) => {
                let term = Term::named("?").with(Term::numbered(*index as u64));
                Some(Value::new(term, self.parameters.domain(*index)?))
            }
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Operation(operator, operands) => self.operation(operator, operands, scope),
            ExprKind::Subquery(_) => self.first_row(expr, scope)?.into_iter().next(),
            ExprKind::Table(_) => None,
        }
    }

    fn operation(
        &mut self,
        operator: &Operator,
        operands: &'q [Expr],
        scope: &Scope,
    ) -> Option<Value<'q>> {
        use Operator::*;
        Some(match (operator, operands) {
            (Not, [operand]) => (self.operand(operand, Class::Boolean, scope)?).negated_if(true),
            (Plus, [operand]) => self.expr(operand, scope)?.wrapped(Term::named("+")),
            (Minus, [operand]) => self.negative(operand, scope)?,
            (Collate(name), [operand]) => self.expr(operand, scope)?.wrapped(Term::named(name)),
            (Cast(name), [operand]) => self.cast(operand, name, scope)?,
            (And | Or, [left, right]) => self.logical(left, *operator == And, right, scope)?,
            (Compare(comparator), [left, right]) => {
                let (left, right) = (self.row(left, scope)?, self.row(right, scope)?);
                self.compare(&left, *comparator, &right)?
            }
            (Arithmetic(symbol), [left, right]) => {
                let (left, right) = (self.expr(left, scope)?, self.expr(right, scope)?);
                self.arithmetic(&left, *symbol, &right)
            }
            (Test(test, negated), _) => self.test(*test, operands, scope)?.negated_if(*negated),
            (Exists, [query]) => {
                let (rows, term) = self.subquery(query, scope)?;
                let mut value = Value::new(term, Domain::of(Class::Boolean));
                value.truthy = rows.when_any;
                value
            }
            (Case { has_subject }, _) => {
                let (subject, branches) = operands.split_at(usize::from(*has_subject));
                self.case(subject.first(), &Vec::from_iter(branches), scope)?
            }
            _ => {
                let (takes, gives) = match operator {
                    Concat | ExtractJson => (Class::Text, Class::Text),
                    ExtractValue => (Class::Text, Class::Any),
                    BitNot | Bitwise(_) => (Class::Integer, Class::Integer),
                    _ => return None,
                };
                let values = operands.iter().map(|expr| self.operand(expr, takes, scope));
                let values: Vec<_> = values.collect::<Option<_>>()?;
                let mut value =
                    Value::strict(operator_term(operator), gives, &Vec::from_iter(&values));
                if *operator == ExtractValue {
                    value.domain = value.domain.in_json();
                }
                value.nullable_if(matches!(operator, ExtractJson | ExtractValue))
            }
        })
    }

    fn negative(&mut self, expr: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        let mut operand = self.expr(expr, scope)?;
        // Too large for an integer without its sign, but SQLite reads the two together.
        if let ExprKind::Literal(Literal::Number(digits)) = &expr.kind
            && digits.parse() == Ok(i64::MIN.unsigned_abs())
        {
            operand.domain.class = Class::Integer;
        }
        Some(Value {
            domain: operand.domain.numeric(),
            constant: (operand.number()).map_or(Constant::Unknown, |n| Constant::Number(-n)),
            ..Value::strict(Term::named("-"), Class::Real, &[&operand])
        })
    }

    fn arithmetic(&mut self, left: &Value<'q>, symbol: char, right: &Value<'q>) -> Value<'q> {
        let path = if matches!(symbol, '+' | '-') {
            Path::Shifted
        } else {
            Path::Scaled
        };
        let (ours, theirs) = (left.domain.through(path), right.domain.through(path));
        self.parameters.relate(&ours, &theirs);
        self.parameters.relate(&theirs, &ours);
        let may_be_integer = |side: &Domain| side.hides_integers || side.class.is_integer();
        let are_integers = may_be_integer(&ours) && may_be_integer(&theirs);
        // A time plus a duration is a time, and the difference of two times has their unit.
        let encoding = ours.encoding.or(theirs.encoding);
        let lost_encoding = ours.lost_encoding || theirs.lost_encoding;
        let date_form = ours.date_form.xor(theirs.date_form);
        let mut domain = ours;
        domain.include(&theirs);
        (domain.encoding, domain.lost_encoding, domain.date_form) =
            (encoding, lost_encoding, date_form);
        domain.hides_integers &= are_integers;
        if symbol == '/' && domain.hides_integers {
            self.suspected = Some(SuspicionKind::IntegerDivision);
            domain.hides_integers = false;
        }
        // Beside an integer literal, as in `price > ? * 2`, the wider context knows better.
        if !domain.is_neutral() || domain.class == Class::Real {
            domain.flows.clear();
        }
        // `%` truncates its operands first, and a product of reals can round to zero.
        let is_at_least_one = |value: &Value<'_>| {
            (value.domain.nonzero && value.domain.class.is_integer())
                || value.number().is_some_and(|number| number.abs() >= 1.0)
        };
        domain.nullable |= match symbol {
            '/' => !right.domain.nonzero,
            '%' => !is_at_least_one(right),
            _ => false,
        };
        domain.nonzero &= symbol == '*' && (is_at_least_one(left) || is_at_least_one(right));
        let operation = operator_term(&Operator::Arithmetic(symbol));
        let value = Value::strict(operation, domain.class, &[left, right]);
        Value { domain, ..value }
    }

    fn cast(&mut self, expr: &'q Expr, name: &str, scope: &Scope) -> Option<Value<'q>> {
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
        if class.is_number() {
            value.domain.encoding = operand.domain.time_unit();
            value.domain.lost_encoding = operand.domain.lost_encoding;
        }
        value.domain.nonzero = operand.domain.nonzero
            && (from.is_integer() || class == Class::Real)
            && class.is_number();
        Some(value)
    }

    fn first_row(&mut self, query: &'q Expr, scope: &Scope) -> Option<Vec<Value<'q>>> {
        let (rows, term) = self.subquery(query, scope)?;
        let fields = rows.relation.fields.into_iter().zip(0..);
        let values = fields.map(|(field, index)| {
            let mut value = Value::new(term.with(Term::numbered(index)), field.domain);
            value.present = rows.when_any.clone();
            (value.nullable_if(!rows.relation.never_empty)).narrowed(&scope.facts)
        });
        Some(values.collect())
    }

    /// The rows of a subquery or of the table after IN, and a term for them.
    pub(super) fn subquery(&mut self, expr: &'q Expr, scope: &Scope) -> Option<(Rows, Term)> {
        let volatile_before = self.volatile_count;
        let rows = match &expr.kind {
            ExprKind::Subquery(query) => self.query(query, scope)?,
            ExprKind::Table(id) => {
                let relation = self.relation(*id, scope)?;
                self.open(*id, relation.clone(), 0)?;
                self.table_arguments(*id, scope)?;
                let when_any = Default::default();
                Rows { relation, when_any }
            }
            _ => return None,
        };
        let term = if self.volatile_count == volatile_before {
            scope.term_at(expr)
        } else {
            self.fresh_term()
        };
        Some((rows, term))
    }
}

pub(super) fn operator_term(operator: &Operator) -> Term {
    let mut hasher = DefaultHasher::new();
    operator.hash(&mut hasher);
    Term::numbered(hasher.finish())
}

fn literal(literal: &Literal) -> Option<Value<'_>> {
    let (kind, spelling, class, constant) = match literal {
        Literal::Null => return Some(Value::new(Term::named("null"), Domain::null())),
        Literal::Boolean(truth) => {
            let name = if *truth { "true" } else { "false" };
            let number = Constant::Number(f64::from(*truth));
            ("", name, Class::Boolean, number)
        }
        Literal::Number(digits) => {
            let (class, number) = number(digits)?;
            ("0", &**digits, class, Constant::Number(number))
        }
        Literal::Text(text) => ("'", &**text, Class::Text, Constant::Text(text)),
        Literal::Blob(digits) => ("x", &**digits, Class::Blob, Constant::Unknown),
    };
    let term = Term::named(kind).with(Term::named(spelling));
    let mut value = Value::new(term, Domain::neutral(class));
    value.constant = constant;
    value.domain.nonzero = value.number().is_some_and(|number| number != 0.0);
    Some(value)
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
