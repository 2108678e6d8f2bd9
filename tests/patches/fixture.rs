//! A database that is large enough for patches to pay, and checks of what a write costs a stream.

use std::fmt::Debug;

use resq::{Builder, Database, Live, Maintenance, Subscription, sql};

const FILL: &str = "
    CREATE INDEX sales_customer ON sales (customer);
    CREATE INDEX customers_region ON customers (region);
    CREATE INDEX customers_boss ON customers (boss);
    CREATE INDEX notes_sale ON notes (sale);
    CREATE TEMP VIEW n AS WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 6000) SELECT i FROM n;
    INSERT INTO regions SELECT i, 'region ' || i FROM n LIMIT 500;
    INSERT INTO customers (id, region, name, email, vip, boss)
        SELECT i, i % 500 + 1, 'name ' || i, i || '@example.com', i % 2, i / 2 + 1 FROM n LIMIT 3000;
    INSERT INTO sales (id, customer, amount, price, status, day, doc)
        SELECT i, i % 3000 + 1, i % 100, i * 0.01, iif(i % 2, 'paid', 'open'), date(2460000 + i % 7), json_object('k', i % 5) FROM n;
    INSERT INTO notes SELECT i * 2, 'note ' || i, i % 5 FROM n LIMIT 2990;
    INSERT INTO tags SELECT i, 'tag ' || (i % 9), i % 4 FROM n;
    DROP VIEW n;
";

pub fn open() -> Database {
    open_with(Database::builder())
}

pub fn open_with(builder: Builder) -> Database {
    let db = builder.open_temporary().wait().unwrap();
    db.execute_script(format!("{}{FILL}", crate::SCHEMA))
        .wait()
        .unwrap();
    db
}

pub fn write(db: &Database, text: &str) {
    sql(text).execute(db).wait().unwrap();
}

/// A stream that has had its first item.
pub fn follow<L: Live>(db: &Database, live: L) -> Subscription<L::Item> {
    let mut subscription = db.subscribe(live);
    let _ = subscription.blocking_next().unwrap();
    subscription
}

/// Makes a write that changes the stream's result. Returns the new item, and how many whole runs
/// that took.
#[track_caller]
pub fn after<V>(db: &Database, subscription: &mut Subscription<V>, text: &str) -> (V, u64)
where
    V: Clone + PartialEq + Debug + Send + Sync + 'static,
{
    let (before, runs) = (subscription.latest().unwrap().ok(), db.stats().stream_runs);
    write(db, text);
    let item = subscription.fresh().wait().unwrap();
    assert_ne!(Some(&item), before.as_ref(), "{text}");
    (item, db.stats().stream_runs - runs)
}

/// The same, for a write that must be patched in.
#[track_caller]
pub fn patched<V>(db: &Database, subscription: &mut Subscription<V>, text: &str) -> V
where
    V: Clone + PartialEq + Debug + Send + Sync + 'static,
{
    let patches = db.stats().stream_patches;
    let (item, runs) = after(db, subscription, text);
    assert_eq!(
        runs,
        0,
        "{text}: {:?}",
        subscription.watching().unwrap().maintenance
    );
    assert!(db.stats().stream_patches > patches);
    item
}

/// What `watching` says of its maintenance, as text.
pub fn status<V: Clone + 'static>(subscription: &Subscription<V>) -> String {
    match subscription.watching().unwrap().maintenance {
        Maintenance::Patched { exceptions, .. } => format!("patched {}", exceptions.join("; ")),
        Maintenance::RunsAgain { reason, .. } => reason,
        _ => "cheap".to_owned(),
    }
}
