//! The math functions, and searching by prefix.

use resq::rusqlite::functions::FunctionFlags;
use resq::{Database, Value, sql};

use crate::{database, select};

#[test]
fn every_math_function_gives_its_value() {
    use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, LN_2, PI};
    let db = database();
    #[rustfmt::skip]
    let cases = [
        ("sqrt(9)", 3.0), ("pow(2, 3)", 8.0), ("power(2, -1)", 0.5), ("exp(1)", E),
        ("floor(-1.5)", -2.0), ("ceil(1.5)", 2.0), ("ceiling(-1.5)", -1.0), ("trunc(-1.5)", -1.0),
        ("ln(2)", LN_2), ("log(100)", 2.0), ("log10(1000)", 3.0), ("log2(8)", 3.0), ("log(2, 64)", 6.0),
        ("mod(7.5, 2)", 1.5), ("mod(-7, 2)", -1.0), ("pi()", PI),
        ("degrees(pi())", 180.0), ("radians(90)", FRAC_PI_2),
        ("sin(pi() / 6)", 0.5), ("cos(pi() / 3)", 0.5), ("tan(pi() / 4)", 1.0),
        ("asin(1)", FRAC_PI_2), ("acos(-1)", PI), ("atan(1)", FRAC_PI_4), ("atan2(1, 0)", FRAC_PI_2),
        ("sinh(ln(2))", 0.75), ("cosh(ln(2))", 1.25), ("tanh(ln(2))", 0.6),
        ("asinh(0.75)", LN_2), ("acosh(1.25)", LN_2), ("atanh(0.6)", LN_2),
        ("sqrt(' 1.6e1 ')", 4.0),
    ];
    for (call, expected) in cases {
        let found: f64 = select(&db, call).unwrap();
        assert!((found - expected).abs() < 1e-12, "{call} gave {found}");
    }
}

#[test]
fn math_is_null_outside_its_domain_and_for_what_is_not_a_number() {
    let db = database();
    #[rustfmt::skip]
    let calls = [
        "sqrt(-1)", "ln(0)", "log(-1)", "log2(0)", "log(1, 8)", "log(0.5, 8)", "log(2, 0)", "acos(2)",
        "acosh(0)", "atanh(2)", "mod(1, 0)", "pow(-8, 0.5)", "sin(9e999)",
        "floor(NULL)", "floor('1x')", "exp('inf')", "exp('')", "ceil(x'31')", "pow(1, NULL)",
    ];
    for call in calls {
        assert_eq!(select::<Value>(&db, call).unwrap(), Value::Null, "{call}");
    }
}

#[test]
fn rounding_keeps_an_integer_as_it_is() {
    let db = database();
    let value = |call| select::<Value>(&db, call).unwrap();
    assert_eq!(
        value("floor(9223372036854775807)"),
        Value::Integer(i64::MAX)
    );
    assert_eq!(value("ceil('7')"), Value::Integer(7));
    assert_eq!(value("trunc(7.0)"), Value::Real(7.0));
}

#[test]
fn math_can_be_used_in_a_schema() {
    let file = tempfile::tempdir().unwrap();
    let open = || Database::open(file.path().join("math.db")).wait().unwrap();
    let schema = "CREATE TABLE t (x REAL CHECK (sqrt(x) < 9), root AS (sqrt(x)));
                  CREATE INDEX by_floor ON t (floor(x))";
    open().execute_script(schema).wait().unwrap();
    let db = open();
    sql("INSERT INTO t VALUES (16)")
        .execute(&db)
        .wait()
        .unwrap();
    let root = sql("SELECT root FROM t WHERE floor(x) = 16");
    assert_eq!(root.fetch_one::<f64>(&db).wait().unwrap(), 4.0);
}

#[test]
fn the_programs_own_function_wins() {
    let builder = Database::builder().on_connect(|connection| {
        let flags = FunctionFlags::SQLITE_UTF8;
        connection.create_scalar_function("floor", 1, flags, |_| Ok("exact"))?;
        connection.create_scalar_function("log", -1, flags, |_| Ok("variadic"))
    });
    let db = builder.open_temporary().wait().unwrap();
    let all = sql("SELECT floor(1.5), log(10), log(2, 8), ceil(1.5)").fetch_one(&db);
    let (floor, log, log_with_base, ceil): (String, String, String, f64) = all.wait().unwrap();
    assert_eq!(
        [floor, log, log_with_base],
        ["exact", "variadic", "variadic"]
    );
    assert_eq!(ceil, 2.0);
}

#[test]
fn a_prefix_range_finds_what_starts_with_finds_through_an_index() {
    let db = database();
    let mut random = fastrand::Rng::with_seed(3);
    let mut word = |longest| -> String {
        let letters = ['a', 'A', '%', '_', 'é', '\u{ffff}', char::MAX];
        let length = random.usize(..=longest);
        (0..length).map(|_| letters[random.usize(..7)]).collect()
    };
    let names: std::collections::BTreeSet<_> = (0..300).map(|_| word(4)).collect();
    query!("DELETE FROM Album").execute(&db).wait().unwrap();
    let insert = |name| query!("INSERT INTO Album (ArtistId, Name) VALUES (1, :name)");
    db.batch(names.iter().map(insert)).wait().unwrap();
    let search = |prefix: &str| {
        query!(
            String,
            "SELECT Name FROM Album WHERE Name BETWEEN :prefix AND :prefix || x'ffff' ORDER BY Name"
        )
    };
    for prefix in (0..40).map(|_| word(2)) {
        let expected = names.iter().filter(|name| name.starts_with(&prefix));
        let found = search(&prefix).fetch_all(&db).wait().unwrap();
        assert_eq!(found, expected.cloned().collect::<Vec<_>>());
    }
    let plan = sql(format!("EXPLAIN QUERY PLAN {}", search("").sql())).bind("a");
    let (.., step): (i64, i64, i64, String) = plan.fetch_one(&db).wait().unwrap();
    assert!(
        step.starts_with("SEARCH") && step.contains("Name>? AND Name<?"),
        "{step}"
    );
}
