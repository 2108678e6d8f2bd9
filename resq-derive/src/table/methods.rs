//! Emits the methods that are the struct's own. A new one must be asked for by an option, since
//! the program may have a method of the same name; the others go on the trait `Table`.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, Result, Visibility};

use super::calls::Calls;
use super::mapping::{Lack, Mapping};
use super::unique::Key;
use crate::header::Header;
use crate::row::Model;

struct Methods<'a> {
    mapping: &'a Mapping<'a>,
    calls: &'a Calls<'a>,
    resq: &'a TokenStream,
    visibility: &'a Visibility,
    /// The type that inserting gives, and the clause that selects its columns.
    stored: TokenStream,
    returning: String,
}

pub(super) fn expand(model: &Model, calls: &Calls, header: &Header) -> Result<TokenStream> {
    let Calls { mapping, resq, .. } = *calls;
    let returns = model.options.returns.as_ref();
    let (stored, columns) = match returns {
        Some(returns) => (returns.to_token_stream(), mapping.every_column()),
        None => (quote!(Self), mapping.own_columns()),
    };
    let emit = Methods {
        mapping,
        calls,
        resq,
        visibility: &model.input.vis,
        stored,
        returning: format!(" RETURNING {columns}"),
    };
    let mut methods = vec![calls.check(model)];
    if returns.is_none() {
        methods.extend([emit.all(), emit.find()]);
    }
    if !mapping.is_view() {
        methods.extend([emit.insert(), emit.upsert()]);
    }
    if !mapping.is_view() && returns.is_none() {
        methods.extend([emit.update(), emit.delete()]);
    }
    for fields in &model.options.unique {
        let (key, suffix) = (Key::unique(mapping, fields)?, suffix(fields));
        methods.extend(returns.is_none().then(|| emit.find_by(&key, &suffix)));
        methods.push(emit.upsert_by(&key, &suffix));
    }
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let markers = (mapping.table.columns.iter()).filter_map(|column| marker(&column.name));
    let markers: BTreeSet<_> = markers.collect();
    Ok(quote! {
        const _: () = {
            /// A type named after each column, for errors to show.
            #[allow(non_camel_case_types, dead_code, unreachable_pub)]
            mod __column { #(pub enum #markers {})* }

            #[allow(dead_code)]
            impl<#parameters> #this where #bounds { #(#methods)* }
        };
    })
}

impl Methods<'_> {
    fn all(&self) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let sql = self.mapping.select_all();
        let stream = self.calls.stream(&quote!(Self), &sql, &[], &[]);
        let can_be_live = can_be_live();
        quote! {
            fn __resq_all() -> #resq::LiveQuery<Self> { #stream }

            /// Every row of the table, in the order of its primary key.
            #visibility fn all<'on>(on: impl #resq::Executor<'on>) -> #resq::Call<'on, ::std::vec::Vec<Self>> {
                #resq::__private::statements::once(Self::__resq_all()).fetch_all(on)
            }

            /// What `all` gives, now and after each change to it.
            #visibility fn live_all(db: &#resq::Database) -> #resq::Subscription<#resq::Rows<Self>> #can_be_live {
                Self::__resq_all().subscribe(db)
            }
        }
    }

    fn find(&self) -> TokenStream {
        let key = match self.mapping.key() {
            Ok(key) => key,
            Err(lack) => {
                let any_key = quote!(_: impl ::core::marker::Sized);
                return self.unavailable(lack, self.find_signatures("", &any_key));
            }
        };
        let (resq, parts) = (self.resq, self.calls.key_parts(&key.pairs));
        let values = &parts.values;
        let stream =
            quote!(<Self as #resq::__private::statements::Keyed>::find_query(&[#(&#values),*]));
        self.finders("", "primary key", &parts.parameter(), &stream)
    }

    fn find_by(&self, key: &Key, suffix: &str) -> TokenStream {
        let (sql, parts) = (
            self.mapping.select_one(key),
            self.calls.key_parts(&key.pairs),
        );
        let stream = self.calls.stream(&quote!(Self), &sql, &parts.values, &[]);
        self.finders(suffix, "unique key", &parts.parameter(), &stream)
    }

    /// `find` and `live_find`, with `suffix` after their names.
    fn finders(
        &self,
        suffix: &str,
        kind: &str,
        key: &TokenStream,
        stream: &TokenStream,
    ) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let ([find, live_find], can_be_live) = (self.find_signatures(suffix, key), can_be_live());
        let doc = format!(" The row with this {kind}, which is a tuple if it has several columns.");
        let live_doc = format!(" What `find{suffix}` gives, now and after each change to it.");
        quote! {
            #[doc = #doc]
            #visibility #find {
                let key = &key;
                #resq::__private::statements::once(#stream).fetch_optional(on)
            }

            #[doc = #live_doc]
            #visibility #live_find #can_be_live + ::core::clone::Clone {
                let key = &key;
                #stream.optional().subscribe(db)
            }
        }
    }

    fn find_signatures(&self, suffix: &str, key: &TokenStream) -> [TokenStream; 2] {
        let (resq, found) = (self.resq, quote!(::core::option::Option<Self>));
        let (find, live_find) = (
            format_ident!("find{suffix}"),
            format_ident!("live_find{suffix}"),
        );
        [
            quote!(fn #find<'on>(on: impl #resq::Executor<'on>, #key) -> #resq::Call<'on, #found>),
            quote!(fn #live_find(db: &#resq::Database, #key) -> #resq::Subscription<#found>),
        ]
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
        let (sql, values) = (self.mapping.insert(&pairs), self.calls.values(&pairs));
        let command = self.calls.command(&sql, &values, &[]);
        let query = self
            .calls
            .query(stored, &(sql + &self.returning), &values, &[]);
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
            .query(stored, &sql, &self.calls.values(&pairs), &[]);
        quote! {
            /// Inserts this row, or updates the one that has its primary key, and gives it back
            /// as it was stored.
            #visibility #signature { #query.fetch_one(on) }
        }
    }

    fn upsert_by(&self, key: &Key, suffix: &str) -> TokenStream {
        let Self {
            resq,
            visibility,
            stored,
            mapping,
            ..
        } = self;
        let (one, all) = (
            format_ident!("upsert{suffix}"),
            format_ident!("upsert_all{suffix}"),
        );
        let on = quote!(on: impl #resq::Executor<'on>);
        let rows =
            quote!(rows: impl ::core::iter::IntoIterator<Item: ::core::borrow::Borrow<Self>>);
        let signatures = [
            quote!(fn #one<'on>(&self, #on) -> #resq::Call<'on, #stored>),
            quote!(fn #all<'on>(#on, #rows) -> #resq::Call<'on, #resq::Done>),
        ];
        let pairs = match mapping.inserted() {
            Ok(pairs) => pairs,
            Err(lack) => return self.unavailable(lack, signatures),
        };
        let (sql, values) = (mapping.upsert(&pairs, key), self.calls.values(&pairs));
        let command = self.calls.command(&sql, &values, &[]);
        let query = self
            .calls
            .query(stored, &(sql + &self.returning), &values, &[]);
        let ([upsert, upsert_all], statement) = (signatures, format_ident!("__resq_{one}"));
        quote! {
            fn #statement(&self) -> #resq::Query<()> { #command }

            /// Inserts this row, or updates the one that has the same unique key, and gives it
            /// back as it was stored. A row that is updated keeps its primary key.
            #visibility #upsert { #query.fetch_one(on) }

            /// Upserts all of `rows` by that unique key, or none of them.
            #visibility #upsert_all {
                let rows = ::core::iter::IntoIterator::into_iter(rows);
                #resq::__private::batch(on, rows.map(|row| ::core::borrow::Borrow::<Self>::borrow(&row).#statement()))
            }
        }
    }

    fn update(&self) -> TokenStream {
        let Self {
            resq,
            visibility,
            mapping,
            ..
        } = self;
        let (on, writes) = (
            quote!(on: impl #resq::Executor<'on>),
            quote!(#resq::__private::writes),
        );
        let signature = quote!(fn update<'on>(&self, #on) -> #resq::Call<'on, ()>);
        let key = match mapping.key() {
            Ok(key) => key,
            Err(lack) => return self.unavailable(lack, [signature]),
        };
        if mapping.version.is_some() {
            return quote! {
                /// Writes the other fields to the row that has this primary key and this version,
                /// and gives it back with its next version. Otherwise the error's kind is `NoRows`
                /// or `StaleVersion`.
                #visibility fn update<'on>(&self, #on) -> #resq::Call<'on, Self> {
                    #writes::update_versioned(on, self)
                }
            };
        }
        let changed = mapping.changed(&key);
        let values = self.calls.values(&[&key.pairs[..], &changed].concat());
        let command = self
            .calls
            .command(&mapping.update(&key, &changed), &values, &[]);
        quote! {
            /// Writes the other fields to the row that has this primary key. If there is none, the
            /// error's kind is `NoRows`.
            #visibility #signature { #writes::update(on, self, #command) }
        }
    }

    fn delete(&self) -> TokenStream {
        let Self {
            resq, visibility, ..
        } = self;
        let signature =
            quote!(fn delete<'on>(&self, on: impl #resq::Executor<'on>) -> #resq::Call<'on, ()>);
        if let Err(lack) = self.mapping.key() {
            return self.unavailable(lack, [signature]);
        }
        let if_versioned = " If it has another version, the kind is `StaleVersion`.";
        let if_versioned = self.mapping.version.map(|_| if_versioned).into_iter();
        quote! {
            /// Deletes the row that has this primary key. If there is none, the error's kind is
            /// `NoRows`.
            #(#[doc = #if_versioned])*
            #visibility #signature { #resq::__private::writes::delete(on, self) }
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

/// `_by_team_and_name`.
fn suffix(fields: &[Ident]) -> String {
    let names: Vec<_> = fields.iter().map(|name| name.unraw().to_string()).collect();
    format!("_by_{}", names.join("_and_"))
}

/// The `for<'__a>` lets the bound be false, for a struct that is never streamed.
fn can_be_live() -> TokenStream {
    quote!(where for<'__a> Self: ::core::cmp::PartialEq + ::core::marker::Sync)
}

/// The name of the type that stands for a column in errors, if it can have one.
fn marker(column: &str) -> Option<Ident> {
    syn::parse_str(&format!("r#{}", resq_base::field_name(column))).ok()
}
