//! Splits a result's columns by where they come from.

use super::column::{Column, Origin};

/// The columns of one source, or one expression.
pub(super) struct Part {
    pub(super) columns: Vec<usize>,
    pub(super) is_source: bool,
}

/// The parts of a result, in the order of their first columns.
pub(super) fn split(columns: &[Column]) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let same_origin = |part: &&mut Part| columns[part.columns[0]].origin == column.origin;
        let latest = parts.iter_mut().rev().find(same_origin);
        let part = latest.filter(|part| match column.origin {
            Origin::Expression => false,
            Origin::Source(_) => true,
            // In a self-join, a repeated name is the only sign that the second source has begun.
            Origin::Table(_) => (part.columns.iter()).all(|&seen| columns[seen].key != column.key),
        });
        match part {
            Some(part) => part.columns.push(index),
            None => parts.push(Part {
                columns: vec![index],
                is_source: column.origin != Origin::Expression,
            }),
        }
    }
    parts
}
