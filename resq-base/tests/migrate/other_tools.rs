//! Files and histories from other tools. Each table is declared as that tool's source declares it.

use resq_base::migrate::{self, Migration, MigrationError, Plan, Policy};
use rusqlite::Connection;

use crate::{apply, assert_refused, column, existing, history, migrated, numbered, tables};

const CREATE: &str = "CREATE TABLE prices (cents INTEGER);";
const MULTIPLY: &str = "UPDATE prices SET cents = cents * 100;";
const DIESEL: &str = "CREATE TABLE __diesel_schema_migrations (
    version VARCHAR(50) PRIMARY KEY NOT NULL, run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP);
    INSERT INTO __diesel_schema_migrations (version) VALUES";

/// A database with one price of 5, after `sql`.
fn priced(sql: &str) -> Connection {
    existing(&format!("{CREATE} INSERT INTO prices VALUES (5); {sql}"))
}

fn files(files: &[(&str, &str)]) -> Vec<Migration> {
    migrate::from_files(files.iter().copied()).unwrap()
}

fn open(connection: &Connection, migrations: &[Migration]) -> Result<usize, MigrationError> {
    migrate::apply(connection, migrations, &Policy::default())
}

/// The second of `migrations` multiplies the price, once.
#[track_caller]
fn assert_continues(connection: &Connection, migrations: &[Migration], origin: &str) {
    assert_eq!(open(connection, migrations), Ok(1));
    assert_eq!(open(connection, migrations), Ok(0));
    assert_eq!(column(connection, "SELECT cents FROM prices"), ["500"]);
    assert_eq!(
        history(connection)[0],
        format!("{} {origin}", migrations[0].version)
    );
}

#[test]
fn diesels_history_continues_under_each_of_its_names() {
    for (version, name) in [
        ("20240101000000", "2024-01-01-000000_prices/up.sql"),
        ("20240101000000", "20240101000000_prices/up.sql"),
        ("20240101000000", "20240101000000_prices.sql"),
        ("20240101000000000a", "2024-01-01-000000-000a_prices/up.sql"),
    ] {
        let connection = priced(&format!("{DIESEL} ('{version}')"));
        let next = "2024-01-01-000001-0000_cents/up.sql";
        assert_continues(
            &connection,
            &files(&[(name, CREATE), (next, MULTIPLY)]),
            "diesel",
        );
    }
}

#[test]
fn diesels_timestamps_sort_alike_with_and_without_a_counter() {
    let names = [
        "01-first/up.sql",
        "2024-01-01-000000-0009_a/up.sql",
        "2024-01-01-000000-000a_b/up.sql",
        "2024-01-01-000001_c/up.sql",
        "20240101000002_d.sql",
    ];
    let sorted = migrate::from_files(names.iter().rev().map(|name| (*name, ""))).unwrap();
    assert!(sorted.iter().map(|m| &m.file_name).eq(names));
    let connection = crate::memory();
    open(&connection, &sorted[..3]).unwrap();
    assert_eq!(open(&connection, &sorted), Ok(2));
}

#[test]
fn a_history_that_was_adopted_is_followed_while_its_tool_still_runs() {
    let connection = priced(&format!("{DIESEL} ('1')"));
    let both = files(&[("1_a/up.sql", CREATE), ("2_b/up.sql", MULTIPLY)]);
    open(&connection, &both[..1]).unwrap();
    let by_diesel =
        format!("{MULTIPLY} INSERT INTO __diesel_schema_migrations (version) VALUES (2)");
    connection.execute_batch(&by_diesel).unwrap();
    assert_refused(open(&connection, &both[..1]), &["lacks"]);
    assert_eq!(open(&connection, &both), Ok(0));
    assert_eq!(history(&connection), ["1 diesel", "2 diesel"]);
}

#[test]
fn a_history_of_files_that_the_program_has_replaced_is_ignored() {
    let own = [
        "CREATE TABLE IF NOT EXISTS prices (cents INTEGER)",
        MULTIPLY,
    ];
    for stale in [
        format!("{DIESEL} ('1'), ('2'), ('3')"),
        format!("{DIESEL} ('20240101000000')"),
        "CREATE TABLE schema_migrations (version, dirty); INSERT INTO schema_migrations VALUES (2, 0)".into(),
    ] {
        let connection = priced(&stale);
        apply(&connection, &own).unwrap();
        assert_eq!(history(&connection), ["1 applied", "2 applied"]);
    }
}

