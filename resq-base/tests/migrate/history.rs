//! Histories that differ from the program's migrations, and the stored format.

use std::fs;
use std::path::Path;

use resq_base::migrate::{self, Policy};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{apply, assert_refused, column, history, memory, migrated, numbered, tables};

const A: &str = "CREATE TABLE a (x DEFAULT 'one two')";
const B: &str = "CREATE TABLE b (x)";
const C: &str = "CREATE TABLE c (x)";

#[test]
fn an_edit_is_refused_by_name_before_anything_is_applied() {
    let connection = migrated(&[A]);
    for edited in [
        A.replace("one two", "one  two"),
        A.replace("x D", "xD"),
        format!("{A}; {C}"),
    ] {
        assert_refused(
            apply(&connection, &[&edited, B]),
            &["`1_step.sql`", "edited"],
        );
    }
    assert_eq!(tables(&connection), ["a"]);
}

#[test]
fn the_call_that_the_error_spells_accepts_that_old_text_and_no_other() {
    let connection = migrated(&[A]);
    let edited = numbered(&[&A.to_lowercase(), B]);
    let error = migrate::apply(&connection, &edited, &Policy::default()).unwrap_err();
    let (_, rest) = error.message().split_once(".accept_edit(1, \"").unwrap();
    let policy = Policy {
        accepted_edits: vec![(1, rest.split('"').next().unwrap().to_owned())],
        ..Policy::default()
    };
    migrate::apply(&connection, &edited, &policy).unwrap();
    assert_eq!(tables(&connection), ["a", "b"]);
    assert_refused(
        migrate::apply(&migrated(&[C]), &edited, &policy),
        &["edited"],
    );
}

#[test]
fn a_file_may_be_renamed_if_it_keeps_its_number() {
    let connection = migrated(&[A]);
    let renamed = migrate::from_files([("0001_better_name.sql", A)]).unwrap();
    migrate::verify(&connection, &renamed, &Policy::default()).unwrap();
}

#[test]
fn migrations_that_the_program_lacks_are_refused_unless_allowed() {
    let connection = migrated(&[A, B]);
    assert_refused(
        apply(&connection, &[A]),
        &["`2_step.sql`", "newer version", "allow_unknown"],
    );
    let without_first = &numbered(&[A, B, C])[1..];
    let mut policy = Policy::default();
    assert_refused(
        migrate::apply(&connection, without_first, &policy),
        &["`1_step.sql`", "deleted"],
    );
    policy.allow_unknown = true;
    migrate::apply(&connection, without_first, &policy).unwrap();
    assert_eq!(tables(&connection), ["a", "b", "c"]);
}

#[test]
fn a_migration_merged_in_behind_the_last_is_refused_unless_allowed() {
    let connection = memory();
    let all = numbered(&[A, B, C]);
    let mut policy = Policy::default();
    migrate::apply(&connection, &[all[0].clone(), all[2].clone()], &policy).unwrap();
    let parts = ["`2_step.sql`", "`3_step.sql`", "allow_out_of_order"];
    assert_refused(migrate::apply(&connection, &all, &policy), &parts);
    policy.allow_out_of_order = true;
    migrate::apply(&connection, &all, &policy).unwrap();
    assert_eq!(tables(&connection), ["a", "b", "c"]);
}

#[test]
fn verifying_refuses_a_pending_migration_and_applies_nothing() {
    let connection = migrated(&[A]);
    let outcome = migrate::verify(&connection, &numbered(&[A, B]), &Policy::default());
    assert_refused(outcome, &["`2_step.sql`", "read-only"]);
    assert_eq!(tables(&connection), ["a"]);
}

#[test]
fn a_later_format_is_refused() {
    let connection = migrated(&[A]);
    connection
        .execute_batch("UPDATE _resq_migrations SET format = 2")
        .unwrap();
    assert_refused(apply(&connection, &[A]), &["format 2"]);
}

#[test]
fn a_database_in_format_1_continues_and_is_what_resq_still_writes() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/migrate/format1");
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join("copy.db");
    fs::write(&copy, fs::read(fixture.join("format1.db")).unwrap()).unwrap();
    let old = Connection::open(copy).unwrap();
    let mut migrations = migrate::read_folder(&fixture.join("migrations")).unwrap();
    migrate::verify(&old, &migrations, &Policy::default()).unwrap();

    migrations.extend(migrate::from_files([("11_more.sql", A)]).unwrap());
    let new = memory();
    for connection in [&old, &new] {
        migrate::apply(connection, &migrations, &Policy::default()).unwrap();
    }
    assert_eq!(
        history(&old),
        ["1 baseline", "2 applied", "10 applied", "11 applied"]
    );
    for sql in [
        "SELECT concat_ws(' ', version, name, checksum, length(applied_at), format) FROM _resq_migrations",
        "SELECT sql FROM sqlite_schema ORDER BY name",
        "SELECT título FROM books",
    ] {
        assert_eq!(column(&old, sql), column(&new, sql));
    }
}
