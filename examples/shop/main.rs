//! A day in a small shop: tables as structs, partial updates, transactions and a live receipt.
//!
//! Run it with `cargo run --example shop`.

mod catalog;
mod model;
mod orders;
#[cfg(test)]
mod tests;

use resq::{Database, Table};

use crate::catalog::Search;
use crate::model::{Cents, Customer, CustomerPatch, NewCustomer, Sku};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let db = open().await?;
    let (tea, pot) = (Sku("TEA".into()), Sku("POT".into()));

    // Ada signs up, and edits her profile in two windows. Neither edit undoes the other.
    let (name, email) = ("Ada", "ada@example.org");
    let ada = NewCustomer { name, email }.upsert_by_email(&db).await?;
    let request = r#"{"address": {"street": "1 Quay Lane", "city": "Bergen"}}"#;
    let patch: CustomerPatch = serde_json::from_str(request)?;
    patch.apply(&db, ada.id).await?;
    let name = "Ada Lovelace".into();
    let edited = Customer {
        name,
        ..ada.clone()
    };
    edited.update_changed(&db, &ada).await?;
    println!("{:?}", Customer::find_by_email(&db, email).await?);

    let order = orders::place(&db, ada.id, vec![(tea.clone(), 2), (pot.clone(), 1)]).await?;
    if let Err(error) = orders::place(&db, ada.id, vec![(pot, 1)]).await {
        println!("a second order fails: {error}");
    }

    let mut receipt = orders::receipt(&db, order.id);
    println!("{}", receipt.fresh().await?);
    orders::ship(&db, &order).await?;
    println!("{}", receipt.fresh().await?);
    if let Err(error) = orders::cancel(&db, &order).await {
        println!("it is too late to cancel: {error}");
    }

    catalog::revise(&db, &tea, Some(Cents(390)), None).await?;
    let mut search = Search {
        only_for_sale: true,
        ..Search::default()
    };
    while let Some(product) = catalog::search(&db, &search, 1).await?.pop() {
        println!("for sale: {} at {}", product.name, product.price);
        search.after = Some(product.sku);
    }
    let report = catalog::report(&db, &["sku", "stock"], &[("name", "ea")]);
    println!("{}", report.await?);
    Ok(db.close().await?)
}

/// A new shop with its first products.
async fn open() -> resq::Result<Database> {
    let builder = Database::builder().migrations(resq::migrations!(schema = "shop"));
    let db = builder.open_temporary().await?;
    let list = [
        ("CUP", "Cup", 800, 6),
        ("POT", "Teapot", 2900, 1),
        ("TEA", "Green tea", 450, 10),
    ];
    catalog::import(&db, &list).await?;
    Ok(db)
}
