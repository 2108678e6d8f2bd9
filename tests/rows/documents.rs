//! JSON as a value: text, JSONB, and the numbers that JSON lacks.

use std::collections::BTreeMap;

use resq::{ErrorKind, Json, sql};
use serde_json::{Value, json};

use crate::{database, echo, misfit, select};

fn document(random: &mut fastrand::Rng, depth: u32) -> Value {
    let text = |random: &mut fastrand::Rng| -> String {
        let length = [0, 3, 11, 12, 300][random.usize(..5)];
        let letters = ['a', ' ', 'é', '[', '"', '\\', '\n', '\0'];
        let count = random.usize(1..=letters.len());
        (0..length)
            .map(|_| letters[random.usize(..count)])
            .collect()
    };
    let length = random.usize(..5);
    match random.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => [json!(null), json!(true), json!(false)][length % 3].clone(),
        1 => (random.i64(..) >> random.u8(..64)).into(),
        2 => (random.f64() * 10_f64.powi(random.i32(-30..30))).into(),
        3 | 4 => text(random).into(),
        5 | 6 => (0..length).map(|_| document(random, depth - 1)).collect(),
        _ => (0..length)
            .map(|_| (text(random), document(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn a_blob_column_gets_the_jsonb_that_sqlite_makes_and_reads_it_back() {
    let db = database();
    let mut random = fastrand::Rng::with_seed(8);
    let long = json!(["x".repeat(70_000)]);
    for document in (0..300).map(|_| document(&mut random, 3)).chain([long]) {
        let text = document.to_string();
        let insert = query!(
            (Option<Value>, Option<bool>),
            "INSERT INTO cells (bytes) VALUES (:document) RETURNING bytes, bytes = jsonb(:text)"
        );
        let stored = insert.fetch_one(&db).wait().unwrap();
        assert_eq!(stored, (Some(document), Some(true)));
    }
}

#[test]
fn jsonb_is_not_taken_for_text() {
    let db = database();
    assert_eq!(select::<Json<i64>>(&db, "jsonb('250')").unwrap().0, 250);
    assert_eq!(
        select::<Value>(&db, "jsonb('[1,2]')").unwrap(),
        json!([1, 2])
    );
    assert_eq!(
        select::<Value>(&db, "jsonb('{a: 0x10}')").unwrap(),
        json!({"a": 16})
    );
    let written = query!(r#"SELECT jsonb('250') AS "n: Json<i64>""#).fetch_json(&db);
    assert_eq!(written.wait().unwrap(), br#"[{"n":250}]"#);
}

#[test]
fn text_in_a_blob_is_still_read_and_other_bytes_are_refused() {
    let db = database();
    for text in ["[1,2]", "[1234]", r#"{"a":12}"#, "7"] {
        let expected: Value = text.parse().unwrap();
        assert_eq!(echo::<Value>(&db, text.as_bytes()).unwrap(), expected);
    }
    assert!(misfit::<Value>(&db, b"\x2b\xff\xff").contains("invalid JSON"));
}

#[test]
fn a_number_that_json_lacks_is_refused_at_any_depth() {
    #[derive(serde::Serialize)]
    enum Reading {
        Pair { high: Option<f32> },
    }
    let db = database();
    let high = Some(f32::NEG_INFINITY);
    let queries = [
        sql("SELECT ?").bind(Json(vec![1.0, f64::NAN])),
        sql("SELECT ?").bind(Json(f64::INFINITY)),
        sql("SELECT ?").bind(Json(BTreeMap::from([("a", (1, Reading::Pair { high }))]))),
    ];
    for query in queries {
        let error = query.execute(&db).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Encode);
        assert!(error.to_string().contains("no NaN or infinity"), "{error}");
    }
    let with_null = echo::<String>(&db, Json((None::<f64>, 1.5, u128::MAX)));
    assert_eq!(with_null.unwrap(), format!("[null,1.5,{}]", u128::MAX));
    assert_eq!(echo::<f64>(&db, f64::INFINITY).unwrap(), f64::INFINITY);
}
