//! Writes the migration that turns one schema into another.
//!
//! Each statement is run on a database in memory as it is written. So SQLite carries a rename
//! through the schema, says what ALTER TABLE can do, and shows at the end that the result is right.

mod alter;
mod instructions;
#[cfg(test)]
mod property;
mod rebuild;

use resq_base::definition::{self, Table, TableKind};
use resq_base::lexer::tokens;
use resq_base::objects::{Object, objects};
use resq_base::quote_if_needed;
use rusqlite::Connection;

pub use instructions::Instructions;

use crate::outcome::{Context, Failure, Result};
use instructions::Choices;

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
    let wanted = Snapshot::of(wanted)?;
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
        let comment = table
            .namesake(&wanted.objects)
            .map_or("", |_| "-- resq: allow(lost_data)\n");
        writer.run(&format!(
            "{comment}DROP TABLE {}",
            quote_if_needed(&table.name)
        ))?;
    }
    let created = writer.create_missing(&wanted, &["table"])?;
    for change in &changes {
        writer.start_paragraph();
        if !alter::try_in_place(&mut writer, change)? {
            rebuild::write(&mut writer, change, &wanted)?;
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
    // A full-text index of another table starts empty.
    for table in created
        .into_iter()
        .chain(changes.iter().map(|change| change.new))
    {
        if wanted.described(table).is_some_and(indexes_another_table) {
            let name = quote_if_needed(&table.name);
            writer.run(&format!("INSERT INTO {name} ({name}) VALUES ('rebuild')"))?;
        }
    }
    writer.finish(&wanted)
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

fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|token| token.unquoted().eq_ignore_ascii_case(name))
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

/// A table that stays, and is not as it is wanted.
struct Change<'a> {
    old: &'a Object,
    new: &'a Object,
    old_table: &'a Table,
    new_table: &'a Table,
    choices: &'a Choices,
}

impl<'a> Change<'a> {
    fn of(
        old: &'a Object,
        current: &'a Snapshot,
        wanted: &'a Snapshot,
        choices: &'a Choices,
    ) -> Option<Self> {
        let change = Self {
            old,
            new: old.namesake(&wanted.objects)?,
            old_table: current.described(old)?,
            new_table: wanted.described(old)?,
            choices,
        };
        (!old.is_same_as(change.new) || change.rewrites_values()).then_some(change)
    }

    /// Whether the user has asked for other values in a column of the new table.
    fn rewrites_values(&self) -> bool {
        let table = &self.new.name;
        self.new_table.columns.iter().any(|column| {
            self.choices.fill(table, &column.name).is_some()
                || self.choices.drops(table, Some(&column.name))
        })
    }

    fn only_adds_columns(&self) -> bool {
        alter::statements(self).is_some_and(|all| all.iter().all(alter::Alteration::adds_column))
    }

    /// The ways in which existing rows may fail the new definition, or be changed by it.
    fn notes(&self) -> Vec<String> {
        let (table, mut notes) = (&self.new.name, Vec::new());
        for new in &self.new_table.columns {
            let name = &new.name;
            let Some(old) = self.old_table.column(name).filter(|_| !new.generated) else {
                continue;
            };
            if new.not_null && !old.not_null && self.choices.fill(table, name).is_none() {
                notes.push(format!(
                    "`{table}.{name}` becomes NOT NULL, which will fail where it holds NULL; \
                     `--fill {table}.{name}=SQL` gives those rows a value"
                ));
            }
            if new.affinity != old.affinity && new.affinity != resq_base::Affinity::Blob {
                let ty = &new.declared_type;
                notes.push(format!(
                    "`{table}.{name}` becomes {ty}, and SQLite will convert the values that it can"
                ));
            }
        }
        let rules = ["UNIQUE", "PRIMARY", "CHECK", "REFERENCES", "STRICT"];
        let has_rule =
            |sql: &str| tokens(sql).any(|token| rules.iter().any(|rule| token.is_word(rule)));
        if let (Some(old), Some(new)) = (self.old.parts(), self.new.parts()) {
            let columns = (new.columns.iter())
                .filter(|column| {
                    old.column(&column.name)
                        .is_none_or(|c| c.clause != column.clause)
                })
                .map(|column| &column.clause);
            let mut added = columns.chain(
                new.constraints
                    .iter()
                    .filter(|c| !old.constraints.contains(c)),
            );
            if added.any(|clause| has_rule(&clause.sql))
                || (self.new_table.strict && !self.old_table.strict)
            {
                notes.push(format!(
                    "`{table}` gets a constraint that existing rows may break"
                ));
            }
        }
        notes
    }
}

