//! What a table loses when a migration drops it and puts another in its place.

use resq_base::definition::{self, Column, Index, Table, TableKind, Trigger};
use resq_base::lexer::tokens;
use resq_base::migrate::Action;
use resq_base::{quote_if_needed, quote_text};
use rusqlite::Connection;

use super::{Dropped, Inspection, has_word, key, mentions};
use crate::warning::{Warning, WarningKind};

/// A warning about a rebuilt table, and what a later migration could do to settle it.
pub(super) struct Loss {
    pub(super) warning: Warning,
    table: String,
    lost: Lost,
}

enum Lost {
    Index(Shape),
    Trigger(Trigger),
    /// Data, which nothing brings back.
    Values,
}

/// An index, with its columns by name, so that it compares across a rebuild.
#[derive(Clone)]
struct Shape {
    name: String,
    is_unique: bool,
    /// Each term's column and collation, or none if the index is partial or has an expression.
    terms: Option<Vec<(String, String)>>,
}

impl Loss {
    /// Whether it still matters in the schema `tables`.
    pub(super) fn lasts_in(&self, tables: &[Table]) -> bool {
        find(tables, &self.table).is_some_and(|table| match &self.lost {
            Lost::Index(shape) => shape.is_missed_in(table),
            Lost::Trigger(trigger) => !has_trigger(table, trigger),
            Lost::Values => true,
        })
    }
}

/// What the migration, which has just run, has lost.
pub(super) fn losses(inspection: &Inspection, connection: &Connection) -> Vec<Loss> {
    let mut losses = Vec::new();
    if inspection.dropped.is_empty() {
        return losses;
    }
    let before = inspection.before.as_deref().unwrap_or_default();
    let after = definition::tables(connection, "main").unwrap_or_default();
    for dropped in &inspection.dropped {
        losses.extend(dangling_reference(inspection, dropped, &after));
        if let (Some(old), Some(new)) =
            (find(before, &dropped.origin), find(&after, &dropped.origin))
            && old.kind == TableKind::Ordinary
            && new.kind == TableKind::Ordinary
        {
            let rebuild = Rebuild {
                inspection,
                dropped,
                old,
                new,
            };
            losses.extend(rebuild.losses());
        }
    }
    losses
}

/// References follow a table that is renamed out of the way, and are left behind when it goes.
fn dangling_reference(inspection: &Inspection, dropped: &Dropped, after: &[Table]) -> Option<Loss> {
    let Dropped { origin, name, at } = dropped;
    let refers =
        |table: &&Table| (table.foreign_keys.iter()).any(|k| k.parent.eq_ignore_ascii_case(name));
    let child = after
        .iter()
        .find(refers)
        .filter(|_| find(after, name).is_none())?;
    let reason = format!(
        "`{}` is left with a foreign key to `{name}`, which is gone, so this migration will fail \
         wherever that key is used",
        child.name
    );
    let fix = if origin == name {
        format!("rebuild `{}` without that key, or drop it too", child.name)
    } else {
        format!(
            "references follow a renamed table, so create the new one under another name, fill it, \
             drop `{origin}`, and only then rename"
        )
    };
    Some(Loss {
        warning: inspection.warning(WarningKind::DanglingReference, at.clone(), reason, fix),
        table: child.name.clone(),
        lost: Lost::Values,
    })
}

struct Rebuild<'a> {
    inspection: &'a Inspection,
    dropped: &'a Dropped,
    old: &'a Table,
    new: &'a Table,
}

