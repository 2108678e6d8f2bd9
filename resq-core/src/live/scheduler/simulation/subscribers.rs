//! What subscribers do in the simulation, and the checks on all that they receive.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, Wake, Waker};

use super::*;
use crate::live::broadcast::Receiver;

/// What an item says, without the commit at which it was read.
type Said = Result<u8, ErrorKind>;

pub(super) struct Subscriber {
    stream: StreamId,
    receiver: Receiver,
    /// A call of `fresh` in progress, and the last commit that had returned before it.
    visitor: Option<(Receiver, usize)>,
    /// Whatever it gets next, in any way, must be of this commit or a later one.
    floor: usize,
    last: Option<Said>,
    is_woken: Arc<Flag>,
    /// What `latest` gave in its last frame, and whether `on_change` has asked for another.
    drawn: Option<Said>,
    needs_frame: Arc<Flag>,
    pub has_ended: bool,
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl World {
    /// Tells the driver of one more subscriber to a table's stream.
    fn announce(&mut self, table: usize) -> (StreamId, Receiver) {
        let (stream, subscriber) = self.registry.entry(table).or_insert_with(|| {
            let (id, broadcast) = (
                StreamId(self.shared.len() as u64),
                Broadcast::new::<Reading>(),
            );
            self.shared.insert(id, Shared { table, broadcast });
            (id, 0)
        });
        *subscriber += 1;
        self.messages.push_back(Event::Subscribed {
            stream: *stream,
            subscriber: *subscriber,
            min_interval: 60 * MS * (table as u32 % 2),
            can_reuse_result: table != 0,
        });
        (*stream, Receiver::new(*subscriber))
    }

    pub(super) fn subscribe(&mut self) {
        if matches!(self.phase, Phase::Closing(_)) {
            return;
        }
        let table = self.random.usize(..TABLES);
        let (stream, receiver) = self.announce(table);
        let needs_frame = Arc::new(Flag(false.into()));
        (self.shared[&stream].broadcast).listen(receiver.id, &needs_frame.clone().into());
        self.subscribers.push(Subscriber {
            stream,
            receiver,
            visitor: None,
            floor: self.returned,
            last: None,
            is_woken: Arc::new(Flag(true.into())),
            drawn: None,
            needs_frame,
            has_ended: false,
        });
    }

    pub(super) fn unsubscribe(&mut self, index: usize) {
        let gone = self.subscribers.swap_remove(index);
        let shared = &self.shared[&gone.stream];
        shared.broadcast.forget(gone.receiver.id);
        if self
            .subscribers
            .iter()
            .all(|other| other.stream != gone.stream)
        {
            self.registry.remove(&shared.table);
            self.messages.push_back(Event::Dropped(gone.stream));
        }
    }

    /// Calls `fresh`, or drops the call that is in progress.
    pub(super) fn toggle_fresh(&mut self, index: usize) {
        let shared = &self.shared[&self.subscribers[index].stream];
        if let Some((visitor, _)) = self.subscribers[index].visitor.take() {
            shared.broadcast.forget(visitor.id);
        } else if !matches!(self.phase, Phase::Closing(_)) {
            let (_, visitor) = self.announce(shared.table);
            self.subscribers[index].visitor = Some((visitor, self.returned));
        }
        self.subscribers[index].is_woken.wake_by_ref();
    }

    /// Polls only if it was woken, as an executor would. Returns whether it did.
    pub(super) fn receive(&mut self, index: usize) -> bool {
        let subscriber = &mut self.subscribers[index];
        if subscriber.has_ended || !subscriber.is_woken.0.swap(false, Relaxed) {
            return false;
        }
        let waker = Waker::from(subscriber.is_woken.clone());
        let receiver =
            (subscriber.visitor.as_mut()).map_or(&mut subscriber.receiver, |(visitor, _)| visitor);
        match receiver.poll(&self.shared[&subscriber.stream].broadcast, &waker) {
            Poll::Pending => {}
            Poll::Ready(None) => {
                assert!(
                    self.has_stopped,
                    "a stream ended before the database closed"
                );
                subscriber.has_ended = true;
            }
            Poll::Ready(Some(item)) => {
                if let Some((visitor, floor)) = subscriber.visitor.take() {
                    subscriber.receiver.skip_to(visitor);
                    (subscriber.floor, subscriber.last) = (subscriber.floor.max(floor), None);
                }
                let said = self.check_age(index, &item);
                let last = self.subscribers[index].last.replace(said);
                assert_ne!(last, Some(said), "an item was repeated");
                waker.wake();
            }
        }
        true
    }

    /// Takes `latest`, but only if `on_change` has asked for that.
    pub(super) fn draw_frame(&mut self, index: usize) {
        let subscriber = &self.subscribers[index];
        if subscriber.needs_frame.0.swap(false, Relaxed) {
            let item = self.shared[&subscriber.stream]
                .broadcast
                .latest(subscriber.receiver.id);
            let item = item.expect("`on_change` came before the first item");
            self.subscribers[index].drawn = Some(self.check_age(index, &item));
        }
    }

    /// An item may be older than the floor only if its table has not changed in between.
    fn check_age(&mut self, index: usize, item: &Item) -> Said {
        let subscriber = &mut self.subscribers[index];
        let table = self.shared[&subscriber.stream].table;
        let &Reading { value, commit } = match item {
            Ok(item) => item.downcast_ref().unwrap(),
            Err(error) if error.kind() == ErrorKind::Decode => {
                let mut since = self.commits[subscriber.floor..].iter();
                assert!(
                    since.any(|state| state[table] == UNREADABLE),
                    "an old error"
                );
                return Err(ErrorKind::Decode);
            }
            Err(error) => return Err(error.kind()),
        };
        let mut between = (commit..=subscriber.floor).map(|commit| self.commits[commit][table]);
        assert!(between.all(|later| later == value), "an item is too old");
        subscriber.floor = subscriber.floor.max(commit);
        Ok(value)
    }

    pub(super) fn expect_current(&mut self, index: usize) {
        self.draw_frame(index);
        let subscriber = &self.subscribers[index];
        let expected =
            match self.commits[self.commits.len() - 1][self.shared[&subscriber.stream].table] {
                UNREADABLE => Err(ErrorKind::Decode),
                value => Ok(value),
            };
        assert!(subscriber.visitor.is_none(), "`fresh` hangs");
        assert_eq!(subscriber.last, Some(expected), "a stream is stale");
        assert_eq!(subscriber.drawn, Some(expected), "a frame is stale");
    }
}
