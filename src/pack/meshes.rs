//! A mesh in a pack, with its material. Images are stored apart, each once, and go by their indices.

use std::collections::HashMap;
use std::sync::Arc;

use super::rigs::{read_property, write_property};
use crate::Rig;
use crate::budget::Budget;
use crate::bytes::{Reader, Writer, flag, item};
use crate::error::{Place, Result, Within, ensure, error};
use crate::mesh::{Alpha, Influence, Material, Mesh, Morph, Skinning, Texture, Wrap};

/// A mesh's flags.
const IS_SKINNED: u8 = 1;
const IS_DOUBLE_SIDED: u8 = 2;
const IS_UNLIT: u8 = 4;

const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];

/// The images of the meshes that have been written.
#[derive(Default)]
pub(super) struct Images<'a> {
    pub files: Vec<&'a [u8]>,
    by_contents: HashMap<&'a [u8], usize>,
    /// This saves hashing an image for every mesh that shares it.
    by_address: HashMap<*const [u8], usize>,
}

impl<'a> Images<'a> {
    fn index_of(&mut self, image: &'a [u8]) -> usize {
        *self.by_address.entry(image).or_insert_with(|| {
            *self.by_contents.entry(image).or_insert_with(|| {
                self.files.push(image);
                self.files.len() - 1
            })
        })
    }
}

pub(super) fn write<'a>(out: &mut Writer, mesh: &'a Mesh, images: &mut Images<'a>) {
    let material = &mesh.material;
    out.text(&mesh.name);
    out.number(mesh.node);
    out.byte(
        flag(IS_SKINNED, mesh.skinning.is_some())
            | flag(IS_DOUBLE_SIDED, mesh.is_double_sided)
            | flag(IS_UNLIT, material.is_unlit),
    );
    write_vectors(out, &mesh.positions);
    write_vectors(out, &mesh.normals);
    write_vectors(out, &mesh.tangents);
    write_vectors(out, &mesh.uvs);
    write_vectors(out, &mesh.colors);
    write_triangles(out, &mesh.triangles);
    if let Some(skinning) = &mesh.skinning {
        out.number(skinning.skin);
        out.list(&skinning.joints, |out, joints| joints.iter().for_each(|&joint| out.number(joint.into())));
        write_vectors(out, &skinning.weights);
        out.list(&skinning.further, |out, influence| {
            out.number(influence.vertex as usize);
            out.number(influence.joint.into());
            out.floats(&[influence.weight]);
        });
    }
    out.list(&mesh.morphs, |out, morph| {
        [&morph.positions, &morph.normals, &morph.tangents].into_iter().for_each(|vectors| write_vectors(out, vectors));
    });
    out.list(&mesh.visibility, write_property);

    out.text(&material.name);
    out.floats(&mesh.base_color);
    match mesh.alpha {
        Alpha::Opaque => out.byte(0),
        Alpha::Mask(cutoff) => {
            out.byte(1);
            out.floats(&[cutoff]);
        }
        Alpha::Blend => out.byte(2),
    }
    out.floats(&[material.metallic, material.roughness, material.normal_scale, material.occlusion_strength]);
    out.floats(&material.emissive);
    out.maybe(mesh.image.as_deref().map(|image| images.index_of(image)));
    write_sampler(out, mesh.wrap, mesh.is_pixelated);
    for map in material.maps() {
        out.maybe(map.as_ref().map(|map| images.index_of(&map.image)));
        if let Some(map) = map {
            write_sampler(out, map.wrap, map.is_pixelated);
            write_vectors(out, &map.uvs);
        }
    }
}

pub(super) fn write_levels(out: &mut Writer, mesh: &Mesh) {
    for level in &mesh.levels {
        out.byte(level.is_some().into());
        level.iter().for_each(|triangles| write_triangles(out, triangles));
    }
}

fn write_triangles(out: &mut Writer, triangles: &[[u32; 3]]) {
    out.list(triangles, |out, triangle| triangle.iter().for_each(|&vertex| out.number(vertex as usize)));
}

fn write_vectors<const N: usize>(out: &mut Writer, vectors: &[[f32; N]]) {
    out.number(vectors.len());
    out.floats(vectors.as_flattened());
}

fn write_sampler(out: &mut Writer, wrap: [Wrap; 2], is_pixelated: bool) {
    for wrap in wrap {
        out.byte(WRAPS.iter().position(|&each| each == wrap).expect("every way is listed") as u8);
    }
    out.byte(is_pixelated.into());
}

/// It charges the budget what [`Mesh::size_in_bytes`] counts.
pub(super) struct MeshReader<'a, 'file> {
    pub reader: &'a mut Reader<'file>,
    pub images: &'a [Arc<[u8]>],
    pub budget: &'a mut Budget,
}

