//! KHR_draco_mesh_compression, through draco-core.
//!
//! A few bytes can describe millions of triangles, so the decoder is held to about as many as the file declares, and those are
//! charged for beforehand.

use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};

use super::super::accessor::Typed;
use super::super::buffers::Buffers;
use super::schema::Draco;
use crate::budget::Budget;
use crate::error::{Result, ensure, error};

/// For the decoder's tables, and a triangle's share of the vertices.
const BYTES_PER_TRIANGLE: usize = 512;
/// Real meshes have about one, and a flat grid some tens.
const MOST_TRIANGLES_PER_BYTE: usize = 64;
/// Exporters count before they encode, which can add and remove triangles.
const SPARE_TRIANGLES: usize = 64;

pub(super) struct Decoded<'a> {
    stream: &'a Draco,
    mesh: draco_core::Mesh,
}

impl<'a> Decoded<'a> {
    pub fn new(buffers: &Buffers, stream: &'a Draco, triangles: usize, budget: &mut Budget) -> Result<Self> {
        let (bytes, _) = buffers.view(stream.buffer_view, budget)?;
        let most = (triangles + SPARE_TRIANGLES).min(bytes.len().saturating_mul(MOST_TRIANGLES_PER_BYTE));
        budget.decode(most, BYTES_PER_TRIANGLE)?;
        let limits = DecodeLimits::default()
            .with_max_faces(most as u64)
            .with_max_points(3 * most as u64)
            .with_max_decoded_bytes((most * BYTES_PER_TRIANGLE) as u64);
        let mut mesh = draco_core::Mesh::new();
        MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh)
            .map_err(|cause| error!(Damaged, "it does not decode: {cause}"))?;
        let vertices = mesh.num_points();
        ensure!(vertices <= 3 * most, Damaged, "it has {vertices} vertices, for {triangles} triangles");
        Ok(Self { stream, mesh })
    }

    pub fn vertex_count(&self) -> usize {
        self.mesh.num_points()
    }

    pub fn triangles(&self) -> Vec<[u32; 3]> {
        self.mesh.faces().iter().map(|face| face.map(|point| point.0)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.stream.attributes.contains_key(name)
    }

    /// The numbers of an attribute that it [has](Self::has), as its accessor describes them.
    pub fn attribute(&self, name: &str, accessor: Typed, budget: &mut Budget) -> Result<Vec<f32>> {
        let id = self.stream.attributes[name].0;
        let attribute = u32::try_from(id).ok().and_then(|id| self.mesh.attribute_by_unique_id(id));
        let attribute = attribute.ok_or_else(|| error!(Damaged, "it has no attribute {id}"))?;
        let (has, width) = (usize::from(attribute.num_components()), accessor.width);
        ensure!(has == width, CountMismatch, "attribute {id} has {has} components, and its accessor {width}");
        budget.decode(self.vertex_count(), width * size_of::<f32>())?;
        let mut numbers = attribute.read_f32s(self.vertex_count(), width);
        if attribute.data_type().is_integral() {
            for number in &mut numbers {
                *number = accessor.meaning_of(*number);
            }
        }
        Ok(numbers)
    }
}
