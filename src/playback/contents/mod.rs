//! The table of contents of a saved crowd: the rigs, clips, masks, parameters, trees and machines that its instances use.
//!
//! Instances refer to each by its number in the table. The table says what each is in terms that do not depend on a bank's ids, so
//! that a bank in another order can find them again. Each has its number from its first use, so equal crowds have equal tables.

mod finding;
mod listing;
mod marks;

pub(crate) use finding::{Changes, Contents, Shelf};
pub(crate) use listing::Listing;

use crate::bytes::Format;

pub(crate) const FORMAT: Format = Format { name: "saved crowd", signature: *b"\x89THRSAV\n", version: 1 };

/// What follows the table.
pub(crate) const A_CROWD: u8 = 0;
pub(crate) const AN_INSTANCE: u8 = 1;

const MOST_RIGS: usize = 4096;
const MOST_CLIPS: usize = 65_536;
const MOST_MASKS: usize = 65_536;
const MOST_PARAMETERS: usize = 1024;
const MOST_TREES: usize = 65_536;
const MOST_MACHINES: usize = 4096;

/// The kinds of motion.
const CLIP: u8 = 0;
const TREE: u8 = 1;
const MACHINE: u8 = 2;
