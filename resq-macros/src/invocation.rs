//! Parses the calls of the macros.

use std::ops::Range;
use std::path::PathBuf;

use proc_macro2::{TokenStream, TokenTree};
use resq_analysis::Expansion;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Expr, Ident, LitStr, Token, Type};

use crate::schema::crate_root;

const EXPECTED_SQL: &str = "expected the SQL, as a string literal or as `file = \"path.sql\"`; \
                            for SQL that is known only at run time, use `resq::sql`";

/// `$crate, [schema = "name",] [Type,] ("sql" | file = "path") [, [name =] value]*`
pub(crate) struct Invocation {
    pub(crate) krate: TokenStream,
    pub(crate) schema: Option<LitStr>,
    pub(crate) row_type: Option<Type>,
    pub(crate) sql: Sql,
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) struct Sql {
    pub(crate) expansion: Expansion,
    /// The text or the file's name. Variables are captured from where this was written.
    pub(crate) literal: LitStr,
    pub(crate) file: Option<PathBuf>,
}

pub(crate) struct Argument {
    pub(crate) name: Option<Ident>,
    pub(crate) value: Expr,
}

/// `$crate, [schema = "name"]`, for the macros that take nothing else.
pub(crate) struct SchemaCall {
    pub(crate) krate: TokenStream,
    pub(crate) schema: Option<LitStr>,
}

impl SchemaCall {
    /// `usage` is the error for anything more.
    pub(crate) fn parse(input: proc_macro::TokenStream, usage: &str) -> syn::Result<Self> {
        let parser = |input: ParseStream<'_>| {
            let (krate, schema) = (parse_crate(input)?, parse_option(input, "schema")?);
            if !input.is_empty() {
                return Err(input.error(usage));
            }
            Ok(Self { krate, schema })
        };
        parser.parse(input)
    }
}

impl Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let krate = parse_crate(input)?;
        let schema = parse_option(input, "schema")?;
        let row_type = parse_row_type(input)?;
        let sql = input.parse()?;
        let arguments = input.parse_terminated(Argument::parse, Token![,])?;
        Ok(Self {
            krate,
            schema,
            row_type,
            sql,
            arguments: arguments.into_iter().collect(),
        })
    }
}

impl Parse for Sql {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if let Some(literal) = parse_option(input, "file")? {
            return Self::read(literal);
        }
        if !input.peek(LitStr) {
            return Err(input.error(EXPECTED_SQL));
        }
        let literal: LitStr = input.parse()?;
        parse_separator(input)?;
        Ok(Self {
            expansion: Expansion::new(literal.value()),
            literal,
            file: None,
        })
    }
}

impl Sql {
    /// The statement, with its fragments once they have been expanded.
    pub(crate) fn text(&self) -> &str {
        self.expansion.text()
    }

    /// The line where `range` of the text starts, with a caret.
    pub(crate) fn excerpt(&self, range: &Range<usize>) -> String {
        self.expansion.excerpt(range, self.file_name().as_deref())
    }

    /// The file that it is from, as the call spells it.
    pub(crate) fn file_name(&self) -> Option<String> {
        self.file.as_ref().map(|_| self.literal.value())
    }

    fn read(literal: LitStr) -> syn::Result<Self> {
        let name = literal.value();
        let path = crate_root()?.join(&name);
        let text = resq_base::migrate::read_file(&path).map_err(|error| {
            let message = match path.is_file() {
                true => error.to_string(),
                false => {
                    format!("there is no file `{name}`; its path starts at the crate's Cargo.toml")
                }
            };
            syn::Error::new(literal.span(), message)
        })?;
        Ok(Self {
            // As rustc treats a source file.
            expansion: Expansion::new(text.replace("\r\n", "\n")),
            literal,
            file: Some(path),
        })
    }
}

impl Parse for Argument {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name = parse_name(input)?;
        let value = input.parse()?;
        Ok(Self { name, value })
    }
}

/// The `$crate,` that the facade passes.
pub(crate) fn parse_crate(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let krate: TokenTree = input.parse()?;
    input.parse::<Token![,]>()?;
    Ok(krate.into())
}

/// `key = "value",` if that comes next.
pub(crate) fn parse_option(input: ParseStream<'_>, key: &str) -> syn::Result<Option<LitStr>> {
    if parse_name(&input.fork())?.is_none_or(|name| name != key) {
        return Ok(None);
    }
    parse_name(input)?;
    let value = input.parse()?;
    parse_separator(input)?;
    Ok(Some(value))
}

/// `name =` if that comes next. The name may be a keyword, as that of a column often is.
fn parse_name(input: ParseStream<'_>) -> syn::Result<Option<Ident>> {
    if !input.peek(Ident::peek_any) || !input.peek2(Token![=]) || input.peek2(Token![==]) {
        return Ok(None);
    }
    let name = Ident::parse_any(input)?;
    input.parse::<Token![=]>()?;
    Ok(Some(name.unraw()))
}

fn parse_row_type(input: ParseStream<'_>) -> syn::Result<Option<Type>> {
    let is_sql_next = |input: ParseStream<'_>| {
        input.peek(LitStr) || matches!(parse_name(&input.fork()), Ok(Some(name)) if name == "file")
    };
    if is_sql_next(input) {
        return Ok(None);
    }
    // A variable or a `format!` in place of the SQL reads as a type with no SQL after it.
    let not_sql = input.error(EXPECTED_SQL);
    match input.parse() {
        Ok(ty) if input.parse::<Token![,]>().is_ok() => Ok(Some(ty)),
        _ => Err(not_sql),
    }
}

fn parse_separator(input: ParseStream<'_>) -> syn::Result<()> {
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(())
}
