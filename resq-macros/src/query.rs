//! Expands `query!` and `stream!`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use resq_analysis::watch::WatchPlan;
use resq_analysis::{
    Argument, CheckedColumn, CheckedQuery, Diagnostic, Input, Parameter, Project, Request, Subject,
    Switch,
};
use resq_base::StatementKind;
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use crate::choices::Choices;
use crate::invocation::Invocation;
use crate::segments::{self, chosen, switch};
use crate::typed::{self, Misfit, Placeholder, Shape, TypedColumn};
use crate::{json_warning, schema, warning, watch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Once,
    Live,
}

pub(crate) fn expand(mut call: Invocation, mode: Mode) -> syn::Result<TokenStream> {
    // This span is the same for every query, so rustc shows a broken schema once and not for each.
    let shared = call.krate.span().resolved_at(call.sql.literal.span());
    let project = schema::load(call.schema.as_ref(), shared)?;
    let choices: Vec<_> = (call.arguments.iter().map(|a| Choices::of(&a.value))).collect();
    let arguments = describe_arguments(&call, &choices);
    let expanded = resq_analysis::expand_fragments(&project, &mut call.sql.expansion, &arguments);
    let call = &call;
    let expander = Expander {
        call,
        project: &project,
        choices,
    };
    expanded.map_err(|d| expander.error(&d))?;
    let request = Request {
        sql: call.sql.text(),
        arguments: &arguments,
        has_row_type: call.row_type.is_some(),
        is_live: mode == Mode::Live,
    };
    let checked = resq_analysis::check(&project, request).map_err(|d| expander.error(&d))?;
    let plan = (mode == Mode::Live).then(|| checked.watch_plan(&project));
    let patches = (mode == Mode::Live).then(|| checked.patch_plans(&project));
    let json_warning = json_warning::note(call, &checked, &project);
    let query = expander.query(
        &checked,
        mode,
        json_warning,
        plan.flatten().as_ref(),
        patches,
    )?;
    let files = project.take_untracked_files();
    let tracking = (files.iter().chain(&call.sql.file)).map(|path| schema::track(path));
    let (sql, mut reports) = (&call.sql, project.take_warnings());
    reports.extend(project.query_warnings(
        checked.warnings,
        sql.text(),
        sql.file_name().as_deref(),
    ));
    let warnings = warning::emit(&reports, sql.literal.span());
    Ok(quote!({ #(#tracking)* #warnings #query }))
}

struct Expander<'a> {
    call: &'a Invocation,
    project: &'a Project,
    /// One for each argument.
    choices: Vec<Option<Choices>>,
}

fn describe_arguments(call: &Invocation, choices: &[Option<Choices>]) -> Vec<Argument> {
    let names = call.arguments.iter().map(|argument| &argument.name);
    let describe = |(name, choices): (&Option<Ident>, &Option<Choices>)| Argument {
        name: name.as_ref().map(Ident::to_string),
        choices: (choices.iter().flat_map(|c| &c.literals))
            .map(syn::LitStr::value)
            .collect(),
    };
    names.zip(choices).map(describe).collect()
}

impl Expander<'_> {
    /// The statements and the final expression of the expansion.
    fn query(
        &self,
        checked: &CheckedQuery,
        mode: Mode,
        json_warning: Option<String>,
        plan: Option<&WatchPlan>,
        patches: Option<String>,
    ) -> syn::Result<TokenStream> {
        let Invocation { krate, .. } = self.call;
        let columns: syn::Result<Vec<_>> = checked.columns.iter().map(|c| self.column(c)).collect();
        let row_type = self.call.row_type.as_ref();
        let row = typed::row(
            krate,
            row_type,
            &columns?,
            json_warning,
            self.call.sql.literal.span(),
        )?;
        let (items, columns, read) = (row.items, row.packed_columns, row.read);

        let (evaluation, arguments) = self.evaluate(checked)?;
        let mut query = if checked.segments.is_empty() {
            quote!(__resq::query(&__RESQ_DESCRIPTOR, #arguments, #read))
        } else {
            let text = segments::text(&checked.segments);
            quote!(__resq::variant(&__RESQ_DESCRIPTOR, #text, #arguments, #read))
        };
        if mode == Mode::Live {
            query = quote!(__resq::live(#query));
        }
        let descriptor = descriptor(checked, &columns, plan, patches);
        // Items have no hygiene, so they are in a block that the user's expressions are outside.
        Ok(quote! {
            use #krate::__private as __resq;
            #evaluation
            { #items #descriptor #query }
        })
    }

    /// One statement for each input, so that its temporaries end before the caller can `.await`,
    /// and an expression for the `Arguments` that they make.
    fn evaluate(&self, checked: &CheckedQuery) -> syn::Result<(TokenStream, TokenStream)> {
        let count = checked.parameters.len();
        let mut arguments = quote!(__resq::Arguments::with_capacity(#count));
        let (mut number, mut flags) = (0, 0);
        let statement = |input: &Input| match input {
            Input::Parameter(parameter) => {
                number += 1;
                let before =
                    std::mem::replace(&mut arguments, local("arguments").into_token_stream());
                let added = self.add(&before, parameter, number, checked)?;
                if !parameter.optional {
                    return Ok(quote!(let #arguments = #added;));
                }
                let is_given = switch(Switch::Given(number));
                Ok(quote!(let (#arguments, #is_given) = #added;))
            }
            Input::Flag(parameter) => {
                flags += 1;
                let (name, value) = (switch(Switch::Flag(flags)), self.value(parameter)?);
                let krate = &self.call.krate;
                Ok(quote!(let #name = #krate::__private::argument::Flag::is_on(&(#value));))
            }
            Input::Sort(argument) => {
                let (name, index) = (chosen(*argument), &self.choices_of(*argument).index);
                Ok(quote!(let #name = #index;))
            }
        };
        let statements: syn::Result<_> = checked.inputs.iter().map(statement).collect();
        Ok((statements?, arguments))
    }

    fn add(
        &self,
        before: &TokenStream,
        parameter: &Parameter,
        number: usize,
        checked: &CheckedQuery,
    ) -> syn::Result<TokenStream> {
        let (sql, value) = (&self.call.sql, &self.value(parameter)?);
        let shape = match (parameter.optional, parameter.list) {
            (false, false) => Shape::One,
            (false, true) => Shape::List,
            (true, false) => Shape::Optional,
            (true, true) => Shape::OptionalList,
        };
        let (ty, usage) = (&checked.parameters[number - 1], checked.usages[number - 1]);
        let placeholder = Placeholder {
            ty,
            shape,
            mixed: usage.mixed,
            misfit: Misfit::of(value, parameter, (ty, usage), self.call, self.project)?,
            operand: operand(sql.text(), &parameter.range),
            name: &parameter.name,
            excerpt: sql.excerpt(&parameter.range),
        };
        Ok(typed::argument(before, value, &placeholder))
    }

    fn value(&self, parameter: &Parameter) -> syn::Result<Expr> {
        match parameter.argument {
            Some(index) => Ok(self.call.arguments[index].value.clone()),
            None => self.capture(parameter),
        }
    }

    /// The variable that `:name` stands for, as seen from where the SQL was written.
    fn capture(&self, Parameter { name, range, .. }: &Parameter) -> syn::Result<Expr> {
        if !typed::can_be_raw_identifier(name) {
            let message = format!("`{name}` cannot be the name of a Rust variable; choose another");
            return Err(self.error(&Diagnostic::at(range.clone(), message)));
        }
        let variable = Ident::new_raw(name, self.call.sql.literal.span());
        Ok(Expr::Path(syn::ExprPath {
            attrs: Vec::new(),
            qself: None,
            path: variable.into(),
        }))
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
            children: (checked.children.as_ref())
                .map(|columns| columns.iter().map(|c| self.column(c)).collect())
                .transpose()?,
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
                let message = sql.expansion.render(mistake, sql.file_name().as_deref());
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

/// The item `__RESQ_DESCRIPTOR`.
fn descriptor(
    CheckedQuery { sql, kind, .. }: &CheckedQuery,
    columns: &str,
    plan: Option<&WatchPlan>,
    patches: Option<String>,
) -> TokenStream {
    let kind = (*kind != StatementKind::Read)
        .then(|| typed::lex(&format!("kind: __resq::StatementKind::{kind:?},")));
    let plan = plan.map(watch::emit).map(|plan| quote!(watch: #plan,));
    let patches = patches.map(|plans| quote!(patch: #plans,));
    let head = typed::lex("static __RESQ_DESCRIPTOR: __resq::Descriptor = __resq::Descriptor");
    quote!(#head { sql: #sql, columns: #columns, #kind #plan #patches ..__resq::Descriptor::READ };)
}

/// A name that the user's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The placeholder at `range` of `sql`, if it stands beside an arithmetic operator.
fn operand<'a>(sql: &'a str, range: &std::ops::Range<usize>) -> Option<&'a str> {
    const OPERATORS: [char; 4] = ['*', '/', '+', '-'];
    let (before, after) = (sql[..range.start].trim_end(), sql[range.end..].trim_start());
    let is_comment = before.ends_with("*/") || after.starts_with("--") || after.starts_with("/*");
    let is_operand = before.ends_with(OPERATORS) || after.starts_with(OPERATORS);
    (is_operand && !is_comment).then(|| &sql[range.clone()])
}
