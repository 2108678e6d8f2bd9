//! The set of values that an expression can give.

use std::sync::Arc;

use resq_base::encoding::Encoding;

use crate::schema::{SqlType, Type};

/// The kind of the values other than NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// There are none: NULL, or a parameter whose type is not yet known.
    Empty,
    /// The literal 0 or 1, which is a boolean among booleans and an integer elsewhere.
    Bit,
    Boolean,
    Integer,
    /// Reals, perhaps among integers.
    Real,
    /// Text that arithmetic reads as an integer, such as `strftime('%s')`.
    Digits,
    Text,
    Blob,
    Any,
}

impl Class {
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Empty, class) | (class, Self::Empty) => class,
            (Self::Bit, Self::Boolean) | (Self::Boolean, Self::Bit) => Self::Boolean,
            (Self::Digits, Self::Text) | (Self::Text, Self::Digits) => Self::Text,
            _ if self.is_integer() && other.is_integer() => Self::Integer,
            _ if self.is_number() && other.is_number() => Self::Real,
            _ => Self::Any,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Bit | Self::Boolean | Self::Integer)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self == Self::Real
    }

    /// What arithmetic makes of it.
    pub fn numeric(self) -> Self {
        match self {
            Self::Empty => Self::Empty,
            Self::Bit | Self::Boolean | Self::Integer | Self::Digits => Self::Integer,
            Self::Real | Self::Text | Self::Blob | Self::Any => Self::Real,
        }
    }

    pub fn base(self) -> SqlType {
        match self {
            Self::Boolean => SqlType::Boolean,
            Self::Bit | Self::Integer => SqlType::Integer,
            Self::Real => SqlType::Real,
            Self::Digits | Self::Text => SqlType::Text,
            Self::Blob => SqlType::Blob,
            Self::Empty | Self::Any => SqlType::Dynamic,
        }
    }
}

impl From<SqlType> for Class {
    fn from(base: SqlType) -> Self {
        match base {
            SqlType::Integer => Self::Integer,
            SqlType::Real => Self::Real,
            SqlType::Text => Self::Text,
            SqlType::Blob => Self::Blob,
            SqlType::Boolean => Self::Boolean,
            SqlType::Dynamic => Self::Any,
        }
    }
}

/// Whether the values are of a Rust type from `resq.toml`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Mapping {
    /// They come from no column, and take the mapping of whatever they are mixed with.
    Neutral,
    Mapped(Arc<str>),
    Plain,
}

impl Mapping {
    /// The mapping of something computed from `operands`.
    pub fn computed<'a>(operands: impl IntoIterator<Item = &'a Domain>) -> Self {
        if operands.into_iter().all(Domain::is_neutral) {
            Self::Neutral
        } else {
            Self::Plain
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Mapped(name) => Some(name),
            Self::Neutral | Self::Plain => None,
        }
    }
}

/// A parameter that ends up in a value, and so is typed by what is done with the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Flow {
    /// Counted from zero.
    pub parameter: usize,
    pub path: Path,
}

/// What was done to a parameter on its way. After arithmetic, only a numeric type bears on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Path {
    Direct,
    /// Only added or subtracted, which keeps the unit of a time.
    Shifted,
    Scaled,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Domain {
    pub class: Class,
    pub mapping: Mapping,
    /// How times, UUIDs and JSON are stored in it, where `class` does not decide.
    pub encoding: Option<Encoding>,
    /// Whether it was computed from values with an encoding, and no longer has a known one.
    pub lost_encoding: bool,
    /// The form in which one of SQLite's date functions gives it.
    pub date_form: Option<Encoding>,
    /// Whether it is typed as real, but comes from a column that keeps whole numbers as integers.
    pub hides_integers: bool,
    pub nullable: bool,
    /// Whether it is never zero, so that dividing by it gives no NULL.
    pub nonzero: bool,
    pub flows: Vec<Flow>,
}

impl Domain {
    /// Any value of `class`, and not NULL.
    pub fn of(class: Class) -> Self {
        Self {
            class,
            mapping: Mapping::Plain,
            encoding: None,
            lost_encoding: false,
            date_form: None,
            hides_integers: false,
            nullable: false,
            nonzero: false,
            flows: Vec::new(),
        }
    }

    /// As [`of`](Self::of), for a value that comes from no column.
    pub fn neutral(class: Class) -> Self {
        Self {
            mapping: Mapping::Neutral,
            ..Self::of(class)
        }
    }

    pub fn null() -> Self {
        Self {
            nullable: true,
            nonzero: true,
            ..Self::neutral(Class::Empty)
        }
    }

