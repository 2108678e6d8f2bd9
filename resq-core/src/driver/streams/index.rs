//! Finds the streams that a change can affect, without looking at the others.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::capture::KeyColumns;
use crate::connection::Connection;
use crate::deps::{
    ChangeSet, ColumnSet, Key, ReadSet, Request, Route, Source, Start, TableChange, TableId,
};
use crate::live::protocol::StreamId;
use crate::row::Row;
use crate::value::{Arguments, Value};

/// A step that leads to more values than this wakes the whole group.
const MOST_VALUES: usize = 16_384;
/// Finding the keys is given up when it takes longer than running the group's streams might.
const SEARCH_TIME: Duration = Duration::from_millis(100);
const SEARCH_TIME_PER_STREAM: Duration = Duration::from_micros(50);
/// A join with no index is followed only while a scan of its table costs less than that, since
/// every other stream waits for it.
const SCANNED_ROWS: usize = 1000;
const SCANNED_ROWS_PER_STREAM: usize = 300;

#[derive(Default)]
pub(crate) struct Index {
    tables: HashMap<TableId, Vec<Group>>,
    on_every_commit: BTreeSet<StreamId>,
    /// The streams that hold one of SQLite's errors, which any row may have caused.
    failed: HashMap<TableId, BTreeSet<StreamId>>,
    have_routes_changed: bool,
}

/// The streams that watch one table in the same way.
struct Group {
    columns: ColumnSet,
    is_planned: bool,
    route: Option<Arc<Route>>,
    /// Without a route, all keys are the default.
    members: BTreeSet<(Key, StreamId)>,
    streams: usize,
}

impl Index {
    pub(crate) fn insert(&mut self, id: StreamId, request: &Request, reads: &ReadSet) {
        if reads.follows_every_commit {
            self.on_every_commit.insert(id);
        }
        self.edit_groups(request, reads, |group, keys| {
            group.members.extend(keys.into_iter().map(|key| (key, id)));
            group.streams += 1;
        });
    }

    /// Takes the same arguments as `insert` did.
    pub(crate) fn remove(&mut self, id: StreamId, request: &Request, reads: &ReadSet) {
        self.on_every_commit.remove(&id);
        self.set_failed(id, reads, false);
        self.edit_groups(request, reads, |group, keys| {
            keys.into_iter()
                .for_each(|key| _ = group.members.remove(&(key, id)));
            group.streams -= 1;
        });
    }

    /// While it has failed, a stream runs for any change to its tables.
    pub(crate) fn set_failed(&mut self, id: StreamId, reads: &ReadSet, has_failed: bool) {
        for table in reads.tables.iter().map(|read| &read.table.id) {
            if has_failed {
                self.failed.entry(table.clone()).or_default().insert(id);
            } else if let Some(failed) = self.failed.get_mut(table) {
                failed.remove(&id);
            }
        }
    }

    fn edit_groups(
        &mut self,
        request: &Request,
        reads: &ReadSet,
        edit: impl Fn(&mut Group, Vec<Key>),
    ) {
        let places = reads
            .tables
            .iter()
            .flat_map(|read| match read.keys(request) {
                Some(routes) => {
                    Vec::from_iter(routes.into_iter().map(|(r, keys)| (read, Some(r), keys)))
                }
                None => vec![(read, None, vec![Key::default()])],
            });
        for (read, route, keys) in places {
            let groups = self.tables.entry(read.table.id.clone()).or_default();
            let known = groups.iter().position(|group| {
                group.is_planned == reads.is_planned && group.is(read.columns, route)
            });
            let position = known.unwrap_or_else(|| {
                groups.push(Group {
                    columns: read.columns,
                    is_planned: reads.is_planned,
                    route: route.cloned(),
                    members: BTreeSet::new(),
                    streams: 0,
                });
                groups.len() - 1
            });
            edit(&mut groups[position], keys);
            let is_empty = groups[position].streams == 0;
            if is_empty {
                groups.swap_remove(position);
            }
            if groups.is_empty() {
                self.tables.remove(&read.table.id);
            }
            self.have_routes_changed |= known.is_none() || is_empty;
        }
    }

    /// The tables whose changed rows are worth knowing, with the columns whose old values the
    /// writer must keep. `None` if they are the same as at the last call.
    pub(crate) fn new_key_columns(&mut self) -> Option<KeyColumns> {
        let of_table = |(table, groups): (&TableId, &Vec<Group>)| {
            let routes = groups.iter().filter_map(|group| group.route.as_deref());
            let columns: Vec<_> = routes
                .filter(|route| matches!(route.start, Start::Stored(..)))
                .map(|route| route.column_name)
                .collect();
            (groups.iter().any(|group| group.is_planned)).then(|| (table.clone(), columns))
        };
        std::mem::take(&mut self.have_routes_changed)
            .then(|| self.tables.iter().filter_map(of_table).collect())
    }

