//! An analysed expression: what it can give, and what its outcome reveals about the row.

use std::rc::Rc;

use super::domain::{Class, Domain, Mapping};
use super::facts::{Facts, Term, Terms};
use super::scope::Column;

/// What an expression is known to be before the statement runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Constant<'q> {
    Unknown,
    Number(f64),
    Text(&'q str),
    /// Text that the date functions can read, with about this year.
    Moment(f64),
}

#[derive(Debug, Clone)]
pub(super) struct Value<'q> {
    pub domain: Domain,
    pub term: Term,
    pub constant: Constant<'q>,
    /// The column that it merely names.
    pub column: Option<Rc<Column>>,
    /// What holds if it is not NULL.
    pub present: Terms,
    /// What else holds if it is true, which for a number means not zero.
    pub truthy: Terms,
    /// What else holds if it is false.
    pub falsy: Terms,
    /// What holds if it is false or NULL.
    pub untrue: Terms,
}

impl Value<'_> {
    /// A value that reveals nothing.
    pub fn new(term: Term, domain: Domain) -> Self {
        Self {
            domain,
            term,
            constant: Constant::Unknown,
            column: None,
            present: Terms::default(),
            truthy: Terms::default(),
            falsy: Terms::default(),
            untrue: Terms::default(),
        }
    }

    /// The result of `operation`, never NULL.
    pub fn total(operation: Term, class: Class, operands: &[&Self]) -> Self {
        let domain = Domain {
            mapping: Mapping::computed(operands.iter().map(|operand| &operand.domain)),
            ..Domain::of(class)
        };
        let term = (operands.iter()).fold(operation, |term, operand| term.with(operand.term));
        Self::new(term, domain)
    }

    /// The result of `operation`, NULL exactly when an operand is.
    pub fn strict(operation: Term, class: Class, operands: &[&Self]) -> Self {
        let mut value = Self::total(operation, class, operands);
        operands.iter().for_each(|operand| value.needs(operand));
        value
    }

    /// Makes it NULL whenever `operand` is.
    pub fn needs(&mut self, operand: &Self) {
        self.domain.nullable |= operand.domain.nullable;
        self.present.add(&operand.present);
    }

    pub fn nullable_if(mut self, condition: bool) -> Self {
        self.domain.nullable |= condition;
        self
    }

    /// The same value under an operator that may change how it compares, such as COLLATE.
    pub fn wrapped(self, operation: Term) -> Self {
        Self {
            term: operation.with(self.term),
            truthy: self.when_true(),
            ..self
        }
    }

    pub fn negated_if(self, negated: bool) -> Self {
        if !negated {
            return self;
        }
        Self {
            truthy: self.when_false(),
            falsy: self.when_true(),
            ..Self::strict(Term::named("not"), Class::Boolean, &[&self])
        }
    }

    /// A term which, if known, shows that it is not NULL.
    pub fn witness(&self) -> Term {
        (self.column.as_ref()).map_or(self.term, |column| column.witness)
    }

    pub fn is_present_given(&self, facts: &Facts) -> bool {
        !self.domain.nullable || facts.knows(self.term) || facts.knows(self.witness())
    }

    /// Applies what is known where it stands. Every expression passes through here.
    pub fn narrowed(mut self, facts: &Facts) -> Self {
        self.domain.nullable = !self.is_present_given(facts);
        self.domain.nonzero |= facts.knows(self.term.nonzero());
        self.present.bound();
        self.truthy.bound();
        self.falsy.bound();
        self.untrue.bound();
        // A constant says nothing about the row.
        if self.constant == Constant::Unknown {
            self.present.insert(self.term);
        }
        self
    }

    pub fn when_true(&self) -> Terms {
        let mut terms = self.truthy.clone().and(&self.present);
        terms.insert(self.term.nonzero());
        terms
    }

    pub fn when_false(&self) -> Terms {
        self.falsy.clone().and(&self.present)
    }

    pub fn when_not_true(&self) -> Terms {
        if self.domain.nullable {
            self.untrue.clone()
        } else {
            self.when_false()
        }
    }

    pub fn when_not_false(&self) -> Terms {
        if self.domain.nullable {
            Terms::default()
        } else {
            self.when_true()
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self.constant {
            Constant::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self.constant {
            Constant::Text(text) => Some(text),
            _ => None,
        }
    }
}
