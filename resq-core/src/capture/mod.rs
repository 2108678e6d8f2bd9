//! Turns the writer's hooks, and other connections' commits, into change sets on a feed.

mod feed;
mod other_writers;
mod previous_values;
mod recorder;
mod timeline;

pub(crate) use feed::{Detail, Feed, KeyColumns, Stamp, Watch};
pub(crate) use recorder::Recorder;
pub(crate) use timeline::{Cut, Moment, Snapshot, Timeline};
