//! A stream that runs the program's closure, and so learns what it reads only by running.

use foldhash::HashSet;
use parking_lot::Mutex;

use super::patch::{RowSource, StreamContext, Update};
use crate::capture::Stamp;
use crate::connection::Connection;
use crate::deps::Request;
use crate::error::catch_panic;

#[derive(Default)]
pub(super) struct ClosureReads {
    /// The queries that the index knows of. It is locked while they and their read sets are replaced.
    pub watched: Mutex<Vec<Request>>,
    /// The queries of the last run and the stamp from before it, until the hub has taken them.
    pub last_run: Mutex<Option<(Vec<Request>, Stamp)>>,
}

impl ClosureReads {
    /// Runs the stream on one snapshot, and notes its queries.
    pub(super) fn run(&self, stream: &StreamContext<'_>, connection: &mut Connection) -> Update {
        let feed = &stream.maintainer.feed;
        connection.load_schema(feed.schema_epoch());
        let stamp = feed.stamp();
        let (item, mut requests) = connection.noting_requests(|connection| {
            connection.begin_snapshot()?;
            let item =
                catch_panic(|| (stream.read)(&mut RowSource::plain(connection), stream.requests));
            connection.roll_back(0);
            item
        });
        #[allow(
            clippy::mutable_key_type,
            reason = "a descriptor's slot is no part of the key"
        )]
        let mut seen = HashSet::default();
        requests.retain(|request| seen.insert(request.clone()));
        *self.last_run.lock() = Some((requests, stamp));
        Update {
            item,
            stamp,
            is_patch: false,
        }
    }
}
