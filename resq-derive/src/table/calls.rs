//! Emits the calls of `query!` and `stream!` that a table's methods make.
//!
//! Types are checked in `check` alone, so that one mistake is one error and not one for each method.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::mapping::{Mapping, Pair};
use crate::row::{Model, last_segment_is};

pub(super) struct Calls<'a> {
    pub(super) resq: &'a TokenStream,
    pub(super) mapping: &'a Mapping<'a>,
    /// `schema = "name",` or nothing.
    schema: TokenStream,
}

/// How a method takes a key.
pub(super) struct KeyParts {
    /// The trait that each part implements.
    pub(super) bounds: Vec<TokenStream>,
    /// What to bind for each part, given a reference called `key`.
    pub(super) values: Vec<TokenStream>,
}

impl KeyParts {
    pub(super) fn parameter(&self) -> TokenStream {
        match self.bounds.as_slice() {
            [only] => quote!(key: impl #only),
            bounds => quote!(key: (#(impl #bounds),*)),
        }
    }
}

impl<'a> Calls<'a> {
    pub(super) fn new(model: &Model, mapping: &'a Mapping<'a>, resq: &'a TokenStream) -> Self {
        let schema = model.options.schema.iter();
        Self {
            resq,
            mapping,
            schema: quote!(#(schema = #schema,)*),
        }
    }

    /// A function that is never called: it reads the stored row and writes every field.
    pub(super) fn check(&self, model: &Model) -> TokenStream {
        let Self {
            resq,
            schema,
            mapping,
        } = self;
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

    pub(super) fn key_parts(&self, key: &[Pair]) -> KeyParts {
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
            let reference = quote!(<_ as #bound>::#method(&(*key) #(.#index)*));
            (bound, field.encoded(&reference, self.resq))
        };
        let (bounds, values) = key.iter().enumerate().map(part).unzip();
        KeyParts { bounds, values }
    }

    /// What to bind for these fields of `self`.
    pub(super) fn values(&self, pairs: &[Pair]) -> Vec<TokenStream> {
        let Self { resq, mapping, .. } = self;
        let bound = |pair: &Pair| {
            let value = self.value(pair);
            if mapping.is_key(pair) && !mapping.is_rowid(pair) && pair.field.is_option() {
                return quote!(#resq::__private::table::Key(&#value));
            }
            value
        };
        pairs.iter().map(bound).collect()
    }

    fn value(&self, pair: &Pair) -> TokenStream {
        let ident = pair.field.ident;
        self.value_at(pair, &quote!(self.#ident))
    }

    /// What to bind for `place`, which has the type of the field.
    pub(super) fn value_at(&self, Pair { field, .. }: &Pair, place: &TokenStream) -> TokenStream {
        if !field.is_converted() {
            return place.clone();
        }
        if !field.is_option() {
            return field.encoded(&quote!(&#place), self.resq);
        }
        let encoded = field.encoded(&quote!(__value), self.resq);
        quote!(#place.as_ref().map(|__value| #encoded))
    }

    /// A `Query<()>`. The SQL takes `values`, and then `flags`.
    pub(super) fn command(
        &self,
        sql: &str,
        values: &[TokenStream],
        flags: &[TokenStream],
    ) -> TokenStream {
        let Self { resq, schema, .. } = self;
        quote!(#resq::query!(#schema #sql, #(#resq::__private::table::Unchecked(&#values),)* #(#flags,)*))
    }

    /// A `Query` of `row`.
    pub(super) fn query(
        &self,
        row: &TokenStream,
        sql: &str,
        values: &[TokenStream],
        flags: &[TokenStream],
    ) -> TokenStream {
        self.generic([quote!(query), quote!(Query)], row, sql, values, flags)
    }

    /// A `LiveQuery` of `row`.
    pub(super) fn stream(
        &self,
        row: &TokenStream,
        sql: &str,
        values: &[TokenStream],
        flags: &[TokenStream],
    ) -> TokenStream {
        self.generic([quote!(stream), quote!(LiveQuery)], row, sql, values, flags)
    }

    /// Calls the macro from a generic function, where it does not check the row's type.
    fn generic(
        &self,
        [call, output]: [TokenStream; 2],
        row: &TokenStream,
        sql: &str,
        values: &[TokenStream],
        flags: &[TokenStream],
    ) -> TokenStream {
        let Self { resq, schema, .. } = self;
        let (value_count, value_indexes) = (values.len(), 0..values.len());
        let (flag_count, flag_indexes) = (flags.len(), 0..flags.len());
        quote!(({
            fn statement<__Row: #resq::Row + ::core::marker::Send + 'static>(
                __values: [&dyn #resq::Encode; #value_count],
                __flags: [bool; #flag_count],
            ) -> #resq::#output<__Row> {
                #resq::#call!(
                    #schema __Row, #sql,
                    #(#resq::__private::table::Unchecked(__values[#value_indexes]),)*
                    #(__flags[#flag_indexes],)*
                )
            }
            statement::<#row>
        })([#(&#values),*], [#(#flags),*]))
    }
}
