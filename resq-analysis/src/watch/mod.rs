//! What a live query depends on: tables, columns, and where that can be proved, only some rows.
//!
//! SQLite's authorizer and the bound tree name the columns (`reads`). The statement's `conditions`
//! give `facts` about the rows that can affect its result, from which `filters` are chosen.

mod conditions;
mod facts;
mod filters;
mod reads;

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use crate::bind::bind;
use crate::schema::Schema;
use facts::Facts;

/// Choosing filters takes time that grows faster than the number of sources.
const MAX_SOURCES: usize = 1000;

/// What a reading statement depends on. Names are in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WatchPlan {
    /// The fingerprint of each table and view that it names, through views too.
    pub definitions: BTreeMap<String, u64>,
    /// Each table, with every column that the statement uses.
    pub reads: BTreeMap<String, BTreeSet<String>>,
    /// At most one for each table, in the order of their names.
    pub filters: Vec<RowFilter>,
}

/// A row of `table` can affect the result only if its `column`, followed through `joins`, leads to
/// one of `keys`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowFilter {
    /// An ordinary table that the statement uses once.
    pub table: String,
    /// Where the path starts; `rowid` for a rowid with no alias.
    pub column: String,
    /// The path. Each table on it has the rest of it as its own filter.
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
/// placeholders and lists as `IN (?N)`. Where it has optional filters, they must include one with
/// all of them dropped, and one with all of them kept for each sort order.
pub fn plan(schema: &Schema, connection: &mut Connection, variants: &[&str]) -> Option<WatchPlan> {
    let mut plan = WatchPlan::default();
    let mut facts = Vec::new();
    for sql in variants {
        let tree = bind(schema, sql).filter(|tree| tree.sources.iter().len() <= MAX_SOURCES)?;
        let read_whole = plan.add_reads(schema, &tree, connection)?;
        facts.push(Facts::gather(&tree, &read_whole));
    }
    plan.filters = filters::choose(&facts);
    Some(plan)
}
