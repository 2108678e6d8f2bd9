//! Subqueries in FROM that cannot be merged. They keep their text, and a patch adds a condition to
//! it so that SQLite does not work out all their rows.

use resq_base::patch::JoinedTable;

use super::flat::{Flat, Item, group_keys};
use super::input::Rows;
use super::membership::add_condition;
use super::part::heeds_row_order;
use super::render::alias;
use super::{Planned, decline};
use crate::bind::*;

impl Flat<'_> {
    pub(super) fn item_sql(&self, item: &Item<'_>, rows: Rows) -> Planned<String> {
        let (id, source) = (item.source, &self.tree.sources[item.source]);
        let Some(body) = source.body() else {
            return Ok(self.table_sql(id, rows == Rows::All));
        };
        let edits = match rows {
            Rows::OfRoots(root) if root == id => self.to_bound_groups(body),
            Rows::OfRoots(root) => self.narrowing(item, body, root)?,
            _ => Vec::new(),
        };
        let names = (0..source.columns.len()).map(|index| format!("c{index}"));
        let (alias, names) = (alias(id), Vec::from_iter(names).join(", "));
        let body = self.subquery_sql(body.span, body, edits)?;
        Ok(format!(
            "(WITH {alias}({names}) AS ({body}) SELECT * FROM {alias}) AS {alias}"
        ))
    }

    /// Edits that keep a subquery which SQLite would work out whole to the rows that the roots join.
    fn narrowing(
        &self,
        item: &Item<'_>,
        body: &Query,
        root: SourceId,
    ) -> Planned<Vec<(Span, String)>> {
        let conditions = item.on.as_ref().unwrap_or(&self.filters).iter();
        let pairs = conditions.filter_map(|condition| condition.equal_columns());
        let tie = pairs
            .flat_map(|[a, b]| [(a, b), (b, a)])
            .find_map(|(own, other)| {
                let inner = self
                    .passed_on(body, own.index)
                    .filter(|_| own.source == item.source)?;
                let other = self.stored(other).filter(|other| other.source == root)?;
                self.compare_alike(inner, other)
                    .then_some((own.index, other))
            });
        let Some(((index, other), select)) = tie.zip(body.as_select()) else {
            return Ok(Vec::new());
        };
        let (list, restriction) = self.restriction(root)?;
        let (value, other, table) = (
            self.output_sql(select, index)?,
            self.column_sql(other)?,
            self.table_sql(root, false),
        );
        let condition =
            format!("{value} IN (SELECT {other} FROM {list}{table} WHERE {restriction})");
        Ok(add_condition(self.tree, select, &condition))
    }

    /// Edits that keep a subquery to the groups whose keys are bound.
    fn to_bound_groups(&self, body: &Query) -> Vec<(Span, String)> {
        let Some(select) = body.as_select() else {
            return Vec::new();
        };
        let first = self.arguments + 1;
        let text = |key: &Expr| self.tree.sql(key.unaliased().span);
        let condition = match &group_keys(select)[..] {
            [key] => format!("{} IN (SELECT +value FROM resq_list(?{first}))", text(key)),
            keys => {
                let terms = (keys.iter().zip(first..))
                    .map(|(key, number)| format!("{} = ?{number}", text(key)));
                Vec::from_iter(terms).join(" AND ")
            }
        };
        add_condition(self.tree, select, &condition)
    }

    /// What a subquery is grouped by, if those are columns of one table that is sure to have a row.
    pub(super) fn inner_keys(&self, id: SourceId) -> Option<Vec<ColumnRef>> {
        let body = self.tree.sources[id]
            .body()
            .filter(|body| body.limit.is_none())?;
        let select = body
            .as_select()
            .filter(|select| !select.outputs.iter().any(|output| output.is_from_star))
            .filter(|select| !merges_groups(select))?;
        let column = |key: &Expr| {
            let origin = self.through(key.column().filter(|column| self.is_binary(*column))?)?;
            (!origin.is_outer_joined).then_some(origin.column)
        };
        let keys: Vec<_> = group_keys(select)
            .into_iter()
            .map(column)
            .collect::<Option<_>>()?;
        let table = keys.first()?.source;
        keys.iter().all(|key| key.source == table).then_some(keys)
    }

    /// The table that has the key of `root`.
    pub(super) fn root_table(&self, root: SourceId) -> SourceId {
        self.inner_keys(root).map_or(root, |keys| keys[0].source)
    }

    /// Its own SELECTs, and those in their FROM clauses at any depth.
    pub(super) fn selects_under<'q>(&'q self, query: &'q Query) -> Vec<&'q Select> {
        let bodies = self.sources_of(query).filter_map(Source::body);
        (query
            .selects()
            .chain(bodies.flat_map(|body| self.selects_under(body))))
        .collect()
    }

    /// The table and the keys of a subquery whose groups depend on the order of their rows.
    pub(super) fn grouped_table(
        &self,
        select: &Select,
    ) -> Planned<Option<(JoinedTable, Vec<String>)>> {
        if !self.groups_heed_row_order(select) {
            return Ok(None);
        }
        if merges_groups(select) {
            return decline("a subquery in FROM has both DISTINCT and an aggregate");
        }
        let Some(table) = self.only_table(select) else {
            return decline(
                "a subquery in FROM has groups over a join that depend on the order of their rows; use a correlated subquery",
            );
        };
        let keys = group_keys(select).into_iter().filter_map(Expr::column);
        let keys = keys.filter(|key| key.source == table && self.is_binary(*key));
        let keys = keys
            .map(|key| self.column_name(key))
            .collect::<Planned<_>>()?;
        Ok(Some((self.joined_table(table, false)?, keys)))
    }

    /// The ordinary table that is all of its FROM clause.
    pub(super) fn only_table(&self, select: &Select) -> Option<SourceId> {
        match select.from.as_ref()?.sources()[..] {
            [only] => self.table(only).map(|_| only),
            _ => None,
        }
    }

    pub(super) fn groups_heed_row_order(&self, select: &Select) -> bool {
        let keys = group_keys(select);
        let is_fixed = |expr: &Expr| {
            self.has_one_spelling(expr) && keys.iter().any(|key| key.column() == expr.column())
        };
        let mut shown = (select.outputs.iter().map(|output| &*output.expr)).chain(&select.having);
        // Of equal values DISTINCT keeps the first, so then the order of the groups counts too.
        let heeds = |expr| {
            heeds_row_order(self, expr, &is_fixed) || merges_groups(select) && !is_fixed(expr)
        };
        (select.is_aggregate || select.distinct) && shown.any(heeds)
    }
}

/// Whether one of its rows can stand for several groups.
pub(super) fn merges_groups(select: &Select) -> bool {
    select.distinct && !select.group_by.is_empty()
}
