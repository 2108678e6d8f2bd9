//! How other threads reach the hub. It sleeps by parking, so that the feed can wake it too.

use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::live::channel::{Channel, RunEnd, StreamId, SubscriberId};

pub(super) enum Message {
    Subscribed(Arc<Channel>, SubscriberId),
    Dropped(StreamId),
    Ran(Run),
    /// The pool takes no more jobs, and is finishing those it has.
    PoolClosed,
    Close,
}

pub(super) struct Run {
    pub id: StreamId,
    pub end: RunEnd,
    pub started: Instant,
    pub elapsed: Duration,
}

#[derive(Default)]
pub(super) struct Mailbox {
    messages: Mutex<Vec<Message>>,
    listener: OnceLock<Thread>,
}

impl Mailbox {
    pub(super) fn listen(&self) {
        self.listener.get_or_init(std::thread::current);
    }

    pub(super) fn post(&self, message: Message) {
        self.messages.lock().push(message);
        self.listener.get().inspect(|listener| listener.unpark());
    }

    pub(super) fn take(&self) -> Vec<Message> {
        std::mem::take(&mut self.messages.lock())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.messages.lock().is_empty()
    }
}
