//! Which streams a commit runs, and which it spares.

use resq::{Precision, Value, sql};

use crate::fixture::{Fixture, wait, wait_until};
use crate::probe::{Follower, Probe, settle};

pub struct Streams {
    pub db: Fixture,
    pub followers: Vec<Follower>,
}

impl Streams {
    pub fn of(probes: impl IntoIterator<Item = Probe>) -> Self {
        let db = Fixture::without_polling();
        let followers = probes.into_iter().map(|probe| probe.follow(&db)).collect();
        Self { db, followers }
    }

    /// Returns how many runs `work` caused, having checked that no stream is stale.
    #[track_caller]
    pub fn runs_of(&mut self, work: impl FnOnce(&Fixture)) -> u64 {
        let updates = |stats: resq::Stats| stats.stream_runs + stats.stream_patches;
        let before = updates(self.db.stats());
        work(&self.db);
        settle(&self.db, &mut self.followers);
        for Follower { probe, last, .. } in &self.followers {
            assert_eq!(*last, probe.fresh(&self.db), "{probe:?}");
        }
        updates(self.db.stats()) - before
    }

    #[track_caller]
    pub fn runs(&mut self, write: &str) -> u64 {
        self.runs_of(|db| db.write(write))
    }

    /// How the first stream follows each table: `table:columns`, or `table:key>joined>joined`.
    pub fn precision(&self) -> Vec<String> {
        let watching = self.followers[0].subscription.watching().unwrap();
        let describe = |table: resq::WatchedTable| match table.precision {
            Precision::Rows {
                column, through, ..
            } => {
                format!(
                    "{}:{}",
                    table.name,
                    [vec![column], through].concat().join(">")
                )
            }
            other => format!("{}:{other:?}", table.name),
        };
        let mut tables: Vec<_> = watching.tables.into_iter().map(describe).collect();
        tables.sort();
        tables
    }
}

pub fn rooms() -> Streams {
    Streams::of((1..=10).map(|room| {
        checked!(
            "SELECT u.name || m.body FROM messages m JOIN users u ON u.id = m.author
             WHERE m.room = ? ORDER BY m.id DESC LIMIT 20",
            room
        )
    }))
}

pub fn owners() -> Streams {
    Streams::of((1..=10).map(|owner| checked!("SELECT body FROM inbox WHERE owner = ?", owner)))
}

#[test]
fn a_write_to_an_unread_column_or_table_runs_nothing() {
    let text = "SELECT name FROM users";
    let mut streams = Streams::of([checked!("SELECT name FROM users"), Probe::run_time(text)]);
    assert_eq!(streams.runs("UPDATE users SET bio = 'new'"), 0);
    assert_eq!(streams.db.stats().stream_skips, 2);
    assert_eq!(streams.runs("DELETE FROM inbox"), 0);
    assert_eq!(streams.runs("INSERT INTO notes VALUES ('owl')"), 0);
    assert_eq!(streams.runs("INSERT INTO tickets (code) VALUES (2)"), 0);
    assert_eq!(
        streams.runs("UPDATE users SET name = 'Eve' WHERE id = 99"),
        0
    );
    assert_eq!(
        streams.runs("UPDATE users SET name = 'Eve' WHERE id = 1"),
        2
    );

    let watching = streams.followers[1].subscription.watching().unwrap();
    assert!(!watching.every_commit);
    assert_eq!(watching.tables[0].columns, ["name"]);
    assert_eq!(streams.precision(), ["users:Columns"]);
}

#[test]
fn a_rollback_runs_nothing() {
    let mut streams = owners();
    let roll_back = |db: &Fixture| {
        wait(wait(db.begin()).unwrap().commit()).unwrap();
        let mut tx = wait(db.begin()).unwrap();
        wait(sql("UPDATE inbox SET body = 'new'").execute(&mut tx)).unwrap();
        wait(tx.rollback()).unwrap();
    };
    assert_eq!(streams.runs_of(roll_back), 0);
}

