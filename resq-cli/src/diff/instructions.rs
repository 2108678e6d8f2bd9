//! What two schemas cannot tell, and the user must: what is renamed, what may be dropped, and what
//! existing rows get.

use std::collections::BTreeMap;

use resq_analysis::did_you_mean;
use resq_base::definition::{Column, Table, TableKind};
use resq_base::lexer::tokens;
use resq_base::quote_if_needed;

use super::renames::Renames;
use super::{Snapshot, Writer, indexes_another_table};
use crate::outcome::{Failure, Result};

const TODAY: &str = "today's schema";
const WANTED: &str = "the wanted schema";

/// The options `--rename`, `--drop` and `--fill`, as they were typed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Instructions {
    pub renames: Vec<(String, String)>,
    pub drops: Vec<String>,
    pub fills: Vec<(String, String)>,
}

/// A table, or one of its columns, in lower case.
type Path = (String, Option<String>);

/// The drops and fills, by the names that hold after the renames.
pub(super) struct Choices {
    drops: Vec<Path>,
    fills: Vec<(Path, String)>,
    /// Each renamed column's table, in lower case, and its old and new name.
    renamed: Vec<(String, [String; 2])>,
}

impl Instructions {
    /// Writes the renames, and finds what the other options refer to. A column's table can go by
    /// either of its names.
    pub(super) fn apply(&self, writer: &mut Writer<'_>, wanted: &Snapshot) -> Result<Choices> {
        let before = Snapshot::of(writer.connection)?;
        let (renames, fills) = (
            split_after_names(&self.renames, [&before, wanted]),
            split_after_names(&self.fills, [&before, wanted]),
        );
        let is_table = |text: &str| before.tables().any(|t| t.name.eq_ignore_ascii_case(text));
        let mut tables = Renames::of(before.tables().map(|table| &table.name));
        for (old, new) in renames.iter().filter(|(old, _)| is_table(old)) {
            tables.rename(old, &find(wanted, new, "--rename", WANTED)?.0.name);
        }
        let renamed_tables = || renames.iter().filter(|(old, _)| is_table(old));
        let existing = |text: &str, option: &str| {
            let by_old_name = renamed_tables()
                .find_map(|(old, new)| Some(format!("{old}.{}", column_in(text, new)?)));
            let found = by_old_name.and_then(|text| find(&before, &text, option, TODAY).ok());
            found.map_or_else(|| find(&before, text, option, TODAY), Ok)
        };
        let mut columns = BTreeMap::new();
        for (old, new) in renames.iter().filter(|(old, _)| !is_table(old)) {
            let (table, column) = existing(old, "--rename")?;
            let heir = tables.wanted_name(&table.name);
            let new = (column_in(new, heir).or_else(|| column_in(new, &table.name))).unwrap_or(new);
            let (_, new) = find(wanted, &format!("{heir}.{new}"), "--rename", WANTED)?;
            let all = || Renames::of(table.columns.iter().map(|column| &column.name));
            if let (Some(old), Some(new)) = (column, new) {
                (columns.entry(&table.name).or_insert_with(all)).rename(&old.name, &new.name);
            }
        }
        let drops: Vec<_> =
            (self.drops.iter().map(|text| existing(text, "--drop"))).collect::<Result<_>>()?;
        let is_dropped = |table: &str, column: Option<&str>| {
            (drops.iter()).any(|(t, c)| t.name == table && c.map(|c| &*c.name) == column)
        };

        for (table, renames) in &mut columns {
            let statement = format!("ALTER TABLE {} RENAME COLUMN", quote_if_needed(table));
            let may_go = |column: &str| is_dropped(table, Some(column));
            for [old, new] in renames.steps(&format!("{table}."), may_go)? {
                writer.run(&format!("{statement} {old} TO {new}"))?;
            }
        }
        for [old, new] in tables.steps("", |table| is_dropped(table, None))? {
            writer.run(&format!("ALTER TABLE {old} RENAME TO {new}"))?;
        }

        let now_called = |(table, column): &(&Table, Option<&Column>)| {
            let column = column.map(|Column { name, .. }| {
                (columns.get(&table.name)).map_or(&**name, |renames| renames.present_name(name))
            });
            path(tables.present_name(&table.name), column)
        };
        let drops: Vec<_> = drops.iter().map(now_called).collect();
        let starts_empty = |table: &str| drops.contains(&path(table, None));
        let fill = |(text, sql): &(String, String)| {
            let by_new_name = renamed_tables()
                .find_map(|(old, new)| Some(format!("{new}.{}", column_in(text, old)?)));
            let found = find(wanted, text, "--fill", WANTED)
                .or_else(|error| find(wanted, &by_new_name.ok_or(error)?, "--fill", WANTED))?;
            let is_there = |table: &str| {
                (before.tables())
                    .any(|old| tables.present_name(&old.name).eq_ignore_ascii_case(table))
            };
            match found {
                _ if !is_one_expression(sql) => Err(Failure::usage(format!(
                    "`--fill` takes one SQL expression, such as `'text'` or `0`, not `{sql}`"
                ))),
                (table, _) if indexes_another_table(table) || starts_empty(&table.name) => {
                    Err(Failure::usage(format!(
                        "`--fill` names `{text}`, but no rows are copied into that table"
                    )))
                }
                (table, Some(column))
                    if is_there(&table.name) && !column.generated && !column.hidden =>
                {
                    Ok((
                        path(&table.name, Some(&column.name)),
                        with_strict_names(sql),
                    ))
                }
                _ => Err(Failure::usage(format!(
                    "`--fill` takes a column that is not generated, in a table that exists today; \
                     `{text}` is not one"
                ))),
            }
        };
        let mut found: Vec<(Path, String)> = Vec::new();
        for option in &fills {
            let (column, sql) = fill(option)?;
            if found.iter().any(|(earlier, _)| *earlier == column) {
                let message = format!("`--fill` names `{}` twice; remove one", option.0);
                return Err(Failure::usage(message));
            }
            found.push((column, sql));
        }
        let renamed = columns.iter().flat_map(|(table, renames)| {
            let table = tables.present_name(table).to_ascii_lowercase();
            renames.changed().map(move |names| (table.clone(), names))
        });
        Ok(Choices {
            drops,
            fills: found,
            renamed: renamed.collect(),
        })
    }
}

