//! `fetch_json`.

use resq::Value;

use crate::{database, refusal};

fn text(call: resq::Call<'_, Vec<u8>>) -> String {
    String::from_utf8(call.wait().unwrap()).unwrap()
}

#[test]
fn every_kind_of_cell_has_its_spelling() {
    let db = database();
    let insert = "INSERT INTO cells VALUES (1, -2, 9e999, 3, 'a\"\\' || char(10, 0, 233), x'00ff10aa', 1, x'')";
    db.execute_script(insert).wait().unwrap();
    let checked = text(query!("SELECT * FROM cells").fetch_json(&db));
    let expected = r#"[{"id":1,"whole":-2,"real":null,"price":3.0,"text":"a\"\\\n\u0000é","bytes":"AP8Qqg==","flag":true,"anything":""}]"#;
    assert_eq!(checked, expected);
    assert_eq!(
        text(resq::sql("SELECT * FROM cells").fetch_json(&db)),
        expected.replace("3.0", "3")
    );
}

#[test]
fn keys_are_field_names_and_no_rows_is_an_empty_array() {
    let db = database();
    let json = text(query!("SELECT ArtistId, 1 AS type FROM Artist LIMIT 2").fetch_json(&db));
    assert_eq!(
        json,
        r#"[{"artist_id":1,"type":1},{"artist_id":2,"type":1}]"#
    );
    assert_eq!(
        text(resq::sql(r#"SELECT 1 AS """""#).fetch_json(&db)),
        r#"[{"\"":1}]"#
    );
    assert_eq!(text(query!("SELECT * FROM cells").fetch_json(&db)), "[]");
    assert_eq!(text(query!("DELETE FROM Award").fetch_json(&db)), "[]");
}

#[test]
fn it_equals_the_serialized_structs_byte_for_byte() {
    let db = database();
    let mut random = fastrand::Rng::with_seed(9);
    let row = |_| {
        let alphabet = ['a', 'z', ' ', '\x7f', '"', '\\', '\0', '\x1f', 'é', '😀'];
        let (plain, length) = (random.usize(1..=alphabet.len()), random.usize(..70));
        let text: String = (0..length)
            .map(|_| alphabet[random.usize(..plain)])
            .collect();
        let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
        let (whole, real) = (random.i64(..), f64::from_bits(random.u64(..)));
        let real = Some(real).filter(|real| !real.is_nan());
        let values = [
            Value::Null,
            Value::Integer(whole),
            Value::Real(0.5),
            Value::Text(text.clone()),
            Value::Blob(bytes.clone()),
        ];
        let (anything, bytes) = (random.choice(values), random.bool().then_some(bytes));
        let (price, flag) = (random.u8(..), random.bool());
        query!(
            "INSERT INTO cells VALUES (NULL, :whole, :real, :price, :text, :bytes, :flag, :anything)"
        )
    };
    db.batch((0..500).map(row)).wait().unwrap();
    let query = query!("SELECT * FROM cells");
    let through_structs = serde_json::to_string(&query.clone().fetch_all(&db).wait().unwrap());
    assert_eq!(text(query.fetch_json(&db)), through_structs.unwrap());
}

#[test]
fn what_the_struct_would_refuse_is_refused() {
    let db = database();
    let insert = "INSERT INTO cells VALUES (1, 'x', 'x', 'x', CAST(x'ff' AS TEXT), 'x', 2, NULL)";
    db.execute_script(insert).wait().unwrap();
    refusal(query!("SELECT whole FROM cells").fetch_json(&db), "whole");
    refusal(query!("SELECT real FROM cells").fetch_json(&db), "real");
    refusal(query!("SELECT text FROM cells").fetch_json(&db), "text");
    refusal(query!("SELECT bytes FROM cells").fetch_json(&db), "bytes");
    refusal(query!("SELECT flag FROM cells").fetch_json(&db), "flag");
    refusal(
        query!(r#"SELECT anything AS "n!: i64" FROM cells"#).fetch_json(&db),
        "n",
    );
    refusal(
        query!(r#"SELECT whole AS "j: resq::Json<u8>" FROM cells"#).fetch_json(&db),
        "j",
    );
}

#[test]
fn a_repeated_key_is_refused() {
    let query = resq::sql("SELECT 1 AS a_b, 2 AS aB");
    assert!(refusal(query.fetch_json(&database()), "aB").contains("same JSON key"));
}
