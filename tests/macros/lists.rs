use resq::query;

use crate::database;

#[tokio::test]
async fn a_list_has_any_length() {
    let db = database().await;
    for (length, expected) in [(0, 0), (1, 0), (3, 2), (100_000, 4)] {
        let ids: Vec<u32> = (0..length).collect();
        let count = query!(i64, "SELECT count(*) FROM users WHERE id IN (:ids)");
        assert_eq!(count.fetch_one(&db).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn everything_is_outside_an_empty_list() {
    let db = database().await;
    let emails = query!(
        "SELECT email FROM users WHERE email NOT IN (?) ORDER BY id",
        []
    );
    let emails = emails.fetch_all(&db).await.unwrap();
    assert_eq!((emails.len(), &emails[1].email), (4, &None));
}

#[tokio::test]
async fn a_list_serves_writes_and_may_appear_twice() {
    let db = database().await;
    let words = ["Cy", "ada@example.com", "'); --"];
    let delete = query!("DELETE FROM users WHERE name IN (:words) OR email IN (:words)");
    assert_eq!(delete.execute(&db).await.unwrap().rows_affected, 2);
}

#[tokio::test]
async fn a_list_uses_the_index() {
    let db = database().await;
    let plan = query!(
        "EXPLAIN QUERY PLAN SELECT name FROM users WHERE email IN (?)",
        ["a"]
    );
    let plan = String::from_utf8(plan.fetch_json(&db).await.unwrap()).unwrap();
    assert!(plan.contains("SEARCH users USING INDEX"), "{plan}");
}

#[tokio::test]
async fn a_column_with_no_name_may_hold_a_list_or_a_filter() {
    let db = database().await;
    for (team, expected) in [(Some(1), 2), (None, 4)] {
        let row = query!(
            (bool, i64),
            "SELECT EXISTS (SELECT 1 FROM users WHERE id IN (?)), -- any of them
                    (SELECT count(*) FROM users WHERE {team = :team})",
            [3, 9],
        );
        assert_eq!(row.fetch_one(&db).await.unwrap(), (true, expected));
    }
}
