//! What resq adds to the builds of a crate that uses it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::data::Data;
use crate::report::{Figure, Limit, Unit};
use crate::statistics::{alternate, median, ratio, turns};
use crate::{Bench, repository};

const TABLES: usize = 100;
const QUERIES: usize = 500;
/// The queries that come first only read.
const SELECTS: usize = 3 * TABLES;

/// A generated crate, on the suite's versions of every dependency.
struct Crate {
    folder: PathBuf,
    database_url: String,
}

impl Crate {
    fn new(name: &str, dependency: &str, schema: &str) -> Result<Self> {
        let suite = repository().join("benches/suite");
        let folder = suite.join("target/crates").join(name);
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n[dependencies]\n{dependency}\n\
             tokio = {{ version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }}\n"
        );
        fs::create_dir_all(folder.join("src"))?;
        fs::create_dir_all(folder.join("migrations"))?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::write(folder.join("migrations/0001_tables.sql"), schema)?;
        fs::copy(suite.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self {
            folder,
            database_url: String::new(),
        })
    }

    fn write_main(&self, body: &str) -> Result<()> {
        Ok(fs::write(self.folder.join("src/main.rs"), body)?)
    }

    /// Seconds that the command took, with nothing reused from an earlier compilation of the crate.
    fn cargo(&self, command: &str) -> Result<f64> {
        let started = Instant::now();
        // Through rustup, if any: else a dependency's own toolchain file can pick the compiler.
        let status = Command::new("cargo")
            .args([command, "--quiet"])
            .current_dir(&self.folder)
            .envs([("CARGO_INCREMENTAL", "0"), ("RUSTC_WRAPPER", "")])
            .envs([
                ("CARGO_TARGET_DIR", "target"),
                ("DATABASE_URL", &self.database_url),
            ])
            .status()?;
        ensure!(
            status.success(),
            "`cargo {command}` failed in {}",
            self.folder.display()
        );
        Ok(started.elapsed().as_secs_f64())
    }
}

fn resq_dependency() -> Result<String> {
    Ok(format!(
        "resq = {{ path = {:?} }}",
        repository().canonicalize()?
    ))
}

pub fn macro_cost(bench: &Bench) -> Result<Vec<Figure>> {
    let schema: String = (0..TABLES).map(table).collect();
    let user = Crate::new("macro-cost", &resq_dependency()?, &schema)?;
    let sides = [
        (Form::Unchecked, 0),
        (Form::Unchecked, QUERIES),
        (Form::Query, QUERIES),
        (Form::Query, SELECTS),
        (Form::Stream, SELECTS),
    ];
    let [without, unchecked, with, selects, streams] = alternate(bench.rounds(4), |side| {
        let (form, count) = sides[side];
        let functions: String = (0..count).map(|index| function(index, form)).collect();
        user.write_main(&format!(
            "#![allow(dead_code)]\nfn main() {{}}\n{functions}"
        ))?;
        user.cargo("check")
    })?;
    let each = |name, times: &[f64], count: usize| {
        let added = median(times) - median(&without);
        Figure::new(name, added / count as f64, Unit::Seconds)
    };
    Ok(vec![
        Figure::new("with no query", median(&without), Unit::Seconds),
        Figure::new("with 500 queries", median(&with), Unit::Seconds),
        each("added for each query", &with, QUERIES).target(Limit::AtMost(5e-3)),
        each(
            "added for each with `resq::sql` in place of the macro",
            &unchecked,
            QUERIES,
        ),
        each("added for each SELECT", &selects, SELECTS),
        each(
            "added for each SELECT as a `stream!`, with its watch and patch plans",
            &streams,
            SELECTS,
        ),
    ])
}

/// How a query is written.
#[derive(Clone, Copy)]
enum Form {
    Unchecked,
    Query,
    Stream,
}

fn table(n: usize) -> String {
    let parent = n / 2;
    format!(
        "CREATE TABLE t{n} (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL REFERENCES t{parent},
             name TEXT NOT NULL, score REAL NOT NULL, note TEXT);
         CREATE INDEX t{n}_by_parent ON t{n} (parent);\n"
    )
}

/// Five kinds of query for each table, each with a generated row, in a function that awaits it.
fn function(index: usize, form: Form) -> String {
    let (n, parent) = (index % TABLES, index % TABLES / 2);
    let sql = match index / TABLES {
        0 => format!("SELECT * FROM t{n} WHERE id = :id"),
        1 => format!(
            "SELECT a.id, a.name, b.name AS parent_name, b.note FROM t{n} AS a \
             LEFT JOIN t{parent} AS b ON b.id = a.parent WHERE a.id > :id ORDER BY a.id LIMIT 20"
        ),
        2 => format!(
            "SELECT parent, count(*) AS n, max(score) AS best FROM t{n} WHERE id > :id GROUP BY parent"
        ),
        3 => format!("INSERT INTO t{n} (parent, name, score) VALUES (:id, 'new', 0) RETURNING id"),
        _ => format!("UPDATE t{n} SET score = score + 1 WHERE id = :id RETURNING score"),
    };
    let call = match form {
        Form::Unchecked => format!("resq::sql({sql:?}).bind(id).fetch_all::<i64>(db)"),
        Form::Query => format!("resq::query!({sql:?}).fetch_all(db)"),
        Form::Stream => format!("resq::stream!({sql:?}).fetch_once(db)"),
    };
    format!(
        "async fn q{index}(db: &resq::Database, id: i64) -> resq::Result<usize> {{
             Ok({call}.await?.len())
         }}\n"
    )
}

/// The same program on each library: open a file, migrate it, and run one checked query.
pub fn clean_build(bench: &Bench) -> Result<Vec<Figure>> {
    let schema = include_str!("../../migrations/0001_tables.sql");
    let sqlx = r#"sqlx = { version = "0.9", default-features = false, features = ["macros", "migrate", "runtime-tokio", "sqlite"] }"#;
    let file = Data::ITEMS.create()?;
    let users = [
        Crate::new("with-resq", &resq_dependency()?, schema)?,
        Crate {
            database_url: format!("sqlite:{}", file.path().display()),
            ..Crate::new("with-sqlx", sqlx, schema)?
        },
    ];
    let bodies = [
        r#"let db = resq::Database::builder().migrations(resq::migrations!()).open("app.db").await?;
           let rows = resq::query!("SELECT * FROM items").fetch_all(&db).await?;"#,
        r#"let db = sqlx::SqlitePool::connect("sqlite:app.db?mode=rwc").await?;
           sqlx::migrate!().run(&db).await?;
           let rows = sqlx::query!("SELECT * FROM items").fetch_all(&db).await?;"#,
    ];
    for (user, body) in users.iter().zip(bodies) {
        user.write_main(&format!(
            "#[tokio::main]\nasync fn main() -> Result<(), Box<dyn std::error::Error>> {{
                 {body}\nOk(println!(\"{{rows:?}}\"))\n}}"
        ))?;
        user.cargo("fetch")?;
    }
    // No warm-up, since each build starts from nothing.
    let mut times = [Vec::new(), Vec::new()];
    for side in (0..bench.rounds(2)).flat_map(|round| turns(round, 2)) {
        users[side].cargo("clean")?;
        times[side].push(users[side].cargo("build")?);
    }
    let [resq, sqlx] = times;
    Ok(vec![
        Figure::new("with resq", median(&resq), Unit::Seconds),
        Figure::new("with sqlx", median(&sqlx), Unit::Seconds),
        Figure::new("time, resq over sqlx", ratio(&resq, &sqlx), Unit::Ratio),
    ])
}
