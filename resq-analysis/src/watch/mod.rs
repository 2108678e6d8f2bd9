//! What a live query depends on: tables, columns, and where that can be proved, only some rows.
//!
//! SQLite's authorizer names the columns. A walk over the tree adds what that leaves out, counts
//! the uses of each table, and gathers the facts from which row filters are chosen.

mod conditions;
mod expression;
mod facts;
mod filters;
mod from;
mod probe;
mod query;
mod scope;

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use crate::check::CheckedQuery;
use crate::parse::parse_statement;
use crate::project::Project;
use crate::schema::Schema;
use probe::Probe;
use query::Walker;
use scope::Context;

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

impl CheckedQuery {
    /// The plan that holds for every combination of its optional filters and sort orders.
    pub fn watch_plan(&self, project: &Project) -> Option<WatchPlan> {
        let all = std::iter::once(&self.unfiltered_sql).chain(&self.filtered_sql);
        let mut variants: Vec<_> = all.map(String::as_str).collect();
        variants.dedup();
        plan(project.schema(), &mut project.connection(), &variants)
    }
}

/// The plan that holds for all of `variants`, or `None` if one of them cannot be followed.
///
/// They are the spellings of one statement that SQLite accepts on `connection`, with only `?N` for
/// placeholders and lists as `IN (?N)`. Where it has optional filters, they must include one with
/// all of them dropped, and one with all of them kept for each sort order.
pub fn plan(schema: &Schema, connection: &mut Connection, variants: &[&str]) -> Option<WatchPlan> {
    let read = |sql: &&str| probe::columns_read(connection, sql);
    let reported: Vec<_> = variants.iter().map(read).collect::<Option<_>>()?;
    let probe = Probe::new(connection);
    let mut plan = WatchPlan::default();
    let mut facts = Vec::new();
    for (sql, reported) in variants.iter().zip(reported) {
        let mut walker = Walker::new(schema, &probe, &mut plan);
        walker.query(&parse_statement(sql)?.query, Context::default())?;
        facts.push(walker.finish(reported)?);
    }
    plan.filters = filters::choose(&facts, &probe);
    Some(plan)
}
