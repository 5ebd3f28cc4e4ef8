//! A crowd's instances, and what each has besides its playback. An instance's id in JavaScript is its slot.

use std::time::Duration;

use throng::glam::{DMat4, DVec3, Mat4};
use throng::playback::{self, Fade, InstanceId, Ray, RayCaster};
use throng::{Bounds, ErrorKind, Matrix3x4, Rig, Transform, from_mat4, to_mat4};
use wasm_bindgen::prelude::*;

use crate::culling::Extent;
use crate::frame::{Frame, Look};
use crate::model::{Model, Repertoire};
use crate::table::Table;
use crate::{Result, fail};

#[wasm_bindgen]
pub struct Crowd {
    pub(crate) playback: playback::Crowd,
    pub(crate) repertoire: Repertoire,
    /// These three are by slot.
    pub(crate) handles: Vec<Option<InstanceId>>,
    pub(crate) placements: Vec<Matrix3x4>,
    pub(crate) looks: Vec<Look>,
    pub(crate) has_had_goals: bool,
    pub(crate) extent: Extent,
    pub(crate) frame: Frame,
    pub(crate) table: Table,
    /// The most instances whose poses fit in the table.
    limit: usize,
    /// For each node, the parts whose vertices it moves.
    parts_of_nodes: Vec<Vec<usize>>,
    caster: RayCaster,
}

#[wasm_bindgen]
impl Crowd {
    /// `parts` has the part that each of the model's meshes belongs to.
    #[wasm_bindgen(constructor)]
    pub fn new(model: &Model, parts: &[usize], capacity: f64, most_texels: usize) -> Result<Crowd> {
        let Repertoire { bank, rig, .. } = &model.repertoire;
        let table = Table::new(bank);
        let limit = most_texels / table.texels_per_instance().max(1);
        if !(0.0..=limit as f64).contains(&capacity) {
            return fail(
                ErrorKind::Limit,
                format_args!("the capacity is {capacity}, and this renderer can draw 0 to {limit} of this character"),
            );
        }
        let character = &model.character;
        let mut parts_of_nodes = vec![Vec::new(); character.rig.nodes().len()];
        for (mesh, &part) in character.meshes.iter().zip(parts) {
            for (node, _) in mesh.boxes(&character.rig, 0.0..=1.0)? {
                parts_of_nodes[node].push(part);
            }
        }
        Ok(Self {
            playback: playback::Crowd::new(bank, capacity as usize)?,
            repertoire: model.repertoire.clone(),
            handles: Vec::new(),
            placements: Vec::new(),
            looks: Vec::new(),
            has_had_goals: false,
            extent: Extent::of(bank, *rig, character.size()?)?,
            frame: Frame::default(),
            table,
            limit,
            parts_of_nodes,
            caster: RayCaster::new(bank)?,
        })
    }

    pub fn count(&self) -> usize {
        self.playback.len()
    }

    pub fn capacity(&self) -> usize {
        self.playback.capacity()
    }

    pub fn ids(&self) -> Vec<usize> {
        self.playback.instances().map(InstanceId::slot).collect()
    }

    pub fn has(&self, id: f64) -> bool {
        self.handle(id).is_ok()
    }

    pub fn despawn(&mut self, ids: &[f64]) -> Result {
        for handle in self.handles(ids)? {
            // One that is listed twice has gone by the second time.
            if self.handles[handle.slot()].take().is_some() {
                self.playback.despawn(handle)?;
            }
        }
        Ok(())
    }

    /// `columns` has sixteen numbers for each id.
    pub fn set_matrices(&mut self, ids: &[f64], columns: &[f32]) -> Result {
        let (handles, count) = (self.handles(ids)?, columns.len());
        if count != 16 * ids.len() {
            return fail(
                ErrorKind::CountMismatch,
                format_args!("there are {count} numbers for {} matrices of 16", ids.len()),
            );
        }
        if let Some(at) = columns.iter().position(|number| !number.is_finite()) {
            return fail(
                ErrorKind::NotFinite,
                format_args!("the matrix of instance {} has {}", ids[at / 16], columns[at]),
            );
        }
        for (handle, columns) in handles.iter().zip(columns.as_chunks().0) {
            self.placements[handle.slot()] = from_mat4(Mat4::from_cols_array(columns));
        }
        Ok(())
    }

    pub fn get_matrices(&self, ids: &[f64]) -> Result<Vec<f32>> {
        let columns = |handle: InstanceId| to_mat4(&self.placements[handle.slot()]).to_cols_array();
        Ok(self.handles(ids)?.into_iter().flat_map(columns).collect())
    }

    /// The lowest and the highest corner of a box around all that every instance's clips can reach, or nothing if there is no instance.
    pub fn bounds(&self) -> Vec<f32> {
        let placed =
            self.playback.instances().map(|handle| self.extent.bounds.transformed(&self.placements[handle.slot()]));
        placed.reduce(Bounds::union).map_or(Vec::new(), |bounds| [bounds.min, bounds.max].concat())
    }

