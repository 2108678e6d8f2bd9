//! Finds the SET lists of a statement, whose assignments may be optional: `SET {title = :title}`.

use std::collections::BTreeSet;
use std::ops::Range;

use resq_base::lexer::Token;

use super::{groups, is_any_word};

/// The assignments of an UPDATE or of an upsert's DO UPDATE.
pub(super) struct SetList {
    pub(super) items: Vec<Item>,
    /// Where the last assignment ends.
    pub(super) end: usize,
    /// Where the word WHERE ends, if the list has one.
    pub(super) after_where: Option<usize>,
    /// Where its condition ends, or where a WHERE would go.
    pub(super) condition_end: usize,
}

/// What stands between two commas of the list.
pub(super) struct Item {
    /// The comma before it; empty for the first.
    pub(super) comma: Range<usize>,
    pub(super) range: Range<usize>,
}

/// Every SET list, in order. Only an upsert can have several.
pub(super) fn set_lists(statement: &[Token<'_>]) -> Vec<SetList> {
    let groups = groups(statement);
    let is_set = |index: &usize| groups[*index][0].is_word("SET");
    let list = |index: usize| {
        let is_upsert = index >= 2 && groups[index - 2][0].is_word("DO");
        SetList::new(&groups[index..], is_upsert)
    };
    (0..groups.len()).filter(is_set).map(list).collect()
}

impl SetList {
    /// `groups` starts with the word SET.
    fn new(groups: &[&[Token<'_>]], is_upsert: bool) -> Self {
        let ends_clause = |group: &&[Token<'_>]| {
            is_any_word(&group[0], &["RETURNING", "ORDER", "LIMIT"])
                || is_upsert && group[0].is_word("ON")
        };
        let clause = &groups[..groups.iter().position(ends_clause).unwrap_or(groups.len())];
        let list = &clause[..list_length(clause)];
        let (mut items, mut comma) = (Vec::new(), end_of(&list[..1])..end_of(&list[..1]));
        let mut rest = &list[1..];
        while let Some(first) = rest.first() {
            let length = rest.iter().position(|group| group[0].is_symbol(','));
            let (item, after) = rest.split_at(length.unwrap_or(rest.len()));
            let range = first[0].start..end_of(item);
            items.push(Item { comma, range });
            let Some((next_comma, after)) = after.split_first() else {
                break;
            };
            (comma, rest) = (next_comma[0].range(), after);
        }
        let keyword = clause.iter().find(|group| group[0].is_word("WHERE"));
        Self {
            items,
            end: end_of(list),
            after_where: keyword.map(|group| group[0].range().end),
            condition_end: end_of(clause),
        }
    }
}

/// The columns that `body` sets, as they are written, if it is assignments and nothing else.
pub(super) fn assigned_columns(body: &[Token<'_>]) -> Option<Vec<String>> {
    let groups = groups(body);
    let ends_list = |group: &&[Token<'_>]| is_any_word(&group[0], &["RETURNING", "ON", "LIMIT"]);
    if list_length(&groups) < groups.len() || groups.iter().any(ends_list) {
        return None;
    }
    let mut columns = Vec::new();
    for assignment in groups.split(|group| group[0].is_symbol(',')) {
        let [target, equals, _, ..] = assignment else {
            return None;
        };
        if !equals[0].is_symbol('=') {
            return None;
        }
        let is_name = |token: &&Token<'_>| !['(', ',', ')'].iter().any(|c| token.is_symbol(*c));
        columns.extend(target.iter().filter(is_name).map(|t| t.text.to_owned()));
    }
    Some(columns)
}

/// Refuses `{a = :a, b = :b}`, where a `None` for one column would lose the other's value.
/// `optionals` has the start of each optional placeholder, and which argument it takes.
pub(super) fn check_dropped_together(
    sql: &str,
    body: &[Token<'_>],
    optionals: &[(usize, usize)],
) -> Result<(), String> {
    let text = |tokens: &[Token<'_>]| &sql[span(tokens)];
    let (mut switched, mut plain) = (Vec::new(), String::new());
    for (target, value) in single_assignments(body) {
        let inside = (optionals.iter()).filter(|(start, _)| span(value).contains(start));
        let arguments: BTreeSet<_> = inside.map(|(_, argument)| argument).collect();
        let assignment = format!("{} = {}", text(target), text(value));
        match arguments.is_empty() {
            true => plain += &format!(", {assignment}"),
            false => switched.push((assignment, arguments)),
        }
    }
    if switched.windows(2).all(|two| two[0].1 == two[1].1) {
        return Ok(());
    }
    // SQLite lets a column be set twice, so what has no switch of its own goes with each.
    let pairs = (switched.iter()).map(|(assignment, _)| format!("{{{assignment}{plain}}}"));
    Err(format!(
        "one `None` would drop all of these assignments; give each its own braces, `{}`, or to \
         switch them together, end the braces with `IF :flag`",
        Vec::from_iter(pairs).join(", ")
    ))
}

/// Each target in `body` with its value. `(a, b) = (1, 2)` counts as two.
fn single_assignments<'t, 'a>(body: &'t [Token<'a>]) -> Vec<(&'t [Token<'a>], &'t [Token<'a>])> {
    let elements = |row: &'t [Token<'a>]| match row {
        [open, inside @ .., _] if open.is_symbol('(') && groups(row).len() == 1 => {
            let is_query = |first| is_any_word(first, &["SELECT", "VALUES", "WITH"]);
            (!inside.first().is_some_and(is_query)).then(|| split_at_commas(inside))
        }
        _ => None,
    };
    let mut all = Vec::new();
    for assignment in split_at_commas(body) {
        let (target, rest) = assignment.split_at(groups(assignment)[0].len());
        let value = &rest[1..];
        match elements(target).zip(elements(value)) {
            Some((targets, values)) => all.extend(targets.into_iter().zip(values)),
            None => all.push((target, value)),
        }
    }
    all
}

fn split_at_commas<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut start = 0;
    let part = |groups: &[&[Token<'_>]]| {
        let length: usize = groups.iter().map(|group| group.len()).sum();
        start += length + 1;
        &tokens[start - length - 1..start - 1]
    };
    let groups = groups(tokens);
    let parts = groups.split(|group| group[0].is_symbol(','));
    parts.map(part).collect()
}

fn span(tokens: &[Token<'_>]) -> Range<usize> {
    tokens.first().map_or(0, |first| first.start)..end_of(&[tokens])
}

/// How many of `groups` come before a FROM or WHERE clause.
fn list_length(groups: &[&[Token<'_>]]) -> usize {
    let starts_clause = |&index: &usize| {
        let (word, before) = (&groups[index][0], &groups[index - 1][0]);
        word.is_word("WHERE") || word.is_word("FROM") && !before.is_word("DISTINCT")
    };
    (1..groups.len())
        .find(starts_clause)
        .unwrap_or(groups.len())
}

fn end_of(groups: &[&[Token<'_>]]) -> usize {
    let last = groups.last().and_then(|group| group.last());
    last.map_or(0, |token| token.range().end)
}
