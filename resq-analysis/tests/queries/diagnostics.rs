use resq_analysis::{Argument, Request, Subject, check};

use crate::{checked, named, project, request};

/// Each SQL marks with `«»` what the error must underline.
const MISTAKES: &[(&str, &str)] = &[
    (
        "SELECT «nmae» FROM users",
        "no column `nmae` in `users`; did you mean `name`?",
    ),
    (
        "SELECT :long_name AS a, «u.nmae» FROM users u",
        "in `users`; did you mean `name`?",
    ),
    (
        "SELECT «users.name» FROM users AS u",
        "did you mean `u.name`?",
    ),
    (
        "SELECT «salary» FROM users",
        "use `id`, `name`, `email` or `group`",
    ),
    (
        "SELECT «title» FROM users WHERE id IN (SELECT id FROM posts)",
        "can be seen from here",
    ),
    (
        "INSERT INTO users VALUES (1, '', «DEFAULT», '')",
        "leaves the column out",
    ),
    (
        "INSERT INTO users SELECT * FROM users ON CONFLICT «DO» NOTHING",
        "put `WHERE true`",
    ),
    (
        "UPDATE users AS u SET name = '' RETURNING «u.id»",
        "not by its alias: write `id`",
    ),
    ("UPDATE users SET «emial» = ''", "did you mean `email`?"),
    (
        "INSERT INTO users («nam») VALUES ('')",
        "did you mean `name`?",
    ),
    (
        "SELECT id FROM users WHERE {«emial» = :email}",
        "did you mean `email`?",
    ),
    (
        "SELECT \"id\" FROM users WHERE name = «\"Ada\"»",
        "for a string write 'Ada'",
    ),
    ("SELECT «\"nmae\"» FROM users", "did you mean `name`?"),
    (
        "SELECT id FROM «usres»",
        "no table `usres`; did you mean `users`?",
    ),
    (
        "WITH recent AS (SELECT 1) SELECT * FROM «recnet»",
        "did you mean `recent`?",
    ),
    (
        "SELECT «id» FROM users u JOIN posts ON author = u.id",
        "write `u.id` or `posts.id`",
    ),
    (
        "SELECT «lenght»(name) AS n FROM users",
        "did you mean `length`?",
    ),
    (
        "SELECT id FROM users ORDER BY name COLLATE «human»",
        "under `collations`",
    ),
    ("SELECT id, «count(*)» FROM users", "add `AS name`"),
    ("SELECT «1» FROM users", "add `AS name`"),
    (
        "SELECT * FROM (SELECT «id + :step» FROM users)",
        "add `AS name`",
    ),
    ("SELECT «1 AS \"2nd\"»", "cannot name a Rust field"),
    (
        "SELECT u.id, «p.id» FROM users u, posts p",
        "two columns are named `id`",
    ),
    ("SELECT «*» FROM users, posts", "two columns are named `id`"),
    (
        "SELECT id, «name AS Id» FROM users",
        "would both be the field `id`",
    ),
    ("SELECT id «FORM» users", "did you mean `FROM`?"),
    ("SELECT id«,» FROM users", "remove this comma"),
    ("SELECT «group» FROM users", "`group` is a keyword"),
    ("SELECT id FROM users WHERE id IN «:ids»", "`IN (:name)`"),
    ("SELECT id FROM «:table»", "cannot name a table"),
    ("SELECT id FROM users «WHERE»", "ends too early"),
    ("SELECT «'open»", "never closed"),
    ("SELECT 1 AS a; «SELECT» 2", "a second starts here"),
    ("SELECT '«\0»' AS a", "NUL"),
    ("SELECT «?» AS a", "no argument"),
    ("SELECT «?99999999999999999999» AS a", "no argument"),
    (
        "SELECT id FROM users WHERE id IN (:a) OR id = «:a»",
        "also used as a single value",
    ),
    ("SELECT id FROM users WHERE «{id = 1}»", "braces hold"),
    ("SELECT id FROM users WHERE {id = 1 IF «on»}", "`IF :on`"),
    ("SELECT «:a» AS a WHERE {1 IF :a}", "also a flag"),
    (
        "UPDATE users SET «{name = 'x'}»",
        "`{owner IS NULL IF :flag}`",
    ),
    ("UPDATE users SET name «= {:name}»", "around the whole"),
    ("UPDATE users SET «{:name}»", "whole assignments"),
    (
        "UPDATE users SET «{name = :a WHERE id = 1}»",
        "whole assignments",
    ),
    ("UPDATE users SET {«nmae» = :name}", "did you mean `name`?"),
    (
        "UPDATE users SET «{id = :id}» WHERE id = :id",
        "never be dropped",
    ),
    (
        "SELECT id FROM users WHERE id = «{id}»",
        "a value is written `:name`",
    ),
    ("SELECT id FROM users WHERE «{»id = :id", "has no `}`"),
    (
        "SELECT id FROM users WHERE {id = :a AND «{»id = :b}}",
        "cannot be nested",
    ),
    (
        "SELECT id FROM users WHERE «{id = :a}» OR id = 1",
        "joined to others by AND",
    ),
    (
        "SELECT id FROM users WHERE id = 1 OR «{id = :a}»",
        "joined to others by AND",
    ),
    (
        "SELECT id FROM users WHERE NOT «{id = :a}»",
        "joined to others by AND",
    ),
    (
        "SELECT id FROM users WHERE «{id = :a}» IS NULL",
        "joined to others by AND",
    ),
    (
        "SELECT id FROM users WHERE id BETWEEN 1 AND «{:a}»",
        "joined to others by AND",
    ),
    (
        "SELECT id FROM users WHERE «{id = :a) OR (1}»",
        "do not match",
    ),
    (
        "SELECT id FROM users WHERE «{id = :a}» LIMIT :a",
        "could never be dropped",
    ),
    (
        "SELECT id FROM users ORDER BY «{order}»",
        "no argument gives",
    ),
    ("SELECT id FROM users ORDER BY name «{way}»", "whole terms"),
];

