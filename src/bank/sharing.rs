//! Finding what a bank holds already, so that clips and rigs share it.
//!
//! Characters of one pack have the same skeleton and the same clips, and clips of one length have the same times. So rows,
//! times and tables are looked up by a hash of their contents before they are kept. A match is always confirmed by
//! comparing, so a collision or a stale entry only costs the sharing.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};

use crate::Track;
use crate::sorting::Order;

#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    /// Addresses, by the hash of what is there.
    pub keys: HashMap<u64, u32>,
    pub values: HashMap<u64, u32>,
    /// The hashes of a row's tracks in the order of their columns, by their sum.
    orders: HashMap<u64, Arc<[u64]>>,
}

impl Known {
    /// Puts a row's members in the order that the same tracks had before, if they have been met.
    ///
    /// Columns follow a rig's walk, which a hat or a sword is enough to change. Equal tracks would then make unequal rows.
    pub fn order_as_before<M>(&mut self, members: &mut Vec<M>, track: impl Fn(&M) -> &Track) {
        let hashes: Arc<[u64]> = members.iter().map(|member| hash(track(member).values())).collect();
        let sum = hashes.iter().fold(0, |sum: u64, &hash| sum.wrapping_add(hash));
        let before = self.orders.entry(sum).or_insert_with(|| hashes.clone());
        if *before == hashes {
            return;
        }
        let mut columns = HashMap::<u64, Vec<usize>>::new();
        before.iter().enumerate().rev().for_each(|(column, &hash)| columns.entry(hash).or_default().push(column));
        let column_of = |hash: &u64| columns.get_mut(hash).and_then(Vec::pop);
        let mut placed: Vec<_> = hashes.iter().map(column_of).zip(members.drain(..)).collect();
        placed.order_by_key(|&(column, _)| column);
        members.extend(placed.into_iter().map(|(_, member)| member));
    }
}

pub(super) fn hash<T: Pod>(contents: &[T]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(cast_slice::<T, u8>(contents))
}

/// Takes away what `added` has from `start` on, if an array of `earlier` and then `added` has the same elsewhere. It returns
/// where that now is.
pub(super) fn share_end<T: Pod + Eq>(
    earlier: &[T],
    added: &mut Vec<T>,
    start: u32,
    known: &mut HashMap<u64, u32>,
) -> u32 {
    let (before, new) = added.split_at(start as usize - earlier.len());
    let address = known.entry(hash(new)).or_insert(start);
    let from_there = match (*address as usize).checked_sub(earlier.len()) {
        Some(index) => before.get(index..),
        None => earlier.get(*address as usize..),
    };
    if from_there.is_some_and(|there| there.starts_with(new)) {
        added.truncate(before.len());
    } else {
        *address = start;
    }
    *address
}
