//! Random queries under random writes: every stream and cached read must equal a fresh query.
//!
//! `RESQ_MODEL_SEEDS=500 cargo test --test streams model` runs more seeds.

mod generator;
mod queries;
mod tables;
mod writes;

use resq::{Database, ErrorKind, Transaction, rusqlite, sql};

use self::generator::{Generator, THEMES};
use crate::fixture::Fixture;
use crate::probe::{Follower, Probe, settle};

const SEEDS: usize = THEMES.len();
const STEPS: usize = 150;
const STREAMS: usize = 32;
const CACHED: usize = 8;

struct Model {
    generator: Generator,
    db: Fixture,
    foreign: rusqlite::Connection,
    followers: Vec<Follower>,
    cached: Vec<Probe>,
    /// What has run since the last check.
    log: Vec<String>,
}

impl Model {
    fn new(seed: usize) -> Self {
        let mut generator = Generator::new(seed);
        let db = Fixture::attached(Database::builder());
        db.script(&writes::filling(&mut generator.random));
        let mut probes = std::iter::repeat_with(|| generator.query());
        let cached = probes.by_ref().take(CACHED).collect();
        let followers: Vec<_> = probes.take(STREAMS).map(|p| p.follow(&db)).collect();
        for Follower { probe, last, .. } in &followers {
            assert!(last.is_some(), "{probe:?} is not valid");
        }
        Self {
            foreign: db.foreign(),
            generator,
            db,
            followers,
            cached,
            log: Vec::new(),
        }
    }

    fn logged(&mut self, text: String) -> String {
        self.log.push(text.clone());
        text
    }

    fn write(&mut self) -> resq::Sql {
        let text = self.generator.write();
        sql(self.logged(text))
    }

    /// DDL, scripts and foreign commits run every stream, which would cover up a missed write. So
    /// they are rare, and never share a check with another step.
    fn step(&mut self) {
        match self.generator.random.u8(..100) {
            0..3 => self.foreign_commit(),
            3..8 => {
                let script = self.generator.ddl();
                let script = self.logged(script);
                tolerate(self.db.execute_script(script).wait());
            }
            8..10 => self.replace_a_stream(),
            10..25 => {
                let tx = self.db.begin().wait().unwrap();
                self.transaction(tx, 0);
            }
            25..30 => {
                let writes = [(); 3].map(|()| self.write());
                tolerate(self.db.batch(writes).wait());
            }
            // The streams' thread meets these while later ones are being committed.
            30..45 => (0..4).for_each(|_| tolerate(self.write().execute(&*self.db).wait())),
            _ => tolerate(self.write().execute(&*self.db).wait()),
        }
    }

    fn transaction(&mut self, mut tx: Transaction<'_>, depth: usize) {
        self.log.push("BEGIN".into());
        for _ in 0..self.generator.random.u8(1..4) {
            match self.generator.random.u8(..10) {
                0..3 if depth < 2 => tolerate(
                    tx.begin()
                        .wait()
                        .map(|inner| self.transaction(inner, depth + 1)),
                ),
                3 => self.replace_a_stream(),
                _ => tolerate(self.write().execute(&mut tx).wait()),
            }
        }
        let commits = self.generator.random.u8(..4) > 0;
        self.log
            .push(if commits { "COMMIT" } else { "ROLLBACK" }.into());
        tolerate(if commits { tx.commit() } else { tx.rollback() }.wait());
    }

    fn foreign_commit(&mut self) {
        self.log.push("-- by another connection:".into());
        for _ in 0..3 {
            let text = match self.generator.random.u8(..8) {
                0 => self.generator.ddl(),
                _ => self.generator.write(),
            };
            let text = self.logged(text);
            let _ = self.foreign.execute_batch(&text);
        }
        if self.generator.random.bool() {
            // An own commit that changes nothing must not be taken for the cause.
            self.db.write("UPDATE purges SET reason = reason");
        }
        self.check_cache();
        // A late subscriber would prompt the check that the streams must make by themselves.
        for follower in &mut self.followers {
            follower.reach(&follower.probe.fresh(&self.db));
        }
    }

    fn replace_a_stream(&mut self) {
        let place = self.generator.random.usize(..STREAMS);
        self.followers[place] = self.generator.query().follow(&self.db);
    }

    fn check_cache(&self) {
        for probe in &self.cached {
            let fresh = probe.fresh(&self.db);
            // The second call finds what the first may have stored.
            let cached = [(); 2].map(|()| probe.cached(&self.db));
            assert_eq!(
                cached,
                [fresh.clone(), fresh],
                "{probe:?} after {:#?}",
                self.log
            );
        }
    }

    fn check(&mut self) {
        self.check_cache();
        settle(&self.db, &mut self.followers);
        for Follower { probe, last, .. } in &self.followers {
            assert_eq!(
                *last,
                probe.fresh(&self.db),
                "{probe:?} after {:#?}",
                self.log
            );
        }
        self.log.clear();
    }
}

/// Random writes break constraints, and random DDL meets a schema that it does not fit.
#[track_caller]
fn tolerate<T>(result: resq::Result<T>) {
    let Err(error) = result else { return };
    let is_expected = matches!(
        error.kind(),
        ErrorKind::UniqueViolation
            | ErrorKind::ForeignKeyViolation
            | ErrorKind::NotNullViolation
            | ErrorKind::ConstraintViolation
            | ErrorKind::RolledBack
    );
    let is_about_schema = ["no such ", "already exists", "duplicate column"]
        .iter()
        .any(|text| error.to_string().contains(text));
    assert!(is_expected || is_about_schema, "{error}");
}

#[test]
fn streams_and_cached_reads_equal_fresh_queries() {
    let seeds = std::env::var("RESQ_MODEL_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let (mut emissions, mut runs, mut hits) = (0, 0, 0);
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut model = Model::new(seed);
        for _ in 0..STEPS {
            model.step();
            model.check();
        }
        let stats = model.db.stats();
        emissions += stats.stream_emissions as usize;
        runs += stats.stream_runs as usize;
        hits += stats.read_cache_hits as usize;
    }
    // Otherwise it has proved little: results changed, most streams were spared, the cache answered.
    assert!(emissions > seeds * STEPS, "{emissions} emissions");
    assert!(runs < seeds * STEPS * STREAMS / 2, "{runs} runs");
    assert!(hits > seeds * STEPS * CACHED / 2, "{hits} hits");
}
