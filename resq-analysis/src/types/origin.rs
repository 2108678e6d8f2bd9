//! The table that a result column comes from, by which structs are paired with sources.

use resq_base::Nulls;

use crate::bind::{
    ColumnRef, Comparator, ExprKind, JoinKind, Joins, Operator, Output, Select, SourceId, Tree,
};
use crate::schema::Table;

/// Where a result column is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    /// The table or view, seen through subqueries and common tables.
    pub table: String,
    /// For a column of the primary key: when it is NULL, given that no stored key is.
    pub primary_key: Option<Nulls>,
    /// The other sources that have a column of its name which is neither selected nor equal to it.
    /// Each is given as the index of its first result column.
    pub rivals: Vec<usize>,
}

/// The origin of `outputs[index]`, which are those of `select` or of RETURNING.
pub(super) fn of(
    tree: &Tree<'_>,
    select: Option<&Select>,
    outputs: &[Output],
    index: usize,
) -> Option<Origin> {
    let column = outputs.get(index)?.expr.column()?;
    let (table, stored) = stored_column(tree, column)?;
    let is_total = select.is_some_and(|select| select.is_aggregate && select.group_by.is_empty());
    let from = select.and_then(|select| select.from.as_ref());
    let key_nulls = if is_total || tree.sources[column.source].table().is_none() {
        Nulls::Possible
    } else if from.is_some_and(|from| is_outer_joined(from, column.source)) {
        Nulls::IfUnmatched
    } else {
        Nulls::Never
    };
    Some(Origin {
        table: table.name.clone(),
        primary_key: table.primary_key.contains(&stored).then_some(key_nulls),
        rivals: select.map_or_else(Vec::new, |select| rivals(tree, select, column)),
    })
}

fn stored_column<'a>(tree: &Tree<'a>, column: ColumnRef) -> Option<(&'a Table, usize)> {
    let source = &tree.sources[column.source];
    match source.table() {
        Some(table) => Some((table, column.index)),
        None => {
            let output = source.body()?.as_select()?.outputs.get(column.index)?;
            stored_column(tree, output.expr.column()?)
        }
    }
}

fn is_outer_joined(from: &Joins, source: SourceId) -> bool {
    from.with_nested().iter().any(|joins| {
        let mut is_to_the_left = false;
        joins.items.iter().any(|join| {
            let is_here = join.item.sources().contains(&source);
            let may_be_unmatched = match join.kind {
                JoinKind::Inner => false,
                JoinKind::Left => is_here,
                JoinKind::Right => is_to_the_left,
                JoinKind::Full => is_here || is_to_the_left,
            };
            is_to_the_left |= is_here;
            may_be_unmatched
        })
    })
}

fn rivals(tree: &Tree<'_>, select: &Select, column: ColumnRef) -> Vec<usize> {
    let name = &tree.sources[column].name;
    let selected = || select.outputs.iter().map(|output| output.expr.column());
    let rival = |source: SourceId| {
        let mut columns = tree.sources[source].columns.iter();
        let index = columns.position(|other| other.name.eq_ignore_ascii_case(name))?;
        let namesake = ColumnRef { source, index };
        let first =
            selected().position(|other| other.is_some_and(|other| other.source == source))?;
        (!selected().any(|other| other == Some(namesake)) && !are_equal(select, column, namesake))
            .then_some(first)
    };
    let sources = select.from.iter().flat_map(Joins::sources);
    sources
        .filter(|source| *source != column.source)
        .filter_map(rival)
        .collect()
}

/// Whether a chain of equalities in the joins or in WHERE links the two columns.
fn are_equal(select: &Select, from: ColumnRef, to: ColumnRef) -> bool {
    let joins = || (select.from.iter().flat_map(Joins::with_nested)).flat_map(|joins| &joins.items);
    let conditions = joins().flat_map(|join| &join.on).chain(&select.filter);
    let equalities = conditions
        .flat_map(|condition| condition.conjuncts())
        .filter_map(|term| match &term.kind {
            ExprKind::Operation(Operator::Compare(Comparator::Eq), sides) => {
                Some([sides.first()?.column()?, sides.get(1)?.column()?])
            }
            _ => None,
        });
    let mut pairs: Vec<_> = joins()
        .flat_map(|join| join.using.clone())
        .chain(equalities)
        .collect();
    let mut linked = vec![from];
    while let Some(next) = pairs
        .iter()
        .position(|pair| pair.iter().any(|side| linked.contains(side)))
    {
        linked.extend(pairs.swap_remove(next));
    }
    linked.contains(&to)
}
