//! When a stream runs again, it is still right, and `watching` says why.

use std::time::Duration;

use resq::{BoxError, Database, Decode, Patching, SqlType, Value, ValueRef};

use crate::fixture::{after, follow, open, open_with, patched, status, write};

#[test]
fn each_refusal_has_its_reason() {
    let db = open();
    macro_rules! says {
        ($($sql:literal => $reason:literal,)+) => {$(
            let said = status(&follow(&db, live!(Value, $sql)));
            assert!(said.contains($reason), "{}: {said}", $sql);
        )+};
    }
    says! {
        "SELECT amount FROM sales WHERE id = 1" => "cheap",
        "SELECT max(id) FROM sales" => "cheap",
        "SELECT rank() OVER (ORDER BY amount) FROM sales" => "window function",
        "SELECT id FROM sales WHERE day < date('now')" => "bind the time",
        "SELECT id FROM sales WHERE random() > 0" => "`random`",
        "SELECT id FROM sales UNION SELECT sale FROM notes" => "UNION ALL",
        "SELECT sum(DISTINCT points) FROM points" => "`sum(DISTINCT …)`",
        "SELECT group_concat(id) FROM sales" => "patched a change to a row that it aggregates",
        "SELECT c.id FROM customers c LEFT JOIN sales s ON s.amount = c.id" => "all of `sales`, and runs it again if that takes long: no index on `sales.amount`",
        "SELECT id FROM customers WHERE id IN (SELECT amount FROM sales)" => "no index on `sales.amount`",
        "SELECT c.id FROM regions r JOIN customers c ON c.email = r.id" => "`customers.email` that can serve a comparison with `regions.id`",
        "SELECT id FROM sales WHERE id IN (SELECT max(id) FROM sales GROUP BY status)" => "no index on `sales.status`",
        "SELECT amount FROM sales WHERE (id, customer) IN (SELECT id, id + 1 FROM sales x WHERE x.id = sales.id)" => "end ORDER BY with a unique key",
        "SELECT group_concat(id) FROM sales GROUP BY status" => "no index finds a group's rows by `sales.status`",
        "SELECT id FROM sales WHERE amount > (SELECT avg(amount) FROM sales)" => "any change to `sales`",
        "SELECT s.id FROM sales s JOIN regions r ON r.id = s.amount" => "`regions` runs it again: no index on `sales.amount`",
        "SELECT min(amount) FROM sales GROUP BY status" => "patched the loss of a group's `min` or `max`",
    }
    for (sql, stream) in [
        ("list", live!(Value, "SELECT id FROM sales ORDER BY amount")),
        (
            "join",
            live!(
                Value,
                "SELECT s.id FROM sales s LEFT JOIN notes n ON n.sale = s.id"
            ),
        ),
        (
            "groups",
            live!(Value, "SELECT count(*) FROM sales GROUP BY status"),
        ),
    ] {
        assert_eq!(status(&follow(&db, stream)), "patched ", "{sql}");
    }
    let by_argument = follow(
        &db,
        live!(i64, "SELECT id FROM sales WHERE day < date(?)", "now"),
    );
    assert!(status(&by_argument).contains("an argument asks for the present time"));
}

#[test]
fn it_can_be_turned_off_and_forced() {
    let db = open_with(Database::builder().patching(Patching::Never));
    let mut count = follow(
        &db,
        live!(i64, "SELECT count(*) FROM sales WHERE amount").one(),
    );
    assert_eq!(
        after(&db, &mut count, "DELETE FROM sales WHERE id = 1"),
        (5939, 1)
    );
    assert_eq!(status(&count), "patching is turned off");

    let db = open_with(Database::builder().patching(Patching::Always));
    let mut amount = follow(
        &db,
        live!(i64, "SELECT amount FROM sales WHERE id = 1").one(),
    );
    assert_eq!(
        patched(&db, &mut amount, "UPDATE sales SET amount = 8 WHERE id = 1"),
        8
    );
}

