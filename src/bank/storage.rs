//! The two growing arrays, kept within the bank's size limit.

use bytemuck::Pod;

use super::layout::{Timeline, Word, words};
use crate::error::{Result, ensure};

#[derive(Clone, Debug)]
pub(crate) struct Storage {
    pub keys: Vec<u32>,
    pub values: Vec<Word>,
    max_bytes: usize,
}

impl Storage {
    /// Address 0 means "none", so it holds an empty timeline that is safe to search.
    pub fn new(max_bytes: usize) -> Self {
        let values = vec![[0; 4]; words::<Timeline>()];
        Self { keys: vec![u32::MAX; 4], values, max_bytes: max_bytes.min(u32::MAX as usize) }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.keys[..]) + size_of_val(&self.values[..])
    }

    /// Refuses to grow by `bytes` past the limit.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        let (needed, limit) = (self.bytes().saturating_add(bytes), self.max_bytes);
        ensure!(needed <= limit, Limit, "the bank would take {needed} bytes, and its limit is {limit}");
        Ok(())
    }

    /// Appends `count` zeroed words, and returns their address.
    pub fn reserve(&mut self, count: usize) -> Result<u32> {
        self.check_room(count.saturating_mul(size_of::<Word>()))?;
        let address = self.values.len();
        self.values.resize(address + count, [0; 4]);
        Ok(address as u32)
    }

    /// Appends a table, and returns its address.
    pub fn push<T: Pod>(&mut self, table: &[T]) -> Result<u32> {
        let bytes: &[u8] = bytemuck::cast_slice(table);
        let address = self.reserve(bytes.len().div_ceil(size_of::<Word>()))?;
        bytemuck::cast_slice_mut(&mut self.values[address as usize..])[..bytes.len()].copy_from_slice(bytes);
        Ok(address)
    }

    /// Runs `write`, and takes back what it wrote if it fails.
    pub fn transaction<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (keys, values) = (self.keys.len(), self.values.len());
        write(self).inspect_err(|_| {
            self.keys.truncate(keys);
            self.values.truncate(values);
        })
    }

    #[inline(always)]
    pub fn table<T: Pod>(&self, address: u32, count: usize) -> &[T] {
        bytemuck::cast_slice(&self.values[address as usize..][..count * words::<T>()])
    }
}
