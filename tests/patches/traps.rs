//! Queries that look as if a patch could take them apart. Patched or not, they must stay right.

use resq::{Database, Patching, Value, sql};

use crate::fixture::{follow, write};

const ROWS: &str = "
    CREATE INDEX by_amount ON sales (amount DESC, customer);
    CREATE INDEX by_customer ON sales (customer);
    CREATE INDEX by_vip ON customers (vip DESC, boss);
    CREATE INDEX by_region ON customers (region, vip DESC);
    CREATE INDEX by_boss ON customers (boss, name DESC);
    INSERT INTO customers (id, name, boss) VALUES (1, 'Ada', 1);
    INSERT INTO sales (id, customer, amount, status, extra) VALUES (1, 1, 2, 'a', 1), (2, 1, 1, 'b', 2);
    INSERT INTO notes VALUES (1, 'note', 0);
";

macro_rules! traps {
    ($($name:ident: $sql:literal, $($write:literal),+;)+) => {$(
        #[test]
        fn $name() -> resq::Result<()> {
            let db = Database::builder().patching(Patching::Always).open_temporary().wait()?;
            db.execute_script(format!("{}{ROWS}", crate::SCHEMA)).wait()?;
            let mut stream = follow(&db, live!(Value, $sql));
            for text in [$($write),+] {
                write(&db, text);
                assert_eq!(stream.fresh().wait()?, sql($sql).fetch_all::<Value>(&db).wait()?, "{text}");
            }
            Ok(())
        }
    )+};
}

