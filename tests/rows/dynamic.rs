//! Rows with no known type, and types that implement `Row` by hand.

use resq::{DynamicRow, ErrorKind, Row, Value, query};

use crate::{refusal, tracker};

fn row(sql: &str) -> DynamicRow {
    resq::sql(sql).fetch_one(&tracker()).wait().unwrap()
}

#[test]
fn cells_are_found_by_name_and_by_position() {
    let row = row(
        "SELECT u.*, 1.5 AS UnitPrice, CAST(x'ff' AS TEXT) AS broken FROM users u WHERE id = 2",
    );
    assert!(
        row.columns()
            .eq(["id", "name", "avatar", "UnitPrice", "broken"])
    );
    assert_eq!(
        (
            row.get::<u8>(0).unwrap(),
            row.get::<String>("NAME").unwrap()
        ),
        (2, "Bob".into())
    );
    assert_eq!(row.get::<Option<Vec<u8>>>("avatar").unwrap(), None);
    assert_eq!(row.get::<Value>("unit_price").unwrap(), Value::Real(1.5));
}

#[test]
fn a_wrong_name_position_or_type_is_an_error_that_names_it() {
    let row = row(r#"SELECT u.id, p.id, u.name, 1 AS "a (€)" FROM users u, projects p"#);
    for (error, column, reason) in [
        (row.get::<i64>("id"), "id", "several columns"),
        (row.get::<i64>("nope"), "nope", "no such column"),
        (row.get::<i64>("a ($)"), "a ($)", "no such column"),
        (row.get::<i64>(4), "4", "has 4 columns"),
        (row.get::<i64>(2), "name", "found text"),
    ] {
        let error = error.unwrap_err();
        assert_eq!(
            (error.kind(), error.column()),
            (ErrorKind::Decode, Some(column))
        );
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn it_prints_and_serializes_as_a_map_with_its_children() {
    let query = query!(
        schema = "tracker",
        DynamicRow,
        "SELECT id, {SELECT name FROM labels WHERE issue = i.id} AS labels FROM issues i WHERE id = 3"
    );
    let row = query.fetch_one(&tracker()).wait().unwrap();
    assert_eq!(
        serde_json::to_string(&row).unwrap(),
        r#"{"id":3,"labels":[{"name":"idea"}]}"#
    );
    assert_eq!(
        format!("{row:?}"),
        r#"{"id": Integer(3), "labels": [{"name": Text("idea")}]}"#
    );
    assert!(row.get::<Vec<u8>>("labels").is_err() && row.children::<i64>("id").is_err());
}

#[derive(Row, Debug, PartialEq)]
struct Named {
    name: String,
}

#[derive(Debug, PartialEq)]
enum Person {
    Pictured(Vec<u8>),
    Plain(Named),
}

impl Row for Person {
    fn decode_row(row: &DynamicRow) -> resq::Result<Self> {
        match row.get("avatar")? {
            Some(avatar) => Ok(Self::Pictured(avatar)),
            None => Named::decode_row(row).map(Self::Plain),
        }
    }
}

#[test]
fn a_type_implemented_by_hand_works_wherever_a_derived_one_does() {
    let db = tracker();
    let people = [
        Person::Pictured(vec![1]),
        Person::Plain(Named { name: "Bob".into() }),
    ];
    assert_eq!(
        resq::sql("SELECT * FROM users")
            .fetch_all::<Person>(&db)
            .wait()
            .unwrap(),
        people
    );
    let paired = query!(schema = "tracker", (i64, Person), "SELECT * FROM users").fetch_all(&db);
    assert!(
        paired
            .wait()
            .unwrap()
            .iter()
            .map(|(id, person)| (*id, person))
            .eq((1..).zip(&people))
    );
    let children = query!(
        schema = "tracker",
        Vec<(Person,)>,
        "SELECT {SELECT * FROM users} AS people"
    );
    assert!(
        children
            .fetch_one(&db)
            .wait()
            .unwrap()
            .iter()
            .map(|(person,)| person)
            .eq(&people)
    );

    refusal(
        query!(schema = "tracker", Person, "SELECT id FROM users").fetch_one(&db),
        "avatar",
    );
    let json = resq::sql("SELECT * FROM users").fetch_json_fields::<Person>(&db);
    assert_eq!(json.wait().unwrap_err().kind(), ErrorKind::Misuse);
}

#[test]
fn fetch_json_fields_writes_only_what_a_struct_reads() {
    let json = resq::sql("SELECT * FROM users").fetch_json_fields::<Named>(&tracker());
    assert_eq!(json.wait().unwrap(), br#"[{"name":"Ann"},{"name":"Bob"}]"#);
}

#[test]
fn fetch_ends_a_chunk_at_a_large_row() {
    /// Fails on the last row, which takes the rest of its chunk with it.
    struct Length(usize);

    impl Row for Length {
        fn decode_row(row: &DynamicRow) -> resq::Result<Self> {
            Ok(Self(row.get::<Vec<u8>>(0)?.len()))
        }
    }

    let db = tracker();
    let sql = "WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < 1010)
               SELECT iif(k < 1010, zeroblob(iif(k > 1000, 1000000, 1)), NULL) FROM n";
    let mut rows = resq::sql(sql).fetch::<Length>(&db);
    let lengths = std::iter::from_fn(|| rows.blocking_next()?.ok());
    assert_eq!(
        lengths
            .filter(|Length(length)| *length == 1_000_000)
            .count(),
        9
    );
}
