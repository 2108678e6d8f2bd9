//! Lets `crate::UserId` in `resq.toml` mean the package's library, in its tests, examples and
//! binaries. Each of those is a crate of its own, in which `crate::` would find nothing.

use std::fs;
use std::path::Path;

use syn::{Item, UseTree};

use crate::schema::Declarations;

/// Rewrites each `crate::name` that the crate being compiled does not have itself. `arguments` are
/// the compiler's, which name its root file and the libraries that it can use.
pub(super) fn resolve(all: &mut Declarations, package: &Path, arguments: &[String]) {
    let types = all
        .column_types
        .values_mut()
        .chain(all.declared_types.values_mut());
    let types: Vec<_> = types.filter(|ty| ty.contains("crate::")).collect();
    if types.is_empty() {
        return;
    }
    let Some((library, library_root)) = library_of(package) else {
        return;
    };
    let links =
        |pair: &[String]| pair[0] == "--extern" && pair[1].split('=').next() == Some(&library);
    if !arguments.windows(2).any(links) {
        return;
    }
    let root = arguments.iter().find(|argument| argument.ends_with(".rs"));
    let own = root
        .map(|root| Names::of(Path::new(root)))
        .unwrap_or_default();
    let theirs = own
        .may_have_more
        .then(|| Names::of(&package.join(library_root)));
    let is_in_library =
        |name: &str| !own.has(name) && theirs.as_ref().is_none_or(|names| names.has(name));
    for ty in types {
        let mut pieces = ty.split("crate::");
        let mut resolved = pieces.next().unwrap_or_default().to_owned();
        for rest in pieces {
            let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
            let name = rest.split(|c| !is_in_name(c)).next().unwrap_or_default();
            resolved += &if !resolved.ends_with(is_in_name) && is_in_library(name) {
                format!("::{library}::{rest}")
            } else {
                format!("crate::{rest}")
            };
        }
        *ty = resolved;
    }
}

/// The name and the root file that the package's library has, if it has one.
fn library_of(package: &Path) -> Option<(String, String)> {
    let manifest: toml::Table = fs::read_to_string(package.join("Cargo.toml"))
        .ok()?
        .parse()
        .ok()?;
    let setting = |table, key| manifest.get(table)?.get(key)?.as_str();
    let name = setting("lib", "name").or(setting("package", "name"))?;
    let root = setting("lib", "path").unwrap_or("src/lib.rs");
    Some((name.replace('-', "_"), root.to_owned()))
}

/// The types and modules at the top of a crate.
#[derive(Default)]
struct Names {
    listed: Vec<String>,
    /// Whether a macro or a `use path::*` may add others.
    may_have_more: bool,
}

impl Names {
    fn of(root: &Path) -> Self {
        let file = (fs::read_to_string(root).ok()).and_then(|text| syn::parse_file(&text).ok());
        let mut names = Self {
            listed: Vec::new(),
            may_have_more: file.is_none(),
        };
        for item in file.iter().flat_map(|file| &file.items) {
            match item {
                Item::Mod(item) => names.add(&item.ident),
                Item::Struct(item) => names.add(&item.ident),
                Item::Enum(item) => names.add(&item.ident),
                Item::Type(item) => names.add(&item.ident),
                Item::ExternCrate(item) => {
                    names.add(item.rename.as_ref().map_or(&item.ident, |to| &to.1))
                }
                Item::Use(item) => names.add_imports(&item.tree, None),
                Item::Macro(item) => names.may_have_more |= item.ident.is_none(),
                _ => {}
            }
        }
        names
    }

    fn add_imports(&mut self, tree: &UseTree, parent: Option<&syn::Ident>) {
        match tree {
            UseTree::Path(path) => self.add_imports(&path.tree, Some(&path.ident)),
            UseTree::Name(name) => self.add(
                parent
                    .filter(|_| name.ident == "self")
                    .unwrap_or(&name.ident),
            ),
            UseTree::Rename(rename) => self.add(&rename.rename),
            UseTree::Group(group) => group
                .items
                .iter()
                .for_each(|tree| self.add_imports(tree, parent)),
            UseTree::Glob(_) => self.may_have_more = true,
        }
    }

    fn add(&mut self, name: &syn::Ident) {
        self.listed.push(name.to_string());
    }

    fn has(&self, name: &str) -> bool {
        self.listed.iter().any(|listed| listed == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(ty: &str, root: &str, links_library: bool) -> String {
        let package = tempfile::tempdir().unwrap();
        let manifest = "[package]\nname = 'my-app'\n[lib]\npath = 'lib.rs'";
        for (name, text) in [
            ("Cargo.toml", manifest),
            ("lib.rs", "pub struct Id;"),
            ("test.rs", root),
        ] {
            fs::write(package.path().join(name), text).unwrap();
        }
        let root = package.path().join("test.rs");
        let linked = if links_library {
            "my_app=a.rlib"
        } else {
            "resq=b.rlib"
        };
        let arguments = [root.to_str().unwrap(), "--extern", linked].map(str::to_owned);
        let mut all = Declarations::default();
        all.declared_types.insert("ID".into(), ty.into());
        resolve(&mut all, package.path(), &arguments);
        all.declared_types["ID"].clone()
    }

    #[test]
    fn a_name_that_the_crate_lacks_is_the_librarys() {
        assert_eq!(resolved("crate::Id", "fn main() {}", true), "::my_app::Id");
        assert_eq!(resolved("crate::Id", "use resq::*;", true), "::my_app::Id");
        let pair = resolved(
            "Json<(crate::a::A, crate::b::B)>",
            "mod b; use my_app::a::A;",
            true,
        );
        assert_eq!(pair, "Json<(::my_app::a::A, crate::b::B)>");
    }

    #[test]
    fn a_name_that_the_crate_may_have_is_left_alone() {
        assert_eq!(resolved("crate::Id", "", false), "crate::Id");
        assert_eq!(resolved("my_crate::Id", "", true), "my_crate::Id");
        for root in [
            "struct Own;",
            "use a::{Own::{self}};",
            "use a::B as Own;",
            "use a::*;",
            "ids!(Own);",
        ] {
            assert_eq!(resolved("crate::Own", root, true), "crate::Own", "{root}");
        }
    }
}
