//! Compares a database's history with a program's migrations.

use rusqlite::Connection;

use super::history::{self, Entry, History, Origin};
use super::{Migration, MigrationError, Policy, Result, adopt, other_tools};

/// How much of a checksum a message shows, and a [`Policy`] must repeat.
const SHORT_CHECKSUM: usize = 12;

/// What stands between a database and the last migration that it is to have.
#[derive(Default)]
pub struct Plan<'a> {
    /// Every migration that the program has or the database has had, in order.
    pub standings: Vec<Standing>,
    /// Those to apply, in order.
    pub pending: Vec<&'a Migration>,
    /// Those to record without running them.
    pub(super) adopted: Vec<(&'a Migration, Origin)>,
    /// The differences that the policy does not accept.
    refusals: Vec<MigrationError>,
}

/// Where one migration stands in one database.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    /// Its number.
    pub version: i64,
    /// The name of its file, or else the name in the history.
    pub name: String,
    /// Whether the database has had it.
    pub state: State,
    /// The tool or setting that says that it was applied, if resq has yet to record that.
    pub adopted_from: Option<&'static str>,
}

/// Whether a database has had a migration.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// It has had this text, or one that the policy accepts.
    Applied,
    /// It has had another text.
    Edited,
    /// It has not.
    Pending,
    /// It has not, but it has had a later one.
    OutOfOrder,
    /// It has, and the program lacks the file.
    Unknown,
}

impl<'a> Plan<'a> {
    /// Reads the database, and fails unless `policy` accepts its history.
    pub fn read(on: &Connection, migrations: &'a [Migration], policy: &Policy) -> Result<Self> {
        let plan = Self::survey(on, migrations, policy)?;
        plan.refusal().map_or(Ok(plan), Err)
    }

    /// Like [`Self::read`], but leaves a history that differs to [`Self::refusal`].
    pub fn survey(on: &Connection, migrations: &'a [Migration], policy: &Policy) -> Result<Self> {
        count_up_to(migrations, policy.baseline, "the baseline")?;
        let wanted = count_up_to(migrations, policy.up_to, "the version to stop at")?;
        // One snapshot, or another process's first migration could pass for a foreign schema.
        let _snapshot = on.unchecked_transaction()?;
        let (mut history, origins) = history::read(on)?;
        let has_baseline = policy.baseline.is_some();
        other_tools::add_entries(on, migrations, &mut history, &origins, has_baseline)?;
        let mut plan = Self::default();
        if history.is_empty() {
            plan.start_history(on, migrations, policy)?;
        } else {
            plan.continue_history(&history, migrations, policy);
        }
        if let Some(wanted) = wanted {
            plan.stop_before(&migrations[wanted..]);
        }
        Ok(plan)
    }

    /// Every difference that stops the migrations, so that mending one does not bring up the next.
    pub fn refusal(&self) -> Option<MigrationError> {
        let (first, others) = self.refusals.split_first()?;
        Some(others.iter().fold(first.clone(), MigrationError::and))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.adopted.is_empty() && self.pending.is_empty()
    }

    fn start_history(
        &mut self,
        connection: &Connection,
        migrations: &'a [Migration],
        policy: &Policy,
    ) -> Result<()> {
        let (count, origin) = adopt::already_applied(connection, migrations, policy)?;
        for migration in &migrations[..count] {
            self.add(migration, State::Applied, Some(origin));
        }
        for migration in &migrations[count..] {
            self.add(migration, State::Pending, None);
        }
        Ok(())
    }

