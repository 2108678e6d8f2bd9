//! Each shape is patched under the default settings, where no patch may read a whole table.

use resq::Value;

use crate::fixture::{follow, open, patched};

/// Each write must be patched in, and give what the query gives.
macro_rules! shapes {
    ($($name:ident: $sql:literal, $($write:expr),+;)+) => {$(
        #[test]
        fn $name() {
            let db = open();
            let mut stream = follow(&db, live!((Value, Value), $sql));
            for write in [$($write),+] {
                let item = patched(&db, &mut stream, write);
                assert_eq!(item, resq::sql($sql).fetch_all::<(Value, Value)>(&db).wait().unwrap());
            }
        }
    )+};
}

const NEW_SALE: &str = "INSERT INTO sales (id, customer, amount, price, status, day, doc)
    VALUES (0, 1, 999, 0.1, 'paid', '2020-01-01', '{\"k\":1}')";
const RAISE: &str = "UPDATE sales SET amount = 1000, price = 70.7 WHERE id = 0";
const DROP_SALE: &str = "DELETE FROM sales WHERE id = 0";
const RENAME: &str = "UPDATE customers SET name = 'Ada' WHERE id = 1";
const NEW_NOTE: &str = "INSERT INTO notes VALUES (1, 'new', 9)";
const DROP_NOTE: &str = "DELETE FROM notes WHERE sale = 1";

