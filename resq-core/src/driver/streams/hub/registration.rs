//! Keeps the hub's index in step with what each stream reads.

use std::sync::Arc;

use foldhash::HashSet;

use super::Hub;
use crate::capture::Detail;
use crate::connection::Connection;
use crate::deps::{ReadSet, Request};
use crate::driver::streams::{Services, SharedStream};
use crate::live::protocol::StreamId;

impl Hub {
    /// The watch starts before the schema is read, so that any later DDL is published.
    pub(super) fn prepare_to_register(&mut self) {
        let Services {
            feed,
            config,
            counters,
            ..
        } = &*self.services;
        self.watch.get_or_insert_with(|| feed.watch(Detail::Rows));
        feed.map_headers(config);
        self.schema_stamp = feed.stamp();
        match &mut self.connection {
            Some(connection) => _ = connection.refresh_dependencies(),
            none => *none = Connection::reader(config, counters).ok(),
        }
    }

    /// Finds out what a stream reads, and files it in the index under that.
    pub(super) fn register(&mut self, stream: &SharedStream) {
        self.register_requests(stream, &stream.watched().0);
    }

    fn register_requests(&mut self, stream: &SharedStream, requests: &[Request]) {
        let read_set = |request: &Request| match &mut self.connection {
            Some(connection) => connection.read_set(&request.source),
            None => ReadSet::unknown(),
        };
        let reads: Box<[_]> = requests.iter().map(read_set).collect();
        if !(reads.iter().map(Arc::as_ptr)).eq(stream.reads().iter().map(Arc::as_ptr)) {
            self.unregister(stream, requests);
            for (request, reads) in requests.iter().zip(&reads) {
                self.index.insert(stream.id, request, reads);
            }
        }
        stream.set_reads(reads, self.schema_stamp);
    }

    fn unregister(&mut self, stream: &SharedStream, requests: &[Request]) {
        for (request, reads) in requests.iter().zip(&stream.reads()) {
            self.index.remove(stream.id, request, reads);
        }
    }

    pub(super) fn remove(&mut self, id: StreamId) {
        if let Some(stream) = self.streams.remove(&id) {
            self.unregister(&stream, &stream.watched().0);
            self.services.maintainer.history.forget(id);
        }
    }

    /// A row that is in no result can still make a query fail, as malformed JSON does. So the row
    /// filters of a stream count only while it holds no such error.
    /// Returns whether a commit during the run may have been filtered out.
    pub(super) fn note_failure(&mut self, id: StreamId) -> bool {
        let Some(stream) = self.streams.get(&id) else {
            return false;
        };
        let (failed_at, reads) = (stream.broadcast.failed_at(), stream.reads());
        reads
            .iter()
            .for_each(|reads| self.index.set_failed(id, reads, failed_at.is_some()));
        failed_at.is_some_and(|stamp| {
            reads
                .iter()
                .any(|reads| !self.services.feed.is_untouched(reads, stamp))
        })
    }

    /// Files a closure's stream under what its last run read. Returns whether a commit during that
    /// run may have touched something that the index did not know of yet.
    pub(super) fn follow_closure(&mut self, id: StreamId) -> bool {
        let Some(stream) = self
            .streams
            .get(&id)
            .filter(|stream| stream.closure.is_some())
            .cloned()
        else {
            return false;
        };
        let closure = stream
            .closure
            .as_ref()
            .expect("only such a stream gets here");
        let mut watched = closure.watched.lock();
        let Some((requests, stamp)) = closure
            .last_run
            .lock()
            .take()
            .filter(|(requests, _)| *requests != *watched)
        else {
            return false;
        };
        self.unregister(&stream, &watched);
        stream.set_reads(Box::default(), self.schema_stamp);
        self.register_requests(&stream, &requests);
        #[allow(
            clippy::mutable_key_type,
            reason = "a descriptor's slot is no part of the key"
        )]
        let known: HashSet<_> = std::mem::replace(&mut *watched, requests)
            .into_iter()
            .collect();
        let feed = &self.services.feed;
        (watched.iter().zip(&stream.reads())).any(|(request, reads)| {
            let is_untouched = feed.is_untouched(reads, stamp)
                && !(reads.follows_every_commit && feed.has_published_since(stamp));
            !is_untouched && !known.contains(request)
        })
    }
}
