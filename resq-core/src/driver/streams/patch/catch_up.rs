//! One patch: from changed rows to roots, and from roots to the rows and groups that are held.

use std::sync::Arc;

use resq_base::patch::Collation;
use smallvec::SmallVec;

use super::held::{Bindings, Held, feed, owned_entry, to_value};
use super::keys::Keys;
use super::program::{Fold, Input, Method, Reach, Reread};
use super::{Attempt, Refusal, refuse};
use crate::connection::Connection;
use crate::deps::{ChangeSet, Source, TableId};
use crate::live::patch::{Entry, GroupRef, Key};
use crate::sqlite::{Argument, ValueRef};

/// What a changed row costs a patch, in SQLite's instructions. Most of it goes to reading pages.
const STEPS_PER_ROW: u64 = 200;

/// The commits that a patch applies.
pub(super) struct Commits<'a> {
    pub changes: &'a [Arc<ChangeSet>],
    /// The state that the held result came from, if it could be kept.
    pub before: Option<&'a mut Connection>,
    pub after: &'a mut Connection,
    /// Whether to patch even where running again would be cheaper.
    pub is_forced: bool,
}

impl Commits<'_> {
    fn before(&mut self) -> Attempt<&mut Connection> {
        (self.before.as_deref_mut())
            .map_or_else(|| refuse("the state before a commit could not be kept"), Ok)
    }

    /// Adds the rows that `source` gives before and after to `found`.
    fn on_both(
        &mut self,
        source: &Source,
        arguments: &[Argument],
        width: usize,
        found: &mut Keys,
    ) -> Attempt<()> {
        let mut collect = |connection: &mut Connection| {
            connection.step_through(source, arguments, |statement| {
                while statement.step()? {
                    let values = (0..width).map(|index| to_value(statement.cell(index)));
                    found.push(values.collect::<Attempt<_>>()?);
                }
                Attempt::Ok(())
            })
        };
        collect(self.before()?)?;
        collect(self.after)
    }

    /// The groups that the rows with these keys were in or are in, where `source` gives their keys.
    fn groups_of(
        &mut self,
        source: &Source,
        arguments: &mut Bindings,
        keys: &Keys,
        collations: &[Collation],
    ) -> Attempt<Keys> {
        let mut groups = Keys::default();
        keys.bind(arguments, |arguments| {
            self.on_both(source, arguments, collations.len(), &mut groups)
        })?;
        Ok(groups.without_repeats(collations))
    }
}

impl Held {
    /// Returns whether the rows that the stream shows may have changed. After a refusal the held
    /// result is of no more use.
    pub(super) fn catch_up(&mut self, commits: &mut Commits<'_>) -> Attempt<bool> {
        let program = Arc::clone(&self.program);
        let changed = self.changed_keys(commits)?;
        let (mut first_change, mut rows) = (usize::MAX, Vec::new());
        for (index, part) in program.parts.iter().enumerate() {
            let roots = (part.inputs.iter()).map(|input| self.roots(input, &changed, commits));
            let mut roots: SmallVec<[_; 1]> = roots.collect::<Attempt<_>>()?;
            if roots.iter().all(|roots| roots.is_empty()) {
                continue;
            }
            let owners = match &part.method {
                Method::Reread(reread) => {
                    self.reread(index, reread, roots.remove(0), commits, &mut rows)?
                }
                Method::Fold(fold) => self.fold(index, fold, &roots, commits, &mut rows)?,
            };
            first_change = first_change.min(self.list.remove(index, &owners).unwrap_or(usize::MAX));
        }
        first_change =
            first_change.min(self.list.insert(rows, &program.order).unwrap_or(usize::MAX));
        self.arguments.clear();
        if !self.list.covers(self.window.end) {
            return refuse(if program.has_open_ties {
                "its spare rows ran out, or a changed row tied with another"
            } else {
                "its spare rows ran out"
            });
        }
        self.check_size()?;
        Ok(first_change < self.window.end)
    }

    /// The keys of the changed rows, for each table whose change can matter.
    fn changed_keys(&self, commits: &Commits<'_>) -> Attempt<Vec<(TableId, Keys)>> {
        let mut changed = Vec::new();
        for (table, columns) in &self.program.reads {
            let mut keys = Keys::default();
            let changes = commits.changes.iter().flat_map(|set| &set.tables);
            for change in changes
                .filter(|change| change.table.id == *table && change.columns.overlaps(*columns))
            {
                let Some(rows) = &change.rows else {
                    return refuse(
                        "a commit changed too many rows, or did not tell which, as when it changes a rowid or deletes with no WHERE",
                    );
                };
                keys.add_changed(rows);
            }
            if keys.is_empty() {
                continue;
            }
            self.check_worth(keys.len(), commits)?;
            let inputs = self.program.parts.iter().flat_map(|part| &part.inputs);
            if !inputs
                .flat_map(|input| &input.reaches)
                .any(|(reached, _)| reached == table)
            {
                return refuse("a table has changed that its plan does not follow");
            }
            changed.push((table.clone(), keys));
        }
        Ok(changed)
    }

