//! Chooses each table's row filter.

use super::facts::{Facts, Origin};
use super::probe::{Indexing, Probe};
use super::{FilterKey, Join, RowFilter};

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
pub(super) fn choose(variants: &[Facts], probe: &Probe) -> Vec<RowFilter> {
    let mut chosen: Vec<Candidate> = Vec::new();
    while let Some(best) = best_candidate(variants, &chosen, probe) {
        chosen.push(best);
    }
    let mut filters: Vec<_> = chosen.into_iter().map(|c| c.filter).collect();
    filters.sort_by(|a, b| a.table.cmp(&b.table));
    filters
}

fn best_candidate(variants: &[Facts], chosen: &[Candidate], probe: &Probe) -> Option<Candidate> {
    let mut lists = variants.iter().map(|facts| {
        let subjects = facts.subjects().into_iter();
        Vec::from_iter(subjects.flat_map(|start| candidates(facts, start, chosen, probe)))
    });
    let mut common = lists.next()?;
    for list in lists {
        common.retain(|candidate| list.iter().any(|other| other.filter == candidate.filter));
    }
    common.into_iter().min_by_key(Candidate::cost)
}

/// Every filter that holds and begins at `start`; none if its table has one already.
fn candidates(facts: &Facts, start: Origin, chosen: &[Candidate], probe: &Probe) -> Vec<Candidate> {
    let filter_of = |table: &str| chosen.iter().find(|c| c.filter.table == table);
    let (table, column) = (facts.table_name(start), facts.column_name(start));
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
            let indexing = if facts.is_rowid(start) {
                Indexing::Unique
            } else {
                probe.indexing(&table, &column)
            };
            found.push(candidate(Vec::new(), keys, indexing));
        }
        let Some(Candidate {
            filter: rest,
            indexing,
        }) = filter_of(&facts.table_name(other))
        else {
            continue;
        };
        let join = Join {
            table: rest.table.clone(),
            on: facts.column_name(other),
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