#[test]
fn a_mistake_is_underlined_and_the_way_out_is_named() {
    let project = project();
    for (marked, expected) in MISTAKES {
        let sql = marked.replace(['«', '»'], "");
        let mistake = checked(&project, &sql).expect_err(marked);
        let mut underlined = sql.clone();
        let range = mistake.range.expect(marked);
        underlined.insert(range.end, '»');
        underlined.insert(range.start, '«');
        assert_eq!(underlined, *marked, "{}", mistake.message);
        assert!(mistake.message.contains(expected), "{}", mistake.message);
    }
}

#[test]
fn assignments_share_braces_only_if_they_share_their_switch() {
    let project = project();
    for start in [
        "UPDATE users",
        "INSERT INTO users (name) VALUES ('') ON CONFLICT DO UPDATE",
    ] {
        let update = |list: &str| checked(&project, &format!("{start} SET {list} WHERE id = :id"));
        for (list, fix) in [
            ("{name = :a, email = :b}", "{name = :a}, {email = :b}"),
            ("{(name, email) = (:a, :b)}", "{name = :a}, {email = :b}"),
            (
                "{name = :a, email = max(:a, :b)}",
                "{name = :a}, {email = max(:a, :b)}",
            ),
            (
                "{name = :a, id = :id, email = :b}",
                "{name = :a, id = :id}, {email = :b, id = :id}",
            ),
        ] {
            let message = update(list).expect_err(list).message;
            assert!(message.contains(&format!("`{fix}`")), "{message}");
            update(fix).expect(fix);
        }
        for list in [
            "{name = :a, email = :a}",
            "{name = :a, email = NULL, id = :id}",
            "{name = :a || :b, email = :b || :a}",
            "{(name, email) = (SELECT title, title FROM posts WHERE id IN (:a, :b))}",
            "{name = :a, email = :b IF :flag}",
        ] {
            update(list).expect(list);
        }
        for list in ["{() = ()}", "{(name,) = (:a,)}", "{(,) = (:a, :b)}"] {
            update(list).expect_err(list);
        }
    }
}

#[test]
fn braces_are_suggested_for_a_wide_subquery_only_where_they_work() {
    let project = project();
    let message = |sql: &str| checked(&project, sql).expect_err(sql).message;
    for columns in ["id, title", "*", "p.*, 1 AS one"] {
        let select = format!("SELECT {columns} FROM posts p");
        for alias in ["", "posts", "AS posts"] {
            let sql = format!("SELECT (SELECT 1) AS a, ({select}) {alias} FROM users");
            let mistake = checked(&project, &sql).unwrap_err();
            assert!(mistake.message.contains("`{SELECT ...} AS name`"), "{sql}");
            assert_eq!(mistake.range.unwrap().start, sql.rfind('(').unwrap());
        }
        checked(&project, &format!("SELECT {{{select}}} AS a FROM users")).unwrap();
        for sql in [
            format!("SELECT id FROM users WHERE id IN ({select})"),
            format!("SELECT ({select}) ISNULL FROM users"),
            format!("SELECT abs(({select})) AS a"),
            format!("SELECT ({select}) AS a UNION SELECT 1"),
        ] {
            assert!(!message(&sql).contains("braces"), "{sql}");
        }
    }
}

