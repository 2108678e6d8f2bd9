//! Rebuilds keep their children, and only new broken references stop a migration.

use crate::{apply, assert_refused, column, existing, history, migrated};

const FAMILY: &str = "
    CREATE TABLE IF NOT EXISTS parent (id INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS child (parent REFERENCES parent (id) ON DELETE CASCADE);
    INSERT INTO parent VALUES (1);
    INSERT INTO child VALUES (1);";

const REBUILD: &str = "
    CREATE TABLE new_parent (id INTEGER PRIMARY KEY, name TEXT);
    INSERT INTO new_parent (id) SELECT id FROM parent;
    DROP TABLE parent;
    ALTER TABLE new_parent RENAME TO parent;";

#[test]
fn a_rebuild_does_not_cascade_however_it_is_wrapped() {
    let by_the_book = format!(
        "PRAGMA foreign_keys = OFF; BEGIN; {REBUILD} PRAGMA foreign_key_check; COMMIT;
         PRAGMA foreign_keys = ON;"
    );
    for text in [
        REBUILD.to_owned(),
        format!("PRAGMA foreign_keys = ON; {REBUILD}"),
        format!("begin exclusive transaction; {REBUILD} end transaction"),
        format!(
            "COMMIT; PRAGMA foreign_keys = OFF; BEGIN; {REBUILD} COMMIT; PRAGMA foreign_keys = ON; BEGIN;"
        ),
        format!("-- no-transaction\n{REBUILD}"),
        format!("-- no-transaction\n{by_the_book}"),
        by_the_book,
    ] {
        let connection = migrated(&[FAMILY, &text]);
        assert_eq!(
            column(&connection, "SELECT parent FROM child"),
            ["1"],
            "{text}"
        );
        assert_eq!(
            column(&connection, "SELECT * FROM pragma_foreign_keys"),
            ["1"]
        );
    }
}

#[test]
fn a_migration_that_breaks_a_reference_is_undone() {
    for (text, cause) in [
        ("DELETE FROM parent", "1 row(s) of `child`"),
        ("DROP TABLE parent", "`parent`, which does not exist"),
        (
            "ALTER TABLE parent RENAME TO old; CREATE TABLE parent AS SELECT * FROM old; DROP TABLE old",
            "only then rename",
        ),
        ("INSERT INTO child VALUES (2), (3)", "2 row(s) of `child`"),
        (
            "-- no-transaction\nBEGIN; DELETE FROM parent; COMMIT",
            "`child`",
        ),
        (
            &REBUILD.replace(" PRIMARY KEY", ""),
            "not a primary or unique key",
        ),
    ] {
        let connection = migrated(&[FAMILY]);
        assert_refused(
            apply(&connection, &[FAMILY, text]),
            &["`2_step.sql`", cause],
        );
        assert_eq!(history(&connection), ["1 applied"]);
        let joined = "SELECT count(*) FROM child JOIN parent ON id = parent";
        assert_eq!(column(&connection, joined), ["1"]);
    }
}

#[test]
fn references_that_were_already_broken_do_not_stop_a_migration() {
    let connection = existing(
        "CREATE TABLE child (parent REFERENCES parent (id));
         INSERT INTO child (rowid, parent) VALUES (50, 404);
         CREATE TABLE loose (x); CREATE TABLE mismatched (x REFERENCES loose (x));
         INSERT INTO mismatched VALUES (1);",
    );
    let mut texts = vec![
        FAMILY,
        "ALTER TABLE child RENAME TO kid",
        "ALTER TABLE parent RENAME TO adult",
        "CREATE TABLE heir (parent REFERENCES adult); INSERT INTO heir SELECT * FROM kid;
         DELETE FROM kid",
    ];
    // The table that held the old row is still there, so the copy counts as new.
    assert_refused(apply(&connection, &texts), &["`4_step.sql`", "of `heir`"]);
    texts[3] = "CREATE TABLE heir (parent REFERENCES adult); INSERT INTO heir SELECT * FROM kid;
         DROP TABLE kid";
    texts.push("INSERT INTO heir VALUES (405)");
    assert_refused(apply(&connection, &texts), &["`5_step.sql`", "1 row(s)"]);
    assert_eq!(column(&connection, "SELECT parent FROM heir"), ["404", "1"]);
}

#[test]
fn a_large_database_with_indexed_references_is_judged_as_sqlite_judges_it() {
    let connection = existing("CREATE TABLE padding AS SELECT zeroblob(2000000)");
    let (mut accepted, mut refusals) = (Vec::new(), 0);
    let keys = [
        "INTEGER PRIMARY KEY",
        "TEXT UNIQUE",
        "TEXT UNIQUE COLLATE NOCASE",
        "TEXT",
    ];
    for key in keys {
        for ty in ["INTEGER", "TEXT", "TEXT COLLATE NOCASE", "BLOB"] {
            for rows in [
                "(1), (NULL), (1)",
                "(1), (1.0)",
                "(1), (2)",
                "('1e1'), ('1E1')",
            ] {
                let sql = format!(
                    "DROP TABLE IF EXISTS c; DROP TABLE IF EXISTS p;
                     CREATE TABLE p (id {key}); INSERT INTO p VALUES (1), ('1e1');
                     CREATE TABLE c (p {ty} REFERENCES p (id)); INSERT INTO c VALUES {rows};
                     CREATE INDEX by_parent ON c (p COLLATE BINARY);"
                );
                let model = existing(&format!("PRAGMA foreign_keys = OFF; {sql}"));
                let check = model.prepare("PRAGMA foreign_key_check");
                let is_sound = check.and_then(|mut check| check.exists([])) == Ok(false);

                let texts = Vec::from_iter(accepted.iter().chain([&sql]).map(String::as_str));
                assert_eq!(apply(&connection, &texts).is_ok(), is_sound, "{sql}");
                match is_sound {
                    true => accepted.push(sql),
                    false => refusals += 1,
                }
            }
        }
    }
    assert!(accepted.len() > 10 && refusals > 10);
}

#[test]
fn a_parents_key_may_come_in_a_later_migration() {
    let connection = migrated(&[
        "CREATE TABLE a (x); CREATE TABLE b (x REFERENCES a (x))",
        "CREATE UNIQUE INDEX a_x ON a (x)",
    ]);
    assert_eq!(history(&connection).len(), 2);
}

/// Task 1 refers to a list that does not exist, and task 2 to list 1.
fn with_one_orphan(tasks: &str) -> rusqlite::Connection {
    existing(&format!(
        "CREATE TABLE lists (id INTEGER PRIMARY KEY); INSERT INTO lists VALUES (1);
         CREATE TABLE tasks {tasks}; INSERT INTO tasks VALUES (1, 99), (2, 1);"
    ))
}

const TASKS: [&str; 3] = [
    "(id INTEGER PRIMARY KEY, list INTEGER REFERENCES lists)",
    "(id, list REFERENCES lists)",
    "(id PRIMARY KEY, list REFERENCES lists) WITHOUT ROWID",
];

#[test]
fn mending_one_reference_does_not_excuse_breaking_another() {
    for tasks in TASKS {
        for text in [
            "UPDATE tasks SET list = iif(id = 1, 1, 98)",
            "UPDATE tasks SET list = iif(id = 1, 1, 99)",
            "DELETE FROM tasks WHERE id = 1; UPDATE tasks SET list = 98",
        ] {
            let outcome = apply(&with_one_orphan(tasks), &[text]);
            assert_refused(outcome, &["1 row(s) of `tasks`", "the key `2`"]);
        }
    }
}

#[test]
fn an_old_broken_reference_is_known_again_however_its_row_has_changed() {
    let rebuild = |columns: &str, values: &str| {
        format!(
            "CREATE TABLE new ({columns} REFERENCES lists);
             INSERT INTO new SELECT {values} FROM tasks ORDER BY id DESC;
             DROP TABLE tasks; ALTER TABLE new RENAME TO tasks;"
        )
    };
    let new_keys =
        "CREATE TABLE new (id TEXT PRIMARY KEY); INSERT INTO new SELECT 'l' || id FROM lists;
                    DROP TABLE lists; ALTER TABLE new RENAME TO lists;";
    for tasks in TASKS {
        for text in [
            "UPDATE tasks SET id = id + 10".to_owned(),
            "UPDATE lists SET id = id + 10; UPDATE tasks SET list = list + 10".to_owned(),
            rebuild("id INTEGER PRIMARY KEY, list TEXT", "NULL, list"),
            rebuild("id TEXT PRIMARY KEY, list TEXT", "'t' || id, 'l' || list") + new_keys,
        ] {
            let connection = with_one_orphan(tasks);
            apply(&connection, &[""]).unwrap();
            let outcome = apply(&connection, &["", &text]);
            assert_eq!(
                outcome.map_err(|error| error.to_string()),
                Ok(()),
                "{tasks} {text}"
            );
        }
    }
}

#[test]
fn the_error_for_a_missing_cascade_names_the_setting_that_mends_it() {
    use resq_base::migrate::{Policy, apply as apply_all};
    let connection = migrated(&[FAMILY]);
    let mut migrations = crate::numbered(&[FAMILY, "DELETE FROM parent WHERE id = 1"]);
    let outcome = apply_all(&connection, &migrations, &Policy::default());
    assert_refused(outcome, &["`migrate_with_foreign_keys = [2]`"]);
    migrations[1].with_foreign_keys = true;
    apply_all(&connection, &migrations, &Policy::default()).unwrap();
    assert_eq!(column(&connection, "SELECT count(*) FROM child"), ["0"]);

    // With foreign keys on, this rebuild would delete every child.
    let rebuild = format!("DELETE FROM parent; {REBUILD}");
    let error = apply(&migrated(&[FAMILY]), &[FAMILY, &rebuild]).unwrap_err();
    assert!(!error.to_string().contains("with_foreign_keys"), "{error}");
}
