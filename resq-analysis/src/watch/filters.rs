//! Chooses each table's row filter.

use super::facts::{Facts, Origin};
use super::{FilterKey, Join, RowFilter};

/// How well a column is likely to tell rows apart, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Indexing {
    Unique,
    Indexed,
    None,
}

impl Indexing {
    /// Judged by the indexes that start with the column.
    fn of(Origin { table, column, .. }: Origin) -> Self {
        if column == table.rowid_alias {
            return Self::Unique;
        }
        let indexes = (table.indexes.iter()).filter(|index| index.terms[0].column == column);
        match indexes
            .map(|index| index.is_unique && index.terms.len() == 1)
            .max()
        {
            Some(true) => Self::Unique,
            Some(false) => Self::Indexed,
            None => Self::None,
        }
    }
}

/// A filter that holds, and how well it is likely to tell streams apart.
struct Candidate {
    filter: RowFilter,
    /// That of the column which is compared with the keys.
    indexing: Indexing,
}

impl Candidate {
    /// Lower is better. A literal is the same for every stream of a query, so it comes last.
    fn cost(&self) -> impl Ord + use<> {
        let RowFilter { joins, keys, .. } = &self.filter;
        let is_literal = |key| !matches!(key, &FilterKey::Argument(_));
        (
            keys.iter().any(is_literal),
            self.indexing == Indexing::None,
            joins.len(),
            self.indexing,
            keys.len(),
        )
    }
}

/// At most one filter for each table, each of which holds in every one of `variants`.
///
/// A path must go on as the filter of the table that it enters, so filters are settled one at a
/// time, the best first, and the later ones may extend the earlier.
pub(super) fn choose(variants: &[Facts]) -> Vec<RowFilter> {
    let mut chosen: Vec<Candidate> = Vec::new();
    while let Some(best) = best_candidate(variants, &chosen) {
        chosen.push(best);
    }
    let mut filters: Vec<_> = chosen.into_iter().map(|c| c.filter).collect();
    filters.sort_by(|a, b| a.table.cmp(&b.table));
    filters
}

fn best_candidate(variants: &[Facts], chosen: &[Candidate]) -> Option<Candidate> {
    let mut lists = variants.iter().map(|facts| {
        let subjects = facts.subjects().into_iter();
        Vec::from_iter(subjects.flat_map(|start| candidates(facts, start, chosen)))
    });
    let mut common = lists.next()?;
    for list in lists {
        common.retain(|candidate| list.iter().any(|other| other.filter == candidate.filter));
    }
    common.into_iter().min_by_key(Candidate::cost)
}

/// Every filter that holds and begins at `start`; none if its table has one already.
fn candidates<'s>(facts: &Facts<'s>, start: Origin<'s>, chosen: &[Candidate]) -> Vec<Candidate> {
    let filter_of = |table: &str| chosen.iter().find(|c| c.filter.table == table);
    let (table, column) = (start.table_name(), start.column_name());
    if filter_of(&table).is_some() {
        return Vec::new();
    }
    let candidate = |joins, keys: &[FilterKey], indexing| Candidate {
        filter: RowFilter {
            table: table.clone(),
            column: column.clone(),
            joins,
            keys: keys.to_vec(),
        },
        indexing,
    };
    let mut found = Vec::new();
    for other in facts.matched_by(start) {
        for keys in facts.keys_of(other) {
            found.push(candidate(Vec::new(), keys, Indexing::of(start)));
        }
        let Some(Candidate {
            filter: rest,
            indexing,
        }) = filter_of(&other.table_name())
        else {
            continue;
        };
        let join = Join {
            table: rest.table.clone(),
            on: other.column_name(),
            next: rest.column.clone(),
        };
        // A step that leaves by the column it came in on adds nothing to the shorter path.
        if join.on != join.next {
            found.push(candidate(
                [&[join], &rest.joins[..]].concat(),
                &rest.keys,
                *indexing,
            ));
        }
    }
    found
}
