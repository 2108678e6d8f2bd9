//! The schema of the open file, which may not be the one that the program was compiled against.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use resq_base::definition::{self, Trigger};
use resq_base::fingerprint;
use resq_base::lexer::tokens;

use super::table::{Table, TableId, says_replace};

#[derive(Default)]
pub(crate) struct Catalog {
    pub schemas: Vec<SchemaVersion>,
    /// By lower-case name; several schemas can use one.
    tables: HashMap<String, Vec<Arc<Table>>>,
    views: HashMap<String, Vec<String>>,
    /// The table of each b-tree, by the number of its schema and its root page.
    roots: HashMap<(i64, i64), TableId>,
    /// Of the tables and views of `main` that nothing in `temp` hides.
    fingerprints: HashMap<String, u64>,
    replacing_triggers: HashSet<String>,
}

/// One of a connection's schemas, and how often it has changed.
#[derive(PartialEq)]
pub(crate) struct SchemaVersion {
    pub number: i64,
    pub name: String,
    pub version: i64,
}

impl Catalog {
    /// Schemas are added in SQLite's order: `main`, `temp`, and then the attached ones.
    pub(crate) fn add_schema(
        &mut self,
        schema: SchemaVersion,
        definitions: Vec<definition::Table>,
        triggers: &[Trigger],
    ) {
        let replacing = triggers.iter().filter(|trigger| says_replace(&trigger.sql));
        (self.replacing_triggers)
            .extend(replacing.map(|trigger| trigger.name.to_ascii_lowercase()));
        for definition in definitions {
            let name = definition.name.to_ascii_lowercase();
            match &*schema.name {
                "main" => {
                    _ = (self.fingerprints).insert(name.clone(), fingerprint(&definition.sql))
                }
                "temp" => _ = self.fingerprints.remove(&name),
                _ => {}
            }
            if definition.kind == definition::TableKind::View {
                self.views.entry(name).or_default().push(definition.sql);
                continue;
            }
            let indexes = definition.indexes.iter().map(|index| index.root_page);
            let table = Table::new(&schema.name, &definition);
            for root in indexes.chain([definition.root_page]) {
                self.roots.insert((schema.number, root), table.id.clone());
            }
            self.tables.entry(name).or_default().push(Arc::new(table));
        }
        self.schemas.push(schema);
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
                if let Some((name, bodies)) = self
                    .views
                    .get_key_value(&token.unquoted().to_ascii_lowercase())
                    && seen.insert(name)
                {
                    unread.extend(bodies.iter().map(String::as_str));
                }
            }
        }
        false
    }
}
