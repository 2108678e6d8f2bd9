//! Temporary databases that are copies of one migrated file.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use resq::rusqlite::functions::FunctionFlags;
use resq::{Builder, Database, sql};

use crate::support::{add_team, assert_intact, builder, database, number, open, teams};

fn migrated(files: &'static [(&str, &str)]) -> Builder {
    Database::builder().migrations(resq::__private::migrations(files, None))
}

#[test]
fn copies_are_whole_and_share_nothing() {
    let (first, second) = (database(), database());
    add_team(&first, "first").wait().unwrap();
    add_team(&second, "second").wait().unwrap();
    let third = database();
    assert_eq!(
        (teams(&first), teams(&third)),
        (vec!["first".into()], vec![])
    );
    assert_intact(&third);
    // Its history is that of a file which had the migrations itself.
    let again = builder().read_only(true).open(third.path());
    again.wait().unwrap();
}

#[test]
fn the_migrations_run_once_for_many_databases() {
    let runs = Arc::new(AtomicI64::new(0));
    for _ in 0..3 {
        let runs = Arc::clone(&runs);
        let builder = migrated(&[("1_once.sql", "CREATE TABLE t (n); SELECT ran();")]);
        let db = open(builder.on_connect(move |connection| {
            let runs = Arc::clone(&runs);
            let count = move |_: &mut resq::rusqlite::functions::Context<'_>| {
                Ok(runs.fetch_add(1, Ordering::Relaxed))
            };
            connection.create_scalar_function("ran", 0, FunctionFlags::SQLITE_UTF8, count)
        }));
        assert_eq!(number(&db, "SELECT count(*) FROM t"), 0);
    }
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

#[test]
fn a_random_value_that_a_migration_stores_is_not_copied() {
    let device = || {
        let script =
            "CREATE TABLE device (id DEFAULT (randomblob(16))); INSERT INTO device DEFAULT VALUES";
        let db = open(migrated(vec![("1_device.sql", script)].leak()));
        sql("SELECT id FROM device")
            .fetch_one::<Vec<u8>>(&db)
            .wait()
            .unwrap()
    };
    assert_ne!(device(), device());
}

#[test]
fn other_settings_give_another_file() {
    let plain = || migrated(&[("1_settings.sql", "CREATE TABLE t (n)")]);
    let page_size = |builder| number(&open(builder), "PRAGMA page_size");
    assert_eq!(page_size(plain()), 4096);
    assert_eq!(page_size(plain().pragma("page_size", 8192)), 8192);
    let setup =
        plain().on_connect(|connection| connection.execute_batch("PRAGMA page_size = 1024"));
    assert_eq!(page_size(setup), 1024);
}