#[test]
fn patches_resume_after_each_kind_of_whole_run() {
    let db = open();
    let mut top = follow(
        &db,
        live!(i64, "SELECT id FROM sales ORDER BY amount DESC, id LIMIT 1").one(),
    );
    assert_eq!(
        after(
            &db,
            &mut top,
            "DELETE FROM sales WHERE amount = 99 AND id < 2000"
        ),
        (2099, 1),
        "a refill"
    );
    assert_eq!(
        patched(&db, &mut top, "DELETE FROM sales WHERE id = 2099"),
        2199
    );
    assert_eq!(
        after(&db, &mut top, "UPDATE sales SET amount = id % 50"),
        (49, 1),
        "a large commit"
    );
    assert_eq!(
        patched(&db, &mut top, "DELETE FROM sales WHERE id = 49"),
        149
    );
    write(&db, "CREATE INDEX by_price ON sales (price)");
    top.fresh().wait().unwrap();
    assert_eq!(
        patched(&db, &mut top, "DELETE FROM sales WHERE id = 149"),
        249
    );
    write(&db, "ALTER TABLE sales ADD COLUMN later");
    assert_eq!(
        after(&db, &mut top, "DELETE FROM sales WHERE id = 249").0,
        349
    );
    assert!(status(&top).contains("the file defines a table"));
}

#[test]
fn a_row_past_the_spare_ones_is_not_taken_for_the_next() {
    let db = open();
    let mut top = follow(
        &db,
        live!(i64, "SELECT id FROM sales ORDER BY price DESC LIMIT 1").one(),
    );
    let demote = "UPDATE sales SET price = 0 WHERE id > 5980";
    assert_eq!(after(&db, &mut top, demote), (5980, 1));
}

#[test]
fn an_aggregate_with_one_group_runs_only_for_the_rows_of_that_group() {
    let db = open();
    let ids = live!(
        Option<String>,
        "SELECT group_concat(id) FROM sales WHERE price < 0.025"
    );
    let mut ids = follow(&db, ids.one());
    let runs = db.stats().stream_runs;
    write(&db, "UPDATE sales SET price = 8 WHERE id = 9");
    assert_eq!(ids.fresh().wait().unwrap().unwrap(), "1,2");
    assert_eq!(db.stats().stream_runs, runs);
    assert_eq!(
        after(&db, &mut ids, "UPDATE sales SET price = 8 WHERE id = 1"),
        (Some("2".into()), 1)
    );
}

#[test]
fn a_subquery_keeps_its_order_where_a_patch_would_index_it() {
    let db = open_with(Database::builder().patching(Patching::Always));
    let few = "DELETE FROM sales WHERE id > 50;
        UPDATE sales SET customer = 1, amount = 500 - id, day = NULL; DROP INDEX sales_customer;
        UPDATE customers SET boss = NULL; DELETE FROM customers WHERE id > 11; ANALYZE";
    db.execute_script(few).wait().unwrap();
    let first = live!(
        Option<i64>,
        "SELECT (SELECT amount FROM sales WHERE customer = c.id ORDER BY day DESC LIMIT 1) FROM customers c"
    );
    let mut first = follow(&db, first);
    let (amounts, _) = after(
        &db,
        &mut first,
        "UPDATE sales SET amount = 900 WHERE id = 1",
    );
    assert_eq!(amounts[..2], [Some(900), None]);
    let said = status(&first);
    assert!(said.contains("read `sales` in another order"), "{said}");
}

#[test]
fn a_bare_column_follows_an_extreme_that_is_not_selected() {
    let db = open_with(Database::builder().patching(Patching::Always));
    let best = live!(
        i64,
        "SELECT id FROM (SELECT id, max(amount) FROM sales WHERE customer = 2 GROUP BY customer)"
    );
    let mut best = follow(&db, best.one());
    let raise = "UPDATE sales SET amount = 900 WHERE id = 3001";
    assert_eq!(after(&db, &mut best, raise).0, 3001);
}

