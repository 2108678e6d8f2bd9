//! sqlx on its pool.

use std::path::Path;

use anyhow::{Result, bail};
use sqlx::query::QueryAs;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{Error, Sqlite, SqliteExecutor, SqlitePool};

use super::{Client, pool_size};
use crate::data::PRAGMAS;
use crate::statements::{Item, Read, Write};
use crate::work::{Answer, Op};

pub async fn open(path: &Path) -> Result<SqlitePool> {
    let pool = SqlitePoolOptions::new()
        .max_connections(pool_size())
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            Box::pin(async { sqlx::query(PRAGMAS).execute(connection).await.map(drop) })
        });
    Ok(pool
        .connect_with(SqliteConnectOptions::new().filename(path))
        .await?)
}

impl Client for SqlitePool {
    async fn run(&mut self, op: Op) -> Result<Answer> {
        let pool = &*self;
        Ok(match &op {
            Op::One(read) => Answer::One(select(read)?.fetch_one(pool).await?),
            Op::All(read) => Answer::All(select(read)?.fetch_all(pool).await?),
            Op::Json(read) => {
                Answer::Json(serde_json::to_vec(&select(read)?.fetch_all(pool).await?)?)
            }
            Op::Write(write) => Answer::Changed(execute(pool, write).await?),
            Op::Transaction(writes) | Op::Batch(writes) => {
                let (mut transaction, mut changed) = (pool.begin_with("BEGIN IMMEDIATE").await?, 0);
                for write in writes.iter() {
                    changed += execute(&mut *transaction, write).await?;
                }
                transaction.commit().await?;
                Answer::Changed(changed)
            }
            Op::Rotation { .. } | Op::Text(_) => bail!("sqlx has no form of {op:?}"),
        })
    }
}

fn select(read: &Read) -> Result<QueryAs<'static, Sqlite, Item, SqliteArguments>, Error> {
    Ok(sqlx::query_as_with(
        read.sql(),
        read.for_sqlx().map_err(Error::Encode)?,
    ))
}

async fn execute(on: impl SqliteExecutor<'_>, write: &Write) -> Result<u64, Error> {
    let query = sqlx::query_with(write.sql(), write.for_sqlx().map_err(Error::Encode)?);
    Ok(query.execute(on).await?.rows_affected())
}
