//! The steps that a statement takes only if it has a SELECT in braces.

use super::prepare::Judge;
use crate::bind::bind_in_any_database;
use crate::diagnostic::Diagnostic;
use crate::template::{Rendered, Segment, Template};

/// Tells each child its columns. `full` is the template as it stands.
pub(super) fn name_columns(
    judge: Judge<'_>,
    template: &mut Template<'_>,
    full: &Rendered,
) -> Result<(), Diagnostic> {
    template.name_children(bind_in_any_database(judge.project.schema(), &full.sql).as_ref())
}

/// The text and the segments of a statement that finds its parents before it reads their children.
/// `None` if that would gain nothing, or if SQLite refuses it with any of its sort orders.
pub(super) fn page_first(
    judge: Judge<'_>,
    template: &mut Template<'_>,
    full: &Rendered,
    names: &[String],
) -> Option<(String, Vec<Segment>)> {
    let tree = bind_in_any_database(judge.project.schema(), &full.sql)?;
    let segments = template.page_first(&tree, full, names)?;
    let text = |choice: Option<(usize, usize)>| -> String {
        let piece = |segment: &Segment| match segment {
            Segment::Fixed(sql) | Segment::Optional { kept: sql, .. } => sql.clone(),
            Segment::Sort { argument, choices } => {
                let chosen = choice.filter(|(chooser, _)| chooser == argument);
                choices[chosen.map_or(0, |(_, index)| index)].clone()
            }
            Segment::Separator { .. } => unreachable!("a SELECT has no SET list"),
        };
        segments.iter().map(piece).collect()
    };
    for choice in template.other_choices().map(Some).chain([None]) {
        // The table of a list exists only at run time.
        let sql = text(choice).replace("SELECT +value FROM resq_list(", "SELECT (");
        judge.connection.prepare(&with_strict_names(&sql)).ok()?;
    }
    let sql = text(None);
    let varies = segments
        .iter()
        .any(|segment| !matches!(segment, Segment::Fixed(_)));
    Some((sql, if varies { segments } else { Vec::new() }))
}

/// So that a name which the new statement has lost is an error, and not a string.
fn with_strict_names(sql: &str) -> String {
    (super::prepare::with_backticks(sql)
        .into_iter()
        .map(|(piece, _)| piece))
    .collect()
}