#[test]
fn refinerys_history_continues_unless_a_file_was_edited() {
    // From refinery-core 0.10.2, without and with its feature `int8-versions`.
    for checksum in ["2982528417221021524", "9559829814033286950"] {
        let connection = priced(&format!(
            "CREATE TABLE refinery_schema_history (
                 version int4 PRIMARY KEY, name VARCHAR(255), applied_on VARCHAR(255),
                 checksum VARCHAR(255));
             INSERT INTO refinery_schema_history
             VALUES (2, 'prices', '2024-01-31T09:30:00Z', '{checksum}')"
        ));
        let edited = files(&[("V2__prices.sql", "CREATE TABLE prices (cents)")]);
        assert_refused(open(&connection, &edited), &["`V2__prices.sql`", "edited"]);
        let mut all = vec![
            ("V2__prices.sql", CREATE),
            ("2024/V10__cents.sql", MULTIPLY),
        ];
        assert_continues(&connection, &files(&all), "refinery");
        all.push(("U3__any_time.sql", ""));
        assert_eq!(open(&connection, &files(&all)), Ok(1));
    }
}

#[test]
fn dbmates_history_continues() {
    let connection = priced(
        "CREATE TABLE schema_migrations (version varchar(128) primary key);
         INSERT INTO schema_migrations VALUES ('001')",
    );
    let text = |up| format!("-- migrate:up\n{up}\n\n-- migrate:down\nDROP TABLE prices;\n");
    assert_continues(
        &connection,
        &numbered(&[&text(CREATE), &text(MULTIPLY)]),
        "dbmate",
    );
}

#[test]
fn gooses_history_continues_and_what_it_rolled_back_runs_again() {
    let connection = priced(
        "CREATE TABLE goose_db_version (
             id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER NOT NULL,
             is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now')));
         INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, 1), (1, 1), (2, 1), (2, 0)",
    );
    let text = |up| {
        format!(
            "-- +goose Up\n-- +goose StatementBegin\n{up}\n-- +goose StatementEnd\n\
             -- +goose Down\nDROP TABLE prices;"
        )
    };
    assert_continues(
        &connection,
        &numbered(&[&text(CREATE), &text(MULTIPLY)]),
        "goose",
    );
}

#[test]
fn other_tools_comments_take_a_file_out_of_its_transaction() {
    for header in [
        "-- migrate:up transaction:false",
        "-- +goose Up\n-- +goose NO TRANSACTION",
        "-- +migrate Up notransaction",
    ] {
        assert_eq!(
            history(&migrated(&[&format!("{header}\nVACUUM;")])).len(),
            1
        );
    }
    let substituting = "-- +goose ENVSUB ON\nSELECT '${REGION}';";
    assert_refused(
        apply(&crate::memory(), &[substituting]),
        &["environment variables"],
    );
}

#[test]
fn a_file_that_has_no_need_to_leave_its_transaction_stays_in_it() {
    for header in [
        "-- +goose NO TRANSACTION",
        "-- No-transaction is not needed here",
    ] {
        let connection = crate::memory();
        let text = format!("{header}\nPRAGMA foreign_keys = OFF; {CREATE} SELECT absent()");
        assert_refused(apply(&connection, &[&text]), &["absent"]);
        assert!(tables(&connection).is_empty());
    }
    for replacing in [
        "REPLACE INTO a VALUES (1)",
        "PRAGMA journal_mode; CREATE TABLE new (id PRIMARY KEY); INSERT INTO new SELECT id FROM a;
         DROP TABLE a; ALTER TABLE new RENAME TO a",
    ] {
        let connection = migrated(&[
            "CREATE TABLE a (id PRIMARY KEY); CREATE TABLE b (a REFERENCES a ON DELETE CASCADE);
             INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)",
            &format!("-- +goose NO TRANSACTION\nPRAGMA foreign_keys = ON; {replacing}"),
        ]);
        assert_eq!(column(&connection, "SELECT a FROM b"), ["1"]);
    }
    migrated(&["-- +goose ENVSUB ON\nSELECT '{}' ->> '$.name'"]);
}

