//! The *marks* by which a bank's rigs, clips and masks are known again. Each is a CRC-32 of what should not have changed.

use std::collections::HashMap;

use crate::bytes::Writer;
use crate::{Bank, ClipInfo, MaskId, Rig};

fn mark(write: impl FnOnce(&mut Writer)) -> u32 {
    let mut out = Writer::default();
    write(&mut out);
    crc32fast::hash(&out.0)
}

/// Each rig's marks, and its *place*: how many before it have the same, and the same name.
pub(super) fn of_rigs(bank: &Bank) -> Vec<([u32; 2], usize)> {
    let mut counts = HashMap::<_, usize>::new();
    let mut all = Vec::new();
    for stored in &bank.0.rigs {
        let marks = of_rig(&stored.rig);
        let count = counts.entry((&stored.name, marks)).or_default();
        all.push((marks, *count));
        *count += 1;
    }
    all
}

/// Of its nodes' names, and of their translations at rest.
fn of_rig(rig: &Rig) -> [u32; 2] {
    [
        mark(|out| out.list(rig.nodes(), |out, node| out.text(node.name()))),
        mark(|out| out.list(rig.nodes(), |out, node| out.floats(&node.rest().translation))),
    ]
}

/// Of its events' times and names.
pub(super) fn of_events(clip: &ClipInfo) -> u32 {
    mark(|out| {
        out.list(clip.events(), |out, event| {
            out.floats(&[event.time()]);
            out.text(event.name());
        });
    })
}

/// Of the name and the weight of each node whose weight is not its parent's, or 0 for a root, in the order of their names. So it
/// stays the same when a rig gains or loses a prop or a finger.
pub(super) fn of_mask(bank: &Bank, mask: MaskId) -> u32 {
    let nodes = bank.0.rigs[bank.0.masks[mask.index()].rig as usize].rig.nodes();
    let weight_of = |node: Option<usize>| node.map_or(0.0, |node| bank.0.mask_weight(mask, node));
    let changes = (0..nodes.len()).filter(|&node| weight_of(Some(node)) != weight_of(nodes[node].parent()));
    let mut weights = Vec::from_iter(changes.map(|node| (nodes[node].name(), weight_of(Some(node)))));
    weights.sort_by_key(|&(name, _)| name);
    mark(|out| {
        out.list(weights, |out, (name, weight)| {
            out.text(name);
            out.floats(&[weight]);
        });
    })
}

/// Clips of one rig and name are told apart by this, and then by their order.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ClipMarks {
    pub duration: f32,
    pub events: u32,
    pub has_root_motion: bool,
}

impl ClipMarks {
    pub fn of(clip: &ClipInfo) -> Self {
        Self { duration: clip.duration(), events: of_events(clip), has_root_motion: clip.root_path.is_some() }
    }
}
