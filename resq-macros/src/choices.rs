//! The string literals that a `match` or an `if` chooses among.

use proc_macro2::Span;
use syn::{Block, Expr, ExprLit, Lit, LitInt, LitStr, Stmt};

/// An expression whose every branch is a string literal, or never gives a value.
pub(crate) struct Choices {
    pub(crate) literals: Vec<LitStr>,
    /// The same expression, giving the index of the literal. Since it is the user's own `match`,
    /// rustc checks that it is exhaustive.
    pub(crate) index: Expr,
}

impl Choices {
    pub(crate) fn of(expression: &Expr) -> Option<Self> {
        let (mut literals, mut index) = (Vec::new(), expression.clone());
        number_branches(&mut index, &mut literals)?;
        (!literals.is_empty()).then_some(Self { literals, index })
    }
}

fn number_branches(expression: &mut Expr, literals: &mut Vec<LitStr>) -> Option<()> {
    match expression {
        Expr::Lit(ExprLit { lit, .. }) => {
            let Lit::Str(text) = lit.clone() else {
                return None;
            };
            // Marked as the macro's, or clippy would tell the user to simplify `if a { 0 } else { 1 }`.
            let span = Span::mixed_site().located_at(text.span());
            *lit = Lit::Int(LitInt::new(&format!("{}usize", literals.len()), span));
            literals.push(text);
            Some(())
        }
        Expr::Match(choice) => {
            (choice.arms.iter_mut()).try_for_each(|arm| number_branches(&mut arm.body, literals))
        }
        Expr::If(choice) => {
            number_branches(tail(&mut choice.then_branch)?, literals)?;
            number_branches(&mut choice.else_branch.as_mut()?.1, literals)
        }
        // A labelled block could `break` with a value that is no literal.
        Expr::Block(inner) if inner.label.is_none() => {
            number_branches(tail(&mut inner.block)?, literals)
        }
        Expr::Group(inner) => number_branches(&mut inner.expr, literals),
        Expr::Paren(inner) => number_branches(&mut inner.expr, literals),
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => Some(()),
        Expr::Macro(call) => {
            let never_returns = ["panic", "todo", "unimplemented", "unreachable"];
            (never_returns
                .iter()
                .any(|name| call.mac.path.is_ident(name)))
            .then_some(())
        }
        _ => None,
    }
}

fn tail(block: &mut Block) -> Option<&mut Expr> {
    match block.stmts.last_mut()? {
        Stmt::Expr(expression, None) => Some(expression),
        _ => None,
    }
}
