//! Checks that each column gives the generated struct a field.

use std::collections::HashMap;

use resq_base::field_name;

use crate::diagnostic::{Diagnostic, Subject, shorten};
use crate::template::{ResultLists, Template, is_unnamed};

/// `names` are those of the columns of `list`.
pub(super) fn check(
    template: &Template<'_>,
    list: &ResultLists<'_>,
    names: &[String],
) -> Result<(), Diagnostic> {
    let mut fields = HashMap::new();
    for (index, name) in names.iter().enumerate() {
        let unnamed_child = || list.range_of(index, names).filter(|_| is_unnamed(name));
        if let Some(range) = template.unnamed_columns(name).next().or_else(unnamed_child) {
            return Err(Diagnostic::at(
                range,
                "this column has no name to give its field; add `AS name`, or put a row type \
                 before the SQL, as in `query!(i64, ...)`",
            ));
        }
        let field = field_name(name);
        let message = if !field.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            let name = shorten(name);
            format!(
                "the column `{name}` cannot name a Rust field; give it a name that starts with a letter, with `AS`"
            )
        } else if let Some(earlier) = fields.insert(field.clone(), name) {
            let clash = if earlier == name {
                format!("two columns are named `{name}`")
            } else {
                format!("the columns `{earlier}` and `{name}` would both be the field `{field}`")
            };
            format!("{clash}; rename one with `AS`, or read the row into a tuple")
        } else {
            continue;
        };
        return Err(Diagnostic {
            range: list.range_of(index, names),
            ..Diagnostic::about(Subject::Sql, message)
        });
    }
    Ok(())
}
