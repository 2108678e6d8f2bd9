//! Chooses the root, and spells the FROM and WHERE clauses: whole, and restricted.

use resq_base::patch::{Collation, Input, JoinedColumn, JoinedTable, KEY_LIST, Path};

use super::flat::{Condition, Flat, built_in};
use super::reach::{self, table_name};
use super::render::{alias, is_subquery};
use super::{Planned, decline};
use crate::bind::*;

/// Which rows a FROM clause is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    All,
    OfRoots(SourceId),
    OfGroup,
}

impl Flat<'_> {
    /// The table that fixes the most others, so that a root has few rows. For an aggregate over a
    /// subquery's groups it is that subquery.
    pub(super) fn root(&self) -> Planned<SourceId> {
        let candidates = (self.items.iter().rev())
            .filter(|item| item.on.is_none() && self.table(item.source).is_some());
        let best = candidates.max_by_key(|item| self.fixed([], Some(item.source)).tables.len());
        if let Some(item) = best {
            return Ok(item.source);
        }
        let aggregates = self.grouped.is_some_and(|grouped| grouped.is_aggregate);
        match &self.items[..] {
            [only] if aggregates && self.inner_keys(only.source).is_some() => Ok(only.source),
            _ => decline(
                "it reads only a subquery that cannot be taken apart: one with a LIMIT, with groups by an expression or by text that is not BINARY, or with a compound whose terms differ in affinity or collation",
            ),
        }
    }

    pub(super) fn input(&self, root: SourceId, fed: Vec<String>) -> Planned<Input> {
        let (reaches, lookups) = reach::all(self, root)?;
        let name = table_name(self, self.root_table(root));
        if reaches
            .iter()
            .any(|reach| reach.table == name && matches!(reach.path, Path::Missing(_)))
        {
            return Err(format!(
                "any change to `{name}` can change every row, through a second use of it that no condition ties to single rows of the first; a correlated subquery can be followed"
            ));
        }
        let single = self.fixed([], Some(root)).tables;
        let table = |id| self.joined_table(id, single.contains(&id));
        let subqueries =
            (self.items.iter()).filter_map(|item| self.tree.sources[item.source].body());
        Ok(Input {
            tables: self.tables().map(table).collect::<Planned<_>>()?,
            root: self.tables().take_while(|id| *id != root).count(),
            root_key: self.key(root)?,
            constants: self.joined_columns(self.fixed([], None).columns),
            whole: self.clauses_sql(Rows::All)?,
            of_roots: self.clauses_sql(Rows::OfRoots(root))?,
            of_group: match self.grouped {
                Some(_) => self.clauses_sql(Rows::OfGroup)?,
                None => String::new(),
            },
            grouped_tables: (subqueries.chain(self.grouped_sets()))
                .flat_map(|query| self.selects_under(query))
                .filter_map(|select| self.grouped_table(select).transpose())
                .collect::<Planned<_>>()?,
            fed,
            reaches,
            lookups,
            alternatives: self.alternatives(),
        })
    }

    /// See [`Input::alternatives`]. A subquery could bring in an OR of its own.
    fn alternatives(&self) -> Option<(usize, Vec<String>)> {
        let is_or = |part: &Expr| matches!(part.kind, ExprKind::Operation(Operator::Or, _));
        let of_joins = self.items.iter().flat_map(|item| item.on.iter().flatten());
        let has_or = |condition: &Condition<'_>| {
            let test = |part: &Expr| is_or(part) || is_subquery(part);
            matches!(condition, Condition::Written(expr) if self.contains(expr, &test))
        };
        let found = Vec::from_iter(self.filters.iter().copied().filter(has_or));
        let [Condition::Written(only)] = found[..] else {
            return None;
        };
        if !is_or(only) || of_joins.into_iter().any(has_or) || self.grouped.is_some() {
            return None;
        }
        let is_about = |id: SourceId| {
            !self.contains(only, &|part| match part.kind {
                ExprKind::Column(column) => column.source != id,
                _ => is_subquery(part),
            })
        };
        let table = (self.tables())
            .position(|id| is_about(id) && !self.survey.outer_joined.contains(&id))
            .filter(|_| self.tables().count() == self.items.len())?;
        let each = only.disjuncts().into_iter().map(|term| self.sql(term).ok());
        Some((table, each.collect::<Option<_>>()?))
    }

    pub(super) fn joined_table(&self, id: SourceId, is_single: bool) -> Planned<JoinedTable> {
        let source = &self.tree.sources[id];
        let rowid = source.rowid.map(|index| self.column_name(id.column(index)));
        Ok(JoinedTable {
            table: table_name(self, id),
            name: source.name.clone().unwrap_or_default(),
            alias: alias(id),
            rowid: rowid.transpose()?,
            is_single,
        })
    }

    fn tables(&self) -> impl Iterator<Item = SourceId> {
        (self.items.iter().map(|item| item.source)).filter(|id| self.table(*id).is_some())
    }

    pub(super) fn joined_column(&self, column: ColumnRef) -> Option<JoinedColumn> {
        let table = self.tables().position(|id| id == column.source)?;
        Some((table, self.column_name(column).ok()?))
    }

    /// Leaves out the columns of LEFT JOINed tables, which are NULL in some rows.
    pub(super) fn joined_columns(
        &self,
        columns: impl IntoIterator<Item = ColumnRef>,
    ) -> Vec<JoinedColumn> {
        let columns = columns
            .into_iter()
            .filter(|column| !self.survey.outer_joined.contains(&column.source));
        columns
            .filter_map(|column| self.joined_column(column))
            .collect()
    }

    /// The columns that identify a row of a table, as changes name it.
    pub(super) fn key(&self, id: SourceId) -> Planned<Vec<(String, Collation)>> {
        if let Some(keys) = self.inner_keys(id) {
            let spell = |column| Ok((self.column_sql(column)?, Collation::Binary));
            return keys.into_iter().map(spell).collect();
        }
        let indexes = match (self.tree.sources[id].rowid, self.table(id)) {
            (None, Some(table)) => table.primary_key.clone(),
            (rowid, _) => Vec::from_iter(rowid),
        };
        let column = |index| {
            let collation = self
                .tree
                .column_comparison(id.column(index))
                .and_then(|its| its.collation);
            Ok((self.column_sql(id.column(index))?, built_in(collation)?))
        };
        indexes.into_iter().map(column).collect()
    }

    /// What to put first in FROM, and a condition, to read only the rows of a table whose keys are
    /// bound. A join leaves SQLite no cheaper plan than to look each one up, as IN would.
    pub(super) fn restriction(&self, id: SourceId) -> Planned<(String, String)> {
        let first = self.arguments + 1;
        Ok(match &self.key(id)?[..] {
            [(key, _)] => (
                format!("resq_list(?{first}) AS {KEY_LIST} CROSS JOIN "),
                format!("{key} = +{KEY_LIST}.value"),
            ),
            keys => {
                let terms = (keys.iter().zip(first..))
                    .map(|((key, _), number)| format!("{key} = ?{number}"));
                (String::new(), Vec::from_iter(terms).join(" AND "))
            }
        })
    }

    fn clauses_sql(&self, rows: Rows) -> Planned<String> {
        let positive = self.positive_filters();
        let mut narrow = |expr: &Expr, _: Option<&Expr>| {
            let is_positive = positive.iter().any(|test| std::ptr::eq(*test, expr));
            let membership = self
                .membership(expr, is_positive)
                .filter(|_| rows != Rows::All);
            membership
                .map(|membership| self.narrowed(expr, &membership))
                .transpose()
        };
        let (mut sql, mut conditions) = (
            "FROM ".to_owned(),
            self.conditions_sql(&self.filters, &mut narrow)?,
        );
        match rows {
            Rows::All => {}
            // The subquery itself is restricted.
            Rows::OfRoots(root) if self.table(root).is_none() => {}
            Rows::OfRoots(root) => {
                let (list, restriction) = self.restriction(root)?;
                sql += &list;
                conditions.push(restriction);
            }
            Rows::OfGroup => {
                for (key, number) in self.group_keys().into_iter().zip(self.arguments + 1..) {
                    conditions.push(format!("({}) IS ?{number}", self.sql(key)?));
                }
            }
        }
        // The root goes first, so that it is the table that follows the list of keys.
        let mut items = Vec::from_iter(&self.items);
        items.sort_by_key(|item| rows != Rows::OfRoots(item.source));
        for (position, item) in items.into_iter().enumerate() {
            sql += match (position, &item.on) {
                (0, _) => "",
                (_, Some(_)) => " LEFT JOIN ",
                _ if item.is_cross_joined && rows == Rows::All => " CROSS JOIN ",
                _ => " JOIN ",
            };
            sql += &self.item_sql(item, rows)?;
            if let Some(on) = item.on.as_ref().filter(|on| !on.is_empty()) {
                sql += &format!(
                    " ON {}",
                    self.conditions_sql(on, &mut narrow)?.join(" AND ")
                );
            }
        }
        if !conditions.is_empty() {
            sql += &format!(" WHERE {}", conditions.join(" AND "));
        }
        Ok(sql)
    }
}
