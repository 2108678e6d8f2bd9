//! SQL values, and their conversion to and from Rust types.

mod dynamic;

pub use dynamic::{Value, ValueRef};

use crate::error::BoxError;

/// A Rust value that can be bound to a placeholder.
pub trait Encode {
    /// The SQL value.
    fn encode(&self) -> Result<Value, BoxError>;
}
