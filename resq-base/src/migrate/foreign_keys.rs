//! Tells the broken references that a migration made from those that it found.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::{Connection, ffi};

use super::adopt::table_names;
use super::{MigrationError, Result};
use crate::definition::{self, ForeignKey, Index, Table};
use crate::{Affinity, quote_identifier};

/// Up to this size, checking every row takes about as long as reading the tables' definitions.
const SMALL_PAGES: i64 = 256;

/// The broken references of a database.
#[derive(Default)]
pub(super) struct Violations {
    tables: Vec<String>,
    groups: Vec<Group>,
}

/// The rows that break one foreign key.
struct Group {
    child: String,
    /// None where SQLite cannot check the child, because a parent has no such unique key.
    parent: Option<String>,
    has_action: bool,
    /// A rebuild moves the table to another page.
    root_page: i64,
    /// The expression that gives [`Orphan::key`].
    key_sql: String,
    orphans: Vec<Orphan>,
}

/// A row that refers to nothing. Its values are text, since a rebuild can change their affinity.
#[derive(Default)]
struct Orphan {
    /// Its primary key, or else its rowid.
    key: String,
    /// What it refers to.
    target: String,
    /// The storage class of that.
    class: String,
}

/// An orphan, with the tables that it is between. One that a migration renames has no name here.
#[derive(Clone, Copy)]
struct Broken<'a> {
    tables: (&'a str, Option<&'a str>),
    group: &'a Group,
    orphan: &'a Orphan,
}

impl Violations {
    pub fn find(connection: &Connection) -> Result<Self> {
        let mut groups = Vec::new();
        // In a small database, SQLite's own check is the quickest way to learn that all is well. A
        // single mismatch fails it.
        let pages: i64 = connection.query_row("PRAGMA main.page_count", [], |row| row.get(0))?;
        let check_all = || {
            connection
                .prepare("PRAGMA main.foreign_key_check")?
                .exists([])
        };
        if pages > SMALL_PAGES || check_all() != Ok(false) {
            let tables = definition::tables(connection, "main")?;
            for child in tables.iter().filter(|table| !table.foreign_keys.is_empty()) {
                if !is_sound_by_indexes(connection, child, &tables) {
                    groups.extend(Group::all_of(connection, child, &tables)?);
                }
            }
        }
        let tables = table_names(connection)?;
        Ok(Self { tables, groups })
    }

    /// Fails if a row now has a broken reference that it did not have. `cascade_setting` tells how
    /// to make the references to a table act in this migration, if that would help.
    pub fn refuse_new(
        &self,
        connection: &Connection,
        cascade_setting: &dyn Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let now = Self::find(connection)?;
        let (mut old, mut new) = (self.broken(&now), now.broken(self));
        let mut rebuilt = HashSet::new();
        for (before, after) in self
            .groups
            .iter()
            .flat_map(|a| now.groups.iter().map(move |b| (a, b)))
        {
            if before.child == after.child && before.root_page != after.root_page {
                rebuilt.insert(&before.child);
            }
        }
        let has_moved =
            |group: &Group| rebuilt.contains(&group.child) || !now.tables.contains(&group.child);

        pair_off(&mut old, &mut new, |orphan| (&orphan.key, &orphan.target));
        pair_off(&mut old, &mut new, |orphan| &orphan.key);
        if !new.is_empty() {
            // A row that is still there under its key was mended, and excuses no other.
            let mut keys = HashMap::new();
            old.retain(|Broken { group, orphan, .. }| {
                let keys = keys.entry(&group.child);
                has_moved(group)
                    || !keys
                        .or_insert_with(|| group.keys(connection))
                        .contains(&orphan.key)
            });
            pair_off(&mut old, &mut new, |orphan| &orphan.target);
            // Keys of a new type, such as UUIDs for integers, leave nothing to know a row by.
            let classes: HashSet<_> = new
                .iter()
                .map(|new| (new.tables, &new.orphan.class))
                .collect();
            old.retain(|old| !classes.contains(&(old.tables, &old.orphan.class)));
            pair_off(&mut old, &mut new, |_| ());
        }
        let Some(first) = new.first() else {
            return Ok(());
        };
        let count = (new
            .iter()
            .filter(|other| std::ptr::eq(other.group, first.group)))
        .count();
        let setting = first.group.parent.as_deref().and_then(cascade_setting);
        Err(first.error(count, &now.tables, setting.as_deref()))
    }

