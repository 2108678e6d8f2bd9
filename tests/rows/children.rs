//! SELECTs in braces.

use resq::{Database, Precision, Row, query, stream};

use crate::{refusal, tracker};

#[derive(Row, Debug, Clone, PartialEq)]
struct Label {
    id: i64,
    name: String,
}

#[derive(Row, Debug, Clone, PartialEq)]
struct Issue {
    id: i64,
    #[resq(default)]
    labels: Vec<Label>,
    title: String,
}

fn label(id: i64, name: &str) -> Label {
    Label {
        id,
        name: name.into(),
    }
}

fn json(bytes: resq::Result<Vec<u8>>) -> String {
    String::from_utf8(bytes.unwrap()).unwrap()
}

#[test]
fn each_list_has_its_own_order_and_limit_and_the_outer_limit_counts_parents() {
    let query = query!(
        schema = "tracker",
        "SELECT i.id, i.title,
                {SELECT l.id, l.name FROM labels l WHERE l.issue = i.id ORDER BY l.name} AS labels,
                {SELECT c.body FROM comments c WHERE c.issue = i.id ORDER BY c.id DESC LIMIT 2} AS latest
         FROM issues i ORDER BY i.rank LIMIT 2"
    );
    let db = tracker();
    let page = query.clone().fetch_all(&db).wait().unwrap();
    let (name, body): (&String, &String) = (&page[1].labels[0].name, &page[1].latest[0].body);
    assert_eq!([name, body], ["bug", "Floods"]);
    let expected = r#"[{"id":2,"title":"Moss","labels":[],"latest":[{"body":"Green"}]},{"id":1,"title":"Leak","labels":[{"id":11,"name":"bug"},{"id":10,"name":"urgent"}],"latest":[{"body":"Floods"},{"body":"Pours"}]}]"#;
    assert_eq!(serde_json::to_string(&page).unwrap(), expected);
    assert_eq!(json(query.fetch_json(&db).wait()), expected);
}

#[test]
fn only_the_parents_of_the_page_have_their_children_read() {
    let db = tracker();
    let page = |by_rank: bool, project: Option<i64>| {
        // `abs` overflows for the issue 1, which is the first to be scanned and never on the page.
        let query = query!(
            schema = "tracker",
            (Label, Issue, Vec<(String, i64)>),
            "WITH marks AS (SELECT * FROM labels)
             SELECT p.*, i.*, {SELECT * FROM marks WHERE issue = i.id AND id NOT IN (:hidden)} AS labels,
                    {SELECT p.name || title, abs(-9223372036854775807 - (i.id = 1))} AS risky
             FROM issues i JOIN projects p ON p.id = i.project WHERE {p.id = :project}
             ORDER BY {order} LIMIT 1; -- the last",
            hidden = [10],
            order = if by_rank { "i.rank DESC" } else { "title DESC" },
        );
        query.fetch_optional(&db).wait().unwrap()
    };
    let issue = Issue {
        id: 3,
        labels: vec![label(12, "idea")],
        title: "Tiles".into(),
    };
    let expected = Some((
        label(7, "Roof"),
        issue,
        vec![("RoofTiles".into(), i64::MAX)],
    ));
    assert_eq!(page(true, None), expected);
    assert_eq!(page(false, Some(7)), expected);
    assert_eq!(page(false, Some(8)), None);
}

#[test]
fn a_page_keeps_its_order_and_offset_whatever_its_children_name() {
    let db = tracker();
    let page = query!(
        schema = "tracker",
        (String, Vec<String>, Vec<i64>),
        "SELECT upper(i.title), {SELECT s.word} AS words, {SELECT id FROM comments WHERE issue = i.id} AS comments
         FROM issues i JOIN slugs s ON s.issue = i.id ORDER BY i.rank DESC, s.word COLLATE BINARY LIMIT 3 OFFSET 1"
    );
    assert!(page.sql().contains("resq_page"), "{}", page.sql());
    let rows = page.fetch_all(&db).wait().unwrap();
    let seen = rows
        .iter()
        .map(|(title, words, comments)| (&**title, &*words[0], comments.len()))
        .collect::<Vec<_>>();
    assert_eq!(
        seen,
        [
            ("LEAK", "DRIP", 3),
            ("LEAK", "drip", 3),
            ("MOSS", "moss", 1)
        ]
    );
}

