//! The schema of the open file, which may not be the one that the program was compiled against.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use resq_base::lexer::{Token, tokens};
use resq_base::{fingerprint, quote_identifier};

use super::table::{ColumnSet, Table, TableColumn, TableId, TableKind};
use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Catalog {
    schemas: Vec<SchemaVersion>,
    /// By lower-case name; several schemas can use one.
    tables: HashMap<String, Vec<Arc<Table>>>,
    views: HashMap<String, Vec<String>>,
    /// The table of each b-tree, by the number of its schema and its root page.
    roots: HashMap<(i64, i64), TableId>,
    /// Of the tables and views of `main` that nothing in `temp` hides.
    fingerprints: HashMap<String, u64>,
    replacing_triggers: HashSet<String>,
}

#[derive(PartialEq)]
struct SchemaVersion {
    number: i64,
    name: String,
    version: i64,
}

/// A row of `sqlite_schema`, with its names in lower case.
struct Object {
    kind: String,
    name: String,
    table: String,
    root: i64,
    sql: String,
}

impl Catalog {
    /// `known`, read again if the schema has changed since.
    pub(crate) fn refresh<'a>(
        known: &'a mut Option<Arc<Self>>,
        connection: &rusqlite::Connection,
    ) -> Result<&'a Arc<Self>> {
        let schemas = schema_versions(connection).map_err(Error::from_rusqlite)?;
        let catalog = match known.take().filter(|catalog| catalog.schemas == schemas) {
            Some(catalog) => catalog,
            None => Arc::new(Self::read(connection, schemas).map_err(Error::from_rusqlite)?),
        };
        Ok(known.insert(catalog))
    }

    fn read(
        connection: &rusqlite::Connection,
        schemas: Vec<SchemaVersion>,
    ) -> rusqlite::Result<Self> {
        let mut catalog = Self::default();
        for schema in &schemas {
            catalog.read_schema(connection, schema)?;
        }
        Ok(Self { schemas, ..catalog })
    }

    fn read_schema(
        &mut self,
        connection: &rusqlite::Connection,
        schema: &SchemaVersion,
    ) -> rusqlite::Result<()> {
        let objects = objects(connection, &schema.name)?;
        for object in &objects {
            let name = object.name.clone();
            match &*object.kind {
                "view" => self
                    .views
                    .entry(name.clone())
                    .or_default()
                    .push(object.sql.clone()),
                "trigger" if says_replace(&object.sql) => {
                    _ = self.replacing_triggers.insert(name.clone())
                }
                _ => {}
            }
            match (&*object.kind, &*schema.name) {
                ("table" | "view", "main") => {
                    _ = self.fingerprints.insert(name, fingerprint(&object.sql))
                }
                ("table" | "view", "temp") => _ = self.fingerprints.remove(&name),
                _ => {}
            }
            let table = TableId::new(&schema.name, &object.table);
            self.roots.insert((schema.number, object.root), table);
        }

        let listing = "SELECT lower(name), type, wr, strict FROM pragma_table_list WHERE schema = ?1 AND type <> 'view'";
        let mut listing = connection.prepare_cached(listing)?;
        let mut rows = listing.query([&schema.name])?;
        while let Some(row) = rows.next()? {
            let (name, kind, without_rowid, is_strict): (String, String, bool, bool) =
                row.try_into()?;
            let own: Vec<_> = objects
                .iter()
                .filter(|object| object.table == name)
                .collect();
            let sql = own
                .iter()
                .find(|object| object.kind == "table")
                .map_or("", |object| &object.sql);
            let kind = match &*kind {
                _ if name.starts_with("sqlite_") => TableKind::Opaque,
                "virtual" => virtual_kind(sql),
                "shadow" => TableKind::Shadow {
                    owner: name.rsplit_once('_').unwrap_or_default().0.to_owned(),
                },
                _ => TableKind::Ordinary {
                    has_rowid: !without_rowid,
                    is_strict,
                    replaces: says_replace(sql),
                },
            };
            let mut table = Table {
                id: TableId::new(&schema.name, &name),
                kind,
                columns: Vec::new(),
                rowid_alias: None,
                indexed: ColumnSet::NONE,
            };
            if let TableKind::Ordinary { .. } = table.kind {
                read_columns(connection, &mut table, sql)?;
                read_indexes(connection, &mut table, &own)?;
            }
            self.tables.entry(name).or_default().push(Arc::new(table));
        }
        Ok(())
    }

    /// The tables of that name, in one schema or in all.
    pub(crate) fn tables(
        &self,
        schema: Option<&str>,
        name: &str,
    ) -> impl Iterator<Item = &Arc<Table>> {
        let namesakes = self.tables.get(name).into_iter().flatten();
        namesakes.filter(move |table| schema.is_none_or(|schema| table.id.schema() == schema))
    }

    pub(crate) fn table(&self, schema: &str, name: &str) -> Option<&Arc<Table>> {
        self.tables
            .get(name)?
            .iter()
            .find(|table| table.id.schema() == schema)
    }

    pub(crate) fn table_at(&self, schema_number: i64, root: i64) -> Option<&Arc<Table>> {
        let id = self.roots.get(&(schema_number, root))?;
        self.table(id.schema(), id.name())
    }

    pub(crate) fn is_view(&self, name: &str) -> bool {
        self.views.contains_key(name)
    }

    pub(crate) fn defines(&self, name: &str, fingerprint: u64) -> bool {
        self.fingerprints.get(name) == Some(&fingerprint)
    }

    pub(crate) fn trigger_replaces(&self, name: &str) -> bool {
        self.replacing_triggers.contains(name)
    }

    /// Whether `sql`, or a view that it may name, has a USING or NATURAL join.
    pub(crate) fn joins_by_name(&self, sql: &str) -> bool {
        let (mut unread, mut seen) = (vec![sql], HashSet::new());
        while let Some(sql) = unread.pop() {
            for token in tokens(sql) {
                if token.is_word("USING") || token.is_word("NATURAL") {
                    return true;
                }
                if let Some((name, bodies)) = self.views.get_key_value(&name_of(&token))
                    && seen.insert(name)
                {
                    unread.extend(bodies.iter().map(String::as_str));
                }
            }
        }
        false
    }
}

