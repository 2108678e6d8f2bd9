//! What the columns of SQLite's own virtual tables hold, which they do not declare.

use resq_base::encoding::Encoding;
use resq_base::lexer::tokens;

use super::table::{Column, Table};
use super::types::SqlType::{self, Boolean, Dynamic, Integer, Real, Text};

const REQUIRED: bool = false;
const NULLABLE: bool = true;

/// Gives the columns of `table` the types that its module documents.
pub(super) fn refine(table: &mut Table) {
    let is_catalogue = table.sql.is_empty() && table.module().is_none();
    let module = if is_catalogue {
        "sqlite_schema"
    } else {
        table.module().unwrap_or_default()
    };
    let is_json = matches!(
        module,
        "json_each" | "json_tree" | "jsonb_each" | "jsonb_tree"
    );
    let types = table.columns.iter().enumerate();
    let types: Vec<_> = types
        .map(|(index, column)| known_type(module, table, index, column))
        .collect();
    for (column, known) in table.columns.iter_mut().zip(types) {
        if let Some(known) = known {
            (column.ty.base, column.ty.nullable) = known;
        } else if is_json && !column.hidden {
            column.ty.encoding = Some(Encoding::Text);
        }
    }
}

fn known_type(
    module: &str,
    table: &Table,
    index: usize,
    column: &Column,
) -> Option<(SqlType, bool)> {
    Some(match (module, column.name.as_str()) {
        ("fts5", "rank") if column.hidden => (Real, NULLABLE),
        ("fts5", _) if column.hidden => (Dynamic, REQUIRED),
        // These usually hold the key of another table.
        ("fts5", name) if is_unindexed(&table.sql, name) => (Dynamic, NULLABLE),
        ("fts3" | "fts4", "docid") if column.hidden => (Integer, REQUIRED),
        ("fts3" | "fts4" | "fts5", _) if !column.hidden => (Text, NULLABLE),
        ("fts5vocab", "term") => (Text, REQUIRED),
        ("fts5vocab", "col") => (Text, NULLABLE),
        ("fts5vocab", "doc") => (Integer, REQUIRED),
        ("fts5vocab", _) => (Integer, NULLABLE),
        ("rtree" | "rtree_i32", _) if index == 0 => (Integer, REQUIRED),
        ("rtree" | "rtree_i32", _) if column.ty.base != Dynamic => (column.ty.base, REQUIRED),
        ("json_each" | "json_tree" | "jsonb_each" | "jsonb_tree", name) => match name {
            "type" | "fullkey" | "path" => (Text, REQUIRED),
            "id" => (Integer, REQUIRED),
            "parent" => (Integer, NULLABLE),
            _ => return None,
        },
        ("sqlite_schema", "type" | "name" | "tbl_name") => (Text, REQUIRED),
        ("pragma_table_info" | "pragma_table_xinfo", name) => match name {
            "name" | "type" => (Text, REQUIRED),
            "cid" | "pk" | "hidden" | "notnull" => (Integer, REQUIRED),
            _ => (Text, NULLABLE),
        },
        ("pragma_table_list" | "pragma_index_list", name) => match name {
            "schema" if column.hidden => return None,
            "schema" | "name" | "type" | "origin" => (Text, REQUIRED),
            "seq" | "ncol" => (Integer, REQUIRED),
            "wr" | "strict" | "unique" | "partial" => (Boolean, REQUIRED),
            _ => return None,
        },
        (
            "pragma_user_version"
            | "pragma_application_id"
            | "pragma_schema_version"
            | "pragma_page_count"
            | "pragma_page_size"
            | "pragma_freelist_count",
            _,
        ) if !column.hidden => (Integer, REQUIRED),
        _ => return None,
    })
}

fn is_unindexed(sql: &str, column: &str) -> bool {
    let mut pairs = tokens(sql).zip(tokens(sql).skip(1));
    pairs.any(|(name, option)| option.is_word("UNINDEXED") && name.unquoted() == column)
}

/// A full-text table with external content gives its content table's values, whatever their type.
pub(super) fn follow_external_content(tables: &mut [Table]) {
    for index in 0..tables.len() {
        let table = &tables[index];
        let is_full_text = matches!(table.module(), Some("fts4" | "fts5"));
        let named = |name: String| tables.iter().find(|t| t.name.eq_ignore_ascii_case(&name));
        let Some(content) = is_full_text
            .then(|| table.content_option().and_then(named))
            .flatten()
        else {
            continue;
        };
        let bases: Vec<_> = (content.columns.iter())
            .map(|column| (column.name.clone(), column.ty.base))
            .collect();
        // A view's expressions declare no type, and are nearly always text here.
        for (name, base) in bases.into_iter().filter(|(_, base)| *base != Dynamic) {
            let is_it = |c: &&mut Column| !c.hidden && c.name.eq_ignore_ascii_case(&name);
            if let Some(column) = tables[index].columns.iter_mut().find(is_it) {
                column.ty.base = base;
            }
        }
    }
}
