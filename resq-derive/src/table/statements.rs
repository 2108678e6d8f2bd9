//! Implements `Table`, and the hidden traits whose statements its methods run.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::{Calls, KeyParts};
use super::mapping::Mapping;
use super::unique::Key;
use crate::header::Header;
use crate::row::Model;

pub(super) fn expand(model: &Model, calls: &Calls, header: &Header) -> TokenStream {
    let Calls { resq, mapping, .. } = calls;
    let hidden = quote!(#resq::__private::statements);
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let implement =
        |name, items| quote!(impl<#parameters> #name for #this where #bounds { #items });
    let mut impls = vec![
        implement(quote!(#hidden::Sealed), quote!()),
        implement(quote!(#resq::Table), quote!()),
    ];
    if let (Ok(key), Ok(pairs)) = (mapping.key(), mapping.inserted()) {
        let query = calls.command(&mapping.upsert(&pairs, &key), &calls.values(&pairs), &[]);
        let method = quote!(fn upsert_query(&self) -> #resq::Query<()> { #query });
        impls.push(implement(quote!(#hidden::Upserted), method));
    }
    impls.push(version_check(model, calls, this));
    if model.options.returns.is_some() {
        return quote!(#(#impls)*);
    }
    let count = calls.stream(&quote!(u64), &mapping.select("count(*)"), &[], &[]);
    let method = quote!(fn count_query() -> #resq::LiveQuery<u64> { #count });
    impls.push(implement(quote!(#hidden::Counted), method));
    if let Ok(key) = mapping.key() {
        let keyed = Keyed {
            calls,
            mapping,
            key: &key,
            hidden: &hidden,
        };
        impls.push(implement(quote!(#hidden::Keyed), keyed.methods()));
        impls.push(keyed.key_types(this));
    }
    quote!(#(#impls)*)
}

/// An upsert that left the version as it is would let a stale update through. So a struct for
/// inserting must have the version if the struct that it returns has.
fn version_check(model: &Model, calls: &Calls, this: &TokenStream) -> TokenStream {
    let Calls { resq, mapping, .. } = calls;
    let can_upsert = mapping.key().is_ok() || !model.options.unique.is_empty();
    match (&model.options.returns, mapping.version) {
        (None, Some(_)) => quote! {
            impl #this {
                #[doc(hidden)]
                pub const __RESQ_HAS_VERSION: bool = true;
            }
        },
        (Some(returns), None) if can_upsert => {
            let message = "the struct that this one returns has a `version`, which an upsert must \
                           count up; give this struct the same `version = ..`";
            quote! {
                const _: () = {
                    #[allow(unused_imports)]
                    use #resq::__private::statements::Unversioned as _;
                    ::core::assert!(!<#returns>::__RESQ_HAS_VERSION, #message);
                };
            }
        }
        _ => TokenStream::new(),
    }
}

struct Keyed<'a> {
    calls: &'a Calls<'a>,
    mapping: &'a Mapping<'a>,
    key: &'a Key<'a>,
    hidden: &'a TokenStream,
}

impl Keyed<'_> {
    fn methods(&self) -> TokenStream {
        let Self {
            calls,
            mapping,
            key,
            hidden,
        } = *self;
        let resq = calls.resq;
        let parts = indexed(&quote!(__key), key.pairs.len());
        let version = mapping.version.map(|_| quote!(__version));
        let row: Vec<_> = parts.iter().cloned().chain(version.clone()).collect();
        let row_flags: Vec<_> = version
            .iter()
            .map(|version| quote!(#version.is_some()))
            .collect();

        let find = calls.stream(&quote!(Self), &mapping.select_one(key), &parts, &[]);
        let exists = calls.stream(&quote!(bool), &mapping.select_exists(key), &row, &row_flags);
        let delete = calls.command(&mapping.delete(key), &row, &row_flags);
        let (with_fields, page) = (self.with_fields(), self.page());
        let update = self.update(row, row_flags);
        let (key, version) = (
            quote!(__key: #hidden::Values<'_>),
            quote!(__version: #hidden::Maybe<'_>),
        );
        let ignores_conflicts = mapping.ignores_conflicts();
        quote! {
            const IGNORES_CONFLICTS: bool = #ignores_conflicts;
            #with_fields
            #page
            fn find_query(#key) -> #resq::LiveQuery<Self> { #find }
            fn exists_query(#key, #version) -> #resq::LiveQuery<bool> { #exists }
            fn delete_query(#key, #version) -> #resq::Query<()> { #delete }
            fn update_query(#key, __fields: &[#hidden::Maybe<'_>], #version) -> #resq::Query<Self> {
                #update
            }
        }
    }

    fn with_fields(&self) -> TokenStream {
        let Self {
            calls,
            mapping,
            key,
            hidden,
        } = *self;
        let (key, settable) = (calls.values(&key.pairs), calls.values(&mapping.settable()));
        let version = match calls.values(mapping.version_pair().as_slice()).pop() {
            Some(version) => quote!(::core::option::Option::Some(&#version)),
            None => quote!(::core::option::Option::None),
        };
        quote! {
            fn with_fields<__R>(
                &self,
                __then: impl ::core::ops::FnOnce(#hidden::Fields<'_>) -> __R,
            ) -> __R {
                __then(#hidden::Fields {
                    key: &[#(&#key),*],
                    settable: &[#(&#settable),*],
                    version: #version,
                })
            }
        }
    }

    fn page(&self) -> TokenStream {
        let Self {
            calls,
            mapping,
            key,
            hidden,
        } = *self;
        let parts = indexed(&quote!(__key), key.pairs.len());
        let values = parts.iter().map(|part| quote!(__after.map(|__key| #part)));
        let values: Vec<_> = values.chain([quote!(__limit)]).collect();
        let (sql, resq) = (mapping.select_page(key), calls.resq);
        let page = calls.stream(&quote!(Self), &sql, &values, &[quote!(__after.is_some())]);
        quote! {
            fn page_query(
                __after: ::core::option::Option<#hidden::Values<'_>>,
                __limit: i64,
            ) -> #resq::LiveQuery<Self> {
                #page
            }
        }
    }

    /// `values` and `flags` start as those that choose the row.
    fn update(&self, mut values: Vec<TokenStream>, mut flags: Vec<TokenStream>) -> TokenStream {
        let fields = indexed(&quote!(__fields), self.mapping.settable().len());
        flags.extend(fields.iter().map(|field| quote!(#field.is_some())));
        if self.mapping.version.is_some() || fields.is_empty() {
            flags.push(quote!(__fields.iter().any(::core::option::Option::is_some)));
        }
        values.extend(fields);
        let sql = self.mapping.update_some(self.key);
        self.calls.query(&quote!(Self), &sql, &values, &flags)
    }

    /// The types that can stand for the key.
    fn key_types(&self, this: &TokenStream) -> TokenStream {
        let hidden = self.hidden;
        let KeyParts { bounds, values } = self.calls.key_parts(&self.key.pairs);
        let names: Vec<_> = (0..bounds.len())
            .map(|n| quote::format_ident!("__K{n}"))
            .collect();
        let owned = self.key.pairs.iter().map(|pair| pair.field.plain_type());
        let (any, owned) = match names.as_slice() {
            [only] => (quote!(#only), quote!(#(#owned)*)),
            _ => (quote!((#(#names),*)), quote!((#(#owned),*))),
        };
        quote! {
            #[diagnostic::do_not_recommend]
            impl<#(#names: #bounds),*> #hidden::KeyedBy<#any> for #this {
                fn with_key<__R>(
                    key: &#any,
                    __then: impl ::core::ops::FnOnce(#hidden::Values<'_>) -> __R,
                ) -> __R {
                    __then(&[#(&#values),*])
                }
            }

            impl #hidden::PagedBy<#owned> for #this {}
        }
    }
}

/// `slice[0]`, `slice[1]` and so on.
fn indexed(slice: &TokenStream, count: usize) -> Vec<TokenStream> {
    (0..count).map(|index| quote!(#slice[#index])).collect()
}
