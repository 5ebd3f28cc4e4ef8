//! Triangle meshes that go with a rig, and the boxes that bound them.

mod boxes;
mod skinning;

use std::sync::Arc;

pub use self::skinning::{Influence, Skinning};
use crate::error::{Result, ensure, error};
use crate::model::track::check_finite;
use crate::{Rig, Target};

/// How the glTF pointer to a node's visibility ends.
#[cfg(feature = "import")]
pub(crate) const VISIBILITY: &str = "/extensions/KHR_node_visibility/visible";

/// Triangles of one material. A skinned mesh is drawn with the palette, and any other with its node's
/// [socket](Rig::with_sockets).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// The node that holds it, and its morph weights.
    pub node: usize,
    /// Each vertex's position.
    pub positions: Vec<[f32; 3]>,
    /// Vertex indices, counter-clockwise from the front.
    pub triangles: Vec<[u32; 3]>,
    /// Each vertex's normal, or none.
    pub normals: Vec<[f32; 3]>,
    /// Each vertex's place in the image, or none.
    pub uvs: Vec<[f32; 2]>,
    /// How its vertices follow a skin, if they do.
    pub skinning: Option<Skinning>,
    /// Its morph targets, in the order of the node's weights.
    pub morphs: Vec<Morph>,
    /// Linear red, green, blue and alpha.
    pub base_color: [f32; 4],
    /// The base colour's texture as a PNG or JPEG file, or as WebP if there is no other. Meshes with one image share it.
    pub image: Option<Arc<[u8]>>,
    /// Its name in the file, or else its node's. The parts of a mesh with several materials share it.
    pub name: String,
    /// Each vertex's linear red, green, blue and alpha, which multiply the base colour; or none.
    pub colors: Vec<[f32; 4]>,
    /// What the alpha of its colour does.
    pub alpha: Alpha,
    /// Whether the backs of its triangles are drawn.
    pub is_double_sided: bool,
    /// What lies past the image's edges, across and down.
    pub wrap: [Wrap; 2],
    /// Whether its image is enlarged as squares, without filtering.
    pub is_pixelated: bool,
    /// The [properties](Rig::property) by which clips show and hide it. It is drawn while none of them is 0.
    pub visibility: Vec<Target>,
}

/// What the alpha of a mesh's colour does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Alpha {
    /// Nothing.
    #[default]
    Opaque,
    /// The surface is cut away wherever it is under this.
    Mask(f32),
    /// It is the surface's opacity.
    Blend,
}

/// What lies past an image's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The image again.
    #[default]
    Repeat,
    /// The edge's colour.
    Clamp,
    /// The image's reflection.
    Mirror,
}

/// What one morph target adds at weight 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Morph {
    /// A displacement a vertex, or none.
    pub positions: Vec<[f32; 3]>,
    /// A change of normal a vertex, or none.
    pub normals: Vec<[f32; 3]>,
}

impl Mesh {
    /// A white, double-sided mesh that is rigid on a node.
    pub fn new(node: usize, positions: Vec<[f32; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        Self {
            node,
            positions,
            triangles,
            normals: Vec::new(),
            uvs: Vec::new(),
            skinning: None,
            morphs: Vec::new(),
            base_color: [1.0; 4],
            image: None,
            name: String::new(),
            colors: Vec::new(),
            alpha: Alpha::Opaque,
            is_double_sided: true,
            wrap: [Wrap::Repeat; 2],
            is_pixelated: false,
            visibility: Vec::new(),
        }
    }

    /// Whether its own node moves, morphs or hides it, as opposed to its joints.
    pub(crate) fn needs_its_node(&self) -> bool {
        self.skinning.is_none() || !self.morphs.is_empty() || !self.visibility.is_empty()
    }

    pub(crate) fn check(&self, rig: &Rig) -> Result<()> {
        rig.find(self.node)?;
        let count = self.positions.len();
        let morphs = self.morphs.iter().flat_map(|morph| [&morph.positions, &morph.normals]);
        for vectors in morphs.chain([&self.positions, &self.normals]) {
            ensure!(
                vectors.is_empty() || vectors.len() == count,
                CountMismatch,
                "an attribute has {} elements for {count} vertices",
                vectors.len()
            );
            check_finite(vectors.as_flattened())?;
        }
        if let Some(index) = self.triangles.as_flattened().iter().find(|&&index| index as usize >= count) {
            return Err(error!(OutOfRange, "the vertex index {index} is out of bounds: there are {count} vertices"));
        }
        self.skinning.as_ref().map_or(Ok(()), |skinning| skinning.check(rig, count))
    }
}
