//! Finds, for each use of a table, a query from its changed rows to the roots that they can affect.
//!
//! A row takes part in the result only where certain conditions hold: those of its own LEFT JOIN, or
//! else those of its WHERE clause and the inner joins. A path to the root may use only these. Any
//! other condition may be a test for the row's absence.

use std::collections::{BTreeMap, BTreeSet};

use resq_base::patch::{Path, Reach};

use super::Planned;
use super::flat::{Condition, Flat};
use super::membership::{Membership, positive_tests};
use super::render::{alias, is_aggregate, is_subquery};
use super::survey::{clauses, selects, tail};
use crate::bind::*;

/// Each use of an ordinary table, with what ties it to others.
type Nodes = BTreeMap<SourceId, Node>;

#[derive(Default)]
struct Node {
    /// The conditions that its rows must meet.
    links: Vec<Link>,
    /// Its ties through `IN (SELECT …)`.
    memberships: Vec<Edge>,
    may_be_missing: bool,
}

#[derive(Clone)]
struct Link {
    sql: String,
    columns: BTreeSet<ColumnRef>,
    /// Whether it is `a = b` between two columns, which fails if either row is missing.
    is_equality: bool,
}

/// One step towards the root.
#[derive(Clone)]
struct Edge {
    to: SourceId,
    /// The rows there that meet any of these are reached.
    alternatives: Vec<String>,
    /// The columns there that the step looks up.
    columns: BTreeSet<ColumnRef>,
    /// A row here that meets this reaches every root.
    reaches_all: Option<String>,
}

/// The tables and conditions of one reach query.
#[derive(Clone, Default)]
struct Route<'e> {
    edges: Vec<&'e Edge>,
    conditions: Vec<String>,
    reaches_all: bool,
}

pub(super) fn all(flat: &Flat<'_>, root: SourceId) -> Planned<Vec<Reach>> {
    let mut walk = Walk {
        flat,
        nodes: Nodes::new(),
    };
    walk.select(flat.top, &[], false);
    tail(flat.query).for_each(|expr| walk.expr(expr, &[]));
    let (nodes, root_table) = (walk.nodes, flat.root_table(root));

    // Each table takes the first step that leads to one already tied to the root, and equalities
    // go first, since an index can serve them.
    let mut edges = BTreeMap::<SourceId, Edge>::new();
    loop {
        let is_tied = |id: &SourceId| *id == root_table || edges.contains_key(id);
        let step = |needs_equality| {
            let mut loose = nodes.iter().filter(|(id, _)| !is_tied(id));
            loose.find_map(|(id, node)| {
                let mut tied = nodes.keys().filter(|to| is_tied(to));
                Some((
                    *id,
                    tied.find_map(|to| edge(&nodes, *id, node, *to, needs_equality))?,
                ))
            })
        };
        match step(true).or_else(|| step(false)) {
            Some((id, edge)) => edges.insert(id, edge),
            None => break,
        };
    }

    let mut reaches = Vec::new();
    for &id in nodes.keys() {
        let table = table_name(flat, id);
        let paths = if id == root {
            vec![Path::Root]
        } else if id == root_table || edges.contains_key(&id) {
            let routes = routes(&nodes, &edges, id);
            routes
                .iter()
                .map(|route| query(flat, id, root, route))
                .collect::<Planned<_>>()?
        } else {
            let root = table_name(flat, root_table);
            vec![Path::Missing(format!(
                "no condition ties that use of it to a row of `{root}`"
            ))]
        };
        reaches.extend(paths.into_iter().map(|path| Reach {
            table: table.clone(),
            path,
        }));
    }
    Ok(reaches)
}

pub(super) fn table_name(flat: &Flat<'_>, id: SourceId) -> String {
    flat.table(id)
        .map_or("", |table| &table.name)
        .to_ascii_lowercase()
}

