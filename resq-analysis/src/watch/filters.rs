//! Chooses the row filters of each table.
//!
//! Each use of a table needs one filter, or one for each side of an OR. A table has the filters of
//! all its uses, and none if one use has none.

use std::collections::BTreeMap;

use super::facts::{Facts, Origin, Uses};
use super::{FilterKey, Join, RowFilter};
use crate::bind::{SourceId, with_stack};
use crate::schema::Table;

/// Each filter costs a lookup for every commit to its table.
const MAX_FILTERS_PER_TABLE: usize = 8;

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
#[derive(Clone)]
struct Path {
    filter: RowFilter,
    /// That of the column which is compared with the keys.
    indexing: Indexing,
}

/// Lower is better, field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    /// A literal is the same for every stream of a query.
    has_literal: bool,
    lacks_index: bool,
    joins: usize,
    indexing: Indexing,
    keys: usize,
}

impl Cost {
    /// The cost of the filters of one use or one table, which is that of the worst.
    fn of<'p>(paths: impl IntoIterator<Item = &'p Path> + Clone) -> Self {
        let all = || paths.clone().into_iter();
        let keys = || all().flat_map(|path| &path.filter.keys);
        let indexing = (all().map(|path| path.indexing).max()).unwrap_or(Indexing::None);
        Self {
            has_literal: keys().any(|key| !matches!(key, FilterKey::Argument(_))),
            lacks_index: indexing == Indexing::None,
            joins: all().map(|path| path.filter.joins.len()).max().unwrap_or(0),
            indexing,
            keys: keys().count(),
        }
    }
}

/// The filters of a statement.
pub(super) struct Choice {
    pub filters: Vec<RowFilter>,
    /// More filtered tables are better, and then cheaper filters.
    pub cost: (std::cmp::Reverse<usize>, Vec<Cost>),
}

impl Choice {
    /// The best filters for `uses`, of which only those are kept that also hold for the `others`.
    pub fn new(uses: &Uses, others: &[Uses], read_whole: &[&Table]) -> Self {
        let chosen = Chooser::run(uses, None);
        let allowed = Vec::from_iter(chosen.values().flatten().map(|path| &path.filter));
        let others = others
            .iter()
            .map(|uses| (uses, Chooser::run(uses, Some(&allowed))));
        let others: Vec<_> = others.collect();

        let tables = BTreeMap::from_iter(
            uses.tables
                .iter()
                .map(|(_, t)| (t.name.to_ascii_lowercase(), *t)),
        );
        let (mut filters, mut costs) = (Vec::new(), Vec::new());
        for table in tables.into_values() {
            let Some(own) = paths_of(table, uses, &chosen) else {
                continue;
            };
            let holds = |(uses, chosen): &(&Uses, _)| {
                paths_of(table, uses, chosen).is_some_and(|theirs| theirs.len() == own.len())
            };
            let merged = merge(own.iter().copied().flatten());
            if others.iter().all(holds)
                && merged.len() <= MAX_FILTERS_PER_TABLE
                && !read_whole.iter().any(|whole| whole.name == table.name)
            {
                costs.push(Cost::of(own.iter().copied().flatten()));
                filters.extend(merged);
            }
        }
        costs.sort();
        Self {
            filters,
            cost: (std::cmp::Reverse(costs.len()), costs),
        }
    }
}

type Chosen = BTreeMap<SourceId, Vec<Path>>;

/// The paths of each use of `table`; `None` if one has none.
fn paths_of<'c>(table: &Table, uses: &Uses, chosen: &'c Chosen) -> Option<Vec<&'c Vec<Path>>> {
    let own = uses.tables.iter().filter(|(_, own)| own.name == table.name);
    own.map(|(source, _)| chosen.get(source)).collect()
}

