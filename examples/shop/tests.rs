//! Each test has a shop of its own.

use resq::{Database, Table};

use crate::model::{Cents, NewCustomer, Order, Product, ShopError, Sku};
use crate::{catalog, open, orders};

fn sku(text: &str) -> Sku {
    Sku(text.into())
}

async fn order(db: &Database, basket: &[(&str, i64)]) -> Result<Order, ShopError> {
    let (name, email) = ("Ada", "ada@example.org");
    let customer = NewCustomer { name, email }.upsert_by_email(db).await?;
    let basket = basket.iter().map(|&(text, count)| (sku(text), count));
    orders::place(db, customer.id, basket.collect()).await
}

async fn tea(db: &Database) -> Product {
    Product::find(db, sku("TEA")).await.unwrap().unwrap()
}

#[test]
fn the_day_runs_to_its_end() {
    crate::main().unwrap();
}

#[tokio::test]
async fn an_order_that_cannot_be_met_takes_nothing() {
    let db = open().await.unwrap();
    let refused = order(&db, &[("TEA", 2), ("POT", 5)]).await;
    assert!(matches!(refused, Err(ShopError::NotForSale(pot)) if pot == sku("POT")));
    assert_eq!(
        (tea(&db).await.stock, Order::count(&db).await.unwrap()),
        (10, 0)
    );
}

#[tokio::test]
async fn an_order_is_cancelled_only_once() {
    let db = open().await.unwrap();
    let order = order(&db, &[("TEA", 2)]).await.unwrap();
    let mut tx = db.begin().await.unwrap();
    orders::cancel(&mut tx, &order).await.unwrap();
    let again = orders::cancel(&mut tx, &order).await;
    assert!(matches!(again, Err(ShopError::OrderChanged)));
    tx.commit().await.unwrap();
    assert_eq!(tea(&db).await.stock, 10);
}

#[tokio::test]
async fn a_discontinued_product_keeps_its_price_and_is_neither_listed_nor_sold() {
    let db = open().await.unwrap();
    catalog::revise(&db, &sku("TEA"), None, Some(true))
        .await
        .unwrap();
    assert_eq!(tea(&db).await.price, Cents(450));
    let search = catalog::Search {
        at_most: Some(Cents(1000)),
        only_for_sale: true,
        after: None,
    };
    let found = catalog::search(&db, &search, 10).await.unwrap();
    assert_eq!(found.iter().map(|p| &p.name).collect::<Vec<_>>(), ["Cup"]);
    order(&db, &[("TEA", 1)]).await.unwrap_err();
}

#[tokio::test]
async fn a_report_takes_the_staffs_text_as_text() {
    let db = open().await.unwrap();
    let report = async |column, text| catalog::report(&db, &[column], &[("name", text)]).await;
    assert_eq!(report("sku", "pot").await.unwrap(), r#"[{"sku":"POT"}]"#);
    assert_eq!(report("sku", "') OR 1 --").await.unwrap(), "[]");
    assert!(matches!(
        report("*", "").await,
        Err(ShopError::UnknownColumn(_))
    ));
}
