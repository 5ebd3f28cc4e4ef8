//! The members of one model: their crowd, and the ids that names stand for in it.
//!
//! Each model has a bank and a crowd of its own. So no palette is padded to a larger rig's, and a reload or an unload
//! frees all that the model took and disturbs no other. A troupe is then *retired*: it admits nobody, and goes when its
//! members have moved to another.

use std::sync::Arc;
use std::time::Duration;

use bevy::prelude::*;
use throng::playback::{self, Blend, BlendTree, Crowd, InstanceId, Parameter};
use throng::{Bank, ClipId, MaskId};

use crate::geometry::Geometries;
use crate::model::{CrowdModel, Model, Travel};
use crate::motion::{Branch, Mask, Motion, Name, Overlay, Play, Shape, Tree};
use crate::problem::{Logged, Problem};

/// A crowd starts with room for this many, and doubles.
const FIRST_CAPACITY: usize = 256;
/// Trees are looked up one by one, so only this many are remembered.
const MOST_TREES: usize = 64;
/// A mask stays in the bank for good.
const MOST_MASKS: usize = 256;

/// Every model that has had a member and is still loaded.
#[derive(Resource, Default)]
pub(crate) struct Troupes {
    /// A troupe keeps its index while it lives.
    pub all: Vec<Option<Troupe>>,
    /// What every crowd's clock reads. An instance that came from a crowd ahead of its own would cost more to play.
    pub elapsed: Duration,
    founded: u64,
}

