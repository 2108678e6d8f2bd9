//! Parses `#[resq(...)]`.

use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase,
    ToUpperCamelCase,
};
use proc_macro2::Span;
use quote::ToTokens;
use resq_analysis::one_of;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::spanned::Spanned;
use syn::{Attribute, Error, ExprPath, Ident, LitStr, Result, Token, Type};

use crate::table_options::{Patch, field_list};

type Case = fn(&str) -> String;

const CASES: [(&str, Case); 8] = [
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("PascalCase", str::to_upper_camel_case),
    ("camelCase", str::to_lower_camel_case),
    ("snake_case", str::to_snake_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("kebab-case", str::to_kebab_case),
    ("SCREAMING-KEBAB-CASE", str::to_shouty_kebab_case),
];

/// Every option, of which each place allows some.
#[derive(Default)]
pub(crate) struct Options {
    pub(crate) table: Option<LitStr>,
    pub(crate) schema: Option<LitStr>,
    pub(crate) returns: Option<Type>,
    /// The fields of each `unique(..)`.
    pub(crate) unique: Vec<Vec<Ident>>,
    pub(crate) version: Option<Ident>,
    pub(crate) patch: Option<Patch>,
    pub(crate) rename: Option<LitStr>,
    pub(crate) rename_all: Option<Case>,
    pub(crate) try_from: Option<Type>,
    /// The function of `default = "path"`.
    pub(crate) default: Option<ExprPath>,
    /// Each option that was written, those with no value included.
    written: Vec<(&'static str, Span)>,
}

impl Options {
    pub(crate) fn parse(attributes: &[Attribute], allowed: &[&'static str]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in (attributes.iter()).filter(|attribute| attribute.path().is_ident("resq")) {
            attribute.parse_nested_meta(|meta| options.add(&meta, allowed))?;
        }
        Ok(options)
    }

    pub(crate) fn has(&self, option: &str) -> bool {
        self.span(option).is_some()
    }

    /// Refuses `option` if it was written.
    pub(crate) fn refuse(&self, option: &str, reason: &str) -> Result<()> {
        match self.span(option) {
            Some(span) => Err(Error::new(span, format!("`{option}` {reason}"))),
            None => Ok(()),
        }
    }

    /// Refuses any of `others` beside `option`.
    pub(crate) fn exclude(&self, option: &str, others: &[&str]) -> Result<()> {
        let reason = format!("cannot be combined with `{option}`");
        (others.iter().filter(|_| self.has(option)))
            .try_for_each(|other| self.refuse(other, &reason))
    }

    /// The SQL name of a field or a variant that has these options, inside `container`.
    pub(crate) fn name(&self, ident: &Ident, container: &Self) -> String {
        let name = ident.unraw().to_string();
        match (&self.rename, container.rename_all) {
            (Some(rename), _) => rename.value(),
            (None, Some(case)) => case(&name),
            (None, None) => name,
        }
    }

    fn span(&self, option: &str) -> Option<Span> {
        let found = self.written.iter().find(|(name, _)| *name == option);
        found.map(|&(_, span)| span)
    }

    fn add(&mut self, meta: &ParseNestedMeta, allowed: &[&'static str]) -> Result<()> {
        let Some(&name) = allowed.iter().find(|name| meta.path.is_ident(name)) else {
            let found = meta.path.to_token_stream();
            return Err(meta.error(match allowed {
                [] => format!("`{found}` is not an option here, and nor is any other"),
                _ => format!(
                    "`{found}` is not an option here; expected {}",
                    one_of(allowed)
                ),
            }));
        };
        if self.has(name) && name != "unique" {
            return Err(meta.error(format!("`{name}` is given twice")));
        }
        self.written.push((name, meta.path.span()));
        match name {
            "table" => self.table = Some(meta.value()?.parse()?),
            "schema" => self.schema = Some(meta.value()?.parse()?),
            "rename" => self.rename = Some(meta.value()?.parse()?),
            "rename_all" => self.rename_all = Some(case(&meta.value()?.parse()?)?),
            "returns" => self.returns = Some(code(meta)?),
            "unique" => self.unique.push(field_list(meta)?),
            "version" => self.version = Some(code(meta)?),
            "patch" => self.patch = Some(code(meta)?),
            "try_from" => self.try_from = Some(code(meta)?),
            "default" if meta.input.peek(Token![=]) => self.default = Some(code(meta)?),
            _ if meta.input.peek(Token![=]) => {
                return Err(meta.error(format!("`{name}` takes no value")));
            }
            _ => {}
        }
        Ok(())
    }
}

/// A type or a path, in quotes or not.
fn code<T: Parse>(meta: &ParseNestedMeta) -> Result<T> {
    let value = meta.value()?;
    if value.peek(LitStr) {
        value.parse::<LitStr>()?.parse()
    } else {
        value.parse()
    }
}

fn case(name: &LitStr) -> Result<Case> {
    let found = CASES.iter().find(|(known, _)| *known == name.value());
    found.map(|&(_, case)| case).ok_or_else(|| {
        let known = one_of(&CASES.map(|(known, _)| known));
        Error::new(name.span(), format!("unknown case; expected {known}"))
    })
}
