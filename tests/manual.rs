//! Keeps the manual whole: every link leads somewhere, and every page can be found.

use std::fs;
use std::path::{Path, PathBuf};

/// rustdoc has these ids on every page, so it gives such a heading another anchor than GitHub does.
const RUSTDOC_IDS: [&str; 6] = [
    "fields", "help", "methods", "search", "settings", "variants",
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found
}

/// The text outside code, which starts and ends with `delimiter`.
fn outside(text: &str, delimiter: &str) -> String {
    text.split(delimiter).step_by(2).collect()
}

fn link_targets(text: &str) -> impl Iterator<Item = &str> {
    (text.split("](").skip(1)).filter_map(|rest| Some(rest.split_once(')')?.0))
}

fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    words.replace(' ', "-").chars().filter(is_kept).collect()
}

/// What is wrong with a link from `page`, if anything.
fn fault(page: &Path, target: &str) -> Option<&'static str> {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let file = match file {
        "" => page.to_owned(),
        file => page.with_file_name(file),
    };
    if !file.exists() {
        return Some("no such file");
    }
    if anchor.is_empty() {
        return None;
    }
    if RUSTDOC_IDS.contains(&anchor) {
        return Some("rustdoc renames this anchor");
    }
    let prose = outside(&read(&file), "```");
    let mut headings = prose.lines().filter(|line| line.starts_with('#'));
    (!headings.any(|heading| anchor_of(heading) == anchor)).then_some("no such heading")
}

#[test]
fn every_link_in_the_manual_resolves() {
    let mut pages = files(&root().join("docs"), "md");
    pages.extend(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)));
    let (mut checked, mut faults) = (0, Vec::new());
    for page in pages {
        let prose = outside(&outside(&read(&page), "```"), "`");
        for target in link_targets(&prose).filter(|target| !target.contains("://")) {
            checked += 1;
            let report = |fault| format!("{}: {target}: {fault}", page.display());
            faults.extend(fault(&page, target).map(report));
        }
    }
    assert!(checked > 100, "the links were not found");
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The engine's items cannot name `resq::manual`, so they link to its HTML, which rustdoc leaves
/// unchecked.
#[test]
fn every_link_from_the_api_docs_to_the_manual_resolves() {
    let sources = ["src", "resq-base/src", "resq-core/src"];
    let mut faults = Vec::new();
    for file in sources.iter().flat_map(|it| files(&root().join(it), "rs")) {
        for target in link_targets(&read(&file)).filter_map(|it| it.strip_prefix("manual/")) {
            let (module, anchor) = target.split_once("/index.html").unwrap_or((target, ""));
            let page = format!("docs/{}.md{anchor}", module.replace('_', "-"));
            let report = |fault| format!("{}: {target}: {fault}", file.display());
            faults.extend(fault(&root().join("README.md"), &page).map(report));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_page_is_in_the_readme_and_in_rustdoc() {
    let (readme, modules) = (root().join("README.md"), root().join("src/manual.rs"));
    let (readme, modules, docs) = (read(&readme), read(&modules), root().join("docs"));
    for page in files(&docs, "md") {
        let name = page.strip_prefix(&docs).unwrap().to_str().unwrap();
        let name = name.replace('\\', "/");
        let module = page
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .replace('-', "_");
        let (link, line) = (format!("(docs/{name})"), format!("{module} = \"{name}\""));
        assert!(readme.contains(&link), "README.md lacks {link}");
        assert!(modules.contains(&line), "src/manual.rs lacks {line}");
    }
}

#[test]
fn a_broken_link_is_noticed() {
    let fault = |target| fault(&root().join("README.md"), target);
    assert_eq!(fault("docs/streams.md#diffs"), None);
    assert_eq!(fault("docs/streams.md#dif"), Some("no such heading"));
    assert_eq!(fault("docs/stream.md"), Some("no such file"));
}

/// The Rust samples beside this SQL are compiled against those migrations.
#[test]
fn the_schemas_that_are_shown_are_the_tested_ones() {
    for (page, migrations) in [
        ("docs/tutorial.md", "migrations"),
        ("docs/recipes/search.md", "examples/board/migrations"),
    ] {
        let migrations = files(&root().join(migrations), "sql");
        let tested: String = migrations.iter().map(|file| read(file)).collect();
        let page = read(&root().join(page));
        let shown: Vec<_> = (page.split("```").filter_map(|it| it.strip_prefix("sql"))).collect();
        assert!(!shown.is_empty());
        for sql in shown {
            assert!(tested.contains(sql.trim()), "no migration has {sql}");
        }
    }
}
