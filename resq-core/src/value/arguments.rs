//! The values that a query owns.

use std::hash::{Hash, Hasher};

use resq_base::encoding::Format;

use super::Logical;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::sqlite::{Argument, Value, ValueRef};

/// A query's arguments in placeholder order. A failure to encode one is kept until the query
/// runs, so that building a query cannot fail.
#[derive(Clone, Default)]
pub struct Arguments {
    /// Not inline: a query is moved several times on its way, which would cost more than allocating.
    values: Vec<Argument>,
    failure: Option<Error>,
    undecided: Vec<Undecided>,
}

/// A value of run-time SQL whose form depends on the database, which is not known when it is
/// bound. Its default form stands in its place until then.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Undecided {
    pub(super) argument: usize,
    /// Its index in a list, or 0.
    pub(super) element: usize,
    pub(super) value: Logical,
}

impl Arguments {
    /// With room for the arguments of `count` placeholders.
    #[inline]
    pub fn with_capacity(count: usize) -> Self {
        Self {
            values: Vec::with_capacity(count),
            ..Self::default()
        }
    }

    /// Adds the value of the next placeholder, which errors call `name`.
    #[inline]
    pub fn push(&mut self, name: &str, value: Result<Value, BoxError>) {
        self.add(name, value.map(Argument::One));
    }

    /// Adds the list of the next placeholder, which errors call `name`.
    pub fn push_list(&mut self, name: &str, values: Result<Vec<Value>, BoxError>) {
        self.add(name, values.map(Argument::List));
    }

    /// Adds the value of the next placeholder of run-time SQL.
    pub(crate) fn push_unchecked(&mut self, value: Result<Logical, BoxError>) {
        let argument = self.default_form(0, value).map(Argument::One);
        self.add_numbered(argument);
    }

    /// Adds the list of the next placeholder of run-time SQL.
    pub(crate) fn push_unchecked_list(
        &mut self,
        values: impl Iterator<Item = Result<Logical, BoxError>>,
    ) {
        let values = values
            .enumerate()
            .map(|(element, value)| self.default_form(element, value));
        let argument = values.collect::<Result<_, _>>().map(Argument::List);
        self.add_numbered(argument);
    }

    /// Adds the arguments of a fragment of run-time SQL that follows this one.
    pub(crate) fn append(&mut self, next: Self) {
        let shift = |each: Undecided| Undecided {
            argument: each.argument + self.values.len(),
            ..each
        };
        self.undecided.extend(next.undecided.into_iter().map(shift));
        self.values.extend(next.values);
        self.failure = self.failure.take().or(next.failure);
    }

    /// Makes the query fail when it runs.
    pub(crate) fn refuse(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    /// Encodes an element of the next argument, and notes it if a schema can choose another form.
    fn default_form(
        &mut self,
        element: usize,
        value: Result<Logical, BoxError>,
    ) -> Result<Value, BoxError> {
        let value = value?;
        if !matches!(value, Logical::Plain(_) | Logical::Json(_)) {
            self.undecided.push(Undecided {
                argument: self.values.len(),
                element,
                value: value.clone(),
            });
        }
        value.encode(Format::UNKNOWN)
    }

    fn add_numbered(&mut self, argument: Result<Argument, BoxError>) {
        match argument {
            Ok(argument) => self.values.push(argument),
            Err(reason) => self.fail(&format!("?{}", self.len() + 1), reason),
        }
    }

    pub(crate) fn undecided(&self) -> &[Undecided] {
        &self.undecided
    }

    #[inline]
    fn add(&mut self, name: &str, argument: Result<Argument, BoxError>) {
        match argument {
            Ok(argument) => self.values.push(argument),
            Err(reason) => self.fail(name, reason),
        }
    }

    #[cold]
    fn fail(&mut self, name: &str, reason: BoxError) {
        self.values.push(Argument::One(Value::Null));
        let error = Error::new(ErrorKind::Encode, format!("argument `{name}`: {reason}"));
        self.failure.get_or_insert(error.caused_by(reason));
    }

    pub(crate) fn of_list(values: Vec<Value>) -> Self {
        let mut arguments = Self::default();
        arguments.values.push(Argument::List(values));
        arguments
    }

    /// Moves the values to the end of `all`.
    #[inline]
    pub(crate) fn move_to(&mut self, all: &mut Vec<Argument>) -> Result<()> {
        all.append(&mut self.values);
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Roughly what they keep allocated.
    pub(crate) fn heap_bytes(&self) -> usize {
        let size = |value: &Value| match value.borrowed() {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => size_of::<Value>() + bytes.len(),
            _ => size_of::<Value>(),
        };
        self.values
            .iter()
            .flat_map(Argument::values)
            .map(size)
            .sum()
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(crate) fn encoded(&self) -> Result<&[Argument]> {
        match &self.failure {
            None => Ok(&self.values),
            Some(error) => Err(error.clone()),
        }
    }
}

/// A value as a key: reals are compared by their bits, so that `0.0` and `-0.0` differ.
#[derive(PartialEq, Hash)]
enum Exact<'a> {
    Null,
    Integer(i64),
    Real(u64),
    Text(&'a str),
    Blob(&'a [u8]),
}

impl Argument {
    fn exact(&self) -> impl Iterator<Item = Exact<'_>> {
        self.values().iter().map(|value| match value {
            Value::Null => Exact::Null,
            Value::Integer(integer) => Exact::Integer(*integer),
            Value::Real(real) => Exact::Real(real.to_bits()),
            Value::Text(text) => Exact::Text(text),
            Value::Blob(bytes) => Exact::Blob(bytes),
        })
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        self.failure.is_some() == other.failure.is_some()
            && self.undecided == other.undecided
            && self.len() == other.len()
            && (self.values.iter().zip(&other.values)).all(|(a, b)| a.exact().eq(b.exact()))
    }
}

impl Eq for Arguments {}

impl Hash for Arguments {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for value in self.values.iter().flat_map(Argument::exact) {
            value.hash(state);
        }
    }
}
