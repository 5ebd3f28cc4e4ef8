//! The extensions of VRM 0, VRM 1 and VRM animation: the table of bones, expressions and node constraints.
//!
//! They only add to a file that is whole without them, so an entry that names no node or morph target is left out.

use std::collections::HashMap;

use glam::DVec3;
use serde_json::Value;

use super::schema::Root;
use crate::Rig;
use crate::model::rig::avatar::{Avatar, Constraint, Expression, MorphShare, Rule};

/// VRM defines 55.
const MOST_BONES: usize = 128;
/// Avatars that are made for face tracking have about 70.
const MOST_EXPRESSIONS: usize = 256;
const MOST_CONSTRAINTS: usize = 256;
const MOST_MORPHS_PER_EXPRESSION: usize = 1024;

/// The presets of VRM 0 that VRM 1 has renamed by more than their capitals.
const RENAMED_PRESETS: [(&str, &str); 10] = [
    ("a", "aa"),
    ("i", "ih"),
    ("u", "ou"),
    ("e", "ee"),
    ("o", "oh"),
    ("joy", "happy"),
    ("sorrow", "sad"),
    ("fun", "relaxed"),
    ("blink_l", "blinkLeft"),
    ("blink_r", "blinkRight"),
];

pub(super) fn added_to(rig: Rig, root: &Root) -> Rig {
    let extensions = &root.extensions;
    let driver = |(name, entry): (&String, &Value)| Some((name.clone(), node(&rig, &entry["node"])?));
    let of_version_1 = named_expressions(&extensions["VRMC_vrm"]).map(|(name, entry)| expression(&rig, name, entry));
    let groups = items(&extensions["VRM"]["blendShapeMaster"]["blendShapeGroups"]);
    let mut holders = HashMap::<usize, Vec<usize>>::new();
    for (index, node) in root.nodes.iter().enumerate() {
        if let Some(mesh) = node.mesh {
            holders.entry(mesh.0).or_default().push(index);
        }
    }
    let of_version_0 = groups.filter_map(|group| blend_shape_group(&rig, &holders, group));
    let avatar = Avatar {
        expressions: of_version_1.chain(of_version_0).take(MOST_EXPRESSIONS).collect(),
        drivers: named_expressions(&extensions["VRMC_vrm_animation"])
            .filter_map(driver)
            .take(MOST_EXPRESSIONS)
            .collect(),
        constraints: (0..root.nodes.len())
            .filter_map(|node| constraint(&rig, root, node))
            .take(MOST_CONSTRAINTS)
            .collect(),
    };
    let bones = humanoid_bones(&rig, extensions);
    rig.with_humanoid_bones(bones).with_avatar(avatar)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

fn node(rig: &Rig, value: &Value) -> Option<usize> {
    index(value).filter(|&node| node < rig.nodes().len())
}

fn humanoid_bones(rig: &Rig, extensions: &Value) -> Vec<(String, usize)> {
    let table = |extension: &str| &extensions[extension]["humanoid"]["humanBones"];
    let keyed =
        ["VRMC_vrm", "VRMC_vrm_animation"].into_iter().filter_map(|extension| table(extension).as_object()).flatten();
    let listed = items(table("VRM")).filter_map(|entry| Some((entry["bone"].as_str()?, entry)));
    let entries = keyed.map(|(bone, entry)| (bone.as_str(), entry)).chain(listed);
    entries.filter_map(|(bone, entry)| Some((bone.into(), node(rig, &entry["node"])?))).take(MOST_BONES).collect()
}

fn named_expressions(extension: &Value) -> impl Iterator<Item = (&String, &Value)> {
    ["preset", "custom"].into_iter().filter_map(|group| extension["expressions"][group].as_object()).flatten()
}

/// `whole` is the weight that shows all of the target.
fn morph_share(rig: &Rig, node: usize, bind: &Value, whole: f64) -> Option<MorphShare> {
    let target = index(&bind["index"]).filter(|&target| target < rig.nodes()[node].weights().len())?;
    Some(MorphShare { node, target, weight: (bind["weight"].as_f64()? / whole).clamp(0.0, 1.0) as f32 })
}

fn expression(rig: &Rig, name: &str, entry: &Value) -> Expression {
    let morphs =
        items(&entry["morphTargetBinds"]).filter_map(|bind| morph_share(rig, node(rig, &bind["node"])?, bind, 1.0));
    Expression {
        name: name.into(),
        is_binary: entry["isBinary"] == true,
        morphs: morphs.take(MOST_MORPHS_PER_EXPRESSION).collect(),
    }
}

/// An expression of VRM 0, which names meshes and not nodes. `holders` has the nodes of each mesh.
fn blend_shape_group(rig: &Rig, holders: &HashMap<usize, Vec<usize>>, group: &Value) -> Option<Expression> {
    let preset = group["presetName"].as_str().filter(|&preset| !matches!(preset, "" | "unknown"));
    let renamed = RENAMED_PRESETS.iter().find(|&&(old, _)| Some(old) == preset).map(|&(_, new)| new);
    let name = renamed.or(preset).or(group["name"].as_str())?;
    let mut morphs = Vec::new();
    for bind in items(&group["binds"]).take(MOST_MORPHS_PER_EXPRESSION) {
        let nodes = index(&bind["mesh"]).and_then(|mesh| holders.get(&mesh)).into_iter().flatten();
        let shares = nodes.map_while(|&node| morph_share(rig, node, bind, 100.0));
        morphs.extend(shares.take(MOST_MORPHS_PER_EXPRESSION - morphs.len()));
    }
    Some(Expression { name: name.into(), is_binary: group["isBinary"] == true, morphs })
}

fn constraint(rig: &Rig, root: &Root, constrained: usize) -> Option<Constraint> {
    let axis = |name: &Value| {
        let name = name.as_str()?;
        let axis = DVec3::AXES[['X', 'Y', 'Z'].iter().position(|&letter| name.ends_with(letter))?];
        Some(if name.starts_with("Negative") { -axis } else { axis })
    };
    let kinds = root.nodes[constrained].extensions["VRMC_node_constraint"]["constraint"].as_object()?;
    kinds.iter().find_map(|(kind, entry)| {
        let rule = match kind.as_str() {
            "roll" => Rule::Roll(axis(&entry["rollAxis"])?),
            "aim" => Rule::Aim(axis(&entry["aimAxis"])?),
            "rotation" => Rule::Rotation,
            _ => return None,
        };
        let weight = entry["weight"].as_f64().unwrap_or(1.0).clamp(0.0, 1.0);
        Some(Constraint { node: constrained, source: node(rig, &entry["source"])?, weight, rule })
    })
}
