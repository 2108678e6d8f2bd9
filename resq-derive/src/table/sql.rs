//! The statements behind a table's methods. Each takes its fields as `?1`, `?2` and so on.

use resq_analysis::Column;
use resq_base::quote_identifier;
use syn::ext::IdentExt;

use super::mapping::{Mapping, Pair};

impl<'a> Mapping<'a> {
    pub(super) fn select(&self, columns: &str) -> String {
        format!("SELECT {columns} FROM {}", self.name())
    }

    pub(super) fn select_all(&self) -> String {
        let select = self.select(&self.own_columns());
        if self.table.primary_key.is_empty() {
            return select;
        }
        let name = |&index: &usize| quote_identifier(&self.table.columns[index].name);
        format!(
            "{select} ORDER BY {}",
            list(self.table.primary_key.iter().map(name))
        )
    }

    pub(super) fn select_one(&self, key: &[Pair]) -> String {
        format!(
            "{} WHERE {}",
            self.select(&self.own_columns()),
            matching(key, 1)
        )
    }

    pub(super) fn insert(&self, values: &[Pair]) -> String {
        if values.is_empty() {
            return format!("INSERT INTO {} DEFAULT VALUES", self.name());
        }
        let columns = list(values.iter().map(column));
        let placeholders = list((1..=values.len()).map(|number| format!("?{number}")));
        format!(
            "INSERT INTO {} ({columns}) VALUES ({placeholders})",
            self.name()
        )
    }

    /// Not REPLACE, which would delete the row, its children, and any other row in its way.
    pub(super) fn upsert(&self, values: &[Pair], key: &[Pair<'a>]) -> String {
        let changes = self.changed(key);
        let changes = changes
            .iter()
            .map(column)
            .map(|name| format!("{name} = excluded.{name}"));
        let (key, changes) = (list(key.iter().map(column)), list(changes));
        format!(
            "{} ON CONFLICT ({key}) DO UPDATE SET {changes}",
            self.insert(values)
        )
    }

    /// Takes each field under its own name, for errors to show.
    pub(super) fn set_by_name(&self, values: &[Pair]) -> String {
        let assign = |pair| format!("{} = :{}", column(pair), pair.field.ident.unraw());
        format!(
            "UPDATE {} SET {}",
            self.name(),
            list(values.iter().map(assign))
        )
    }

    /// Takes `values`, and then `key`.
    pub(super) fn update(&self, values: &[Pair], key: &[Pair]) -> String {
        let (changes, row) = (list(equations(values, 1)), matching(key, values.len() + 1));
        format!("UPDATE {} SET {changes} WHERE {row}", self.name())
    }

    pub(super) fn delete(&self, key: &[Pair]) -> String {
        format!("DELETE FROM {} WHERE {}", self.name(), matching(key, 1))
    }

    /// What an update sets. Where the key is all there is, setting it to itself still tells
    /// whether the row exists.
    pub(super) fn changed(&self, key: &[Pair<'a>]) -> Vec<Pair<'a>> {
        let mut changed = self.written();
        changed.retain(|pair| !self.is_key(pair));
        if changed.is_empty() {
            changed.push(key[0]);
        }
        changed
    }

    pub(super) fn own_columns(&self) -> String {
        list((self.pairs.iter()).map(|pair| result_column(pair.column, self.is_key(pair))))
    }

    pub(super) fn every_column(&self) -> String {
        let shown = (self.table.columns.iter().enumerate()).filter(|(_, column)| !column.hidden);
        let is_key = |index| self.table.primary_key.contains(&index);
        list(shown.map(|(index, column)| result_column(column, is_key(index))))
    }

    fn name(&self) -> String {
        quote_identifier(&self.table.name)
    }
}

/// SQLite lets `code TEXT PRIMARY KEY` be NULL, which nobody means. So a key needs no `Option`,
/// and reading a NULL one is an error.
fn result_column(column: &Column, is_key: bool) -> String {
    let name = quote_identifier(&column.name);
    if is_key && column.ty.nullable {
        return format!(
            "{name} AS {}",
            quote_identifier(&format!("{}!", column.name))
        );
    }
    name
}

fn matching(key: &[Pair], first: usize) -> String {
    equations(key, first).collect::<Vec<_>>().join(" AND ")
}

fn equations(pairs: &[Pair], first: usize) -> impl Iterator<Item = String> {
    (pairs.iter().zip(first..)).map(|(pair, number)| format!("{} = ?{number}", column(pair)))
}

fn column(pair: &Pair) -> String {
    quote_identifier(&pair.column.name)
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