    pub fn unknown() -> Self {
        Self::from(&Type::DYNAMIC)
    }

    pub fn is_neutral(&self) -> bool {
        self.mapping == Mapping::Neutral
    }

    /// Widens it to hold the values of `other` too.
    pub fn include(&mut self, other: &Self) {
        let class = self.class.union(other.class);
        let keeps_base = |side: &Self| side.is_neutral() || side.class.base() == class.base();
        let yields = |side: &Self| side.is_neutral() && side.encoding.is_none();
        self.encoding = match (self.encoding, other.encoding) {
            (_, theirs) if yields(self) => theirs,
            (ours, theirs) if ours == theirs || yields(other) => ours,
            _ => {
                self.lost_encoding |= self.own_form().or(other.own_form()).is_some();
                None
            }
        };
        self.lost_encoding |= other.lost_encoding;
        self.date_form = self.date_form.filter(|_| other.date_form == self.date_form);
        self.hides_integers |= other.hides_integers;
        self.mapping = match (&self.mapping, &other.mapping) {
            _ if !keeps_base(self) || !keeps_base(other) => Mapping::Plain,
            (Mapping::Neutral, mapping) | (mapping, Mapping::Neutral) => mapping.clone(),
            (ours, theirs) if ours == theirs => ours.clone(),
            _ => Mapping::Plain,
        };
        self.class = class;
        self.nullable |= other.nullable;
        self.nonzero &= other.nonzero;
        for flow in &other.flows {
            let key = |flow: &Flow| (flow.parameter, flow.path);
            if let Err(position) = self.flows.binary_search_by_key(&key(flow), key) {
                self.flows.insert(position, *flow);
            }
        }
    }

    /// What is left of it as an operand of arithmetic.
    pub fn numeric(&self) -> Self {
        self.through(Path::Scaled)
    }

    /// What is left of it after the arithmetic of `path`.
    pub fn through(&self, path: Path) -> Self {
        let mut flows = self.flows.clone();
        flows
            .iter_mut()
            .for_each(|flow| flow.path = flow.path.max(path));
        flows.dedup();
        Self {
            class: self.class.numeric(),
            mapping: Mapping::computed([self]),
            encoding: self.time_unit().filter(|_| path != Path::Scaled),
            lost_encoding: self.lost_encoding
                || (path == Path::Scaled && self.time_unit().is_some()),
            date_form: self.date_form.filter(|_| path != Path::Scaled),
            hides_integers: self.hides_integers,
            nullable: self.nullable,
            nonzero: self.nonzero,
            flows,
        }
    }

    /// Its encoding, if that stores times as numbers.
    pub fn time_unit(&self) -> Option<Encoding> {
        use Encoding::{Julian, Unix, UnixMs};
        self.encoding
            .filter(|encoding| matches!(encoding, Unix | UnixMs | Julian))
    }

    /// Its encoding, if that is one form which only `stored` can give.
    fn own_form(&self) -> Option<Encoding> {
        let is_implied = |encoding: &Encoding| {
            use Encoding::{Bytes, Text, Untyped};
            encoding.is_library() || matches!(encoding, Text | Bytes | Untyped)
        };
        self.encoding.filter(|encoding| !is_implied(encoding))
    }

    /// Whether it has a stated form, and the values of `other` are known to have another.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let is_plain_column = !other.is_neutral() && other.flows.is_empty();
        let is_text = |side: &Self| side.class == Class::Text;
        match (self.own_form(), other.own_form().or(other.date_form)) {
            (Some(ours), Some(theirs)) => ours != theirs,
            _ => {
                let is_not_text =
                    self.time_unit().is_some() || self.encoding == Some(Encoding::Bytes);
                is_not_text && is_plain_column && is_text(other)
            }
        }
    }

    /// The same values, taken out of a JSON document. A UUID is text there.
    pub fn in_json(self) -> Self {
        Self {
            encoding: Some(Encoding::Text),
            ..self
        }
    }

    pub fn is_from_json(&self) -> bool {
        (self.class, self.encoding) == (Class::Any, Some(Encoding::Text))
    }

    pub fn to_type(&self) -> Type {
        Type {
            base: self.class.base(),
            mapped: self.mapping.name().map(str::to_owned),
            encoding: self.encoding,
            nullable: self.nullable,
        }
    }
}

impl From<&Type> for Domain {
    fn from(ty: &Type) -> Self {
        Self {
            mapping: (ty.mapped.as_deref()).map_or(Mapping::Plain, |m| Mapping::Mapped(m.into())),
            encoding: ty.encoding,
            nullable: ty.nullable,
            ..Self::of(ty.base.into())
        }
    }
}
