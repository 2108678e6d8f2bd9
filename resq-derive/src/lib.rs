//! The `Row` and `Value` derives of resq. Depend on `resq`, not on this crate.

mod attributes;
mod derive_row;
mod header;
mod row;
mod table;
mod table_options;
mod value;

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use quote::{format_ident, quote};
use syn::{DeriveInput, parse_macro_input};

#[expect(missing_docs, reason = "documented where `resq` exports it")]
#[proc_macro_derive(Row, attributes(resq))]
pub fn derive_row(input: TokenStream) -> TokenStream {
    derive_row::derive(&parse_macro_input!(input as DeriveInput), &resq_path()).into()
}

#[expect(missing_docs, reason = "documented where `resq` exports it")]
#[proc_macro_derive(Value, attributes(resq))]
pub fn derive_value(input: TokenStream) -> TokenStream {
    value::derive(&parse_macro_input!(input as DeriveInput), &resq_path())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

#[expect(missing_docs, reason = "documented where `resq` exports it")]
#[proc_macro_attribute]
pub fn table(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as syn::ItemStruct);
    let expand = |arguments| table::declare::expand(&arguments, item.clone(), &resq_path());
    (syn::parse(arguments).and_then(expand))
        .unwrap_or_else(|error| table::declare::fallback(item, &error))
        .into()
}

/// The name that the crate being compiled has given to its `resq` dependency.
fn resq_path() -> proc_macro2::TokenStream {
    let name = match crate_name("resq") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        // resq's own examples and doctests, or a build without Cargo.
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("resq"),
    };
    quote!(::#name)
}
