//! Walks queries. Every method gives `None` for what it cannot follow, which ends the analysis.

use sqlparser::ast::{
    Cte, Expr, GroupByExpr, LimitClause, NamedWindowExpr, OrderByExpr, OrderByKind, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Value as Literal,
};

use super::WatchPlan;
use super::facts::{Facts, Origin};
use super::probe::Probe;
use super::scope::{Column, Context, Ctes, Scope, Value, Visibility, is_rowid_name, name_parts};
use crate::parse::{compound_terms, with_stack};
use crate::schema::{Schema, TableKind};

/// A view or a CTE is walked once for each use, which can double the work at every level.
const MAX_SOURCES: usize = 1000;

/// The walk over one statement.
pub(super) struct Walker<'a, 's> {
    pub schema: &'s Schema,
    pub probe: &'a Probe<'a>,
    pub plan: &'a mut WatchPlan,
    pub facts: Facts<'s>,
    /// The CTEs whose bodies are being walked, by address.
    pub open_ctes: Vec<*const Cte>,
    sources: usize,
}

impl<'a, 's> Walker<'a, 's> {
    pub fn new(schema: &'s Schema, probe: &'a Probe<'a>, plan: &'a mut WatchPlan) -> Self {
        Self {
            schema,
            probe,
            plan,
            facts: Facts::default(),
            open_ctes: Vec::new(),
            sources: 0,
        }
    }

    /// Adds the columns that SQLite `reported`. Fails if it saw a table that the walk did not.
    pub fn finish(self, reported: Vec<(String, String)>) -> Option<Facts<'s>> {
        for (name, column) in reported {
            let is_ordinary = (self.schema.table(&name))
                .is_some_and(|table| table.kind == TableKind::Ordinary && !table.sql.is_empty());
            match self.plan.reads.get_mut(&name) {
                Some(columns) => _ = columns.insert(column),
                None if is_ordinary => return None,
                None => {}
            }
        }
        Some(self.facts)
    }

    pub fn count_source(&mut self) -> Option<()> {
        self.sources += 1;
        (self.sources <= MAX_SOURCES).then_some(())
    }

    pub fn read(&mut self, origin: Origin) {
        if let Some(columns) = self.plan.reads.get_mut(&self.facts.table_name(origin)) {
            columns.insert(self.facts.column_name(origin));
        }
    }

    /// Returns the columns of its result.
    pub fn query(&mut self, query: &Query, around: Context) -> Option<Vec<Column>> {
        let ctes = Ctes {
            tables: query.with.as_ref().map_or(&[], |with| &with.cte_tables),
            outer: around.ctes,
        };
        let around = Context {
            ctes: Some(&ctes),
            ..around
        };
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            None => &[][..],
            Some(OrderByKind::Expressions(terms)) => terms,
            Some(OrderByKind::All(_)) => return None,
        };
        let mut columns = with_stack(|| match &*query.body {
            SetExpr::Select(select) => self.select(select, order, around),
            // Its ORDER BY can only repeat result columns.
            compound => self.compound(compound, around),
        })?;
        if let Some(limit) = &query.limit_clause {
            self.expressions(limit_terms(limit), &Scope::empty(around))?;
            detach_rows(&mut columns, |_| true);
        }
        Some(columns)
    }

    /// Its values come from several columns, which may each compare in their own way.
    fn compound(&mut self, body: &SetExpr, around: Context) -> Option<Vec<Column>> {
        let mut first = None;
        for (_, term) in compound_terms(body) {
            let columns = match term {
                SetExpr::Select(select) => self.select(select, &[], around)?,
                SetExpr::Values(values) => {
                    let cells = values.rows.iter().flat_map(|row| row.iter());
                    self.expressions(cells, &Scope::empty(around))?;
                    vec![Column::new(None, None); values.rows.first()?.len()]
                }
                _ => return None,
            };
            first.get_or_insert(columns);
        }
        let opaque = |column| Column {
            value: None,
            ..column
        };
        Some(first?.into_iter().map(opaque).collect())
    }

    fn select(
        &mut self,
        select: &Select,
        order: &[OrderByExpr],
        around: Context,
    ) -> Option<Vec<Column>> {
        let GroupByExpr::Expressions(groups, _) = &select.group_by else {
            return None;
        };
        let aliases = select.projection.iter().filter_map(|item| match item {
            SelectItem::ExprWithAlias { alias, .. } => Some(alias.value.clone()),
            _ => None,
        });
        let mut scope = Scope {
            aliases: aliases.collect(),
            ..Scope::empty(around)
        };
        let first_use = self.facts.uses.len();
        match &select.from[..] {
            [] => {}
            [from] => self.joined_sources(from, &mut scope)?,
            _ => return None,
        }
        if let Some(condition) = &select.selection {
            self.condition(condition, &scope, &(first_use..self.facts.uses.len()))?;
        }
        let mut columns = self.projection(&select.projection, &scope)?;
        let terms = order.iter().map(|term| &term.expr);
        self.expressions(groups.iter().chain(&select.having).chain(terms), &scope)?;
        for window in &select.named_window {
            if let NamedWindowExpr::WindowSpec(window) = &window.1 {
                self.window(window, &scope)?;
            }
        }

        if scope.has_window.get() {
            detach_rows(&mut columns, |_| true);
        } else if scope.has_aggregate.get() || !groups.is_empty() {
            // Rejecting a group by its key rejects each of its rows.
            let key = |term| group_key(term, &columns, &scope);
            let keys: Vec<_> = groups.iter().filter_map(key).collect();
            detach_rows(&mut columns, |value| !keys.contains(value));
        }
        Some(columns)
    }

    fn projection(&mut self, items: &[SelectItem], scope: &Scope) -> Option<Vec<Column>> {
        let mut columns = Vec::new();
        for item in items {
            let (expr, name) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, implied_name(expr)),
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(&*alias.value)),
                SelectItem::Wildcard(_) => {
                    columns.extend(expand_star(scope, None));
                    continue;
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(name),
                    _,
                ) => {
                    columns.extend(expand_star(scope, Some(&name.0.last()?.as_ident()?.value)));
                    continue;
                }
                _ => return None,
            };
            self.expression(expr, scope)?;
            columns.push(Column::new(name, scope.value(expr)));
        }
        Some(columns)
    }
}

