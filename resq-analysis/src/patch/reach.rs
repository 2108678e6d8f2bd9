//! Finds, for each use of a table, a query from its changed rows to the roots that they can affect.
//!
//! A row takes part in the result only where certain conditions hold: those of its own LEFT JOIN, or
//! else those of its WHERE clause and the inner joins. A path to the root may use only these. Any
//! other condition may be a test for the row's absence.

use std::collections::{BTreeMap, BTreeSet};

use resq_base::patch::{Lookup, Path, Reach};

use super::Planned;
use super::flat::{Condition, Flat};
use super::membership::{Membership, positive_tests};
use super::render::{alias, is_aggregate, is_subquery};
use super::route;
use super::survey::{clauses, tail};
use crate::bind::*;

/// Each use of an ordinary table, with what ties it to others.
pub(super) type Nodes = BTreeMap<SourceId, Node>;

#[derive(Default)]
pub(super) struct Node {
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
pub(super) struct Edge {
    pub to: SourceId,
    /// The rows there that meet any of these are reached.
    pub alternatives: Vec<String>,
    /// The columns, here and there, of each comparison that an index should serve.
    pub compared: Vec<BTreeSet<ColumnRef>>,
    /// A row here that meets this reaches every root.
    pub reaches_all: Option<String>,
    /// If there are any, the step starts from the group that these columns put a row in.
    pub group_keys: Vec<ColumnRef>,
}

pub(super) fn all(flat: &Flat<'_>, root: SourceId) -> Planned<(Vec<Reach>, Vec<Lookup>)> {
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

    let (mut reaches, mut lookups) = (Vec::new(), Vec::new());
    for &id in nodes.keys() {
        let table = table_name(flat, id);
        if id != root {
            let columns = edges.get(&id).map(|edge| edge.wanted_index(flat, id));
            lookups.push(Lookup {
                table: table.clone(),
                alias: name_in_plan(flat, id),
                columns: columns.transpose()?,
            });
        }
        let paths = if id == root {
            vec![Path::Root]
        } else if id == root_table || edges.contains_key(&id) {
            (route::all(&nodes, &edges, id).iter())
                .map(|route| route.path(flat, id, root))
                .collect::<Planned<_>>()?
        } else {
            let root = table_name(flat, root_table);
            vec![Path::Missing(format!(
                "no condition ties that use of it to a row of `{root}`, or none that can be followed: not into a subquery's LIMIT or UNION ALL, for one"
            ))]
        };
        reaches.extend(paths.into_iter().map(|path| Reach {
            table: table.clone(),
            path,
        }));
    }
    Ok((reaches, lookups))
}

/// Subqueries keep their text, and so the user's names.
pub(super) fn name_in_plan(flat: &Flat<'_>, id: SourceId) -> String {
    if flat.items.iter().any(|item| item.source == id) {
        return alias(id);
    }
    flat.tree.sources[id].name.clone().unwrap_or_default()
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
        compared: searched.iter().map(|link| link.columns.clone()).collect(),
        reaches_all: None,
        group_keys: Vec::new(),
    })
}

impl Node {
    /// Its conditions that name no other table. `id` is its own.
    pub(super) fn own_conditions(&self, id: SourceId) -> Vec<String> {
        let own = (self.links.iter()).filter(|link| link.tables() == BTreeSet::from([id]));
        own.map(|link| link.sql.clone()).collect()
    }
}

impl Edge {
    /// In words, the index that the table at one of its ends needs.
    pub(super) fn wanted_index(&self, flat: &Flat<'_>, end: SourceId) -> Planned<String> {
        let names = |columns: Vec<ColumnRef>| {
            let name = |column: ColumnRef| {
                let table = table_name(flat, column.source);
                Ok(format!("`{table}.{}`", flat.column_name(column)?))
            };
            Planned::Ok((columns.into_iter().map(name).collect::<Planned<Vec<_>>>()?).join(", "))
        };
        if end != self.to && !self.group_keys.is_empty() {
            return names(self.group_keys.clone());
        }
        let (mut own, mut unlike) = (BTreeSet::new(), BTreeSet::new());
        for columns in &self.compared {
            let (here, there): (Vec<ColumnRef>, _) =
                columns.iter().partition(|column| column.source == end);
            if let ([here], [there]) = (&here[..], &there[..])
                && flat.comparison_class(*here) != flat.comparison_class(*there)
            {
                unlike.insert(*there);
            }
            own.extend(here);
        }
        let own = names(Vec::from_iter(own))?;
        if unlike.is_empty() {
            return Ok(own);
        }
        Ok(format!(
            "{own} that can serve a comparison with {}, whose type or collation differs",
            names(Vec::from_iter(unlike))?
        ))
    }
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
        query
            .selects()
            .for_each(|select| self.select(select, inherited, may_be_missing));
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
                    // A row that fails a condition on the groups still counts in its group.
                    let is_grouped = select.is_aggregate || select.distinct;
                    let links = if is_grouped { &[] } else { links };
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
        let matches = match membership.group_keys[..] {
            [] => format!("{probe} = {value}"),
            _ => format!("{probe} IN {}", self.flat.of_bound_group(membership)?),
        };
        Ok(Edge {
            to: membership.probe.source,
            alternatives: std::iter::once(matches).chain(null_probes).collect(),
            compared: vec![BTreeSet::from([membership.probe, membership.value])],
            group_keys: membership.group_keys.clone(),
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