    fn broken<'a>(&'a self, other: &Self) -> Vec<Broken<'a>> {
        let lasting = |table: &'a String| {
            let is_in_both = self.tables.contains(table) && other.tables.contains(table);
            if is_in_both { table } else { "" }
        };
        let of_group = |group: &'a Group| {
            let tables = (lasting(&group.child), group.parent.as_ref().map(lasting));
            (group.orphans.iter()).map(move |orphan| Broken {
                tables,
                group,
                orphan,
            })
        };
        self.groups.iter().flat_map(of_group).collect()
    }
}

/// Whether indexes show that `child` has no broken reference. An index gives each value once and in
/// order, where SQLite's own check looks up a parent for every row.
fn is_sound_by_indexes(connection: &Connection, child: &Table, tables: &[Table]) -> bool {
    let table = quote_identifier(&child.name);
    let is_indexed = |key: &ForeignKey| {
        let leads = |index: &Index| {
            let first = (index.terms.first()).filter(|term| term.collation == "BINARY");
            let column = first.and_then(|term| Some(&child.columns[term.column?]));
            // With no affinity, DISTINCT would take 1 and 1.0 for one value, and a parent may not.
            column.is_some_and(|column| {
                column.affinity != Affinity::Blob
                    && matches!(&key.columns[..], [only] if only.eq_ignore_ascii_case(&column.name))
            })
        };
        (child.indexes.iter()).any(|index| !index.is_partial && leads(index))
    };
    let is_sound = |key: &ForeignKey| {
        let column = quote_identifier(&key.columns[0]);
        let parent = (tables.iter()).find(|t| t.name.eq_ignore_ascii_case(&key.parent));
        let orphans = connection.prepare(&format!(
            "SELECT 1 FROM (SELECT DISTINCT {column} COLLATE BINARY AS {column} FROM main.{table})
             AS child WHERE {}",
            refers_to_nothing(key, parent)
        ));
        orphans.and_then(|mut orphans| orphans.exists([])) == Ok(false)
    };
    // SQLite refuses to compile its check if a parent has no such unique key.
    let check = format!("PRAGMA main.foreign_key_check({table})");
    child.foreign_keys.iter().all(is_indexed)
        && connection.prepare(&check).is_ok()
        && child.foreign_keys.iter().all(is_sound)
}

/// With foreign keys on, dropping `table` first deletes its rows, and so sets off the actions of
/// the tables that refer to it. That is refused for each one that has rows and `stays`.
pub(super) fn refuse_cascading_drop(
    connection: &Connection,
    table: &str,
    stays: impl Fn(&str) -> bool,
) -> Result<()> {
    for child in definition::tables(connection, "main")? {
        let acts = |key: &ForeignKey| key.has_action && key.parent.eq_ignore_ascii_case(table);
        let any_row = format!("SELECT 1 FROM main.{}", quote_identifier(&child.name));
        if child.foreign_keys.iter().any(acts)
            && stays(&child.name)
            && connection.prepare(&any_row)?.exists([])?
        {
            return Err(MigrationError::new(format!(
                "with foreign keys on, dropping `{table}` would delete or change the rows of `{}` \
                 that refer to it; take this migration out of `migrate_with_foreign_keys` in \
                 resq.toml",
                child.name
            )));
        }
    }
    Ok(())
}

/// Removes each of `new` together with one of `old` that is between the same tables and has the
/// same `mark`.
fn pair_off<'a, Mark: Ord>(
    old: &mut Vec<Broken<'a>>,
    new: &mut Vec<Broken<'a>>,
    mark: impl Fn(&'a Orphan) -> Mark,
) {
    let mut unpaired = BTreeMap::<_, Vec<_>>::new();
    for broken in old.drain(..) {
        let alike = unpaired.entry((broken.tables, mark(broken.orphan)));
        alike.or_default().push(broken);
    }
    new.retain(|broken| {
        let alike = unpaired.get_mut(&(broken.tables, mark(broken.orphan)));
        alike.and_then(Vec::pop).is_none()
    });
    old.extend(unpaired.into_values().flatten());
}