impl Rebuild<'_> {
    fn losses(&self) -> Vec<Loss> {
        let lineage = self.inspection.tables.get(&self.dropped.origin);
        // A table that was there before and takes this one's name brings its own rows.
        if lineage.is_none_or(|lineage| lineage.origin.is_some()) {
            return Vec::new();
        }
        let Some(filled) = lineage.and_then(|lineage| lineage.filled.as_ref()) else {
            return self.lost_rows().into_iter().collect();
        };
        let indexes = self
            .old
            .indexes
            .iter()
            .filter_map(|index| self.lost_index(index));
        let triggers = self
            .old
            .triggers
            .iter()
            .filter_map(|t| self.lost_trigger(t));
        let columns = self
            .old
            .columns
            .iter()
            .filter_map(|c| self.lost_column(c, filled));
        (columns
            .chain(indexes)
            .chain(triggers)
            .chain(self.lost_mark()))
        .collect()
    }

    fn loss(&self, kind: WarningKind, what: &str, fix: String, lost: Lost) -> Loss {
        let table = self.new.name.clone();
        let reason = format!("this rebuild of `{table}` loses {what}");
        let warning = (self.inspection).warning(kind, self.dropped.at.clone(), reason, fix);
        Loss {
            warning,
            table,
            lost,
        }
    }

    fn lost_rows(&self) -> Option<Loss> {
        let name = quote_if_needed(&self.old.name);
        let is_emptied =
            |action| matches!(action, Action::Delete(t) if key(&t) == self.dropped.origin);
        let fix = format!(
            "copy them into the new table before the old one is dropped; or, if they are meant to \
             go, say so first:\nDELETE FROM {name};"
        );
        // A step in Rust may copy them.
        let is_meant = self.inspection.actions().any(is_emptied) || self.inspection.has_steps;
        (!is_meant).then(|| self.loss(WarningKind::LostData, "all its rows", fix, Lost::Values))
    }

    /// A column that the new table leaves out is meant to go, unless a new one that nothing fills
    /// looks like it under another name.
    fn lost_column(&self, old: &Column, filled: &[String]) -> Option<Loss> {
        let is_empty = |column: &&Column| {
            let is_filled = |name: &String| name == "*" || column.name.eq_ignore_ascii_case(name);
            !column.generated && !filled.iter().any(is_filled)
        };
        let name = &old.name;
        let heir = match self.new.column(name) {
            Some(namesake) => Some(namesake),
            None if mentions(&self.inspection.text, name) => None,
            None => (self.new.columns.get(self.old.column_index(name)?)).filter(|column| {
                self.old.column(&column.name).is_none() && column.declared_type == old.declared_type
            }),
        };
        let heir = &heir
            .filter(is_empty)
            .filter(|_| !self.inspection.has_steps)?
            .name;
        let fix = format!("add `{heir}` to the columns of the INSERT, and `{name}` to its SELECT");
        let what = format!("the values of `{name}`, which it does not copy");
        Some(self.loss(WarningKind::LostData, &what, fix, Lost::Values))
    }

    fn lost_index(&self, index: &Index) -> Option<Loss> {
        // To remove a constraint is a reason for a rebuild, and its index goes with it.
        if index.sql.is_empty() || self.is_dropped_by_name(&index.name) {
            return None;
        }
        let shape = Shape::of(index, self.old);
        let is_gone =
            |c: &Column| self.new.column(&c.name).is_none() && mentions(&index.sql, &c.name);
        if !shape.is_missed_in(self.new) || self.old.columns.iter().any(is_gone) {
            return None;
        }
        let kind = if index.is_unique {
            "unique index"
        } else {
            "index"
        };
        let what = format!("the {kind} `{}`", index.name);
        Some(self.loss(
            WarningKind::LostIndex,
            &what,
            restore(&index.sql),
            Lost::Index(shape),
        ))
    }

    fn lost_trigger(&self, trigger: &Trigger) -> Option<Loss> {
        if has_trigger(self.new, trigger) || self.is_dropped_by_name(&trigger.name) {
            return None;
        }
        let (what, fix) = (
            format!("the trigger `{}`", trigger.name),
            restore(&trigger.sql),
        );
        Some(self.loss(
            WarningKind::LostTrigger,
            &what,
            fix,
            Lost::Trigger(trigger.clone()),
        ))
    }

    fn lost_mark(&self) -> Option<Loss> {
        let counts = |table: &Table| has_word(&table.sql, "AUTOINCREMENT");
        let is_kept = counts(self.new) && mentions(&self.inspection.text, "sqlite_sequence");
        if !counts(self.old) || self.new.rowid_alias.is_none() || is_kept {
            return None;
        }
        let is_renamed_to_it = |action| match action {
            Action::RenameTable { table, to } if key(&to) == self.dropped.origin => {
                Some(table.unquoted())
            }
            _ => None,
        };
        let interim = self
            .inspection
            .actions()
            .filter_map(is_renamed_to_it)
            .last();
        let keyword = if counts(self.new) {
            ""
        } else {
            "declare the new key AUTOINCREMENT, and "
        };
        let fix = match interim {
            None if self.dropped.name == self.dropped.origin => format!(
                "{keyword}rebuild it under another name, so that its row of `sqlite_sequence` can \
                 be carried over, as `resq new NAME --to schema.sql` does"
            ),
            interim => {
                let new = quote_text(interim.as_deref().unwrap_or(&self.new.name));
                let old = quote_text(&self.dropped.name);
                format!(
                    "{keyword}carry it over, just before this statement:\n\
                     DELETE FROM sqlite_sequence WHERE name = {new};\n\
                     UPDATE sqlite_sequence SET name = {new} WHERE lower(name) = {old};"
                )
            }
        };
        let what = "its AUTOINCREMENT mark, so the ids of deleted rows can be given out again";
        Some(self.loss(WarningKind::LostAutoincrement, what, fix, Lost::Values))
    }

    fn is_dropped_by_name(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        (self.inspection.actions())
            .any(|a| matches!(a, Action::DropDependent(t) if key(&t) == name))
    }
}

