//! rusqlite with `prepare_cached`, and the same code inside tokio-rusqlite's `call`.

use anyhow::Result;
use rusqlite::{Connection, Params, Row, Statement, TransactionBehavior};

use super::Client;
use crate::statements::{Item, ROTATION, Read, Write};
use crate::work::{Answer, Op};

impl Client for Connection {
    async fn run(&mut self, op: Op) -> Result<Answer> {
        run(self, &op)
    }
}

impl Client for tokio_rusqlite::Connection {
    async fn run(&mut self, op: Op) -> Result<Answer> {
        self.call_raw(move |connection| run(connection, &op))
            .await?
    }
}

fn run(connection: &mut Connection, op: &Op) -> Result<Answer> {
    Ok(match op {
        Op::One(read) => {
            Answer::One(read.for_rusqlite(|values| one(connection, read.sql(), values))?)
        }
        Op::All(read) => Answer::All(all(connection, read)?),
        Op::Json(read) => Answer::Json(serde_json::to_vec(&all(connection, read)?)?),
        Op::Rotation { statement, id } => {
            Answer::One(one(connection, ROTATION[*statement].0, [id])?)
        }
        Op::Text(sql) => Answer::One(connection.query_row(sql, [], item)?),
        Op::Write(write) => Answer::Changed(execute(connection, write)?),
        Op::Transaction(writes) => in_transaction(connection, |connection| {
            writes.iter().map(|write| execute(connection, write)).sum()
        })?,
        Op::Batch(writes) => in_transaction(connection, |connection| {
            let mut statement = connection.prepare_cached(writes[0].sql())?;
            writes
                .iter()
                .map(|write| execute_with(&mut statement, write))
                .sum()
        })?,
    })
}

fn item(row: &Row<'_>) -> rusqlite::Result<Item> {
    Ok(Item {
        id: row.get(0)?,
        owner: row.get(1)?,
        name: row.get(2)?,
        score: row.get(3)?,
        note: row.get(4)?,
    })
}

fn one(connection: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<Item> {
    connection.prepare_cached(sql)?.query_row(values, item)
}

pub fn all(connection: &Connection, read: &Read) -> rusqlite::Result<Vec<Item>> {
    let mut statement = connection.prepare_cached(read.sql())?;
    read.for_rusqlite(|values| statement.query_map(values, item)?.collect())
}

pub fn execute(connection: &Connection, write: &Write) -> rusqlite::Result<u64> {
    execute_with(&mut *connection.prepare_cached(write.sql())?, write)
}

fn execute_with(statement: &mut Statement<'_>, write: &Write) -> rusqlite::Result<u64> {
    Ok(write.for_rusqlite(|values| statement.execute(values))? as u64)
}

fn in_transaction(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> rusqlite::Result<u64>,
) -> rusqlite::Result<Answer> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let changed = work(&transaction)?;
    transaction.commit()?;
    Ok(Answer::Changed(changed))
}