    /// The streams to run again, some more than once, and how many were spared.
    pub(crate) fn affected(
        &self,
        changes: &ChangeSet,
        mut connection: Option<&mut Connection>,
    ) -> (Vec<StreamId>, usize) {
        let mut affected: Vec<_> = self.on_every_commit.iter().copied().collect();
        let mut spared = 0;
        for change in &changes.tables {
            affected.extend(self.failed.get(&change.table.id).into_iter().flatten());
            for group in self.tables.get(&change.table.id).into_iter().flatten() {
                let before = affected.len();
                if group.columns.overlaps(change.columns) {
                    match connection
                        .as_deref_mut()
                        .and_then(|connection| group.keys_reached(change, connection))
                    {
                        Some(keys) => {
                            affected.extend(keys.into_iter().flat_map(|key| group.waiting_on(key)))
                        }
                        None => affected.extend(group.members.iter().map(|(_, id)| id)),
                    }
                }
                spared += group.streams.saturating_sub(affected.len() - before);
            }
        }
        (affected, spared)
    }
}

impl Group {
    fn is(&self, columns: ColumnSet, route: Option<&Arc<Route>>) -> bool {
        self.columns == columns
            && match (&self.route, route) {
                (Some(own), Some(other)) => own.is_same(other),
                (own, other) => own.is_none() && other.is_none(),
            }
    }

    fn waiting_on(&self, key: Key) -> impl Iterator<Item = StreamId> {
        self.members
            .range((key, StreamId(0))..=(key, StreamId(u64::MAX)))
            .map(|(_, id)| *id)
    }

    /// The keys that the changed rows led to before, or lead to now. `None` if that is not known.
    ///
    /// The lookups may see later commits. That loses nothing: a commit that moves a row off a path
    /// brings that row's old value along, and the rest of the path leads from there.
    fn keys_reached(
        &self,
        change: &TableChange,
        connection: &mut Connection,
    ) -> Option<BTreeSet<Key>> {
        let (route, rows) = (self.route.as_ref()?, change.rows.as_ref()?);
        let patience = SEARCH_TIME + SEARCH_TIME_PER_STREAM * u32::try_from(self.streams).ok()?;
        let deadline = Instant::now() + patience;
        let mut ask = |query: &Source, arguments| ask(query, arguments, deadline, connection);
        let rowids = || rows.rowids.iter().copied().map(Value::Integer).collect();
        let mut values = match route.start {
            Start::Rowid => rowids(),
            Start::KeyPart(part) => {
                (rows.keys.iter().map(|key| key.get(part).cloned())).collect::<Option<_>>()?
            }
            Start::Stored(position, _) if rows.overwritten.overlaps(ColumnSet::of(position)) => {
                return None;
            }
            Start::Stored(position, ref query) => {
                let previous = rows.previous.iter().filter(|(own, _)| *own == position);
                let mut values = Vec::from_iter(previous.map(|(_, value)| value.clone()));
                if !rows.rowids.is_empty() {
                    values.extend(ask(query, Arguments::of_list(rowids()))?);
                }
                for key in &rows.keys {
                    values.extend(ask(query, Arguments::of_values(key))?);
                }
                values
            }
        };
        let most_rows =
            i64::try_from(SCANNED_ROWS + SCANNED_ROWS_PER_STREAM * self.streams).ok()?;
        for step in &route.steps {
            if let Some(exceeds) = &step.exceeds {
                ask(exceeds, Arguments::of_values(&[Value::Integer(most_rows)]))
                    .filter(Vec::is_empty)?;
            }
            values = ask(&step.query, Arguments::of_list(values))?;
        }
        Some(values.iter().map(|value| route.key(value)).collect())
    }
}

/// The values that `query` gives; `None` if it fails, gives too many or passes the deadline.
fn ask(
    query: &Source,
    arguments: Arguments,
    deadline: Instant,
    connection: &mut Connection,
) -> Option<Vec<Value>> {
    let request = Request {
        source: query.clone(),
        arguments,
    };
    let read = |connection: &mut Connection| {
        connection.fetch(&request, |cursor| Value::read_rows(cursor, MOST_VALUES))
    };
    connection
        .with_deadline(Some(deadline), read)
        .ok()
        .filter(|next| next.len() < MOST_VALUES)
}
