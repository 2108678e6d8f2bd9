//! The struct that `query!` makes when it is given no row type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use resq_analysis::SqlType;

use super::column::Column;

/// The structs with their impls, and the `ReadRows` of the outermost.
pub(super) fn expand(
    krate: &TokenStream,
    columns: &[Column],
    span: Span,
) -> syn::Result<(TokenStream, TokenStream)> {
    let mut structs = Vec::new();
    let row = match columns {
        [] => quote!(()),
        _ => declare(krate, columns, span, &mut structs)?,
    };
    Ok((
        structs.into_iter().collect(),
        quote!(#krate::__private::read_generated::<#row>),
    ))
}

/// Adds the struct for `columns`, and those for their children, to `structs`. Returns its type.
///
/// Each mapped type and each child is a parameter of the struct, so that an impl is left out, and
/// is no error, where that type lacks the trait.
fn declare(
    krate: &TokenStream,
    columns: &[Column],
    span: Span,
    structs: &mut Vec<TokenStream>,
) -> syn::Result<TokenStream> {
    let private = quote!(#krate::__private);
    let number = structs.len();
    structs.push(TokenStream::new());
    let fields = field_names(columns, span)?;
    let keys = columns.iter().map(|column| &column.field);
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let (mut types, mut cells, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
    for (Column { ty, children, .. }, field) in columns.iter().zip(&fields) {
        let mut parameter = |argument: TokenStream| {
            let parameter = format_ident!("T{}", parameters.len());
            parameters.push(parameter.clone());
            arguments.push(argument);
            parameter.into_token_stream()
        };
        if let Some(children) = children {
            let child = parameter(declare(krate, children, span, structs)?);
            types.push(quote!(::std::vec::Vec<#child>));
            cells.push(quote!(#private::GeneratedChildren<#child>));
            patterns.push(quote!(#private::GeneratedChildren(#field)));
            continue;
        }
        let ty = ty.optional(match &ty.mapped {
            Some(mapped) => parameter(mapped.to_token_stream()),
            None => ty.base_tokens(&quote!(#krate::Value)),
        });
        cells.push(quote!((#ty,)));
        patterns.push(quote!((#field,)));
        types.push(ty);
    }
    let serialized: Vec<_> = (columns.iter().zip(&fields))
        .map(|(column, field)| serialized(&private, column, field))
        .collect();
    let (cells, pattern, serialized) = (tree(&cells), tree(&patterns), tree(&serialized));
    let name = match number {
        0 => format_ident!("QueryRow"),
        _ => format_ident!("QueryChild{number}"),
    };
    let this = quote!(#name<#(#parameters),*>);
    structs[number] = quote! {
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
    Ok(quote!(#name<#(#arguments),*>))
}

fn serialized(private: &TokenStream, column: &Column, field: &Ident) -> TokenStream {
    let is_plain = column.ty.mapped.is_none() && column.children.is_none();
    match (
        is_plain && column.ty.base == SqlType::Blob,
        column.ty.nullable,
    ) {
        (false, _) => quote!((&self.#field,)),
        (true, false) => quote!((#private::Base64(&self.#field),)),
        (true, true) => quote!((self.#field.as_deref().map(#private::Base64),)),
    }
}

/// A balanced tree of pairs.
fn tree(leaves: &[TokenStream]) -> TokenStream {
    if let [leaf] = leaves {
        return leaf.clone();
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
