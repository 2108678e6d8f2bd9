//! A read that asks the cache, and then the live streams, before it asks SQLite.

use std::any::TypeId;
use std::sync::Arc;

use resq_base::StatementKind;

use super::Query;
use crate::api::call::Call;
use crate::api::live_query::LiveQuery;
use crate::api::target::Target;
use crate::connection::Connection;
use crate::driver::engine::Engine;
use crate::driver::pool::Work;
use crate::error::Result;
use crate::live::cache::{Admission, Lookup};
use crate::row::Rows;

pub(super) fn fetch<'a, T: Send + Sync + 'static>(
    query: Query<T>,
    target: Target<'a>,
) -> Call<'a, Rows<T>> {
    let (kind, deadline) = (query.request.source.kind(), query.deadline());
    let engine = target.as_database().filter(|_| kind == StatementKind::Read);
    let engine = engine.cloned();
    target.statement(
        kind,
        deadline,
        CachedRead {
            query,
            engine,
            admission: None,
        },
    )
}

struct CachedRead<T> {
    query: Query<T>,
    /// `None` if the cache is not to be used.
    engine: Option<Arc<Engine>>,
    admission: Option<Admission>,
}

impl<T: Send + Sync + 'static> Work for CachedRead<T> {
    type Output = Rows<T>;

    fn label(&self) -> &str {
        self.query.sql()
    }

    fn shortcut(&mut self) -> Option<Rows<T>> {
        let (engine, request) = (self.engine.as_ref()?, &self.query.request);
        let from_stream = || {
            engine
                .streams
                .current(TypeId::of::<LiveQuery<T>>(), request)
        };
        match engine.cache.look_up(request, from_stream) {
            Lookup::Hit(rows) => return Some(rows),
            Lookup::Miss(admission) => self.admission = admission,
        }
        None
    }

    fn run(&mut self, connection: &mut Connection) -> Result<Rows<T>> {
        let Query { request, read, .. } = &self.query;
        let Some((engine, admission)) = self.engine.as_ref().zip(self.admission.take()) else {
            return self.query.fetch_on(connection, usize::MAX).map(Rows::from);
        };
        // A busy writer checks by itself, after its commit.
        if !engine.feed.is_complete() {
            engine.feed.map_headers(&engine.config);
            engine
                .pool
                .with_free_writer(Connection::check_other_writers);
        }
        let stamp = engine.feed.stamp();
        let (rows, bytes) = connection.fetch(request, |cursor| {
            cursor.measure(usize::MAX, |cursor| read(cursor, usize::MAX))
        })?;
        let rows = Rows::from(rows);
        let reads = connection.read_set(&request.source);
        engine
            .cache
            .offer(admission, request, &rows, bytes, reads, stamp);
        Ok(rows)
    }
}
