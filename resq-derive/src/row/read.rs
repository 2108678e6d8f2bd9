//! The impl of `Row`, which reads the struct.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Field, Model, Role, shape};
use crate::header::Header;

pub(crate) fn expand(model: &Model, header: &Header, resq: &TokenStream) -> TokenStream {
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let types: Vec<_> = (model.read_fields().map(|field| field.read_type(resq))).collect();
    let shape = shape::constant(model, &types, resq);
    let merges = model.read_fields().map(|field| merge(field, resq));
    let field_bounds = model.fields.iter().map(|field| field_bounds(field, resq));
    let reads = model.fields.iter().map(|field| read(field, resq));
    let idents = model.fields.iter().map(|field| field.ident);
    let private = quote!(#resq::__private);
    let ok = quote!(::core::result::Result::Ok);
    quote! {
        #[automatically_derived]
        impl<#parameters> #private::Record for #this where #bounds {}

        #[automatically_derived]
        impl<#parameters> #resq::Row for #this where #bounds #(#field_bounds)* {
            #shape

            #[inline]
            fn read(__reader: &mut #private::Reader<'_, '_>) -> #resq::Result<Self> {
                #ok(Self { #(#idents: #reads),* })
            }

            fn merge(&mut self, __reader: &mut #private::Reader<'_, '_>) -> #resq::Result<()> {
                #(#merges;)*
                #ok(())
            }
        }
    }
}

/// Stands beside an error, so that the queries that name the struct report nothing more.
pub(crate) fn stub(header: &Header, resq: &TokenStream) -> TokenStream {
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let private = quote!(#resq::__private);
    quote! {
        impl<#parameters> #private::Record for #this where #bounds {}

        impl<#parameters> #resq::Row for #this where #bounds {
            fn decode_row(_: &#resq::DynamicRow) -> #resq::Result<Self> {
                ::core::unreachable!()
            }
        }
    }
}

/// Stated on the impl, so that a field of an unfit type is one error, at that type.
fn field_bounds(field: &Field, resq: &TokenStream) -> TokenStream {
    let (ty, read, span) = (field.ty, field.read_type(resq), field.ty.span());
    let resq = respan(resq, span);
    let row = quote_spanned!(span=> #read: #resq::Row,);
    let default = (field.options.default.is_none())
        .then(|| quote_spanned!(span=> #ty: ::core::default::Default,));
    match field.role {
        Role::Plain => row,
        Role::Defaulted => quote!(#row #default),
        Role::Flattened => quote_spanned!(span=> #row #ty: #resq::__private::Record,),
        Role::Skipped => quote!(#default),
    }
}

/// `path` at `span`, so that an error in code that starts with it points there.
fn respan(path: &TokenStream, span: Span) -> TokenStream {
    let respanned = path.clone().into_iter().map(|mut token| {
        token.set_span(token.span().located_at(span));
        token
    });
    respanned.collect()
}

fn as_row(field: &Field, resq: &TokenStream) -> TokenStream {
    let read = field.read_type(resq);
    quote!(<#read as #resq::Row>)
}

fn read(field: &Field, resq: &TokenStream) -> TokenStream {
    let (row, read) = (as_row(field, resq), field.read_type(resq));
    let unwrap = field.unwrapper(resq).map(|unwrap| quote!(.map(#unwrap)));
    let default = field.default_function();
    match field.role {
        Role::Skipped => quote!(#default()),
        Role::Defaulted => {
            quote!(__reader.or_default::<#read>()? #unwrap .unwrap_or_else(#default))
        }
        Role::Plain | Role::Flattened => quote!(#row::read(__reader) #unwrap ?),
    }
}

fn merge(field: &Field, resq: &TokenStream) -> TokenStream {
    let (row, ident) = (as_row(field, resq), field.ident);
    let merge = quote!(#row::merge(&mut self.#ident, __reader)?);
    match (field.unwrapper(resq), field.role) {
        (Some(_), Role::Defaulted) => quote!(__reader.skip(2)),
        (Some(_), _) => quote!(__reader.skip(1)),
        (None, Role::Defaulted) => quote!(__reader.skip(1); #merge),
        (None, _) => merge,
    }
}