#[test]
fn a_page_can_be_sorted_by_its_children_or_be_grouped() {
    let db = tracker();
    let sorted = query!(
        schema = "tracker",
        "SELECT id, {SELECT name FROM labels WHERE issue = i.id} AS names FROM issues i ORDER BY length(names) LIMIT 2"
    );
    assert_eq!(
        sorted
            .fetch_all(&db)
            .wait()
            .unwrap()
            .iter()
            .map(|row| row.id)
            .collect::<Vec<_>>(),
        [2, 3]
    );
    let grouped = query!(
        schema = "tracker",
        (i64, Vec<String>),
        "SELECT count(*), {SELECT name FROM users WHERE id = c.author} AS names
         FROM comments c WHERE issue = 1 GROUP BY c.author ORDER BY 1 DESC LIMIT 1"
    );
    assert_eq!(
        grouped.fetch_one(&db).wait().unwrap(),
        (2, vec!["Ann".into()])
    );
}

#[test]
fn children_are_structs_tuples_or_single_values() {
    #[derive(resq::Value, Debug, PartialEq)]
    struct Name(String);

    let query = query!(
        schema = "tracker",
        (
            i64,
            Vec<Label>,
            Vec<(i64, String)>,
            Vec<Name>,
            Vec<Option<Vec<u8>>>
        ),
        "SELECT i.id,
                {SELECT * FROM labels WHERE issue = i.id} AS structs,
                {SELECT id + 1, upper(name) FROM labels WHERE issue = i.id} AS tuples,
                {SELECT name FROM labels WHERE issue = i.id} AS names,
                {SELECT avatar FROM users ORDER BY id} AS avatars
         FROM issues i WHERE id = 3"
    );
    assert_eq!(
        query.fetch_one(&tracker()).wait().unwrap(),
        (
            3,
            vec![label(12, "idea")],
            vec![(13, "IDEA".into())],
            vec![Name("idea".into())],
            vec![Some(vec![1]), None]
        )
    );
}

#[test]
fn a_list_marked_default_may_be_left_out() {
    let db = tracker();
    let with = query!(
        schema = "tracker",
        Issue,
        "SELECT *, {SELECT * FROM labels WHERE issue = i.id} AS labels FROM issues i WHERE id = 3"
    );
    assert_eq!(
        with.fetch_one(&db).wait().unwrap().labels,
        [label(12, "idea")]
    );
    let without = query!(
        schema = "tracker",
        Issue,
        "SELECT * FROM issues WHERE id = 3"
    );
    let expected = Issue {
        id: 3,
        labels: vec![],
        title: "Tiles".into(),
    };
    assert_eq!(without.fetch_one(&db).wait().unwrap(), expected);
}

#[test]
fn children_nest_and_see_every_enclosing_row() {
    let query = query!(
        schema = "tracker",
        r#"SELECT p.name,
                {SELECT i.id AS "id: u8",
                        {SELECT c.id, p.name || '/' || i.title AS path,
                                {SELECT u.name FROM users u WHERE u.id = c.author} AS authors
                         FROM comments c WHERE c.issue = i.id ORDER BY c.id LIMIT 1} AS comments
                 FROM issues i WHERE i.project = p.id ORDER BY i.id DESC} AS issues
         FROM projects p"#
    );
    let project = query.fetch_one(&tracker()).wait().unwrap();
    let [third, second, first] = &project.issues[..] else {
        panic!("{project:?}")
    };
    assert_eq!([third.id, second.id, first.id], [3_u8, 2, 1]);
    assert!(third.comments.is_empty());
    assert_eq!(second.comments[0].path, "Roof/Moss");
    assert_eq!(second.comments[0].authors[0].name, "Bob");
    assert_eq!(first.comments[0].authors[0].name, "Ann");
}

#[derive(Row, Debug, PartialEq)]
struct Comment {
    id: i64,
    author: Label,
}

#[derive(Row, Debug, PartialEq)]
struct Thread {
    id: i64,
    comments: Vec<Comment>,
}

