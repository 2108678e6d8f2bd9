//! What each field needs of a query's columns, as bounds for `resq::__private::shape`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use resq_base::field_digits;

use super::{Field, Model, Role};
use crate::header::Header;

pub(super) fn expand(model: &Model, header: &Header, resq: &TokenStream) -> TokenStream {
    let Header {
        parameters,
        this,
        bounds,
    } = header;
    let shape = quote!(#resq::__private::shape);
    let fields: Vec<_> = model.read_fields().collect();
    let idents: Vec<_> = fields.iter().map(|field| field.ident).collect();
    let members: Vec<_> = fields.iter().map(|field| member(field, resq)).collect();
    let names = fields.iter().map(|field| name(field, &shape));
    let tree = tree(&members);
    // Each field takes the scope that the one before it leaves.
    let scopes: Vec<_> = (0..=fields.len())
        .map(|index| format_ident!("__Scope{index}"))
        .collect();
    let (first, last, after) = (&scopes[0], &scopes[fields.len()], &scopes[1..]);
    let before = &scopes[..fields.len()];
    quote! {
        /// A type named after each field, for errors to show.
        #[allow(non_camel_case_types, dead_code, unreachable_pub)]
        mod __field { #(pub enum #idents {})* }

        #[automatically_derived]
        impl<#parameters __Nests> #shape::Shaped for #this
        where #bounds for<'__a> #tree: #shape::Any<Nests = __Nests>
        {
            type Form = #shape::Struct<Self, __Nests>;
        }

        impl<#parameters #(#scopes),*> #shape::Fields<#first> for #this
        where #bounds #(
            #members: #shape::Member<#before, #shape::Named<#names>, __field::#idents, After = #after>,
        )* {
            type After = #last;
        }
    }
}

fn member(field: &Field, resq: &TokenStream) -> TokenStream {
    let ty = field.checked_type(resq);
    let wrapper = match field.role {
        Role::Defaulted => quote!(Defaulted),
        Role::Flattened => quote!(Flattened),
        Role::Plain | Role::Skipped => quote!(Field),
    };
    quote!(#resq::__private::shape::#wrapper<#ty>)
}

fn name(field: &Field, shape: &TokenStream) -> TokenStream {
    (field_digits(&field.column).iter()).rfold(quote!(()), |rest, digit| {
        let digit = format_ident!("__{digit}");
        quote!(#shape::digit::#digit<#rest>)
    })
}

/// A balanced tree of pairs, which stays within the compiler's recursion limit.
fn tree(members: &[TokenStream]) -> TokenStream {
    match members {
        [] => quote!(()),
        [member] => member.clone(),
        _ => {
            let (left, right) = members.split_at(members.len() / 2);
            let (left, right) = (tree(left), tree(right));
            quote!((#left, #right))
        }
    }
}
