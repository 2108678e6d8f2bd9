//! The filters of particular queries.

use resq_analysis::watch::RowFilter;

use crate::{CHAT, Database, keys_as_sql};

const MESSAGES: &str = "messages.conversation_id=?1";
const AUTHORS: &str = "users.id messages(user_id>conversation_id)=?1";

/// `table.column`, each step as `table(on>next)`, and the keys.
fn describe(filter: &RowFilter) -> String {
    let steps = filter.joins.iter();
    let steps: Vec<_> = steps
        .map(|j| format!(" {}({}>{})", j.table, j.on, j.next))
        .collect();
    format!(
        "{}.{}{}={}",
        filter.table,
        filter.column,
        steps.concat(),
        keys_as_sql(filter)
    )
}

#[track_caller]
fn assert_variants(database: &Database, variants: &[&str], expected: &[&str]) {
    let plan = database
        .plan(variants)
        .unwrap_or_else(|| panic!("no plan for {variants:?}"));
    let found: Vec<_> = plan.filters.iter().map(describe).collect();
    assert_eq!(found, expected, "{variants:?}");
}

#[track_caller]
fn assert_filters(cases: &[(&str, &[&str])]) {
    let database = Database::new(CHAT);
    for (sql, expected) in cases {
        assert_variants(&database, &[sql], expected);
    }
}

#[test]
fn equality_and_lists_filter_a_table() {
    assert_filters(&[
        ("SELECT * FROM USERS WHERE ID = ?1", &["users.id=?1"]),
        (
            "SELECT * FROM main.users WHERE (?2 == (main.users.name))",
            &["users.name=?2"],
        ),
        ("SELECT * FROM users u WHERE u.oid = ?1", &["users.id=?1"]),
        (
            "SELECT * FROM invites WHERE _rowid_ = ?1",
            &["invites.rowid=?1"],
        ),
        ("SELECT * FROM users WHERE id IN (?1)", &["users.id=?1"]),
        (
            "SELECT * FROM users WHERE name IN (?1, -7, 'it''s')",
            &["users.name=?1,-7,'it''s'"],
        ),
        (
            "SELECT * FROM users WHERE active = TRUE AND name > ?1",
            &["users.active=1"],
        ),
        (
            "SELECT * FROM members WHERE (role, conversation_id) = (?1, ?2)",
            &["members.conversation_id=?2"],
        ),
        (
            "SELECT DISTINCT kind FROM messages WHERE conversation_id = ?1 ORDER BY 1 LIMIT 5",
            &[MESSAGES],
        ),
        (
            "SELECT kind, count(*) FROM messages WHERE conversation_id = ?1 GROUP BY kind",
            &[MESSAGES],
        ),
        (
            "SELECT rank() OVER (ORDER BY id) FROM messages WHERE conversation_id = ?1",
            &[MESSAGES],
        ),
    ]);
}

#[test]
fn other_conditions_filter_nothing() {
    let database = Database::new(CHAT);
    for condition in [
        "id = ?1 OR name > ?2",
        "NOT (id = ?1 OR name = ?2)",
        "NOT id = ?1",
        "id NOT IN (?1)",
        "id = ?1 = 0",
        "id = ?1 IS NULL",
        "id = ?1 ISNULL",
        "id IN (?1) = 0",
        "id = ?1 + 1",
        "id = -?1",
        "id = 1.5",
        "id IN (?1, team_id)",
        "team_id IS ?1",
        "+id = ?1",
        "CAST(id AS TEXT) = ?1",
        "name = CAST(?1 AS INTEGER)",
        "name COLLATE NOCASE = ?1",
        "name = ?1 COLLATE NOCASE",
        "name IN (?1 COLLATE NOCASE)",
        "nickname = ?1",
        "active BETWEEN 0 AND id = ?1",
        "EXISTS (SELECT 1 WHERE id = ?1) = 0",
        "id = ?1 AND team_id NOT IN (SELECT team_id FROM users)",
    ] {
        assert_variants(
            &database,
            &[&format!("SELECT * FROM users WHERE {condition}")],
            &[],
        );
    }
}

