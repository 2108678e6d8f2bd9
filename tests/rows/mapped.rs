//! Types that `resq.toml` maps.

use resq::{Database, Json, Row, query};
use serde::{Deserialize, Serialize};

#[derive(resq::Value, Debug, Clone, Copy, PartialEq, Serialize)]
pub struct CustomerId(i64);

#[derive(resq::Value, Debug, Clone, Copy, PartialEq)]
pub struct OrderId(i64);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    city: String,
}

/// Has none of the traits of a generated struct.
#[derive(resq::Value)]
pub struct Secret(String);

fn database() -> Database {
    crate::open(include_str!("mapped.sql"))
}

#[test]
fn a_mapping_follows_its_column_through_keys_joins_views_and_parameters() {
    let db = database();
    let ids = [CustomerId(1)];
    let query = query!(
        schema = "rows_mapped",
        "SELECT o.id, o.quantity, o.placed, b.buyer FROM orders o JOIN buyers b ON b.buyer = o.customer
         WHERE o.customer IN (:ids) AND o.quantity = :quantity AND o.placed > :since",
        quantity = 3,
        since = &jiff::Timestamp::UNIX_EPOCH,
    );
    let row = query.fetch_one(&db).wait().unwrap();
    assert_eq!(
        (row.id, row.quantity, row.buyer),
        (OrderId(5), 3_u16, CustomerId(1))
    );
    assert_eq!(row.placed.to_string(), "2024-05-06T07:08:09Z");
}

#[test]
fn the_generated_struct_does_without_the_traits_that_a_mapped_type_lacks() {
    let query = query!(schema = "rows_mapped", "SELECT secret FROM customers");
    assert_eq!(
        query
            .fetch_one(&database())
            .wait()
            .unwrap()
            .secret
            .unwrap()
            .0,
        "hush"
    );
}

#[test]
fn fetch_json_embeds_a_column_that_is_mapped_to_json() {
    let db = database();
    let query = query!(schema = "rows_mapped", "SELECT id, address FROM customers");
    let direct = query.clone().fetch_json(&db).wait().unwrap();
    let direct: serde_json::Value = serde_json::from_slice(&direct).unwrap();
    assert_eq!(direct[0]["address"]["city"], "Oslo");
    assert_eq!(
        direct,
        serde_json::to_value(query.fetch_all(&db).wait().unwrap()).unwrap()
    );
}

#[test]
fn a_tables_struct_uses_the_mapped_types() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "customers", schema = "rows_mapped")]
    struct Customer {
        id: Option<CustomerId>,
        name: String,
        #[resq(json)]
        address: Option<Address>,
    }

    let db = database();
    let address = Address {
        city: "Bergen".into(),
    };
    let cy = Customer {
        id: None,
        name: "Cy".into(),
        address: Some(address.clone()),
    };
    let cy = cy.insert(&db).wait().unwrap();
    let read = query!(
        schema = "rows_mapped",
        "SELECT address FROM customers WHERE id = ?",
        CustomerId(3)
    );
    assert_eq!(
        read.fetch_one(&db).wait().unwrap().address,
        Some(Json(address))
    );
    assert_eq!(Customer::find(&db, CustomerId(3)).wait().unwrap(), Some(cy));
}

#[test]
fn a_mapped_type_is_the_same_under_any_spelling_and_beside_private_types() {
    mod model {
        #[derive(resq::Value, Debug)]
        struct Name(String);

        #[derive(resq::Row, Debug)]
        pub struct Customer {
            #[resq(rename = "name")]
            _name: Name,
            pub id: super::CustomerId,
            pub next: super::CustomerId,
        }
    }

    let query = query!(
        schema = "rows_mapped",
        model::Customer,
        r#"SELECT id, name, id + 1 AS "next: CustomerId" FROM customers"#
    );
    let row = query.fetch_one(&database()).wait().unwrap();
    assert_eq!((row.id, row.next), (CustomerId(1), CustomerId(2)));
}

#[test]
fn a_type_parameter_inside_a_value_does_not_stop_the_check() {
    #[derive(Row)]
    struct Stored<T> {
        id: CustomerId,
        name: Json<T>,
    }

    fn load<T: serde::de::DeserializeOwned>() -> resq::Query<Stored<T>> {
        query!(
            schema = "rows_mapped",
            Stored<T>,
            "SELECT id, json_quote(name) AS name FROM customers"
        )
    }

    let row = load::<String>().fetch_one(&database()).wait().unwrap();
    assert_eq!((row.id, &**row.name), (CustomerId(1), "Ada"));
    let inferred = query!(
        schema = "rows_mapped",
        (_, _),
        "SELECT name, id FROM customers"
    );
    let row: (String, CustomerId) = inferred.fetch_one(&database()).wait().unwrap();
    assert_eq!(row, ("Ada".into(), CustomerId(1)));
}

#[test]
fn a_struct_from_the_schema_has_the_mapped_types() {
    use resq::Table;

    #[resq::table("orders", schema = "rows_mapped", patch = OrderPatch)]
    struct Order;

    let (db, placed) = (database(), jiff::Timestamp::UNIX_EPOCH);
    let patch = OrderPatch {
        placed: Some(placed),
        ..OrderPatch::default()
    };
    patch.apply(&db, OrderId(5)).wait().unwrap();
    let order = Order::page(&db, Some(OrderId(4)), 1)
        .wait()
        .unwrap()
        .remove(0);
    assert_eq!(
        (order.customer, order.quantity, order.placed),
        (CustomerId(1), 3_u16, placed)
    );
}
