use std::cell::RefCell;
use std::rc::Rc;

use resq::{Database, query};

use crate::database;

#[tokio::test]
async fn placeholders_of_every_kind_mix() {
    let db = database().await;
    let (name, r#type) = (String::from("Bea"), 4);
    let ids = query!(
        i64,
        "SELECT id FROM users WHERE id IN (?2, ?1, :type, :match) OR name = @name ORDER BY id",
        1,
        9,
        match = 9,
    );
    assert_eq!(ids.fetch_all(&db).await.unwrap(), [1, 3, 4]);
    assert_eq!(name, "Bea");
}

#[tokio::test]
async fn arguments_are_evaluated_once_and_as_written() {
    let db = database().await;
    let mut log = Vec::new();
    let mut note = |step: i64| {
        log.push(step);
        step
    };
    let ids = query!(
        i64,
        "SELECT id FROM users WHERE id IN (:last, :first, :first, ?) AND {id < :below}
         ORDER BY {order}",
        note(1),
        first = note(2),
        order = if note(3) > 0 { "id DESC" } else { "id" },
        below = Some(note(4)),
        last = note(5),
    );
    assert_eq!(ids.fetch_all(&db).await.unwrap(), [2, 1]);
    assert_eq!(log, [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn no_temporary_lives_across_an_await() {
    let db = database().await;
    let shared = |id: i64| Rc::new(RefCell::new(Some(id)));
    let task =
        tokio::spawn(async move {
            query!(
            String,
            "SELECT name FROM users WHERE id = :id AND {team = :team} ORDER BY {order} LIMIT :most",
            id = shared(1).borrow().unwrap(),
            team = *shared(1).borrow(),
            order = match *shared(1).borrow() {
                Some(_) => "id",
                None => "name",
            },
            most = query!(i64, "SELECT count(*) FROM teams").fetch_one(&db).await?,
        )
        .fetch_one(&db)
        .await
        });
    assert_eq!(task.await.unwrap().unwrap(), "Ada");
}

#[tokio::test]
async fn a_variable_is_captured_from_where_the_sql_is_written() {
    macro_rules! forwarded {
        ($sql:expr) => {{
            let id = 2;
            [
                query!(String, $sql),
                query!(String, "SELECT name FROM users WHERE id = :id"),
            ]
        }};
    }
    let db = database().await;
    let id = 1;
    let [outer, inner] = forwarded!("SELECT name FROM users WHERE id = :id");
    assert_eq!(outer.fetch_one(&db).await.unwrap(), "Ada");
    assert_eq!(inner.fetch_one(&db).await.unwrap(), "Dan");
}

#[tokio::test]
async fn every_part_of_a_call_can_be_a_fragment() {
    macro_rules! find {
        ($schema:literal, $row:ty, $sql:literal, $name:ident, $value:expr, $order:expr) => {
            query!(schema = $schema, $row, $sql, $name = $value, order = $order)
        };
    }
    let db = Database::open_temporary().await.unwrap();
    let sum = find!(
        "macros_file",
        i64,
        "SELECT CAST(:n + 1 AS INT) AS \"n!\" ORDER BY {order}",
        n,
        2 * 3,
        "1"
    );
    assert_eq!(sum.fetch_one(&db).await.unwrap(), 7);
}

#[tokio::test]
async fn the_expansion_hides_none_of_the_programs_names() {
    struct QueryRow(i64);
    let db = database().await;
    let (arguments, value, given_2) = (1, Some(1), Some("Ada"));
    let row = query!(
        "SELECT id FROM users
         WHERE id = ? AND {team = :value} AND id = :arguments AND {name = :given_2}",
        QueryRow(arguments).0,
    );
    assert_eq!(row.fetch_one(&db).await.unwrap().id, 1);
}
