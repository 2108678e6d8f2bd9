use resq::query;

use crate::database;

#[derive(Clone, Copy)]
enum Sort {
    Name,
    Newest,
}

#[tokio::test]
async fn every_combination_gives_what_filtering_in_rust_does() {
    let db = database().await;
    let all = query!("SELECT id, name, team FROM users");
    let all = all.fetch_all(&db).await.unwrap();
    for combination in 0..16 {
        let is_on = |bit: u8| combination & (1 << bit) != 0;
        let team = is_on(0).then_some(1);
        let after = is_on(1).then_some("B");
        let ids = is_on(2).then_some([1, 2, 4]);
        let sort = if is_on(3) { Sort::Name } else { Sort::Newest };
        let found = query!(
            i64,
            "SELECT id FROM users WHERE {team = :team} AND {name > :after} AND {id IN (:ids)}
             ORDER BY {order}",
            order = match sort {
                Sort::Name => "name",
                Sort::Newest => "id DESC",
            },
        );

        let mut expected: Vec<_> = (all.iter())
            .filter(|user| team.is_none() || user.team == team)
            .filter(|user| after.is_none_or(|after| *user.name > *after))
            .filter(|user| ids.is_none_or(|ids| ids.contains(&user.id)))
            .collect();
        match sort {
            Sort::Name => expected.sort_by_key(|user| &user.name),
            Sort::Newest => expected.sort_by_key(|user| -user.id),
        }
        let expected: Vec<_> = expected.iter().map(|user| user.id).collect();
        assert_eq!(found.fetch_all(&db).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn each_combination_uses_its_index() {
    let db = database().await;
    for (team, email, by_team, expected) in [
        (
            Some(1),
            None,
            false,
            "SEARCH users USING INDEX users_by_team (team=?)",
        ),
        (
            None,
            Some("a"),
            false,
            "SEARCH users USING INDEX sqlite_autoindex_users_1 (email=?)",
        ),
        (
            Some(1),
            Some("a"),
            true,
            "SEARCH users USING INDEX sqlite_autoindex_users_1 (email=?)",
        ),
        (None, None, true, "SCAN users USING INDEX users_by_team"),
    ] {
        let plan = query!(
            "EXPLAIN QUERY PLAN SELECT name FROM users WHERE {team = :team} AND {email = :email}
             ORDER BY {order}",
            order = if by_team { "team" } else { "id" },
        );
        let plan = String::from_utf8(plan.fetch_json(&db).await.unwrap()).unwrap();
        assert!(
            plan.contains(expected) && !plan.contains("TEMP B-TREE"),
            "{plan}"
        );
    }
}

#[tokio::test]
async fn a_filter_needs_all_of_its_arguments_and_keeps_its_or_to_itself() {
    let db = database().await;
    for (low, high, expected) in [
        (Some(2), Some(3), 1),
        (Some(2), None, 2),
        (None, Some(3), 2),
    ] {
        let count = query!(
            i64,
            "SELECT count(*) FROM users WHERE team = 1 AND {id < :low OR id > :high}"
        );
        assert_eq!(count.fetch_one(&db).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_column_that_only_a_filter_tests_stays_optional() {
    let db = database().await;
    let emails = query!("SELECT email FROM users WHERE {email = ?} AND id = 2", None);
    assert_eq!(emails.fetch_one(&db).await.unwrap().email, None);
}

#[tokio::test]
async fn filters_work_in_joins_groups_and_writes() {
    let db = database().await;
    let (name, least) = (None::<&str>, Some(2));
    let teams = query!(
        String,
        "SELECT t.name FROM teams t JOIN users u ON u.team = t.id AND {u.name = :name}
         GROUP BY t.id HAVING {count(*) >= :least}"
    );
    assert_eq!(teams.fetch_all(&db).await.unwrap(), ["red"]);
    let clear = query!("UPDATE users SET email = NULL WHERE {team = ?}", Some(2));
    assert_eq!(clear.execute(&db).await.unwrap().rows_affected, 1);
}

#[tokio::test]
async fn types_hold_for_every_sort_order() {
    let db = database().await;
    for (is_framed, expected) in [(false, Some(1)), (true, None)] {
        let first = query!(
            "SELECT first_value(id) OVER (ORDER BY {order}) AS id FROM users",
            order = match u8::from(is_framed) {
                0 => "id",
                1 => "id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING",
                _ => unreachable!(),
            },
        );
        assert_eq!(first.fetch_one(&db).await.unwrap().id, expected);
    }
}
