//! Queries that look as if a patch could take them apart. Patched or not, they must stay right.

use resq::{Database, Patching, Value, sql};

use crate::fixture::{follow, write};

const ROWS: &str = "
    CREATE INDEX by_amount ON sales (amount DESC, customer);
    CREATE INDEX by_customer ON sales (customer);
    CREATE INDEX by_vip ON customers (vip DESC, boss);
    CREATE INDEX by_boss ON customers (boss);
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
    a_set_of_the_outer_querys_column:
        "SELECT s.id FROM sales s, customers c WHERE s.amount IN (SELECT vip FROM notes) OR c.name = 'Bea' ORDER BY 1",
        "UPDATE customers SET name = 'Bea' WHERE id = 1";
    a_set_of_rows_with_the_outer_querys_column:
        "SELECT s.id FROM sales s, customers c WHERE (s.amount, s.price + 0) IN (SELECT vip, stars FROM notes) OR c.name = 'Bea' ORDER BY 1",
        "UPDATE customers SET name = 'Bea' WHERE id = 1";
}
