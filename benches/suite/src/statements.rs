//! The one row type, and each statement written once for every library that takes SQL.

use resq::{LiveQuery, Query, query, stream};
use rusqlite::ToSql;
use sqlx::Arguments;
use sqlx::error::BoxDynError;
use sqlx::sqlite::SqliteArguments;

#[derive(
    Debug, Clone, PartialEq, resq::Row, sqlx::FromRow, diesel::Queryable, serde::Serialize,
)]
pub struct Item {
    pub id: i64,
    pub owner: i64,
    pub name: String,
    pub score: f64,
    pub note: Option<String>,
}

/// A point read's SQL, and the `query!` that holds it.
type CallSite = (&'static str, fn(i64) -> Query<Item>);

pub static ROTATION: &[CallSite] = include!(concat!(env!("OUT_DIR"), "/rotation.rs"));

macro_rules! statements {
    ($Kind:ident, $Row:ty, $make:ident; $($Name:ident { $($field:ident: $Type:ty),+ } = $sql:tt;)+) => {
        #[derive(Debug, Clone)]
        pub enum $Kind {
            $($Name { $($field: $Type),+ },)+
        }

        impl $Kind {
            pub fn sql(&self) -> &'static str {
                match self {
                    $(Self::$Name { .. } => $sql,)+
                }
            }

            pub fn for_resq(&self) -> Query<$Row> {
                match self {
                    $(Self::$Name { $($field),+ } => $make!($sql, $(*$field),+),)+
                }
            }

            pub fn for_rusqlite<T>(&self, run: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
                match self {
                    $(Self::$Name { $($field),+ } => run(&[$($field),+]),)+
                }
            }

            pub fn for_sqlx(&self) -> Result<SqliteArguments, BoxDynError> {
                let mut arguments = SqliteArguments::default();
                match self {
                    $(Self::$Name { $($field),+ } => { $(arguments.add($field)?;)+ })+
                }
                Ok(arguments)
            }
        }
    };
}

macro_rules! items {
    ($($input:tt)+) => { query!(Item, $($input)+) };
}

statements! {
    Read, Item, items;
    Point { id: i64 } = "SELECT id, owner, name, score, note FROM items WHERE id = ?1";
    Range { after: i64, last: i64 } =
        "SELECT id, owner, name, score, note FROM items WHERE id > ?1 AND id <= ?2 ORDER BY id";
    Owned { owner: i64 } =
        "SELECT id, owner, name, score, note FROM items WHERE owner = ?1 ORDER BY id";
    Numbered { id: i64, serial: i64 } =
        "SELECT id, owner, name, score, note FROM items WHERE id = ?1 AND id < ?2";
    Impure { id: i64 } =
        "SELECT id, owner, name, score, note FROM items WHERE id = ?1 AND random() IS NOT NULL";
    User { id: i64 } =
        "SELECT id, team AS owner, name, karma AS score, status AS note FROM users WHERE id = ?1";
    Latest { conversation: i64 } =
        "SELECT m.id, m.sender AS owner, u.name, m.sent AS score, m.body AS note
         FROM messages AS m JOIN users AS u ON u.id = m.sender
         WHERE m.conversation = ?1 ORDER BY m.id DESC LIMIT 20";
    Feed { before: i64 } =
        "SELECT id, author AS owner, title AS name, score, summary AS note
         FROM posts WHERE published < ?1 ORDER BY published DESC LIMIT 50";
}

// Each write changes a value, and any order of them leaves the same data.
statements! {
    Write, (), query;
    Score { id: i64, points: f64 } = "UPDATE items SET score = score + ?2 WHERE id = ?1";
    Import { id: i64, owner: i64, name: String, score: f64, note: Option<String> } =
        "INSERT INTO imports (id, owner, name, score, note) VALUES (?1, ?2, ?3, ?4, ?5)";
    Send { id: i64, conversation: i64, sender: i64, sent: f64, body: String } =
        "INSERT INTO messages (id, conversation, sender, sent, body) VALUES (?1, ?2, ?3, ?4, ?5)";
    Unread { id: i64 } = "UPDATE conversations SET unread = unread + 1 WHERE id = ?1";
}

/// A live query by its key, and the same query for a fresh read.
#[derive(Clone, Copy)]
pub struct Watch {
    pub live: fn(i64) -> LiveQuery<Item>,
    pub fresh: fn(i64) -> Read,
}

impl Watch {
    pub const ITEM: Self = Self {
        live: |id| stream!(Item, "SELECT * FROM items WHERE id = :id"),
        fresh: |id| Read::Point { id },
    };
    pub const OWNER: Self = Self {
        live: |owner| stream!(Item, "SELECT * FROM items WHERE owner = :owner ORDER BY id"),
        fresh: |owner| Read::Owned { owner },
    };
    pub const CONVERSATION: Self = Self {
        live: |conversation| {
            stream!(
                Item,
                "SELECT m.id, m.sender AS owner, u.name, m.sent AS score, m.body AS note
                 FROM messages AS m JOIN users AS u ON u.id = m.sender
                 WHERE m.conversation = :conversation ORDER BY m.id DESC LIMIT 20"
            )
        },
        fresh: |conversation| Read::Latest { conversation },
    };
}
