//! A primitive's attributes and triangles, from its accessors or its Draco stream.

use std::rc::Rc;

use super::super::accessor::Numbers;
use super::super::buffers::Buffers;
use super::super::schema::item;
use super::draco::Decoded;
use super::schema::{Attributes, Primitive};
use crate::Place;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error};
use crate::mesh::Skinning;

const TRIANGLES: usize = 4;
const TRIANGLE_STRIP: usize = 5;
const TRIANGLE_FAN: usize = 6;

pub(super) struct Vertices<'a, 'file> {
    buffers: &'a Buffers<'file>,
    primitive: &'a Primitive,
    attributes: &'a Attributes,
    draco: Option<Decoded<'a>>,
    count: usize,
    /// The vertices that its triangles use, if only those are read.
    used: Option<Rc<[u32]>>,
}

impl<'a, 'file> Vertices<'a, 'file> {
    pub fn new(buffers: &'a Buffers<'file>, primitive: &'a Primitive, budget: &mut Budget) -> Result<Self> {
        let attributes = &primitive.attributes;
        let position = *attributes.get("POSITION").ok_or_else(|| error!(Schema, "it has no positions"))?;
        let accessor = item(&buffers.root.accessors, "accessor", position)?;
        // A file may have a plain copy beside its Draco stream.
        if accessor.buffer_view.is_some() || accessor.sparse.is_some() {
            return Ok(Self { buffers, primitive, attributes, draco: None, count: accessor.count.0, used: None });
        }
        let missing = || error!(Unsupported, "its vertices are neither in a buffer nor in a Draco stream");
        let stream = primitive.extensions.draco.as_ref().ok_or_else(missing)?;
        let corners = match primitive.indices {
            Some(indices) => item(&buffers.root.accessors, "accessor", indices)?.count.0,
            None => accessor.count.0,
        };
        let draco = Decoded::new(buffers, stream, corners / 3, budget).within(|| Place::part("Draco stream"))?;
        Ok(Self { buffers, primitive, attributes, count: draco.vertex_count(), draco: Some(draco), used: None })
    }

    /// The same vertices with a morph target's attributes, which Draco never holds.
    pub fn morph_target(&self, attributes: &'a Attributes) -> Self {
        Self { attributes, draco: None, used: self.used.clone(), ..*self }
    }

    pub fn has(&self, name: &str) -> bool {
        self.attributes.contains_key(name)
    }

    /// An attribute of every vertex, or nothing if it is absent.
    pub fn attribute<const N: usize>(&self, name: &str, budget: &mut Budget) -> Result<Vec<[f32; N]>> {
        let Some(&accessor) = self.attributes.get(name) else { return Ok(Vec::new()) };
        let typed = self.buffers.typed(accessor, &[&format!("VEC{N}")], Numbers::Any).within(|| Place::part(name))?;
        let numbers = match self.draco.as_ref().filter(|draco| draco.has(name)) {
            Some(draco) => draco.attribute(name, typed, budget).within(|| Place::part("Draco stream")),
            None => {
                let (has, count) = (typed.count, self.count);
                ensure!(has == count, CountMismatch at Place::part(name), "it has {has} elements for {count} vertices");
                match &self.used {
                    Some(used) => self.buffers.read_some(typed, used, budget),
                    None => self.buffers.read(typed, budget, |number| number as f32),
                }
            }
        };
        Ok(numbers.within(|| Place::part(name))?.as_chunks().0.into())
    }

    /// The first set of colours, which may lack an alpha.
    pub fn colors(&self, budget: &mut Budget) -> Result<Vec<[f32; 4]>> {
        const NAME: &str = "COLOR_0";
        let Some(&accessor) = self.attributes.get(NAME) else { return Ok(Vec::new()) };
        let colors = match self.buffers.typed(accessor, &["VEC3", "VEC4"], Numbers::FloatOrNormalized)?.width {
            3 => self.attribute(NAME, budget)?.into_iter().map(|[red, green, blue]| [red, green, blue, 1.0]).collect(),
            _ => self.attribute(NAME, budget)?,
        };
        crate::model::track::check_finite(colors.as_flattened()).map(|()| colors)
    }

