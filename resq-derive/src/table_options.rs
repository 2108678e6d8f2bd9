//! The options of a table's struct that ask for more methods: `unique`, `version` and `patch`.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, Result, Token};

/// What follows `patch =`: a name, after any attributes.
pub(crate) struct Patch {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) name: Ident,
}

impl Parse for Patch {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        if !input.peek(Ident) {
            return Err(
                input.error("expected a name for the new struct, as in `patch = UserPatch`")
            );
        }
        let name = input.parse()?;
        Ok(Self { attributes, name })
    }
}

/// The fields of `unique(a, b)`.
pub(crate) fn field_list(meta: &ParseNestedMeta) -> Result<Vec<Ident>> {
    let option = meta.path.to_token_stream();
    let expected = || {
        meta.error(format!(
            "expected fields in parentheses, as in `{option}(email)`"
        ))
    };
    if !meta.input.peek(syn::token::Paren) {
        return Err(expected());
    }
    let content;
    syn::parenthesized!(content in meta.input);
    let fields = content.parse_terminated(Ident::parse_any, Token![,])?;
    if fields.is_empty() {
        return Err(expected());
    }
    Ok(fields.into_iter().collect())
}

/// Whether one of `attributes` derives a trait of this name.
pub(crate) fn derives(attributes: &[Attribute], name: &str) -> bool {
    let lists = attributes
        .iter()
        .filter(|each| each.path().is_ident("derive"));
    let lists = lists.filter_map(|each| each.meta.require_list().ok());
    let mut words = lists.flat_map(|list| TokenStream::clone(&list.tokens));
    words.any(|word| matches!(word, TokenTree::Ident(ident) if ident == name))
}
