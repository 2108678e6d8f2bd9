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
fn a_parents_key_may_come_in_a_later_migration() {
    let connection = migrated(&[
        "CREATE TABLE a (x); CREATE TABLE b (x REFERENCES a (x))",
        "CREATE UNIQUE INDEX a_x ON a (x)",
    ]);
    assert_eq!(history(&connection).len(), 2);
}