#[test]
fn a_bad_sort_order_is_blamed_wherever_it_stands() {
    let project = project();
    for bad in [
        "nmae",
        "\"nmae\"",
        "",
        "id LIMIT 1",
        "id; SELECT 1",
        "id = :a",
        "9",
        "id,",
    ] {
        for (choice, choices) in [(0, [bad, "name"]), (1, ["name", bad])] {
            let arguments = [named("order", &choices)];
            let request = request("SELECT id FROM users ORDER BY {order}", &arguments);
            let mistake = check(&project, request).expect_err(bad);
            let argument = 0;
            assert_eq!(
                mistake.subject,
                Subject::Choice { argument, choice },
                "{bad}"
            );
        }
    }
}

#[test]
fn sql_past_the_limits_of_sqlite_is_refused() {
    let project = project();
    for sql in [
        format!(
            "SELECT {}1{} AS a",
            "(".repeat(100_000),
            ")".repeat(100_000)
        ),
        format!("SELECT {}1", "(SELECT ".repeat(20_000)),
        format!("SELECT 1{} AS a", " + 1".repeat(100_000)),
        format!("SELECT 1 AS a{}", " UNION SELECT 1".repeat(10_000)),
        format!("SELECT 1{}", ", 1".repeat(100_000)),
        (0..40_000).fold("SELECT 1 AS a WHERE 1 IN (0".to_owned(), |sql, n| {
            sql + &format!(", :p{n}")
        }) + ")",
    ] {
        let shown = checked(&project, &sql).unwrap_err().render(&sql, None);
        assert!(shown.len() < 600, "{shown}");
    }
}

#[test]
fn sql_just_within_the_limits_of_sqlite_is_accepted() {
    let project = project();
    for sql in [
        format!("SELECT {}1{} AS a", "(".repeat(900), ")".repeat(900)),
        format!("SELECT 1{} AS a", " + 1".repeat(990)),
        format!("SELECT 1 AS a{}", " UNION SELECT 1".repeat(490)),
    ] {
        assert_eq!(checked(&project, &sql).unwrap().columns.len(), 1);
    }
}

#[test]
fn damaged_queries_never_cause_a_panic() {
    let pieces: Vec<_> = "{ } ( ) , ; ? ?2 :a {order} {id=:b} * \" ' \"é!\" AS IN SELECT FROM AND \
                          RETURNING ORDER BY DISTINCT -- /* é . users"
        .split(' ')
        .collect();
    let (project, mut random) = (project(), fastrand::Rng::with_seed(7));
    let mut accepted = 0;
    for _ in 0..3000 {
        let sql = "SELECT u.* , id IN ( :ids ) , email AS \"e!\" FROM users u WHERE {id=?} \
                   ORDER BY {order}";
        let mut words: Vec<_> = sql.split(' ').collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..words.len());
            let new = random.choice(&pieces).copied().filter(|_| random.bool());
            words.splice(at..at + random.usize(..2), new);
        }
        let sql = words.join(" ");
        let arguments = [Argument::default(), named("order", &["id", "name"])];
        let request = Request {
            has_row_type: random.bool(),
            ..request(&sql, &arguments)
        };
        match check(&project, request) {
            Ok(_) => accepted += 1,
            Err(mistake) => assert!(!mistake.render(&sql, None).is_empty()),
        }
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}

#[test]
fn a_missing_table_that_only_the_schema_names_is_blamed_on_the_schema() {
    let schema = "CREATE TABLE users (id INTEGER PRIMARY KEY); CREATE TABLE posts (author REFERENCES users);
        ALTER TABLE users RENAME TO old; CREATE TABLE users (id INTEGER PRIMARY KEY); DROP TABLE old";
    let project = crate::Crate::with(&[("migrations/1_schema.sql", schema)]).load();
    let message = checked(&project, "INSERT INTO posts VALUES (1)")
        .unwrap_err()
        .message;
    assert!(
        message.starts_with("no table `old`; a foreign key"),
        "{message}"
    );
}
