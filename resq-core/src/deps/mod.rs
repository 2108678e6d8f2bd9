//! Pure values: what a statement reads, what a commit changed, and whether the two overlap.

mod catalog;
mod change_set;
mod descriptor;
mod program;
mod read_set;
mod request;
mod row_change;
mod row_filter;
mod row_triggers;
mod table;
mod write_set;

pub(crate) use catalog::{Catalog, SchemaVersion};
pub(crate) use change_set::{ChangeSet, ChangedRows, TableChange};
pub use descriptor::{Descriptor, FilterCase, FilterKey, Join, RowFilter, WatchPlan};
pub(crate) use program::{Access, Program, TableName};
pub(crate) use read_set::{ReadSet, TableRead};
pub(crate) use request::{Request, Source};
pub use row_change::RowChange;
pub(crate) use row_filter::{Key, Route, Start};
pub(crate) use row_triggers::{REPORT_FUNCTION, RowEvent, RowTrigger, TRIGGER_PREFIX};
pub(crate) use table::{ColumnSet, Table, TableId, TableKind};
pub(crate) use write_set::{TableWrite, WriteSet};
