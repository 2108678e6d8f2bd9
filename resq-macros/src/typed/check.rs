//! Has rustc match a row type to a query's columns. `resq::__private::check` explains how.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use resq_base::{field_key, tidy_type};
use syn::spanned::Spanned;

use super::column::Column;
use super::generated_at;

/// The `ReadRows` of `row_type`, as an expression that compiles only if the type fits `columns`.
pub(super) fn reader(krate: &TokenStream, row_type: &syn::Type, columns: &[Column]) -> TokenStream {
    let name = tidy_type(&row_type.to_token_stream().to_string());
    let shapes = lex(&shapes(columns));
    let (types, mapped) = mapped_columns(columns);
    let answers: Vec<_> = (0..types.len()).map(|n| format_ident!("A{n}")).collect();
    let literals = lex(&literals(columns.len()));
    let [row, read, erased] =
        ["row", "read", "erased"].map(|name| Ident::new(name, Span::mixed_site()));
    quote_spanned! {generated_at(row_type.span())=> {
        use #krate::__private::check as __resq;
        struct __Check<T, #(#answers),*>(::core::marker::PhantomData<T>, #(#answers),*);
        impl<T: #krate::Row, #(#answers: __resq::Answers),*> __Check<T, #(#answers),*> {
            const ROW: ::core::marker::PhantomData<Self> =
                __resq::check::<T, _, _>(#name, &[#shapes], &[#mapped]);
        }
        let #row = __resq::RowType::<#row_type>::NEW;
        let (#read, #erased) = #row.inspect();
        let __Check::ROW = __resq::type_of(__Check(#erased, #(#row.compare::<#types, _>(#literals)),*));
        #read
    }}
}

/// A `ColumnShape` for each column.
fn shapes(columns: &[Column]) -> String {
    let shape = |column: &Column| {
        let facts = column.facts();
        let first = |source| columns.iter().position(|c| c.source == Some(source));
        let source = match facts.source.and_then(first) {
            Some(first) => format!("Some({first})"),
            None => "None".to_owned(),
        };
        format!(
            "__resq::ColumnShape {{ name: {:?}, key: {}, content: __resq::Content::{:?}, \
             nulls: __resq::Nulls::{:?}, source: ::core::option::Option::{source}, is_renamed: {} }},",
            facts.name,
            field_key(facts.name),
            facts.content,
            facts.nulls,
            facts.is_renamed,
        )
    };
    columns.iter().map(shape).collect()
}

/// The query's mapped types, and a `MappedColumn` for each column that has one. `A0` answers for
/// the first type, and so on.
fn mapped_columns<'a>(columns: &'a [Column]) -> (Vec<&'a syn::Type>, TokenStream) {
    let (mut types, mut names, mut entries) = (Vec::new(), Vec::new(), String::new());
    for (index, column) in columns.iter().enumerate() {
        let Some(ty) = &column.ty.mapped else {
            continue;
        };
        let name = tidy_type(&ty.to_token_stream().to_string());
        let number = names
            .iter()
            .position(|known| *known == name)
            .unwrap_or(names.len());
        entries += &format!(
            "__resq::MappedColumn {{ index: {index}, type_name: {name:?}, values: &A{number}::SAME }},"
        );
        if number == names.len() {
            names.push(name);
            types.push(ty);
        }
    }
    (types, lex(&entries))
}

/// A literal for each value of the row type, whose number is not known here. There are at least
/// eight more than columns, since a `default` field needs no column.
fn literals(columns: usize) -> String {
    let groups = columns.div_ceil(8) + 1;
    format!(
        "{}(){}",
        "(0, 0, 0, 0, 0, 0, 0, 0, ".repeat(groups),
        ")".repeat(groups)
    )
}

/// Macros are compiled without optimization, and there the compiler's own lexer makes tokens
/// several times faster than `quote!` does.
fn lex(code: &str) -> TokenStream {
    let tokens: proc_macro::TokenStream = code.parse().expect("the code is well formed");
    tokens.into()
}
