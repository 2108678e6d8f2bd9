//! Optional assignments, and braces that a flag switches.

use resq::{Database, query, stream};

use crate::database;

type User = (String, Option<String>, Option<i64>);

async fn user(db: &Database, id: i64) -> User {
    let user = query!(User, "SELECT name, email, team FROM users WHERE id = :id");
    user.fetch_one(db).await.unwrap()
}

#[tokio::test]
async fn every_combination_sets_just_what_is_given() {
    let db = database().await;
    for combination in 0..18 {
        let name = [None, Some(format!("name {combination}"))][combination % 2].clone();
        let address = format!("{combination}@example.com");
        let email = [None, Some(None), Some(Some(address))][combination / 2 % 3].clone();
        let team = [None, Some(None), Some(Some(2))][combination / 6];
        let (before, other) = (user(&db, 1).await, user(&db, 2).await);
        let done = query!(
            "UPDATE users SET{name = :name},{email = :email} -- a comment
             , {team = :team}WHERE id = 1 OR id = 0 -- another"
        );
        let done = done.execute(&db).await.unwrap();
        assert_eq!(done.rows_affected, u64::from(combination > 0));
        let expected = (
            name.unwrap_or(before.0),
            email.unwrap_or(before.1),
            team.unwrap_or(before.2),
        );
        assert_eq!((user(&db, 1).await, user(&db, 2).await), (expected, other));
    }
}

#[tokio::test]
async fn with_every_assignment_dropped_nothing_is_written() {
    let db = database().await;
    let trap = "CREATE TRIGGER t BEFORE UPDATE ON users BEGIN SELECT RAISE(ABORT, 'written'); END";
    db.execute_script(trap).await.unwrap();
    let (name, team) = (None::<&str>, Some(1));
    let updates = [
        query!("UPDATE users SET {name = :name}"),
        query!("UPDATE users SET {name = :name} WHERE id = 1 OR id = 2;"),
        query!("UPDATE users SET {name = :name} WHERE{team = :team}"),
        query!("UPDATE users SET {(name, email) = (:name, 'x')} FROM teams t JOIN posts ON 1"),
        query!("UPDATE users SET {team = name IS DISTINCT FROM :name} WHERE 1"),
        query!(
            "INSERT INTO users (id, name) VALUES (1, '')
             ON CONFLICT (id) DO UPDATE SET {name = :name} WHERE 0 OR 1
             ON CONFLICT DO UPDATE SET {email = :name}"
        ),
    ];
    for update in updates {
        let sql = update.sql().to_owned();
        assert_eq!(
            update.execute(&db).await.expect(&sql).rows_affected,
            0,
            "{sql}"
        );
    }
    let returning = query!(i64, "UPDATE users SET {name = :name} RETURNING id");
    assert!(returning.fetch_all(&db).await.unwrap().is_empty());
}

#[tokio::test]
async fn an_upsert_with_no_assignment_still_inserts() {
    let db = database().await;
    let upsert = query!(
        "INSERT INTO users (id, name) VALUES (9, 'New') ON CONFLICT DO UPDATE SET {team = :team}",
        team = None,
    );
    upsert.execute(&db).await.unwrap();
    assert_eq!(user(&db, 9).await.0, "New");
}

#[tokio::test]
async fn a_plain_assignment_is_made_whatever_stands_beside_it() {
    let db = database().await;
    for (name, expected) in [(None, "Ada"), (Some("Eve"), "Eve")] {
        let update = query!(
            "UPDATE users SET {name = :name}, team = NULL, {email = :email} WHERE id = 1",
            email = Some(None),
        );
        update.execute(&db).await.unwrap();
        assert_eq!(user(&db, 1).await, (expected.into(), None, None));
    }
}

#[tokio::test]
async fn a_plain_option_never_sets_null() {
    let db = database().await;
    for email in [Some("new@example.com"), None] {
        let update = query!("UPDATE users SET {email = :email} WHERE id = 1");
        update.execute(&db).await.unwrap();
        assert_eq!(user(&db, 1).await.1.unwrap(), "new@example.com");
    }
}

#[tokio::test]
async fn an_assignment_that_may_be_dropped_does_not_narrow_returning() {
    let db = database().await;
    let email = query!(
        "UPDATE users SET name = 'D', {email = 'set' IF ?} WHERE id = 2 RETURNING email",
        false
    );
    assert_eq!(email.fetch_one(&db).await.unwrap().email, None::<String>);
}

#[tokio::test]
async fn a_flag_alone_decides_and_leaves_other_placeholders_plain() {
    let db = database().await;
    for (no_email, in_team, expected) in [
        (false, false, &[1, 2, 3, 4][..]),
        (true, false, &[2, 4]),
        (false, true, &[1, 2]),
        (true, true, &[2]),
    ] {
        let ids = query!(
            i64,
            "SELECT id FROM users WHERE {email IS NULL IF :no_email} AND {team = ? if :in_team}
             ORDER BY id",
            1
        );
        assert_eq!(ids.fetch_all(&db).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_stream_whose_filter_is_off_follows_every_row() {
    let db = database().await;
    let (team, only_mine) = (1, false);
    let count = stream!(
        i64,
        "SELECT count(*) FROM users WHERE {team = :team IF :only_mine}"
    );
    let mut count = count.subscribe(&db);
    assert_eq!(count.next().await.unwrap().unwrap(), [4]);
    let insert = query!("INSERT INTO users (name, team) VALUES ('Eve', 2)");
    insert.execute(&db).await.unwrap();
    assert_eq!(count.next().await.unwrap().unwrap(), [5]);
}
