//! The values that a query owns.

use std::hash::{Hash, Hasher};

use resq_base::encoding::Format;

use super::argument::{List, encode_as};
use super::{Encode, Logical, Verbatim};
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::sqlite::{PackedArguments, Unpacker, Value};

/// The room that is made for each argument: enough for a number or a few words.
const USUAL_BYTES: usize = 32;

/// A query's arguments in placeholder order. A failure to encode one is kept until the query
/// runs, so that building a query cannot fail.
///
/// Each method that adds one takes the `name` that errors call it, and the code of its `format`.
#[derive(Clone, Default)]
pub struct Arguments {
    values: PackedArguments,
    /// Boxed, since a query is moved several times on its way.
    rare: Option<Box<Rare>>,
}

#[derive(Clone, Default)]
struct Rare {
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
        let values = PackedArguments::with_capacity(count * USUAL_BYTES);
        Self { values, rare: None }
    }

    /// Adds the value of the next placeholder.
    #[inline(always)]
    pub fn with(mut self, name: &str, format: u8, value: &(impl Encode + ?Sized)) -> Self {
        if !self.push_verbatim(value) {
            match encode_as(format, value) {
                Ok(value) => self.values.push(value),
                Err(reason) => self.fail(name, reason),
            }
        }
        self
    }

    /// Adds the list of the next placeholder.
    pub fn with_list(
        mut self,
        name: &str,
        format: u8,
        list: &(impl List<Item: Encode> + ?Sized),
    ) -> Self {
        match list.items().map(|item| encode_as(format, item)).collect() {
            Ok(values) => self.values.push_list(values),
            Err(reason) => self.fail(name, reason),
        }
        self
    }

    /// Adds the value of a placeholder in braces, and tells whether there is one.
    #[inline]
    pub fn with_optional(
        self,
        name: &str,
        format: u8,
        value: &Option<impl Encode>,
    ) -> (Self, bool) {
        (self.with(name, format, value), value.is_some())
    }

    /// Adds the list of a placeholder in braces, and tells whether there is one.
    pub fn with_optional_list(
        self,
        name: &str,
        format: u8,
        list: &Option<impl List<Item: Encode>>,
    ) -> (Self, bool) {
        match list {
            Some(list) => (self.with_list(name, format, list), true),
            None => (self.with(name, format, &Value::Null), false),
        }
    }

    /// Adds the value of the next placeholder of run-time SQL.
    pub(crate) fn push_unchecked(&mut self, value: &impl Encode) {
        if !self.push_verbatim(value) {
            match self.default_form(0, value.logical()) {
                Ok(value) => self.values.push(value),
                Err(reason) => self.fail_numbered(reason),
            }
        }
    }

    /// Adds the list of the next placeholder of run-time SQL.
    pub(crate) fn push_unchecked_list(
        &mut self,
        values: impl Iterator<Item = Result<Logical, BoxError>>,
    ) {
        let values = values
            .enumerate()
            .map(|(element, value)| self.default_form(element, value));
        match values.collect() {
            Ok(values) => self.values.push_list(values),
            Err(reason) => self.fail_numbered(reason),
        }
    }

    /// Returns whether `value` is text or bytes that need no encoding, and so has been added.
    #[inline(always)]
    fn push_verbatim(&mut self, value: &(impl Encode + ?Sized)) -> bool {
        match value.resq_verbatim() {
            Some(Verbatim::Text(text)) => self.values.push_text(text),
            Some(Verbatim::Blob(blob)) => self.values.push_blob(blob),
            None => return false,
        }
        true
    }

    /// Adds the arguments of a fragment of run-time SQL that follows this one.
    pub(crate) fn append(&mut self, mut next: Self) {
        if let Some(Rare { failure, undecided }) = next.rare.map(|rare| *rare) {
            let (before, rare) = (self.len(), self.rare.get_or_insert_default());
            let shift = |each: Undecided| Undecided {
                argument: each.argument + before,
                ..each
            };
            rare.undecided.extend(undecided.into_iter().map(shift));
            rare.failure = rare.failure.take().or(failure);
        }
        self.values.append(&mut next.values);
    }

    /// Makes the query fail when it runs.
    pub(crate) fn refuse(&mut self, error: Error) {
        self.rare
            .get_or_insert_default()
            .failure
            .get_or_insert(error);
    }

    /// Encodes an element of the next argument, and notes it if a schema can choose another form.
    fn default_form(
        &mut self,
        element: usize,
        value: Result<Logical, BoxError>,
    ) -> Result<Value, BoxError> {
        let value = value?;
        if !matches!(value, Logical::Plain(_) | Logical::Json(_)) {
            self.rare.get_or_insert_default().undecided.push(Undecided {
                argument: self.values.len(),
                element,
                value: value.clone(),
            });
        }
        value.encode(Format::UNKNOWN)
    }

    #[inline]
    pub(crate) fn undecided(&self) -> &[Undecided] {
        self.rare.as_ref().map_or(&[], |rare| &rare.undecided)
    }

    #[inline]
    fn failure(&self) -> Option<&Error> {
        self.rare.as_ref()?.failure.as_ref()
    }

    #[cold]
    fn fail_numbered(&mut self, reason: BoxError) {
        self.fail(&format!("?{}", self.len() + 1), reason);
    }

    #[cold]
    fn fail(&mut self, name: &str, reason: BoxError) {
        self.values.push(Value::Null);
        let error = Error::new(ErrorKind::Encode, format!("argument `{name}`: {reason}"));
        self.refuse(error.caused_by(reason));
    }

    pub(crate) fn of_values(values: &[Value]) -> Self {
        let mut arguments = Self::default();
        (values.iter()).for_each(|value| arguments.values.push(value.clone()));
        arguments
    }

    pub(crate) fn of_list(values: Vec<Value>) -> Self {
        let mut arguments = Self::default();
        arguments.values.push_list(values);
        arguments
    }

    /// Moves the values to the end of `all`.
    #[inline]
    pub(crate) fn move_to(&mut self, all: &mut PackedArguments) {
        all.append(&mut self.values);
    }

    /// Roughly what they keep allocated.
    pub(crate) fn heap_bytes(&self) -> usize {
        self.values.heap_bytes()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(crate) fn encoded(&self) -> Result<Unpacker<'_>> {
        match self.failure() {
            None => Ok(self.values.unpack()),
            Some(error) => Err(error.clone()),
        }
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
            && self.failure().is_some() == other.failure().is_some()
            && self.undecided() == other.undecided()
    }
}

impl Eq for Arguments {}

impl Hash for Arguments {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.values.hash(state);
    }
}
