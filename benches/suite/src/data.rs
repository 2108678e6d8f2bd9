//! The files that contenders start from, and the settings of every connection.

use std::ffi::{c_char, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};
use tempfile::TempDir;

pub const ITEMS: i64 = 10_000;
pub const OWNERS: i64 = 100;
pub const USERS: i64 = 500;
pub const CONVERSATIONS: i64 = 100;
pub const POSTS: i64 = 100_000;

/// resq's defaults, for the other libraries.
pub const PRAGMAS: &str = "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864;";

/// Gives every connection the query planner stability that resq turns on for its own. Without it,
/// SQLite compiles a statement with a bound LIMIT, as diesel writes them, again at each call.
pub fn stabilize_plans() -> Result<()> {
    unsafe extern "C" fn on_open(
        connection: *mut ffi::sqlite3,
        _: *mut *mut c_char,
        _: *const ffi::sqlite3_api_routines,
    ) -> c_int {
        let no_answer = std::ptr::null_mut::<c_int>();
        // SAFETY: SQLite passes an open connection, and this option takes an int and an int pointer.
        unsafe {
            ffi::sqlite3_db_config(connection, ffi::SQLITE_DBCONFIG_ENABLE_QPSG, 1, no_answer)
        }
    }
    // SAFETY: `on_open` opens and closes no connection, and registers no extension.
    Ok(unsafe { rusqlite::auto_extension::register_auto_extension(on_open) }?)
}

#[derive(Clone, Copy)]
pub enum Data {
    Items { rows: i64 },
    Chat { conversations: i64, messages: i64 },
    Feed,
}

impl Data {
    pub const ITEMS: Self = Self::Items { rows: ITEMS };
    pub const CHAT: Self = Self::Chat {
        conversations: CONVERSATIONS,
        messages: 10_000,
    };

    pub fn create(self) -> Result<File> {
        let file = File(TempDir::with_prefix("resq-bench-")?);
        let connection = connect(&file.path())?;
        connection.execute_batch(include_str!("../migrations/0001_tables.sql"))?;
        for (table, rows, values) in self.tables() {
            connection.execute_batch(&format!(
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
                 INSERT INTO {table} SELECT i, {values} FROM n"
            ))?;
        }
        Ok(file)
    }

    /// Each table, its row count, and the columns after the id of row `i`.
    fn tables(self) -> Vec<(&'static str, i64, String)> {
        let text = "iif(i % 4, 'A line of ordinary text, number ' || i, NULL)";
        let row = |name, owners| format!("i % {owners} + 1, '{name} ' || i, i * 0.25, {text}");
        match self {
            Self::Items { rows } => vec![("items", rows, row("Item", OWNERS))],
            Self::Chat {
                conversations,
                messages,
            } => {
                let message = format!("i % {conversations} + 1, i / 7 % {USERS} + 1, i, {text}");
                vec![
                    ("users", USERS, row("User", 10)),
                    ("conversations", conversations, "'Topic ' || i, 0".into()),
                    ("messages", messages, message),
                ]
            }
            Self::Feed => vec![("posts", POSTS, format!("i, {}", row("Post", USERS)))],
        }
    }
}

/// A database in a folder of its own, which is deleted with it.
pub struct File(TempDir);

impl File {
    pub fn path(&self) -> PathBuf {
        self.0.path().join("bench.db")
    }

    /// A hash of every row.
    pub fn digest(&self) -> Result<u64> {
        let (connection, mut hasher) = (connect(&self.path())?, DefaultHasher::new());
        for table in ["items", "imports", "users", "conversations", "messages"] {
            let mut statement =
                connection.prepare(&format!("SELECT * FROM {table} ORDER BY id"))?;
            let columns = statement.column_count();
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                for column in 0..columns {
                    match row.get_ref(column)? {
                        ValueRef::Null => 0.hash(&mut hasher),
                        ValueRef::Integer(integer) => integer.hash(&mut hasher),
                        ValueRef::Real(real) => real.to_bits().hash(&mut hasher),
                        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.hash(&mut hasher),
                    }
                }
            }
        }
        Ok(hasher.finish())
    }
}

pub fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(PRAGMAS)?;
    connection.set_prepared_statement_cache_capacity(1024);
    Ok(connection)
}
