//! Expands `schema!`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use resq_base::check::ColumnType;
use resq_base::objects::Object;
use syn::LitStr;
use syn::parse::{Parse, ParseStream};

use crate::invocation::{parse_crate, parse_option};
use crate::schema;

/// `$crate, [schema = "name"]`
pub(crate) struct Call {
    krate: TokenStream,
    schema: Option<LitStr>,
}

impl Parse for Call {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (krate, schema) = (parse_crate(input)?, parse_option(input, "schema")?);
        if !input.is_empty() {
            return Err(input.error("`schema!` takes nothing, or `schema = \"name\"`"));
        }
        Ok(Self { krate, schema })
    }
}

pub(crate) fn expand(Call { krate, schema }: &Call) -> syn::Result<TokenStream> {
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
