//! Puts an expression in the place of a name, unless SQLite would read the two differently.

use resq_base::lexer::tokens;

use super::flat::Flat;
use super::render::{is_aggregate, is_json, is_subquery};
use super::{Planned, decline};
use crate::bind::*;

impl Flat<'_> {
    /// What to write for `name`, an operand of `parent`, where `sql` is its meaning.
    pub(super) fn in_place_of(
        &self,
        name: &Expr,
        parent: Option<&Expr>,
        sql: &str,
    ) -> Planned<String> {
        let (meaning, is_column) = (
            self.resolved(name),
            matches!(name.kind, ExprKind::Column(_)),
        );
        let Some(ExprKind::Operation(operator, operands)) = parent.map(|parent| &parent.kind)
        else {
            return Ok(format!("({sql})"));
        };
        // Parentheses hide nothing from SQLite's parser, but a call does.
        let is_misread = match operator {
            // `x IN ((SELECT …))` would look among all its rows.
            Operator::Test(Test::InList, _) if operands.len() == 2 && is_subquery(meaning) => {
                return decline("the only item of an IN list stands for a subquery; use `=`");
            }
            // `x IS (true)` would test for truth, and not compare with 1.
            Operator::Test(Test::Is, _) => is_column && is_true_or_false(meaning),
            // `-(0.0)` would be a negative zero.
            Operator::Minus => is_column && meaning.column().is_none(),
            _ => false,
        };
        Ok(if is_misread {
            format!("ifnull({sql}, NULL)")
        } else {
            format!("({sql})")
        })
    }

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
        let is_variable =
            |part: &Expr| matches!(part.kind, ExprKind::Column(_) | ExprKind::Parameter(_));
        let is_constant = || is_true_or_false(meaning) || !self.contains(meaning, &is_variable);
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

    /// Whether it is a COLLATE or a column that is not BINARY, or compares with a subquery's such.
    fn has_collation(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Column(column) => !self.is_binary(*column),
            ExprKind::Operation(Operator::Collate(_), _) => true,
            ExprKind::Operation(Operator::Exists, _) => false,
            ExprKind::Operation(operator, operands) => {
                let is_set = matches!(operator, Operator::Test(Test::InRows, _));
                (operands.iter()).any(|operand| self.passes_collation(operand, is_set))
            }
            _ => false,
        }
    }

    /// A subquery passes a collation on as a set or as a row, but not as one value.
    fn passes_collation(&self, operand: &Expr, is_set: bool) -> bool {
        let passes = |row: Vec<&Expr>| {
            (is_set || row.len() > 1)
                && (row.into_iter().flat_map(Expr::descendants))
                    .any(|part| self.has_collation(part))
        };
        match &operand.kind {
            ExprKind::Table(id) => (0..self.tree.sources[*id].columns.len())
                .any(|index| !self.is_binary(id.column(index))),
            ExprKind::Subquery(query) => query.terms.iter().any(|(_, term)| match term {
                QueryTerm::Select(select) => {
                    passes(select.outputs.iter().map(|output| &*output.expr).collect())
                }
                QueryTerm::Values(_, rows) => rows.iter().any(|row| passes(row.iter().collect())),
            }),
            _ => false,
        }
    }

    /// Whether anything in it, at any depth, has a collation.
    fn uses_collation(&self, query: &Query) -> bool {
        // The columns of `*` are compared with nothing, except in a compound.
        let is_star =
            |expr: &Expr| query.terms.len() == 1 && self.tree.sql(expr.span).ends_with('*');
        let parts = query
            .expressions()
            .into_iter()
            .filter(|expr| !is_star(expr));
        let uses = |part: &Expr| match &part.kind {
            ExprKind::Subquery(inner) => self.uses_collation(inner),
            _ => self.has_collation(part),
        };
        parts.flat_map(Expr::descendants).any(uses)
            || (self.sources_of(query).filter_map(Source::body))
                .any(|body| self.uses_collation(body))
    }
}

/// The parser turns `x IN ()` into one of those too.
fn is_true_or_false(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Operation(Operator::Test(Test::InList, _), operands) => operands.len() == 1,
        kind => matches!(kind, ExprKind::Literal(Literal::Boolean(_))),
    }
}
