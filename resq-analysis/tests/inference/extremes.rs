//! The largest statements that SQLite accepts, on a test thread's small stack.

use resq_analysis::Declarations;

use crate::shop::Database;

fn repeated(part: &str, separator: &str, count: usize) -> String {
    vec![part; count].join(separator)
}

/// `inner` wrapped `depth` times in `template`, at its `{}`.
fn nested(template: &str, inner: &str, depth: usize) -> String {
    (0..depth).fold(inner.to_owned(), |sql, _| template.replace("{}", &sql))
}

fn check(sql: &str, expected: &str) {
    let shop = Database::shop();
    assert_eq!(shop.describe(sql), expected, "{sql:.80}");
}

#[test]
fn long_chains_are_followed() {
    let distinct = |separator| {
        let tests: Vec<_> = (0..990).map(|n| format!("age + id > {n}")).collect();
        tests.join(separator)
    };
    check(
        &format!("SELECT {} FROM names", repeated("name", " || ", 990)),
        "String",
    );
    check(
        &format!("SELECT age FROM customers WHERE {}", distinct(" AND ")),
        "i64",
    );
    check(
        &format!("SELECT age FROM customers WHERE {}", distinct(" OR ")),
        "i64",
    );
    check(
        &format!("SELECT {} FROM customers", distinct(" AND ")),
        "bool?",
    );
    let branches = distinct(" THEN age WHEN ");
    check(
        &format!("SELECT CASE WHEN {branches} THEN age ELSE 0 END FROM customers"),
        "i64",
    );
}

#[test]
fn deep_nesting_is_followed() {
    check(&format!("SELECT {}", nested("({})", "1", 2000)), "i64");
    check(&format!("SELECT {}", nested("- {}", "1", 990)), "i64");
    check(&format!("SELECT {}", nested("abs({})", "1", 400)), "i64");
    check(
        &format!("SELECT {}", nested("1 IN ({}, 2)", "1", 400)),
        "bool",
    );
    check(
        &nested("SELECT * FROM ({})", "SELECT name FROM names", 300),
        "String",
    );
    check(
        &nested("SELECT ({}) + count(*) FROM names", "SELECT 1", 25),
        "i64",
    );
    check(
        &format!("SELECT 1 FROM {}", nested("({})", "names, files", 300)),
        "i64",
    );
}

#[test]
fn wide_statements_are_followed() {
    check(&repeated("SELECT id FROM names", " UNION ", 500), "i64");
    check(
        &format!("VALUES {}", repeated("(1, 'a')", ", ", 5000)),
        "i64 String",
    );
    let insert = format!(
        "INSERT INTO files (bytes) VALUES {}",
        repeated("(?)", ", ", 5000)
    );
    check(&insert, &format!("<- {}", repeated("Vec<u8>", " ", 5000)));
    let joins = (1..60).map(|n| format!(" FULL JOIN files t{n} USING (id)"));
    check(
        &format!("SELECT id FROM files{}", joins.collect::<String>()),
        "i64",
    );
}

#[test]
fn tables_that_double_at_each_level_are_followed() {
    let body = |n: usize| format!("SELECT a.x FROM t{n} a, t{n} b LIMIT 1");
    let ctes: String = (0..7)
        .map(|n| format!(", t{} AS ({})", n + 1, body(n)))
        .collect();
    check(
        &format!("WITH t0 AS (SELECT 1 AS x){ctes} SELECT x FROM t7"),
        "i64",
    );

    let views: String = (0..7)
        .map(|n| format!("CREATE VIEW t{} AS {};", n + 1, body(n)))
        .collect();
    let script = format!("CREATE VIEW t0 AS SELECT 1 AS x; {views}");
    let database = Database::new(&script, Declarations::default());
    assert_eq!(database.describe("SELECT x FROM t7"), "i64");
}

#[test]
fn work_without_bound_ends_in_the_fallback() {
    let template =
        "WITH r (x) AS (SELECT 1 UNION SELECT NULL + s.x FROM r, ({}) s) SELECT x FROM r";
    check(&nested(template, "SELECT 1 AS x", 3), "i64?");
    check(&nested(template, "SELECT 1 AS x", 30), "Value?");
}

#[test]
fn every_built_in_function_is_known() {
    let shop = Database::shop();
    let listed = "SELECT name, narg, type = 'w' FROM pragma_function_list WHERE name GLOB '[a-z]*'";
    let mut statement = shop.connection.prepare(listed).unwrap();
    let functions = statement.query_map([], |row| <(String, i32, bool)>::try_from(row));
    let functions: Vec<_> = functions.unwrap().map(Result::unwrap).collect();
    assert!(functions.len() > 140);
    for (name, count, is_window) in functions {
        let arguments = repeated("0.5", ", ", count.try_into().unwrap_or(3));
        let over = if is_window { "OVER ()" } else { "" };
        let types = shop.infer(&format!("SELECT 1, \"{name}\"({arguments}) {over}"));
        assert!(!types.columns[0].ty.nullable, "{name} is not followed");
    }
}
