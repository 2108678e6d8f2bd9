//! Asks SQLite to describe its tables.

use std::collections::HashMap;
use std::sync::OnceLock;

use resq_base::Affinity;
use resq_base::lexer::tokens;
use rusqlite::{Connection, Result, Row};

use super::modules;
use super::table::{Column, ForeignKey, Table, TableKind, declared_base};
use crate::types::Type;

/// The tables and views of the main database, in the order of their creation.
pub(super) fn declared_tables(connection: &Connection) -> Result<Vec<Table>> {
    let mut triggers: HashMap<String, Vec<String>> = HashMap::new();
    let sql = "SELECT lower(tbl_name), sql FROM main.sqlite_schema WHERE type = 'trigger'";
    for trigger in connection
        .prepare(sql)?
        .query_map([], |row| row.try_into())?
    {
        let (table, sql) = trigger?;
        triggers.entry(table).or_default().push(sql);
    }

    let mut statement = connection.prepare(
        "SELECT s.name, l.type, s.sql, l.wr, l.strict
         FROM pragma_table_list AS l CROSS JOIN main.sqlite_schema AS s ON s.name = l.name
         WHERE l.schema = 'main' AND s.type IN ('table', 'view') ORDER BY s.rowid",
    )?;
    let tables = statement.query_and_then([], |row| {
        let sql: String = row.get(2)?;
        let kind = match row.get_ref(1)?.as_str()? {
            "view" => TableKind::View,
            "shadow" => TableKind::Shadow,
            "virtual" => TableKind::Virtual {
                module: module_name(&sql),
            },
            _ => TableKind::Ordinary,
        };
        let mut table = Table {
            sql,
            without_rowid: row.get(3)?,
            strict: row.get(4)?,
            ..undescribed(row.get(0)?, kind)
        };
        table.triggers = (triggers.remove(&table.name.to_ascii_lowercase())).unwrap_or_default();
        describe(connection, table)
    });
    let mut tables = tables?.collect::<Result<Vec<_>>>()?;
    modules::follow_external_content(&mut tables);
    Ok(tables)
}

/// The tables that need no `CREATE`: the catalogue and the table-valued functions.
pub(super) fn built_in_tables(connection: &Connection) -> Result<Vec<Table>> {
    // The JSON and pragma modules are registered on first use, so the module list lacks them.
    let mut statement = connection.prepare(
        "SELECT name FROM pragma_module_list
         UNION SELECT 'pragma_' || name FROM pragma_pragma_list
         UNION VALUES ('json_each'), ('json_tree'), ('jsonb_each'), ('jsonb_tree')",
    )?;
    let modules = statement.query_map([], |row| row.get::<_, String>(0))?;
    let mut tables = Vec::new();
    for name in modules.collect::<Result<Vec<_>>>()? {
        let module = name.to_ascii_lowercase();
        tables.push(undescribed(name, TableKind::Virtual { module }));
    }
    for name in ["sqlite_schema", "sqlite_master"] {
        tables.push(undescribed(name.to_owned(), TableKind::Ordinary));
    }
    (tables.into_iter().map(|table| describe(connection, table))).collect()
}

fn undescribed(name: String, kind: TableKind) -> Table {
    Table {
        name,
        kind,
        sql: String::new(),
        columns: Vec::new(),
        primary_key: Vec::new(),
        rowid_alias: None,
        without_rowid: false,
        strict: false,
        foreign_keys: Vec::new(),
        triggers: Vec::new(),
        relation: OnceLock::new(),
    }
}

fn module_name(sql: &str) -> String {
    let name = tokens(sql).skip_while(|t| !t.is_word("USING")).nth(1);
    name.map_or_else(String::new, |name| name.unquoted().to_ascii_lowercase())
}

