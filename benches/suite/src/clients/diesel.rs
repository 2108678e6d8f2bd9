//! diesel's query builder, whose statements it caches, on an r2d2 pool in `spawn_blocking`.

use std::path::Path;

use anyhow::{Result, bail};
use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::r2d2::{self, ConnectionManager, CustomizeConnection};
use diesel::{insert_into, table, update};

use super::{Client, pool_size};
use crate::data::PRAGMAS;
use crate::statements::{Item, Read, Write};
use crate::work::{Answer, Op};

table! { items { id -> BigInt, owner -> BigInt, name -> Text, score -> Double, note -> Nullable<Text> } }
table! { imports { id -> BigInt, owner -> BigInt, name -> Text, score -> Double, note -> Nullable<Text> } }
table! { users { id -> BigInt, team -> BigInt, name -> Text, karma -> Double, status -> Nullable<Text> } }
table! { conversations { id -> BigInt, unread -> BigInt } }
table! { messages { id -> BigInt, conversation -> BigInt, sender -> BigInt, sent -> Double, body -> Nullable<Text> } }
table! { posts { id -> BigInt, published -> BigInt, author -> BigInt, title -> Text, score -> Double, summary -> Nullable<Text> } }
joinable!(messages -> users (sender));
allow_tables_to_appear_in_same_query!(messages, users);

pub type Pool = r2d2::Pool<ConnectionManager<SqliteConnection>>;

#[derive(Debug)]
struct Pragmas;

impl CustomizeConnection<SqliteConnection, r2d2::Error> for Pragmas {
    fn on_acquire(&self, connection: &mut SqliteConnection) -> Result<(), r2d2::Error> {
        connection
            .batch_execute(PRAGMAS)
            .map_err(r2d2::Error::QueryError)
    }
}

pub fn open(path: &Path) -> Result<Pool> {
    Ok(Pool::builder()
        .max_size(pool_size())
        .test_on_check_out(false)
        .connection_customizer(Box::new(Pragmas))
        .build(ConnectionManager::new(path.to_string_lossy()))?)
}

impl Client for Pool {
    async fn run(&mut self, op: Op) -> Result<Answer> {
        let pool = self.clone();
        tokio::task::spawn_blocking(move || run(&mut *pool.get()?, &op)).await?
    }
}

fn run(connection: &mut SqliteConnection, op: &Op) -> Result<Answer> {
    Ok(match op {
        Op::One(Read::Point { id }) => Answer::One(items::table.find(id).get_result(connection)?),
        Op::One(Read::User { id }) => Answer::One(users::table.find(id).get_result(connection)?),
        Op::All(read) => Answer::All(all(connection, read)?),
        Op::Json(read) => Answer::Json(serde_json::to_vec(&all(connection, read)?)?),
        Op::Write(write) => Answer::Changed(execute(connection, write)?),
        Op::Transaction(writes) | Op::Batch(writes) => {
            Answer::Changed(connection.immediate_transaction(|connection| {
                writes
                    .iter()
                    .map(|write| execute(connection, write))
                    .sum::<QueryResult<u64>>()
            })?)
        }
        _ => bail!("diesel has no form of {op:?}"),
    })
}

fn all(connection: &mut SqliteConnection, read: &Read) -> Result<Vec<Item>> {
    Ok(match read {
        Read::Range { after, last } => items::table
            .filter(items::id.gt(after).and(items::id.le(last)))
            .order(items::id)
            .load(connection)?,
        Read::Latest { conversation } => messages::table
            .inner_join(users::table)
            .select((
                messages::id,
                messages::sender,
                users::name,
                messages::sent,
                messages::body,
            ))
            .filter(messages::conversation.eq(conversation))
            .order(messages::id.desc())
            .limit(20)
            .load(connection)?,
        Read::Feed { before } => posts::table
            .select((
                posts::id,
                posts::author,
                posts::title,
                posts::score,
                posts::summary,
            ))
            .filter(posts::published.lt(before))
            .order(posts::published.desc())
            .limit(50)
            .load(connection)?,
        _ => bail!("diesel has no form of {read:?}"),
    })
}

fn execute(connection: &mut SqliteConnection, write: &Write) -> QueryResult<u64> {
    let changed = match write {
        Write::Score { id, points } => update(items::table.find(id))
            .set(items::score.eq(items::score + points))
            .execute(connection),
        Write::Unread { id } => update(conversations::table.find(id))
            .set(conversations::unread.eq(conversations::unread + 1))
            .execute(connection),
        Write::Import {
            id,
            owner,
            name,
            score,
            note,
        } => insert_into(imports::table)
            .values((
                imports::id.eq(id),
                imports::owner.eq(owner),
                imports::name.eq(name),
                imports::score.eq(score),
                imports::note.eq(note),
            ))
            .execute(connection),
        Write::Send {
            id,
            conversation,
            sender,
            sent,
            body,
        } => insert_into(messages::table)
            .values((
                messages::id.eq(id),
                messages::conversation.eq(conversation),
                messages::sender.eq(sender),
                messages::sent.eq(sent),
                messages::body.eq(body),
            ))
            .execute(connection),
    };
    Ok(changed? as u64)
}