#[test]
fn equal_queries_share_a_run() {
    let name = |id: i64| checked!("SELECT name FROM users WHERE id = ?", id);
    let elsewhere = checked!("SELECT name FROM users WHERE id = ?", 1);
    let mut streams = Streams::of([name(1), name(1), elsewhere, name(2)]);
    let stats = streams.db.stats();
    assert_eq!((stats.streams, stats.stream_runs), (2, 2));
    assert_eq!(streams.runs("UPDATE users SET name = 'Eve'"), 2);
}

#[test]
fn an_unchanged_result_is_not_emitted() {
    let mut streams = Streams::of([checked!("SELECT name FROM users WHERE id = 1")]);
    assert_eq!(streams.runs("UPDATE users SET name = name"), 1);
    assert_eq!(streams.db.stats().stream_emissions, 1);
}

#[test]
fn a_commit_runs_only_the_streams_of_its_old_and_new_keys() {
    let mut streams = owners();
    assert_eq!(streams.precision(), ["inbox:owner"]);
    assert_eq!(streams.runs("INSERT INTO inbox VALUES (3, 5, 'new')"), 1);
    assert_eq!(streams.db.stats().stream_skips, 9);
    assert_eq!(streams.runs("UPDATE inbox SET body = 'b' WHERE id = 3"), 1);
    assert_eq!(streams.runs("UPDATE inbox SET owner = 6 WHERE id = 3"), 2);
    assert_eq!(streams.runs("DELETE FROM inbox WHERE id = 3"), 1);
    assert_eq!(streams.runs("INSERT INTO inbox VALUES (3, 77, 'new')"), 0);
    assert_eq!(streams.runs("INSERT INTO inbox VALUES (4, NULL, 'new')"), 0);
    assert_eq!(streams.runs("INSERT INTO letters VALUES (5, 'new')"), 1);
    assert_eq!(
        streams.runs("UPDATE inbox SET body = replace(body, 'e', 'a') WHERE id = 1"),
        1
    );
}

#[test]
fn filters_hold_for_primary_keys_aggregates_and_generated_keys() {
    let mut streams = Streams::of((1..=3).flat_map(|key| {
        [
            checked!("SELECT name FROM users WHERE id = ?", key),
            checked!("SELECT sum(seen) FROM messages WHERE room = ?", key),
            checked!("SELECT id FROM items WHERE band = ?", key),
        ]
    }));
    assert_eq!(
        streams.runs("UPDATE users SET name = 'Eve' WHERE id = 2"),
        1
    );
    assert_eq!(streams.runs("UPDATE messages SET seen = 1 WHERE id = 4"), 1);
    assert_eq!(streams.runs("UPDATE items SET price = 30 WHERE id = 1"), 2);
}

#[test]
fn a_list_waits_on_each_of_its_keys() {
    let of = |ids: &[i64]| checked!("SELECT body FROM inbox WHERE owner IN (?)", ids);
    let literal = checked!("SELECT body FROM inbox WHERE owner IN (3, 4)");
    let mut streams = Streams::of([of(&[1, 2]), of(&[2, 3]), of(&[]), literal]);
    for (owner, runs) in [(1, 1), (2, 2), (3, 2), (4, 1), (5, 0)] {
        let insert = format!("INSERT INTO inbox (owner, body) VALUES ({owner}, 'new')");
        assert_eq!(streams.runs(&insert), runs, "{insert}");
    }
}

