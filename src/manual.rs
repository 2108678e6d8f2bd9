//! The manual: a tutorial, a page for each topic, and recipes.
//!
//! | To | Read |
//! |---|---|
//! | Build a first app | The [tutorial] |
//! | Write SQL | [Queries](queries), [Transactions](transactions), [SQL at run time](run_time_sql) |
//! | Use your own types | [Rows](rows), [Tables](tables), [Values](values), [Types](types) |
//! | Keep results live | [Streams](streams), [Maintained streams](maintained_streams), [Row changes](row_changes) |
//! | Change the schema | [Migrations](mod@migrations), [The command](command), [Warnings](warnings) |
//! | Set up a crate | [Configuration](configuration) |
//! | Ship | [Production](production), [Encryption](encryption), [Replication](replication), [Performance](performance) |
//! | Solve a common task | The [recipes], [Everyday tasks](everyday_tasks) |
//! | Move over | From [sqlx](coming_from_sqlx), [diesel](coming_from_diesel) or [rusqlite](coming_from_rusqlite) |
//!
//! These modules hold only documentation. The same pages are in the package's `docs` folder.

/// Doctests read the file itself, so that a failure names its line.
macro_rules! pages {
    ($($module:ident = $file:literal,)*) => {$(
        #[cfg_attr(doctest, doc = include_str!(concat!("../docs/", $file)))]
        #[cfg_attr(not(doctest), doc = resq_macros::manual_page!($file))]
        pub mod $module {}
    )*};
}

pages! {
    architecture = "architecture.md",
    coming_from_diesel = "coming-from-diesel.md",
    coming_from_rusqlite = "coming-from-rusqlite.md",
    coming_from_sqlx = "coming-from-sqlx.md",
    command = "command.md",
    configuration = "configuration.md",
    encryption = "encryption.md",
    everyday_tasks = "everyday-tasks.md",
    maintained_streams = "maintained-streams.md",
    migrations = "migrations.md",
    performance = "performance.md",
    production = "production.md",
    queries = "queries.md",
    replication = "replication.md",
    row_changes = "row-changes.md",
    rows = "rows.md",
    run_time_sql = "run-time-sql.md",
    streams = "streams.md",
    tables = "tables.md",
    transactions = "transactions.md",
    tutorial = "tutorial.md",
    types = "types.md",
    values = "values.md",
    warnings = "warnings.md",
}

/// Tested solutions to common tasks
pub mod recipes {
    pages! {
        axum = "recipes/axum.md",
        paging = "recipes/paging.md",
        search = "recipes/search.md",
        sync = "recipes/sync.md",
        testing = "recipes/testing.md",
        user_interfaces = "recipes/user-interfaces.md",
    }
}