impl Group {
    fn all_of(connection: &Connection, child: &Table, tables: &[Table]) -> Result<Vec<Self>> {
        let key_columns = child.primary_key.iter().map(|at| &child.columns[*at].name);
        let key_sql = as_text(key_columns).unwrap_or_else(|| "CAST(child._rowid_ AS TEXT)".into());
        let group = |key: Option<&ForeignKey>, orphans| Self {
            child: child.name.to_ascii_lowercase(),
            parent: key.map(|key| key.parent.to_ascii_lowercase()),
            has_action: key.is_some_and(|key| key.has_action),
            root_page: child.root_page,
            key_sql: key_sql.clone(),
            orphans,
        };
        let from = format!("main.{} AS child", quote_identifier(&child.name));
        let mut check = connection.prepare("SELECT 1 FROM pragma_foreign_key_check(?1, 'main')")?;
        match check.exists([&child.name]) {
            Ok(false) => return Ok(Vec::new()),
            Err(error) if error.to_string().starts_with("foreign key mismatch") => {
                // While it is empty nothing is broken, and a later migration may add the key.
                let has_rows = connection
                    .prepare(&format!("SELECT 1 FROM {from}"))?
                    .exists([])?;
                let whole_table = Vec::from_iter(has_rows.then(Orphan::default));
                return Ok(vec![group(None, whole_table)]);
            }
            is_broken => is_broken?,
        };
        let read = |key: &ForeignKey| {
            let parent = tables
                .iter()
                .find(|t| t.name.eq_ignore_ascii_case(&key.parent));
            let mut statement = connection.prepare(&format!(
                "SELECT {key_sql}, {}, typeof(child.{}) FROM {from} WHERE {}",
                as_text(&key.columns).unwrap_or_default(),
                quote_identifier(&key.columns[0]),
                refers_to_nothing(key, parent),
            ))?;
            let orphans = statement.query_map([], |row| {
                let (key, target, class) = (text(row, 0)?, text(row, 1)?, text(row, 2)?);
                Ok(Orphan { key, target, class })
            })?;
            Ok(group(Some(key), orphans.collect::<rusqlite::Result<_>>()?))
        };
        child.foreign_keys.iter().map(read).collect()
    }

    /// The keys of all the rows that the table has now; none if it no longer has those columns.
    fn keys(&self, connection: &Connection) -> HashSet<String> {
        let read = || -> rusqlite::Result<_> {
            let (key, table) = (&self.key_sql, quote_identifier(&self.child));
            let mut statement =
                connection.prepare(&format!("SELECT {key} FROM main.{table} AS child"))?;
            statement.query_map([], |row| text(row, 0))?.collect()
        };
        read().unwrap_or_default()
    }
}

fn text(row: &rusqlite::Row<'_>, index: usize) -> rusqlite::Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(index)?.as_bytes()?).into_owned())
}

/// An expression for `columns` of the child as one text, unless there are none.
fn as_text<'a>(columns: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let each = columns.into_iter().map(|name| {
        let column = format!("child.{}", quote_identifier(name));
        format!("iif(typeof({column}) IN ('blob', 'null'), quote({column}), {column} || '')")
    });
    each.reduce(|all, next| format!("{all} || ', ' || {next}"))
}

/// The condition under which a row of the child breaks `key`.
fn refers_to_nothing(key: &ForeignKey, parent: Option<&Table>) -> String {
    let own = || key.columns.iter().map(|name| quote_identifier(name));
    let mut conditions: Vec<_> = own().map(|name| format!("child.{name} NOT NULL")).collect();
    if let Some(parent) = parent {
        let targets: Vec<_> = match &key.parent_columns[..] {
            [] => (parent
                .primary_key
                .iter()
                .map(|at| &parent.columns[*at].name))
            .collect(),
            named => named.iter().collect(),
        };
        // With `+`, the parent's affinity decides the comparison, as it does for a foreign key.
        let equal: Vec<_> = (targets.into_iter().zip(own()))
            .map(|(target, name)| format!("parent.{} = +child.{name}", quote_identifier(target)))
            .collect();
        conditions.push(format!(
            "NOT EXISTS (SELECT 1 FROM main.{} AS parent WHERE {})",
            quote_identifier(&parent.name),
            equal.join(" AND ")
        ));
    }
    conditions.join(" AND ")
}

impl Broken<'_> {
    fn error(&self, count: usize, tables: &[String], setting: Option<&str>) -> MigrationError {
        let (child, key) = (&self.group.child, &self.orphan.key);
        MigrationError::new(match &self.group.parent {
            Some(parent) if !tables.contains(parent) => format!(
                "it leaves {count} row(s) of `{child}` with a foreign key to `{parent}`, which does \
                 not exist; references follow a renamed table, so to rebuild one, fill a new table, \
                 drop the old one, and only then rename"
            ),
            Some(parent) => format!(
                "it leaves {count} row(s) of `{child}` with a foreign key to no row of `{parent}`, \
                 such as the row with the key `{key}`; {}",
                match (self.group.has_action, setting) {
                    (true, Some(setting)) => format!(
                        "ON DELETE and ON UPDATE actions do not run in a migration, so change \
                         those rows too, or {setting}"
                    ),
                    _ => "change or delete those rows too".to_owned(),
                }
            ),
            None => format!(
                "it leaves `{child}` with a foreign key to columns that are not a primary or \
                 unique key"
            ),
        })
        .with_code(ffi::SQLITE_CONSTRAINT_FOREIGNKEY)
    }
}
