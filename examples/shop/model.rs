//! The shop's types. `[schemas.shop.types]` in `resq.toml` ties the values to their columns.

use std::fmt;

use resq::{Row, Value};
use serde::{Deserialize, Serialize};

#[derive(Value, Debug, Clone, Copy, PartialEq)]
pub struct CustomerId(pub i64);

#[derive(Value, Debug, Clone, Copy, PartialEq)]
pub struct OrderId(pub i64);

#[derive(Value, Debug, Clone, PartialEq)]
pub struct Sku(pub String);

#[derive(Value, Debug, Clone, Copy, PartialEq)]
pub struct Cents(pub u32);

#[derive(Value, Debug, Clone, Copy, PartialEq)]
#[resq(rename_all = "snake_case")]
pub enum Status {
    Placed,
    Shipped,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Address {
    pub street: String,
    pub city: String,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "customers", schema = "shop")]
pub struct Customer {
    pub id: CustomerId,
    pub name: String,
    #[resq(json)]
    pub address: Option<Address>,
}

#[derive(Row)]
#[resq(table = "customers", schema = "shop", returns = Customer)]
pub struct NewCustomer<'a> {
    pub name: &'a str,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "products", schema = "shop")]
pub struct Product {
    pub sku: Sku,
    pub name: String,
    pub price: Cents,
    pub stock: u32,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "orders", schema = "shop")]
pub struct Order {
    pub id: OrderId,
    pub customer: CustomerId,
    pub status: Status,
    pub placed_at: jiff::Timestamp,
}

/// Leaves the key, the status and the time to the table.
#[derive(Row)]
#[resq(table = "orders", schema = "shop", returns = Order)]
pub struct NewOrder {
    pub customer: CustomerId,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "order_lines", schema = "shop")]
pub struct OrderLine {
    pub order_id: OrderId,
    pub sku: Sku,
    pub quantity: u32,
}

/// An order with everything about it, read by one query.
#[derive(Row, Debug, PartialEq)]
pub struct Receipt {
    pub order: Order,
    pub customer: Customer,
    pub items: Vec<Item>,
}

#[derive(Row, Debug, PartialEq)]
pub struct Item {
    pub quantity: u32,
    pub product: Product,
}

impl fmt::Display for Cents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.0 / 100, self.0 % 100)
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Order {
            id,
            status,
            placed_at,
            ..
        } = self.order;
        write!(
            f,
            "order {} of {placed_at} for {}: {status:?}",
            id.0, self.customer.name
        )?;
        self.items
            .iter()
            .try_for_each(|Item { quantity, product }| {
                write!(f, "\n  {quantity} x {} at {}", product.name, product.price)
            })
    }
}
