//! Imports run one way.
//!
//! Every path that starts with `crate` or `super` is followed through re-exports to the file that it comes from. The
//! library's top modules must then keep the order of `lib.rs`, and within any folder no files may import each other in
//! a circle. A file may use its own folder's `mod.rs`, which declares it. Test modules are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

/// A path from the crate's root.
type Address = Vec<String>;

#[derive(Default)]
struct Module {
    /// The children that it declares, in order.
    children: Vec<String>,
    /// What each name that it imports stands for, and every path that it names, as they are written.
    imports: BTreeMap<String, Address>,
    paths: Vec<Address>,
}

fn is_test(attributes: &[syn::Attribute]) -> bool {
    let mentions_test =
        |list: &syn::MetaList| list.tokens.to_string().split([' ', ',', '(']).any(|word| word == "test");
    attributes.iter().any(|each| each.path().is_ident("cfg") && each.meta.require_list().is_ok_and(mentions_test))
}

impl Module {
    fn add_tree(&mut self, mut path: Address, tree: &syn::UseTree) {
        let (last, name) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_tree(path, &step.tree);
            }
            syn::UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_tree(path.clone(), tree)),
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(name) => (&name.ident, &name.ident),
            syn::UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        path.push(last.to_string());
        self.imports.insert(name.to_string(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.content.is_none() && !is_test(&item.attrs) {
            self.children.push(item.ident.to_string());
        }
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        if !is_test(&item.attrs) {
            visit::visit_item_fn(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Address, Module>);

impl Crate {
    fn add(&mut self, address: Address, source: &str) -> Vec<String> {
        let mut module = Module::default();
        module.visit_file(&syn::parse_file(source).unwrap());
        let children = module.children.clone();
        self.0.insert(address, module);
        children
    }

    /// Reads a file, and its children from `folder`.
    fn read(&mut self, address: Address, file: &Path, folder: &Path) {
        for child in self.add(address.clone(), &std::fs::read_to_string(file).unwrap()) {
            // This is the one `#[path]`, by which each version of wgpu takes the same source.
            let inner = if child == "shared" { folder.with_file_name("wgpu") } else { folder.join(&child) };
            let file = if inner.is_dir() { inner.join("mod.rs") } else { inner.with_extension("rs") };
            self.read([&address[..], &[child]].concat(), &file, &inner);
        }
    }

    /// The module that defines what `path` names in the module at `from`.
    fn origin(&self, from: &[String], path: &[String]) -> Address {
        let Some((first, rest)) = path.split_first() else { return from.to_vec() };
        let child = [from, std::slice::from_ref(first)].concat();
        match (first.as_str(), self.0[from].imports.get(first)) {
            ("crate", _) => self.origin(&[], rest),
            ("super", _) => self.origin(&from[..from.len() - 1], rest),
            ("self", _) => self.origin(from, rest),
            _ if self.0.contains_key(&child) => self.origin(&child, rest),
            (_, Some(imported)) if imported[0] != *first => self.origin(from, &[imported, rest].concat()),
            _ => from.to_vec(),
        }
    }

    /// Each pair of siblings of which the first, or something in it, uses the second.
    fn edges(&self) -> BTreeSet<(Address, Address)> {
        let mut edges = BTreeSet::new();
        for (user, module) in &self.0 {
            for path in module.paths.iter().filter(|path| ["crate", "super"].contains(&path[0].as_str())) {
                let used = self.origin(user, path);
                if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
                    edges.insert((user[..=fork].to_vec(), used[..=fork].to_vec()));
                }
            }
        }
        edges
    }

    /// The edges that are left when those that cannot be part of a circle have been taken away.
    fn circles(&self) -> Vec<String> {
        let mut edges = self.edges();
        loop {
            let before = edges.clone();
            edges.retain(|(user, used)| {
                before.iter().any(|(other, _)| other == used) && before.iter().any(|(_, other)| other == user)
            });
            if edges == before {
                return edges
                    .iter()
                    .map(|(user, used)| format!("{} uses {}", user.join("::"), used.join("::")))
                    .collect();
            }
        }
    }
}

fn read(root: &str) -> Crate {
    let (mut modules, root) = (Crate::default(), Path::new(env!("CARGO_MANIFEST_DIR")).join(root));
    modules.read(Vec::new(), &root, root.parent().unwrap());
    modules
}

#[test]
fn a_top_module_imports_only_from_those_declared_before_it() {
    let library = read("src/lib.rs");
    let rank = |address: &Address| library.0[&Vec::new()].children.iter().position(|name| *name == address[0]);
    let between_tops: Vec<_> = library.edges().into_iter().filter(|(user, _)| user.len() == 1).collect();
    assert!(between_tops.len() > 40);
    let backwards: Vec<_> = between_tops.iter().filter(|(user, used)| rank(user) < rank(used)).collect();
    assert!(backwards.is_empty(), "{backwards:?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!([read("src/lib.rs").circles(), read("src/bin/throng/main.rs").circles()].concat(), [""; 0]);
}

#[test]
fn no_files_of_the_bevy_plug_in_import_each_other_in_a_circle() {
    // The packaged crate has no `crates` folder.
    if Path::new(env!("CARGO_MANIFEST_DIR")).join("crates").is_dir() {
        let plug_in = read("crates/bevy_throng/src/lib.rs");
        assert!(plug_in.edges().len() > 20);
        assert_eq!(plug_in.circles(), [""; 0]);
    }
}

#[test]
fn a_circle_is_found_even_through_a_re_export() {
    let mut modules = Crate::default();
    modules.add(Vec::new(), "mod a; mod b; mod c; pub use a::A;");
    for (name, source) in [("a", "use super::b::B;"), ("b", "fn b(_: crate::A) {}"), ("c", "use crate::A;")] {
        modules.add(vec![name.into()], source);
    }
    assert_eq!(modules.circles(), ["a uses b", "b uses a"]);
}
