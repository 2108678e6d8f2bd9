//! Each library behind one trait, used as its documentation advises.

mod diesel;
mod resq;
pub mod rusqlite;
mod sqlx;

use std::path::Path;

use anyhow::Result;
use tokio::runtime::Runtime;

use self::resq::Resq;
use crate::data::{Data, File, connect};
use crate::round::{self, Load, Round};
use crate::work::{Answer, Op};

pub trait Client: Send + 'static {
    fn run(&mut self, op: Op) -> impl Future<Output = Result<Answer>> + Send;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Rusqlite,
    Resq,
    ResqBlocking,
    ResqCached,
    ResqClosure,
    ResqWithoutCache,
    TokioRusqlite,
    Sqlx,
    Diesel,
}

/// The peers' pools get as many connections as resq's: its readers and its writer.
fn pool_size() -> u32 {
    crate::machine::cores().clamp(4, 8) as u32 + 1
}

enum Handle {
    Rusqlite(::rusqlite::Connection),
    Resq(Resq),
    ResqBlocking(Resq),
    TokioRusqlite(tokio_rusqlite::Connection),
    Sqlx(::sqlx::SqlitePool),
    Diesel(diesel::Pool),
}

impl Handle {
    async fn open(library: Library, path: &Path) -> Result<Self> {
        Ok(match library {
            Library::Rusqlite => Self::Rusqlite(connect(path)?),
            Library::Resq
            | Library::ResqCached
            | Library::ResqClosure
            | Library::ResqWithoutCache => Self::Resq(Resq::open(library, path).await?),
            Library::ResqBlocking => Self::ResqBlocking(Resq::open(library, path).await?),
            Library::TokioRusqlite => Self::TokioRusqlite(connect(path)?.into()),
            Library::Sqlx => Self::Sqlx(sqlx::open(path).await?),
            Library::Diesel => Self::Diesel(diesel::open(path)?),
        })
    }
}

/// One library, open on a file of its own.
pub struct Open<'a> {
    runtime: &'a Runtime,
    handle: Handle,
    file: File,
}

impl<'a> Open<'a> {
    pub fn new(runtime: &'a Runtime, library: Library, data: Data) -> Result<Self> {
        let file = data.create()?;
        let handle = runtime.block_on(Handle::open(library, &file.path()))?;
        Ok(Self {
            runtime,
            handle,
            file,
        })
    }

    pub fn round(&mut self, ops: Vec<Op>, load: Load) -> Result<Round> {
        match &mut self.handle {
            Handle::Rusqlite(client) => round::on_this_thread(client, ops, load),
            Handle::ResqBlocking(client) => round::on_this_thread(client, ops, load),
            Handle::Resq(client) => round::in_tasks(self.runtime, client, ops, load),
            Handle::TokioRusqlite(client) => round::in_tasks(self.runtime, client, ops, load),
            Handle::Sqlx(client) => round::in_tasks(self.runtime, client, ops, load),
            Handle::Diesel(client) => round::in_tasks(self.runtime, client, ops, load),
        }
    }

    /// The share of the calls of `fetch_cached` that were answered from memory, if there were any.
    pub fn hit_rate(&self) -> Option<f64> {
        match &self.handle {
            Handle::Resq(client) => client.hit_rate(),
            _ => None,
        }
    }

    /// Closes the library, so that none of its threads runs on into the next lane.
    pub fn close(self) -> Result<File> {
        self.runtime.block_on(async {
            match self.handle {
                Handle::Resq(client) | Handle::ResqBlocking(client) => client.close().await?,
                Handle::TokioRusqlite(client) => client.close().await?,
                Handle::Sqlx(pool) => pool.close().await,
                Handle::Rusqlite(_) | Handle::Diesel(_) => {}
            }
            Ok(self.file)
        })
    }
}
