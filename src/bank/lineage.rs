//! Arrays that a bank shares with the banks that extend it.
//!
//! An extension only appends. So a line of banks, each made from the one before, can share one allocation, of which
//! each sees its own length. Adding a clip then costs what the clip takes, while earlier banks stay whole for whoever
//! still samples them. The array moves only when it is full, to one twice as large, or when a bank that is not the last
//! of its line is extended.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use append_only_bytes::{AppendOnlyBytes, BytesSlice};
use bytemuck::{Pod, cast_slice};

/// The first element lies on a multiple of this, so that no 16-byte word straddles two cache lines.
const ALIGNMENT: usize = 16;

/// The first elements of an array that others may append to.
#[derive(Clone)]
pub(crate) struct Prefix<T> {
    own: BytesSlice,
    /// The whole array, if it has room to grow.
    line: Option<Arc<Mutex<AppendOnlyBytes>>>,
    element: PhantomData<T>,
}

impl<T: Pod> Prefix<T> {
    /// An array with no room to spare, since most banks are never extended.
    pub fn new(elements: &[T]) -> Self {
        Self { line: None, ..Self::allocate(&[elements], 0) }
    }

    /// This and then `more`.
    pub fn extended(&self, more: &[T]) -> Self {
        let bytes: &[u8] = cast_slice(more);
        if bytes.is_empty() {
            return self.clone();
        }
        if let Some(line) = &self.line {
            let mut line = line.lock().unwrap_or_else(PoisonError::into_inner);
            let is_last = line.len() == self.own.end();
            if is_last && line.len() + bytes.len() <= line.capacity() {
                line.push_slice(bytes);
                return Self { own: line.slice(self.own.start()..), ..self.clone() };
            }
        }
        Self::allocate(&[self, more], self.own.len())
    }

    fn allocate(parts: &[&[T]], spare_bytes: usize) -> Self {
        let bytes: usize = parts.iter().map(|&part| size_of_val(part)).sum();
        let mut line = AppendOnlyBytes::with_capacity(ALIGNMENT + bytes + spare_bytes);
        let start = line.as_bytes().as_ptr().addr().wrapping_neg() % ALIGNMENT;
        line.push_slice(&[0; ALIGNMENT][..start]);
        for part in parts {
            line.push_slice(cast_slice(part));
        }
        Self { own: line.slice(start..), line: Some(Arc::new(Mutex::new(line))), element: PhantomData }
    }
}

impl<T: Pod> Deref for Prefix<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        cast_slice(&self.own)
    }
}

impl<T: Pod> fmt::Debug for Prefix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} elements]", self.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_shares_its_array_and_a_fork_disturbs_nobody() {
        let first = Prefix::new(&[1u32, 2, 3, 4]).extended(&[5]);
        let (next, fork) = (first.extended(&[6]), first.extended(&[7, 8]));
        assert_eq!([&first[..], &next, &fork], [&[1, 2, 3, 4, 5][..], &[1, 2, 3, 4, 5, 6], &[1, 2, 3, 4, 5, 7, 8]]);
        assert_eq!([&next, &fork].map(|other| other.as_ptr() == first.as_ptr()), [true, false]);
    }
}
