//! Whatever changes a query's result on SQLite itself must be caught by its plan.

use fastrand::Rng;
use resq_analysis::watch::{RowFilter, WatchPlan};
use rusqlite::types::Value;
use rusqlite::{Connection, Statement};

use crate::generator::{COLUMNS, Generator, SCHEMA, TABLES, value};
use crate::{Database, keys_as_sql};

const QUERIES: u64 = 3000;
const WRITES_PER_QUERY: usize = 25;

/// How much was tried, so that the test cannot pass by trying nothing.
#[derive(Debug, Default)]
struct Tally {
    changes: usize,
    changes_under_a_filter: usize,
    changes_under_a_path: usize,
    writes_ruled_out: usize,
}

/// One query with its arguments.
struct Trial<'a> {
    connection: &'a Connection,
    sql: &'a str,
    arguments: [Value; 2],
    plan: WatchPlan,
}

#[test]
fn every_write_that_changes_a_result_is_caught_by_the_plan() {
    let database = Database::new(SCHEMA);
    let connection = &Database::new(SCHEMA).connection.into_inner();
    let mut tally = Tally::default();
    for seed in 0..QUERIES {
        let random = &mut Rng::with_seed(seed);
        let sql = &Generator::query(random);
        if connection.prepare(sql).is_err() {
            continue;
        }
        let plan = database
            .plan(&[sql])
            .unwrap_or_else(|| panic!("no plan for {sql}"));
        let arguments = [(); 2].map(|()| evaluate(connection, value(random)));
        let trial = Trial {
            connection,
            sql,
            arguments,
            plan,
        };
        trial.run(random, &mut tally);
    }
    println!("{tally:?}");
    assert!(tally.changes_under_a_filter > 500, "{tally:?}");
    assert!(tally.changes_under_a_path > 50, "{tally:?}");
    assert!(tally.writes_ruled_out > tally.changes, "{tally:?}");
}

impl Trial<'_> {
    fn run(&self, random: &mut Rng, tally: &mut Tally) {
        let _undone_on_drop = self.connection.unchecked_transaction().unwrap();
        for table in TABLES {
            for id in 1..=4 {
                self.write(&insert(random, table, id));
            }
        }
        let query = &mut self.connection.prepare(self.sql).unwrap();
        let mut before = self.rows(query);
        for _ in 0..WRITES_PER_QUERY {
            let table = self.choose_table(random);
            let id = random.i64(1..=5);
            let column = random.choice(&COLUMNS[1..]).unwrap();
            let (write, column) = match random.u8(..5) {
                0 => (format!("DELETE FROM {table} WHERE id = {id}"), None),
                1 | 2 => (insert(random, table, id), None),
                _ => (
                    format!(
                        "UPDATE {table} SET {column} = {} WHERE id = {id}",
                        value(random)
                    ),
                    Some(*column),
                ),
            };
            let filter = self
                .plan
                .filters
                .iter()
                .find(|filter| filter.table == table);
            let leads_to_key = || filter.is_none_or(|filter| self.leads_to_key(filter, id));
            let old_row_matters = leads_to_key();
            self.write(&write);
            let is_read = (self.plan.reads.get(table))
                .is_some_and(|read| column.is_none_or(|c| read.contains(c)));
            let is_caught = is_read && (old_row_matters || leads_to_key());

            let after = self.rows(query);
            if after != before {
                let Self {
                    sql,
                    arguments,
                    plan,
                    ..
                } = self;
                assert!(
                    is_caught,
                    "{sql}\nwith {arguments:?}\nmissed {write}\nby {plan:?}"
                );
                tally.changes += 1;
                tally.changes_under_a_filter += usize::from(filter.is_some());
                tally.changes_under_a_path +=
                    usize::from(filter.is_some_and(|f| !f.joins.is_empty()));
            }
            tally.writes_ruled_out += usize::from(is_read && !is_caught);
            before = after;
        }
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

    /// Follows the path as the engine does: by values, which bring no affinity or collation along.
    fn leads_to_key(&self, filter: &RowFilter, id: i64) -> bool {
        let mut from = format!("{} p0", filter.table);
        let mut last = format!("p0.{}", filter.column);
        for (step, join) in (1..).zip(&filter.joins) {
            from += &format!(
                " JOIN {} p{step} ON p{step}.{} = +{last}",
                join.table, join.on
            );
            last = format!("p{step}.{}", join.next);
        }
        let keys = keys_as_sql(filter);
        let sql = format!("SELECT 1 FROM {from} WHERE p0.id = {id} AND {last} IN ({keys})");
        !self
            .rows(&mut self.connection.prepare_cached(&sql).unwrap())
            .is_empty()
    }

    fn rows(&self, statement: &mut Statement) -> Vec<String> {
        let arguments = rusqlite::params_from_iter(&self.arguments[..statement.parameter_count()]);
        let width = statement.column_count();
        let spell = |row: &rusqlite::Row| {
            (0..width)
                .map(|i| Ok(format!("{:?}", row.get_ref(i)?)))
                .collect()
        };
        let rows = statement.query_map(arguments, spell).unwrap();
        let mut rows: Vec<String> = rows.map(Result::unwrap).collect();
        rows.sort();
        rows
    }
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
