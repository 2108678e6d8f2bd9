//! Writes the migration that turns one schema into another.
//!
//! Each statement is run on a database in memory as it is written. So SQLite carries a rename
//! through the schema, says what ALTER TABLE can do, and shows at the end that the result is right.

mod alter;
mod change;
mod fill;
mod instructions;
#[cfg(test)]
mod property;
mod rebuild;
mod renames;
mod writer;

use resq_base::definition::{self, Table, TableKind};
use resq_base::lexer::tokens;
use resq_base::migrate::is_bookkeeping;
use resq_base::objects::{Object, objects};
use resq_base::quote_if_needed;
use rusqlite::Connection;

pub use instructions::Instructions;

use crate::outcome::Result;
use change::Change;
use writer::Writer;

/// A generated migration.
#[derive(Debug, Default)]
pub struct Draft {
    /// Empty if the schemas are the same.
    pub sql: String,
    /// What its user should know before it runs on real data.
    pub notes: Vec<String>,
}

/// The migration from the schema of `current` to that of `wanted`. It changes both databases.
pub fn generate(
    current: &Connection,
    wanted: &Connection,
    instructions: &Instructions,
) -> Result<Draft> {
    current.execute_batch("PRAGMA foreign_keys = OFF")?;
    settle_quotes(current);
    settle_quotes(wanted);
    let (notes, wanted) = (remarks_on(wanted)?, Snapshot::of(wanted)?);
    let mut writer = Writer {
        connection: current,
        draft: Draft::default(),
    };
    let choices = instructions.apply(&mut writer, &wanted)?;
    let old = Snapshot::of(current)?;
    choices.refuse_losses(&old, &wanted)?;

    let is_kept = |table: &Object| {
        table.namesake(&wanted.objects).is_some() && !choices.drops(&table.name, None)
    };
    let (kept, dropped): (Vec<_>, Vec<_>) = old.tables().partition(|table| is_kept(table));
    let changes: Vec<_> = (kept.into_iter())
        .filter_map(|table| Change::of(table, &old, &wanted, &choices))
        .collect();
    // To add a column disturbs nothing. For the rest SQLite checks every view and trigger.
    let disturbed = changes
        .iter()
        .filter(|change| !change.only_adds_columns())
        .map(|change| change.old);
    writer.drop_dependents(
        &old,
        &wanted,
        disturbed.chain(dropped.iter().copied()).collect(),
    )?;

    for table in &dropped {
        let mut comment = "";
        if table.namesake(&wanted.objects).is_some() {
            writer.declare_rebuild(table, None);
            comment = "-- resq: allow(lost_data)\n";
        }
        writer.run(&format!(
            "{comment}DROP TABLE {}",
            quote_if_needed(&table.name)
        ))?;
    }
    let created = writer.create_missing(&wanted, &["table"])?;
    let mut refilled = created.clone();
    for change in &changes {
        writer.start_paragraph();
        if !alter::try_in_place(&mut writer, change)? {
            rebuild::write(&mut writer, change, &wanted)?;
            refilled.push(change.new);
        }
        writer.draft.notes.extend(change.notes());
    }
    for object in writer.create_missing(&wanted, &["index", "view", "trigger"])? {
        let is_new = object
            .namesake(&old.objects)
            .is_none_or(|earlier| !earlier.is_same_as(object));
        let has_rows = !created
            .iter()
            .any(|table| table.name.eq_ignore_ascii_case(&object.table));
        if is_new
            && has_rows
            && tokens(&object.sql)
                .nth(1)
                .is_some_and(|t| t.is_word("UNIQUE"))
        {
            let Object { name, table, .. } = object;
            writer.draft.notes.push(format!(
                "the unique index `{name}` will fail where `{table}` has duplicates"
            ));
        }
    }
    // A full-text index of another table starts empty, and a rebuild of that table can change the
    // values and rowids that it holds. What is behind a view is not known.
    let is_refilled = |name: &str| {
        refilled
            .iter()
            .any(|table| table.name.eq_ignore_ascii_case(name))
    };
    for index in wanted
        .descriptions
        .iter()
        .filter(|table| indexes_another_table(table))
    {
        let content = index.content_option().unwrap_or_default();
        let is_view = !wanted
            .tables()
            .any(|table| table.name.eq_ignore_ascii_case(&content));
        if is_refilled(&index.name) || is_refilled(&content) || (is_view && !refilled.is_empty()) {
            let name = quote_if_needed(&index.name);
            writer.run(&format!("INSERT INTO {name} ({name}) VALUES ('rebuild')"))?;
        }
    }
    for child in &wanted.descriptions {
        let is_emptied = |name: &str| {
            dropped
                .iter()
                .any(|table| table.name.eq_ignore_ascii_case(name))
        };
        let keys = child
            .foreign_keys
            .iter()
            .filter(|key| is_emptied(&key.parent) && !is_refilled(&child.name));
        writer.draft.notes.extend(keys.map(|key| {
            format!(
                "this will fail where rows of `{}` refer to `{}`, whose rows go; delete or change \
                 them in the migration",
                child.name, key.parent
            )
        }));
    }
    let mut draft = writer.finish(&wanted)?;
    draft.notes.extend(notes);
    Ok(draft)
}

/// What the wanted schema holds that its author is unlikely to get as meant.
fn remarks_on(wanted: &Connection) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for table in definition::tables(wanted, "main")? {
        let name = &table.name;
        let select = wanted.prepare(&format!("SELECT * FROM {}", quote_if_needed(name)));
        match (&table.kind, select.and_then(|mut select| select.exists([]))) {
            (TableKind::View, Err(error)) => {
                notes.push(format!("the view `{name}` cannot be read: {error}"))
            }
            (TableKind::Ordinary, Ok(true)) if !is_bookkeeping(name) => notes.push(format!(
                "the wanted schema puts rows in `{name}`; only definitions are compared, so add \
                 any new rows to the migration yourself"
            )),
            _ => {}
        }
    }
    Ok(notes)
}

/// A string in double quotes looks like a name. SQLite respells those across the schema whenever
/// a column is renamed, so that is done to both sides before they are compared.
fn settle_quotes(connection: &Connection) {
    // It fails if a view is broken, which leaves the quotes as they were.
    _ = connection
        .execute_batch("CREATE TABLE resq_probe (a); ALTER TABLE resq_probe RENAME a TO b");
    _ = connection.execute_batch("DROP TABLE resq_probe");
}

/// `sql` with its semicolon, which must not land in a comment at its end.
pub fn terminated(sql: &str) -> String {
    let end = tokens(sql).last().map_or(0, |last| last.range().end);
    format!("{};", &sql[..end])
}

fn indexes_another_table(table: &Table) -> bool {
    table
        .module()
        .is_some_and(|module| module.starts_with("fts"))
        && table.content_option().is_some()
}

/// A schema at one moment.
struct Snapshot {
    objects: Vec<Object>,
    descriptions: Vec<Table>,
}

impl Snapshot {
    fn of(connection: &Connection) -> Result<Self> {
        Ok(Self {
            objects: objects(connection)?,
            descriptions: definition::tables(connection, "main")?,
        })
    }

    fn tables(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.kind == "table")
    }

    /// What SQLite says of the table or view that has the name and the kind of `object`.
    fn described(&self, object: &Object) -> Option<&Table> {
        object.namesake(&self.objects)?;
        (self.descriptions.iter()).find(|table| table.name.eq_ignore_ascii_case(&object.name))
    }
}
