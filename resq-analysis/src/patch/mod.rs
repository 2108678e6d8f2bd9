//! Works out how a stream can be patched, or why it cannot.
//!
//! The statement is first made `flat`: views and subqueries in FROM are merged into it, and every
//! column gets a qualifier that nothing else can have. Its clauses can then be put together in new
//! ways. One table is the root, and `reach` finds the way to it from each of the others.

mod bare;
mod common_tables;
mod extreme;
mod fixed;
mod flat;
mod fold;
mod input;
mod membership;
mod ordered;
mod part;
mod reach;
mod render;
mod route;
mod subquery;
mod substitution;
mod survey;

use resq_base::lexer::{TokenKind, tokens};
use resq_base::patch::{FILTER_MARK, Piece, Plan, Plans, filter_marks};

use crate::bind::{Statement, bind};
use crate::check::CheckedQuery;
use crate::project::Project;
use crate::schema::Schema;
use crate::template::Segment;
use flat::Flat;
use survey::Survey;

/// Each combination of sort orders has a plan of its own.
const MOST_PLANS: usize = 32;
/// How the engine spells a list, and a call that stands for that while a plan is made.
const LIST: &str = "SELECT +value FROM resq_list(";
const LIST_MARK: &str = "resq_elements(";

/// An error says why the stream runs whole, and what would help.
type Planned<T> = Result<T, String>;

fn decline<T>(reason: &str) -> Planned<T> {
    Err(reason.to_owned())
}

fn not_followed<T>() -> Planned<T> {
    decline("it has a name or a join that the analysis does not follow")
}

impl CheckedQuery {
    /// Its [`Plans`], in JSON.
    pub fn patch_plans(&self, project: &Project) -> String {
        let pieces = Vec::from_iter(self.segments.iter().map(piece));
        let mut texts = vec![if pieces.is_empty() {
            self.sql.clone()
        } else {
            String::new()
        }];
        for (index, piece) in pieces.iter().enumerate() {
            let [open, close] = filter_marks(index);
            let choices = match piece {
                Piece::Fixed(text) => vec![text.clone()],
                Piece::Filter([kept, _]) => vec![format!(" {open}{kept}{close}")],
                Piece::Sort(choices) => choices.clone(),
            };
            let with_each = |text: &String| {
                Vec::from_iter(choices.iter().map(|choice| format!("{text}{choice}")))
            };
            texts = texts
                .iter()
                .flat_map(with_each)
                .take(MOST_PLANS + 1)
                .collect();
        }
        let plans = if texts.len() > MOST_PLANS {
            let reason = format!("it has more than {MOST_PLANS} combinations of sort orders");
            Plans {
                pieces: Vec::new(),
                plans: vec![Err(reason)],
            }
        } else if has_reserved_name(&self.sql) {
            let reason = "it has a name or a text that starts with `resq_`, as the plan's own do";
            Plans {
                pieces: Vec::new(),
                plans: vec![decline(reason)],
            }
        } else {
            let plan = |sql: &String| {
                plan(
                    project.schema(),
                    &sql.replace(LIST, LIST_MARK),
                    self.parameters.len(),
                )
            };
            Plans {
                pieces,
                plans: texts.iter().map(plan).collect(),
            }
        };
        let json = serde_json::to_string(&plans).expect("a plan is plain data");
        json.replace(LIST_MARK, LIST)
    }
}

fn piece(segment: &Segment) -> Piece {
    match segment {
        Segment::Fixed(sql) => Piece::Fixed(sql.clone()),
        Segment::Optional { kept, dropped, .. } => Piece::Filter([kept.clone(), dropped.clone()]),
        // Only a write has one.
        Segment::Separator { .. } => Piece::Fixed(String::new()),
        Segment::Sort { choices, .. } => Piece::Sort(choices.clone()),
    }
}

fn has_reserved_name(sql: &str) -> bool {
    let is_alias = |name: &str| {
        let rest = name.strip_prefix("resq_");
        rest.is_some_and(|rest| rest == "keys" || rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_reserved = |token: resq_base::lexer::Token<'_>| match token.kind {
        TokenKind::Text => token.text.contains(LIST),
        _ => is_alias(&token.unquoted().to_ascii_lowercase()),
    };
    sql.contains(FILTER_MARK) || sql.contains(LIST_MARK) || tokens(sql).any(is_reserved)
}

/// The plan of a SELECT that has `arguments` placeholders, all of the form `?N`.
pub fn plan(schema: &Schema, sql: &str, arguments: usize) -> Result<Plan, String> {
    let Some(tree) = bind(schema, sql) else {
        return decline(
            "it reads an attached file, or has syntax that the analysis does not follow",
        );
    };
    let Statement::Query(query) = &tree.statement else {
        return decline("it is not a query");
    };
    let survey = Survey::of(schema, &tree, query)?;
    let flats = Flat::all(&tree, &survey, query, arguments)?;
    let first = &flats[0];
    let parts = if first.unites_below_groups {
        vec![part::of(&flats)?]
    } else {
        flats.chunks(1).map(part::of).collect::<Planned<_>>()?
    };
    let order = first.sort_orders()?;
    if flats[1..]
        .iter()
        .any(|flat| flat.sort_orders().as_ref() != Ok(&order))
    {
        return decline(
            "the terms of its UNION ALL sort by different collations; add COLLATE to ORDER BY",
        );
    }
    let count = first.limit.map(|limit| &limit.count);
    let offset = first.limit.and_then(|limit| limit.offset.as_ref());
    Ok(Plan {
        with: tree.sql(query.with_clause).to_owned(),
        arguments,
        parts,
        order,
        limit: count.map(|count| first.bound_sql(count)).transpose()?,
        offset: offset.map(|offset| first.bound_sql(offset)).transpose()?,
        ties_follow_loops: !survey.looks_up_rows && flats.iter().all(|flat| !flat.has_inner_order),
        ordered_tables: first.ordered_tables(),
        calls_time_function: survey.calls_time_function,
        functions: survey.functions.iter().cloned().collect(),
    })
}