fn expand_star<'a>(scope: &'a Scope, table: Option<&'a str>) -> impl Iterator<Item = Column> {
    let sources = scope.sources.iter();
    sources
        .filter(move |source| table.is_none_or(|table| source.is_named(table)))
        .flat_map(|source| &source.columns)
        .filter(move |column| match column.visibility {
            Visibility::Shown => true,
            Visibility::Merged => table.is_some(),
            Visibility::Hidden | Visibility::Rowid => false,
        })
        .map(|column| Column::new(column.name.as_deref(), column.value))
}

fn implied_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Collate { expr, .. } => implied_name(expr),
        _ => Some(&*name_parts(expr)?.last()?.value).filter(|name| !is_rowid_name(name)),
    }
}

fn group_key(term: &Expr, result: &[Column], scope: &Scope) -> Option<Value> {
    if let Expr::Value(literal) = term
        && let Literal::Number(position, _) = &literal.value
    {
        return result
            .get(position.parse::<usize>().ok()?.checked_sub(1)?)?
            .value;
    }
    scope.value(term)
}

/// Marks the values whose rows also affect the other rows of a result.
fn detach_rows(columns: &mut [Column], is_detached: impl Fn(&Value) -> bool) {
    for value in columns
        .iter_mut()
        .filter_map(|column| column.value.as_mut())
    {
        value.stands_for_row &= !is_detached(value);
    }
}

fn limit_terms(clause: &LimitClause) -> Vec<&Expr> {
    match clause {
        LimitClause::LimitOffset { limit, offset, .. } => (limit
            .iter()
            .chain(offset.as_ref().map(|offset| &offset.value)))
        .collect(),
        LimitClause::OffsetCommaLimit { offset, limit } => vec![offset, limit],
    }
}