fn describe(connection: &Connection, mut table: Table) -> Result<Table> {
    let is_stored = matches!(table.kind, TableKind::Ordinary | TableKind::Shadow);
    match read_columns(connection, &mut table) {
        Ok(()) => {}
        Err(error) if is_stored => return Err(error),
        // A broken view or a missing module must only fail the queries that use it.
        Err(_) => return Ok(table),
    }
    if is_stored && !table.sql.is_empty() {
        read_collations(connection, &mut table)?;
        table.foreign_keys = foreign_keys(connection, &table.name)?;
        table.rowid_alias = rowid_alias(connection, &table)?;
        if table.rowid_alias.is_some() || table.without_rowid || table.strict {
            for &index in &table.primary_key {
                table.columns[index].ty.nullable = false;
            }
        }
    }
    modules::refine(&mut table);
    Ok(table)
}

fn read_columns(connection: &Connection, table: &mut Table) -> Result<()> {
    let mut statement = connection.prepare_cached(
        r#"SELECT name, type, "notnull", dflt_value, hidden, pk FROM pragma_table_xinfo(?, 'main')"#,
    )?;
    let rows = statement.query_map([&table.name], |row| {
        Ok((column(row, table.strict)?, row.get::<_, u32>(5)?))
    })?;
    let (columns, key_positions): (Vec<_>, Vec<_>) = rows.collect::<Result<_>>()?;
    table.primary_key = (0..columns.len())
        .filter(|&i| key_positions[i] > 0)
        .collect();
    table.primary_key.sort_by_key(|&index| key_positions[index]);
    table.columns = columns;
    Ok(())
}

fn column(row: &Row<'_>, strict: bool) -> Result<Column> {
    let declared_type: String = row.get(1)?;
    let visibility: u8 = row.get(4)?;
    Ok(Column {
        name: row.get(0)?,
        affinity: Affinity::of_column(&declared_type, strict),
        collation: "BINARY".to_owned(),
        default: row.get(3)?,
        generated: visibility > 1,
        hidden: visibility == 1,
        ty: Type {
            base: declared_base(&declared_type),
            mapped: None,
            nullable: !row.get::<_, bool>(2)?,
        },
        declared_type,
    })
}

fn read_collations(connection: &Connection, table: &mut Table) -> Result<()> {
    for column in &mut table.columns {
        let (_, collation, ..) =
            connection.column_metadata(Some("main"), &table.name, &column.name)?;
        if let Some(collation) = collation {
            column.collation = collation.to_string_lossy().to_ascii_uppercase();
        }
    }
    Ok(())
}

/// Every other primary key has an index, `INTEGER PRIMARY KEY DESC` included.
fn rowid_alias(connection: &Connection, table: &Table) -> Result<Option<usize>> {
    let [key] = table.primary_key[..] else {
        return Ok(None);
    };
    let sql = "SELECT 1 FROM pragma_index_list(?, 'main') WHERE origin = 'pk'";
    let indexed = connection.prepare_cached(sql)?.exists([&table.name])?;
    Ok((!indexed).then_some(key))
}

fn foreign_keys(connection: &Connection, table: &str) -> Result<Vec<ForeignKey>> {
    let mut statement = connection.prepare_cached(
        r#"SELECT seq = 0, "table", "from", "to",
                  on_update NOT IN ('NO ACTION', 'RESTRICT')
                      OR on_delete NOT IN ('NO ACTION', 'RESTRICT')
           FROM pragma_foreign_key_list(?, 'main') ORDER BY id DESC, seq"#,
    )?;
    let mut rows = statement.query([table])?;
    let mut keys = Vec::new();
    while let Some(row) = rows.next()? {
        if row.get(0)? {
            keys.push(ForeignKey {
                columns: Vec::new(),
                parent: row.get(1)?,
                parent_columns: Vec::new(),
                has_action: row.get(4)?,
            });
        }
        if let Some(key) = keys.last_mut() {
            key.columns.push(row.get(2)?);
            key.parent_columns.extend(row.get::<_, Option<String>>(3)?);
        }
    }
    Ok(keys)
}
