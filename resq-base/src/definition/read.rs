//! Asks SQLite to describe its tables.

use std::collections::HashMap;

use rusqlite::{Connection, Result};

use super::{Column, ForeignKey, Index, IndexTerm, Table, TableKind, Trigger};
use crate::lexer::tokens;
use crate::{Affinity, quote_identifier};

/// The tables and views that `schema` declares, in the order of their creation.
pub fn tables(connection: &Connection, schema: &str) -> Result<Vec<Table>> {
    let catalog = format!("{}.sqlite_schema", quote_identifier(schema));
    let mut list = connection.prepare(&format!(
        "SELECT s.name, l.type, s.sql, ifnull(s.rootpage, 0), l.wr, l.strict
         FROM pragma_table_list AS l CROSS JOIN {catalog} AS s ON s.name = l.name
         WHERE l.schema = ? AND s.type IN ('table', 'view') ORDER BY s.rowid",
    ))?;
    let tables = list.query_and_then([schema], |row| {
        let sql: String = row.get(2)?;
        let kind = match row.get_ref(1)?.as_str()? {
            "view" => TableKind::View,
            "shadow" => TableKind::Shadow,
            "virtual" => TableKind::Virtual {
                module: module_name(&sql),
            },
            _ => TableKind::Ordinary,
        };
        let table = Table {
            sql,
            root_page: row.get(3)?,
            without_rowid: row.get(4)?,
            strict: row.get(5)?,
            ..undescribed(row.get(0)?, kind)
        };
        with_columns(connection, schema, table)
    });
    let mut tables = tables?.collect::<Result<Vec<_>>>()?;

    let mut indexes: HashMap<String, (String, i64)> = connection
        .prepare(&format!(
            "SELECT name, ifnull(sql, ''), rootpage FROM {catalog} WHERE type = 'index'"
        ))?
        .query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?
        .collect::<Result<_>>()?;
    for index in tables.iter_mut().flat_map(|table| &mut table.indexes) {
        (index.sql, index.root_page) = indexes.remove(&index.name).unwrap_or_default();
    }
    for trigger in triggers(connection, schema)? {
        let is_on = |table: &&mut Table| table.name.eq_ignore_ascii_case(&trigger.table);
        if let Some(table) = tables.iter_mut().find(is_on) {
            table.triggers.push(trigger);
        }
    }
    Ok(tables)
}

/// The triggers that `schema` declares.
pub fn triggers(connection: &Connection, schema: &str) -> Result<Vec<Trigger>> {
    let schema = quote_identifier(schema);
    let sql =
        format!("SELECT name, tbl_name, sql FROM {schema}.sqlite_schema WHERE type = 'trigger'");
    let read = |row: &rusqlite::Row<'_>| {
        let (name, table, sql) = row.try_into()?;
        Ok(Trigger { name, table, sql })
    };
    connection.prepare(&sql)?.query_map([], read)?.collect()
}

/// A table that exists with no `CREATE`, such as `sqlite_schema` or `json_each`.
pub fn describe(connection: &Connection, name: String, kind: TableKind) -> Result<Table> {
    with_columns(connection, "main", undescribed(name, kind))
}

fn undescribed(name: String, kind: TableKind) -> Table {
    Table {
        name,
        kind,
        sql: String::new(),
        root_page: 0,
        columns: Vec::new(),
        primary_key: Vec::new(),
        rowid_alias: None,
        without_rowid: false,
        strict: false,
        foreign_keys: Vec::new(),
        indexes: Vec::new(),
        triggers: Vec::new(),
    }
}

fn module_name(sql: &str) -> String {
    let name = tokens(sql).skip_while(|t| !t.is_word("USING")).nth(1);
    name.map_or_else(String::new, |name| name.unquoted().to_ascii_lowercase())
}

