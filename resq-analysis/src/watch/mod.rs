//! What a live query depends on: tables, columns, and where that can be proved, only some rows.
//!
//! SQLite's authorizer and the bound tree name the columns (`reads`). The statement's `conditions`
//! give `facts` about the rows that can affect its result, from which `filters` are chosen.
//! `order` finds the tables in which an index that it does not read cannot matter either.

mod conditions;
mod facts;
mod filters;
mod order;
mod reads;

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use crate::bind::bind;
use crate::schema::Schema;
use facts::Uses;
use filters::Choice;

/// Choosing filters takes time that grows faster than the number of sources.
const MAX_SOURCES: usize = 1000;

/// What a reading statement depends on. Names are in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WatchPlan {
    /// The fingerprint of each table and view that it names, through views too.
    pub definitions: BTreeMap<String, u64>,
    /// Each table, with every column that the statement uses.
    pub reads: BTreeMap<String, BTreeSet<String>>,
    /// The tables of `reads` in which the order of a scan cannot change the result or its order.
    pub unordered: BTreeSet<String>,
    /// If a table has any, a row of it can affect the result only if it passes one of them. They
    /// are in the order of the tables' names.
    pub filters: Vec<RowFilter>,
    /// Better filters for when an optional filter is kept, the best first, each with its
    /// [`KeptFilter::marker`].
    pub cases: Vec<(String, Vec<RowFilter>)>,
}

/// A statement with one of its optional filters kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeptFilter {
    /// What the SQL that runs holds exactly when the filter is kept.
    pub marker: String,
    /// The statement without the filters that can be dropped meanwhile.
    pub sql: String,
}

/// A row of `table` passes if its `column`, followed through `joins`, leads to one of `keys`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowFilter {
    /// An ordinary table.
    pub table: String,
    /// Where the path starts; `rowid` for a rowid with no alias.
    pub column: String,
    /// The path. Each table on it has no filters, or the rest of the path among them.
    pub joins: Vec<Join>,
    /// Compared under the affinity and collation of the last column on the path.
    pub keys: Vec<FilterKey>,
}

/// One step of a path: `SELECT next FROM table WHERE on = value`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Join {
    /// The table joined.
    pub table: String,
    /// Its column that equals the value so far.
    pub on: String,
    /// Its column that carries the path on.
    pub next: String,
}

/// A value that a filtered column is compared with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FilterKey {
    /// The argument at this index, counted from zero; every element, if it is a list.
    Argument(usize),
    /// An integer literal.
    Integer(i64),
    /// A string literal.
    Text(String),
}

/// The plan that holds for all of `variants`, or `None` if one of them cannot be followed.
///
/// They are the spellings of one statement that SQLite accepts on `connection`, with only `?N` for
/// placeholders and lists as `IN (?N)`. Where it has optional filters, the first has all of them
/// dropped, and the others have all of them kept, one for each sort order.
pub fn plan(
    schema: &Schema,
    connection: &mut Connection,
    variants: &[&str],
    kept_filters: &[KeptFilter],
) -> Option<WatchPlan> {
    let bind = |sql| bind(schema, sql).filter(|tree| tree.sources.iter().len() <= MAX_SOURCES);
    let mut plan = WatchPlan::default();
    let (mut uses, mut read_whole, mut ordered) = (Vec::new(), Vec::new(), Vec::new());
    for sql in variants {
        let tree = bind(sql)?;
        read_whole.extend(plan.add_reads(schema, &tree, connection)?);
        ordered.extend(order::tables_read_in_order(&tree));
        uses.push(Uses::of(&tree));
    }
    let is_ordered = |name: &&String| {
        (ordered.iter().chain(&read_whole)).any(|t| t.name.eq_ignore_ascii_case(name))
    };
    plan.unordered = plan
        .reads
        .keys()
        .filter(|name| !is_ordered(name))
        .cloned()
        .collect();

    let (fewest_conditions, others) = uses.split_first()?;
    let usual = Choice::new(fewest_conditions, others, &read_whole);
    let mut cases = Vec::new();
    for KeptFilter { marker, sql } in kept_filters {
        let choice = Choice::new(&Uses::of(&bind(sql)?), others, &read_whole);
        if choice.cost < usual.cost {
            cases.push((marker.clone(), choice));
        }
    }
    cases.sort_by(|(_, a), (_, b)| a.cost.cmp(&b.cost));
    plan.cases = (cases
        .into_iter()
        .map(|(marker, choice)| (marker, choice.filters)))
    .collect();
    plan.filters = usual.filters;
    Some(plan)
}
