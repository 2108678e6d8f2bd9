//! The tables, columns and definitions of particular queries.

use resq_base::fingerprint;

use crate::{CHAT, Database};

fn reads(database: &Database, variants: &[&str]) -> String {
    let plan = database
        .plan(variants)
        .unwrap_or_else(|| panic!("no plan for {variants:?}"));
    let tables = plan.reads.into_iter();
    let tables =
        tables.map(|(table, columns)| format!("{table}({})", Vec::from_iter(columns).join(" ")));
    tables.collect::<Vec<_>>().join(" ")
}

#[test]
fn reads_hold_the_columns_used_and_no_others() {
    let database = Database::new(CHAT);
    for (sql, expected) in [
        ("SELECT 1", ""),
        (
            "SELECT NAME FROM USERS WHERE active ORDER BY oid",
            "users(active id name)",
        ),
        ("SELECT count(*) FROM Users", "users()"),
        ("SELECT rowid FROM invites", "invites(rowid)"),
        (
            "SELECT body FROM messages JOIN members USING (user_id)",
            "members(user_id) messages(body user_id)",
        ),
        (
            "SELECT count(*) FROM teams NATURAL LEFT JOIN users",
            "teams(id name) users(id name)",
        ),
        (
            "SELECT * FROM roles",
            "members(role user_id) messages(body user_id)",
        ),
        (
            "WITH teams AS (SELECT name FROM users) SELECT count(*) FROM teams",
            "users(name)",
        ),
        (
            "SELECT value FROM invites, json_each(code)",
            "invites(code)",
        ),
        (
            "SELECT rank FROM notes WHERE notes MATCH ?1",
            "notes(notes rank)",
        ),
    ] {
        assert_eq!(reads(&database, &[sql]), expected, "{sql}");
    }
}

#[test]
fn reads_and_definitions_cover_every_variant() {
    let database = Database::new(CHAT);
    let variants = [
        "SELECT id FROM users WHERE (1) ORDER BY name",
        "SELECT id FROM users WHERE (team_id IN (SELECT id FROM teams)) ORDER BY email",
    ];
    assert_eq!(
        reads(&database, &variants),
        "teams(id) users(email id name team_id)"
    );
    let definitions = database.plan(&variants).unwrap().definitions;
    assert_eq!(Vec::from_iter(definitions.keys()), ["teams", "users"]);
}

#[test]
fn definitions_reach_through_views() {
    let database = Database::new(CHAT);
    let definitions = database.plan(&["SELECT * FROM ROOMS"]).unwrap().definitions;
    assert_eq!(
        Vec::from_iter(definitions.keys()),
        ["messages", "posts", "rooms", "users"]
    );
    for (name, hash) in definitions {
        let stored = "SELECT sql FROM sqlite_schema WHERE lower(name) = ?1";
        let sql: String = database
            .connection
            .borrow()
            .query_row(stored, [name], |row| row.get(0))
            .unwrap();
        assert_eq!(hash, fingerprint(&sql));
    }
}

#[test]
fn what_the_analysis_cannot_follow_has_no_plan() {
    let database = Database::new(CHAT);
    for sql in [
        "EXPLAIN SELECT * FROM users",
        "SELECT * FROM sqlite_schema",
        "SELECT * FROM pragma_table_info('users')",
        "SELECT * FROM users, dbstat WHERE id = ?1",
    ] {
        assert_eq!(database.plan(&[sql]), None, "{sql}");
    }
}

#[test]
fn a_statement_with_over_a_thousand_sources_is_given_up() {
    let sql = |uses| {
        let (tables, sum) = (["teams"; 40].join(", "), vec!["(SELECT * FROM c)"; uses]);
        format!(
            "WITH c AS (SELECT 1 FROM {tables}) SELECT {}",
            sum.join(" + ")
        )
    };
    let database = Database::new(CHAT);
    assert_eq!(reads(&database, &[&sql(2)]), "teams()");
    assert_eq!(database.plan(&[&sql(25)]), None);
}
