//! `--hide`

use std::collections::BTreeSet;

use throng::Rig;
use throng::mesh::Mesh;

/// The most names that an error lists.
const LISTED: usize = 100;

/// The meshes that no pattern names. A pattern that names none is an error.
pub fn without(patterns: &[String], rig: &Rig, meshes: Vec<Mesh>) -> Result<Vec<Mesh>, String> {
    let is_named = |mesh: &Mesh, pattern: &str| {
        let mut lineage = std::iter::successors(Some(mesh.node), |&node| rig.nodes()[node].parent());
        matches(pattern, &mesh.name) || lineage.any(|node| matches(pattern, rig.nodes()[node].name()))
    };
    if let Some(pattern) = patterns.iter().find(|pattern| !meshes.iter().any(|mesh| is_named(mesh, pattern))) {
        return Err(format!("there is no mesh {pattern:?} to hide; {}", listing(rig, &meshes)));
    }
    Ok(meshes.into_iter().filter(|mesh| !patterns.iter().any(|pattern| is_named(mesh, pattern))).collect())
}

fn listing(rig: &Rig, meshes: &[Mesh]) -> String {
    let describe = |mesh: &Mesh| match rig.nodes()[mesh.node].name() {
        node if node.is_empty() || node == mesh.name => format!("{:?}", mesh.name),
        node => format!("{:?} on {node:?}", mesh.name),
    };
    let all: BTreeSet<_> = meshes.iter().map(describe).collect();
    let (count, names) = (all.len(), Vec::from_iter(all.into_iter().take(LISTED)).join(", "));
    match count {
        0 => "there are no meshes".into(),
        1..=LISTED => format!("the meshes are {names}"),
        _ => format!("the first of {count} are {names}"),
    }
}

/// The pattern's first and last pieces must lie at the name's ends, and the others in order between them.
fn matches(pattern: &str, name: &str) -> bool {
    let pieces: Vec<_> = pattern.split('*').collect();
    let [first, middle @ .., last] = &pieces[..] else { return pattern == name };
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|text| middle.iter().try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[test]
fn a_star_stands_for_any_text() {
    for pattern in ["2H_Sword", "*Sword", "2H*", "*_*", "2*S*d", "*", "2H_Sword*"] {
        assert!(matches(pattern, "2H_Sword"), "{pattern}");
    }
    for pattern in ["Sword", "*Shield", "2H_S*Sword", "*d*S*", ""] {
        assert!(!matches(pattern, "2H_Sword"), "{pattern}");
    }
}