#[test]
fn a_child_can_join_tables_whose_columns_share_names_in_any_order_in_the_file() {
    let query = query!(
        schema = "tracker",
        Thread,
        "SELECT i.id, {SELECT c.*, u.* FROM comments c JOIN users u ON u.id = c.author WHERE c.issue = i.id} AS comments
         FROM issues i WHERE i.id = 2"
    );
    let reordered = crate::open(
        "CREATE TABLE issues (id INTEGER PRIMARY KEY);
         CREATE TABLE comments (author, extra, body, issue, id);
         CREATE TABLE users (avatar, name, id);
         INSERT INTO issues VALUES (2);
         INSERT INTO comments VALUES (2, 0, 'Green', 2, 53);
         INSERT INTO users VALUES (NULL, 'Bob', 2)",
    );
    for db in [tracker(), reordered] {
        let comments = query.clone().fetch_one(&db).wait().unwrap().comments;
        assert_eq!(
            comments,
            [Comment {
                id: 53,
                author: label(2, "Bob")
            }]
        );
    }
}

#[test]
fn lists_in_braces_and_lists_from_joins_mix() {
    #[derive(Row, Debug, PartialEq)]
    struct Project {
        name: String,
        issues: Vec<Issue>,
        people: Vec<String>,
    }

    let db = tracker();
    let query = query!(
        schema = "tracker",
        Project,
        "SELECT p.name, i.*, {SELECT * FROM labels WHERE issue = i.id} AS labels,
                {SELECT name FROM users ORDER BY 1} AS people
         FROM projects p JOIN issues i ON i.project = p.id ORDER BY i.id"
    );
    let project = query.fetch_one(&db).wait().unwrap();
    let counts: Vec<_> = project
        .issues
        .iter()
        .map(|issue| issue.labels.len())
        .collect();
    assert_eq!(
        (counts, project.people),
        (vec![2, 0, 1], vec!["Ann".into(), "Bob".into()])
    );

    let query = query!(
        schema = "tracker",
        Vec<Thread>,
        "SELECT {SELECT i.id, c.id, u.* FROM issues i JOIN comments c ON c.issue = i.id
                 JOIN users u ON u.id = c.author ORDER BY i.id} AS threads"
    );
    let threads = query.fetch_one(&db).wait().unwrap();
    assert_eq!(
        threads
            .iter()
            .map(|thread| thread.comments.len())
            .collect::<Vec<_>>(),
        [3, 1]
    );
}

#[test]
fn a_child_takes_arguments_lists_filters_and_sort_orders() {
    let db = tracker();
    let bodies = |author: Option<i64>, newest: bool| {
        let (skipped, most) = ([51], 5);
        let query = query!(
            schema = "tracker",
            Vec<String>,
            "SELECT {SELECT body FROM comments c
                     WHERE c.issue = i.id AND c.id NOT IN (:skipped) AND {author = :author}
                     ORDER BY {order} LIMIT :most} AS bodies
             FROM issues i WHERE i.id = :id",
            id = 1,
            order = if newest { "c.id DESC" } else { "c.id" },
        );
        query.fetch_one(&db).wait().unwrap()
    };
    assert_eq!(bodies(None, false), ["Drips", "Floods"]);
    assert_eq!(bodies(Some(1), true), ["Floods", "Drips"]);
    assert!(bodies(Some(2), true).is_empty());
}

#[test]
fn a_select_in_braces_in_a_condition_is_an_optional_filter() {
    let db = tracker();
    let ids = |name: Option<&str>| {
        let query = query!(
            schema = "tracker",
            i64,
            "SELECT id FROM issues i WHERE {SELECT 1 FROM labels WHERE issue = i.id AND name = :name} ORDER BY id"
        );
        query.fetch_all(&db).wait().unwrap()
    };
    assert_eq!((ids(Some("idea")), ids(None)), (vec![3], vec![1, 2, 3]));
}

#[test]
fn a_parents_column_keeps_its_affinity_and_collation() {
    let query = query!(
        schema = "tracker",
        (Vec<String>, Vec<String>),
        "SELECT {SELECT m.issue FROM mentions m WHERE m.issue = i.id} AS by_number,
                {SELECT m.title FROM mentions m WHERE i.title = m.title} AS by_title
         FROM issues i ORDER BY i.title LIMIT 1"
    );
    assert_eq!(
        query.fetch_one(&tracker()).wait().unwrap(),
        (vec!["01".into()], vec!["LEAK".into()])
    );
}

