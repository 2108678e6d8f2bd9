//! The tables whose rows can be scanned in any order.

use fastrand::Rng;
use rusqlite::Connection;

use crate::Database;
use crate::generator::value;

/// No query reads `z`, but each scan by `k` is in its order.
const SCHEMA: &str = "
    CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER, z, n INTEGER, x, w TEXT COLLATE NOCASE, u UNIQUE);
    CREATE TABLE s (id INTEGER PRIMARY KEY, k INTEGER, z, n INTEGER, x, w TEXT COLLATE NOCASE, u UNIQUE);
    CREATE INDEX t_by_k ON t (k, z);
    CREATE INDEX s_by_k ON s (k, z);";

#[test]
fn counts_totals_and_full_sorts_need_no_order() {
    let database = Database::new(SCHEMA);
    for (sql, expected) in [
        ("SELECT count(*), sum(n), max(n) FROM t WHERE k = 1", "t"),
        (
            "SELECT n, count(*) FROM t JOIN s USING (n) GROUP BY 1 ORDER BY 2 LIMIT 3",
            "s t",
        ),
        (
            "SELECT count(*) FROM (SELECT w FROM t UNION ALL SELECT w FROM s)",
            "s t",
        ),
        (
            "SELECT t.w FROM t JOIN s USING (n) ORDER BY s.n, t.id LIMIT 2",
            "t",
        ),
        ("SELECT w FROM t WHERE n IN (SELECT n FROM s)", "s"),
        ("SELECT w FROM t ORDER BY n", ""),
        ("SELECT w FROM t ORDER BY u", ""),
        ("SELECT w, count(*) FROM t GROUP BY w", ""),
        ("SELECT n, count(*) FROM t", ""),
        ("SELECT max(x), sum(n) FROM t", ""),
        ("SELECT sum(x) FROM t", ""),
        ("SELECT count(*), (SELECT w FROM t) FROM t", ""),
    ] {
        let unordered = database.plan(&[sql]).unwrap().unordered;
        assert_eq!(Vec::from_iter(unordered).join(" "), expected, "{sql}");
    }
}

#[test]
fn reordering_the_index_of_such_a_table_changes_no_result() {
    let database = Database::new(SCHEMA);
    let (mut unordered_tables, mut visible_reorderings) = (0, 0);
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        let sql = query(random, 2);
        let plan = database.plan(&[&sql]).unwrap();
        let connection = database.connection.borrow();
        let _undone_on_drop = connection.unchecked_transaction().unwrap();
        for (table, id) in (1..=10).map(|id| (["t", "s"][id % 2], id)) {
            let [n, x, w] = [(); 3].map(|()| value(random));
            let row = format!("{id}, 1, {}, {n}, {x}, {w}, NULL", random.u8(..));
            (connection.execute_batch(&format!("INSERT INTO {table} VALUES ({row})"))).unwrap();
        }
        for table in plan.reads.keys() {
            let before = rows(&connection, &sql);
            (connection.execute_batch(&format!("UPDATE {table} SET z = -z"))).unwrap();
            let has_changed = rows(&connection, &sql) != before;
            let is_unordered = plan.unordered.contains(table);
            assert!(
                !(has_changed && is_unordered),
                "`{table}` in {sql}, seed {seed}"
            );
            unordered_tables += usize::from(is_unordered);
            visible_reorderings += usize::from(has_changed);
        }
    }
    assert!(unordered_tables > 100, "{unordered_tables}");
    assert!(visible_reorderings > 100, "{visible_reorderings}");
}

/// Its result has the columns `id`, `n`, `x` and `w`.
fn query(random: &mut Rng, depth: u8) -> String {
    let table = random.choice(["t", "s"]).unwrap();
    let inner = (depth > 0).then(|| query(random, depth - 1));
    let from = match (inner, random.u8(..8)) {
        (Some(inner), 0 | 1) => format!("({inner}) a"),
        (Some(inner), 2) => format!("{table} a WHERE k = 1 AND n IN (SELECT n FROM ({inner}))"),
        (Some(inner), 3) => format!("{table} a WHERE k = 1 AND n = (SELECT n FROM ({inner}))"),
        (_, 4) => "t a LEFT JOIN s b ON b.k = 1 AND b.n = a.n WHERE a.k = 1".to_owned(),
        _ => format!("{table} a WHERE k = 1"),
    };
    let mut pick = |options: &[&'static str]| *random.choice(options).unwrap();
    let column = pick(&["a.n", "a.n", "a.x", "a.w"]);
    let function = pick(&["count", "sum", "min", "max", "group_concat", ""]);
    let select = match pick(&["plain", "plain", "distinct", "window", "total", "groups"]) {
        "plain" => format!("a.id, a.n, a.x, a.w FROM {from}"),
        "distinct" => format!("DISTINCT 0 id, {column} n, 0 x, 0 w FROM {from}"),
        "window" => format!("a.id, row_number() OVER () n, a.x, a.w FROM {from}"),
        "total" => format!("0 id, {function}({column}) n, count(*) x, 0 w FROM {from}"),
        _ => {
            let key = pick(&["a.n", "a.n", "a.w"]);
            format!("{key} id, {function}({column}) n, count(*) x, 0 w FROM {from} GROUP BY 1")
        }
    };
    let order = pick(&["", "ORDER BY 2", "ORDER BY 2, 1", "ORDER BY 1 DESC"]);
    format!("SELECT {select} {order} {}", pick(&["", "LIMIT 2"]))
}

fn rows(connection: &Connection, sql: &str) -> Vec<String> {
    let mut statement = connection.prepare_cached(sql).unwrap();
    let spell =
        |row: &rusqlite::Row| Ok(format!("{:?}", [0, 1, 2, 3].map(|i| row.get_ref_unwrap(i))));
    statement
        .query_map([], spell)
        .unwrap()
        .map(Result::unwrap)
        .collect()
}