shapes! {
    any_filter: "SELECT id, amount FROM sales WHERE amount > 98 OR doc ->> 'k' = 1 AND status LIKE 'p%'", NEW_SALE, RAISE, DROP_SALE;
    top_rows_with_ties: "SELECT id, amount FROM sales ORDER BY amount DESC LIMIT 50", "UPDATE sales SET amount = 99 WHERE id = 150", NEW_SALE, DROP_SALE;
    a_page: "SELECT id, name FROM customers ORDER BY name, code DESC NULLS FIRST LIMIT 10 OFFSET 20", "UPDATE customers SET name = 'Ada' WHERE id = 7";
    inner_join: "SELECT c.name, s.amount FROM sales s JOIN customers c ON c.id = s.customer ORDER BY 2 DESC LIMIT 9", NEW_SALE, RENAME;
    left_join: "SELECT s.id, n.body FROM sales s LEFT JOIN notes n ON n.sale = s.id WHERE s.amount = 1", NEW_NOTE, DROP_NOTE;
    self_join: "SELECT c.id, b.name FROM customers c JOIN customers b ON b.id = c.boss ORDER BY b.name LIMIT 5", RENAME;
    anti_join: "SELECT s.id, s.amount FROM sales s LEFT JOIN notes n ON n.sale = s.id WHERE n.sale IS NULL", NEW_NOTE, DROP_NOTE;
    using: "SELECT tag, stars FROM notes JOIN tags USING (sale) ORDER BY stars DESC LIMIT 5", NEW_NOTE, DROP_NOTE;
    scalar_subquery: "SELECT id, (SELECT sum(stars) FROM notes WHERE sale = s.id) AS n FROM sales s ORDER BY n DESC LIMIT 5", NEW_NOTE, DROP_NOTE;
    exists: "SELECT id, amount FROM sales s WHERE EXISTS (SELECT 1 FROM notes WHERE sale = s.id)", NEW_NOTE, DROP_NOTE;
    in_select: "SELECT count(*), sum(amount) FROM sales WHERE customer IN (SELECT id FROM customers WHERE vip)", NEW_SALE, "UPDATE customers SET vip = 0 WHERE id = 1";
    not_in_select: "SELECT id, name FROM customers WHERE id NOT IN (SELECT customer FROM sales WHERE amount > 50)", NEW_SALE, DROP_SALE;
    latest_of_each_group: "SELECT s.id, c.name FROM sales s JOIN customers c ON c.id = s.customer
        WHERE s.id IN (SELECT max(id) FROM sales GROUP BY customer) ORDER BY s.id DESC LIMIT 5",
        "INSERT INTO sales (id, customer, amount) VALUES (7000, 1, 1)", RENAME, "DELETE FROM sales WHERE id = 7000";
    ties_under_an_or: "SELECT id, amount FROM sales WHERE customer BETWEEN 9 AND 900 OR id BETWEEN 5000 AND 5500",
        "UPDATE sales SET customer = 20 WHERE id = 5100", "UPDATE sales SET amount = 0 WHERE id = 5101";
    distinct_values: "SELECT count(DISTINCT amount), count(DISTINCT customer) FROM sales", NEW_SALE, DROP_SALE;
    distinct_values_of_groups: "SELECT status, count(DISTINCT amount) FROM sales GROUP BY status", NEW_SALE, DROP_SALE;
    count_of_a_table: "SELECT count(*), count(*) + 1 FROM notes, sales WHERE sale = id", NEW_NOTE, DROP_NOTE;
    sums_of_reals: "SELECT sum(price), avg(price) FILTER (WHERE status = 'paid') FROM sales", NEW_SALE, RAISE, DROP_SALE;
    groups_by_date: "SELECT date(day), round(total(price) / count(*), 4) FROM sales GROUP BY 1 HAVING sum(amount) > 9", NEW_SALE, RAISE, DROP_SALE;
    lost_extreme: "SELECT customer, max(amount) FROM sales GROUP BY customer", NEW_SALE, RAISE, DROP_SALE;
    joined_groups: "SELECT c.name, sum(amount) AS n FROM customers c JOIN sales s ON s.customer = c.id GROUP BY c.id ORDER BY n DESC LIMIT 10", NEW_SALE, RENAME, DROP_SALE;
    distinct: "SELECT DISTINCT status, amount FROM sales ORDER BY 2, 1", NEW_SALE, RAISE, DROP_SALE;
    other_aggregates: "SELECT count(DISTINCT amount), group_concat(id) FROM sales GROUP BY customer", NEW_SALE, DROP_SALE;
    counted_children: "SELECT c.name, count(s.id) AS n FROM customers c LEFT JOIN sales s ON s.customer = c.id GROUP BY c.id ORDER BY n DESC LIMIT 5", NEW_SALE, RENAME, DROP_SALE;
    summed_real_children: "SELECT c.name, sum(s.price) AS n FROM customers c LEFT JOIN sales s ON s.customer = c.id GROUP BY c.id ORDER BY n DESC, c.id LIMIT 5",
        "UPDATE sales SET price = 900.1 WHERE id = 3000", RENAME, "DELETE FROM sales WHERE id = 3000";
    gathered_children: "SELECT c.name, group_concat(s.id) FROM customers c LEFT JOIN sales s ON s.customer = c.id GROUP BY c.id", NEW_SALE, RENAME, DROP_SALE;
    in_groups_of_reals: "SELECT id, name FROM customers WHERE id IN (SELECT customer FROM sales GROUP BY customer HAVING sum(price) > 100) ORDER BY id",
        "UPDATE sales SET price = 900.1 WHERE id = 3000", RENAME, "DELETE FROM sales WHERE id = 3000";
    best_of_each_group: "SELECT id, amount FROM sales WHERE (customer, amount) IN (SELECT customer, max(amount) FROM sales GROUP BY customer) ORDER BY id", NEW_SALE, RAISE, DROP_SALE;
    view: "SELECT id, worth FROM paid ORDER BY worth DESC LIMIT 5", NEW_SALE_OF_WORTH, DROP_SALE;
    grouped_view: "SELECT customer, amount FROM totals WHERE sales > 1 ORDER BY amount DESC LIMIT 5", NEW_SALE, RAISE, DROP_SALE;
    joined_grouped_view: "SELECT name, t.amount FROM customers c LEFT JOIN totals t ON t.customer = c.id ORDER BY 2 DESC, c.id LIMIT 5", NEW_SALE, RENAME, DROP_SALE;
    aggregate_over_groups: "SELECT count(*), avg(amount) FROM totals WHERE sales > 2", NEW_SALE, RAISE, DROP_SALE;
    common_table: "WITH big AS (SELECT * FROM sales WHERE amount > 90) SELECT status, count(*) FROM big GROUP BY status", NEW_SALE, DROP_SALE;
    union_all: "SELECT id, amount FROM sales UNION ALL SELECT sale, stars * 20 FROM notes ORDER BY 2 DESC LIMIT 5", NEW_SALE, NEW_NOTE, DROP_SALE;
    groups_of_a_union: "SELECT sale % 3, sum(points) FROM points GROUP BY 1", NEW_SALE, NEW_NOTE, DROP_SALE;
    without_rowid: "SELECT tag, sum(weight) FROM tags JOIN sales ON id = sale WHERE amount > 0 GROUP BY tag ORDER BY 1",
        "INSERT INTO tags VALUES (1, 'new', 5)", "UPDATE tags SET tag = 'newer' WHERE tag = 'new' AND sale = 1", "DELETE FROM sales WHERE id = 1";
    replace: "SELECT count(*), sum(id) FROM customers", "REPLACE INTO customers (id, name, email) VALUES (9000, 'Ada', '7@example.com')";
    upserts_triggers_and_cascades: "SELECT count(*), sum(stars) FROM notes",
        "INSERT INTO sales (id, amount) VALUES (1, 0) ON CONFLICT DO UPDATE SET status = 'refunded'", "DELETE FROM customers WHERE id = 2";
}

const NEW_SALE_OF_WORTH: &str =
    "INSERT INTO sales (id, amount, price, status) VALUES (0, 999, 999, 'paid')";
