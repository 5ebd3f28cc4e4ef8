//! A clip's tables with a word for each node.
//!
//! Most are stored whole. But a clip that moves a few nodes of a large rig would then be nearly all table, so its tables
//! are cut into *pages*. Only the pages that differ from those of a clip with no tracks are stored, and a list gives the
//! address of every page. The address of such a table is that of its list, marked with [`PAGED`].

use super::layout::Word;
use super::scan;
use super::storage::{Additions, Storage};
use crate::error::Result;

/// Above every address, and below the sign bit, which the kernels use to tell a table from a weight.
pub(crate) const PAGED: u32 = 1 << 30;
pub(crate) const PAGE_WORDS: usize = 64;

/// Stores a table, and returns its address. `blank` is the same table for a clip with no tracks.
pub(super) fn store(table: &[Word], blank: u32, storage: &mut Additions) -> Result<u32> {
    // The tiled kernel takes rigs up to this size, and is spared the code for pages.
    if table.len() <= scan::MOST_NODES {
        return storage.push(table);
    }
    let pages = || table.chunks(PAGE_WORDS).zip((blank..).step_by(PAGE_WORDS));
    let differs: Vec<_> = pages().map(|(page, blank)| storage.words(blank, page.len()) != page).collect();
    // Pages cost a further load, which is worth it only if they save much.
    if 2 * differs.iter().filter(|&&differs| differs).count() > differs.len() {
        return storage.push(table);
    }
    let mut list = Vec::with_capacity(differs.len());
    for ((page, blank), differs) in pages().zip(differs) {
        list.push(if differs { storage.push(page)? } else { blank });
    }
    Ok(storage.push(&list)? | PAGED)
}

/// The address of a node's word in a table. It is the twin of `node_word` in `shaders/library/bank.wgsl`.
#[inline(always)]
pub(crate) fn address(storage: &Storage, table: u32, position: usize) -> u32 {
    if table & PAGED == 0 {
        return table + position as u32;
    }
    let page = position / PAGE_WORDS;
    storage.values[(table - PAGED) as usize + page / 4][page % 4] + (position % PAGE_WORDS) as u32
}
