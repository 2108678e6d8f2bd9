//! Keeps each crate a staircase: no import points upward, and folders form no cycle.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// The engine's modules from the bottom up, as `docs/architecture.md` describes them.
const ENGINE: [&str; 10] = [
    "error",
    "sqlite",
    "value",
    "row",
    "deps",
    "connection",
    "capture",
    "live",
    "driver",
    "api",
];

/// A module's path from its crate's root.
type Module = Vec<String>;

struct Import {
    file: PathBuf,
    from: Module,
    to: Module,
}

fn source_folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name).join("src")
}

#[test]
fn no_import_of_the_engine_points_upward() {
    let step = |module: &Module| ENGINE.iter().position(|name| *name == module[0]);
    let imports = imports(&source_folder("resq-core"), &[]);
    assert!(imports.len() > 100, "the engine's imports were not found");
    for import in imports.iter().filter(|import| !import.from.is_empty()) {
        let (file, to) = (import.file.display(), import.to.join("::"));
        let own = step(&import.from).unwrap_or_else(|| panic!("{file} is in no layer"));
        assert!(
            step(&import.to).is_some_and(|used| used <= own),
            "{file} uses `crate::{to}`, which is above it"
        );
    }
}

#[test]
fn folders_form_no_cycle() {
    let crates = fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    let names = crates.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in names.filter(|name| name.starts_with("resq-")) {
        let root = source_folder(&name);
        let is_folder = |module: &[String]| root.join(module.join("/")).is_dir();
        let mut edges = BTreeSet::new();
        for Import { from, to, .. } in imports(&root, &[]) {
            // The two modules that stand side by side, and hold the import's two ends.
            let Some(depth) = from.iter().zip(&to).position(|(a, b)| a != b) else {
                continue;
            };
            let (from, to) = (&from[..=depth], &to[..=depth]);
            if depth == 0 || is_folder(from) && is_folder(to) {
                edges.insert((from.join("/"), to.join("/")));
            }
        }
        assert_eq!(cycles(edges), BTreeSet::new(), "a cycle in {name}");
    }
}

#[test]
fn a_cycle_and_each_form_of_import_are_found() {
    let edges = |pairs: &[(&str, &str)]| pairs.iter().map(|&(a, b)| (a.into(), b.into())).collect();
    let ring = [("a", "b"), ("b", "c"), ("c", "a")];
    let with_tails = [&ring[..], &[("c", "d"), ("e", "a")]].concat();
    assert_eq!(cycles(edges(&with_tails)), edges(&ring));

    let code = r#"use crate::{a::b, c}; /// crate::d
        fn f() { super::super::e::f("crate::g") } mod tests { use super::h; }"#;
    let mut found = Vec::new();
    scan(code.parse().unwrap(), &["x".into(), "y".into()], &mut found);
    let found: Vec<_> = found.iter().map(|path| path.join("::")).collect();
    assert_eq!(found, ["a::b", "c", "e::f", "x::y::h"]);
}

/// The edges that are left when those that start or end outside every cycle are taken away.
fn cycles(mut edges: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|edge| edge.1 == *from) && before.iter().any(|edge| edge.0 == *to)
        });
        if edges == before {
            return edges;
        }
    }
}

fn imports(folder: &Path, module: &[String]) -> Vec<Import> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let mut from = module.to_vec();
        from.extend((!["lib", "main", "mod"].contains(&name)).then(|| name.to_owned()));
        if file.is_dir() {
            all.extend(imports(&file, &from));
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            let mut used = Vec::new();
            let code = fs::read_to_string(&file).unwrap();
            scan(code.parse().unwrap(), &from, &mut used);
            used.retain(|to| !to.is_empty());
            all.extend(used.into_iter().map(|to| Import {
                file: file.clone(),
                from: from.clone(),
                to,
            }));
        }
    }
    all
}

/// Finds the paths in `code` that start with `crate` or `super`, and makes them absolute.
fn scan(code: TokenStream, module: &[String], found: &mut Vec<Module>) {
    let tokens: Vec<_> = code.into_iter().collect();
    let text = |index: usize| match tokens.get(index) {
        None | Some(TokenTree::Group(_)) => String::new(),
        Some(token) => token.to_string(),
    };
    let mut at = 0;
    while at < tokens.len() {
        let before = |distance| text(at.wrapping_sub(distance));
        if let TokenTree::Group(group) = &tokens[at] {
            let mut inner = module.to_vec();
            inner.extend((before(2) == "mod").then(|| before(1)));
            scan(group.stream(), &inner, found);
        } else if matches!(&*text(at), "crate" | "super") && text(at + 1) == ":" && before(1) != "$"
        {
            at += follow(&tokens[at..], module.to_vec(), found) - 1;
        }
        at += 1;
    }
}

/// Reads the path that `tokens` start with, and returns how many of them it takes.
fn follow(tokens: &[TokenTree], mut path: Module, found: &mut Vec<Module>) -> usize {
    let is =
        |token: &TokenTree, symbol| matches!(token, TokenTree::Punct(p) if p.as_char() == symbol);
    let mut at = 0;
    loop {
        match &tokens[at] {
            TokenTree::Ident(word) if word == "crate" => path.clear(),
            TokenTree::Ident(word) if word == "super" => drop(path.pop()),
            TokenTree::Ident(word) => path.push(word.to_string()),
            TokenTree::Group(list) => {
                let list: Vec<_> = list.stream().into_iter().collect();
                for item in list
                    .split(|token| is(token, ','))
                    .filter(|item| !item.is_empty())
                {
                    follow(item, path.clone(), found);
                }
                return at + 1;
            }
            _ => {}
        }
        match &tokens[at + 1..] {
            [a, b, _, ..] if is(a, ':') && is(b, ':') => at += 3,
            _ => break,
        }
    }
    found.push(path);
    at + 1
}
