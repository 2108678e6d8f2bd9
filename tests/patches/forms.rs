//! Every form of stream is patched.

use std::time::Duration;

use resq::{Change, ErrorKind, Row};

use crate::fixture::{follow, open, patched, write};

const RAISE: &str = "UPDATE sales SET amount = 500 WHERE id = 7";

#[test]
fn one_and_optional_hold_only_their_first_rows() {
    let db = open();
    let mut best = follow(
        &db,
        live!(i64, "SELECT id FROM sales ORDER BY amount DESC").one(),
    );
    let mut huge = follow(
        &db,
        live!(i64, "SELECT id FROM sales WHERE amount > 400").optional(),
    );
    let mut only = follow(
        &db,
        live!(i64, "SELECT id FROM sales WHERE amount > 400").one(),
    );
    assert_eq!(patched(&db, &mut best, RAISE), 7);
    assert_eq!(huge.fresh().wait().unwrap(), Some(7));
    assert_eq!(
        patched(&db, &mut huge, "DELETE FROM sales WHERE id = 7"),
        None
    );
    assert_eq!(only.fresh().wait().unwrap_err().kind(), ErrorKind::NoRows);
}

#[test]
fn a_table_is_counted_once() {
    let db = open();
    write(
        &db,
        "INSERT INTO notes SELECT id, '', 0 FROM sales, (VALUES (1), (2), (3))",
    );
    let mut count = follow(&db, live!(i64, "SELECT count(*) FROM notes").one());
    assert_eq!(
        patched(&db, &mut count, "DELETE FROM notes WHERE sale = 2"),
        20_986
    );
}

#[test]
fn a_tuple_runs_its_cheap_queries_on_the_snapshot_of_the_patch() {
    let db = open();
    let total = live!(i64, "SELECT coalesce(sum(amount), 0) FROM sales").one();
    let amount = live!(i64, "SELECT amount FROM sales WHERE id = 7").one();
    let mut both = follow(&db, (total, amount));
    assert_eq!(patched(&db, &mut both, RAISE), (297_493, 500));
}

#[test]
fn optional_filters_lists_and_sort_orders() {
    let db = open();
    let search = |status: Option<&str>, days: &[&str], by_price: bool| {
        live!(
            i64,
            "SELECT id FROM sales WHERE {status = :status} AND day NOT IN (:days) ORDER BY {order} LIMIT :n",
            n = 2,
            order = if by_price {
                "price DESC"
            } else {
                "amount DESC, id"
            },
        )
    };
    let mut all = follow(&db, search(None, &[], false));
    let mut open = follow(&db, search(Some("open"), &["never"], true));
    assert_eq!(patched(&db, &mut all, RAISE), [7, 99]);
    assert_eq!(
        patched(
            &db,
            &mut open,
            "UPDATE sales SET price = 99 WHERE id IN (3, 4)"
        ),
        [4, 6000]
    );
    assert_eq!(
        patched(
            &db,
            &mut open,
            "UPDATE sales SET day = 'never' WHERE id = 4"
        ),
        [6000, 5998]
    );
}

#[derive(Row, Debug, Clone, PartialEq)]
struct Customer {
    id: i64,
    sales: Vec<Sale>,
}

#[derive(Row, Debug, Clone, PartialEq)]
struct Sale {
    amount: i64,
}

#[test]
fn a_parent_gathers_children_from_every_row() {
    let db = open();
    let query = live!(
        Customer,
        "SELECT c.id, s.amount FROM customers c LEFT JOIN sales s ON s.customer = c.id ORDER BY s.id % 3001"
    );
    let mut first = follow(&db, query.one());
    let customer = patched(
        &db,
        &mut first,
        "UPDATE sales SET customer = 2, amount = 77 WHERE id = 2500",
    );
    assert_eq!(
        (customer.id, customer.sales),
        (2, [1, 1, 77].map(|amount| Sale { amount }).to_vec())
    );
}

#[test]
fn subscribers_diffs_and_the_read_cache_share_one_patch() {
    let db = open();
    let top = || live!(i64, "SELECT id FROM sales ORDER BY amount DESC LIMIT 2");
    let mut first = follow(&db, top());
    let mut diffs = top().subscribe(&db).diffs(|id| *id);
    diffs.blocking_next().unwrap().unwrap();
    let before = db.stats();
    assert_eq!(patched(&db, &mut first, RAISE), [7, 99]);
    let diff = diffs.blocking_next().unwrap().unwrap();
    assert!(diff.changes().contains(&Change::Inserted { to: 0 }));
    let cached = resq::query!(
        schema = "patches",
        i64,
        "SELECT id FROM sales ORDER BY amount DESC LIMIT 2"
    );
    assert_eq!(cached.fetch_cached(&db).wait().unwrap(), [7, 99]);
    let after = db.stats();
    assert_eq!(after.stream_patches, before.stream_patches + 1);
    assert_eq!(after.read_cache_hits, before.read_cache_hits + 1);
}

#[test]
fn a_stream_that_waits_out_its_interval_pins_no_snapshot() {
    let db = open();
    let total = live!(i64, "SELECT coalesce(sum(amount), 0) FROM sales").one();
    let mut total = follow(&db, total.min_interval(Duration::from_secs(3600)));
    let runs = db.stats().stream_runs;
    write(&db, RAISE);
    db.checkpoint().wait().unwrap();
    assert_eq!(db.stats().wal_bytes, 0);
    assert_eq!(total.fresh().wait().unwrap(), 297_493);
    assert_eq!(db.stats().stream_runs, runs);
}