#[test]
fn a_cheap_stream_is_patched_once_it_has_grown_dear() {
    let db = open();
    let mut count = follow(
        &db,
        live!(i64, "SELECT count(*) FROM notes WHERE sale = 1").one(),
    );
    assert_eq!(status(&count), "cheap");
    after(
        &db,
        &mut count,
        "INSERT INTO notes SELECT 1, '', 0 FROM sales",
    );
    assert_eq!(
        patched(&db, &mut count, "INSERT INTO notes VALUES (1, '', 0)"),
        6001
    );
}

#[test]
fn an_overflow_is_the_error_of_a_fresh_query_and_passes() {
    let db = open();
    let mut total = follow(
        &db,
        live!(Option<i64>, "SELECT sum(amount) FROM sales").one(),
    );
    write(
        &db,
        "UPDATE sales SET amount = 9223372036854775807 WHERE id = 100",
    );
    assert!(
        total
            .fresh()
            .wait()
            .unwrap_err()
            .to_string()
            .contains("integer overflow")
    );
    assert_eq!(
        after(
            &db,
            &mut total,
            "UPDATE sales SET amount = 1 WHERE id = 100"
        )
        .0,
        Some(297_001)
    );
}

#[test]
fn the_log_is_reused_under_steady_writes() {
    let db = open_with(Database::builder().pragma("wal_autocheckpoint", 50));
    let mut total = follow(
        &db,
        live!(Option<i64>, "SELECT sum(amount) FROM sales").one(),
    );
    db.checkpoint().wait().unwrap();
    for _ in 0..2000 {
        write(&db, "UPDATE sales SET amount = amount + 1 WHERE id = 1");
    }
    assert_eq!(total.fresh().wait().unwrap(), Some(299_000));
    // Each commit adds a page of 4 kB.
    assert!(db.stats().wal_bytes < 2_000_000, "{:?}", db.stats());
}

/// Keeps its stream behind the writer.
#[derive(Debug, Clone, PartialEq)]
struct Slow(i64);

impl SqlType for Slow {
    type Stored = i64;
}

impl Decode for Slow {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        std::thread::sleep(Duration::from_millis(5));
        i64::decode(value).map(Self)
    }
}

/// A stream that is behind always pins an earlier state, so a checkpoint can finish only by waiting.
#[test]
fn a_checkpoint_waits_for_a_stream_that_is_behind() {
    const THRESHOLD: u64 = 20;
    let db = open_with(Database::builder().pragma("wal_autocheckpoint", THRESHOLD));
    let mut total = follow(
        &db,
        live!(Option<Slow>, "SELECT sum(amount) FROM sales").one(),
    );
    db.checkpoint().wait().unwrap();
    for _ in 0..5 * THRESHOLD {
        write(&db, "UPDATE sales SET amount = amount + 1 WHERE id = 1");
    }
    assert_eq!(total.fresh().wait().unwrap(), Some(Slow(297_100)));
    // At four times the threshold, the writer restarts the log by other means.
    let pages = db.stats().wal_bytes / 4096;
    assert!(pages < 4 * THRESHOLD, "{pages} pages");
}

#[test]
fn data_that_stops_patches_is_named_and_they_resume_when_it_has_gone() {
    let db = open_with(Database::builder().patching(Patching::Always));
    let mut kinds = follow(
        &db,
        live!(
            String,
            "SELECT DISTINCT status COLLATE NOCASE FROM sales ORDER BY 1"
        ),
    );
    write(&db, "UPDATE sales SET status = 'PAID' WHERE id = 9");
    kinds.fresh().wait().unwrap();
    assert!(status(&kinds).contains("spelled differently"));
    write(&db, "UPDATE sales SET status = 'paid' WHERE id = 9");
    kinds.fresh().wait().unwrap();
    assert!(status(&kinds).starts_with("patched it last ran again because"));
    assert_eq!(
        patched(
            &db,
            &mut kinds,
            "UPDATE sales SET status = 'new' WHERE id = 9"
        )
        .len(),
        3
    );
}
