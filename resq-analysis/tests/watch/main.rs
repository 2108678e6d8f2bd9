//! Watch plans: what a live query reads, and which rows can affect it.

mod filters;
mod generator;
mod order;
mod reads;
mod soundness;

use std::cell::RefCell;

use resq_analysis::watch::{self, FilterKey, RowFilter, WatchPlan};
use resq_analysis::{Declarations, Schema};
use rusqlite::Connection;

const CHAT: &str = "
    CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE Users (
        Id INTEGER PRIMARY KEY, team_id INTEGER, name TEXT, email TEXT COLLATE NOCASE UNIQUE,
        active INTEGER, nickname TEXT COLLATE backwards);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, conversation_id INTEGER, user_id INTEGER, body TEXT, kind TEXT);
    CREATE INDEX by_conversation ON messages (conversation_id, id);
    CREATE TABLE members (conversation_id INTEGER, user_id INTEGER, role TEXT,
        PRIMARY KEY (conversation_id, user_id)) WITHOUT ROWID;
    CREATE TABLE invites (email TEXT, user_id TEXT, code);
    CREATE VIRTUAL TABLE notes USING fts5(body);
    CREATE VIRTUAL TABLE search USING fts5(body, content='messages', content_rowid=id);
    CREATE VIEW posts (post, room, author) AS
        SELECT m.id, m.conversation_id, u.name FROM messages m JOIN users u ON u.id = m.user_id;
    CREATE VIEW rooms AS SELECT room, count(*) AS size FROM posts GROUP BY room;
    CREATE VIEW roles AS SELECT body, role FROM messages JOIN members USING (user_id);";

struct Database {
    connection: RefCell<Connection>,
    schema: Schema,
}

impl Database {
    fn new(definitions: &str) -> Self {
        let connection = Connection::open_in_memory().unwrap();
        let backwards = |a: &str, b: &str| b.cmp(a);
        connection.create_collation("backwards", backwards).unwrap();
        connection.execute_batch(definitions).unwrap();
        let schema = Schema::read(&connection, Declarations::default()).unwrap();
        let connection = RefCell::new(connection);
        Self { connection, schema }
    }

    fn plan(&self, variants: &[&str]) -> Option<WatchPlan> {
        for sql in variants {
            self.connection.borrow().prepare(sql).unwrap();
        }
        watch::plan(
            &self.schema,
            &mut self.connection.borrow_mut(),
            variants,
            &[],
        )
    }
}

fn keys_as_sql(filter: &RowFilter) -> String {
    let spell = |key: &FilterKey| match key {
        FilterKey::Argument(index) => format!("?{}", index + 1),
        FilterKey::Integer(number) => number.to_string(),
        FilterKey::Text(text) => format!("'{}'", text.replace('\'', "''")),
    };
    filter.keys.iter().map(spell).collect::<Vec<_>>().join(",")
}
