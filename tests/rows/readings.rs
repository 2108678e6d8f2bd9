//! Rows that could be misread: each is read rightly, or refused.

use resq::{Row, query};

use crate::{refusal, tracker};

#[derive(Row, Debug, PartialEq)]
#[resq(table = "users", schema = "tracker")]
struct User {
    id: i64,
    name: String,
}

#[derive(Row, Debug, PartialEq)]
#[resq(table = "projects", schema = "tracker")]
struct Project {
    id: i64,
    name: String,
}

#[derive(Row, Debug, PartialEq)]
struct Named {
    id: i64,
    name: String,
}

fn ann() -> User {
    User {
        id: 1,
        name: "Ann".into(),
    }
}

fn roof() -> Project {
    Project {
        id: 7,
        name: "Roof".into(),
    }
}

/// Reads the first row through `query!` and through run-time SQL, which must agree.
macro_rules! first {
    ($row:ty, $sql:literal) => {{
        let db = tracker();
        let checked = query!(schema = "tracker", $row, $sql)
            .fetch_one(&db)
            .wait()
            .unwrap();
        assert_eq!(
            resq::sql($sql).fetch_one::<$row>(&db).wait().unwrap(),
            checked
        );
        checked
    }};
}

fn error_of<T: Row + std::fmt::Debug + Send + 'static>(sql: &str) -> String {
    resq::sql(sql)
        .fetch_all::<T>(&tracker())
        .wait()
        .unwrap_err()
        .to_string()
}

#[test]
fn a_struct_that_names_its_table_takes_it_in_any_select_order() {
    #[derive(Row, Debug, PartialEq)]
    struct Card {
        assignee: User,
        project: Project,
    }

    let card = Card {
        assignee: ann(),
        project: roof(),
    };
    assert_eq!(
        first!(
            Card,
            "SELECT p.*, u.* FROM projects p JOIN users u ON u.id = p.owner"
        ),
        card
    );
    assert_eq!(
        first!(
            Card,
            "SELECT u.*, p.* FROM projects p JOIN users u ON u.id = p.owner"
        ),
        card
    );
    assert_eq!(
        first!(
            Card,
            "SELECT p.*, u.* FROM (SELECT * FROM projects LIMIT 1) p JOIN users u ON u.id = p.owner"
        ),
        card
    );
    let (other, user) = first!(
        (Named, User),
        "SELECT u.*, p.* FROM projects p JOIN users u ON u.id = p.owner"
    );
    assert_eq!((other.id, user), (7, ann()));
    assert_eq!(
        first!(
            User,
            "SELECT p.*, u.* FROM projects p JOIN users u ON u.id = p.owner"
        ),
        ann()
    );
    assert_eq!(
        first!(
            (Option<Project>, User),
            "SELECT u.*, p.* FROM users u LEFT JOIN projects p ON u.id = p.owner WHERE u.id = 2"
        )
        .0,
        None
    );
    assert_eq!(
        first!(
            (Vec<Project>, User),
            "SELECT u.*, p.* FROM users u JOIN projects p ON u.id = p.owner"
        ),
        (vec![roof()], ann())
    );
}

#[test]
fn children_in_braces_do_not_compete_for_the_parents_tables() {
    #[derive(Row)]
    struct Card {
        assignee: User,
        project: Project,
        watchers: Vec<User>,
    }

    let query = query!(
        schema = "tracker",
        Card,
        "SELECT p.*, u.*, {SELECT * FROM users} AS watchers FROM projects p JOIN users u ON u.id = p.owner"
    );
    let card = query.fetch_one(&tracker()).wait().unwrap();
    assert_eq!(
        (card.assignee, card.project, card.watchers.len()),
        (ann(), roof(), 2)
    );
}

#[test]
fn select_order_decides_where_tables_cannot() {
    let (bob, user) = first!(
        (Named, User),
        "SELECT b.*, a.* FROM users a, users b WHERE a.id = 1 AND b.id = 2"
    );
    assert_eq!((bob.id, user), (2, ann()));
    let (former, user) = first!(
        (User, User),
        "SELECT f.*, u.* FROM former_users f, users u WHERE u.id = 1"
    );
    assert_eq!((former.id, user), (9, ann()));
}

#[test]
fn two_sources_that_both_fit_are_refused_by_name() {
    let error =
        error_of::<(Project, User)>("SELECT a.*, p.*, b.* FROM users a, projects p, users b");
    assert!(
        error.contains("`users` at the 1st column, or from `users` at the 7th"),
        "{error}"
    );
    let error = error_of::<(i64, Named)>("SELECT u.id, u.name, p.* FROM users u, projects p");
    assert!(
        error.contains("`users` at the 1st column, or from `projects` at the 3rd"),
        "{error}"
    );
    assert_eq!(
        first!(
            (i64, Project),
            "SELECT u.id, u.name, p.* FROM users u, projects p WHERE u.id = 2"
        ),
        (2, roof())
    );
    assert_eq!(
        first!((i64, Named), "SELECT u.id, p.* FROM users u, projects p")
            .1
            .id,
        7
    );
}

#[derive(Row, Debug, PartialEq)]
struct Comment {
    body: String,
    author: Named,
}

#[derive(Row, Debug, PartialEq)]
struct Issue {
    id: i64,
    title: String,
    comments: Vec<Comment>,
}

#[test]
fn a_parent_never_takes_the_key_of_its_children() {
    #[derive(Row, Debug, PartialEq)]
    struct Bodies {
        id: i64,
        title: String,
        body: Vec<String>,
    }

    let query =
        resq::sql("SELECT i.title, c.id, c.body FROM issues i JOIN comments c ON c.issue = i.id");
    let error = refusal(query.fetch_all::<Bodies>(&tracker()), "id");
    assert!(error.contains("`Bodies.id` is not selected"), "{error}");
}

