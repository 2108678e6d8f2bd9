//! Emits what a `stream!` depends on.

use proc_macro2::TokenStream;
use quote::quote;
use resq_analysis::watch::{FilterKey, Join, RowFilter, WatchPlan};

/// A constant `Option<&'static WatchPlan>`.
pub(crate) fn emit(plan: &WatchPlan) -> TokenStream {
    let definitions = plan
        .definitions
        .iter()
        .map(|(name, hash)| quote!((#name, #hash)));
    let reads = (plan.reads.iter()).map(|(table, columns)| quote!((#table, &[#(#columns),*])));
    let filters = plan.filters.iter().map(filter);
    let cases = plan.cases.iter().map(|(marker, filters)| {
        let filters = filters.iter().map(filter);
        quote!(__resq::FilterCase { marker: #marker, filters: &[#(#filters),*] })
    });
    let unordered = &plan.unordered;
    quote! {
        ::core::option::Option::Some(&__resq::WatchPlan {
            definitions: &[#(#definitions),*],
            reads: &[#(#reads),*],
            unordered: &[#(#unordered),*],
            filters: &[#(#filters),*],
            cases: &[#(#cases),*],
        })
    }
}

fn filter(filter: &RowFilter) -> TokenStream {
    let RowFilter {
        table,
        column,
        joins,
        keys,
    } = filter;
    let joins = joins.iter().map(
        |Join { table, on, next }| quote!(__resq::Join { table: #table, on: #on, next: #next }),
    );
    let keys = keys.iter().map(|key| match key {
        FilterKey::Argument(index) => quote!(__resq::FilterKey::Argument(#index)),
        FilterKey::Integer(number) => quote!(__resq::FilterKey::Integer(#number)),
        FilterKey::Text(text) => quote!(__resq::FilterKey::Text(#text)),
    });
    quote! {
        __resq::RowFilter {
            table: #table,
            column: #column,
            joins: &[#(#joins),*],
            keys: &[#(#keys),*],
        }
    }
}