#[test]
fn filters_follow_equi_joins() {
    let team = "teams.id users(team_id>id) messages(user_id>conversation_id)=?1";
    assert_filters(&[
        (
            "SELECT * FROM messages m JOIN users u ON u.id = m.user_id WHERE m.conversation_id = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT * FROM users u CROSS JOIN messages ON u.id = user_id AND conversation_id = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT * FROM teams t, users u, messages WHERE t.id = team_id AND u.id = user_id AND conversation_id = ?1",
            &[MESSAGES, team, AUTHORS],
        ),
        (
            "SELECT * FROM messages m JOIN users u ON u.id = m.user_id WHERE u.id = ?1",
            &["messages.user_id=?1", "users.id=?1"],
        ),
        (
            "SELECT * FROM messages JOIN members USING (conversation_id) WHERE conversation_id = ?1",
            &["members.conversation_id=?1", MESSAGES],
        ),
        (
            "SELECT * FROM messages NATURAL JOIN members WHERE id = ?1",
            &[
                "members.conversation_id messages(conversation_id>id)=?1",
                "messages.id=?1",
            ],
        ),
        (
            "SELECT * FROM users WHERE id IN (SELECT user_id FROM messages WHERE conversation_id = ?1)",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT (SELECT name FROM users WHERE id = user_id) FROM messages WHERE conversation_id = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT (SELECT count(*) FROM messages WHERE user_id = u.id AND conversation_id = ?1) FROM users u",
            &[MESSAGES],
        ),
    ]);
}

#[test]
fn joins_that_compare_differently_are_not_followed() {
    assert_filters(&[
        (
            "SELECT * FROM users u JOIN invites i ON i.user_id = u.id WHERE u.id = ?1",
            &["users.id=?1"],
        ),
        (
            "SELECT * FROM users u JOIN invites i ON i.code = u.id WHERE u.id = ?1",
            &["users.id=?1"],
        ),
        (
            "SELECT * FROM users u JOIN invites USING (email) WHERE u.id = ?1",
            &["users.id=?1"],
        ),
        (
            "SELECT * FROM users u JOIN teams t ON t.name = u.name COLLATE NOCASE WHERE u.id = ?1",
            &["users.id=?1"],
        ),
    ]);
}

#[test]
fn the_most_selective_key_wins() {
    assert_filters(&[
        (
            "SELECT * FROM messages WHERE id = 7 AND kind = ?1",
            &["messages.kind=?1"],
        ),
        (
            "SELECT * FROM messages WHERE kind = ?2 AND conversation_id = ?1",
            &[MESSAGES],
        ),
        (
            "SELECT * FROM messages WHERE conversation_id = ?1 AND id = ?2",
            &["messages.id=?2"],
        ),
        (
            "SELECT * FROM messages JOIN users u ON u.id = user_id WHERE active = 1 AND conversation_id = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT * FROM messages JOIN users u ON u.id = user_id WHERE email = ?2 AND conversation_id = ?1",
            &[MESSAGES, "users.email=?2"],
        ),
    ]);
}

#[test]
fn each_side_of_an_or_gives_a_filter() {
    assert_filters(&[
        (
            "SELECT * FROM users WHERE id = ?1 OR name = ?2",
            &["users.id=?1", "users.name=?2"],
        ),
        (
            "SELECT * FROM users WHERE id = ?1 OR (id = ?2 AND active) OR id = ?1",
            &["users.id=?1,?2"],
        ),
        (
            "SELECT * FROM messages JOIN users u ON u.id = user_id WHERE conversation_id = ?1 OR user_id = ?2",
            &[MESSAGES, "messages.user_id=?2", AUTHORS, "users.id=?2"],
        ),
        (
            "SELECT * FROM users WHERE id = ?2 OR id IN (SELECT user_id FROM messages WHERE conversation_id = ?1)",
            &[MESSAGES, "users.id=?2", AUTHORS],
        ),
        (
            "SELECT * FROM users u, teams t WHERE u.id = ?1 OR t.id = ?1",
            &[],
        ),
    ]);
}

