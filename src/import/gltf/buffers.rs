//! Buffers and their views, each fetched and decompressed only if something reads it.

use std::borrow::Cow;
use std::cell::OnceCell;

use meshoptimizer_rs::{Workspace, codec};

use super::schema::{Meshopt, Root, Whole, item};
use crate::Place;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error};
use crate::import::files::Source;

pub(super) struct Buffers<'a> {
    pub root: &'a Root,
    pub source: Source<'a>,
    /// A GLB's binary chunk.
    binary: Option<&'a [u8]>,
    fetched: Vec<OnceCell<Cow<'a, [u8]>>>,
    decompressed: Vec<OnceCell<Vec<u8>>>,
}

impl<'a> Buffers<'a> {
    pub fn new(root: &'a Root, binary: Option<&'a [u8]>, source: Source<'a>) -> Self {
        let (fetched, decompressed) =
            (vec![OnceCell::new(); root.buffers.len()], vec![OnceCell::new(); root.buffer_views.len()]);
        Self { root, source, binary, fetched, decompressed }
    }

    /// A view's bytes, and its stride if it has one.
    pub fn view(&self, index: Whole, budget: &mut Budget) -> Result<(&[u8], Option<usize>)> {
        let view = item(&self.root.buffer_views, "buffer view", index)?;
        let bytes = match view.extensions.khr_meshopt.as_ref().or(view.extensions.ext_meshopt.as_ref()) {
            None => self.range(view.buffer, view.byte_offset, view.byte_length, budget),
            Some(compressed) => {
                cached(&self.decompressed[index.0], || self.decompress(compressed, budget)).map(Vec::as_slice)
            }
        };
        let stride = view.byte_stride.map(|stride| stride.0).filter(|&stride| stride > 0);
        Ok((bytes.within(|| Place::item("buffer view", index.0))?, stride))
    }

    fn range(&self, index: Whole, Whole(start): Whole, Whole(length): Whole, budget: &mut Budget) -> Result<&[u8]> {
        let buffer = item(&self.root.buffers, "buffer", index)?;
        let fetch = || {
            let bytes = match (&buffer.uri, self.binary) {
                (Some(uri), _) => Cow::Owned(self.source.fetch(uri)?),
                (None, Some(binary)) if index.0 == 0 => Cow::Borrowed(binary),
                (None, _) => return Err(error!(Schema, "it has no URI, and no binary chunk stands in for one")),
            };
            let (has, declared) = (bytes.len(), buffer.byte_length.0);
            ensure!(has >= declared, Damaged, "it is cut short: {has} bytes of the {declared} declared");
            // Many buffers can name one large file.
            budget.decode(if buffer.uri.is_some() { has } else { 0 }, 1).map(|()| bytes)
        };
        let bytes = cached(&self.fetched[index.0], fetch).within(|| Place::item("buffer", index.0))?;
        let (end, size) = (start.saturating_add(length), buffer.byte_length.0);
        ensure!(end <= size, OutOfRange, "bytes {start} to {end} are out of bounds: buffer {} has {size}", index.0);
        Ok(&bytes[start..end])
    }

    fn decompress(&self, compressed: &Meshopt, budget: &mut Budget) -> Result<Vec<u8>> {
        let (count, stride) = (compressed.count.0, compressed.byte_stride.0);
        let source = self.range(compressed.buffer, compressed.byte_offset, compressed.byte_length, budget)?;
        budget.decode(count, stride)?;
        // The densest stream spends 2 bits on a block of 256 bytes.
        let possible = count * stride / 1024 <= source.len();
        ensure!(possible, Damaged, "{} compressed bytes cannot hold {count} elements of {stride}", source.len());
        let limits = meshoptimizer_rs::Limits { max_bytes: usize::MAX, ..Default::default() };
        let workspace = &mut Workspace::new(limits);
        let failed =
            |cause| error!(Damaged, "meshopt data of {count} elements of {stride} bytes does not decode: {cause}");
        let mut bytes = match compressed.mode.as_str() {
            "ATTRIBUTES" => codec::decode_vertex_buffer(count, stride, source, workspace),
            "TRIANGLES" => codec::decode_index_buffer(count, stride, source, workspace),
            "INDICES" => codec::decode_index_sequence(count, stride, source, workspace),
            mode => return Err(error!(Schema, "{mode:?} is not a meshopt mode")),
        }
        .map_err(failed)?;
        let filter = match compressed.filter.as_deref() {
            None | Some("NONE") => return Ok(bytes),
            Some("OCTAHEDRAL") => codec::decode_filter_oct,
            Some("QUATERNION") => codec::decode_filter_quat,
            Some("EXPONENTIAL") => codec::decode_filter_exp,
            Some("COLOR") => codec::decode_filter_color,
            Some(filter) => return Err(error!(Schema, "{filter:?} is not a meshopt filter")),
        };
        filter(&mut bytes, count, stride, workspace).map_err(failed)?;
        Ok(bytes)
    }
}

pub(super) fn cached<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(made) = cell.get() {
        return Ok(made);
    }
    let made = make()?;
    Ok(cell.get_or_init(|| made))
}
