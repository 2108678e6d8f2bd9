//! Warnings about columns and expressions, and errors whose fix must work.

use resq_analysis::{Request, SqlType, Warning, WarningKind, check};

use crate::{Crate, checked, project, request};

fn schema_warnings(columns: &str, config: &str) -> Vec<Warning> {
    let sql = format!("CREATE TABLE t ({columns})");
    let project = Crate::with(&[("migrations/1_a.sql", &sql), ("resq.toml", config)]).load();
    project
        .warnings()
        .into_iter()
        .map(|report| report.warning)
        .collect()
}

#[test]
fn a_type_that_means_text_and_holds_numbers_is_warned_of() {
    for column in ["x STRING", "x UUID NOT NULL", "x uniqueidentifier"] {
        let [warning] = &schema_warnings(column, "")[..] else {
            panic!("{column}")
        };
        assert_eq!(
            (warning.kind, &*warning.fix),
            (WarningKind::NumericAffinity, "declare it TEXT")
        );
    }
    let sound = "a TEXT, b VARCHAR(9), c DATETIME, d BOOLEAN, e DECIMAL(9, 2), f JSON, g, h MONEY";
    assert_eq!(schema_warnings(sound, ""), []);
    assert_eq!(schema_warnings("x UUID", "types.UUID = 'uuid::Uuid'"), []);
    assert_eq!(schema_warnings("x UUID", "encodings = 'sqlx'"), []);
}

#[test]
#[rustfmt::skip]
fn a_default_of_another_type_is_warned_of_and_its_fix_is_not() {
    for (declared, default, stored) in [
        ("INTEGER NOT NULL", "CURRENT_TIMESTAMP", ""),
        ("REAL", "(datetime('now'))", ""),
        ("BOOLEAN", "'false'", ""),
        ("BLOB", "''", ""),
        ("DATETIME", "'now'", ""),
        ("TEXT", "'CURRENT_TIMESTAMP'", ""),
        ("DATETIME", "(strftime('%s', 'now'))", ""),
        ("DATETIME", "CURRENT_TIMESTAMP", "rfc3339"),
        ("TEXT", "CURRENT_TIMESTAMP", "rfc3339_ms"),
        ("DATETIME", "CURRENT_TIMESTAMP", "unix"),
        ("INTEGER", "(unixepoch())", "unix_ms"),
    ] {
        let config = if stored.is_empty() { String::new() } else { format!("types.t.x.stored = '{stored}'") };
        let warnings = schema_warnings(&format!("x {declared} DEFAULT {default}"), &config);
        let [warning] = &warnings[..] else { panic!("{declared} {default}: {warnings:?}") };
        assert_eq!(warning.kind, WarningKind::DefaultType);
        let fix = warning.fix.split('`').nth(1).unwrap();
        assert_eq!(schema_warnings(&format!("x {declared} {fix}"), &config), [], "{fix}");
    }
    let zoned = "encodings = 'sqlx'\ntypes.DATETIME = 'chrono::DateTime<chrono::Utc>'";
    let fix = schema_warnings("x DATETIME DEFAULT CURRENT_TIMESTAMP", zoned).remove(0).fix;
    assert_eq!(schema_warnings(&format!("x DATETIME {}", fix.split('`').nth(1).unwrap()), zoned), []);

    let sound = "a INT DEFAULT '7', b REAL DEFAULT 0, c TEXT DEFAULT 0, d BOOL DEFAULT TRUE, e DEFAULT 'x',
                 f DATETIME DEFAULT CURRENT_TIMESTAMP, g INT DEFAULT NULL, h INT DEFAULT (strftime('%s')),
                 i JSON DEFAULT '[]', j INT DEFAULT 1.0";
    assert_eq!(schema_warnings(sound, ""), []);
    assert_eq!(schema_warnings(sound, "encodings = 'sqlx'"), []);
}

#[test]
fn a_no_break_space_is_named_wherever_it_does_harm() {
    let warnings = schema_warnings("name TEXT\u{a0}NOT\u{a0}NULL", "");
    assert_eq!(warnings[0].kind, WarningKind::OddSpace);
    assert!(warnings[0].reason.contains("a no-break space (U+00A0)"));
    assert_eq!(
        schema_warnings("\"a\u{a0}b\" DEFAULT '\u{a0}' /* \u{a0} */", ""),
        []
    );

    let broken = Crate::with(&[("migrations/1_a.sql", "CREATE\u{a0}TABLE t (x)")]);
    assert!(broken.refusal().contains("U+00A0"));
    let sql = "SELECT id FROM\u{202f}users";
    let mistake = checked(&project(), "SELECT id FROM users WHERE\u{202f}id = 1").unwrap_err();
    assert!(mistake.message.contains("U+202F"), "{}", mistake.message);
    assert_eq!(
        &sql[checked(&project(), sql).unwrap_err().range.unwrap()],
        "\u{202f}"
    );
    let accepted = checked(&project(), "SELECT id FROM users u\u{a0}LIMIT\u{a0}1").unwrap();
    assert_eq!(accepted.warnings[0].kind, WarningKind::OddSpace);
}

