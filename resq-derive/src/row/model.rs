//! A struct and its attributes, validated.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use resq_base::field_key;
use syn::spanned::Spanned;
use syn::{
    Data, DataStruct, DeriveInput, Error, Fields, GenericArgument, Ident, PathArguments, Result,
    Type,
};

use crate::attributes::Options;

pub(crate) const STRUCT_OPTIONS: &[&str] = &[
    "table",
    "schema",
    "returns",
    "unique",
    "version",
    "patch",
    "rename_all",
];
pub(crate) const FIELD_OPTIONS: &[&str] =
    &["rename", "flatten", "skip", "default", "json", "try_from"];

pub(crate) struct Model<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) options: Options,
    pub(crate) fields: Vec<Field<'a>>,
}

pub(crate) struct Field<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) ty: &'a Type,
    pub(crate) visibility: &'a syn::Visibility,
    /// The name that it looks for, which matches whatever has the same snake_case.
    pub(crate) column: String,
    pub(crate) role: Role,
    pub(crate) options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A column or a nested row, as its type decides.
    Plain,
    Defaulted,
    Flattened,
    Skipped,
}

impl<'a> Model<'a> {
    pub(crate) fn new(input: &'a DeriveInput) -> Result<Self> {
        let Data::Struct(DataStruct {
            fields: Fields::Named(fields),
            ..
        }) = &input.data
        else {
            let message = "`Row` needs a struct with named fields; \
                           for a newtype or an enum that is one column, derive `Value`";
            return Err(Error::new(input.ident.span(), message));
        };
        let options = Options::parse(&input.attrs, STRUCT_OPTIONS)?;
        if !options.has("table") {
            for option in ["schema", "returns", "unique", "version", "patch"] {
                options.refuse(option, "needs `table = \"...\"` beside it")?;
            }
        }
        let fields = (fields.named.iter().map(|field| Field::new(field, &options)))
            .collect::<Result<_>>()?;
        Ok(Self {
            input,
            options,
            fields,
        })
    }

    /// The fields that are read from the result.
    pub(crate) fn read_fields(&self) -> impl Iterator<Item = &Field<'a>> {
        (self.fields.iter()).filter(|field| field.role != Role::Skipped)
    }
}

impl<'a> Field<'a> {
    fn new(field: &'a syn::Field, container: &Options) -> Result<Self> {
        let ident = field.ident.as_ref().expect("the fields are named");
        let options = Options::parse(&field.attrs, FIELD_OPTIONS)?;
        options.exclude("skip", &["rename", "flatten", "json", "try_from"])?;
        options.exclude("flatten", &["rename", "default", "json", "try_from"])?;
        options.exclude("json", &["try_from"])?;
        if option_argument(&field.ty).is_some() {
            let reason = "cannot tell when an `Option` is `None`; without it, \
                          the field holds the next table of a join";
            options.refuse("flatten", reason)?;
        }
        if let Some(via) = options
            .try_from
            .as_ref()
            .filter(|via| option_argument(via).is_some())
        {
            let message = "name the type inside the `Option`; a field that is an `Option` takes NULL as `None`";
            return Err(Error::new_spanned(via, message));
        }
        let roles = [
            ("skip", Role::Skipped),
            ("flatten", Role::Flattened),
            ("default", Role::Defaulted),
        ];
        let role = roles.into_iter().find(|(option, _)| options.has(option));
        Ok(Self {
            ident,
            ty: &field.ty,
            visibility: &field.vis,
            column: options.name(ident, container),
            role: role.map_or(Role::Plain, |(_, role)| role),
            options,
        })
    }

    pub(crate) fn key(&self) -> u64 {
        field_key(&self.column)
    }

    /// Its type without an `Option`.
    pub(crate) fn plain_type(&self) -> &'a Type {
        option_argument(self.ty).unwrap_or(self.ty)
    }

    pub(crate) fn is_option(&self) -> bool {
        option_argument(self.ty).is_some()
    }

    /// Whether it is stored as another type.
    pub(crate) fn is_converted(&self) -> bool {
        self.options.has("json") || self.options.has("try_from")
    }

    /// The type that is read from the result.
    pub(super) fn read_type(&self, resq: &TokenStream) -> TokenStream {
        let (inner, span) = (self.plain_type(), self.ty.span());
        let wrapper = match &self.options.try_from {
            Some(via) => quote_spanned!(span=> #resq::__private::Converted<#inner, #via>),
            None if self.options.has("json") => quote_spanned!(span=> #resq::Json<#inner>),
            None => return self.ty.to_token_stream(),
        };
        self.optional(wrapper)
    }

    /// The type that is checked against the column.
    pub(super) fn checked_type(&self, resq: &TokenStream) -> TokenStream {
        match &self.options.try_from {
            Some(via) => self.optional(via.to_token_stream()),
            None => self.read_type(resq),
        }
    }

    /// The function from `read_type` to the field's own type, if they differ.
    pub(super) fn unwrapper(&self, resq: &TokenStream) -> Option<TokenStream> {
        let into_inner = match &self.options.try_from {
            Some(_) => quote!(#resq::__private::Converted::into_inner),
            None if self.options.has("json") => quote!(#resq::Json::into_inner),
            None => return None,
        };
        Some(if self.is_option() {
            quote!(|read| ::core::option::Option::map(read, #into_inner))
        } else {
            into_inner
        })
    }

    /// What to bind for `reference`, which points to a `plain_type`.
    pub(crate) fn encoded(&self, reference: &TokenStream, resq: &TokenStream) -> TokenStream {
        match &self.options.try_from {
            Some(via) => quote!(#resq::__private::Converting::<_, #via>::new(#reference)),
            None if self.options.has("json") => quote!(#resq::Json(#reference)),
            None => reference.clone(),
        }
    }

    pub(super) fn default_function(&self) -> TokenStream {
        match &self.options.default {
            Some(function) => function.to_token_stream(),
            None => quote_spanned!(self.ty.span()=> ::core::default::Default::default),
        }
    }

    fn optional(&self, plain: TokenStream) -> TokenStream {
        if self.is_option() {
            quote_spanned!(self.ty.span()=> ::core::option::Option<#plain>)
        } else {
            plain
        }
    }
}

/// Whether `ty` is a path that ends in `name`, such as `Vec<u8>` with no spaces.
pub(crate) fn last_segment_is(ty: &Type, name: &str) -> bool {
    last_segment(ty).is_some_and(|last| last.to_token_stream().to_string().replace(' ', "") == name)
}

fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

pub(crate) fn option_argument(ty: &Type) -> Option<&Type> {
    let last = last_segment(ty).filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
