//! One walk over the whole statement, which refuses what no plan can maintain.

use std::collections::{BTreeSet, HashSet};

use resq_base::lexer::tokens;
use resq_base::patch::{FILTER_MARK, reads_clock};

use super::{LIST_MARK, Planned, bare, common_tables, decline, not_followed};
use crate::bind::*;
use crate::schema::{Schema, TableKind};

/// Table-valued functions that read only their arguments.
pub(super) const PURE_TABLES: [&str; 4] = ["json_each", "json_tree", "jsonb_each", "jsonb_tree"];
/// The date and time functions, each with the position of its time value.
const TIME_FUNCTIONS: [(&str, usize); 7] = [
    ("date", 0),
    ("datetime", 0),
    ("julianday", 0),
    ("strftime", 1),
    ("time", 0),
    ("timediff", 0),
    ("unixepoch", 0),
];
/// The JSON functions that nest a value which is marked as JSON, and quote any other.
const NESTING_JSON: [&str; 9] = [
    "array",
    "array_insert",
    "group_array",
    "group_object",
    "insert",
    "object",
    "quote",
    "replace",
    "set",
];
/// Beyond these, a plan would take the compiler too long.
const MOST_SOURCES: usize = 64;
const MOST_EXPRESSIONS: usize = 5000;

#[derive(Default)]
pub(super) struct Survey {
    /// The sources on a side of an outer join that may have no row.
    pub outer_joined: HashSet<SourceId>,
    pub functions: BTreeSet<String>,
    pub calls_time_function: bool,
    /// It has `(a, b) IN …`, whose loop need not follow an index's order.
    pub looks_up_rows: bool,
    expressions: usize,
    /// Whether a text that it holds could make a time function read the clock.
    mentions_clock: bool,
    columns: HashSet<ColumnRef>,
    heeds_json_mark: bool,
}

impl Survey {
    pub(super) fn of(schema: &Schema, tree: &Tree<'_>, query: &Query) -> Planned<Self> {
        if tree.sources.iter().len() > MOST_SOURCES {
            return decline("it uses more than 64 tables and subqueries");
        }
        let mut survey = Self::default();
        survey.query(query)?;
        common_tables::check_names(schema, tree, query)?;
        for (_, source) in tree.sources.iter() {
            match &source.relation {
                Relation::Recursive(_) => return decline("it is recursive"),
                Relation::View(_, None) => return not_followed(),
                Relation::Table(table)
                    if table.kind != TableKind::Ordinary
                        && !PURE_TABLES.contains(&&*table.name) =>
                {
                    return Err(format!("it reads the virtual table `{}`", table.name));
                }
                _ => {}
            }
            source.body().map(|body| survey.query(body)).transpose()?;
            for argument in &source.arguments {
                survey.expr(argument, Some(source.scope))?;
            }
        }
        if survey.heeds_json_mark
            && survey
                .columns
                .iter()
                .any(|column| may_make_json(tree, *column))
        {
            return decline(
                "a JSON function may be given a generated column that holds JSON; repeat the column's expression",
            );
        }
        if survey.calls_time_function && survey.mentions_clock {
            return decline(READS_CLOCK);
        }
        Ok(survey)
    }

    fn query(&mut self, query: &Query) -> Planned<()> {
        for select in query.selects() {
            if bare::gives_column_to_subquery(select) {
                return decline(
                    "it has a subquery and a column that is not aggregated beside its aggregates",
                );
            }
            for joins in select.from.iter().flat_map(Joins::with_nested) {
                if joins.is_uncertain {
                    return not_followed();
                }
                for join in &joins.items {
                    if join.kind.left_is_nullable() {
                        return decline("it has a RIGHT or FULL JOIN; write it with LEFT JOIN");
                    }
                    if join.kind == JoinKind::Left {
                        self.outer_joined.extend(join.item.sources());
                    }
                }
            }
        }
        expressions(query)
            .into_iter()
            .try_for_each(|(scope, expr)| self.expr(expr, scope))
    }

