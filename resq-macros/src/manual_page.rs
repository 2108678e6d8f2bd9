//! Turns a page of resq's manual into the documentation of a module.
//!
//! The pages link to files, so that they work in the repository. rustdoc needs links to items.

use std::fs;
use std::path::{Component, Path, PathBuf};

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::LitStr;

/// A code span that names one of these, or an item of one, links to its API docs.
const LINKED_TYPES: &str = "Builder Call Database Decode Diff Diffs Done DynamicRow Encode \
    Encodings ErrorKind Executor LiveQuery Maintenance Migrations Patching Precision Query \
    RowChange Rows Snapshot Sql SqlType Started Stats Subscription Synchronous Table Transaction \
    Watching";

/// The code spans that name a macro, and where each leads.
const LINKED_MACROS: [(&str, &str); 6] = [
    ("query!", "macro@crate::query"),
    ("stream!", "macro@crate::stream"),
    ("migrations!", "macro@crate::migrations"),
    ("for_column!", "macro@crate::for_column"),
    ("#[derive(Row)]", "macro@crate::Row"),
    ("#[resq::table]", "macro@crate::table"),
];

/// `file` is relative to the folder `docs`. The result is a string literal.
pub(crate) fn expand(file: &LitStr) -> syn::Result<TokenStream> {
    let root = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let page = Page {
        docs: Path::new(&root).join("docs"),
        file: file.value().into(),
    };
    match page.for_rustdoc() {
        Ok(text) => Ok(text.into_token_stream()),
        Err(error) => Err(syn::Error::new(file.span(), error)),
    }
}

struct Page {
    docs: PathBuf,
    file: PathBuf,
}

impl Page {
    fn for_rustdoc(&self) -> std::io::Result<String> {
        let text = fs::read_to_string(self.docs.join(&self.file))?;
        let mut output = String::new();
        // Prose and fenced code take turns.
        for (index, part) in text.split("```").enumerate() {
            if index % 2 == 0 {
                self.write_prose(part, &mut output)?;
            } else {
                output += &format!("```{part}```");
            }
        }
        Ok(output)
    }

    fn write_prose(&self, mut rest: &str, output: &mut String) -> std::io::Result<()> {
        while let Some(start) = rest.find(['`', '[']) {
            let (before, mark, after) = (&rest[..start], &rest[start..=start], &rest[start + 1..]);
            *output += before;
            let (written, tail) = match (mark, after.split_once('`'), link(after)) {
                ("`", Some((code, tail)), _) => (self.code_span(code), tail),
                ("[", _, Some((text, target, tail))) => (self.link(text, target)?, tail),
                _ => (mark.to_owned(), after),
            };
            *output += &written;
            rest = tail;
        }
        *output += rest;
        Ok(())
    }

    fn code_span(&self, code: &str) -> String {
        // These pages also name other libraries' `query!` and `Transaction`.
        let is_comparison = self.file.to_string_lossy().starts_with("coming-from-");
        match item_named_by(code).filter(|_| !is_comparison) {
            Some(item) => format!("[`{code}`]({item})"),
            None => format!("`{code}`"),
        }
    }

    fn link(&self, text: &str, target: &str) -> std::io::Result<String> {
        if target.starts_with('#') || target.contains("://") {
            return Ok(format!("[{text}]({target})"));
        }
        let (file, anchor) = target.split_at(target.find('#').unwrap_or(target.len()));
        let Some(file) = within_docs(&self.file.with_file_name(file)) else {
            // The repository's other files are not in rustdoc's output.
            return Ok(text.to_owned());
        };
        if let Some(page) = file.strip_suffix(".md") {
            let module = page.replace('/', "::").replace('-', "_");
            return Ok(format!("[{text}](crate::manual::{module}{anchor})"));
        }
        // rustdoc copies no images, so a chart goes into the page itself.
        let svg = fs::read_to_string(self.docs.join(file))?;
        let escaped: String = svg.bytes().map(|byte| format!("%{byte:02X}")).collect();
        Ok(format!("[{text}](data:image/svg+xml,{escaped})"))
    }
}

/// The text and target of the link whose `[` came just before, and what follows it.
fn link(after_bracket: &str) -> Option<(&str, &str, &str)> {
    // A code span in the text can hold brackets, as `#[derive(Row)]` does.
    let mut is_code = false;
    let (text, rest) = after_bracket.split_once(|c| {
        is_code ^= c == '`';
        c == ']' && !is_code
    })?;
    let (target, tail) = rest.strip_prefix('(')?.split_once(')')?;
    Some((text, target, tail))
}

fn item_named_by(code: &str) -> Option<String> {
    if let Some((_, item)) = LINKED_MACROS.iter().find(|(name, _)| *name == code) {
        return Some((*item).to_owned());
    }
    let name = code.split("::").next()?;
    let is_path = (code.chars()).all(|c| c.is_ascii_alphanumeric() || "_:".contains(c));
    let is_linked = LINKED_TYPES.split_whitespace().any(|linked| linked == name);
    (is_path && is_linked).then(|| format!("crate::{code}"))
}

/// The path without any `..`, or `None` if it leads out of the manual.
fn within_docs(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = names.pop()?,
            other => names.push(other.as_os_str().to_str()?),
        }
    }
    Some(names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_lead_to_modules_and_items() {
        let page = Page {
            docs: PathBuf::new(),
            file: "recipes/axum.md".into(),
        };
        for (prose, expected) in [
            (
                "[a](../row-changes.md#limits), [`Call`](sync.md)",
                "[a](crate::manual::row_changes#limits), [`Call`](crate::manual::recipes::sync)",
            ),
            ("`query!`", "[`query!`](macro@crate::query)"),
            ("[`#[a]`](../rows.md)", "[`#[a]`](crate::manual::rows)"),
            ("the [board](../../examples/board).", "the board."),
            (
                "`Builder::open` `Rows<T>` `v[0](x)`",
                "[`Builder::open`](crate::Builder::open) `Rows<T>` `v[0](x)`",
            ),
            (
                "[a](#b) [c](https://sqlite.org) [",
                "[a](#b) [c](https://sqlite.org) [",
            ),
        ] {
            let mut output = String::new();
            page.write_prose(prose, &mut output).unwrap();
            assert_eq!(output, expected);
        }
    }
}
