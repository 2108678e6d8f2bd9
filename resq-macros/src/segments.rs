//! Emits the code that puts a statement's text together at run time.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use resq_analysis::{Segment, Switch};

/// An expression for the text. It reads the variables that [`switch`] and [`chosen`] name.
pub(crate) fn text(segments: &[Segment]) -> TokenStream {
    let mut lists: Vec<_> = segments.iter().filter_map(set_list).collect();
    lists.dedup();
    let assigned = lists.into_iter().map(|list| switch(Switch::Assigned(list)));
    let pieces = segments.iter().map(piece);
    quote!({
        #(let mut #assigned = false;)*
        [#(#pieces),*].concat()
    })
}

fn set_list(segment: &Segment) -> Option<usize> {
    match segment {
        Segment::Separator { list, .. } => Some(*list),
        _ => None,
    }
}

fn piece(segment: &Segment) -> TokenStream {
    match segment {
        Segment::Fixed(sql) => quote!(#sql),
        Segment::Optional {
            switches,
            kept,
            dropped,
        } => {
            let switches = switches.iter().copied().map(switch);
            quote!(if #(#switches)&&* { #kept } else { #dropped })
        }
        Segment::Separator { list, switches } => {
            let switches = switches.iter().copied().map(switch);
            let assigned = switch(Switch::Assigned(*list));
            quote!(if #(#switches &&)* ::core::mem::replace(&mut #assigned, true) { "," } else { "" })
        }
        Segment::Sort { argument, choices } => {
            let index = chosen(*argument);
            quote!([#(#choices),*][#index])
        }
    }
}

/// The `bool` that says whether `switch` is on.
pub(crate) fn switch(switch: Switch) -> Ident {
    let (kind, number) = match switch {
        Switch::Given(number) => ("given", number),
        Switch::Flag(number) => ("flag", number),
        Switch::Assigned(list) => ("assigned", list),
    };
    format_ident!("{kind}_{number}", span = Span::mixed_site())
}

/// The index of the sort order that `argument` chose.
pub(crate) fn chosen(argument: usize) -> Ident {
    format_ident!("chosen_{argument}", span = Span::mixed_site())
}
