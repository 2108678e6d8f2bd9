//! The shapes of query that wake only for the rows and columns that can affect them.

use resq::Value;

use crate::precision::{Streams, rooms};
use crate::probe::Probe;

#[test]
fn children_through_a_left_join_wake_their_parent_s_stream() {
    let mut streams = Streams::of((1..=3).map(|id| {
        checked!(
            "SELECT m.body FROM users u LEFT JOIN messages m ON m.author = u.id WHERE u.id = ?",
            id
        )
    }));
    assert_eq!(streams.precision(), ["messages:author", "users:id"]);
    assert_eq!(
        streams.runs("INSERT INTO messages VALUES (5, 7, 1, 'new', 0)"),
        1
    );
    assert_eq!(
        streams.runs("UPDATE messages SET author = 3 WHERE id = 5"),
        2
    );
}

#[test]
fn a_key_in_the_condition_of_a_left_join_filters_the_joined_table() {
    let mut streams = Streams::of((1..=3).map(|room| {
        checked!(
            "SELECT m.id FROM users u LEFT JOIN messages m ON m.author = u.id AND m.room = ?",
            room
        )
    }));
    assert_eq!(streams.runs("DELETE FROM messages WHERE id = 4"), 1);
    assert_eq!(streams.runs("INSERT INTO users (name) VALUES ('Gus')"), 3);
}

#[test]
fn either_side_of_an_or_wakes_a_stream() {
    let of = |key: i64| {
        checked!(
            "SELECT id FROM messages WHERE room = ?1 OR author = ?1",
            key
        )
    };
    let mut streams = Streams::of((1..=5).map(of));
    assert_eq!(streams.precision(), ["messages:author", "messages:room"]);
    assert_eq!(
        streams.runs("INSERT INTO messages VALUES (5, 4, 1, 'new', 0)"),
        2
    );
    assert_eq!(
        streams.runs("INSERT INTO messages VALUES (6, 2, 2, 'new', 0)"),
        1
    );
    assert_eq!(streams.runs("UPDATE messages SET room = 9 WHERE id = 5"), 2);
}

#[test]
fn each_use_of_a_table_has_its_own_keys() {
    let mut streams = Streams::of((1..=3).map(|id| {
        checked!(
            "SELECT b.name FROM users a JOIN users b ON b.team = a.team WHERE a.id = ?",
            id
        )
    }));
    assert_eq!(streams.precision(), ["users:id", "users:team>users"]);
    assert_eq!(
        streams.runs("INSERT INTO users (name, team) VALUES ('Gus', 2)"),
        1
    );
    assert_eq!(
        streams.runs("UPDATE users SET name = 'Eve' WHERE id = 1"),
        2
    );
}

#[test]
fn the_best_optional_filter_that_is_kept_is_used() {
    let of = |id: Option<i64>, seen: Option<i64>, room: i64, is_in_room: bool| {
        let probe = checked!(
            "SELECT body FROM messages WHERE {seen = :seen} AND {id = :id} AND {room = :room IF :is_in_room}"
        );
        Streams::of([probe]).precision()
    };
    assert_eq!(of(Some(1), Some(0), 1, true), ["messages:id"]);
    assert_eq!(of(None, Some(0), 1, true), ["messages:room"]);
    assert_eq!(of(None, Some(0), 1, false), ["messages:seen"]);
    assert_eq!(of(None, None, 1, false), ["messages:Columns"]);
}

#[test]
fn a_dropped_filter_is_not_mistaken_for_the_same_text_elsewhere() {
    let (room, is_on) = (1, false);
    let mut streams = Streams::of([checked!(
        "SELECT (room = :room) FROM messages WHERE {room = :room IF :is_on}"
    )]);
    assert_eq!(
        streams.runs("INSERT INTO messages VALUES (5, 7, 3, 'new', 0)"),
        1
    );
}

#[test]
fn an_indexed_column_wakes_only_the_streams_whose_order_it_can_decide() {
    let mut streams = Streams::of([
        checked!("SELECT count(*) FROM items"),
        Probe::run_time("SELECT count(*) FROM items"),
        checked!("SELECT sum(price) FROM items WHERE shelf = 1"),
        checked!("SELECT price FROM items WHERE shelf = 1 ORDER BY price, id"),
        checked!("SELECT price FROM items WHERE id = 1"),
        checked!("SELECT price FROM items WHERE shelf = 1"),
    ]);
    assert_eq!(streams.runs("UPDATE items SET size = 7 WHERE id = 1"), 0);
    assert_eq!(streams.runs("UPDATE items SET weight = 7 WHERE id = 1"), 1);
    assert_eq!(
        streams.followers[5].last,
        Some([20, 10].map(Value::Integer).to_vec().into())
    );
}

#[test]
fn a_join_with_no_index_is_not_searched_in_a_large_table() {
    let mut streams = rooms();
    let rename = "UPDATE users SET name = name || '!' WHERE id = 3";
    assert_eq!(streams.runs(rename), 1);
    streams.runs(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
         INSERT INTO messages (room) SELECT 77 FROM n",
    );
    assert_eq!(streams.runs(rename), 10);
    streams.runs("CREATE INDEX messages_by_author ON messages (author)");
    streams.runs(rename);
    assert_eq!(streams.runs(rename), 1);
}

#[test]
fn an_error_from_a_row_of_another_key_goes_with_that_row() {
    let mut streams = Streams::of([]);
    streams
        .db
        .write("UPDATE users SET bio = iif(team = 1, '{\"on\": 1}', 'not JSON')");
    let probe = checked!("SELECT name FROM users WHERE bio ->> 'on' AND team = ?", 1);
    streams.followers.push(probe.follow(&streams.db));
    assert_eq!(streams.followers[0].last, None);
    streams.db.write("DELETE FROM users WHERE team = 2");
    streams.followers[0].reach(&probe.fresh(&streams.db));
    assert!(streams.followers[0].last.is_some());
    streams.runs("INSERT INTO users (name, team) VALUES ('Gus', 1)");
    assert_eq!(
        streams.runs("INSERT INTO users (name, team) VALUES ('Hal', 2)"),
        0
    );
}
