//! Refuses to put an expression in the place of a name where SQLite would read the two differently.

use resq_base::lexer::tokens;

use super::flat::Flat;
use super::render::{is_aggregate, is_collate, is_json};
use super::survey::expressions;
use super::{Planned, decline};
use crate::bind::*;

impl Flat<'_> {
    /// An expression that is put in the place of a subquery's column would pass on what the column
    /// keeps to itself: an explicit collation, the lack of any, and being JSON.
    pub(super) fn check_merged_columns(&self, expr: &Expr) -> Planned<()> {
        if self.meaning(expr).is_some() {
            return Ok(());
        }
        let has_collation = || self.contains(expr, &|part| self.has_collation(part));
        for part in expr
            .descendants()
            .filter(|part| matches!(part.kind, ExprKind::Column(_)))
        {
            let inner = self.resolved(part);
            let passes_json = || self.contains(inner, &is_json) && expr.descendants().any(is_json);
            if inner.column().is_none() && (has_collation() || passes_json()) {
                return decline(
                    "it compares or nests a computed column of a view or a subquery, where JSON or a collation is involved; repeat the column's expression",
                );
            }
        }
        Ok(())
    }

    /// `name` is written in `query`, and belongs to a query around it.
    pub(super) fn check_outer_reference(&self, name: &Expr, query: &Query) -> Planned<()> {
        let meaning = self.resolved(name);
        let is_touchy =
            |part: &Expr| is_aggregate(part) || is_json(part) || self.has_collation(part);
        // In ORDER BY or GROUP BY, a constant would be a position.
        let is_constant = || !self.contains(meaning, &|part| part.column().is_some());
        if meaning.column().is_none()
            && (self.contains(meaning, &is_touchy) || is_constant() || self.uses_collation(query))
        {
            return decline(
                "a subquery uses a computed column of the query around it; repeat its expression",
            );
        }
        let written = tokens(self.tree.sql(name.span)).last();
        let spelled = meaning.column().map(|column| self.column_name(column));
        let keeps_name = (written.zip(spelled.transpose()?))
            .is_some_and(|(written, spelled)| written.unquoted().eq_ignore_ascii_case(&spelled));
        if !keeps_name && self.names_output(name) {
            return decline("a subquery selects a column of the query around it; name it with AS");
        }
        Ok(())
    }

    /// Whether a result column of a subquery in FROM is called after `name`.
    fn names_output(&self, name: &Expr) -> bool {
        let is_named = |output: &Output| {
            // SQLite looks through COLLATE and `likely`.
            let mut cores = std::iter::successors(Some(&*output.expr), |expr| match &expr.kind {
                ExprKind::Operation(Operator::Collate(_), operands) => operands.first(),
                ExprKind::Call(call) if call.name.contains("likel") => call.arguments.first(),
                _ => None,
            });
            output.alias.is_none() && cores.any(|core| core.span == name.span)
        };
        let bodies = (self.tree.sources.iter()).filter_map(|(_, source)| source.body());
        (bodies.flat_map(Query::selects)).any(|select| select.outputs.iter().any(is_named))
    }

    /// Whether it is a COLLATE, or a column or a set that is not BINARY.
    fn has_collation(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Column(column) => !self.is_binary(*column),
            ExprKind::Table(id) => (0..self.tree.sources[*id].columns.len())
                .any(|index| !self.is_binary(id.column(index))),
            ExprKind::Subquery(query) => {
                let shown = query.terms.iter().flat_map(|(_, term)| match term {
                    QueryTerm::Select(select) => {
                        Vec::from_iter(select.outputs.iter().map(|output| &*output.expr))
                    }
                    QueryTerm::Values(_, rows) => rows.iter().flatten().collect(),
                });
                (shown.flat_map(Expr::descendants)).any(|part| self.has_collation(part))
            }
            _ => is_collate(expr),
        }
    }

    /// Whether anything in it, at any depth, has a collation.
    fn uses_collation(&self, query: &Query) -> bool {
        let parts = expressions(query).into_iter();
        let uses = |part: &Expr| match &part.kind {
            ExprKind::Subquery(inner) => self.uses_collation(inner),
            _ => self.has_collation(part),
        };
        parts.flat_map(|(_, expr)| expr.descendants()).any(uses)
            || (self.sources_of(query).filter_map(Source::body))
                .any(|body| self.uses_collation(body))
    }
}
