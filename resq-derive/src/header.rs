//! The generics of a derived impl.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Generics, parse_quote};

/// The pieces of `impl<parameters> Trait for this where bounds`. Each list ends in a comma, so
/// that more can follow.
pub(crate) struct Header {
    pub(crate) parameters: TokenStream,
    pub(crate) this: TokenStream,
    pub(crate) bounds: TokenStream,
}

impl Header {
    pub(crate) fn new(input: &DeriveInput) -> Self {
        let name = &input.ident;
        let (without_defaults, arguments, clause) = input.generics.split_for_impl();
        let without_defaults: Generics = parse_quote!(#without_defaults);
        let parameters = without_defaults.params.iter();
        let bounds = clause.into_iter().flat_map(|clause| &clause.predicates);
        Self {
            parameters: quote!(#(#parameters,)*),
            this: quote!(#name #arguments),
            bounds: quote!(#(#bounds,)*),
        }
    }
}
