//! A SELECT in braces, `{SELECT a, b FROM ...} AS name`, which gives each row a list of children.
//!
//! It becomes `(SELECT resq_children(a, b) FROM (SELECT a, b FROM ...)) AS name`, an ordinary
//! correlated subquery. So SQLite gives it the same snapshot as its parent, and every later stage
//! sees one statement. SQLite keeps a subquery's ORDER BY for such an aggregate.

use std::ops::Range;

use resq_base::children::FUNCTION;
use resq_base::lexer::Token;
use resq_base::{StatementKind, quote_identifier};

use super::{Edit, Replacement, ResultLists, Template, groups, is_any_word, tokens_in};
use crate::bind::{Output, Statement, Tree};
use crate::diagnostic::Diagnostic;

/// The alias of the subquery, so that no name is mistaken for one of an enclosing query.
const ROWS: &str = "resq_child";

/// The most arguments that SQLite gives a function.
const MOST_COLUMNS: usize = 1000;

/// One SELECT in braces.
pub(crate) struct Child<'a> {
    /// From `{` to `}`.
    pub(super) range: Range<usize>,
    /// The indexes of the tokens between the braces.
    pub(super) tokens: Range<usize>,
    pub(crate) list: ResultLists<'a>,
}

/// Finds the children in the order of their `{`, and turns their braces into parentheses, as
/// which the rest of the template is to see them.
pub(super) fn find<'a>(statement: &mut [Token<'a>]) -> Result<Vec<Child<'a>>, Diagnostic> {
    let (mut open, mut pairs) = (Vec::new(), Vec::new());
    for (index, token) in statement.iter().enumerate() {
        if token.is_symbol('{') {
            open.push(index);
        } else if token.is_symbol('}')
            && let Some(start) = open.pop()
            && is_any_word(&statement[start + 1], &["SELECT", "WITH"])
            && !statement[..start].last().is_some_and(starts_condition)
        {
            pairs.push((start, index));
        }
    }
    pairs.sort_unstable();
    for &(start, end) in &pairs {
        (statement[start].text, statement[end].text) = ("(", ")");
    }
    let child = |(start, end): (usize, usize)| {
        let range = statement[start].start..statement[end].range().end;
        if !statement
            .get(end + 1)
            .is_some_and(|next| next.is_word("AS"))
        {
            return Err(misplaced(range));
        }
        Ok(Child {
            range,
            tokens: start + 1..end,
            list: ResultLists::find("SELECT", &statement[start + 1..end]),
        })
    };
    pairs.into_iter().map(child).collect()
}

/// Where a subquery of `width` columns opens, if it stands in parentheses where braces could.
pub(crate) fn wide_subquery(sql: &str, statement: &[Token<'_>], width: usize) -> Option<usize> {
    let is_compound = (groups(statement).iter())
        .any(|group| is_any_word(&group[0], &["EXCEPT", "INTERSECT", "UNION"]));
    if is_compound || StatementKind::of(sql) != StatementKind::Read {
        return None;
    }
    let is_wide = |column: &Range<usize>| {
        let parts = groups(tokens_in(statement, column));
        let Some(([open, inside @ .., _], alias)) = parts.split_first() else {
            return false;
        };
        let is_whole = match alias {
            [] => true,
            [[name]] => !is_any_word(name, &["ISNULL", "NOTNULL"]),
            [[keyword], _] => keyword.is_word("AS"),
            _ => false,
        };
        let columns: Vec<_> = ResultLists::find("SELECT", inside).outermost().collect();
        let has_star = columns.iter().any(|c| sql[c.clone()].ends_with('*'));
        open.is_symbol('(') && is_whole && (has_star || columns.len() == width)
    };
    let column = ResultLists::find(sql, statement).outermost().find(is_wide);
    column.map(|column| column.start)
}

/// Braces after such a token hold an optional filter, which can be a subquery too.
fn starts_condition(token: &Token<'_>) -> bool {
    token.is_symbol('(') || is_any_word(token, &["AND", "HAVING", "ON", "OR", "WHERE"])
}

fn misplaced(range: Range<usize>) -> Diagnostic {
    Diagnostic::at(
        range,
        "a SELECT in braces is a whole result column, of the statement or of another SELECT in \
         braces, and not of a compound; write `{SELECT ...} AS name` there, or use parentheses \
         for an ordinary subquery",
    )
}

impl Child<'_> {
    /// The edits for its braces, before its columns are known.
    pub(super) fn edits(&self) -> [Edit; 2] {
        let Range { start, end } = self.range;
        [
            text(start..start + 1, opening("")),
            text(end - 1..end, format!(") AS {ROWS})")),
        ]
    }
}

