//! Checks one argument against its placeholder, and encodes it.

use heck::ToUpperCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use resq_analysis::{Mixed, SqlType, Type};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, UnOp};

use super::misfit::{self, Misfit};
use super::rust_type::RustType;
use super::{generated_at, lex};

/// What a placeholder takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    One,
    List,
    /// An `Option` of a value, for a placeholder in braces.
    Optional,
    /// An `Option` of a list.
    OptionalList,
}

impl Shape {
    /// The method of `Arguments` that adds it.
    fn method(self) -> &'static str {
        match self {
            Self::One => "with",
            Self::List => "with_list",
            Self::Optional => "with_optional",
            Self::OptionalList => "with_optional_list",
        }
    }
}

const MIXED: &str = "a point in time or a UUID is written differently for text, numbers and blobs; \
                     give each kind of use a placeholder of its own";
const MIXED_ENCODINGS: &str = "the same goes for columns with different encodings, and for JSON";
const MIXED_FOR_UUIDS: &str = "a UUID is text in JSON and in some columns, and bytes in others; \
                               give each kind of use a placeholder of its own";

/// Where an argument is bound.
pub(crate) struct Placeholder<'a> {
    /// For a list, the type of an element.
    pub(crate) ty: &'a Type,
    pub(crate) shape: Shape,
    /// The values that it refuses because it is used as two kinds of value.
    pub(crate) mixed: Option<Mixed>,
    /// What becomes of an argument of another type.
    pub(crate) misfit: Misfit,
    /// Its text, if it is an operand of arithmetic.
    pub(crate) operand: Option<&'a str>,
    /// Its name, or else `?` and its number.
    pub(crate) name: &'a str,
    /// Its line of SQL, with a caret.
    pub(crate) excerpt: String,
}