    /// A node's matrix in the crowd's space.
    pub fn node_matrix(&self, id: f64, node: usize) -> Result<Vec<f32>> {
        let handle = self.handle(id)?;
        let placed = self.playback.placed_node_transform(handle, node, &self.placements[handle.slot()])?;
        Ok(to_mat4(&placed).to_cols_array().into())
    }

    pub fn set_color(&mut self, id: f64, red: f32, green: f32, blue: f32) -> Result {
        let (slot, color) = (self.handle(id)?.slot(), [red, green, blue]);
        if !color.iter().all(|number| number.is_finite()) {
            return fail(ErrorKind::NotFinite, format_args!("the colour of instance {id} is {color:?}"));
        }
        self.looks[slot].color = color;
        Ok(())
    }

    pub fn get_color(&self, id: f64) -> Result<Vec<f32>> {
        Ok(self.looks[self.handle(id)?.slot()].color.into())
    }

    pub fn show_parts(&mut self, ids: &[f64], parts: &[usize], is_shown: bool) -> Result {
        if parts.iter().any(|&part| part >= Look::MOST_PARTS) {
            return fail(
                ErrorKind::Limit,
                format_args!("only a model's first {} meshes can be hidden", Look::MOST_PARTS),
            );
        }
        for handle in self.handles(ids)? {
            for &part in parts {
                self.looks[handle.slot()].show(part, is_shown);
            }
        }
        Ok(())
    }

    /// The id, the node and the distance of the nearest hit, or nothing. `to_world` is the crowd's own matrix, and the rest is in
    /// world space.
    pub fn cast(&mut self, to_world: &[f64], origin: &[f64], direction: &[f64], length: f64) -> Result<Vec<f64>> {
        let to_own = DMat4::from_cols_slice(to_world).inverse();
        let origin = to_own.transform_point3(DVec3::from_slice(origin));
        let direction = to_own.transform_vector3(DVec3::from_slice(direction));
        // As with any other object, a ray that is none hits nothing.
        if !(origin.as_vec3().is_finite() && direction.as_vec3().length().is_normal() && length >= 0.0) {
            return Ok(Vec::new());
        }
        let own_per_world = direction.length();
        let ray =
            Ray::new(origin.as_vec3().into(), direction.as_vec3().into()).with_length((length * own_per_world) as f32);
        let is_shown = |handle: InstanceId, node: usize| {
            self.parts_of_nodes[node].iter().any(|&part| self.looks[handle.slot()].shows(part))
        };
        let hit = self.caster.cast_at(&self.playback, &self.placements, ray, is_shown)?;
        Ok(hit.map_or(Vec::new(), |hit| {
            vec![hit.instance.slot() as f64, hit.node as f64, f64::from(hit.distance) / own_per_world]
        }))
    }
}

impl Crowd {
    pub(crate) fn rig(&self) -> Result<&Rig> {
        Ok(self.repertoire.bank.rig(self.repertoire.rig)?)
    }

    /// Spawns at the origin, and grows if it must.
    pub(crate) fn admit(&mut self, motion: playback::Motion) -> Result<InstanceId> {
        let count = self.playback.len();
        if count >= self.limit {
            return fail(
                ErrorKind::CrowdFull,
                format_args!("this renderer can draw {count} of this character in one crowd"),
            );
        }
        if count == self.playback.capacity() {
            self.playback.grow((2 * count).max(64).min(self.limit))?;
        }
        let handle = self.playback.spawn(self.repertoire.rig, motion)?;
        let (slot, slots, origin) = (handle.slot(), self.playback.slot_count(), Transform::IDENTITY.to_matrix());
        self.handles.resize(slots, None);
        self.placements.resize(slots, origin);
        self.looks.resize(slots, Look::PLAIN);
        (self.handles[slot], self.placements[slot], self.looks[slot]) = (Some(handle), origin, Look::PLAIN);
        Ok(handle)
    }

    /// Ids come as `f64`, since a conversion to an integer would turn `undefined` or 0.5 into instance 0.
    pub(crate) fn handle(&self, id: f64) -> Result<InstanceId> {
        let slot = id as usize;
        match self.handles.get(slot) {
            Some(&Some(handle)) if slot as f64 == id => Ok(handle),
            _ => fail(ErrorKind::StaleInstance, format_args!("the crowd has no instance {id}")),
        }
    }

    pub(crate) fn handles(&self, ids: &[f64]) -> Result<Vec<InstanceId>> {
        ids.iter().map(|&id| self.handle(id)).collect()
    }
}

/// `what` names it in an error.
pub fn duration(what: &str, seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds)
        .or_else(|_| fail(ErrorKind::OutOfRange, format_args!("{what} is {seconds} seconds, and must be 0 or more")))
}

pub fn fade(seconds: f64) -> Result<Fade> {
    Ok(duration("the fade", seconds)?.into())
}
