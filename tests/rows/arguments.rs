//! What `query!` accepts for a placeholder.

use std::collections::{BTreeSet, HashSet};

use resq::{ErrorKind, Value};

use crate::database;

#[test]
fn text_is_borrowed_through_any_reference() {
    let db = database();
    let owned = String::from("Bo");
    let (slice, some) = (owned.as_str(), Some(owned.clone()));
    macro_rules! finds {
        ($($name:expr),*) => {$(
            let found = query!(i64, "SELECT ArtistId FROM Artist WHERE Name = ?", $name);
            assert_eq!(found.fetch_one(&db).wait().unwrap(), 2);
        )*};
    }
    macro_rules! stores {
        ($($text:expr => $stored:expr),*) => {$(
            let stored = query!(Option<String>, "INSERT INTO cells (text) VALUES (?) RETURNING text", $text);
            assert_eq!(stored.fetch_one(&db).wait().unwrap().as_deref(), $stored);
        )*};
    }
    finds!(
        "Bo",
        owned,
        &owned,
        slice,
        &slice,
        *slice,
        Value::Text(owned.clone())
    );
    stores!(owned => Some("Bo"), some => Some("Bo"), &some => Some("Bo"), some.as_deref() => Some("Bo"));
    stores!(some.as_ref() => Some("Bo"), None => None);
}

#[test]
fn numbers_need_no_suffix_or_cast() {
    let db = database();
    let stored = query!(
        "INSERT INTO cells (id, whole, real, price, anything) VALUES (?, ?, ?, ?, ?) RETURNING *",
        -5_000_000_000,
        Some(7_u8),
        2,
        0.5_f32,
        5_000_000_000
    );
    let row = stored.fetch_one(&db).wait().unwrap();
    assert_eq!(
        (row.id, row.whole, row.real, row.price),
        (-5_000_000_000, Some(7), Some(2.0), Some(0.5))
    );
    assert_eq!(row.anything, Some(Value::Integer(5_000_000_000)));
}

#[test]
fn bytes_come_as_slices_arrays_and_vectors() {
    let db = database();
    let bytes = vec![1_u8, 2];
    let queries = [
        query!(
            Option<Vec<u8>>,
            "INSERT INTO cells (bytes) VALUES (?) RETURNING bytes",
            bytes
        ),
        query!(
            Option<Vec<u8>>,
            "INSERT INTO cells (bytes) VALUES (?) RETURNING bytes",
            &bytes[..]
        ),
        query!(
            Option<Vec<u8>>,
            "INSERT INTO cells (bytes) VALUES (?) RETURNING bytes",
            b"\x01\x02"
        ),
        query!(
            Option<Vec<u8>>,
            "INSERT INTO cells (bytes) VALUES (?) RETURNING bytes",
            [1, 2]
        ),
    ];
    for query in queries {
        assert_eq!(query.fetch_one(&db).wait().unwrap().unwrap(), bytes);
    }
}

#[test]
fn a_list_is_any_collection_of_the_elements_type() {
    let db = database();
    macro_rules! selects {
        ($($ids:expr => $count:expr),*) => {$(
            let count = query!(i64, "SELECT count(*) FROM Artist WHERE ArtistId IN (:ids)", ids = $ids);
            assert_eq!(count.fetch_one(&db).wait().unwrap(), $count);
        )*};
    }
    let ids = vec![1_u32, 3];
    selects!(ids => 2, &ids => 2, ids[1..] => 1, [1, 2, 9] => 2, [] => 0);
    selects!(HashSet::from([&2]) => 1, BTreeSet::from([1, 2, 3]) => 3);
}

#[test]
fn an_argument_out_of_range_fails_the_query_and_is_named() {
    let big = u64::MAX;
    let query = query!("SELECT Name FROM Artist WHERE ArtistId = :big");
    let error = query.fetch_all(&database()).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Encode);
    assert!(error.to_string().contains("argument `big`"), "{error}");
}
