//! The struct that `query!` makes when it is given no row type.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};

use super::column::Column;
use super::{can_be_raw_identifier, lex};

/// The longest tuple that is `Cells`.
const LONGEST_TUPLE: usize = 16;

/// The structs with their impls, and the `ReadRows` of the outermost.
pub(super) fn expand(columns: &[Column], span: Span) -> syn::Result<(TokenStream, TokenStream)> {
    let (items, row) = if columns.is_empty() {
        (TokenStream::new(), quote!(()))
    } else {
        let mut structs = Vec::new();
        let row = declare(columns, span, &mut structs)?;
        (lex(&structs.concat()), row)
    };
    Ok((items, quote!(__resq::read_generated::<#row>)))
}

/// Adds the struct for `columns`, and those for their children, to `structs`. Returns its type.
///
/// Each mapped type and each child is a parameter of the struct, so that an impl is left out, and
/// is no error, where that type lacks the trait.
fn declare(columns: &[Column], span: Span, structs: &mut Vec<String>) -> syn::Result<TokenStream> {
    let number = structs.len();
    structs.push(String::new());
    let mut arguments = Vec::new();
    let (mut declared, mut moved) = (String::new(), String::new());
    let (mut cells, mut lent) = (Vec::new(), Vec::new());
    let fields = field_names(columns, span)?;
    for (index, (column, field)) in columns.iter().zip(&fields).enumerate() {
        let parameter = format!("T{}", arguments.len());
        let mut place = place(index, columns.len());
        let ty = if let Some(children) = &column.children {
            arguments.push(declare(children, span, structs)?);
            cells.push(format!("__resq::GeneratedChildren<{parameter}>"));
            place += " .0";
            format!("::std::vec::Vec<{parameter}>")
        } else {
            arguments.extend(column.ty.mapped.as_ref().map(ToTokens::to_token_stream));
            let plain = match column.ty.mapped {
                Some(_) => &parameter,
                None => column.ty.base_path(),
            };
            let ty = column.ty.optional(plain.to_owned());
            if column.ty.mapped.is_some() {
                cells.push(format!("__resq::GeneratedValue<{ty}>"));
                place += " .0";
            } else {
                cells.push(ty.clone());
            }
            ty
        };
        declared += &format!("pub {field}: {ty},");
        moved += &format!("{field}: __cells{place},");
        lent.push(format!("({:?}, &self.{field})", column.field));
    }
    let (cells, lent) = (tuples(cells), tuples(lent));
    let name = match number {
        0 => "QueryRow".to_owned(),
        _ => format!("QueryChild{number}"),
    };
    let parameters = |bound: &str| -> String {
        let one = |number| format!("T{number}{bound},");
        (0..arguments.len()).map(one).collect()
    };
    let this = format!("{name}<{}>", parameters(""));
    let implement = |path: &str, method: &str| {
        let bounded = parameters(&format!(": {path}"));
        format!("impl<{bounded}> {path} for {this} {{ {method} }}")
    };
    structs[number] = [
        format!(
            "struct {this} {{ {declared} }}
            impl<{}> __resq::Generated for {this} {{
                type Cells = {cells};
                fn new(__cells: Self::Cells) -> Self {{ Self {{ {moved} }} }}
                fn fields(&self) -> __resq::Fields<'_, Self> {{ {lent} }}
            }}",
            parameters("")
        ),
        implement(
            "::core::fmt::Debug",
            &format!(
                "fn fmt(&self, __to: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{
                    __resq::debug({name:?}, self, __to)
                }}"
            ),
        ),
        implement(
            "::core::clone::Clone",
            "fn clone(&self) -> Self { __resq::clone(self) }",
        ),
        implement(
            "::core::cmp::PartialEq",
            "fn eq(&self, __other: &Self) -> ::core::primitive::bool { __resq::eq(self, __other) }",
        ),
        implement(
            "__resq::Serialize",
            "fn serialize<S: __resq::Serializer>(&self, __to: S) -> __resq::Serialized<S> {
                __resq::serialize(self, __to)
            }",
        ),
    ]
    .concat();
    let name = lex(&name);
    Ok(quote!(#name<#(#arguments),*>))
}

/// One tuple of `leaves`, or tuples of tuples if they are too many.
fn tuples(leaves: Vec<String>) -> String {
    let tuple = |elements: &[String]| format!("({},)", elements.join(","));
    match leaves.len() {
        ..=LONGEST_TUPLE => tuple(&leaves),
        _ => tuples(leaves.chunks(LONGEST_TUPLE).map(tuple).collect()),
    }
}

/// The fields that lead to a leaf of [`tuples`], such as ` .1 .15`.
fn place(index: usize, count: usize) -> String {
    let outer = match count {
        ..=LONGEST_TUPLE => String::new(),
        _ => place(index / LONGEST_TUPLE, count.div_ceil(LONGEST_TUPLE)),
    };
    format!("{outer} .{}", index % LONGEST_TUPLE)
}

fn field_names(columns: &[Column], span: Span) -> syn::Result<Vec<String>> {
    let field = |(index, column): (usize, &Column)| {
        let Column { name, field, .. } = column;
        let ident = identifier(field).ok_or_else(|| {
            let message = format!("column `{name}` cannot be a field; name it with AS");
            syn::Error::new(span, message)
        })?;
        if columns[..index].iter().any(|other| other.field == *field) {
            let message = format!(
                "two columns would be the field `{field}`; rename one with AS, \
                 or read each table into a struct of its own: `query!((A, B), ...)`"
            );
            return Err(syn::Error::new(span, message));
        }
        Ok(ident)
    };
    columns.iter().enumerate().map(field).collect()
}

fn identifier(field: &str) -> Option<String> {
    match field {
        "self" | "super" | "crate" => Some(format!("{field}_")),
        _ => can_be_raw_identifier(field).then(|| format!("r#{field}")),
    }
}
