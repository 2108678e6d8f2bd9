//! From a one-row write to its emission.

use std::time::Instant;

use anyhow::Result;
use resq::Patching;

use super::shapes::{self, EXTREMES, JOINED_GROUPS, POINT, TOP};
use super::{LARGE, PROBE, SMALL, Sales, chart, fill};
use crate::Bench;
use crate::report::{Figure, Limit, Table, Unit};
use crate::statistics::{alternate, maximum, median};

const WRITES: i64 = 300;

pub fn every_shape(bench: &Bench) -> Result<Vec<Figure>> {
    let mut small = Sales::new(SMALL, Patching::Auto)?;
    let mut large = Sales::new(LARGE, Patching::Auto)?;
    let mut again = Sales::new(LARGE, Patching::Never)?;
    let (mut rows, mut growth, mut gains) = (Vec::new(), Vec::new(), Vec::new());
    let mut over_point = [Vec::new(), Vec::new()];
    for shape in shapes::ALL {
        // In turns, since the time that a thread takes to wake drifts by more than a patch takes.
        let rounds = alternate(bench.rounds(5), |side| {
            let (sales, shape) = match side {
                0 => (&mut small, shape),
                1 => (&mut large, shape),
                _ => (&mut large, POINT),
            };
            Ok(median(&sales.latencies(bench, shape, WRITES)?))
        })?;
        let [small, large, point] = rounds.map(|times| median(&times));
        let again = median(&again.latencies(bench, shape, 3)?);
        growth.push(large / small);
        over_point[usize::from(shape.has_join)].push(large / point);
        gains.extend((again >= 0.05).then_some(large / again));
        let [small, large, point, again] =
            [small, large, point, again].map(|time| Unit::Seconds.show(time));
        rows.push([shape.name.to_owned(), small, large, point, again]);
    }
    let header = [
        "Shape",
        "10,000 rows",
        "1,000,000 rows",
        "Keyed point",
        "Run again",
    ];
    println!("{}", Table { header, rows });
    let worst = |what: &str, value, limit| {
        Figure::new(format!("worst shape: {what}"), value, Unit::Ratio).target(limit)
    };
    let [one_table, joins] = over_point.map(maximum);
    Ok(vec![
        worst(
            "1,000,000 rows over 10,000",
            maximum(growth),
            Limit::AtMost(3.0),
        ),
        worst(
            "over a keyed point stream, one table",
            one_table,
            Limit::AtMost(2.0),
        ),
        worst(
            "over a keyed point stream, with joins",
            joins,
            Limit::AtMost(3.0),
        ),
        worst(
            "speed against a run of 50 ms or more",
            1.0 / maximum(gains),
            Limit::AtLeast(100.0),
        ),
    ])
}

/// The patches that cost more than a row.
pub fn setbacks(bench: &Bench) -> Result<Vec<Figure>> {
    let mut large = Sales::new(LARGE, Patching::Auto)?;
    large.latencies(bench, POINT, 1)?;
    let falling = (1..=WRITES).map(|step| (PROBE, large.amount - step));
    let lost = large.timed(bench, EXTREMES, falling.collect())?;
    // Each write takes the best row out of the top 50, so a refill comes when 50 have gone.
    let best = resq::query!(
        schema = "sales",
        i64,
        "SELECT id FROM sales ORDER BY amount DESC LIMIT 204"
    );
    let best = best.fetch_all(&large.db).wait()?;
    let mut times = large.timed(bench, TOP, best.into_iter().map(|id| (id, 0)).collect())?;
    times.sort_by(f64::total_cmp);
    let (patches, refills) = times.split_at(200);
    Ok(vec![
        Figure::new(
            "a group of ten loses its maximum",
            median(&lost),
            Unit::Seconds,
        ),
        Figure::new("a top 50 loses a row", median(patches), Unit::Seconds),
        Figure::new(
            "its refill, at every 51st loss",
            median(refills),
            Unit::Seconds,
        ),
    ])
}

/// Also draws the README's chart.
pub fn by_size(bench: &Bench) -> Result<Vec<Figure>> {
    let (mut points, mut rows) = (Vec::new(), Vec::new());
    for size in [SMALL, 30_000, 100_000, 300_000, LARGE] {
        let times = [
            median(&Sales::new(size, Patching::Never)?.latencies(bench, JOINED_GROUPS, 5)?),
            median(&Sales::new(size, Patching::Auto)?.latencies(bench, JOINED_GROUPS, WRITES)?),
            median(&by_triggers(size)?),
        ];
        let [again, patched, triggers] = times.map(|time| Unit::Seconds.show(time));
        rows.push([size.to_string(), again, patched, triggers]);
        points.push((size, times));
    }
    let [again, patched, triggers] = chart::SERIES;
    println!(
        "{}",
        Table {
            header: ["Rows", again, patched, triggers],
            rows
        }
    );
    chart::write(&points).map(|()| Vec::new())
}

/// What one would write by hand for the joined groups. It follows only the sales: a customer that
/// moves to another region would take further triggers.
const SUMMARY: &str = "
    CREATE TABLE summary (region INTEGER PRIMARY KEY, amount INTEGER NOT NULL);
    INSERT INTO summary SELECT region, sum(amount) FROM sales JOIN customers c ON c.id = customer GROUP BY 1;
    CREATE TRIGGER sale_inserted AFTER INSERT ON sales BEGIN
        UPDATE summary SET amount = amount + new.amount WHERE region = (SELECT region FROM customers WHERE id = new.customer);
    END;
    CREATE TRIGGER sale_deleted AFTER DELETE ON sales BEGIN
        UPDATE summary SET amount = amount - old.amount WHERE region = (SELECT region FROM customers WHERE id = old.customer);
    END;
    CREATE TRIGGER sale_updated AFTER UPDATE OF amount, customer ON sales BEGIN
        UPDATE summary SET amount = amount - old.amount WHERE region = (SELECT region FROM customers WHERE id = old.customer);
        UPDATE summary SET amount = amount + new.amount WHERE region = (SELECT region FROM customers WHERE id = new.customer);
    END;";

/// A write and then a read of the summary, on one thread with rusqlite.
fn by_triggers(rows: i64) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let connection = rusqlite::Connection::open(folder.path().join("sales.db"))?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    connection.execute_batch(&format!(
        "{}{SUMMARY} PRAGMA wal_checkpoint(TRUNCATE);",
        fill(rows)
    ))?;
    let mut write =
        connection.prepare("UPDATE sales SET amount = ?1, price = ?1 / 100.0 WHERE id = ?2")?;
    let mut read =
        connection.prepare("SELECT name, amount FROM summary JOIN regions ON id = region")?;
    let time = |amount: i64| {
        let started = Instant::now();
        write.execute([amount, PROBE])?;
        let totals = read.query_map([], |row| <(String, i64)>::try_from(row))?;
        std::hint::black_box(totals.collect::<rusqlite::Result<Vec<_>>>()?);
        Ok(started.elapsed().as_secs_f64())
    };
    (1..=WRITES).map(time).collect()
}
