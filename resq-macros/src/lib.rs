//! The `query!`, `stream!` and `migrations!` macros of resq. Depend on `resq`, not on this crate.
//!
//! Each is called by a `macro_rules!` of the same name in `resq`, which puts `$crate,` before the
//! user's tokens and holds the documentation.

mod choices;
mod embedded_schema;
mod encodings;
mod invocation;
mod json_warning;
mod manual_page;
mod migrations;
mod query;
mod schema;
mod segments;
mod typed;
mod warning;
mod watch;

use proc_macro::TokenStream;

use invocation::SchemaCall;
use query::Mode;

#[doc(hidden)]
#[proc_macro]
pub fn query(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|call| query::expand(call, Mode::Once)))
}

#[doc(hidden)]
#[proc_macro]
pub fn stream(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|call| query::expand(call, Mode::Live)))
}

#[doc(hidden)]
#[proc_macro]
pub fn migrations(input: TokenStream) -> TokenStream {
    finish(SchemaCall::parse(input, migrations::USAGE).and_then(|call| migrations::expand(&call)))
}

#[doc(hidden)]
#[proc_macro]
pub fn schema(input: TokenStream) -> TokenStream {
    finish(
        SchemaCall::parse(input, embedded_schema::USAGE)
            .and_then(|call| embedded_schema::expand(&call)),
    )
}

#[doc(hidden)]
#[proc_macro]
pub fn encodings(input: TokenStream) -> TokenStream {
    finish(SchemaCall::parse(input, encodings::USAGE).and_then(|call| encodings::expand(&call)))
}

#[doc(hidden)]
#[proc_macro]
pub fn for_column(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|call: encodings::ForColumn| call.expand()))
}

#[doc(hidden)]
#[proc_macro]
pub fn manual_page(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|file| manual_page::expand(&file)))
}

/// An error expands to nothing else: rustc then reports nothing more about what uses the value.
fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    let report = |error: syn::Error| {
        let errors = error.into_compile_error();
        quote::quote!({ #errors })
    };
    expansion.unwrap_or_else(report).into()
}