fn edge(
    nodes: &Nodes,
    from: SourceId,
    node: &Node,
    to: SourceId,
    needs_equality: bool,
) -> Option<Edge> {
    let joins_them = |link: &&Link| {
        link.tables() == BTreeSet::from([from, to])
            && (link.is_equality || !nodes[&to].may_be_missing)
    };
    let links = Vec::from_iter(node.links.iter().filter(joins_them));
    let searched = Vec::from_iter(
        links
            .iter()
            .filter(|link| link.is_equality || !needs_equality),
    );
    if searched.is_empty() {
        return node.memberships.iter().find(|edge| edge.to == to).cloned();
    }
    Some(Edge {
        to,
        alternatives: vec![Vec::from_iter(links.iter().map(|link| &*link.sql)).join(" AND ")],
        columns: (searched.iter().flat_map(|link| &link.columns).copied())
            .filter(|column| column.source == to)
            .collect(),
        reaches_all: None,
    })
}

fn routes<'e>(
    nodes: &Nodes,
    edges: &'e BTreeMap<SourceId, Edge>,
    from: SourceId,
) -> Vec<Route<'e>> {
    let own = (nodes[&from].links.iter()).filter(|link| link.tables() == BTreeSet::from([from]));
    let here = Route {
        conditions: own.map(|link| link.sql.clone()).collect(),
        ..Route::default()
    };
    let Some(edge) = edges.get(&from) else {
        return vec![here];
    };
    let mut all = Vec::from_iter(edge.reaches_all.iter().map(|condition| Route {
        conditions: [&here.conditions, std::slice::from_ref(condition)].concat(),
        reaches_all: true,
        ..Route::default()
    }));
    for rest in routes(nodes, edges, edge.to) {
        all.extend(edge.alternatives.iter().map(|condition| {
            Route {
                edges: [&[edge], &rest.edges[..]].concat(),
                conditions: [
                    &here.conditions,
                    std::slice::from_ref(condition),
                    &rest.conditions,
                ]
                .concat(),
                reaches_all: rest.reaches_all,
            }
        }));
    }
    all
}

fn query(flat: &Flat<'_>, from: SourceId, root: SourceId, route: &Route<'_>) -> Planned<Path> {
    let key = flat.key(root)?.into_iter().map(|(sql, _)| {
        if route.reaches_all {
            "NULL".into()
        } else {
            sql
        }
    });
    let (list, restriction) = flat.restriction(from)?;
    let tables = std::iter::once(from).chain(route.edges.iter().map(|edge| edge.to));
    let sql = format!(
        "SELECT {} FROM {list}{} WHERE {}",
        Vec::from_iter(key).join(", "),
        Vec::from_iter(tables.map(|id| flat.table_sql(id, false))).join(" CROSS JOIN "),
        [&[restriction], &route.conditions[..]]
            .concat()
            .join(" AND "),
    );
    let search = |edge: &&Edge| {
        let name = |column: &ColumnRef| {
            Ok(format!(
                "`{}.{}`",
                table_name(flat, edge.to),
                flat.column_name(*column)?
            ))
        };
        Ok((
            alias(edge.to),
            edge.columns
                .iter()
                .map(name)
                .collect::<Planned<Vec<_>>>()?
                .join(", "),
        ))
    };
    let searches = route.edges.iter().map(search).collect::<Planned<_>>()?;
    Ok(Path::Query { sql, searches })
}

impl Link {
    fn tables(&self) -> BTreeSet<SourceId> {
        self.columns.iter().map(|column| column.source).collect()
    }
}

/// Visits every source that one term of the statement reads.
struct Walk<'w, 't> {
    flat: &'w Flat<'t>,
    nodes: Nodes,
}

impl Walk<'_, '_> {
    fn query(&mut self, query: &Query, inherited: &[Link], may_be_missing: bool) {
        selects(query).for_each(|select| self.select(select, inherited, may_be_missing));
        for (_, term) in &query.terms {
            if let QueryTerm::Values(_, rows) = term {
                rows.iter().flatten().for_each(|expr| self.expr(expr, &[]));
            }
        }
        tail(query).for_each(|expr| self.expr(expr, &[]));
    }

