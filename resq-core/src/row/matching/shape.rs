//! The two sides of a match, as constants: a row type's structure, and a result's columns.

use resq_base::{Content, Nulls};

/// The structure of a row type.
pub enum Shape {
    /// A type that is read from one cell.
    Value {
        /// The kinds of column that it can read.
        reads: &'static [Content],
        /// Whether it takes NULL without an `Option`.
        takes_null: bool,
    },
    /// A derived struct.
    Struct(&'static Struct),
    /// A tuple.
    Tuple(&'static [&'static Self]),
    /// An `Option`.
    Option(&'static Self),
    /// A `Vec` of children.
    Vec(&'static Self),
    /// A type whose structure is not known. It fits every result.
    Unknown,
}

/// A derived struct.
pub struct Struct {
    /// Its name, for errors.
    pub name: &'static str,
    /// The fields that are read, in order.
    pub fields: &'static [Field],
}

/// A field of a derived struct.
pub struct Field {
    /// Its name, for errors.
    pub name: &'static str,
    /// Its type as the user wrote it, for errors.
    pub written_type: &'static str,
    /// The column that it looks for.
    pub column: &'static str,
    /// The `field_key` of `column`.
    pub key: u64,
    /// What its attributes ask for.
    pub role: Role,
    /// The structure of its type.
    pub shape: &'static Shape,
}

/// How a field is read.
pub enum Role {
    /// From a column, or as a nested row, as its type decides.
    Plain,
    /// From a column that may be missing.
    Defaulted,
    /// As if its fields were those of the struct around it.
    Flattened,
}

/// A result column.
#[derive(Clone, Copy)]
pub struct ColumnShape<'a> {
    /// Its name, for errors.
    pub name: &'a str,
    /// The `field_key` of `name`.
    pub key: u64,
    /// What it holds.
    pub content: Content,
    /// When it is NULL.
    pub nulls: Nulls,
    /// Its source, which is known by the index of its first column. `None` for an expression.
    pub source: Option<usize>,
    /// Whether AS gives it another name than it had.
    pub is_renamed: bool,
}

/// How many `Vec`s of children a row type has.
pub(crate) struct Lists {
    pub(crate) all: usize,
    /// Those that hold no other.
    pub(crate) innermost: usize,
}

impl Lists {
    const fn add(&mut self, other: Self) {
        self.all += other.all;
        self.innermost += other.innermost;
    }
}

impl ColumnShape<'_> {
    pub(super) const fn is_of(&self, source: usize) -> bool {
        matches!(self.source, Some(own) if own == source)
    }
}

impl Shape {
    /// Whether it is read from one cell.
    pub(crate) const fn is_value(&self) -> bool {
        match self {
            Self::Option(inner) => inner.is_value(),
            _ => matches!(self, Self::Value { .. }),
        }
    }

    /// Whether it holds a struct, a tuple or a `Vec`, so that columns must be told apart by source.
    pub(super) const fn nests(&self) -> bool {
        let mut nests = false;
        match self {
            Self::Struct(Struct { fields, .. }) => for_each!(field in fields => {
                nests |= match field.role {
                    Role::Flattened => field.shape.nests(),
                    Role::Plain | Role::Defaulted => !field.shape.is_value(),
                };
            }),
            Self::Tuple(elements) => for_each!(element in elements => {
                nests |= !element.is_value();
            }),
            _ => nests = !self.is_value(),
        }
        nests
    }

    /// Counts the `Vec`s of children in it.
    pub(crate) const fn lists(&self) -> Lists {
        let mut lists = Lists {
            all: 0,
            innermost: 0,
        };
        match self {
            Self::Value { .. } | Self::Unknown => {}
            Self::Struct(Struct { fields, .. }) => for_each!(field in fields => {
                lists.add(field.shape.lists());
            }),
            Self::Tuple(elements) => for_each!(element in elements => {
                lists.add(element.lists());
            }),
            Self::Option(inner) => lists = inner.lists(),
            Self::Vec(child) => {
                lists = child.lists();
                lists.innermost += (lists.all == 0) as usize;
                lists.all += 1;
            }
        }
        lists
    }

    /// The length of its plan. `Plan::steps` says what each step holds.
    pub(crate) const fn steps(&self) -> usize {
        let mut steps = 0;
        match self {
            Self::Unknown => {}
            Self::Value { .. } => steps = 1,
            Self::Struct(Struct { fields, .. }) => for_each!(field in fields => {
                steps += field.shape.steps() + matches!(field.role, Role::Defaulted) as usize;
            }),
            Self::Tuple(elements) => for_each!(element in elements => {
                steps += element.steps();
            }),
            Self::Option(inner) => steps = inner.steps() + !inner.is_value() as usize,
            Self::Vec(child) => steps = child.steps() + 2,
        }
        steps
    }
}
