//! The keys that a row is found or upserted by.

use resq_base::definition::Index;
use resq_base::lexer::tokens;
use syn::{Error, Ident, Result};

use super::mapping::{Mapping, Pair};

/// Columns in which no two rows have the same values.
pub(super) struct Key<'a> {
    pub(super) pairs: Vec<Pair<'a>>,
    /// For each, the collation of the index, if that is not the column's own.
    pub(super) collations: Vec<Option<&'a str>>,
    /// The WHERE of a partial index. Only the rows that meet it are unique.
    pub(super) condition: Option<&'a str>,
}

impl<'a> Key<'a> {
    pub(super) fn primary(mapping: &Mapping<'a>, pairs: Vec<Pair<'a>>) -> Self {
        let index = mapping.table.indexes.iter().find(|i| i.is_primary_key);
        // A rowid has no index.
        (index.and_then(|index| Self::of(index, &pairs))).unwrap_or_else(|| Self {
            collations: vec![None; pairs.len()],
            pairs,
            condition: None,
        })
    }

    /// The key that `unique(..)` names with `fields`.
    pub(super) fn unique(mapping: &Mapping<'a>, fields: &[Ident]) -> Result<Self> {
        let pairs =
            (fields.iter().map(|name| mapping.pair_named(name))).collect::<Result<Vec<_>>>()?;
        let indexes = mapping.table.indexes.iter().filter(|index| index.is_unique);
        let mut matching: Vec<_> = indexes.filter_map(|i| Self::of(i, &pairs)).collect();
        matching.sort_by_key(|key| key.condition.is_some());
        matching.into_iter().next().ok_or_else(|| {
            let columns: Vec<_> = pairs.iter().map(|pair| pair.column.name.as_str()).collect();
            let message = format!(
                "`{}` has no UNIQUE constraint or index on exactly ({}); add one in a migration, \
                 or look rows up with `query!`",
                mapping.table.name,
                columns.join(", ")
            );
            Error::new(fields[0].span(), message)
        })
    }

    /// The key of `index`, if its terms are the columns of `pairs` in any order.
    fn of(index: &'a Index, pairs: &[Pair<'a>]) -> Option<Self> {
        let is_named = |column| pairs.iter().any(|pair| Some(pair.index) == column);
        if index.terms.len() != pairs.len() || !index.terms.iter().all(|t| is_named(t.column)) {
            return None;
        }
        let collation = |pair: &Pair| {
            let term = index.terms.iter().find(|t| t.column == Some(pair.index))?;
            (term.collation != pair.column.collation).then_some(term.collation.as_str())
        };
        Some(Self {
            pairs: pairs.to_vec(),
            collations: pairs.iter().map(collation).collect(),
            condition: condition(&index.sql),
        })
    }
}

/// What follows WHERE in a CREATE INDEX, without a comment at its end.
fn condition(sql: &str) -> Option<&str> {
    let keyword = tokens(sql).find(|token| token.is_word("WHERE"))?;
    Some(&sql[keyword.range().end..tokens(sql).last()?.range().end])
}