/// Runs statements on the current schema, and keeps their text.
struct Writer<'a> {
    connection: &'a Connection,
    draft: Draft,
}

impl Writer<'_> {
    fn run(&mut self, sql: &str) -> Result<()> {
        let sql = terminated(sql);
        (self.connection.execute_batch(&sql))
            .map_err(|error| match error {
                rusqlite::Error::SqlInputError { msg, .. } => Failure::new(msg),
                error => Failure::new(error),
            })
            .context(format_args!("the migration would fail at `{sql}`"))?;
        self.draft.sql += &format!("{sql}\n");
        Ok(())
    }

    fn start_paragraph(&mut self) {
        if !self.draft.sql.is_empty() && !self.draft.sql.ends_with("\n\n") {
            self.draft.sql.push('\n');
        }
    }

    /// Drops the indexes, views and triggers that are not wanted as they are, and the views and
    /// triggers that rest on those or on the `disturbed` tables.
    fn drop_dependents(
        &mut self,
        old: &Snapshot,
        wanted: &Snapshot,
        disturbed: Vec<&Object>,
    ) -> Result<()> {
        let is_unwanted = |object: &Object| {
            object
                .namesake(&wanted.objects)
                .is_none_or(|new| !new.is_same_as(object))
        };
        let is_broken = |view: &Object| {
            old.described(view)
                .is_some_and(|table| table.kind == TableKind::View && table.columns.is_empty())
        };
        let has_disturbance = !disturbed.is_empty();
        let mut going = disturbed;
        let must_go = |object: &Object, going: &[&Object]| match object.kind.as_str() {
            "table" => false,
            "index" => is_unwanted(object),
            _ => {
                is_unwanted(object)
                    || (has_disturbance && is_broken(object))
                    || going.iter().any(|other| {
                        other.kind != "trigger" && mentions(object.after_name(), &other.name)
                    })
            }
        };
        while let Some(next) =
            (old.objects.iter()).find(|o| !going.contains(o) && must_go(o, &going))
        {
            going.push(next);
        }
        self.start_paragraph();
        for object in old
            .objects
            .iter()
            .rev()
            .filter(|o| o.kind != "table" && going.contains(o))
        {
            self.run(&format!(
                "DROP {} {}",
                object.kind.to_uppercase(),
                quote_if_needed(&object.name)
            ))?;
        }
        Ok(())
    }

    /// Creates the wanted objects of these `kinds` that are not there, and gives them.
    fn create_missing<'w>(
        &mut self,
        wanted: &'w Snapshot,
        kinds: &[&str],
    ) -> Result<Vec<&'w Object>> {
        let present = objects(self.connection)?;
        let missing: Vec<_> = (wanted.objects.iter())
            .filter(|object| kinds.contains(&&*object.kind) && object.namesake(&present).is_none())
            .collect();
        self.start_paragraph();
        for object in &missing {
            if object.kind != "index" {
                self.start_paragraph();
            }
            self.run(&object.sql)?;
        }
        Ok(missing)
    }

    fn finish(mut self, wanted: &Snapshot) -> Result<Draft> {
        let reached = objects(self.connection)?;
        let is_unmatched = |object: &&Object, others: &[Object]| {
            object
                .namesake(others)
                .is_none_or(|o| !o.is_same_as(object))
        };
        let stray = (wanted
            .objects
            .iter()
            .find(|object| is_unmatched(object, &reached)))
        .or_else(|| {
            reached
                .iter()
                .find(|object| is_unmatched(object, &wanted.objects))
        });
        if let Some(Object { kind, name, .. }) = stray {
            return Err(Failure::new(format!(
                "cannot work out the statements that give the {kind} `{name}` its wanted form; \
                 write that part in a migration of its own"
            )));
        }
        if self.draft.sql.ends_with("\n\n") {
            self.draft.sql.pop();
        }
        if !self.draft.notes.is_empty() {
            let advice = "try it on real data with `resq migrate FILE --trial`";
            self.draft.notes.push(advice.to_owned());
        }
        Ok(self.draft)
    }
}
