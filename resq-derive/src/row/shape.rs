//! Describes a struct to the matcher, which pairs its fields with columns.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use resq_base::{has_symbols, tidy_type};
use syn::ext::IdentExt;

use super::{Field, Model, Role};
use crate::header::Header;

/// The item `Row::SHAPE`, given the type that each field is read as.
pub(super) fn constant(model: &Model, types: &[TokenStream], resq: &TokenStream) -> TokenStream {
    let private = quote!(#resq::__private);
    let field = |(field, ty): (&Field, &TokenStream)| {
        let (name, column, key) = (field.ident.unraw().to_string(), &field.column, field.key());
        let written = field.options.try_from.as_ref().unwrap_or(field.ty);
        let written = tidy_type(&written.to_token_stream().to_string());
        let has_symbols = has_symbols(column);
        let role = match field.role {
            Role::Defaulted => quote!(Defaulted),
            Role::Flattened => quote!(Flattened),
            Role::Plain | Role::Skipped => quote!(Plain),
        };
        quote!(#private::Field {
            name: #name,
            written_type: #written,
            column: #column,
            key: #key,
            has_symbols: #has_symbols,
            role: #private::Role::#role,
            shape: <#ty as #resq::Row>::SHAPE,
        })
    };
    let name = model.input.ident.unraw().to_string();
    let table = match &model.options.table {
        Some(table) => quote!(::core::option::Option::Some(#table)),
        None => quote!(::core::option::Option::None),
    };
    let fields = model.read_fields().zip(types).map(field);
    quote! {
        const SHAPE: &'static #private::Shape =
            &#private::Shape::Struct(&#private::Struct { name: #name, table: #table, fields: &[#(#fields),*] });
    }
}

/// The impl of `Concrete`, which lets `query!` check the struct at compile time.
pub(crate) fn concrete(model: &Model, header: &Header, resq: &TokenStream) -> TokenStream {
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let concrete = quote!(#resq::__private::check::Concrete);
    let types: Vec<_> = (model.read_fields().map(|field| field.checked_type(resq))).collect();
    let fields = tree(&types);
    // `for<'__a>` makes a field of an unfit type leave the impl out, with no second error.
    if parameters.is_empty() {
        return quote! {
            impl<__Values: #resq::__private::check::Tree> #concrete for #this
            where #bounds for<'__a> #fields: #concrete<Values = __Values>
            {
                type Erased = Self;
                type Values = __Values;
            }
        };
    }
    let erased: Vec<_> = (0..types.len())
        .map(|index| format_ident!("__Field{index}").into_token_stream())
        .collect();
    let (erased_fields, shape) = (tree(&erased), constant(model, &erased, resq));
    quote! {
        /// The struct with a parameter for each field, in place of its own parameters.
        pub struct __Erased<#(#erased),*>(::core::marker::PhantomData<#erased_fields>);

        impl<#(#erased),*> #resq::__private::Record for __Erased<#(#erased),*> {}

        impl<#(#erased: #resq::Row),*> #resq::Row for __Erased<#(#erased),*> {
            #shape

            fn read(_: &mut #resq::__private::Reader<'_, '_>) -> #resq::Result<Self> {
                ::core::result::Result::Ok(Self(::core::marker::PhantomData))
            }
        }

        impl<#parameters __Values: #resq::__private::check::Tree, #(#erased),*> #concrete for #this
        where #bounds for<'__a> #fields: #concrete<Values = __Values, Erased = #erased_fields>
        {
            type Erased = __Erased<#(#erased),*>;
            type Values = __Values;
        }
    }
}

/// The types in tuples of tuples, since a tuple is a row only up to 16 elements.
fn tree(types: &[TokenStream]) -> TokenStream {
    if types.len() <= 16 {
        return quote!((#(#types,)*));
    }
    let branches: Vec<_> = types.chunks(16).map(tree).collect();
    tree(&branches)
}
