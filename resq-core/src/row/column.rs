//! What is known of a result column.

use std::sync::Arc;

use parking_lot::Mutex;
use resq_base::{ColumnFacts, Content, Nulls, field_and_key};

use super::KeptPlan;
use super::matching::ColumnShape;
use crate::error::{BoxError, Error};
use crate::sqlite::ResultColumn;
use crate::value::{DatabaseEncodings, StoredColumn};

/// One column of a result.
#[derive(Clone)]
pub(crate) struct Column {
    /// SQLite's name for it.
    pub(crate) name: String,
    /// For a child's column, what errors put before its name: `comments.`.
    list: String,
    /// Its key in JSON.
    pub(super) field: String,
    /// The `field_key` by which derived structs find it.
    pub(super) key: u64,
    pub(super) content: Content,
    pub(crate) stored: StoredColumn,
    pub(super) nulls: Nulls,
    origin: Origin,
    /// The table that it is stored in, or nothing.
    table: String,
    is_primary_key: bool,
    /// Whether AS gives it another name than it had.
    is_renamed: bool,
    pub(super) children: Option<Arc<Children>>,
}

/// What is known of the rows of a SELECT in braces.
pub(super) struct Children {
    pub(super) columns: Vec<Column>,
    pub(super) kept_plan: Mutex<Option<Box<KeptPlan>>>,
}

/// Where a column is read from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Expression,
    /// An item of the FROM clause.
    Source(usize),
    /// Of run-time SQL, SQLite tells only the table, which can be several sources.
    Table,
}

impl Column {
    /// A column of a checked query.
    pub(crate) fn checked(facts: ColumnFacts<'_>) -> Self {
        Self::in_list(facts, "")
    }

    fn in_list(facts: ColumnFacts<'_>, list: &str) -> Self {
        let origin = facts.source.map_or(Origin::Expression, Origin::Source);
        let stored = StoredColumn::new(facts.format);
        Self {
            list: list.to_owned(),
            table: facts.table.to_owned(),
            is_primary_key: facts.is_primary_key,
            is_renamed: facts.is_renamed,
            children: facts.children.map(|packed| {
                let list = format!("{list}{}.", facts.name);
                Arc::new(Children {
                    columns: ColumnFacts::unpack(packed)
                        .map(|child| Self::in_list(child, &list))
                        .collect(),
                    kept_plan: Mutex::default(),
                })
            }),
            ..Self::new(
                facts.name.into(),
                facts.content,
                stored,
                facts.nulls,
                origin,
            )
        }
    }

    /// A column of run-time SQL, from what SQLite reports of it.
    pub(crate) fn at_run_time(reported: &ResultColumn, encodings: &Arc<DatabaseEncodings>) -> Self {
        let stored = StoredColumn::at_run_time(reported, encodings);
        let ResultColumn {
            name,
            declared_type,
            table,
            name_in_table,
            is_primary_key,
        } = reported;
        let declared_type = declared_type.as_deref();
        let declared_as = |word| declared_type.is_some_and(|ty| ty.eq_ignore_ascii_case(word));
        let content = if declared_as("BOOLEAN") || declared_as("BOOL") {
            Content::DeclaredBoolean
        } else {
            Content::Any
        };
        let origin = table.as_ref().map_or(Origin::Expression, |_| Origin::Table);
        Self {
            table: table.clone().unwrap_or_default(),
            is_primary_key: *is_primary_key,
            is_renamed: (name_in_table.as_ref()).is_some_and(|own| !own.eq_ignore_ascii_case(name)),
            ..Self::new(name.clone(), content, stored, Nulls::Unknown, origin)
        }
    }

    fn new(
        name: String,
        content: Content,
        stored: StoredColumn,
        nulls: Nulls,
        origin: Origin,
    ) -> Self {
        let (field, key) = field_and_key(&name);
        Self {
            field,
            key,
            name,
            content,
            stored,
            nulls,
            origin,
            list: String::new(),
            table: String::new(),
            is_primary_key: false,
            is_renamed: false,
            children: None,
        }
    }

    /// The error for a cell of it that does not fit.
    #[cold]
    #[inline(never)]
    pub(super) fn failure(&self, reason: BoxError) -> Error {
        Error::decode(&format!("{}{}", self.list, self.name), &reason).caused_by(reason)
    }

    /// Its name after that of its table, which tells it from its namesakes in a join.
    pub(super) fn qualified_name(&self) -> String {
        if self.table.is_empty() || self.is_renamed {
            return self.name.clone();
        }
        format!("{}.{}", self.table, self.name)
    }

    fn has_origin_of(&self, other: &Self) -> bool {
        self.origin == other.origin && (self.origin != Origin::Table || self.table == other.table)
    }

    pub(crate) fn is_expression(&self) -> bool {
        self.origin == Origin::Expression
    }
}

/// The columns as the matcher sees them.
pub(super) fn shapes(columns: &[Column]) -> Vec<ColumnShape<'_>> {
    let mut shapes: Vec<ColumnShape<'_>> = Vec::with_capacity(columns.len());
    for (index, column) in columns.iter().enumerate() {
        let same_origin = columns[..index]
            .iter()
            .rposition(|c| c.has_origin_of(column));
        let latest = same_origin.and_then(|earlier| shapes[earlier].source);
        // In a self-join, a repeated name is the only sign that the second source has begun.
        let starts_anew = column.origin == Origin::Table
            && (shapes.iter()).any(|seen| seen.source == latest && seen.key == column.key);
        let source = latest.filter(|_| !starts_anew).unwrap_or(index);
        shapes.push(ColumnShape {
            name: &column.name,
            key: column.key,
            content: column.content,
            nulls: column.nulls,
            source: (!column.is_expression()).then_some(source),
            is_renamed: column.is_renamed,
            table: &column.table,
            primary_key: column.is_primary_key.then_some(Nulls::Unknown),
            // Their columns are matched when the children are read.
            children: column.children.as_ref().map(|_| [].as_slice()),
            ..ColumnShape::DEFAULT
        });
    }
    shapes
}