    /// `inherited` are the conditions on a subquery in FROM, whose body this is.
    fn select(&mut self, select: &Select, inherited: &[Link], may_be_missing: bool) {
        let joins = select.from.as_ref().map_or(&[][..], |from| &from.items);
        let inner =
            (joins.iter().filter(|join| join.kind == JoinKind::Inner)).flat_map(Condition::of_join);
        let mut shared = self.links(inner.chain(Condition::of(&select.filter)));
        shared.extend_from_slice(inherited);
        for join in joins {
            let is_left = join.kind != JoinKind::Inner;
            let own = is_left.then(|| self.links(Condition::of_join(join)));
            match &join.item {
                FromItem::Source(id) => self.source(
                    *id,
                    own.as_ref().unwrap_or(&shared),
                    may_be_missing || is_left,
                ),
                nested => nested
                    .sources()
                    .into_iter()
                    .for_each(|id| self.source(id, &[], true)),
            }
        }
        let positive = Vec::from_iter(select.filter.iter().flat_map(positive_tests));
        clauses(select).for_each(|expr| self.expr(expr, &positive));
    }

    fn source(&mut self, id: SourceId, links: &[Link], may_be_missing: bool) {
        let source = &self.flat.tree.sources[id];
        source
            .arguments
            .iter()
            .for_each(|expr| self.expr(expr, &[]));
        if self.flat.table(id).is_some() {
            let node = self.nodes.entry(id).or_default();
            (node.links, node.may_be_missing) = (links.to_vec(), may_be_missing);
        } else if let Some(body) = source.body() {
            match self.flat.merged.get(&id) {
                Some(select) => {
                    self.select(select, links, may_be_missing);
                    tail(body).for_each(|expr| self.expr(expr, &[]));
                }
                None => self.query(body, links, may_be_missing),
            }
        }
    }

    fn expr(&mut self, expr: &Expr, positive: &[&Expr]) {
        for part in expr.descendants() {
            match &part.kind {
                ExprKind::Subquery(query) => with_stack(|| self.query(query, &[], false)),
                ExprKind::Table(id) => self.source(*id, &[], false),
                _ => {
                    let is_positive = positive.iter().any(|test| std::ptr::eq(*test, part));
                    if let Some(membership) = self.flat.membership(part, is_positive)
                        && let Ok(edge) = self.membership_edge(&membership)
                    {
                        let node = self.nodes.entry(membership.value.source).or_default();
                        node.memberships.push(edge);
                    }
                }
            }
        }
    }

    fn membership_edge(&self, membership: &Membership<'_>) -> Planned<Edge> {
        let [probe, value] =
            [membership.probe, membership.value].map(|column| self.flat.column_sql(column));
        let (probe, value) = (probe?, value?);
        let null_probes = membership
            .heeds_null_probe
            .then(|| format!("{probe} IS NULL"));
        Ok(Edge {
            to: membership.probe.source,
            alternatives: std::iter::once(format!("{probe} = {value}"))
                .chain(null_probes)
                .collect(),
            columns: BTreeSet::from([membership.probe]),
            reaches_all: membership
                .heeds_null_value
                .then(|| format!("{value} IS NULL")),
        })
    }

    fn links<'c>(&self, conditions: impl IntoIterator<Item = Condition<'c>>) -> Vec<Link> {
        conditions
            .into_iter()
            .filter_map(|condition| self.link(condition))
            .collect()
    }

    /// `None` for a condition that cannot stand in a query over ordinary tables alone.
    fn link(&self, condition: Condition<'_>) -> Option<Link> {
        let flat = self.flat;
        if let Some([Some(a), Some(b)]) = condition
            .equal_columns()
            .map(|both| both.map(|column| flat.through(column)))
        {
            return Some(Link {
                sql: format!(
                    "{} = {}",
                    flat.column_sql(a.column).ok()?,
                    flat.column_sql(b.column).ok()?
                ),
                columns: BTreeSet::from([a.column, b.column]),
                is_equality: true,
            });
        }
        let Condition::Written(expr) = condition else {
            return None;
        };
        let columns = std::cell::RefCell::new(BTreeSet::new());
        let is_unfit = |part: &Expr| match part.kind {
            ExprKind::Column(column) => {
                columns.borrow_mut().insert(column);
                flat.table(column.source).is_none()
            }
            _ => is_subquery(part) || is_aggregate(part),
        };
        if flat.contains(expr, &is_unfit) {
            return None;
        }
        Some(Link {
            sql: format!("({})", flat.sql(expr).ok()?),
            columns: columns.into_inner(),
            is_equality: false,
        })
    }
}
