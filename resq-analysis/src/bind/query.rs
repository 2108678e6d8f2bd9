//! Binds queries: compounds, SELECTs, result columns, and the keys that can name those.

use std::rc::Rc;

use super::Binder;
use super::expression::order_terms;
use super::scope::{Context, Names, Scope, WithScope};
use super::tree::*;
use crate::parse::{Limit, Literal, Operator, OrderTerm, Span, syntax, with_stack};

/// Where a key stands, which decides what a bare name in it means.
#[derive(Clone, Copy, PartialEq)]
enum KeyClause {
    /// A column, or else an alias.
    Group,
    /// An alias, or else a column.
    Order,
    /// Only a result column.
    CompoundOrder,
}

impl Binder<'_> {
    /// If it `defines` a source, with any names for the columns, then its first term gives that
    /// source its columns. The recursive terms of a common table need them.
    pub(super) fn query(
        &mut self,
        query: &syntax::Query,
        outer: Context,
        defines: Option<(SourceId, &[String])>,
    ) -> Option<Query> {
        let (first_scope, first_reference) = (ScopeId(self.scope_count), self.references.len());
        let with = WithScope {
            clause: &query.with,
            outer: outer.with,
        };
        let outer = Context {
            with: Some(&with),
            ..outer
        };
        let ((operator, first), rest) = query.terms.split_first()?;
        let clause = match rest {
            [] => KeyClause::Order,
            _ => KeyClause::CompoundOrder,
        };
        let (first, order_by) = with_stack(|| self.term(first, &query.order_by, clause, outer))?;
        if let Some((id, names)) = defines {
            self.sources.0[id.0].columns = self.result_columns(&first, names)?;
        }
        let mut terms = vec![(*operator, first)];
        for (operator, term) in rest {
            terms.push((
                *operator,
                with_stack(|| self.term(term, &[], clause, outer))?.0,
            ));
        }
        let no_names = Names::default();
        let scope = Scope::new(self.new_scope_id(), outer, &no_names);
        let limit = match &query.limit {
            Some(Limit { count, offset }) => Some(Limit {
                count: self.expr(count, &scope)?,
                offset: self.optional(offset, &scope)?,
            }),
            None => None,
        };
        // The others matter to nothing outside this query.
        let mut references = self.references.split_off(first_reference);
        references.retain(|(scope, _)| *scope < first_scope);
        self.references.extend_from_slice(&references);
        Some(Query {
            span: query.span,
            with_clause: query.with.span,
            terms,
            order_by,
            order_clause: query.order_clause,
            limit,
            limit_clause: query.limit_clause,
            outer_references: references.into_iter().map(|(_, name)| name).collect(),
        })
    }

    fn term(
        &mut self,
        term: &syntax::QueryTerm,
        order_by: &[OrderTerm<syntax::Expr>],
        clause: KeyClause,
        outer: Context,
    ) -> Option<(QueryTerm, Vec<OrderTerm<Expr>>)> {
        let id = self.new_scope_id();
        let select = match term {
            syntax::QueryTerm::Select(select) => select,
            syntax::QueryTerm::Values(rows) => {
                let no_names = Names::default();
                let scope = Scope::new(id, outer, &no_names);
                let rows = rows.iter().map(|row| self.exprs(row, &scope));
                let values = QueryTerm::Values(id, rows.collect::<Option<_>>()?);
                let order_by = order_terms(order_by, |key| self.key(key, clause, &scope))?;
                return Some((values, order_by));
            }
        };
        let (mut from, names) = match &select.from {
            Some(from) => (self.joins(from, false, id, outer)).map(|(j, n)| (Some(j), n))?,
            None => (None, Names::default()),
        };
        let mut scope = Scope::new(id, outer, &names);
        scope.windows = &select.windows;
        let outputs = self.outputs(&select.outputs, &scope)?;
        // An aggregate elsewhere is an error unless there is one among the result columns.
        let is_aggregate = scope.has_aggregate.get() || !select.group_by.is_empty();
        scope.outputs = &outputs;
        if let (Some(bound), Some(from)) = (&mut from, &select.from) {
            self.join_conditions(bound, from, &scope)?;
        }
        let filter = self.optional(&select.filter, &scope)?;
        let group_by = (select.group_by.iter())
            .map(|key| self.key(key, KeyClause::Group, &scope))
            .collect::<Option<_>>()?;
        let having = self.optional(&select.having, &scope)?;
        let order_by = order_terms(order_by, |key| self.key(key, clause, &scope))?;
        let select = Select {
            span: select.span,
            clauses: select.clauses,
            scope: id,
            distinct: select.distinct,
            from,
            filter,
            group_by,
            having,
            is_aggregate,
            has_window: scope.has_window.get(),
            outputs,
        };
        Some((QueryTerm::Select(Box::new(select)), order_by))
    }

    /// The result columns of a SELECT or of RETURNING.
    pub(super) fn outputs(
        &mut self,
        items: &[(Span, syntax::Output)],
        scope: &Scope,
    ) -> Option<Vec<Output>> {
        let mut outputs = Vec::new();
        for &(span, ref item) in items {
            let columns = match item {
                syntax::Output::Expr(expr, alias) => {
                    outputs.push(Output {
                        span,
                        expr: Rc::new(self.expr(expr, scope)?),
                        is_from_star: false,
                        column_name: column_name(expr).to_owned(),
                        alias: alias.clone(),
                    });
                    continue;
                }
                syntax::Output::Star(table) => scope.names.expand(&self.sources, table),
            };
            outputs.extend(columns.into_iter().map(|column| Output {
                span,
                expr: Rc::new(Expr {
                    span,
                    kind: ExprKind::Column(column),
                }),
                is_from_star: true,
                column_name: self.sources[column].name.clone(),
                alias: None,
            }));
        }
        Some(outputs)
    }

    /// The columns that a query with this first term offers as a source.
    fn result_columns(&self, term: &QueryTerm, names: &[String]) -> Option<Vec<Column>> {
        let own: Vec<(String, Span)> = match term {
            QueryTerm::Select(select) => (select.outputs.iter())
                .map(|output| (output.name().to_owned(), output.span))
                .collect(),
            QueryTerm::Values(_, rows) => (rows.first()?.iter().zip(1..))
                .map(|(value, number)| (format!("column{number}"), value.span))
                .collect(),
        };
        let is_complete = names.is_empty() || names.len() == own.len();
        let columns = own.into_iter().enumerate().map(|(index, (name, span))| {
            let name = names.get(index).cloned().unwrap_or(name);
            let generated_name = match &*name.to_ascii_lowercase() {
                "" => Some(self.texts[span.text][span.range()].to_owned()),
                "true" | "false" => Some(format!("column{}", index + 1)),
                _ => None,
            };
            Column {
                name,
                hidden: false,
                generated_name,
            }
        });
        is_complete.then(|| columns.collect())
    }

    /// A key of GROUP BY or ORDER BY, which may name a result column.
    fn key(&mut self, key: &syntax::Expr, clause: KeyClause, scope: &Scope) -> Option<Expr> {
        let output = match &key.kind {
            syntax::ExprKind::Operation(collate @ Operator::Collate(_), operands) => {
                let operand = with_stack(|| self.key(&operands[0], clause, scope))?;
                Some(ExprKind::Operation(collate.clone(), vec![operand]))
            }
            syntax::ExprKind::Name(parts) if parts.len() == 1 && clause != KeyClause::Group => {
                scope.alias(&parts[0])
            }
            _ => integer(key).and_then(|position| scope.output((position - 1).try_into().ok()?)),
        };
        let kind = match (output, &key.kind) {
            (Some(output), _) => output,
            (None, _) if clause != KeyClause::CompoundOrder => return self.expr(key, scope),
            (None, syntax::ExprKind::Name(parts)) => {
                let column = (self.resolve(parts, key.span, scope)).and_then(|name| name.column());
                let is_it = |output: &Output| column.is_some() && output.expr.column() == column;
                let index = scope.outputs.iter().position(is_it);
                (index.and_then(|index| scope.output(index))).unwrap_or(ExprKind::Unknown)
            }
            (None, _) => ExprKind::Unknown,
        };
        let span = key.span;
        Some(Expr { span, kind })
    }
}

/// The value of a small integer literal with any signs, which as a key is a position.
fn integer(expr: &syntax::Expr) -> Option<i64> {
    match &expr.kind {
        syntax::ExprKind::Literal(Literal::Number(digits)) => {
            let value = match digits.to_ascii_lowercase().strip_prefix("0x") {
                Some(hex) => i32::from_str_radix(hex, 16),
                None => digits.parse(),
            };
            value.ok().map(i64::from)
        }
        syntax::ExprKind::Operation(Operator::Plus, operands) => integer(&operands[0]),
        syntax::ExprKind::Operation(Operator::Minus, operands) => Some(-integer(&operands[0])?),
        _ => None,
    }
}

/// The name of the column that `expr` merely repeats, or nothing.
fn column_name(mut expr: &syntax::Expr) -> &str {
    loop {
        match &expr.kind {
            syntax::ExprKind::Operation(Operator::Collate(_), operands) => expr = &operands[0],
            syntax::ExprKind::Name(parts) => return parts.last().map_or("", String::as_str),
            _ => return "",
        }
    }
}
