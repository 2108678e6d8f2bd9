//! The shop's types. `[schemas.shop.types]` in `resq.toml` ties the values to their columns.

use std::fmt;

use resq::{ErrorKind, Row, Value};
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
    Cancelled,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Address {
    pub street: String,
    pub city: String,
}

/// The other fields come from the table.
#[resq::table("customers", schema = "shop", unique(email), patch = #[derive(Deserialize)] CustomerPatch)]
#[derive(Debug, Clone, PartialEq)]
pub struct Customer {
    #[resq(json)]
    pub address: Option<Address>,
}

#[derive(Row)]
#[resq(table = "customers", schema = "shop", returns = Customer, unique(email))]
pub struct NewCustomer<'a> {
    pub name: &'a str,
    pub email: &'a str,
}

#[resq::table("products", schema = "shop")]
#[derive(Debug, Clone, PartialEq)]
pub struct Product;

#[resq::table("orders", schema = "shop", version = revision)]
#[derive(Debug, Clone, PartialEq)]
pub struct Order;

/// It has only `customer`, since the table fills in the rest.
#[resq::table("orders", schema = "shop", returns = Order)]
pub struct NewOrder;

#[resq::table("order_lines", schema = "shop")]
pub struct OrderLine;

#[derive(Debug)]
pub enum ShopError {
    NotForSale(Sku),
    /// Someone else has changed the order since it was read.
    OrderChanged,
    UnknownColumn(String),
    Database(resq::Error),
}

impl From<resq::Error> for ShopError {
    fn from(error: resq::Error) -> Self {
        match error.kind() {
            ErrorKind::StaleVersion => Self::OrderChanged,
            _ => Self::Database(error),
        }
    }
}

impl fmt::Display for ShopError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotForSale(sku) => write!(f, "{} is not for sale in that quantity", sku.0),
            Self::OrderChanged => f.write_str("the order has changed; look at it again"),
            Self::UnknownColumn(name) => write!(f, "products have no `{name}`"),
            Self::Database(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ShopError {}

impl fmt::Display for Cents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.0 / 100, self.0 % 100)
    }
}