impl Choices {
    /// Whether the data of `table`, or of its `column`, may go.
    pub(super) fn drops(&self, table: &str, column: Option<&str>) -> bool {
        self.drops.contains(&path(table, column))
    }

    pub(super) fn fill(&self, table: &str, column: &str) -> Option<&str> {
        let wanted = path(table, Some(column));
        (self.fills.iter().find(|(path, _)| *path == wanted)).map(|(_, sql)| sql.as_str())
    }

    /// The old and new name of each column of `table` that has been renamed.
    pub(super) fn renamed_columns(&self, table: &str) -> impl Iterator<Item = [&str; 2]> {
        (self.renamed.iter())
            .filter(move |(own, _)| own.eq_ignore_ascii_case(table))
            .map(|(_, [old, new])| [old.as_str(), new.as_str()])
    }

    /// Fails, naming each one, if data would go that may not, or rows would lack a value.
    pub(super) fn refuse_losses(&self, old: &Snapshot, wanted: &Snapshot) -> Result<()> {
        let mut questions = Vec::new();
        for object in old.tables().filter(|table| !self.drops(&table.name, None)) {
            let name = &object.name;
            match (old.described(object), wanted.described(object)) {
                (Some(old), _) if indexes_another_table(old) => {}
                (Some(old), Some(new)) if object.namesake(&wanted.objects).is_some_and(|o| !o.is_same_as(object)) => {
                    questions.extend(self.questions_about(old, new));
                }
                (Some(old), Some(new)) => questions.extend(self.unfilled(old, new)),
                _ => questions.push(format!(
                    "the table `{name}` is not in the wanted schema: pass `--drop {name}`, or `--rename {name}=NEW`"
                )),
            }
        }
        if questions.is_empty() {
            return Ok(());
        }
        Err(Failure::new(format!(
            "the two schemas do not say what becomes of all the data, so nothing was written\n  {}",
            questions.join("\n  ")
        )))
    }

    fn questions_about(&self, old: &Table, new: &Table) -> Vec<String> {
        let table = &old.name;
        if !can_be_read_back(old) || indexes_another_table(new) {
            return vec![format!(
                "the rows of `{table}` cannot be copied into its new form: pass `--drop {table}` to start it empty"
            )];
        }
        let stored = (old.columns.iter())
            .filter(|c| !c.generated && !c.hidden && !self.drops(table, Some(&c.name)));
        let lost = stored.filter_map(|Column { name, .. }| match new.column(name) {
            Some(column) if !column.generated => None,
            Some(_) => Some(format!("`{table}.{name}` becomes a generated column, and loses its values: pass `--drop {table}.{name}`")),
            None => Some(format!(
                "the column `{table}.{name}` is not in the wanted schema: pass `--drop {table}.{name}`, or `--rename {table}.{name}=NEW`"
            )),
        });
        lost.chain(self.unfilled(old, new)).collect()
    }

