//! Expands `query!` and `stream!`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use resq_analysis::watch::WatchPlan;
use resq_analysis::{
    Argument, CheckedColumn, CheckedQuery, Diagnostic, Input, Parameter, Request, Segment, Subject,
    excerpt,
};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use crate::choices::Choices;
use crate::invocation::Invocation;
use crate::typed::{self, Placeholder, Shape, TypedColumn};
use crate::{schema, warning, watch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Once,
    Live,
}

pub(crate) fn expand(call: &Invocation, mode: Mode) -> syn::Result<TokenStream> {
    // This span is the same for every query, so rustc shows a broken schema once and not for each.
    let shared = call.krate.span().resolved_at(call.sql.literal.span());
    let project = schema::load(call.schema.as_ref(), shared)?;
    let expander = Expander {
        call,
        choices: (call.arguments.iter().map(|a| Choices::of(&a.value))).collect(),
    };
    let request = Request {
        sql: &call.sql.text,
        arguments: &expander.arguments(),
        has_row_type: call.row_type.is_some(),
        is_live: mode == Mode::Live,
    };
    let checked = resq_analysis::check(&project, request).map_err(|d| expander.error(&d))?;
    let plan = (mode == Mode::Live).then(|| checked.watch_plan(&project));
    let query = expander.query(&checked, mode, plan.flatten().as_ref())?;
    let files = project.take_untracked_files();
    let tracking = (files.iter().chain(&call.sql.file)).map(|path| schema::track(path));
    let (sql, mut reports) = (&call.sql, project.take_warnings());
    reports.extend(project.query_warnings(checked.warnings, &sql.text, sql.file_name().as_deref()));
    let warnings = warning::emit(&reports, sql.literal.span());
    Ok(quote!({ #(#tracking)* #warnings #query }))
}

struct Expander<'a> {
    call: &'a Invocation,
    /// One for each argument.
    choices: Vec<Option<Choices>>,
}

impl Expander<'_> {
    fn arguments(&self) -> Vec<Argument> {
        let names = self.call.arguments.iter().map(|argument| &argument.name);
        let describe = |(name, choices): (&Option<Ident>, &Option<Choices>)| Argument {
            name: name.as_ref().map(Ident::to_string),
            choices: (choices.iter().flat_map(|c| &c.literals))
                .map(syn::LitStr::value)
                .collect(),
        };
        names.zip(&self.choices).map(describe).collect()
    }

    /// The statements and the final expression of the expansion.
    fn query(
        &self,
        checked: &CheckedQuery,
        mode: Mode,
        plan: Option<&WatchPlan>,
    ) -> syn::Result<TokenStream> {
        let Invocation { krate, .. } = self.call;
        let private = quote!(#krate::__private);
        let columns: syn::Result<Vec<_>> = checked.columns.iter().map(|c| self.column(c)).collect();
        let row_type = self.call.row_type.as_ref();
        let row = typed::row(krate, row_type, &columns?, self.call.sql.literal.span())?;
        let (items, columns, read) = (row.items, row.columns, row.read);

        let (sql, kind) = (&checked.sql, local(&format!("{:?}", checked.kind)));
        let (arguments, evaluation) = (local("arguments"), self.evaluate(checked)?);
        let mut query = if checked.segments.is_empty() {
            quote!(#private::query(&__RESQ_DESCRIPTOR, #arguments, #read))
        } else {
            let pieces = checked.segments.iter().map(piece);
            quote!(#private::variant(&__RESQ_DESCRIPTOR, [#(#pieces),*].concat(), #arguments, #read))
        };
        if mode == Mode::Live {
            query = quote!(#private::live(#query));
        }
        let plan = watch::emit(&private, plan);
        let mutable = (!checked.parameters.is_empty()).then(|| quote!(mut));
        // Items have no hygiene, so they are in a block that the user's expressions are outside.
        Ok(quote! {
            let #mutable #arguments = <#private::Arguments as ::core::default::Default>::default();
            #evaluation
            {
                #items
                static __RESQ_DESCRIPTOR: #private::Descriptor = #private::Descriptor::new(
                    #sql,
                    #private::StatementKind::#kind,
                    #columns,
                    #plan,
                );
                #query
            }
        })
    }

    /// One statement for each input, so that its temporaries end before the caller can `.await`.
    fn evaluate(&self, checked: &CheckedQuery) -> syn::Result<TokenStream> {
        let mut number = 0;
        let statement = |input: &Input| match input {
            Input::Parameter(parameter) => {
                number += 1;
                self.push(parameter, number, checked)
            }
            Input::Sort(argument) => {
                let (name, index) = (chosen(*argument), &self.choices_of(*argument).index);
                Ok(quote!(let #name = #index;))
            }
        };
        checked.inputs.iter().map(statement).collect()
    }

    fn push(
        &self,
        parameter: &Parameter,
        number: usize,
        checked: &CheckedQuery,
    ) -> syn::Result<TokenStream> {
        let Invocation { krate, sql, .. } = self.call;
        let (arguments, name) = (local("arguments"), &parameter.name);
        let value = match parameter.argument {
            Some(index) => &self.call.arguments[index].value,
            None => &self.capture(parameter)?,
        };
        let shape = match (parameter.optional, parameter.list) {
            (false, false) => Shape::One,
            (false, true) => Shape::List,
            (true, false) => Shape::Optional,
            (true, true) => Shape::OptionalList,
        };
        let placeholder = Placeholder {
            ty: &checked.parameters[number - 1],
            shape,
            is_mixed: checked.mixed_parameters.contains(&(number - 1)),
            name: (!name.starts_with('?')).then_some(name),
            excerpt: excerpt(&sql.text, &parameter.range, sql.file_name().as_deref()),
        };
        let encoded = typed::argument(krate, value, &placeholder);
        let push = local(if parameter.list { "push_list" } else { "push" });
        if !parameter.optional {
            return Ok(quote!(#arguments.#push(#name, #encoded);));
        }
        let (is_given, value) = (given(number), local("value"));
        Ok(quote! {
            let #is_given = if let ::core::option::Option::Some(#value) = #encoded {
                #arguments.#push(#name, #value);
                true
            } else {
                #arguments.push(#name, ::core::result::Result::Ok(#krate::Value::Null));
                false
            };
        })
    }

    /// The variable that `:name` stands for, as seen from where the SQL was written.
    fn capture(&self, Parameter { name, range, .. }: &Parameter) -> syn::Result<Expr> {
        let is_raw = syn::parse_str::<Ident>(name).is_err();
        let cannot_be_raw = ["_", "crate", "self", "Self", "super"].contains(&name.as_str());
        if is_raw && (cannot_be_raw || syn::parse_str::<Ident>(&format!("r#{name}")).is_err()) {
            let message = format!("`{name}` cannot be the name of a Rust variable; choose another");
            return Err(self.error(&Diagnostic::at(range.clone(), message)));
        }
        let new = if is_raw { Ident::new_raw } else { Ident::new };
        let variable = new(name, self.call.sql.literal.span());
        Ok(syn::parse_quote!(#variable))
    }

    fn column(&self, checked: &CheckedColumn) -> syn::Result<TypedColumn> {
        let mut override_type = None;
        if let Some(overriding) = &checked.overriding
            && let Some(text) = &overriding.rust_type
        {
            let parsed = syn::LitStr::new(text, self.call.sql.literal.span()).parse();
            override_type = Some(parsed.map_err(|_| {
                let message = "after the `:` of an alias comes a Rust type, as in `AS \"n: u32\"`";
                self.error(&Diagnostic::at(overriding.range.clone(), message))
            })?);
        }
        Ok(TypedColumn {
            column: checked.column.clone(),
            override_type,
        })
    }

    fn choices_of(&self, argument: usize) -> &Choices {
        let choices = self.choices[argument].as_ref();
        choices.expect("an argument is a sort order only if it has choices")
    }

    fn error(&self, mistake: &Diagnostic) -> syn::Error {
        match mistake.subject {
            Subject::Sql => {
                let sql = &self.call.sql;
                let message = mistake.render(&sql.text, sql.file_name().as_deref());
                syn::Error::new(sql.literal.span(), message)
            }
            Subject::Argument(index) => {
                let argument = &self.call.arguments[index];
                match &argument.name {
                    Some(name) => syn::Error::new(name.span(), &mistake.message),
                    None => syn::Error::new_spanned(&argument.value, &mistake.message),
                }
            }
            Subject::Choice { argument, choice } => {
                let literal = &self.choices_of(argument).literals[choice];
                syn::Error::new(literal.span(), mistake.render(&literal.value(), None))
            }
        }
    }
}

/// An expression for the text of one segment.
fn piece(segment: &Segment) -> TokenStream {
    match segment {
        Segment::Fixed(sql) => quote!(#sql),
        Segment::Filter {
            switches,
            kept,
            dropped,
        } => {
            let switches = switches.iter().copied().map(given);
            quote!(if #(#switches)&&* { #kept } else { #dropped })
        }
        Segment::Sort { argument, choices } => {
            let index = chosen(*argument);
            quote!([#(#choices),*][#index])
        }
    }
}

/// Whether the optional argument for the placeholder `number` is `Some`.
fn given(number: usize) -> Ident {
    format_ident!("given_{number}", span = Span::mixed_site())
}

/// The index of the sort order that `argument` chose.
fn chosen(argument: usize) -> Ident {
    format_ident!("chosen_{argument}", span = Span::mixed_site())
}

/// A name that the user's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
