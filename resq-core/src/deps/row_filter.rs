//! Row filters at run time: which keys a stream waits on, and which keys a change reaches.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use resq_base::{Affinity, quote_identifier};

use super::catalog::Catalog;
use super::descriptor::{FilterKey, Join, RowFilter};
use super::request::Source;
use super::table::{ColumnSet, Table};
use crate::sqlite::{ArgumentRef, Unpacker};
use crate::value::{Value, ValueRef};

/// A stream with a longer list watches columns instead.
const MOST_KEYS: usize = 10_000;

/// Values that SQLite finds equal have the same key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) struct Key(u64);

#[derive(Debug)]
pub(crate) struct Filter {
    pub route: Arc<Route>,
    keys: &'static [FilterKey],
}

/// How to get from a table's changed rows to keys. Streams of one query share it.
#[derive(Debug)]
pub(crate) struct Route {
    pub column_name: &'static str,
    pub start: Start,
    pub joins: &'static [Join],
    /// One for each join.
    pub steps: Vec<Step>,
    comparison: Comparison,
}

/// Where the values of a route's first column come from.
#[derive(Debug)]
pub(crate) enum Start {
    Rowid,
    /// The part of a WITHOUT ROWID table's key with this index.
    KeyPart(usize),
    /// The position of the column, and its query: from a list of rowids, or from one key.
    Stored(usize, Source),
}

#[derive(Debug)]
pub(crate) struct Step {
    /// The query from a list of values to the next.
    pub query: Source,
    /// If no index serves that query: one that gives a row if the table has more than `?1`.
    pub exceeds: Option<Source>,
}

impl Start {
    fn of(table: &Table, column: &str) -> Option<Self> {
        let position = table.position(column);
        let Some(position) = position.filter(|_| position != table.rowid_alias) else {
            return table.rowid_name().map(|_| Self::Rowid);
        };
        if let Some(part) = table.key.iter().position(|(own, _)| *own == position) {
            return Some(Self::KeyPart(part));
        }
        let sql = match table.rowid_name() {
            Some(rowid) => format!(
                "SELECT t.{} FROM resq_list(?1) AS l CROSS JOIN {} AS t ON t.{rowid} = l.value",
                quote_identifier(column),
                table.id.quoted()
            ),
            None => table.select_by_key(position)?,
        };
        ColumnSet::has_own_bit(position).then(|| Self::Stored(position, Source::run_time(&sql)))
    }

    fn place(&self) -> (Option<usize>, Option<usize>) {
        match self {
            Self::Rowid => (None, None),
            Self::KeyPart(part) => (Some(*part), None),
            Self::Stored(position, _) => (None, Some(*position)),
        }
    }
}

