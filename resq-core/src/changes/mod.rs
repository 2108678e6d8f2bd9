//! What statements read, what commits change, and how news of a change travels.

mod catalog;
mod change_set;
mod feed;
mod inspector;
mod other_writers;
mod previous_values;
mod read_set;
mod recorder;
mod row_filter;
mod table;
mod write_set;

pub(crate) use catalog::Catalog;
pub(crate) use change_set::{ChangeSet, TableChange};
pub(crate) use feed::{Detail, Feed, KeyColumns, Stamp, Watch};
pub(crate) use inspector::Inspector;
pub(crate) use read_set::{ReadSet, TableRead};
pub(crate) use recorder::Recorder;
pub(crate) use row_filter::{Key, Route};
pub(crate) use table::{ColumnSet, TableId};
pub(crate) use write_set::WriteSet;
