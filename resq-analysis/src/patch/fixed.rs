//! Which columns must be equal in a set of joined rows, given some that are.

use std::collections::BTreeSet;

use resq_base::Affinity;

use super::flat::{Condition, Flat};
use crate::bind::*;

/// Columns of ordinary tables that have one value, as BINARY compares it.
pub(super) struct Fixed {
    pub columns: BTreeSet<ColumnRef>,
    /// The tables that have one row.
    pub tables: BTreeSet<SourceId>,
}

impl Flat<'_> {
    /// What follows from `given` through equalities and unique keys. A table that is LEFT JOINed
    /// may have no row instead.
    pub(super) fn fixed(
        &self,
        given: impl IntoIterator<Item = ColumnRef>,
        row_of: Option<SourceId>,
    ) -> Fixed {
        let mut fixed = Fixed {
            columns: given
                .into_iter()
                .filter(|column| self.is_binary(*column))
                .collect(),
            tables: row_of.into_iter().collect(),
        };
        // Each says that the second is fixed if the first is, or always if there is no first.
        let mut rules = Vec::from_iter(
            self.filters
                .iter()
                .flat_map(|condition| self.rules(*condition)),
        );
        for item in &self.items {
            let of_join = item
                .on
                .iter()
                .flatten()
                .flat_map(|condition| self.rules(*condition));
            rules.extend(of_join.filter(|(_, column)| column.source == item.source));
        }
        loop {
            let before = (fixed.columns.len(), fixed.tables.len());
            for (cause, column) in &rules {
                if cause.is_none_or(|cause| fixed.columns.contains(&cause)) {
                    fixed.columns.insert(*column);
                }
            }
            for id in self.items.iter().map(|item| item.source) {
                if fixed.tables.contains(&id) || self.has_key_among(id, &fixed.columns) {
                    fixed.tables.insert(id);
                    (fixed.columns).extend(
                        (0..self.tree.sources[id].columns.len()).map(|index| id.column(index)),
                    );
                }
            }
            if before == (fixed.columns.len(), fixed.tables.len()) {
                return fixed;
            }
        }
    }

    fn rules(&self, condition: Condition<'_>) -> Vec<(Option<ColumnRef>, ColumnRef)> {
        if let Some([Some(a), Some(b)]) = condition
            .equal_columns()
            .map(|both| both.map(|column| self.stored(column)))
        {
            let rules = self
                .compare_alike(a, b)
                .then(|| vec![(Some(a), b), (Some(b), a)]);
            return rules.unwrap_or_default();
        }
        let Condition::Written(Expr {
            kind: ExprKind::Operation(Operator::Compare(Comparator::Eq), sides),
            ..
        }) = condition
        else {
            return Vec::new();
        };
        let rule = |(column, value): (&Expr, &Expr)| {
            let column = self
                .stored_column(column)
                .filter(|column| self.is_binary(*column))?;
            matches!(value.kind, ExprKind::Literal(_) | ExprKind::Parameter(_))
                .then_some((None, column))
        };
        [(&sides[0], &sides[1]), (&sides[1], &sides[0])]
            .into_iter()
            .filter_map(rule)
            .collect()
    }

    /// Whether `=` converts neither, and compares their text byte for byte.
    pub(super) fn compare_alike(&self, a: ColumnRef, b: ColumnRef) -> bool {
        let class = self.comparison_class(a);
        self.is_binary(a) && class.is_some() && class == self.comparison_class(b)
    }

    /// Its affinity and its collation, where all numeric affinities count as one.
    pub(super) fn comparison_class(&self, column: ColumnRef) -> Option<(Affinity, &str)> {
        let comparison = self.tree.column_comparison(column)?;
        let affinity = match comparison.affinity? {
            Affinity::Integer | Affinity::Real => Affinity::Numeric,
            other => other,
        };
        Some((affinity, comparison.collation.unwrap_or("BINARY")))
    }

    fn has_key_among(&self, id: SourceId, columns: &BTreeSet<ColumnRef>) -> bool {
        let Some(table) = self.table(id) else {
            return false;
        };
        let has = |index: usize| columns.contains(&id.column(index));
        let mut keys = (table.indexes.iter()).filter(|index| index.is_unique && !index.is_partial);
        self.tree.sources[id].rowid.is_some_and(has)
            || keys.any(|key| {
                // Any number of rows can have NULL in a unique column.
                (key.terms.iter()).all(|term| {
                    term.column
                        .is_some_and(|index| has(index) && table.columns[index].not_null)
                })
            })
    }

    pub(super) fn is_integer_column(&self, expr: &Expr) -> bool {
        let comparison =
            (self.stored_column(expr)).and_then(|column| self.tree.column_comparison(column));
        comparison.is_some_and(|its| its.affinity == Some(Affinity::Integer))
    }

    /// Whether values of `expr` that compare as equal are the very same value.
    pub(super) fn has_one_spelling(&self, expr: &Expr) -> bool {
        let affinity = |column| self.tree.column_comparison(column)?.affinity;
        (self.stored_column(expr)).is_some_and(|column| {
            self.is_binary(column)
                && matches!(affinity(column), Some(Affinity::Integer | Affinity::Text))
        })
    }
}