/// An expression that borrows `value`, checks it, and gives the arguments `before` with it added.
/// For an optional placeholder, it also gives whether there is a value.
pub(crate) fn argument(before: &TokenStream, value: &Expr, to: &Placeholder) -> TokenStream {
    let span = generated_at(value.span());
    let wanted = match RustType::new(to.ty, None, span) {
        Ok(ty) => ty,
        Err(error) => return error.into_compile_error(),
    };
    let ty = match to.misfit {
        Misfit::Refused => &wanted,
        Misfit::Warned(_) | Misfit::Allowed => &RustType::ANY,
    };
    let (name, format) = (to.name, to.ty.format().code());
    if is_checked_by_derive(value) {
        return quote!(#before.with(#name, #format, &#value));
    }
    let typed = with_type(value, ty, to.shape).unwrap_or_else(|| value.to_token_stream());
    let method = Ident::new(to.shape.method(), span);
    let add = |borrowed: &dyn ToTokens| quote_spanned!(span=> __resq::Arguments::#method(#before, #name, #format, __Argument(#borrowed).0));
    let call = match &to.misfit {
        Misfit::Warned(note) => {
            let borrowed = Ident::new("borrowed", Span::mixed_site().located_at(span));
            let (warning, add) = (
                misfit::warn(&borrowed, &wanted, to.shape, note, span),
                add(&borrowed),
            );
            quote_spanned!(span=> match &(#typed) { #borrowed => { #warning #add } })
        }
        Misfit::Refused | Misfit::Allowed => add(&quote_spanned!(span=> &(#typed))),
    };
    let checker = lex(&checker(ty, to));
    quote!({ #checker #call })
}

/// The struct `__Argument`, which only checks the reference that it is given. Its one bound is a
/// trait of its own, so that a wrong type is one error that shows the SQL.
fn checker(ty: &RustType, to: &Placeholder) -> String {
    // Named after the type, or rustc would point out other arguments' traits of the same name.
    let fits = format!("__Fits{}", ty.shown().to_upper_camel_case());
    let note = |note: &String| format!("note = {note:?},");
    let (message, notes) = (
        to.message(ty),
        to.notes(ty).iter().map(note).collect::<String>(),
    );
    let spelling = match to.mixed {
        Some(Mixed::Uuids) => "+ __resq::argument::OneSpelling<__resq::argument::MixedForUuids>",
        Some(Mixed::TimesAndUuids) => "+ __resq::argument::OneSpelling<__resq::argument::Mixed>",
        None => "",
    };
    let (bound, value) = match to.shape {
        Shape::One => (format!("{fits} + ?::core::marker::Sized"), "__T"),
        Shape::List => (
            format!("__resq::List<Item: {fits}> + ?::core::marker::Sized"),
            "__T",
        ),
        Shape::Optional => (fits.clone(), "::core::option::Option<__T>"),
        Shape::OptionalList => (
            format!("__resq::List<Item: {fits}>"),
            "::core::option::Option<__T>",
        ),
    };
    let marker = ty.marker();
    format!(
        "#[diagnostic::on_unimplemented(message = {message:?}, label = \"wrong type\", {notes})]
        trait {fits}: __resq::Encode {{}}
        #[diagnostic::do_not_recommend]
        impl<__T: ?::core::marker::Sized> {fits} for __T
        where __T: __resq::Takes<{marker}> + __resq::Encode {spelling} {{}}
        struct __Argument<'a, __T: {bound}>(&'a {value});"
    )
}

impl Placeholder<'_> {
    /// The ways out that may apply. rustc alone knows the argument's type.
    fn notes(&self, ty: &RustType) -> Vec<String> {
        let mut notes = Vec::new();
        match self.mixed {
            Some(Mixed::TimesAndUuids) => {
                notes.push(MIXED.to_owned());
                notes.extend(self.ty.encoding.map(|_| MIXED_ENCODINGS.to_owned()));
            }
            Some(Mixed::Uuids) => notes.push(MIXED_FOR_UUIDS.to_owned()),
            None => {}
        }
        if let (Some(operand), SqlType::Integer, None) = (self.operand, ty.base, &ty.mapped) {
            notes.push(format!(
                "to compute with a real, write `CAST({operand} AS REAL)`"
            ));
        }
        notes
    }

    /// The error for a wrong type, as a template for rustc.
    fn message(&self, ty: &RustType) -> String {
        let subject = match self.name.starts_with('?') {
            true => "this argument".into(),
            false => format!("`{}`", self.name),
        };
        let verb = if self.shape == Shape::One {
            "is"
        } else {
            "holds"
        };
        let wants = match (self.mixed.is_some(), ty.base) {
            (true, SqlType::Dynamic) => "is used as two kinds of value".into(),
            (true, _) => format!("takes `{}` and is used as two kinds of value", ty.shown()),
            (false, _) => format!("takes `{}`", ty.shown()),
        };
        let rest = format!("but its placeholder {wants}\n{}", self.excerpt);
        let rest = rest.replace('{', "{{").replace('}', "}}");
        format!("{subject} {verb} `{{Self}}`, {rest}")
    }
}

/// Whether it is `__private::table::Unchecked(..)`, which the methods of a table's struct bind.
fn is_checked_by_derive(value: &Expr) -> bool {
    let Expr::Call(call) = value else {
        return false;
    };
    let Expr::Path(function) = &*call.func else {
        return false;
    };
    let names = function.path.segments.iter().map(|segment| &segment.ident);
    names.rev().take(3).eq(["Unchecked", "table", "__private"])
}

/// Gives a type to the expressions that would have none, or the wrong one by default.
fn with_type(value: &Expr, ty: &RustType, shape: Shape) -> Option<TokenStream> {
    let plain = match &ty.mapped {
        Some(mapped) => mapped.to_token_stream(),
        None => lex(ty.base_path()),
    };
    match (ungrouped(value), shape) {
        (Expr::Path(path), _) if path.path.is_ident("None") => Some(match shape {
            Shape::OptionalList => quote!(::core::option::Option::<[#plain; 0]>::None),
            _ => quote!(::core::option::Option::<#plain>::None),
        }),
        (Expr::Call(call), Shape::Optional)
            if call.to_token_stream().to_string().replace(' ', "") == "Some(None)" =>
        {
            Some(quote!(::core::option::Option::Some(::core::option::Option::<#plain>::None)))
        }
        (Expr::Array(array), Shape::List) if array.elems.is_empty() => {
            Some(quote!(::core::convert::identity::<[#plain; 0]>(#value)))
        }
        (literal, Shape::One) if is_bare_integer(literal) => {
            let integer = match (&ty.mapped, ty.base) {
                (Some(_), SqlType::Integer) => plain,
                _ => quote!(i64),
            };
            Some(quote!(::core::convert::identity::<#integer>(#value)))
        }
        _ => None,
    }
}

fn is_bare_integer(value: &Expr) -> bool {
    match ungrouped(value) {
        Expr::Lit(literal) => matches!(&literal.lit, Lit::Int(int) if int.suffix().is_empty()),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Neg(_)) && is_bare_integer(&unary.expr),
        _ => false,
    }
}

/// Looks through the invisible group that a `macro_rules!` fragment leaves.
pub(super) fn ungrouped(value: &Expr) -> &Expr {
    match value {
        Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}
