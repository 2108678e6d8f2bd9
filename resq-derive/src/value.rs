//! `#[derive(Value)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use resq_analysis::one_of;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Ident, Result, Type, parse_quote};

use crate::attributes::Options;
use crate::header::Header;

/// A type is stored by turning it into another, `via`, and back.
struct Conversion {
    via: Type,
    /// The type that `encode` gives, if it is not `via`.
    encoded: Option<Type>,
    /// An expression over `self` that gives its `Logical`.
    encode: TokenStream,
    /// An expression over the cell, `value`, and its `column`.
    decode: TokenStream,
}

pub(crate) fn derive(input: &DeriveInput, resq: &TokenStream) -> Result<TokenStream> {
    let allowed: &[_] = match input.data {
        Data::Enum(_) => &["rename_all", "text", "integer", "try_from"],
        _ => &["try_from"],
    };
    let options = Options::parse(&input.attrs, allowed)?;
    options.exclude("try_from", &["rename_all", "text", "integer"])?;
    options.exclude("text", &["integer"])?;
    let conversion = match (&options.try_from, &input.data) {
        (Some(via), _) => try_from(via, resq),
        (None, Data::Struct(data)) if data.fields.len() == 1 => newtype(&data.fields, resq)?,
        (None, Data::Enum(data)) => enumeration(input, data, &options, resq)?,
        (None, _) => {
            let message = "`Value` needs a struct with one field, or an enum; \
                           for a struct of several columns derive `Row`, and to keep it in one use `Json`";
            return Err(Error::new(input.ident.span(), message));
        }
    };
    Ok(expand(input, &conversion, resq))
}

