//! Expands `schema!`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use resq_base::check::ColumnType;
use resq_base::objects::Object;

use crate::invocation::SchemaCall;
use crate::schema;

pub(crate) const USAGE: &str = "`schema!` takes nothing, or `schema = \"name\"`";

pub(crate) fn expand(SchemaCall { krate, schema }: &SchemaCall) -> syn::Result<TokenStream> {
    let fail = |message: String| syn::Error::new(Span::call_site(), message);
    let project = schema::load(schema.as_ref(), Span::call_site())?;
    let expected = project
        .expected()
        .map_err(|error| fail(error.to_string()))?;
    let objects = (expected.objects.iter()).map(
        |Object {
             kind,
             name,
             table,
             sql,
         }| quote!([#kind, #name, #table, #sql]),
    );
    let embed = |ty: &ColumnType| {
        let ColumnType {
            table,
            column,
            inferred,
            nullable,
            ..
        } = ty;
        let (mapped, format) = (ty.mapped.as_deref().unwrap_or_default(), ty.format.code());
        let decoder = match mapped {
            "" => quote!(None),
            "_" => quote!(Some(#krate::__private::try_decode::<#krate::Value>)),
            _ => {
                let rust: syn::Type = syn::parse_str(mapped)
                    .map_err(|_| fail(format!("`{mapped}` in resq.toml is not a Rust type")))?;
                quote!(Some(#krate::__private::try_decode::<#rust>))
            }
        };
        Ok(
            quote!(([#table, #column, #inferred, #mapped], #nullable, #format, ::core::option::Option::#decoder)),
        )
    };
    let columns: Vec<_> = expected
        .columns
        .iter()
        .map(embed)
        .collect::<syn::Result<_>>()?;
    let value = quote!(#krate::__private::schema(&[#(#objects),*], &[#(#columns),*]));
    Ok(crate::encodings::tracked(&project, &value))
}
