//! Writes a migration's statements, and runs each as it goes.

use resq_base::definition::TableKind;
use resq_base::lexer::tokens;
use resq_base::migrate::Rebuild;
use resq_base::objects::{Object, objects};
use resq_base::quote_if_needed;
use rusqlite::Connection;

use super::{Draft, Snapshot, terminated};
use crate::outcome::{Context, Failure, Result};

/// Runs statements on the current schema, and keeps their text.
pub(super) struct Writer<'a> {
    pub(super) connection: &'a Connection,
    pub(super) draft: Draft,
}

impl Writer<'_> {
    pub(super) fn run(&mut self, sql: &str) -> Result<()> {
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

    /// Has the migration keep the indexes and triggers that a real file has on `object`, and refuse
    /// a file where it has other `columns`.
    pub(super) fn declare_rebuild(&mut self, object: &Object, columns: Option<Vec<String>>) {
        let name = object.name.clone();
        self.draft.sql += &(Rebuild { name, columns }.comment() + "\n");
    }

    pub(super) fn start_paragraph(&mut self) {
        if !self.draft.sql.is_empty() && !self.draft.sql.ends_with("\n\n") {
            self.draft.sql.push('\n');
        }
    }

    /// Drops the indexes, views and triggers that are not wanted as they are, and the views and
    /// triggers that rest on those or on the `disturbed` tables.
    pub(super) fn drop_dependents(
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
            if object.kind == "view" && object.namesake(&wanted.objects).is_some() {
                self.declare_rebuild(object, None);
            }
            // A file that was adopted at a baseline may lack it.
            self.run(&format!(
                "DROP {} IF EXISTS {}",
                object.kind.to_uppercase(),
                quote_if_needed(&object.name)
            ))?;
        }
        Ok(())
    }

    /// Creates the wanted objects of these `kinds` that are not there, and gives them.
    pub(super) fn create_missing<'w>(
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

    pub(super) fn finish(mut self, wanted: &Snapshot) -> Result<Draft> {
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

fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|token| token.unquoted().eq_ignore_ascii_case(name))
}
