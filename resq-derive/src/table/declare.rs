//! `#[table("name")]`, which gives a struct a field for each column.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use resq_analysis::{Column, SqlType, Table, did_you_mean};
use resq_base::{field_key, field_name};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Field, Fields, Ident, ItemStruct, LitStr, Result, Token, Type, parse_quote};

use super::mapping::find_table;
use crate::attributes::Options;
use crate::row::{FIELD_OPTIONS, STRUCT_OPTIONS, option_argument};
use crate::table_options::derives;

/// `"name" [, option]*`, where an option is `omit(..)` or one that the derive takes.
pub(crate) struct Arguments {
    table: LitStr,
    omitted: Vec<Ident>,
    for_derive: Vec<TokenStream>,
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if !input.peek(LitStr) {
            return Err(input.error("expected the table's name, as in `#[resq::table(\"users\")]`"));
        }
        let (table, mut omitted, mut for_derive) = (input.parse()?, Vec::new(), Vec::new());
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input
                .fork()
                .parse::<Ident>()
                .is_ok_and(|name| name == "omit")
            {
                input.parse::<Ident>()?;
                let names;
                syn::parenthesized!(names in input);
                omitted.extend(names.parse_terminated(Ident::parse_any, Token![,])?);
            } else if !input.is_empty() {
                let mut option = TokenStream::new();
                while !input.is_empty() && !input.peek(Token![,]) {
                    option.extend([input.parse::<TokenTree>()?]);
                }
                for_derive.push(option);
            }
        }
        Ok(Self {
            table,
            omitted,
            for_derive,
        })
    }
}

pub(crate) fn expand(
    arguments: &Arguments,
    mut item: ItemStruct,
    resq: &TokenStream,
) -> Result<TokenStream> {
    let Arguments {
        table,
        omitted,
        for_derive,
    } = arguments;
    item.attrs
        .push(parse_quote!(#[resq(table = #table #(, #for_derive)*)]));
    if !derives(&item.attrs, "Row") {
        item.attrs.insert(0, parse_quote!(#[derive(#resq::Row)]));
    }
    let options = Options::parse(&item.attrs, STRUCT_OPTIONS)?;
    let project = super::load_project(&options, table)?;
    let table = find_table(table, project.schema())?;
    omitted
        .iter()
        .try_for_each(|name| check_omitted(name, table))?;

    let mut written = written_fields(&item, &options)?;
    let mut fields = Vec::new();
    for (index, column) in table.columns.iter().enumerate() {
        let key = field_key(&column.name);
        let is_filled_in =
            table.rowid_alias == Some(index) || column.default.is_some() || column.generated;
        let is_left_out = column.hidden
            || options.returns.is_some() && is_filled_in
            || omitted
                .iter()
                .any(|name| field_key(&name.unraw().to_string()) == key);
        if let Some(position) = written.iter().position(|(other, _)| *other == key) {
            fields.push(written.remove(position).1);
        } else if !is_left_out {
            let is_optional = column.ty.nullable && !table.primary_key.contains(&index);
            fields.push(generated_field(&item, column, is_optional, resq)?);
        }
    }
    fields.extend(written.into_iter().map(|(_, field)| field));
    item.fields = Fields::Named(parse_quote!({ #(#fields,)* }));
    item.semi_token = None;
    Ok(quote!(#item))
}

fn check_omitted(name: &Ident, table: &Table) -> Result<()> {
    let wanted = name.unraw().to_string();
    let names: Vec<_> = table.columns.iter().map(|c| field_name(&c.name)).collect();
    if names.contains(&field_name(&wanted)) {
        return Ok(());
    }
    let way_out = did_you_mean(&wanted, &names).unwrap_or_else(|| "remove it".to_owned());
    let message = format!("`{}` has no column `{wanted}`; {way_out}", table.name);
    Err(Error::new(name.span(), message))
}

/// The fields that the program wrote itself, each with the key of its column's name.
fn written_fields(item: &ItemStruct, container: &Options) -> Result<Vec<(u64, Field)>> {
    let with_key = |field: &Field| {
        let Some(ident) = &field.ident else {
            let message = "write `struct Name;`, or name the fields that you declare yourself";
            return Err(Error::new_spanned(field, message));
        };
        let column = Options::parse(&field.attrs, FIELD_OPTIONS)?.name(ident, container);
        Ok((field_key(&column), field.clone()))
    };
    item.fields.iter().map(with_key).collect()
}

fn generated_field(
    item: &ItemStruct,
    column: &Column,
    is_optional: bool,
    resq: &TokenStream,
) -> Result<Field> {
    let error = |message| Error::new(item.ident.span(), message);
    let (name, sql_name) = (field_name(&column.name), &column.name);
    let ident = (syn::parse_str::<Ident>(&name))
        .or_else(|_| syn::parse_str(&format!("r#{name}")))
        .map_err(|_| {
            error(format!(
                "the column `{sql_name}` makes no Rust name; declare its field yourself, with \
                 `#[resq(rename = {sql_name:?})]`"
            ))
        })?;
    let mut ty: Type = match (&column.ty.mapped, column.ty.base) {
        (Some(mapped), _) => (LitStr::new(mapped, Span::call_site()).parse())
            .map_err(|_| error(format!("`{mapped}` in resq.toml is not a Rust type")))?,
        (None, SqlType::Integer) => parse_quote!(i64),
        (None, SqlType::Real) => parse_quote!(f64),
        (None, SqlType::Text) => parse_quote!(::std::string::String),
        (None, SqlType::Blob) => parse_quote!(::std::vec::Vec<u8>),
        (None, SqlType::Boolean) => parse_quote!(bool),
        (None, SqlType::Dynamic) => parse_quote!(#resq::Value),
    };
    if is_optional && option_argument(&ty).is_none() {
        ty = parse_quote!(::core::option::Option<#ty>);
    }
    let (doc, visibility) = (format!(" The column `{sql_name}`."), &item.vis);
    Ok(parse_quote!(#[doc = #doc] #visibility #ident: #ty))
}

/// The error, and the struct as it was written, so that its uses are not errors too.
pub(crate) fn fallback(mut item: ItemStruct, error: &Error) -> TokenStream {
    let is_foreign = |attribute: &syn::Attribute| !attribute.path().is_ident("resq");
    item.attrs.retain(is_foreign);
    for field in &mut item.fields {
        field.attrs.retain(is_foreign);
    }
    let error = error.to_compile_error();
    quote!(#error #item)
}
