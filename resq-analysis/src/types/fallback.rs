//! The safe types of a statement that the analysis cannot follow.

use std::collections::{HashMap, HashSet};

use resq_base::lexer::{TokenKind, tokens};
use rusqlite::Statement;

use super::children;
use super::result::{ResultColumn, StatementTypes, Usage};
use crate::bind::bind_in_any_database;
use crate::schema::{Schema, TableKind, Type};

const COMPOUND_WORDS: [&str; 4] = ["UNION", "INTERSECT", "EXCEPT", "VALUES"];

/// `Option` of the declared type for a column that SQLite traces to a table; else dynamic.
pub(super) fn fallback(schema: &Schema, statement: &Statement<'_>, sql: &str) -> StatementTypes {
    let traceable = !may_mix_columns(schema, sql);
    let tree = bind_in_any_database(schema, sql);
    let columns = (statement.columns_with_metadata().enumerate()).map(|(index, column)| {
        let declared = || {
            let table = schema.table_in(column.database_name(), column.table_name()?)?;
            Some(table.column(column.origin_name()?)?.ty.clone())
        };
        let ty = traceable.then(declared).flatten();
        ResultColumn {
            is_renamed: false,
            name: column.name().to_owned(),
            ty: Type {
                nullable: true,
                ..ty.unwrap_or(Type::DYNAMIC)
            },
            source: None,
            present_with_source: false,
            origin: None,
            children: (tree.as_ref()).and_then(|tree| {
                children::columns(tree, tree.outputs().get(index)?, &HashMap::new())
            }),
        }
    });
    let unknown = Type {
        encoding: schema.declarations().encodings.schema,
        ..Type::DYNAMIC
    };
    StatementTypes {
        usages: vec![Usage::default(); statement.parameter_count()],
        columns: columns.collect(),
        suspicions: Vec::new(),
        parameters: vec![unknown; statement.parameter_count()],
    }
}

/// Whether `sql`, or a view that it may name, has a compound. SQLite traces the columns of a
/// compound to one of its terms, and the others may hold anything.
fn may_mix_columns(schema: &Schema, sql: &str) -> bool {
    let mut pending = vec![sql];
    let mut seen = HashSet::new();
    while let Some(sql) = pending.pop() {
        for token in tokens(sql) {
            if COMPOUND_WORDS.iter().any(|word| token.is_word(word)) {
                return true;
            }
            if token.kind != TokenKind::Symbol
                && let Some(view) = schema.table_in(None, &token.unquoted())
                && view.kind == TableKind::View
                && seen.insert(&view.name)
            {
                pending.push(&view.sql);
            }
        }
    }
    false
}
