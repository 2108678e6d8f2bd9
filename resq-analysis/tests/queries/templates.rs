use resq_analysis::{Argument, CheckedQuery, Input, Mixed, Request, Segment, Switch, check};

use crate::{checked, named, project, request};

fn nullability(query: &CheckedQuery) -> Vec<bool> {
    query.columns.iter().map(|c| c.column.ty.nullable).collect()
}

#[test]
fn placeholders_are_numbered_in_the_order_of_the_arguments() {
    let arguments = [Argument::default(), Argument::default(), named("b", &[])];
    let sql = "SELECT id FROM users /* :no */ WHERE id IN (:a, :b, ?, @a, ?, $1) OR name = '?'";
    let query = check(&project(), request(sql, &arguments)).unwrap();
    let expected =
        "SELECT id FROM users /* :no */ WHERE id IN (?4, ?3, ?1, ?4, ?2, ?1) OR name = '?'";
    assert_eq!(query.sql, expected);
    assert!(query.segments.is_empty());
}

#[test]
fn only_a_placeholder_alone_in_an_in_is_a_list() {
    let sql = "SELECT id FROM users WHERE id IN ( :a ) AND id IN (:b, 1) AND id IN ((:c))";
    let query = checked(&project(), sql).unwrap();
    let is_list = |input| matches!(input, Input::Parameter(parameter) if parameter.list);
    let lists: Vec<_> = query.inputs.into_iter().map(is_list).collect();
    assert_eq!(lists, [true, false, false]);
}

#[test]
fn a_list_that_may_be_empty_narrows_only_when_it_must_match() {
    let project = project();
    for (condition, nullable) in [
        ("email IN (:list)", false),
        ("email NOT IN (:list)", true),
        ("NOT (email IN (:list))", true),
        ("(email IN (:list)) = 0", true),
    ] {
        let sql = format!("SELECT email FROM users WHERE {condition}");
        let query = checked(&project, &sql).unwrap();
        assert_eq!(nullability(&query), [nullable], "{condition}");
    }
}

#[test]
fn an_optional_filter_narrows_no_column() {
    let project = project();
    for sql in [
        "SELECT email FROM users WHERE {email = :email}",
        "SELECT title FROM users LEFT JOIN posts ON author = users.id WHERE {title = :title}",
        "SELECT email FROM users WHERE {email = :a} AND NOT (email IS NULL AND {id = :b})",
    ] {
        let query = checked(&project, sql).unwrap();
        assert_eq!(nullability(&query), [true], "{sql}");
    }
    let sql = "SELECT email FROM users WHERE email > '' AND {id = :id}";
    assert_eq!(nullability(&checked(&project, sql).unwrap()), [false]);
}

#[test]
fn a_placeholder_needed_outside_braces_switches_no_filter() {
    let sql = "SELECT id FROM users WHERE id > :low AND{id BETWEEN :low AND :high}LIMIT 1";
    let query = checked(&project(), sql).unwrap();
    let expected = [
        Segment::Fixed("SELECT id FROM users WHERE id > ?1 AND".into()),
        Segment::Optional {
            switches: vec![Switch::Given(2)],
            kept: "(id BETWEEN ?1 AND ?2)".into(),
            dropped: "(1)".into(),
        },
        Segment::Fixed("LIMIT 1".into()),
    ];
    assert_eq!(query.segments, expected);
}

#[test]
fn many_filters_and_sort_orders_are_checked_without_trying_every_combination() {
    let filters: Vec<_> = (0..64).map(|n| format!("{{id <> :p{n}}}")).collect();
    let filters = filters.join(" AND ");
    let sql = format!("SELECT id FROM users WHERE {filters} ORDER BY {{a}}, {{b}} LIMIT 5");
    let sorts = ["a", "b"].map(|name| named(name, &["id -- oldest", "name", "email DESC, id"]));
    let query = check(&project(), request(&sql, &sorts)).unwrap();
    assert_eq!(query.filtered_sql.len(), 5);
    assert!(query.sql.ends_with("ORDER BY  id ,  id  LIMIT 5"));
    assert!(!query.unfiltered_sql.contains('?'));
}

#[test]
fn an_override_applies_to_its_own_column() {
    let project = project();
    for (columns, expected) in [
        (r#"email AS "e!", name "e?""#, &[false, true][..]),
        (r#"email, email AS [email!]"#, &[true, false]),
        (r#"p.*, email AS 'id!'"#, &[false; 4]),
        (
            r#"p.*, name AS `n?: N`, l.*"#,
            &[false, false, false, true, false],
        ),
    ] {
        let sql = format!("WITH a AS (SELECT 1, 2) SELECT {columns} FROM users, posts p, legacy l");
        let request = Request {
            has_row_type: true,
            ..request(&sql, &[])
        };
        let query = check(&project, request).unwrap();
        assert_eq!(nullability(&query), expected, "{columns}");
    }
}

#[test]
fn an_override_is_stripped_wherever_it_is_mentioned() {
    let sql = r#"SELECT email AS "e!: a::B" FROM users ORDER BY e, "e!: a::B""#;
    let query = checked(&project(), sql).unwrap();
    assert_eq!(
        query.sql,
        r#"SELECT email AS "e" FROM users ORDER BY e, "e""#
    );
    let overriding = query.columns[0].overriding.as_ref().unwrap();
    assert_eq!(overriding.rust_type.as_deref(), Some("a::B"));
}

#[test]
fn a_view_may_use_double_quoted_strings_though_a_query_may_not() {
    let project = project();
    assert!(checked(&project, r#"SELECT "id" FROM "legacy""#).is_ok());
    assert!(checked(&project, r#"SELECT id FROM legacy WHERE id = "one""#).is_err());
}

#[test]
fn a_pragma_does_not_change_how_later_queries_are_checked() {
    let project = project();
    for pragma in [
        "PRAGMA full_column_names = ON",
        "PRAGMA short_column_names = OFF",
    ] {
        checked(&project, pragma).unwrap();
    }
    let query = checked(&project, "SELECT id FROM users").unwrap();
    assert_eq!(query.columns[0].column.name, "id");

    checked(&project, "PRAGMA hard_heap_limit = 1000").unwrap();
    let limit = (project.connection()).query_row("PRAGMA hard_heap_limit", [], |row| row.get(0));
    assert_eq!(limit, Ok(0_i64));
}

#[test]
fn a_trigger_is_one_statement() {
    let sql = "CREATE TRIGGER t AFTER DELETE ON users BEGIN DELETE FROM posts; END; -- done";
    assert!(checked(&project(), sql).is_ok());
    assert!(checked(&project(), &format!("{sql}\nSELECT 1")).is_err());
}

#[test]
fn a_placeholder_is_mixed_if_it_is_used_as_two_kinds_of_value() {
    for (sql, mixed) in [
        ("UPDATE posts SET author = :a, title = :a", true),
        ("UPDATE posts SET author = :a WHERE title < :a", true),
        ("SELECT date(:a) AS day FROM posts WHERE author > :a", true),
        (
            "UPDATE posts SET author = :a WHERE id BETWEEN :a - 1.5 AND :a",
            false,
        ),
        (
            "SELECT id FROM posts WHERE :a IS NULL OR title > date(:a)",
            false,
        ),
    ] {
        let found = checked(&project(), sql).unwrap().usages[0].mixed;
        assert_eq!(found == Some(Mixed::TimesAndUuids), mixed, "{sql}");
    }
}
