//! The feed of committed row changes: exact, in order, and never silent.

use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use resq::{Database, ErrorKind, RowChange, RowChanges, Value, sql};

use crate::fixture::{Fixture, next, wait};
use crate::races::seen;

fn follow(db: &Database, tables: &[&str]) -> RowChanges {
    wait(db.row_changes(tables)).unwrap()
}

fn waiting(feed: &mut RowChanges) -> Vec<Vec<RowChange>> {
    let take = || match pin!(feed.next()).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(commit) => commit,
        Poll::Pending => None,
    };
    std::iter::from_fn(take).collect()
}

fn describe(commit: &[RowChange]) -> String {
    let one = |change: &RowChange| {
        let (sign, key) = match change {
            RowChange::Inserted { key, .. } => ('+', &key[..]),
            RowChange::Updated { key, .. } => ('~', &key[..]),
            RowChange::Deleted { key, .. } => ('-', &key[..]),
            RowChange::ReadAgain { .. } => ('?', &[][..]),
        };
        let key = serde_json::to_string(key)
            .unwrap()
            .replace(['"', '[', ']'], "");
        format!("{sign}{}({key})", change.table())
    };
    commit.iter().map(one).collect::<Vec<_>>().join(" ")
}

/// The commits that are waiting, as text.
fn told(feed: &mut RowChanges) -> Vec<String> {
    waiting(feed)
        .iter()
        .map(|commit| describe(commit))
        .collect()
}

#[test]
fn each_commit_is_one_item_with_its_changes_in_order() {
    let db = Fixture::new();
    db.write("INSERT INTO inbox (id) VALUES (8)");
    let (mut feed, mut other) = (
        follow(&db, &["inbox", "Settings", "rooms"]),
        follow(&db, &["rooms"]),
    );
    db.write("UPDATE teams SET name = 'unfollowed'");
    db.script(
        "BEGIN; INSERT INTO inbox (id) VALUES (3); UPDATE settings SET value = 5 WHERE owner = 1;
         DELETE FROM inbox WHERE id = 3; COMMIT",
    );
    db.write("UPDATE inbox SET id = 9 WHERE id = 8");
    db.write("DELETE FROM rooms");
    let expected = [
        "+inbox(3) ~Settings(theme) -inbox(3)",
        "-inbox(8) +inbox(9)",
        "-rooms(1) -rooms(2)",
    ];
    assert_eq!(told(&mut feed), expected);
    assert_eq!(told(&mut other), expected[2..]);
}

#[test]
fn nothing_comes_from_work_that_was_rolled_back() {
    let db = Fixture::new();
    let mut feed = follow(&db, &["inbox"]);
    let insert = |rows: &str| sql(format!("INSERT {rows}"));
    let mut tx = wait(db.begin()).unwrap();
    wait(insert("INTO inbox (id) VALUES (3)").execute(&mut tx)).unwrap();
    wait(tx.rollback()).unwrap();

    let mut tx = wait(db.begin()).unwrap();
    wait(insert("INTO inbox (id) VALUES (4)").execute(&mut tx)).unwrap();
    wait(insert("INTO inbox (id) VALUES (5), (1)").execute(&mut tx)).unwrap_err();
    wait(insert("OR FAIL INTO inbox (id) VALUES (6), (1)").execute(&mut tx)).unwrap_err();
    let mut nested = wait(tx.begin()).unwrap();
    wait(sql("DELETE FROM inbox").execute(&mut nested)).unwrap();
    drop(nested);
    assert!(told(&mut feed).is_empty());
    wait(tx.commit()).unwrap();
    assert_eq!(told(&mut feed), ["+inbox(4) +inbox(6)"]);
}

#[test]
fn upserts_cascades_triggers_and_the_victims_of_replace_are_told() {
    let db = Fixture::new();
    let mut feed = follow(&db, &["users", "messages", "inbox"]);
    for (write, expected) in [
        (
            "INSERT INTO inbox (id) VALUES (1) ON CONFLICT DO UPDATE SET owner = 3",
            "~inbox(1)",
        ),
        (
            "INSERT OR IGNORE INTO inbox (id) VALUES (1), (3)",
            "+inbox(3)",
        ),
        ("REPLACE INTO inbox (id) VALUES (2)", "~inbox(2)"),
        (
            "INSERT INTO purges VALUES ('all')",
            "-inbox(1) -inbox(2) -inbox(3)",
        ),
        (
            "REPLACE INTO users (id, name, handle) VALUES (7, 'Cy', 'CY')",
            "-users(3) -messages(4) +users(7)",
        ),
    ] {
        db.write(write);
        assert_eq!(told(&mut feed), [expected], "{write}");
    }
}

