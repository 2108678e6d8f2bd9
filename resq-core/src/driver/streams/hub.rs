//! The thread that decides which streams must run.
//!
//! Each pass takes its messages, then the changes published so far, and only then starts runs. A
//! stream is in the index before its first run begins, so a commit is either seen by a run or
//! matched against the stream in a later pass. No other thread touches this state.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::mailbox::Message;
use super::runner::{Runner, Surroundings};
use crate::capture::{Detail, Stamp, Watch};
use crate::connection::Connection;
use crate::connection::config::LONGEST_TIME;
use crate::deps::{ChangeSet, ReadSet, Request};
use crate::error::Result;
use crate::live::channel::{Channel, StreamId, SubscriberId};
use crate::live::index::Index;
use crate::sqlite::HeaderSample;

/// While commits keep coming that concern no stream, the hub rests for longer and longer between
/// passes, up to this, and so leaves the cores to the writer.
const LONGEST_REST: Duration = Duration::from_millis(2);
const REST_STEP: Duration = Duration::from_micros(250);

pub(super) struct Hub {
    around: Arc<Surroundings>,
    runner: Runner,
    index: Index,
    /// Held while there are streams.
    watch: Option<Watch>,
    /// Without it, every commit runs every stream on the pool: slower, but as fresh.
    connection: Option<Connection>,
    /// From before the connection last looked at the schema.
    schema_stamp: Stamp,
    next_poll: Instant,
    /// The feed's progress at the last poll that found the writer busy.
    checks_when_busy: Option<u64>,
    /// The state of the headers for which every stream was run without asking the writer.
    assumed_changed: Option<HeaderSample>,
    rest: Duration,
    is_closing: bool,
}

impl Hub {
    pub(super) fn start(around: &Arc<Surroundings>) -> Result<JoinHandle<()>> {
        let hub = Self {
            runner: Runner::new(around),
            around: Arc::clone(around),
            index: Index::default(),
            watch: None,
            connection: None,
            schema_stamp: Stamp::default(),
            next_poll: Instant::now(),
            checks_when_busy: None,
            assumed_changed: None,
            rest: Duration::ZERO,
            is_closing: false,
        };
        crate::driver::thread::spawn("resq-streams", move || hub.run())
    }

    fn run(mut self) {
        self.around.mailbox.listen();
        self.around.feed.listen();
        loop {
            self.pass();
            if self.runner.has_work_now() || !self.around.mailbox.is_empty() {
                continue;
            }
            if self.is_closing && !self.runner.is_waiting_for_pool() {
                return;
            }
            std::thread::sleep(self.rest.saturating_sub(REST_STEP));
            if self.runner.is_empty() {
                std::thread::park();
            } else {
                let wake_at = self
                    .runner
                    .next_due()
                    .map_or(self.next_poll, |due| due.min(self.next_poll));
                std::thread::park_timeout(wake_at.saturating_duration_since(Instant::now()));
            }
        }
    }

    fn pass(&mut self) {
        let newcomers = self.read_messages();
        if self.runner.is_empty() {
            self.watch = None;
        } else {
            self.poll_other_writers();
        }
        let is_complete = !newcomers.is_empty() && self.catch_up_with_other_writers();

        let changes = self.around.feed.take();
        let concerns_a_stream = self.mark_affected(&changes);
        let was_idle = !changes.is_empty() && !concerns_a_stream && newcomers.is_empty();
        self.rest = if was_idle {
            LONGEST_REST.min(self.rest + REST_STEP)
        } else {
            Duration::ZERO
        };

        for (id, subscriber) in newcomers {
            self.runner.welcome(id, subscriber, is_complete);
        }
        if let Some(columns) = self.index.new_key_columns() {
            self.around.feed.set_key_columns(columns);
        }
        self.runner
            .run_due(self.connection.as_mut(), self.is_closing);
    }

