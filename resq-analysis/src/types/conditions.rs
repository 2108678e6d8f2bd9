//! Conditions, and what their being true or false reveals about the row.

use resq_base::encoding::ValueKind;
use resq_base::encoding::uuid::UuidForm;
use resq_base::lexer::tokens;

use super::domain::{Class, Domain};
use super::expression::operator_term;
use super::facts::{Term, Terms};
use super::relation::SEARCHED;
use super::scope::Scope;
use super::value::Value;
use super::{Analysis, SuspicionKind};
use crate::bind::{Comparator, Expr, ExprKind, Literal, Operator, Test};

impl<'q> Analysis<'q, '_> {
    /// What holds for the rows that pass a WHERE, ON, HAVING or FILTER clause.
    pub(super) fn filter(&mut self, clause: Option<&'q Expr>, scope: &Scope) -> Option<Terms> {
        let mut holds = Terms::default();
        let was_in_filter = std::mem::replace(&mut self.is_in_filter, true);
        for condition in clause.into_iter().flat_map(Expr::conjuncts) {
            holds.add(&self.operand(condition, Class::Boolean, scope)?.when_true());
        }
        self.is_in_filter = was_in_filter;
        Some(holds)
    }

    /// AND or OR. The right side matters only where the left does not decide.
    pub(super) fn logical(
        &mut self,
        left: &'q Expr,
        is_and: bool,
        right: &'q Expr,
        scope: &Scope,
    ) -> Option<Value<'q>> {
        if !is_and && self.is_in_filter {
            self.allow_optional_filter(left, right);
            self.allow_optional_filter(right, left);
        }
        let left = self.operand(left, Class::Boolean, scope)?;
        let undecided = if is_and {
            left.when_not_false()
        } else {
            left.when_not_true()
        };
        let right = self.operand(right, Class::Boolean, &scope.assume(&undecided))?;
        Some(if is_and {
            and(&left, &right)
        } else {
            or(&left, &right)
        })
    }

    /// In `?1 IS NULL OR name = ?2`, one argument is passed twice, so `?2` takes NULL too. That
    /// must not reach the type of a result, so it holds only for a placeholder that is used once.
    fn allow_optional_filter(&mut self, guard: &Expr, filter: &Expr) {
        let ExprKind::Operation(Operator::Test(Test::IsNull, false), operands) = &guard.kind else {
            return;
        };
        let ExprKind::Parameter(tested) = operands[0].kind else {
            return;
        };
        let used = filter.descendants().filter_map(|expr| match expr.kind {
            ExprKind::Parameter(index) => Some(index),
            _ => None,
        });
        if let [index] = used.collect::<Vec<_>>()[..]
            && index.abs_diff(tested) == 1
            && let placeholder = format!("?{}", index + 1)
            && tokens(self.tree.texts[0])
                .filter(|t| t.text == placeholder)
                .count()
                == 1
            && let Some(domain) = self.parameters.domain(index)
        {
            self.parameters.allow_null(&domain);
        }
    }

    pub(super) fn test(
        &mut self,
        test: Test,
        operands: &'q [Expr],
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let (tested, rest) = operands.split_first()?;
        // These stand for calls that take the pattern first.
        let swapped = || Vec::from_iter([&rest[0], tested].into_iter().chain(rest.get(1)));
        match (test, rest) {
            (Test::IsNull, _) => self.is_null(tested, scope),
            (Test::Is, [right]) => match right.kind {
                ExprKind::Literal(Literal::Boolean(truth)) => self.is_truth(tested, truth, scope),
                _ => self.is(tested, right, scope),
            },
            (Test::Between, [low, high]) => self.between(tested, low, high, scope),
            (Test::InList, list) => self.is_in_list(tested, list, scope),
            (Test::InRows, [rows]) => self.is_in_rows(tested, rows, scope),
            (Test::Match, [query]) => self.search(tested, query, scope),
            (Test::Like, _) => self.scalar("like", &swapped(), scope),
            (Test::Glob, _) => self.scalar("glob", &swapped(), scope),
            (Test::Regexp, _) => self.scalar("regexp", &swapped(), scope),
            _ => None,
        }
    }

    /// Types the parameters on each side of a comparison by the other side.
    pub(super) fn compared(&mut self, left: &Domain, right: &Domain) {
        self.parameters.relate(left, right);
        self.parameters.relate(right, left);
        self.suspect_comparison(left, right);
    }

    pub(super) fn suspect_comparison(&mut self, left: &Domain, right: &Domain) {
        if (left.is_from_json() && holds_blobs(right))
            || (right.is_from_json() && holds_blobs(left))
        {
            self.suspected = Some(SuspicionKind::JsonWithBlob);
        } else if left.clashes_with(right) || right.clashes_with(left) {
            self.suspected = Some(SuspicionKind::MixedEncodings);
        }
    }

    /// `=`, `<` and their kin, on single values or on rows.
    pub(super) fn compare(
        &mut self,
        left: &[Value<'q>],
        op: Comparator,
        right: &[Value<'q>],
    ) -> Option<Value<'q>> {
        let mut pairs = Vec::new();
        for (left, right) in left.iter().zip(right) {
            self.compared(&left.domain, &right.domain);
            let mut pair = compare_pair(left, op, right);
            if op == Comparator::Eq && left.column.as_ref().is_some_and(|c| c.is_search) {
                self.searched(&mut pair, left, right);
            }
            pairs.push(pair);
        }
        pairs.into_iter().reduce(|first, next| match op {
            Comparator::Eq => and(&first, &next),
            Comparator::NotEq => or(&first, &next),
            // The first pair that differs decides, so only the very first cannot be NULL.
            _ => {
                let mut value = Value::total(Term::named(","), Class::Boolean, &[&first, &next]);
                value.needs(&first);
                value.nullable_if(next.domain.nullable)
            }
        })
    }

    /// `column MATCH query`.
    fn search(&mut self, left: &'q Expr, right: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        let (column, query) = (self.expr(left, scope)?, self.expr(right, scope)?);
        // The index answers, and a contentless table then reads the column as NULL.
        let mut value = Value::total(Term::named("match"), Class::Boolean, &[&column, &query]);
        self.searched(&mut value, &column, &query);
        Some(value.nullable_if(true))
    }

    fn searched(&mut self, test: &mut Value<'q>, column: &Value<'q>, query: &Value<'q>) {
        self.parameters.hint(&query.domain, Class::Text);
        if let Some(column) = &column.column {
            test.truthy.insert(column.row);
            test.truthy.insert(column.row.with(SEARCHED));
        }
    }

    fn is_null(&mut self, operand: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        let operand = self.expr(operand, scope)?;
        self.parameters.allow_null(&operand.domain);
        let mut value = Value::total(Term::named("isnull"), Class::Boolean, &[&operand]);
        value.falsy = operand.present;
        Some(value)
    }

    fn is_truth(&mut self, operand: &'q Expr, truth: bool, scope: &Scope) -> Option<Value<'q>> {
        let operand = self.operand(operand, Class::Boolean, scope)?;
        self.parameters.allow_null(&operand.domain);
        let operand = operand.negated_if(!truth);
        let mut value = Value::total(Term::named("istrue"), Class::Boolean, &[&operand]);
        (value.truthy, value.falsy) = (operand.when_true(), operand.when_not_true());
        Some(value)
    }

    fn is(&mut self, left: &'q Expr, right: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        let (left, right) = (self.row(left, scope)?, self.row(right, scope)?);
        let operands: Vec<_> = left.iter().chain(&right).collect();
        let mut value = Value::total(Term::named("is"), Class::Boolean, &operands);
        for (left, right) in left.iter().zip(&right) {
            self.compared(&left.domain, &right.domain);
            for (side, other) in [(left, right), (right, left)] {
                self.parameters.allow_null(&side.domain);
                if !other.domain.nullable {
                    value.truthy.add(&side.present);
                }
            }
        }
        Some(value)
    }

    fn between(
        &mut self,
        expr: &'q Expr,
        low: &'q Expr,
        high: &'q Expr,
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let row = self.row(expr, scope)?;
        let (low, high) = (self.row(low, scope)?, self.row(high, scope)?);
        let above = self.compare(&row, Comparator::GtEq, &low)?;
        let below = self.compare(&row, Comparator::LtEq, &high)?;
        Some(and(&above, &below))
    }

    fn is_in_rows(&mut self, tested: &'q Expr, rows: &'q Expr, scope: &Scope) -> Option<Value<'q>> {
        let row = self.row(tested, scope)?;
        let (candidates, term) = self.subquery(rows, scope)?;
        let mut value = membership(term, &row, candidates.relation.never_empty);
        for (part, field) in row.iter().zip(&candidates.relation.fields) {
            self.compared(&part.domain, &field.domain);
            value.domain.nullable |= field.domain.nullable;
        }
        Some(value)
    }

    fn is_in_list(
        &mut self,
        tested: &'q Expr,
        list: &'q [Expr],
        scope: &Scope,
    ) -> Option<Value<'q>> {
        let row = self.row(tested, scope)?;
        let mut term = Term::named("in");
        let mut nullable = false;
        let mut columns = vec![Domain::neutral(Class::Empty); row.len()];
        for candidate in list {
            for (column, value) in columns.iter_mut().zip(self.row(candidate, scope)?) {
                term = term.with(value.term);
                nullable |= value.domain.nullable;
                column.include(&value.domain);
            }
        }
        for (part, column) in row.iter().zip(&columns) {
            self.compared(&part.domain, column);
        }
        // A lone parameter may stand for a list, and that may be empty.
        let may_be_empty = match list {
            [only] => matches!(only.kind, ExprKind::Parameter(_)),
            _ => list.is_empty(),
        };
        let mut value = membership(term, &row, !may_be_empty).nullable_if(nullable);
        value.domain.nullable &= !list.is_empty();
        Some(value)
    }
}

