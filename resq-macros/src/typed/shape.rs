//! Spells a result as a type, for the checks in `resq::__private::shape`.
//!
//! The text expects that module in scope as `__resq`, and its digits under their own names.

use quote::quote;
use resq_base::field_digits;

use super::column::{Column, Nulls};

/// One more than the longest tuple, which is enough to see that a tuple is too short.
const MOST_POSITIONS: usize = 17;

/// A column, and the type that describes it.
struct Cell<'a> {
    column: &'a Column<'a>,
    digits: [u8; 10],
    ty: String,
}

pub(super) fn spell(columns: &[Column]) -> String {
    let cells: Vec<_> = columns.iter().map(Cell::new).collect();
    let all: Vec<_> = cells.iter().collect();
    let (every_name, every_position) = (names(&all, 0), positions(&all));
    let parts = parts(&cells);
    if let [only] = parts.as_slice()
        && only[0].column.source.is_some()
    {
        return format!(
            "__resq::OneSource<{every_name}, {every_position}, {}>",
            presence(only)
        );
    }
    let expressions: Vec<_> = (cells.iter().filter(|cell| cell.column.source.is_none())).collect();
    let expressions = names(&expressions, 0);
    let parts = parts.iter().rfold("()".to_owned(), |rest, part| {
        if part[0].column.source.is_none() {
            return lone(part[0], &rest);
        }
        let (names, presence, positions) = (names(part, 0), presence(part), positions(part));
        format!("__resq::Source<{names}, {presence}, {positions}, {rest}>")
    });
    format!("__resq::Columns<{every_name}, {every_position}, {expressions}, {parts}>")
}

impl<'a> Cell<'a> {
    fn new(column: &'a Column) -> Self {
        let nulls = match column.nulls {
            Nulls::Never => "NotNull",
            Nulls::IfUnmatched => "NullIfUnmatched",
            Nulls::Possible => "Nullable",
        };
        Self {
            column,
            digits: field_digits(column.name),
            ty: format!(
                "__resq::Cell<{}, __resq::{nulls}>",
                column.ty.marker(&quote!(__resq))
            ),
        }
    }
}

/// The columns of each source, and each expression alone, in the order of their first columns.
fn parts<'a>(cells: &'a [Cell<'a>]) -> Vec<Vec<&'a Cell<'a>>> {
    let mut parts: Vec<Vec<&Cell>> = Vec::new();
    for cell in cells {
        let source = cell.column.source;
        match parts
            .iter_mut()
            .find(|part| part[0].column.source == source)
        {
            Some(part) if source.is_some() => part.push(cell),
            _ => parts.push(vec![cell]),
        }
    }
    parts
}

fn presence(source: &[&Cell]) -> &'static str {
    if source
        .iter()
        .all(|cell| cell.column.nulls == Nulls::Possible)
    {
        "__resq::Blind"
    } else {
        "__resq::Telling"
    }
}

fn positions(cells: &[&Cell]) -> String {
    (cells.iter().take(MOST_POSITIONS)).rfold("()".to_owned(), |rest, cell| lone(cell, &rest))
}

fn lone(cell: &Cell, rest: &str) -> String {
    format!("__resq::Lone<{}, {rest}>", cell.ty)
}

/// The trie of cells that agree in their first `depth` digits.
fn names(cells: &[&Cell], depth: usize) -> String {
    let Some(first) = cells.first() else {
        return "()".to_owned();
    };
    if cells.iter().all(|cell| cell.digits == first.digits) {
        let digits = first.digits[depth..].iter();
        let name = digits.rfold("()".to_owned(), |rest, digit| format!("__{digit}<{rest}>"));
        let entry = if cells.len() == 1 {
            &first.ty
        } else {
            "__resq::Repeated"
        };
        return format!("__resq::Leaf<{name}, {entry}>");
    }
    let branch = |digit| {
        let below = cells
            .iter()
            .copied()
            .filter(|cell| cell.digits[depth] == digit);
        names(&below.collect::<Vec<_>>(), depth + 1)
    };
    format!("({})", (0..8).map(branch).collect::<Vec<_>>().join(", "))
}
