//! Reads the children of only those parents that ORDER BY and LIMIT keep.
//!
//! SQLite computes a row's columns before it sorts, so without an index for the order it would
//! read the children of rows that LIMIT then drops. So the parents move into a subquery:
//!
//! ```sql
//! SELECT resq_page."#0" AS title, <child> AS labels
//! FROM (SELECT title AS "#0", "#key 0"
//!       FROM (SELECT i.title, NULL, i.id AS "#key 0" FROM issues i ORDER BY i.rank LIMIT 50)) AS resq_page
//! LEFT JOIN issues AS i ON i.id = resq_page."#key 0"
//! ```
//!
//! The tables that children name are joined again by key. So a child's text stays as it is, and the
//! parent's columns keep their affinity and collation, which a copy in a subquery can lose.

use std::collections::BTreeSet;
use std::ops::Range;

use resq_base::lexer::tokens;
use resq_base::quote_identifier;

use super::braces::Braces;
use super::children::name_columns;
use super::{Rendered, Segment, Template};
use crate::bind::{ExprKind, Relation, Select, SourceId, Statement, Tree};

const PAGE: &str = "resq_page";

/// A piece of the new statement.
enum Piece {
    New(String),
    /// These bytes of the user's text.
    Kept(Range<usize>),
}

impl Template<'_> {
    /// The segments of the statement in that form, if it is a page of parents that can take it.
    /// `tree` is that of `full`, whose columns are `names`. The template is spent afterwards.
    pub(crate) fn page_first(
        &mut self,
        tree: &Tree<'_>,
        full: &Rendered,
        names: &[String],
    ) -> Option<Vec<Segment>> {
        let select = page(tree).filter(|_| !self.sorts_children_at_run_time())?;
        let (inner_names, edits) = name_columns(&self.result_lists, tree, &select.outputs).ok()?;
        let start = full.blame(&select.span.range(), String::new()).range?.start;
        let end = tokens(self.sql)
            .filter(|token| !token.is_symbol(';'))
            .last()?
            .range()
            .end;

        let Rejoined { keys, joins } = Rejoined::new(tree, select)?;

        let mut outer = vec![Piece::Kept(0..start), Piece::New(" SELECT ".into())];
        let (mut middle, mut inner, mut position) = (vec!["NULL".to_owned()], Vec::new(), start);
        let items = select
            .outputs
            .chunk_by(|a, b| a.span == b.span)
            .zip(self.result_lists.outermost());
        let outputs =
            items.flat_map(|(item, range)| item.iter().map(move |output| (output, range.clone())));
        for (index, (output, range)) in outputs.enumerate() {
            outer.extend((index > 0).then(|| Piece::New(", ".into())));
            if tree.children_of(output).is_some() {
                inner.extend([
                    Piece::Kept(position..range.start),
                    Piece::New(" NULL ".into()),
                ]);
                position = range.end;
                outer.push(Piece::Kept(range));
            } else {
                let [name, inner_name] =
                    [&names[index], &inner_names[index]].map(|name| quote_identifier(name));
                middle.push(format!("{inner_name} AS \"#{index}\""));
                outer.push(Piece::New(format!("{PAGE}.\"#{index}\" AS {name}")));
            }
        }
        middle.extend((0..keys.len()).map(|number| format!("\"#key {number}\"")));
        let last_entry = self.result_lists.outermost().last()?;
        let list_end = tokens(self.sql)
            .find(|token| token.start >= last_entry.end)?
            .start;
        outer.push(Piece::New(format!(
            " FROM (SELECT {} FROM (",
            middle.join(", ")
        )));
        outer.extend(inner);
        outer.extend([
            Piece::Kept(position..list_end),
            Piece::New(keys.concat()),
            Piece::Kept(list_end..end),
            Piece::New(format!(")) AS {PAGE}{joins}")),
        ]);

        self.add_edits(edits);
        Some(
            outer
                .into_iter()
                .flat_map(|piece| self.segments_of(piece))
                .collect(),
        )
    }

    /// Then other choices may name other columns of the parent than the first does.
    fn sorts_children_at_run_time(&self) -> bool {
        let mut sorts = self
            .braces
            .iter()
            .filter(|braces| matches!(braces, Braces::Sort { .. }));
        sorts.any(|sort| {
            self.children
                .iter()
                .any(|child| child.range.contains(&sort.range().start))
        })
    }

    fn segments_of(&self, piece: Piece) -> Vec<Segment> {
        let mut rest = match piece {
            Piece::New(sql) => return vec![Segment::Fixed(sql)],
            Piece::Kept(range) => range,
        };
        let mut segments = Vec::new();
        for braces in &self.braces {
            if rest.contains(&braces.range().start) {
                let before = self.spell(rest.start..braces.range().start, None);
                segments.extend([Segment::Fixed(before), self.segment(braces)]);
                rest.start = braces.range().end;
            }
        }
        segments.push(Segment::Fixed(self.spell(rest, None)));
        segments
    }
}

