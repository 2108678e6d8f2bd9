//! Expands `encodings!` and `for_column!`, which bring a schema's encodings to run-time SQL.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use resq_analysis::{Project, did_you_mean};
use resq_base::encoding::{Class, Format};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, LitStr, Token};

use crate::invocation::{SchemaCall, parse_crate, parse_option};
use crate::schema;

pub(crate) const USAGE: &str = "`encodings!` takes nothing, or `schema = \"name\"`";

pub(crate) fn expand(SchemaCall { krate, schema }: &SchemaCall) -> syn::Result<TokenStream> {
    let project = schema::load(schema.as_ref(), Span::call_site())?;
    Ok(tracked(&project, &of_project(krate, &project)))
}

/// A `resq::Encodings`.
pub(crate) fn of_project(krate: &TokenStream, project: &Project) -> TokenStream {
    let shared = project.schema().declarations().encodings.schema;
    // SQLite reports a view's column as that of the table behind it.
    let tables = project
        .schema()
        .tables()
        .filter(|table| table.kind != resq_analysis::TableKind::View);
    let columns = tables.flat_map(|table| {
        let own = (table.columns.iter()).filter(|column| column.format().encoding != shared);
        own.map(|column| {
            let (name, code) = (
                format!("{}.{}", table.name, column.name),
                column.format().code(),
            );
            quote!((#name, #code))
        })
    });
    let shared = Format::of_column(Class::Other, shared).code();
    quote!(#krate::__private::stated_encodings(#shared, &[#(#columns),*]))
}

/// `$crate, [schema = "name",] "table.column", value`
pub(crate) struct ForColumn {
    krate: TokenStream,
    schema: Option<LitStr>,
    column: LitStr,
    value: Expr,
}

impl Parse for ForColumn {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (krate, schema) = (parse_crate(input)?, parse_option(input, "schema")?);
        let column = input.parse()?;
        input.parse::<Token![,]>()?;
        let value = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self {
            krate,
            schema,
            column,
            value,
        })
    }
}

impl ForColumn {
    pub(crate) fn expand(&self) -> syn::Result<TokenStream> {
        let Self { krate, value, .. } = self;
        let project = schema::load(self.schema.as_ref(), Span::call_site())?;
        let wanted = self.column.value();
        let columns: Vec<_> = (project.schema().tables())
            .flat_map(|table| {
                (table.columns.iter())
                    .map(|column| (format!("{}.{}", table.name, column.name), column))
            })
            .collect();
        let Some((_, column)) = columns
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&wanted))
        else {
            let way_out = did_you_mean(&wanted, columns.iter().map(|(name, _)| name))
                .unwrap_or_else(|| {
                    "write `table.column`, with both names as the schema has them".to_owned()
                });
            return Err(Error::new(
                self.column.span(),
                format!("no column `{wanted}`; {way_out}"),
            ));
        };
        let code = column.format().code();
        let constructor = tracked(&project, &quote!(#krate::__private::ForColumn::<_, #code>));
        Ok(quote!((#constructor)(#value)))
    }
}

/// `value`, in a block that has Cargo watch the schema's files.
pub(crate) fn tracked(project: &Project, value: &TokenStream) -> TokenStream {
    let files = project.take_untracked_files();
    let tracking = files.iter().map(|path| schema::track(path));
    quote!({ #(#tracking)* #value })
}