    fn expr(&mut self, expr: &Expr, scope: Option<ScopeId>) -> Planned<()> {
        for part in expr.descendants() {
            self.expressions += 1;
            match &part.kind {
                _ if self.expressions > MOST_EXPRESSIONS => return decline("it is too long"),
                ExprKind::Unknown => return not_followed(),
                ExprKind::Column(column) => _ = self.columns.insert(*column),
                ExprKind::Subquery(query) => with_stack(|| self.query(query))?,
                ExprKind::Literal(Literal::Text(text)) => {
                    // As a modifier, `subsec` only asks for more digits.
                    self.mentions_clock |=
                        reads_clock(text) && !text.to_ascii_lowercase().starts_with("subsec");
                }
                ExprKind::Operation(Operator::Test(test, _), operands) => match test {
                    Test::InList | Test::InRows => {
                        self.looks_up_rows |= operands[0].row().len() > 1
                    }
                    Test::Regexp => _ = self.functions.insert("regexp".into()),
                    Test::Match => _ = self.functions.insert("match".into()),
                    _ => {}
                },
                ExprKind::Call(call) => self.call(call, scope)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call, scope: Option<ScopeId>) -> Planned<()> {
        match call.kind {
            CallKind::Window(_) => return decline("it has a window function"),
            CallKind::Aggregate(owner) if Some(owner) != scope => {
                return decline("a subquery has an aggregate of the query around it");
            }
            _ => {}
        }
        if let Some((_, position)) = TIME_FUNCTIONS.iter().find(|(name, _)| *name == call.name) {
            self.calls_time_function = true;
            match call.arguments.get(*position).map(|time| &time.kind) {
                None => return decline(READS_CLOCK),
                Some(ExprKind::Literal(Literal::Text(text))) => {
                    self.mentions_clock |= reads_clock(text)
                }
                Some(_) => {}
            }
        }
        let json_function = (call.name.strip_prefix("json_")).or(call.name.strip_prefix("jsonb_"));
        self.heeds_json_mark |= call.name == "subtype"
            || json_function.is_some_and(|name| NESTING_JSON.contains(&name));
        if call.name.starts_with("current_") && call.arguments.is_empty() {
            return decline(READS_CLOCK);
        }
        if !call.name.starts_with(FILTER_MARK) && !LIST_MARK.starts_with(&format!("{}(", call.name))
        {
            self.functions.insert(call.name.clone());
        }
        Ok(())
    }
}

/// Whether a generated column may be marked as JSON. SQLite's plan decides if the mark lasts.
fn may_make_json(tree: &Tree<'_>, column: ColumnRef) -> bool {
    tree.sources[column.source].table().is_some_and(|table| {
        (table.columns.get(column.index)).is_some_and(|column| column.generated)
            && generates_json(&table.sql)
    })
}

/// Of any generated column of a table, since one can repeat another. `->>` gives no JSON.
fn generates_json(create_table: &str) -> bool {
    let (mut all, mut expressions) = (tokens(create_table), String::new());
    while all.any(|token| token.is_word("AS")) {
        let mut depth = 0;
        let inside = all.by_ref().take_while(|token| {
            depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
            depth > 0
        });
        expressions.extend(inside.map(|token| token.text.to_ascii_lowercase()));
    }
    expressions.contains("json") || expressions.replace("->>", "").contains("->")
}

const READS_CLOCK: &str =
    "it depends on the present time or the time zone; bind the time as an argument";

/// The expressions in the clauses of `select`.
pub(super) fn clauses(select: &Select) -> impl Iterator<Item = &Expr> {
    let joins = (select.from.iter().flat_map(Joins::with_nested)).flat_map(|joins| &joins.items);
    (select.outputs.iter().map(|output| &*output.expr))
        .chain(joins.filter_map(|join| join.on.as_ref()))
        .chain(&select.filter)
        .chain(&select.group_by)
        .chain(&select.having)
}

/// Those that belong to no term of `query`: its ORDER BY and its LIMIT.
pub(super) fn tail(query: &Query) -> impl Iterator<Item = &Expr> {
    let limit =
        (query.limit.iter()).flat_map(|limit| std::iter::once(&limit.count).chain(&limit.offset));
    query.order_by.iter().map(|term| &term.expr).chain(limit)
}

/// The expressions of `query`, each with the SELECT whose aggregates it may call.
pub(super) fn expressions(query: &Query) -> Vec<(Option<ScopeId>, &Expr)> {
    let scope = query.as_select().map(|select| select.scope);
    let mut all = Vec::from_iter(tail(query).map(|expr| (scope, expr)));
    for (_, term) in &query.terms {
        match term {
            QueryTerm::Select(select) => {
                all.extend(clauses(select).map(|expr| (Some(select.scope), expr)))
            }
            QueryTerm::Values(_, rows) => {
                all.extend(rows.iter().flatten().map(|expr| (None, expr)))
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::generates_json;

    #[test]
    fn only_the_expression_of_a_generated_column_can_make_json() {
        assert!(generates_json(
            "CREATE TABLE t (a, b AS (a * 2), c AS ((a) -> 'k'))"
        ));
        assert!(generates_json(
            "CREATE TABLE t (a, b AS (JSON_ARRAY(a)) STORED)"
        ));
        assert!(!generates_json(
            "CREATE TABLE t (a JSON, b AS (a ->> 'k'), CHECK (json_valid(a)))"
        ));
    }
}