    /// Its triangles. Many primitives may share one list of vertices, so if these use at most half of theirs, only those are
    /// read from here on, and the triangles count among them.
    pub fn narrow_to_triangles(&mut self, budget: &mut Budget) -> Result<Vec<[u32; 3]>> {
        let triangles = self.triangles(budget)?;
        if self.uses_most(triangles.as_flattened()) {
            return Ok(triangles);
        }
        let mut used = triangles.as_flattened().to_vec();
        used.sort_unstable();
        used.dedup();
        let is_in_bounds = used.last().is_some_and(|&last| (last as usize) < self.count);
        if self.draco.is_some() || !is_in_bounds {
            return Ok(triangles);
        }
        let renumbered = |vertex: u32| used.partition_point(|&earlier| earlier < vertex) as u32;
        let triangles = triangles.into_iter().map(|triangle| triangle.map(renumbered)).collect();
        self.used = Some(used.into());
        Ok(triangles)
    }

    fn uses_most(&self, corners: &[u32]) -> bool {
        if 2 * corners.len() <= self.count {
            return false;
        }
        let mut is_used = vec![false; self.count];
        let is_new =
            |&&vertex: &&u32| is_used.get_mut(vertex as usize).is_some_and(|is_used| !std::mem::replace(is_used, true));
        2 * corners.iter().filter(is_new).count() > self.count
    }

    fn triangles(&self, budget: &mut Budget) -> Result<Vec<[u32; 3]>> {
        if let Some(draco) = &self.draco {
            return Ok(draco.triangles());
        }
        let order = match self.primitive.indices {
            Some(accessor) => {
                let typed = self.buffers.typed(accessor, &["SCALAR"], Numbers::Unsigned)?;
                self.buffers.read(typed, budget, |index| index as u32)?
            }
            None => (0..self.count as u32).collect(),
        };
        budget.decode(order.len(), size_of::<[u32; 3]>())?;
        let overlapping = 0..order.len().saturating_sub(2);
        match self.primitive.mode.map_or(TRIANGLES, |mode| mode.0) {
            TRIANGLES => Ok(order.as_chunks().0.into()),
            TRIANGLE_STRIP => Ok(overlapping.map(|i| [order[i], order[i + 1 + i % 2], order[i + 2 - i % 2]]).collect()),
            TRIANGLE_FAN => Ok(overlapping.map(|i| [order[i + 1], order[i + 2], order[0]]).collect()),
            mode => Err(error!(Unsupported, "its mode {mode} is not one of triangles")),
        }
    }

    /// Gathers every set of four joints and weights.
    pub fn skinning(&self, skin: usize, budget: &mut Budget) -> Result<Skinning> {
        let count = self.used.as_ref().map_or(self.count, |used| used.len());
        let mut sets = Vec::new();
        for set in (0..).take_while(|set| self.has(&format!("JOINTS_{set}"))) {
            let weights = self.attribute::<4>(&format!("WEIGHTS_{set}"), budget)?;
            ensure!(weights.len() == count, Schema, "it has JOINTS_{set} but no WEIGHTS_{set}");
            sets.push((self.attribute::<4>(&format!("JOINTS_{set}"), budget)?, weights));
            budget.decode(if set > 0 { count } else { 0 }, 4 * Skinning::BYTES_PER_FURTHER_JOINT)?;
        }
        let (mut skinning, mut influences) = (Skinning::of(skin), Vec::new());
        for vertex in 0..count {
            influences.clear();
            for (joints, weights) in &sets {
                influences.extend(joints[vertex].map(|joint| joint as u16).into_iter().zip(weights[vertex]));
            }
            skinning.push(&mut influences);
        }
        Ok(skinning)
    }
}