#[test]
fn keys_compare_with_their_column_s_affinity_and_collation() {
    let cases = [
        (
            checked!("SELECT id FROM cells WHERE whole = '7'"),
            "whole",
            "7.0",
            "8",
        ),
        (
            checked!("SELECT id FROM cells WHERE whole = ?", 7),
            "whole",
            "' 7'",
            "'7x'",
        ),
        (
            checked!("SELECT id FROM cells WHERE fraction = 2"),
            "fraction",
            "'2.0'",
            "2.5",
        ),
        (
            checked!("SELECT id FROM cells WHERE fraction = ?", 2.5),
            "fraction",
            "'2.5'",
            "2",
        ),
        (
            checked!("SELECT id FROM cells WHERE word = 7"),
            "word",
            "'7'",
            "'07'",
        ),
        (
            checked!("SELECT id FROM cells WHERE word = ?", "a"),
            "word",
            "'a'",
            "'A'",
        ),
        (
            checked!("SELECT id FROM cells WHERE folded = ?", "Ab"),
            "folded",
            "'aB'",
            "'ab '",
        ),
        (
            checked!("SELECT id FROM cells WHERE padded = ?", "a "),
            "padded",
            "'a   '",
            "'A'",
        ),
        (
            checked!("SELECT id FROM cells WHERE loose = 7"),
            "loose",
            "7.0",
            "'7'",
        ),
        (
            checked!("SELECT id FROM cells WHERE loose = 'a'"),
            "loose",
            "'a'",
            "x'61'",
        ),
    ];
    for (probe, column, equal, unequal) in cases {
        let mut streams = Streams::of([probe]);
        let insert = |value| format!("INSERT INTO cells ({column}) VALUES ({value})");
        assert_eq!(streams.runs(&insert(unequal)), 0, "{column} {unequal}");
        assert_eq!(streams.runs(&insert(equal)), 1, "{column} {equal}");
        assert_eq!(
            streams.followers[0].last,
            Some(vec![Value::Integer(2)].into())
        );
        assert_eq!(streams.runs("DELETE FROM cells WHERE id = 2"), 1);
    }
}

#[test]
fn a_comparison_that_the_key_cannot_express_falls_back() {
    let mut streams = Streams::of([
        checked!("SELECT id FROM cells WHERE word = 'a' COLLATE NOCASE"),
        checked!("SELECT id FROM cells WHERE whole = '7.0'"),
        checked!("SELECT id FROM cells WHERE word = 1.5"),
    ]);
    assert_eq!(
        streams.runs("INSERT INTO cells (word, whole) VALUES ('A', 7), ('1.5', 0)"),
        3
    );
}

#[test]
fn filters_reach_through_joins() {
    let mut streams = rooms();
    assert_eq!(streams.precision(), ["messages:room", "users:id>messages"]);
    assert_eq!(
        streams.runs("INSERT INTO messages VALUES (5, 7, 1, 'new', 0)"),
        1
    );
    assert_eq!(
        streams.runs("UPDATE users SET name = 'Eve' WHERE id = 2"),
        2
    );
    assert_eq!(
        streams.runs("UPDATE users SET name = 'Fay' WHERE id = 3"),
        1
    );
    assert_eq!(streams.runs("INSERT INTO users (name) VALUES ('Gus')"), 0);
    assert_eq!(streams.runs("DELETE FROM users WHERE id = 1"), 2);
}

#[test]
fn a_filter_that_is_not_provably_safe_falls_back_to_columns() {
    let probes = [
        checked!("SELECT body FROM inbox WHERE owner = 1 OR body LIKE 'new'"),
        checked!("SELECT b.body FROM inbox a JOIN inbox b ON b.id > a.id WHERE a.owner = 1"),
        checked!("SELECT i.body FROM inbox i LEFT JOIN teams t ON i.owner = 1 AND t.id = 1"),
        checked!("SELECT n FROM (SELECT owner, count(*) OVER () AS n FROM inbox) WHERE owner = 1"),
        checked!("SELECT id FROM (SELECT * FROM inbox ORDER BY id DESC LIMIT 2) WHERE owner = 1"),
        Probe::run_time("SELECT body FROM inbox WHERE owner = 1"),
    ];
    for probe in probes {
        let mut streams = Streams::of([probe]);
        let inbox = &streams.precision()[0];
        assert!(
            matches!(&**inbox, "inbox:Columns" | "inbox:Table"),
            "{inbox}"
        );
        assert_eq!(streams.runs("INSERT INTO inbox VALUES (3, 9, 'new')"), 1);
    }
}