    fn continue_history(&mut self, history: &History, all: &'a [Migration], policy: &Policy) {
        let file_of = |version: i64| all.iter().find(|known| known.version == version);
        let rank = |version: i64| file_of(version).map_or((version, 0), Migration::rank);
        let unknown: Vec<_> = (history.iter().filter(|(v, _)| file_of(**v).is_none())).collect();
        if let Some((version, entry)) = unknown.first().filter(|_| !policy.allow_unknown) {
            let is_newest = all.iter().all(|known| known.version < **version);
            self.refusals.push(lacking(entry, is_newest, policy));
        }
        let last = (history
            .iter()
            .map(|(version, entry)| (rank(*version), entry)))
        .max_by_key(|(rank, _)| *rank);
        let mut is_order_settled = policy.allow_out_of_order;
        for migration in all {
            if let Some(entry) = history.get(&migration.version) {
                let refusal = edited(entry, migration, policy);
                let state = refusal.as_ref().map_or(State::Applied, |_| State::Edited);
                self.add(migration, state, entry.only_in.map(Origin::Tool));
                self.refusals.extend(refusal);
            } else if let Some((_, later)) = last.filter(|(last, _)| *last > migration.rank())
                && !migration.is_unordered()
            {
                self.add(migration, State::OutOfOrder, None);
                if !std::mem::replace(&mut is_order_settled, true) {
                    self.refusals.push(out_of_order(migration, later, policy));
                }
            } else {
                self.add(migration, State::Pending, None);
            }
        }
        self.standings
            .extend(unknown.into_iter().map(|(version, entry)| Standing {
                version: *version,
                name: entry.name.clone(),
                state: State::Unknown,
                adopted_from: None,
            }));
        self.standings.sort_by_cached_key(|row| rank(row.version));
    }

    fn add(&mut self, migration: &'a Migration, state: State, adopted_from: Option<Origin>) {
        if matches!(state, State::Pending | State::OutOfOrder) {
            self.pending.push(migration);
        }
        self.adopted
            .extend(adopted_from.map(|origin| (migration, origin)));
        self.standings.push(Standing {
            version: migration.version,
            name: migration.file_name.clone(),
            state,
            adopted_from: adopted_from.map(Origin::name),
        });
    }

    fn stop_before(&mut self, later: &[Migration]) {
        let is_pending = |migration: &Migration| {
            (self.pending.iter()).any(|pending| pending.version == migration.version)
        };
        if let Some(applied) = later.iter().find(|migration| !is_pending(migration)) {
            let message = "the database has had this migration, which comes after the version to \
                           stop at, and migrations cannot be undone";
            self.refusals
                .push(MigrationError::new(message).in_file(&applied.file_name));
        }
        self.pending
            .retain(|pending| later.iter().all(|other| other.version != pending.version));
    }
}

/// How many of `migrations` come no later than `version`, which is `role` in an error.
pub(super) fn count_up_to(
    migrations: &[Migration],
    version: Option<i64>,
    role: &str,
) -> Result<Option<usize>> {
    let Some(version) = version else {
        return Ok(None);
    };
    match migrations.iter().position(|known| known.version == version) {
        Some(position) => Ok(Some(position + 1)),
        None if version == 0 => Ok(Some(0)),
        None => Err(MigrationError::new(format!(
            "{role} is {version}, but no migration has that number"
        ))),
    }
}

fn lacking(entry: &Entry, is_newest: bool, policy: &Policy) -> MigrationError {
    let cause = if is_newest {
        "a newer version of the program has opened it; run that version"
    } else {
        "the file was deleted or renumbered, or is on another branch; put it back"
    };
    MigrationError::new(format!(
        "the database has had this migration, which the program lacks: {cause}, or {} if this \
         program can work with that schema",
        policy.how_to("allow_unknown", &[])
    ))
    .in_file(&entry.name)
}

fn edited(entry: &Entry, migration: &Migration, policy: &Policy) -> Option<MigrationError> {
    let version = migration.version;
    let old = short(&entry.checksum);
    let mut accepted = policy.accepted_edits.iter();
    if entry.matches(migration) || accepted.any(|(v, sum)| *v == version && short(sum) == old) {
        return None;
    }
    let message = format!(
        "this migration was edited after the database had it as `{}`; undo the edit and make the \
         change in a new migration, or {} if both texts give the same schema",
        entry.name,
        policy.how_to("accept_edit", &[&version, &format_args!("\"{old}\"")])
    );
    Some(MigrationError::new(message).in_file(&migration.file_name))
}

fn out_of_order(migration: &Migration, later: &Entry, policy: &Policy) -> MigrationError {
    // A new number would make it unknown to the databases that have had it under the old one.
    MigrationError::new(format!(
        "this migration is new, but the database has already had the later `{}`; {} to apply it \
         now, as sqlx and diesel do, or, if no database has had it yet, give it the highest number",
        later.name,
        policy.how_to("allow_out_of_order", &[])
    ))
    .in_file(&migration.file_name)
}

fn short(checksum: &str) -> &str {
    checksum.get(..SHORT_CHECKSUM).unwrap_or(checksum)
}
