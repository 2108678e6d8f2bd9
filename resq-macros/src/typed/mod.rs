//! Emits what depends on Rust types: checked arguments, and the reader of a result's rows.
//!
//! The code expects `__resq` to name `resq::__private`.

mod argument;
mod check;
mod column;
mod generated;
mod misfit;
mod rust_type;

use proc_macro2::{Span, TokenStream};

pub(crate) use argument::{Placeholder, Shape, argument};
pub(crate) use column::TypedColumn;
pub(crate) use misfit::Misfit;

use self::column::Column;

/// The parts of a query's expansion that describe its result.
pub(crate) struct RowTokens {
    /// Items that `read` needs in scope.
    pub(crate) items: TokenStream,
    /// The columns' names and types for the descriptor, as `ColumnFacts::pack` writes them.
    pub(crate) packed_columns: String,
    /// A `ReadRows<T>`.
    pub(crate) read: TokenStream,
}

/// Reads `columns` into `row_type`, or into a struct made for them. Errors point at `span`.
pub(crate) fn row(
    krate: &TokenStream,
    row_type: Option<&syn::Type>,
    columns: &[TypedColumn],
    json_warning: Option<String>,
    span: Span,
) -> syn::Result<RowTokens> {
    let columns = Column::all(columns, span)?;
    let (items, read) = match row_type {
        Some(row_type) => (
            TokenStream::new(),
            check::reader(krate, row_type, &columns, json_warning),
        ),
        None => generated::expand(&columns, span)?,
    };
    Ok(RowTokens {
        items,
        packed_columns: Column::pack(&columns),
        read,
    })
}

/// Errors point at `span`, while lints still see that a macro wrote the code.
fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// Macros are compiled without optimization, and there the compiler's own lexer makes tokens
/// several times faster than `quote!` does.
pub(crate) fn lex(code: &str) -> TokenStream {
    let tokens: proc_macro::TokenStream = code.parse().expect("the code is well formed");
    tokens.into()
}

/// A raw identifier is the same name as a plain one, and is safe from any edition's keywords.
pub(crate) fn can_be_raw_identifier(name: &str) -> bool {
    let is_simple = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // Parsing is slow.
    !["_", "crate", "self", "Self", "super"].contains(&name)
        && (is_simple || syn::parse_str::<syn::Ident>(&format!("r#{name}")).is_ok())
}
