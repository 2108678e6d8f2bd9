//! Tells the broken references that a migration made from those that it found.

use std::collections::BTreeMap;

use rusqlite::{Connection, ffi};

use super::adopt::table_names;
use super::{MigrationError, Result};
use crate::quote_identifier;

/// The broken references of a database. They are counted, since a rebuild renumbers rows.
pub(super) struct Violations {
    tables: Vec<String>,
    counts: BTreeMap<Reference, i64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reference {
    child: String,
    /// None where SQLite cannot check the child, because a parent has no such unique key.
    parent: Option<String>,
}

impl Violations {
    pub fn find(connection: &Connection) -> Result<Self> {
        let tables = table_names(connection)?;
        let mut counts = BTreeMap::new();
        for child in suspects(connection)? {
            for (parent, count) in broken_references(connection, &child)? {
                let child = child.clone();
                counts.insert(Reference { child, parent }, count);
            }
        }
        Ok(Self { tables, counts })
    }

    /// Fails if any pair of tables now has more broken references than it had.
    pub fn refuse_new(&self, connection: &Connection) -> Result<()> {
        let now = Self::find(connection)?;
        // A renamed table shows as one that went and one that came, and takes its rows along.
        let went = self
            .counts
            .iter()
            .filter(|(r, _)| self.has_own_table(r, &now));
        let mut renamed: i64 = went.map(|(_, count)| count).sum();
        for (reference, count) in &now.counts {
            let mut added = count - self.counts.get(reference).unwrap_or(&0);
            if added > 0 && now.has_own_table(reference, self) {
                let carried = added.min(renamed);
                renamed -= carried;
                added -= carried;
            }
            if added > 0 {
                return Err(reference.error(added, &now.tables));
            }
        }
        Ok(())
    }

    /// Whether `reference` involves a table that is here and not in `other`.
    fn has_own_table(&self, reference: &Reference, other: &Self) -> bool {
        let mut tables = reference.parent.iter().chain([&reference.child]);
        tables.any(|table| self.tables.contains(table) && !other.tables.contains(table))
    }
}

impl Reference {
    fn error(&self, count: i64, tables: &[String]) -> MigrationError {
        let child = &self.child;
        MigrationError::new(match &self.parent {
            Some(parent) if !tables.contains(parent) => format!(
                "it leaves {count} row(s) of `{child}` with a foreign key to `{parent}`, which does \
                 not exist; references follow a renamed table, so to rebuild one, fill a new table, \
                 drop the old one, and only then rename"
            ),
            Some(parent) => format!(
                "it leaves {count} row(s) of `{child}` with a foreign key to no row of `{parent}`; \
                 ON DELETE and ON UPDATE actions do not run in a migration, so change those rows too"
            ),
            None => format!(
                "it leaves `{child}` with a foreign key to columns that are not a primary or \
                 unique key"
            ),
        })
        .with_code(ffi::SQLITE_CONSTRAINT_FOREIGNKEY)
    }
}

/// The tables to check one by one, since a single mismatch fails a check of them all.
fn suspects(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let check_all = connection.prepare("PRAGMA main.foreign_key_check");
    if let Ok(false) = check_all.and_then(|mut check| check.exists([])) {
        return Ok(Vec::new());
    }
    let mut statement = connection.prepare(
        "SELECT lower(name) FROM main.sqlite_schema WHERE type = 'table' AND sql LIKE '%references%'",
    )?;
    statement.query_map([], |row| row.get(0))?.collect()
}

fn broken_references(
    connection: &Connection,
    child: &str,
) -> rusqlite::Result<Vec<(Option<String>, i64)>> {
    let mut check = connection.prepare_cached(
        "SELECT lower(parent), count(*) FROM pragma_foreign_key_check(?1, 'main') GROUP BY 1",
    )?;
    let counts: rusqlite::Result<_> = check.query_map([child], |row| row.try_into())?.collect();
    match counts {
        Err(error) if error.to_string().starts_with("foreign key mismatch") => {
            // While it is empty nothing is broken, and a later migration may add the key.
            let any_row = format!("SELECT 1 FROM main.{}", quote_identifier(child));
            let has_rows = connection.prepare(&any_row)?.exists([])?;
            Ok(Vec::from_iter(has_rows.then_some((None, 1))))
        }
        counts => counts,
    }
}
