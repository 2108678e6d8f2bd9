//! The engine. Tests whose names start with `process_` run a second process.

mod background;
mod backup;
mod bulk_inserts;
mod closing;
mod encodings;
#[cfg(feature = "sqlcipher")]
mod encryption;
mod errors;
mod executors;
mod faults;
mod files;
mod hangs;
mod litestream;
mod log_writes;
mod migrations;
mod observability;
mod plans;
mod pool;
mod queries;
mod replicas;
mod run_time_sql;
mod schema_changes;
mod setup;
mod shared_commits;
mod started;
mod support;
mod temporary;
mod transactions;
mod upgrades;
mod wal;