    fn check_worth(&self, rows: usize, commits: &Commits<'_>) -> Attempt<()> {
        if !commits.is_forced && rows as u64 * STEPS_PER_ROW > self.cost {
            return refuse("so much has changed that running it again is cheaper");
        }
        Ok(())
    }

    /// The roots whose rows may differ between the two snapshots.
    fn roots(
        &mut self,
        input: &Input,
        changed: &[(TableId, Keys)],
        commits: &mut Commits<'_>,
    ) -> Attempt<Keys> {
        let (mut roots, key_width) = (Keys::default(), input.collations.len());
        for (table, reach) in &input.reaches {
            let Some((_, keys)) = changed.iter().find(|(changed, _)| changed == table) else {
                continue;
            };
            match reach {
                Reach::Root => roots.add(keys),
                Reach::Query(source) => keys.bind(&mut self.arguments, |arguments| {
                    commits.on_both(source, arguments, key_width, &mut roots)
                })?,
                Reach::ThroughGroups {
                    groups,
                    width,
                    roots: source,
                } => {
                    let collations = vec![Collation::Binary; *width];
                    let groups =
                        commits.groups_of(groups, &mut self.arguments, keys, &collations)?;
                    for group in groups.tuples() {
                        let arguments = self.arguments.with(group.into_iter().map(Argument::One));
                        commits.on_both(source, arguments, key_width, &mut roots)?;
                    }
                }
                Reach::Missing(reason) => return refuse(reason.clone()),
            }
        }
        if roots.has_null() {
            return refuse(
                "a changed row has NULL in the set of an IN, or as the key of a subquery's group",
            );
        }
        let roots = roots.without_repeats(&input.collations);
        self.check_worth(roots.len(), commits).map(|()| roots)
    }

    /// Reads the new rows of `roots`, or of their groups. Returns the owners whose rows they replace.
    fn reread(
        &mut self,
        part: usize,
        reread: &Reread,
        roots: Keys,
        commits: &mut Commits<'_>,
        rows: &mut Vec<Entry>,
    ) -> Attempt<Vec<Key>> {
        let program = &self.program;
        let mut read = |connection: &mut Connection, arguments: &[Argument]| {
            connection.step_through(&reread.of_owners, arguments, |statement| {
                while statement.step()? {
                    let doubt = || statement.cell(program.parts[part].width);
                    if reread.has_doubt && doubt() == ValueRef::Integer(1) {
                        return refuse(
                            "a sum of integers could overflow, or has other values in it",
                        );
                    }
                    rows.push(owned_entry(statement, program, part, reread)?);
                }
                Attempt::Ok(())
            })
        };
        let collations = Vec::from_iter(reread.owner.iter().map(|key| key.1));
        let Some(groups_of_roots) = &reread.groups_of_roots else {
            roots.bind(&mut self.arguments, |arguments| {
                read(commits.after, arguments)
            })?;
            return Ok(roots.owners(&collations));
        };
        let groups =
            commits.groups_of(groups_of_roots, &mut self.arguments, &roots, &collations)?;
        let is_whole_query = collations.is_empty() && program.parts.len() == 1;
        if is_whole_query && !groups.is_empty() && !commits.is_forced {
            return refuse("a row of its only group has changed");
        }
        for group in groups.tuples() {
            read(
                commits.after,
                self.arguments.with(group.into_iter().map(Argument::One)),
            )?;
        }
        Ok(groups.owners(&collations))
    }

    /// Moves the rows of `roots` from their old groups to their new ones. Returns those groups.
    fn fold(
        &mut self,
        part: usize,
        fold: &Fold,
        roots: &[Keys],
        commits: &mut Commits<'_>,
        rows: &mut Vec<Entry>,
    ) -> Attempt<Vec<Key>> {
        let mut groups = self.groups[part]
            .take()
            .expect("a part that folds has groups");
        for sign in [1, -1] {
            let connection = if sign == 1 {
                &mut *commits.after
            } else {
                commits.before()?
            };
            for (feeds, roots) in fold.feeds.iter().zip(roots) {
                roots.bind(&mut self.arguments, |arguments| {
                    feed(connection, &feeds.of_roots, arguments, &mut groups, sign)
                })?;
            }
        }
        for keys in groups.empty_lost() {
            let keys = (0..fold.collations.len())
                .map(|index| to_value(keys.cell(index)).map(Argument::One));
            let arguments = self.arguments.with(keys.collect::<Attempt<Vec<_>>>()?);
            for feeds in &fold.feeds {
                let source = feeds
                    .of_group
                    .as_ref()
                    .map_err(|reason| Refusal::Because(reason.clone().into()))?;
                feed(commits.after, source, arguments, &mut groups, 1)?;
            }
        }
        let mut owners = Vec::from_iter(groups.changed().map(GroupRef::key));
        owners.sort_unstable();
        groups.settle();
        for group in owners.iter().filter_map(|owner| groups.get(owner)) {
            rows.extend(self.group_row(commits.after, part, fold, group)?);
        }
        self.groups[part] = Some(groups);
        Ok(owners)
    }
}