fn with_columns(connection: &Connection, schema: &str, mut table: Table) -> Result<Table> {
    let is_stored = matches!(table.kind, TableKind::Ordinary | TableKind::Shadow);
    match read_columns(connection, schema, &mut table) {
        Err(error) if is_stored => return Err(error),
        // A broken view or a missing module must only fail the queries that use it.
        _ if !is_stored || table.sql.is_empty() => return Ok(table),
        _ => {}
    }
    for column in &mut table.columns {
        let (_, collation, ..) =
            connection.column_metadata(Some(schema), &table.name, &column.name)?;
        if let Some(collation) = collation {
            column.collation = collation.to_string_lossy().to_ascii_uppercase();
        }
    }
    table.foreign_keys = foreign_keys(connection, schema, &table.name)?;
    table.indexes = indexes(connection, schema, &table.name)?;
    // Every other primary key has an index, `INTEGER PRIMARY KEY DESC` included.
    if let [key] = table.primary_key[..]
        && !table.indexes.iter().any(|index| index.is_primary_key)
    {
        table.rowid_alias = Some(key);
    }
    if table.rowid_alias.is_some() || table.without_rowid || table.strict {
        for &key in &table.primary_key {
            table.columns[key].not_null = true;
        }
    }
    Ok(table)
}

fn read_columns(connection: &Connection, schema: &str, table: &mut Table) -> Result<()> {
    let mut statement = connection.prepare_cached(
        r#"SELECT name, type, "notnull", dflt_value, hidden, pk FROM pragma_table_xinfo(?, ?)"#,
    )?;
    let rows = statement.query_map([&*table.name, schema], |row| {
        let (name, declared_type, not_null, default, visibility, key_position): (
            _,
            String,
            _,
            _,
            u8,
            u32,
        ) = row.try_into()?;
        let column = Column {
            name,
            affinity: Affinity::of_column(&declared_type, table.strict),
            declared_type,
            collation: "BINARY".to_owned(),
            default,
            not_null,
            generated: visibility > 1,
            hidden: visibility == 1,
        };
        Ok((column, key_position))
    })?;
    let (columns, key_positions): (Vec<_>, Vec<_>) = rows.collect::<Result<_>>()?;
    table.primary_key = (0..columns.len())
        .filter(|&i| key_positions[i] > 0)
        .collect();
    table.primary_key.sort_by_key(|&index| key_positions[index]);
    table.columns = columns;
    Ok(())
}

fn indexes(connection: &Connection, schema: &str, table: &str) -> Result<Vec<Index>> {
    let mut statement = connection.prepare_cached(
        r#"SELECT term.seqno = 0, list.name, list.origin = 'pk', list."unique", list.partial,
                  term.cid, term."desc", upper(term.coll)
           FROM pragma_index_list(?1, ?2) AS list CROSS JOIN pragma_index_xinfo(list.name, ?2) AS term
           WHERE term.key ORDER BY list.seq DESC, term.seqno"#,
    )?;
    let mut rows = statement.query([table, schema])?;
    let mut indexes = Vec::new();
    while let Some(row) = rows.next()? {
        if row.get(0)? {
            indexes.push(Index {
                name: row.get(1)?,
                sql: String::new(),
                root_page: 0,
                is_primary_key: row.get(2)?,
                is_unique: row.get(3)?,
                is_partial: row.get(4)?,
                terms: Vec::new(),
            });
        }
        if let Some(index) = indexes.last_mut() {
            index.terms.push(IndexTerm {
                column: usize::try_from(row.get::<_, i64>(5)?).ok(),
                is_descending: row.get(6)?,
                collation: row.get(7)?,
            });
        }
    }
    Ok(indexes)
}

fn foreign_keys(connection: &Connection, schema: &str, table: &str) -> Result<Vec<ForeignKey>> {
    let mut statement = connection.prepare_cached(
        r#"SELECT seq = 0, "table", "from", "to",
                  on_update NOT IN ('NO ACTION', 'RESTRICT')
                      OR on_delete NOT IN ('NO ACTION', 'RESTRICT')
           FROM pragma_foreign_key_list(?, ?) ORDER BY id DESC, seq"#,
    )?;
    let mut rows = statement.query([table, schema])?;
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