fn restore(sql: &str) -> String {
    format!("create it again, at the end of this migration or in a new one:\n{sql};")
}

impl Shape {
    fn of(index: &Index, table: &Table) -> Self {
        let terms = index.terms.iter().map(|term| {
            let column = table.columns[term.column?].name.to_ascii_lowercase();
            Some((column, term.collation.clone()))
        });
        Self {
            name: index.name.to_ascii_lowercase(),
            is_unique: index.is_unique,
            terms: terms.collect::<Option<_>>().filter(|_| !index.is_partial),
        }
    }

    /// Whether `table` has its columns, and nothing that does its work.
    fn is_missed_in(&self, table: &Table) -> bool {
        let stands_in = |other: Self| match (&self.terms, &other.terms) {
            _ if other.name == self.name => true,
            (Some(own), Some(terms)) if self.is_unique => other.is_unique && terms == own,
            (Some(own), Some(terms)) => terms.starts_with(own),
            _ => false,
        };
        let columns: Vec<_> = (self.terms.iter().flatten())
            .map(|(name, _)| table.column_index(name))
            .collect();
        let is_rowid = table.rowid_alias.is_some() && columns == [table.rowid_alias];
        let mut others = table.indexes.iter().map(|index| Self::of(index, table));
        !is_rowid && !columns.contains(&None) && !others.any(stands_in)
    }
}

/// Whether `table` has a trigger with the name of `wanted`, or with its body.
fn has_trigger(table: &Table, wanted: &Trigger) -> bool {
    fn body(trigger: &Trigger) -> impl Iterator<Item = String> {
        let body = tokens(&trigger.sql).skip_while(|token| !token.is_word("BEGIN"));
        body.map(|token| key(&token))
    }
    let is_it =
        |own: &Trigger| own.name.eq_ignore_ascii_case(&wanted.name) || body(own).eq(body(wanted));
    table.triggers.iter().any(is_it)
}

fn find<'a>(tables: &'a [Table], name: &str) -> Option<&'a Table> {
    tables.iter().find(|t| t.name.eq_ignore_ascii_case(name))
}
