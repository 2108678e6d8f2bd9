//! The schema that a macro call selects.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use resq_analysis::{Project, ProjectError};
use syn::LitStr;

/// The folder of the `Cargo.toml` of the crate being compiled.
pub(crate) fn crate_root() -> syn::Result<PathBuf> {
    Project::current_root().map_err(|error| syn::Error::new(Span::call_site(), error))
}

/// The schema called `name`, or the default one. A fault in its files is reported at `if_broken`.
pub(crate) fn load(name: Option<&LitStr>, if_broken: Span) -> syn::Result<Arc<Project>> {
    Project::load(&crate_root()?, name.map(LitStr::value).as_deref()).map_err(|error| {
        match (&error, name) {
            (ProjectError::UnknownSchema(_), Some(name)) => syn::Error::new(name.span(), error),
            _ => syn::Error::new(if_broken, error),
        }
    })
}

/// An item that has Cargo rebuild the crate when the file at `path` changes.
pub(crate) fn track(path: &Path) -> TokenStream {
    let path = path.to_string_lossy();
    quote!(
        const _: usize = ::core::include_bytes!(#path).len();
    )
}
