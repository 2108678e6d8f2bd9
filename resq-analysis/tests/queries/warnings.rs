//! How warnings are shown and silenced, whatever they are about.

use resq_analysis::{Place, Warning, WarningKind};

use crate::Crate;

/// The lines that are warned of. A misspelt comment is the easiest warning to raise anywhere.
fn warned_lines(sql: &str, config: &str) -> Vec<usize> {
    let folder = Crate::with(&[("migrations/1_a.sql", sql), ("resq.toml", config)]);
    let reports = folder.load().warnings().into_iter();
    reports.map(|report| report.location.unwrap().1).collect()
}

#[test]
fn a_warning_gives_its_place_its_fix_and_the_way_to_silence_it() {
    let sql = "CREATE TABLE a (x);\r\n-- resq: allow(unknown_warnin)\r\n";
    let project = Crate::with(&[("migrations/1_a.sql", sql)]).load();
    let expected = "\
this comment silences nothing
in migrations/1_a.sql:2:
2 | -- resq: allow(unknown_warnin)
  |    ^^^^^^^^^^^^^^^^^^^^^^^^^^^
help: there is no warning `unknown_warnin`; did you mean `unknown_warning`?
note: if this is meant, put `-- resq: allow(unknown_warning)` above that line, or add \
`unknown_warning = [\"1_a.sql:2\"]` under `[allow]` in resq.toml; use resq.toml if sqlx or \
refinery has run the file, since their checksums cover comments";
    assert_eq!(project.take_warnings()[0].to_string(), expected);
    assert!(project.take_warnings().is_empty());
}

#[test]
fn a_comment_silences_its_line_or_the_line_or_statement_below() {
    let sql = "\
CREATE TABLE a (
  x, /* resq: allow(typo) */ -- resq: allow(unknown_warning)
  y, /* resq: allow(typo) */
  -- resq: allow(unknown_warning)
  z, /* resq: allow(typo) */
  w DEFAULT 'resq: allow(unknown_warning)' /* resq: allow(typo) */
);
-- resq: allow(unknown_warning), since this is a test
CREATE TABLE b (
  x /* resq: allow(typo) */
);
CREATE TABLE c (x /* resq: allow(typo) */);";
    assert_eq!(warned_lines(sql, ""), [3, 6, 12]);
}

#[test]
fn the_config_silences_a_line_a_file_or_everything() {
    let sql = "-- resq: allow(typo)\n-- resq: allow(typo)\n";
    for (scope, expected) in [
        ("false", &[1, 2][..]),
        ("['2_b.sql']", &[1, 2]),
        ("['1_a.sql:1']", &[2]),
        ("['1_a.sql']", &[]),
        ("['migrations/1_a.sql']", &[]),
        ("true", &[]),
    ] {
        let config = format!("[allow]\nunknown_warning = {scope}");
        assert_eq!(warned_lines(sql, &config), expected, "{scope}");
    }
    let refusal = Crate::with(&[("resq.toml", "allow.unknown_warnin = true")]).refusal();
    assert!(refusal.contains("did you mean `unknown_warning`?"));
}

#[test]
fn a_comment_anywhere_in_a_query_silences_it() {
    let project = crate::project();
    let count = |sql| {
        let warning = Warning::new(WarningKind::UnknownWarning, Place::Query(None), "", "");
        project.query_warnings([warning], sql, None).len()
    };
    assert_eq!(count("SELECT 'resq: allow(unknown_warning)'"), 1);
    assert_eq!(count("SELECT 1 /* resq: allow(a, unknown_warning) */"), 0);
}

#[test]
fn the_manual_lists_every_warning() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/warnings.md");
    let page = std::fs::read_to_string(path).unwrap();
    for kind in WarningKind::ALL {
        assert!(page.contains(&format!("| `{}` |", kind.name())), "{kind:?}");
    }
}

#[test]
fn sql_that_a_comment_hides_after_a_carriage_return_is_warned_of() {
    let sql =
        "CREATE TABLE a (x DEFAULT '--\r1');\n-- one\r-- two\n-- three\rCREATE TABLE b (x);\n";
    assert_eq!(warned_lines(sql, ""), [3]);
}