    fn unfilled(&self, old: &Table, new: &Table) -> Vec<String> {
        let table = &new.name;
        let needs_value = |(position, column): &(usize, &Column)| {
            let is_new =
                old.column(&column.name).is_none() || self.drops(table, Some(&column.name));
            let has_default =
                (column.default.as_ref()).is_some_and(|sql| !sql.eq_ignore_ascii_case("NULL"));
            let has_value = has_default || column.generated || new.rowid_alias == Some(*position);
            is_new && column.not_null && !has_value && self.fill(table, &column.name).is_none()
        };
        let question = |(_, Column { name, .. }): (usize, &Column)| {
            format!(
                "the new column `{table}.{name}` is NOT NULL and has no default: unless it is a rename, pass `--fill {table}.{name}=SQL`"
            )
        };
        new.columns
            .iter()
            .enumerate()
            .filter(needs_value)
            .map(question)
            .collect()
    }
}

/// Options that were split at their first `=`, split again at the one that follows a name, since a
/// name may hold one too.
fn split_after_names(pairs: &[(String, String)], schemas: [&Snapshot; 2]) -> Vec<(String, String)> {
    let tables = || schemas.into_iter().flat_map(|schema| &schema.descriptions);
    let is_name = |text: &str| {
        let has_column = |rest: &str| tables().any(|table| table.column(rest).is_some());
        tables().any(|table| {
            table.name.eq_ignore_ascii_case(text)
                || column_in(text, &table.name).is_some_and(has_column)
        })
    };
    let split = |(left, right): &(String, String)| {
        let whole = format!("{left}={right}");
        let mut signs = whole.match_indices('=').map(|(at, _)| at);
        let at = (signs.find(|at| is_name(whole[..*at].trim()))).unwrap_or(left.len());
        (
            whole[..at].trim().to_owned(),
            whole[at + 1..].trim().to_owned(),
        )
    };
    pairs.iter().map(split).collect()
}

/// Whether selecting from `table` gives all that was put in. A contentless index gives NULL.
fn can_be_read_back(table: &Table) -> bool {
    let words: Vec<_> = tokens(&table.sql)
        .map(|token| token.unquoted().to_ascii_lowercase())
        .collect();
    let is_contentless = words
        .windows(3)
        .any(|option| option == ["content", "=", ""]);
    table.kind == TableKind::Ordinary || !is_contentless
}

/// `sql` with its double-quoted names in backticks, where a misspelt one cannot pass for a string.
fn with_strict_names(sql: &str) -> String {
    let mut strict = sql.to_owned();
    for token in Vec::from_iter(tokens(sql)).iter().rev() {
        if let Some(name) = token.in_backticks() {
            strict.replace_range(token.range(), &name);
        }
    }
    strict
}

fn is_one_expression(sql: &str) -> bool {
    let mut depth = 0;
    let stays_inside = tokens(sql).all(|token| {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        depth >= 0 && !token.is_symbol(';') && (depth > 0 || !token.is_symbol(','))
    });
    // A comment or an open quote at its end would swallow what follows.
    let is_closed = tokens(&format!("{sql} ;"))
        .last()
        .is_some_and(|last| last.is_symbol(';'));
    stays_inside && depth == 0 && is_closed
}

fn path(table: &str, column: Option<&str>) -> Path {
    (
        table.to_ascii_lowercase(),
        column.map(str::to_ascii_lowercase),
    )
}

/// What follows `table.` in `text`.
fn column_in<'a>(text: &'a str, table: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(table.len())?;
    rest.strip_prefix('.')
        .filter(|_| start.eq_ignore_ascii_case(table))
}

/// The table or column of `schema` that `text` names. Either name may itself hold a dot.
fn find<'a>(
    schema: &'a Snapshot,
    text: &str,
    option: &str,
    side: &str,
) -> Result<(&'a Table, Option<&'a Column>)> {
    let mut known = Vec::new();
    for table in schema
        .tables()
        .filter_map(|object| schema.described(object))
    {
        known.push((table.name.clone(), (table, None)));
        let columns = table.columns.iter();
        known.extend(columns.map(|c| (format!("{}.{}", table.name, c.name), (table, Some(c)))));
    }
    let found = known
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, found)| *found).ok_or_else(|| {
        let way_out = did_you_mean(text, known.iter().map(|(name, _)| name))
            .unwrap_or_else(|| "write a table, or `table.column`".to_owned());
        Failure::usage(format!(
            "`{option}` names `{text}`, which is not in {side}; {way_out}"
        ))
    })
}