fn try_from(via: &Type, resq: &TokenStream) -> Conversion {
    let private = quote!(#resq::__private);
    Conversion {
        via: parse_quote!(#private::Converted<Self, #via>),
        encoded: Some(parse_quote!(#private::Converting<'__a, Self, #via>)),
        encode: logical(&quote!(#private::Converting::<Self, #via>::new(self)), resq),
        decode: quote! {
            <#private::Converted<Self, #via> as #resq::Decode>::decode_in(value, column)
                .map(#private::Converted::into_inner)
        },
    }
}

fn logical(value: &TokenStream, resq: &TokenStream) -> TokenStream {
    quote!(#resq::Encode::logical(&#value))
}

fn newtype(fields: &Fields, resq: &TokenStream) -> Result<Conversion> {
    let (field, member) = (fields.iter().zip(fields.members()).next()).expect("there is one field");
    Options::parse(&field.attrs, &[])?;
    Ok(Conversion {
        via: field.ty.clone(),
        encoded: None,
        encode: logical(&quote!(self.#member), resq),
        decode: quote!(#resq::Decode::decode_in(value, column).map(|inner| Self { #member: inner })),
    })
}

fn enumeration(
    input: &DeriveInput,
    data: &DataEnum,
    options: &Options,
    resq: &TokenStream,
) -> Result<Conversion> {
    if data.variants.is_empty() {
        return Err(Error::new(
            input.ident.span(),
            "an empty enum has no value to store",
        ));
    }
    let has_repr = (input.attrs.iter()).any(|attribute| attribute.path().is_ident("repr"));
    let is_numbered =
        has_repr || (data.variants.iter()).any(|variant| variant.discriminant.is_some());
    let is_integer = options.has("integer") || (is_numbered && !options.has("text"));
    let names = variant_names(data, options, is_integer)?;
    let variants: Vec<&Ident> = data.variants.iter().map(|variant| &variant.ident).collect();
    let (name, known) = (input.ident.to_string(), one_of(&names));
    let unknown =
        quote!(::core::result::Result::Err(#resq::__private::unknown_variant(#name, #known)));
    let ok = quote!(::core::result::Result::Ok);
    let name_of_self = quote!(match self { #(Self::#variants => #names,)* });
    let from_name = quote! {
        match value.as_str()? {
            #(#names => #ok(Self::#variants),)*
            _ => #unknown,
        }
    };
    if !is_integer {
        return Ok(Conversion {
            via: parse_quote!(::std::string::String),
            encoded: None,
            encode: logical(&name_of_self, resq),
            decode: from_name,
        });
    }
    // i128 holds a discriminant of any `repr`, and is range-checked when it is bound.
    let number_of_self = quote!(match self { #(Self::#variants => Self::#variants as i128,)* });
    let from_number = quote! {
        match <i128 as #resq::Decode>::decode(value)? {
            #(stored if stored == Self::#variants as i128 => #ok(Self::#variants),)*
            _ => #unknown,
        }
    };
    let (encode, decode) = if has_repr || options.has("integer") {
        (logical(&number_of_self, resq), from_number)
    } else {
        // Without a `repr`, sqlx ignores discriminants and stores names.
        let private = quote!(#resq::__private);
        let is_by_name = quote! {
            ::core::matches!(value, #resq::ValueRef::Text(_))
                && column.is_some_and(#private::StoredColumn::follows_sqlx)
        };
        (
            quote!(#ok(#private::Logical::Variant(#name_of_self, #number_of_self))),
            quote!(if #is_by_name { #from_name } else { #from_number }),
        )
    };
    Ok(Conversion {
        via: parse_quote!(i128),
        encoded: None,
        encode,
        decode,
    })
}

fn variant_names(data: &DataEnum, container: &Options, is_integer: bool) -> Result<Vec<String>> {
    let needs_text = "names text, but this enum is stored as integers; add `#[resq(text)]` to it";
    if is_integer {
        container.refuse("rename_all", needs_text)?;
    }
    let mut names = Vec::new();
    for variant in &data.variants {
        let options = Options::parse(&variant.attrs, &["rename"])?;
        if is_integer {
            options.refuse("rename", needs_text)?;
        }
        if !matches!(variant.fields, Fields::Unit) {
            let message = "a variant with fields is not one value; store the enum as `Json`";
            return Err(Error::new_spanned(&variant.fields, message));
        }
        let name = options.name(&variant.ident, container);
        if names.contains(&name) {
            let message = format!("an earlier variant is stored as `{name}` too");
            return Err(Error::new(variant.ident.span(), message));
        }
        names.push(name);
    }
    Ok(names)
}

/// `Encode` and `Decode` each hold only if the inner type has them. The `for<'__a>` is what lets a
/// bound without parameters be false.
fn expand(input: &DeriveInput, conversion: &Conversion, resq: &TokenStream) -> TokenStream {
    let Conversion {
        via,
        encoded,
        encode,
        decode,
    } = conversion;
    let encoded = encoded.as_ref().unwrap_or(via);
    let Header {
        parameters,
        this,
        bounds,
    } = Header::new(input);
    let is_stored = quote_spanned!(via.span()=> #via: #resq::SqlType<Stored = __Stored>);
    let result = quote!(::core::result::Result);
    let check = quote!(#resq::__private::check);
    let is_json = quote!(#check::Is<#check::AnyJson, i32>);
    quote! {
        #[automatically_derived]
        impl<#parameters __Stored: #resq::__private::Storage> #resq::SqlType for #this
        where #bounds #is_stored
        {
            type Stored = __Stored;
        }

        impl<#parameters> #resq::__private::Child for #this where #bounds {}

        impl<#parameters> #is_json for #this where #bounds for<'__a> #via: #is_json {}

        #[automatically_derived]
        impl<#parameters> #resq::Encode for #this
        where #bounds for<'__a> #encoded: #resq::Encode
        {
            #[inline]
            fn encode(&self) -> #result<#resq::Value, #resq::BoxError> {
                #resq::__private::encode_by_default(self)
            }

            #[inline]
            fn logical(&self) -> #result<#resq::__private::Logical, #resq::BoxError> {
                #encode
            }
        }

        #[automatically_derived]
        impl<#parameters> #resq::Decode for #this
        where #bounds for<'__a> #via: #resq::Decode
        {
            #[inline]
            fn decode(value: #resq::ValueRef<'_>) -> #result<Self, #resq::BoxError> {
                <Self as #resq::Decode>::decode_in(value, ::core::option::Option::None)
            }

            #[inline]
            fn decode_in(
                value: #resq::ValueRef<'_>,
                column: ::core::option::Option<&#resq::__private::StoredColumn>,
            ) -> #result<Self, #resq::BoxError> {
                let _ = column;
                #decode
            }
        }
    }
}
