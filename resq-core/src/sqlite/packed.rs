//! Arguments in one buffer, packed as the cells of children are.
//!
//! One thread makes them, and another reads and frees them. That costs by the allocation.

use resq_base::children::{pack_cell, unpack_cell};

use super::{Argument, Value, ValueRef};

/// A longer text or blob has an allocation of its own, so that it is copied only once.
const LONGEST_PACKED: usize = 1024;

/// Stands for the next of the arguments that are kept apart. No packed cell starts with it.
const APART: u8 = u8::MAX;

/// Equal values are packed alike.
#[derive(Clone, Default)]
pub(crate) struct PackedArguments {
    bytes: Vec<u8>,
    apart: Vec<Argument>,
    count: usize,
}

/// Reads [`PackedArguments`] in their order.
#[derive(Clone, Default)]
pub(crate) struct Unpacker<'a> {
    bytes: &'a [u8],
    apart: &'a [Argument],
    count: usize,
}

/// A borrowed [`Argument`].
#[derive(Clone, Copy)]
pub(crate) enum ArgumentRef<'a> {
    One(ValueRef<'a>),
    /// SQLite keeps a thin pointer to it.
    List(&'a Vec<Value>),
}

impl PackedArguments {
    #[inline]
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(bytes),
            ..Self::default()
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, value: Value) {
        match value {
            Value::Null => self.put(ValueRef::Null),
            Value::Integer(integer) => self.put(ValueRef::Integer(integer)),
            Value::Real(real) => self.put(ValueRef::Real(real)),
            Value::Text(text) if text.len() <= LONGEST_PACKED => self.push_text(&text),
            Value::Blob(blob) if blob.len() <= LONGEST_PACKED => self.push_blob(&blob),
            long => self.push_apart(Argument::One(long)),
        }
    }

    #[inline]
    pub(crate) fn push_text(&mut self, text: &str) {
        match text.len() {
            ..=LONGEST_PACKED => self.put(ValueRef::Text(text.as_bytes())),
            _ => self.push_apart(Argument::One(Value::Text(text.to_owned()))),
        }
    }

    #[inline]
    pub(crate) fn push_blob(&mut self, blob: &[u8]) {
        match blob.len() {
            ..=LONGEST_PACKED => self.put(ValueRef::Blob(blob)),
            _ => self.push_apart(Argument::One(Value::Blob(blob.to_owned()))),
        }
    }

    pub(crate) fn push_list(&mut self, values: Vec<Value>) {
        self.push_apart(Argument::List(values));
    }

    fn push_apart(&mut self, argument: Argument) {
        self.count += 1;
        self.bytes.push(APART);
        self.apart.push(argument);
    }

    #[inline(always)]
    fn put(&mut self, cell: ValueRef<'_>) {
        self.count += 1;
        pack_cell(&mut self.bytes, cell.to_base());
    }

    /// Moves all of `next` to its end.
    #[inline]
    pub(crate) fn append(&mut self, next: &mut Self) {
        self.count += std::mem::take(&mut next.count);
        self.bytes.append(&mut next.bytes);
        if !next.apart.is_empty() {
            self.apart.append(&mut next.apart);
        }
    }

    /// Makes room for `times` as much as it holds. That is only a guess, so it may be refused.
    pub(crate) fn expect(&mut self, times: usize) {
        let _ = (self.bytes).try_reserve(self.bytes.len().saturating_mul(times));
    }

    #[inline]
    pub(crate) fn unpack(&self) -> Unpacker<'_> {
        Unpacker {
            bytes: &self.bytes,
            apart: &self.apart,
            count: self.count,
        }
    }

    /// Roughly what it keeps allocated.
    pub(crate) fn heap_bytes(&self) -> usize {
        let size = |value: &Value| match value.borrowed() {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => size_of::<Value>() + bytes.len(),
            _ => size_of::<Value>(),
        };
        let apart = self.apart.iter().flat_map(Argument::values);
        self.bytes.capacity() + apart.map(size).sum::<usize>()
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

impl PartialEq for PackedArguments {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
            && (self.apart.iter().zip(&other.apart)).all(|(a, b)| a.exact().eq(b.exact()))
    }
}

impl std::hash::Hash for PackedArguments {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
        (self.apart.iter().flat_map(Argument::exact)).for_each(|value| value.hash(state));
    }
}

impl<'a> Unpacker<'a> {
    /// Parts with its next `count` arguments.
    #[inline]
    pub(crate) fn split_off_first(&mut self, count: usize) -> Self {
        let first = Self { count, ..*self };
        self.take(count).for_each(drop);
        first
    }

    pub(crate) fn to_vec(&self) -> Vec<Argument> {
        let owned = |argument| match argument {
            ArgumentRef::List(values) => Argument::List(values.clone()),
            ArgumentRef::One(value) => Argument::One(match value {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(integer) => Value::Integer(integer),
                ValueRef::Real(real) => Value::Real(real),
                // It was a `str`, so nothing is lost.
                ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
                ValueRef::Blob(blob) => Value::Blob(blob.to_owned()),
            }),
        };
        self.clone().map(owned).collect()
    }
}

impl<'a> Iterator for Unpacker<'a> {
    type Item = ArgumentRef<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.count = self.count.checked_sub(1)?;
        if let [APART, rest @ ..] = self.bytes {
            self.bytes = rest;
            return self.apart.split_off_first().map(Argument::borrowed);
        }
        unpack_cell(&mut self.bytes).map(|cell| ArgumentRef::One(ValueRef::from_base(cell)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl ExactSizeIterator for Unpacker<'_> {}

impl Argument {
    #[inline]
    pub(super) fn borrowed(&self) -> ArgumentRef<'_> {
        match self {
            Self::One(value) => ArgumentRef::One(value.borrowed()),
            Self::List(values) => ArgumentRef::List(values),
        }
    }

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
