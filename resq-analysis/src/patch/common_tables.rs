//! Merging takes text out of its WITH clause and puts it under the statement's, where a name could
//! mean another table. That holds also for a common table that the statement does not use.

use std::collections::HashMap;

use resq_base::lexer::{Token, tokens};

use super::Planned;
use super::survey::PURE_TABLES;
use crate::bind::*;
use crate::schema::Schema;

pub(super) fn check_names(schema: &Schema, tree: &Tree<'_>, query: &Query) -> Planned<()> {
    let clauses = (tree.sources.iter()).filter_map(|(_, source)| match source.relation {
        Relation::Common { with, .. } => Some(with),
        _ => None,
    });
    let mut places = HashMap::new();
    for with in clauses.chain([query.with_clause]) {
        let place = (tree.texts[with.text], with.start);
        for name in names(tree.sql(with)) {
            if schema.table(&name).is_some()
                || PURE_TABLES.contains(&&*name)
                || *places.entry(name.clone()).or_insert(place) != place
            {
                return Err(format!(
                    "the common table `{name}` has the name of another table; rename it"
                ));
            }
        }
    }
    Ok(())
}

/// Those that a WITH clause defines, in lower case.
fn names(with: &str) -> impl Iterator<Item = String> {
    let (mut depth, mut is_next) = (0, false);
    let is_name = move |token: &Token<'_>| {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        let leads = token.is_symbol(',') || token.is_word("WITH") || token.is_word("RECURSIVE");
        std::mem::replace(&mut is_next, depth == 0 && leads) && !leads
    };
    (tokens(with).filter(is_name)).map(|token| token.unquoted().to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_clauses_own_names_are_listed() {
        let with =
            r#"WITH RECURSIVE a(x, y) AS (WITH b AS (SELECT 1) SELECT 1, 2), "C d" AS (SELECT 3)"#;
        assert_eq!(Vec::from_iter(super::names(with)), ["a", "c d"]);
    }
}
