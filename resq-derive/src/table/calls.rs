//! Emits the calls of `query!` and `stream!` that a table's methods make.
//!
//! Types are checked in `check` alone, so that one mistake is one error and not one for each method.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::mapping::{Mapping, Pair};
use crate::row::{Model, last_segment_is};

pub(super) struct Calls<'a> {
    resq: &'a TokenStream,
    /// `schema = "name",` or nothing.
    schema: TokenStream,
}

impl<'a> Calls<'a> {
    pub(super) fn new(model: &Model, resq: &'a TokenStream) -> Self {
        let schema = model.options.schema.iter();
        Self {
            resq,
            schema: quote!(#(schema = #schema,)*),
        }
    }

    /// A function that is never called: it reads the stored row and writes every field.
    pub(super) fn check(&self, model: &Model, mapping: &Mapping) -> TokenStream {
        let Self { resq, schema } = self;
        let (row, columns) = match &model.options.returns {
            Some(returns) => (returns.to_token_stream(), mapping.every_column()),
            None => (model.input.ident.to_token_stream(), mapping.own_columns()),
        };
        let (select, written) = (mapping.select(&columns), mapping.written());
        let values = written.iter().map(|pair| {
            let (field, ident) = (pair.field, pair.field.ident);
            // `None` asks SQLite for the next rowid, which an UPDATE cannot do.
            let value = if field.is_option() && mapping.is_rowid(pair) {
                field.encoded(&quote!(self.#ident.as_ref()?), resq)
            } else {
                self.value(pair)
            };
            let borrow = (!field.is_converted()).then(|| quote!(&));
            quote!(let #ident = #borrow #value;)
        });
        let (set, fields) = (
            mapping.set_by_name(&written),
            written.iter().map(|pair| pair.field.ident),
        );
        let write = (!written.is_empty()).then(
            || quote!(#(#values)* let _ = #resq::query!(#schema #set, #(#fields = #fields),*);),
        );
        quote! {
            fn __resq_check(&self) -> ::core::option::Option<()> {
                let _ = #resq::query!(#schema #row, #select);
                #write
                ::core::option::Option::None
            }
        }
    }

    /// The parameter `key`, and what to bind for each of its parts.
    pub(super) fn key_parameter(&self, key: &[Pair]) -> (TokenStream, Vec<TokenStream>) {
        let part = |(index, Pair { field, .. }): (usize, &Pair)| {
            let index = (key.len() > 1).then(|| syn::Index::from(index)).into_iter();
            let ty = field.plain_type();
            let is = |name| !field.is_converted() && last_segment_is(ty, name);
            let (bound, method) = if is("String") {
                (quote!(::core::convert::AsRef<str>), quote!(as_ref))
            } else if is("Vec<u8>") {
                (quote!(::core::convert::AsRef<[u8]>), quote!(as_ref))
            } else {
                (quote!(::core::borrow::Borrow<#ty>), quote!(borrow))
            };
            let reference = quote!(<_ as #bound>::#method(&key #(.#index)*));
            (quote!(impl #bound), field.encoded(&reference, self.resq))
        };
        let (types, values): (Vec<_>, Vec<_>) = key.iter().enumerate().map(part).unzip();
        match types.as_slice() {
            [only] => (quote!(key: #only), values),
            _ => (quote!(key: (#(#types),*)), values),
        }
    }

    /// What to bind for these fields of `self`.
    pub(super) fn values(&self, mapping: &Mapping, pairs: &[Pair]) -> Vec<TokenStream> {
        let bound = |pair: &Pair| {
            let (resq, value) = (self.resq, self.value(pair));
            if mapping.is_key(pair) && !mapping.is_rowid(pair) && pair.field.is_option() {
                return quote!(#resq::__private::table::Key(&#value));
            }
            value
        };
        pairs.iter().map(bound).collect()
    }

    fn value(&self, Pair { field, .. }: &Pair) -> TokenStream {
        let ident = field.ident;
        if !field.is_converted() {
            return quote!(self.#ident);
        }
        if !field.is_option() {
            return field.encoded(&quote!(&self.#ident), self.resq);
        }
        let encoded = field.encoded(&quote!(__value), self.resq);
        quote!(self.#ident.as_ref().map(|__value| #encoded))
    }

    /// A `Query<()>`.
    pub(super) fn command(&self, sql: &str, values: &[TokenStream]) -> TokenStream {
        let Self { resq, schema } = self;
        quote!(#resq::query!(#schema #sql, #(#resq::__private::table::Unchecked(&#values)),*))
    }

    /// A `Query` of `row`.
    pub(super) fn query(
        &self,
        row: &TokenStream,
        sql: &str,
        values: &[TokenStream],
    ) -> TokenStream {
        self.generic([quote!(query), quote!(Query)], row, sql, values)
    }

    /// A `LiveQuery<Self>`.
    pub(super) fn stream(&self, sql: &str, values: &[TokenStream]) -> TokenStream {
        self.generic(
            [quote!(stream), quote!(LiveQuery)],
            &quote!(Self),
            sql,
            values,
        )
    }

    /// Calls the macro from a generic function, where it does not check the row's type.
    fn generic(
        &self,
        [call, output]: [TokenStream; 2],
        row: &TokenStream,
        sql: &str,
        values: &[TokenStream],
    ) -> TokenStream {
        let Self { resq, schema } = self;
        let (count, indexes) = (values.len(), 0..values.len());
        quote!(({
            fn statement<__Row: #resq::Row + ::core::marker::Send + 'static>(
                __values: [&dyn #resq::Encode; #count],
            ) -> #resq::#output<__Row> {
                #resq::#call!(#schema __Row, #sql, #(#resq::__private::table::Unchecked(__values[#indexes])),*)
            }
            statement::<#row>
        })([#(&#values),*]))
    }
}
