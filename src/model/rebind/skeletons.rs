//! Telling whether two skeletons are too unlike for one's clip to play on the other as it is.
//!
//! A file of clips often rests in its first frame, so this goes only by what no pose changes: each bone's offset in its
//! parent's space, and the space that the top bones stand in. A *top* bone is one that the clip poses, with no posed
//! ancestor. A bone whose translation *travels* in the clip says nothing of the skeleton, and is passed over.

use std::collections::HashMap;

use glam::{DMat3, DVec3, Vec3};

use crate::{Clip, NodeRef, Rig, Target, Track};

/// Two skeletons differ if their bones do by this fraction in all, or the spaces that they stand in do.
const MOST_DIFFERENCE: f64 = 0.04;

/// How the skeletons differ, if they do. `clip` has `to`'s indices, and `pairs` has each of its nodes in both rigs.
pub(super) fn difference(
    clip: &Clip,
    from: &Rig,
    to: &Rig,
    pairs: impl Iterator<Item = (usize, usize)>,
) -> Option<&'static str> {
    let posed = posed_nodes(clip);
    let mut total_difference = 0.0;
    let mut total_length = 0.0;
    for (own, node) in pairs {
        let Some(&travels) = posed.get(&node) else { continue };
        let is_top = !to.lineage(node).skip(1).any(|ancestor| posed.contains_key(&ancestor));
        if is_top {
            let (given, wanted) = (space_above(from, own), space_above(to, node));
            if size(given - wanted) > MOST_DIFFERENCE * size(wanted) {
                return Some("units or axes");
            }
        } else if !travels {
            let (given, wanted) = (offset(from, own), offset(to, node));
            total_difference += given.distance(wanted);
            total_length += given.length().max(wanted.length());
        }
    }
    (total_difference > MOST_DIFFERENCE * total_length).then_some("proportions, units or bone axes")
}

/// Each node that has a translation or a rotation track, and whether it travels.
fn posed_nodes(clip: &Clip) -> HashMap<usize, bool> {
    let mut posed = HashMap::new();
    for track in clip.tracks() {
        match *track.target() {
            Target::Translation(NodeRef::Index(node)) => _ = posed.insert(node, travels(track)),
            Target::Rotation(NodeRef::Index(node)) => _ = posed.entry(node).or_default(),
            _ => {}
        }
    }
    posed
}

fn travels(translation: &Track) -> bool {
    let first = Vec3::from_slice(translation.value(0));
    let slack = first.length() * MOST_DIFFERENCE as f32;
    (1..translation.key_count()).any(|key| Vec3::from_slice(translation.value(key)).distance(first) > slack)
}

/// The Frobenius norm.
fn size(axes: DMat3) -> f64 {
    axes.to_cols_array().iter().map(|number| number * number).sum::<f64>().sqrt()
}

fn offset(rig: &Rig, node: usize) -> DVec3 {
    Vec3::from(rig.nodes()[node].rest().translation).as_dvec3()
}

fn space_above(rig: &Rig, node: usize) -> DMat3 {
    rig.nodes()[node].parent().map_or(DMat3::IDENTITY, |parent| rig.trunks().rest[parent].matrix3)
}
