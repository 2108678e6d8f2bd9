//! Follows generated queries through random transactions. Every item must be what a fresh query
//! gives on a copy of the database, cell for cell and in order.
//!
//! `RESQ_SEEDS=100..5000` runs those seeds, and `RESQ_SECONDS=3600` runs on from the first of them
//! for that long.

mod compile;
mod queries;
mod vocabulary;
mod writes;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::FutureExt;
use resq::rusqlite::config::DbConfig;
use resq::rusqlite::types::ValueRef;
use resq::{Database, Maintenance, Patching, Rows, Subscription, rusqlite};

use compile::{Cells, Compiler};
use queries::{FAMILIES, Family};
use writes::Step;

const QUERIES_PER_SEED: usize = compile::PLACES;
/// With some sets of indexes, hardly any query of a family is maintained.
const MOST_TRIES: usize = 5 * QUERIES_PER_SEED;
const ROUNDS_PER_SEED: usize = 30;
/// Checkpoints are frequent, since they move the snapshots that patches read.
const CHECKPOINT_PAGES: u64 = 40;

/// A result, or the message of an error.
type Answer = Result<Vec<Cells>, String>;

struct Followed {
    sql: String,
    db: Database,
    subscription: Subscription<Rows<Cells>>,
    /// The answers after each commit, from the one that was last received.
    answers: Vec<Answer>,
}

#[derive(Default, Debug)]
struct Tally {
    /// Those that were maintained.
    queries: u64,
    /// How many others were generated, by the start of the reason that they run again.
    refusals: BTreeMap<String, u64>,
    /// In the rounds whose writes name all their rows, but for bursts.
    patches: u64,
    runs: u64,
    /// The results that were decoded, and so compared.
    items: u64,
    bursts: u64,
    /// The seeds whose log outgrew its checkpoints, so that the writer had to restart it.
    overgrown_logs: u64,
}

#[test]
fn every_item_equals_a_fresh_query() {
    let setting = |name| std::env::var(name).ok();
    let range = setting("RESQ_SEEDS").unwrap_or_else(|| format!("0..{}", 3 * FAMILIES.len()));
    let (first, end) = range.split_once("..").expect("RESQ_SEEDS is like 0..100");
    let seconds = setting("RESQ_SECONDS").map(|seconds| seconds.parse().unwrap());
    let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let end: usize = deadline.map_or_else(|| end.parse().unwrap(), |_| usize::MAX);

    let (compiler, mut tallies) = (Compiler::new(), BTreeMap::<_, Tally>::new());
    let is_in_time = |_: &usize| deadline.is_none_or(|deadline| Instant::now() < deadline);
    let mut seeds = 0;
    for seed in (first.parse().unwrap()..end).take_while(is_in_time) {
        let family = &FAMILIES[seed % FAMILIES.len()];
        run(
            seed as u64,
            family,
            &compiler,
            tallies.entry(family.name).or_default(),
        );
        seeds += 1;
    }
    tallies
        .iter()
        .for_each(|(name, tally)| println!("{name}: {tally:?}"));
    let total = |count: fn(&Tally) -> u64| tallies.values().map(count).sum::<u64>();
    println!(
        "seeds: {seeds}, patches: {}, runs: {}, items: {}",
        total(|tally| tally.patches),
        total(|tally| tally.runs),
        total(|tally| tally.items)
    );
    if seeds >= 3 * FAMILIES.len() {
        for (name, tally) in &tallies {
            assert!(tally.patches > tally.runs, "{name}: {tally:?}");
        }
        assert!(total(|tally| tally.patches) > 5 * total(|tally| tally.runs));
        assert!(total(|tally| tally.refusals.values().sum()) < total(|tally| tally.queries));
        // A checkpoint waits for streams that are behind, though not for long.
        let overgrown = total(|tally| tally.overgrown_logs);
        assert!(
            5 * overgrown <= total(|tally| tally.bursts),
            "{overgrown} logs"
        );
    }
}

