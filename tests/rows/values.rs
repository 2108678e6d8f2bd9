//! Single values, both ways.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::Arc;

use resq::{BoxError, Decode, Encode, ErrorKind, Json, SqlType, Value, ValueRef};
use uuid::Uuid;

use crate::{database, echo, misfit, refusal, select};

#[test]
fn every_integer_width_keeps_its_limits_and_refuses_what_is_past_them() {
    let db = database();
    macro_rules! narrow {
        ($($ty:ty),*) => {$(
            for limit in [<$ty>::MIN, <$ty>::MAX] {
                assert_eq!(echo::<$ty>(&db, limit).unwrap(), limit);
            }
            for past in [i64::from(<$ty>::MIN) - 1, i64::from(<$ty>::MAX) + 1] {
                assert!(misfit::<$ty>(&db, past).contains(stringify!($ty)));
            }
        )*};
    }
    narrow!(i8, i16, i32, u8, u16, u32);
    assert_eq!(echo::<i128>(&db, i64::MIN).unwrap(), i64::MIN.into());
    assert_eq!(echo::<u64>(&db, i64::MAX).unwrap(), u64::MAX / 2);
    misfit::<u64>(&db, -1);
    misfit::<usize>(&db, -1);
    misfit::<NonZero<u8>>(&db, 0);
    for error in [
        echo::<i64>(&db, u64::MAX / 2 + 1),
        echo(&db, i128::MIN),
        echo(&db, u128::MAX),
    ] {
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Encode);
    }
}

#[test]
fn a_float_takes_an_integer_only_if_it_holds_it_exactly() {
    let db = database();
    assert_eq!(
        echo::<f64>(&db, 1_i64 << 53).unwrap(),
        9_007_199_254_740_992.0
    );
    assert_eq!(echo::<f64>(&db, i64::MIN).unwrap(), -(2.0_f64.powi(63)));
    misfit::<f64>(&db, (1_i64 << 53) + 1);
    misfit::<f64>(&db, i64::MAX);
    misfit::<f32>(&db, 1e300);
    assert_eq!(echo::<f32>(&db, 0.1_f32).unwrap(), 0.1);
    assert_eq!(echo::<f32>(&db, f64::INFINITY).unwrap(), f32::INFINITY);
}

#[test]
fn nan_is_refused_and_never_becomes_null() {
    let db = database();
    let results = [
        echo::<Value>(&db, f64::NAN),
        echo(&db, Some(f32::NAN)),
        echo(&db, Value::Real(f64::NAN)),
    ];
    for result in results {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Encode);
    }
}

#[test]
fn a_mistyped_cell_is_an_error_that_leaves_its_content_out() {
    let db = database();
    let messages = [
        misfit::<i64>(&db, "hunter2"),
        misfit::<f64>(&db, "hunter2"),
        misfit::<Vec<u8>>(&db, "hunter2"),
        misfit::<String>(&db, b"hunter2"),
        misfit::<Status>(&db, "hunter2"),
        misfit::<Uuid>(&db, "hunter2"),
        misfit::<jiff::Timestamp>(&db, "hunter2"),
        misfit::<Json<u8>>(&db, "hunter2"),
        misfit::<Json<u8>>(&db, "\"hunter2\""),
    ];
    for message in messages {
        assert!(!message.contains("hunter2"), "{message}");
    }
    assert!(misfit::<i64>(&db, 1.0).contains("expected an integer, found a real"));
    assert!(misfit::<String>(&db, None::<i64>).contains("found NULL"));
    assert!(misfit::<bool>(&db, 2).contains("neither 0 nor 1"));
}

#[test]
fn invalid_utf8_is_an_error() {
    let db = database();
    let text = || resq::sql("SELECT CAST(x'61ff' AS TEXT) AS cell");
    assert!(refusal(text().fetch_one::<String>(&db), "cell").contains("not UTF-8 at byte 1"));
    refusal(text().fetch_one::<Value>(&db), "cell");
}

#[test]
fn text_with_nul_and_empty_values_survive_a_table() {
    let db = database();
    for (text, bytes) in [("a\0b\0", &[0_u8, 0][..]), ("", &[])] {
        let row =
            query!("INSERT INTO cells (text, bytes) VALUES (:text, :bytes) RETURNING text, bytes");
        let row = row.fetch_one(&db).wait().unwrap();
        assert_eq!(
            (row.text.as_deref(), row.bytes.as_deref()),
            (Some(text), Some(bytes))
        );
    }
}

#[test]
fn text_and_bytes_fit_any_container() {
    let db = database();
    assert_eq!(&*echo::<Arc<str>>(&db, Cow::from("é")).unwrap(), "é");
    assert_eq!(echo::<Cow<str>>(&db, Box::<str>::from("é")).unwrap(), "é");
    assert_eq!(echo::<[u8; 2]>(&db, vec![1_u8, 2]).unwrap(), [1, 2]);
    assert!(misfit::<[u8; 2]>(&db, [1_u8]).contains("expected 2 bytes, found 1"));
}

#[derive(resq::Value, Debug, Clone, Copy, PartialEq)]
#[resq(rename_all = "kebab-case")]
enum Status {
    OnHold,
    #[resq(rename = "DONE")]
    Finished,
}

#[derive(resq::Value, Debug, PartialEq)]
#[repr(i8)]
enum Priority {
    Low = -1,
    Normal,
    High = 7,
}

