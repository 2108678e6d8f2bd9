//! Live totals, groups and a top ten over a million sales, while new sales keep coming.
//!
//! `cargo run --release --example dashboard [SALES] [SECONDS]`
//!
//! The queries are plain SQL, and nothing here keeps them up to date: resq patches each result from
//! the rows that a commit changed.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use resq::{BoxError, Database, Row, query, stream};

const CUSTOMERS: i64 = 2000;
const PAUSE_BETWEEN_SALES: Duration = Duration::from_millis(2);
const FRAME: Duration = Duration::from_millis(500);

#[derive(Row, Clone, PartialEq)]
struct Totals {
    sales: i64,
    revenue: f64,
}

#[derive(Row, PartialEq)]
struct Share {
    name: String,
    revenue: f64,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let argument = |position, usual| {
        std::env::args()
            .nth(position)
            .map_or(Ok(usual), |text| text.parse::<u32>())
    };
    let (sales, seconds) = (argument(1, 1_000_000)?, argument(2, 20)?);
    let migrations = resq::migrations!(schema = "dashboard");
    let db = Database::builder()
        .migrations(migrations)
        .open_temporary()
        .await?;
    println!("Writing {sales} sales…");
    fill(&db, sales).await?;

    let started = Instant::now();
    let mut dashboard = db.subscribe((
        stream!(
            schema = "dashboard",
            Totals,
            "SELECT count(*) AS sales, total(price) AS revenue FROM sales"
        )
        .one(),
        stream!(
            schema = "dashboard",
            Share,
            "SELECT r.name, total(s.price) AS revenue
             FROM sales s JOIN customers c ON c.id = s.customer JOIN regions r ON r.id = c.region
             GROUP BY r.id ORDER BY r.name"
        ),
        stream!(
            schema = "dashboard",
            Share,
            "SELECT c.name, total(s.price) AS revenue
             FROM sales s JOIN customers c ON c.id = s.customer
             GROUP BY c.id ORDER BY revenue DESC LIMIT 10"
        ),
    ));
    dashboard.next().await.ok_or("the database has closed")??;
    let first_run = started.elapsed();

    let (started, mut latencies) = (Instant::now(), Vec::new());
    let mut next_frame = started + FRAME;
    while started.elapsed().as_secs() < seconds.into() {
        let (customer, price) = (
            fastrand::i64(1..=CUSTOMERS),
            f64::from(fastrand::u32(100..100_000)) / 100.0,
        );
        let written = Instant::now();
        query!(
            schema = "dashboard",
            "INSERT INTO sales (customer, price) VALUES (:customer, :price)"
        )
        .execute(&db)
        .await?;
        let (totals, regions, best) = dashboard.next().await.ok_or("the database has closed")??;
        latencies.push(written.elapsed());

        if written >= next_frame {
            next_frame = written + FRAME;
            if std::io::stdout().is_terminal() {
                print!("\x1b[2J\x1b[H");
            }
            println!("{} sales, {:.2} in all", totals.sales, totals.revenue);
            show("Regions", &regions);
            show("Best customers", &best);
            latencies.sort_unstable();
            let (median, stats) = (latencies[latencies.len() / 2], db.stats());
            println!(
                "\nFrom a write to all three results: {median:.0?}. Reading them first took {first_run:.0?}."
            );
            println!(
                "Patches: {}. Whole runs: {}.\n",
                stats.stream_patches, stats.stream_runs
            );
            latencies.clear();
        }
        tokio::time::sleep(PAUSE_BETWEEN_SALES).await;
    }
    Ok(db.close().await?)
}

fn show(title: &str, shares: &[Share]) {
    println!("\n{title}");
    for Share { name, revenue } in shares {
        println!("  {name:<16}{revenue:>16.2}");
    }
}

async fn fill(db: &Database, sales: u32) -> resq::Result<()> {
    query!(
        schema = "dashboard",
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT ?)
         INSERT INTO customers SELECT i, i % 5 + 1, 'Customer ' || i FROM n",
        CUSTOMERS
    )
    .execute(db)
    .await?;
    query!(
        schema = "dashboard",
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT :sales)
         INSERT INTO sales SELECT i, i % :customers + 1, abs(random() % 5000) / 100.0 FROM n",
        customers = CUSTOMERS
    )
    .execute(db)
    .await?;
    Ok(())
}
