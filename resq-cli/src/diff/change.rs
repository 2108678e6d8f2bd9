//! A table that differs between the two schemas.

use resq_base::definition::{Column, Table};
use resq_base::lexer::tokens;
use resq_base::objects::{ColumnPart, Object};

use super::instructions::Choices;
use super::{Snapshot, alter};

/// A table that stays, and is not as it is wanted.
pub(super) struct Change<'a> {
    pub(super) old: &'a Object,
    pub(super) new: &'a Object,
    pub(super) old_table: &'a Table,
    pub(super) new_table: &'a Table,
    pub(super) choices: &'a Choices,
}

impl<'a> Change<'a> {
    pub(super) fn of(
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
    pub(super) fn rewrites_values(&self) -> bool {
        let table = &self.new.name;
        self.new_table.columns.iter().any(|column| {
            self.choices.fill(table, &column.name).is_some()
                || self.choices.drops(table, Some(&column.name))
        })
    }

    pub(super) fn only_adds_columns(&self) -> bool {
        alter::statements(self).is_some_and(|all| all.iter().all(alter::Alteration::adds_column))
    }

    /// Whether a new column gets only NULL, or new rowids, which no key objects to.
    fn satisfies_itself(&self, part: &ColumnPart) -> bool {
        let is_valueless = |column: &Column| !column.generated && column.default.is_none();
        self.new_table.column(&part.name).is_some_and(is_valueless)
            && self.choices.fill(&self.new.name, &part.name).is_none()
            && !tokens(&part.clause.sql).any(|token| token.is_word("CHECK"))
    }

    /// The ways in which existing rows may fail the new definition, or be changed by it.
    pub(super) fn notes(&self) -> Vec<String> {
        let (table, mut notes) = (&self.new.name, Vec::new());
        for (position, new) in self.new_table.columns.iter().enumerate() {
            let name = &new.name;
            let Some(old) = self.old_table.column(name).filter(|_| !new.generated) else {
                continue;
            };
            if new.not_null && !old.not_null && self.choices.fill(table, name).is_none() {
                let effect = match self.new_table.rowid_alias == Some(position) {
                    true => "becomes the rowid, so SQLite will number the rows",
                    false => "becomes NOT NULL, which will fail",
                };
                notes.push(format!(
                    "`{table}.{name}` {effect} where it holds NULL; \
                     `--fill {table}.{name}=SQL` gives those rows a value"
                ));
            }
            if new.affinity != old.affinity && new.affinity != resq_base::Affinity::Blob {
                let ty = &new.declared_type;
                let change = match ty.eq_ignore_ascii_case(&old.declared_type) {
                    true => format!("is {ty} in a table that is no longer STRICT"),
                    false => format!("becomes {ty}"),
                };
                notes.push(format!(
                    "`{table}.{name}` {change}, and SQLite will convert the values that it can"
                ));
            }
        }
        let rules = ["UNIQUE", "PRIMARY", "CHECK", "REFERENCES", "STRICT"];
        let has_rule =
            |sql: &str| tokens(sql).any(|token| rules.iter().any(|rule| token.is_word(rule)));
        if let (Some(old), Some(new)) = (self.old.parts(), self.new.parts()) {
            let columns = (new.columns.iter())
                .filter(|column| match old.column(&column.name) {
                    Some(earlier) => earlier.clause != column.clause,
                    None => !self.satisfies_itself(column),
                })
                .map(|column| &column.clause);
            let added = columns.chain(
                new.constraints
                    .iter()
                    .filter(|c| !old.constraints.contains(c)),
            );
            let rules = added.map(|clause| &*clause.sql).filter(|sql| has_rule(sql));
            let strict = (self.new_table.strict && !self.old_table.strict).then_some("STRICT");
            notes.extend(
                rules
                    .chain(strict)
                    .map(|rule| format!("existing rows of `{table}` may not satisfy `{rule}`")),
            );
        }
        notes
    }
}