#[test]
fn an_outer_joins_condition_filters_only_the_side_that_may_be_null() {
    assert_filters(&[
        (
            "SELECT * FROM messages LEFT JOIN users u ON u.id = user_id WHERE conversation_id = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT * FROM messages LEFT JOIN users u ON u.id = user_id AND conversation_id = ?1",
            &[],
        ),
        (
            "SELECT * FROM users u LEFT JOIN messages ON u.id = user_id AND conversation_id = ?1",
            &[MESSAGES],
        ),
        (
            "SELECT * FROM messages LEFT JOIN members USING (conversation_id) WHERE conversation_id = ?1",
            &["members.conversation_id=?1", MESSAGES],
        ),
        (
            "SELECT * FROM messages RIGHT JOIN users u ON u.id = ?1",
            &[],
        ),
        (
            "SELECT * FROM messages RIGHT JOIN users ON conversation_id = ?1",
            &[MESSAGES],
        ),
        (
            "SELECT * FROM messages FULL JOIN users ON conversation_id = ?1",
            &[],
        ),
        (
            "SELECT * FROM messages FULL JOIN members USING (conversation_id) WHERE conversation_id = ?1",
            &[],
        ),
        (
            "SELECT * FROM messages LEFT JOIN users u ON u.id = user_id WHERE u.email = ?1",
            &["users.email=?1"],
        ),
    ]);
}

#[test]
fn filters_reach_into_views_subqueries_and_ctes() {
    assert_filters(&[
        (
            "SELECT author FROM posts WHERE room = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT size FROM rooms WHERE room = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT * FROM (SELECT * FROM messages) WHERE conversation_id = ?1",
            &[MESSAGES],
        ),
        (
            "SELECT * FROM (SELECT DISTINCT conversation_id c FROM messages) WHERE c = ?1",
            &[MESSAGES],
        ),
        (
            "WITH users (id) AS (SELECT conversation_id FROM messages) SELECT * FROM users WHERE id = ?1",
            &[MESSAGES],
        ),
        (
            "WITH a AS (SELECT * FROM b), b AS (SELECT * FROM messages) SELECT * FROM a WHERE conversation_id = ?1",
            &[MESSAGES],
        ),
        (
            "WITH messages AS (SELECT 1) SELECT * FROM posts WHERE room = ?1",
            &[MESSAGES, AUTHORS],
        ),
        (
            "SELECT * FROM (SELECT * FROM messages WHERE conversation_id = ?1 ORDER BY id DESC LIMIT 9) ORDER BY id",
            &[MESSAGES],
        ),
        (
            "SELECT * FROM (SELECT *, (SELECT count(*) FROM teams) FROM messages) WHERE conversation_id = ?1",
            &[MESSAGES],
        ),
        (
            "SELECT body FROM messages WHERE conversation_id = ?1 EXCEPT SELECT name FROM teams",
            &[MESSAGES],
        ),
    ]);
}

#[test]
fn filters_stay_out_of_subqueries_whose_rows_affect_each_other() {
    let database = Database::new(CHAT);
    for subquery in [
        "SELECT * FROM messages ORDER BY id LIMIT 9",
        "SELECT *, row_number() OVER () FROM messages",
        "SELECT conversation_id, max(id) FROM messages",
        "SELECT conversation_id, (SELECT sum(user_id)) FROM messages",
        "SELECT conversation_id FROM messages GROUP BY kind",
        "SELECT conversation_id, rank() OVER (ORDER BY count(*)) FROM messages GROUP BY 1",
        "SELECT conversation_id COLLATE NOCASE FROM messages",
        "SELECT conversation_id FROM messages UNION SELECT '1'",
    ] {
        let sql = format!("SELECT * FROM ({subquery}) WHERE conversation_id = ?1");
        assert_variants(&database, &[&sql], &[]);
    }
}

