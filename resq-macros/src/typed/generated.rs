//! The struct that `query!` makes when it is given no row type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use resq_analysis::SqlType;

use super::column::Column;

/// The struct with its impls, and its `ReadRows`.
///
/// Each mapped type is a parameter of the struct, so that an impl is left out, and is no error,
/// where that type lacks the trait.
pub(super) fn expand(
    krate: &TokenStream,
    columns: &[Column],
    span: Span,
) -> syn::Result<(TokenStream, TokenStream)> {
    let private = quote!(#krate::__private);
    if columns.is_empty() {
        return Ok((TokenStream::new(), quote!(#private::read_generated::<()>)));
    }
    let fields = field_names(columns, span)?;
    let keys = columns.iter().map(|column| &column.field);
    let (mut parameters, mut arguments, mut types) = (Vec::new(), Vec::new(), Vec::new());
    for Column { ty, .. } in columns {
        let plain = match &ty.mapped {
            Some(mapped) => {
                let parameter = format_ident!("T{}", parameters.len());
                parameters.push(parameter.clone());
                arguments.push(mapped);
                parameter.into_token_stream()
            }
            None => ty.base_tokens(&quote!(#krate::Value)),
        };
        types.push(ty.optional(plain));
    }
    let serialized: Vec<_> = (columns.iter().zip(&fields))
        .map(|(column, field)| serialized(&private, column, field))
        .collect();
    let (cells, pattern, serialized) = (tree(&types), tree(&fields), tree(&serialized));
    let this = quote!(QueryRow<#(#parameters),*>);
    let items = quote! {
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::cmp::PartialEq)]
        struct #this { #(pub #fields: #types),* }

        impl<#(#parameters),*> #private::Generated for #this {
            type Cells = #cells;
            fn new(#pattern: Self::Cells) -> Self { Self { #(#fields),* } }
        }

        impl<#(#parameters: #private::serde::Serialize),*> #private::serde::Serialize for #this {
            fn serialize<S: #private::serde::Serializer>(&self, __to: S)
                -> ::core::result::Result<S::Ok, S::Error>
            {
                #private::serialize_generated(__to, &[#(#keys),*], #serialized)
            }
        }
    };
    let read = quote!(#private::read_generated::<QueryRow<#(#arguments),*>>);
    Ok((items, read))
}

fn serialized(private: &TokenStream, column: &Column, field: &Ident) -> TokenStream {
    let is_blob = column.ty.mapped.is_none() && column.ty.base == SqlType::Blob;
    match (is_blob, column.ty.nullable) {
        (false, _) => quote!(&self.#field),
        (true, false) => quote!(#private::Base64(&self.#field)),
        (true, true) => quote!(self.#field.as_deref().map(#private::Base64)),
    }
}

/// A balanced tree of pairs, with `(leaf,)` at the leaves.
fn tree(leaves: &[impl ToTokens]) -> TokenStream {
    if let [leaf] = leaves {
        return quote!((#leaf,));
    }
    let (left, right) = leaves.split_at(leaves.len() / 2);
    let (left, right) = (tree(left), tree(right));
    quote!((#left, #right))
}

fn field_names(columns: &[Column], span: Span) -> syn::Result<Vec<Ident>> {
    let field = |(index, column): (usize, &Column)| {
        let Column { name, field, .. } = column;
        let ident = identifier(field).ok_or_else(|| {
            let message = format!("column `{name}` cannot be a field; name it with AS");
            syn::Error::new(span, message)
        })?;
        if columns[..index].iter().any(|other| other.field == *field) {
            let message = format!(
                "two columns would be the field `{field}`; rename one with AS, \
                 or read each table into a struct of its own: `query!((A, B), ...)`"
            );
            return Err(syn::Error::new(span, message));
        }
        Ok(ident)
    };
    columns.iter().enumerate().map(field).collect()
}

fn identifier(field: &str) -> Option<Ident> {
    // A raw identifier is the same name as a plain one, and is safe from any edition's keywords.
    let spelling = match field {
        "self" | "super" | "crate" => format!("{field}_"),
        _ => format!("r#{field}"),
    };
    let starts_well = field.starts_with(|c: char| c.is_alphabetic() || c == '_');
    starts_well.then(|| syn::parse_str(&spelling).ok())?
}
