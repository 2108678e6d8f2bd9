use resq::{Database, ErrorKind, Row, query, stream};

use crate::database;

#[derive(Row, Debug, Clone, PartialEq)]
struct User {
    id: i64,
    name: String,
    email: Option<String>,
}

impl User {
    async fn named(db: &Database, name: &str) -> resq::Result<Self> {
        let user = query!(Self, "SELECT * FROM users WHERE name = :name");
        user.fetch_one(db).await
    }
}

#[tokio::test]
async fn a_generated_row_has_a_field_for_each_column() {
    let db = database().await;
    let row = query!("SELECT id AS UserId, name AS type, email FROM users WHERE id = 2;");
    let row = row.fetch_one(&db).await.unwrap();
    assert_eq!((row.user_id, &*row.r#type, &row.email), (2, "Dan", &None));
    assert_eq!(row.clone(), row);
    let json = serde_json::to_string(&row).unwrap();
    assert_eq!(json, r#"{"user_id":2,"type":"Dan","email":null}"#);
}

#[tokio::test]
async fn a_row_type_is_a_value_a_tuple_or_self() {
    let db = database().await;
    let count = query!(i64, "SELECT count(*) FROM users");
    assert_eq!(count.fetch_one(&db).await.unwrap(), 4);
    let ids = query!(
        (i64, i64),
        "SELECT u.id, t.id FROM users u JOIN teams t ON t.id = team"
    );
    assert_eq!(ids.fetch_all(&db).await.unwrap(), [(1, 1), (2, 1), (3, 2)]);
    assert_eq!(User::named(&db, "Bea").await.unwrap().id, 3);
}

#[tokio::test]
async fn one_query_serves_every_instance_of_a_generic_row_type() {
    #[derive(Row)]
    struct Keyed<K> {
        id: K,
    }
    fn first<K>() -> resq::Query<Keyed<K>>
    where
        K: resq::Decode + resq::SqlType<Stored = i64> + Send + 'static,
    {
        query!(Keyed<K>, "SELECT id FROM users ORDER BY id LIMIT 1")
    }
    let db = database().await;
    assert_eq!(first::<u8>().fetch_one(&db).await.unwrap().id, 1_u8);
    assert_eq!(first::<i64>().fetch_one(&db).await.unwrap().id, 1_i64);
}

#[tokio::test]
async fn a_write_can_return_rows() {
    let db = database().await;
    let done = query!("INSERT INTO users (name) VALUES ('Eve')");
    assert_eq!(done.execute(&db).await.unwrap().last_insert_rowid, Some(5));
    let gone = query!(r#"DELETE FROM users WHERE id = 1 RETURNING email AS "email!""#);
    assert_eq!(gone.fetch_one(&db).await.unwrap().email, "ada@example.com");
}

#[tokio::test]
async fn overrides_change_the_type_and_not_the_name() {
    let db = database().await;
    let row = query!(
        r#"SELECT team AS "team!", count(*) AS "n: u32", 'x' AS "mark?", max(team) AS "top: u8"
           FROM users WHERE id < 4 GROUP BY 1 ORDER BY n DESC"#
    );
    let row = row.fetch_all(&db).await.unwrap().remove(0);
    let typed: (i64, u32, Option<String>, Option<u8>) = (row.team, row.n, row.mark, row.top);
    assert_eq!(typed, (1, 2, Some("x".into()), Some(1)));
}

#[tokio::test]
async fn a_false_override_is_an_error_that_names_the_column() {
    let db = database().await;
    let emails = query!(r#"SELECT email AS "address!" FROM users"#);
    let error = emails.fetch_all(&db).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::Decode, Some("address"))
    );
}

#[tokio::test]
async fn sql_in_a_file_captures_variables() {
    let db = database().await;
    let team = 1;
    let names = query!(String, file = "tests/macros/sql/team.sql");
    assert_eq!(names.fetch_all(&db).await.unwrap(), ["Ada", "Dan"]);
}

#[tokio::test]
async fn a_file_with_crlf_and_a_bom_reads_as_a_clean_one() {
    let db = database().await;
    let row = query!(file = "tests/macros/sql/saved_on_windows.sql", 1);
    assert_eq!(row.fetch_one(&db).await.unwrap().line, "Ada\n");
}

#[tokio::test]
async fn a_stream_takes_lists_filters_and_sort_orders() {
    let db = database().await;
    let (team, hidden, newest_first) = (Some(1), [2], true);
    let live = stream!(
        i64,
        "SELECT id FROM users WHERE {team = :team} AND id NOT IN (:hidden) ORDER BY {order}",
        order = if newest_first { "id DESC" } else { "id" },
    );
    let mut live = live.subscribe(&db);
    assert_eq!(*live.next().await.unwrap().unwrap(), [1]);
    let join = query!("UPDATE users SET team = 1 WHERE id = 4");
    join.execute(&db).await.unwrap();
    assert_eq!(*live.next().await.unwrap().unwrap(), [4, 1]);
}