/// Whether its values are blobs: by its class, or as UUIDs that its encoding writes as bytes.
fn holds_blobs(domain: &Domain) -> bool {
    let is_uuid = domain.mapping.name().and_then(ValueKind::of_rust_type) == Some(ValueKind::Uuid);
    domain.class == Class::Blob
        || (is_uuid && UuidForm::under(domain.to_type().format()) == UuidForm::Bytes)
}

/// `row IN (...)`. Against no candidates it is false, even for NULL.
fn membership<'q>(candidates: Term, row: &[Value<'q>], has_candidates: bool) -> Value<'q> {
    let parts: Vec<_> = row.iter().collect();
    let mut value = Value::strict(candidates, Class::Boolean, &parts);
    if !has_candidates || row.len() > 1 {
        value.truthy = std::mem::take(&mut value.present);
    }
    value
}

fn and<'q>(left: &Value<'q>, right: &Value<'q>) -> Value<'q> {
    Value {
        truthy: left.when_true().and(&right.when_true()),
        falsy: left.when_false().or(&right.when_false()),
        untrue: left.when_not_true().or(&right.when_not_true()),
        ..connective("and", left, right)
    }
}

fn or<'q>(left: &Value<'q>, right: &Value<'q>) -> Value<'q> {
    Value {
        truthy: left.when_true().or(&right.when_true()),
        falsy: left.when_false().and(&right.when_false()),
        untrue: left.when_not_true().and(&right.when_not_true()),
        ..connective("or", left, right)
    }
}

