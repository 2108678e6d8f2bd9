//! Emits what depends on Rust types: checked arguments, and the reader of a result's rows.

mod argument;
mod check;
mod column;
mod generated;
mod rust_type;

use proc_macro2::{Span, TokenStream};
use resq_base::ColumnFacts;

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
        Some(row_type) => (TokenStream::new(), check::reader(krate, row_type, &columns)),
        None => generated::expand(krate, &columns, span)?,
    };
    let columns = ColumnFacts::pack(columns.iter().map(Column::facts));
    Ok(RowTokens {
        items,
        columns,
        read,
    })
}

/// Errors point at `span`, while lints still see that a macro wrote the code.
fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}
