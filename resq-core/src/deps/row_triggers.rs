//! The TEMP triggers that report the rows on which SQLite's update hook is silent: those of a
//! WITHOUT ROWID table, and the victims that REPLACE deletes.
//!
//! They run before each change, since a statement that stops early can skip an AFTER trigger and
//! still keep the row. A row that is then left alone is only reported needlessly.

use resq_base::definition::{Index, Table};
use resq_base::lexer::tokens;
use resq_base::{fingerprint, quote_identifier};

/// The triggers call this with the table's name, a [`RowEvent`], and the row's key or rowid.
pub(crate) const REPORT_FUNCTION: &str = "resq_row_changed";
/// The start of each trigger's name.
pub(crate) const TRIGGER_PREFIX: &str = "resq_rows_";

/// What happens to a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RowEvent {
    Insert,
    Update,
    Delete,
    /// The row has a unique key that another is about to take.
    Conflict,
}

impl RowEvent {
    pub(crate) fn from_code(code: i64) -> Option<Self> {
        let all = [Self::Insert, Self::Update, Self::Delete, Self::Conflict];
        all.into_iter().find(|event| *event as i64 == code)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct RowTrigger {
    pub event: RowEvent,
    /// It follows from the rest of `sql`, so a trigger for an older definition has another name.
    pub name: String,
    pub sql: String,
}

/// Writes the triggers of one table of `main`.
pub(super) struct RowTriggers<'a> {
    table: &'a Table,
    /// The quoted columns of the primary key, or a name of the rowid.
    key: Vec<String>,
}

impl<'a> RowTriggers<'a> {
    /// `None` if columns hide every name of the rowid.
    pub(super) fn new(table: &'a Table, rowid_name: Option<&str>) -> Option<Self> {
        let mut triggers = Self {
            table,
            key: Vec::new(),
        };
        triggers.key = match table.without_rowid {
            true => Vec::from_iter(table.primary_key.iter().map(|c| triggers.column(*c))),
            false => vec![rowid_name?.to_owned()],
        };
        Some(triggers)
    }

    /// Those that report every changed row. The update hook does that if there is a rowid.
    pub(super) fn for_changes(&self) -> Vec<RowTrigger> {
        use RowEvent::{Delete, Insert, Update};
        if !self.table.without_rowid {
            return Vec::new();
        }
        let moves =
            (self.key.iter()).map(|key| format!("old.{key} IS NOT new.{key} COLLATE BINARY"));
        let (old, new) = (self.report(Update, "old."), self.report(Update, "new."));
        let on_update = format!("{old}; {new} WHERE {}", Vec::from_iter(moves).join(" OR "));
        vec![
            self.trigger(Insert, "INSERT", &self.report(Insert, "new.")),
            self.trigger(Update, "UPDATE", &on_update),
            self.trigger(Delete, "DELETE", &self.report(Delete, "old.")),
        ]
    }

    /// Those that report the victims of REPLACE. `None` if a unique index hides its victims, and
    /// none are needed if the only possible victim has the new row's rowid.
    /// `unique` are the columns that its unique indexes read.
    pub(super) fn for_victims(&self, unique: &[usize]) -> Option<Vec<RowTrigger>> {
        let alias = self.table.rowid_alias;
        let has_rowid =
            |index: &Index| alias.is_some() && index.terms.iter().any(|t| t.column == alias);
        let indexes =
            (self.table.indexes.iter()).filter(|index| index.is_unique && !has_rowid(index));
        let searches: Vec<_> = indexes
            .map(|index| self.search(index))
            .collect::<Option<_>>()?;
        if searches.is_empty() {
            return Some(Vec::new());
        }
        // UPDATE OF does not fire when only the inputs of a generated column are set.
        if unique
            .iter()
            .any(|column| self.table.columns[*column].generated)
        {
            return None;
        }
        let body = searches.join("; ");
        let columns = Vec::from_iter(unique.iter().map(|column| self.column(*column))).join(", ");
        Some(vec![
            self.trigger(RowEvent::Insert, "INSERT", &body),
            self.trigger(RowEvent::Update, &format!("UPDATE OF {columns}"), &body),
        ])
    }

    /// Reports the row that has the new row's key in `index`.
    fn search(&self, index: &Index) -> Option<String> {
        let (mut conditions, mut statements) = (Vec::new(), Vec::new());
        for term in &index.terms {
            let (declared, name) = (&self.table.columns[term.column?], self.column(term.column?));
            let collation = quote_identifier(&term.collation);
            conditions.push(format!("{name} = new.{name} COLLATE {collation}"));
            // REPLACE puts the default in place of NULL after the trigger. No key means any row.
            if declared.not_null && declared.default.is_some() {
                let call = self.call(RowEvent::Conflict, &[]);
                statements.push(format!("{call} WHERE new.{name} IS NULL"));
            }
        }
        // Without its WHERE clause, a partial index would not be used.
        let mut clause = tokens(&index.sql).skip_while(|token| !token.is_word("WHERE"));
        if let (Some(keyword), Some(last)) = (clause.next(), clause.last()) {
            let condition = &index.sql[keyword.range().end..last.range().end];
            conditions.push(format!("({condition})"));
        }
        let (report, table) = (self.report(RowEvent::Conflict, ""), self.quoted_name());
        statements.push(format!(
            "{report} FROM {table} WHERE {}",
            conditions.join(" AND ")
        ));
        Some(statements.join("; "))
    }

    fn report(&self, event: RowEvent, qualifier: &str) -> String {
        let key = self.key.iter().map(|key| format!(", {qualifier}{key}"));
        self.call(event, &Vec::from_iter(key))
    }

    fn call(&self, event: RowEvent, key: &[String]) -> String {
        let (name, code) = (self.table.name.replace('\'', "''"), event as i64);
        format!("SELECT {REPORT_FUNCTION}('{name}', {code}{})", key.concat())
    }

    fn trigger(&self, event: RowEvent, operation: &str, body: &str) -> RowTrigger {
        let rest = format!(
            "BEFORE {operation} ON {} BEGIN {body}; END",
            self.quoted_name()
        );
        let name = format!("{TRIGGER_PREFIX}{:016x}", fingerprint(&rest));
        RowTrigger {
            event,
            sql: format!("CREATE TEMP TRIGGER {name} {rest}"),
            name,
        }
    }

    fn column(&self, position: usize) -> String {
        quote_identifier(&self.table.columns[position].name)
    }

    fn quoted_name(&self) -> String {
        format!("main.{}", quote_identifier(&self.table.name))
    }
}