fn connective<'q>(name: &str, left: &Value<'q>, right: &Value<'q>) -> Value<'q> {
    let mut value = Value::total(Term::named(name), Class::Boolean, &[left, right]);
    value.present = left.present.common(&right.present);
    value.nullable_if(left.domain.nullable || right.domain.nullable)
}

/// Comparing a number with a constant may show that it is not zero, and so can be divided by or,
/// if it is a count, that its group has rows.
fn compare_pair<'q>(left: &Value<'q>, op: Comparator, right: &Value<'q>) -> Value<'q> {
    let mut value = Value::strict(
        operator_term(&Operator::Compare(op)),
        Class::Boolean,
        &[left, right],
    );
    let (subject, a, b) = match (left.number(), right.number()) {
        (None, Some(constant)) => (left, 0.0, constant),
        (Some(constant), None) => (right, constant, 0.0),
        _ => return value,
    };
    if !subject.domain.class.is_number() {
        return value;
    }
    let holds_for_zero = match op {
        Comparator::Eq => a == b,
        Comparator::NotEq => a != b,
        Comparator::Lt => a < b,
        Comparator::LtEq => a <= b,
        Comparator::Gt => a > b,
        _ => a >= b,
    };
    if holds_for_zero {
        value.falsy = subject.when_true();
    } else {
        value.truthy = subject.when_true();
    }
    value
}
