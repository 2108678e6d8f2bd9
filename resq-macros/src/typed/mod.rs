//! Emits what depends on Rust types: checked arguments, and the reader of a result's rows.

mod argument;
mod column;
mod generated;
mod rust_type;
mod shape;

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use resq_base::ColumnFacts;
use syn::spanned::Spanned;

pub(crate) use argument::{Placeholder, Shape, argument};
pub(crate) use column::TypedColumn;

use self::column::Column;

/// The parts of a query's expansion that describe its result.
pub(crate) struct RowTokens {
    /// Items that `read` needs in scope.
    pub(crate) items: TokenStream,
    /// For the descriptor.
    pub(crate) columns: String,
    /// A `ReadRows<T>`.
    pub(crate) read: TokenStream,
}

/// Reads `columns` into `row_type`, or into a struct made for them. Errors point at `span`.
pub(crate) fn row(
    krate: &TokenStream,
    row_type: Option<&syn::Type>,
    columns: &[TypedColumn],
    span: Span,
) -> syn::Result<RowTokens> {
    let columns = (columns.iter().map(|column| Column::new(column, span)))
        .collect::<syn::Result<Vec<_>>>()?;
    let (items, read) = match row_type {
        Some(row_type) => (TokenStream::new(), checked(krate, row_type, &columns)),
        None => generated::expand(krate, &columns, span)?,
    };
    let columns = ColumnFacts::pack(columns.iter().map(Column::facts));
    Ok(RowTokens {
        items,
        columns,
        read,
    })
}

fn checked(krate: &TokenStream, row_type: &syn::Type, columns: &[Column]) -> TokenStream {
    let shape = lex(&shape::spell(columns));
    quote_spanned! {generated_at(row_type.span())=>
        #krate::__private::shape::Check::<#row_type>::NEW.reader({
            use #krate::__private::shape::{self as __resq, digit::*};
            ::core::marker::PhantomData::<#shape>
        })
    }
}

/// Errors point at `span`, while lints still see that a macro wrote the code.
fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The bulk of an expansion is built as text: macros are compiled without optimization, and the
/// compiler's own lexer makes tokens several times faster than `quote!` does.
fn lex(code: &str) -> TokenStream {
    let tokens: proc_macro::TokenStream = code.parse().expect("the code is well formed");
    tokens.into()
}
