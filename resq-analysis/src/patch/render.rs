//! Spells expressions for a plan: the user's own text, with each column under its source's alias.

use resq_base::definition::ROWID_NAMES;
use resq_base::lexer::tokens;
use resq_base::quote_identifier;

use super::flat::{Condition, Flat};
use super::{Planned, decline, not_followed};
use crate::bind::*;

/// Gives other SQL for an expression, or leaves it as it is. It is told the expression around it.
pub(super) type Rewrite<'r> = &'r mut dyn FnMut(&Expr, Option<&Expr>) -> Planned<Option<String>>;

/// A name that no SQL of the user's can hide.
pub(super) fn alias(source: SourceId) -> String {
    format!("resq_{}", source.0)
}

impl Flat<'_> {
    pub(super) fn sql(&self, expr: &Expr) -> Planned<String> {
        self.rewritten(expr, &mut |_, _| Ok(None))
    }

    pub(super) fn rewritten(&self, expr: &Expr, rewrite: Rewrite<'_>) -> Planned<String> {
        self.check_merged_columns(self.resolved(expr))?;
        self.spell(self.resolved(expr), None, rewrite)
    }

    /// The SQL of a LIMIT or an OFFSET.
    pub(super) fn bound_sql(&self, expr: &Expr) -> Planned<String> {
        if self.contains(expr, &is_subquery) {
            return decline("its LIMIT or OFFSET is a subquery");
        }
        self.sql(expr)
    }

    /// The conditions, joined by AND.
    pub(super) fn conditions_sql(
        &self,
        conditions: &[Condition<'_>],
        rewrite: Rewrite<'_>,
    ) -> Planned<Vec<String>> {
        let spell = |condition: &Condition<'_>| match *condition {
            Condition::Written(expr) => Ok(format!("({})", self.rewritten(expr, rewrite)?)),
            Condition::Equal(columns) => {
                let [left, right] = columns.map(|column| Expr {
                    span: Span::default(),
                    kind: ExprKind::Column(column),
                });
                let both = ExprKind::Operation(
                    Operator::Compare(Comparator::Eq),
                    vec![left.clone(), right.clone()],
                );
                self.check_merged_columns(&Expr {
                    span: Span::default(),
                    kind: both,
                })?;
                Ok(format!("({}) = ({})", self.sql(&left)?, self.sql(&right)?))
            }
        };
        conditions.iter().map(spell).collect()
    }

    fn spell(&self, expr: &Expr, parent: Option<&Expr>, rewrite: Rewrite<'_>) -> Planned<String> {
        if let Some(inner) = self.meaning(expr) {
            self.check_merged_columns(inner)?;
            let sql = self.spell(inner, parent, rewrite)?;
            return self.in_place_of(expr, parent, &sql);
        }
        if let Some(sql) = rewrite(expr, parent)? {
            return Ok(sql);
        }
        match &expr.kind {
            ExprKind::Column(column) => self.column_sql(*column),
            ExprKind::Subquery(query) => self.subquery_sql(expr.span, query, Vec::new()),
            ExprKind::Table(id) if !self.tree.sources[*id].arguments.is_empty() => not_followed(),
            _ => {
                let spell = |child: &Expr| {
                    Ok((
                        child.span,
                        with_stack(|| self.spell(child, Some(expr), rewrite))?,
                    ))
                };
                let edits = expr.children().into_iter().map(spell);
                self.splice(expr.span, edits.collect::<Planned<_>>()?)
            }
        }
    }

    /// The text at `span`, which holds `query`. Only the names of the queries around it change.
    pub(super) fn subquery_sql(
        &self,
        span: Span,
        query: &Query,
        mut edits: Vec<(Span, String)>,
    ) -> Planned<String> {
        for name in &query.outer_references {
            self.check_outer_reference(name, query)?;
            edits.push((name.span, format!("({})", self.sql(name)?)));
        }
        self.splice(span, edits)
    }

    pub(super) fn splice(&self, span: Span, mut edits: Vec<(Span, String)>) -> Planned<String> {
        edits.sort_by_key(|(place, _)| (place.start, place.end));
        edits.dedup();
        let (text, mut sql, mut copied) = (self.tree.texts[span.text], String::new(), span.start);
        for (place, replacement) in edits {
            if place.text != span.text || place.start < copied || place.end > span.end {
                return not_followed();
            }
            sql.push_str(&text[copied..place.start]);
            // A quoted name needs no space after a keyword, but its replacement may.
            if sql.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
                sql.push(' ');
            }
            sql.push_str(&replacement);
            copied = place.end;
            if text[copied..span.end].starts_with(|c: char| c.is_alphanumeric() || c == '_') {
                sql.push(' ');
            }
        }
        Ok(sql + &text[copied..span.end])
    }

    pub(super) fn column_sql(&self, column: ColumnRef) -> Planned<String> {
        Ok(format!(
            "{}.{}",
            alias(column.source),
            quote_identifier(&self.column_name(column)?)
        ))
    }

    /// In lower case.
    pub(super) fn column_name(&self, column: ColumnRef) -> Planned<String> {
        match self.table(column.source) {
            Some(table) if column.index < table.columns.len() => {
                Ok(table.columns[column.index].name.to_ascii_lowercase())
            }
            Some(table) => (ROWID_NAMES.into_iter())
                .find(|name| table.column(name).is_none())
                .map_or_else(not_followed, |name| Ok(name.to_owned())),
            // A subquery that is not merged is given these names.
            None => Ok(format!("c{}", column.index)),
        }
    }

    /// A table under its alias. With `as_written` it keeps any INDEXED BY.
    pub(super) fn table_sql(&self, id: SourceId, as_written: bool) -> String {
        let source = &self.tree.sources[id];
        let name = quote_identifier(source.table().map_or("", |table| &table.name));
        let after_name =
            &self.tree.texts[source.span.text][source.relation_span.end..source.span.end];
        let hint = tokens(after_name)
            .find(|token| as_written && (token.is_word("INDEXED") || token.is_word("NOT")));
        let hint = hint.map_or(String::new(), |first| {
            format!(" {}", &after_name[first.start..])
        });
        format!("main.{name} AS {}{hint}", alias(id))
    }

    pub(super) fn is_binary(&self, column: ColumnRef) -> bool {
        let comparison = self.tree.column_comparison(column);
        comparison.is_some_and(|comparison| matches!(comparison.collation, None | Some("BINARY")))
    }
}

pub(super) fn is_collate(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Operation(Operator::Collate(_), _))
}

pub(super) fn is_subquery(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Subquery(_) | ExprKind::Table(_))
}

pub(super) fn is_aggregate(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(call) if matches!(call.kind, CallKind::Aggregate(_)))
}

/// Whether its value may be marked as JSON, or it heeds that mark.
pub(super) fn is_json(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(call) => call.name.starts_with("json") || call.name == "subtype",
        kind => matches!(
            kind,
            ExprKind::Operation(Operator::ExtractJson, _) | ExprKind::Subquery(_)
        ),
    }
}
