//! The columns that USING and NATURAL merge, and where `*` puts them.

use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::JoinConstraint;

use super::Followed;
use super::scope::{Column, Columns, Sources, find, same_name, unqualified};

/// What `*` needs to know of one operand of a join.
#[derive(Default)]
pub(super) struct Operand {
    pub star: Columns,
    /// The names by which it is joined to the operands before it.
    pub using: Vec<Arc<str>>,
    /// Whether that is a RIGHT or FULL JOIN.
    pub left_is_optional: bool,
}

impl Operand {
    /// Whether `names` means `column`. Of columns with one name, SQLite renames all but the first.
    fn is_named(&self, column: &Rc<Column>, names: &[Arc<str>]) -> bool {
        lists(names, &column.name)
            && find(&self.star, &column.name).is_some_and(|first| Rc::ptr_eq(first, column))
    }
}

fn lists(names: &[Arc<str>], name: &str) -> bool {
    names.iter().any(|listed| same_name(listed, name))
}

/// The columns that USING lists or NATURAL finds.
pub(super) fn shared_names(
    constraint: &JoinConstraint,
    left: &Sources,
    right: &Sources,
) -> Followed<Vec<Arc<str>>> {
    let mut names = Vec::new();
    match constraint {
        JoinConstraint::Using(listed) => {
            for name in listed {
                names.push(unqualified(name)?.into());
            }
        }
        JoinConstraint::Natural => {
            for column in right.columns.iter().filter(|column| column.is_shown()) {
                let shown = left.columns.iter().filter(|other| other.is_shown());
                let matches = shown.filter(|other| same_name(&other.name, &column.name));
                // SQLite makes up names for expressions and repeated columns, which may match.
                match (matches.count(), lists(&names, &column.name)) {
                    (0, _) | (1, true) => {}
                    (_, false) if !column.name.is_empty() => names.push(Arc::clone(&column.name)),
                    _ => return None,
                }
            }
        }
        _ => {}
    }
    Some(names)
}

/// What `*` gives for a FROM clause, in which a merged column appears once. `columns` are what
/// names without a table mean there.
pub(super) fn star(columns: &[Rc<Column>], operands: &[Operand]) -> Followed<Columns> {
    let mut star = Vec::new();
    for (position, operand) in operands.iter().enumerate() {
        let later = &operands[position + 1..];
        let precedes_right_join = later.iter().any(|next| next.left_is_optional);
        for column in &operand.star {
            if operand.is_named(column, &operand.using) {
                continue;
            }
            let is_merged = later
                .iter()
                .any(|next| operand.is_named(column, &next.using));
            star.push(Rc::clone(if precedes_right_join && is_merged {
                find(columns, &column.name)?
            } else {
                column
            }));
        }
    }
    Some(star)
}

/// As [`star`], in parentheses. There a merged column comes before the operand left of its USING.
pub(super) fn nested_star(columns: &[Rc<Column>], operands: &[Operand]) -> Followed<Columns> {
    let mut star = Vec::new();
    for (position, operand) in operands.iter().enumerate() {
        let next_using = operands
            .get(position + 1)
            .map_or(&[][..], |next| &next.using);
        for name in next_using
            .iter()
            .filter(|name| !lists(&operand.using, name))
        {
            // Merged with an operand further left, it would appear twice under made-up names.
            if find(&star, name).is_some() {
                return None;
            }
            star.push(Rc::clone(find(columns, name)?));
        }
        let is_merged = |column| {
            operand.is_named(column, &operand.using) || operand.is_named(column, next_using)
        };
        star.extend(operand.star.iter().filter(|c| !is_merged(c)).cloned());
    }
    Some(star)
}
