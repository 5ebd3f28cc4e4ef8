//! The *marks* by which a bank's rigs, clips and masks are known again. Each is a CRC-32 of what should not have changed.

use std::collections::HashMap;

use crate::bytes::Writer;
use crate::{Bank, ClipInfo, MaskId, Rig};

fn mark(write: impl FnOnce(&mut Writer)) -> u32 {
    let mut out = Writer::default();
    write(&mut out);
    crc32fast::hash(&out.0)
}

/// Each rig's marks, and its *place*: how many before it have the same.
pub(super) fn of_rigs(bank: &Bank) -> Vec<([u32; 2], usize)> {
    let mut counts = HashMap::<_, usize>::new();
    let with_place = |marks| {
        let count = counts.entry(marks).or_default();
        *count += 1;
        (marks, *count - 1)
    };
    bank.0.rigs.iter().map(|stored| of_rig(&stored.rig)).map(with_place).collect()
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

/// Of the name and the weight of each node that it gives any, in the order of their names.
pub(super) fn of_mask(bank: &Bank, mask: MaskId) -> u32 {
    let nodes = bank.0.rigs[bank.0.masks[mask.index()].rig as usize].rig.nodes();
    let weights = nodes.iter().enumerate().map(|(index, node)| (node.name(), bank.0.mask_weight(mask, index)));
    let mut weights = Vec::from_iter(weights.filter(|&(_, weight)| weight != 0.0));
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
