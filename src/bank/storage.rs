//! A bank's two arrays, and what a builder is adding to them.

use bytemuck::Pod;

use super::layout::{Timeline, Word, words};
use super::lineage::Prefix;
use super::sharing::{Known, share_end};
use crate::error::{Result, ensure};

#[derive(Clone, Debug)]
pub(crate) struct Storage {
    pub keys: Prefix<u32>,
    pub values: Prefix<Word>,
}

impl Storage {
    /// Address 0 means "none", so it holds an empty timeline that is safe to search.
    pub fn new() -> Self {
        Self { keys: Prefix::new(&[u32::MAX; 4]), values: Prefix::new(&[[0; 4]; words::<Timeline>()]) }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.keys[..]) + size_of_val(&self.values[..])
    }

    #[inline(always)]
    pub fn table<T: Pod>(&self, address: u32, count: usize) -> &[T] {
        bytemuck::cast_slice(&self.values[address as usize..][..count * words::<T>()])
    }
}

/// What is being appended to a storage, kept within the bank's size limit. Its addresses go on from the storage's.
#[derive(Debug)]
pub(crate) struct Additions {
    earlier: Storage,
    keys: Vec<u32>,
    values: Vec<Word>,
    pub(super) known: Known,
    max_bytes: usize,
}

impl Additions {
    pub(super) fn new(earlier: &Storage, known: Known, max_bytes: usize) -> Self {
        let max_bytes = max_bytes.min(u32::MAX as usize);
        Self { earlier: earlier.clone(), keys: Vec::new(), values: Vec::new(), known, max_bytes }
    }

    /// The storage with these at its end.
    pub(super) fn finish(self) -> (Storage, Known) {
        let (keys, values) = (self.earlier.keys.extended(&self.keys), self.earlier.values.extended(&self.values));
        (Storage { keys, values }, self.known)
    }

    /// Refuses to grow by `bytes` past the limit.
    fn check_room(&self, bytes: usize) -> Result<()> {
        let used = self.earlier.bytes() + size_of_val(&self.keys[..]) + size_of_val(&self.values[..]);
        let (needed, limit) = (used.saturating_add(bytes), self.max_bytes);
        ensure!(needed <= limit, Limit, "the bank would take {needed} bytes, and its limit is {limit}");
        Ok(())
    }

    /// The address of the next word to be added.
    pub fn next_address(&self) -> u32 {
        (self.earlier.values.len() + self.values.len()) as u32
    }

    /// Appends `count` zeroed words, and returns their address.
    pub fn reserve(&mut self, count: usize) -> Result<u32> {
        self.check_room(count.saturating_mul(size_of::<Word>()))?;
        let address = self.next_address();
        self.values.resize(self.values.len() + count, [0; 4]);
        Ok(address)
    }

    /// The words from an address that was added here to the end.
    pub fn words_from(&mut self, address: u32) -> &mut [Word] {
        &mut self.values[address as usize - self.earlier.values.len()..]
    }

    /// Appends a table, and returns its address.
    pub fn push<T: Pod>(&mut self, table: &[T]) -> Result<u32> {
        let bytes: &[u8] = bytemuck::cast_slice(table);
        let address = self.reserve(bytes.len().div_ceil(size_of::<Word>()))?;
        bytemuck::cast_slice_mut(self.words_from(address))[..bytes.len()].copy_from_slice(bytes);
        Ok(address)
    }

    /// The same, unless the bank has that table already.
    pub fn share<T: Pod>(&mut self, table: &[T]) -> Result<u32> {
        self.push(table).map(|address| self.share_from(address))
    }

    /// Takes back the words from an address on if the bank has them already, and returns where they are.
    pub fn share_from(&mut self, address: u32) -> u32 {
        share_end(&self.earlier.values, &mut self.values, address, &mut self.known.values)
    }

    /// Appends `count` keys unless the bank has them already, and returns their address.
    pub fn share_keys(&mut self, count: usize, keys: impl Iterator<Item = u32>) -> Result<u32> {
        self.check_room(count * size_of::<u32>())?;
        let address = self.earlier.keys.len() + self.keys.len();
        self.keys.extend(keys);
        Ok(share_end(&self.earlier.keys, &mut self.keys, address as u32, &mut self.known.keys))
    }

    /// Runs `write`, and takes back what it wrote if it fails.
    pub fn transaction<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (keys, values) = (self.keys.len(), self.values.len());
        write(self).inspect_err(|_| {
            self.keys.truncate(keys);
            self.values.truncate(values);
        })
    }
}
