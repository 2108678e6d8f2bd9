//! Spells a result as a type, for the checks in `resq::__private::shape`.
//!
//! The text expects that module in scope as `__resq`, and its digits under their own names.

use quote::quote;
use resq_base::{Nulls, field_digits};

use super::column::Column;

/// One more than the longest tuple, which is enough to see that a tuple is too short.
const MOST_POSITIONS: usize = 17;

/// Skipping more would pass the compiler's recursion limit. A value that takes one of the rest by
/// position is checked against the wrong column, or none.
const MOST_LATER: usize = 24;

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
    let shared: Vec<_> = cells.iter().filter_map(Cell::shared).collect();
    let source = columns.first().map(|first| first.source);
    if shared.is_empty() && columns.iter().all(|column| Some(column.source) == source) {
        let presence = presence(&all);
        return format!("__resq::OneSource<{every_name}, {every_position}, {presence}>");
    }
    let (expressions, parts) = (names(&Vec::from_iter(&shared), 0), parts(&all));
    format!("__resq::Columns<{every_name}, {every_position}, {expressions}, {parts}>")
}

impl<'a> Cell<'a> {
    /// As the structs of other sources see it, if they do.
    fn shared(&self) -> Option<Self> {
        let ty = match self.column.source {
            None => self.ty.clone(),
            Some(_) if self.column.is_renamed => format!("__resq::Renamed<{}>", self.ty),
            Some(_) => return None,
        };
        Some(Self { ty, ..*self })
    }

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

/// The list of sources, their later columns and expressions, in the order of the result.
fn parts(cells: &[&Cell]) -> String {
    let is_same_source = |a: &&Cell, b: &&Cell| a.column.source == b.column.source;
    let (mut sources, mut later) = (Vec::new(), 0);
    // Each lacks its last argument, which is the rest of the list.
    let mut entries = Vec::new();
    for run in cells.chunk_by(is_same_source) {
        let Some(source) = run[0].column.source else {
            entries.extend(run.iter().map(|cell| format!("Lone<{}", cell.ty)));
            continue;
        };
        if let Some(index) = sources.iter().position(|seen| *seen == source) {
            let (id, room) = (unary(index + 1), MOST_LATER.saturating_sub(later));
            entries.extend((run.iter().take(room)).map(|cell| format!("Later<{id}, {}", cell.ty)));
            later += run.len();
            continue;
        }
        sources.push(source);
        let mut own = cells.to_vec();
        own.retain(|cell| is_same_source(cell, &run[0]));
        let (names, presence, positions) = (names(&own, 0), presence(&own), positions(run));
        let id = unary(sources.len());
        entries.push(format!("Source<{id}, {names}, {presence}, {positions}"));
    }
    (entries.iter()).rfold("()".to_owned(), |rest, entry| {
        format!("__resq::{entry}, {rest}>")
    })
}

fn unary(number: usize) -> String {
    format!("{}(){}", "(".repeat(number), ",)".repeat(number))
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
