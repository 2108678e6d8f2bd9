//! The two sides of a match, as constants: a row type's structure, and a result's columns.

use resq_base::{Content, Nulls};

use super::SameType;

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
    /// A type that looks at the whole row as it is read. It fits every result.
    Unknown,
}

/// A derived struct.
pub struct Struct {
    /// Its name, for errors.
    pub name: &'static str,
    /// The table that it names.
    pub table: Option<&'static str>,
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
    /// Whether `column` has symbols, which `key` ignores.
    pub has_symbols: bool,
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
    /// The table that it is stored in, or nothing.
    pub table: &'a str,
    /// For a column of that table's primary key: when it is NULL, given that no stored key is.
    pub primary_key: Option<Nulls>,
    /// The other sources that have a column of its name which is not selected.
    pub rivals: &'a [usize],
    /// The name of the type that `resq.toml` or an override gives it, and which values have that
    /// type. No other type can read it.
    pub mapped: Option<(&'a str, &'a SameType)>,
    /// For a column of blobs, which values are JSON and so can read it too.
    pub json_values: Option<&'a SameType>,
    /// The columns of its children, if it is a SELECT in braces.
    pub children: Option<&'a [Self]>,
}

impl Field {
    /// Whether `column`, which has its key, also has its symbols: `Price ($)` is not `Price (€)`.
    pub(super) const fn has_name_of(&self, column: &ColumnShape<'_>) -> bool {
        !self.has_symbols || self.column.eq_ignore_ascii_case(column.name)
    }
}

impl ColumnShape<'_> {
    /// What generated code leaves unsaid.
    pub const DEFAULT: Self = Self {
        name: "",
        key: 0,
        content: Content::Any,
        nulls: Nulls::Never,
        source: None,
        is_renamed: false,
        table: "",
        primary_key: None,
        rivals: &[],
        mapped: None,
        json_values: None,
        children: None,
    };

    pub(super) const fn is_of(&self, source: usize) -> bool {
        matches!(self.source, Some(own) if own == source)
    }
}

/// What a shape holds at any depth.
struct Count {
    values: usize,
    has_vec: bool,
    has_unknown_part: bool,
}

impl Count {
    const fn add(&mut self, other: Self) {
        self.values += other.values;
        self.has_vec |= other.has_vec;
        self.has_unknown_part |= other.has_unknown_part;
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

    const fn count(&self) -> Count {
        let mut total = Count {
            values: 0,
            has_vec: false,
            has_unknown_part: false,
        };
        match self {
            Self::Unknown => total.has_unknown_part = true,
            Self::Value { .. } => total.values = 1,
            Self::Struct(Struct { fields, .. }) => for_each!(field in fields => {
                total.add(field.shape.count());
            }),
            Self::Tuple(elements) => for_each!(element in elements => {
                total.add(element.count());
            }),
            Self::Option(inner) => total = inner.count(),
            Self::Vec(child) => {
                total = Count {
                    has_vec: true,
                    ..child.count()
                }
            }
        }
        total
    }

    pub(super) const fn values(&self) -> usize {
        self.count().values
    }

    pub(crate) const fn has_vec(&self) -> bool {
        self.count().has_vec
    }

    pub(crate) const fn has_unknown_part(&self) -> bool {
        self.count().has_unknown_part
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