/// A name of its own for each of `outputs`, which are those of `list`, and the edits that give it.
pub(super) fn name_columns(
    list: &ResultLists<'_>,
    tree: &Tree<'_>,
    outputs: &[Output],
) -> Result<(Vec<String>, Vec<Edit>), Diagnostic> {
    let (mut names, mut edits) = (Vec::new(), Vec::new());
    for (item, range) in outputs
        .chunk_by(|a, b| a.span == b.span)
        .zip(list.outermost())
    {
        let first = names.len();
        for output in item {
            let name = unique_name(output, outputs, names.len());
            names.push(name.map_err(|message| Diagnostic::at(range.clone(), message))?);
        }
        let named = || item.iter().zip(&names[first..]);
        if named().all(|(output, name)| output.name() == name) {
            continue;
        }
        edits.push(if item[0].is_from_star {
            let columns = named().map(|(output, name)| {
                format!("{} AS {}", qualified(tree, output), quote_identifier(name))
            });
            text(
                range,
                format!(" {} ", columns.collect::<Vec<_>>().join(", ")),
            )
        } else {
            text(
                range.end..range.end,
                format!(" AS {} ", quote_identifier(&names[first])),
            )
        });
    }
    Ok((names, edits))
}

/// The name of a column with no alias that is not a column of a table.
pub(crate) fn is_unnamed(name: &str) -> bool {
    name.strip_prefix('#')
        .is_some_and(|number| number.parse::<usize>().is_ok())
}

fn unique_name(output: &Output, all: &[Output], index: usize) -> Result<String, String> {
    let name = output.name();
    let namesakes = || {
        all.iter()
            .filter(|other| other.name().eq_ignore_ascii_case(name))
    };
    // SQLite gives a subquery's column another name in place of these.
    let is_reserved = ["true", "false"]
        .iter()
        .any(|word| name.eq_ignore_ascii_case(word));
    match &output.alias {
        Some(_) if is_reserved => Err(format!(
            "`{name}` cannot name a child's column; choose another alias"
        )),
        Some(_) if namesakes().filter(|other| other.alias.is_some()).count() > 1 => Err(format!(
            "two columns are named `{name}`; give one another alias"
        )),
        None if name.is_empty() && output.is_from_star => {
            Err("a column of this `*` has no name; add `AS name` in its subquery".to_owned())
        }
        None if name.is_empty() => Ok(format!("#{}", index + 1)),
        None if is_reserved || namesakes().count() > 1 => Ok(format!("{name}:{}", index + 1)),
        _ => Ok(name.to_owned()),
    }
}

/// One column of a `*`, spelled out.
fn qualified(tree: &Tree<'_>, output: &Output) -> String {
    let source = output
        .expr
        .column()
        .and_then(|column| tree.sources[column.source].name.as_ref());
    let name = quote_identifier(&output.column_name);
    source.map_or(name.clone(), |source| {
        format!("{}.{name}", quote_identifier(source))
    })
}

fn opening(arguments: &str) -> String {
    format!("(SELECT {FUNCTION}({arguments}) FROM (")
}

fn text(range: Range<usize>, with: String) -> Edit {
    Edit {
        range,
        with: Replacement::Text(with),
    }
}

impl Template<'_> {
    /// Passes each child's columns to its aggregate. `tree` is that of the template as it stands.
    pub(crate) fn name_children(&mut self, tree: Option<&Tree<'_>>) -> Result<(), Diagnostic> {
        let Some(tree) = tree else {
            let message = "resq cannot follow this statement, and so cannot find the columns of \
                           its SELECT in braces; read the children with a query of their own";
            return Err(Diagnostic::at(self.children[0].range.clone(), message));
        };
        let is_compound =
            matches!(&tree.statement, Statement::Query(query) if query.terms.len() > 1);
        let mut found = Vec::new();
        collect(
            tree,
            if is_compound { &[] } else { tree.outputs() },
            &mut found,
        );
        let rendered = self.render(super::Variant::FULL);
        let mut edits = Vec::new();
        for child in &self.children {
            let is_it = |(output, _): &&(&Output, _)| {
                let written = rendered.blame(&output.span.range(), String::new()).range;
                written.is_some_and(|written| written.start == child.range.start)
            };
            let (_, outputs) = found
                .iter()
                .find(is_it)
                .ok_or_else(|| misplaced(child.range.clone()))?;
            if outputs.len() > MOST_COLUMNS {
                let message = format!("a SELECT in braces can have at most {MOST_COLUMNS} columns");
                return Err(Diagnostic::at(child.range.clone(), message));
            }
            let (names, aliases) = name_columns(&child.list, tree, outputs)?;
            let arguments = names
                .iter()
                .map(|name| format!("{ROWS}.{}", quote_identifier(name)));
            let brace = child.range.start..child.range.start + 1;
            self.edits.retain(|edit| edit.range != brace);
            edits.push(text(brace, opening(&Vec::from_iter(arguments).join(", "))));
            edits.extend(aliases);
        }
        self.add_edits(edits);
        Ok(())
    }

    pub(super) fn add_edits(&mut self, edits: Vec<Edit>) {
        self.edits.extend(edits);
        self.edits
            .sort_by_key(|edit| (edit.range.start, edit.range.end));
    }
}

/// Each of `outputs` that packs children, at any depth, with their columns.
fn collect<'t>(
    tree: &'t Tree<'_>,
    outputs: &'t [Output],
    found: &mut Vec<(&'t Output, &'t [Output])>,
) {
    for output in outputs {
        if let Some((_, query)) = tree.children_of(output)
            && let Some(select) = query.selects().next()
        {
            found.push((output, &select.outputs));
            if query.terms.len() == 1 {
                collect(tree, &select.outputs, found);
            }
        }
    }
}