#[test]
fn another_writer_and_a_change_of_schema_say_to_read_again() {
    let db = Fixture::new();
    let mut feed = follow(&db, &["outbox"]);
    db.foreign()
        .execute_batch("INSERT INTO outbox (id) VALUES (1)")
        .unwrap();
    assert_eq!(describe(&wait(feed.next()).unwrap()), "?outbox()");
    db.write("DROP TABLE outbox");
    db.write("CREATE TABLE outbox (a, b, PRIMARY KEY (b, a))");
    db.write("INSERT INTO outbox VALUES (1, 'x')");
    db.write("INSERT INTO outbox VALUES (NULL, 'y')");
    assert_eq!(
        told(&mut feed),
        ["?outbox()", "?outbox()", "+outbox(x,1)", "?outbox()"]
    );
}

#[test]
fn a_table_that_another_writer_redefines_can_still_be_written() {
    let db = Fixture::new();
    let mut feed = follow(&db, &["outbox"]);
    for change in [
        "DROP TABLE outbox",
        "CREATE TABLE outbox (code TEXT PRIMARY KEY)",
    ] {
        db.foreign().execute_batch(change).unwrap();
        assert_eq!(describe(&wait(feed.next()).unwrap()), "?outbox()");
    }
    db.write("INSERT INTO outbox VALUES ('a')");
    assert_eq!(told(&mut feed), ["+outbox(a)"]);
}

#[test]
fn a_read_only_database_hears_of_its_writer_and_so_does_one_that_closes() {
    let owner = Fixture::without_polling();
    let reader = wait(Database::builder().read_only(true).open(owner.path())).unwrap();
    let (mut own, mut remote) = (follow(&owner, &["inbox"]), follow(&reader, &["inbox"]));
    owner.write("DELETE FROM inbox WHERE id = 1");
    assert_eq!(describe(&wait(remote.next()).unwrap()), "?inbox()");
    owner.foreign().execute_batch("DELETE FROM inbox").unwrap();
    wait(owner.close()).unwrap();
    assert_eq!(told(&mut own), ["-inbox(1)", "?inbox()"]);
    assert!(wait(own.next()).is_none());
}

#[test]
fn a_huge_commit_says_to_read_again() {
    let db = Fixture::new();
    let mut feed = follow(&db, &["outbox"]);
    let insert = |rows: usize| {
        db.write(&format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
             INSERT INTO outbox (owner) SELECT i FROM n"
        ));
    };
    insert(52_000);
    insert(1);
    assert_eq!(told(&mut feed), ["?outbox()", "+outbox(52001)"]);
    insert(10_000);
    assert_eq!(waiting(&mut feed)[0].len(), 10_000);
}