#[derive(resq::Value, Debug, PartialEq)]
#[resq(text)]
enum Suit {
    Hearts = 1,
}

#[derive(resq::Value, Debug, PartialEq)]
#[resq(integer)]
enum Side {
    Left,
    Right,
}

#[test]
fn enums_are_stored_as_names_or_as_numbers() {
    let db = database();
    assert_eq!(echo::<String>(&db, Status::OnHold).unwrap(), "on-hold");
    assert_eq!(echo::<Status>(&db, "DONE").unwrap(), Status::Finished);
    assert_eq!(echo::<i64>(&db, Priority::Low).unwrap(), -1);
    assert_eq!(echo::<Priority>(&db, 0).unwrap(), Priority::Normal);
    assert_eq!(echo::<Priority>(&db, 7).unwrap(), Priority::High);
    assert_eq!(echo::<String>(&db, Suit::Hearts).unwrap(), "Hearts");
    assert_eq!(echo::<Side>(&db, 1).unwrap(), Side::Right);
}

#[test]
fn an_unknown_variant_is_an_error_that_lists_the_known_ones() {
    let db = database();
    assert!(misfit::<Status>(&db, "done").contains("`on-hold` or `DONE`"));
    assert!(misfit::<Priority>(&db, 255).contains("not a `Priority`"));
    misfit::<Priority>(&db, "Low");
}

#[test]
fn a_newtype_is_stored_as_its_field() {
    #[derive(resq::Value, Debug, PartialEq)]
    struct Wrapped<T> {
        inner: T,
    }
    #[derive(resq::Value)]
    struct Borrowed<'a>(&'a str);

    let db = database();
    assert_eq!(
        echo::<Wrapped<u8>>(&db, Wrapped { inner: 7 })
            .unwrap()
            .inner,
        7
    );
    misfit::<Wrapped<u8>>(&db, 256);
    assert_eq!(echo::<String>(&db, Borrowed("x")).unwrap(), "x");
}

#[test]
fn a_value_with_try_from_is_validated_when_it_is_read() {
    #[derive(resq::Value, Debug, Clone, PartialEq)]
    #[resq(try_from = "String")]
    struct Email(String);

    impl TryFrom<String> for Email {
        type Error = &'static str;

        fn try_from(text: String) -> Result<Self, Self::Error> {
            text.contains('@')
                .then_some(Self(text))
                .ok_or("it has no @")
        }
    }

    impl From<Email> for String {
        fn from(email: Email) -> Self {
            email.0
        }
    }

    let db = database();
    let email = Email("a@b".into());
    assert_eq!(echo::<Email>(&db, &email).unwrap(), email);
    assert!(misfit::<Email>(&db, "ab").contains("it has no @"));
}

#[test]
fn the_public_traits_admit_any_type() {
    #[derive(Debug, PartialEq)]
    struct Reversed(String);

    impl SqlType for Reversed {
        type Stored = String;
    }

    impl Encode for Reversed {
        fn encode(&self) -> Result<Value, BoxError> {
            Ok(Value::Text(self.0.chars().rev().collect()))
        }
    }

    impl Decode for Reversed {
        fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
            Ok(Self(value.as_str()?.chars().rev().collect()))
        }
    }

    let name = Reversed("oB".into());
    let query = query!(Reversed, "SELECT Name FROM Artist WHERE Name = :name");
    assert_eq!(query.fetch_one(&database()).wait().unwrap(), name);
}

#[test]
fn json_survives_the_numeric_affinity_of_a_json_column() {
    let db = database();
    for document in ["12", "1.5", "\"12\"", "[1,{\"a\":null}]", "null", "true"] {
        let tags = Json(document.parse::<serde_json::Value>().unwrap());
        let stored = query!(
            Json<serde_json::Value>,
            "INSERT INTO profiles (tags, level) VALUES (:tags, 0) RETURNING tags"
        );
        assert_eq!(stored.fetch_one(&db).wait().unwrap(), tags);
    }
}

#[test]
fn a_uuid_is_text_in_a_text_column_and_bytes_elsewhere() {
    let db = database();
    let text = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    let id: Uuid = text.parse().unwrap();
    let stored = query!(
        "INSERT INTO cells (text, bytes, anything) VALUES (?, ?, ?) RETURNING text, bytes, anything",
        id,
        Some(id),
        &id
    );
    let stored = stored.fetch_one(&db).wait().unwrap();
    assert_eq!(stored.text.unwrap(), text);
    assert_eq!(stored.bytes.unwrap(), id.as_bytes());
    assert_eq!(stored.anything, Some(Value::Blob(id.as_bytes().into())));
    let read = query!(
        (Option<Uuid>, Option<Uuid>),
        "SELECT text, bytes FROM cells WHERE text = :id"
    );
    assert_eq!(read.fetch_one(&db).wait().unwrap(), (Some(id), Some(id)));
    assert_eq!(echo::<String>(&db, id.hyphenated()).unwrap(), text);
    assert_eq!(
        select::<Uuid>(&db, "'67E5504410B1426F9247BB680E5FE0C8'").unwrap(),
        id
    );
    misfit::<Uuid>(&db, [0_u8; 15]);
}

#[test]
fn floats_in_json_come_back_exactly() {
    let floats: Vec<f64> = (1..500).map(|n| f64::from(n * 1000).sqrt()).collect();
    let read: resq::Json<Vec<f64>> = crate::echo(&database(), resq::Json(&floats)).unwrap();
    assert_eq!(read.0, floats);
}