#[test]
fn a_table_used_twice_has_the_filters_of_both_uses() {
    assert_filters(&[
        (
            "SELECT * FROM users a JOIN users b USING (team_id) WHERE a.id = ?1",
            &["users.id=?1", "users.team_id users(team_id>id)=?1"],
        ),
        (
            "SELECT * FROM users WHERE id = ?1 AND team_id IN (SELECT team_id FROM users)",
            &["users.id=?1", "users.team_id users(team_id>id)=?1"],
        ),
        (
            "SELECT * FROM posts, users WHERE room = ?1 AND id = ?2",
            &[MESSAGES, AUTHORS, "users.id=?2"],
        ),
        (
            "SELECT *, (SELECT count(*) FROM messages WHERE conversation_id = ?1) FROM messages WHERE conversation_id = ?1",
            &[MESSAGES],
        ),
    ]);
}

#[test]
fn a_table_has_no_filter_if_one_of_its_uses_has_none() {
    assert_filters(&[
        (
            "WITH m AS (SELECT * FROM messages) SELECT * FROM m, m n WHERE m.id = ?1",
            &[],
        ),
        (
            "WITH m AS (SELECT user_id FROM messages) SELECT * FROM messages WHERE id = ?1 AND id IN m",
            &[],
        ),
        (
            "SELECT * FROM users WHERE id = ?1 LIMIT (SELECT count(*) FROM users)",
            &[],
        ),
        (
            "SELECT * FROM users, json_each((SELECT max(name) FROM users)) WHERE users.id = ?1",
            &[],
        ),
        (
            "SELECT sum(1) OVER w FROM users WHERE id = ?1 WINDOW w AS (ORDER BY (SELECT max(id) FROM users))",
            &[],
        ),
        (
            "SELECT * FROM search JOIN messages ON id = search.rowid WHERE conversation_id = ?1",
            &[],
        ),
        (
            "WITH RECURSIVE up AS (SELECT team_id FROM users WHERE id = ?1
          UNION SELECT u.team_id FROM users u JOIN up ON u.id = up.team_id) SELECT * FROM up",
            &[],
        ),
    ]);
}

#[test]
fn a_virtual_table_has_no_filter_and_is_on_no_path() {
    assert_filters(&[
        ("SELECT * FROM notes WHERE rowid = ?1", &[]),
        (
            "SELECT * FROM notes n JOIN messages m ON m.id = n.rowid WHERE conversation_id = ?1",
            &[MESSAGES],
        ),
        ("SELECT * FROM notes_content WHERE id = ?1", &[]),
    ]);
}

#[test]
fn a_name_belongs_to_the_nearest_query_that_has_it() {
    assert_filters(&[
        (
            "SELECT (SELECT 1 AS active FROM teams WHERE teams.id = active) FROM users WHERE id = ?1",
            &["users.id=?1"],
        ),
        (
            "SELECT (SELECT 1 FROM teams t, json_each('[]') WHERE t.name = type) FROM (SELECT name type FROM users WHERE id = ?1)",
            &["users.id=?1"],
        ),
        (
            "SELECT * FROM (SELECT id, active, team_id AS \"true\" FROM users) WHERE active = true",
            &[],
        ),
    ]);
}

#[test]
fn a_filter_must_hold_in_every_variant() {
    let database = Database::new(CHAT);
    let base = "SELECT * FROM messages WHERE conversation_id = ?1";
    let check = |first: &str, second: &str, expected| {
        assert_variants(
            &database,
            &[&format!("{base} {first}"), &format!("{base} {second}")],
            expected,
        );
    };
    check("AND (1)", "AND (id = ?2)", &[MESSAGES]);
    check("AND (1)", "AND (id > (SELECT avg(id) FROM messages))", &[]);
    check(
        "AND (1)",
        "AND (EXISTS (SELECT 1 FROM users WHERE id = ?2))",
        &[MESSAGES],
    );
    check(
        "ORDER BY id - (SELECT id FROM users WHERE name = 'a')",
        "ORDER BY id - (SELECT id FROM users WHERE name = 'b')",
        &[MESSAGES],
    );
}
