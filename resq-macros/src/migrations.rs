//! Expands `migrations!`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::LitStr;

use crate::invocation::SchemaCall;
use crate::{schema, warning};

pub(crate) const USAGE: &str = "`migrations!` takes nothing, or `schema = \"name\"`; another folder \
                                is named in resq.toml, as `migrations = \"path\"`";

pub(crate) fn expand(SchemaCall { krate, schema }: &SchemaCall) -> syn::Result<TokenStream> {
    let project = schema::load(schema.as_ref(), Span::call_site())?;
    let Some((folder, migrations)) = project.migrations() else {
        return Err(syn::Error::new(
            schema.as_ref().map_or_else(Span::call_site, LitStr::span),
            "this schema has no folder of migrations; create `migrations/0001_name.sql` beside \
             Cargo.toml, or set `migrations = \"path\"` in resq.toml",
        ));
    };
    // The program holds their text, so it must not count on another macro's output being kept.
    let embedded = migrations.iter().map(|m| folder.join(&m.file_name));
    let tracking = (project.take_untracked_files().into_iter().chain(embedded))
        .map(|path| schema::track(&path));
    let files = migrations.iter().map(|migration| {
        let (name, sql) = (&migration.file_name, &migration.sql);
        quote!((#name, #sql))
    });
    let folder = folder.to_string_lossy();
    let warnings = warning::emit(&project.take_warnings(), Span::call_site());
    let encodings = crate::encodings::of_project(krate, &project);
    let with_foreign_keys = (migrations.iter().filter(|m| m.with_foreign_keys)).map(|m| m.version);
    let without_transaction =
        (migrations.iter().filter(|m| m.without_transaction)).map(|m| m.version);
    // By `cfg`, so that a release binary does not hold the path.
    Ok(quote!({
        #(#tracking)*
        #warnings
        #[cfg(debug_assertions)]
        const FOLDER: ::core::option::Option<&str> = ::core::option::Option::Some(#folder);
        #[cfg(not(debug_assertions))]
        const FOLDER: ::core::option::Option<&str> = ::core::option::Option::None;
        #krate::__private::with_modes(
            #krate::__private::with_encodings(#krate::__private::migrations(&[#(#files),*], FOLDER), #encodings),
            &[#(#with_foreign_keys),*],
            &[#(#without_transaction),*],
        )
    }))
}