fn run(seed: u64, family: &Family, compiler: &Compiler, tally: &mut Tally) {
    let random = &mut Rng::with_seed(seed);
    let (folder, setup) = (tempfile::tempdir().unwrap(), writes::setup(random));
    let path = folder.path().join("test.db");
    let [copy, foreign] = [
        rusqlite::Connection::open_in_memory(),
        rusqlite::Connection::open(&path),
    ]
    .map(Result::unwrap);
    for connection in [&copy, &foreign] {
        connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)
            .unwrap();
        connection
            .execute_batch("PRAGMA synchronous = OFF; BEGIN")
            .unwrap();
        connection.execute_batch(crate::SCHEMA).unwrap();
        setup
            .iter()
            .for_each(|sql| _ = connection.execute_batch(sql));
        connection.execute_batch("COMMIT").unwrap();
    }
    let builder = Database::builder().patching(Patching::Always).readers(2);
    let builder = builder
        .pragma("wal_autocheckpoint", CHECKPOINT_PAGES)
        .pragma("synchronous", "OFF");
    let db = builder.open(&path).wait().unwrap();

    // A query that is not maintained is replaced, so that the rounds test patches. They have
    // their own generator, since timing can decide that.
    let queries = &mut random.fork();
    let mut streams = Vec::new();
    for _ in 0..MOST_TRIES {
        if streams.len() == QUERIES_PER_SEED {
            break;
        }
        let sql = (family.generate)(queries);
        let mut stream = Followed {
            subscription: compiler.compile(&sql, streams.len()).subscribe(&db),
            answers: vec![answer(&copy, &sql)],
            sql,
            db: db.clone(),
        };
        let item = stream.subscription.blocking_next().unwrap();
        stream.check(item, &format!("seed {seed}, first item"));
        match stream.subscription.watching().unwrap().maintenance {
            Maintenance::RunsAgain { reason, .. } => {
                assert!(!is_fault(&reason), "seed {seed}: {reason}\n{}", stream.sql);
                *tally
                    .refusals
                    .entry(reason.chars().take(40).collect())
                    .or_default() += 1;
            }
            _ => streams.push(stream),
        }
    }
    tally.queries += streams.len() as u64;
    (0..QUERIES_PER_SEED).for_each(|place| drop(compile::take_results(place)));

    let ends_in_burst = seed.is_multiple_of(4);
    for round in 0..ROUNDS_PER_SEED {
        // They are tried on the copy first, so that they can follow each other at once and be merged.
        let is_burst = ends_in_burst && round + 1 == ROUNDS_PER_SEED;
        compile::set_slow(is_burst);
        let steps = if is_burst {
            Step::burst(random)
        } else if random.u8(..4) == 0 {
            Vec::from_iter((0..random.usize(2..6)).map(|_| Step::random(random)))
        } else {
            vec![Step::random(random)]
        };
        for step in &steps {
            step.apply_directly(&copy);
            (streams.iter_mut()).for_each(|stream| stream.answers.push(answer(&copy, &stream.sql)));
        }
        let (context, before) = (
            format!("seed {seed}, round {round}, {steps:#?}"),
            db.stats(),
        );
        let answers = Vec::from_iter(streams.iter().map(|stream| stream.answers.clone()));
        for step in &steps {
            step.apply(&db, &foreign);
            for stream in &mut streams {
                if let Some(Some(item)) = stream.subscription.next().now_or_never() {
                    stream.check(item, &context);
                }
            }
        }
        for (place, (stream, answers)) in streams.iter_mut().zip(answers).enumerate() {
            let item = stream.subscription.fresh().wait();
            stream.answers = answers;
            for rows in compile::take_results(place) {
                stream.check(Ok(rows.into()), &context);
                tally.items += 1;
            }
            stream.answers.drain(..stream.answers.len() - 1);
            stream.check(item, &context);
        }
        if !is_burst && steps.iter().all(Step::names_its_rows) {
            let after = db.stats();
            tally.patches += after.stream_patches - before.stream_patches;
            tally.runs += after.stream_runs - before.stream_runs;
        }
    }
    compile::set_slow(false);
    tally.bursts += u64::from(ends_in_burst);
    tally.overgrown_logs += u64::from(db.stats().wal_bytes >= 4 * CHECKPOINT_PAGES * 4096);
    drop(streams);
    db.close().wait().unwrap();
}

/// Whether it tells of a mistake in a plan, though one that costs only time.
fn is_fault(reason: &str) -> bool {
    let is_from_data = reason.contains("malformed JSON") || reason.contains("overflow");
    reason.contains("that maintains it failed") && !is_from_data || reason.contains("plan implies")
}

impl Followed {
    /// The item must be one of the answers, and no earlier one than the last item was.
    fn check(&mut self, item: resq::Result<Rows<Cells>>, context: &str) {
        let is_it = |answer: &Answer| match (answer, &item) {
            (Ok(expected), Ok(rows)) => rows == expected,
            (Ok(_), Err(_)) => false,
            (Err(_), Err(_)) => true,
            // An error in a row that cannot be in the result need not be met.
            (Err(message), Ok(_)) => {
                let has_unjoined_groups = self.sql.contains("JOIN totals");
                message.contains("JSON") || self.sql.contains("LIMIT") || has_unjoined_groups
            }
        };
        let Some(position) = self.answers.iter().position(is_it) else {
            let Self {
                sql, db, answers, ..
            } = self;
            let explain = format!("EXPLAIN QUERY PLAN {}", sql.replace("?1", "3"));
            let plan = resq::sql(explain)
                .fetch_all::<(i64, i64, i64, String)>(&*db)
                .wait();
            let schema = resq::sql("SELECT name FROM sqlite_schema")
                .fetch_all::<String>(&*db)
                .wait();
            panic!(
                "{context}\n{sql}\n{plan:?}\n{schema:?}\n     got {item:?}\nexpected {answers:?}"
            );
        };
        self.answers.drain(..position);
    }
}

fn answer(copy: &rusqlite::Connection, sql: &str) -> Answer {
    let mut statement = copy.prepare_cached(sql).unwrap();
    let width = statement.column_count();
    let cell = |value: ValueRef<'_>| {
        compile::spell(match value {
            ValueRef::Null => resq::ValueRef::Null,
            ValueRef::Integer(integer) => resq::ValueRef::Integer(integer),
            ValueRef::Real(real) => resq::ValueRef::Real(real),
            ValueRef::Text(text) => resq::ValueRef::Text(text),
            ValueRef::Blob(bytes) => resq::ValueRef::Blob(bytes),
        })
    };
    let arguments = &compile::ARGUMENTS[..statement.parameter_count()];
    let rows = statement.query_map(rusqlite::params_from_iter(arguments), |row| {
        (0..width)
            .map(|index| row.get_ref(index).map(cell))
            .collect()
    });
    rows.and_then(Iterator::collect)
        .map_err(|error| error.to_string())
}