impl Troupes {
    pub fn get(&self, index: usize) -> Option<&Troupe> {
        self.all.get(index)?.as_ref()
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Troupe> {
        self.all.get_mut(index)?.as_mut()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Troupe> {
        self.all.iter_mut().flatten()
    }

    /// Adds a member in its rest pose to the troupe of a model, which is founded if there is none. It returns the troupe's index.
    pub fn admit(
        &mut self,
        asset: AssetId<CrowdModel>,
        model: &Arc<Model>,
        entity: Entity,
    ) -> throng::Result<(usize, InstanceId)> {
        let is_open =
            |entry: &Option<Troupe>| entry.as_ref().is_some_and(|troupe| troupe.asset == asset && !troupe.is_retired);
        let index = self.all.iter().position(is_open).or_else(|| self.all.iter().position(Option::is_none));
        let index = index.unwrap_or_else(|| {
            self.all.push(None);
            self.all.len() - 1
        });
        let troupe = match &mut self.all[index] {
            Some(troupe) => troupe,
            none => {
                self.founded += 1;
                none.insert(Troupe::new(self.founded, asset, model.clone(), self.elapsed)?)
            }
        };
        Ok((index, troupe.admit(entity)?))
    }

    pub fn drop_retired(&mut self) {
        for entry in &mut self.all {
            entry.take_if(|troupe| troupe.is_retired && troupe.crowd.is_empty());
        }
    }
}

fn empty_crowd(bank: &Bank, elapsed: Duration) -> throng::Result<Crowd> {
    let mut crowd = Crowd::new(bank, FIRST_CAPACITY)?;
    crowd.skip(elapsed)?;
    Ok(crowd)
}

pub(crate) struct Troupe {
    /// No other has had it.
    pub serial: u64,
    pub is_retired: bool,
    pub asset: AssetId<CrowdModel>,
    pub model: Arc<Model>,
    pub crowd: Crowd,
    pub geometries: Geometries,
    /// By slot: the entity that has it, or last had it.
    pub members: Vec<Entity>,
    /// The slots that have been teleported since the last extraction.
    pub teleported: Vec<usize>,
    /// How many slots can be drawn, if it has used more.
    pub drawn_slots: Option<usize>,
    trees: Vec<(Tree, Travel, Result<BlendTree, Problem>)>,
    /// By id. A document's are known by their names.
    masks: Vec<Mask>,
    parameters: Vec<(String, Parameter)>,
    logged: Logged,
}

impl Troupe {
    fn new(serial: u64, asset: AssetId<CrowdModel>, model: Arc<Model>, elapsed: Duration) -> throng::Result<Self> {
        Ok(Self {
            serial,
            is_retired: false,
            asset,
            crowd: empty_crowd(&model.bank, elapsed)?,
            geometries: default(),
            members: Vec::new(),
            teleported: Vec::new(),
            drawn_slots: None,
            trees: Vec::new(),
            masks: model.clips.mask_names().map(|name| Mask::below(name.to_owned())).collect(),
            parameters: Vec::new(),
            logged: default(),
            model,
        })
    }

    /// Whether its model has been reloaded or unloaded.
    pub fn is_stale(&self, models: &Assets<CrowdModel>) -> bool {
        models.get(self.asset).is_none_or(|asset| !Arc::ptr_eq(&asset.contents, &self.model))
    }

    /// Slots never move, so after an overflow the members that are left may be in ones that are not drawn. This is whether
    /// they would now all be drawn, with some to spare, if they were seated again.
    pub fn should_close_ranks(&self) -> bool {
        self.drawn_slots.is_some_and(|drawn| self.crowd.len() < drawn - drawn / 10)
    }

    fn admit(&mut self, entity: Entity) -> throng::Result<InstanceId> {
        if self.crowd.len() == self.crowd.capacity() {
            self.crowd.grow(2 * self.crowd.capacity())?;
        }
        let id = self.crowd.spawn(self.model.rig_id, self.model.clips.rest)?;
        self.members.resize(self.crowd.slot_count(), entity);
        self.members[id.slot()] = entity;
        Ok(id)
    }

    /// Gives back the room that it has grown to, if nobody is left.
    pub fn shrink_if_empty(&mut self) {
        if self.crowd.is_empty()
            && (self.drawn_slots.take().is_some() || self.crowd.capacity() > FIRST_CAPACITY)
            && let Ok(small) = empty_crowd(self.crowd.bank(), self.crowd.elapsed())
        {
            (self.crowd, self.members, self.teleported) = (small, Vec::new(), Vec::new());
        }
    }

    /// Logs what went wrong, unless that has been logged before.
    pub fn check<T>(&mut self, result: Result<T, impl Into<Problem>>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    pub fn report(&mut self, problem: impl Into<Problem>) {
        self.logged.report(&self.model, problem);
    }

    pub fn node(&self, name: &Name) -> Result<usize, Problem> {
        self.model.rig.find(&**name).map_err(|_| Problem::NoNode(name.clone()))
    }

    /// The handle of a parameter that one of its trees has.
    pub fn parameter(&self, name: &str) -> Option<Parameter> {
        self.parameters.iter().find(|(known, _)| known == name).map(|&(_, parameter)| parameter)
    }

    pub fn parameters(&self) -> &[(String, Parameter)] {
        &self.parameters
    }

    pub fn learn_parameters(&mut self, parameters: impl IntoIterator<Item = (String, Parameter)>) {
        for (name, parameter) in parameters {
            if self.parameter(&name).is_none() {
                self.parameters.push((name, parameter));
            }
        }
    }

    pub fn masks(&self) -> &[Mask] {
        &self.masks
    }

    pub fn motion(&mut self, motion: &Motion, travel: Travel) -> Result<playback::Motion, Problem> {
        let tree = match &motion.0 {
            Shape::Clip(play) => return Ok(self.play(play, travel)?.into()),
            Shape::Tree(tree) => tree,
        };
        if let Some((_, _, built)) = self.trees.iter().find(|(known, its, _)| *its == travel && known == tree) {
            return built.clone().map(Into::into);
        }
        let blend = self.blend(motion, travel);
        let built = blend.and_then(|blend| Ok(BlendTree::new(self.crowd.bank(), blend)?));
        if let Ok(built) = &built {
            let with_handle = |name: &str| Some((name.to_owned(), built.parameter(name).ok()?));
            self.learn_parameters(built.parameter_names().filter_map(with_handle));
        }
        if self.trees.len() == MOST_TREES {
            self.trees.drain(..1);
        }
        self.trees.push((tree.clone(), travel, built.clone()));
        built.map(Into::into)
    }

    pub fn overlay(&mut self, overlay: &Overlay, travel: Travel) -> Result<playback::Overlay, Problem> {
        let play = self.play(&overlay.play, travel)?;
        let built = match overlay.mask.as_ref().map(|mask| self.mask(mask)).transpose()? {
            Some(mask) if overlay.is_additive => playback::Overlay::additive(play).mask(mask),
            Some(mask) => playback::Overlay::masked(play, mask),
            None => playback::Overlay::additive(play),
        };
        let built = built.weight(overlay.weight);
        Ok(overlay.fade_out.map_or(built, |fade| built.one_shot(fade)))
    }

    fn clip(&self, name: &Name, travel: Travel) -> Result<ClipId, Problem> {
        self.model.clips.find(name, travel).ok_or_else(|| Problem::NoClip(name.clone()))
    }

    fn play(&self, play: &Play, travel: Travel) -> Result<playback::Play, Problem> {
        let whole = playback::Play::new(self.clip(&play.clip, travel)?).speed(play.speed).looping(play.looping);
        Ok(play.range.clone().map_or(whole, |range| whole.range(range)))
    }

    pub fn blend(&mut self, motion: &Motion, travel: Travel) -> Result<Blend, Problem> {
        let branch = match &motion.0 {
            Shape::Clip(play) => return Ok(Blend::clip(self.play(play, travel)?)),
            Shape::Tree(tree) => &*tree.0,
        };
        Ok(match branch {
            Branch::Line { parameter, children } => Blend::space_1d(parameter, self.children(children, travel)?),
            Branch::Plane { parameters: [x, y], children } => Blend::space_2d([x, y], self.children(children, travel)?),
            Branch::Layered { base, parameter, top, mask } => {
                let (base, top) = (self.blend(base, travel)?, self.blend(top, travel)?);
                match mask {
                    Some(mask) => base.masked(parameter, top, self.mask(mask)?),
                    None => base.additive(parameter, top),
                }
            }
            Branch::Synchronised { child, markers } => self.blend(child, travel)?.synchronised_by(markers),
            Branch::Named(name) => self.model.clips.tree(name, travel).ok_or_else(|| Problem::NoTree(name.clone()))?,
        })
    }

    fn children<P: Copy>(&mut self, children: &[(P, Motion)], travel: Travel) -> Result<Vec<(P, Blend)>, Problem> {
        children.iter().map(|(at, child)| Ok((*at, self.blend(child, travel)?))).collect()
    }

    /// A mask joins the bank when it is first used.
    pub fn mask(&mut self, mask: &Mask) -> Result<MaskId, Problem> {
        if let Some(index) = self.masks.iter().position(|known| known == mask) {
            return Ok(MaskId::from_raw(index as u32));
        }
        if self.masks.len() == self.model.clips.mask_names().len() + MOST_MASKS {
            return Err(Problem::Other(format!(
                "a model may have {MOST_MASKS} different masks; vary an overlay's weight instead"
            )));
        }
        let mut weights = throng::Mask::empty(&self.model.rig);
        for (node, weight) in &mask.0 {
            weights = weights.with_subtree(&self.model.rig, self.node(node)?, *weight)?;
        }
        let mut builder = self.crowd.bank().extend();
        let id = builder.add_mask(self.model.rig_id, &weights)?;
        self.crowd.adopt(&builder.build()?)?;
        self.masks.push(mask.clone());
        Ok(id)
    }
}
