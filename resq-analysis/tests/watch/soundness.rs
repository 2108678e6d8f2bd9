//! Whatever changes a query's result on SQLite itself must be caught by its plan.

use std::ops::Range;

use fastrand::Rng;
use resq_analysis::watch::{Join, RowFilter, WatchPlan};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Transaction};

use crate::generator::{COLUMNS, Generator, SCHEMA, TABLES, value};
use crate::{Database, keys_as_sql};

const WRITES_PER_QUERY: usize = 25;

/// How much was tried, so that the test cannot pass by trying nothing.
#[derive(Debug, Default)]
struct Tally {
    changes: usize,
    changes_under_a_filter: usize,
    changes_under_a_path: usize,
    changes_under_several_filters: usize,
    changes_under_an_outer_join: usize,
    writes_ruled_out: usize,
}

/// One query with its arguments.
#[derive(Debug)]
struct Trial<'a> {
    connection: &'a Connection,
    sql: &'a str,
    arguments: [Value; 2],
    plan: WatchPlan,
}

/// One change to one row.
struct Write<'a> {
    table: &'a str,
    id: i64,
    /// The column that it sets, if it is an update.
    column: Option<&'a str>,
    sql: String,
}

#[test]
fn every_write_that_changes_a_result_is_caught_by_the_plan() {
    let mut tally = Tally::default();
    for_each_query(0..1500, |trial, random| {
        trial.try_writes(random, &mut tally)
    });
    assert!(tally.changes_under_a_filter > 200, "{tally:?}");
    assert!(tally.changes_under_a_path > 15, "{tally:?}");
    assert!(tally.changes_under_several_filters > 15, "{tally:?}");
    assert!(tally.changes_under_an_outer_join > 15, "{tally:?}");
    assert!(tally.writes_ruled_out > tally.changes, "{tally:?}");
}

/// The same promise, tried on all rows at once, which finds a wrong filter far sooner.
#[test]
fn rows_that_lead_to_no_key_can_be_deleted_unnoticed() {
    let mut deleted_under_a_result = 0;
    for_each_query(10_000..13_000, |trial, random| {
        for _ in 0..trial.plan.filters.len().min(1) * 6 {
            deleted_under_a_result += trial.try_deleting(random);
        }
    });
    assert!(deleted_under_a_result > 2000, "{deleted_under_a_result}");
}

fn for_each_query(seeds: Range<u64>, mut test: impl FnMut(&Trial, &mut Rng)) {
    let planner = Database::new(SCHEMA);
    let connection = &Database::new(SCHEMA).connection.into_inner();
    for seed in seeds {
        let random = &mut Rng::with_seed(seed);
        let sql = &Generator::query(random);
        if connection.prepare_cached(sql).is_ok() {
            let trial = Trial {
                connection,
                sql,
                arguments: [(); 2].map(|()| evaluate(connection, value(random))),
                plan: (planner.plan(&[sql])).unwrap_or_else(|| panic!("no plan for {sql}")),
            };
            test(&trial, random);
        }
    }
}