#[test]
fn an_optional_filter_is_followed_with_and_without_its_value() {
    let of = |owner: Option<i64>| {
        checked!(
            "SELECT body FROM inbox WHERE {owner = :owner}",
            owner = owner
        )
    };
    let mut streams = Streams::of([of(None), of(Some(1))]);
    assert_eq!(streams.runs("INSERT INTO inbox VALUES (3, 9, 'new')"), 1);
    assert_eq!(streams.runs("INSERT INTO inbox VALUES (4, 1, 'new')"), 2);
}

#[test]
fn writes_that_hide_rows_run_every_stream_of_their_table_and_no_other() {
    let mut streams = owners();
    let unrelated = checked!("SELECT name FROM users").follow(&streams.db);
    streams.followers.push(unrelated);
    assert_eq!(streams.runs("REPLACE INTO inbox VALUES (3, 3, 'new')"), 1);
    assert_eq!(streams.runs("UPDATE inbox SET id = 4 WHERE id = 3"), 10);
    assert_eq!(streams.runs("DELETE FROM inbox"), 10);
}

#[test]
fn a_table_without_rowid_is_followed_by_key() {
    let of = |name| checked!("SELECT value FROM settings WHERE name = ?", name);
    let mut streams = Streams::of([of("theme"), of("zoom")]);
    assert_eq!(streams.precision(), ["settings:name"]);
    assert_eq!(streams.runs("UPDATE settings SET owner = 5"), 0);
    assert_eq!(
        streams.runs("UPDATE settings SET value = 5 WHERE name = 'zoom'"),
        1
    );
}

#[test]
fn a_very_large_commit_falls_back_and_the_next_is_precise_again() {
    let mut streams = owners();
    let insert = |rows| {
        format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
             INSERT INTO inbox (owner) SELECT iif(i = {rows}, 5, 77) FROM n"
        )
    };
    assert_eq!(streams.runs(&insert(4096)), 1);
    assert_eq!(streams.runs(&insert(4097)), 10);
    assert_eq!(streams.runs(&insert(1)), 1);
}

#[test]
fn precision_returns_after_a_change_of_schema() {
    let mut streams = owners();
    assert_eq!(
        streams.runs("CREATE INDEX inbox_by_owner ON inbox (owner)"),
        10
    );
    assert_eq!(streams.runs("INSERT INTO inbox VALUES (3, 5, 'new')"), 1);
    // The filter was proved for another definition of the table.
    streams.runs("ALTER TABLE inbox ADD COLUMN extra");
    assert_eq!(streams.precision(), ["inbox:Columns"]);
}

#[test]
fn dropping_the_last_subscriber_frees_the_stream_and_its_rows() {
    use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
    static ALIVE: AtomicIsize = AtomicIsize::new(0);
    #[derive(PartialEq)]
    struct Counted(i64);
    impl resq::SqlType for Counted {
        type Stored = i64;
    }
    impl resq::Decode for Counted {
        fn decode(value: resq::ValueRef<'_>) -> Result<Self, resq::BoxError> {
            ALIVE.fetch_add(1, SeqCst);
            i64::decode(value).map(Self)
        }
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            ALIVE.fetch_sub(1, SeqCst);
        }
    }

    let mut streams = Streams::of([checked!("SELECT name FROM teams")]);
    let subscribe = || sql("SELECT id FROM users").subscribe::<(Counted,)>(&streams.db);
    let (first, mut second) = (subscribe(), subscribe());
    wait(second.next()).unwrap().unwrap();
    drop(first);
    assert_eq!((streams.db.stats().streams, ALIVE.load(SeqCst)), (2, 3));
    drop(second);
    assert_eq!(streams.db.stats().streams, 1);
    wait_until(|| ALIVE.load(SeqCst) == 0);
    assert_eq!(streams.runs("INSERT INTO users (name) VALUES ('Eve')"), 0);
    assert_eq!(streams.db.stats().stream_skips, 0);
}