#[test]
fn children_come_from_compounds_common_tables_groups_and_returning() {
    let db = tracker();
    let query = query!(
        schema = "tracker",
        (Vec<i64>, Vec<(i64, i64)>, Vec<i64>),
        "WITH mine AS (SELECT * FROM comments WHERE author = 1)
         SELECT {SELECT id FROM mine WHERE issue = i.id UNION SELECT id FROM labels WHERE issue = i.id ORDER BY id DESC} AS ids,
                {SELECT author, count(*) FROM comments WHERE issue = i.id GROUP BY author} AS counts,
                {WITH RECURSIVE n(k) AS (SELECT i.id UNION ALL SELECT k + 1 FROM n WHERE k < 3) SELECT k FROM n} AS run
         FROM issues i ORDER BY id LIMIT 1"
    );
    assert_eq!(
        query.fetch_one(&db).wait().unwrap(),
        (vec![52, 50, 11, 10], vec![(1, 2), (2, 1)], vec![1, 2, 3])
    );
    let renamed = query!(
        schema = "tracker",
        Issue,
        "UPDATE issues SET title = 'Slates' WHERE id = 3
         RETURNING id, title, {SELECT * FROM labels WHERE issue = issues.id} AS labels"
    );
    assert_eq!(
        renamed.fetch_one(&db).wait().unwrap().labels,
        [label(12, "idea")]
    );
}

#[test]
fn a_childs_cell_that_does_not_fit_names_its_column() {
    let db = tracker();
    db.execute_script("UPDATE labels SET name = x'ff' WHERE id = 12")
        .wait()
        .unwrap();
    let query = query!(
        schema = "tracker",
        Issue,
        "SELECT *, {SELECT * FROM labels WHERE issue = i.id} AS labels FROM issues i"
    );
    refusal(query.clone().fetch_all(&db), "labels.name");
    refusal(query.fetch_json(&db), "labels.name");
}

#[test]
fn generic_code_cannot_read_children_as_bytes() {
    fn load<T: Row + Send + 'static>(db: &Database) -> resq::Call<'_, T> {
        query!(
            schema = "tracker",
            T,
            "SELECT {SELECT id FROM users} AS ids"
        )
        .fetch_one(db)
    }

    let db = tracker();
    assert_eq!(load::<Vec<i64>>(&db).wait().unwrap(), [1, 2]);
    assert!(refusal(load::<Vec<u8>>(&db), "ids").contains("a list of children"));
}

#[test]
fn fetch_gives_parents_before_the_result_has_ended() {
    let db = tracker();
    let endless = query!(
        schema = "tracker",
        (i64, Vec<i64>),
        "WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n)
         SELECT k, {SELECT id FROM labels WHERE issue = k ORDER BY id} AS labels FROM n"
    );
    let mut rows = endless.fetch(&db);
    assert_eq!(rows.blocking_next().unwrap().unwrap(), (1, vec![10, 11]));
    assert_eq!(rows.blocking_next().unwrap().unwrap(), (2, vec![]));
}

#[test]
fn fetch_json_fields_leaves_out_what_neither_parent_nor_child_reads() {
    let query = query!(
        schema = "tracker",
        Issue,
        "SELECT *, {SELECT * FROM users WHERE id = 1} AS labels, {SELECT 1} AS unread FROM issues WHERE id = 1"
    );
    assert_eq!(
        json(query.fetch_json_fields(&tracker()).wait()),
        r#"[{"id":1,"title":"Leak","labels":[{"id":1,"name":"Ann"}]}]"#
    );
}

#[tokio::test]
async fn a_stream_follows_its_children_and_watches_only_their_rows() {
    let db = tracker();
    let mut live = stream!(
        schema = "tracker",
        Issue,
        "SELECT i.id, i.title, {SELECT l.id, l.name FROM labels l WHERE l.issue = i.id ORDER BY l.id} AS labels
         FROM issues i WHERE i.id = :id",
        id = 2
    )
    .subscribe(&db);
    assert_eq!(live.next().await.unwrap().unwrap()[0].labels, []);
    db.execute_script("INSERT INTO labels VALUES (13, 2, 'new')")
        .await
        .unwrap();
    assert_eq!(
        live.next().await.unwrap().unwrap()[0].labels,
        [label(13, "new")]
    );
    let watching = live.watching().unwrap();
    assert!(!watching.every_commit, "{watching:?}");
    assert_eq!(watching.tables.len(), 2);
    assert!(
        (watching.tables.iter()).all(|table| matches!(table.precision, Precision::Rows { .. })),
        "{watching:?}"
    );
}

