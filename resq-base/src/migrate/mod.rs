//! Migrations: their files, their history, and the one way they are applied, which the macros use
//! on an empty in-memory database and the engine on the user's file.

mod action;
mod adopt;
mod error;
mod files;
mod foreign_keys;
mod history;
mod lock;
mod migration;
mod plan;
mod script;
mod session;
mod step;

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use action::Action;
pub use error::MigrationError;
pub use files::{from_files, read_file, read_folder, refuse_unseen};
pub use migration::Migration;
pub use plan::Policy;
pub use script::{Statement, runnable_text, statements};

use history::Origin;
use lock::MigrationLock;
use plan::Plan;
use script::Script;
use session::Session;
use step::Step;

type Result<T, E = MigrationError> = std::result::Result<T, E>;

/// The table in which a database records its migrations.
pub const HISTORY_TABLE: &str = "_resq_migrations";

/// Applies those of `migrations` that the database lacks, in order, each in a transaction of its
/// own. A database that is up to date is only read. Returns how many it lacked.
pub fn apply(connection: &Connection, migrations: &[Migration], policy: &Policy) -> Result<usize> {
    if Plan::read(connection, migrations, policy)?.is_empty() {
        return Ok(0);
    }
    let _lock = MigrationLock::acquire(connection)?;
    // Whoever held the lock may have done the work.
    let plan = Plan::read(connection, migrations, policy)?;
    if !plan.adopted.is_empty() {
        let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        for (migration, origin) in plan.adopted {
            history::record(connection, migration, origin)?;
        }
        transaction.commit()?;
    }
    for migration in &plan.pending {
        apply_one(connection, migration).map_err(|error| error.in_file(&migration.file_name))?;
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
    let run = || {
        let script = Script::new(sql)?;
        Session::around(connection, || {
            Step::begin(connection, &script)?.run()?.commit()
        })
    };
    run().map_err(|error| error.in_file(file_name))
}

fn apply_one(connection: &Connection, migration: &Migration) -> Result<()> {
    let script = Script::new(&migration.sql)?;
    history::refuse_writes(&script)?;
    Session::around(connection, || {
        let step = Step::begin(connection, &script)?;
        // Asked again under SQLite's own lock, for file systems that cannot lock the lock file.
        if history::holds(connection, migration.version)? {
            return Ok(());
        }
        let step = step.run()?;
        history::record(connection, migration, Origin::Applied)?;
        step.commit()
    })
}