/// Whether REPLACE stands in `sql` as a keyword, and not as the function.
pub(crate) fn says_replace(sql: &str) -> bool {
    let mut pairs = tokens(sql).zip(tokens(sql).skip(1));
    pairs.any(|(word, next)| word.is_word("REPLACE") && !next.is_symbol('('))
}

fn name_of(token: &Token<'_>) -> String {
    token.unquoted().to_ascii_lowercase()
}

fn schema_versions(connection: &rusqlite::Connection) -> rusqlite::Result<Vec<SchemaVersion>> {
    let mut list = connection.prepare_cached("SELECT seq, name FROM pragma_database_list")?;
    let read = |row: &rusqlite::Row<'_>| {
        let (number, name): (i64, String) = row.try_into()?;
        let version =
            connection.pragma_query_value(Some(&*name), "schema_version", |row| row.get(0))?;
        Ok(SchemaVersion {
            number,
            name,
            version,
        })
    };
    list.query_map([], read)?.collect()
}

fn objects(connection: &rusqlite::Connection, schema: &str) -> rusqlite::Result<Vec<Object>> {
    let sql = format!(
        "SELECT type, lower(name), lower(tbl_name), ifnull(rootpage, 0), ifnull(sql, '') FROM {}.sqlite_schema",
        quote_identifier(schema)
    );
    let read = |row: &rusqlite::Row<'_>| {
        let (kind, name, table, root, sql) = row.try_into()?;
        Ok(Object {
            kind,
            name,
            table,
            root,
            sql,
        })
    };
    connection.prepare(&sql)?.query_map([], read)?.collect()
}

