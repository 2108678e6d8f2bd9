//! Emits a table's methods.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Visibility;

use super::calls::Calls;
use super::mapping::{Lack, Mapping, Pair};
use crate::header::Header;
use crate::row::Model;

struct Methods<'a> {
    mapping: &'a Mapping<'a>,
    calls: Calls<'a>,
    resq: &'a TokenStream,
    visibility: &'a Visibility,
    /// The type that inserting gives, and the clause that selects its columns.
    stored: TokenStream,
    returning: String,
}

pub(super) fn expand(
    model: &Model,
    mapping: &Mapping,
    header: &Header,
    resq: &TokenStream,
) -> TokenStream {
    let returns = model.options.returns.as_ref();
    let (stored, columns) = match returns {
        Some(returns) => (returns.to_token_stream(), mapping.every_column()),
        None => (quote!(Self), mapping.own_columns()),
    };
    let emit = Methods {
        mapping,
        calls: Calls::new(model, resq),
        resq,
        visibility: &model.input.vis,
        stored,
        returning: format!(" RETURNING {columns}"),
    };
    let mut methods = vec![emit.calls.check(model, mapping)];
    if returns.is_none() {
        methods.extend([emit.all(), emit.find()]);
    }
    if !mapping.is_view() {
        methods.extend([emit.insert(), emit.upsert()]);
    }
    if !mapping.is_view() && returns.is_none() {
        methods.extend([emit.update(), emit.delete()]);
    }
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let markers = (mapping.table.columns.iter()).filter_map(|column| marker(&column.name));
    let markers: BTreeSet<_> = markers.collect();
    quote! {
        const _: () = {
            /// A type named after each column, for errors to show.
            #[allow(non_camel_case_types, dead_code, unreachable_pub)]
            mod __column { #(pub enum #markers {})* }

            #[allow(dead_code)]
            impl<#parameters> #this where #bounds { #(#methods)* }
        };
    }
}

impl Methods<'_> {
    fn all(&self) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let sql = self.mapping.select_all();
        let (query, stream) = (
            self.calls.query(&quote!(Self), &sql, &[]),
            self.calls.stream(&sql, &[]),
        );
        let can_be_live = can_be_live();
        quote! {
            /// Every row of the table, in the order of its primary key.
            #visibility fn all<'on>(on: impl #resq::Executor<'on>) -> #resq::Call<'on, ::std::vec::Vec<Self>> {
                #query.fetch_all(on)
            }

            /// What `all` gives, now and after each change to it.
            #visibility fn live_all(db: &#resq::Database) -> #resq::Subscription<#resq::Rows<Self>> #can_be_live {
                #stream.subscribe(db)
            }
        }
    }

    fn find(&self) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let found = quote!(::core::option::Option<Self>);
        let signatures = |key: TokenStream| {
            [
                quote!(fn find<'on>(on: impl #resq::Executor<'on>, #key) -> #resq::Call<'on, #found>),
                quote!(fn live_find(db: &#resq::Database, #key) -> #resq::Subscription<#found>),
            ]
        };
        let key = match self.mapping.key() {
            Ok(key) => key,
            Err(lack) => {
                return self.unavailable(lack, signatures(quote!(_: impl ::core::marker::Sized)));
            }
        };
        let (parameter, values) = self.calls.key_parameter(&key);
        let sql = self.mapping.select_one(&key);
        let (query, stream) = (
            self.calls.query(&quote!(Self), &sql, &values),
            self.calls.stream(&sql, &values),
        );
        let ([find, live_find], can_be_live) = (signatures(parameter), can_be_live());
        quote! {
            /// The row with this primary key, which is a tuple if the key has several columns.
            #visibility #find { #query.fetch_optional(on) }

            /// What `find` gives, now and after each change to it.
            #visibility #live_find #can_be_live + ::core::clone::Clone { #stream.optional().subscribe(db) }
        }
    }

    fn insert(&self) -> TokenStream {
        let Self {
            resq,
            visibility,
            stored,
            ..
        } = self;
        let on = quote!(on: impl #resq::Executor<'on>);
        let rows =
            quote!(rows: impl ::core::iter::IntoIterator<Item: ::core::borrow::Borrow<Self>>);
        let signatures = [
            quote!(fn insert<'on>(&self, #on) -> #resq::Call<'on, #stored>),
            quote!(fn insert_all<'on>(#on, #rows) -> #resq::Call<'on, #resq::Done>),
            quote!(fn insert_all_returning<'on>(#on, #rows) -> #resq::Call<'on, ::std::vec::Vec<#stored>>),
        ];
        let pairs = match self.mapping.inserted() {
            Ok(pairs) => pairs,
            Err(lack) => return self.unavailable(lack, signatures),
        };
        let (sql, values) = (
            self.mapping.insert(&pairs),
            self.calls.values(self.mapping, &pairs),
        );
        let command = self.calls.command(&sql, &values);
        let query = self.calls.query(stored, &(sql + &self.returning), &values);
        let (rows, row) = (
            quote!(::core::iter::IntoIterator::into_iter(rows)),
            quote!(::core::borrow::Borrow::<Self>::borrow(&row)),
        );
        let [insert, insert_all, insert_all_returning] = signatures;
        quote! {
            fn __resq_insert(&self) -> #resq::Query<()> { #command }

            fn __resq_insert_returning(&self) -> #resq::Query<#stored> { #query }

            /// Inserts this row, and gives it back as it was stored.
            #visibility #insert { self.__resq_insert_returning().fetch_one(on) }

            /// Inserts all of `rows`, or none of them.
            #visibility #insert_all { #resq::__private::batch(on, #rows.map(|row| #row.__resq_insert())) }

            /// As `insert_all`, and gives the rows back as they were stored.
            #visibility #insert_all_returning {
                #resq::__private::batch_returning(on, #rows.map(|row| #row.__resq_insert_returning()))
            }
        }
    }

    fn upsert(&self) -> TokenStream {
        let Self {
            resq,
            visibility,
            stored,
            mapping,
            ..
        } = self;
        let signature = quote!(fn upsert<'on>(&self, on: impl #resq::Executor<'on>) -> #resq::Call<'on, #stored>);
        let (key, pairs) = match (mapping.key(), mapping.inserted()) {
            (Ok(key), Ok(pairs)) => (key, pairs),
            (Err(lack), _) | (_, Err(lack)) => return self.unavailable(lack, [signature]),
        };
        let sql = mapping.upsert(&pairs, &key) + &self.returning;
        let query = self
            .calls
            .query(stored, &sql, &self.calls.values(self.mapping, &pairs));
        quote! {
            /// Inserts this row, or updates the one that has its primary key, and gives it back
            /// as it was stored.
            #visibility #signature { #query.fetch_one(on) }
        }
    }

    fn update(&self) -> TokenStream {
        let doc = " Writes the other fields to the row that has this primary key.";
        self.change_existing(&quote!(update), doc, |key| {
            let changed = self.mapping.changed(key);
            (self.mapping.update(&changed, key), [&changed, key].concat())
        })
    }

    fn delete(&self) -> TokenStream {
        let doc = " Deletes the row that has this primary key.";
        self.change_existing(&quote!(delete), doc, |key| {
            (self.mapping.delete(key), key.to_vec())
        })
    }

    /// `statement` gives the SQL for a key, and the fields that it takes.
    fn change_existing<'s>(
        &'s self,
        name: &TokenStream,
        doc: &str,
        statement: impl Fn(&[Pair<'s>]) -> (String, Vec<Pair<'s>>),
    ) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let signature =
            quote!(fn #name<'on>(&self, on: impl #resq::Executor<'on>) -> #resq::Call<'on, ()>);
        let (sql, pairs) = match self.mapping.key() {
            Ok(key) => statement(&key),
            Err(lack) => return self.unavailable(lack, [signature]),
        };
        let command = self
            .calls
            .command(&sql, &self.calls.values(self.mapping, &pairs));
        quote! {
            #[doc = #doc]
            /// If there is none, the error's kind is `NoRows`.
            #visibility #signature { #resq::__private::change_existing(#command, on) }
        }
    }

    /// Methods that do not compile when they are called, and say what is lacking.
    fn unavailable(
        &self,
        lack: Lack,
        signatures: impl IntoIterator<Item = TokenStream>,
    ) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let table = quote!(#resq::__private::table);
        let bound = match lack {
            Lack::PrimaryKey => quote!(Self: #table::HasPrimaryKey<'__a>),
            Lack::Field(column) => {
                let column =
                    marker(&column.name).map_or(quote!(()), |name| quote!(__column::#name));
                quote!(#column: #table::HasField<'__a, Self>)
            }
        };
        let method = |signature| {
            quote! {
                #[doc(hidden)]
                #visibility #signature where for<'__a> #bound { ::core::unreachable!() }
            }
        };
        signatures.into_iter().map(method).collect()
    }
}

/// The `for<'__a>` lets the bound be false, for a struct that is never streamed.
fn can_be_live() -> TokenStream {
    quote!(where for<'__a> Self: ::core::cmp::PartialEq + ::core::marker::Sync)
}

/// The name of the type that stands for a column in errors, if it can have one.
fn marker(column: &str) -> Option<syn::Ident> {
    syn::parse_str(&format!("r#{}", resq_base::field_name(column))).ok()
}