impl Step {
    fn of(join: &Join, catalog: &Catalog) -> Option<Self> {
        let table = catalog.table("main", join.table)?;
        let position = table.position(join.on);
        let is_indexed = position.is_none()
            || position == table.rowid_alias
            || (table.indexes.iter()).any(|index| index.finds_by == position);
        let (name, [on, next]) = (
            table.id.quoted(),
            [join.on, join.next].map(quote_identifier),
        );
        let query = format!(
            "SELECT DISTINCT {next} FROM {name} WHERE {on} IN (SELECT +value FROM resq_list(?1))"
        );
        let exceeds = format!("SELECT 1 FROM {name} LIMIT 1 OFFSET ?1");
        Some(Self {
            query: Source::run_time(&query),
            exceeds: (!is_indexed).then(|| Source::run_time(&exceeds)),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Comparison {
    affinity: Affinity,
    collation: Collation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Collation {
    Binary,
    NoCase,
    RightTrim,
}

impl Filter {
    pub(crate) fn new(
        filter: &'static RowFilter,
        table: &Table,
        catalog: &Catalog,
    ) -> Option<Self> {
        let comparison = match filter.joins.last() {
            Some(join) => Comparison::of(catalog.table("main", join.table)?, join.next)?,
            None => Comparison::of(table, filter.column)?,
        };
        let steps = filter.joins.iter().map(|join| Step::of(join, catalog));
        let route = Route {
            column_name: filter.column,
            start: Start::of(table, filter.column)?,
            joins: filter.joins,
            steps: steps.collect::<Option<_>>()?,
            comparison,
        };
        Some(Self {
            route: Arc::new(route),
            keys: filter.keys,
        })
    }

    /// `None` if an argument has no certain key.
    pub(crate) fn keys(&self, arguments: &Unpacker<'_>) -> Option<Vec<Key>> {
        let mut values = Vec::new();
        for key in self.keys {
            match key {
                FilterKey::Argument(index) => match arguments.clone().nth(*index)? {
                    ArgumentRef::One(value) => values.push(value),
                    ArgumentRef::List(list) => values.extend(list.iter().map(Value::borrowed)),
                },
                FilterKey::Integer(integer) => values.push(ValueRef::Integer(*integer)),
                FilterKey::Text(text) => values.push(ValueRef::Text(text.as_bytes())),
            }
        }
        let comparison = self.route.comparison;
        (values.len() <= MOST_KEYS).then(|| {
            values
                .into_iter()
                .map(|value| comparison.operand_key(value))
                .collect()
        })?
    }
}

impl Route {
    /// The key of a value found in the last column.
    pub(crate) fn key(&self, stored: &Value) -> Key {
        self.comparison.key(stored.borrowed())
    }

    /// Whether both lead the same rows of one table to the same keys, in the same way.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let describe = |r: &Self| (r.column_name, r.start.place(), r.joins, r.comparison);
        let scans = |step: &Step| step.exceeds.is_some();
        describe(self) == describe(other)
            && (self.steps.iter().map(scans)).eq(other.steps.iter().map(scans))
    }
}

impl Comparison {
    /// `None` for a collation that the program supplies.
    fn of(table: &Table, column: &str) -> Option<Self> {
        let Some(position) = table.position(column) else {
            return Some(Self {
                affinity: Affinity::Numeric,
                collation: Collation::Binary,
            });
        };
        let collation = match &*table.columns[position].collation {
            "BINARY" => Collation::Binary,
            "NOCASE" => Collation::NoCase,
            "RTRIM" => Collation::RightTrim,
            _ => return None,
        };
        Some(Self {
            affinity: table.columns[position].affinity,
            collation,
        })
    }

    /// The key of a value that the column is compared with, once its affinity has converted it.
    /// `None` where that would mean matching SQLite's rounding digit for digit.
    fn operand_key(self, value: ValueRef<'_>) -> Option<Key> {
        match (self.affinity, value) {
            (Affinity::Text, ValueRef::Integer(integer)) => {
                Some(self.key(ValueRef::Text(integer.to_string().as_bytes())))
            }
            (Affinity::Text, ValueRef::Real(_)) => None,
            (Affinity::Integer | Affinity::Numeric | Affinity::Real, ValueRef::Text(text)) => {
                let number = str::from_utf8(before_nul(text)).ok()?.trim();
                match number.parse() {
                    Ok(integer) if !text.contains(&0) && text.is_ascii() => {
                        Some(self.key(ValueRef::Integer(integer)))
                    }
                    _ => number.parse::<f64>().is_err().then(|| self.key(value)),
                }
            }
            _ => Some(self.key(value)),
        }
    }

    fn key(self, value: ValueRef<'_>) -> Key {
        fn hash(value: impl Hash) -> Key {
            Key(foldhash::quality::FixedState::default().hash_one(value))
        }
        match value {
            ValueRef::Null => hash(()),
            ValueRef::Integer(integer) if self.affinity == Affinity::Real => {
                self.key(ValueRef::Real(integer as f64))
            }
            ValueRef::Integer(integer) => hash(integer),
            ValueRef::Real(real) if real.fract() == 0.0 => hash(real as i64),
            ValueRef::Real(real) => hash(real.to_bits()),
            ValueRef::Blob(bytes) => hash((bytes, "blob")),
            ValueRef::Text(text) => match self.collation {
                Collation::Binary => hash(text),
                Collation::NoCase => hash(before_nul(text).to_ascii_lowercase()),
                Collation::RightTrim => hash(text.trim_ascii_end()),
            },
        }
    }
}

/// Some of SQLite's text routines stop at a NUL.
fn before_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}
