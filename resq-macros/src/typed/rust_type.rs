//! The Rust type of a column or a placeholder.

use proc_macro2::Span;
use quote::ToTokens;
use resq_analysis::{SqlType, Type};
use resq_base::encoding::ValueKind;

/// An inferred type with its mapping or override applied.
pub(super) struct RustType {
    pub(super) base: SqlType,
    /// What stands in place of `base`. It is never one of the types that `base` can be.
    pub(super) mapped: Option<syn::Type>,
    pub(super) nullable: bool,
}

impl RustType {
    /// That of a placeholder which takes any value.
    pub(super) const ANY: Self = Self {
        base: SqlType::Dynamic,
        mapped: None,
        nullable: true,
    };

    pub(super) fn new(ty: &Type, written: Option<&syn::Type>, span: Span) -> syn::Result<Self> {
        let inferred = Self {
            base: ty.base,
            mapped: None,
            nullable: ty.nullable,
        };
        match (written, &ty.mapped) {
            (Some(written), _) => Ok(inferred.replaced_by(written)),
            (None, Some(mapped)) => match syn::parse_str(mapped) {
                Ok(mapped) => Ok(inferred.replaced_by(&mapped)),
                Err(_) => {
                    let message = format!("`{mapped}` in resq.toml is not a Rust type");
                    Err(syn::Error::new(span, message))
                }
            },
            (None, None) => Ok(inferred),
        }
    }

    fn replaced_by(mut self, ty: &syn::Type) -> Self {
        if let Some(inner) = argument_of("Option", ty) {
            self.nullable = true;
            return self.replaced_by(inner);
        }
        let written = ty.to_token_stream().to_string().replace(' ', "");
        match written.trim_start_matches("::") {
            "i64" => self.base = SqlType::Integer,
            "f64" => self.base = SqlType::Real,
            "String" | "std::string::String" => self.base = SqlType::Text,
            "Vec<u8>" | "std::vec::Vec<u8>" => self.base = SqlType::Blob,
            "bool" => self.base = SqlType::Boolean,
            // `AS "n: _"` leaves the type to the field that reads it.
            "_" | "resq::Value" => self.base = SqlType::Dynamic,
            _ => self.mapped = Some(ty.clone()),
        }
        self
    }

    /// The type of `base`.
    pub(super) fn base_path(&self) -> &'static str {
        match self.base {
            SqlType::Integer => "i64",
            SqlType::Real => "f64",
            SqlType::Text => "::std::string::String",
            SqlType::Blob => "::std::vec::Vec<u8>",
            SqlType::Boolean => "bool",
            SqlType::Dynamic => "__resq::Value",
        }
    }

    /// The type that a placeholder's checks see.
    pub(super) fn marker(&self) -> String {
        let base = self.base_path();
        self.optional(match &self.mapped {
            Some(mapped) => format!("__resq::Mapped<{}, {base}>", mapped.to_token_stream()),
            None => base.to_owned(),
        })
    }

    /// As an error spells it.
    pub(super) fn shown(&self) -> String {
        let plain = match (&self.mapped, self.base) {
            (Some(mapped), _) => mapped.to_token_stream().to_string().replace(' ', ""),
            (None, SqlType::Text) => "String".into(),
            (None, SqlType::Blob) => "Vec<u8>".into(),
            (None, SqlType::Dynamic) => "Value".into(),
            (None, _) => self.base_path().into(),
        };
        if self.nullable {
            format!("Option<{plain}>")
        } else {
            plain
        }
    }

    /// `plain`, in an `Option` if this type is nullable.
    pub(super) fn optional(&self, plain: String) -> String {
        if self.nullable {
            format!("::core::option::Option<{plain}>")
        } else {
            plain
        }
    }
}

/// The `T` of a type that is written `wrapper<T>`.
pub(super) fn argument_of<'a>(wrapper: &str, ty: &'a syn::Type) -> Option<&'a syn::Type> {
    let syn::Type::Path(path) = ty else {
        return None;
    };
    let last = (path.path.segments.last()).filter(|last| last.ident == wrapper)?;
    let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        syn::GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

/// Whether it is written as `Json<T>` or as `serde_json::Value`.
pub(super) fn is_json(ty: &syn::Type) -> bool {
    argument_of("Json", ty).is_some()
        || ValueKind::of_rust_type(&ty.to_token_stream().to_string()) == Some(ValueKind::Json)
}
