//! `#[derive(Row)]`: a row, and for a table's struct its methods.

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::header::Header;
use crate::row::{Model, read, shape};
use crate::table;

pub(crate) fn derive(input: &DeriveInput, resq: &TokenStream) -> TokenStream {
    let header = Header::new(input);
    let model = match Model::new(input) {
        Ok(model) => model,
        Err(error) => {
            let (error, stub) = (error.into_compile_error(), read::stub(&header, resq));
            return quote!(#error #stub);
        }
    };
    let table = table::expand(&model, &header, resq).unwrap_or_else(syn::Error::into_compile_error);
    // A struct for inserting is never read, so its fields may borrow.
    if model.options.returns.is_some() {
        return table;
    }
    let read = read::expand(&model, &header, resq);
    let shape = shape::concrete(&model, &header, resq);
    quote! {
        const _: () = { #read #shape };
        #table
    }
}
