//! Splits a result's columns by where they come from.

use super::column::{Column, Origin};

/// The columns of each source, in the order of their first columns. Expressions are in none.
pub(super) fn split(columns: &[Column]) -> Vec<Vec<usize>> {
    let mut sources: Vec<Vec<usize>> = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let same_origin = |source: &&mut Vec<usize>| columns[source[0]].origin == column.origin;
        let latest = sources.iter_mut().rev().find(same_origin);
        // In a self-join, a repeated name is the only sign that the second source has begun.
        let is_second = |source: &[usize]| {
            matches!(column.origin, Origin::Table(_))
                && source.iter().any(|&seen| columns[seen].key == column.key)
        };
        match latest {
            _ if column.is_expression() => {}
            Some(source) if !is_second(source) => source.push(index),
            _ => sources.push(vec![index]),
        }
    }
    sources
}