#[test]
fn a_parent_may_read_another_column_of_a_nested_struct() {
    #[derive(Row, Debug, PartialEq)]
    struct ByAuthor {
        title: String,
        author: i64,
        body: Vec<String>,
    }

    let group = first!(
        ByAuthor,
        "SELECT i.title, c.author, c.body FROM issues i JOIN comments c ON c.issue = i.id ORDER BY c.id"
    );
    assert_eq!(
        (group.author, group.body),
        (1, vec!["Drips".into(), "Floods".into()])
    );
}

#[test]
fn a_child_holds_a_required_struct_whose_absence_is_an_error() {
    let db = tracker();
    let query = query!(
        schema = "tracker",
        Issue,
        "SELECT i.*, c.*, u.* FROM issues i LEFT JOIN comments c ON c.issue = i.id
         LEFT JOIN users u ON u.id = c.author ORDER BY i.id, c.id"
    );
    let issues = query.clone().fetch_all(&db).wait().unwrap();
    let authors = |issue: &Issue| {
        issue
            .comments
            .iter()
            .map(|comment| comment.author.id)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        issues.iter().map(authors).collect::<Vec<_>>(),
        [vec![1, 2, 1], vec![2], vec![]]
    );
    db.execute_script("DELETE FROM users WHERE id = 2")
        .wait()
        .unwrap();
    let error = refusal(query.fetch_all(&db), "users.id");
    assert!(error.contains("`Comment.author` is required"), "{error}");
}

#[test]
fn a_key_that_sqlite_lets_be_null_needs_no_option_in_its_tables_struct() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "keys", schema = "tracker")]
    struct Key {
        id: Vec<u8>,
        name: String,
    }

    assert_eq!(first!(Key, "SELECT * FROM keys").id, [7]);
    assert_eq!(
        first!(
            (User, Option<Key>),
            "SELECT u.*, k.* FROM users u LEFT JOIN keys k ON 0"
        )
        .1,
        None
    );
    let db = tracker();
    db.execute_script("INSERT INTO keys VALUES (NULL, 'lost')")
        .wait()
        .unwrap();
    refusal(
        query!(schema = "tracker", Key, "SELECT * FROM keys").fetch_all(&db),
        "id",
    );
}

#[test]
fn a_column_that_is_declared_not_null_needs_no_option_anywhere() {
    #[derive(Row, Debug, PartialEq)]
    struct Token {
        note: Option<String>,
    }

    let row = query!(schema = "tracker", "SELECT id FROM tokens").fetch_one(&tracker());
    let id: String = row.wait().unwrap().id;
    assert_eq!(id, "t1");
    let (_, token) = first!(
        (User, Option<Token>),
        "SELECT u.*, t.* FROM users u LEFT JOIN tokens t"
    );
    assert_eq!(token, Some(Token { note: None }));
}

#[test]
fn an_override_leaves_a_real_column_of_its_name_alone() {
    let db = tracker();
    let filtered = query!(
        schema = "tracker",
        r#"SELECT 1 AS "active?", id FROM survey WHERE "active?" = 1"#
    );
    assert_eq!(
        filtered
            .fetch_all(&db)
            .wait()
            .unwrap()
            .iter()
            .map(|row| row.id)
            .collect::<Vec<_>>(),
        [2]
    );
    let qualified = query!(
        schema = "tracker",
        r#"SELECT id AS "active?", s."active?" AS flag FROM survey s"#
    );
    assert_eq!(qualified.fetch_one(&db).wait().unwrap().flag, 0);
    // As in SQLite, a whole term of ORDER BY is the alias.
    let sorted = query!(
        schema = "tracker",
        r#"SELECT -id AS "active?" FROM survey ORDER BY "active?""#
    );
    assert_eq!(sorted.fetch_one(&db).wait().unwrap().active, Some(-2));
}

#[test]
fn a_rename_with_symbols_reads_only_that_column() {
    #[derive(Row, Debug, PartialEq)]
    struct Prices {
        #[resq(rename = "Price (€)")]
        euros: i64,
        #[resq(rename = "price ($)")]
        dollars: i64,
    }

    assert_eq!(
        first!(Prices, "SELECT * FROM survey"),
        Prices {
            euros: 9,
            dollars: 10
        }
    );
    refusal(
        resq::sql(r#"SELECT "Price ($)" FROM survey"#).fetch_one::<Prices>(&tracker()),
        "Price (€)",
    );
}

#[test]
fn a_carriage_return_ends_a_comment_but_stays_in_a_string() {
    let query = query!(
        schema = "tracker",
        (i64, String),
        "SELECT id, '--\r'\nFROM users -- all? -- no\rWHERE id > 0 /* --\r */ -- again\rAND id = 2"
    );
    assert_eq!(
        query.fetch_all(&tracker()).wait().unwrap(),
        [(2, "--\r".into())]
    );
}

#[test]
fn a_full_text_command_inserts_no_rowid() {
    let db = tracker();
    let rowid = |sql: &str| {
        resq::sql(sql)
            .execute(&db)
            .wait()
            .unwrap()
            .last_insert_rowid
    };
    assert_eq!(
        rowid("INSERT INTO search (search) VALUES ('rebuild')"),
        None
    );
    assert_eq!(
        rowid(r#"INSERT INTO main."search" (rank, "search") VALUES (4, 'automerge')"#),
        None
    );
    assert_eq!(
        rowid("INSERT INTO search (rowid, body) VALUES (0, 'zero')"),
        Some(0)
    );
    assert_eq!(
        rowid("INSERT INTO tag (id, tag) VALUES (0, 'zero')"),
        Some(0)
    );
}