/// One filter for each route, with all of its keys.
fn merge<'p>(paths: impl Iterator<Item = &'p Path>) -> Vec<RowFilter> {
    let mut merged: Vec<RowFilter> = Vec::new();
    for Path { filter, .. } in paths {
        let is_same =
            |own: &&mut RowFilter| own.column == filter.column && own.joins == filter.joins;
        match merged.iter_mut().find(is_same) {
            None => merged.push(filter.clone()),
            Some(own) => {
                let new = Vec::from_iter(filter.keys.iter().filter(|key| !own.keys.contains(key)));
                own.keys.extend(new.into_iter().cloned());
            }
        }
    }
    merged
}

struct Chooser<'a, 's> {
    statement: &'a Facts<'s>,
    /// If given, no other filter may be chosen.
    allowed: Option<&'a [&'a RowFilter]>,
    chosen: Chosen,
}

impl<'a, 's> Chooser<'a, 's> {
    /// A path must go on as a filter of the use that it enters. So uses are settled one at a time,
    /// the best first, and later paths may extend earlier ones.
    fn run(uses: &'a Uses<'s>, allowed: Option<&'a [&'a RowFilter]>) -> Chosen {
        let mut chooser = Self {
            statement: &uses.facts,
            allowed,
            chosen: Chosen::new(),
        };
        loop {
            let open = (uses.tables.iter()).filter(|(id, _)| !chooser.chosen.contains_key(id));
            let offers = open.filter_map(|(id, _)| Some((*id, chooser.best(*id, &uses.facts)?)));
            match offers.min_by_key(|(_, paths)| Cost::of(paths)) {
                Some((source, paths)) => chooser.chosen.insert(source, paths),
                None => return chooser.chosen,
            };
        }
    }

    /// The cheapest paths of which a row of `source` must pass one, if `facts` hold.
    fn best(&self, source: SourceId, facts: &Facts<'s>) -> Option<Vec<Path>> {
        let mut offers = Vec::new();
        for start in facts.subjects(source) {
            for other in facts.matched_by(start) {
                offers.extend(self.through(start, other, facts));
                // From a side of an OR, a path can go on by the facts of the whole statement.
                if !std::ptr::eq(facts, self.statement) {
                    let further = self.statement.matched_by(other).into_iter();
                    offers.extend(further.flat_map(|far| self.through(start, far, self.statement)));
                }
            }
        }
        for sides in &facts.disjunctions {
            let each = sides
                .iter()
                .map(|side| with_stack(|| self.best(source, side)));
            offers.extend(each.collect::<Option<Vec<_>>>().map(|all| all.concat()));
        }
        let is_allowed = |path: &Path| self.allowed.is_none_or(|all| all.contains(&&path.filter));
        offers.retain(|paths| paths.iter().all(is_allowed));
        offers.into_iter().min_by_key(|paths| Cost::of(paths))
    }

    /// The ways to filter by `start`, whose value must also occur in `other`.
    fn through(&self, start: Origin<'s>, other: Origin<'s>, facts: &Facts<'s>) -> Vec<Vec<Path>> {
        let path = |joins: Vec<Join>, keys: &[FilterKey], rest: Option<Indexing>| Path {
            indexing: (rest.filter(|_| !joins.is_empty())).unwrap_or_else(|| Indexing::of(start)),
            filter: RowFilter {
                table: start.table_name(),
                column: start.column_name(),
                joins,
                keys: keys.to_vec(),
            },
        };
        let extend = |Path { filter, indexing }: &Path| {
            let join = Join {
                table: filter.table.clone(),
                on: other.column_name(),
                next: filter.column.clone(),
            };
            // A step that leaves by the column it came in on is not needed.
            let step = (join.on != join.next).then_some(join);
            path(
                [step.as_slice(), &filter.joins].concat(),
                &filter.keys,
                Some(*indexing),
            )
        };
        let direct = (facts.keys_of(other)).map(|keys| vec![path(Vec::new(), keys, None)]);
        let joined = (self.chosen.get(&other.source)).map(|rest| rest.iter().map(extend).collect());
        direct.chain(joined).collect()
    }
}