impl MeshReader<'_, '_> {
    pub fn mesh(&mut self, rig: &Rig) -> Result<Mesh> {
        self.budget.decode(1, size_of::<Mesh>())?;
        let (name, node) = (self.reader.text()?.into(), self.reader.number()?);
        let flags = self.reader.flags(IS_SKINNED | IS_DOUBLE_SIDED | IS_UNLIT)?;
        let mut mesh = Mesh {
            name,
            is_double_sided: flags & IS_DOUBLE_SIDED != 0,
            ..Mesh::new(node, self.vectors()?, Vec::new())
        };
        mesh.normals = self.vectors()?;
        mesh.tangents = self.vectors()?;
        mesh.uvs = self.vectors()?;
        mesh.colors = self.vectors()?;
        mesh.triangles = self.triangles()?;
        if flags & IS_SKINNED != 0 {
            mesh.skinning = Some(self.skinning()?);
        }
        mesh.morphs = self.list("morph target", |own| {
            Ok(Morph { positions: own.vectors()?, normals: own.vectors()?, tangents: own.vectors()? })
        })?;
        mesh.visibility = self.list("property", |own| read_property(own.reader, rig.nodes().len()))?;
        self.surface(&mut mesh)?;
        mesh.material.is_unlit = flags & IS_UNLIT != 0;
        mesh.check_whole(rig).map(|()| mesh)
    }

    /// Reads a list with the levels of each of these.
    pub fn levels(&mut self, meshes: &mut [Mesh]) -> Result<()> {
        let (count, expected) = (self.reader.number()?, meshes.len());
        ensure!(count == expected, Damaged, "there are levels for {count} meshes, and the rig has {expected}");
        for (index, mesh) in meshes.iter_mut().enumerate() {
            let mut read = || {
                for level in &mut mesh.levels {
                    let is_present = self.reader.choice("the presence of a level", &[false, true])?;
                    *level = is_present.then(|| self.triangles()).transpose()?;
                }
                mesh.check_indices()
            };
            read().within(|| Place::item("mesh", index))?;
        }
        Ok(())
    }

    fn triangles(&mut self) -> Result<Vec<[u32; 3]>> {
        self.list("triangle", |own| Ok([own.index()?, own.index()?, own.index()?]))
    }

    fn skinning(&mut self) -> Result<Skinning> {
        Ok(Skinning {
            skin: self.reader.number()?,
            joints: self.list("vertex", |own| Ok([own.index()?, own.index()?, own.index()?, own.index()?]))?,
            weights: self.vectors()?,
            further: self.list("further joint", |own| {
                Ok(Influence { vertex: own.index()?, joint: own.index()?, weight: own.reader.float()? })
            })?,
        })
    }

    fn surface(&mut self, mesh: &mut Mesh) -> Result<()> {
        let name = self.reader.text()?.into();
        mesh.base_color = self.reader.vector()?;
        mesh.alpha = match self.reader.byte()? {
            0 => Alpha::Opaque,
            1 => Alpha::Mask(self.reader.float()?),
            2 => Alpha::Blend,
            other => return Err(error!(Damaged, "the use of alpha {other} is unknown")),
        };
        let [metallic, roughness, normal_scale, occlusion_strength] = self.reader.vector()?;
        let emissive = self.reader.vector()?;
        mesh.material =
            Material { name, metallic, roughness, emissive, normal_scale, occlusion_strength, ..Material::default() };
        mesh.image = self.image()?;
        (mesh.wrap, mesh.is_pixelated) = self.sampler()?;
        for map in mesh.material.maps_mut() {
            if let Some(image) = self.image()? {
                let (wrap, is_pixelated) = self.sampler()?;
                *map = Some(Texture { image, wrap, is_pixelated, uvs: self.vectors()? });
            }
        }
        Ok(())
    }

    fn image(&mut self) -> Result<Option<Arc<[u8]>>> {
        let Some(index) = self.reader.maybe()? else { return Ok(None) };
        ensure!(index < self.images.len(), Damaged, "there is no image {index}");
        Ok(Some(self.images[index].clone()))
    }

    fn sampler(&mut self) -> Result<([Wrap; 2], bool)> {
        let wrap = [self.reader.choice("the wrapping", &WRAPS)?, self.reader.choice("the wrapping", &WRAPS)?];
        Ok((wrap, self.reader.choice("the filter", &[false, true])?))
    }

    fn index<T: TryFrom<usize>>(&mut self) -> Result<T> {
        let index = self.reader.number()?;
        T::try_from(index).map_err(|_| error!(OutOfRange, "the index {index} is too large"))
    }

    fn vectors<const N: usize>(&mut self) -> Result<Vec<[f32; N]>> {
        let count = self.reader.number()?;
        let mut floats = self.reader.floats(count.saturating_mul(N))?;
        self.budget.decode(count, size_of::<[f32; N]>())?;
        Ok((0..count).map(|_| std::array::from_fn(|_| floats.next().unwrap_or_default())).collect())
    }

    fn list<T>(&mut self, what: &'static str, mut read: impl FnMut(&mut MeshReader) -> Result<T>) -> Result<Vec<T>> {
        let Self { reader, images, budget } = self;
        reader.list(item(what), usize::MAX, |reader| {
            budget.decode(1, size_of::<T>())?;
            read(&mut MeshReader { reader, images, budget })
        })
    }
}
