//! Placing, changing and following orders.

use std::fmt;

use resq::{Database, Executor, Row, Subscription, query, stream};

use crate::model::{
    Customer, CustomerId, NewOrder, Order, OrderId, OrderLine, Product, ShopError, Sku, Status,
};

/// Takes the goods from stock and records the order, or does neither.
pub async fn place(
    db: &Database,
    customer: CustomerId,
    basket: Vec<(Sku, i64)>,
) -> Result<Order, ShopError> {
    db.transaction(async move |mut tx| {
        let order = NewOrder { customer }.insert(&mut tx).await?;
        for (sku, quantity) in basket {
            let take = query!(
                schema = "shop",
                "UPDATE products SET stock = stock - :quantity
                 WHERE sku = :sku AND {for_sale} AND stock >= :quantity"
            );
            if take.execute(&mut tx).await?.rows_affected == 0 {
                return Err(ShopError::NotForSale(sku));
            }
            let order_id = order.id;
            let line = OrderLine {
                order_id,
                sku,
                quantity,
            };
            line.insert(&mut tx).await?;
        }
        Ok(order)
    })
    .await
}

pub async fn ship(on: impl Executor<'_>, order: &Order) -> Result<Order, ShopError> {
    let status = Status::Shipped;
    Ok(Order { status, ..*order }.update(on).await?)
}

/// Puts the goods back, unless the order has changed since it was read. In a caller's transaction
/// this is a savepoint.
pub async fn cancel(mut on: impl Executor<'_>, order: &Order) -> Result<(), ShopError> {
    let mut tx = on.begin().await?;
    let restock = query!(
        schema = "shop",
        "UPDATE products SET stock = stock + l.quantity
         FROM order_lines l WHERE l.order_id = ? AND l.sku = products.sku",
        order.id
    );
    restock.execute(&mut tx).await?;
    let status = Status::Cancelled;
    Order { status, ..*order }.update(&mut tx).await?;
    Ok(tx.commit().await?)
}

/// An order with everything about it, read by one query.
#[derive(Row, Debug, Clone, PartialEq)]
pub struct Receipt {
    pub order: Order,
    pub customer: Customer,
    pub items: Vec<Item>,
}

#[derive(Row, Debug, Clone, PartialEq)]
pub struct Item {
    pub quantity: u32,
    pub product: Product,
}

/// A `CustomerId` would not compile here, since the placeholder takes an `OrderId`.
pub fn receipt(db: &Database, order: OrderId) -> Subscription<Receipt> {
    let receipts = stream!(
        schema = "shop",
        Receipt,
        "SELECT o.*, c.*,
                {SELECT l.quantity, p.* FROM order_lines l JOIN products p ON p.sku = l.sku
                 WHERE l.order_id = o.id ORDER BY p.name} AS items
         FROM orders o JOIN customers c ON c.id = o.customer WHERE o.id = :order"
    );
    receipts.one().subscribe(db)
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Order { id, status, .. }, name) = (&self.order, &self.customer.name);
        write!(f, "order {} for {name}: {status:?}", id.0)?;
        for Item { quantity, product } in &self.items {
            write!(f, "\n  {quantity} x {} at {}", product.name, product.price)?;
        }
        Ok(())
    }
}
