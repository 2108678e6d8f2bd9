//! Emits what a `stream!` depends on.

use proc_macro2::TokenStream;
use quote::quote;
use resq_analysis::watch::{FilterKey, Join, RowFilter, WatchPlan};

/// A constant `Option<&'static WatchPlan>`. `private` is the path of `resq::__private`.
pub(crate) fn emit(private: &TokenStream, plan: Option<&WatchPlan>) -> TokenStream {
    let Some(plan) = plan else {
        return quote!(::core::option::Option::None);
    };
    let definitions = plan
        .definitions
        .iter()
        .map(|(name, hash)| quote!((#name, #hash)));
    let reads = (plan.reads.iter()).map(|(table, columns)| quote!((#table, &[#(#columns),*])));
    let filters = plan.filters.iter().map(|each| filter(private, each));
    let cases = plan.cases.iter().map(|(marker, filters)| {
        let filters = filters.iter().map(|each| filter(private, each));
        quote!(#private::FilterCase { marker: #marker, filters: &[#(#filters),*] })
    });
    let unordered = &plan.unordered;
    quote! {
        ::core::option::Option::Some(&#private::WatchPlan {
            definitions: &[#(#definitions),*],
            reads: &[#(#reads),*],
            unordered: &[#(#unordered),*],
            filters: &[#(#filters),*],
            cases: &[#(#cases),*],
        })
    }
}

fn filter(private: &TokenStream, filter: &RowFilter) -> TokenStream {
    let RowFilter {
        table,
        column,
        joins,
        keys,
    } = filter;
    let joins = joins.iter().map(
        |Join { table, on, next }| quote!(#private::Join { table: #table, on: #on, next: #next }),
    );
    let keys = keys.iter().map(|key| match key {
        FilterKey::Argument(index) => quote!(#private::FilterKey::Argument(#index)),
        FilterKey::Integer(number) => quote!(#private::FilterKey::Integer(#number)),
        FilterKey::Text(text) => quote!(#private::FilterKey::Text(#text)),
    });
    quote! {
        #private::RowFilter {
            table: #table,
            column: #column,
            joins: &[#(#joins),*],
            keys: &[#(#keys),*],
        }
    }
}
