//! Finds the SET lists of a statement, whose assignments may be optional: `SET {title = :title}`.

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
