//! Turns the order of SQLite's loops into keys that break the ties of ORDER BY.

use resq_base::patch::{Collation, Columns, Input, JoinedColumn, Part, SortOrder};
use resq_base::quote_identifier;

use super::explain::{Block, LoopKey, LoopOrder};
use super::link::Planned;
use super::program::Method;

pub(super) const OTHER_ROW_ORDER: &str = "its groups depend on the order of their rows, and SQLite would \
    read one group in another order than all; an index on just the GROUP BY columns usually settles that";

/// Keys that order the groups of a part.
#[derive(Default)]
pub(super) struct GroupTies {
    /// Indexes into the part's keys.
    pub keys: Vec<(usize, SortOrder)>,
    /// For SELECT DISTINCT: groups that are equal in those come in the order of the first value
    /// that this SQL has in each.
    pub first_seen: Option<(String, SortOrder)>,
}

pub(super) fn column_sql(input: &Input, (table, name): &JoinedColumn) -> String {
    format!("{}.{}", input.tables[*table].alias, quote_identifier(name))
}

/// The keys of `order` that can differ between two rows in which `constants` are equal.
pub(super) fn varying<'a>(
    order: &'a LoopOrder,
    constants: &'a [JoinedColumn],
) -> impl Iterator<Item = &'a LoopKey> {
    (order.keys.iter()).filter(|key| !constants.contains(&key.column))
}

/// The SQL of the keys that the user's statement gives its rows by, before any ORDER BY.
pub(super) fn of_rows(input: &Input, loops: &LoopOrder) -> Vec<(String, SortOrder)> {
    let mut ties = Vec::new();
    if let Some((_, written)) =
        (input.alternatives.as_ref()).filter(|_| !loops.alternatives.is_empty())
    {
        let cases = written.iter().enumerate();
        let cases =
            String::from_iter(cases.map(|(index, sql)| format!(" WHEN {sql} THEN {index}")));
        let first_met = format!("CASE{cases} END");
        ties.push((first_met.clone(), SortOrder::new(Collation::Binary, false)));
        for (index, keys) in loops.alternatives.iter().enumerate() {
            ties.extend(keys.iter().map(|key| {
                let column = column_sql(input, &key.column);
                let sql = format!("CASE {first_met} WHEN {index} THEN {column} END");
                (sql, key.order)
            }));
        }
    }
    let keys = varying(loops, &input.constants);
    ties.extend(keys.map(|key| (column_sql(input, &key.column), key.order)));
    ties
}

/// Whether two statements are sure to meet the rows of each group in the same order.
pub(super) fn is_same_row_order(a: &LoopOrder, b: &LoopOrder, constants: &[JoinedColumn]) -> bool {
    let keys = |order| varying(order, constants).map(|key| (&key.column, key.order));
    a.is_complete && b.is_complete && keys(a).eq(keys(b))
}

/// The order in which the user's statement gives its groups, before any ORDER BY.
pub(super) fn of_groups(part: &Part, block: &Block<'_>, loops: &LoopOrder) -> GroupTies {
    let mut ties = GroupTies::default();
    if block.sorts_groups {
        ties.keys = (part.keys.iter().map(|key| key.order).enumerate()).collect();
        return ties;
    }
    let is_distinct = part.fold.as_ref().is_some_and(|fold| fold.is_distinct);
    let input = &part.inputs[0];
    let mut keys = varying(loops, &input.constants);
    while let Some(key) = keys.next() {
        let position = part.keys.iter().position(|group_key| {
            group_key.column.as_ref() == Some(&key.column)
                && group_key.order.collation == key.order.collation
        });
        match position {
            Some(position) => ties.keys.push((position, key.order)),
            // An index can serve GROUP BY only if such a column has a single value.
            None if key.is_looked_up && !is_distinct => {}
            None => {
                let is_last = loops.is_complete && keys.next().is_none();
                let is_wanted = is_distinct && is_last && ties.keys.len() < part.keys.len();
                ties.first_seen = is_wanted.then(|| (column_sql(input, &key.column), key.order));
                break;
            }
        }
    }
    ties
}

/// Whether ORDER BY and `ties` are sure to tell any two rows of a part apart.
pub(super) fn are_settled(
    Planned { part, loops, .. }: &Planned<'_>,
    method: &Method,
    columns: &Columns,
    ties: &[(usize, SortOrder)],
) -> bool {
    let is_compared = |position: &usize| {
        columns.sort.contains(position) || ties.iter().any(|tie| tie.0 == *position)
    };
    let input = &part.inputs[0];
    match method {
        Method::Reread(reread) if part.keys.is_empty() && reread.groups_of_roots.is_none() => {
            let has_one_row_each = input.tables.iter().all(|table| table.is_single);
            loops.is_complete
                || has_one_row_each
                    && reread
                        .owner
                        .iter()
                        .all(|(position, _)| is_compared(position))
        }
        // A tie-break that is no key is the place of a group's first row.
        _ if ties.iter().any(|tie| !columns.keys.contains(&tie.0)) => true,
        _ => columns.keys.iter().zip(&part.keys).all(|(position, key)| {
            let is_constant = |column| input.constants.contains(column);
            is_compared(position) || key.column.as_ref().is_some_and(is_constant)
        }),
    }
}

/// Leaves out the tie-breaks that an earlier key has already compared in the same way.
pub(super) fn without_repeats(
    ties: Vec<(usize, SortOrder)>,
    columns: &Columns,
    terms: &[SortOrder],
) -> Vec<(usize, SortOrder)> {
    let sorted = columns.sort.iter().zip(terms);
    let mut seen = Vec::from_iter(sorted.map(|(position, order)| (*position, order.collation)));
    let is_new = |(position, order): &(usize, SortOrder)| {
        let is_new = !seen.contains(&(*position, order.collation));
        seen.push((*position, order.collation));
        is_new
    };
    ties.into_iter().filter(is_new).collect()
}
