//! A bank's buffers on a device.

use bytemuck::{bytes_of, cast_slice};

use super::kernels::{Kernels, bind};
use super::limits::{binding_bytes, check_binding_size};
use super::region::{Region, STORAGE};
use super::wgpu::{BindGroup, BufferUsages, Queue};
use crate::Bank;
use crate::bank::layout::Word;
use crate::error::{Place, Result, Within};
use crate::gpu::Directory;
use crate::gpu::kernel::Needs;

/// One bank, as it was uploaded. A larger bank gets a new one, which shares the buffers if they have room.
#[derive(Debug)]
pub(super) struct Resident {
    pub bank: Bank,
    pub needs: Needs,
    pub buffers: Buffers,
}

#[derive(Clone, Debug)]
pub(super) struct Buffers {
    pub group: BindGroup,
    directory: Region,
    keys: Region,
    values: Region,
}

/// Where a larger bank goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    /// Into the same buffers if they have room. No frame may be submitted meanwhile.
    InPlace,
    /// Into new ones, which leaves the earlier bank whole for any frame that is under way.
    Apart,
}

impl Resident {
    /// Uploads what `bank` has beyond the `earlier` one that it extends, and says how many bytes that was.
    pub fn upload(
        kernels: &Kernels,
        queue: &Queue,
        bank: &Bank,
        earlier: Option<(&Self, Destination)>,
    ) -> Result<(Self, usize)> {
        let (directory, tail) = Directory::of(bank);
        let (keys, values): (&[u8], &[u8]) = (cast_slice(&bank.0.storage.keys), cast_slice(&bank.0.storage.values));
        let tail = cast_slice::<Word, u8>(&tail);
        let fitting = |bytes: usize| {
            check_binding_size(bytes as u64, &kernels.device.limits()).within(|| Place::part("the bank"))
        };
        let sizes = [fitting(keys.len())?, fitting(values.len() + tail.len())?];

        let [kept_keys, kept_values] = earlier.map_or([0, 0], |(earlier, _)| earlier.lasting_bytes());
        let buffers = match earlier {
            Some((earlier, destination)) => earlier.with_room(kernels, queue, sizes, destination)?,
            None => Buffers::new(kernels, sizes)?,
        };
        let writes = [
            (&buffers.keys, kept_keys, &keys[kept_keys..]),
            (&buffers.values, kept_values, &values[kept_values..]),
            (&buffers.values, values.len(), tail),
            (&buffers.directory, 0, bytes_of(&directory)),
        ];
        let mut uploaded = 0;
        for (region, offset, bytes) in writes {
            queue.write_buffer(&region.buffer, offset as u64, bytes);
            uploaded += bytes.len();
        }
        Ok((Self { bank: bank.clone(), needs: Needs::of(bank), buffers }, uploaded))
    }

    /// The bytes of keys and of values that every extension of this bank starts with.
    fn lasting_bytes(&self) -> [usize; 2] {
        let storage = &self.bank.0.storage;
        [size_of_val(&storage.keys[..]), size_of_val(&storage.values[..])]
    }

    /// Its own buffers, or copies that hold `sizes`. All are replaced together, so that work which is already
    /// recorded reads one whole bank, whether the old or the new.
    fn with_room(
        &self,
        kernels: &Kernels,
        queue: &Queue,
        sizes: [u64; 2],
        destination: Destination,
    ) -> Result<Buffers> {
        let old = [&self.buffers.keys, &self.buffers.values];
        if destination == Destination::InPlace && sizes[0] <= old[0].size && sizes[1] <= old[1].size {
            return Ok(self.buffers.clone());
        }
        let most = binding_bytes(&kernels.device.limits());
        let grown = |needed: u64, had: u64| if needed > had { needed.max(2 * had).min(most) } else { had };
        let buffers = Buffers::new(kernels, [grown(sizes[0], old[0].size), grown(sizes[1], old[1].size)])?;
        let mut encoder = kernels.device.create_command_encoder(&Default::default());
        for ((old, new), bytes) in old.into_iter().zip([&buffers.keys, &buffers.values]).zip(self.lasting_bytes()) {
            encoder.copy_buffer_to_buffer(&old.buffer, 0, &new.buffer, 0, bytes as u64);
        }
        queue.submit([encoder.finish()]);
        Ok(buffers)
    }
}

impl Buffers {
    fn new(kernels: &Kernels, [key_bytes, value_bytes]: [u64; 2]) -> Result<Self> {
        let (device, uniform) = (&kernels.device, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let keys = Region::zeroed(device, "throng keys", key_bytes, STORAGE)?;
        let values = Region::zeroed(device, "throng values", value_bytes, STORAGE)?;
        // Filling it is what shows that the device is not lost.
        let directory = Region::filled(device, "throng directory", &[0u8; size_of::<Directory>()], uniform)?;
        let group = bind(device, &kernels.bank_layout, (0..).zip([&directory, &keys, &values]));
        Ok(Self { group, directory, keys, values })
    }
}
