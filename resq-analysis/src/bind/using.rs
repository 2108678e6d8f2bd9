//! The columns that USING and NATURAL merge, and where `*` puts them.

use super::scope::{Names, same_name};
use super::tree::{ColumnRef, Sources};

/// What `*` needs to know of one operand of a join.
pub(super) struct Operand {
    pub star: Vec<ColumnRef>,
    /// The names by which it is joined to the operands before it.
    pub using: Vec<String>,
    /// Whether that is a RIGHT or FULL JOIN.
    pub left_is_nullable: bool,
}

impl Operand {
    /// Whether `names` means `column`. Of columns with one name, SQLite renames all but the first.
    fn is_named(&self, sources: &Sources, column: ColumnRef, names: &[String]) -> bool {
        let name = &sources[column].name;
        lists(names, name) && sources.find(&self.star, name) == Some(column)
    }
}

fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| same_name(listed, name))
}

/// The names on which a NATURAL join compares its sides.
pub(super) fn shared_names(
    sources: &Sources,
    left: &Names,
    right: &Names,
    is_uncertain: &mut bool,
) -> Vec<String> {
    let left = sources.shown(&left.columns);
    let mut names = Vec::new();
    for column in sources.shown(&right.columns) {
        let name = &sources[column].name;
        let matches = left.iter().filter(|c| same_name(&sources[**c].name, name));
        match (matches.count(), lists(&names, name)) {
            (0, _) | (1, true) => {}
            (_, false) if !name.is_empty() => names.push(name.clone()),
            // SQLite generates names for expressions and repeated columns, and those may match.
            _ => *is_uncertain = true,
        }
    }
    names
}

/// What `*` gives for a FROM clause, in which a merged column appears once. `columns` are what
/// names without a table mean there.
pub(super) fn star(
    sources: &Sources,
    columns: &[ColumnRef],
    operands: &[Operand],
) -> Option<Vec<ColumnRef>> {
    let mut star = Vec::new();
    for (position, operand) in operands.iter().enumerate() {
        let later = &operands[position + 1..];
        let precedes_right_join = later.iter().any(|next| next.left_is_nullable);
        for &column in &operand.star {
            let is_merged_by = |join: &Operand| operand.is_named(sources, column, &join.using);
            if is_merged_by(operand) {
                continue;
            }
            star.push(if precedes_right_join && later.iter().any(is_merged_by) {
                sources.find(columns, &sources[column].name)?
            } else {
                column
            });
        }
    }
    Some(star)
}

/// As [`star`], in parentheses. There a merged column comes before the operand left of its USING.
pub(super) fn nested_star(
    sources: &Sources,
    columns: &[ColumnRef],
    operands: &[Operand],
) -> Option<Vec<ColumnRef>> {
    let mut star = Vec::new();
    for (position, operand) in operands.iter().enumerate() {
        let next_using = (operands.get(position + 1)).map_or(&[][..], |next| &next.using);
        for name in (next_using.iter()).filter(|name| !lists(&operand.using, name)) {
            // Merged with an operand further left, it would appear twice under generated names.
            if sources.find(&star, name).is_some() {
                return None;
            }
            star.push(sources.find(columns, name)?);
        }
        let is_merged = |column: &ColumnRef| {
            operand.is_named(sources, *column, &operand.using)
                || operand.is_named(sources, *column, next_using)
        };
        star.extend(operand.star.iter().filter(|column| !is_merged(column)));
    }
    Some(star)
}