#[test]
fn only_ordinary_tables_can_be_followed() {
    let db = Fixture::new();
    for name in [
        "nowhere",
        "names",
        "notes",
        "sqlite_sequence",
        "inbox\"; --",
    ] {
        let error = wait(db.row_changes(["inbox", name])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misuse);
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn a_feed_changes_nothing_for_writes_or_streams_and_its_triggers_go_with_it() {
    let db = Fixture::without_polling();
    let (feed, mut seen) = (follow(&db, &["messages"]), seen(&db));
    assert_eq!(next(&mut seen), 0);
    let done = wait(sql("INSERT INTO messages (room) VALUES (9)").execute(&*db)).unwrap();
    assert_eq!((done.rows_affected, done.last_insert_rowid), (1, Some(5)));
    assert_eq!(
        (wait(seen.fresh()).unwrap(), db.stats().stream_runs),
        (0, 1)
    );
    drop(feed);
    db.write("UPDATE messages SET seen = 1");
    assert_eq!(next(&mut seen), 1);
    let count = "SELECT count(*) FROM sqlite_temp_schema WHERE tbl_name = 'messages'";
    let triggers =
        db.with_connection(move |raw| raw.query_one(count, [], |row| row.get::<_, i64>(0)));
    assert_eq!(wait(triggers).unwrap(), 0);
}

/// Each has the columns `k`, `u`, `v` and `stamp`, and is given with the SQL of its key.
const DEFINITIONS: [(&str, &str); 6] = [
    ("(k INTEGER PRIMARY KEY, u UNIQUE, v, stamp)", "k"),
    ("(k, u NOT NULL DEFAULT 1 UNIQUE, v, stamp)", "rowid"),
    (
        "(k TEXT COLLATE NOCASE PRIMARY KEY, u, v, stamp, UNIQUE (u, v) ON CONFLICT REPLACE)",
        "k",
    ),
    ("(k, u, v, stamp, PRIMARY KEY (v, k)) WITHOUT ROWID", "v, k"),
    (
        r#"(k INTEGER PRIMARY KEY, u, v, stamp); CREATE UNIQUE INDEX i ON "new" (u) WHERE "new".v <> 1.0 -- c"#,
        "k",
    ),
    (
        r#"(k INTEGER PRIMARY KEY, u, v, stamp, g AS (v || 'x'));
           CREATE UNIQUE INDEX "i(" ON "new" (coalesce(lower(u), ',') DESC, g) WHERE v >= 1"#,
        "k",
    ),
];

fn random_write(random: &mut fastrand::Rng, stamp: usize) -> String {
    let policy = random
        .choice(["", "OR REPLACE", "OR REPLACE", "OR IGNORE", "OR FAIL"])
        .unwrap();
    let upsert = random
        .choice([
            "",
            "",
            &*format!("ON CONFLICT DO UPDATE SET stamp = {stamp}"),
        ])
        .unwrap()
        .to_owned();
    let (kind, column) = (random.u8(..9), random.choice(["k", "u", "v"]).unwrap());
    let mut value = || random.choice(["1", "2", "3", "4", "'a'", "'A'"]).unwrap();
    match kind {
        0..=2 => {
            let rows = [(); 2].map(|()| {
                format!(
                    "({}, nullif({}, 4), {}, {stamp})",
                    value(),
                    value(),
                    value()
                )
            });
            format!(
                "INSERT {policy} INTO main.new (k, u, v, stamp) VALUES {} {upsert}",
                rows.join(", ")
            )
        }
        3..=5 => format!(
            "UPDATE {policy} main.new SET {column} = {}, stamp = {stamp} WHERE v <= {}",
            value(),
            value()
        ),
        6 => format!("DELETE FROM main.new WHERE {column} = {}", value()),
        7 => "SAVEPOINT s".into(),
        _ => "ROLLBACK TO s".into(),
    }
}

#[test]
fn a_copy_kept_by_the_feed_equals_the_table_after_every_commit() {
    for (seed, (definition, key)) in (0..).zip(DEFINITIONS) {
        let (db, mut random) = (Fixture::without_polling(), fastrand::Rng::with_seed(seed));
        db.script(&format!(r#"CREATE TABLE "new" {definition}"#));
        let mut feed = follow(&db, &["new"]);
        let read = format!("SELECT json_array({key}), json_array(k, u, v, stamp) FROM main.new");
        let (mut copy, mut changes) = (BTreeMap::new(), 0);
        for round in 0..300 {
            let writes: Vec<_> = (0..random.usize(1..6))
                .map(|n| random_write(&mut random, round * 10 + n))
                .collect();
            let end = if random.u8(..6) == 0 {
                "ROLLBACK"
            } else {
                "COMMIT"
            };
            let context = format!("{definition}: {writes:#?} {end}");
            let transaction = db.with_connection(move |raw| {
                raw.execute_batch("BEGIN")?;
                writes.iter().for_each(|write| _ = raw.execute_batch(write));
                raw.execute_batch(end)
            });
            transaction.wait().unwrap();
            let table: BTreeMap<String, String> = sql(&read)
                .fetch_all(&*db)
                .wait()
                .unwrap()
                .into_iter()
                .collect();
            let text = |key: &[Value]| serde_json::to_string(key).unwrap();
            let row = |key: &[Value]| table.get(&text(key)).cloned().unwrap_or_default();
            for change in waiting(&mut feed).concat() {
                let is_possible = match &change {
                    RowChange::Inserted { key, .. } => copy.insert(text(key), row(key)).is_none(),
                    RowChange::Updated { key, .. } => copy.insert(text(key), row(key)).is_some(),
                    RowChange::Deleted { key, .. } => copy.remove(&text(key)).is_some(),
                    RowChange::ReadAgain { .. } => false,
                };
                assert!(is_possible && end == "COMMIT", "{change:?} after {context}");
                changes += 1;
            }
            assert_eq!(copy, table, "{context}");
        }
        assert!(changes > 200, "{definition}: only {changes} changes");
    }
}
