//! Changes a table by filling a new one and putting it in the old one's place.

use resq_base::definition::{Column, ROWID_NAMES, Table};
use resq_base::lexer::tokens;
use resq_base::objects::objects;
use resq_base::{quote_if_needed, quote_text};

use super::{Change, Snapshot, Writer, fill, indexes_another_table};
use crate::outcome::Result;

/// The views and triggers that name the table must have been dropped. Its indexes go with it.
pub(super) fn write(writer: &mut Writer<'_>, change: &Change<'_>, wanted: &Snapshot) -> Result<()> {
    let name = quote_if_needed(&change.new.name);
    if indexes_another_table(change.old_table) && indexes_another_table(change.new_table) {
        writer.run(&format!("DROP TABLE {name}"))?;
        return writer.run(&change.new.sql);
    }
    fill::refuse_idle(writer.connection, change)?;
    let present = objects(writer.connection)?;
    let mut spare = format!("new_{}", change.new.name);
    while (present.iter().chain(&wanted.objects))
        .any(|other| other.name.eq_ignore_ascii_case(&spare))
    {
        spare.push('_');
    }
    let interim = quote_if_needed(&spare);
    let known = change.old_table.columns.iter().filter(|c| !c.hidden);
    writer.declare_rebuild(change.old, Some(known.map(|c| c.name.clone()).collect()));
    writer.run(&definition(change, &interim))?;

    let counts = |table: &Table| tokens(&table.sql).any(|token| token.is_word("AUTOINCREMENT"));
    if counts(change.old_table) && counts(change.new_table) {
        writer.run(&format!(
            "INSERT INTO sqlite_sequence (name, seq) SELECT {}, seq FROM sqlite_sequence WHERE name = {}",
            quote_text(&spare),
            quote_text(&change.old.name)
        ))?;
    }
    let (targets, values): (Vec<_>, Vec<_>) = copied(change).into_iter().unzip();
    // Otherwise an ON CONFLICT clause in the new table could drop rows in silence.
    let has_conflict_clause = tokens(&change.new.sql).any(|token| token.is_word("CONFLICT"));
    let copied = writer.run(&format!(
        "INSERT {}INTO {interim} ({})\n    SELECT {} FROM {name}",
        if has_conflict_clause { "OR ABORT " } else { "" },
        targets.join(", "),
        values.join(", ")
    ));
    copied.map_err(|failure| fill::explain(failure, change))?;

    // The compiler would warn of these losses, which the user has asked for.
    let is_let_go = |column: &Column| {
        change.choices.drops(&change.old.name, Some(&column.name))
            || (column.generated && change.new_table.column(&column.name).is_none())
    };
    let mut comment = String::new();
    if change.old_table.columns.iter().any(is_let_go) {
        comment += "-- resq: allow(lost_data)\n";
    }
    if counts(change.old_table) && !counts(change.new_table) {
        comment += "-- resq: allow(lost_autoincrement)\n";
    }
    writer.run(&format!("{comment}DROP TABLE {name}"))?;
    // References follow a renamed table, so it is the new one that is renamed.
    writer.run(&format!("ALTER TABLE {interim} RENAME TO {name}"))
}

/// The wanted `CREATE`, for the name `interim`. A CHECK can name its own table before a column.
fn definition(change: &Change<'_>, interim: &str) -> String {
    let body = change.new.after_name();
    let mut sql = body.to_owned();
    let words: Vec<_> = tokens(body).collect();
    for pair in words.windows(2).rev() {
        if pair[1].is_symbol('.') && pair[0].unquoted().eq_ignore_ascii_case(&change.new.name) {
            sql.replace_range(pair[0].range(), interim);
        }
    }
    let kind = change
        .new_table
        .module()
        .map_or("TABLE", |_| "VIRTUAL TABLE");
    let gap = if sql.starts_with(char::is_whitespace) {
        ""
    } else {
        " "
    };
    format!("CREATE {kind} {interim}{gap}{sql}")
}

/// Each column of the new table that gets a value, and the SQL for that value.
fn copied(change: &Change<'_>) -> Vec<(String, String)> {
    let Change {
        old_table: old,
        new_table: new,
        choices,
        ..
    } = change;
    // Rowids are kept too, since full-text indexes and programs refer to them.
    let rowid = ROWID_NAMES
        .into_iter()
        .find(|name| old.column(name).is_none() && new.column(name).is_none())
        .filter(|_| old.has_rowid() && new.has_rowid());
    // The first column of an R-tree is its rowid.
    let has_alias =
        new.rowid_alias.is_some() || new.module().is_some_and(|m| m.starts_with("rtree"));
    let mut pairs = Vec::from_iter(
        rowid
            .filter(|_| !has_alias)
            .map(|name| (name.to_owned(), name.to_owned())),
    );
    for (position, column) in new.columns.iter().enumerate() {
        let target = quote_if_needed(&column.name);
        let is_kept =
            old.column(&column.name).is_some() && !choices.drops(&new.name, Some(&column.name));
        let value = match (is_kept, choices.fill(&new.name, &column.name)) {
            _ if column.generated || column.hidden => continue,
            (true, None) => target.clone(),
            (true, Some(fill)) => format!("coalesce({target}, {fill})"),
            (false, Some(fill)) => fill.to_owned(),
            (false, None) if new.rowid_alias == Some(position) => {
                rowid.unwrap_or("NULL").to_owned()
            }
            (false, None) => continue,
        };
        pairs.push((target, value));
    }
    if let (true, Some(first)) = (pairs.is_empty(), new.columns.iter().find(|c| !c.generated)) {
        // No value is kept, but the rows are.
        let default = first.default.as_deref().unwrap_or("NULL");
        pairs.push((quote_if_needed(&first.name), default.to_owned()));
    }
    pairs
}
