//! Triangle meshes that go with a rig, their levels of detail, and the boxes that bound them.

mod boxes;
mod levels;
mod material;
mod skinning;
mod vertices;

use std::sync::Arc;

pub(crate) use self::levels::Levels;
pub use self::levels::MeshLevel;
pub use self::material::{Material, Texture};
pub use self::skinning::{Influence, Skinning};
use crate::error::{Result, ensure, error};
use crate::model::track::check_finite;
use crate::{NodeRef, Rig, Target};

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
    /// Each vertex's tangent, or none. The bitangent is the normal crossed with its first three numbers, times the fourth.
    pub tangents: Vec<[f32; 4]>,
    /// The rest of its material.
    pub material: Material,
    /// In a [merged](crate::Character::drawable) mesh, the index of the character's mesh that each vertex is from; or none.
    pub parts: Vec<u32>,
    pub(crate) levels: Levels,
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
    /// A displacement per vertex, or none.
    pub positions: Vec<[f32; 3]>,
    /// A change of normal per vertex, or none.
    pub normals: Vec<[f32; 3]>,
    /// A change of tangent per vertex, or none.
    pub tangents: Vec<[f32; 3]>,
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
            tangents: Vec::new(),
            material: Material::default(),
            parts: Vec::new(),
            levels: Levels::default(),
        }
    }

    /// Whether its own node moves, morphs or hides it, as opposed to its joints.
    pub(crate) fn needs_its_node(&self) -> bool {
        self.skinning.is_none() || !self.morphs.is_empty() || !self.visibility.is_empty()
    }

    /// The images of its base colour and its maps.
    pub(crate) fn images(&self) -> impl Iterator<Item = &Arc<[u8]>> {
        self.image.iter().chain(self.material.maps().into_iter().flatten().map(|map| &map.image))
    }

    /// What it takes in memory, without its names and images.
    pub(crate) fn size_in_bytes(&self) -> usize {
        let of_morph = |morph: &Morph| {
            size_of::<Morph>()
                + size_of::<[f32; 3]>() * (morph.positions.len() + morph.normals.len() + morph.tangents.len())
        };
        let of_skinning =
            |all: &Skinning| size_of_val(&*all.joints) + size_of_val(&*all.weights) + size_of_val(&*all.further);
        let arrays = [
            size_of_val(&*self.positions),
            self.triangle_lists().map(|list| size_of_val(&**list)).sum(),
            size_of_val(&*self.normals),
            size_of_val(&*self.tangents),
            size_of_val(&*self.uvs),
            size_of_val(&*self.colors),
            size_of_val(&*self.visibility),
            self.skinning.as_ref().map_or(0, of_skinning),
            self.morphs.iter().map(of_morph).sum(),
            self.material.maps().into_iter().flatten().map(|map| size_of_val(&*map.uvs)).sum(),
        ];
        size_of::<Self>() + arrays.into_iter().sum::<usize>()
    }

    /// Checks all that a renderer would index by, and not just what moves it. Its properties must give their nodes by index.
    pub(crate) fn check_whole(&self, rig: &Rig) -> Result<()> {
        self.check(rig)?;
        self.check_attributes()?;
        let (morphs, weights) = (self.morphs.len(), rig.weight_range(self.node).len());
        ensure!(morphs <= weights, CountMismatch, "it has {morphs} morph targets, and its node has {weights} weights");
        for target in &self.visibility {
            let has_its_node =
                target.node().is_none_or(|node| matches!(node, NodeRef::Index(index) if *index < rig.nodes().len()));
            let is_property = matches!(target, Target::Property { .. }) && has_its_node;
            ensure!(is_property, UnknownProperty, "the {target}, which hides it, is no property of the rig");
        }
        Ok(())
    }

    /// Checks what moves it.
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
        self.check_indices()?;
        self.skinning.as_ref().map_or(Ok(()), |skinning| skinning.check(rig, count))
    }

    /// Checks the lengths of the arrays that do not move it.
    pub(crate) fn check_attributes(&self) -> Result<()> {
        let count = self.positions.len();
        let of_maps = self.material.maps().into_iter().flatten().map(|map| map.uvs.len());
        let of_morphs = self.morphs.iter().map(|morph| morph.tangents.len());
        for length in [self.tangents.len(), self.uvs.len(), self.colors.len(), self.parts.len()]
            .into_iter()
            .chain(of_maps)
            .chain(of_morphs)
        {
            ensure!(
                length == 0 || length == count,
                CountMismatch,
                "an attribute has {length} elements for {count} vertices"
            );
        }
        Ok(())
    }

    pub(crate) fn check_indices(&self) -> Result<()> {
        let count = self.positions.len();
        match self.triangle_lists().flatten().flatten().find(|&&index| index as usize >= count) {
            Some(index) => {
                Err(error!(OutOfRange, "the vertex index {index} is out of bounds: there are {count} vertices"))
            }
            None => Ok(()),
        }
    }
}