#[test]
fn a_program_that_does_not_ask_for_it_is_not_judged_by_user_version() {
    let create = "CREATE TABLE IF NOT EXISTS prices (cents INTEGER);";
    let connection = priced("PRAGMA user_version = 2");
    apply(&connection, &[create, MULTIPLY]).unwrap();
    assert_eq!(column(&connection, "SELECT cents FROM prices"), ["500"]);
    assert_eq!(history(&connection), ["1 applied", "2 applied"]);
}

#[test]
fn only_a_real_marker_starts_a_down_section() {
    for text in [
        "CREATE TABLE a (x,\n-- down\ny); CREATE TABLE b (x)",
        "CREATE TABLE a (x,\n-- migrate:down would drop this\ny); CREATE TABLE b (x)",
        "CREATE TABLE a (x); -- down\nCREATE TABLE b (x)",
        "CREATE TABLE a (x)\n-- down\n; CREATE TABLE b (x)",
        "CREATE TABLE a (x);\n/*\n-- migrate:down\n*/ CREATE TABLE b (x)",
        "CREATE TABLE a (x);\n-- Down here is the second table\nCREATE TABLE b (x)",
        "-- Down\nDROP TABLE b;\n-- Up\nCREATE TABLE a (x); CREATE TABLE b (x)",
        "CREATE TABLE a (x); CREATE TABLE b (x)\r\n-- migrate:down\r\nDROP TABLE b",
    ] {
        assert_eq!(tables(&migrated(&[text])), ["a", "b"], "{text}");
    }
}

#[test]
fn a_down_section_is_no_part_of_the_checksum_and_a_step_is() {
    let connection = migrated(&[&format!("{CREATE}\n-- Down\nDROP TABLE prices;")]);
    apply(&connection, &[CREATE]).unwrap();
    let with_step = format!("{CREATE}\n-- resq: step fill");
    assert_refused(apply(&connection, &[&with_step]), &["edited"]);
    let misplaced = "CREATE TABLE a (\n-- resq: step fill\nx)";
    assert_refused(
        apply(&connection, &[CREATE, misplaced]),
        &["line 2", "between two statements"],
    );
}

#[test]
fn each_file_continues_from_its_own_user_version() {
    let migrations = numbered(&[CREATE, MULTIPLY]);
    let policy = Policy {
        baseline_from_user_version: true,
        ..Policy::default()
    };
    for state in [
        "PRAGMA user_version = 1",
        &format!("{MULTIPLY} PRAGMA user_version = 2"),
    ] {
        let connection = priced(state);
        assert_refused(
            open(&connection, &migrations),
            &["`.baseline_from_user_version()`"],
        );
        migrate::apply(&connection, &migrations, &policy).unwrap();
        assert_eq!(column(&connection, "SELECT cents FROM prices"), ["500"]);
        assert_eq!(history(&connection)[0], "1 user_version");
    }
    let newer = priced("PRAGMA user_version = 3");
    assert_refused(
        migrate::apply(&newer, &migrations, &policy),
        &["is 3", "newer version"],
    );
    let other = existing("CREATE TABLE other (x); PRAGMA user_version = 1");
    assert_refused(
        migrate::apply(&other, &migrations, &policy),
        &["no table `prices`"],
    );
}

#[test]
fn one_error_names_every_setting_that_is_needed() {
    let connection = crate::memory();
    let had = [
        ("1_a.sql", "SELECT 1"),
        ("3_c.sql", "SELECT 3"),
        ("4_d.sql", ""),
    ];
    open(&connection, &files(&had)).unwrap();
    let has = files(&[
        ("1_a.sql", "SELECT 10"),
        ("2_b.sql", ""),
        ("3_c.sql", "SELECT 30"),
    ]);
    let methods = [
        "allow_unknown()",
        "accept_edit(1, ",
        "allow_out_of_order()",
        "accept_edit(3, ",
    ];
    assert_refused(open(&connection, &has), &methods);
    let policy = Policy {
        is_command: true,
        ..Policy::default()
    };
    let options = [
        "`--allow-unknown`",
        "`--accept-edit 1:",
        "`--allow-out-of-order`",
    ];
    assert_refused(Plan::read(&connection, &has, &policy), &options);
}

#[test]
fn the_error_for_a_database_without_history_names_the_baseline_that_fits() {
    let texts = [
        CREATE,
        "ALTER TABLE prices ADD name",
        "CREATE TABLE tags (x)",
    ];
    let connection = priced("ALTER TABLE prices ADD name");
    assert_refused(apply(&connection, &texts), &["call `.baseline(2)`"]);
}
