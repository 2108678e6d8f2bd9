//! `#[resq::table]`.

use resq::Value;

use crate::database;

mod model {
    #[resq::table("cells", schema = "rows")]
    #[derive(Debug, PartialEq)]
    pub struct Cells;

    #[resq::table("order", schema = "rows")]
    #[derive(Debug, PartialEq, serde::Serialize)]
    pub struct Order;

    #[resq::table("members", schema = "rows", omit(gone), unique(email), patch = MemberPatch)]
    #[derive(Debug, PartialEq)]
    pub struct Member {
        #[resq(rename = "number")]
        pub shirt: Option<u8>,
        #[resq(skip)]
        pub is_selected: bool,
    }

    #[resq::table("members", schema = "rows", returns = Member)]
    pub struct NewMember<'a> {
        pub email: &'a str,
    }
}

use model::{Cells, Member, MemberPatch, NewMember, Order};

#[test]
fn each_column_becomes_a_field_of_its_type() {
    let db = database();
    let cells = Cells {
        id: 1_i64,
        whole: Some(2_i64),
        real: Some(0.5_f64),
        price: Some(1.5_f64),
        text: Some(String::from("a")),
        bytes: Some(vec![1_u8]),
        flag: Some(true),
        anything: Some(Value::Integer(3)),
    };
    assert_eq!(cells.insert(&db).wait().unwrap(), cells);
    let order = Order {
        group: vec![1],
        r#type: "x".into(),
        two_words: None,
    };
    let json = serde_json::to_string(&order.insert(&db).wait().unwrap()).unwrap();
    assert_eq!(json, r#"{"group":[1],"type":"x","two_words":null}"#);
}

#[test]
fn written_fields_and_options_apply() {
    let db = database();
    let new = NewMember {
        email: "ada@x",
        number: None,
    };
    let id = new.insert(&db).wait().unwrap().id;
    let patch = MemberPatch {
        shirt: Some(Some(9)),
        ..MemberPatch::default()
    };
    patch.apply(&db, id).wait().unwrap();
    let expected = Member {
        id,
        email: "ada@x".into(),
        club: 1,
        shirt: Some(9),
        is_selected: false,
    };
    assert_eq!(
        Member::find_by_email(&db, "ada@x").wait().unwrap(),
        Some(expected)
    );
}
