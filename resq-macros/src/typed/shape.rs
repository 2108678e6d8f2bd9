//! Spells a result as a type, for the checks in `resq::__private::shape`.
//!
//! The tokens expect that module in scope as `__resq`, and its digits under their own names.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use resq_base::field_digits;

use super::column::{Column, Nulls};

/// One more than the longest tuple, which is enough to see that a tuple is too short.
const MOST_POSITIONS: usize = 17;

pub(super) fn spell(columns: &[Column]) -> TokenStream {
    let all: Vec<_> = columns.iter().collect();
    let (names, positions) = (names(&all), positions(&all));
    let parts = parts(columns);
    if let [only] = parts.as_slice()
        && only[0].source.is_some()
    {
        let presence = presence(only);
        return quote!(__resq::OneSource<#names, #positions, #presence>);
    }
    let expressions: Vec<_> = (columns.iter().filter(|column| column.source.is_none())).collect();
    let expressions = self::names(&expressions);
    let parts = parts.iter().rfold(quote!(()), |rest, part| {
        if part[0].source.is_none() {
            return lone(part[0], &rest);
        }
        let (names, presence, positions) =
            (self::names(part), presence(part), self::positions(part));
        quote!(__resq::Source<#names, #presence, #positions, #rest>)
    });
    quote!(__resq::Columns<#names, #positions, #expressions, #parts>)
}

/// The columns of each source, and each expression alone, in the order of their first columns.
fn parts<'a>(columns: &'a [Column<'a>]) -> Vec<Vec<&'a Column<'a>>> {
    let mut parts: Vec<Vec<&Column>> = Vec::new();
    for column in columns {
        let same_source = |part: &&mut Vec<&Column>| part[0].source == column.source;
        match parts.iter_mut().find(same_source) {
            Some(part) if column.source.is_some() => part.push(column),
            _ => parts.push(vec![column]),
        }
    }
    parts
}

fn presence(source: &[&Column]) -> TokenStream {
    if source.iter().all(|column| column.nulls == Nulls::Possible) {
        quote!(__resq::Blind)
    } else {
        quote!(__resq::Telling)
    }
}

fn positions(columns: &[&Column]) -> TokenStream {
    (columns.iter().take(MOST_POSITIONS)).rfold(quote!(()), |rest, column| lone(column, &rest))
}

fn lone(column: &Column, rest: &TokenStream) -> TokenStream {
    let cell = cell(column);
    quote!(__resq::Lone<#cell, #rest>)
}

fn cell(column: &Column) -> TokenStream {
    let ty = column.ty.marker(&quote!(__resq));
    let nulls = match column.nulls {
        Nulls::Never => quote!(NotNull),
        Nulls::IfUnmatched => quote!(NullIfUnmatched),
        Nulls::Possible => quote!(Nullable),
    };
    quote!(__resq::Cell<#ty, __resq::#nulls>)
}

fn names(columns: &[&Column]) -> TokenStream {
    let digits: Vec<_> = (columns.iter().map(|column| field_digits(column.name))).collect();
    let entries = digits
        .iter()
        .map(|digits| &digits[..])
        .zip(columns.iter().copied());
    trie(&entries.collect::<Vec<_>>())
}

fn trie(entries: &[(&[u8], &Column)]) -> TokenStream {
    let Some(&(digits, column)) = entries.first() else {
        return quote!(());
    };
    if entries.iter().all(|&(other, _)| other == digits) {
        let name = digits.iter().rfold(quote!(()), |rest, digit| {
            let digit = format_ident!("__{digit}");
            quote!(#digit<#rest>)
        });
        let entry = match entries {
            [_] => cell(column),
            _ => quote!(__resq::Repeated),
        };
        return quote!(__resq::Leaf<#name, #entry>);
    }
    let branches = (0..8).map(|digit| {
        let below = (entries.iter())
            .filter_map(|&(digits, column)| Some((digits.strip_prefix(&[digit])?, column)));
        trie(&below.collect::<Vec<_>>())
    });
    quote!((#(#branches),*))
}
