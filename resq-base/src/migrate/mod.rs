//! Migrations: their files, their history, and the one way they are applied, which the macros use
//! on an empty in-memory database and the engine on the user's file.

mod action;
mod adopt;
mod alter;
mod doubtful_downs;
mod error;
mod files;
mod foreign_keys;
mod history;
mod host;
mod lock;
mod migration;
mod naming;
mod other_tools;
mod plan;
mod policy;
mod rebuild;
mod run;
mod script;
mod sections;
mod session;

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use action::Action;
pub use adopt::table_names;
pub use alter::can_be_added_default;
pub use doubtful_downs::doubtful_downs;
pub use error::MigrationError;
pub use files::{from_files, read_file, read_folder, refuse_unseen};
pub use host::Host;
pub use migration::Migration;
pub use naming::Naming;
pub use other_tools::is_bookkeeping;
pub use plan::{Plan, Standing, State};
pub use policy::Policy;
pub use rebuild::Rebuild;
pub use run::cascade_setting;
pub use script::{Statement, runnable_text, statements};

use history::Origin;
use host::SchemaOnly;
use lock::MigrationLock;
use run::Run;
use script::Script;
use session::Session;

type Result<T, E = MigrationError> = std::result::Result<T, E>;

/// The table in which a database records its migrations.
pub const HISTORY_TABLE: &str = "_resq_migrations";

/// [`apply_with`], for a database that only shows the schema: steps in Rust are skipped.
pub fn apply(connection: &Connection, migrations: &[Migration], policy: &Policy) -> Result<usize> {
    apply_with(connection, migrations, policy, &mut SchemaOnly)
}

/// Applies those of `migrations` that the database lacks, in order, each in a transaction of its
/// own. A database that is up to date is only read. Returns how many it lacked.
pub fn apply_with(
    connection: &Connection,
    migrations: &[Migration],
    policy: &Policy,
    host: &mut dyn Host,
) -> Result<usize> {
    if Plan::read(connection, migrations, policy)?.is_empty() {
        return Ok(0);
    }
    let _lock = MigrationLock::acquire(connection, || host.before_waiting(connection))?;
    // Whoever held the lock may have done the work.
    let plan = Plan::read(connection, migrations, policy)?;
    if !plan.pending.is_empty() {
        host.before_all(connection, &plan.pending)?;
    }
    if !plan.adopted.is_empty() {
        let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        for (migration, origin) in plan.adopted {
            history::record(connection, migration, origin)?;
        }
        transaction.commit()?;
    }
    for (done, migration) in plan.pending.iter().enumerate() {
        host.before_migration(migration, done, plan.pending.len());
        apply_one(connection, migration, host)
            .map_err(|error| error.in_file(&migration.file_name))?;
    }
    Ok(plan.pending.len())
}

/// Checks, without writing, that the database needs none of `migrations`.
pub fn verify(connection: &Connection, migrations: &[Migration], policy: &Policy) -> Result<()> {
    match Plan::read(connection, migrations, policy)?.pending.first() {
        None => Ok(()),
        Some(migration) => Err(MigrationError::new(
            "this migration has not been applied, and the database is opened read-only; \
             open it once for writing",
        )
        .in_file(&migration.file_name)),
    }
}

/// Runs a lone schema file as a migration would run, but records nothing.
pub fn run_schema(connection: &Connection, file_name: &str, sql: &str) -> Result<()> {
    let run = || run_script(connection, &Script::new(sql)?, false);
    run().map_err(|error| error.in_file(file_name))
}

fn run_unrecorded(connection: &Connection, migration: &Migration) -> Result<()> {
    run_script(
        connection,
        &Script::of(migration)?,
        migration.with_foreign_keys,
    )
}

fn run_script(connection: &Connection, script: &Script, foreign_keys: bool) -> Result<()> {
    Session::around(connection, foreign_keys, || {
        Run::begin(connection, script)?
            .run(&mut SchemaOnly)?
            .commit()
    })
}

fn apply_one(connection: &Connection, migration: &Migration, host: &mut dyn Host) -> Result<()> {
    let script = Script::of(migration)?;
    history::refuse_writes(&script)?;
    Session::around(connection, migration.with_foreign_keys, || {
        let run = Run::begin(connection, &script)?.of(migration);
        // Asked again under SQLite's own lock, for when the lock file cannot be locked.
        if history::holds(connection, migration.version)? {
            return Ok(());
        }
        let run = run.run(host)?;
        history::record(connection, migration, Origin::Applied)?;
        run.commit()
    })
}
