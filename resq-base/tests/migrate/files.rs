//! Which files count, and in what order.

use std::fs;

use resq_base::migrate::{read_folder, refuse_unseen};
use tempfile::TempDir;

use crate::assert_refused;

fn folder(names: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in names {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "SELECT 1").unwrap();
    }
    folder
}

fn names_read(names: &[&str]) -> Vec<String> {
    let migrations = read_folder(folder(names).path()).unwrap();
    migrations.into_iter().map(|m| m.file_name).collect()
}

#[test]
fn files_are_ordered_by_number_not_by_text() {
    let names = [
        "0_zero.sql",
        "2_x.sql",
        "003-dash.SQL",
        "4.sql",
        "10_x.sql",
        "20240131093000_stamp.up.sql",
    ];
    assert_eq!(names_read(&names), names);
}

#[test]
fn down_files_droppings_and_other_files_are_ignored() {
    let names = [
        "1_a.up.sql",
        "1_a.down.sql",
        "1_a.up.sql~",
        "1_a.up.sql.orig",
        ".1_a.up.sql.swp",
        ".#1_a.up.sql",
        "#1_a.up.sql#",
        "._1_a.up.sql",
        "README.md",
        "archive/1_old.sql",
    ];
    assert_eq!(names_read(&names), ["1_a.up.sql"]);
}

#[test]
fn badly_named_files_are_refused_by_name() {
    let cases: [(&[&str], &[&str]); 4] = [
        (
            &["01_a.sql", "1_b.sql", "2_c.sql"],
            &["`01_a.sql` and `1_b.sql`", "number 1"],
        ),
        (
            &["1_a.sql", "users.sql"],
            &["`users.sql`", "starts with its number"],
        ),
        (
            &["99999999999999999999_a.sql"],
            &["`99999999999999999999_a.sql`", "at most"],
        ),
        (
            &["2024_users/schema.sql"],
            &["`2024_users.sql`", "not a folder"],
        ),
    ];
    for (names, parts) in cases {
        assert_refused(read_folder(folder(names).path()), parts);
    }
}

#[test]
fn a_missing_folder_is_named() {
    let missing = folder(&[]).path().join("migrations");
    assert_refused(read_folder(&missing), &["cannot read", "migrations"]);
}

#[test]
fn a_file_that_is_not_utf8_is_refused_with_its_line() {
    let folder = folder(&[]);
    fs::write(
        folder.path().join("1_a.sql"),
        b"SELECT 1;\r\nSELECT 'caf\xe9';",
    )
    .unwrap();
    assert_refused(read_folder(folder.path()), &["`1_a.sql`, line 2", "UTF-8"]);
}

#[test]
fn a_file_added_after_the_build_is_noticed() {
    let folder = folder(&["1_a.sql"]);
    let embedded = read_folder(folder.path()).unwrap();
    fs::write(folder.path().join(".2_b.sql.swp"), "").unwrap();
    refuse_unseen(folder.path(), &embedded).unwrap();
    fs::write(folder.path().join("2_b.sql"), "").unwrap();
    assert_refused(
        refuse_unseen(folder.path(), &embedded),
        &["2_b.sql", "build again"],
    );
}

#[test]
fn diesels_folders_and_refinerys_files_are_read() {
    let diesel = [
        "2024-01-01-000000_a/up.sql",
        "2024-01-01-000000_a/down.sql",
        ".diesel_lock",
    ];
    assert_eq!(names_read(&diesel), diesel[..1]);
    let refinery = ["V2__b.sql", "later/V10__c.sql", "V2__b.rs", "mod.rs"];
    assert_eq!(names_read(&refinery), refinery[..2]);
    assert_eq!(names_read(&["1_a.sql", "old/V2__b.sql"]), ["1_a.sql"]);
    let in_rust = folder(&["V1__a.sql", "V2__b.rs"]);
    assert_refused(
        read_folder(in_rust.path()),
        &["`V2__b.rs`", "as `V2__b.sql`"],
    );
}
