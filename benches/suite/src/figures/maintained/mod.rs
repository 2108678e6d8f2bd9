//! Maintained streams: what a commit costs them, against the size of the table.

mod chart;
mod costs;
mod latency;
mod shapes;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
pub use costs::{commits, first_item, memory, writes};
pub use latency::{by_size, every_shape, setbacks};
use resq::{Database, Patching, Rows, Subscription, query};

use crate::Bench;
use shapes::{Pair, Shape};

const SMALL: i64 = 10_000;
const LARGE: i64 = 1_000_000;
/// The sale that is written. It has no note, and its customer is a VIP.
const PROBE: i64 = 5001;

/// Each customer has ten sales, and a tenth of the sales have a note. Twenty titles hold a needle.
fn fill(rows: i64) -> String {
    let numbers =
        format!("WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT {rows})");
    let customers = rows / 10;
    format!(
        "BEGIN; {schema}
         {numbers} INSERT INTO regions SELECT i, 'region ' || i FROM n LIMIT 20;
         {numbers} INSERT INTO customers SELECT i, i % 20 + 1, 'customer ' || i, i % 2 FROM n LIMIT {customers};
         {numbers} INSERT INTO sales SELECT i, (i - 1) / 10 + 1, i * 7919 % 1000, i * 31 % 10000 / 100.0,
             CASE i % 3 WHEN 0 THEN 'open' WHEN 1 THEN 'paid' ELSE 'refunded' END,
             iif(i <= 20, 'a needle ', 'a sale ') || i FROM n;
         {numbers} INSERT INTO notes SELECT i, i * 10, i % 5 FROM n LIMIT {customers};
         COMMIT;",
        schema = include_str!("schema.sql"),
    )
}

type Stream = Subscription<Rows<Pair>>;

struct Sales {
    db: Database,
    /// The probe's amount, which each write raises above all others.
    amount: i64,
}

impl Sales {
    fn new(rows: i64, patching: Patching) -> Result<Self> {
        let db = Database::builder()
            .patching(patching)
            .open_temporary()
            .wait()?;
        db.execute_script(fill(rows)).wait()?;
        db.checkpoint().wait()?;
        Ok(Self {
            db,
            amount: 100_000,
        })
    }

    fn follow(&self, shape: Shape) -> Result<Stream> {
        let mut stream = (shape.live)().subscribe(&self.db);
        stream.blocking_next().context("the stream ended")??;
        Ok(stream)
    }

    /// The seconds from each of `count` writes of the probe to its emission. The last item must
    /// then equal a fresh query.
    fn latencies(&mut self, bench: &Bench, shape: Shape, count: i64) -> Result<Vec<f64>> {
        let amounts = self.amount + 1..=self.amount + count;
        self.amount += count;
        self.timed(
            bench,
            shape,
            amounts.map(|amount| (PROBE, amount)).collect(),
        )
    }

    /// The same for any writes, each of which sets the amount of one sale.
    fn timed(&self, bench: &Bench, shape: Shape, writes: Vec<(i64, i64)>) -> Result<Vec<f64>> {
        let (db, mut stream) = (self.db.clone(), self.follow(shape)?);
        bench.task(async move {
            let (mut times, mut last) = (Vec::new(), Rows::default());
            for (id, amount) in writes {
                let started = Instant::now();
                set_amount(id, amount).execute(&db).await?;
                last = stream.next().await.context("the stream ended")??;
                times.push(started.elapsed().as_secs_f64());
            }
            check(&db, shape, &last).await.map(|()| times)
        })
    }
}

impl Drop for Sales {
    fn drop(&mut self) {
        let _ = self.db.close().wait();
    }
}

fn set_amount(id: i64, amount: i64) -> resq::Query<()> {
    let price = amount as f64 / 100.0;
    query!(
        schema = "sales",
        "UPDATE sales SET amount = :amount, price = :price WHERE id = :id"
    )
}

async fn check(db: &Database, shape: Shape, rows: &Rows<Pair>) -> Result<()> {
    let fresh = (shape.live)().fetch_once(db).await?;
    ensure!(
        *rows == fresh,
        "the stream `{}` differs from a fresh query",
        shape.name
    );
    Ok(())
}
