//! What a maintained stream holds between commits: its first rows in order, and its groups.

mod aggregate;
mod batching;
mod groups;
mod list;
mod order;
mod sum;

pub(crate) use batching::{Batching, Pass};
pub(crate) use groups::{GroupRef, Groups};
pub(crate) use list::{Entry, List, PartOrder, RowOrder};
pub(crate) use order::{Key, key_of};
