//! Lists the tables and the aggregate functions that a query can name.

use resq_base::definition::{self, TableKind};
use rusqlite::{Connection, Result};

use super::modules;
use super::table::Table;

/// The tables and views of `database`, in the order of their creation.
pub(super) fn declared_tables(connection: &Connection, database: &str) -> Result<Vec<Table>> {
    let definitions = definition::tables(connection, database)?;
    let mut tables: Vec<_> = definitions.into_iter().map(typed).collect();
    modules::follow_external_content(&mut tables);
    Ok(tables)
}

/// The names of the attached databases, in the order in which SQLite searches them.
pub(super) fn attached_databases(connection: &Connection) -> Result<Vec<String>> {
    let mut statement =
        connection.prepare("SELECT name FROM pragma_database_list WHERE seq > 1")?;
    statement.query_map([], |row| row.get(0))?.collect()
}

/// The tables that need no `CREATE`: the catalogue and the table-valued functions.
pub(super) fn built_in_tables(connection: &Connection) -> Result<Vec<Table>> {
    // The JSON and pragma modules are registered on first use, so the module list lacks them.
    let mut statement = connection.prepare(
        "SELECT name FROM pragma_module_list
         UNION SELECT 'pragma_' || name FROM pragma_pragma_list
         UNION VALUES ('json_each'), ('json_tree'), ('jsonb_each'), ('jsonb_tree')",
    )?;
    let names: Vec<String> = (statement.query_map([], |row| row.get(0))?).collect::<Result<_>>()?;
    let modules = names.into_iter().map(|name| {
        let module = name.to_ascii_lowercase();
        (name, TableKind::Virtual { module })
    });
    let catalogues =
        ["sqlite_schema", "sqlite_master"].map(|name| (name.to_owned(), TableKind::Ordinary));
    (modules.chain(catalogues))
        .map(|(name, kind)| definition::describe(connection, name, kind).map(typed))
        .collect()
}

/// The name of each aggregate function, and the number of arguments that it takes.
pub(super) fn aggregates(connection: &Connection) -> Result<Vec<(String, i64)>> {
    let sql = "SELECT lower(name), narg FROM pragma_function_list WHERE type <> 's'";
    let mut statement = connection.prepare(sql)?;
    statement.query_map([], |row| row.try_into())?.collect()
}

fn typed(definition: definition::Table) -> Table {
    let mut table = Table::new(definition);
    modules::refine(&mut table);
    table
}
