//! A small shop with no mapping code: tables as structs, nested rows, and types of its own.
//!
//! Run it with `cargo run --example shop`.

mod model;

use resq::{Database, ErrorKind, query, stream};

use crate::model::{
    Address, Cents, Customer, CustomerId, NewCustomer, NewOrder, Order, OrderLine, Product,
    Receipt, Sku, Status,
};

#[tokio::main]
async fn main() -> resq::Result<()> {
    let builder = Database::builder().migrations(resq::migrations!(schema = "shop"));
    let db = builder.open(":memory:").await?;

    let (tea, pot) = (
        product("TEA", "Green tea", 450, 10),
        product("POT", "Teapot", 2900, 1),
    );
    Product::insert_all(&db, [&tea, &pot]).await?;
    let mut ada = NewCustomer { name: "Ada" }.insert(&db).await?;
    let bo = NewCustomer { name: "Bo" }.insert(&db).await?;
    ada.address = Some(Address {
        street: "1 Quay Lane".into(),
        city: "Bergen".into(),
    });
    ada.update(&db).await?;

    let mut order = place_order(&db, ada.id, &[(&tea.sku, 2), (&pot.sku, 1)]).await?;
    match place_order(&db, bo.id, &[(&pot.sku, 1)]).await {
        Err(error) if error.kind() == ErrorKind::CheckViolation => {
            println!("no teapot left for Bo")
        }
        other => println!("Bo has order {}", other?.id.0),
    }

    // `ada.id` would not compile here: the placeholder takes an `OrderId`.
    let mut receipts = stream!(
        schema = "shop",
        Receipt,
        "SELECT o.*, c.*, l.*, p.* FROM orders o
         JOIN customers c ON c.id = o.customer
         JOIN order_lines l ON l.order_id = o.id
         JOIN products p ON p.sku = l.sku
         WHERE o.id = ? ORDER BY p.name",
        order.id
    )
    .subscribe(&db);
    while let Some(update) = receipts.next().await {
        let receipt = &update?[0];
        println!("{receipt}");
        if receipt.order.status == Status::Shipped {
            break;
        }
        order.status = Status::Shipped;
        order.update(&db).await?;
    }

    let latest = query!(
        schema = "shop",
        (Customer, Option<Order>),
        "SELECT c.*, o.* FROM customers c LEFT JOIN orders o ON o.customer = c.id ORDER BY c.name"
    );
    for (customer, order) in latest.fetch_all(&db).await? {
        println!("{}: {:?}", customer.name, order.map(|order| order.status));
    }

    let stock = query!(schema = "shop", "SELECT sku, stock FROM products")
        .fetch_json(&db)
        .await?;
    println!("{}", String::from_utf8_lossy(&stock));
    db.close().await
}

/// Takes the goods from stock and records the order, or does neither.
async fn place_order(
    db: &Database,
    customer: CustomerId,
    basket: &[(&Sku, u32)],
) -> resq::Result<Order> {
    let mut tx = db.begin().await?;
    let order = NewOrder { customer }.insert(&mut tx).await?;
    for &(sku, quantity) in basket {
        query!(
            schema = "shop",
            "UPDATE products SET stock = stock - :quantity WHERE sku = :sku"
        )
        .execute(&mut tx)
        .await?;
        OrderLine {
            order_id: order.id,
            sku: sku.clone(),
            quantity,
        }
        .insert(&mut tx)
        .await?;
    }
    tx.commit().await?;
    Ok(order)
}

fn product(sku: &str, name: &str, cents: u32, stock: u32) -> Product {
    Product {
        sku: Sku(sku.into()),
        name: name.into(),
        price: Cents(cents),
        stock,
    }
}
