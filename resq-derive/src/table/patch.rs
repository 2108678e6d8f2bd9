//! Emits the struct that `patch = Name` asks for.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::Calls;
use super::mapping::Pair;
use crate::row::Model;
use crate::table_options::{Patch, derives};

pub(super) fn expand(model: &Model, calls: &Calls, patch: &Patch) -> TokenStream {
    let Calls { resq, mapping, .. } = calls;
    let Patch { attributes, name } = patch;
    let (row, visibility) = (&model.input.ident, &model.input.vis);
    let (settable, version) = (mapping.settable(), mapping.version_pair());

    let serde = serde_options(patch, resq);
    let declare = |Pair { field, .. }: &Pair, doc: &str| {
        let (ident, ty, visibility) = (field.ident, field.ty, field.visibility);
        quote!(#[doc = #doc] #serde #visibility #ident: ::core::option::Option<#ty>)
    };
    let fields = (settable
        .iter()
        .map(|pair| declare(pair, " The new value, if it is to change.")))
    .chain(version.map(|pair| declare(&pair, " The version that the row must have, if any.")));

    let given = |pair: &Pair| {
        let (ident, value) = (pair.field.ident, calls.value_at(pair, &quote!((*__given))));
        let borrow = (!pair.field.is_converted()).then(|| quote!(&));
        quote! {
            self.#ident.as_ref().map(|__given| #borrow #value)
                .as_ref().map(|__value| __value as &dyn #resq::Encode)
        }
    };
    let settable = settable.iter().map(given);
    let version = version
        .as_ref()
        .map_or(quote!(::core::option::Option::None), given);
    let default =
        (!derives(attributes, "Default")).then(|| quote!(#[derive(::core::default::Default)]));
    let doc = format!(" Changes to a [`{row}`]. A field that is `None` is left as it is.");
    quote! {
        #[doc = #doc]
        #default
        #(#attributes)*
        #visibility struct #name { #(#fields,)* }

        #[allow(dead_code)]
        impl #name {
            /// Writes the fields that are `Some` to the row that has this primary key, and gives
            /// the row as it is then stored. If there is none, the error's kind is `NoRows`.
            #visibility fn apply<'on, __K>(&self, on: impl #resq::Executor<'on>, key: __K) -> #resq::Call<'on, #row>
            where
                #row: #resq::__private::statements::KeyedBy<__K>,
            {
                #resq::__private::writes::patch(on, &key, &[#(#settable),*], #version)
            }
        }
    }
}

/// By default serde writes a field that is left alone as `null`, and reads `null` as left alone.
fn serde_options(patch: &Patch, resq: &TokenStream) -> TokenStream {
    let present = quote!(#resq::__private::statements::present).to_string();
    let read = derives(&patch.attributes, "Deserialize")
        .then(|| quote!(#[serde(default, deserialize_with = #present)]));
    let write = derives(&patch.attributes, "Serialize")
        .then(|| quote!(#[serde(skip_serializing_if = "::core::option::Option::is_none")]));
    quote!(#read #write)
}