    /// Returns the new subscribers.
    fn read_messages(&mut self) -> Vec<(StreamId, SubscriberId)> {
        let mut newcomers = Vec::new();
        for message in self.around.mailbox.take() {
            match message {
                Message::Subscribed(channel, subscriber) => {
                    if newcomers.is_empty() {
                        self.prepare_to_register();
                    }
                    newcomers.push((channel.id, subscriber));
                    if !self.runner.contains(channel.id) {
                        register(
                            &channel,
                            &mut self.index,
                            self.connection.as_mut(),
                            self.schema_stamp,
                        );
                        self.runner.insert(channel);
                    }
                }
                Message::Dropped(id) => {
                    if let Some(channel) = self.runner.remove(id) {
                        unregister(&channel, &mut self.index);
                    }
                }
                Message::Ran(run) => self.runner.finish_pooled(&run),
                Message::PoolClosed => self.runner.recall_pooled(),
                Message::Close => (self.is_closing, self.next_poll) = (true, Instant::now()),
            }
        }
        newcomers
    }

    /// The watch starts before the schema is read, so that any later DDL is published.
    fn prepare_to_register(&mut self) {
        let Surroundings {
            feed,
            config,
            counters,
            ..
        } = &*self.around;
        self.watch.get_or_insert_with(|| feed.watch(Detail::Rows));
        feed.map_headers(config);
        self.schema_stamp = feed.stamp();
        match &mut self.connection {
            Some(connection) => _ = connection.refresh_dependencies(),
            none => *none = Connection::reader(config, counters).ok(),
        }
    }

    /// Returns whether every commit so far has now been published.
    fn catch_up_with_other_writers(&self) -> bool {
        let Surroundings { feed, pool, .. } = &*self.around;
        feed.is_complete() || pool.with_free_writer(Connection::check_other_writers)
    }

    fn poll_other_writers(&mut self) {
        let now = Instant::now();
        if now < self.next_poll {
            return;
        }
        // The poll that closing calls for is the last, or other writers could keep the hub going.
        let interval = if self.is_closing {
            LONGEST_TIME
        } else {
            self.around.config.poll_interval
        };
        self.next_poll = now + interval;
        if self.catch_up_with_other_writers() {
            self.checks_when_busy = None;
            return;
        }
        // A busy writer checks after its commit. If it stays busy, assume the worst, once.
        let (headers, checks) = self.around.feed.progress();
        let is_stuck = self.checks_when_busy.replace(checks) == Some(checks) || self.is_closing;
        let is_news = headers.is_none() || headers != self.assumed_changed;
        if is_stuck && is_news {
            self.assumed_changed = headers;
            self.mark_affected(&ChangeSet::everything());
        }
    }

    /// Returns whether any stream is affected.
    fn mark_affected(&mut self, changes: &ChangeSet) -> bool {
        if changes.is_empty() || self.runner.is_empty() {
            return false;
        }
        let affected = if changes.everything {
            self.register_again()
        } else {
            let (affected, spared) = self.index.affected(changes, self.connection.as_mut());
            self.around.counters.stream_skips.add(spared as u64);
            affected
        };
        affected.iter().for_each(|&id| self.runner.mark_stale(id));
        !affected.is_empty()
    }

    /// The schema may have changed, and with it what streams read. Returns them all.
    fn register_again(&mut self) -> Vec<StreamId> {
        self.prepare_to_register();
        let register = |channel: &Arc<Channel>| {
            register(
                channel,
                &mut self.index,
                self.connection.as_mut(),
                self.schema_stamp,
            );
            channel.id
        };
        self.runner.channels().map(register).collect()
    }
}

fn register(
    channel: &Channel,
    index: &mut Index,
    mut connection: Option<&mut Connection>,
    stamp: Stamp,
) {
    let read_set = |request: &Request| match &mut connection {
        Some(connection) => connection.read_set(&request.source),
        None => ReadSet::unknown(),
    };
    let reads: Box<[_]> = channel.requests.iter().map(read_set).collect();
    let known = channel.reads();
    if !reads
        .iter()
        .map(Arc::as_ptr)
        .eq(known.iter().map(Arc::as_ptr))
    {
        unregister(channel, index);
        for (request, reads) in channel.requests.iter().zip(&reads) {
            index.insert(channel.id, request, reads);
        }
    }
    channel.set_reads(reads, stamp);
}

fn unregister(channel: &Channel, index: &mut Index) {
    for (request, reads) in channel.requests.iter().zip(&channel.reads()) {
        index.remove(channel.id, request, reads);
    }
}