/// The statement's SELECT, if it sorts and limits rows that more columns cannot regroup.
fn page<'t>(tree: &'t Tree<'_>) -> Option<&'t Select> {
    let Statement::Query(query) = &tree.statement else {
        return None;
    };
    let select = query
        .as_select()
        .filter(|select| !select.distinct && !select.is_aggregate)?;
    let sorts_by_children = query.order_by.iter().flat_map(|term| term.expr.descendants()).any(|expr| {
        matches!(expr.kind, ExprKind::Output { index, .. } if tree.children_of(&select.outputs[index]).is_some())
    });
    (query.limit.is_some() && !query.order_by.is_empty() && !sorts_by_children).then_some(select)
}

/// What joins the page to the tables that its children name.
#[derive(Default)]
struct Rejoined {
    /// The entries of the parent's select list that carry their keys, each after a comma.
    keys: Vec<String>,
    joins: String,
}

impl Rejoined {
    /// `None` unless each is an ordinary table.
    fn new(tree: &Tree<'_>, select: &Select) -> Option<Self> {
        let mut named = BTreeSet::new();
        for output in select
            .outputs
            .iter()
            .filter(|output| tree.children_of(output).is_some())
        {
            let ExprKind::Subquery(child) = &output.expr.kind else {
                return None;
            };
            for reference in &child.outer_references {
                named.insert(reference.column()?.source);
            }
        }
        let mut all = Self::default();
        named
            .into_iter()
            .try_for_each(|source| all.add(tree, source))?;
        Some(all)
    }

    fn add(&mut self, tree: &Tree<'_>, id: SourceId) -> Option<()> {
        let source = &tree.sources[id];
        let table = match source.relation {
            Relation::Table(table) if table.module().is_none() && source.arguments.is_empty() => {
                table
            }
            _ => return None,
        };
        let alias = quote_identifier(source.name.as_ref()?);
        let key = match &source.rowid {
            Some(rowid) => std::slice::from_ref(rowid),
            None => &table.primary_key,
        };
        let mut equalities = Vec::new();
        for &index in key {
            let name = &source.columns[index].name;
            // A column that is called `rowid` hides the real one.
            if source.columns[..index]
                .iter()
                .any(|other| other.name.eq_ignore_ascii_case(name))
            {
                return None;
            }
            let (column, number) = (
                format!("{alias}.{}", quote_identifier(name)),
                self.keys.len(),
            );
            self.keys.push(format!(", {column} AS \"#key {number}\" "));
            let equality = format!("{column} = {PAGE}.\"#key {number}\"");
            // A primary key can be unique under a stricter collation than its column's.
            equalities.extend(
                source
                    .rowid
                    .is_none()
                    .then(|| format!("{equality} COLLATE BINARY")),
            );
            equalities.push(equality);
        }
        let table = tree.sql(source.relation_span);
        self.joins += &format!(
            " LEFT JOIN {table} AS {alias} ON {}",
            equalities.join(" AND ")
        );
        (!equalities.is_empty()).then_some(())
    }
}
