//! What is known of a result column.

use std::sync::Arc;

use resq_base::{ColumnFacts, Content, Nulls, field_and_key};

use super::matching::ColumnShape;
use crate::sqlite::ResultColumn;
use crate::value::{DatabaseEncodings, StoredColumn};

/// One column of a result.
#[derive(Debug)]
pub(crate) struct Column {
    /// SQLite's name for it.
    pub(crate) name: String,
    /// Its key in JSON.
    pub(super) field: String,
    /// The `field_key` by which derived structs find it.
    pub(super) key: u64,
    pub(super) content: Content,
    pub(crate) stored: StoredColumn,
    pub(super) nulls: Nulls,
    origin: Origin,
    /// Whether AS gives it another name than it had.
    pub(super) is_renamed: bool,
}

/// Where a column is read from.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Origin {
    Expression,
    /// An item of the FROM clause.
    Source(usize),
    /// All that SQLite tells of run-time SQL. One table can be several sources.
    Table(String),
}

impl Column {
    /// A column of a checked query.
    pub(crate) fn checked(facts: ColumnFacts<'_>) -> Self {
        let origin = facts.source.map_or(Origin::Expression, Origin::Source);
        let stored = StoredColumn::new(facts.format);
        Self {
            is_renamed: facts.is_renamed,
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
    pub(crate) fn at_run_time(reported: ResultColumn, encodings: &Arc<DatabaseEncodings>) -> Self {
        let stored = StoredColumn::at_run_time(&reported, encodings);
        let ResultColumn {
            name,
            declared_type,
            table,
            name_in_table,
        } = reported;
        let declared_type = declared_type.as_deref();
        let declared_as = |word| declared_type.is_some_and(|ty| ty.eq_ignore_ascii_case(word));
        let content = if declared_as("BOOLEAN") || declared_as("BOOL") {
            Content::DeclaredBoolean
        } else {
            Content::Any
        };
        let origin = table.map_or(Origin::Expression, Origin::Table);
        Self {
            is_renamed: name_in_table.is_some_and(|own| !own.eq_ignore_ascii_case(&name)),
            ..Self::new(name, content, stored, Nulls::Unknown, origin)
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
            is_renamed: false,
        }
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
            .rposition(|c| c.origin == column.origin);
        let latest = same_origin.and_then(|earlier| shapes[earlier].source);
        // In a self-join, a repeated name is the only sign that the second source has begun.
        let starts_anew = matches!(column.origin, Origin::Table(_))
            && (shapes.iter()).any(|seen| seen.source == latest && seen.key == column.key);
        let source = latest.filter(|_| !starts_anew).unwrap_or(index);
        shapes.push(ColumnShape {
            name: &column.name,
            key: column.key,
            content: column.content,
            nulls: column.nulls,
            source: (!column.is_expression()).then_some(source),
            is_renamed: column.is_renamed,
        });
    }
    shapes
}