impl Trial<'_> {
    fn try_writes(&self, random: &mut Rng, tally: &mut Tally) {
        let _undone_on_drop = self.fill(random);
        let mut before = self.rows(self.sql);
        for _ in 0..WRITES_PER_QUERY {
            let write = Write::random(self.choose_table(random), random);
            let filters = self.filters_of(write.table);
            let leads_to_key = || filters.is_empty() || self.leads_to_key(&filters, write.id);
            let old_row_matters = leads_to_key();
            self.write(&write.sql);
            let is_read = (self.plan.reads.get(write.table))
                .is_some_and(|read| write.column.is_none_or(|column| read.contains(column)));
            let is_caught = is_read && (old_row_matters || leads_to_key());

            let after = self.rows(self.sql);
            if after != before {
                assert!(is_caught, "{} is missed by {self:?}", write.sql);
                let has_path = filters.iter().any(|filter| !filter.joins.is_empty());
                tally.changes += 1;
                tally.changes_under_a_filter += usize::from(!filters.is_empty());
                tally.changes_under_several_filters += usize::from(filters.len() > 1);
                tally.changes_under_an_outer_join +=
                    usize::from(!filters.is_empty() && self.sql.contains("LEFT JOIN"));
                tally.changes_under_a_path += usize::from(has_path);
            }
            tally.writes_ruled_out += usize::from(is_read && !is_caught);
            before = after;
        }
    }

    /// Returns how many rows went from under a result that was not empty.
    fn try_deleting(&self, random: &mut Rng) -> usize {
        let _undone_on_drop = self.fill(random);
        let before = self.rows(self.sql);
        let mut deleted = 0;
        for filters in self.plan.filters.chunk_by(|a, b| a.table == b.table) {
            let table = &filters[0].table;
            let kept = rows_passing(&self.filters_of(table));
            self.rows(&format!("DELETE FROM {table} WHERE id NOT IN ({kept})"));
            deleted += self.connection.changes() as usize;
            assert_eq!(self.rows(self.sql), before, "`{table}` in {self:?}");
        }
        if before.is_empty() { 0 } else { deleted }
    }

    fn fill(&self, random: &mut Rng) -> Transaction<'_> {
        let transaction = self.connection.unchecked_transaction().unwrap();
        for table in TABLES {
            for id in 1..=4 {
                self.write(&insert(random, table, id));
            }
        }
        transaction
    }

    /// Mostly one that has a filter to get wrong.
    fn choose_table(&self, random: &mut Rng) -> &str {
        match random.choice(&self.plan.filters) {
            Some(filter) if random.u8(..4) > 0 => &filter.table,
            _ => random.choice(TABLES).unwrap(),
        }
    }

    /// Some values do not suit the STRICT table, and some ids are taken.
    fn write(&self, sql: &str) {
        if let Err(error) = self.connection.execute(sql, []) {
            assert_eq!(
                error.sqlite_error_code(),
                Some(rusqlite::ErrorCode::ConstraintViolation)
            );
        }
    }

    fn filters_of(&self, table: &str) -> Vec<&RowFilter> {
        Vec::from_iter(self.plan.filters.iter().filter(|own| own.table == table))
    }

    fn leads_to_key(&self, filters: &[&RowFilter], id: i64) -> bool {
        let ids = self.rows(&rows_passing(filters));
        ids.contains(&format!("{:?}", ValueRef::Integer(id)))
    }

    /// In an order of their own, since the query gives none.
    fn rows(&self, sql: &str) -> Vec<String> {
        let mut statement = self.connection.prepare_cached(sql).unwrap();
        let arguments = rusqlite::params_from_iter(&self.arguments[..statement.parameter_count()]);
        let columns = 0..statement.column_count();
        let spell = |row: &rusqlite::Row| {
            let values = columns.clone().map(|index| row.get_ref_unwrap(index));
            Ok(values.map(|value| format!("{value:?}")).collect())
        };
        let rows = statement.query_map(arguments, spell).unwrap();
        let mut rows: Vec<String> = rows.map(Result::unwrap).collect();
        rows.sort();
        rows
    }
}

impl<'a> Write<'a> {
    fn random(table: &'a str, random: &mut Rng) -> Self {
        let id = random.i64(1..=5);
        let column = random
            .choice(&COLUMNS[1..])
            .copied()
            .filter(|_| random.u8(..5) < 2);
        let sql = match column {
            Some(column) => format!(
                "UPDATE {table} SET {column} = {} WHERE id = {id}",
                value(random)
            ),
            None if random.u8(..3) == 0 => format!("DELETE FROM {table} WHERE id = {id}"),
            None => insert(random, table, id),
        };
        Self {
            table,
            id,
            column,
            sql,
        }
    }
}

fn rows_passing(filters: &[&RowFilter]) -> String {
    let each = filters.iter().map(|filter| rows_leading_to_a_key(filter));
    Vec::from_iter(each).join(" UNION ")
}

/// Follows the path as the engine does: by values, which bring no affinity or collation along.
fn rows_leading_to_a_key(filter: &RowFilter) -> String {
    let mut from = format!("{} p0", filter.table);
    let mut last = format!("p0.{}", filter.column);
    for (step, Join { table, on, next }) in (1..).zip(&filter.joins) {
        from += &format!(" JOIN {table} p{step} ON p{step}.{on} = +{last}");
        last = format!("p{step}.{next}");
    }
    format!(
        "SELECT p0.id FROM {from} WHERE {last} IN ({})",
        keys_as_sql(filter)
    )
}

fn insert(random: &mut Rng, table: &str, id: i64) -> String {
    let [a, b, c] = [(); 3].map(|()| value(random));
    format!("INSERT INTO {table} VALUES ({id}, {a}, {b}, {c})")
}

fn evaluate(connection: &Connection, literal: &str) -> Value {
    connection
        .query_row(&format!("SELECT {literal}"), [], |row| row.get(0))
        .unwrap()
}
