//! Finishes the inferred columns of a statement and of its children.

use super::{CheckedColumn, field_names};
use crate::diagnostic::Diagnostic;
use crate::schema::Type;
use crate::template::{Child, Override, Template};
use crate::types::ResultColumn;

/// Applies `overrides` to `columns`, and those in each SELECT in braces to its own.
pub(super) fn with_overrides(
    template: &Template<'_>,
    columns: Vec<ResultColumn>,
    overrides: Vec<Option<Override>>,
    has_row_type: bool,
) -> Result<Vec<CheckedColumn>, Diagnostic> {
    let children = template.children.iter();
    Overrider {
        template,
        children,
        has_row_type,
    }
    .apply(columns, overrides)
}

struct Overrider<'t, 'a> {
    template: &'t Template<'a>,
    /// Those that are still to come.
    children: std::slice::Iter<'t, Child<'a>>,
    has_row_type: bool,
}

impl Overrider<'_, '_> {
    fn apply(
        &mut self,
        columns: Vec<ResultColumn>,
        overrides: Vec<Option<Override>>,
    ) -> Result<Vec<CheckedColumn>, Diagnostic> {
        let checked = |(mut column, overriding): (ResultColumn, Option<Override>)| {
            if let Some(nullable) = overriding.as_ref().and_then(|asked| asked.nullable) {
                column.ty.nullable = nullable;
                // `?` says that NULL can be a value, and then it does not show that a join found no row.
                column.present_with_source &= !nullable;
            }
            let children = match column.children.take() {
                Some(columns) => self.next_child(columns)?,
                None => None,
            };
            if let (Some(_), Some(overriding)) = (&children, &overriding) {
                let message =
                    "a SELECT in braces is always a `Vec`; put the override on one of its columns";
                return Err(Diagnostic::at(overriding.range.clone(), message));
            }
            Ok(CheckedColumn {
                column,
                overriding,
                children,
            })
        };
        columns.into_iter().zip(overrides).map(checked).collect()
    }

    fn next_child(
        &mut self,
        columns: Vec<ResultColumn>,
    ) -> Result<Option<Vec<CheckedColumn>>, Diagnostic> {
        let Some(Child { list, .. }) = self.children.next() else {
            return Ok(None);
        };
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        if !self.has_row_type {
            field_names::check(self.template, list, &names)?;
        }
        self.apply(columns, list.overrides(&names)?).map(Some)
    }
}

/// Makes `columns` hold the values of `others` too.
pub(super) fn widen(columns: &mut [ResultColumn], others: Vec<ResultColumn>) {
    for (column, other) in columns.iter_mut().zip(others) {
        column.present_with_source &= other.present_with_source;
        column.ty.nullable |= other.ty.nullable;
        if column.ty.base != other.ty.base {
            column.ty = Type::DYNAMIC;
        }
        if let (Some(children), Some(others)) = (&mut column.children, other.children) {
            widen(children, others);
        }
    }
}
