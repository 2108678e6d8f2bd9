//! Has rustc match a row type to a query's columns. `resq::__private::check` explains how.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use resq_analysis::Origin;
use resq_base::{Content, Nulls, field_key, tidy_type};
use syn::spanned::Spanned;

use super::column::Column;
use super::{generated_at, lex};

/// The `ReadRows` of `row_type`, as an expression that compiles only if the type fits `columns`.
pub(super) fn reader(
    krate: &TokenStream,
    row_type: &syn::Type,
    columns: &[Column],
    json_warning: Option<String>,
) -> TokenStream {
    let span = generated_at(row_type.span());
    let name = tidy_type(&row_type.to_token_stream().to_string());
    let mut speller = Speller::default();
    let shapes = lex(&speller.columns(columns));
    let (count, literals) = (speller.count, lex(&literals(speller.count)));
    let types = speller.mapped_types.iter().map(|(ty, _)| ty);
    let answers: Vec<_> = (0..types.len()).map(|n| format_ident!("A{n}")).collect();
    let [row, read, erased] =
        ["row", "read", "erased"].map(|name| Ident::new(name, Span::mixed_site()));
    let warning = json_warning.map(|note| warn_if_fewer(&row, speller.value_count, &note, span));
    let pattern_type =
        (answers.iter()).fold(quote!(T), |before, answer| quote!((#before, #answer)));
    let scrutinee = types.fold(
        erased.to_token_stream(),
        |before, ty| quote_spanned!(span=> __resq::and(#before, #row.compare::<#ty, _>(#literals))),
    );
    quote_spanned! {span=> {
        use #krate::__private::check as __resq;
        struct __Check<T, #(#answers),*> { _types: #pattern_type }
        impl<T: #krate::Row, #(#answers: __resq::Answers),*> __Check<T, #(#answers),*> {
            const ROW: ::core::marker::PhantomData<#pattern_type> =
                __resq::check::<T, _, #count>(#name, #shapes);
        }
        let #row = __resq::RowType::<#row_type>::NEW;
        let (#read, #erased) = #row.inspect();
        let __Check::ROW = #scrutinee;
        #warning
        #read
    }}
}

/// Statements that have rustc show `note` if the row type has fewer than `count` values: the
/// deprecated method exists only then, and hides the trait's.
fn warn_if_fewer(row: &Ident, count: usize, note: &str, span: Span) -> TokenStream {
    // More would pass rustc's recursion limit.
    let count = count.min(100);
    let count = lex(&format!("{}(){}", "(".repeat(count), ",)".repeat(count)));
    quote_spanned! {span=> {
        struct Warning<T>(T);
        impl<T: __resq::HasFewerThan<#count>> Warning<T> {
            #[deprecated(note = #note)]
            #[allow(dead_code)]
            fn resq_json_ignores_row_type(self) {}
        }
        #[allow(dead_code)]
        trait Quiet: Sized { fn resq_json_ignores_row_type(self) {} }
        impl<T> Quiet for Warning<T> {}
        Warning(#row.name()).resq_json_ignores_row_type();
    }}
}

/// Spells columns as `ColumnShape`s.
#[derive(Default)]
struct Speller {
    /// Each with its name. `A0` tells which values have the first, and so on.
    mapped_types: Vec<(TokenStream, String)>,
    /// The columns so far, at any depth.
    count: usize,
    /// Those of them that hold values, and not children.
    value_count: usize,
}

impl Speller {
    fn columns(&mut self, columns: &[Column]) -> String {
        let shapes = columns.iter().map(|column| self.column(column, columns));
        format!("&[{}]", shapes.collect::<String>())
    }

    fn column(&mut self, column: &Column, all: &[Column]) -> String {
        self.count += 1;
        self.value_count += usize::from(column.children.is_none());
        let (name, content, nulls) = (column.name, column.content(), column.nulls);
        let mut fields = format!(
            "name: {name:?}, key: {}, content: __resq::Content::{content:?},",
            field_key(name)
        );
        fields.extend((nulls != Nulls::Never).then(|| format!("nulls: __resq::Nulls::{nulls:?},")));
        let mut optional = |field: &str, value: Option<String>| {
            fields.extend(
                value.map(|value| format!("{field}: ::core::option::Option::Some({value}),")),
            );
        };
        let first = |source| all.iter().position(|other| other.source == Some(source));
        optional(
            "source",
            column.source.and_then(first).map(|first| first.to_string()),
        );
        let key_nulls = column.origin.and_then(|origin| origin.primary_key);
        optional(
            "primary_key",
            key_nulls.map(|nulls| format!("__resq::Nulls::{nulls:?}")),
        );
        optional(
            "mapped",
            column.ty.mapped.as_ref().map(|ty| self.mapped(ty)),
        );
        let is_blob = content == Content::Blob && column.children.is_none();
        optional(
            "json_values",
            is_blob.then(|| self.values_of(lex("__resq::AnyJson")).1),
        );
        optional(
            "children",
            column
                .children
                .as_ref()
                .map(|children| self.columns(children)),
        );
        if let Some(Origin { table, rivals, .. }) = column.origin {
            fields += &format!("table: {table:?},");
            fields.extend((!rivals.is_empty()).then(|| format!("rivals: &{rivals:?},")));
        }
        fields.extend(column.is_renamed.then_some("is_renamed: true,"));
        format!("__resq::ColumnShape {{ {fields} ..__resq::ColumnShape::DEFAULT }},")
    }

    fn mapped(&mut self, ty: &syn::Type) -> String {
        let (name, values) = self.values_of(ty.to_token_stream());
        format!("({name:?}, {values})")
    }

    /// The name of `ty`, and the constant that tells which values have it.
    fn values_of(&mut self, ty: TokenStream) -> (String, String) {
        let name = tidy_type(&ty.to_string());
        let types = &mut self.mapped_types;
        let index = (types.iter().position(|(_, known)| *known == name)).unwrap_or_else(|| {
            types.push((ty, name.clone()));
            types.len() - 1
        });
        (name, format!("&A{index}::SAME"))
    }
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
