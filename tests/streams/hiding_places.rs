//! Reads and writes that SQLite's authorizer and hooks do not report, or report in part.
//!
//! Each case is a query and writes that each change its result. It runs as `stream!`, as a stream
//! of run-time SQL, and through `fetch_cached`.

use Write::*;
use resq::{Database, sql};

use crate::fixture::{Fixture, wait};
use crate::probe::{Follower, Outcome, Probe, settle};

#[derive(Debug, Clone, Copy)]
enum Write {
    One(&'static str),
    /// It fails, but leaves a change behind.
    Failing(&'static str),
    Returning(&'static str),
    Batch(&'static [&'static str]),
    /// In one transaction: the first is kept, the second is undone, the third is in a savepoint.
    Nested([&'static str; 3]),
    Script(&'static str),
    Raw(&'static str),
    Foreign(&'static str),
    /// It need not change the result.
    Setup(&'static str),
}

impl Write {
    fn run(self, db: &Fixture) -> resq::Result<()> {
        match self {
            One(text) | Setup(text) => db.write(text),
            Failing(text) => _ = wait(sql(text).execute(&**db)).unwrap_err(),
            Returning(text) => _ = wait(sql(text).fetch_one::<i64>(&**db))?,
            Batch(texts) => _ = wait(db.batch(texts.iter().map(sql)))?,
            Nested([kept, undone, nested]) => wait(async {
                let mut tx = db.begin().await?;
                sql(kept).execute(&mut tx).await?;
                let mut inner = tx.begin().await?;
                sql(undone).execute(&mut inner).await?;
                inner.rollback().await?;
                let mut inner = tx.begin().await?;
                sql(nested).execute(&mut inner).await?;
                inner.commit().await?;
                tx.commit().await
            })?,
            Script(text) => db.script(text),
            Raw(text) => wait(db.with_connection(move |raw| raw.execute_batch(text)))?,
            Foreign(text) => db.foreign().execute_batch(text).unwrap(),
        }
        Ok(())
    }

    /// Returns the new result.
    fn change(self, db: &Fixture, probe: &Probe) -> Outcome {
        let before = probe.fresh(db);
        self.run(db).unwrap();
        let after = probe.fresh(db);
        let is_idle = before == after && !matches!(self, Setup(_));
        assert!(!is_idle, "{self:?} leaves {after:?}, so it tests nothing");
        after
    }
}

/// The probes share a database, but the cache has its own, or streams would answer for it.
fn check(open: fn() -> Fixture, probes: &[Probe], writes: &[Write]) {
    let db = open();
    let mut followers: Vec<_> = probes.iter().map(|probe| probe.follow(&db)).collect();
    assert!(followers[0].last.is_some(), "{:?} fails", probes[0]);
    for write in writes {
        let expected = write.change(&db, &probes[0]);
        for follower in &mut followers {
            assert_eq!(follower.probe.cached(&db), expected, "after {write:?}");
            follower.reach(&expected);
        }
        settle(&db, &mut followers);
    }
    let follows_every_commit =
        |follower: &Follower| follower.subscription.watching().unwrap().every_commit;
    let can_be_kept = !followers.iter().any(follows_every_commit);

    let db = open();
    for write in writes {
        probes.iter().for_each(|probe| _ = probe.warm(&db));
        let expected = write.change(&db, &probes[0]);
        for probe in probes {
            assert_eq!(probe.cached(&db), expected, "{probe:?} after {write:?}");
        }
    }
    assert_eq!(probes.iter().all(|probe| probe.warm(&db)), can_be_kept);
}

macro_rules! cases {
    ($($name:ident: $sql:tt => $writes:tt;)*) => {$(
        #[test]
        fn $name() {
            check(Fixture::new, &[checked!($sql), Probe::run_time($sql)], &$writes);
        }
    )*};
}

/// The macros know no attached file.
macro_rules! attached_cases {
    ($($name:ident: $sql:tt => $writes:tt;)*) => {$(
        #[test]
        fn $name() {
            check(|| Fixture::attached(Database::builder()), &[Probe::run_time($sql)], &$writes);
        }
    )*};
}

// Dependencies that hide.
cases! {
    the_columns_of_a_using_join: "SELECT seen FROM messages JOIN rooms USING (room)" => [
        One("UPDATE rooms SET room = 9 WHERE topic = 'news'"),
        One("INSERT INTO rooms VALUES (3, 'art')"),
    ];
    a_using_column_of_a_table_that_is_also_read: "SELECT topic FROM rooms JOIN messages USING (room) ORDER BY 1" => [
        One("UPDATE rooms SET room = 3 WHERE topic = 'news'"),
    ];
    a_natural_join_that_is_only_counted: "SELECT count(*) FROM messages NATURAL JOIN rooms" => [
        One("UPDATE rooms SET room = 9 WHERE topic = 'news'"),
        One("UPDATE messages SET room = 9 WHERE id = 4"),
    ];
    a_full_join_by_name: "SELECT room FROM rooms FULL JOIN messages USING (room) ORDER BY 1" => [
        One("UPDATE rooms SET room = 9 WHERE topic = 'news'"),
    ];
    a_using_join_inside_a_view: "SELECT topic FROM topics ORDER BY id" => [
        One("UPDATE rooms SET room = 3 WHERE topic = 'news'"),
    ];
    a_virtual_table_joined_by_name: "SELECT owner FROM inbox JOIN boxes USING (id)" => [
        One("INSERT INTO boxes VALUES (2, 0, 1)"),
    ];
    the_table_behind_a_view: "SELECT name FROM names WHERE id = 1" => [
        One("UPDATE users SET name = 'Eve' WHERE id = 1"),
        One("DELETE FROM users WHERE id = 1"),
    ];
    the_input_of_a_virtual_column: "SELECT doubled FROM items WHERE id = 1" => [
        One("UPDATE items SET price = 11 WHERE id = 1"),
    ];
    the_input_of_a_generated_key: "SELECT id FROM items WHERE band = 1" => [
        One("UPDATE items SET price = 30 WHERE id = 1"),
        One("UPDATE items SET price = 12 WHERE id = 2"),
    ];
    rows_that_are_only_counted: "SELECT count(*) FROM inbox" => [
        One("INSERT INTO inbox (owner) VALUES (1)"),
        One("DELETE FROM inbox WHERE id = 1"),
    ];
    rows_that_need_only_exist: "SELECT EXISTS (SELECT 1 FROM outbox)" => [
        One("INSERT INTO outbox (owner) VALUES (1)"),
    ];
    names_in_another_case: "SELECT count(*) + sum(SEEN) FROM MAIN.MESSAGES WHERE Room = 1" => [
        One("UPDATE Messages SET Seen = 5 WHERE id = 1"),
        One("INSERT INTO \"MESSAGES\" (ROOM) VALUES (1)"),
    ];
    a_counted_table_in_another_case: "SELECT count(*) FROM INBOX" => [
        One("INSERT INTO Inbox (owner) VALUES (1)"),
    ];
    a_table_behind_a_cte_of_its_name: "WITH inbox AS (SELECT * FROM main.outbox) SELECT count(*) FROM inbox" => [
        One("INSERT INTO outbox (owner) VALUES (1)"),
    ];
    an_unread_column_that_orders_an_index: "SELECT id FROM items WHERE shelf = 1 LIMIT 1" => [
        One("UPDATE items SET weight = 3 WHERE id = 1"),
    ];
    an_unread_column_in_an_indexed_expression: "SELECT id FROM items WHERE label = 'a' LIMIT 1" => [
        One("UPDATE items SET size = 3 WHERE id = 2"),
    ];
    the_rowid_under_its_other_names: "SELECT oid FROM rooms" => [
        One("UPDATE rooms SET _rowid_ = 7 WHERE room = 1"),
    ];
    a_subquery: "SELECT name FROM users WHERE id IN (SELECT author FROM messages WHERE room = 3)" => [
        One("UPDATE messages SET author = 1 WHERE id = 4"),
        One("UPDATE users SET name = 'Eve' WHERE id = 1"),
    ];
    full_text_search: "SELECT body FROM notes WHERE notes MATCH 'fox' ORDER BY rank" => [
        One("INSERT INTO notes VALUES ('grey fox')"),
        One("UPDATE notes SET body = 'red hen' WHERE rowid = 1"),
        Batch(&["INSERT INTO notes VALUES ('fox')", "INSERT INTO notes VALUES ('a fox too')"]),
        One("DELETE FROM notes"),
    ];
    full_text_search_of_version_4: "SELECT body FROM old_notes WHERE old_notes MATCH 'fox'" => [
        One("INSERT INTO old_notes VALUES ('grey fox')"),
    ];
    a_contentless_index: "SELECT rowid FROM hashes WHERE hashes MATCH 'fox'" => [
        One("INSERT INTO hashes (rowid, body) VALUES (2, 'grey fox')"),
        One("DELETE FROM hashes WHERE rowid = 1"),
        One("INSERT INTO hashes (hashes) VALUES ('delete-all')"),
    ];
    external_content: "SELECT body FROM page_search WHERE page_search MATCH 'fox'" => [
        One("UPDATE pages SET body = 'red hen'"),
        One("INSERT INTO page_search (page_search) VALUES ('rebuild')"),
    ];
    the_vocabulary_of_an_index: "SELECT term FROM note_words" => [
        One("INSERT INTO notes VALUES ('owl')"),
    ];
    a_shadow_table: "SELECT count(*) FROM notes_docsize" => [
        One("INSERT INTO notes VALUES ('owl')"),
    ];
    an_r_tree: "SELECT id FROM boxes WHERE low <= 5 AND high >= 5" => [
        One("INSERT INTO boxes VALUES (2, 4, 6)"),
        One("UPDATE boxes SET high = 1 WHERE id = 1"),
        One("DELETE FROM boxes"),
    ];
    the_autoincrement_counter: "SELECT seq FROM sqlite_sequence" => [
        One("INSERT INTO tickets (code) VALUES (2)"),
        One("INSERT OR IGNORE INTO tickets (code) VALUES (2)"),
        One("UPDATE sqlite_sequence SET seq = 50"),
    ];
    the_schema_table: "SELECT count(*) FROM sqlite_schema" => [
        One("CREATE TABLE extra (a)"),
        Foreign("DROP TABLE extra"),
    ];
    a_pragma_as_a_table: "SELECT user_version FROM pragma_user_version" => [
        One("PRAGMA user_version = 7"),
    ];
}

// Writes that hide.
cases! {
    a_trigger: "SELECT name FROM users WHERE handle = 'eve'" => [
        One("INSERT INTO signups VALUES ('EVE')"),
    ];
    a_trigger_on_a_view: "SELECT body FROM inbox WHERE owner = 1" => [
        One("INSERT INTO letters VALUES (1, 'again')"),
    ];
    a_cascading_delete: "SELECT id FROM messages WHERE room = 1" => [
        One("DELETE FROM users WHERE id = 1"),
    ];
    a_cascading_update_of_a_key: "SELECT id FROM messages WHERE author = 2" => [
        One("UPDATE users SET id = 9 WHERE id = 2"),
        One("UPDATE users SET id = 2 WHERE id = 3"),
    ];
    a_key_set_to_null_by_a_cascade: "SELECT name FROM users WHERE team = 1" => [
        One("DELETE FROM teams WHERE id = 1"),
    ];
    an_update_of_a_key: "SELECT id FROM messages WHERE room = 1" => [
        One("UPDATE messages SET room = 2 WHERE id = 1"),
        One("UPDATE messages SET room = 1 WHERE id = 4"),
        Batch(&["UPDATE messages SET room = 5 WHERE id = 2", "UPDATE messages SET room = 6 WHERE id = 2"]),
    ];
    an_update_of_a_join_column: "SELECT t.name FROM messages m JOIN users u ON u.id = m.author JOIN teams t ON t.id = u.team WHERE m.room = 3" => [
        One("UPDATE users SET team = 1 WHERE id = 3"),
        One("UPDATE teams SET name = 'pink' WHERE id = 1"),
        Batch(&["UPDATE teams SET name = 'grey' WHERE id = 1", "UPDATE users SET team = 2 WHERE id = 3"]),
        One("DELETE FROM teams WHERE id = 2"),
    ];
    the_victim_of_replace: "SELECT name FROM users WHERE team = 1" => [
        One("REPLACE INTO users (name, handle) VALUES ('Eve', 'ada')"),
        One("UPDATE OR REPLACE users SET handle = 'bea' WHERE id = 3"),
    ];
    the_old_key_of_a_row_replaced_in_place: "SELECT body FROM inbox WHERE owner = 1" => [
        One("INSERT OR REPLACE INTO inbox VALUES (1, 2, 'moved')"),
    ];
    the_victim_of_replace_in_a_trigger: "SELECT name FROM users WHERE team = 1" => [
        One("INSERT INTO claims VALUES ('ada')"),
    ];
    the_victim_of_replace_passed_on_to_a_trigger: "SELECT name FROM users WHERE team = 1" => [
        One("INSERT OR REPLACE INTO signups VALUES ('ada')"),
    ];
    the_victim_of_replace_in_the_definition: "SELECT id FROM seats WHERE owner = 1" => [
        One("INSERT INTO seats (code, owner) VALUES (1, 2)"),
        One("INSERT INTO seats (code, owner) VALUES (5, 1)"),
        One("UPDATE seats SET code = 5 WHERE id = 2"),
    ];
    a_cascade_from_the_victim_of_replace: "SELECT id FROM messages WHERE room = 3" => [
        One("REPLACE INTO users (name, handle) VALUES ('Eve', 'cy')"),
    ];
    an_upsert: "SELECT body FROM inbox WHERE owner = 1" => [
        One("INSERT INTO inbox VALUES (1, 5, '') ON CONFLICT DO UPDATE SET body = 'edited'"),
        One("INSERT INTO inbox VALUES (1, 5, '') ON CONFLICT DO UPDATE SET owner = excluded.owner"),
    ];
    a_changed_rowid: "SELECT body FROM inbox WHERE id = 1" => [
        One("UPDATE inbox SET id = 7 WHERE id = 1"),
        One("UPDATE inbox SET rowid = 1 WHERE id = 2"),
        One("UPDATE inbox SET rowid = 8 WHERE id = 1"),
    ];
    a_table_without_rowid: "SELECT value FROM settings WHERE owner = 1" => [
        One("UPDATE settings SET value = 5"),
        One("INSERT INTO settings VALUES ('font', 1, 3)"),
        One("UPDATE settings SET name = 'width' WHERE name = 'font'"),
        One("DELETE FROM settings WHERE name = 'theme'"),
    ];
    a_delete_of_every_row: "SELECT body FROM inbox WHERE owner = 1" => [One("DELETE FROM inbox")];
    a_delete_of_every_row_in_a_trigger: "SELECT body FROM inbox WHERE owner = 1" => [
        One("INSERT INTO purges VALUES ('spring')"),
    ];
    a_table_copied_whole: "SELECT body FROM outbox WHERE owner = 1" => [
        One("INSERT INTO outbox SELECT * FROM inbox"),
    ];
    rows_kept_by_or_fail: "SELECT body FROM inbox WHERE owner = 1" => [
        Failing("INSERT OR FAIL INTO inbox VALUES (3, 1, 'kept'), (1, 1, 'refused')"),
    ];
    a_write_of_which_one_row_is_fetched: "SELECT body FROM inbox WHERE owner = 2" => [
        Returning("UPDATE inbox SET body = 'edited' RETURNING id"),
    ];
    savepoints: "SELECT body FROM inbox WHERE owner = 1" => [
        Nested(["UPDATE inbox SET owner = 3 WHERE id = 1", "UPDATE inbox SET owner = 1", "DELETE FROM teams"]),
        Nested(["DELETE FROM rooms", "DELETE FROM inbox", "UPDATE inbox SET owner = 1 WHERE id = 2"]),
    ];
    a_script: "SELECT body FROM inbox WHERE owner = 1" => [
        Script("UPDATE inbox SET body = 'a'"),
        Script("BEGIN; UPDATE inbox SET body = 'b'; COMMIT; BEGIN; DELETE FROM inbox; ROLLBACK"),
        Script("SAVEPOINT s; UPDATE inbox SET body = 'c'; RELEASE s"),
    ];
    the_lent_connection: "SELECT body FROM inbox WHERE owner = 1" => [
        Raw("UPDATE inbox SET body = 'a'"),
        Raw("BEGIN; DELETE FROM inbox; COMMIT"),
    ];
    another_connection: "SELECT body FROM inbox WHERE owner = 1" => [
        Foreign("UPDATE inbox SET body = 'a'"),
        One("UPDATE inbox SET body = 'b'"),
        Foreign("DELETE FROM inbox; PRAGMA wal_checkpoint(TRUNCATE)"),
    ];
    a_redefined_view: "SELECT name FROM names WHERE id = 1" => [
        Script("DROP VIEW names; CREATE VIEW names AS SELECT owner AS id, body AS name FROM inbox"),
        One("UPDATE inbox SET owner = 1 WHERE id = 2"),
        Foreign("DROP VIEW names; CREATE VIEW names AS SELECT id + 1 AS id, name FROM users"),
        One("INSERT INTO users (id, name) VALUES (0, 'Zed')"),
    ];
    a_table_dropped_and_made_again: "SELECT body FROM outbox WHERE owner = 1" => [
        One("DROP TABLE outbox"),
        One("CREATE TABLE outbox (body TEXT, owner TEXT COLLATE RTRIM)"),
        One("INSERT INTO outbox VALUES ('back', '1  ')"),
        One("UPDATE outbox SET body = 'edited'"),
    ];
    tables_that_swap_names: "SELECT body FROM inbox WHERE owner = 1" => [
        Script("ALTER TABLE inbox RENAME TO spare; ALTER TABLE outbox RENAME TO inbox"),
        One("INSERT INTO inbox VALUES (1, 1, 'new')"),
    ];
    columns_that_change_places: "SELECT body FROM inbox WHERE id = 1" => [
        One("UPDATE inbox SET body = body || '!'"),
        Setup("DROP VIEW letters"),
        Setup("ALTER TABLE inbox DROP COLUMN owner"),
        One("UPDATE inbox SET body = body || '!'"),
        One("UPDATE inbox SET body = body || '!'"),
    ];
    a_trigger_newer_than_the_statement: "SELECT count(*) FROM outbox" => [
        Setup("UPDATE rooms SET topic = 'a'"),
        Setup("CREATE TRIGGER echo AFTER UPDATE ON rooms BEGIN INSERT INTO outbox (owner) VALUES (1); END"),
        One("UPDATE rooms SET topic = 'a'"),
        One("UPDATE rooms SET topic = 'a'"),
    ];
    a_temporary_trigger: "SELECT count(*) FROM outbox" => [
        Setup("CREATE TEMP TRIGGER echo AFTER UPDATE ON rooms BEGIN INSERT INTO outbox (owner) VALUES (1); END"),
        One("UPDATE rooms SET topic = 'a'"),
    ];
    an_index_newer_than_the_stream: "SELECT id FROM inbox WHERE owner > 0 LIMIT 1" => [
        Setup("UPDATE inbox SET owner = 1"),
        One("CREATE INDEX inbox_by_owner ON inbox (owner, body)"),
        One("UPDATE inbox SET body = 'a' WHERE id = 1"),
    ];
    rowids_renumbered_by_vacuum: "SELECT rowid FROM rooms WHERE room = 2" => [
        Setup("DELETE FROM rooms WHERE room = 1"),
        One("VACUUM"),
        One("UPDATE rooms SET room = 1"),
    ];
}

attached_cases! {
    an_attached_file: "SELECT name FROM tags" => [
        One("INSERT INTO tags VALUES (1, 'a')"),
        Foreign("UPDATE side.tags SET name = 'b'"),
        One("DELETE FROM SIDE.tags"),
    ];
    a_counted_table_of_an_attached_file: "SELECT count(*) FROM tags" => [
        One("INSERT INTO side.tags VALUES (1, 'a')"),
    ];
    namesakes_in_two_files: "SELECT a.body || b.body FROM main.inbox a JOIN side.inbox b USING (id)" => [
        One("INSERT INTO side.inbox SELECT * FROM main.inbox"),
        One("UPDATE side.inbox SET body = 'a'"),
        One("UPDATE inbox SET body = 'b'"),
    ];
    a_new_definition_in_an_attached_file: "SELECT name FROM tags" => [
        Foreign("DROP TABLE tags; CREATE VIEW side.tags AS SELECT 'tag' || body AS name FROM inbox; INSERT INTO side.inbox VALUES (1, 1, 'a')"),
        One("UPDATE side.inbox SET body = 'b'"),
    ];
}

#[test]
fn a_file_whose_schema_is_not_the_compiled_one() {
    let open = || {
        let db = Fixture::new();
        db.script(
            "DROP TABLE outbox;
             CREATE VIEW outbox AS SELECT id, author AS owner, topic AS body FROM messages JOIN rooms USING (room);
             DROP TABLE cells;
             CREATE TABLE cells (hits INTEGER, word TEXT COLLATE NOCASE, id INTEGER PRIMARY KEY);",
        );
        db
    };
    check(
        open,
        &[checked!("SELECT body FROM outbox WHERE owner = 3")],
        &[One("UPDATE rooms SET room = 3 WHERE room = 1")],
    );
    check(
        open,
        &[checked!("SELECT hits FROM cells WHERE word = 'a'")],
        &[
            One("INSERT INTO cells VALUES (1, 'A', 1)"),
            One("UPDATE cells SET hits = 2"),
        ],
    );
}
