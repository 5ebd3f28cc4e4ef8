//! Whatever is public is on a page of the manual.
//!
//! This goes by names. Each exported item must be named in code on some page. So must each public method, constant and
//! field of an exported type, and each kind of error and warning, on a page that names the type too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use syn::{ImplItem, Item, Type, UseTree, Visibility};

use crate::manual::pages;

/// The files of the modules that users can name.
const PUBLIC_MODULES: [&str; 11] = [
    "lib.rs",
    "conformance/mod.rs",
    "cpu/mod.rs",
    "import/mod.rs",
    "import/document/mod.rs",
    "mannequin/mod.rs",
    "model/mesh/mod.rs",
    "playback/mod.rs",
    "reference/mod.rs",
    "sampling/wgsl.rs",
    "wgpu_31.rs",
];

fn items(path: &Path) -> Vec<Item> {
    syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap().items
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn is_hidden(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|each| each.meta.require_list().is_ok_and(|list| list.tokens.to_string() == "hidden"))
}

fn used_names(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => used_names(&path.tree),
        UseTree::Group(group) => group.items.iter().flat_map(used_names).collect(),
        UseTree::Name(name) => vec![name.ident.to_string()],
        UseTree::Rename(rename) => vec![rename.rename.to_string()],
        UseTree::Glob(_) => panic!("a glob hides what is exported"),
    }
}

fn exported_names(item: &Item) -> Vec<String> {
    let (visibility, name) = match item {
        Item::Use(item) if is_public(&item.vis) && !is_hidden(&item.attrs) => return used_names(&item.tree),
        Item::Const(item) => (&item.vis, &item.ident),
        Item::Enum(item) => (&item.vis, &item.ident),
        Item::Fn(item) if !is_hidden(&item.attrs) => (&item.vis, &item.sig.ident),
        Item::Struct(item) => (&item.vis, &item.ident),
        Item::Trait(item) => (&item.vis, &item.ident),
        _ => return Vec::new(),
    };
    is_public(visibility).then(|| name.to_string()).into_iter().collect()
}

/// The type that an item declares or implements, and the public members that it gives it.
fn members(item: &Item) -> Option<(String, Vec<String>)> {
    let (owner, members): (_, Vec<_>) = match item {
        Item::Struct(item) => {
            let fields = item.fields.iter().filter(|field| is_public(&field.vis));
            (&item.ident, fields.filter_map(|field| field.ident.as_ref()).collect())
        }
        Item::Enum(item) if item.ident == "ErrorKind" || item.ident == "WarningKind" => {
            (&item.ident, item.variants.iter().map(|variant| &variant.ident).collect())
        }
        Item::Impl(block) if block.trait_.is_none() => {
            let Type::Path(owner) = &*block.self_ty else { return None };
            let names = block.items.iter().filter_map(|member| match member {
                ImplItem::Fn(method) if is_public(&method.vis) => Some(&method.sig.ident),
                ImplItem::Const(constant) if is_public(&constant.vis) => Some(&constant.ident),
                _ => None,
            });
            (&owner.path.segments.last()?.ident, names.collect())
        }
        _ => return None,
    };
    Some((owner.to_string(), members.into_iter().map(ToString::to_string).collect()))
}

/// Whether a file has a private type of its own with an exported one's name.
fn has_private_type(items: &[Item], name: &str) -> bool {
    items.iter().any(|item| match item {
        Item::Struct(item) => item.ident == name && !is_public(&item.vis),
        Item::Enum(item) => item.ident == name && !is_public(&item.vis),
        _ => false,
    })
}

fn library_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| !path.ends_with("bin"));
    paths.flat_map(|path| if path.is_dir() { library_files(&path) } else { vec![path] }).collect()
}

/// The words in a page's code, whether it is in a block or in a line.
fn words_in_code(page: &str) -> BTreeSet<String> {
    let page = page.replace("```", "`");
    let code = page.split('`').skip(1).step_by(2);
    code.flat_map(|code| code.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .map(String::from)
        .collect()
}

#[test]
fn whatever_is_public_is_on_a_page() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let pages = Vec::from_iter(pages().iter().map(|(_, page)| words_in_code(page)));
    let are_on_a_page = |names: &[&String]| pages.iter().any(|page| names.iter().all(|&name| page.contains(name)));

    let public_items = PUBLIC_MODULES.iter().flat_map(|module| items(&source.join(module)));
    let exported = BTreeSet::from_iter(public_items.flat_map(|item| exported_names(&item)));
    let mut missing = Vec::from_iter(exported.iter().filter(|&name| !are_on_a_page(&[name])).cloned());

    let mut count = 0;
    for items in library_files(&source).iter().map(|file| items(file)) {
        for (owner, members) in items.iter().filter_map(members) {
            if exported.contains(&owner) && !has_private_type(&items, &owner) {
                count += members.len();
                let absent = members.iter().filter(|&member| !are_on_a_page(&[&owner, member]));
                missing.extend(absent.map(|member| format!("{owner}::{member}")));
            }
        }
    }
    assert!(exported.len() > 90 && count > 400, "{} items with {count} members", exported.len());
    assert!(missing.is_empty(), "these are on no page: {missing:?}");
}
