//! A clip's tables with a word for each node. A table's address is marked with the form that it is stored in.
//!
//! A clip's channels are *narrow* if they can be: one number a node, in `keys`. That takes a quarter of the room, and a lane of
//! the tiled kernel can fetch it ahead into one register.
//!
//! Other tables are *wide*, and most of those are stored whole. But a clip that moves a few nodes of a large rig would then be
//! nearly all table, so its tables are cut into *pages*. Only the pages that are not blank are stored, and a list gives the
//! address of every page.
//!
//! A compressed clip whose additive layers measure from first keys, as most do, needs no table of default values at all.

use super::layout::{HALF_BITS, Word, source};
use super::storage::{Additions, Storage};
use super::{bit_rows, scan};
use crate::error::Result;

/// The marks are above every address, and below the sign bit, which the kernels use to tell a table from a weight.
pub(crate) const PAGED: u32 = 1 << 30;
pub(crate) const NARROW: u32 = 1 << 29;
/// In place of a table of default values, on the address of the clip's timelines: each is its track's first key.
pub(crate) const FIRST_KEYS: u32 = 1 << 28;

pub(crate) const PAGE_WORDS: usize = 64;

/// A narrow channel has a column, and its source above that.
pub(crate) const NARROW_BITS: u32 = 10;
pub(crate) const NARROW_COLUMN_BITS: u32 = 8;
pub(crate) const NARROW_COLUMNS: u32 = (1 << NARROW_COLUMN_BITS) - 1;
/// The bits of an entry that are its rotation's. Most nodes only turn, and have no others.
pub(crate) const NARROW_ROTATION: u32 = ((1 << NARROW_BITS) - 1) << NARROW_BITS;
/// Where a channel's source lies once it is widened.
pub(crate) const NARROW_SOURCES: u32 = ((1 << (NARROW_BITS - NARROW_COLUMN_BITS)) - 1) << HALF_BITS;

/// Stores a table, and returns its address. `blank` is that of as many zeros.
pub(super) fn store(table: &[Word], blank: u32, storage: &mut Additions) -> Result<u32> {
    let is_used = |page: &[Word]| page.iter().any(|word| *word != [0; 4]);
    let (used, pages) =
        (table.chunks(PAGE_WORDS).filter(|page| is_used(page)).count(), table.len().div_ceil(PAGE_WORDS));
    if used == 0 {
        return Ok(blank);
    }
    // The tiled kernel takes rigs up to this size, and is spared the code for pages. They cost a further load, which is
    // worth it only if they save much.
    if table.len() <= scan::MOST_NODES || 2 * used > pages {
        return storage.share(table);
    }
    let store_page = |page| if is_used(page) { storage.share(page) } else { Ok(blank) };
    let list = table.chunks(PAGE_WORDS).map(store_page).collect::<Result<Vec<_>>>()?;
    Ok(storage.share(&list)? | PAGED)
}

/// The same for a clip's channels.
pub(super) fn store_narrow(channels: &[Word], blank: u32, storage: &mut Additions) -> Result<u32> {
    let fits = |channel: &u32| channel & !(NARROW_SOURCES | NARROW_COLUMNS) == 0;
    if !(1..=scan::MOST_NODES).contains(&channels.len()) || !channels.as_flattened().iter().all(fits) {
        return store(channels, blank, storage);
    }
    let narrowed = |&channel: &u32| {
        let (source, column) = source::split(channel);
        source << NARROW_COLUMN_BITS | column
    };
    let joined = |word: &Word| word[..3].iter().map(narrowed).rfold(0, |above, channel| above << NARROW_BITS | channel);
    let numbers = channels.iter().map(joined).chain([0; bit_rows::PADDING]);
    match storage.share_keys(channels.len() + bit_rows::PADDING, numbers)? {
        address @ ..NARROW => Ok(address | NARROW),
        _ => store(channels, blank, storage),
    }
}

/// A node's word in a table. It is the twin of `node_word` in `shaders/library/bank.wgsl`.
#[inline(always)]
pub(crate) fn word(storage: &Storage, table: u32, position: usize) -> Word {
    if table < NARROW {
        return storage.values[table as usize + position];
    }
    if table < PAGED {
        let number = storage.keys[(table - NARROW) as usize + position];
        let widened =
            |narrow: u32| narrow & NARROW_COLUMNS | narrow << (HALF_BITS - NARROW_COLUMN_BITS) & NARROW_SOURCES;
        if number & !NARROW_ROTATION == 0 {
            return [0, widened(number >> NARROW_BITS), 0, 0];
        }
        return [widened(number), widened(number >> NARROW_BITS), widened(number >> (2 * NARROW_BITS)), 0];
    }
    let page = position / PAGE_WORDS;
    storage.values[storage.values[(table - PAGED) as usize + page / 4][page % 4] as usize + position % PAGE_WORDS]
}