#[test]
fn the_read_cache_counts_the_heap_of_children() {
    #[derive(Row)]
    struct Wide {
        #[resq(rename = "id")]
        _id: i64,
        #[resq(skip)]
        _room: [[u64; 32]; 32],
    }

    #[derive(Row)]
    struct Parent {
        id: i64,
        children: Vec<Wide>,
    }

    let in_braces = query!(
        schema = "tracker",
        Parent,
        "SELECT id, {SELECT id FROM comments WHERE issue = i.id} AS children FROM issues i WHERE id = 1"
    );
    let joined = query!(
        schema = "tracker",
        Parent,
        "SELECT i.id, c.id FROM issues i JOIN comments c ON c.issue = i.id WHERE i.id = 1"
    );
    for query in [in_braces, joined] {
        let db = tracker();
        query.clone().fetch_cached(&db).wait().unwrap();
        let rows = query.fetch_cached(&db).wait().unwrap();
        let (held, counted) = (
            rows[0].children.capacity() * size_of::<Wide>(),
            db.stats().read_cache_bytes,
        );
        assert_eq!(rows[0].id, 1);
        assert!(
            (held..held * 5 / 4).contains(&counted),
            "{counted} bytes for {held}"
        );
    }
}

#[test]
fn children_are_read_from_the_snapshot_of_their_transaction() {
    let db = tracker();
    let names = query!(
        schema = "tracker",
        Vec<String>,
        "SELECT {SELECT name FROM users ORDER BY id} AS names"
    );
    let mut tx = db.begin().wait().unwrap();
    query!(schema = "tracker", "DELETE FROM users WHERE id = 2")
        .execute(&mut *tx)
        .wait()
        .unwrap();
    assert_eq!(names.clone().fetch_one(&mut tx).wait().unwrap(), ["Ann"]);
    assert_eq!(names.fetch_one(&db).wait().unwrap(), ["Ann", "Bob"]);
}

#[test]
fn a_page_of_parents_is_patched_to_what_a_fresh_query_gives() {
    type Page = (i64, Vec<Label>, Vec<(String, Vec<String>)>);
    macro_rules! page {
        ($call:ident) => {
            $call!(
                schema = "tracker",
                Page,
                "SELECT i.id,
                        {SELECT l.id, l.name FROM labels l WHERE l.issue = i.id ORDER BY l.name, l.id} AS labels,
                        {SELECT c.body, {SELECT u.name FROM users u WHERE u.id = c.author} AS authors
                         FROM comments c WHERE c.issue = i.id ORDER BY c.id DESC LIMIT 2} AS latest
                 FROM issues i ORDER BY i.rank, i.id LIMIT 5"
            )
        };
    }

    let db = tracker();
    let fill = "CREATE INDEX comments_by_author ON comments (author);
        WITH RECURSIVE n(k) AS (SELECT 100 UNION ALL SELECT k + 1 FROM n WHERE k < 3000)
        INSERT INTO issues SELECT k, 7, 'filler', k FROM n";
    db.execute_script(fill).wait().unwrap();
    let mut live = page!(stream).subscribe(&db);
    let mut before = live.fresh().wait().unwrap();
    let (runs, patches) = (db.stats().stream_runs, db.stats().stream_patches);
    for write in [
        "INSERT INTO labels VALUES (20, 2, 'new')",
        "UPDATE labels SET issue = 3 WHERE id = 10",
        "DELETE FROM comments WHERE id = 52",
        "UPDATE users SET name = 'Bo' WHERE id = 2",
        "UPDATE issues SET rank = 0 WHERE id = 500",
    ] {
        resq::sql(write).execute(&db).wait().unwrap();
        let after = live.fresh().wait().unwrap();
        assert_ne!(after, before, "{write}");
        assert_eq!(
            after,
            page!(query).fetch_all(&db).wait().unwrap(),
            "{write}"
        );
        assert_eq!(
            db.stats().stream_runs,
            runs,
            "{write}: {:?}",
            live.watching()
        );
        before = after;
    }
    assert!(db.stats().stream_patches >= patches + 5);
}