#[test]
#[rustfmt::skip]
fn a_division_or_a_comparison_that_cannot_mean_what_it_says_is_warned_of() {
    let schema = "CREATE TABLE t (price DECIMAL(10, 2), n INTEGER, r REAL, id BLOB, body TEXT);
                  CREATE VIEW v AS SELECT price * 2 AS doubled, price / 3 AS third FROM t";
    let project = Crate::with(&[("migrations/1_a.sql", schema)]).load();
    let fixes = |sql: &str| {
        let checked = check(&project, Request { has_row_type: true, ..request(sql, &[]) }).unwrap();
        checked.warnings.into_iter().map(|warning| warning.fix).collect::<Vec<_>>()
    };
    for (sql, fix, fixed) in [
        ("price / 2 FROM t", "`2.0`", "price / 2.0 FROM t"),
        ("doubled / 4 FROM v", "`4.0`", "doubled / 4.0 FROM v"),
        ("sum(price) / count(*) FROM t", "`1.0 *`", "1.0 * sum(price) / count(*) FROM t"),
        ("n / coalesce(price, 1) FROM t", "`1.0 *`", "1.0 * n / coalesce(price, 1) FROM t"),
        ("id = body ->> 'id' FROM t", "unhex", "id = unhex(body ->> 'id', '-') FROM t"),
        ("id IN (SELECT value FROM json_each(:ids)) FROM t", "unhex", "id IN (SELECT unhex(value, '-') FROM json_each(:ids)) FROM t"),
    ] {
        let found = fixes(&format!("SELECT {sql}"));
        assert!(found.len() == 1 && found[0].contains(fix), "{sql}: {found:?}");
        assert_eq!(fixes(&format!("SELECT {fixed}")), [""; 0]);
    }
    let sound = "SELECT n / 2, r / 2, price / r, price / :x, avg(price) / 2, CAST(price AS REAL) / 2 FROM t";
    assert_eq!(fixes(sound), [""; 0]);
}

#[test]
#[rustfmt::skip]
fn each_suggested_fix_compiles() {
    let project = project();
    for (wrong, hint, fixed) in [
        ("SELECT now() AS x", "`CURRENT_TIMESTAMP`", "SELECT CURRENT_TIMESTAMP AS x"),
        ("SELECT len(name) AS x FROM users", "`length(...)`", "SELECT length(name) AS x FROM users"),
        ("SELECT id AS order FROM users", "write \"order\"", "SELECT id AS \"order\" FROM users"),
        ("SELECT email AS e! FROM users", "`AS \"e!\"`", "SELECT email AS \"e!\" FROM users"),
        ("SELECT id AS n: u32 FROM users", "`AS \"n: u32\"`", "SELECT id AS \"n: u32\" FROM users"),
        ("SELECT e FROM (SELECT email AS \"e!\" FROM users)", "outermost", "SELECT e AS \"e!\" FROM (SELECT email AS e FROM users)"),
        ("SELECT id AS \"1st\" FROM users", "starts with a letter", "SELECT id AS first FROM users"),
    ] {
        let message = checked(&project, wrong).unwrap_err().message;
        assert!(message.contains(hint), "{wrong}: {message}");
        checked(&project, fixed).unwrap();
    }
    let unknown = checked(&project, "SELECT tower(name) AS x FROM users").unwrap_err();
    assert!(!unknown.message.contains("did you mean"), "{}", unknown.message);
}

#[test]
fn the_tables_of_an_attached_database_are_typed() {
    let schema = "CREATE TABLE words (word INTEGER); ATTACH ':memory:' AS extra;
                  CREATE TABLE extra.words (word TEXT NOT NULL, n INTEGER NOT NULL);
                  CREATE TABLE extra.only (x REAL NOT NULL);
                  CREATE VIEW extra.short AS SELECT word FROM words";
    let folder = Crate::with(&[("s.sql", schema), ("resq.toml", "sql_file = 's.sql'")]);
    let project = folder.load();
    let first = |sql| {
        let ty = checked(&project, sql).unwrap().columns.remove(0).column.ty;
        (ty.base, ty.nullable)
    };
    let query = checked(&project, "SELECT word FROM extra.words WHERE n = :n").unwrap();
    assert_eq!(query.parameters[0].base, SqlType::Integer);
    assert!(query.watch_plan(&project).is_none());
    assert_eq!(
        first("SELECT word FROM extra.words"),
        (SqlType::Text, false)
    );
    assert_eq!(first("SELECT word FROM words"), (SqlType::Integer, true));
    assert_eq!(first("SELECT x FROM only"), (SqlType::Real, false));
    assert_eq!(first("SELECT word FROM short"), (SqlType::Text, false));
    assert_eq!(
        first("DELETE FROM extra.words RETURNING n"),
        (SqlType::Integer, false)
    );
    assert_eq!(
        first("SELECT extra.words.word FROM main.words, extra.words").0,
        SqlType::Text
    );

    let unattached = checked(&project, "SELECT * FROM other.words").unwrap_err();
    assert!(unattached.message.contains("ATTACH ':memory:' AS other"));
}
