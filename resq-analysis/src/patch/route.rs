//! Follows the edges from a table to the root, and spells that way as a reach query.

use std::collections::BTreeMap;

use resq_base::patch::Path;

use super::Planned;
use super::flat::Flat;
use super::reach::{Edge, Nodes, name_in_plan};
use super::render::alias;
use crate::bind::SourceId;

/// The tables and conditions of one reach query.
#[derive(Clone, Default)]
pub(super) struct Route<'e> {
    edges: Vec<&'e Edge>,
    conditions: Vec<String>,
    reaches_all: bool,
    /// If it ends at a subquery's groups: the edge from those, and the rest of the way.
    onward: Option<(&'e Edge, Box<Self>)>,
}

pub(super) fn all<'e>(
    nodes: &Nodes,
    edges: &'e BTreeMap<SourceId, Edge>,
    from: SourceId,
) -> Vec<Route<'e>> {
    let here = Route {
        conditions: nodes[&from].own_conditions(from),
        ..Route::default()
    };
    let Some(edge) = edges.get(&from) else {
        return vec![here];
    };
    let mut routes = Vec::from_iter(edge.reaches_all.iter().map(|condition| Route {
        conditions: [&here.conditions, std::slice::from_ref(condition)].concat(),
        reaches_all: true,
        ..Route::default()
    }));
    for rest in all(nodes, edges, edge.to) {
        for condition in &edge.alternatives {
            let (mut route, mut rest) = (here.clone(), rest.clone());
            rest.conditions.insert(0, condition.clone());
            if edge.group_keys.is_empty() {
                rest.edges.insert(0, edge);
                route.conditions.append(&mut rest.conditions);
                route = Route {
                    conditions: route.conditions,
                    ..rest
                };
            } else {
                route.onward = Some((edge, Box::new(rest)));
            }
            routes.push(route);
        }
    }
    routes
}

impl Route<'_> {
    pub(super) fn path(&self, flat: &Flat<'_>, from: SourceId, root: SourceId) -> Planned<Path> {
        let search = |edge: &Edge| Ok((alias(edge.to), edge.wanted_index(flat, edge.to)?));
        let searches = self.edges.iter().copied().map(search);
        let mut searches: Vec<_> = searches.collect::<Planned<_>>()?;
        let (list, restriction) = flat.restriction(from)?;
        let of_changed_rows = |columns: Vec<String>| {
            let (columns, tables) = (columns.join(", "), self.tables_sql(flat, from));
            let conditions = [std::slice::from_ref(&restriction), &self.conditions].concat();
            let conditions = conditions.join(" AND ");
            format!("SELECT {columns} FROM {list}{tables} WHERE {conditions}")
        };
        let Some((edge, rest)) = &self.onward else {
            return Ok(Path::Query {
                sql: of_changed_rows(self.root_key(flat, root)?),
                groups: None,
                searches,
            });
        };
        if rest.onward.is_some() {
            let reason = "it is tied to the result through the groups of two subqueries";
            return Ok(Path::Missing(reason.into()));
        }
        let grouped = edge.group_keys[0].source;
        searches.push((
            name_in_plan(flat, grouped),
            edge.wanted_index(flat, grouped)?,
        ));
        for edge in [*edge].iter().chain(&rest.edges) {
            searches.push(search(edge)?);
        }
        let keys = edge.group_keys.iter().map(|key| flat.column_sql(*key));
        Ok(Path::Query {
            sql: format!(
                "SELECT {} FROM {} WHERE {}",
                rest.root_key(flat, root)?.join(", "),
                rest.tables_sql(flat, edge.to),
                rest.conditions.join(" AND ")
            ),
            groups: Some((
                of_changed_rows(keys.collect::<Planned<_>>()?),
                edge.group_keys.len(),
            )),
            searches,
        })
    }

    fn root_key(&self, flat: &Flat<'_>, root: SourceId) -> Planned<Vec<String>> {
        let column = |(sql, _)| if self.reaches_all { "NULL".into() } else { sql };
        Ok(flat.key(root)?.into_iter().map(column).collect())
    }

    fn tables_sql(&self, flat: &Flat<'_>, first: SourceId) -> String {
        let tables = std::iter::once(first).chain(self.edges.iter().map(|edge| edge.to));
        Vec::from_iter(tables.map(|id| flat.table_sql(id, false))).join(" CROSS JOIN ")
    }
}