fn virtual_kind(sql: &str) -> TableKind {
    let words: Vec<_> = tokens(sql)
        .skip_while(|token| !token.is_word("USING"))
        .collect();
    let module = words.get(1).map(name_of).unwrap_or_default();
    if !matches!(&*module, "fts3" | "fts4" | "fts5" | "rtree" | "rtree_i32") {
        return TableKind::Opaque;
    }
    // FTS5 accepts any prefix of an option's name.
    let is_content = |option: &&[Token<'_>]| {
        "content".starts_with(&name_of(&option[0])) && option[1].is_symbol('=')
    };
    let content = words
        .windows(3)
        .find(is_content)
        .map(|option| name_of(&option[2]));
    TableKind::Index {
        content: content.filter(|name| !name.is_empty()),
    }
}

fn read_columns(
    connection: &rusqlite::Connection,
    table: &mut Table,
    sql: &str,
) -> rusqlite::Result<()> {
    let mut info = connection.prepare_cached(
        "SELECT lower(name), type, pk > 0, hidden > 1 FROM pragma_table_xinfo(?1, ?2)",
    )?;
    let mut rows = info.query([table.id.name(), table.id.schema()])?;
    let mut generated = Vec::new();
    while let Some(row) = rows.next()? {
        let (name, declared_type, is_key, is_generated): (String, _, bool, bool) =
            row.try_into()?;
        if is_key {
            // Withdrawn if the key turns out to have an index of its own.
            table.rowid_alias = Some(table.columns.len());
        }
        if is_generated {
            generated.push(table.columns.len());
        }
        let (_, collation, ..) =
            connection.column_metadata(Some(table.id.schema()), table.id.name(), &*name)?;
        table.columns.push(TableColumn {
            collation: collation
                .unwrap_or_default()
                .to_string_lossy()
                .to_ascii_uppercase(),
            name,
            declared_type,
            inputs: ColumnSet::NONE,
        });
    }
    let definitions = definitions(sql);
    for position in generated {
        let inputs = definitions
            .get(position)
            .map(|tokens| mentioned(table, tokens.iter().copied()));
        table.columns[position].inputs = inputs.unwrap_or(ColumnSet::ALL);
    }
    Ok(())
}

fn read_indexes(
    connection: &rusqlite::Connection,
    table: &mut Table,
    objects: &[&Object],
) -> rusqlite::Result<()> {
    let mut keys = connection.prepare_cached(
        "SELECT list.origin = 'pk', info.cid FROM pragma_index_list(?1, ?2) AS list, pragma_index_info(list.name, ?2) AS info",
    )?;
    let mut rows = keys.query([table.id.name(), table.id.schema()])?;
    while let Some(row) = rows.next()? {
        let (is_primary_key, position): (bool, i64) = row.try_into()?;
        if is_primary_key {
            table.rowid_alias = None;
        }
        if let Ok(position) = usize::try_from(position) {
            table.indexed |= ColumnSet::of(position);
        }
    }
    // The pragmas do not say what an expression or a WHERE clause reads.
    for index in objects.iter().filter(|object| object.kind == "index") {
        table.indexed |= mentioned(
            table,
            tokens(&index.sql).skip_while(|token| !token.is_symbol('(')),
        );
    }
    Ok(())
}

/// The tokens of each column definition of a CREATE TABLE, then of its constraints.
fn definitions(sql: &str) -> Vec<Vec<Token<'_>>> {
    let (mut definitions, mut depth) = (Vec::<Vec<_>>::new(), 0);
    for token in tokens(sql) {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        if depth == 1 && (token.is_symbol('(') || token.is_symbol(',')) {
            definitions.push(Vec::new());
        } else if let Some(definition) = definitions.last_mut() {
            definition.push(token);
        }
    }
    definitions
}

fn mentioned<'a>(table: &Table, tokens: impl Iterator<Item = Token<'a>>) -> ColumnSet {
    let positions = tokens.filter_map(|token| table.position(&token.unquoted()));
    positions.fold(ColumnSet::NONE, |set, position| {
        set | ColumnSet::of(position)
    })
}
