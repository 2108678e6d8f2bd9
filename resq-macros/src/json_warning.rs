//! Warns of `query!(Type, ...).fetch_json(..)`, which writes columns that `Type` leaves out.
//!
//! A macro is not given what follows its call, and the call's type is a plain `Query`. So this
//! looks at the source file. If that cannot be read, there is no warning.

use std::cell::RefCell;
use std::str::FromStr;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use resq_analysis::{CheckedQuery, Place, Project, Warning, WarningKind};
use resq_base::tidy_type;

use crate::invocation::Invocation;

/// How far after its SQL a call's `.fetch_json` is looked for.
const MOST_LINES: usize = 40;

/// The text of the warning, to be shown if the row type has fewer values than the query has columns.
pub(crate) fn note(call: &Invocation, checked: &CheckedQuery, project: &Project) -> Option<String> {
    let row_type = tidy_type(&call.row_type.as_ref()?.to_token_stream().to_string());
    let end = call.sql.literal.span().unwrap().end();
    let source = std::fs::read_to_string(end.local_file()?)
        .ok()
        .filter(|source| mentions_fetch_json(source))?;
    let mut lines = source
        .split('\n')
        .skip(end.line().checked_sub(1)?)
        .take(MOST_LINES);
    let first: String = lines
        .next()?
        .chars()
        .skip(end.column().checked_sub(1)?)
        .collect();
    if !calls_fetch_json(&lines.fold(first, |text, line| text + "\n" + line)) {
        return None;
    }
    let names: Vec<_> = (checked.columns.iter())
        .map(|c| format!("`{}`", c.column.name))
        .collect();
    let warning = Warning::new(
        WarningKind::JsonIgnoresRowType,
        Place::Query(None),
        format!(
            "`fetch_json` writes every selected column ({}), even those that `{row_type}` has no field for",
            names.join(", ")
        ),
        format!("call `fetch_json_fields` to write only the columns that `{row_type}` reads"),
    );
    let reports =
        project.query_warnings([warning], call.sql.text(), call.sql.file_name().as_deref());
    reports.first().map(ToString::to_string)
}

/// Macros are compiled without optimization, so a file is searched once and not for each query.
fn mentions_fetch_json(source: &str) -> bool {
    thread_local!(static LAST: RefCell<(String, bool)> = RefCell::default());
    LAST.with_borrow_mut(|last| {
        if last.0 != source {
            *last = (source.to_owned(), source.contains(".fetch_json("));
        }
        last.1
    })
}

/// Whether `rest`, which starts just after the SQL, closes the macro call and goes on with a chain
/// of methods that ends in `fetch_json`.
fn calls_fetch_json(rest: &str) -> bool {
    let Some((before, _)) = rest.split_once(".fetch_json(") else {
        return false;
    };
    let Ok(tokens) = TokenStream::from_str(&format!("({before}\n")) else {
        return false;
    };
    let after_call: Vec<_> = tokens.into_iter().skip(1).collect();
    after_call.chunks(3).all(|method| {
        matches!(method, [TokenTree::Punct(dot), TokenTree::Ident(_), TokenTree::Group(_)] if dot.as_char() == '.')
    })
}
