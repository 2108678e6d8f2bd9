//! The affinity and collation that an expression brings to a comparison, by SQLite's rules.

use resq_base::Affinity;

use super::tree::*;
use crate::parse::{Operator, Test, with_stack};

/// How an expression compares.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Comparison<'t> {
    /// `None` for an expression that has no affinity, such as `a + 1`.
    pub affinity: Option<Affinity>,
    /// In upper case. With `None` the other operand decides, and a sort uses BINARY.
    pub collation: Option<&'t str>,
    /// Whether the collation comes from COLLATE, and so overrides that of a column.
    pub is_explicit: bool,
}

impl Tree<'_> {
    /// How `expr` compares. `None` if that depends on SQLite's plan, or cannot be told.
    pub fn comparison<'t>(&'t self, expr: &'t Expr) -> Option<Comparison<'t>> {
        with_stack(|| match &expr.kind {
            ExprKind::Column(column) => self.column_comparison(*column),
            ExprKind::Output { expr, .. } => self.comparison(expr),
            ExprKind::Unknown | ExprKind::Table(_) => None,
            ExprKind::Subquery(query) => Some(Comparison {
                affinity: self.result_comparison(query, 0)?.affinity,
                ..Comparison::default()
            }),
            ExprKind::Operation(Operator::Collate(name), operands) => Some(Comparison {
                affinity: self.comparison(&operands[0])?.affinity,
                collation: Some(name),
                is_explicit: true,
            }),
            ExprKind::Operation(Operator::Cast(name), operands) => Some(Comparison {
                // Unlike a column, a CAST with no type is numeric.
                affinity: Some(Affinity::of(if name.is_empty() { "NUMERIC" } else { name })),
                ..self.comparison(&operands[0])?
            }),
            ExprKind::Operation(Operator::Plus, operands) => Some(Comparison {
                affinity: None,
                ..self.comparison(&operands[0])?
            }),
            ExprKind::Operation(Operator::Row, parts) => self.comparison(&parts[0]),
            _ => {
                let collation = explicit_collation(expr);
                Some(Comparison {
                    affinity: None,
                    collation,
                    is_explicit: collation.is_some(),
                })
            }
        })
    }

    /// How a column of a source compares.
    pub fn column_comparison(&self, column: ColumnRef) -> Option<Comparison<'_>> {
        let source = &self.sources[column.source];
        let (affinity, collation) = match source.relation {
            _ if source.rowid == Some(column.index) => (Some(Affinity::Integer), None),
            Relation::Table(table) => {
                let declared = &table.columns[column.index];
                (Some(declared.affinity), Some(&*declared.collation))
            }
            _ => {
                let inner = self.result_comparison(source.body()?, column.index)?;
                (inner.affinity, inner.collation.or(Some("BINARY")))
            }
        };
        Some(Comparison {
            affinity,
            collation,
            is_explicit: false,
        })
    }

    /// The terms of a compound must agree, since SQLite may follow any of them.
    fn result_comparison<'t>(&'t self, query: &'t Query, index: usize) -> Option<Comparison<'t>> {
        let mut each = query.terms.iter().map(|(_, term)| match term {
            QueryTerm::Select(select) => self.comparison(&select.outputs.get(index)?.expr),
            QueryTerm::Values(..) => None,
        });
        let first = each.next()??;
        // A rowid or an expression has no collation, and as a column it is BINARY.
        let as_column = |its: Comparison<'t>| Comparison {
            collation: its.collation.or(Some("BINARY")),
            ..its
        };
        (each.all(|other| other.map(as_column) == Some(as_column(first)))).then_some(first)
    }
}

/// The first COLLATE among the operands of `expr`, at any depth.
fn explicit_collation(expr: &Expr) -> Option<&str> {
    use Test::{Glob, Like, Match, Regexp};
    with_stack(|| match &expr.kind {
        ExprKind::Operation(Operator::Collate(name), _) => Some(&**name),
        // These are calls that take the pattern first.
        ExprKind::Operation(Operator::Test(Like | Glob | Regexp | Match, _), operands) => {
            explicit_collation(&operands[1])
                .or_else(|| operands.iter().find_map(explicit_collation))
        }
        ExprKind::Operation(_, operands) => operands.iter().find_map(explicit_collation),
        ExprKind::Call(call) => call.arguments.iter().find_map(explicit_collation),
        _ => None,
    })
}
