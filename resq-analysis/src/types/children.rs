//! The columns of each SELECT in braces.

use std::collections::HashMap;

use resq_base::is_numbered;

use super::origin;
use super::relation::Relation;
use super::result::ResultColumn;
use crate::bind::{Output, SourceId, Tree};
use crate::schema::Type;

/// The columns of the children that `output` packs, if it packs any. `subqueries` has what the
/// analysis found of each subquery in FROM; without that, a column can hold anything.
pub(super) fn columns(
    tree: &Tree<'_>,
    output: &Output,
    subqueries: &HashMap<SourceId, Relation>,
) -> Option<Vec<ResultColumn>> {
    let (id, query) = tree.children_of(output)?;
    let outputs = &query.selects().next()?.outputs;
    let column = |(index, output): (usize, &Output)| {
        let field = subqueries.get(&id).and_then(|rows| rows.fields.get(index));
        let source = field.and_then(|field| field.source);
        // The template numbers a name that several columns have.
        let name = match output.name() {
            name if is_numbered(name, &output.column_name) => &output.column_name,
            name => name,
        };
        ResultColumn {
            name: name.to_owned(),
            is_renamed: !name.eq_ignore_ascii_case(&output.column_name),
            ty: field.map_or(Type::DYNAMIC, |field| field.domain.to_type()),
            source: source.map(|(source, _)| source),
            present_with_source: source.is_some_and(|(_, is_present)| is_present),
            origin: (query.as_select())
                .and_then(|select| origin::of(tree, Some(select), outputs, index)),
            children: columns(tree, output, subqueries),
        }
    };
    Some(outputs.iter().enumerate().map(column).collect())
}
