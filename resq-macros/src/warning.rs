//! Shows warnings. Stable Rust gives a macro no way to warn, but rustc reports the use of a
//! deprecated item, with its note.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;
use resq_analysis::Report;

/// Items that make rustc show each of `reports` at `span`.
pub(crate) fn emit(reports: &[Report], span: Span) -> TokenStream {
    // rustc keeps quiet about deprecations in a span that comes straight from a derive.
    let span = span.resolved_at(Span::call_site());
    let emit_one = |report: &Report| {
        // A macro, since rustc would print the path of any other item before its name.
        let name = Ident::new(&format!("resq_{}", report.warning.kind.name()), span);
        let note = report.to_string();
        quote_spanned! {span=>
            const _: () = {
                #[deprecated(note = #note)]
                macro_rules! #name { () => {} }
                #name!();
            };
        }
    };
    reports.iter().map(emit_one).collect()
}
