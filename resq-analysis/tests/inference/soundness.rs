//! No value that SQLite returns contradicts its inferred type.
//!
//! `RESQ_SEEDS=20000 cargo test -p resq-analysis --test inference soundness` tries more.

use fastrand::Rng;
use resq_analysis::{Declarations, SqlType, StatementTypes, Type};
use rusqlite::types::Value;

use crate::generator::{Generator, SCHEMA};
use crate::shop::{Database, contradiction};

const STATEMENTS_PER_SEED: usize = 20;

#[derive(Debug, Default)]
struct Tally {
    generated: usize,
    ran: usize,
    gave_rows: usize,
    followed: usize,
    columns: usize,
    not_null: usize,
    not_dynamic: usize,
}

impl Tally {
    fn count(&mut self, types: &StatementTypes, rows: &[Vec<Value>]) {
        let (literal, columns) = types.columns.split_last().unwrap();
        let with = |test: fn(&Type) -> bool| columns.iter().filter(|c| test(&c.ty)).count();
        self.ran += 1;
        self.gave_rows += usize::from(!rows.is_empty());
        self.followed += usize::from(!literal.ty.nullable);
        self.columns += columns.len();
        self.not_null += with(|ty| !ty.nullable);
        self.not_dynamic += with(|ty| ty.base != SqlType::Dynamic);
    }
}

fn argument(rng: &mut Rng, ty: &Type) -> Value {
    let base = match ty.base {
        _ if ty.nullable && rng.bool() => return Value::Null,
        SqlType::Dynamic => [SqlType::Real, SqlType::Text, SqlType::Blob][rng.usize(..3)],
        base => base,
    };
    match base {
        SqlType::Real => Value::Real(f64::from(rng.u8(..3)) / 2.0),
        SqlType::Text => Value::Text("a".repeat(rng.usize(..2))),
        SqlType::Blob => Value::Blob(vec![b'1'; rng.usize(..2)]),
        _ => Value::Integer(rng.i64(0..2)),
    }
}

/// The columns that are present with one source must be NULL together. Only `*` is checked: beside
/// an aggregate of no rows, SQLite may still compute some columns of a subquery.
fn torn_source(sql: &str, types: &StatementTypes, rows: &[Vec<Value>]) -> Option<String> {
    if !sql.contains(".*") {
        return None;
    }
    let present = || (types.columns.iter().enumerate()).filter(|(_, c)| c.present_with_source);
    let mut pairs = present().flat_map(|a| present().map(move |b| (a, b)));
    let ((a, _), (b, _)) = pairs.find(|((a, first), (b, second))| {
        let is_torn = |row: &Vec<Value>| row[*a] == Value::Null && row[*b] != Value::Null;
        first.source == second.source && rows.iter().any(is_torn)
    })?;
    Some(format!(
        "column {a} is NULL though column {b} shows that its source has a row"
    ))
}

#[test]
fn no_value_contradicts_its_inferred_type() {
    let seeds = std::env::var("RESQ_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let database = Database::new(SCHEMA, Declarations::default());
    let mut tally = Tally::default();
    let mut failures = Vec::new();
    for seed in 0..seeds {
        let (mut generator, mut rng) = (Generator::new(seed), Rng::with_seed(seed));
        let data = generator.data();
        database.connection.execute_batch(&data).unwrap();
        for _ in 0..STATEMENTS_PER_SEED {
            let sql = generator.statement();
            tally.generated += 1;
            let Ok(types) = database.try_infer(&sql) else {
                continue;
            };
            let arguments: Vec<_> = (types.parameters.iter())
                .map(|ty| argument(&mut rng, ty))
                .collect();
            let Ok(rows) = database.run(&sql, &arguments) else {
                continue;
            };
            tally.count(&types, &rows);
            if let Some(fault) =
                contradiction(&types, &rows).or_else(|| torn_source(&sql, &types, &rows))
            {
                failures.push(format!(
                    "seed {seed}: {fault}\n{sql}\n{arguments:?}\n{data}"
                ));
            }
        }
    }
    failures.sort_by_key(String::len);
    let shortest = failures[..failures.len().min(10)].join("\n\n");
    assert!(
        failures.is_empty(),
        "{} failures:\n{shortest}",
        failures.len()
    );

    // Saying "anything" about everything would be sound too.
    assert!(tally.ran * 100 > tally.generated * 85, "{tally:?}");
    assert!(tally.gave_rows * 100 > tally.ran * 40, "{tally:?}");
    assert!(tally.followed * 100 > tally.ran * 99, "{tally:?}");
    assert!(tally.not_null * 100 > tally.columns * 40, "{tally:?}");
    assert!(tally.not_dynamic * 100 > tally.columns * 80, "{tally:?}");
}
