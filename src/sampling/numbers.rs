//! The memory of one output.
//!
//! The CPU sampler writes instances in order of clip, and so all over a large output. With pages of 4 KiB, nearly every
//! instance then misses the processor's cache of page addresses. Linux has pages of 2 MiB for memory that asks for them.

use std::fmt;
use std::ops::{Deref, DerefMut};

/// Zeroed numbers, in huge pages where the system gives them.
pub(crate) enum Numbers {
    OnHeap(Vec<f32>),
    #[cfg(target_os = "linux")]
    Mapped(memmap2::MmapMut),
}

impl Numbers {
    /// There are none if memory is lacking.
    pub fn zeroed(count: usize) -> Option<Self> {
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE_BYTES: usize = 2 << 20;
            let bytes = count.checked_mul(size_of::<f32>())?;
            if bytes >= 2 * HUGE_PAGE_BYTES {
                let mapped = memmap2::MmapMut::map_anon(bytes).ok()?;
                // A kernel that has no huge pages gives small ones, which are only slower.
                _ = mapped.advise(memmap2::Advice::HugePage);
                return Some(Self::Mapped(mapped));
            }
        }
        bytemuck::try_zeroed_vec(count).ok().map(Self::OnHeap)
    }
}

impl Deref for Numbers {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::OnHeap(numbers) => numbers,
            #[cfg(target_os = "linux")]
            Self::Mapped(bytes) => bytemuck::cast_slice(bytes),
        }
    }
}

impl DerefMut for Numbers {
    fn deref_mut(&mut self) -> &mut [f32] {
        match self {
            Self::OnHeap(numbers) => numbers,
            #[cfg(target_os = "linux")]
            Self::Mapped(bytes) => bytemuck::cast_slice_mut(bytes),
        }
    }
}

impl Clone for Numbers {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len()).expect("memory for a copy of the poses");
        copy.copy_from_slice(self);
        copy
    }
}

impl PartialEq for Numbers {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[cfg(test)]
#[test]
fn small_and_large_numbers_start_at_zero_and_are_copied_whole() {
    for count in [0, 5, (1 << 20) + 3] {
        let mut numbers = Numbers::zeroed(count).unwrap();
        assert!(numbers.len() == count && numbers.iter().all(|&number| number == 0.0));
        if let Some(last) = numbers.last_mut() {
            *last = 7.0;
        }
        assert!(numbers.clone() == numbers && (count == 0 || numbers != Numbers::zeroed(count).unwrap()));
    }
    assert!(Numbers::zeroed(usize::MAX / 8).is_none());
}
