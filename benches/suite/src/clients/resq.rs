//! resq with its default settings: awaited, blocking, or through the read cache.

use std::path::Path;

use anyhow::Result;
use resq::Database;

use super::{Client, Library};
use crate::statements::{ROTATION, Write};
use crate::work::{Answer, Op};

#[derive(Clone)]
pub struct Resq {
    db: Database,
    library: Library,
}

impl Resq {
    pub async fn open(library: Library, path: &Path) -> Result<Self> {
        let builder = match library {
            Library::ResqWithoutCache => Database::builder().read_cache_bytes(0),
            _ => Database::builder(),
        };
        Ok(Self {
            db: builder.open(path).await?,
            library,
        })
    }

    pub fn hit_rate(&self) -> Option<f64> {
        let stats = self.db.stats();
        let calls = stats.read_cache_hits + stats.read_cache_misses;
        (calls > 0).then(|| stats.read_cache_hits as f64 / calls as f64)
    }

    pub async fn close(self) -> Result<()> {
        Ok(self.db.close().await?)
    }
}

impl Client for Resq {
    async fn run(&mut self, op: Op) -> Result<Answer> {
        let (db, is_cached) = (&self.db, self.library == Library::ResqCached);
        macro_rules! finish {
            ($call:expr) => {{
                let call = $call;
                match self.library {
                    Library::ResqBlocking => call.wait()?,
                    _ => call.await?,
                }
            }};
        }
        Ok(match &op {
            Op::One(read) | Op::All(read) if is_cached => {
                Answer::Shared(finish!(read.for_resq().fetch_cached(db)))
            }
            Op::Text(sql) if is_cached => Answer::Shared(finish!(resq::sql(sql).fetch_cached(db))),
            Op::One(read) => Answer::One(finish!(read.for_resq().fetch_one(db))),
            Op::All(read) => Answer::All(finish!(read.for_resq().fetch_all(db))),
            Op::Json(read) => Answer::Json(finish!(read.for_resq().fetch_json(db))),
            Op::Rotation { statement, id } => {
                Answer::One(finish!(ROTATION[*statement].1(*id).fetch_one(db)))
            }
            Op::Text(sql) => Answer::One(finish!(resq::sql(sql).fetch_one(db))),
            Op::Write(write) => {
                Answer::Changed(finish!(write.for_resq().execute(db)).rows_affected)
            }
            Op::Transaction(writes) if self.library == Library::ResqClosure => {
                let writes = writes.clone();
                let transaction = db.transaction(async move |mut transaction| {
                    let mut changed = 0;
                    for write in writes.iter() {
                        changed += write
                            .for_resq()
                            .execute(&mut transaction)
                            .await?
                            .rows_affected;
                    }
                    Ok::<_, resq::Error>(changed)
                });
                Answer::Changed(transaction.await?)
            }
            Op::Transaction(writes) => {
                let (mut transaction, mut changed) = (finish!(db.begin()), 0);
                for write in writes.iter() {
                    changed += finish!(write.for_resq().execute(&mut transaction)).rows_affected;
                }
                finish!(transaction.commit());
                Answer::Changed(changed)
            }
            Op::Batch(writes) => {
                Answer::Changed(finish!(db.batch(writes.iter().map(Write::for_resq))).rows_affected)
            }
        })
    }
}
