//! The statements behind a table's methods. Each takes its values as `?1`, `?2` and so on, and
//! then the flags of its optional parts.

use resq_analysis::Column;
use resq_base::quote_identifier;
use syn::ext::IdentExt;

use super::mapping::{Mapping, Pair};
use super::unique::Key;

impl<'a> Mapping<'a> {
    pub(super) fn select(&self, columns: &str) -> String {
        format!("SELECT {columns} FROM {}", self.name())
    }

    pub(super) fn select_all(&self) -> String {
        let select = self.select(&self.own_columns());
        if let Ok(key) = self.key() {
            return format!("{select} ORDER BY {}", collated_columns(&key));
        }
        if self.table.primary_key.is_empty() {
            return select;
        }
        let name = |&index: &usize| quote_identifier(&self.table.columns[index].name);
        format!(
            "{select} ORDER BY {}",
            list(self.table.primary_key.iter().map(name))
        )
    }

    pub(super) fn select_one(&self, key: &Key) -> String {
        let select = self.select(&self.own_columns());
        let condition = key.condition.map(|sql| format!(" AND ({sql})"));
        format!(
            "{select} WHERE {}{}",
            matching(key),
            condition.unwrap_or_default()
        )
    }

    /// Takes the key and the limit. Its flag says whether the page starts behind that key.
    pub(super) fn select_page(&self, key: &Key) -> String {
        let (columns, count) = (collated_columns(key), key.pairs.len());
        format!(
            "{} WHERE {{({columns}) > ({}) IF ?{}}} ORDER BY {columns} LIMIT ?{}",
            self.select(&self.own_columns()),
            placeholders(count),
            count + 2,
            count + 1,
        )
    }

    /// Takes what [`Self::current_row`] does.
    pub(super) fn select_exists(&self, key: &Key) -> String {
        let row = self.current_row(key, 0);
        format!("SELECT EXISTS ({} WHERE {row})", self.select("1"))
    }

    pub(super) fn insert(&self, values: &[Pair]) -> String {
        if values.is_empty() {
            return format!("INSERT INTO {} DEFAULT VALUES", self.name());
        }
        let (columns, values) = (list(values.iter().map(column)), placeholders(values.len()));
        format!("INSERT INTO {} ({columns}) VALUES ({values})", self.name())
    }

    /// Not REPLACE, which would delete the row, its children, and any other row in its way.
    pub(super) fn upsert(&self, values: &[Pair], key: &Key<'a>) -> String {
        let changes = self.changed(key);
        let changes = (changes.iter().map(column)).map(|name| format!("{name} = excluded.{name}"));
        let condition = key.condition.map(|sql| format!(" WHERE {sql}"));
        format!(
            "{} ON CONFLICT ({}){} DO UPDATE SET {}",
            self.insert(values),
            list(key.pairs.iter().map(column)),
            condition.unwrap_or_default(),
            list(changes.chain(self.next_version())),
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

    /// Takes the key, and then `values`.
    pub(super) fn update(&self, key: &Key, values: &[Pair]) -> String {
        let numbered = values.iter().zip(key.pairs.len() + 1..);
        let changes = list(numbered.map(|(pair, number)| format!("{} = ?{number}", column(pair))));
        format!(
            "UPDATE {} SET {changes} WHERE {}",
            self.name(),
            matching(key)
        )
    }

    /// Takes the key, any version, and the settable fields. Its flags say whether to check the
    /// version, if there is one; whether to set each field; and whether any is set.
    pub(super) fn update_some(&self, key: &Key) -> String {
        let (settable, versions) = (self.settable(), usize::from(self.version.is_some()));
        let first_value = key.pairs.len() + versions + 1;
        let first_flag = first_value + settable.len() + versions;
        let assign = |(index, pair): (usize, &Pair)| {
            let (value, flag) = (first_value + index, first_flag + index);
            format!("{{{} = ?{value} IF ?{flag}}}", column(pair))
        };
        let mut changes: Vec<_> = settable.iter().enumerate().map(assign).collect();
        // A table that is all key has nothing to set, and SET needs an assignment to drop.
        let same_key = || format!("{0} = {0}", column(&key.pairs[0]));
        let last = (self.next_version()).or_else(|| settable.is_empty().then(same_key));
        changes.extend(last.map(|sql| format!("{{{sql} IF ?{}}}", first_flag + settable.len())));
        format!(
            "UPDATE {} SET {} WHERE {} RETURNING {}",
            self.name(),
            changes.join(", "),
            self.current_row(key, settable.len()),
            self.own_columns(),
        )
    }

    /// Takes what [`Self::current_row`] does.
    pub(super) fn delete(&self, key: &Key) -> String {
        format!(
            "DELETE FROM {} WHERE {}",
            self.name(),
            self.current_row(key, 0)
        )
    }

    /// A condition that takes the key and any version. After `other_values` more comes the flag
    /// that says whether to check that version.
    fn current_row(&self, key: &Key, other_values: usize) -> String {
        let Some(version) = self.version else {
            return matching(key);
        };
        let (version, value) = (quote_identifier(&version.name), key.pairs.len() + 1);
        let flag = value + other_values + 1;
        format!("{} AND {{{version} = ?{value} IF ?{flag}}}", matching(key))
    }

    fn next_version(&self) -> Option<String> {
        let name = quote_identifier(&self.version?.name);
        Some(format!("{name} = {name} + 1"))
    }

    /// What an update or an upsert by `key` sets. Where the key is all there is, setting it to
    /// itself still tells whether the row exists.
    pub(super) fn changed(&self, key: &Key<'a>) -> Vec<Pair<'a>> {
        let mut changed = self.settable();
        if changed.is_empty() {
            changed.push(key.pairs[0]);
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

/// Takes the key from `?1` on.
fn matching(key: &Key) -> String {
    let equation = |(index, pair): (usize, &Pair)| {
        format!("{} = ?{}{}", column(pair), index + 1, collate(key, index))
    };
    let equations: Vec<_> = key.pairs.iter().enumerate().map(equation).collect();
    equations.join(" AND ")
}

/// The key's columns, to be compared as its index compares them.
fn collated_columns(key: &Key) -> String {
    list((key.pairs.iter().enumerate()).map(|(index, pair)| column(pair) + &collate(key, index)))
}

fn collate(key: &Key, index: usize) -> String {
    let clause = |name| format!(" COLLATE {}", quote_identifier(name));
    key.collations[index].map(clause).unwrap_or_default()
}

fn placeholders(count: usize) -> String {
    list((1..=count).map(|number| format!("?{number}")))
}

fn column(pair: &Pair) -> String {
    quote_identifier(&pair.column.name)
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