traps! {
    distinct_merges_groups: "SELECT count(*) FROM (SELECT DISTINCT customer FROM sales GROUP BY customer, amount)",
        "INSERT INTO sales (customer, amount) VALUES (1, 9)";
    distinct_keeps_the_first_groups_spelling_in_a_join:
        "SELECT d.extra FROM customers c JOIN (SELECT DISTINCT customer, extra FROM sales GROUP BY customer, amount) d ON d.customer = c.id ORDER BY 1",
        "UPDATE sales SET extra = 1.0 WHERE id = 2", "UPDATE sales SET amount = 3 WHERE id = 2";
    distinct_keeps_the_first_groups_spelling_in_a_set:
        "SELECT body FROM notes WHERE (sale, body) IN (SELECT DISTINCT boss, name FROM customers GROUP BY boss, vip) ORDER BY rowid",
        "UPDATE customers SET name = 'note', vip = 2", "INSERT INTO customers (name, vip, boss) VALUES ('NOTE', 1, 1)", "UPDATE notes SET body = 'NOTE'";
    a_bare_column_of_no_rows: "SELECT count(*) + coalesce(price, 9) FROM sales WHERE amount > 5",
        "UPDATE sales SET amount = 6 WHERE id = 1", "DELETE FROM sales WHERE id = 1";
    a_computed_bare_column_of_no_rows: "SELECT count(*) || ifnull(k, '') FROM (SELECT coalesce(price, 5) AS k FROM sales WHERE amount > 5)",
        "UPDATE sales SET amount = 6 WHERE id = 1", "DELETE FROM sales WHERE id = 1";
    a_subquery_on_a_bare_column_of_no_rows:
        "SELECT (SELECT count(*) + (SELECT count(*) FROM notes WHERE stars IS s.price) FROM sales s WHERE s.customer = c.id + 1) FROM customers c",
        "INSERT INTO notes VALUES (2, 'new', NULL)";
    a_condition_on_a_groups_bare_column:
        "SELECT n || m FROM (SELECT status, max(id) AS m, count(*) AS n FROM sales s WHERE EXISTS (SELECT 1 FROM notes WHERE sale = s.id) GROUP BY customer) WHERE status = 'b'",
        "INSERT INTO notes VALUES (2, 'new', 1)", "DELETE FROM notes WHERE sale = 1";
    a_computed_column_against_a_sets_collation:
        "SELECT id FROM (SELECT id, iif(amount > 5, 'ADA', 'x') AS k FROM sales) WHERE k IN (SELECT name FROM customers) ORDER BY 1",
        "UPDATE sales SET amount = 6 WHERE id = 1";
    a_computed_column_against_a_collation_in_a_subquery:
        "SELECT id FROM (SELECT id, customer, iif(amount > 5, 'ADA', 'x') AS k FROM sales) s WHERE EXISTS (SELECT 1 FROM customers c WHERE c.id = s.customer AND k = name) ORDER BY 1",
        "UPDATE sales SET amount = 6 WHERE id = 1";
    an_outer_column_that_names_a_result_column:
        "SELECT (SELECT stars FROM (SELECT k, stars FROM notes WHERE sale = d.id)) FROM (SELECT sale AS id, stars + 0 AS x, stars AS k FROM notes WHERE body = 'new') d",
        "INSERT INTO notes VALUES (1, 'new', 7)";
    an_unused_common_table_with_a_tables_name:
        "WITH notes AS (SELECT 1 AS sale WHERE 0) SELECT n FROM noted ORDER BY 1", "INSERT INTO sales (id, amount) VALUES (3, 1)";
    an_unused_common_table_with_an_inner_ones_name:
        "WITH w AS (SELECT 0 AS sale) SELECT * FROM (WITH w AS (SELECT sale FROM notes) SELECT id FROM sales WHERE id IN (SELECT sale FROM w)) ORDER BY 1",
        "INSERT INTO notes VALUES (2, 'new', 1)";
    a_column_that_is_true: "SELECT id FROM (SELECT id, amount, true AS k FROM sales) WHERE amount IS k ORDER BY 1",
        "UPDATE sales SET amount = 6 WHERE id = 1";
    a_column_that_the_parser_makes_true: "SELECT id FROM (SELECT id, amount, customer NOT IN () AS k FROM sales) WHERE amount IS k ORDER BY 1",
        "UPDATE sales SET amount = 6 WHERE id = 1";
    a_column_that_would_be_a_negative_zero: "SELECT atan2(-k, -1) FROM (SELECT 0.0 AS k FROM sales)", "DELETE FROM sales WHERE id = 1";
    a_key_that_gives_a_function_its_collation: "SELECT max(status, max(day) COLLATE NOCASE) FROM sales GROUP BY status",
        "UPDATE sales SET day = 'Q' WHERE id = 1";
    a_key_with_a_second_spelling: "SELECT amount FROM sales GROUP BY amount",
        "UPDATE sales SET amount = -9223372036854775808.0 WHERE id = 2", "UPDATE sales SET amount = -9223372036854775808 WHERE id = 1", "DELETE FROM sales WHERE id = 2";
    a_computed_key_beside_an_extreme: "SELECT amount % 1 FROM sales GROUP BY amount % 1 HAVING max(id) LIMIT 3",
        "UPDATE sales SET amount = 2.5 WHERE id = 1", "UPDATE sales SET amount = 3.5 WHERE id = 1";
    reals_in_a_sum_of_integers: "SELECT total(vip) + 0 * count(DISTINCT name) FROM customers WHERE id IN (2, 3, 4, 5, 6) GROUP BY boss",
        "INSERT INTO customers (id, boss, name, vip) VALUES (2, 2, 'e', 1e100), (3, 2, 'd', 1e50), (4, 2, 'c', -1e50), (5, 2, 'b', -1e100)",
        "INSERT INTO customers (id, boss, name, vip) VALUES (6, 2, 'dd', 0.5)";
    a_column_that_would_be_a_position:
        "SELECT (SELECT amount FROM sales WHERE customer = d.id ORDER BY k, id LIMIT 1) FROM (SELECT id, 1 AS k FROM customers) d",
        "UPDATE sales SET amount = 6 WHERE id = 1";
    a_column_that_would_be_a_set:
        "SELECT id FROM (SELECT id, vip, (SELECT amount FROM sales WHERE customer = c.id ORDER BY id) AS k FROM customers c) WHERE vip IN (k)",
        "UPDATE customers SET vip = 1";
    a_generated_column_of_json: "SELECT json_array(max(listed)) FROM settings", "INSERT INTO settings VALUES (1)";
    distinct_deep_in_a_joined_subquery:
        "SELECT d.name FROM sales s LEFT JOIN (SELECT name, region FROM (SELECT DISTINCT name, region FROM customers)) d ON d.region = s.id ORDER BY 1, s.id",
        "INSERT INTO regions VALUES (1, 'north')", "UPDATE customers SET region = 1", "INSERT INTO customers (name, region, vip) VALUES ('ADA', 1, 5)";
    a_set_of_the_outer_querys_column:
        "SELECT s.id FROM sales s, customers c WHERE s.amount IN (SELECT vip FROM notes) OR c.name = 'Bea' ORDER BY 1",
        "UPDATE customers SET name = 'Bea' WHERE id = 1";
    a_set_of_rows_with_the_outer_querys_column:
        "SELECT s.id FROM sales s, customers c WHERE (s.amount, s.price + 0) IN (SELECT vip, stars FROM notes) OR c.name = 'Bea' ORDER BY 1",
        "UPDATE customers SET name = 'Bea' WHERE id = 1";
}
